"""Inferring the conventions of detections and tracks by comparing them with the ground truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.data.objects import PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import likely_confidence
from ilsvrc_core.diagnosis.boxes import infer_box_conventions, is_clearly_at_chance
from ilsvrc_core.diagnosis.class_orders import detect_unknown_class_order, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import ENOUGH_TO_TELL_CHANCE, Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex, independent_units, subjects_of
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import (
    find_collapse,
    group_means,
    highest,
    minus_log_p,
    spread_sample,
    standard_score,
)
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, Flags, Ints, best_of_groups, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.detection import image_numbering as numbering
from ilsvrc_core.tasks.detection.conventions import (
    in_positions,
    label_conventions,
    pool_of,
)
from ilsvrc_core.tasks.detection.heuristics import infer_ids_without_gt
from ilsvrc_core.tasks.detection.id_columns import possible_id_columns

_CONFIDENT_ROWS, _OTHER_ROWS = 1500, 1000
_MIN_ROWS_PER_CLASS = 10

IDS_VERIFIED = "the conventions of image indices and class ids, against the ground truth"

_IDS_FIT = Evidence(
    settled=frozenset({Aspect.ID_COLUMNS, Aspect.IMAGE, Aspect.LABEL}),
    verified=(IDS_VERIFIED,),
    agrees_with_gt=True,
)
_TOO_FEW = Evidence(unverified=("the conventions, because there are too few objects to test them",))


class _IdInterpretation(NamedTuple):
    """One way to interpret the image indices and class ids of a sample of rows."""

    chain: Chain
    rows: PlacedBoxes
    """The sample under this interpretation, with positions in the dataset's lists as ids."""
    is_paired: Flags
    """(rows,): whether the row's image has a ground-truth box of the row's class."""
    agreement: float
    """-log p that so many predicted classes occur in their images by chance, as in `is_paired`."""


def infer_detection_conventions(written: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer how a file numbers its ids and writes its boxes, by ground truth or heuristics."""
    if not len(written):
        return Evidence()
    pool = pool_of(written)
    try:
        index = GroundTruthIndex(dataset)
    except MissingGroundTruthError:
        return _infer_by_heuristics(written, pool, dataset, None)
    evidence = _infer_from_gt(written, pool, index)
    if evidence is None and len(pool) < len(written):
        # The sample may have missed the few true positives of a detector of rare objects.
        confident = written.take(highest(written.confidence, len(pool) // 10))
        evidence = _infer_from_gt(written, confident, index)
    if evidence:
        return evidence
    as_written = in_positions(_sample_of(pool), dataset)
    if share(_hits(as_written, index)) > 0.5 and not is_inverted(as_written.boxes).any():
        return _TOO_FEW
    heuristics = _infer_by_heuristics(written, pool, dataset, index)
    rows = in_positions(convert_all(_sample_of(pool), heuristics.conventions, dataset), dataset)
    # With a handful of rows, trust the heuristics only if they give more hits on the ground truth.
    is_few = len(written) < ENOUGH_TO_TELL_CHANCE and _has_known_ids(as_written).all()
    hits = _hits(as_written, index).sum()
    if is_few and heuristics.conventions and 0 < hits >= _hits(rows, index).sum():
        return _TOO_FEW
    if other_order := _test_class_order(rows, index, len(written)):
        return other_order
    units = np.unique(independent_units(rows.image[rows.image != NONE], dataset))
    if not is_clearly_at_chance(index.overlaps(rows.image, rows.label, rows.boxes), len(units)):
        return Evidence(heuristics.conventions, heuristics.ambiguities) + _TOO_FEW
    chance = at_chance("detections", len(written))
    return Evidence(heuristics.conventions, heuristics.ambiguities) + (
        replace(chance, ambiguities=()) if heuristics.errors else chance
    )


def _infer_by_heuristics(
    written: WrittenBoxes, pool: WrittenBoxes, dataset: Dataset, index: GroundTruthIndex | None
) -> Evidence:
    ids = infer_ids_without_gt(written, pool, dataset)
    if any(each.code == "ids-unclear" for each in ids.ambiguities):
        return ids
    # Frames that are numbered per video can be converted only in the whole file, not in a sample.
    chain = [each for each in ids.conventions if each is not numbering.FRAMES_PER_VIDEO]
    rows = in_positions(convert_all(pool, chain, dataset), dataset)
    boxes = infer_box_conventions(
        rows, dataset, index, len(written), has_confidence=True, classes_fit=False
    )
    return ids + boxes


def _sample_of(pool: WrittenBoxes) -> WrittenBoxes:
    """Return a sample of mostly confident rows, since most of a large file is noise."""
    confident = highest(likely_confidence(pool), _CONFIDENT_ROWS)
    return pool.take(np.union1d(confident, spread_sample(len(pool), _OTHER_ROWS)))


def _infer_from_gt(
    written: WrittenBoxes, pool: WrittenBoxes, index: GroundTruthIndex
) -> Evidence | None:
    """Return the evidence for the interpretation that the ground truth confirms, or None."""
    dataset, sample = index.dataset, _sample_of(pool)
    candidates = _id_interpretations(sample, (), written, index)
    is_explained = any(e.agreement >= CONVINCING or e.is_paired.all() for e in candidates)
    if not is_explained or (len(sample) >= 20 and share(_has_known_ids(candidates[0].rows)) < 0.8):
        for columns in possible_id_columns(sample, dataset):
            candidates += _id_interpretations(sample, (columns,), written, index)
    as_written = candidates[0]
    # With few videos the classes alone may not decide, so test the boxes of the best three too.
    leaders = sorted(candidates, key=lambda each: _sort_key(each, index), reverse=True)[:3]
    for candidate in [*(e for e in leaders if _is_better(e, as_written, index)), as_written]:
        if evidence := _test_interpretation(candidate, written, pool, index):
            return evidence
        # No statistical test is needed if rows with invalid ids all hit an object once converted.
        if candidate.chain and _has_unknown_ids(as_written) and _hits(candidate.rows, index).all():
            return Evidence(candidate.chain, agrees_with_gt=True)
    return None


def _test_interpretation(
    candidate: _IdInterpretation, written: WrittenBoxes, pool: WrittenBoxes, index: GroundTruthIndex
) -> Evidence | None:
    """Return the evidence on all conventions, or None if the ground truth rejects `candidate`."""
    dataset, classes_fit = index.dataset, candidate.agreement >= CONVINCING

    def with_boxes(ids: Chain) -> Evidence:
        rows = in_positions(convert_all(pool, ids, dataset), dataset)
        return Evidence(ids) + infer_box_conventions(
            rows, dataset, index, len(written), has_confidence=True, classes_fit=classes_fit
        )

    # Even a wrong numbering gets a few classes right, and one of them may be a common class.
    relabels = any(each.aspect is Aspect.LABEL for each in candidate.chain)
    if relabels and (
        _test_class_order(candidate.rows, index, len(written))
        or _are_most_classes_never_right(candidate.rows, index)
    ):
        return None
    evidence = with_boxes(candidate.chain)
    if not classes_fit and not (
        evidence.agrees_with_gt and _hit_their_own_images(pool, evidence.conventions, index)
    ):
        return None
    if dataset.images.is_video and all(each.aspect is not Aspect.IMAGE for each in candidate.chain):
        # Boxes that are one frame off look displaced, so test them again after the shift.
        if numbering.counts_from_zero(convert_all(written, candidate.chain, dataset), dataset):
            from_zero = with_boxes((*candidate.chain, numbering.INDEX_FROM_ZERO))
            back = numbering.find_shift(convert_all(written, from_zero.conventions, dataset), index)
            if [each.value for each in back] != ["-1"]:
                return _IDS_FIT + from_zero
        if shift := numbering.find_shift(
            convert_all(written, evidence.conventions, dataset), index
        ):
            evidence = with_boxes(candidate.chain + shift)
    # Converted rows go through this whole test again.
    if evidence.conventions or evidence.errors:
        return _IDS_FIT + evidence
    return _with_further_tests(_IDS_FIT + evidence, pool, index, len(written))


def _id_interpretations(
    sample: WrittenBoxes, columns: Chain, written: WrittenBoxes, index: GroundTruthIndex
) -> list[_IdInterpretation]:
    """Interpret the sample under each numbering of images and classes, the official one first."""
    dataset = index.dataset
    numberings: list[Chain] = [()]
    if dataset.images.is_video:
        whole = convert_all(written, columns, dataset)
        if numbering.could_count_videos(whole, dataset):
            numberings.append((numbering.INDEX_PER_VIDEO,))
        elif per_video := numbering.infer_frames_per_video(whole, index):
            numberings.append((per_video,))
    else:
        numberings += [(each,) for each in numbering.image_conventions(dataset)]
    candidates: list[_IdInterpretation] = []
    for of_images in numberings:
        report("Trying other conventions")
        rows = convert_all(sample, columns + of_images, dataset)
        image, every = rows.image_positions(dataset.images), np.ones(len(rows), bool)
        for of_labels, label in label_numberings(rows, every, label_conventions(dataset), dataset):
            chain, placed = columns + of_images + of_labels, rows.placed_at(image, label)
            is_paired = index.counts(image, label) > 0
            # In a valid file every other interpretation is far behind, and needs no test.
            if (
                candidates
                and candidates[0].agreement >= CONVINCING
                and 3 * is_paired.sum() < candidates[0].is_paired.sum()
            ):
                continue
            candidates.append(
                _IdInterpretation(chain, placed, is_paired, _agreement(placed, is_paired, index))
            )
    return candidates


def _has_known_ids(rows: PlacedBoxes) -> Flags:
    return (rows.image != NONE) & (rows.label != NONE)


def _has_unknown_ids(candidate: _IdInterpretation) -> bool:
    return not _has_known_ids(candidate.rows).all()


def _beyond_chance(candidate: _IdInterpretation, index: GroundTruthIndex) -> float:
    """Return how many more rows are paired than the class frequencies would give by chance."""
    label = candidate.rows.label[_has_known_ids(candidate.rows)]
    return float(candidate.is_paired.sum() - index.class_shares()[label].sum())


def _sort_key(candidate: _IdInterpretation, index: GroundTruthIndex) -> tuple[float, float]:
    """Return a sort key: the agreement if significant, then the rows paired beyond chance.

    Each convention in the chain lowers both, so that the simpler interpretation wins a tie.
    """
    simplicity = 1 - 0.05 * len(candidate.chain)
    agreement = candidate.agreement * (candidate.agreement >= CONVINCING)
    return agreement * simplicity, _beyond_chance(candidate, index) * simplicity


def _agreement(rows: PlacedBoxes, is_paired: Flags, index: GroundTruthIndex) -> float:
    """Return -log p that this many predicted classes occur in their images by chance.

    Each class counts once per image or video. The result is the highest over several numbers of the
    most confident predictions.
    """
    placed = _has_known_ids(rows)
    rows = rows.where(placed)
    if not len(rows):
        return 0.0
    subject = subjects_of(rows, index.dataset)
    is_there = group_means(is_paired[placed], subject) > 0.5
    leading = best_of_groups(subject, rows.confidence)
    # The VID list is grouped by class, so take class frequencies from the part that the rows cover.
    chance = index.class_shares(rows.image)[rows.label[leading]]
    order = np.argsort(-rows.confidence[leading], kind="stable")
    tops = (order[:count] for count in (10, 30, 100, 500, len(order)))
    return max(minus_log_p(is_there[top].sum(), len(top), chance[top].mean()) for top in tops)


def _is_better(
    other: _IdInterpretation, as_written: _IdInterpretation, index: GroundTruthIndex
) -> bool:
    # A model that predicts the neighbouring class for one object, frame after frame, is wrong about
    # that object. It does not use other ids.
    is_narrow = len(np.unique(other.rows.label[other.is_paired])) < 3
    relabels = any(each.aspect is Aspect.LABEL for each in other.chain)
    if (
        index.dataset.images.is_video
        and is_narrow
        and relabels
        and not _has_unknown_ids(as_written)
    ):
        return False
    if as_written.agreement >= CONVINCING:
        return other.agreement > 1.5 * as_written.agreement
    return _beyond_chance(other, index) > 1.5 * max(_beyond_chance(as_written, index), 0)


def _hits(rows: PlacedBoxes, index: GroundTruthIndex) -> Flags:
    return index.overlaps(rows.image, rows.label, rows.boxes) >= DEFAULT_IOU


def _hit_their_own_images(pool: WrittenBoxes, chain: Chain, index: GroundTruthIndex) -> bool:
    """Whether the converted rows hit far more objects than they would in other images."""
    rows = in_positions(convert_all(_sample_of(pool), chain, index.dataset), index.dataset)
    elsewhere = np.random.default_rng(0).integers(len(index.dataset.images), size=_OTHER_ROWS * 3)
    control = replace(rows.take(np.arange(len(elsewhere)) % len(rows)), image=elsewhere)
    hits, chance = _hits(rows, index), share(_hits(control, index)) + 1 / len(control)
    # A dataset of one or two images has no other images to compare with.
    return share(hits) > 0.5 or minus_log_p(hits.sum(), len(hits), 2 * chance) >= CONVINCING


def _with_further_tests(
    evidence: Evidence, pool: WrittenBoxes, index: GroundTruthIndex, row_count: int
) -> Evidence:
    """Add tests of the class order, of each part of the list and of the confidences.

    The tests apply to rows that agree with the ground truth overall.
    """
    dataset = index.dataset
    rows = in_positions(_sample_of(pool), dataset)
    rest = _test_class_order(rows, index, row_count) or Evidence()
    if not dataset.images.is_video and not evidence.ambiguities:
        rest += _test_image_ranges(rows, index)
    if rest.ambiguities:
        evidence = replace(evidence, verified=(), settled=evidence.settled - _IDS_FIT.settled)
    spread = in_positions(pool.take(spread_sample(len(pool), 3 * _OTHER_ROWS)), dataset)
    return evidence + rest + _test_confidence_order(spread, index, row_count)


def _on_objects(rows: PlacedBoxes, index: GroundTruthIndex) -> tuple[PlacedBoxes, Ints]:
    """Return the rows whose box fits a ground-truth box of any class, and that box's class."""
    rows = rows.where(index.can_pair(rows.image, None) & (rows.label != NONE))
    if not len(rows):
        return rows, rows.label
    pairs = index.pairs(rows.image, None)
    is_hit = pairs.best_overlaps(rows.boxes) >= DEFAULT_IOU
    return rows.where(is_hit), pairs.gt_label[pairs.nearest(rows.boxes)[is_hit]]


def _are_most_classes_never_right(rows: PlacedBoxes, index: GroundTruthIndex) -> bool:
    """Whether most predicted classes never equal the class of the object under the box.

    A few videos are too few to prove another class numbering, but enough to refute the current one.
    """
    rows, gt_label = _on_objects(rows, index)
    on_objects = np.bincount(rows.label)
    right = np.bincount(rows.label, rows.label == gt_label)[on_objects >= _MIN_ROWS_PER_CLASS]
    return bool(np.count_nonzero(right == 0) >= max(2, 0.6 * len(right)))


def _test_class_order(
    rows: PlacedBoxes, index: GroundTruthIndex, row_count: int
) -> Evidence | None:
    """Return an ambiguity if boxes fit objects but consistently have another class, or None."""
    rows, gt_label = _on_objects(rows, index)
    if not len(rows):
        return None
    one_each = best_of_groups(subjects_of(rows, index.dataset), rows.confidence)
    found = detect_unknown_class_order(
        rows.label[one_each], gt_label[one_each], index.dataset, row_count
    )
    return found + Evidence(agrees_with_gt=True) if found.ambiguities else None


def _test_image_ranges(rows: PlacedBoxes, index: GroundTruthIndex) -> Evidence:
    """Return an ambiguity if the boxes in one range of images fit far worse than the others."""
    gt, indices = index.gt, index.dataset.images.indices
    is_used = np.bincount(rows.label[rows.label != NONE], minlength=len(index.dataset.classes)) > 0
    has_object = np.zeros(len(indices), bool)
    has_object[gt.image[is_used[gt.label]]] = True
    rows = rows.where(_has_known_ids(rows) & has_object[rows.image])
    rows = rows.take(best_of_groups(rows.image, rows.confidence))
    if not (found := find_collapse(_hits(rows, index))):
        return Evidence()
    first, last = indices[rows.image[[found.start, found.end - 1]]]
    message = (
        f"From about index {first:,} to {last:,}, only {found.inside:.0%} of the confident boxes "
        f"fit an object, compared with {found.elsewhere:.0%} elsewhere. Check whether those rows "
        "were written in another way."
    )
    return ambiguity("accuracy-collapse", message, int(last - first + 1))


def _test_confidence_order(rows: PlacedBoxes, index: GroundTruthIndex, row_count: int) -> Evidence:
    """Return an ambiguity if boxes of low confidence fit objects more often than the others."""
    rows = rows.where(_has_known_ids(rows))
    if len(rows) < 3 * ENOUGH_TO_TELL_CHANCE:
        return Evidence()
    hits = _hits(rows, index)
    low, high = np.sort(rows.confidence)[[len(rows) // 3, -len(rows) // 3]]
    is_low, is_high = rows.confidence < low, rows.confidence > high
    gains = (hits - hits.mean()) * (is_low.astype(int) - is_high)
    unit: Ints = independent_units(rows.image, index.dataset)
    if standard_score(gains, unit) < 5 or share(hits[is_low]) < 1.5 * share(hits[is_high]):
        return Evidence()
    message = (
        f"{share(hits[is_low]):.0%} of the least confident third of the boxes fit an object, but "
        f"only {share(hits[is_high]):.0%} of the most confident third do."
    )
    return ambiguity("confidence-reversed", message, row_count)
