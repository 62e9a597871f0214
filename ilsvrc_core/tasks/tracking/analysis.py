"""Error analysis of tracks.

Arrays of shape (items,) follow the outcome table: every predicted track, every missed one, and then
the identity switches and fragmentations.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.oracle_gains import OracleGains
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    OUTCOME,
    explainer_of_items,
)
from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.metrics.error_types import explainers
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.metrics.tracks import track_means
from ilsvrc_core.support.arrays import NONE, Ints, best_of_groups, take_or
from ilsvrc_core.tasks.detection.analysis import analyse_detections
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.tracking.events import with_event_types
from ilsvrc_core.tasks.tracking.matches import SHOWN, TrackMatches, middle_rows
from ilsvrc_core.tasks.tracking.result import TrackResult
from ilsvrc_core.tasks.tracking.switches import following
from ilsvrc_core.validation.boxes import INVERTED_TITLE

_FRAGMENTED, _SWITCHED, _DRIFTED, _SPURIOUS, _INVERTED, _MISSED = range(6)
_ERROR_TYPES = (
    ErrorType(
        "fragmented",
        "Fragmented",
        "The track is one of several that each cover a part of one ground-truth track.",
    ),
    ErrorType("switched", "Switched", "The track follows one object and then another."),
    ErrorType("drifted", "Drifted", "The track matches its object in too few frames."),
    ErrorType(
        "spurious", "Spurious", "The track matches no ground-truth track of its class in any frame."
    ),
    ErrorType(
        "inverted-box",
        INVERTED_TITLE,
        "Most boxes of the track have their second corner before their first.",
    ),
    ErrorType("missed", "Missed", "No false positive track follows this ground-truth track."),
)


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
    gains = OracleGains(
        ranked=result.rankings[SHOWN],
        label=matches.predicted.label,
        confidence=matches.confidence,
        tie_break=matches.predicted.video,
        error_type=errors.error_type,
        missed_label=matches.gt_tracks.label[matches.missed],
        missed_error_type=errors.missed_error_type,
        explainer=errors.explainer,
    )

    # An item's slices come from its ground-truth track: its mean area, and its middle box.
    gt_track = np.append(errors.target, matches.missed)
    area = take_or(track_means(gt.boxes.area, matches.gt_tracks.of_row), gt_track, np.nan)
    gt_box = take_or(middle_rows(matches.gt_tracks, gt.image), gt_track, NONE)
    events = result.events
    area = np.append(area, gt.boxes.area[events.gt_row])
    gt_box = np.append(gt_box, events.gt_row)
    by_video, hint = video_slices(gt, dataset, gt_box)
    slices = [size_slice(area), crowd_slice(gt.image, dataset, outcome_table.image), *by_video]

    label, outcome = outcome_table.facets[CLASS].codes, outcome_table.facets[OUTCOME].codes
    label, background = np.where(outcome_table.is_event, NONE, label), len(dataset.classes)
    outcome_table = gains.annotated(
        outcome_table,
        _ERROR_TYPES,
        slices,
        gt_class=np.where(outcome == FALSE_POSITIVE, background, label),
        predicted_class=np.where(outcome == MISSED, background, label),
    )
    same_mistake = explainer_of_items(len(matches.predicted), errors.same_mistake)
    analysis = Analysis(
        replace(outcome_table, explainer=same_mistake),
        gains.impacts(_ERROR_TYPES),
        gain_title="AP gain at 0.5",
        slices=slices,
        hint=hint,
        analyse_above=lambda threshold: analyse_tracks(result.above(threshold)),
    )
    return with_event_types(analysis, events, np.full(len(dataset.classes), np.nan))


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
