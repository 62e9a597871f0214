"""Writing classification and localization predictions in the formats of the evaluation servers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.classes import imagenet
from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import GT_LABELS, KAGGLE_ORDER
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.files.lines import joined_fields, joined_groups, numbers_as_text
from ilsvrc_core.formats.output import CopyRequest, Draft, Obstacle, OutputFormat, RepairOption
from ilsvrc_core.formats.text_output import text_format
from ilsvrc_core.support.arrays import NONE, Ints, take_or
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.tasks.classification.local_sets.numberings import numbering_of_ids
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.validation.fields import KAGGLE_HEADER


def _picked(texts: Any, positions: Ints) -> Any:
    return texts_as_arrow(texts).take(as_arrow(positions))


def _lines(form: ServerFormat, rows: RankedLabels, dataset: Dataset) -> Any:
    """Return an Arrow array with each validated row as a line in the format `form`."""
    label = rows.label[rows.given]
    if form is ServerFormat.TINY:
        fields = _picked(dataset.classes.keys, label)
    elif rows.outside is not None and (rows.outside != NONE).any():
        index = take_or(np.asarray(dataset.classes.imagenet_index), label, NONE)
        fields = _picked(imagenet().keys, np.maximum(index, rows.outside[rows.given]))
    elif form is ServerFormat.KAGGLE:
        fields = numbers_as_text(np.argsort(dataset.load(KAGGLE_ORDER))[label] + 1)
    else:
        fields = numbers_as_text(dataset.classes.ids[label])
    if rows.boxes is not None:
        fields = joined_fields(fields, *map(numbers_as_text, rows.boxes.take(rows.given)))
    # Use commas for class folders, the only datasets whose names may contain spaces.
    gap = "," if form is ServerFormat.NO_SERVER else " "
    predictions = joined_groups(fields, rows.count, gap)
    if form is ServerFormat.ILSVRC:
        return predictions
    if form is ServerFormat.KAGGLE:
        return joined_fields(_picked(dataset.images.keys, rows.image), predictions, by=",")
    return joined_fields(_picked(dataset.images.names, rows.image), predictions, by=gap)


LABEL_FORMATS = {
    ServerFormat.ILSVRC: replace(
        text_format("ilsvrc", "the ILSVRC format", partial(_lines, ServerFormat.ILSVRC)),
        in_list_order=True,
    ),
    ServerFormat.KAGGLE: text_format(
        "kaggle",
        "Kaggle's CSV format",
        partial(_lines, ServerFormat.KAGGLE),
        suffix=".csv",
        header=",".join(KAGGLE_HEADER) + "\n",
    ),
    ServerFormat.PLACES: text_format(
        "places", "the Places format", partial(_lines, ServerFormat.PLACES)
    ),
    ServerFormat.NO_SERVER: replace(
        text_format(
            "names",
            "CSV, with each image's path and labels",
            partial(_lines, ServerFormat.NO_SERVER),
            suffix=".csv",
        ),
        assume=numbering_of_ids,
    ),
    ServerFormat.TINY: text_format(
        "tiny", "the Tiny ImageNet format", partial(_lines, ServerFormat.TINY)
    ),
}


def _quoted(texts: Sequence[str]) -> list[str]:
    return ['"' + text.replace('"', '""') + '"' for text in texts]


def _lines_with_gt(rows: RankedLabels, dataset: Dataset) -> Any:
    keys = _quoted(dataset.classes.keys)
    return joined_fields(
        _picked(_quoted(dataset.images.names), rows.image),
        _picked(keys, dataset.load(GT_LABELS)[rows.image]),
        joined_groups(_picked(keys, rows.label[rows.given]), rows.count, ","),
        by=",",
    )


def format_with_gt(written: RankedLabels) -> OutputFormat[RankedLabels]:
    """Return a format that keeps the ground-truth column, so that the copy opens by itself too."""
    ranks = range(1, written.count.max(initial=1) + 1)
    header = ",".join(["image", "ground_truth", *(f"pred_{rank}" for rank in ranks)]) + "\n"
    title = "CSV, with each image's path, ground truth and labels"
    return text_format("names", title, _lines_with_gt, suffix=".csv", header=header)


def draft_of_labels(
    rows: RankedLabels, dataset: Dataset, request: CopyRequest[RankedLabels]
) -> Draft[RankedLabels]:
    """Prepare the rows for a corrected copy of the file, in the order that its format needs.

    Missing images get placeholders if the user asked for them or if later lines would shift.
    """
    in_list_order, image_count = request.form.in_list_order, len(dataset.images)
    fills = RepairOption.FILL_MISSING in request.options
    predictions = _without_unknown_labels(rows)
    predictions = predictions.where(predictions.count > 0) if in_list_order else predictions
    obstacles, changes = [], []
    surplus = rows.answers - image_count if rows.in_order else 0
    if (surplus > 0 or (surplus and fills)) and not request.is_in_step:
        reason = (
            f"The file has {counted(rows.answers, 'line')} for {counted(image_count, 'image')}, "
            "and it is not clear where lines are missing or extra."
        )
        obstacles.append(Obstacle(reason))
    missing = np.setdiff1d(np.arange(image_count), predictions.image)
    offers = when(len(missing), [RepairOption.FILL_MISSING])
    if not fills:
        # If line order identifies the images, a gap would shift all later lines.
        reach = rows.answers if rows.in_order else predictions.image.max(initial=0)
        missing = missing[(missing < reach) & in_list_order]
        if len(missing) and not rows.in_order:
            reason = (
                f"{counted(len(missing), 'image')} in the middle of the list would have no line."
            )
            obstacles.append(Obstacle(reason, RepairOption.FILL_MISSING))
            missing = missing[:0]
    if len(missing) and (fills or RepairOption.DROP_BAD_ROWS in request.options):
        why = when(not fills, ", so that later lines do not shift")
        changes.append(f"Filled: {counted(len(missing), 'image')} got a placeholder label{why}.")
    whole = _with_placeholders(predictions, missing, dataset) if len(missing) else predictions
    whole = whole.take(np.argsort(whole.image, kind="stable")) if in_list_order else whole
    return Draft(whole, predictions, changes, offers, obstacles)


def _without_unknown_labels(rows: RankedLabels) -> RankedLabels:
    """Remove unknown labels, moving later ones up. Drop the rows that lose all their labels."""
    known = rows.is_known
    compact = rows.reordered(np.argsort(~known, axis=1, kind="stable"))
    compact = replace(compact, count=known.sum(axis=1))
    return compact.where((compact.count > 0) | (rows.count == 0))


def _with_placeholders(rows: RankedLabels, images: Ints, dataset: Dataset) -> RankedLabels:
    """Append rows for `images` that predict the first class, or the first five for Places."""
    shape = len(images), TOP_K
    count = TOP_K if dataset.form is ServerFormat.PLACES else 1
    return replace(
        rows,
        image=np.append(rows.image, images),
        confidence=None,
        binary_score=None,
        outside=None if rows.outside is None else np.vstack([rows.outside, np.full(shape, NONE)]),
        label=np.vstack([rows.label, np.broadcast_to(np.arange(TOP_K), shape)]),
        count=np.append(rows.count, np.full(len(images), count)),
        line=np.append(rows.line, np.zeros(len(images), np.int32)),
        boxes=rows.boxes and Boxes(*(np.vstack([side, np.zeros(shape)]) for side in rows.boxes)),
    )
