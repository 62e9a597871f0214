"""Facets: the properties that group an outcome table's items, such as class, outcome or size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.wording import counted


@dataclass(frozen=True)
class Category:
    """One of the fixed values of a facet, such as the size "small"."""

    key: str
    """The stable name that the command line takes, in lower case with hyphens."""
    title: str


@dataclass(frozen=True)
class Outcome(Category):
    """How the score counts an item, such as true positive, false positive or missed."""

    tone: Tone
    plural: str = ""
    """The plural of a title that is a noun, such as "False positives". Empty for "Missed"."""
    short_title: str = ""
    """An abbreviation for narrow column headers, such as "FP"."""
    is_event: bool = False
    """Whether it is something that happens to a match, which is also counted as that match."""

    def counted(self, count: int) -> str:
        """Return a count in words, such as "3 false positives" or "2 missed"."""
        return counted(count, self.title, self.plural or self.title).lower()


@dataclass(frozen=True)
class Group(Category):
    """One value of a slice. Only a group with words for a sentence can become an insight."""

    before: str = ""
    """Words before "objects" or "images", such as "small"."""
    after: str = ""
    """Words after that noun, such as "at the edge of the image"."""
    remedy: str = ""
    """A sentence on what to do if the group fails more often than the others."""


@dataclass(frozen=True)
class ErrorType(Category):
    """A kind of failure, such as a localization error."""

    description: str
    suspicion: Category | None = None
    """One of SUSPICIONS: how the ground truth is wrong if a prediction of this type is right."""
    plural: str = ""
    """The errors in a sentence, such as "duplicate detections". An insight needs this."""
    remedy: str = ""
    """A sentence on what to do if there are many such errors."""


SUSPICIONS = WRONG_LABEL, BOX_MISSING, BOX_OFF = (
    Category("wrong-label", "Wrong label?"),
    Category("missing-box", "Not annotated?"),
    Category("misplaced-box", "Misplaced?"),
)


NOT_SCORED = Outcome("not-scored", "Not scored", Tone.UNSCORED)
"""The outcome, in every task, of an item that has no ground truth to compare with."""
NOTHING = Category("nothing", "(nothing)")
"""The last row and column of a confusion matrix, for false positives and for misses."""


@dataclass(frozen=True, eq=False)
class Facet:
    """A property that gives each item of an outcome table at most one of a list of values."""

    title: str
    keys: Sequence[str]
    """The name of each value in code, in JSON and on the command line."""
    values: Sequence[str]
    """Each value as it is shown."""
    codes: Ints
    """(items,): each item's position in `values`, or NONE where the facet does not apply."""
    outcomes: Sequence[Outcome] = ()
    """The outcome that each value stands for. Empty except in the facet of outcomes."""

    @property
    def tones(self) -> list[Tone]:
        """The colour of each outcome. Empty except in the facet of outcomes."""
        return [each.tone for each in self.outcomes]

    @classmethod
    def of_categories(cls, title: str, categories: Sequence[Category], codes: Ints) -> "Facet":
        """Build a facet with fixed values. `codes` is (items,), of positions in `categories`."""
        keys = [each.key for each in categories]
        return cls(title, keys, [each.title for each in categories], codes)

    @classmethod
    def of_names(cls, title: str, names: Sequence[str], codes: Ints) -> "Facet":
        """Build a facet whose keys and values are names from the dataset, such as video names."""
        return cls(title, names, names, codes)

    def value(self, item: int) -> str:
        """Return an item's value as it is shown, or "" where the facet does not apply."""
        return "" if self.codes[item] == NONE else self.values[self.codes[item]]


def outcome_facet(outcomes: Sequence[Outcome], codes: Ints) -> Facet:
    """Build the facet of outcomes. `codes` is (items,), of positions in `outcomes`."""
    return replace(Facet.of_categories("Outcome", outcomes, codes), outcomes=outcomes)


def json_key(key: str) -> str:
    """Return a category's key as JSON objects spell it: "right-first" becomes "right_first"."""
    return key.replace("-", "_")
