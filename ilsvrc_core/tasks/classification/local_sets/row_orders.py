"""The orders in which data loaders read class folders, and so write rows without image names."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.datasets.parts import FOLDER_NAMES, GT_LABELS, HIDDEN_IMAGES, TABLE_LAYOUT
from ilsvrc_core.diagnosis.parameters import RARE, STRAY_SHARE, USUAL
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Ints, positions_among, share, take_or
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.validation.findings import Finding, Findings

IMAGE_ORDER = "image-order"
"""The code by which `--assume` states a row order."""
NO_GT = NONE - 1
"""This differs from NONE, so that an unknown predicted class never counts as correct."""
_BY_FOLDER = "folder by folder, sorted as text"


class RowOrder(NamedTuple):
    """One possible assignment of rows to images."""

    name: str
    """The value that `--assume image-order=` takes, or "" if the user cannot state it."""
    title: str
    image: Ints
    """(rows,): the image index, or NONE."""
    cost: float = USUAL
    """The complexity of this order as a hypothesis, unless it is the default one."""

    def gt_ids(self, dataset: Dataset) -> Ints:
        """Return each row's ground-truth class id, or NO_GT if the row has no listed image."""
        image = np.where(self.image < len(dataset.images), self.image, NONE)
        return take_or(dataset.classes.ids[dataset.load(GT_LABELS)], image, NO_GT)


def loader_orders(dataset: Dataset) -> list[RowOrder]:
    """Return all images in each order that common data loaders use, with ImageFolder's first."""
    names, folders = dataset.images.names, dataset.load(FOLDER_NAMES)
    label, natural = dataset.load(GT_LABELS).tolist(), list(map(natural_order, folders))

    def by(name: str, title: str, key: Callable[[int], Any], cost: float = USUAL) -> RowOrder:
        return RowOrder(name, title, np.array(sorted(range(len(names)), key=key), np.int32), cost)

    return [
        by("folders", _BY_FOLDER, lambda at: (folders[label[at]], names[at])),
        by(
            "natural-folders",
            "folder by folder, in natural order",
            lambda at: (natural[label[at]], names[at]),
        ),
        # These differ from the first two, since "cat toy/1.jpg" sorts before "cat/1.jpg".
        by("paths", "whole paths, sorted as text", names.__getitem__),
        by("natural-paths", "whole paths, in natural order", lambda at: natural_order(names[at])),
        by("base-names", "file names, sorted as text", lambda e: names[e].rpartition("/")[2], RARE),
    ]


def orders_of_unnamed_rows(
    table: PredictionColumns, lines: Ints, dataset: Dataset, findings: Findings, *, in_order: bool
) -> list[RowOrder]:
    """Return the ways to assign rows without names to images, most likely first.

    `lines` has the (rows,) image indices under the image list's order. `in_order` says whether
    these come from the order of the rows alone, and not from a column of numbers.
    """
    title = "the order of the image list" if in_order else "positions in the image list"
    orders = [RowOrder("listed", title, lines)]
    image_of_row = dataset.load(TABLE_LAYOUT).image_of_row if dataset.has(TABLE_LAYOUT) else ()
    if in_order and len(dataset.images) < len(image_of_row) == len(lines):
        # The model also saw the rows that were left out for a fault of the ground truth.
        orders = [RowOrder("listed", "the rows of the table of labels", np.asarray(image_of_row))]
    elif in_order and lines.max() < len(dataset.images):
        usual = [e._replace(image=take_or(e.image, lines, NONE)) for e in loader_orders(dataset)]
        is_by_folder = np.array_equal(usual[0].gt_ids(dataset), orders[0].gt_ids(dataset))
        if is_by_folder and not len(image_of_row):
            orders = [usual[0]._replace(image=lines), *usual[1:]]
        else:
            orders += usual
    elif in_order and len(lines) > len(dataset.images):
        orders = _around_hidden_images(table, dataset, findings) or orders
    if table.saved.row_numbers is not None:
        image = positions_among(dataset.images.name_numbers, table.saved.row_numbers)
        if share(image == NONE) <= STRAY_SHARE:
            # A pandas index only counts rows, whatever the images are called, so it comes last.
            place = len(orders) if table.saved.dialect.index_column else 0
            orders.insert(place, RowOrder("file-numbers", "the numbers that name the files", image))
    return orders


def _around_hidden_images(
    table: PredictionColumns, dataset: Dataset, findings: Findings
) -> list[RowOrder]:
    """Return ImageFolder's order if the rows include hidden images, such as Jupyter's copies."""
    names, hidden = dataset.images.names, dataset.load(HIDDEN_IMAGES)
    if not hidden:
        return []
    paths = [*names, *hidden]
    has_their_rows = len(table) == len(paths)
    message = (
        f"The class folders hold {counted(len(hidden), 'hidden image')}, such as {hidden[0]}. "
        "ImageFolder loads hidden images, but they are not part of the dataset."
    ) + when(has_their_rows, " Their rows are left out.")
    findings.append(Finding("hidden-images", message, len(hidden), files=hidden))
    if not has_their_rows:
        return []

    def by_folder_and_file(at: int) -> tuple[str, str, str]:
        folder, _, file = paths[at].rpartition("/")
        return paths[at].partition("/")[0], folder, file

    order = np.array(sorted(range(len(paths)), key=by_folder_and_file), np.int32)
    return [RowOrder("folders", _BY_FOLDER, np.where(order < len(names), order, NONE))]
