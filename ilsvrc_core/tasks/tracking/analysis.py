"""Error analysis of tracks.

Arrays of shape (items,) follow the outcome table: every predicted track, every missed one, and then
the identity switches and fragmentations.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.ap_oracle import ApOracle, costs_in_ap, with_error_types
from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.analysis.object_slices import box_slices, crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    OUTCOME,
    OutcomeTable,
)
from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.metrics.edited_ranking import EditableRanking
from ilsvrc_core.metrics.error_types import explainers
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.metrics.tracks import THRESHOLDS, track_means
from ilsvrc_core.support.arrays import NONE, Ints, best_of_groups, inverse_of, take_or
from ilsvrc_core.tasks.detection.analysis import analyse_detections
from ilsvrc_core.tasks.detection.matches import INVERTED_BOX
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.tracking.events import AGAINST_SWITCHES, event_impacts, with_event_types
from ilsvrc_core.tasks.tracking.matches import SHOWN, TrackMatches, middle_rows
from ilsvrc_core.tasks.tracking.result import TrackResult
from ilsvrc_core.tasks.tracking.switches import following

_FRAGMENTED, _SWITCHED, _DRIFTED, _SPURIOUS, _INVERTED, _MISSED = range(6)
_ERROR_TYPES = (
    ErrorType(
        "fragmented", "Fragmented",
        "The track is one of several that each cover a part of one ground-truth track.",
        plural="fragments of tracks",
        remedy="Keep lost tracks alive for longer, or join the fragments afterwards.",
    ),
    ErrorType(
        "switched", "Switched", "The track follows one object and then another.",
        plural="tracks that switch objects", remedy=AGAINST_SWITCHES,
    ),
    ErrorType(
        "drifted", "Drifted", "The track matches its object in too few frames.",
        plural="drifting tracks",
        remedy="Correct tracks with detections more often, and end them when the object is lost.",
    ),
    ErrorType(
        "spurious", "Spurious",
        "The track matches no ground-truth track of its class in any frame.",
        plural="spurious tracks", remedy="Ask for more confident detections to start a track.",
    ),
    replace(
        INVERTED_BOX,
        description="Most boxes of the track have their second corner before their first.",
        plural="tracks of inverted boxes",
    ),
    ErrorType(
        "missed", "Missed", "No unmatched predicted track follows this ground-truth track.",
        plural="missed tracks",
        remedy="Start tracks from less confident detections, or improve the detector's recall.",
    ),
)  # fmt: skip


class _TrackErrors(NamedTuple):
    error_type: Ints
    """(predicted tracks,): the error type of each false positive, or NONE."""
    target: Ints
    """(predicted tracks,): the ground-truth track that each matched or fits longest, or NONE."""
    missed_error_type: Ints
    """(missed tracks,): the error type of each missed track."""
    explainer: Ints
    """(missed tracks,): the false positive track that explains each miss, or NONE."""
    same_mistake: Ints
    """(missed tracks,): `explainer`, or else a track that switched to or from the missed one."""


def analyse_tracks(result: TrackResult | DetectionResult) -> Analysis:
    """Assign an error type and slices to each false positive track and each missed track.

    If the ground truth has no track ids, analyse the boxes as detections.
    """
    if isinstance(result, DetectionResult):
        return analyse_detections(result)
    dataset, outcome_table = result.dataset, result.outcome_table
    gt, matches = result.gt, result.matches
    errors = _find_error_types(matches)

    # An item's slices come from its ground-truth track: its mean area, and its middle box.
    gt_track = np.append(errors.target, matches.missed)
    area = take_or(track_means(gt.boxes.area, matches.gt_tracks.of_row), gt_track, np.nan)
    gt_box = take_or(middle_rows(matches.gt_tracks, gt.image), gt_track, NONE)
    events = result.events
    area = np.append(area, gt.boxes.area[events.gt_row])
    gt_box = np.append(gt_box, events.gt_row)
    by_video, hint = video_slices(gt, dataset, gt_box)
    slices = [size_slice(area), crowd_slice(gt.image, dataset, outcome_table.image), *by_video]
    slices += box_slices(gt, dataset, gt_box)

    label, outcome = outcome_table.facets[CLASS].codes, outcome_table.facets[OUTCOME].codes
    label, background = np.where(outcome_table.is_event, NONE, label), len(dataset.classes)
    outcome_table = with_error_types(
        outcome_table,
        _ERROR_TYPES,
        slices,
        error_type=np.append(errors.error_type, errors.missed_error_type),
        gt_class=np.where(outcome == FALSE_POSITIVE, background, label),
        predicted_class=np.where(outcome == MISSED, background, label),
        costs=costs_in_ap(result.rankings[SHOWN], matches.gt_tracks.label[matches.missed]),
        explainer=errors.same_mistake,
    )
    outcome_table = with_event_types(outcome_table, events)
    oracle = _oracle(result, outcome_table, errors.explainer)
    return Analysis(
        outcome_table,
        [*oracle.impacts(_ERROR_TYPES), *event_impacts(np.full(len(dataset.classes), np.nan))],
        gain_title="AP gain at 0.5",
        slices=slices,
        oracle=oracle,
        hint=hint,
        analyse_above=lambda threshold: analyse_tracks(result.above(threshold)),
    )


def _oracle(result: TrackResult, outcome_table: OutcomeTable, explainer: Ints) -> ApOracle:
    matches, gt_count = result.matches, len(result.matches.gt_tracks)

    def ranking(*thresholds: float) -> EditableRanking:
        return EditableRanking.of(
            result.rankings[SHOWN],
            {each: matches.matched_gt_at[THRESHOLDS.index(each)] for each in thresholds},
            matches.confidence,
            matches.predicted.video,
            matches.gt_tracks.label,
        )

    return ApOracle(
        table=outcome_table,
        iou=THRESHOLDS[SHOWN],
        matched_prediction=inverse_of(matches.matched_gt, gt_count),
        explainer=explainer,
        is_counted=np.ones(gt_count, bool),
        cluster=np.arange(gt_count),
        shapes="tracks",
        loose_type=_ERROR_TYPES[_DRIFTED],
        ranking=ranking(THRESHOLDS[SHOWN]),
        headline_ranking=lambda: ranking(*THRESHOLDS),
    )


def _find_error_types(matches: TrackMatches) -> _TrackErrors:
    """Give each false positive track, and each missed ground-truth track, its error type."""
    predicted, gt_tracks = matches.predicted, matches.gt_tracks
    pairs, missed = matches.pairs, matches.missed
    is_true_positive = matches.matched_gt != NONE
    longest = best_of_groups(pairs.predicted, pairs.matched)
    target = np.full(len(predicted), NONE)
    target[pairs.predicted[longest]] = pairs.gt_track[longest]

    is_following = following(pairs, predicted, gt_tracks)
    objects_followed = np.bincount(pairs.predicted[is_following], minlength=len(predicted))
    followers = np.bincount(pairs.gt_track[is_following], minlength=len(gt_tracks))
    inverted = is_inverted(matches.detections.boxes).astype(float)
    # The first condition that holds gives the error type.
    conditions = {
        NONE: is_true_positive,
        _INVERTED: track_means(inverted, predicted.of_row) > 0.5,
        _SPURIOUS: target == NONE,
        _SWITCHED: objects_followed > 1,
        _FRAGMENTED: take_or(followers, target, 0) > 1,
    }
    error_type = np.select(list(conditions.values()), list(conditions), default=_DRIFTED)

    is_missed = np.isin(np.arange(len(gt_tracks)), missed)
    false_target = np.where(is_true_positive, NONE, target)
    explainer = explainers(false_target, matches.confidence, is_missed)[missed]
    missed_error_type = take_or(error_type, explainer, _MISSED)
    # A switch also loses the object that the track spent less time on.
    is_switching = is_following & (objects_followed[pairs.predicted] > 1)
    switcher = np.full(len(gt_tracks), NONE)
    switcher[pairs.gt_track[is_switching]] = pairs.predicted[is_switching]
    same_mistake = np.where(explainer == NONE, switcher[missed], explainer)
    missed_error_type[same_mistake != explainer] = _SWITCHED
    target = np.where(is_true_positive, matches.matched_gt, target)
    return _TrackErrors(error_type, target, missed_error_type, explainer, same_mistake)
