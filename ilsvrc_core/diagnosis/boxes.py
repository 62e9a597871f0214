"""Inferring box conventions from the ground truth, or from heuristics where that fails."""

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_fit import infer_box_format_from_gt
from ilsvrc_core.diagnosis.box_heuristics import infer_box_format_without_gt
from ilsvrc_core.diagnosis.box_layouts import LAYOUT_FAMILIES, is_fraction, likely_confidence
from ilsvrc_core.diagnosis.box_scales import SCALE_FAMILIES, is_in_unit_square
from ilsvrc_core.diagnosis.evidence import ENOUGH_TO_TELL_CHANCE, Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex, subjects_of
from ilsvrc_core.diagnosis.statistics import highest, spread_sample
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, Floats, share

BOX_FAMILIES = LAYOUT_FAMILIES | SCALE_FAMILIES

_ROWS_FOR_HEURISTICS = 6000


def infer_box_conventions(
    sample: PlacedBoxes,
    dataset: Dataset,
    index: GroundTruthIndex | None,
    row_count: int,
    *,
    has_confidence: bool,
    classes_fit: bool,
) -> Evidence:
    """Return the evidence about the box conventions of rows sampled from a file of `row_count`.

    `sample` holds image and class positions, not ids. `classes_fit` says that the ground truth has
    confirmed the rows' images and classes.
    """
    boxes = sample.boxes
    if share((boxes.xmin == boxes.xmax) & (boxes.ymin == boxes.ymax)) > 0.9:
        # Points are not boxes in any convention, though some would fit by chance if read as sizes.
        return Evidence()
    if index and (
        fit := infer_box_format_from_gt(sample, index, row_count, has_confidence=has_confidence)
    ):
        return fit
    rows = sample.where(sample.image != NONE)
    if not len(rows):
        return Evidence()
    # Selecting rows by a column that is not the confidence would bias the shapes being compared.
    confidence = likely_confidence(rows)
    if has_confidence and is_fraction(confidence) and not is_in_unit_square(rows.boxes):
        rows = rows.take(highest(confidence, max(len(rows) // 4, _ROWS_FOR_HEURISTICS // 3)))
    rows = rows.take(spread_sample(len(rows), _ROWS_FOR_HEURISTICS))
    heuristics = infer_box_format_without_gt(
        rows, dataset, row_count, has_confidence=has_confidence
    )
    if index is None:
        return heuristics
    return _qualify_heuristics(heuristics, sample, index, row_count, classes_fit=classes_fit)


def _qualify_heuristics(
    heuristics: Evidence,
    sample: PlacedBoxes,
    index: GroundTruthIndex,
    row_count: int,
    *,
    classes_fit: bool,
) -> Evidence:
    """Qualify the heuristics' evidence when the ground truth confirms no box interpretation."""
    # Boxes that fit nothing get one finding for that, and none for looking unusual.
    heuristics = heuristics.without({"suspect-scale", "suspect-axes"})
    evidence = Evidence(unverified=("the box conventions: too few boxes fit an object",))
    rows = sample.where(index.can_pair(sample.image, sample.label))
    overlaps = index.overlaps(rows.image, rows.label, rows.boxes)
    if (
        heuristics.conventions
        and len(rows) >= ENOUGH_TO_TELL_CHANCE
        and share(overlaps >= 0.7) > 0.1
    ):
        message = (
            "Some boxes fit the ground truth as written, but others appear to need converting."
        )
        return evidence + ambiguity("boxes-unclear", message, row_count, [heuristics.conventions])
    evidence += Evidence(heuristics.conventions, heuristics.ambiguities)
    subject_count = len(np.unique(subjects_of(rows, index.dataset)))
    if classes_fit and not heuristics.errors and is_clearly_at_chance(overlaps, subject_count / 3):
        message = (
            "The classes agree with the ground truth, but the boxes fit their own images no "
            "better than they fit other images."
        )
        evidence += ambiguity("chance-score", message, row_count)
    return evidence


def is_clearly_at_chance(overlaps: Floats, tries: float) -> bool:
    """Whether there are enough rows that miss the ground truth to call them chance level.

    `overlaps` is each row's best IoU, and `tries` is the number of independent rows. A video has
    few independent rows, so it is also enough if nearly all rows miss.
    """
    is_all_wrong = len(overlaps) >= 20 and (overlaps >= DEFAULT_IOU).sum() < len(overlaps) / 10 - 1
    return tries >= ENOUGH_TO_TELL_CHANCE or is_all_wrong
