"""Inferring whether a tracker numbers frames from 0, or writes corners in place of sizes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention, convert_all, families_of
from ilsvrc_core.diagnosis.evidence import Evidence, at_chance
from ilsvrc_core.diagnosis.parameters import (
    CLEAR_LEAD,
    CLIP_FRAMES,
    LUCKY_HIT,
    MARGIN,
    OVERHANG,
    SAMPLE_ROWS,
    USUAL,
)
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selector, fixed
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.formats.mot.ground_truth import GT_MOT
from ilsvrc_core.formats.mot.rows import WrittenTracks
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, box_overlap
from ilsvrc_core.metrics.pairing import Pairing, pair_keys
from ilsvrc_core.support.arrays import Floats, Ints, in_any, renumber, without_binary_noise
from ilsvrc_core.support.wording import counted, when


def _with_sizes(rows: WrittenTracks, _: Dataset) -> WrittenTracks:
    corner = rows.box[:, :2]
    return replace(rows, box=np.hstack([corner, without_binary_noise(rows.box[:, 2:] - corner)]))


FRAMES_FROM_ZERO = Convention(
    "frames-from-zero",
    Aspect.IMAGE,
    "Frames are numbered from 0, but MOTChallenge numbers them from 1.",
    lambda rows, _: replace(rows, image=rows.image + 1),
)
CORNERS_AS_SIZES = Convention(
    "corners-as-sizes",
    Aspect.SHAPE,
    "The fifth and sixth fields are each box's right and bottom edges, not its width and height.",
    _with_sizes,
)
MOT_FAMILIES = families_of(FRAMES_FROM_ZERO, CORNERS_AS_SIZES)

_FRAME_LIMIT = 2**31

_RowMeasure = Callable[[WrittenTracks], Floats]
"""Returns (rows,): how well each box fits, from 0 to 1."""


def infer_mot_conventions(written: WrittenTracks, dataset: Dataset) -> Evidence:
    """Test the box format, and then the first frame, which changes the IoU much less."""
    videos = dataset.images.videos
    assert videos is not None
    last_frames = videos.lengths[written.video]
    is_near = (written.image >= 0) & (written.image <= last_frames)
    candidates = np.flatnonzero(is_near)
    if not len(candidates):
        return Evidence()
    sample = written.take(candidates[spread_sample(len(candidates), SAMPLE_ROWS)])
    has_gt, clips = dataset.has_public_gt, _clips(sample)
    fit = _best_ious(dataset) if has_gt else _plausibility(dataset)
    # Counting from 0 puts a sequence's first frame outside it, and counting from 1 its last.
    outside = {
        is_shifted: len(np.unique(written.video[written.image == edge]))
        for is_shifted, edge in ((False, 0), (True, last_frames))
    }

    @cache
    def fit_and_chance(chain: Chain) -> tuple[Floats, float]:
        rows = convert_all(sample, chain, dataset)
        return fit(rows), max(float(fit(_beside(rows)).mean()), LUCKY_HIT) if has_gt else LUCKY_HIT

    def selector(unit: Ints) -> Selector[Chain]:
        def measure(chain: Chain) -> Agreement:
            invalid = outside[FRAMES_FROM_ZERO in chain] / len(written.videos_with_file)
            return _agreement(*fit_and_chance(chain), unit, invalid)

        return Selector(measure, int(unit.max()) + 1, has_gt)

    chain: Chain = selector(clips).select((), [fixed((CORNERS_AS_SIZES,), USUAL)]).best.reading
    # A tracker whose boxes run ahead of the objects may fit better a frame later. That is no proof
    # if it has boxes in a last frame, after which there is none.
    shifted = when(not outside[True], [fixed((FRAMES_FROM_ZERO, *chain), USUAL)])
    selection = selector(clips).select(chain, shifted)
    if has_gt and shifted and selection.answer is not Answer.NONE and not outside[False]:
        # Only the fit can show the shift here. A short video has too few clips to prove a small
        # gain, but each person who moves is a test of it.
        tracks_in_clips = renumber(pair_keys(renumber(sample.track), clips, int(clips.max()) + 1))
        by_track = selector(tracks_in_clips).select(chain, shifted)
        selection = by_track if FRAMES_FROM_ZERO in by_track.best.reading else selection
    chain, agreement, _ = selection.best
    if selection.answer is Answer.NONE:
        if has_gt and agreement.is_at_chance:
            return at_chance("boxes", len(written))
        return Evidence(unverified=("the conventions, because too few boxes fit",))
    if not has_gt:
        unverified = ("the position of the boxes, because the split has no ground truth",)
        return Evidence(chain, settled=frozenset(e.aspect for e in chain), unverified=unverified)
    is_frame_settled = all(e.agreement.total < agreement.total for e in selection.ranked[1:])
    is_frame_settled &= not selection.suspected and not (outside[False] and outside[True])
    measured = (
        f"{counted(len(sample), 'box', 'boxes')} match the ground truth with a mean IoU of "
        f"{agreement.mean:.2f}"
    )
    return Evidence(
        chain,
        settled=frozenset([Aspect.SHAPE, *when(is_frame_settled, [Aspect.IMAGE])]),
        verified=(measured,),
        agrees_with_gt=True,
    )


def best_fitting(written: WrittenTracks, datasets: Sequence[Dataset]) -> list[Dataset]:
    """Return the ground truths of one split that the boxes fit about as well as any other."""
    written = written.where((written.image >= 0) & (written.image < _FRAME_LIMIT))
    if not len(written):
        return list(datasets)
    sample = written.take(spread_sample(len(written), SAMPLE_ROWS))
    clips = _clips(sample)

    def measure(dataset: Dataset) -> Agreement:
        # The box format is not known yet. A shift by one frame changes too little to matter.
        readings = sample, _with_sizes(sample, dataset)
        return _agreement(max(map(_best_ious(dataset), readings), key=np.sum), LUCKY_HIT, clips)

    selector: Selector[Dataset] = Selector(measure, int(clips.max()) + 1)
    tested = [selector.test(fixed(each)) for each in datasets]
    best = max(tested, key=lambda each: each.agreement.total)
    return [
        each.reading
        for each in tested
        if selector.lead(best, each) < CLEAR_LEAD
        or each.agreement.total >= (1 - MARGIN) * best.agreement.total
    ]


def _clips(rows: WrittenTracks) -> Ints:
    """Return (rows,): a number from 0 for each stretch of frames that counts as one trial."""
    clip = (rows.image // CLIP_FRAMES).astype(np.int64)
    return renumber(pair_keys(rows.video, clip, int(clip.max()) + 1))


def _agreement(fit: Floats, chance: float, unit: Ints, invalid: float = 0.0) -> Agreement:
    count = int(unit.max()) + 1
    # The boxes of a clip are partly the same people, and so not wholly independent.
    return Agreement.of_rows(fit, unit, count, chance, invalid, float(np.sqrt(len(fit) / count)))


def _beside(rows: WrittenTracks) -> WrittenTracks:
    """Move each box by its own width. What it matches there, it matches by chance."""
    box = rows.box.copy()
    with np.errstate(over="ignore"):
        box[:, 0] += box[:, 2]
    return replace(rows, box=box)


def _best_ious(dataset: Dataset) -> _RowMeasure:
    """Measure each box by its best IoU in its frame, or 0 if that is too low for a match."""
    gt, videos = dataset.load(GT_MOT), dataset.images.videos
    assert videos is not None

    def fit(rows: WrittenTracks) -> Floats:
        best = np.zeros(len(rows))
        pairing = Pairing(gt.image, box_overlap(rows.boxes, gt.boxes), DEFAULT_IOU)
        for pairs in pairing.batches(rows.image_positions(videos)):
            np.maximum.at(best, pairs.prediction, pairs.overlap.clip(max=1))
        return best

    return fit


def _plausibility(dataset: Dataset) -> _RowMeasure:
    """Measure each box by whether it has an area, and ends in or near its frame."""
    videos = dataset.images.videos
    assert videos is not None
    sizes = dataset.sizes[videos.starts]
    reach = np.where(sizes > 0, sizes * (1 + OVERHANG), np.inf)

    def fit(rows: WrittenTracks) -> Floats:
        size = rows.box[:, 2:]
        is_odd = in_any((size <= 0) | (size > reach[rows.video] - rows.box[:, :2]))
        return np.where(is_odd, 0.0, 1.0)

    return fit
