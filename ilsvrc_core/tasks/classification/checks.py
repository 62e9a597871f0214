"""Validating the rows of cls and loc files."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import NONE, Flags, in_any, is_repeat
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.placeholders import check_answers
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.validation.boxes import check_box_shapes, flag_boxes, label_range_message
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger


def validate_labels(written: RankedLabels, dataset: Dataset, findings: Findings) -> RankedLabels:
    """A guess that is no class stays in its place, as a guess that is wrong."""
    wanted = len(dataset.images)
    surplus = written.image >= wanted
    flagger = RowFlagger(findings, written.line, np.where(surplus, NONE, written.image))
    message = (
        f"(is|are) beyond the list's {counted(wanted, 'image')}: the file has {written.answers:,}."
    )
    flagger.flag("extra-lines", surplus, message)
    again = is_repeat(written.image)
    flagger.flag("repeated-image", again, "(answers|answer) an image again. The first counts.", 0)
    rows = written.where(~surplus & ~again)
    if dataset.classes.imagenet_index is not None:
        rows = replace(rows, outside=dataset.classes.outside_index(rows.label * rows.given))
    rows = replace(rows, label=np.where(rows.given, dataset.classes.positions(rows.label), NONE))
    findings += _uncovered(rows, dataset)

    flagger = RowFlagger(findings, rows.line, rows.image)
    size = 1 if rows.boxes is None else 5
    columns = rows.first_column + size * np.arange(TOP_K)
    unknown = rows.given & ~rows.is_known
    message = label_range_message(dataset.classes)
    flagger.flag("label-range", in_any(unknown), message, columns[unknown.argmax(axis=1)])
    if dataset.form is ServerFormat.PLACES:
        flagger.flag("too-few-guesses", rows.count < TOP_K, "(has|have) fewer than five labels.")
    repeats = _repeated_guesses(rows)
    message = "(repeats|repeat) a guess, which wastes one of the five."
    flagger.flag("repeated-label", in_any(repeats), message, columns[repeats.argmax(axis=1)], size)
    if rows.boxes is not None:
        flag_boxes(flagger, rows.boxes, rows.image, dataset.sizes, rows.given, columns + 1)
        # Later guesses are often fillers.
        answered = np.flatnonzero(rows.count > 0)
        first_boxes = rows.boxes.take((answered[spread_sample(len(answered), 5000)], 0))
        findings += check_box_shapes(first_boxes, len(answered))
    findings += check_answers(rows, dataset)
    return rows


def _repeated_guesses(rows: RankedLabels) -> Flags:
    """In loc, one label with different boxes is a fair strategy, and no repeat."""
    repeats = np.zeros(rows.label.shape, bool)
    for later in range(1, TOP_K):
        same = np.ones((len(rows), later), bool)
        for column in (rows.label, *(rows.boxes or ())):
            same &= column[:, :later] == column[:, later, None]
        repeats[:, later] = same.any(axis=1)
    return repeats & (rows.label != NONE)


def _uncovered(rows: RankedLabels, dataset: Dataset) -> list[Finding]:
    images = dataset.images
    if rows.in_order and rows.answers < len(images):
        message = (
            f"The file has {counted(rows.answers, 'line')} for {counted(len(images), 'image')}."
        )
        return [Finding("missing-lines", message, len(images) - rows.answers)]
    missing = np.flatnonzero(np.bincount(rows.image, minlength=len(images)) == 0)
    if not len(missing):
        return []
    message = f"There is no usable answer for {len(missing):,} of {counted(len(images), 'image')}."
    names = [images.names[image] for image in missing.tolist()]
    return [Finding("missing-images", message, len(missing), files=names, images=missing)]
