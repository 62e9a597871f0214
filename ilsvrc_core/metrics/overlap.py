"""How much boxes overlap, and how much they must."""

import numpy as np

from ilsvrc_core.data.objects import Boxes
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints

DEFAULT_IOU = 0.5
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

    return lambda rows, gt_rows: iou(rows_of(predicted, rows), rows_of(true, gt_rows))


def required_overlap(gt: Boxes) -> Floats:
    """(boxes,): the IoU that ILSVRC demands of a detection of each true box.

    It is 0.5, or less for a small object, which gets five pixels of slack on each side.
    """
    with np.errstate(all="ignore"):
        return np.minimum(DEFAULT_IOU, gt.area / ((gt.width + 10) * (gt.height + 10)))


def coco_box_overlap(
    predicted: Boxes, area: Floats, true: Boxes, gt_area: Floats, crowd: Flags
) -> Overlap:
    """COCO's measure for boxes whose second corners are x + width and y + height.

    There is no extra pixel. Against a crowd, the overlap is over the detection's area.
    """

    def overlap(rows: Ints, gt_rows: Ints) -> Floats:
        def shared_span(low: int, high: int) -> Floats:
            ends = np.minimum(predicted[high].take(rows), true[high].take(gt_rows))
            return ends - np.maximum(predicted[low].take(rows), true[low].take(gt_rows))

        with np.errstate(all="ignore"):
            width, height, own = shared_span(0, 2), shared_span(1, 3), area.take(rows)
            shared = width * height
            union = np.where(crowd.take(gt_rows), own, own + gt_area.take(gt_rows) - shared)
            return np.where((width > 0) & (height > 0), shared / union, 0.0)

    return overlap
