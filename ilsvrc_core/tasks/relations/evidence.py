"""Inferring the conventions of relation predictions, by the vIoU in each video."""

from dataclasses import replace
from itertools import product

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all, in_order
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.parameters import LEAST_SKILL, MOSTLY, STRAY_SHARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selection, Selector, fixed
from ilsvrc_core.diagnosis.statistics import highest, spread_sample
from ilsvrc_core.formats.vidvrd import GT_RELATIONS, GroundTruthRelations
from ilsvrc_core.support.arrays import Floats, renumber, share
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.tasks.relations.conventions import (
    BOX_LAYOUTS,
    FRAMES_FROM_ONE,
    INCLUSIVE_ENDS,
    TRACKS_EXCHANGED,
    UNIT_COORDINATES,
)
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import ROLES, Relations, videos_of

_SAMPLE_VIDEOS = 16
_SAMPLE_ROWS = 240
"""A relation has hundreds of boxes, so the sample is smaller than for detections."""


def infer_relation_conventions(written: Relations, dataset: Dataset) -> Evidence:
    """Infer the conventions from track lengths and value ranges, then from the ground truth."""
    gt = dataset.load(GT_RELATIONS)
    rows = written.where(np.isin(written.video, gt.video))
    if not len(rows):
        return Evidence()
    sample = _sample_of(rows, gt)
    surplus = rows.tracks.length - (rows.end - rows.begin)[:, None]
    known: Chain = when(share(surplus != 1) <= STRAY_SHARE, (INCLUSIVE_ENDS,))
    settled = set(when(known or share(surplus != 0) <= STRAY_SHARE, [Aspect.ID_COLUMNS]))
    # In pixels, such boxes would all lie in the corner pixel of the frame.
    is_normalised = share(np.abs(sample.first_boxes(dataset)) > 1) <= STRAY_SHARE
    known += when(is_normalised, (UNIT_COORDINATES,))
    unit = renumber(sample.video)
    unit_count = int(unit.max()) + 1
    chance = _chance(convert_all(sample, known, dataset), gt, dataset)

    def measure(chain: Chain) -> Agreement:
        vious = _best_vious(convert_all(sample, chain, dataset), gt, dataset)
        agreement = Agreement.of_rows(vious, unit, unit_count, chance)
        return replace(agreement, trials_per_unit=np.sqrt(len(sample) / unit_count))

    selector = Selector(measure, unit_count)
    layouts = [(), *((each,) for each in BOX_LAYOUTS)]
    # Only a triplet that occurs in the ground truth tells which track is the subject's.
    has_triplets = np.isin(sample.triplet_keys(sample), sample.triplet_keys(gt)).any()
    roles = [(), *when(has_triplets, [(TRACKS_EXCHANGED,)])]
    others = [a + b for a, b in product(layouts, roles) if a or b]
    selection = selector.select(known, [fixed(known + e, USUAL * len(e)) for e in others])
    if selection.answer is Answer.ACCEPTED:
        selection = _with_first_frame(selection, selector, rows, dataset)
    chain, agreement, _ = selection.best
    evidence = Evidence(in_order(known), settled=frozenset(settled))
    # A wrong box layout still fits some large objects, so it takes more than beating chance.
    is_weak = chain != known and agreement.mean < LEAST_SKILL
    if selection.answer is Answer.AMBIGUOUS or (is_weak and selection.answer is Answer.ACCEPTED):
        chains = [each.reading for each in (selection.best, *selection.close)]
        message = (
            f"The tracks match the ground truth with a mean vIoU of {agreement.mean:.2f} in the "
            f"best known convention, and of {selection.default.agreement.mean:.2f} otherwise. "
            "That is not enough to tell how they were written."
        )
        return evidence + ambiguity("boxes-unclear", message, len(written), filter(None, chains))
    if selection.answer is Answer.NONE:
        if agreement.is_at_chance:
            return evidence + at_chance("tracks", len(written))
        too_few = ("the conventions, because there are too few matching tracks to check them",)
        return evidence + Evidence(unverified=too_few)
    settled |= {
        Aspect.SHAPE,
        Aspect.CORNER_ORDER,
        Aspect.SCALE,
        *when(has_triplets, [Aspect.LABEL]),
    }
    settled |= set(when(FRAMES_FROM_ONE in chain or (rows.begin == 0).any(), [Aspect.IMAGE]))
    measured = (
        f"{counted(len(sample), 'confident relation')} in {counted(unit_count, 'video')} match "
        f"the ground truth with a mean vIoU of {agreement.mean:.2f}"
    )
    return Evidence(
        in_order(chain), settled=frozenset(settled), verified=(measured,), agrees_with_gt=True
    )


def _sample_of(rows: Relations, gt: GroundTruthRelations) -> Relations:
    """Return confident rows of some videos. Rows whose triplet is in their video are preferred."""
    has_gt = np.isin(rows.triplet_keys(rows), rows.triplet_keys(gt))
    if has_gt.sum() >= min(_SAMPLE_VIDEOS, MOSTLY * len(rows)):
        rows = rows.where(has_gt)
    videos = np.unique(rows.video)
    rows = rows.where(np.isin(rows.video, videos[spread_sample(len(videos), _SAMPLE_VIDEOS)]))
    return rows.take(highest(rows.confidence, _SAMPLE_ROWS))


def _with_first_frame(
    accepted: Selection[Chain], selector: Selector[Chain], rows: Relations, dataset: Dataset
) -> Selection[Chain]:
    """Test whether frames are numbered from 1, if the first and last frames suggest it.

    Without such a hint, a better overlap may only mean that the tracks lag by a frame.
    """
    chain = accepted.best.reading
    rows = convert_all(rows, chain, dataset)
    at_zero, at_one = np.count_nonzero(rows.begin <= 0), np.count_nonzero(rows.begin == 1)
    past_end = np.count_nonzero(rows.end == videos_of(dataset).lengths[rows.video] + 1)
    if at_zero > STRAY_SHARE * at_one or not (at_one or past_end):
        return accepted
    shifted = selector.test(fixed((*chain, FRAMES_FROM_ONE)))
    if shifted.agreement.total < accepted.best.agreement.total:
        return accepted
    if at_one and past_end:
        return accepted._replace(best=shifted)
    # The hint pays for the hypothesis. One frame changes the vIoU of a long track very little.
    return selector.select(chain, [fixed(shifted.reading)], is_prescribed=False)


def _chance(rows: Relations, gt: GroundTruthRelations, dataset: Dataset) -> float:
    """Return the mean vIoU of `rows` in the next video that has ground truth."""
    videos = np.unique(gt.video)
    other = np.roll(videos, -1)[np.searchsorted(videos, rows.video)]
    moved = replace(rows, video=other, image=videos_of(dataset).starts[other])
    total = _best_vious(moved, gt, dataset).sum() if len(videos) > 1 else 0
    # One hit is added, since a few rows cannot show that hits by chance are rare.
    return float(total + 1) / (len(rows) + 1)


def _best_vious(rows: Relations, gt: GroundTruthRelations, dataset: Dataset) -> Floats:
    """Return (rows,): each prediction's best vIoU with the ground truth, or 0 if it is no match.

    The vIoU (IoU over all frames) of two relations is the lower of the subjects' and the objects'.
    Only relations with the predicted triplet are compared, if the video has any.
    """
    best, keys, gt_keys = np.zeros(len(rows)), rows.triplet_keys(rows), rows.triplet_keys(gt)
    for batch in rows.batches(np.arange(len(rows))):
        report("Trying other conventions")
        overlaps = Overlaps(rows, batch, gt, dataset)
        lesser = np.minimum(*(overlaps.of(role, [role])[0][0] for role in ROLES))
        is_same = keys[batch, None] == gt_keys[overlaps.gt_rows]
        best[batch] = (lesser * (is_same | ~is_same.any(axis=1, keepdims=True))).max(axis=1)
    return np.where(best >= MIN_VIOU, best.clip(0, 1), 0)
