"""From a table as it was saved to a classifier's submission."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.headers import Hint
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.columns import Column, PredictionColumns
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role, Roles, column_title, predictions_of
from ilsvrc_core.support.arrays import NONE, positions_among
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.classification.tables.class_columns import fitting_widths
from ilsvrc_core.tasks.classification.tables.columns import Columns
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, profiles_of
from ilsvrc_core.tasks.classification.tables.images import (
    could_name_images,
    image_column,
    images_named,
    is_row_index,
)
from ilsvrc_core.tasks.classification.tables.long_form import long_table
from ilsvrc_core.tasks.classification.tables.question import question
from ilsvrc_core.tasks.classification.tables.roles import RoleFinder, with_stated_roles
from ilsvrc_core.tasks.classification.tables.spellings import normalised_column

_CLASS_LISTS = ("classes", "class_names", "label_names", "categories", "vocab")
_TELLING = (Hint.IMAGE, Hint.PREDICTION, Hint.LABEL, Hint.SCORE)


def arrange_labels(
    table: RawTable,
    dataset: Dataset,
    dataset_root: DatasetRoot,
    stated: Mapping[int, Role],
    names: Sequence[str],
) -> PredictionColumns | None:
    """The submission that a table of labels or class scores holds. None for any other table."""
    if table.source.path and sum(map(is_image_file, table.names)) > 2:
        raise InspectorError(
            f"{table.source.name} has a column for each image. Transpose it, to a row for each."
        )
    profiles = profiles_of(table, dataset.classes)
    if any(e.content is Content.ARRAYS and e.hint in _TELLING[1:] for e in profiles) or all(
        each.content is Content.ARRAYS for each in profiles
    ):
        return None
    class_list = _class_list(profiles, dataset.classes)
    columns = _of_equal_length([each for each in profiles if each is not class_list], table)
    columns = with_stated_roles(columns, stated)
    datasets = _candidates(dataset_root)
    image = next((e for e in columns if e.is_stated and e.hint is Hint.IMAGE), None)
    image = image or image_column([each for each in columns if not each.is_stated], datasets)
    if image and is_row_index(image, columns):
        _require_rising(image, table)
    others = [e for e in columns if e is not image and not is_row_index(e, columns)]
    others = [each for each in others if each.content is not Content.NOTHING]
    if not others and stated:
        raise InspectorError("--columns leaves no column for the predictions.")
    if not others:
        return None
    strange = [e for e in others if could_name_images(e) and not e.is_stated and len(others) > 1]
    if strange and not names and (image is None or is_row_index(image, columns)):
        reason = (
            f"The values of {column_title(table, strange[0].at)}, such as "
            f"{strange[0].words[0][:40]!r}, are not the names of the dataset's images. "
            "If that column is ignored, the rows are taken in the dataset's order."
        )
        raise question(table, reason, {strange[0].at: Role.IGNORE})
    row_count = len(others[0])
    given = as_column(None, np.array(names[-row_count:])) if len(names) >= row_count else None
    datasets = _likeliest(datasets, image.words if image else names[:200], row_count)
    beside_dataset = Columns(table, others, image, given, datasets)
    long = long_table(beside_dataset)
    roles = long.roles if long else RoleFinder(beside_dataset).roles()
    own: list[object] = list(table.cells.columns)
    for each in columns:
        own[each.at] = each.column
    if roles.gt is not None and isinstance(gt := table.cells.columns[roles.gt], Column):
        # Under is_cat, its numbers show what the predictions' numbers stand for.
        own[roles.gt] = normalised_column("", gt, dataset.classes)
    if class_names := dict(enumerate(_as_texts(class_list))) if class_list else table.class_list:
        roles = _with_class_list(table, roles, own, class_names)
    if table.is_plain_text and dataset.has_server and image is None:
        # A line for each image is the server's own layout, whatever it calls the classes.
        roles = replace(roles, has_ambiguous_labels=False)
    predictions = predictions_of(table, roles, own)
    if long:
        saved = replace(predictions.saved, dialect=_without_index(predictions))
        return long.gathered(replace(predictions, saved=saved))
    if not image or image is columns[0] or not is_row_index(columns[0], columns):
        return predictions
    # The rows say which image they are about, so pandas' numbers may come in any order.
    saved = predictions.saved
    if image.words:
        return replace(predictions, saved=replace(saved, row_numbers=columns[0].first.values))
    return replace(predictions, saved=replace(saved, dialect=_without_index(predictions)))


def _without_index(predictions: PredictionColumns) -> Dialect:
    return replace(predictions.saved.dialect, index_column=False)


def _candidates(dataset_root: DatasetRoot) -> list[Dataset]:
    """The splits that a table may be for."""
    usual = [each.dataset for each in dataset_root.versions if not each.is_last_resort]
    splits = dataset_root.splits(LABELLED_IMAGES)
    return list(dict.fromkeys([*splits, *usual]))


def _likeliest(datasets: list[Dataset], names: Sequence[str], row_count: int) -> list[Dataset]:
    """Those that have most of these images; or without names, about as many as there are rows."""
    if len(datasets) == 1:
        return datasets
    merits = [
        images_named(names, each) if names else -abs(len(each.images) - row_count)
        for each in datasets
    ]
    best = [each for each, merit in zip(datasets, merits, strict=True) if merit == max(merits)]
    return [each for each in best if each.classes.keys == best[0].classes.keys]


def _class_list(columns: Sequence[Profile], classes: Classes) -> Profile | None:
    """An array that names the model's classes, beside the arrays that have a row for each image."""
    # With one image in each class, only its name tells it from a column.
    are_alike = len(set(map(len, columns))) == 1
    for each in columns:
        is_list = each.width == 1 and len(each) in fitting_widths(classes)
        is_list &= not are_alike or (len(columns) > 2 and each.name in _CLASS_LISTS)
        if is_list and each.hint is not Hint.PREDICTION and _names_classes(each):
            return each
    return None


def _names_classes(column: Profile) -> bool:
    if column.content is not Content.WHOLE_NUMBERS:
        return column.content is Content.CLASS_NAMES
    return set(_as_texts(column)) == set(column.classes.keys)


def _as_texts(column: Profile) -> list[str]:
    """Its cells, of which those that spell numbers were read as such."""
    key_of_number = {int(key): key for key in column.classes.keys if key.isdecimal()}
    return [str(key_of_number.get(e, e)) for e in column.first.as_written().tolist()]


def _with_class_list(
    table: RawTable, roles: Roles, columns: list[object], class_list: Mapping[int, str]
) -> Roles:
    """Name the classes of scores by the list. In `columns`, labels are replaced by their names."""
    class_names = list(class_list.values())
    if scores := roles.class_scores:
        is_fit = scores.values.shape[1] == len(class_names) and not scores.column_names
        return replace(
            roles,
            class_scores=replace(
                scores, column_names=class_names if is_fit else scores.column_names
            ),
        )
    texts, numbers = np.array(class_names, object), np.array(list(class_list))
    of_classes = [*roles.labels, *([] if roles.gt is None else [roles.gt])]
    # Digits that were saved as text are names already.
    for at in (each for each in of_classes if not _is_digits_as_text(table, each)):
        own = columns[at]
        values = own.as_written() if isinstance(own, Column) else np.asarray(own)
        if values.dtype.kind in "fiu" and NONE not in (place := positions_among(numbers, values)):
            columns[at] = as_column(None, texts[place]) if values.ndim == 1 else texts[place]
    return roles


def _is_digits_as_text(table: RawTable, at: int) -> bool:
    return any(map(str.isdecimal, table.first_words(at)))


def _of_equal_length(columns: list[Profile], table: RawTable) -> list[Profile]:
    """Without the arrays that have no row for each image, such as a model's history of losses."""
    telling = [e for e in columns if e.hint in _TELLING and e.name.lower() != "classes"] or columns
    with table.source.explaining():
        if len({len(each) for each in telling}) > 1:
            found = listed([f"{each.name} has {len(each):,}" for each in telling])
            raise InspectorError(f"The arrays must have the same number of rows, but {found}.")
        if not telling:
            raise InspectorError("There are no rows.")
    row_count = Counter(map(len, telling)).most_common(1)[0][0]
    return [each for each in columns if len(each) == row_count]


def _require_rising(index: Profile, table: RawTable) -> None:
    """pandas keeps its row numbers through a sort, so either they or the order may be right."""
    with table.source.explaining():
        if not index.words and (np.diff(index.first.values) < 0).any():
            raise InspectorError("The rows' numbers are out of sequence. Add their images' names.")
