"""Decides which image each number means, where no server prescribes that."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.parts import LEFT_OUT
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.formats.gt_pairs import count_on_objects
from ilsvrc_core.formats.local_boxes.numbering import (
    Numbering,
    boxes_of,
    confident_rows,
    counted_from,
)
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns, Words
from ilsvrc_core.support.arrays import (
    NONE,
    Ints,
    best_of_groups,
)
from ilsvrc_core.support.decisions import Basis, Decision, Topic

# Numbers are taken for positions in the list only if this share of the boxes then fits an object.
_LEAST_FIT = 0.3


def with_image_names(
    table: PredictionColumns, dataset: Dataset
) -> tuple[PredictionColumns, list[Decision]]:
    """Replace the numbers of images by names. Ultralytics writes the name "0042" as 42."""
    at = table.position(ColumnName.IMAGE, 0)
    column, is_number = table.columns[at], ~table.is_word(at)
    words = table.instances.file_names if table.instances else None
    if words and len(words.rows) == len(table) and share_listed(words.sample(), dataset):
        decision = Decision(Topic.IMAGES, "file_name", Basis.FORMAT)
    elif table.unnamed_images or not is_number.any():
        return table, []
    else:
        numbers, which = np.unique(column.values[is_number], return_inverse=True)
        keys = [*dataset.images.keys, *map(key_of, dataset.load(LEFT_OUT))]
        numbering = _image_numbering(table, at, keys, dataset)
        pairs = zip(numbering.of(numbers).tolist(), numbers.tolist(), strict=True)
        texts = [f"id {number:.15g}" if image == NONE else keys[image] for image, number in pairs]
        words = Words(np.flatnonzero(is_number), texts_as_arrow(texts).take(as_arrow(which)))
        words = Words.joined([words, column.words]).in_row_order() if column.words else words
        decision = Decision(Topic.IMAGES, numbering.title, Basis.ASSUMED)
    columns = list(table.columns)
    columns[at] = replace(column, values=np.full(len(table), np.nan), words=words)
    return replace(table, columns=columns), [decision]


def _by_file_names(keys: Sequence[str]) -> Numbering:
    """Return the numbers in the names of images, without any that several images share."""
    plain: dict[int, set[str]] = {}
    joined: dict[int, set[str]] = {}
    for key in keys:
        # Converters drop the underscore of a name such as 2007_000027.
        if (digits := key.replace("_", "")).isdecimal() and len(digits) < 16:
            (plain if digits == key else joined).setdefault(int(digits), set()).add(key)
    position_of = {key: at for at, key in reversed(list(enumerate(keys)))}
    found = {n: position_of[e.pop()] for n, e in (joined | plain).items() if len(e) == 1}
    numbers, positions = np.array([(NONE, NONE), *sorted(found.items())]).T
    return Numbering("the numbers in the file names", numbers, positions)


def _image_numbering(
    table: PredictionColumns, at: int, keys: Sequence[str], dataset: Dataset
) -> Numbering:
    """Return the numbers in the file names, unless positions in the list fit far better."""
    by_names = _by_file_names(keys)
    if not dataset.has_public_gt:
        return by_names
    numbers, score = table.column(at), table.column(table.position(ColumnName.SCORE, 2))
    rows: Ints = table.sample_rows[np.isfinite(numbers[table.sample_rows])]
    if not len(rows):
        return by_names
    rows = confident_rows(table, rows[best_of_groups(numbers[rows], score[rows])])
    orders = [counted_from(first, len(dataset.images), "image") for first in (1, 0)]
    named, *fits = (
        count_on_objects(boxes_of(table, rows), each.of(numbers[rows]), dataset)
        for each in (by_names, *orders)
    )
    # Under the other count each box meets the next image, which shows what luck gives.
    is_clear = max(fits) >= _LEAST_FIT * len(rows) and max(fits) > 2 * max(min(fits), named)
    return orders[fits.index(max(fits))] if is_clear else by_names
