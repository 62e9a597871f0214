"""Inferring the conventions of COCO results: first of ids and boxes, then of any masks."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import Objects, PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_INSTANCE_MASKS
from ilsvrc_core.diagnosis.box_layouts import ADDED_CORNERS, CENTRE_SIZE
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.statistics import gains_much, highest, sign_test, spread_sample
from ilsvrc_core.metrics.masks import mask_overlap
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.metrics.pairing import Pairing, pair_keys
from ilsvrc_core.support.arrays import NONE, Floats, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.detection.conventions import in_positions
from ilsvrc_core.tasks.detection.evidence import IDS_VERIFIED, infer_detection_conventions
from ilsvrc_core.tasks.detection.mask_checks import has_other_size
from ilsvrc_core.tasks.detection.mask_conventions import MASK_RESIZINGS, MASK_TRANSPOSITIONS

_SAMPLE_MASKS = 120
_ENOUGH_MASKS = 20
_MASKS_FIT = "the masks' geometry, because confident masks fit the ground-truth masks"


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
    of_masks = _infer_mask_geometry(sample, dataset, len(written))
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


def _infer_mask_geometry(rows: WrittenBoxes, dataset: Dataset, row_count: int) -> Evidence:
    gt = None
    with suppress(MissingGroundTruthError):
        gt = dataset.load(GT_INSTANCE_MASKS)
        placed = in_positions(rows, dataset)
        rows = rows.where(GroundTruthIndex(dataset).can_pair(placed.image, placed.label))
    rows = rows.take(
        highest(rows.confidence, min(_SAMPLE_MASKS, max(len(rows) // 2, _ENOUGH_MASKS)))
    )
    assert rows.masks is not None
    if not len(rows):
        return Evidence(unverified=("the masks' geometry",))

    def ious(chain: Chain) -> Floats:
        """(rows,): each mask's best IoU with a ground-truth mask, or else with its own bbox."""
        placed = in_positions(convert_all(rows, chain, dataset), dataset)
        assert placed.masks is not None
        overlaps = _overlaps(placed, gt, dataset)
        return np.where(has_other_size(placed.masks, placed.image, dataset), 0, overlaps)

    as_written = ious(())
    wrong_size_share = share(
        has_other_size(rows.masks, rows.image_positions(dataset.images), dataset)
    )
    can_compare = gt is not None or rows.has_own_boxes
    if wrong_size_share < 0.1 and (not can_compare or share(as_written >= DEFAULT_IOU) > 0.2):
        if gt is None:
            return Evidence(unverified=("that the masks lie on objects",))
        return Evidence(
            settled=frozenset({Aspect.MASK_SHAPE}), verified=(_MASKS_FIT,), agrees_with_gt=True
        )

    ious_under = {each: ious((each,)) for each in (*MASK_TRANSPOSITIONS, *MASK_RESIZINGS)}
    best = max(ious_under, key=lambda each: ious_under[each].mean().round(2))
    hits, hits_before = (each >= DEFAULT_IOU for each in (ious_under[best], as_written))
    # Where a mask is small or central, a wrong geometry fits it too.
    is_best = all(
        np.allclose(other, ious_under[best], atol=0.05)
        or sign_test(ious_under[best] - other, 0.02) > 2
        for other in ious_under.values()
    )
    if can_compare and is_best and share(hits) > 0.3 and gains_much(hits_before, hits, 0.2):
        settled = frozenset({Aspect.MASK_SHAPE})
        return Evidence((best,), settled=settled, agrees_with_gt=gt is not None)
    if wrong_size_share > 0.5:
        message = (
            "The masks differ in size from their images, and how they were resized could not be "
            "inferred."
        )
        is_transposed = (
            rows.masks.width == dataset.sizes[rows.image_positions(dataset.images), 1]
        ).all()
        candidates = [
            (each,) for each in (MASK_TRANSPOSITIONS if is_transposed else MASK_RESIZINGS)
        ]
        return ambiguity("instances-unclear", message, row_count, candidates)
    in_own_boxes = _overlaps(in_positions(rows, dataset), None, dataset) >= 0.2
    if rows.has_own_boxes and len(rows) >= _ENOUGH_MASKS and share(in_own_boxes) < 0.5:
        message = (
            f"Only {share(in_own_boxes):.0%} of the confident masks overlap their own bbox well."
        )
        return ambiguity("instances-misfit", message, row_count)
    if gt is not None and len(rows) >= _ENOUGH_MASKS and share(hits_before) < 0.05:
        return replace(at_chance("masks", row_count), is_at_chance=False)
    return Evidence(unverified=("the masks' geometry, because too few masks fit an object",))


def _overlaps(rows: PlacedBoxes, gt: Objects | None, dataset: Dataset) -> Floats:
    assert rows.masks is not None
    if gt is None:
        x, y, width, height = rows.masks.tight_boxes().T
        return iou(Boxes(x, y, x + width, y + height), rows.boxes)
    assert gt.masks is not None
    class_count, best = len(dataset.classes), np.zeros(len(rows))
    measure = mask_overlap(rows.masks, gt.masks, gt.image, np.zeros(len(gt), bool))
    pairing = Pairing(pair_keys(gt.image, gt.label, class_count), measure)
    for pairs in pairing.batches(pair_keys(rows.image, rows.label, class_count)):
        np.maximum.at(best, pairs.prediction, pairs.overlap)
    return best
