"""Decides which class each number means, where no server prescribes that."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.fields import as_arrow
from ilsvrc_core.formats.coco.ids import positions_by_coco_id
from ilsvrc_core.formats.gt_pairs import pairs_with_objects
from ilsvrc_core.formats.local_boxes.numbering import (
    Numbering,
    boxes_of,
    confident_rows,
    counted_from,
)
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    share,
)
from ilsvrc_core.support.decisions import CLASS_ORDER, Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_FIRSTS = ("zero", "one")
_STRAY_SHARE = 0.1


def _class_numberings(table: PredictionColumns, dataset: Dataset) -> dict[str, Numbering]:
    """Return the numberings that tools write by their `--assume` names, the likeliest first."""
    classes, count = dataset.classes, len(dataset.classes)
    found = {f"from-{word}": counted_from(n, count, "class") for n, word in enumerate(_FIRSTS)}
    # Current versions of Ultralytics add 1 in their JSON.
    if classes.ids[0] == 1 or table.instances:
        found = dict(reversed(found.items()))
    if (by_id := positions_by_coco_id(count)) is not None:
        used = np.flatnonzero(by_id != NONE)
        found["coco"] = Numbering("COCO's class ids", used + 1, by_id[used])
    if all(each.isdecimal() and len(each) < 16 for each in classes.names):
        numbers = np.array(list(map(int, classes.names)))
        found["names"] = Numbering("the classes' names", numbers, np.arange(count))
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
        name, basis = _best_fitting(numberings, table, numbers, dataset), Basis.ASSUMED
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
    numberings: Mapping[str, Numbering], table: PredictionColumns, numbers: Array, dataset: Dataset
) -> str:
    """Choose by the classes of the objects under the boxes, and then by the range of the numbers.

    The diagnosis tests the choice afterwards.
    """
    rows = confident_rows(table, table.sample_rows)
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
        gt, pairs = (
            dataset.gt_as_written(),
            pairs_with_objects(boxes_of(table, rows), image, dataset),
        )
        present = pair_keys(gt.image, gt.label, len(dataset.classes))
        for name, each in numberings.items():
            label = each.of(numbers[rows])
            hits = int((label[pairs.prediction] == gt.label[pairs.gt]).sum())
            # Boxes in another format fit nothing, but their classes still occur in their images.
            keys = pair_keys(image, label, len(dataset.classes))[label != NONE]
            is_valid = not merits[name][0]
            merits[name] = [hits * (1 + is_valid), *merits[name], np.isin(keys, present).sum()]
    return max(merits, key=merits.__getitem__)
