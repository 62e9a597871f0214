"""Scoring detections under a protocol: their outcomes at any IoU, and each class's AP."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.coco import RankedPairs, aps_at_each_iou, coco_scores
from ilsvrc_core.metrics.edited_ranking import EditableRanking
from ilsvrc_core.metrics.matching import match_detections
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.precision import (
    LimitedRanking,
    mean_of_scored,
    rank_by_class,
    ranked_within_limit,
    ranks_of_correct,
)
from ilsvrc_core.metrics.protocols import OptionalObjects, Protocol, Reported, is_within
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, is_among, looked_up
from ilsvrc_core.support.lazy import lazy

TRUE_POSITIVE, FALSE_POSITIVE, MISSED, IGNORED, UNSCORED = range(5)
"""The outcomes of detections and objects. UNSCORED is for a split without ground truth."""

Rankings = dict[tuple[bool, int | None], LimitedRanking]
"""Rankings by the two rules that decide them: the order of ties, and the limit on detections."""


class Matching(NamedTuple):
    """How detections match the ground truth at one IoU threshold."""

    matched_gt: Ints
    """The row of the object that each detection matched, or NONE. Shape (detections,)."""
    outcome: Ints
    """Each detection's outcome: TRUE_POSITIVE, FALSE_POSITIVE or IGNORED. Shape (detections,)."""
    is_counted: Flags
    """Whether each object counts for recall, (objects,). Optional or blacklisted ones do not."""


class Scorer:
    """Scores one set of detections against the ground truth, under one protocol.

    `image_rank`, shape (detections,), is the rank of each detection's image, by which a protocol
    may order equal confidences. `blacklist` holds the image and class positions of the (image,
    class) pairs that the dataset marks as ignored. Scorers of the same detections may share
    `rankings`, so that each order is sorted only once.
    """

    def __init__(
        self,
        detections: Objects,
        gt: Objects,
        protocol: Protocol,
        class_count: int,
        image_rank: Ints,
        blacklist: tuple[Ints, Ints] | None = None,
        rankings: Rankings | None = None,
    ) -> None:
        self._rankings = {} if rankings is None else rankings
        self._detections, self._gt, self._protocol = detections, gt, protocol
        self._class_count, self._tie_break = class_count, protocol.tie_break(image_rank)
        self._blacklist = blacklist if protocol.uses_blacklist else None

    def scores(self, uncredited: Flags | None = None) -> tuple[dict[str, float], Floats]:
        """Return the metrics by their JSON keys, and each class's AP (NaN without objects).

        In COCO's metrics, a match to an object that `uncredited` flags counts as no match, as in
        pycocotools for an annotation whose id is 0.
        """
        protocol = self._protocol
        if protocol.reported is Reported.BY_SIZE:
            return coco_scores(
                self._ranked_pairs, self._is_counted, self._counts_if_unmatched, uncredited
            )
        class_aps = self.aps_at_each_iou.mean(axis=0)
        scored = np.sort(class_aps[~np.isnan(class_aps)])
        # Unlike `np.median`, this does not warn if no class is scored.
        middle = scored[(len(scored) - 1) // 2 : len(scored) // 2 + 1]
        at_half = self.aps_at_each_iou[np.equal(protocol.iou_thresholds, DEFAULT_IOU)]
        averaged = {"map": class_aps, "map50_95": class_aps, "map50": at_half, "median_ap": middle}
        return {key: mean_of_scored(averaged[key]) for key in protocol.metric_titles}, class_aps

    @lazy
    def aps_at_each_iou(self) -> Floats:
        """(thresholds, classes): AP at the protocol's IoU thresholds, or NaN without objects."""
        ious = self._protocol.iou_thresholds
        if len(ious) == 1:
            return self._class_aps(self.match(ious[0]))[None]
        return aps_at_each_iou(self._ranked_pairs, self._is_counted, self._counts_if_unmatched)

    def _class_aps(self, matching: Matching) -> Floats:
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
        average_precision = self._protocol.interpolation.average_precision
        by_class = zip(ranks, positives, strict=True)
        return np.array([average_precision(hits, n, count) for (hits, count), n in by_class])

    def ranking_of(self, is_scored: Flags) -> list[Ints]:
        """Return each class's scored rows, the most confident first.

        `is_scored`, shape (detections,), must exclude the rows beyond `max_detections`.
        """
        return [rows[looked_up(is_scored, rows)] for rows in self._ranking]

    @lazy
    def _ranking(self) -> list[Ints]:
        if self._protocol.max_detections is not None or len(self._protocol.iou_thresholds) > 1:
            return np.split(self._ranked_pairs.rows, self._ranked_pairs.class_starts[1:-1])
        rows, every_row = self._detections, np.ones(len(self._detections), bool)
        return rank_by_class(
            rows.label, rows.confidence, self._tie_break, every_row, self._class_count
        )

    def editable_ranking(self) -> EditableRanking:
        """Return the detections' ranking with their matches at all of the protocol's thresholds."""
        pairs, matches = self._ranked_pairs, {}
        for iou in self._protocol.iou_thresholds:
            (matched,) = pairs.matches(iou, [self._is_ignored])
            matches[iou] = matched.prediction, matched.gt
        return EditableRanking(
            rows=pairs.rows,
            class_starts=pairs.class_starts,
            counts_if_unmatched=looked_up(self._counts_if_unmatched, pairs.rows),
            matches=matches,
            confidence=self._detections.confidence,
            tie_break=self._tie_break,
            gt_label=self._gt.label,
            is_counted=self._is_counted,
            interpolation=self._protocol.interpolation,
        )

    def match(self, iou: float) -> Matching:
        """Match the detections to the ground truth at any IoU threshold."""
        return self._at_first_iou if iou == self._protocol.iou_thresholds[0] else self._match(iou)

    @lazy
    def _at_first_iou(self) -> Matching:
        return self._match(self._protocol.iou_thresholds[0])

    def _match(self, iou: float) -> Matching:
        matched_gt, outcome = self._matched_gt(iou), self._outcome_if_unmatched.copy()
        rows = np.flatnonzero(matched_gt != NONE)
        outcome[rows] = np.where(self._is_counted[matched_gt[rows]], TRUE_POSITIVE, IGNORED)
        return Matching(matched_gt, outcome, self._is_counted)

    def _matched_gt(self, iou: float) -> Ints:
        """Return the row of the object that each detection matches, or NONE."""
        detections, gt, protocol = self._detections, self._gt, self._protocol
        is_one_of_many = len(protocol.iou_thresholds) > 1 and iou in protocol.iou_thresholds
        if protocol.max_detections is None and not is_one_of_many:
            ignored = self._is_ignored if self._is_ignored.any() else None
            return match_detections(
                detections,
                gt,
                self._required_ious(iou),
                self._class_count,
                protocol.overlap(detections, gt),
                lambda: protocol.matcher(gt, ignored),
            )
        pairs = self._ranked_pairs if iou in protocol.iou_thresholds else self._paired_for((iou,))
        (matches,) = pairs.matches(iou, [self._is_ignored])
        matched_gt = np.full(len(detections), NONE, np.int32)
        matched_gt[pairs.rows[matches.prediction]] = matches.gt
        return matched_gt

    @lazy
    def _ranked_pairs(self) -> RankedPairs:
        return self._paired_for(self._protocol.iou_thresholds)

    def _paired_for(self, ious: tuple[float, ...]) -> RankedPairs:
        return RankedPairs(
            self._detections,
            self._gt,
            self._protocol,
            self._limited_ranking(),
            ious,
            self._required_ious,
        )

    def _limited_ranking(self) -> LimitedRanking:
        detections, protocol = self._detections, self._protocol
        rules = protocol.ranks_ties_by_image, protocol.max_detections
        if rules not in self._rankings:
            limit = protocol.max_detections or len(detections)
            self._rankings[rules] = ranked_within_limit(
                detections, self._tie_break, self._class_count, limit
            )
        return self._rankings[rules]

    def _required_ious(self, iou: float) -> Floats:
        """Return the IoU that a match needs with each object. No IoU matches a removed one."""
        return np.where(self._is_removed, np.inf, self._protocol.required_ious(self._gt, iou))

    @lazy
    def _is_ignored(self) -> Flags:
        """Whether each object may be matched but is not required, such as a crowd."""
        return self._gt.is_optional | self._is_out_of_range(self._gt)

    @lazy
    def _is_removed(self) -> Flags:
        """Whether each object is scored as if it had not been annotated."""
        removes_optional = self._protocol.optional_objects is OptionalObjects.REMOVED
        return self._is_blacklisted(self._gt) | (self._gt.is_optional & removes_optional)

    @lazy
    def _is_counted(self) -> Flags:
        return ~(self._is_ignored | self._is_removed)

    @lazy
    def _counts_if_unmatched(self) -> Flags:
        """Whether each detection is a false positive if it is within the limit but unmatched."""
        return ~(self._is_blacklisted(self._detections) | self._is_out_of_range(self._detections))

    @lazy
    def _outcome_if_unmatched(self) -> Ints:
        counts = self._counts_if_unmatched
        if self._protocol.max_detections is not None:
            is_within_limit = np.zeros(len(counts), bool)
            is_within_limit[self._ranked_pairs.rows] = True
            counts = counts & is_within_limit
        return np.where(counts, np.int8(FALSE_POSITIVE), np.int8(IGNORED))

    def _is_out_of_range(self, rows: Objects) -> Flags:
        area_range = self._protocol.area_range
        return ~is_within(rows.area, area_range) if area_range else np.zeros(len(rows), bool)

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
