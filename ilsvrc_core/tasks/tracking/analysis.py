"""Why tracks fail.

Arrays of shape (items,) follow the ledger: every predicted track, and then every missed one.
"""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.oracle_gains import OracleGains
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    ERROR_TYPE,
    OUTCOME,
    confusion_facets,
    explainer_of_items,
)
from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.metrics.error_types import explainers
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.metrics.tracks import track_means
from ilsvrc_core.support.arrays import NONE, Ints, best_of_groups, take_or
from ilsvrc_core.tasks.detection.analysis import analyse_detections
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.tracking.matches import SHOWN, TrackMatches, middle_rows
from ilsvrc_core.tasks.tracking.result import TrackResult
from ilsvrc_core.tasks.tracking.switches import following
from ilsvrc_core.validation.boxes import INVERTED_TITLE

_FRAGMENTED, _SWITCHED, _DRIFTED, _SPURIOUS, _INVERTED, _PLAIN_MISS = range(6)
_ERROR_TYPES = (
    ErrorType(
        "fragmented", "Fragmented", "One of several tracks that share a true track between them."
    ),
    ErrorType("switched", "Switched", "A track that follows one object and then another."),
    ErrorType("drifted", "Drifted", "A track that matches its object in too few frames."),
    ErrorType(
        "spurious", "Spurious", "A track that matches no true track of its class in any frame."
    ),
    ErrorType(
        "inverted-box",
        INVERTED_TITLE,
        "A track in which most boxes have their second corner before their first.",
    ),
    ErrorType("missed", "Missed", "A true track that no false track was following."),
)


class _Failures(NamedTuple):
    error_type: Ints
    """(predicted tracks,): the cause of each false one, else NONE."""
    target: Ints
    """(predicted tracks,): the true track that each claims, else matches longest, else NONE."""
    missed_error_type: Ints
    """(missed tracks,)."""
    explainer: Ints
    """(missed tracks,): the false track that accounts for each, or NONE."""
    same_mistake: Ints
    """(missed tracks,): that one, or else the track that switched away from each."""


def analyse_tracks(result: TrackResult | DetectionResult) -> Analysis:
    """Give each false and missed track its cause and slices; without true tracks, each box."""
    if isinstance(result, DetectionResult):
        return analyse_detections(result)
    dataset, outcome_table, gt, matches = (
        result.dataset,
        result.outcome_table,
        result.gt,
        result.matches,
    )
    failures = _find_error_types(matches)
    gains = OracleGains(
        ranked=result.rankings[SHOWN],
        label=matches.predicted.label,
        confidence=matches.confidence,
        tie_break=matches.predicted.video,
        error_type=failures.error_type,
        missed_label=matches.true.label[matches.missed],
        missed_error_type=failures.missed_error_type,
        explainer=failures.explainer,
    )

    # An item is sliced by its true track: by the mean area, and by the box in the middle frame.
    gt_track = np.append(failures.target, matches.missed)
    area = take_or(track_means(gt.boxes.area, matches.true.of_row), gt_track, np.nan)
    gt_box = take_or(middle_rows(matches.true, gt.image), gt_track, NONE)
    of_video, hint = video_slices(gt, dataset, gt_box)
    slices = [size_slice(area), crowd_slice(gt.image, dataset, outcome_table.image), *of_video]

    error_type = np.append(failures.error_type, failures.missed_error_type)
    label, outcome = outcome_table.facets[CLASS].codes, outcome_table.facets[OUTCOME].codes
    nothing = len(dataset.classes)
    facets = {ERROR_TYPE: Facet.of_categories("Cause", _ERROR_TYPES, error_type)}
    facets |= confusion_facets(
        dataset.classes.names,
        true=np.where(outcome == FALSE_POSITIVE, nothing, label),
        predicted=np.where(outcome == MISSED, nothing, label),
    )
    return Analysis(
        outcome_table.extended(
            facets | slice_facets(slices),
            {COST: gains.costs()},
            explainer=explainer_of_items(len(matches.predicted), failures.same_mistake),
        ),
        gains.impacts(_ERROR_TYPES),
        gain_title="AP gain at 0.5",
        gain_pattern="+.3f",
        slices=slices,
        hint=hint,
        analyse_above=lambda cut: analyse_tracks(result.above(cut)),
    )


def _find_error_types(matches: TrackMatches) -> _Failures:
    predicted, true, pairs, missed = matches.predicted, matches.true, matches.pairs, matches.missed
    is_correct = matches.matched_gt != NONE
    longest = best_of_groups(pairs.predicted, pairs.matched)
    target = np.full(len(predicted), NONE)
    target[pairs.predicted[longest]] = pairs.true[longest]

    is_following = following(pairs, predicted, true)
    objects_followed = np.bincount(pairs.predicted[is_following], minlength=len(predicted))
    followers = np.bincount(pairs.true[is_following], minlength=len(true))
    inverted = is_inverted(matches.detections.boxes).astype(float)
    # The first condition that holds gives the cause.
    conditions = {
        NONE: is_correct,
        _INVERTED: track_means(inverted, predicted.of_row) > 0.5,
        _SPURIOUS: target == NONE,
        _SWITCHED: objects_followed > 1,
        _FRAGMENTED: take_or(followers, target, 0) > 1,
    }
    error_type = np.select(list(conditions.values()), list(conditions), default=_DRIFTED)

    is_missed = np.isin(np.arange(len(true)), missed)
    false_target = np.where(is_correct, NONE, target)
    explainer = explainers(false_target, matches.confidence, is_missed)[missed]
    missed_error_type = take_or(error_type, explainer, _PLAIN_MISS)
    # A switch also loses the object that the track spent less time on.
    is_switching = is_following & (objects_followed[pairs.predicted] > 1)
    switcher = np.full(len(true), NONE)
    switcher[pairs.true[is_switching]] = pairs.predicted[is_switching]
    same_mistake = np.where(explainer == NONE, switcher[missed], explainer)
    missed_error_type[same_mistake != explainer] = _SWITCHED
    target = np.where(is_correct, matches.matched_gt, target)
    return _Failures(error_type, target, missed_error_type, explainer, same_mistake)
