"""Heuristics that tell a row of five labels from a row of one label and a box."""

from enum import Flag, auto

import numpy as np

from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import Floats, in_any, share
from ilsvrc_core.tasks.classification.reading import LabelColumns
from ilsvrc_core.tasks.classification.rows import FIELDS_WITH_BOX
from ilsvrc_core.validation.boxes import MORE_THAN_LABELS, share_in_order

_MOSTLY = 0.6
_NEARLY_ALWAYS = 0.8

_ENOUGH_ROWS = 20
_SMALLEST_USUAL_SIDE = 8


class RowShape(Flag):
    """What a row of predictions could hold: only labels, or labels with boxes."""

    LABELS = auto()
    WITH_BOXES = auto()


def row_shape(predictions: PredictionColumns, dataset_root: DatasetRoot) -> RowShape:
    """Return whether the rows hold only labels, labels with boxes, or possibly either.

    Other tasks are not considered, since any row of numbers or names could be labels.
    """
    if ColumnName.LABEL in predictions.names:
        return RowShape.WITH_BOXES if ColumnName.XMIN in predictions.names else RowShape.LABELS
    dataset = dataset_root.any_split(LABELLED_IMAGES)
    if dataset is None:
        # This result is only used to tell the user which task the dataset lacks.
        return RowShape.LABELS if predictions.usual_width < 7 else RowShape.WITH_BOXES
    layout = LabelColumns.of(predictions, dataset.classes)
    table, first = layout.table, int(layout.is_named)
    widths = table.width[table.sample_rows].astype(np.intp) - first
    widths = widths[widths > 0]
    if share(widths % FIELDS_WITH_BOX == 0) < _MOSTLY or table.is_mostly_words(first + 1):
        return RowShape.LABELS
    has_groups = share(widths > FIELDS_WITH_BOX) > 0.5
    rows = table.sample_rows[table.width[table.sample_rows] >= first + FIELDS_WITH_BOX]
    columns = np.nan_to_num([table.column(first + each)[rows] for each in range(FIELDS_WITH_BOX)])
    label, corners = columns[0].clip(-1e9, 1e9), columns[1:].clip(-1e9, 1e9)
    highest_id = max(len(dataset.classes), int(dataset.classes.ids[-1]))
    if not dataset.has(GT_BOXES):
        # Without ground-truth boxes, ten numbers are ten labels unless that is impossible.
        is_boxes = has_groups and _cannot_be_labels(label, corners, highest_id)
        return RowShape.WITH_BOXES if is_boxes else RowShape.LABELS
    if table.is_mostly_words(first) or _cannot_be_labels(label, corners, highest_id):
        return RowShape.WITH_BOXES
    in_order = share_in_order(table, first + 1)
    could_be_boxes = _could_be_boxes(label, corners)
    if could_be_boxes and (in_order > _NEARLY_ALWAYS or _columns_differ(label, corners)):
        return RowShape.WITH_BOXES
    if has_groups:
        return (
            RowShape.WITH_BOXES
            if share(widths > 2 * FIELDS_WITH_BOX) > 0.5 or in_order > MORE_THAN_LABELS
            else RowShape.LABELS
        )
    return (
        RowShape.LABELS | RowShape.WITH_BOXES
        if could_be_boxes and in_order > _MOSTLY
        else RowShape.LABELS
    )


def _cannot_be_labels(label: Floats, corners: Floats, highest_id: int) -> bool:
    is_not_label = (corners % 1 != 0) | (corners > highest_id + 1) | (corners < 0)
    is_placeholder = (corners[0] == corners[1]) & (corners[2] == corners[3]) & (corners[0] != label)
    return share(in_any(is_not_label.T) | is_placeholder) > 0.3


def _could_be_boxes(label: Floats, corners: Floats) -> bool:
    """Return whether (4, rows) `corners` look like boxes, and not like sorted labels.

    Sorted labels and placeholders such as 1 2 3 4 also have xmin < xmax and ymin < ymax.
    """
    is_sorted = share(~in_any(np.diff([label, *corners], axis=0).T <= 0)) > _NEARLY_ALWAYS
    has_extent = np.median(np.abs(corners[2:] - corners[:2])) >= _SMALLEST_USUAL_SIDE
    return bool(has_extent) and not (is_sorted and len(label) > _ENOUGH_ROWS)


def _columns_differ(label: Floats, corners: Floats) -> bool:
    """Return whether the columns differ in distribution, as those of boxes do but not of labels."""
    if len(label) <= _ENOUGH_ROWS or not np.ptp(corners, axis=1).all():
        return False
    starts_low = np.median(corners[:2]) < 0.6 * np.median(corners[2:])
    return bool(starts_low or np.quantile(corners, 0.9) < 0.7 * np.quantile(label, 0.9))
