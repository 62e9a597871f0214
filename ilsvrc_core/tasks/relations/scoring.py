"""VidVRD's matching and its six figures."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.vidvrd import GroundTruthRelations
from ilsvrc_core.metrics.matching import GreedyMatcher
from ilsvrc_core.metrics.pairing import Pairs
from ilsvrc_core.metrics.precision import Ranked, mean_of_scored
from ilsvrc_core.support.arrays import NONE, Floats, Ints, is_among, ratio
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.relations.overlap import LEAST_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import ROLES, Relations

RECALL_RANKS, PRECISION_RANKS = (50, 100), (1, 5, 10)


@dataclass(frozen=True, eq=False)
class Claims:
    """Which true relation each row has claimed. Arrays are (rows,)."""

    rows: Relations
    gt: GroundTruthRelations
    matched_gt: Ints
    overlap: Floats
    """(rows, roles): the vIoU of the subject and of the object with those claimed, or NaN."""

    @lazy
    def ranking(self) -> Ints:
        """The rows by video, then by falling score, and then in the file's order."""
        return np.lexsort((-self.rows.confidence, self.rows.video))

    @lazy
    def matched_prediction(self) -> Ints:
        """(true relations,): the row that claimed each, or NONE."""
        matched_prediction, hits = (
            np.full(len(self.gt), NONE),
            np.flatnonzero(self.matched_gt != NONE),
        )
        matched_prediction[self.matched_gt[hits]] = hits
        return matched_prediction

    @lazy
    def missed(self) -> Ints:
        """The true relations that no row claimed, rising."""
        return np.flatnonzero(self.matched_prediction == NONE)

    def take(self, rows: Ints) -> "Claims":
        """With only these rows. If they are the most confident, their claims stand."""
        return Claims(self.rows.take(rows), self.gt, self.matched_gt[rows], self.overlap[rows])

    def by_video(self, video_count: int) -> Ranked:
        """The ranking whose APs are those of the videos."""
        bounds = np.searchsorted(self.rows.video[self.ranking], np.arange(1, video_count))
        videos = self.rows.video, self.gt.video, self.gt.video
        return Ranked(np.split(self.ranking, bounds), self.matched_gt != NONE, *videos)


def match_relations(rows: Relations, gt: GroundTruthRelations, dataset: Dataset) -> Claims:
    """By falling score, each row claims the free true relation of its triplet that it fits best."""
    keys, gt_keys = rows.triplet_keys(rows), rows.triplet_keys(gt)
    batches = rows.batches(np.flatnonzero(is_among(keys, gt_keys)))

    def close_pairs(number: int) -> Pairs:
        report("Matching relations", number / len(batches))
        own = batches[number]
        overlaps = Overlaps(rows, own, gt, dataset)
        by_role = np.array([overlaps.of(role, [role])[0][0] for role in ROLES])
        is_same = keys[own, None] == gt_keys[overlaps.gt_rows]
        row, gt_row = np.nonzero(is_same & (by_role.min(axis=0) >= LEAST_VIOU))
        return Pairs(own[row], overlaps.gt_rows[gt_row], by_role[:, row, gt_row].T.ravel())

    # Each of these pairs has two overlaps in a row: the subject's and the object's.
    pairs = Pairs.joined(thread_map(close_pairs, range(len(batches))))
    by_role = pairs.overlap.reshape(-1, len(ROLES))
    order = np.lexsort((pairs.prediction, -rows.confidence[pairs.prediction]))

    ranked = replace(pairs, overlap=by_role.min(axis=1)).take(order)
    matches = GreedyMatcher(len(gt)).claim(ranked)
    matched_gt, overlap = np.full(len(rows), NONE), np.full((len(rows), len(ROLES)), np.nan)
    matched_gt[matches.prediction] = matches.gt
    is_match = matched_gt[pairs.prediction] == pairs.gt
    overlap[pairs.prediction[is_match]] = by_role[is_match]
    return Claims(rows, gt, matched_gt, overlap)


def relation_metrics(claims: Claims, video_count: int) -> dict[str, float]:
    """The six figures, over the videos that have a true relation."""
    rows, gt, ranking = claims.rows, claims.gt, claims.ranking
    has_gt = np.bincount(gt.video, minlength=video_count) > 0
    metrics = {"map": mean_of_scored(claims.by_video(video_count).precisions())}
    is_hit, place = claims.matched_gt[ranking] != NONE, _places(rows.video[ranking])
    for most in RECALL_RANKS:
        metrics[f"recall_{most}"] = float(ratio((is_hit & (place < most)).sum(), len(gt)))

    # Tagging ignores the tracks, and keeps each triplet's first row.
    keys = rows.triplet_keys(rows)[ranking]
    first = np.sort(np.unique(keys, return_index=True)[1])
    video, is_gt = rows.video[ranking][first], is_among(keys[first], rows.triplet_keys(gt))
    for most in PRECISION_RANKS:
        top = _places(video) < most
        given, right = (np.bincount(video[top], each, video_count) for each in (None, is_gt[top]))
        metrics[f"precision_{most}"] = mean_of_scored((right / np.maximum(given, 1))[has_gt])
    return metrics


def _places(video: Ints) -> Ints:
    """Each ranked row's place among its video's, from 0."""
    return np.arange(len(video)) - np.searchsorted(video, video)
