"""Divide a table's rows into splits, each of which is a version of the ground truth."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.formats.label_tables.labels import Labels
from ilsvrc_core.support.wording import when

_WHOLE_TABLE = "all"


class TableSplit(NamedTuple):
    """The rows of one split."""

    written: str
    """The split's name in the table, or "" if the table has no such column."""
    name: str
    """The split's usual name, such as "val" for "valid"."""
    rows: list[int]

    @property
    def is_last_resort(self) -> bool:
        """Whether the split has training rows, which are rarely meant to be scored."""
        return self.name in ("train", _WHOLE_TABLE)


def splits_of(of_row: Sequence[str], labels: Labels, default: str = "") -> Iterator[TableSplit]:
    """Yield each split that has labels, validation first, and the whole table if there are several.

    `of_row` has each row's split, or is empty. The table is then one split, called `default`.
    """
    rows_by_split: dict[str, list[int]] = defaultdict(list)
    for row, split in enumerate(of_row):
        rows_by_split[split].append(row)
    rows_by_split.pop("", None)
    if len(rows_by_split) != 1:
        rows_by_split[when(rows_by_split, _WHOLE_TABLE)] = list(range(len(labels.of_row)))
    for split in sorted(rows_by_split, key=lambda name: usual_split_name(name) != "val"):
        if any(labels.of_row[row] for row in rows_by_split[split]):
            name = usual_split_name(split) or split or default or "val"
            yield TableSplit(split, name, rows_by_split[split])
