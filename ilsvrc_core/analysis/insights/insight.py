"""An insight, which is one weakness of a model or one part of a change, and a list of them."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ilsvrc_core.analysis.outcome_table import OutcomeTable, Query
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.frames import data_frame
from ilsvrc_core.support.wording import capitalised

MOST_INSIGHTS = 5
LEAST_GAIN = 0.0005
"""A smaller gain would be shown as 0.000."""


class Examples(NamedTuple):
    """Some items of an outcome table, with the most telling first."""

    outcome_table: OutcomeTable
    items: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Insight:
    """One weakness of a model, or one part of the change between two runs."""

    title: str
    """What it is about, such as "Small objects"."""
    evidence: str
    """A sentence that follows the title, such as "39% are found, against 90% of the others."."""
    effect: str
    """A sentence on the gain, such as "At the others' rate, AP would rise by 0.060."."""
    next_step: str
    """One sentence on what to do about it."""
    gain: float
    """What a fix would gain in the headline metric, or the part of a change. Positive is better."""
    figure: tuple[str, str]
    """How the gain moves the metric, and the unit, such as ("-1.20", "points") of an error rate."""
    count: int
    """The number of examples, without a confidence threshold."""
    select: Mapping[str, str]
    """The values of `--cause`, `--outcome`, `--class` and `--where` that select the examples."""
    query: Query
    """Selects the examples in the analysis's outcome table. It does not apply to a change."""
    examples: Callable[[], Examples]
    """Returns the examples at `min_confidence`. This may be slow."""
    min_confidence: float = -math.inf
    """The confidence threshold at which the examples are shown."""

    @property
    def text(self) -> str:
        """The insight in plain sentences, without the next step."""
        return f"{self.title}: {self.evidence} {self.effect}"

    @property
    def body(self) -> str:
        """The evidence and the effect, to stand under the title."""
        return f"{capitalised(self.evidence)} {self.effect}"

    def __repr__(self) -> str:
        return f"{self.text} {self.next_step}".strip()

    def to_json(self) -> dict[str, Any]:
        """Return an item of `insights` in JSON."""
        return {
            "text": self.text,
            "next_step": self.next_step,
            "gain": self.gain,
            "count": self.count,
            "select": dict(self.select),
        }


class Insights(list[Insight]):
    """Up to five insights, the most important first."""

    def __init__(self, insights: Iterable[Insight] = (), lead: str = "", note: str = "") -> None:
        super().__init__(insights)
        self.lead = lead
        """A sentence to show before them: a change in its parts, or that nothing stands out."""
        self.note = note
        """Sentences to show after them, on what else was searched and how they were counted."""

    def __repr__(self) -> str:
        numbered = (f"{number}. {each!r}" for number, each in enumerate(self, 1))
        return "\n".join(filter(None, [self.lead, *numbered, self.note]))

    def to_json(self) -> list[dict[str, Any]]:
        """Return the value of `insights` in JSON."""
        return [each.to_json() for each in self]

    def to_pandas(self) -> Any:
        """Return a pandas DataFrame with a row for each insight."""
        return data_frame(self.to_json(), ["text", "next_step", "gain", "count", "select"])
