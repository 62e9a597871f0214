"""Checks of class ids and boxes that apply to every text format."""

from functools import reduce

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import Flags, Ints, in_any, share
from ilsvrc_core.support.parallel import in_parts
from ilsvrc_core.validation.findings import Finding, RowFlagger

_ENOUGH_BOXES = 10
_ROUNDING = 0.02
"""The tolerance in pixels. Clipping in float32 or saving two decimals gives a smaller error."""


def label_range_message(classes: Classes) -> str:
    """Return the message of the finding `label-range`, as `RowFlagger.flag` takes it."""
    return f"(has|have) a class id that is not one of {classes.id_range}."


def flag_boxes(
    flagger: RowFlagger, boxes: Boxes, image: Ints, sizes: Ints, used: Flags, columns: Ints
) -> None:
    """Add findings for inverted boxes, negative coordinates and boxes outside their image.

    `boxes` and `used` are (rows, boxes per row), `image` is (rows,), and `sizes` is (images, 2):
    width and height in pixels, or 0 if unknown. `columns` gives the first column of each box.
    """
    known = ~in_any(sizes == 0)
    width, height = np.where(known, sizes.T + _ROUNDING, np.inf).astype(np.float32)

    def faults(part: slice) -> Flags:
        """Flag inverted, negative and outside boxes, with the shape (3, boxes per row, rows)."""
        some, in_image = Boxes(*(side[part].T for side in boxes)), image[part].astype(np.intp)
        is_negative = reduce(np.logical_or, (side < -_ROUNDING for side in some))
        # This allows one extra pixel, for files whose coordinates start at 1.
        is_outside = (some.xmax > width[in_image]) | (some.ymax > height[in_image])
        return np.stack([is_inverted(some), is_negative, is_outside])

    def flag(code: str, flags: Flags, message: str) -> None:
        flags = flags.T & used
        column = columns[flags.argmax(axis=1)] if len(columns) > 1 else columns[0]
        flagger.flag(code, in_any(flags) if len(columns) > 1 else flags[:, 0], message, column, 4)

    inverted, negative, outside = in_parts(faults, len(image))
    flag(
        "inverted-box",
        inverted,
        "(has|have) a box with xmax < xmin or ymax < ymin. Such a box cannot match any object.",
    )
    flag(
        "negative-coordinate",
        negative,
        "(has|have) a negative coordinate. The part outside the image lowers the IoU.",
    )
    where = "" if known.all() else f" Sizes are known for {known.sum():,} of {len(known):,} images."
    flag("box-outside-image", outside, f"(has|have) a box that extends outside its image.{where}")


def clipped_boxes(boxes: Boxes, image: Ints, dataset: Dataset) -> Boxes:
    """Clip boxes to their images, where the size is known. `image` is (rows,)."""
    sizes = dataset.sizes[image]
    width, height = np.where(sizes > 0, sizes, np.inf).T
    if boxes.xmin.ndim == 2:
        width, height = width[:, None], height[:, None]
    # A format with x + width can hold an empty box at either edge. Inclusive corners cannot.
    slack = 0 if dataset.has_inclusive_corners else 1
    lowest = 0, 0, -slack, -slack
    highest = width - 1 + slack, height - 1 + slack, width - 1, height - 1
    return Boxes(*map(np.clip, boxes, lowest, highest))


def check_box_shapes(boxes: Boxes, row_count: int) -> list[Finding]:
    """Return a finding if many boxes are inverted, empty, identical or start at the origin.

    `boxes` is a sample with one box per row. Counts are scaled to the file's `row_count` rows.
    """
    if len(boxes.xmin) < _ENOUGH_BOXES:
        return []
    is_empty = (boxes.xmax == boxes.xmin) | (boxes.ymax == boxes.ymin)
    empty, inverted = share(is_empty), share(is_inverted(boxes) & ~is_empty)
    if empty + inverted > 0.5:
        what = "have no width or height" if empty > inverted else "are inverted"
        what = "are inverted or empty" if min(empty, inverted) > 0.05 else what
        message = f"{empty + inverted:.0%} of the boxes {what}, so they cannot match any object."
        return [Finding("ruined-boxes", message, round(row_count * (empty + inverted)))]
    middle = [np.median(side) for side in boxes]
    same = share(np.all([side == at for side, at in zip(boxes, middle, strict=True)], axis=0))
    if same > 0.5 and len(boxes.xmin) >= 5 * _ENOUGH_BOXES:
        message = (
            f"{same:.0%} of the boxes are the same box: {' '.join(f'{side:g}' for side in middle)}."
        )
        return [Finding("filler-boxes", message, round(row_count * same))]
    at_origin = share((boxes.xmin == 0) & (boxes.ymin == 0))
    if at_origin > 0.9 and len(boxes.xmin) >= 5 * _ENOUGH_BOXES:
        message = f"{at_origin:.0%} of the boxes start at 0 0, as if only their sizes were written."
        return [Finding("filler-boxes", message, round(row_count * at_origin))]
    if empty > 0.05:
        message = f"{empty:.0%} of the boxes have no width or height."
        return [Finding("filler-boxes", message, round(row_count * empty))]
    return []


INVERTED_REMEDY = "Check the order of the corners where the boxes are saved."
INVERTED_TITLE = "Inverted box"
INVERTED_MEANING = "The box has xmax < xmin or ymax < ymin, so it cannot match any object."


# A threshold for `share_in_order`, which is about 0.25 for four labels and near 1 for real boxes.
MORE_THAN_LABELS = 0.45


def share_in_order(table: PredictionColumns, first: int) -> float:
    """Return the share of sampled rows in which the four columns from `first` could be a box.

    They could if, read as xmin ymin xmax ymax, they have xmin <= xmax and ymin <= ymax.
    """
    rows = table.sample_rows[table.width[table.sample_rows] >= first + 4]
    xmin, ymin, xmax, ymax = (table.column(first + side)[rows] for side in range(4))
    return share((xmin <= xmax) & (ymin <= ymax))
