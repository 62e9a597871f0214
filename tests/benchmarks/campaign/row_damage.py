"""Damage to detections in any format: rows of image and class (both from 1), ..., and corners."""

import numpy as np

from tests.benchmarks.campaign import box_damage, codes, id_damage
from tests.benchmarks.campaign.cases import Damage


def on_boxes(change):
    def damage(rows, world, dice):
        boxes = box_damage.Boxes(rows[:, -4:], rows[:, 0].astype(int) - 1, rows[:, 1], world.sizes)
        return np.column_stack([rows[:, :-4], change(boxes, dice).round(5)])

    return damage


def relabelled(rows, mapping):
    return np.column_stack([rows[:, 0], mapping[rows[:, 1].astype(int) - 1] + 1, rows[:, 2:]])


def _reordered(rows, order):
    images = np.argsort(order)[rows[:, 0].astype(int) - 1] + 1
    return np.column_stack([images, rows[:, 1:]])[np.argsort(images, kind="stable")]


def _lost(rows, world, dice):
    return rows[~id_damage.lost(rows[:, 0] - 1, world, dice)]


def _confidence_reversed(rows, *_):
    """Write the background's probability, or a loss, in place of the confidence."""
    return np.column_stack([rows[:, :-5], (1 - rows[:, -5]).round(5), rows[:, -4:]])


DAMAGES = [
    Damage("lost shards", _lost, codes.LOST),
    Damage("confidence reversed", _confidence_reversed, ("confidence-reversed",), is_novel=True),
    *box_damage.damages(on_boxes),
    *id_damage.damages(relabelled, _reordered),
]
