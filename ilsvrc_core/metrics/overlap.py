"""How much boxes overlap, and how much they must."""

import numpy as np

from ilsvrc_core.metrics.boxes import Boxes
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints

PLAIN_THRESHOLD = 0.5
"""The IoU that a match needs where small objects get no slack."""


def iou(first: Boxes, second: Boxes) -> Floats:
    """The intersection over union of boxes, element by element. Their shapes broadcast.

    The order of operations is the official evaluator's, so that exact ties agree.
    """
    with np.errstate(all="ignore"):
        width = np.minimum(first.xmax, second.xmax) - np.maximum(first.xmin, second.xmin) + 1
        height = np.minimum(first.ymax, second.ymax) - np.maximum(first.ymin, second.ymin) + 1
        shared = width * height
        overlap = shared / (first.area + second.area - shared)
    return np.where((width > 0) & (height > 0), overlap, 0.0)


def box_overlap(predicted: Boxes, true: Boxes) -> Overlap:
    """The measure that gives the IoU of rows of `predicted` with rows of `true`."""

    def rows_of(boxes: Boxes, rows: Ints) -> Boxes:
        # For plain positions, NumPy's `take` is faster than the indexing that `Boxes.take` does.
        return Boxes(*(side.take(rows) for side in boxes))

    return lambda rows, true_rows: iou(rows_of(predicted, rows), rows_of(true, true_rows))


def required_overlap(truth: Boxes) -> Floats:
    """(boxes,): the IoU that ILSVRC demands of a detection of each true box.

    It is 0.5, or less for a small object, which gets five pixels of slack on each side.
    """
    with np.errstate(all="ignore"):
        return np.minimum(PLAIN_THRESHOLD, truth.area / ((truth.width + 10) * (truth.height + 10)))


def coco_box_overlap(
    predicted: Boxes, area: Floats, true: Boxes, true_area: Floats, crowd: Flags
) -> Overlap:
    """COCO's measure for boxes whose second corners are x + width and y + height.

    There is no extra pixel. Against a crowd, the overlap is over the detection's area.
    """

    def overlap(rows: Ints, true_rows: Ints) -> Floats:
        def shared_span(low: int, high: int) -> Floats:
            ends = np.minimum(predicted[high].take(rows), true[high].take(true_rows))
            return ends - np.maximum(predicted[low].take(rows), true[low].take(true_rows))

        with np.errstate(all="ignore"):
            width, height, own = shared_span(0, 2), shared_span(1, 3), area.take(rows)
            shared = width * height
            union = np.where(crowd.take(true_rows), own, own + true_area.take(true_rows) - shared)
            return np.where((width > 0) & (height > 0), shared / union, 0.0)

    return overlap
