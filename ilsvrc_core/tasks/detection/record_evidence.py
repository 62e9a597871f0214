"""Inferring the conventions of COCO results: first of ids and boxes, then of any masks."""

from contextlib import suppress
from dataclasses import replace

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import ADDED_CORNERS, CENTRE_SIZE
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.detection.conventions import in_positions
from ilsvrc_core.tasks.detection.evidence import IDS_VERIFIED, infer_detection_conventions
from ilsvrc_core.tasks.detection.mask_evidence import infer_mask_geometry

_SAMPLE_MASKS = 120


def infer_record_conventions(written: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer the conventions of the ids, boxes and masks in COCO-style records."""
    if written.masks is None:
        return _infer_from_boxes(written, dataset)
    written = written.where(written.masks.area > 0)
    if not len(written):
        return Evidence()
    if written.has_own_boxes:
        of_boxes = _infer_from_boxes(written, dataset)
    else:
        of_boxes = _without_box_conventions(infer_detection_conventions(written, dataset))
    sample = written.take(spread_sample(len(written), 50 * _SAMPLE_MASKS))
    sample = convert_all(sample, of_boxes.conventions, dataset)
    sample = sample.where(sample.image_positions(dataset.images) != NONE)
    of_masks = infer_mask_geometry(sample, dataset, len(written))
    if not written.has_own_boxes and (of_masks.conventions or of_masks.errors):
        # The boxes were derived from the misplaced masks, so their findings add nothing.
        of_boxes = replace(of_boxes, ambiguities=(), is_at_chance=False)
    return of_boxes + of_masks


def _infer_from_boxes(written: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer the conventions of ids and boxes, for records that have a bbox.

    If there are too few rows for statistics, boxes outside their images still reveal the format.
    """
    evidence = infer_detection_conventions(written, dataset)
    if (
        evidence.errors
        or Aspect.SHAPE in evidence.settled
        or any(e.aspect > Aspect.LABEL for e in evidence.conventions)
    ):
        return evidence
    sample = written.take(spread_sample(len(written), 2000))
    rows = in_positions(convert_all(sample, evidence.conventions, dataset), dataset)
    rows = rows.where((rows.image != NONE) & dataset.sizes[rows.image].all(axis=1))

    def share_outside(boxes: Boxes) -> float:
        width, height = 1.05 * dataset.sizes[rows.image].T
        return share((boxes.xmax > width) | (boxes.ymax > height) | is_inverted(boxes))

    if (outside := share_outside(rows.boxes)) <= 0.4:
        return evidence
    chains = [(ADDED_CORNERS,), (ADDED_CORNERS, CENTRE_SIZE.convention)]
    chains = [e for e in chains if share_outside(convert_all(rows, e, dataset).boxes) < 0.05]
    evidence = replace(evidence.without({"chance-score"}), is_at_chance=False)
    with suppress(MissingGroundTruthError):
        index = GroundTruthIndex(dataset)

        def hits(chain: Chain) -> int:
            boxes = convert_all(rows, chain, dataset).boxes
            return int((index.overlaps(rows.image, rows.label, boxes) >= DEFAULT_IOU).sum())

        if chains and hits(best := max(chains, key=hits)) > 2 * hits(()):
            return evidence + Evidence(best, agrees_with_gt=True)
    message = (
        f"{outside:.0%} of the boxes reach far outside their images if bbox is read as x y width "
        "height."
    )
    return evidence + ambiguity("boxes-unclear", message, len(written), chains)


def _without_box_conventions(evidence: Evidence) -> Evidence:
    """Drop the evidence about box formats, which cannot apply to boxes derived from masks."""
    of_ids = tuple(each for each in evidence.conventions if each.aspect <= Aspect.LABEL)
    ambiguities = tuple(
        each for each in evidence.ambiguities if not each.code.startswith(("box", "suspect-"))
    )
    verified = tuple(each for each in evidence.verified if each == IDS_VERIFIED)
    return replace(
        evidence, conventions=of_ids, ambiguities=ambiguities, verified=verified, unverified=()
    )
