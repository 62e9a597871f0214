"""The causes of a relation result's failures, with their gains, and its unofficial figures.

Arrays of shape (items,) follow the ledger: every row, and then every missed relation.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.datasets.layouts.vidvrd import TRAINING_TRIPLETS
from ilsvrc_core.metrics.causes import explainers
from ilsvrc_core.metrics.precision import Ranked
from ilsvrc_core.model.analysis import Analysis, Slice, slice_facets
from ilsvrc_core.model.facets import Category, Facet
from ilsvrc_core.model.ledger import CAUSE, COST, IOU, confusion_facets, explainer_of_items
from ilsvrc_core.model.unofficial import Figure, UnofficialMetric
from ilsvrc_core.support.arrays import NONE, Ints, is_among, take_or
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.detection.oracle_gains import OracleGains
from ilsvrc_core.tasks.relations.causes import (
    PLAIN_MISS,
    RELATION_CAUSES,
    WRONG_PREDICATE,
    diagnose_relations,
)
from ilsvrc_core.tasks.relations.result import RelationResult
from ilsvrc_core.tasks.relations.scoring import match_relations, relation_metrics

_LENGTHS = (
    Category("short", "Up to 30 frames"),
    Category("medium", "31 to 120 frames"),
    Category("long", "Over 120 frames"),
)


def analyse_relations(result: RelationResult) -> Analysis:
    """Give each false and missed relation its cause, and slice them by their duration."""
    claims, dataset, ledger = result.claims, result.dataset, result.ledger
    rows, truth, missed = claims.rows, claims.truth, claims.missed
    false = np.flatnonzero(claims.claimed == NONE)
    found = diagnose_relations(claims, false, dataset)
    cause, target = np.full(len(rows), NONE, np.int8), claims.claimed.copy()
    cause[false], target[false] = found.cause, found.target
    false_target = np.where(cause != NONE, target, NONE)
    explainer = explainers(false_target, rows.confidence, claims.claimer == NONE)[missed]
    missed_cause = take_or(cause, explainer, PLAIN_MISS)
    overlap = claims.overlap.min(axis=1)
    overlap[false] = found.overlap.min(axis=1)

    # The official mean is over videos, so they take the place of classes in its gains.
    def gains(ranked: Ranked, group: Ints, true_group: Ints, own_cause: Ints) -> OracleGains:
        return OracleGains(
            ranked=ranked,
            label=group,
            confidence=rows.confidence,
            tie_break=rows.video,
            cause=own_cause,
            missed_label=true_group[missed],
            missed_cause=missed_cause,
            explainer=explainer,
        )

    overall = gains(result.by_video, rows.video, truth.video, cause)
    label = result.known_label
    by_predicate = gains(
        result.by_predicate, label.clip(0), truth.label, np.where(label == NONE, NONE, cause)
    )
    impacts = [
        replace(whole, class_gains=own.class_gains)
        for whole, own in zip(
            overall.impacts(RELATION_CAUSES), by_predicate.impacts(RELATION_CAUSES), strict=True
        )
    ]

    nothing, true_label = len(dataset.classes), take_or(truth.label, target, NONE)
    is_on_truth = (cause == NONE) | (cause == WRONG_PREDICATE)
    confusion = confusion_facets(
        dataset.classes.names,
        np.append(np.where(is_on_truth, true_label, nothing), truth.label[missed]),
        np.append(label, np.where(missed_cause == WRONG_PREDICATE, NONE, nothing)),
    )
    true_length = truth.end - truth.begin
    length = np.where(target == NONE, rows.end - rows.begin, take_or(true_length, target, 0))
    codes = np.digitize(np.append(length, true_length[missed]), [31, 121])
    slices = [Slice("duration", "duration", Facet.of_categories("Duration", _LENGTHS, codes))]
    facets = {CAUSE: Facet.of_categories("Cause", RELATION_CAUSES, np.append(cause, missed_cause))}
    measures = {IOU: np.append(overlap, take_or(overlap, explainer, np.nan)), COST: overall.costs()}
    return Analysis(
        ledger.extended(
            facets | confusion | slice_facets(slices),
            measures,
            explainer=explainer_of_items(len(rows), explainer),
        ),
        impacts,
        gain_title="mAP gain",
        gain_pattern="+.3f",
        slices=slices,
        analyse_cut=lambda cut: analyse_relations(result.above(cut)),
    )


def zero_shot(result: RelationResult, titles: Mapping[str, str]) -> UnofficialMetric:
    """The six figures on the triplets that the test videos have and the training videos lack."""
    metric = partial(UnofficialMetric, key="zero-shot", title="Zero-shot")
    try:
        seen = {" ".join(each) for each in result.dataset.load(TRAINING_TRIPLETS)}
    except MissingTruthError as missing:
        return metric(why=str(missing))
    rows, truth = result.detections, result.truth
    truth = truth.where(
        np.array([rows.title(truth, e) not in seen for e in range(len(truth))], bool)
    )
    anywhere = (rows.triplet_keys(replace(e, video=np.zeros_like(e.video))) for e in (rows, truth))
    claims = match_relations(rows.where(is_among(*anywhere)), truth, result.dataset)
    values = relation_metrics(claims, len(result.by_video.ranking))
    return metric(
        why=(
            "Only the triplets that are not in the training videos: "
            f"{counted(len(truth), 'true relation')}."
        ),
        figures=[
            Figure(f"zero_shot_{key}", f"Zero-shot {titles[key]}", value)
            for key, value in values.items()
        ],
    )
