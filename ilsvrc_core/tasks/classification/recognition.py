"""Recognition of classification predictions (labels) and localization ones (labels and boxes)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES, OWN_COLUMNS
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.headers import Hint, has_shape_columns, hint_of
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.predictions.text_file import MOST_FIELDS
from ilsvrc_core.tasks.benchmark import Fit, Recogniser
from ilsvrc_core.tasks.classification.rows import FIELDS_WITH_BOX, TOP_K
from ilsvrc_core.tasks.classification.tables.contents import Content, profiles_of
from ilsvrc_core.tasks.classification.tables.spellings import classes_in_name


def _fit(predictions: PredictionColumns, dataset_root: DatasetRoot, *, with_boxes: bool) -> Fit:
    from ilsvrc_core.tasks.classification.fit import RowShape, row_shape

    if ColumnName.MASK in predictions.names:
        return Fit.IMPOSSIBLE
    if predictions.class_scores:
        return Fit.IMPOSSIBLE if with_boxes else Fit.POSSIBLE
    shape = RowShape.WITH_BOXES if with_boxes else RowShape.LABELS
    return Fit.POSSIBLE if shape in row_shape(predictions, dataset_root) else Fit.UNLIKELY


def _arrange(
    table: RawTable,
    dataset_root: DatasetRoot,
    stated: Mapping[int, Role],
    names: Sequence[str],
    fits_only_labels: Callable[[], bool],
) -> PredictionColumns | None:
    dataset = dataset_root.any_split(LABELLED_IMAGES)
    if dataset is None or not _is_of_labels(table, dataset, dataset_root, stated, fits_only_labels):
        return None
    from ilsvrc_core.tasks.classification.tables.arranging import arrange_labels

    return arrange_labels(table, dataset, dataset_root, stated, names)


def _is_of_labels(
    table: RawTable,
    dataset: Dataset,
    dataset_root: DatasetRoot,
    stated: Mapping[int, Role],
    fits_only_labels: Callable[[], bool],
) -> bool:
    """Return whether a table has no boxes or masks and is not in an official format.

    `stated` has the column roles from `--columns`. The cheap heuristics come first: the header, the
    number of columns and the first rows. Only numbers that could be boxes are left to
    `fits_only_labels`, which returns whether no other task fits the table as well.
    """
    classes, width = dataset.classes, len(table.names)
    if dataset.has(OWN_COLUMNS):
        return True
    if has_shape_columns([e for e in table.names if not (e and _is_named_for_class(e, dataset))]):
        return False
    if width > MOST_FIELDS or stated:
        return True
    has_boxes = dataset.has(GT_BOXES) or any(
        e.kind != LABELLED_IMAGES for e in dataset_root.datasets
    )
    if 0 <= width - len(classes) <= 2 and (not has_boxes or len(classes) > FIELDS_WITH_BOX):
        profiles = profiles_of(table, classes)
        if sum(each.content is Content.FRACTIONS for each in profiles) == len(classes):
            return True
    if table.is_plain_text and dataset.has_server and _is_official(table, dataset):
        return False
    hints = {hint_of(name) for name in table.names}
    if width < FIELDS_WITH_BOX or hints & {Hint.PREDICTION, Hint.GROUND_TRUTH}:
        return True
    if has_boxes:
        return fits_only_labels()
    has_words = any(table.first_words(at) for at in range(width))
    return has_words or any(table.names) or 0 <= width - len(classes) <= 3 or fits_only_labels()


def _is_named_for_class(name: str, dataset: Dataset) -> bool:
    """Return whether a column is named after a class, which may be called "mask" or "box".

    With two classes, a name that contains a class, such as pred_mask, is a binary prediction.
    """
    classes = dataset.classes
    return not np.isnan(classes.id_of(name)) or (
        len(classes) == 2 and any(classes_in_name(name, classes))
    )


def _is_official(table: RawTable, dataset: Dataset) -> bool:
    """Return whether plain text has the evaluation server's columns, and needs no rearranging."""
    if not table.names or not table.first_words(0):
        return True
    if dataset.form is ServerFormat.PLACES:
        return len(table.names) > TOP_K
    return dataset.form is ServerFormat.TINY and bool(table.first_words(1))


# Any row of numbers could be labels, so these never fit as well as another task's own format.
LABELS = Recogniser(partial(_fit, with_boxes=False), Fit.POSSIBLE, arrange=_arrange)
LABELS_WITH_BOXES = Recogniser(partial(_fit, with_boxes=True), Fit.POSSIBLE)
