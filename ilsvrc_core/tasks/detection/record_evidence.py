"""Inferring the conventions of detections: first of ids and boxes, then of any masks."""

from dataclasses import replace

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.diagnosis.parameters import SAMPLE_ROWS, TRACE_SHARE
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import NONE, share
from ilsvrc_core.tasks.detection.evidence import infer_detection_conventions
from ilsvrc_core.tasks.detection.mask_evidence import infer_mask_geometry

_BOX_AMBIGUITIES = ("boxes-unclear", "boxes-misfit", "box-bias", "suspect-scale", "suspect-axes")


def infer_record_conventions(written: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer the conventions of the ids, boxes and any masks of detections."""
    if written.masks is None:
        return infer_detection_conventions(written, dataset)
    # A few empty masks mislead no test of the boxes, and dropping them would copy every column.
    if share(written.masks.area <= 0) > TRACE_SHARE:
        written = written.where(written.masks.area > 0)
    if not len(written):
        return Evidence()
    of_boxes = infer_detection_conventions(written, dataset)
    if not written.has_own_boxes:
        of_boxes = _without_box_conventions(of_boxes)
    sample = written.take(spread_sample(len(written), 3 * SAMPLE_ROWS))
    assert sample.masks is not None
    sample = convert_all(sample.where(sample.masks.area > 0), of_boxes.conventions, dataset)
    sample = sample.where(sample.image_positions(dataset.images) != NONE)
    of_masks = infer_mask_geometry(sample, dataset, len(written))
    if not written.has_own_boxes and (of_masks.conventions or of_masks.errors):
        # The boxes were derived from the misplaced masks, so their findings add nothing.
        of_boxes = replace(of_boxes, ambiguities=(), is_at_chance=False)
    return of_boxes + of_masks


def _without_box_conventions(evidence: Evidence) -> Evidence:
    """Drop the evidence about box formats, which cannot apply to boxes derived from masks."""
    of_ids = tuple(each for each in evidence.conventions if each.aspect <= Aspect.LABEL)
    return replace(evidence.without(_BOX_AMBIGUITIES), conventions=of_ids, unverified=())
