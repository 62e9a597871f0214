"""Finds suspects: likely errors in the ground truth, which runs confidently agree to contradict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import SUSPICIONS, WRONG_LABEL, Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.mistakes import group_mistakes
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    COST,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    PROBABILITY,
    OutcomeTable,
    Query,
    confusion_facets,
)
from ilsvrc_core.analysis.table import COUNT, Column, FilledColumn, Table
from ilsvrc_core.data.boxes import Boxes, corners_of
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.overlap import box_overlap
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.runs import RunIdentity, identity_fields

AGREEING = "agreeing"
_MOST_DISAGREEMENTS = 20_000
"""The most disagreements that are kept of one run. The most confident ones are kept."""
_SAME_PLACE = 0.6
_LEAST_PROBABILITY, _LEAST_DETECTION_CONFIDENCE = 0.5, 0.05
_ENOUGH_FOR_A_THRESHOLD = 20
_OUTCOME = Outcome("suspect", "Suspect", Tone.WRONG)


@dataclass(frozen=True, eq=False)
class Disagreements(Columns, RunIdentity):
    """A run's confident predictions that would be correct if the ground truth were wrong."""

    label: Ints
    gt_label: Ints
    """The ground-truth label if it is suspected to be wrong, otherwise NONE."""
    suspicion: Ints
    """The kind of ground-truth error that is suspected, as an index into `SUSPICIONS`."""
    confidence: Floats
    """The confidence of each prediction, scaled to the range 0 to 1."""
    mark_id: Ints
    boxes: Boxes | None

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Disagreements":
        """Extract a run's disagreements, so that its evaluation can be freed."""
        if not can_have_suspects(evaluation):
            raise InspectorError(
                f"Suspects cannot be found for the {evaluation.task} task. They are found only "
                "among image labels and boxes."
            )
        analysis, class_count = evaluation.analysis, len(evaluation.dataset.classes)
        outcome_table = analysis.outcome_table
        gt, predicted = outcome_table.gt_classes, outcome_table.facets[PREDICTED].codes
        suspicion = np.full(len(outcome_table), NONE, np.int8)
        if outcome_table.is_of_images:
            is_confused = (gt != NONE) & (gt != predicted) & (predicted < class_count)
            suspicion[is_confused] = SUSPICIONS.index(WRONG_LABEL)
        for impact in analysis.error_types:
            if impact.error_type.suspicion:
                suspicion[outcome_table.select(impact.examples)] = SUSPICIONS.index(
                    impact.error_type.suspicion
                )

        confidence = _confidences(outcome_table)
        items = np.flatnonzero((suspicion != NONE) & _are_confident(evaluation))
        items = items[np.argsort(-confidence[items], kind="stable")[:_MOST_DISAGREEMENTS]]
        is_label = suspicion[items] == SUSPICIONS.index(WRONG_LABEL)
        return cls(
            outcome_table.image[items],
            predicted[items],
            np.where(is_label, gt[items], NONE),
            suspicion[items],
            confidence[items],
            outcome_table.mark_id[items],
            None if outcome_table.is_of_images else Boxes.from_rows(outcome_table.boxes(items)),
            **identity_fields(evaluation),
        )

    def agreeing_with(self, others: "Disagreements", class_count: int) -> Pairs:
        """Return the pairs that have the same image, the same class and overlapping boxes.

        In each pair, `prediction` indexes these disagreements and `gt` indexes `others`.
        """
        own_keys, other_keys = (pair_keys(e.image, e.label, class_count) for e in (self, others))
        if self.boxes and others.boxes:
            pairing = Pairing(other_keys, box_overlap(self.boxes, others.boxes), _SAME_PLACE)
        else:
            pairing = Pairing(other_keys, lambda rows, _: np.ones(len(rows)))
        return Pairs.joined(pairing.batches(own_keys))


def _are_confident(evaluation: Evaluation) -> Flags:
    """(items,): whether each prediction is confident enough to count against the ground truth.

    A class probability must be at least 0.5. Detectors are seldom calibrated, so a detection must
    reach its model's best-F1 threshold, if there are enough true positives to estimate it.
    """
    outcome_table = evaluation.analysis.outcome_table
    confidence = outcome_table.measures.get(CONFIDENCE)
    if confidence is not None and evaluation.thresholds:
        best = evaluation.thresholds.overall.best_f1()
        is_probability = outcome_table.confidence_range == (0, 1)
        if best and (best.correct >= _ENOUGH_FOR_A_THRESHOLD or not is_probability):
            least = _LEAST_DETECTION_CONFIDENCE if is_probability else -np.inf
            return confidence >= max(best.confidence, least)
        return confidence >= (_LEAST_PROBABILITY if is_probability else np.nanmedian(confidence))
    if confidence is None or PROBABILITY not in outcome_table.facets:
        return np.ones(len(outcome_table), bool)
    return confidence >= _LEAST_PROBABILITY


def _confidences(outcome_table: OutcomeTable) -> Floats:
    """(items,): confidences from 0 to 1. Scores outside that range are replaced by their ranks."""
    if CONFIDENCE not in outcome_table.measures:
        # Without scores, the lower the ground-truth label is ranked, the higher the confidence.
        cost = outcome_table.measures[COST]
        return cost / max(cost.max(), 1e-300)
    confidence = outcome_table.measures[CONFIDENCE]
    known = np.sort(confidence[~np.isnan(confidence)])
    if len(known) and not 0 <= known[0] <= known[-1] <= 1:
        ranks = np.searchsorted(known, confidence, "right") / len(known)
        return np.where(np.isnan(confidence), 0, ranks)
    return np.nan_to_num(confidence)


def find_suspects(runs: Sequence[Disagreements], lead: int | None = None) -> OutcomeTable:
    """Return the disagreements that most runs share, by falling median confidence over the runs.

    All runs must have the same task and images. With `lead`, only the disagreements of the run at
    that index are candidates, and the mark ids refer to that run's scenes.
    """
    dataset = runs[0].dataset
    class_count = len(dataset.classes)
    proposed = _joined(runs) if lead is None else runs[lead]
    support = np.zeros((len(runs), len(proposed)))
    for run_support, run in zip(support, runs, strict=True):
        pairs = proposed.agreeing_with(run, class_count)
        np.maximum.at(run_support, pairs.prediction, run.confidence[pairs.gt])
    strength = np.sort(support, axis=0)[(len(runs) - 1) // 2]
    order = np.lexsort((-proposed.confidence, -strength))
    order = order[strength[order] > 0]

    # Keep only the first of each group of disagreements that agree with each other.
    ranked = proposed.take(order)
    twins = ranked.agreeing_with(ranked, class_count)
    order = np.delete(order, twins.prediction[twins.gt < twins.prediction])
    found, names = proposed.take(order), dataset.classes.names
    agreeing = (support[:, order] > 0).sum(axis=0)
    counts = [f"{count} of {len(runs)}" for count in range(len(runs) + 1)]

    def title(item: int) -> str:
        gt, name = found.gt_label[item], names[found.label[item]]
        return name if gt == NONE else f"{names[gt]}, predicted as {name}"

    return OutcomeTable(
        noun="suspect",
        image=found.image,
        mark_id=found.mark_id,
        facets={
            CLASS: Facet.of_names("Class", names, found.label if found.boxes else found.gt_label),
            OUTCOME: outcome_facet([_OUTCOME], np.zeros(len(found), np.int8)),
            ERROR_TYPE: Facet.of_categories("Suspicion", SUSPICIONS, found.suspicion),
            **confusion_facets(names, found.gt_label, found.label),
            AGREEING: Facet.of_names("Runs", counts, agreeing),
        },
        measures={CONFIDENCE: strength[order]},
        line=np.ones(len(found), np.int8),
        boxes=lambda items: corners_of(found.boxes, items),
        title=title,
        is_of_images=found.boxes is None,
    )


def with_slices(suspects: OutcomeTable, analysis: Analysis) -> OutcomeTable:
    """Add an analysis's facets, such as object size, to the suspects, for filtering them.

    `analysis` must be of the run that was given to `find_suspects` as `lead`.
    """
    outcome_table = analysis.outcome_table
    if not outcome_table.is_of_images:
        span = int(outcome_table.mark_id.max(initial=0)) + 1
        keys, wanted = (pair_keys(e.image, e.mark_id, span) for e in (outcome_table, suspects))
    else:
        keys, wanted = outcome_table.image, suspects.image
    order = np.argsort(keys, kind="stable")
    items = order[np.searchsorted(keys, wanted, sorter=order)]
    slices = {
        key: replace(facet, codes=facet.codes[items])
        for key, facet in outcome_table.facets.items()
        if key not in suspects.facets
    }
    return suspects.extended(slices)


def _joined(runs: Sequence[Disagreements]) -> Disagreements:
    names = [name for name, each in vars(runs[0]).items() if isinstance(each, np.ndarray)]
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in runs]) for name in names
    }
    boxes = [each.boxes for each in runs if each.boxes]
    return replace(runs[0], **columns, boxes=Boxes(*np.hstack(boxes)) if boxes else None)


def suspect_table(suspects: OutcomeTable, dataset: Dataset, most: int | None = None) -> Table:
    """Return a table of up to `most` suspects, likeliest first. Adjacent frames share a row."""
    images, facets = dataset.images, suspects.facets
    items, frames = (
        e[:most] for e in group_mistakes(suspects, np.arange(len(suspects)), images.videos)
    )

    def values(facet: str) -> list[str]:
        return [facets[facet].value(item) for item in items]

    image = suspects.image[items]
    columns: list[FilledColumn] = [
        (Column("image", "Image"), [images.keys[each] for each in image]),
        (Column("index", "Index", "d", is_minor=True), images.indices[image].tolist()),
        (
            Column("suspicion", "Suspicion"),
            [facets[ERROR_TYPE].keys[e] for e in facets[ERROR_TYPE].codes[items]],
        ),
        (Column("truth", "Ground truth"), values(GT_CLASS)),
        (Column("suggested", "Suggested"), values(PREDICTED)),
        (Column("confidence", "Confidence", ".3f"), suspects.measures[CONFIDENCE][items].tolist()),
        (Column("agreeing", "Runs that agree", "d"), facets[AGREEING].codes[items].tolist()),
    ]
    if images.is_video:
        columns.append((Column("frames", "Frames", ","), frames.tolist()))
    if suspects.has_boxes(items):
        columns += [
            (Column(key, key, ".0f"), side.tolist())
            for key, side in zip(Boxes._fields, suspects.boxes(items).T, strict=True)
        ]
    return Table.from_columns("suspects", "Suspects", columns)


def suspicion_table(suspects: OutcomeTable, scope: Query) -> Table:
    """Return a table of how many suspects match `scope`, in all and of each kind."""
    counts = suspects.tabulate(ERROR_TYPE, OUTCOME, scope)[:, 0]
    kinds = np.flatnonzero(counts).tolist()
    rows = [["All", int(counts.sum())], *([SUSPICIONS[e].title, int(counts[e])] for e in kinds)]
    return Table(
        "suspicions",
        "Suspects",
        [Column("suspicion", "Suspicion"), Column("count", "Count", COUNT)],
        rows,
        lambda row, _: Query().where(ERROR_TYPE, kinds[row - 1] if row else None),
    )


def can_have_suspects(evaluation: Evaluation) -> bool:
    """Whether suspects can be found for this task, which needs image labels or objects."""
    is_of_labels = Correctable.IMAGE_LABELS in evaluation.task_definition.correctable
    return is_of_labels or any(
        each.error_type.suspicion for each in evaluation.analysis.error_types
    )
