"""Inferring the conventions of detections and tracks by comparing them with the ground truth.

The ids are tested first, by whether the predicted classes occur in their images, since that works
for boxes in any format. Then come the boxes, and last the class of the object under each box.
"""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_sample import BoxSample, credit
from ilsvrc_core.diagnosis.boxes import fit_boxes, infer_boxes_by_heuristics, with_boxes_at_chance
from ilsvrc_core.diagnosis.class_mapping import find_class_mapping, label_agreement
from ilsvrc_core.diagnosis.class_orders import label_numberings, suspected_order, unclear_order
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all, cost_of
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex, independent_units
from ilsvrc_core.diagnosis.parameters import (
    ADVANTAGE,
    FEW_ROWS,
    MOSTLY,
    POOL_ROWS,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    TRACE_SHARE,
)
from ilsvrc_core.diagnosis.partly_written import RIGHT_AS_WRITTEN, is_partly_right_as_written
from ilsvrc_core.diagnosis.selector import Answer, Selector, evidence_needed, fixed
from ilsvrc_core.diagnosis.statistics import highest, paired_minus_log_p, spread_sample
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, best_of_groups, renumber, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.detection import image_numbering as numbering
from ilsvrc_core.tasks.detection.conventions import label_conventions, placed_under, pool_of
from ilsvrc_core.tasks.detection.heuristics import infer_ids_without_gt
from ilsvrc_core.tasks.detection.id_evidence import find_misplaced_images, select_ids, select_images

_IMAGES_FIT = Evidence(settled=frozenset({Aspect.ID_COLUMNS, Aspect.IMAGE}), agrees_with_gt=True)
_TOO_FEW = Evidence(unverified=("the conventions, because there are too few objects to test them",))
_AS_GOOD_AS_CHANCE = Evidence(
    unverified=("the conventions, because the boxes fit other images as well as their own",)
)
# Boxes are tested under this many readings of the ids, if the classes cannot decide between them.
_ID_ATTEMPTS = 3


def infer_detection_conventions(written: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer how a file numbers its ids and writes its boxes, by ground truth or heuristics."""
    if not len(written):
        return Evidence()
    pool = pool_of(written)
    try:
        index = GroundTruthIndex(dataset)
    except MissingGroundTruthError:
        return _infer_by_heuristics(written, pool, dataset)
    if not len(index.gt):
        return _TOO_FEW
    evidence = _infer_from_gt(written, pool, index)
    if evidence.conventions and (refusal := _refuse_images(evidence, pool, index, len(written))):
        return refusal
    if not evidence.conventions and (misplaced := find_misplaced_images(pool, index, len(written))):
        return misplaced
    if not evidence.agrees_with_gt and len(pool) < len(written):
        # The sample may have missed the few true positives of a detector of rare objects.
        confident = written.take(highest(written.confidence, SAMPLE_ROWS))
        evidence = _infer_from_gt(written, confident, index)
    if evidence.agrees_with_gt:
        return evidence
    heuristics = _infer_by_heuristics(written, pool, dataset)
    found = Evidence(heuristics.conventions, heuristics.ambiguities)
    if evidence.is_at_chance:
        chance = at_chance("detections", len(written))
        return found + (replace(chance, ambiguities=()) if found.errors else chance)
    # With a handful of rows, trust the heuristics only if they give more hits on the ground truth.
    before, after = (_hits(placed_under(pool, e, dataset), index) for e in ((), found.conventions))
    return _TOO_FEW if len(written) < FEW_ROWS and 0 < before >= after else found + _TOO_FEW


def _hits(rows: PlacedBoxes, index: GroundTruthIndex) -> int:
    return int((index.overlaps(rows.image, rows.label, rows.boxes) >= DEFAULT_IOU).sum())


def _refuse_images(
    evidence: Evidence, pool: WrittenBoxes, index: GroundTruthIndex, row_count: int
) -> Evidence | None:
    """Return other evidence if the conventions move rows away from the images that they fit."""
    others = tuple(each for each in evidence.conventions if each.aspect > Aspect.IMAGE)
    if others == evidence.conventions or index.dataset.images.is_video:
        return None
    sample = pool.take(highest(pool.confidence, index.affordable(SAMPLE_ROWS)))
    rows = [placed_under(sample, each, index.dataset) for each in (others, evidence.conventions)]
    credits = [credit(index.overlaps(e.image, e.label, e.boxes)) for e in rows]
    before, after = (len(np.unique(e.image[c > 0])) for e, c in zip(rows, credits, strict=True))
    # If all images have their objects in one place, right rows are no better than chance. A reading
    # that moves them all to one image has no other images to be compared with, and would win.
    if ADVANTAGE * after < before:
        return _AS_GOOD_AS_CHANCE
    if is_partly_right_as_written(credits[0], credits[1], [np.arange(len(sample))]):
        message = f"Most rows fit only with another numbering of the images. {RIGHT_AS_WRITTEN}"
        return ambiguity("ids-unclear", message, row_count) + Evidence(agrees_with_gt=True)
    return None


def _infer_by_heuristics(written: WrittenBoxes, pool: WrittenBoxes, dataset: Dataset) -> Evidence:
    ids = infer_ids_without_gt(written, pool, dataset)
    if any(each.code == "ids-unclear" for each in ids.ambiguities):
        return ids
    # Frames that are numbered per video can be converted only in the whole file, not in a sample.
    chain = tuple(each for each in ids.conventions if each is not numbering.FRAMES_PER_VIDEO)
    rows = placed_under(pool, chain, dataset)
    return ids + infer_boxes_by_heuristics(rows, dataset, len(written), has_confidence=True)


def _infer_from_gt(written: WrittenBoxes, pool: WrittenBoxes, index: GroundTruthIndex) -> Evidence:
    """Return what the ground truth shows. `agrees_with_gt` is false if it confirms no reading."""
    dataset, row_count = index.dataset, len(written)
    selection = select_ids(written, pool, index)
    do_classes_fit = selection.answer is not Answer.NONE

    def boxes_under(ids: Chain) -> Evidence:
        rows = placed_under(pool, ids, dataset)
        return fit_boxes(rows, index, row_count, is_by_class=do_classes_fit, has_confidence=True)

    attempts = [selection.best, *(selection.close if do_classes_fit else selection.ranked)]
    by_images: dict[Chain, Chain] = {}
    for each in attempts:
        by_images.setdefault(_without(each.reading, Aspect.LABEL), each.reading)
    for ids in list(by_images.values())[:_ID_ATTEMPTS]:
        if (boxes := boxes_under(ids)).agrees_with_gt:
            break
    else:
        if not do_classes_fit:
            return Evidence(
                is_at_chance=_is_at_chance(pool, index, selection.default.agreement.is_at_chance)
            )
        return _with_unfit_boxes(selection.best.reading, boxes, pool, index, row_count)

    images = select_images(written, pool, ids, boxes.conventions, index)
    if images != ids:
        # Boxes that are one frame off look displaced, so test them again after the shift.
        ids, boxes = images, boxes_under(images)
    chain = _without(ids, Aspect.LABEL)
    rows = convert_all(pool, chain + boxes.conventions, dataset)
    classes = _infer_classes(rows, index, row_count)
    if not classes.codes and not classes.settled and do_classes_fit:
        labels = tuple(each for each in ids if each.aspect is Aspect.LABEL)
        classes = Evidence(labels, settled=frozenset({Aspect.LABEL}))
    if classes.ambiguities and not boxes.conventions:
        # Boxes that were paired by a wrong class say nothing about their format.
        boxes = fit_boxes(
            placed_under(pool, chain, dataset),
            index,
            row_count,
            is_by_class=False,
            has_confidence=True,
        )
    evidence = _IMAGES_FIT + Evidence(chain) + classes + replace(boxes, is_at_chance=False)
    if evidence.codes:
        # Converted rows go through this whole test again.
        return evidence
    return evidence + _test_confidence_order(placed_under(pool, (), dataset), index, row_count)


def _without(chain: Chain, aspect: Aspect) -> Chain:
    return tuple(each for each in chain if each.aspect is not aspect)


def _is_at_chance(pool: WrittenBoxes, index: GroundTruthIndex, are_classes_at_chance: bool) -> bool:
    """Whether there are enough rows to say that their classes or their boxes show no skill."""
    rows = placed_under(
        pool.take(highest(pool.confidence, index.affordable(POOL_ROWS))), (), index.dataset
    )
    sample = BoxSample.of(rows, index, is_by_class=False, has_confidence=True)
    has_no_hit = len(rows) >= SHORTLIST_ROWS and not _hits(rows, index)
    return (
        has_no_hit
        or are_classes_at_chance
        or (len(sample) > 0 and sample.agreement(sample.rows.boxes).is_at_chance)
    )


def _with_unfit_boxes(
    ids: Chain, boxes: Evidence, pool: WrittenBoxes, index: GroundTruthIndex, row_count: int
) -> Evidence:
    """Return the evidence for rows whose classes occur in their images, but whose boxes miss."""
    rows = placed_under(pool, ids, index.dataset)
    guessed = _test_confidence_order(rows, index, row_count)
    if not guessed.ambiguities:
        guessed = infer_boxes_by_heuristics(rows, index.dataset, row_count, has_confidence=True)
        guessed = with_boxes_at_chance(guessed, row_count) if boxes.is_at_chance else guessed
    return _IMAGES_FIT + Evidence(ids, settled=frozenset({Aspect.LABEL})) + guessed


def _infer_classes(rows: WrittenBoxes, index: GroundTruthIndex, row_count: int) -> Evidence:
    """Infer the class numbering from the object under each box, whatever its class."""
    dataset = index.dataset
    # A sample of any class does not read the labels, so they can carry each row's position.
    numbered = rows.placed_at(rows.image_positions(dataset.images), np.arange(len(rows)))
    sample = BoxSample.of(numbered, index, is_by_class=False, has_confidence=True)
    if not len(sample):
        return Evidence()
    pairs, boxes = sample.pairs, sample.rows.boxes
    on_objects = np.flatnonzero(pairs.best_overlaps(boxes) >= DEFAULT_IOU)
    if not len(on_objects):
        return Evidence()
    gt_row = pairs.gt_row[pairs.nearest(boxes)[on_objects]]
    first = best_of_groups(gt_row, sample.rows.confidence[on_objects])
    rows, gt = rows.take(sample.rows.label[on_objects[first]]), index.gt.label[gt_row[first]]
    unit = renumber(sample.unit[on_objects[first]])
    unit_count = int(unit.max()) + 1

    every = np.ones(len(rows), bool)
    labels = dict(label_numberings(rows, every, label_conventions(dataset), dataset))
    selector: Selector[Chain] = Selector(
        lambda chain: label_agreement(labels[chain], gt, unit, unit_count), unit_count
    )
    selection = selector.select((), [fixed(each, cost_of(each)) for each in labels if each])
    best = selection.best
    # With one class, labels are always as right as chance. Ids outside the dataset still show.
    is_only_valid = best.reading and selection.default.agreement.is_invalid
    has_fit = selection.answer is not Answer.NONE or (
        is_only_valid and best.agreement.mean > MOSTLY
    )
    accepted = best.reading if has_fit else ()
    mapping = find_class_mapping(rows.label, labels[accepted], gt, unit, dataset, row_count)
    suspected = suspected_order(selection, row_count)
    if ambiguous := (mapping if mapping and mapping.errors else suspected or mapping):
        return ambiguous
    # A detector that finds an object usually knows its class. A wrong numbering gets a few right.
    is_partial = best.agreement.mean < MOSTLY or best.agreement.invalid_share > TRACE_SHARE
    if has_fit and (selection.close or (accepted and is_partial)):
        return unclear_order([each.reading for each in (best, *selection.close)], row_count)
    right = np.count_nonzero(labels[accepted] == gt)
    measured = f"{right:,} of {len(gt):,} sampled boxes on an object have that object's class"
    if has_fit or (len(dataset.classes) == 1 and right):
        return Evidence(accepted, settled=frozenset({Aspect.LABEL}), verified=(measured,))
    return Evidence(unverified=("the class order",), verified=(measured,))


def _test_confidence_order(rows: PlacedBoxes, index: GroundTruthIndex, row_count: int) -> Evidence:
    """Return an ambiguity if boxes of low confidence fit objects more often than the others."""
    rows = rows.take(spread_sample(len(rows), index.affordable(SAMPLE_ROWS)))
    rows = rows.where((rows.image != NONE) & (rows.label != NONE))
    if not len(rows):
        return Evidence()
    hits = index.overlaps(rows.image, rows.label, rows.boxes) >= DEFAULT_IOU
    # In a file with many rows for each object, only that share of them can stand out.
    part = np.clip(len(index.gt) / row_count, TRACE_SHARE, 1 / 3)
    low, high = np.quantile(rows.confidence, [part, 1 - part])
    is_low, is_high = rows.confidence < low, rows.confidence > high
    gains = (hits - hits.mean()) * (is_low.astype(int) - is_high)
    by_unit = np.bincount(independent_units(rows.image, index.dataset), gains)
    is_reversed = share(hits[is_low]) > ADVANTAGE * share(hits[is_high])
    if not is_reversed or paired_minus_log_p(by_unit) < evidence_needed(0):
        return Evidence()
    message = (
        f"{share(hits[is_low]):.0%} of the least confident boxes fit an object, but "
        f"only {share(hits[is_high]):.0%} of the most confident ones do."
    )
    return ambiguity("confidence-reversed", message, row_count)
