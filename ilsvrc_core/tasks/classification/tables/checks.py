"""Checking a table's ground-truth column, and that the scored labels are not ground truth."""

import numpy as np

from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.matches import LabelMatches
from ilsvrc_core.tasks.classification.result import ClassificationResult
from ilsvrc_core.tasks.classification.tables.agreement import agreeing_rows
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

_NEARLY_ALL = 0.95
_LOW_CONFIDENCE = 0.85


def _looks_like_ground_truth(table: PredictionColumns, matches: LabelMatches) -> bool:
    """Whether the scored labels look like a copy of the ground truth.

    A copy may lack a few later corrections, but a good model is just as accurate. So below 100%
    accuracy, more evidence is needed: a column of losses, or a low mean confidence.
    """
    accuracy = share(matches.label_rank[matches.ranked_labels.image] == 0)
    confidence = matches.top1_confidence
    has_low_confidence = False
    if confidence is not None and matches.has_probability.any():
        has_low_confidence = bool(confidence[matches.has_probability].mean() < _LOW_CONFIDENCE)
    is_one_label = matches.ranked_labels.count.max() == 1
    is_suspect = (
        is_one_label and table.gt_column is None and (table.has_losses or has_low_confidence)
    )
    return accuracy >= (_NEARLY_ALL if is_suspect else 1)


def check_columns(table: PredictionColumns, result: ClassificationResult) -> list[Finding]:
    """Report predictions that look like ground truth, or a ground-truth column that is wrong.

    Raise InspectorError if the table's ground-truth column shows that rows without image names are
    not in the dataset's order.
    """
    matches, findings = result.matches, Findings(table.place_noun)
    if matches.gt_label is None or not len(rows := matches.ranked_labels):
        return findings
    if table.ambiguous_column and _looks_like_ground_truth(table, matches):
        same = np.count_nonzero(matches.label_rank == 0)
        message = (
            f"The predicted labels are identical to the ground truth on "
            f"{'all' if same == len(rows) else f'{same:,} of'} {counted(len(rows), 'row')}, and "
            "their column is not named as predictions. If they are predictions, confirm it with "
            f"--columns label={table.ambiguous_column}."
        )
        findings.append(Finding("same-as-ground-truth", message, len(rows)))
    if table.gt_column is None:
        return findings
    title, column = table.gt_column
    image = np.full(len(table), NONE)
    image[np.searchsorted(table.line, rows.line)] = rows.image
    gt = np.where((image == NONE) | column.is_empty, NONE, matches.gt_label[image])
    differs = ~agreeing_rows(column, gt, result.dataset)[0] & (gt != NONE)
    if differs.any() and not table.leading_names() and not rows.is_numbered:
        raise InspectorError(
            f"The rows of {table.origin.name} do not name their images, and are not in the "
            f"dataset's order: {title} differs from the ground truth on {differs.sum():,} of "
            f"{counted(len(rows), 'row')}. Add a column of image names, or give them with --names."
        )
    message = (
        f"(has|have) a class in {title} that differs from the dataset's ground truth. "
        "The dataset's ground truth is used for scoring."
    )
    RowFlagger(findings, table.line, image).flag("ground-truth-differs", differs, message)
    return findings
