"""Decides what the numbers of images and classes mean, where no server prescribes that."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.parts import LEFT_OUT
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.formats.coco.ids import positions_by_coco_id
from ilsvrc_core.formats.gt_pairs import count_on_objects, pairs_with_objects
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.columns import CORNER_NAMES, ColumnName, PredictionColumns, Words
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Ints,
    best_of_groups,
    positions_among,
    share,
    take_or,
)
from ilsvrc_core.support.decisions import Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

CLASS_ORDER = "class-order"
_FIRSTS = ("zero", "one")
_SAMPLE_ROWS = 2000
_STRAY_SHARE = 0.1
# Numbers are taken for positions in the list only if this share of the boxes then fits an object.
_LEAST_FIT = 0.3


class _Numbering(NamedTuple):
    title: str
    numbers: Ints
    """The number that stands for each of `positions`."""
    positions: Ints

    def of(self, values: Array) -> Ints:
        """Return the position that each number stands for, or NONE."""
        return take_or(self.positions, positions_among(self.numbers, values), NONE)


def _counted_from(first: int, count: int, what: str) -> _Numbering:
    positions = np.arange(count)
    return _Numbering(f"positions in the {what} list, from {first}", positions + first, positions)


def _confident_rows(table: PredictionColumns, rows: Ints) -> Ints:
    confidence = table.column(table.position(ColumnName.SCORE, 2))[rows]
    return rows[np.argsort(-confidence, kind="stable")[:_SAMPLE_ROWS]]


def _boxes(table: PredictionColumns, rows: Ints) -> Boxes:
    places = enumerate(CORNER_NAMES, 3)
    return Boxes(*(table.column(table.position(name, at))[rows] * 1.0 for at, name in places))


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


def _by_file_names(keys: Sequence[str]) -> _Numbering:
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
    return _Numbering("the numbers in the file names", numbers, positions)


def _image_numbering(
    table: PredictionColumns, at: int, keys: Sequence[str], dataset: Dataset
) -> _Numbering:
    """Return the numbers in the file names, unless positions in the list fit far better."""
    by_names = _by_file_names(keys)
    if not dataset.has_public_gt:
        return by_names
    numbers, score = table.column(at), table.column(table.position(ColumnName.SCORE, 2))
    rows: Ints = table.sample_rows[np.isfinite(numbers[table.sample_rows])]
    if not len(rows):
        return by_names
    rows = _confident_rows(table, rows[best_of_groups(numbers[rows], score[rows])])
    orders = [_counted_from(first, len(dataset.images), "image") for first in (1, 0)]
    named, *fits = (
        count_on_objects(_boxes(table, rows), each.of(numbers[rows]), dataset)
        for each in (by_names, *orders)
    )
    # Under the other count each box meets the next image, which shows what luck gives.
    is_clear = max(fits) >= _LEAST_FIT * len(rows) and max(fits) > 2 * max(min(fits), named)
    return orders[fits.index(max(fits))] if is_clear else by_names


def _class_numberings(table: PredictionColumns, dataset: Dataset) -> dict[str, _Numbering]:
    """Return the numberings that tools write by their `--assume` names, the likeliest first."""
    classes, count = dataset.classes, len(dataset.classes)
    found = {f"from-{word}": _counted_from(n, count, "class") for n, word in enumerate(_FIRSTS)}
    # Current versions of Ultralytics add 1 in their JSON.
    if classes.ids[0] == 1 or table.instances:
        found = dict(reversed(found.items()))
    if (by_id := positions_by_coco_id(count)) is not None:
        used = np.flatnonzero(by_id != NONE)
        found["coco"] = _Numbering("COCO's class ids", used + 1, by_id[used])
    if all(each.isdecimal() and len(each) < 16 for each in classes.names):
        numbers = np.array(list(map(int, classes.names)))
        found["names"] = _Numbering("the classes' names", numbers, np.arange(count))
    return found


def own_numbering(dataset: Dataset) -> list[str]:
    """Return the `--assume` name of the numbering by the dataset's own class ids."""
    return [f"{CLASS_ORDER}=from-{_FIRSTS[dataset.classes.ids[0]]}"]


def with_class_ids(
    table: PredictionColumns, dataset: Dataset
) -> tuple[PredictionColumns, list[Decision]]:
    """Replace class numbers by the dataset's ids, in the numbering that is stated or fits best."""
    at = table.position(ColumnName.LABEL, 1)
    if table.fractions or at >= len(table.columns) or table.is_mostly_words(at):
        return table, []
    numberings, numbers = _class_numberings(table, dataset), table.column(at)
    name, basis = table.stated.get(CLASS_ORDER), Basis.STATED
    if name is None:
        name, basis = _best_fitting(numberings, table, numbers, dataset)
    elif name not in numberings:
        names = listed([f"{CLASS_ORDER}={each}" for each in numberings], "or")
        raise InspectorError(f"'{CLASS_ORDER}={name}' does not apply here. Choose {names}.")
    ids, columns = dataset.classes.ids, list(table.columns)
    # A number that is no class must not become one, and NaN is reported as what it is.
    unknown = np.where(np.isin(numbers, ids), NONE, numbers)
    positions = numberings[name].of(numbers)
    columns[at] = replace(columns[at], values=np.where(positions == NONE, unknown, ids[positions]))
    others = (
        Alternative(f"{CLASS_ORDER}={k}", e.title, "", CLASS_ORDER) for k, e in numberings.items()
    )
    decision = Decision(Topic.CLASSES, numberings[name].title, basis, alternatives=tuple(others))
    return replace(table, columns=columns), [decision]


def _best_fitting(
    numberings: Mapping[str, _Numbering], table: PredictionColumns, numbers: Array, dataset: Dataset
) -> tuple[str, Basis]:
    """Choose by the classes of the objects under the boxes, and then by the range of the numbers.

    The diagnosis tests the choice afterwards, so it is only assumed here.
    """
    rows = _confident_rows(table, table.sample_rows)
    words = table.words_in(table.position(ColumnName.IMAGE, 0))
    sample = numbers[table.sample_rows]
    invalid = {name: share(each.of(sample) == NONE) for name, each in numberings.items()}
    # A numbering that leaves many rows without a class can fit only by luck.
    limit = min(invalid.values()) + _STRAY_SHARE
    numberings = {name: each for name, each in numberings.items() if invalid[name] <= limit}
    merits = {name: [-invalid[name]] for name in numberings}
    if dataset.has_public_gt:
        image = dataset.images.positions(table.column(0)[rows])
        if words and len(words.rows) == len(table):
            names = words.texts.take(as_arrow(rows)).to_pylist()
            image = np.array(list(map(dataset.images.position_of, names)))
        gt, pairs = dataset.gt_as_written(), pairs_with_objects(_boxes(table, rows), image, dataset)
        present = pair_keys(gt.image, gt.label, len(dataset.classes))
        for name, each in numberings.items():
            label = each.of(numbers[rows])
            hits = int((label[pairs.prediction] == gt.label[pairs.gt]).sum())
            # Boxes in another format fit nothing, but their classes still occur in their images.
            keys = pair_keys(image, label, len(dataset.classes))[label != NONE]
            is_valid = not merits[name][0]
            merits[name] = [hits * (1 + is_valid), *merits[name], np.isin(keys, present).sum()]
    return max(merits, key=merits.__getitem__), Basis.ASSUMED
