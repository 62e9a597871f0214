"""The oracle of a tracker. It edits HOTA's matches and adds them up again, without matching."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.oracle import Losses
from ilsvrc_core.analysis.outcome_table import OUTCOME
from ilsvrc_core.metrics.edited_ranking import Edit
from ilsvrc_core.metrics.hota import ALPHAS, alphas_reached, association_by_alpha
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.support.arrays import NONE, Floats, Ints, ratio, stable_order
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.tracking.events import FRAGMENTATION, SWITCH
from ilsvrc_core.tasks.tracking.mot.matches import MotMatches


class _Tracking(NamedTuple):
    """All that HOTA depends on, besides the ground-truth tracks."""

    track: Ints
    """(objects,): the predicted track that matches each ground-truth box, or NONE."""
    reached: Ints
    """(objects,): the number of HOTA's IoU thresholds that each match reaches."""
    unmatched: Ints
    """The track of each predicted box that has no match."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HotaOracle(MatchOracle):
    """Gains in HOTA for the insights, and in MOTA for the table of error types."""

    matches: MotMatches

    def _weights(self) -> Floats:
        return np.full(len(self._gt_rows), 1 / max(len(self._gt_rows), 1))

    def table_gains(self, items: Ints) -> tuple[float, Floats]:
        outcome = self.table.facets[OUTCOME].codes[items]
        errors = np.isin(outcome, [FALSE_POSITIVE, MISSED, SWITCH]).sum()
        # Fixing a box that explains a miss removes that miss too.
        errors += np.count_nonzero(self.object_of_item[items[outcome == FALSE_POSITIVE]] != NONE)
        gain = np.nan if FRAGMENTATION in outcome else errors / max(len(self._gt_rows), 1)
        return float(gain), np.array([gain])

    def losses(self) -> Losses:
        credit, reached = self._credits(self._edited(Edit())), self._edited(Edit()).reached
        outcome, losses = self.table.facets[OUTCOME].codes, np.zeros(len(self.table))
        false, switches = (np.flatnonzero(outcome == each) for each in (FALSE_POSITIVE, SWITCH))
        losses[false] = self.gain_without(false) / max(len(false), 1)
        frames = self.matches.events.frames[: len(switches)]
        losses[switches] = self.gain(switches) * frames / max(frames.sum(), 1)
        return Losses(credit, np.nan_to_num(ratio(credit * len(ALPHAS), reached)), losses)

    def _gain_of(self, edit: Edit) -> float:
        return float(self._credits(self._edited(edit)).mean()) - self._hota

    @lazy
    def _hota(self) -> float:
        return float(self._credits(self._edited(Edit())).mean())

    def _credits(self, tracking: _Tracking) -> Floats:
        """Return (objects,): each ground-truth box's part in HOTA, which is their mean."""
        gt, matched = self.matches.frames.gt, np.flatnonzero(tracking.track != NONE)
        track, reached = tracking.track[matched], tracking.reached[matched]
        lengths = np.bincount(np.append(track, tracking.unmatched))
        pair, matches, association = association_by_alpha(
            gt.track[matched], track, reached, gt.track_lengths, lengths
        )
        boxes = len(gt) + lengths.sum() - matches.sum(axis=0)
        hota = np.sqrt((matches * association).sum(axis=0) / boxes)
        # At each threshold, the matches share HOTA in proportion to their association scores.
        up_to = np.cumsum(np.nan_to_num(ratio(association, boxes * hota)), axis=1)
        credit = np.zeros(len(gt))
        credit[matched] = np.pad(up_to, [(0, 0), (1, 0)])[pair, reached] * len(gt) / len(ALPHAS)
        return credit

    def _edited(self, edit: Edit) -> _Tracking:
        """Apply an edit. A missed box that is excused gets a tight prediction."""
        frames, pairs = self.matches.frames, self.matches.hota_matches
        # In these two, the added last element takes what is not a scored predicted box.
        is_kept, track_of = np.ones(len(self.table) + 1, bool), np.full(len(self.table) + 1, NONE)
        is_kept[edit.dropped], track_of[frames.predicted.row] = False, frames.predicted.track
        row, reached = np.full(len(frames.gt), NONE), np.zeros(len(frames.gt), np.intp)
        row[pairs.gt] = frames.predicted.row[pairs.prediction]
        reached[pairs.gt] = alphas_reached(pairs.overlap)
        track = np.where(is_kept[row], track_of[row], NONE)

        objects = np.searchsorted(self._gt_rows, np.append(edit.objects, edit.excused))
        ious = np.where(edit.copied == NONE, 0, edit.ious)
        ious = np.append(ious, np.full(len(edit.excused), self.tight_iou))
        track[objects] = np.where(ious > 0, self._nearest_track[objects], NONE)
        reached[objects], row[objects] = alphas_reached(ious), NONE
        is_kept[row] = False
        unmatched = track_of[is_kept & (track_of != NONE)]

        # Without its switches, an object has one id of its own.
        switches = edit.dropped[self.table.facets[OUTCOME].codes[edit.dropped] == SWITCH]
        first_event = len(self.table) - len(self.matches.events)
        switched = np.searchsorted(
            self._gt_rows, self.matches.events.gt_row[switches - first_event]
        )
        is_rejoined = np.isin(frames.gt.track, frames.gt.track[switched]) & (track != NONE)
        return _Tracking(np.where(is_rejoined, self._own_track, track), reached, unmatched)

    @lazy
    def _own_track(self) -> Ints:
        """(objects,): an unused predicted track for each box's ground-truth track."""
        frames = self.matches.frames
        return len(frames.predicted.track_lengths) + frames.gt.track

    @lazy
    def _nearest_track(self) -> Ints:
        """(objects,): the predicted track on each object in that frame, or else before or after."""
        frames, pairs = self.matches.frames, self.matches.clear.pairs
        track = np.full(len(frames.gt), NONE)
        track[pairs.gt] = frames.predicted.track[pairs.prediction]
        in_time = stable_order(frames.gt.track)
        for order in (in_time, in_time[::-1]):
            has_track = track[order] != NONE
            latest = order[np.maximum.accumulate(np.where(has_track, np.arange(len(order)), 0))]
            is_same_object = frames.gt.track[latest] == frames.gt.track[order]
            track[order] = np.where(is_same_object, track[latest], NONE)
        return np.where(track == NONE, self._own_track, track)
