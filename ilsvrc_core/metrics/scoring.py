"""Scoring detections under a protocol: their outcomes at any IoU, and each class's AP."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.coco import CocoMatching
from ilsvrc_core.metrics.matching import match_detections
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.precision import (
    mean_of_scored,
    precision_from_ranks,
    ranked_within_limit,
    ranks_of_correct,
)
from ilsvrc_core.metrics.protocols import Protocol
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, is_among, looked_up
from ilsvrc_core.support.lazy import lazy

TRUE_POSITIVE, FALSE_POSITIVE, MISSED, IGNORED, UNSCORED = range(5)
"""The outcomes of detections and objects. UNSCORED is for a split without ground truth."""


class Matching(NamedTuple):
    """How detections match the ground truth at one IoU threshold."""

    matched_gt: Ints
    """The row of the object that each detection matched, or NONE. Shape (detections,)."""
    outcome: Ints
    """Each detection's outcome: TRUE_POSITIVE, FALSE_POSITIVE or IGNORED. Shape (detections,)."""
    is_counted: Flags
    """Whether each object counts towards recall, (objects,). Crowds and blacklisted ones do not."""


class Scorer:
    """Scores one set of detections against the ground truth, under one protocol.

    `tie_break`, shape (detections,), orders detections of equal confidence. `blacklist` holds the
    image and class positions of the (image, class) pairs that the dataset marks as ignored.
    """

    def __init__(
        self,
        detections: Objects,
        gt: Objects,
        protocol: Protocol,
        class_count: int,
        tie_break: Ints,
        blacklist: tuple[Ints, Ints] | None = None,
    ) -> None:
        self._detections, self._gt, self._protocol = detections, gt, protocol
        self._class_count, self._tie_break = class_count, tie_break
        self._blacklist = blacklist if protocol.uses_blacklist else None

    def scores(self, uncredited: Flags | None = None) -> tuple[dict[str, float], Floats]:
        """Return the metrics by their JSON keys, and each class's AP (NaN without objects).

        In COCO's metrics, a match to an object that `uncredited` flags counts as no match.
        """
        protocol = self._protocol
        if protocol.reports_sizes:
            return self._coco.scores(uncredited)
        by_threshold = [self.class_aps(self.match(iou)) for iou in protocol.iou_thresholds]
        class_aps = np.mean(by_threshold, axis=0)
        scored = np.sort(class_aps[~np.isnan(class_aps)])
        # Unlike `np.median`, this does not warn if no class is scored.
        middle = scored[(len(scored) - 1) // 2 : len(scored) // 2 + 1]
        return {"map": mean_of_scored(class_aps), "median_ap": mean_of_scored(middle)}, class_aps

    def class_aps(self, matching: Matching) -> Floats:
        """Return each class's AP for a matching, with NaN for a class that has no objects."""
        detections, outcome = self._detections, matching.outcome
        ranks = ranks_of_correct(
            detections.label,
            detections.confidence,
            self._tie_break,
            outcome != IGNORED,
            outcome == TRUE_POSITIVE,
            self._class_count,
        )
        positives = np.bincount(self._gt.label[matching.is_counted], minlength=self._class_count)
        recalls = self._protocol.recall_points
        pairs = zip(ranks, positives, strict=True)
        return np.array(
            [precision_from_ranks(tp_ranks, count, recalls) for tp_ranks, count in pairs]
        )

    def match(self, iou: float) -> Matching:
        """Match the detections to the ground truth at any IoU threshold."""
        if self._protocol.reports_sizes:
            return self._match_by_size(iou)
        return self._at_first_iou if iou == self._protocol.iou_thresholds[0] else self._match(iou)

    @lazy
    def _at_first_iou(self) -> Matching:
        return self._match(self._protocol.iou_thresholds[0])

    def _match(self, iou: float) -> Matching:
        detections, gt, protocol = self._detections, self._gt, self._protocol
        is_blacklisted, is_left_out = self._is_blacklisted(gt), self._is_blacklisted(detections)
        if protocol.max_detections is not None:
            is_surplus = np.ones(len(detections), bool)
            for rows, _ in ranked_within_limit(
                detections, self._tie_break, self._class_count, protocol.max_detections
            ):
                is_surplus[rows] = False
            is_left_out |= is_surplus
        matched_gt = match_detections(
            detections,
            gt,
            np.where(is_blacklisted, np.inf, protocol.required_ious(gt, iou)),
            self._class_count,
            protocol.overlap(detections, gt),
            protocol.ties,
        )
        # Matching goes by confidence, so surplus detections have taken nothing from the others.
        matched_gt[is_left_out] = NONE
        outcome = np.where(matched_gt == NONE, np.int8(FALSE_POSITIVE), np.int8(TRUE_POSITIVE))
        if gt.is_crowd.any():
            is_left_out |= (matched_gt != NONE) & gt.is_crowd[matched_gt]
        outcome[is_left_out] = IGNORED
        return Matching(matched_gt, outcome, ~is_blacklisted & ~gt.is_crowd)

    def _is_blacklisted(self, rows: Objects) -> Flags:
        is_blacklisted = np.zeros(len(rows), bool)
        if self._blacklist is None or not len(self._blacklist[0]) or not len(rows):
            return is_blacklisted
        # Few images have a blacklisted class, and only their rows need the search.
        has_blacklisted = np.bincount(self._blacklist[0], minlength=rows.image.max() + 1) > 0
        suspects = np.flatnonzero(looked_up(has_blacklisted, rows.image))
        keys = pair_keys(rows.image[suspects], rows.label[suspects], self._class_count)
        is_blacklisted[suspects] = is_among(keys, pair_keys(*self._blacklist, self._class_count))
        return is_blacklisted

    @lazy
    def _coco(self) -> CocoMatching:
        return self._coco_at(self._protocol.iou_thresholds)

    def _coco_at(self, ious: tuple[float, ...]) -> CocoMatching:
        return CocoMatching(
            self._detections, self._gt, self._protocol, self._class_count, self._tie_break, ious
        )

    def _match_by_size(self, iou: float) -> Matching:
        coco = self._coco if iou in self._protocol.iou_thresholds else self._coco_at((iou,))
        matched_gt = np.full(len(self._detections), NONE, np.int32)
        outcome, is_ignored = np.full(len(matched_gt), IGNORED, np.int8), coco.ignored()
        (pairs,) = coco.matches(iou, [is_ignored])
        outcome[coco.rows[coco.counts_if_unmatched()]] = FALSE_POSITIVE
        matched = coco.rows[pairs.prediction]
        matched_gt[matched] = pairs.gt
        outcome[matched] = np.where(is_ignored[pairs.gt], IGNORED, TRUE_POSITIVE)
        return Matching(matched_gt, outcome, ~is_ignored)
