"""Conversion of a raw table to classification predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import TABLE_LAYOUT
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.headers import Hint
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.predictions.arrays import as_column, require_equal_rows
from ilsvrc_core.predictions.class_lists import ClassList
from ilsvrc_core.predictions.columns import Column, PredictionColumns
from ilsvrc_core.predictions.question import question
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role, Roles, column_title, predictions_of
from ilsvrc_core.support.arrays import NONE, positions_among
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.classification.local_sets.label_tables import (
    codes_as_names,
    ids_as_names,
    with_own_roles,
)
from ilsvrc_core.tasks.classification.tables.class_columns import fitting_widths
from ilsvrc_core.tasks.classification.tables.columns import CandidateColumns
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, profiles_of
from ilsvrc_core.tasks.classification.tables.images import (
    could_name_images,
    counts_rows,
    image_column,
    images_named,
    is_row_index,
)
from ilsvrc_core.tasks.classification.tables.long_form import long_table
from ilsvrc_core.tasks.classification.tables.numeric_names import with_names_as_written
from ilsvrc_core.tasks.classification.tables.roles import RoleFinder, with_stated_roles
from ilsvrc_core.tasks.classification.tables.spellings import normalised_column

_CLASS_LISTS = ("classes", "class_names", "label_names", "categories", "vocab")
_PREDICTION_HINTS = (Hint.PREDICTION, Hint.LABEL, Hint.SCORE)
_PER_IMAGE_HINTS = (Hint.IMAGE, *_PREDICTION_HINTS)


def arrange_labels(
    table: RawTable,
    dataset: Dataset,
    dataset_root: DatasetRoot,
    stated: Mapping[int, Role],
    names: Sequence[str],
) -> PredictionColumns | None:
    """Convert a table of labels or class scores to predictions. Return None for other tables.

    `dataset` supplies the classes, and `dataset_root` the splits that the table may be for.
    `stated` has the column roles from `--columns`, and `names` the image names from `--names`.
    """
    if table.source.path and sum(map(is_image_file, table.names)) > 2:
        raise InspectorError(
            f"{table.source.name} has one column per image. Transpose it to one row per image."
        )
    profiles = profiles_of(table, dataset.classes)
    stated = with_own_roles(table, dataset, stated)
    if _has_array_predictions(profiles):
        return None
    columns, class_list = _split_off_class_column(profiles, dataset.classes)
    columns = with_stated_roles(_of_equal_length(columns, table), stated)
    datasets = _candidate_datasets(dataset_root)
    if not dataset.has_server:
        columns = [with_names_as_written(each, table, datasets) for each in columns]
    columns = [_with_ids_as_names(each, dataset_root) for each in columns]
    candidates = _candidate_columns(table, columns, datasets, names)
    if candidates is None:
        if stated:
            raise InspectorError("--columns leaves no column for the predictions.")
        return None
    long = long_table(candidates)
    roles = long.roles if long else RoleFinder(candidates).roles()
    cells = _normalised_cells(table, columns, roles, dataset.classes)
    if class_list := class_list or table.class_list:
        roles = _with_class_list(table, roles, cells, class_list)
    if table.is_plain_text and dataset.has_server and candidates.image is None:
        # One line per image is the evaluation server's own layout, however classes are written.
        roles = replace(roles, has_ambiguous_labels=False)
    predictions = predictions_of(table, roles, cells)
    if long:
        return long.gathered(_without_index(predictions))
    return _with_index_overridden(predictions, columns, candidates.image)


def _with_ids_as_names(column: Profile, dataset_root: DatasetRoot) -> Profile:
    """Read the numbers in a column as names, where a label table has such images or classes."""
    if (
        not dataset_root.datasets[0].has(TABLE_LAYOUT)
        or column.width > 1
        or column.content is not Content.WHOLE_NUMBERS
    ):
        return column
    if not column.is_called_id:
        return replace(column, column=codes_as_names(column.first, column.classes))
    # 0, 1, 2 and so on may only count the rows, which the ground truth decides later.
    if counts_rows(column) and not column.is_stated:
        return column
    return replace(column, column=ids_as_names(column.first, dataset_root))


def _has_array_predictions(profiles: Sequence[Profile]) -> bool:
    """Return whether a prediction column, or every column, has a matrix such as a mask per row."""
    arrays = [each for each in profiles if each.content is Content.ARRAYS]
    return len(arrays) == len(profiles) or any(each.hint in _PREDICTION_HINTS for each in arrays)


def _candidate_columns(
    table: RawTable, columns: list[Profile], datasets: list[Dataset], names: Sequence[str]
) -> CandidateColumns | None:
    """Separate the image column from the possible predictions. None if no column is left."""
    image = next((e for e in columns if e.is_stated and e.hint is Hint.IMAGE), None)
    image = image or image_column([each for each in columns if not each.is_stated], datasets)
    if image and is_row_index(image, columns):
        _require_rising(image, table)
    others = [e for e in columns if e is not image and not is_row_index(e, columns)]
    others = [each for each in others if each.content is not Content.NOTHING]
    if not others:
        return None
    if not names and (image is None or is_row_index(image, columns)):
        _reject_unknown_image_names(table, others)
    row_count = len(others[0])
    given = as_column(None, np.array(names[-row_count:])) if len(names) >= row_count else None
    datasets = _likeliest(datasets, image.words if image else names[:200], row_count)
    return CandidateColumns(table, others, image, given, datasets)


def _reject_unknown_image_names(table: RawTable, columns: Sequence[Profile]) -> None:
    """Raise a question for the user if a column seems to name images outside the dataset."""
    unknown = [e for e in columns if could_name_images(e) and not e.is_stated]
    if unknown and len(columns) > 1:
        reason = (
            f"The values of {column_title(table, unknown[0].at)}, such as "
            f"{unknown[0].words[0][:40]!r}, are not the names of the dataset's images. "
            "If that column is ignored, the rows are assumed to be in the dataset's order."
        )
        raise question(table, reason, {unknown[0].at: Role.IGNORE})


def _normalised_cells(
    table: RawTable, columns: Sequence[Profile], roles: Roles, classes: Classes
) -> list[object]:
    """Return the values of all the table's columns, using the profiled values of `columns`."""
    cells: list[object] = list(table.cells.columns)
    for each in columns:
        cells[each.at] = each.column
    if roles.gt is not None and isinstance(gt := table.cells.columns[roles.gt], Column):
        # Ignore a header such as is_cat: the raw numbers show how the predictions number classes.
        mixes_numbers_and_words = gt.words and gt.source_texts
        if not mixes_numbers_and_words:
            cells[roles.gt] = normalised_column("", gt, classes)
    return cells


def _with_index_overridden(
    predictions: PredictionColumns, columns: Sequence[Profile], image: Profile | None
) -> PredictionColumns:
    """Allow a leading pandas index to be in any order if another column identifies the images."""
    if not image or image is columns[0] or not is_row_index(columns[0], columns):
        return predictions
    if image.words:
        saved = replace(predictions.saved, row_numbers=columns[0].first.values)
        return replace(predictions, saved=saved)
    return _without_index(predictions)


def _without_index(predictions: PredictionColumns) -> PredictionColumns:
    dialect = replace(predictions.saved.dialect, index_column=False)
    return replace(predictions, saved=replace(predictions.saved, dialect=dialect))


def _candidate_datasets(dataset_root: DatasetRoot) -> list[Dataset]:
    """Return the dataset splits that a table may be for."""
    usual = [each.dataset for each in dataset_root.versions if not each.is_last_resort]
    splits = dataset_root.splits(LABELLED_IMAGES)
    return list(dict.fromkeys([*splits, *usual]))


def _likeliest(datasets: list[Dataset], names: Sequence[str], row_count: int) -> list[Dataset]:
    """Return the datasets with the most of `names`, or if none are given, the closest in size."""
    if len(datasets) == 1:
        return datasets
    merits = [
        images_named(names, each) if names else -abs(len(each.images) - row_count)
        for each in datasets
    ]
    best = [each for each, merit in zip(datasets, merits, strict=True) if merit == max(merits)]
    return [each for each in best if each.classes.keys == best[0].classes.keys]


def _split_off_class_column(
    columns: list[Profile], classes: Classes
) -> tuple[list[Profile], ClassList]:
    """Split off a column whose values list the model's classes. The list is empty if none does.

    A list that its key alone identifies was split off earlier, and is in `RawTable.class_list`.
    """
    # If all arrays have the same length, only its name tells a class list from a column.
    are_alike = len(set(map(len, columns))) == 1
    for each in columns:
        is_list = each.width == 1 and len(each) in fitting_widths(classes)
        is_list &= not are_alike or (len(columns) > 2 and each.name in _CLASS_LISTS)
        if is_list and each.hint is not Hint.PREDICTION and _names_classes(each):
            return [e for e in columns if e is not each], dict(enumerate(_as_texts(each)))
    return columns, {}


def _names_classes(column: Profile) -> bool:
    if column.content is not Content.WHOLE_NUMBERS:
        return column.content is Content.CLASS_NAMES
    return set(_as_texts(column)) == set(column.classes.keys)


def _as_texts(column: Profile) -> list[str]:
    """Return a column's cells as text, restoring class keys that were parsed as numbers."""
    key_of_number = {int(key): key for key in column.classes.keys if key.isdecimal()}
    return [str(key_of_number.get(e, e)) for e in column.first.as_written().tolist()]


def _with_class_list(
    table: RawTable, roles: Roles, columns: list[object], class_list: ClassList
) -> Roles:
    """Name the class scores after `class_list`, or turn labels in `columns` to names in place."""
    class_names = list(class_list.values())
    if scores := roles.class_scores:
        if scores.values.shape[1] != len(class_names) or scores.column_names:
            return roles
        return replace(roles, class_scores=replace(scores, column_names=class_names))
    texts, numbers = np.array(class_names, object), np.array(list(class_list))
    of_classes = [*roles.labels, *([] if roles.gt is None else [roles.gt])]
    # Digits that were saved as text are already class names.
    for at in (each for each in of_classes if not _is_digits_as_text(table, each)):
        column = columns[at]
        values = column.as_written() if isinstance(column, Column) else np.asarray(column)
        if values.dtype.kind in "fiu" and NONE not in (place := positions_among(numbers, values)):
            columns[at] = as_column(None, texts[place]) if values.ndim == 1 else texts[place]
    return roles


def _is_digits_as_text(table: RawTable, at: int) -> bool:
    return any(map(str.isdecimal, table.first_words(at)))


def _of_equal_length(columns: list[Profile], table: RawTable) -> list[Profile]:
    """Drop the arrays that do not have one row per image, such as a model's loss history."""
    per_image = [
        e for e in columns if e.hint in _PER_IMAGE_HINTS and e.name.lower() != "classes"
    ] or columns
    with table.source.explaining():
        require_equal_rows({each.name: len(each) for each in per_image})
    return [each for each in columns if len(each) == len(per_image[0])]


def _require_rising(index: Profile, table: RawTable) -> None:
    """Reject an unsorted pandas index, since either it or the row order could be right."""
    with table.source.explaining():
        if not index.words and (np.diff(index.first.values) < 0).any():
            raise InspectorError(
                "The row numbers are out of sequence. Add a column of image names."
            )
