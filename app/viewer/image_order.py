"""Filtering and sorting the images, or videos, that the Inspect page steps through."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

import numpy as np

from app.tiles import Tile, Tiles
from ilsvrc_core.api import (
    CONFIDENCE,
    FAILING,
    OUTCOME,
    Array,
    Ints,
    OutcomeTable,
    Query,
    Result,
    Subset,
    best_of_groups,
    brief_name,
    counted,
    when,
)


class Order(Enum):
    """The sort orders of the thumbnails. Each value is the title that the user sees."""

    LIST = "List order"
    WORST_FIRST = "Worst first"
    CONFIDENT_MISTAKES = "Most confident mistakes"


@dataclass(frozen=True)
class Filters:
    """The filter and sort settings of the controls above the thumbnails."""

    query: Query
    min_confidence: float
    needs_image: bool
    order: Order


def image_tile(result: Result, image: int) -> Tile:
    """Return a tile for a whole image, captioned with the counts of its outcomes."""
    return _tile(result, image, result.dataset.images.keys[image], result.image_outcomes[image])


def _tile(result: Result, image: int, name: str, amounts: Ints, lead: str = "") -> Tile:
    outcome = result.outcome_table.facets[OUTCOME]
    present = np.flatnonzero(amounts).tolist()
    failing = [code for code in present if outcome.tones[code] in FAILING]
    captioned = failing or present[:1]
    facts = [result.outcome_table.describe_outcome(amounts, code) for code in captioned]
    caption = result.describe_image(image) or ", ".join(facts) or "No objects"
    return Tile(
        image, brief_name(name), lead + caption, outcome.tones[captioned[0]] if captioned else None
    )


def select_images(whole: Result, result: Result, filters: Filters) -> Tiles:
    """Return sorted tiles for the images or videos that pass the filters.

    `whole` is drawn, and `result` has its outcomes at the filters' confidence threshold.
    """
    dataset, outcome_table, wanted = result.dataset, result.outcome_table, filters.query
    with_image, videos = dataset.image_files.present, dataset.images.videos
    keep, summary = np.ones(len(dataset.images), bool), ""
    is_sorted = filters.order is not Order.LIST
    items: Ints = np.empty(0, np.intp)
    hidden = 0
    if wanted.terms:
        items = outcome_table.select(wanted)
        if filters.needs_image:
            all_items, items = items, items[with_image[outcome_table.image[items]]]
            hidden = outcome_table.amount(all_items) - outcome_table.amount(items)
        keep = np.bincount(outcome_table.image[items], minlength=len(keep)) > 0
        summary = "" if outcome_table.is_of_images else f"{outcome_table.summarise(items)} in "
    keep = keep if dataset.kept is None else keep & dataset.kept
    images: Ints = np.flatnonzero(keep & with_image if filters.needs_image else keep)
    priority: Array = _priorities(result, filters)[images]
    if videos:
        group = videos.of_image[images]
        totals = np.bincount(group, priority, len(videos.names))
        best = best_of_groups(group, priority + 1e9 * with_image[images])
        images, priority = images[best], priority[best]
        if filters.order is Order.WORST_FIRST:
            priority = totals[videos.of_image[images]]
    if not is_sorted and (videos or outcome_table.is_of_images):
        # Images and videos without predictions are the least interesting, so they come last.
        priority = Subset.covering(dataset.images, whole.covered()).kept[images] * 1.0
    order = np.lexsort(
        (~with_image[images], -priority) if is_sorted else (-priority, ~with_image[images])
    )
    images, is_of_videos = images[order], videos is not None and outcome_table.spans_frames
    if is_of_videos:
        amounts = result.outcomes_by_unit(wanted.scope)
    else:
        amounts = outcome_table.tabulate_groups(
            outcome_table.image, len(keep), OUTCOME, wanted.scope
        )
    is_of_marks = wanted.terms and not (outcome_table.is_of_images or outcome_table.spans_frames)
    highlighted_ids = _marks_by_image(outcome_table, items if is_of_marks else items[:0])

    def tile(place: int) -> Tile:
        """Build a tile, whose caption says whether it counts one frame or the whole video."""
        image = int(images[place])
        unit = videos.of_image[image] if videos else image
        name = (videos.names if videos else dataset.images.keys)[unit]
        lead = "Whole video · " if is_of_videos else "This frame · " if videos else ""
        made = _tile(result, image, name, amounts[unit if is_of_videos else image], lead)
        return made._replace(highlighted_ids=highlighted_ids(image))

    summary += counted(len(images), "video" if videos else "image")
    summary += when(hidden, f", and {hidden:,} more without an image file")
    return Tiles(whole, filters.min_confidence, images, tile, summary, highlighted_ids)


def _marks_by_image(outcome_table: OutcomeTable, items: Ints) -> Callable[[int], frozenset[int]]:
    items = items[np.argsort(outcome_table.image[items], kind="stable")]
    images, mark_ids = outcome_table.image[items], outcome_table.mark_id[items]

    def marks_in(image: int) -> frozenset[int]:
        first, end = np.searchsorted(images, np.array([image, image + 1], images.dtype))
        return frozenset(mark_ids[first:end].tolist())

    return marks_in


def _priorities(result: Result, filters: Filters) -> Array:
    """Return a sort priority of shape (images,). Images with higher values come first."""
    if filters.order is Order.WORST_FIRST:
        return result.failure_amounts(filters.query)
    outcome_table, priorities = result.outcome_table, np.zeros(len(result.dataset.images))
    if filters.order is Order.CONFIDENT_MISTAKES and CONFIDENCE in outcome_table.measures:
        mistakes = np.intersect1d(
            outcome_table.select(filters.query), outcome_table.select(result.failures)
        )
        # Use ranks, since confidences may be negative or of any size. A missed object has no
        # confidence, and comes last.
        by_confidence = outcome_table.ordered(mistakes, CONFIDENCE)
        np.maximum.at(
            priorities, outcome_table.image[by_confidence], np.linspace(2, 1, len(mistakes))
        )
    return priorities
