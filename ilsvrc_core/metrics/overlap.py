"""The intersection over union (IoU) of boxes and of objects.

ILSVRC's and COCO's evaluators compute the same IoU, but in another order of operations. Each has
a function here, because the rounding decides whether an IoU that equals its threshold passes.
"""

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Floats, Ints

DEFAULT_IOU = 0.5
"""The IoU that a match needs, unless a protocol or the user says otherwise."""


def iou(first: Boxes, second: Boxes) -> Floats:
    """Return the IoU of two sets of boxes, element by element. Their shapes broadcast."""
    with np.errstate(all="ignore"):
        width, height = _intersection(first, second)
        shared = width * height
        overlap = shared / (first.area + second.area - shared)
    return np.where((width > 0) & (height > 0), overlap, 0.0)


def _intersection(first: Boxes, second: Boxes) -> tuple[Floats, Floats]:
    width = np.minimum(first.xmax, second.xmax) - np.maximum(first.xmin, second.xmin) + 1
    height = np.minimum(first.ymax, second.ymax) - np.maximum(first.ymin, second.ymin) + 1
    return width, height


def _rows_of(boxes: Boxes, rows: Ints) -> Boxes:
    # For plain positions, NumPy's `take` is faster than the indexing that `Boxes.take` does.
    return Boxes(*(side.take(rows) for side in boxes))


def box_overlap(predicted: Boxes, gt: Boxes) -> Overlap:
    """Return a function that gives the IoU of rows of `predicted` with rows of `gt`."""
    return lambda rows, gt_rows: iou(_rows_of(predicted, rows), _rows_of(gt, gt_rows))


def ilsvrc_overlap(predictions: Objects, gt: Objects) -> Overlap:
    """Return the box IoU as ILSVRC's evaluator rounds it. Crowds are measured as in COCO."""
    plain = box_overlap(predictions.boxes, gt.boxes)
    if not gt.is_crowd.any():
        return plain
    with_crowds = coco_overlap(predictions, gt)
    return lambda rows, gt_rows: np.where(
        gt.is_crowd[gt_rows], with_crowds(rows, gt_rows), plain(rows, gt_rows)
    )


def coco_overlap(predictions: Objects, gt: Objects) -> Overlap:
    """Return the box IoU as pycocotools rounds it.

    Against a crowd region, the intersection is divided by the prediction's area, not the union.
    """
    boxes, gt_boxes = predictions.boxes, gt.boxes
    area, gt_area, crowd = predictions.box_area, gt.box_area, gt.is_crowd

    def overlap(rows: Ints, gt_rows: Ints) -> Floats:
        def shared_span(axis: int) -> Floats:
            ends = np.minimum(_ends(predictions, axis, rows), _ends(gt, axis, gt_rows))
            return ends - np.maximum(boxes[axis].take(rows), gt_boxes[axis].take(gt_rows))

        with np.errstate(all="ignore"):
            width, height, row_area = shared_span(0), shared_span(1), area.take(rows)
            shared = width * height
            union = np.where(
                crowd.take(gt_rows), row_area, row_area + gt_area.take(gt_rows) - shared
            )
            return np.where((width > 0) & (height > 0), shared / union, 0.0)

    return overlap


def _ends(objects: Objects, axis: int, rows: Ints) -> Floats:
    """Return x + width (axis 0) or y + height (axis 1) of some rows, as pycocotools has it."""
    if objects.written_boxes is not None:
        return objects.written_boxes[axis + 2].take(rows)
    return objects.boxes[axis + 2].take(rows) + 1
