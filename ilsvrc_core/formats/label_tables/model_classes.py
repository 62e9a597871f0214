"""The classes that a table of predictions shows a model to have, beyond its ground truth's."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.formats.label_tables.columns import Field, fields_of
from ilsvrc_core.formats.label_tables.labels import Labels, classes_of, labels_in
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.raw_table import Lists, RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.arrays import Array, share


def _class_score_fields(fields: Sequence[Field], keys: set[str]) -> dict[str, Field]:
    """Return columns such as prob_cat and prob_dog by class, if each of `keys` has one."""
    scores = [e for e in fields if e.column.words is None and e.hint is not Hint.MEASURE]
    for field in (each for each in scores if each.has_fractions):
        for key in (each for each in keys if each in field.name):
            before, _, after = field.name.rpartition(key)
            pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
            found = {m[1]: each for each in scores if (m := pattern.fullmatch(each.name))}
            if keys <= set(found):
                # Without a prefix or suffix, any other number would pass for a class's score.
                others = {k: e for k, e in found.items() if e.has_fractions and k not in keys}
                own = {key: each for key, each in found.items() if key in keys}
                totals = sum(each.column.values for each in (own | others).values())
                adds_up = share(np.abs(np.asarray(totals) - 1) < 0.03) > 0.9
                is_class = adds_up or before or after or all(map(str.isdecimal, others))
                return {k: e for k, e in found.items() if k in own or (is_class and k in others)}
        break
    return {}


def _stored_scores(table: RawTable) -> Lists | None:
    """Return the (rows, classes) scores of a column that has a list of them in each cell."""
    for name, column in zip(table.names, table.cells.columns, strict=True):
        is_matrix = column is not None and not isinstance(column, Column) and column.ndim == 2
        if is_matrix and "top" not in name.lower() and hint_of(name) in _OF_SCORES:
            assert column is not None and not isinstance(column, Column)
            if column.dtype.kind == "f":
                return column
    return None


_OF_SCORES = (Hint.SCORE, Hint.PREDICTION)


def score_matrix(table: RawTable, gt: Field) -> Array | None:
    """Return the table's (rows, classes) scores, or None if it has none for each class in `gt`."""
    if (stored := _stored_scores(table)) is not None:
        is_whole = len(stored) == len(gt.labels) and stored.shape[1] >= len(gt.values)
        return np.asarray(stored) if is_whole else None
    fields = fields_of(table)
    numbers = set(map(str, range(len(gt.values))))
    found = _class_score_fields(fields, gt.values) or _class_score_fields(fields, numbers)
    return np.stack([e.column.values for e in found.values()], axis=1) if len(found) > 1 else None


def predicted_fields(fields: Sequence[Field], stated: Mapping[int, Role]) -> list[Field]:
    """Return the columns that are stated or named as predicted labels."""
    predicted = [e for e in fields if stated.get(e.at) is Role.LABEL] or [
        e for e in fields if e.hint in (Hint.PREDICTION, Hint.LABEL) and e.at not in stated
    ]
    return [each for each in predicted if each.could_be_labels]


def model_classes(
    table: RawTable, fields: Sequence[Field], stated: Mapping[int, Role], gt: Labels
) -> list[Labels]:
    """Return labels for the classes that are predicted or have scores, but have no ground truth.

    Predicting such a class is a mistake of the model, and not a fault of the file.
    """
    classes = classes_of([gt])
    keys, is_numeric = set(classes.keys), all(e.lstrip("-").isdecimal() for e in classes.keys)
    predicted = predicted_fields(fields, stated)
    found = []
    for field in (each for each in predicted if each.is_numeric == is_numeric):
        labels = labels_in(field, predicted)
        new = {e for e in set(labels.of_row) - keys if e and np.isnan(classes.id_of(e))}
        # Mostly unknown labels are spelled another way, unless a few rows just lack many classes.
        is_small = len(gt.of_row) < 3 * len(keys) and field.hint is Hint.PREDICTION
        if is_small or sum(each in new for each in labels.of_row) <= len(labels.of_row) / 2:
            found.append(labels._replace(of_row=[e for e in new if not e.startswith("-")]))
    with_scores = list(_class_score_fields(fields, keys))
    stored = _stored_scores(table)
    if is_numeric and stored is not None and stored.shape[1] > classes.ids[-1]:
        with_scores = list(map(str, range(stored.shape[1])))
    return [*found, Labels("", [e for e in with_scores if e.isdecimal() or not is_numeric], {})]
