"""Damage to COCO results: tables of image id, category id, score and x y w h."""

from dataclasses import replace

import numpy as np

from tests.benchmarks.campaign import box_damage, codes, row_damage
from tests.benchmarks.campaign.cases import Damage, combined


def _on_rows(change):
    """Adapt damage that takes positions and corners."""

    return lambda table, world, dice: world.encoded(change(world.decoded(table), world, dice))


def _with_column(table, column, values):
    return np.column_stack([table[:, :column], values, table[:, column + 1 :]])


def _box_format(table, _, dice):
    start, sides = table[:, 3:5], table[:, 5:]
    forms = {
        "corners": (start, start + sides),
        "cx cy w h": (start + sides / 2, sides),
        "y x h w": (start[:, ::-1], sides[:, ::-1]),
        "corners, y first": (start[:, ::-1], (start + sides)[:, ::-1]),
    }
    return np.hstack([table[:, :3], *dice.pick("form", forms)]).round(5)


def _class_numbering(table, world, dice):
    positions = np.searchsorted(world.class_ids, table[:, 1])
    numberings = {"positions": positions, "positions from 1": positions + 1}
    others = {n: e for n, e in numberings.items() if (e != table[:, 1]).any()}
    return _with_column(table, 1, dice.pick("classes", others))


def _mapped_twice(table, world, _):
    """Look each id up in the list of ids again. Ids past its end are kept."""
    ids = table[:, 1].astype(int)
    again = world.class_ids[ids.clip(max=world.class_count - 1)]
    return _with_column(table, 1, np.where(ids < world.class_count, again, ids))


def _image_positions(table, world, _):
    return _with_column(table, 0, np.searchsorted(world.image_ids, table[:, 0]))


def _image_ids_off(table, world, dice):
    ids = table[:, 0] + dice.pick("by", [-1, 1, 1, 2, 5, 1000])
    if np.isin(ids, world.image_ids).mean() < 0.5:
        dice.codes += codes.UNKNOWN_IMAGES
    return _with_column(table, 0, ids)


_resized = _on_rows(row_damage.on_boxes(box_damage.resized))


def _several(table, world, dice):
    for change in (_resized, _class_numbering):
        table = change(table, world, dice) if dice.random.random() < 0.7 else table
    return _box_format(table, world, dice)


_SHARED = [replace(each, apply=_on_rows(each.apply)) for each in row_damage.DAMAGES]
DAMAGES = [
    *_SHARED,
    Damage("box format", _box_format, codes.BOXES),
    Damage("class numbering", _class_numbering, codes.CLASSES),
    Damage("image numbering", _image_positions, codes.IMAGES),
    Damage("several conventions", _several, (*codes.BOXES, *codes.CLASSES, "unexplained")),
    Damage("ids mapped twice", _mapped_twice, codes.CLASSES, is_novel=True),
    Damage("image ids off by k", _image_ids_off, codes.IMAGES, is_novel=True),
    combined(
        [each for each in _SHARED if each.is_novel],
        {"format": _box_format, "scales": _resized, "classes": _class_numbering},
    ),
]
