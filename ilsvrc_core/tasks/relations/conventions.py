"""The conventions that relation predictions may follow, and how to infer them."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import CENTRE_SIZE, WIDTH_HEIGHT
from ilsvrc_core.diagnosis.convention import (
    Aspect,
    Chain,
    Convention,
    convert_all,
    in_order,
    without_parameter,
)
from ilsvrc_core.diagnosis.evidence import ENOUGH_TO_TELL_CHANCE, Evidence, at_chance
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import gains_much, highest, sign_test
from ilsvrc_core.formats.vidvrd import GT_RELATIONS, GroundTruthRelations
from ilsvrc_core.support.arrays import Floats, share
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import ROLES, BoxAdjustment, Relations

_SAMPLE_ROWS = 240
_LARGE_MAJORITY = 0.9


def _box_convention(code: str, aspect: Aspect, statement: str, adjust: BoxAdjustment) -> Convention:
    def convert(rows: Relations, _: Dataset) -> Relations:
        return replace(rows, adjustments=(*rows.adjustments, adjust))

    return Convention(code, aspect, statement, convert)


INCLUSIVE_ENDS = Convention(
    "inclusive-ends",
    Aspect.ID_COLUMNS,
    "Durations end at their last frame, but the format expects the frame after it.",
    lambda rows, _: replace(rows, end=rows.end + 1),
)
FRAMES_FROM_ONE = Convention(
    "frames-from-one",
    Aspect.IMAGE,
    "Frames are numbered from 1, but the annotations number them from 0.",
    lambda rows, _: replace(rows, begin=rows.begin - 1, end=rows.end - 1),
)
_EXCHANGED = Convention(
    "tracks-exchanged",
    Aspect.LABEL,
    "sub_traj contains the object's track, and obj_traj contains the subject's track.",
    lambda rows, _: replace(rows, tracks=rows.tracks.exchanged()),
)
_SHAPES = (
    _box_convention(
        WIDTH_HEIGHT.code,
        Aspect.SHAPE,
        WIDTH_HEIGHT.statement,
        lambda b, _: WIDTH_HEIGHT.corners(*b),
    ),
    _box_convention(
        CENTRE_SIZE.code, Aspect.SHAPE, CENTRE_SIZE.statement, lambda b, _: CENTRE_SIZE.corners(*b)
    ),
    _box_convention(
        "y-before-x",
        Aspect.CORNER_ORDER,
        "Boxes give y before x.",
        lambda b, _: [b[1], b[0], b[3], b[2]],
    ),
)
_UNIT = _box_convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Box corners are normalised to 0..1, as the later VidVRD-II evaluator expects.",
    lambda boxes, size: list(boxes * np.tile(size, 2)[:, None]),
)
RELATION_FAMILIES = without_parameter(INCLUSIVE_ENDS, FRAMES_FROM_ONE, _EXCHANGED, *_SHAPES, _UNIT)


def infer_relation_conventions(written: Relations, dataset: Dataset) -> Evidence:
    """Infer the conventions from track lengths and value ranges, then from the ground truth."""
    gt = dataset.load(GT_RELATIONS)
    rows = written.where(np.isin(written.video, gt.video))
    if not len(rows):
        return Evidence()
    surplus = rows.tracks.length - (rows.end - rows.begin)[:, None]
    chain: Chain = when(share(surplus == 1) > _LARGE_MAJORITY, (INCLUSIVE_ENDS,))
    settled = set(
        when(max(share(surplus == 0), share(surplus == 1)) > _LARGE_MAJORITY, [Aspect.ID_COLUMNS])
    )
    has_gt = np.isin(rows.triplet_keys(rows), rows.triplet_keys(gt))
    sample = (
        rows.where(has_gt) if has_gt.sum() >= min(ENOUGH_TO_TELL_CHANCE, len(rows) / 2) else rows
    )
    sample = sample.take(highest(sample.confidence, _SAMPLE_ROWS))
    chain += when(share(np.abs(sample.first_boxes(dataset)) <= 1.5) > _LARGE_MAJORITY, (_UNIT,))

    def vious(more: Chain, *, of_triplet: bool = False) -> Floats:
        converted = convert_all(sample, chain + more, dataset)
        return _best_overlaps(converted, gt, dataset, of_triplet=of_triplet)

    viou_by_chain = {more: vious(more) for more in [(), *((each,) for each in _SHAPES)]}
    best = max(viou_by_chain, key=lambda more: viou_by_chain[more].mean() - 0.05 * len(more))
    hits, hits_before = viou_by_chain[best] >= MIN_VIOU, viou_by_chain[()] >= MIN_VIOU
    if best and not (share(hits) > 0.2 and gains_much(hits_before, hits, 0.2)):
        best, hits = (), hits_before
    if _counts_from_one(
        convert_all(rows, chain, dataset),
        vious((*best, FRAMES_FROM_ONE)) - viou_by_chain[best],
        dataset,
    ):
        best += (FRAMES_FROM_ONE,)
    straight, crossed = (vious(e, of_triplet=True) >= MIN_VIOU for e in (best, (*best, _EXCHANGED)))
    if share(crossed) > 0.2 and gains_much(straight, crossed, 0.2):
        best, hits = (*best, _EXCHANGED), hits | crossed
    evidence = Evidence(in_order(chain + best), settled=frozenset(settled))
    if share(hits) > 0.2:
        settled |= {Aspect.SHAPE, Aspect.CORNER_ORDER, Aspect.SCALE}
        settled |= set(
            when(FRAMES_FROM_ONE in best or share(rows.begin == 0) > 0.01, [Aspect.IMAGE])
        )
        verified = ("the box and duration formats: confident tracks match the ground truth",)
        return replace(evidence, settled=frozenset(settled), verified=verified, agrees_with_gt=True)
    if len(sample) >= ENOUGH_TO_TELL_CHANCE and share(hits) < 0.01:
        return evidence + at_chance("tracks", len(written))
    return evidence + Evidence(
        unverified=("the conventions: too few tracks match the ground truth",)
    )


def _best_overlaps(
    rows: Relations, gt: GroundTruthRelations, dataset: Dataset, *, of_triplet: bool
) -> Floats:
    """Return each prediction's best vIoU with a ground-truth relation, shape (rows,).

    The vIoU (IoU over all frames) of two relations is the lower of the subjects' and the objects'.
    With `of_triplet`, only ground-truth relations with the predicted triplet are compared.
    """
    best, keys, gt_keys = np.zeros(len(rows)), rows.triplet_keys(rows), rows.triplet_keys(gt)
    for batch in rows.batches(np.arange(len(rows))):
        report("Trying other conventions")
        overlaps = Overlaps(rows, batch, gt, dataset)
        lesser = np.minimum(*(overlaps.of(role, [role])[0][0] for role in ROLES))
        if of_triplet:
            lesser[keys[batch, None] != gt_keys[overlaps.gt_rows]] = 0
        best[batch] = lesser.max(axis=1)
    return best.clip(0, 1)


def _counts_from_one(rows: Relations, gains: Floats, dataset: Dataset) -> bool:
    """Return whether frames are numbered from 1. A valid file has durations that begin at 0.

    `gains` is the change in each sampled prediction's vIoU when its frames are shifted by -1.
    """
    assert dataset.images.videos is not None
    at_zero, at_one = np.count_nonzero(rows.begin <= 0), np.count_nonzero(rows.begin == 1)
    if at_zero > max(0.001 * len(rows), 0.05 * at_one):
        return False
    past_end = rows.end - dataset.images.videos.lengths[rows.video]
    has_shifted_bounds = (
        (rows.begin == 1).any() and (past_end == 1).any() and share(past_end > 1) < 0.01
    )
    # If no duration hints at numbering from 1, a better overlap may only mean that the tracks lag.
    if not at_one and not (past_end == 1).any():
        return False
    wins, losses = (np.count_nonzero(each > 1e-9) for each in (gains, -gains))
    return bool(
        sign_test(gains, 1e-9) >= CONVINCING
        or (has_shifted_bounds and wins >= losses)
        or (wins > 2 and wins == len(gains))
    )
