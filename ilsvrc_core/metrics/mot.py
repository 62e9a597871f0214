"""Multi-object tracking metrics: CLEAR MOT, IDF1, AMOTA and AMOTP.

A match needs the same class and an IoU of at least 0.5. Track ids are local to their video, and a
track has at most one box in a frame. CLEAR MOT and IDF1 pool their counts over all videos and
classes. AMOTA and AMOTP are means over the classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, box_overlap
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.tracks import number_tracks
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    first_of_runs,
    is_alone,
    ratio,
    renumber,
    take_or,
)
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.progress import report

_STAGE = "Computing tracking metrics"
_MOSTLY_TRACKED, _MOSTLY_LOST = 0.8, 0.2
# Rounded, so that a recall of exactly 0.4 reaches the level 0.4.
_RECALL_LEVELS = np.linspace(0.1, 1, 40).round(12)


@dataclass(frozen=True, eq=False)
class _FramePairs(Columns):
    """Ground-truth boxes and detections that could match, sorted by box and so by frame."""

    box: Ints
    detection: Ints
    gt_track: Ints
    track: Ints
    overlap: Floats


def clear_mot(
    detections: Objects, gt: Objects, video_of: Ints, class_count: int
) -> dict[str, float]:
    """Return MOTA, MOTP (the mean IoU of the matches), IDF1, and the counts behind them.

    `video_of` is each frame's video, shape (images,).
    """
    gt_track, track = number_tracks(gt, video_of), number_tracks(detections, video_of)
    pairs = _close_pairs(detections, gt, track, gt_track, class_count)
    matches = _all_matches(pairs, video_of)
    misses, false_positives = len(gt) - len(matches), len(detections) - len(matches)
    switches = int(_is_switch(matches).sum())
    gt_length = np.bincount(gt_track)
    tracked = np.bincount(matches.gt_track, minlength=len(gt_length)) / gt_length
    return {
        "mota": 1 - float(ratio(misses + false_positives + switches, len(gt))),
        "motp": float(ratio(matches.overlap.sum(), len(matches))),
        "idf1": float(ratio(2 * _identity_matches(pairs), len(gt) + len(detections))),
        "false_positives": false_positives,
        "misses": misses,
        "switches": switches,
        "mostly_tracked": int((tracked >= _MOSTLY_TRACKED).sum()),
        "partly_tracked": int(((tracked >= _MOSTLY_LOST) & (tracked < _MOSTLY_TRACKED)).sum()),
        "mostly_lost": int((tracked < _MOSTLY_LOST).sum()),
    }


def average_mot(
    detections: Objects, gt: Objects, video_of: Ints, class_count: int
) -> dict[str, float]:
    """Return AMOTA and AMOTP as the nuScenes devkit defines them, with 1 - IoU as the distance.

    Each is a mean over 40 recall levels within a class, and then over the classes that have ground
    truth, or NaN if none has. `video_of` is each frame's video, shape (images,).
    """
    if not len(gt):
        return {"amota": float("nan"), "amotp": float("nan")}
    by_class = [
        _average_over_recall(
            detections.where(detections.label == label),
            gt.where(gt.label == label),
            video_of,
            class_count,
        )
        for label in np.unique(gt.label)
    ]
    amota, amotp = np.mean(by_class, axis=0).tolist()
    return {"amota": amota, "amotp": amotp}


def _average_over_recall(
    detections: Objects, gt: Objects, video_of: Ints, class_count: int
) -> tuple[float, float]:
    """Return one class's AMOTA and AMOTP. An unreached recall level scores the worst, 0 and 1.

    Each recall level sets a threshold on the tracks' mean confidence, and the tracks at or above it
    are matched again. As in nuScenes, a match that switches identity is not a true positive.
    """
    gt_track, track = number_tracks(gt, video_of), number_tracks(detections, video_of)
    pairs = _close_pairs(detections, gt, track, gt_track, class_count)
    if not len(pairs):
        return 0.0, 1.0
    confidence = _track_means(detections.confidence, track)
    matches = _all_matches(pairs, video_of)
    thresholds = _recall_thresholds(confidence[matches.track[~_is_switch(matches)]], len(gt))

    totals = np.zeros((len(thresholds), 3))
    for video in _by_video(pairs, video_of):
        pair_confidence = confidence[video.track]
        dropped = np.searchsorted(np.sort(pair_confidence), thresholds)
        # Most levels keep the same tracks of a video as the level before.
        for level in np.flatnonzero(first_of_runs(dropped) & (dropped < len(video))):
            kept = video.take(np.flatnonzero(pair_confidence >= thresholds[level]))
            matches = kept.where(_matched(kept))
            counts = len(matches), _is_switch(matches).sum(), matches.overlap.sum()
            totals[dropped == dropped[level]] += counts
    matched, switches, overlap = totals.T

    kept_rows = len(track) - np.searchsorted(np.sort(confidence[track]), thresholds)
    # MOTAR is 1 - (FN + FP + switches - (1 - r) P) / (r P). The measured recall r is TP / P, and
    # P is TP + FN + switches, which leaves 1 - FP / TP.
    motar = np.maximum(1 - ratio(kept_rows - matched, matched - switches), 0)
    levels = len(_RECALL_LEVELS)
    return np.nansum(motar) / levels, 1 - np.nansum(ratio(overlap, matched)) / levels


def _recall_thresholds(true_positive_confidence: Floats, gt_count: int) -> Floats:
    """Return the interpolated confidence threshold for each recall level that is reached."""
    falling = np.sort(true_positive_confidence)[::-1]
    recall = np.arange(1, len(falling) + 1) / gt_count
    return np.interp(_RECALL_LEVELS[recall[-1] >= _RECALL_LEVELS], recall, falling)


def _track_means(confidence: Floats, track: Ints) -> Floats:
    # Summing differences keeps the mean of equal numbers exact, so that such tracks still tie.
    _, first, length = np.unique(track, return_index=True, return_counts=True)
    base = confidence[first]
    return base + np.bincount(track, confidence / length[track] - (base / length)[track])


def _close_pairs(
    detections: Objects, gt: Objects, track: Ints, gt_track: Ints, class_count: int
) -> _FramePairs:
    pairing = Pairing(
        pair_keys(gt.image, gt.label, class_count),
        box_overlap(detections.boxes, gt.boxes),
        DEFAULT_IOU,
    )
    keys = pair_keys(detections.image, detections.label, class_count)
    pairs = Pairs.joined(pairing.batches(keys, progress=partial(report, "Matching boxes")))
    pairs = pairs.take(np.argsort(pairs.gt, kind="stable"))
    box, row = pairs.gt, pairs.prediction
    return _FramePairs(gt.image[box], box, row, gt_track[box], track[row], pairs.overlap)


def _by_video(pairs: _FramePairs, video_of: Ints) -> Iterator[_FramePairs]:
    starts = np.flatnonzero(first_of_runs(video_of[pairs.image])).tolist()
    for start, end in pairwise([*starts, len(pairs)]):
        report(_STAGE, start / len(pairs))
        video = pairs.take(slice(start, end))
        yield replace(video, detection=renumber(video.detection))


def _all_matches(pairs: _FramePairs, video_of: Ints) -> _FramePairs:
    matched = [_matched(video) for video in _by_video(pairs, video_of)]
    return pairs.where(np.concatenate(matched)) if matched else pairs


def _matched(pairs: _FramePairs) -> Flags:
    """Flag the pairs that CLEAR MOT matches.

    A ground-truth track keeps the predicted track that it last matched, however long ago, whenever
    their boxes overlap enough. The remaining boxes of a frame are assigned optimally.
    """
    # A pair without a rival always matches, so the loop visits only the contested boxes.
    matched = is_alone(pairs.box) & (np.bincount(pairs.detection)[pairs.detection] == 1)
    bounds = np.append(np.flatnonzero(first_of_runs(pairs.box)), len(pairs))
    starts, ends = bounds[:-1], bounds[1:]
    contested = np.flatnonzero(~matched[starts])
    if not len(contested):
        return matched
    gt_track = pairs.gt_track[starts]
    last_uncontested = take_or(starts, _last_match(gt_track, matched[starts]), NONE)
    columns = pairs.image[starts], starts, ends, gt_track, last_uncontested
    boxes = zip(*(each[contested].tolist() for each in columns), strict=True)
    track, detection = pairs.track.tolist(), pairs.detection.data
    last_contested: dict[int, int] = {}
    for done, (_, frame) in enumerate(groupby(boxes, itemgetter(0)), 1):
        if not done % 4096:
            report(_STAGE)
        held, open_pairs = set(), []
        for _, start, end, box_track, uncontested in frame:
            last = max(uncontested, last_contested.get(box_track, NONE))
            try:
                pair = NONE if last == NONE else track.index(track[last], start, end)
            except ValueError:
                pair = NONE
            if pair == NONE or detection[pair] in held:
                open_pairs.append(range(start, end))
            else:
                held.add(detection[pair])
                matched[pair], last_contested[box_track] = True, pair
        if rest := [
            pair for box_pairs in open_pairs for pair in box_pairs if detection[pair] not in held
        ]:
            for pair in _assign(pairs, rest):
                matched[pair], last_contested[pairs.gt_track.item(pair)] = True, pair
    return matched


def _last_match(gt_track: Ints, matched: Flags) -> Ints:
    """Return the latest matched box of each ground-truth box's track up to that box, or NONE."""
    order = np.argsort(gt_track, kind="stable")
    stops = matched[order] | first_of_runs(gt_track[order])
    latest = np.empty_like(order)
    # The running maximum carries each stop's position forward, until the next stop.
    latest[order] = order[np.maximum.accumulate(np.arange(len(order)) * stops)]
    return np.where(matched[latest], latest, NONE)


def _assign(pairs: _FramePairs, rivals: list[int]) -> list[int]:
    """Choose among the pairs `rivals` to maximise the number of matches, and then the total IoU."""
    if pairs.box[rivals[0]] == pairs.box[rivals[-1]] or not np.ptp(pairs.detection[rivals]):
        return [max(rivals, key=pairs.overlap.item)]
    rows: dict[int, int] = {}
    columns: dict[int, int] = {}
    pair_at = {
        (
            rows.setdefault(pairs.box[pair], len(rows)),
            columns.setdefault(pairs.detection[pair], len(columns)),
        ): pair
        for pair in rivals
    }
    from scipy.optimize import linear_sum_assignment

    gain = np.zeros((len(rows), len(columns)))
    for cell, pair in pair_at.items():
        # One more match outweighs any gain in overlap.
        gain[cell] = len(rows) + pairs.overlap[pair]
    cells = zip(*linear_sum_assignment(gain, maximize=True), strict=True)
    return [pair_at[cell] for cell in cells if cell in pair_at]


def _is_switch(matches: _FramePairs) -> Flags:
    """Flag identity switches: the predicted track differs from the object's previous match."""
    order = np.argsort(matches.gt_track, kind="stable")
    changed = np.empty(len(matches), bool)
    changed[order] = first_of_runs(matches.track[order]) & ~first_of_runs(matches.gt_track[order])
    return changed


def _identity_matches(pairs: _FramePairs) -> int:
    """Return IDTP: the matched boxes under the best one-to-one assignment of whole tracks."""
    if not len(pairs):
        return 0
    from scipy.sparse import csr_matrix, hstack, identity
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    report(_STAGE)
    gain = csr_matrix((np.ones(len(pairs)), (pairs.gt_track, pairs.track)))
    # The solver must assign every ground-truth track, so each gets a dummy partner worth 1, and
    # real partners are worth 1 more.
    gain.data += 1
    gain = hstack([gain, identity(gain.shape[0])], format="csr")
    rows, columns = min_weight_full_bipartite_matching(gain, maximize=True)
    return int(gain[rows, columns].sum()) - len(rows)
