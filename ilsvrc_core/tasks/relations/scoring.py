"""The matching rule and the metrics of ImageNet-VidVRD (Shang et al., 2017)."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.vidvrd import GroundTruthRelations
from ilsvrc_core.metrics.matching import GreedyMatcher
from ilsvrc_core.metrics.pairing import Pairs
from ilsvrc_core.metrics.precision import Ranked, mean_of_scored
from ilsvrc_core.support.arrays import NONE, Floats, Ints, inverse_of, is_among, ratio
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import ROLES, Relations

RECALL_RANKS, PRECISION_RANKS = (50, 100), (1, 5, 10)


@dataclass(frozen=True, eq=False)
class RelationMatches:
    """The predictions `rows`, with the index of the ground truth that each matched, or NONE."""

    rows: Relations
    gt: GroundTruthRelations
    matched_gt: Ints
    overlap: Floats
    """(rows, roles): the subject's and the object's vIoU with the matched relation, or NaN."""

    @lazy
    def ranking(self) -> Ints:
        """The row indices sorted by video, then by descending confidence, then in file order."""
        return np.lexsort((-self.rows.confidence, self.rows.video))

    @lazy
    def matched_prediction(self) -> Ints:
        """(ground-truth relations,): the index of the prediction that matched each, or NONE."""
        return inverse_of(self.matched_gt, len(self.gt))

    @lazy
    def missed(self) -> Ints:
        """The indices of the unmatched ground-truth relations, in ascending order."""
        return np.flatnonzero(self.matched_prediction == NONE)

    def take(self, rows: Ints) -> "RelationMatches":
        """Keep only the predictions `rows`. Matches stay valid if they are the most confident."""
        return RelationMatches(
            self.rows.take(rows), self.gt, self.matched_gt[rows], self.overlap[rows]
        )

    def by_video(self, video_count: int) -> Ranked:
        """Rank the predictions within each video, so that there is one AP per video."""
        bounds = np.searchsorted(self.rows.video[self.ranking], np.arange(1, video_count))
        videos = self.rows.video, self.gt.video, self.gt.video
        return Ranked(np.split(self.ranking, bounds), self.matched_gt != NONE, *videos)


def match_relations(rows: Relations, gt: GroundTruthRelations, dataset: Dataset) -> RelationMatches:
    """Match predictions to ground-truth relations greedily, by descending confidence.

    Each prediction takes the unmatched relation of its video and triplet with the highest vIoU.
    That vIoU is the lower of the subject's and the object's, and must be at least `MIN_VIOU`.
    """
    keys, gt_keys = rows.triplet_keys(rows), rows.triplet_keys(gt)
    batches = rows.batches(np.flatnonzero(is_among(keys, gt_keys)))

    def close_pairs(number: int) -> Pairs:
        report("Matching relations", number / len(batches))
        batch = batches[number]
        overlaps = Overlaps(rows, batch, gt, dataset)
        by_role = np.array([overlaps.of(role, [role])[0][0] for role in ROLES])
        is_same = keys[batch, None] == gt_keys[overlaps.gt_rows]
        row, gt_row = np.nonzero(is_same & (by_role.min(axis=0) >= MIN_VIOU))
        return Pairs(batch[row], overlaps.gt_rows[gt_row], by_role[:, row, gt_row].T.ravel())

    # Each pair has two consecutive overlaps: the subject's and the object's.
    pairs = Pairs.joined(thread_map(close_pairs, range(len(batches))))
    by_role = pairs.overlap.reshape(-1, len(ROLES))
    order = np.lexsort((pairs.prediction, -rows.confidence[pairs.prediction]))

    ranked = replace(pairs, overlap=by_role.min(axis=1)).take(order)
    matches = GreedyMatcher(len(gt)).assign(ranked)
    matched_gt, overlap = np.full(len(rows), NONE), np.full((len(rows), len(ROLES)), np.nan)
    matched_gt[matches.prediction] = matches.gt
    is_match = matched_gt[pairs.prediction] == pairs.gt
    overlap[pairs.prediction[is_match]] = by_role[is_match]
    return RelationMatches(rows, gt, matched_gt, overlap)


def relation_metrics(matches: RelationMatches, video_count: int) -> dict[str, float]:
    """Compute mAP, recall at 50 and 100, and tagging precision at 1, 5 and 10.

    Videos without a ground-truth relation are left out of the means.
    """
    rows, gt, ranking = matches.rows, matches.gt, matches.ranking
    has_gt = np.bincount(gt.video, minlength=video_count) > 0
    metrics = {"map": mean_of_scored(matches.by_video(video_count).precisions())}
    is_hit, rank = matches.matched_gt[ranking] != NONE, _ranks_in_video(rows.video[ranking])
    for k in RECALL_RANKS:
        metrics[f"recall_{k}"] = float(ratio((is_hit & (rank < k)).sum(), len(gt)))

    # Tagging ignores the tracks, and keeps the most confident prediction of each triplet.
    keys = rows.triplet_keys(rows)[ranking]
    first = np.sort(np.unique(keys, return_index=True)[1])
    video, is_gt = rows.video[ranking][first], is_among(keys[first], rows.triplet_keys(gt))
    for k in PRECISION_RANKS:
        top = _ranks_in_video(video) < k
        given, correct = (np.bincount(video[top], each, video_count) for each in (None, is_gt[top]))
        metrics[f"precision_{k}"] = mean_of_scored((correct / np.maximum(given, 1))[has_gt])
    return metrics


def _ranks_in_video(video: Ints) -> Ints:
    """Return each row's rank within its video, from 0. `video` must be sorted."""
    return np.arange(len(video)) - np.searchsorted(video, video)
