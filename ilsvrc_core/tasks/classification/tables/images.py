"""Finding the column that identifies each row's image, and each row's ground-truth label."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_LABELS, TABLE_LAYOUT
from ilsvrc_core.files.headers import Hint
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.raw_table import PANDAS_INDEX_NAMES
from ilsvrc_core.support.arrays import NONE, Ints, positions_among, share, take_or
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.classification.line_order import class_folder_order
from ilsvrc_core.tasks.classification.local_sets.named_rows import NamedRows
from ilsvrc_core.tasks.classification.local_sets.row_orders import loader_orders
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile

_ENOUGH_ROWS = 20


def images_named(words: Sequence[str], dataset: Dataset) -> float:
    """Count the distinct images that `words` name. A name that fits several images counts 0.5."""
    images = dataset.images
    positions = {word: images.position_of(word) for word in words}
    shared = (word for word, at in positions.items() if at == NONE and images.has_base_name(word))
    return len(set(positions.values()) - {NONE}) + sum(0.5 for _ in shared)


def image_column(columns: Sequence[Profile], datasets: Sequence[Dataset]) -> Profile | None:
    """Return the column of image names, or else of image numbers, or None if there is neither."""
    single = [each for each in columns if each.width == 1]
    texts = [e for e in single if e.words and (e.content is Content.TEXT or e.hint is Hint.IMAGE)]
    found = {each: max(images_named(each.words, one) for one in datasets) for each in texts}
    if any(found.values()):
        return max(texts, key=lambda each: (found[each], each.hint is Hint.IMAGE))
    # Unknown image names must be reported as an error, not ignored in favour of the row order.
    for is_of_images in (_holds_file_names, _is_called_image):
        if fitting := list(filter(is_of_images, texts)):
            return fitting[0]
    numbers = [each for each in single if each.content is Content.WHOLE_NUMBERS]
    merits = {each: _merit_of_numbers(each, columns, datasets[0]) for each in numbers}
    return max(numbers, key=merits.__getitem__) if any(merits.values()) else None


def could_name_images(column: Profile) -> bool:
    """Whether a column has different text in nearly every row, as image names do."""
    return column.content is Content.TEXT and column.distinct > 0.9 * len(column)


def _holds_file_names(column: Profile) -> bool:
    return share(np.array([is_image_file(word) for word in column.words])) > 0.5


def _is_called_image(column: Profile) -> bool:
    return column.hint in (Hint.IMAGE, Hint.INDEX) and column.content is Content.TEXT


def is_row_index(column: Profile, columns: Sequence[Profile]) -> bool:
    """Whether a column is the unnamed first column of row numbers that pandas or R writes."""
    has_header = any(each.name for each in columns)
    return has_header and column is columns[0] and column.name in PANDAS_INDEX_NAMES


def counts_rows(column: Profile) -> bool:
    """Whether a column's values are 0, 1, 2, ... or 1, 2, 3, ..."""
    values = column.first.values
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _merit_of_numbers(column: Profile, columns: Sequence[Profile], dataset: Dataset) -> int:
    """Rate how likely an integer column is to identify images or rows, from 0 (not) to 4."""
    if len(columns) == 1 or column.hint not in (Hint.IMAGE, Hint.INDEX, Hint.NOTHING):
        return 0
    if column.hint is Hint.IMAGE:
        return 4
    if is_row_index(column, columns):
        return 1
    # With more rows than classes, labels would have to repeat.
    is_distinct = column.distinct == len(column) > max(len(dataset.classes) + 1, _ENOUGH_ROWS)
    is_distinct |= column.distinct == len(column) and not column.could_be_labels
    if not is_distinct and not counts_rows(column):
        # With a row for each predicted label, an image's number repeats.
        return 2 * (column.name.lower() == "id")
    are_names = share(np.isin(column.sample, dataset.images.name_numbers)) > 0.9
    if are_names and not counts_rows(column):
        return 3
    return 2 * (column is columns[0] or column.hint is Hint.INDEX or counts_rows(column))


def gt_labels_of_rows(image: Column | None, row_count: int, dataset: Dataset) -> list[Ints]:
    """Return one (rows,) array of ground-truth labels for each common way to match rows to images.

    `image` is the column of image names or numbers, if any. An unmatched row gets NONE. The list is
    empty if the split has no ground truth.
    """
    try:
        gt = dataset.load(GT_LABELS)
    except MissingGroundTruthError:
        return []
    images, lines = dataset.images, np.arange(row_count)
    image_orders: list[Ints] = []
    if image is not None and image.words is not None and len(image.words.rows) > row_count / 2:
        if dataset.has_server:
            image_orders.append(image.translated(images.position_of, NONE))
        else:
            named = NamedRows.of(image, dataset)
            joins = named.joins(dataset) if (named.group != NONE).any() else ()
            image_orders += [named.image, *(each.image for each in joins)]
        return [take_or(gt, each, NONE) for each in image_orders]
    if image is not None:
        numbers = np.nan_to_num(image.values, nan=NONE - 1)
        image_orders.append(positions_among(images.name_numbers, numbers))
        image_orders += [images.positions(numbers + first) for first in (0, 1)]
    lines = np.where(lines < len(images), lines, NONE)
    if dataset.has_server:
        orders: list[Ints] = [np.arange(len(images)), class_folder_order(dataset)]
    else:
        orders = [each.image for each in loader_orders(dataset)]
    if dataset.has(TABLE_LAYOUT):
        image_of_row = dataset.load(TABLE_LAYOUT).image_of_row
        if image is None and len(images) < len(image_of_row) == row_count:
            return [take_or(gt, image_of_row, NONE)]
        image_orders.append(image_of_row if len(image_of_row) == row_count else lines)
    image_orders += [take_or(order, lines, NONE) for order in orders]
    labels = (take_or(gt, each, NONE) for each in image_orders)
    return [each for each in labels if share(each != NONE) > 0.5]
