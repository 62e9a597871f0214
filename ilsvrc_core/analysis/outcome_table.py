"""The outcome table, with one row for each item that a score counts, and queries on it.

Every count and every gallery is a query of this table. That is why clicking a number opens exactly
the examples that it counts.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ilsvrc_core.analysis.facets import NOTHING, Facet, Outcome, outcome_facet
from ilsvrc_core.data.boxes import Corners, corners_of
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.scoring import MISSED
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, take_or
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.naming import brief_name
from ilsvrc_core.support.wording import counted, listed, when

if TYPE_CHECKING:
    from ilsvrc_core.drawing.scene import IdentityEvent

# The keys of facets, as `--where` takes them. Every outcome table has the first two.
CLASS = "class"
OUTCOME = "outcome"
ERROR_TYPE = "cause"
GT_CLASS = "true"
PREDICTED = "predicted"
VIDEO = "snippet"
IMAGE = "image"
PROBABILITY = "probability"
KINSHIP = "kinship"

# The keys of measures, as `--sort` takes them.
CONFIDENCE = "confidence"
IOU = "iou"
COST = "cost"


# The facets that depend on how an item was predicted.
_RESULT_FACETS = OUTCOME, ERROR_TYPE, GT_CLASS, PREDICTED, PROBABILITY, KINSHIP


@dataclass(frozen=True)
class Query:
    """A filter on an outcome table's items.

    Each term pairs a facet's key, such as "class", with the codes (positions among the facet's
    values) that are allowed. An item must meet every term.
    """

    terms: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def where(self, facet: str, codes: int | Iterable[int] | None) -> "Query":
        """Return the query with its term on `facet` set to `codes`. None removes the term."""
        if codes is None:
            return self.without(facet)
        allowed = tuple(map(int, codes)) if isinstance(codes, Iterable) else (int(codes),)
        return self & Query(((facet, allowed),))

    def without(self, *facets: str) -> "Query":
        """Return the query without its terms on the facets whose keys are given."""
        return Query(tuple(term for term in self.terms if term[0] not in facets))

    def __and__(self, other: "Query") -> "Query":
        """Combine two queries' terms. If both name a facet, the term of `other` is used."""
        return Query(tuple(sorted((dict(self.terms) | dict(other.terms)).items())))

    @property
    def scope(self) -> "Query":
        """The query with only its terms on where to look (class, slice), not on how items did."""
        return self.without(*_RESULT_FACETS)

    def codes(self, facet: str) -> tuple[int, ...]:
        """Return the codes that the query allows for a facet, or () if it has no such term."""
        return dict(self.terms).get(facet, ())


EVERYTHING = Query()
_FEW_CODES = 4
"""Up to this many codes, comparing with each code is faster than a lookup table."""


_KEYS_BY_KEYWORD = {"label": CLASS, "error_type": ERROR_TYPE}


def query(**terms: Any) -> Query:
    """Build a query from facet keys and codes. `label` means CLASS and `error_type` ERROR_TYPE."""
    built = Query()
    for facet, codes in terms.items():
        built = built.where(_KEYS_BY_KEYWORD.get(facet, facet), codes)
    return built


@dataclass(frozen=True, eq=False)
class OutcomeTable:
    """The items that a result counts, as columns of shape (items,).

    Depending on the task, an item is an image, an object, a track or a region of a segmentation
    mask. Its *amount* is 1, or its number of pixels if the table has `pixels`.
    """

    noun: str
    """What an item is called in sentences."""
    image: Ints
    """The position in the image list of the image that shows each item."""
    mark_id: Ints
    """The `Mark.mark_id` of the mark that stands for each item in its image's scene."""
    facets: dict[str, Facet]
    measures: dict[str, Floats] = field(default_factory=dict)
    """The values to sort by: any of CONFIDENCE, IOU and COST. NaN where an item has no value."""
    line: Ints | None = None
    """Each item's line in the predictions file, counted from 1, or 0 if it has none."""
    pixels: Ints | None = None
    boxes: Callable[[Ints], Floats] = lambda items: corners_of(None, items)
    """Returns the corners of the given items, as (items, 4), with NaN for an item without a box."""
    title: Callable[[int], str] = lambda item: ""
    """Returns an item's title, or "" if its class name is enough."""
    region: Callable[[int], Callable[[], Flags] | None] = lambda item: None
    """Returns a function that gives an item's pixel mask, or None for a box.

    Equal items give functions that compare equal.
    """
    min_confidence: float = -math.inf
    """The confidence threshold at which the items were counted. Draw their scenes at it too."""
    is_of_images: bool = False
    """Whether each item is a whole image."""
    spans_frames: bool = False
    """Whether each item covers several video frames, as a track does."""
    explainer: Ints | None = None
    """For a miss, the false-positive item that is the same mistake. NONE for other items."""
    track: Ints | None = None
    """The id of the track that each item belongs to, or NONE."""
    event: Callable[[int], "IdentityEvent | None"] = lambda item: None
    """Returns the identity switch or fragmentation that an item is, if it is one."""
    target_class: Ints | None = None
    """The class of the ground-truth object that each item overlaps, even if GT_CLASS has none."""

    def __len__(self) -> int:
        return len(self.image)

    def extended(
        self, facets: dict[str, Facet], measures: dict[str, Floats] | None = None, **fields: Any
    ) -> "OutcomeTable":
        """Return a copy with more facets and measures, which replace any that have the same key."""
        measures = self.measures | (measures or {})
        return replace(self, facets=self.facets | facets, measures=measures, **fields)

    def can_select(self, wanted: Query) -> bool:
        """Return whether the table has every facet that a query names."""
        return all(key in self.facets for key, _ in wanted.terms)

    def is_gt(self, item: int) -> bool:
        """Return whether an item stands for ground truth rather than for a prediction."""
        return self.is_of_images or self.line is None or not self.line[item]

    @lazy
    def is_event(self) -> Flags:
        """(items,): whether each item is an identity switch or a fragmentation."""
        outcome = self.facets[OUTCOME]
        return np.array([each.is_event for each in outcome.outcomes])[outcome.codes]

    def has_boxes(self, items: Ints) -> bool:
        """Return whether the first of `items` has a box, or False if there are no items."""
        return bool(len(items)) and self.box(int(items[0])) is not None

    def box(self, item: int) -> Corners | None:
        """Return an item's corners, or None if it has no box."""
        xmin, ymin, xmax, ymax = self.boxes(np.array([item]))[0].tolist()
        return None if math.isnan(xmin) else (xmin, ymin, xmax, ymax)

    def select(self, wanted: Query) -> Ints:
        """Return the positions of the items that match a query, in ascending order."""
        keep = np.ones(len(self), bool)
        for key, codes in wanted.terms:
            facet = self.facets[key]
            if len(codes) <= _FEW_CODES:
                keep &= reduce(np.logical_or, (facet.codes == e for e in codes), np.False_)
                continue
            is_wanted = np.zeros(len(facet.values), bool)
            is_wanted[list(codes)] = True
            keep &= take_or(is_wanted, facet.codes, False)
        return np.flatnonzero(keep)

    def ordered(self, items: Ints, measure: str, *, falling: bool = True) -> Ints:
        """Return `items` sorted by a measure. Ties keep their order, and NaN comes last."""
        values = self.measures[measure][items]
        values *= -1 if falling else 1
        return items[np.argsort(values, kind="stable")]

    def amount(self, items: Ints) -> int:
        """Return the number of `items`, or of their pixels if the table counts pixels."""
        return len(items) if self.pixels is None else int(self.pixels[items].sum())

    def tabulate(self, rows: str, columns: str, wanted: Query = EVERYTHING) -> Ints:
        """Count the wanted items or their pixels, by the two facets keyed `rows` and `columns`."""
        facet = self.facets[rows]
        return self.tabulate_groups(facet.codes, len(facet.values), columns, wanted)

    def tabulate_groups(
        self, group: Ints, group_count: int, columns: str, wanted: Query = EVERYTHING
    ) -> Ints:
        """Count the wanted items or their pixels, as (groups, values of the facet `columns`).

        `group` is (items,): each item's group, or NONE to leave it out.
        """
        facet, items = self.facets[columns], self._index_of(wanted)
        # Adding 1 gives NONE a first row and column of its own, which are dropped at the end.
        height, width = group_count + 1, len(facet.values) + 1
        cells = (group[items].astype(np.intp) + 1) * width + facet.codes[items] + 1
        return self._amounts(items, cells, height * width).reshape(height, width)[1:, 1:].copy()

    def amounts_by_class(self, wanted: Query) -> Ints:
        """Return (classes + 1,): the wanted items' amount by class. The last is for "no class"."""
        facet, items = self.facets[CLASS], self._index_of(wanted)
        return np.roll(self._amounts(items, facet.codes[items] + 1, len(facet.values) + 1), -1)

    def _index_of(self, wanted: Query) -> Ints | slice:
        """Like `select`, but an empty query gives a slice, with which no column is copied."""
        return self.select(wanted) if wanted.terms else slice(None)

    def _amounts(self, items: Ints | slice, group: Ints, group_count: int) -> Ints:
        """Return (groups,): the amount in each group. `group` has a value for each of `items`."""
        weights = None if self.pixels is None else self.pixels[items]
        return np.bincount(group, weights, group_count).astype(np.int64, copy=False)

    @lazy
    def outcome_counts(self) -> Ints:
        """(classes, outcomes): the amount of each outcome in each class."""
        return self.tabulate(CLASS, OUTCOME)

    @lazy
    def outcome_totals(self) -> Ints:
        """(outcomes,): the amount of each outcome, including the items that have no class."""
        return self.totals_within(EVERYTHING)

    def totals_within(self, wanted: Query) -> Ints:
        """Return (outcomes,): the amount of each outcome among the wanted items."""
        outcome, items = self.facets[OUTCOME], self._index_of(wanted)
        return self._amounts(items, outcome.codes[items], len(outcome.values))

    @lazy
    def possible_outcomes(self) -> list[int]:
        """The codes of the outcomes that occur, or that could occur at a confidence threshold."""
        tones = self.facets[OUTCOME].tones
        present = {tones[code] for code in np.flatnonzero(self.outcome_totals).tolist()}
        can_miss = Tone.CORRECT in present and CONFIDENCE in self.measures
        return [
            code
            for code, tone in enumerate(tones)
            if self.outcome_totals[code] or (can_miss and tone is Tone.MISSED)
        ]

    @property
    def gt_outcomes(self) -> list[int]:
        """The codes of the outcomes that together count each scored ground-truth item once."""
        tones = {Tone.CORRECT, Tone.NEARLY, Tone.MISSED}
        # A wrong image or pixel is ground truth, but a wrong box is only a prediction.
        tones |= {Tone.WRONG} if self.is_of_images or self.pixels is not None else set()
        return [code for code, tone in enumerate(self.facets[OUTCOME].tones) if tone in tones]

    @lazy
    def confidence_range(self) -> tuple[float, float] | None:
        """The range of a confidence threshold: (0, 1) if all confidences fit, else (min, max).

        None if there are no confidences, or if the items are images, which no threshold drops.
        """
        confidence = self.measures.get(CONFIDENCE, np.empty(0))
        if self.is_of_images or np.isnan(confidence).all():
            return None
        low, high = float(np.nanmin(confidence)), float(np.nanmax(confidence))
        return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)

    def tone(self, item: int) -> Tone:
        """Return the colour of an item's outcome."""
        outcome = self.facets[OUTCOME]
        return outcome.tones[outcome.codes[item]]

    def caption(self, item: int) -> tuple[str, str]:
        """Return a thumbnail's two lines of text: the item's class or confusion, and outcome."""
        if event := self.event(item):
            where = f"{brief_name(self.facets[VIDEO].value(item))} · frame {event.frame}"
            return event.summary, where
        error_type = self.facets[ERROR_TYPE].value(item) if ERROR_TYPE in self.facets else ""
        facts = [error_type or self.facets[OUTCOME].value(item)]
        if self.pixels is not None:
            facts.append(f"{self.pixels[item]:,} px")
        for measure, prefix in ((CONFIDENCE, ""), (IOU, "IoU ")):
            if measure in self.measures and not math.isnan(self.measures[measure][item]):
                value = self.measures[measure][item]
                # Round IoU down, so that one just below the threshold does not seem to reach it.
                value = math.floor(value * 100 + 1e-9) / 100 if measure == IOU else value
                facts.append(f"{prefix}{value:.2f}")
        title = self.title(item) or self._confusion(item) or self.facets[CLASS].value(item)
        return title, " · ".join(facts)

    @property
    def gt_classes(self) -> Ints:
        """(items,): each item's ground-truth class, even if several items share one object."""
        return self.facets[GT_CLASS].codes if self.target_class is None else self.target_class

    def _confusion(self, item: int) -> str:
        """Return a text such as "cat, predicted as dog", or "" if no two classes were confused."""
        if GT_CLASS not in self.facets:
            return ""
        names = self.facets[CLASS].values
        gt, predicted = self.gt_classes[item], self.facets[PREDICTED].codes[item]
        are_classes = 0 <= gt < len(names) and 0 <= predicted < len(names)
        # Two classes can share a name, and "crane, predicted as crane" would be confusing.
        if not are_classes or names[gt] == names[predicted]:
            return ""
        return f"{names[gt]}, predicted as {names[predicted]}"

    def describe_values(self, key: str, codes: Sequence[int]) -> str:
        """Return the values `codes` of the facet `key` in words, such as "cat or dog"."""
        return listed([self.facets[key].values[code] for code in codes], "or", 3)

    def describe(self, wanted: Query) -> str:
        """Return a query in words, with the confidence threshold if there is one."""
        parts = [
            f"{self.facets[key].title}: {self.describe_values(key, codes)}"
            for key, codes in wanted.terms
        ]
        if self.min_confidence > -math.inf:
            parts.append(f"confidence ≥ {self.min_confidence:.3g}")
        return " · ".join(parts) or "Everything"

    def describe_totals(self) -> str:
        """Return the amounts of the outcomes in words, such as "12 true positives, 2 missed"."""
        totals = zip(self.facets[OUTCOME].outcomes, self.outcome_totals.tolist(), strict=True)
        return ", ".join(outcome.counted(amount) for outcome, amount in totals if amount)

    def describe_outcome(self, amounts: Ints, outcome: int) -> str:
        """Return one outcome of an image briefly, such as "3 FP" or "12% wrong".

        `amounts` is (outcomes,), and `outcome` is a position in it.
        """
        kind = self.facets[OUTCOME].outcomes[outcome]
        if self.pixels is not None:
            return f"{amounts[outcome] / amounts.sum():.0%} {kind.title.lower()}"
        brief = f"{amounts[outcome]:,} {kind.short_title or kind.title.lower()}"
        return kind.title if self.is_of_images else brief

    @property
    def unit(self) -> str:
        """The noun for what is counted: "pixel" if the table has `pixels`, or else `noun`."""
        return self.noun if self.pixels is None else "pixel"

    def summarise(self, items: Ints) -> str:
        """Return the number of items in words, such as "3 objects" or "900 pixels in 2 regions"."""
        pixels = "" if self.pixels is None else f"{counted(self.amount(items), 'pixel')} in "
        outcome, events = self.facets[OUTCOME], items[self.is_event[items]]
        kinds = zip(outcome.outcomes, np.bincount(outcome.codes[events]).tolist(), strict=False)
        of_events = [kind.counted(count) for kind, count in kinds if count]
        others = len(items) - len(events)
        return listed(
            [*when(others or not of_events, [pixels + counted(others, self.noun)]), *of_events]
        )


def confusion_facets(names: Sequence[str], gt: Ints, predicted: Ints) -> dict[str, Facet]:
    """Build the facets GT_CLASS and PREDICTED, the axes of a confusion matrix of classes `names`.

    `gt` and `predicted` are (items,): a class, `len(names)` for "nothing", or NONE to leave the
    item out of the matrix.
    """
    keys, values = [*names, NOTHING.key], [*names, NOTHING.title]
    return {
        GT_CLASS: Facet("Ground truth", keys, values, gt),
        PREDICTED: Facet("Predicted", keys, values, predicted),
    }


def video_facet(images: ImageList, image: Ints) -> dict[str, Facet]:
    """Return {VIDEO: facet} for items in the images `image`, (items,), or {} without videos."""
    if (videos := images.videos) is None:
        return {}
    return {VIDEO: Facet.of_names("Video", videos.names, videos.of_image[image])}


def predictions_then_misses(
    dataset: Dataset,
    outcomes: Sequence[Outcome],
    *,
    outcome: Ints,
    confidence: Floats,
    line: Ints,
    image: Ints,
    label: Ints,
    overlap: Floats,
    class_title: str = "Class",
    **fields: Any,
) -> OutcomeTable:
    """Build a table that lists every prediction, and then the ground truth that was missed.

    `outcome` (a position in `outcomes`), `confidence` and `line` are (predictions,). `image`,
    `label` and `overlap` (the IoU) are (predictions + misses,). `fields` go to `OutcomeTable`.
    """
    miss_count = len(image) - len(outcome)
    outcome = np.append(outcome, np.full(miss_count, MISSED, np.int8))
    return OutcomeTable(
        image=image,
        facets={
            CLASS: Facet.of_names(class_title, dataset.classes.names, label),
            OUTCOME: outcome_facet(outcomes, outcome),
            **video_facet(dataset.images, image),
        },
        measures={CONFIDENCE: np.append(confidence, np.full(miss_count, np.nan)), IOU: overlap},
        line=np.append(line, np.zeros(miss_count, np.int32)),
        **fields,
    )


def explainer_of_items(prediction_count: int, explainer: Ints) -> Ints:
    """Build `OutcomeTable.explainer` for a table that lists the predictions and then the misses.

    `explainer` is (misses,): the prediction that explains each miss, or NONE.
    """
    return np.concatenate([np.full(prediction_count, NONE), explainer], dtype=np.int32)
