"""Inferring box conventions from the ground truth, or from heuristics where that fails."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_fit import infer_box_format_from_gt
from ilsvrc_core.diagnosis.box_heuristics import infer_box_format_without_gt
from ilsvrc_core.diagnosis.box_layouts import LAYOUT_FAMILIES
from ilsvrc_core.diagnosis.box_sample import BoxSample
from ilsvrc_core.diagnosis.box_scales import SCALE_FAMILIES
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.parameters import MARGIN, SHORTLIST_ROWS
from ilsvrc_core.diagnosis.statistics import spread_sample

BOX_FAMILIES = LAYOUT_FAMILIES | SCALE_FAMILIES


def _are_fillers(rows: PlacedBoxes) -> bool:
    """Whether the rows are points or a few repeated boxes, which say nothing about a format."""
    boxes = rows.boxes.take(spread_sample(len(rows), SHORTLIST_ROWS))
    is_point = (boxes.xmin == boxes.xmax) & (boxes.ymin == boxes.ymax)
    distinct = len(np.unique(np.array(boxes)[:, ~is_point], axis=1).T)
    return distinct <= MARGIN * len(is_point)


def fit_boxes(
    rows: PlacedBoxes,
    index: GroundTruthIndex,
    row_count: int,
    *,
    is_by_class: bool,
    has_confidence: bool,
) -> Evidence:
    """Return what the ground truth shows about the boxes of rows from a file of `row_count`.

    Without `is_by_class`, a box may fit an object of any class.
    """
    if _are_fillers(rows):
        return Evidence()
    sample = BoxSample.of(rows, index, is_by_class=is_by_class, has_confidence=has_confidence)
    return infer_box_format_from_gt(sample, row_count, has_confidence=has_confidence)


def infer_boxes_by_heuristics(
    rows: PlacedBoxes, dataset: Dataset, row_count: int, *, has_confidence: bool
) -> Evidence:
    """Return what the boxes' own values show, where there is no ground truth or it fits nothing."""
    if _are_fillers(rows):
        return Evidence()
    found = infer_box_format_without_gt(rows, dataset, row_count, has_confidence=has_confidence)
    if not dataset.has_public_gt:
        return found
    # Boxes that fit nothing get one finding for that, and none for looking unusual.
    found = found.without({"suspect-scale", "suspect-axes"})
    unverified = ("the box conventions, because too few boxes fit an object",)
    return Evidence(found.conventions, found.ambiguities, unverified=unverified)


def with_boxes_at_chance(guessed: Evidence, row_count: int) -> Evidence:
    """Qualify what the heuristics found, for rows whose classes fit while their boxes do not."""
    if guessed.errors:
        return replace(guessed, conventions=())
    if guessed.conventions:
        message = "The boxes are not plausible as written, and fit the ground truth in no format."
        return ambiguity("boxes-unclear", message, row_count, [guessed.conventions])
    message = (
        "The classes agree with the ground truth, but the boxes fit their own images no better "
        "than they fit other images."
    )
    return guessed + ambiguity("chance-score", message, row_count)
