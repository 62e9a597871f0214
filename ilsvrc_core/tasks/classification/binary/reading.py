"""The steps of reading that only a classifier of two classes needs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_LABELS
from ilsvrc_core.predictions.columns import ClassScores, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Flags, take_or
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.binary.scales import (
    SCORE_SCALE,
    choose_scale,
    scores_of_both_classes,
)
from ilsvrc_core.tasks.classification.binary.score_class import (
    CLASS_MAPPING,
    SCORE_CLASS,
    ScoreClass,
    choose_score_class,
    class_alternatives,
    stated_class,
    stated_score_class,
    swaps_classes,
)
from ilsvrc_core.tasks.classification.local_sets.numberings import Numbering
from ilsvrc_core.tasks.classification.rows import RankedLabels
from ilsvrc_core.validation.parsed import ParsedPredictions

POSITIVE_CLASS = "positive-class"
"""The code by which `--assume` chooses the class that a threshold is for."""


def with_scale_applied(table: PredictionColumns) -> tuple[PredictionColumns, list[Decision]]:
    """Recompute the class scores that come from one score, on the scale that is chosen for it."""
    if not (scores := table.class_scores) or not scores.binary:
        return table, []
    scale, decision = choose_scale(scores.binary, table.stated)
    scores = replace(scores, values=scores_of_both_classes(scores.binary.values, scale))
    return replace(table, class_scores=scores), [decision]


def possible_numberings(
    scores: ClassScores | None, stated: Mapping[str, str], dataset: Dataset
) -> list[Numbering]:
    """Return a numbering for each class that one unnamed score may be for. Otherwise return []."""
    if not scores or not scores.binary or scores.column_names:
        return []
    given, ids = stated_score_class(stated, dataset), dataset.classes.ids
    # The row order is chosen under these. The class itself is then decided by ROC AUC.
    return [Numbering("", "", ids[[1 - at, at]]) for at in ((0, 1) if given == 0 else (1, 0))]


def with_classes_chosen(
    parsed: ParsedPredictions[RankedLabels],
    scores: ClassScores | None,
    is_read: Flags,
    stated: Mapping[str, str],
    dataset: Dataset,
) -> ParsedPredictions[RankedLabels]:
    """Decide the class of the file's one score, if it has one, and the positive class.

    `scores` are the file's class scores, `is_read` flags its rows that are in `parsed`, and
    `stated` has the `--assume` names.
    """
    rows, classes = parsed.written, dataset.classes
    decisions, codes = list(parsed.decisions), [SCORE_CLASS, SCORE_SCALE, POSITIVE_CLASS]
    positive, basis = 1, Basis.ASSUMED
    if scores and scores.binary:
        score = scores.binary.take(is_read)
        given = stated_class(SCORE_CLASS, stated, classes)
        if not scores.column_names:
            # An order or a mapping of the two classes then says the same as score-class.
            given = stated_score_class(stated, dataset)
            codes += when(swaps_classes(stated, classes), [CLASS_MAPPING])
        if scores.column_names and given is None:
            named = classes.positions(np.array([classes.id_of(scores.column_names[1])]))
            chosen = ScoreClass(int(named[0]), Basis.EVIDENCE)
        else:
            gt = take_or(dataset.load(GT_LABELS), rows.image_positions(dataset.images), NONE)
            stated_one = None if given is None else ScoreClass(given, Basis.STATED)
            chosen = choose_score_class(score, gt, stated_one, dataset, parsed.findings)
        is_predicted = (np.argmax(scores.values, 1) if scores.top1 is None else scores.top1) == 1
        label = _labels(rows, is_predicted[is_read], chosen.position, classes)
        rows = replace(rows, label=label, binary_score=score)
        decisions.append(chosen.decision(score, classes))
        positive, basis = chosen
    if (chosen_positive := stated_class(POSITIVE_CLASS, stated, classes)) is not None:
        positive, basis = chosen_positive, Basis.STATED
    if rows.confidence is not None:
        alternatives = class_alternatives(POSITIVE_CLASS, classes)
        name = classes.names[positive]
        decisions.append(Decision(Topic.POSITIVE, name, basis, alternatives=alternatives))
    return replace(
        parsed,
        written=replace(rows, positive=positive),
        decisions=decisions,
        applied_codes=(*parsed.applied_codes, *codes),
    )


def _labels(rows: RankedLabels, is_predicted: Flags, score_class: int, classes: Classes) -> Array:
    """Return (rows, 5) class ids, with the class at `score_class` first where it `is_predicted`."""
    top1 = np.where(is_predicted, score_class, 1 - score_class)
    label = rows.label.copy()
    label[:, :2] = classes.ids[np.column_stack([top1, 1 - top1])]
    return label
