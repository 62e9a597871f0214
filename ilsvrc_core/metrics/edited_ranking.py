"""Average precision after some predictions were dropped or replaced, without ranking all again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.interpolation import Interpolation
from ilsvrc_core.metrics.precision import ClassAps, Ranked
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Flags,
    Floats,
    Ints,
    RunningCount,
    inverse_of,
    ratio,
)
from ilsvrc_core.support.lazy import lazy

_NO_ROWS = np.empty(0, np.intp)


class Edit(NamedTuple):
    """A change to the predictions. Rows are positions among the predictions or the ground truth."""

    dropped: Ints = _NO_ROWS
    """The predictions that are no longer false positives, since they are gone."""
    objects: Ints = _NO_ROWS
    """The ground-truth objects that lose their matches, and may get a new prediction."""
    copied: Ints = _NO_ROWS
    """(objects,): the prediction whose confidence each new one has, or NONE for no new one."""
    ious: Floats = np.empty(0)
    """(objects,): each new prediction's IoU with its object."""
    excused: Ints = _NO_ROWS
    """The missed ground-truth objects that no longer count as missed."""


class _Hits(NamedTuple):
    """The true positives at one IoU threshold, by class and rank."""

    gt: Ints
    key: Array
    """Each one's place in the ranking. A new prediction lies between two whole places."""
    false_before: Ints
    """The number of false positives of its class that rank above each one."""
    precision: Floats
    """The interpolated precision at each one."""
    class_aps: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class EditableRanking:
    """Predictions in rank order, with their matches at one or more IoU thresholds.

    A *place* is a position in `rows`. An edit costs about as much as there are matches, however
    many false positives there are.
    """

    rows: Ints
    """The predictions that are scored, by class and then by falling confidence."""
    class_starts: Ints
    """(classes + 1,): the first place of each class, and the number of places."""
    counts_if_unmatched: Flags
    """(places,): whether each prediction is a false positive if it has no match."""
    matches: Mapping[float, tuple[Ints, Ints]]
    """By IoU threshold, the matched places in ascending order, and their ground-truth rows."""
    confidence: Floats
    tie_break: Ints
    """`confidence` and `tie_break` are (predictions,), and are what `rows` is sorted by."""
    gt_label: Ints
    is_counted: Flags
    """(objects,): whether each ground-truth object must be found."""
    interpolation: Interpolation

    @classmethod
    def of(
        cls,
        ranked: Ranked,
        matched_gt: Mapping[float, Ints],
        confidence: Floats,
        tie_break: Ints,
        gt_label: Ints,
        is_counted: Flags | None = None,
    ) -> "EditableRanking":
        """Build it from a ranking without ignored predictions.

        `matched_gt` has, by IoU threshold, each prediction's ground-truth row or NONE.
        """
        rows, matches = np.concatenate(ranked.ranking), {}
        for iou, gt in matched_gt.items():
            places = np.flatnonzero((gt != NONE)[rows])
            matches[iou] = places, gt[rows[places]]
        return cls(
            rows=rows,
            class_starts=np.cumsum([0, *map(len, ranked.ranking)]),
            counts_if_unmatched=np.ones(len(rows), bool),
            matches=matches,
            confidence=confidence,
            tie_break=tie_break,
            gt_label=gt_label,
            is_counted=np.ones(len(gt_label), bool) if is_counted is None else is_counted,
            interpolation=ranked.interpolation,
        )

    @lazy
    def positives(self) -> Ints:
        """(classes,): the number of ground-truth objects that must be found."""
        return self._by_class(self.gt_label[self.is_counted])

    def gains(self, edit: Edit) -> Floats:
        """Return (classes,): the rise in AP, averaged over the thresholds. NaN without objects.

        A class that the edit leaves without ground truth gains nothing.
        """
        before, after = (
            np.mean([each.class_aps for each in hits], axis=0)
            for hits in (self._unedited, self._hits(edit))
        )
        return np.where(np.isnan(after), before, after) - before

    def credits(self) -> Floats:
        """Return (objects,): each one's part in AP, whose mean in a class is the class's AP.

        It follows the precision at the object's match, and is 0 at a threshold without one.
        """
        credit = np.zeros(len(self.gt_label))
        for hits in self._unedited:
            label = self.gt_label[hits.gt]
            # A rule that samples the curve gives a little more or less than its area.
            scale = ratio(hits.class_aps * self.positives, self._by_class(label, hits.precision))
            credit[hits.gt] += hits.precision * scale[label]
        return credit / len(self.matches)

    def false_positive_losses(self) -> Floats:
        """Return (predictions,): the mAP that each would cost as a false positive.

        The precision that a true positive lacks is shared by the false positives above it. This
        is measured at the first threshold.
        """
        hits, losses = self._unedited[0], np.zeros(len(self.confidence))
        label = self.gt_label[hits.gt]
        share = (1 - hits.precision) / np.maximum(hits.false_before, 1) / self.positives[label]
        from_here = np.append(np.cumsum(share[::-1])[::-1], 0)
        next_hit = np.repeat(
            np.arange(len(share) + 1),
            np.diff(np.r_[0, hits.key.astype(np.intp), len(self.rows)]),
        )
        of_later_classes = from_here[np.searchsorted(hits.key, self.class_starts[1:])]
        of_later_classes = np.repeat(of_later_classes, np.diff(self.class_starts))
        losses[self.rows] = from_here[next_hit] - of_later_classes
        return losses / max(int(np.count_nonzero(self.positives)), 1)

    def _by_class(self, label: Ints, weights: Floats | None = None) -> Array:
        return np.bincount(label, weights, len(self.class_starts) - 1)

    @lazy
    def _unedited(self) -> list[_Hits]:
        return self._hits(Edit())

    @lazy
    def _class_aps(self) -> ClassAps:
        return ClassAps(self.interpolation, self.positives)

    @lazy
    def _place_of_row(self) -> Ints:
        return inverse_of(self.rows, len(self.confidence))

    def _hits(self, edit: Edit) -> list[_Hits]:
        """Return the true positives at each threshold, after an edit."""
        # The added last element takes the dropped predictions that have no place.
        counts = np.append(self.counts_if_unmatched, False)
        counts[self._place_of_row[edit.dropped]] = False
        counted_before = RunningCount(counts).before
        keeps_match = np.ones(len(self.gt_label), bool)
        keeps_match[edit.objects] = False
        new_key, new_gt, new_iou = self._new_predictions(edit)
        class_aps, all_hits = self._without_excused(edit.excused), []
        for iou, (places, gt) in self.matches.items():
            is_kept, is_new_hit = keeps_match[gt], new_iou >= iou
            places, gt = places[is_kept], gt[is_kept]
            key = np.append(places, new_key)
            order = np.argsort(key, kind="stable")
            key, is_hit = key[order], np.append(self.is_counted[gt], is_new_hit)[order]
            gt = np.append(gt, new_gt)[order]
            # A match is one false positive fewer, and a new prediction without one is one more.
            change = np.append(-counts[places].view(np.int8), ~is_new_hit)[order]
            changed_before = np.append(0, np.cumsum(change))
            label = self.gt_label[gt]
            first_of_class = np.searchsorted(label, np.arange(len(self.class_starts)))
            before_class = counted_before(self.class_starts) + changed_before[first_of_class]
            key, label = key[is_hit], label[is_hit]
            false_before = counted_before(np.ceil(key).astype(np.intp)) - before_class[label]
            false_before += changed_before[:-1][is_hit]
            aps, precision = class_aps(label, false_before, np.diff(before_class))
            all_hits.append(_Hits(gt[is_hit], key, false_before, precision, aps))
        return all_hits

    def _without_excused(self, excused: Ints) -> ClassAps:
        if not len(excused):
            return self._class_aps
        is_excused = np.zeros(len(self.gt_label), bool)
        is_excused[excused] = True
        # An object that is missed at one threshold may be found at a lower one.
        for _, gt in self.matches.values():
            is_excused[gt] = False
        fewer = self._by_class(self.gt_label[is_excused])
        return ClassAps(self.interpolation, self.positives - fewer)

    def _new_predictions(self, edit: Edit) -> tuple[Floats, Ints, Floats]:
        """Return the sort key, the object and the IoU of each new prediction, in rank order."""
        new = np.flatnonzero(edit.copied != NONE)
        row, label = edit.copied[new], self.gt_label[edit.objects[new]]
        order = np.lexsort((row, self.tie_break[row], -self.confidence[row], label))
        new, row, label = new[order], row[order], label[order]
        confidence, tie_break = self.confidence[row], self.tie_break[row]
        # A binary search within each class, since NumPy's cannot compare by three keys.
        low, high = self.class_starts[label], self.class_starts[label + 1]
        while (is_open := low < high).any():
            middle = (low + high) // 2
            other = self.rows.take(middle, mode="clip")
            other_confidence, other_tie_break = self.confidence[other], self.tie_break[other]
            wins_tie = np.where(
                other_tie_break == tie_break, other < row, other_tie_break < tie_break
            )
            is_above = np.where(
                other_confidence == confidence, wins_tie, other_confidence > confidence
            )
            low = np.where(is_open & is_above, middle + 1, low)
            high = np.where(is_above, high, middle)
        key = low - 1 + np.arange(1, len(new) + 1) / (len(new) + 1)
        return key, edit.objects[new], edit.ious[new]
