"""One row for each thing that a score counts.

Every count that the product shows is a query of the ledger, and so is every gallery. That is why
a number opens exactly the examples that it counts.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from ilsvrc_core.analysis.facets import NOTHING, Facet
from ilsvrc_core.data.boxes import Corners, corners_of
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, take_or
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, listed

# The keys of facets, as `--where` takes them. Every ledger has the first two.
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


_HOW_IT_FARED = OUTCOME, ERROR_TYPE, GT_CLASS, PREDICTED, PROBABILITY, KINSHIP


@dataclass(frozen=True)
class Query:
    """Which items of a ledger are wanted: for each named facet, the codes that may pass."""

    terms: tuple[tuple[str, tuple[int, ...]], ...] = ()

    def where(self, facet: str, codes: int | Iterable[int] | None) -> "Query":
        """The query with these values of a facet for any that it had. None lets all through."""
        terms = dict(self.terms)
        terms.pop(facet, None)
        if codes is not None:
            terms[facet] = tuple(map(int, codes)) if isinstance(codes, Iterable) else (int(codes),)
        return replace(self, terms=tuple(sorted(terms.items())))

    def without(self, *facets: str) -> "Query":
        """The query without its terms on these facets."""
        return Query(tuple(term for term in self.terms if term[0] not in facets))

    def __and__(self, other: "Query") -> "Query":
        """Both queries' terms. Where they name one facet, the other's stands."""
        return Query(tuple(sorted((dict(self.terms) | dict(other.terms)).items())))

    @property
    def scope(self) -> "Query":
        """The terms that say where to look, such as a class or a slice, and not how it fared."""
        return self.without(*_HOW_IT_FARED)

    def codes(self, facet: str) -> tuple[int, ...]:
        """The codes that the query asks of a facet: none, if it does not name the facet."""
        return dict(self.terms).get(facet, ())


EVERYTHING = Query()
_FEW_CODES = 4
"""Comparing with so few is quicker than looking every item up."""


_KEYS_BY_KEYWORD = {"label": CLASS, "error_type": ERROR_TYPE}


def query(**terms: Any) -> Query:
    """A query from facets' keys and their codes. `label` is for "class", which Python reserves."""
    built = Query()
    for facet, codes in terms.items():
        built = built.where(_KEYS_BY_KEYWORD.get(facet, facet), codes)
    return built


@dataclass(frozen=True, eq=False)
class OutcomeTable:
    """The items that a result counts, as columns of shape (items,).

    An item is an image, an object, a track or a region of a label map, as the task has it.
    Its *amount* is 1, or its pixels if the ledger has them.
    """

    noun: str
    """What an item is called in sentences."""
    image: Ints
    """The position in the image list of the image that shows each item."""
    mark_id: Ints
    """The `Mark.mark_id` of the mark that stands for each item in its image's scene."""
    facets: dict[str, Facet]
    measures: dict[str, Floats] = field(default_factory=dict)
    """What items sort by: any of CONFIDENCE, IOU and COST. NaN where an item has none."""
    line: Ints | None = None
    """Each item's line in the submission, from 1, or 0 if it has none."""
    pixels: Ints | None = None
    boxes: Callable[[Ints], Floats] = lambda items: corners_of(None, items)
    """Gives the corners of some items, as (items, 4), with NaN where one has no box."""
    title: Callable[[int], str] = lambda item: ""
    """What an item is called, if its class does not say it all."""
    region: Callable[[int], Callable[[], Flags] | None] = lambda item: None
    """For an item that is no box, a way to get its pixels. Equal items give equal ones."""
    min_confidence: float = -math.inf
    """The confidence cut under which the items were counted, and their scenes must be drawn."""
    is_of_images: bool = False
    """Whether each item is a whole image."""
    spans_frames: bool = False
    """Whether an item of video lasts, as a track does, and is not of one frame."""
    explainer: Ints | None = None
    """For a miss, the false item that is the same mistake; else NONE."""
    track: Ints | None = None
    """The id of the true track that each item is about, or NONE."""
    target_class: Ints | None = None
    """The class of the object that each item lies on, where the facet TRUE leaves some out."""

    def __len__(self) -> int:
        return len(self.image)

    def extended(
        self, facets: dict[str, Facet], measures: dict[str, Floats] | None = None, **fields: Any
    ) -> "OutcomeTable":
        """The same items with more facets and measures, which replace any of the same key."""
        measures = self.measures | (measures or {})
        return replace(self, facets=self.facets | facets, measures=measures, **fields)

    def can_select(self, wanted: Query) -> bool:
        """Whether it has every facet that a query names."""
        return all(key in self.facets for key, _ in wanted.terms)

    def is_gt(self, item: int) -> bool:
        """Whether an item stands for something true, and not for a prediction."""
        return self.is_of_images or self.line is None or not self.line[item]

    def has_boxes(self, items: Ints) -> bool:
        """Whether the first of these items has a box."""
        return bool(len(items)) and self.box(int(items[0])) is not None

    def box(self, item: int) -> Corners | None:
        """One item's corners, if it has a box."""
        xmin, ymin, xmax, ymax = self.boxes(np.array([item]))[0].tolist()
        return None if math.isnan(xmin) else (xmin, ymin, xmax, ymax)

    def select(self, wanted: Query) -> Ints:
        """The positions of the items that fit a query, rising."""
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
        """Positions of items, sorted by a measure. Ties keep their order, and NaN comes last."""
        values = self.measures[measure][items]
        values *= -1 if falling else 1
        return items[np.argsort(values, kind="stable")]

    def amount(self, items: Ints) -> int:
        """How many these items are, or their pixels if the ledger counts pixels."""
        return len(items) if self.pixels is None else int(self.pixels[items].sum())

    def tabulate(self, rows: str, columns: str, wanted: Query = EVERYTHING) -> Ints:
        """(values of facet `rows`, values of facet `columns`): the amount of wanted items."""
        facet = self.facets[rows]
        return self.tabulate_groups(facet.codes, len(facet.values), columns, wanted)

    def tabulate_groups(
        self, group: Ints, group_count: int, columns: str, wanted: Query = EVERYTHING
    ) -> Ints:
        """(groups, values of facet `columns`): the same by `group`, which is (items,)."""
        facet = self.facets[columns]
        items = slice(None) if wanted == EVERYTHING else self.select(wanted)
        # Adding 1 gives NONE a first row and column of its own, which are cut off at the end.
        height, width = group_count + 1, len(facet.values) + 1
        cells = (group[items].astype(np.intp) + 1) * width + facet.codes[items] + 1
        weights = None if self.pixels is None else self.pixels[items]
        table = np.bincount(cells, weights, height * width).reshape(height, width)
        return table[1:, 1:].astype(np.int64)

    def amounts_by_class(self, wanted: Query) -> Ints:
        """(classes + 1,): the amount of the wanted items. The last is of those without a class."""
        facet, items = self.facets[CLASS], self.select(wanted)
        weights = None if self.pixels is None else self.pixels[items]
        amounts = np.bincount(facet.codes[items] + 1, weights, len(facet.values) + 1)
        return np.roll(amounts.astype(np.int64), -1)

    @lazy
    def outcome_counts(self) -> Ints:
        """(classes, outcomes): the amount of each outcome in each class."""
        return self.tabulate(CLASS, OUTCOME)

    @lazy
    def outcome_totals(self) -> Ints:
        """(outcomes,): the amount of each outcome, with the items that have no class."""
        return self.totals_within(EVERYTHING)

    def totals_within(self, wanted: Query) -> Ints:
        """(outcomes,): the same among the wanted items."""
        outcome, items = self.facets[OUTCOME], self.select(wanted) if wanted.terms else slice(None)
        weights = None if self.pixels is None else self.pixels[items]
        return np.bincount(outcome.codes[items], weights, len(outcome.values)).astype(np.int64)

    @lazy
    def possible_outcomes(self) -> list[int]:
        """The codes of the outcomes that occur, or that a confidence cut would bring about."""
        tones = self.facets[OUTCOME].tones
        present = {tones[code] for code in np.flatnonzero(self.outcome_totals).tolist()}
        can_miss = Tone.CORRECT in present and CONFIDENCE in self.measures
        return [
            code
            for code, tone in enumerate(tones)
            if self.outcome_totals[code] or (can_miss and tone is Tone.MISSED)
        ]

    @lazy
    def confidence_range(self) -> tuple[float, float] | None:
        """0 to 1 if that holds every confidence, else the least and greatest.

        None if there are none to cut by. An image is not dropped for its guess's confidence.
        """
        confidence = self.measures.get(CONFIDENCE, np.empty(0))
        if self.is_of_images or np.isnan(confidence).all():
            return None
        low, high = float(np.nanmin(confidence)), float(np.nanmax(confidence))
        return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)

    def tone(self, item: int) -> Tone:
        """The colour of an item's outcome."""
        outcome = self.facets[OUTCOME]
        return outcome.tones[outcome.codes[item]]

    def caption(self, item: int) -> tuple[str, str]:
        """Two lines for a tile: the item's class or confusion, and how it fared."""
        error_type = self.facets[ERROR_TYPE].value(item) if ERROR_TYPE in self.facets else ""
        facts = [error_type or self.facets[OUTCOME].value(item)]
        if self.pixels is not None:
            facts.append(f"{self.pixels[item]:,} px")
        for measure, prefix in ((CONFIDENCE, ""), (IOU, "IoU ")):
            if measure in self.measures and not math.isnan(self.measures[measure][item]):
                value = self.measures[measure][item]
                # Rounded up, an overlap that just fails would read as the one that passes.
                value = math.floor(value * 100 + 1e-9) / 100 if measure == IOU else value
                facts.append(f"{prefix}{value:.2f}")
        return self.title(item) or self._confusion(item) or self.facets[CLASS].value(
            item
        ), " · ".join(facts)

    @property
    def gt_classes(self) -> Ints:
        """(items,): the ground-truth class that each is about, even if several share an object."""
        return self.facets[GT_CLASS].codes if self.target_class is None else self.target_class

    def _confusion(self, item: int) -> str:
        """Such as "cat as dog", or "" unless one class was taken for another."""
        if GT_CLASS not in self.facets:
            return ""
        names = self.facets[CLASS].values
        true, predicted = self.gt_classes[item], self.facets[PREDICTED].codes[item]
        are_classes = 0 <= true < len(names) and 0 <= predicted < len(names)
        # Two classes can share a name, and "crane as crane" would only puzzle.
        if not are_classes or names[true] == names[predicted]:
            return ""
        return f"{names[true]} as {names[predicted]}"

    def describe_values(self, key: str, codes: Sequence[int]) -> str:
        """Some values of a facet in words."""
        return listed([self.facets[key].values[code] for code in codes], "or", 3)

    def describe(self, wanted: Query) -> str:
        """A query in words, with the confidence cut if there is one."""
        parts = [
            f"{self.facets[key].title}: {self.describe_values(key, codes)}"
            for key, codes in wanted.terms
        ]
        if self.min_confidence > -math.inf:
            parts.append(f"confidence from {self.min_confidence:.3g}")
        return " · ".join(parts) or "Everything"

    def describe_totals(self) -> str:
        """The amount of each outcome that occurs, such as "12 correct, 3 false"."""
        totals = zip(self.facets[OUTCOME].values, self.outcome_totals.tolist(), strict=True)
        return ", ".join(f"{amount:,} {title.lower()}" for title, amount in totals if amount)

    def describe_outcome(self, amounts: Ints, outcome: int) -> str:
        """One outcome of an image in words, such as "3 false". `amounts` is (outcomes,)."""
        title = self.facets[OUTCOME].values[outcome]
        if self.pixels is not None:
            return f"{amounts[outcome] / amounts.sum():.0%} {title.lower()}"
        return title if self.is_of_images else f"{amounts[outcome]:,} {title.lower()}"

    @property
    def unit(self) -> str:
        """What an amount counts, as a noun."""
        return self.noun if self.pixels is None else "pixel"

    def summarise(self, items: Ints) -> str:
        """How many these items are, such as "3 objects" or "900 pixels in 2 regions"."""
        pixels = "" if self.pixels is None else f"{counted(self.amount(items), 'pixel')} in "
        return pixels + counted(len(items), self.noun)


def confusion_facets(names: Sequence[str], true: Ints, predicted: Ints) -> dict[str, Facet]:
    """The two axes of a confusion matrix of the classes `names`.

    `true` and `predicted` are (items,): a class, `len(names)` for nothing, or NONE to leave the
    item out of the matrix.
    """
    keys, values = [*names, NOTHING.key], [*names, NOTHING.title]
    return {
        GT_CLASS: Facet("Truth", keys, values, true),
        PREDICTED: Facet("Predicted", keys, values, predicted),
    }


def video_facet(images: ImageList, image: Ints) -> dict[str, Facet]:
    """The facet of the snippets that items' images are in; or nothing, for still images."""
    if (videos := images.videos) is None:
        return {}
    return {VIDEO: Facet.of_names("Snippet", videos.names, videos.of_image[image])}


def explainer_of_items(prediction_count: int, explainer: Ints) -> Ints:
    """`OutcomeTable.explainer` where the predictions come first. `explainer` is (misses,)."""
    return np.concatenate([np.full(prediction_count, NONE), explainer], dtype=np.int32)
