"""Checking scored labels against the table's own ground-truth column, and against being that."""

import numpy as np

from ilsvrc_core.model.findings import Finding, Findings, RowFlagger
from ilsvrc_core.submissions.submission import Submission
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.result import GuessResult
from ilsvrc_core.tasks.classification.tables.agreement import agreeing_rows


def check_columns(table: Submission, result: GuessResult) -> list[Finding]:
    """Raises InspectorError if the rows were joined to the images in the wrong order."""
    matches, findings = result.matches, Findings(table.place_noun)
    if matches.true_label is None or not len(rows := matches.guesses):
        return findings
    if table.doubted_column and (matches.label_rank[rows.image] == 0).all():
        message = (
            f"The predicted labels are identical to the ground truth on all "
            f"{counted(len(rows), 'row')}, and nothing says that they are predictions. "
            f"If they are, state it with --columns label={table.doubted_column}."
        )
        findings.append(Finding("same-as-ground-truth", message, len(rows)))
    if table.true_column is None:
        return findings
    title, column = table.true_column
    image = np.full(len(table), NONE)
    image[np.searchsorted(table.line, rows.line)] = rows.image
    truth = np.where((image == NONE) | column.is_empty, NONE, matches.true_label[image])
    differs = ~agreeing_rows(column, truth, result.dataset)[0] & (truth != NONE)
    if differs.any() and not table.leading_names() and not rows.is_numbered:
        raise InspectorError(
            f"The rows of {table.origin.name} do not name their images, and are not in the "
            f"dataset's order: {title} differs from the ground truth on {differs.sum():,} of "
            f"{counted(len(rows), 'row')}. Add a column of image names, or give them with --names."
        )
    message = f"(has|have) another class in {title} than in the dataset. The dataset's is scored."
    RowFlagger(findings, table.line, image).flag("ground-truth-differs", differs, message)
    return findings
