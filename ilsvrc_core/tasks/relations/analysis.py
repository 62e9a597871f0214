"""Error analysis of video relations, and their zero-shot metrics.

Arrays of shape (items,) follow the outcome table: all predictions, then all missed relations.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.analysis.ap_oracle import ApOracle, costs_in_ap, with_error_types
from ilsvrc_core.analysis.error_analysis import Analysis, Slice
from ilsvrc_core.analysis.facets import Group
from ilsvrc_core.analysis.outcome_table import (
    IOU,
)
from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric
from ilsvrc_core.formats.vidvrd import TRAINING_TRIPLETS
from ilsvrc_core.metrics.edited_ranking import EditableRanking
from ilsvrc_core.metrics.error_types import explainers
from ilsvrc_core.support.arrays import NONE, is_among, take_or
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.relations.error_types import (
    PLAIN_MISS,
    RELATION_ERROR_TYPES,
    WRONG_PREDICATE,
    diagnose_relations,
)
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU
from ilsvrc_core.tasks.relations.result import RelationResult
from ilsvrc_core.tasks.relations.scoring import match_relations, relation_metrics

_LENGTHS = (
    Group(
        "short", "Up to 30 frames", after="of up to 30 frames",
        remedy="Predict relations on shorter segments of the videos.",
    ),
    Group("medium", "31 to 120 frames", after="of 31 to 120 frames"),
    Group(
        "long", "Over 120 frames", after="of over 120 frames",
        remedy="Join the relations of neighbouring segments more readily.",
    ),
)  # fmt: skip


def analyse_relations(result: RelationResult) -> Analysis:
    """Give each false positive and missed relation an error type, and slice by duration."""
    matches, dataset, outcome_table = result.matches, result.dataset, result.outcome_table
    rows, gt, missed = matches.rows, matches.gt, matches.missed
    error_type, target, overlap_by_role = diagnose_relations(matches, np.arange(len(rows)), dataset)
    false_target = np.where(error_type != NONE, target, NONE)
    is_unmatched = matches.matched_prediction == NONE
    explainer = explainers(false_target, rows.confidence, is_unmatched)[missed]
    missed_error_type = take_or(error_type, explainer, PLAIN_MISS)

    gt_length = gt.end - gt.begin
    length = np.where(target == NONE, rows.end - rows.begin, take_or(gt_length, target, 0))
    codes = np.digitize(np.append(length, gt_length[missed]), [31, 121])
    slices = [Slice.of("duration", "duration", "Duration", _LENGTHS, codes)]

    nothing, gt_label = len(dataset.classes), take_or(gt.label, target, NONE)
    # Each relation counts once in the confusions: as matched, as confused, or as missed.
    is_on_gt = error_type == NONE
    is_on_gt[explainer[missed_error_type == WRONG_PREDICATE]] = True
    overlap = overlap_by_role.min(axis=1)
    outcome_table = with_error_types(
        outcome_table.extended({}, {IOU: np.append(overlap, take_or(overlap, explainer, np.nan))}),
        RELATION_ERROR_TYPES,
        slices,
        error_type=np.append(error_type, missed_error_type),
        gt_class=np.append(np.where(is_on_gt, gt_label, nothing), gt.label[missed]),
        predicted_class=np.append(
            result.known_label, np.where(missed_error_type == WRONG_PREDICATE, NONE, nothing)
        ),
        costs=costs_in_ap(result.by_video, gt.video[missed]),
        explainer=explainer,
    )
    # The official mAP is a mean over videos, so videos replace classes in the overall gains.
    by_video, by_predicate = (
        EditableRanking.of(
            ranked, {MIN_VIOU: matches.matched_gt}, rows.confidence, rows.video, ranked.gt_label
        )
        for ranked in (result.by_video, result.by_predicate)
    )
    oracle = ApOracle(
        table=outcome_table,
        iou=MIN_VIOU,
        matched_prediction=matches.matched_prediction,
        explainer=explainer,
        is_counted=np.ones(len(gt), bool),
        cluster=dataset.independent_units[gt.video],
        ranking=by_video,
        class_ranking=by_predicate,
    )
    return Analysis(
        outcome_table,
        oracle.impacts(RELATION_ERROR_TYPES),
        gain_title="mAP gain",
        slices=slices,
        oracle=oracle,
        analyse_above=lambda threshold: analyse_relations(result.above(threshold)),
    )


def zero_shot(result: RelationResult, titles: Mapping[str, str]) -> UnofficialMetric:
    """Compute VidVRD's metrics on the triplets that occur in no training video.

    `titles` maps each metric's key to its title.
    """
    metric = partial(UnofficialMetric, key="zero-shot", title="Zero-shot")
    try:
        seen = {" ".join(each) for each in result.dataset.load(TRAINING_TRIPLETS)}
    except MissingGroundTruthError as missing:
        return metric(why=str(missing))
    rows, gt = result.detections, result.gt
    is_unseen = [" ".join(rows.triplet(gt, row)) not in seen for row in range(len(gt))]
    gt = gt.where(np.array(is_unseen, bool))
    keys_without_video = (
        rows.triplet_keys(replace(e, video=np.zeros_like(e.video))) for e in (rows, gt)
    )
    matches = match_relations(rows.where(is_among(*keys_without_video)), gt, result.dataset)
    values = relation_metrics(matches, len(result.by_video.ranking))
    return metric(
        why=(
            "These metrics use only the triplets that occur in no training video: "
            f"{counted(len(gt), 'ground-truth relation')}."
        ),
        metric_values=[
            MetricValue(f"zero_shot_{key}", f"Zero-shot {titles[key]}", value)
            for key, value in values.items()
        ],
    )
