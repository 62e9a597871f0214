"""Validation of the rows of classification and localization files."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import NONE, Flags, in_any, is_repeat
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.placeholders import check_placeholders
from ilsvrc_core.tasks.classification.rows import FIELDS_WITH_BOX, TOP_K, RankedLabels
from ilsvrc_core.validation.boxes import check_box_shapes, flag_boxes, label_range_message
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger


def validate_labels(written: RankedLabels, dataset: Dataset, findings: Findings) -> RankedLabels:
    """Add the problems of the rows as `written` to `findings`. Return those that can be scored.

    Class ids become class indices. An unknown label keeps its rank and counts as wrong.
    """
    wanted = len(dataset.images)
    surplus = written.image >= wanted
    flagger = RowFlagger(findings, written.line, written.image_positions(dataset.images))
    message = (
        f"(is|are) past the end of the image list, which has {counted(wanted, 'image')}. The file "
        f"has {counted(written.answers, 'line')}."
    )
    flagger.flag("extra-lines", surplus, message)
    again = is_repeat(written.image)
    message = "(repeats|repeat) an earlier image. Only the first prediction for it is scored."
    flagger.flag("repeated-image", again, message, 0)
    rows = written.where(~surplus & ~again)
    if dataset.classes.imagenet_index is not None:
        rows = replace(rows, outside=dataset.classes.outside_index(rows.label * rows.given))
    rows = replace(rows, label=np.where(rows.given, dataset.classes.positions(rows.label), NONE))
    findings += _missing_images(rows, dataset)

    flagger = RowFlagger(findings, rows.line, rows.image)
    size = 1 if rows.boxes is None else FIELDS_WITH_BOX
    columns = rows.first_column + size * np.arange(TOP_K)
    unknown = rows.given & ~rows.is_known
    message = label_range_message(dataset.classes)
    flagger.flag("label-range", in_any(unknown), message, columns[unknown.argmax(axis=1)])
    if dataset.form is ServerFormat.PLACES:
        flagger.flag("too-few-guesses", rows.count < TOP_K, "(has|have) fewer than five labels.")
    repeats = _repeated_predictions(rows)
    message = "(repeats|repeat) a prediction, which wastes one of the five."
    flagger.flag("repeated-label", in_any(repeats), message, columns[repeats.argmax(axis=1)], size)
    if rows.boxes is not None:
        flag_boxes(flagger, rows.boxes, rows.image, dataset.sizes, rows.given, columns + 1)
        # Check only the top-1 boxes, because lower-ranked ones are often placeholders.
        predicted = np.flatnonzero(rows.count > 0)
        first_boxes = rows.boxes.take((predicted[spread_sample(len(predicted), 5000)], 0))
        findings += check_box_shapes(first_boxes, len(predicted))
    findings += check_placeholders(rows, dataset)
    return rows


def _repeated_predictions(rows: RankedLabels) -> Flags:
    """Return (rows, 5) flags for the predictions that repeat a higher-ranked one in their row.

    In localization, the same label with a different box is a valid strategy and not a repeat.
    """
    repeats = np.zeros(rows.label.shape, bool)
    for later in range(1, TOP_K):
        same = np.ones((len(rows), later), bool)
        for column in (rows.label, *(rows.boxes or ())):
            same &= column[:, :later] == column[:, later, None]
        repeats[:, later] = same.any(axis=1)
    return repeats & (rows.label != NONE)


def _missing_images(rows: RankedLabels, dataset: Dataset) -> list[Finding]:
    images = dataset.images
    if rows.in_order and rows.answers < len(images):
        message = (
            f"The file has {counted(rows.answers, 'line')} for {counted(len(images), 'image')}."
        )
        return [Finding("missing-lines", message, len(images) - rows.answers)]
    missing = np.flatnonzero(np.bincount(rows.image, minlength=len(images)) == 0)
    if not len(missing):
        return []
    message = (
        f"There is no usable prediction for {len(missing):,} of {counted(len(images), 'image')}."
    )
    if not dataset.has_server:
        message += " To score only the others, as for one fold, use --only covered."
    names = [images.names[image] for image in missing.tolist()]
    return [Finding("missing-images", message, len(missing), files=names, images=missing)]
