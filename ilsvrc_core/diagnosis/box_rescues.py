"""Corrections of one box at a time, for errors that differ from image to image.

Such a correction also rescues some boxes that are merely wrong. Each therefore has a control,
which rescues as many of those, and none of the boxes that have the error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.diagnosis.box_layouts import CENTRE_SIZE, WIDTH_HEIGHT, without_added_corner
from ilsvrc_core.diagnosis.box_sample import BoxSample
from ilsvrc_core.diagnosis.parameters import ADVANTAGE, CLOSE_FIT, MOSTLY
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import Floats, best_of_groups


class Rescue(NamedTuple):
    """A way to make a box fit an object. Corners have the shape (start or end, x or y, pairs)."""

    description: str
    correct: Callable[[Floats, Floats], Floats]
    """Maps the corners of the boxes and of their objects to the corrected corners."""
    control: Callable[[Floats, Floats], Floats]
    natural_gain: float = 0.0
    """The share of agreement by which it may beat its control on a valid file. Objects that nobody
    annotated are often like those beside them. These are twice what DETR gains on COCO."""


def _scaled_about(origin: Floats | float, box: Floats, gt: Floats) -> Floats:
    factors = ((box - origin) * (gt - origin)).sum(axis=0) / np.square(box - origin).sum(axis=0)
    # A box that is clipped at 0 can only be too long or too short, which scaling always fixes.
    is_free = (gt[0] > (gt[1] - gt[0]) / 5) & (abs(np.log2(factors)) < 1)
    return (box - origin) * np.where(is_free, factors, 1) + origin


def _moved(growth: float, box: Floats, gt: Floats) -> Floats:
    centre = box.mean(axis=0)
    # A box that overlaps its object is only imprecise, and its size says nothing new.
    is_elsewhere = (abs(centre - gt.mean(axis=0)) > (gt[1] - gt[0]) / 2).any(axis=0)
    return np.where(is_elsewhere, (box - centre) * growth + gt.mean(axis=0), box)


def _unclipped(box: Floats, gt: Floats) -> Floats:
    is_at_limit = box[1] >= box[1].max(axis=-1, keepdims=True) - 1
    return np.array([box[0], np.where(is_at_limit, np.maximum(box[1], gt[1]), box[1])])


def _reread(corners: Callable[..., tuple[Floats, ...]]) -> Rescue:
    def correct(box: Floats, _: Floats) -> Floats:
        return np.reshape(corners(*box.reshape(4, -1)), box.shape)

    def control(box: Floats, gt: Floats) -> Floats:
        # The same change, of the size that it has for some other box.
        return box + np.roll(correct(box, gt) - box, box.shape[-1] // 2, axis=-1)

    return Rescue("Some boxes fit as written, and others only in another format.", correct, control)


RESCUES = (
    *map(_reread, (WIDTH_HEIGHT.corners, CENTRE_SIZE.corners, without_added_corner)),
    _reread(lambda *box: CENTRE_SIZE.corners(*without_added_corner(*box))),
    Rescue(
        "Many boxes stop at one limit, while their objects go on.", _unclipped, lambda box, _: box
    ),
    Rescue(
        "Many boxes have the size of an object, but are in another place in the image.",
        lambda box, gt: _moved(1, box, gt),
        lambda box, gt: _moved(ADVANTAGE**0.5, box, gt),
        natural_gain=0.1,
    ),
    Rescue(
        "Many boxes fit an object only at another scale, which differs from image to image.",
        lambda box, gt: _scaled_about(0, box, gt),
        # This point is as far from the object as the origin is, on its other side.
        lambda box, gt: _scaled_about(gt.sum(axis=0), box, gt),
        natural_gain=0.05,
    ),
)


def rescued(sample: BoxSample, boxes: Boxes, rescue: Rescue) -> tuple[Boxes, Boxes]:
    """Return the boxes under a rescue and under its control. Only a close fit changes a box."""
    pairs, credits = sample.pairs, sample.credits(boxes)
    # Where some boxes fit, the others are ordinary mistakes among objects that are often alike.
    is_near_a_hit = np.isin(pairs.gt_row, pairs.gt_row[credits[pairs.row] >= MOSTLY])
    open_pairs = np.flatnonzero(~is_near_a_hit)
    if not len(open_pairs):
        return boxes, boxes
    row, gt = pairs.row[open_pairs], pairs.gt_boxes.take(open_pairs)
    corners = [np.reshape(each, (2, 2, -1)) for each in (boxes.take(row), gt)]

    def under(correct: Callable[[Floats, Floats], Floats]) -> Boxes:
        corrected, result = correct(*corners).reshape(4, -1), np.array(boxes)
        overlaps = np.nan_to_num(iou(Boxes(*corrected), gt))
        best = best_of_groups(row, overlaps)
        best = best[overlaps[best] >= CLOSE_FIT]
        result[:, row[best]] = corrected[:, best]
        return Boxes(*result)

    return under(rescue.correct), under(rescue.control)
