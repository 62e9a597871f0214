"""A tracker's boxes matched frame by frame, after the official removal of distractors."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.formats.mot.ground_truth import scored_and_distractors
from ilsvrc_core.formats.mot.rows import MotObjects
from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.error_types import MIN_TOUCHING_IOU, explainers
from ilsvrc_core.metrics.frame_pairs import EPSILON, FramePairs, TrackedBoxes
from ilsvrc_core.metrics.hota import hota_matches
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.pairing import Pairs
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, best_of_groups, is_among, take_or
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.tracking.events import IdentityEvents
from ilsvrc_core.tasks.tracking.mot.error_types import BACKGROUND, DUPLICATE, LOCALIZATION


@dataclass(frozen=True, eq=False)
class MotMatches:
    """Which box matches which object under CLEAR MOT. Both sides are sorted by frame."""

    detections: MotObjects
    gt: MotObjects
    is_scored: Flags
    """(ground-truth boxes,): whether each must be found."""
    is_distractor: Flags
    removed: Pairs
    """The predicted boxes that are ignored, with the distractors that they lie on."""
    frames: FramePairs
    """The boxes that are scored."""
    clear: ClearMatches

    @classmethod
    def of(
        cls, detections: MotObjects, gt: MotObjects, videos: Videos, protocol: str
    ) -> "MotMatches":
        """Assign the boxes to all ground truth, drop those on distractors, and match the rest."""
        is_scored, is_distractor = scored_and_distractors(gt, protocol)
        sides = (TrackedBoxes.of(e, videos.of_image, 1, e.edges) for e in (gt, detections))
        frames = FramePairs.of(*sides)
        pairs = frames.reaching(DEFAULT_IOU)
        with_distractor = gt.image[pairs.gt[is_distractor[pairs.gt]]]
        pairs = pairs.where(is_among(gt.image[pairs.gt], with_distractor))
        removed = pairs.where(frames.assign(pairs, pairs.overlap) & is_distractor[pairs.gt])
        is_kept = np.bincount(removed.prediction, minlength=len(detections)) == 0
        frames = frames.among(is_scored, is_kept)
        clear = ClearMatches.of(frames)
        return cls(detections, gt, is_scored, is_distractor, removed, frames, clear)

    def _by_rows(self, pairs: Pairs) -> Pairs:
        """Return pairs of `frames` with the rows of `detections` and `gt`."""
        gt, predicted = self.frames.gt, self.frames.predicted
        return Pairs(predicted.row[pairs.prediction], gt.row[pairs.gt], pairs.overlap)

    @lazy
    def matched(self) -> Pairs:
        """The true positives, as rows of `detections` and `gt`."""
        return self._by_rows(self.clear.pairs)

    @lazy
    def hota_matches(self) -> Pairs:
        """HOTA's own matches, as positions in `frames`."""
        return hota_matches(self.frames)

    @lazy
    def events(self) -> IdentityEvents:
        """The identity switches and fragmentations."""
        return IdentityEvents.of(self.frames, self.clear, self.detections, self.gt)

    @lazy
    def outcome(self) -> Ints:
        """(detections,): TRUE_POSITIVE, FALSE_POSITIVE or IGNORED."""
        outcome = np.full(len(self.detections), FALSE_POSITIVE, np.int8)
        outcome[self.matched.prediction] = TRUE_POSITIVE
        outcome[self.removed.prediction] = IGNORED
        return outcome

    @lazy
    def is_missed(self) -> Flags:
        """(ground-truth boxes,): whether each must be found, and is not."""
        return self.is_scored & (np.bincount(self.matched.gt, minlength=len(self.gt)) == 0)

    @lazy
    def targets(self) -> tuple[Ints, Floats]:
        """For each detection: the object that it matches or fits best (or NONE), and the IoU."""
        near = self._by_rows(self.frames.reaching(MIN_TOUCHING_IOU))
        near = near.where(self.outcome[near.prediction] == FALSE_POSITIVE)
        near = near.take(best_of_groups(near.prediction, near.overlap)) if len(near) else near
        target, overlap = np.full(len(self.detections), NONE), np.full(len(self.detections), np.nan)
        for pairs in (near, self.matched, self.removed):
            target[pairs.prediction], overlap[pairs.prediction] = pairs.gt, pairs.overlap
        return target, overlap

    @lazy
    def error_type(self) -> Ints:
        """(detections,): the error type of each false positive, or NONE."""
        target, overlap = self.targets
        conditions = {
            NONE: self.outcome != FALSE_POSITIVE,
            BACKGROUND: target == NONE,
            DUPLICATE: overlap >= DEFAULT_IOU - EPSILON,
        }
        return np.select(list(conditions.values()), list(conditions), LOCALIZATION)

    @lazy
    def partner(self) -> Ints:
        """(ground-truth boxes,): the match, or the poor box that explains the miss, or NONE."""
        target, overlap = self.targets
        poor_target = np.where(self.error_type == LOCALIZATION, target, NONE)
        partner = explainers(poor_target, overlap, self.is_missed)
        for pairs in (self.matched, self.removed):
            partner[pairs.gt] = pairs.prediction
        return partner

    @lazy
    def gt_overlap(self) -> Floats:
        """(ground-truth boxes,): each one's IoU with its `partner`, or NaN."""
        return take_or(self.targets[1], self.partner, np.nan)
