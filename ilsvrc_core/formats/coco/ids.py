"""Resolve ids in COCO results that are missing or written differently from the annotations."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import FILE_ORDER
from ilsvrc_core.formats.gt_pairs import count_on_objects
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.columns import (
    CORNER_NAMES,
    Column,
    ColumnName,
    PredictionColumns,
    Words,
)
from ilsvrc_core.support.arrays import NONE, Ints, best_of_groups
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, listed
from ilsvrc_core.validation.findings import Finding

# The ids from 1 to 90 that COCO does not use.
_COCO_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
_UNSORTED = (
    "The annotations are not sorted by image id, so the order of the predictions is "
    "ambiguous. Give each list of boxes its image_id."
)


def positions_by_coco_id(class_count: int) -> Ints | None:
    """Return the class position or NONE for each of COCO's ids from 1, if there are 80 classes."""
    is_used = ~np.isin(np.arange(1, 91), _COCO_GAPS)
    return np.where(is_used, np.cumsum(is_used) - 1, NONE) if is_used.sum() == class_count else None


def with_listed_ids(
    table: PredictionColumns, dataset: Dataset
) -> tuple[PredictionColumns, list[Decision]]:
    """Return the predictions with ids that match the dataset's, and any decision on their order."""
    if len(table.columns) < 2:
        return table, []
    image, label, *others = table.columns
    decisions = []
    # In the name of a file such as comp4_det_val_7.txt, a number is a class's name.
    if table.origin.files is None:
        table = replace(table, columns=[image, _class_ids(label, dataset), *others])
    if table.unnamed_images:
        order, how = _order_of_lists(table, dataset)
        ids = np.array(dataset.images.text_ids or dataset.images.indices)
        image = as_column(ColumnName.IMAGE, ids[order][image.values - 1])
        decisions.append(Decision(Topic.IMAGES, f"a list for each image, {how}", Basis.ASSUMED))
    if dataset.images.text_ids and not (image.words and len(image.words.rows) == len(table)):
        texts = [e if isinstance(e, str) else f"{e:.15g}" for e in image.as_written().tolist()]
        image = replace(image, words=Words.of(texts))
    return replace(table, columns=[image, *table.columns[1:]]), decisions


def _class_ids(column: Column, dataset: Dataset) -> Column:
    """Convert text that is a category id to that id, even if it is also a category's name."""
    classes = dataset.classes
    if column.words is None:
        return column
    ids = classes.ids.tolist()
    id_of = dict(zip(map(str, ids), ids, strict=True))
    id_of |= zip(classes.text_ids, ids, strict=False)
    if np.isnan(found := column.words.translate(lambda word: id_of.get(word, np.nan))).all():
        return column
    values, is_left = column.values.astype(np.float64), np.isnan(found)
    values[column.words.rows] = found
    words = column.words.where(is_left) if is_left.any() else None
    return replace(column, values=values, words=words)


def _order_of_lists(table: PredictionColumns, dataset: Dataset) -> tuple[Ints, str]:
    """Infer the image of each unnamed list of boxes. Return the positions and a description.

    Data loaders iterate either by ascending image id or in the order of the annotation file.
    """
    images, by_file = dataset.images, dataset.load(FILE_ORDER)
    if table.unnamed_images != len(images):
        raise InspectorError(
            f"There are {counted(table.unnamed_images, 'list')} of boxes for "
            f"{counted(len(images), 'image')}. Give each list its image_id, "
            "or provide the image names."
        )
    orders = {"by ascending id": np.arange(len(images)), "in annotation order": by_file}
    if (np.diff(by_file) == 1).all():
        return by_file, "by ascending id"
    if not dataset.has_public_gt:
        raise InspectorError(_UNSORTED)
    # In the right order, each list's most confident box should overlap an object of any class.
    rows = best_of_groups(table.column(0), table.named(ColumnName.SCORE).values)
    boxes = Boxes(*(table.named(side).values[rows].astype(np.float64) for side in CORNER_NAMES))
    lists = table.column(0)[rows] - 1
    hits = {how: count_on_objects(boxes, order[lists], dataset) for how, order in orders.items()}
    if len(set(hits.values())) == 1:
        raise InspectorError(_UNSORTED)
    how = max(hits, key=hits.__getitem__)
    return orders[how], how


def id_findings(table: PredictionColumns, dataset: Dataset) -> list[Finding]:
    """Report ids that pycocotools would not match: for it, "7" is not 7 and "007" is not "7"."""
    if table.instances is None or table.saved.container is None:
        return []
    images, words = dataset.images, table.words_in(0)
    is_quoted = {"image_id": images.quotes_ids, "category_id": bool(dataset.classes.text_ids)}
    differs_by_key = {
        key: (key in table.instances.quoted_ids) != expected for key, expected in is_quoted.items()
    }
    # A string in place of a number, or a name in place of an id, has a separate finding.
    differs_by_key["image_id"] &= bool(images.text_ids)
    differs_by_key["category_id"] &= _class_ids(table.columns[1], dataset).words is None
    if images.text_ids and words:
        exact = set(images.text_ids)
        is_respelled = words.translate(lambda e: e not in exact and images.position_of(e) != NONE)
        differs_by_key["image_id"] |= bool(is_respelled.any())
    message = (
        "The {} values are written differently in the annotations, so pycocotools would not "
        "match them."
    )
    keys = [key for key, differs in differs_by_key.items() if differs]
    return [Finding("id-form", message.format(listed(keys)), len(table))] if keys else []
