"""The properties by which a ledger's items are grouped: class, outcome, cause, size and so on."""

from collections.abc import Sequence
from dataclasses import dataclass

from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Ints


@dataclass(frozen=True)
class Category:
    """One of the fixed values of a facet, such as the size "small"."""

    key: str
    """Lower case with hyphens, as the command line takes it. It stays when the title changes."""
    title: str


@dataclass(frozen=True)
class Outcome(Category):
    """How the score counts an item, such as correct, false or missed."""

    tone: Tone


@dataclass(frozen=True)
class ErrorType(Category):
    """A reason for failure, such as a poor box."""

    description: str
    suspicion: Category | None = None
    """One of SUSPICIONS: what would be wrong with the truth, if such a prediction were right."""


SUSPICIONS = WRONG_LABEL, BOX_MISSING, BOX_OFF = (
    Category("wrong-label", "Wrong label?"),
    Category("missing-box", "Not annotated?"),
    Category("misplaced-box", "Misplaced?"),
)


NOT_SCORED = Outcome("not-scored", "Not scored", Tone.UNSCORED)
"""The outcome, in every task, where there is no truth to compare with."""
NOTHING = Category("nothing", "(nothing)")
"""What follows the classes in a confusion matrix: a false item's truth, or a miss's prediction."""


@dataclass(frozen=True, eq=False)
class Facet:
    """A property that gives each item of a ledger at most one of a list of values."""

    title: str
    keys: Sequence[str]
    """What names each value in code, in JSON and on the command line."""
    values: Sequence[str]
    """Each value as it is shown."""
    codes: Ints
    """(items,): each item's position in `values`, or NONE where the facet does not apply."""
    tones: Sequence[Tone] = ()
    """The colour of each value. Only outcomes have them."""

    @classmethod
    def of_categories(cls, title: str, categories: Sequence[Category], codes: Ints) -> "Facet":
        """A facet with fixed values. `codes` is (items,), of positions in `categories`."""
        keys = [each.key for each in categories]
        return cls(title, keys, [each.title for each in categories], codes)

    @classmethod
    def of_names(cls, title: str, names: Sequence[str], codes: Ints) -> "Facet":
        """A facet of the data set's own names, such as its snippets'. They are their own keys."""
        return cls(title, names, names, codes)

    def value(self, item: int) -> str:
        """An item's value as it is shown, or "" where the facet does not apply."""
        return "" if self.codes[item] == NONE else self.values[self.codes[item]]


def outcome_facet(outcomes: Sequence[Outcome], codes: Ints) -> Facet:
    """The facet of outcomes. `codes` is (items,), of positions in `outcomes`."""
    keys, titles = [each.key for each in outcomes], [each.title for each in outcomes]
    return Facet("Outcome", keys, titles, codes, [each.tone for each in outcomes])


def json_key(key: str) -> str:
    """A category's key as JSON objects spell it: "right-first" is "right_first"."""
    return key.replace("-", "_")
