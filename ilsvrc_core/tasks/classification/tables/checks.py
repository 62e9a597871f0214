"""Checking scored labels against the table's own ground-truth column, and against being that."""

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
_UNSURE = 0.85


def _looks_like_ground_truth(table: PredictionColumns, matches: LabelMatches) -> bool:
    """A copy of the ground truth may be a few corrections behind, but a good model is as close.

    So short of all rows, it takes another sign: a column of losses, or a model that is unsure.
    """
    accuracy = share(matches.label_rank[matches.ranked_labels.image] == 0)
    confidence = matches.first_confidence
    is_unsure = False
    if confidence is not None and matches.has_probability.any():
        is_unsure = bool(confidence[matches.has_probability].mean() < _UNSURE)
    is_one_label = matches.ranked_labels.count.max() == 1
    is_suspect = is_one_label and table.gt_column is None and (table.has_losses or is_unsure)
    return accuracy >= (_NEARLY_ALL if is_suspect else 1)


def check_columns(table: PredictionColumns, result: ClassificationResult) -> list[Finding]:
    """Raises InspectorError if the rows were joined to the images in the wrong order."""
    matches, findings = result.matches, Findings(table.place_noun)
    if matches.gt_label is None or not len(rows := matches.ranked_labels):
        return findings
    if table.ambiguous_column and _looks_like_ground_truth(table, matches):
        same = np.count_nonzero(matches.label_rank == 0)
        message = (
            f"The predicted labels are identical to the ground truth on "
            f"{'all' if same == len(rows) else f'{same:,} of'} {counted(len(rows), 'row')}, and "
            "nothing says that they are predictions. If they are, state it with "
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
    message = f"(has|have) another class in {title} than in the dataset. The dataset's is scored."
    RowFlagger(findings, table.line, image).flag("ground-truth-differs", differs, message)
    return findings
