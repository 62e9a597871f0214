"""Normalising other spellings of classes and probabilities, such as LABEL_3, True or 93%."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.raw_table import Lists

_YES_AND_NO = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}
_WRAPPED_NUMBER = re.compile(r"LABEL_(\d{1,6})|(?:tensor|np\.int\d+)\((\d{1,6})(?:, [^()]*)?\)")
"""Matches transformers' name for an unnamed class, and numbers printed by PyTorch or NumPy."""
_PERCENTAGE = re.compile(r"\d+([.,]\d+)? ?%")
_GAP = re.compile(r"[\s_:.()\[\]=/-]+")
_NEGATION = re.compile(r"(\b|_)(not?|non)(\b|_)", re.IGNORECASE)


def normalised_column(name: str, column: Column | Lists, classes: Classes) -> Column | Lists:
    """Return the column with values such as LABEL_3, True or 93% as numbers or class names.

    With two classes, a `name` such as is_cat says which class the value 1 means.
    """
    if not isinstance(column, Column):
        return _lists_unwrapped(column, classes)
    if column.words is not None:
        column = _words_as_numbers(column, classes)
    if len(classes) != 2:
        return column
    if set(np.unique(column.values)) == {-1, 1} and "-1" not in classes.keys:
        # Support vector machines use the labels -1 and 1.
        column = replace(column, values=column.values.clip(0))
    return _flag_as_names(name, column, classes)


def classes_in_name(name: str, classes: Classes) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield ((prefix, suffix), class name) for each class in a name like p(cat) or cat_logit."""
    gaps = [gap.span() for gap in _GAP.finditer(name)]
    for start in (0, *(end for _, end in gaps[:3])):
        for end in (len(name), *(start for start, _ in gaps[-2:])):
            word = name[start:end]
            # A number could follow any class numbering, so it does not count as a name.
            is_number = word.isdecimal() and name[:start].lower() != "is_"
            if word and not is_number and not np.isnan(classes.id_of(word)):
                yield (name[:start], name[end:]), word


def negative_and_positive_class(name: str, classes: Classes) -> list[str]:
    """Return two class keys, with the one that a column name such as is_cat refers to last.

    Return an empty list unless the name refers to exactly one of the two classes.
    """
    found = sorted(classes_in_name(name, classes), key=lambda each: len(each[1]))
    # Prefer the longest name, since "no mask" also contains "mask".
    found = [each for each in found if each[1] == found[-1][1] or each[1] not in found[-1][1]]
    named = {classes.id_of(word) for _, word in found}
    if len(named) != 1 or not np.isfinite(class_id := named.pop()):
        return []
    is_negated = bool(_NEGATION.search(found[0][0][0]))
    return sorted(classes.keys, key=lambda key: (classes.id_of(key) == class_id) != is_negated)


def one_hot_numbers(column: Lists, class_count: int) -> Column | None:
    """Return the class numbers, from 0, if every row is one-hot, and otherwise None."""
    if column.shape[1:] != (class_count,):
        return None
    numbers = []
    for block in row_blocks(column):
        is_one_hot = block.dtype.kind in "fiub" and (np.count_nonzero(block, axis=1) == 1).all()
        if not is_one_hot or (block.max(axis=1) != 1).any():
            return None
        numbers.append(block.argmax(axis=1))
    return as_column(None, np.concatenate(numbers))


def _number_of(word: str, classes: Classes) -> float:
    if not np.isnan(classes.id_of(word)):
        return np.nan
    if wrapped := _WRAPPED_NUMBER.fullmatch(word):
        return float(wrapped[1] or wrapped[2])
    if _PERCENTAGE.fullmatch(word):
        return float(word[:-1].replace(",", ".")) / 100
    # `probability > 0.5` is saved as True and False.
    return _YES_AND_NO.get(word.lower(), np.nan) if len(classes) == 2 else np.nan


def _words_as_numbers(column: Column, classes: Classes) -> Column:
    assert column.words is not None
    if np.isnan([_number_of(word, classes) for word in column.words.sample(20)]).any():
        return column
    values = column.translated(lambda word: _number_of(word, classes), column.values)
    return replace(column, values=values, words=None)


def _lists_unwrapped(lists: Lists, classes: Classes) -> Lists:
    if lists.dtype.kind != "U" or lists.ndim != 2 or not lists.size:
        return lists
    words = np.asarray(lists)
    if np.isnan(_number_of(str(words[0, 0]), classes)):
        return lists
    distinct, places = np.unique(words, return_inverse=True)
    numbers = np.array([_number_of(word, classes) for word in distinct.tolist()])
    return lists if np.isnan(numbers).any() else numbers[places].reshape(words.shape)


def _flag_as_names(name: str, column: Column, classes: Classes) -> Column:
    """Convert a 0/1 column such as is_cat to class names: 1 is cat, whatever its class number."""
    keys = negative_and_positive_class(name, classes)
    if not keys or not np.isin(column.values, (0, 1)).all():
        return column
    names = np.array(keys, object)[column.values.astype(int)]
    return replace(as_column(None, names), field=column.field)
