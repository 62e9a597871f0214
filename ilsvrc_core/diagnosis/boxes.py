"""Telling how boxes are written, by the truth where it can tell and by their signs where not."""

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

_ROWS_FOR_SIGNS = 6000


def infer_box_conventions(
    sample: PlacedBoxes,
    dataset: Dataset,
    index: GroundTruthIndex | None,
    row_count: int,
    *,
    has_confidence: bool,
    classes_fit: bool,
) -> Evidence:
    """The evidence about the boxes of sampled rows, which hold image and class positions.

    `classes_fit` says that the truth has borne out the rows' images and classes.
    """
    boxes = sample.boxes
    if share((boxes.xmin == boxes.xmax) & (boxes.ymin == boxes.ymax)) > 0.9:
        # Points are no boxes in any convention, though some would fit by luck as sizes.
        return Evidence()
    if index and (
        fit := infer_box_format_from_gt(sample, index, row_count, has_confidence=has_confidence)
    ):
        return fit
    rows = sample.where(sample.image != NONE)
    if not len(rows):
        return Evidence()
    # Choosing by a column that is no confidence would bend the very shapes that are compared.
    confidence = likely_confidence(rows)
    if has_confidence and is_fraction(confidence) and not is_in_unit_square(rows.boxes):
        rows = rows.take(highest(confidence, max(len(rows) // 4, _ROWS_FOR_SIGNS // 3)))
    rows = rows.take(spread_sample(len(rows), _ROWS_FOR_SIGNS))
    heuristics = infer_box_format_without_gt(
        rows, dataset, row_count, has_confidence=has_confidence
    )
    if index is None:
        return heuristics
    return _beside_gt(heuristics, sample, index, row_count, classes_fit=classes_fit)


def _beside_gt(
    heuristics: Evidence,
    sample: PlacedBoxes,
    index: GroundTruthIndex,
    row_count: int,
    *,
    classes_fit: bool,
) -> Evidence:
    """What the signs are worth where there is truth, but it bears out no reading of the boxes."""
    # Boxes that fit nothing are reported as that, and not also as unusual.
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
            "Some boxes fit the truth as they are, and others look as if they needed converting."
        )
        return evidence + ambiguity("boxes-unclear", message, row_count, [heuristics.conventions])
    evidence += Evidence(heuristics.conventions, heuristics.ambiguities)
    subject_count = len(np.unique(subjects_of(rows, index.dataset)))
    if classes_fit and not heuristics.errors and is_hopeless(overlaps, subject_count / 3):
        message = "The classes fit the truth, but the boxes fit other images as well as their own."
        evidence += ambiguity("chance-score", message, row_count)
    return evidence


def is_hopeless(overlaps: Floats, tries: float) -> bool:
    """Whether rows that the truth does not bear out are enough to say that they are at chance.

    `tries` counts the independent ones. A video has few, but then its rows may all miss.
    """
    is_all_wrong = len(overlaps) >= 20 and (overlaps >= DEFAULT_IOU).sum() < len(overlaps) / 10 - 1
    return tries >= ENOUGH_TO_TELL_CHANCE or is_all_wrong
