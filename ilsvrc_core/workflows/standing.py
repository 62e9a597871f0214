"""What a comparison keeps of an entry: its scores, also under resampling, and none of its rows."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ilsvrc_core.model.result import TruthScores
from ilsvrc_core.model.sheet import Column
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.entries import Entrant, entrant_fields
from ilsvrc_core.workflows.evaluation import Evaluation

RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50


@lru_cache(maxsize=1)
def _draws(unit_count: int, seed: int, resamples: int) -> list[Ints]:
    """Batches of (units, resamples): how often each is drawn. All entries share them, in pairs."""

    def batch(start: int) -> Ints:
        random = np.random.default_rng([seed, start])
        drawn = np.empty((min(_RESAMPLES_AT_ONCE, resamples - start), unit_count), np.uint8)
        for each in drawn:
            report("Resampling")
            each[:] = np.bincount(
                random.integers(unit_count, size=unit_count), minlength=unit_count
            )
        return drawn.T.copy()

    return list(thread_map(batch, range(0, resamples, _RESAMPLES_AT_ONCE)))


@dataclass(frozen=True, eq=False)
class Standing(Entrant):
    """One scored entry, in a few megabytes."""

    document: dict[str, Any]
    """`Evaluation.to_json`."""
    figures: list[tuple[Metric, float]]
    verdict: str
    conversion_note: str
    unrepaired: str
    """A mistake of convention that its scores still suffer from, if any."""
    scored_images: Flags
    class_score: Column
    class_scores: Floats
    truths: TruthScores
    resampled: Floats
    """(resamples,): the headline figure."""
    resampled_classes: Array
    """(classes, resamples)."""

    @classmethod
    def of(cls, entry: Evaluation, seed: int = 0, resamples: int = RESAMPLES) -> "Standing":
        """Resample an entry. Without a score this raises MissingTruthError."""
        result = entry.result
        if not entry.has_score:
            raise MissingTruthError(f"{entry.path.name} cannot be scored. {result.missing_truth}")
        batches = _draws(entry.dataset.images.unit_count, seed, resamples)
        # The first batch prepares what the others share.
        parts = [result.resampled(batches[0])]
        for part in thread_map(result.resampled, batches[1:]):
            parts.append(part)
            report("Resampling", len(parts) / len(batches))
        overall, classes = zip(*parts, strict=True)
        mistakes = [each.statement for each in entry.conventions if not each.is_optional]
        return cls(
            entry.to_json(),
            entry.figures,
            entry.verdict + when(entry.caveat, f" (score: {entry.caveat})"),
            when(entry.converted, entry.conversion_note),
            mistakes[0] if mistakes and not entry.converted else "",
            entry.scored_images,
            Column("score", result.class_score_title, result.class_score_pattern),
            result.class_scores,
            result.truth_scores(),
            np.hstack(overall),
            np.hstack(classes, dtype=np.float32),
            **entrant_fields(entry),
        )

    @property
    def headline(self) -> float:
        """The value of the figure by which entries are compared."""
        return self.figures[0][1]
