"""Turn the labels in a table's columns into classes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import Classes, classes_of_wnids
from ilsvrc_core.files.lists import WNID
from ilsvrc_core.formats.label_tables.columns import Field
from ilsvrc_core.predictions.roles import column_title

_FAR_COMMONER = 5
_ONE_HOT_PREFIX = re.compile(r"^(label|class|target|category|is)_", re.IGNORECASE)


class Labels(NamedTuple):
    """One label for each row of a table."""

    title: str
    """The columns that the labels come from, for messages."""
    of_row: Sequence[str]
    """Each row's class key, or "" if it has no label."""
    names: Mapping[str, str]
    """Class names by key, where the table has both numbers and names."""
    listed: Sequence[str] = ()
    """The class keys in the order of the table's columns, if it has a column for each."""
    respelled: Sequence[int] = ()
    """The rows whose label was a rare spelling of a commoner one, such as "Cat" for "cat"."""
    columns: Sequence[Field] = ()
    """The columns that give the labels. There may be one for each class, or several that agree."""


def labels_in(field: Field, others: Sequence[Field] = (), *, has_minus_one: bool = False) -> Labels:
    """Read a column of labels. One of `others` may give the same classes by number or by name.

    `has_minus_one` means that -1 is known to be a class.
    """
    twins = (e for e in others if e.is_numeric != field.is_numeric and e.says_the_same_as(field))
    columns = [field, *(e for e in others if e is not field and e.says_the_same_as(field))]
    names = {}
    if twin := next(twins, None):
        field, named = (field, twin) if field.is_numeric else (twin, field)
        names = {key: name for key, name in zip(field.labels, named.labels, strict=True) if name}
    title = column_title(field.table, field.at)
    if field.values == {"-1", "1"}:
        # These are the two classes of a support vector machine.
        keys = ["0" if label == "-1" else label for label in field.labels]
        return Labels(
            title, keys, {"0": names.get("-1", "-1"), "1": names.get("1", "1")}, columns=columns
        )
    # Otherwise -1 is the usual mark of an image without a label.
    usual = _usual_spellings(field.labels) | ({} if has_minus_one else {"-1": ""})
    respelled = [row for row, label in enumerate(field.labels) if usual.get(label)]
    return Labels(
        title, [usual.get(e, e) for e in field.labels], names, respelled=respelled, columns=columns
    )


def _usual_spellings(labels: Sequence[str]) -> dict[str, str]:
    """Map each label that differs only in case from a far commoner one to that one."""
    counts, commonest, usual = Counter(labels), dict[str, str](), {}
    for label, count in counts.most_common():
        first = commonest.setdefault(label.casefold(), label)
        # Single letters are classes of their own in datasets of handwriting.
        if len(label) > 1 and counts[first] >= _FAR_COMMONER * count:
            usual[label] = first
    return usual


def one_hot_labels(fields: Sequence[Field]) -> Labels:
    """Read a column of 0 and 1 for each class. A row without exactly one 1 has no label."""
    keys = [each.name for each in fields]
    if all(map(_ONE_HOT_PREFIX.match, keys)):
        keys = [_ONE_HOT_PREFIX.sub("", key) for key in keys]
    flags = np.stack([each.column.values == 1 for each in fields], axis=1)
    of_row = np.where(flags.sum(axis=1) == 1, np.array(keys)[flags.argmax(axis=1)], "")
    return Labels(
        f"{fields[0].name} to {fields[-1].name}", of_row.tolist(), {}, keys, columns=fields
    )


def classes_of(all_labels: Iterable[Labels]) -> Classes:
    """Return the classes that occur in any of these columns.

    A label that is a number is its class's id. Other classes count from 0, in the order of their
    one-hot columns, or else sorted as text, as scikit-learn's LabelEncoder numbers them.
    """
    listed: dict[str, None] = {}
    found: set[str] = set()
    names: dict[str, str] = {}
    for each in all_labels:
        listed |= dict.fromkeys(each.listed)
        found.update(each.of_row)
        names = {**each.names, **names}
    keys = [*listed, *sorted(found - {"", *listed})]
    ids = np.arange(len(keys))
    if all(re.fullmatch(WNID, key) for key in keys):
        return classes_of_wnids(keys, {}, ids)
    if all(re.fullmatch(r"\d{1,18}", key, re.ASCII) for key in keys):
        keys.sort(key=int)
        # Larger numbers, such as product codes, are only names.
        ids = np.array(list(map(int, keys))) if len(keys[-1]) < 7 else ids
    elif all(re.fullmatch(r"-?\d{1,18}", key, re.ASCII) for key in keys):
        # No class id is negative, so these are names too.
        keys.sort(key=int)
    return Classes([names.get(key, key) for key in keys], keys, ids)
