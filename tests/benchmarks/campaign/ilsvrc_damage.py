"""Damage to ILSVRC's detections, top-5 predictions and masks."""

from itertools import permutations

import numpy as np

from ilsvrc_core.files.images import resize_mask
from tests.benchmarks.campaign import box_damage, codes, id_damage, row_damage
from tests.benchmarks.campaign.box_damage import as_sizes, corners_reordered, resized
from tests.benchmarks.campaign.cases import Damage, combined
from tests.benchmarks.campaign.row_damage import on_boxes


def _class_numbers(world, dice):
    """Return each class's number in another common numbering, minus 1."""
    positions = np.arange(world.class_count)
    by_wnid = np.argsort(world.dataset.classes.sorted_by_key)
    orders = {
        "sorted WNID": by_wnid - 1,
        "sorted WNID from 1": by_wnid,
        "from 0": positions - 1,
        "ids as text": np.argsort(np.argsort((positions + 1).astype(str))) - 1,
        "sorted WNID as text": np.argsort(np.argsort(positions.astype(str)))[by_wnid] - 1,
    }
    return dice.pick("classes", {n: e for n, e in orders.items() if (e != positions).mean() > 0.5})


def _label_damages(relabelled):
    def renumbered(output, world, dice):
        return relabelled(output, _class_numbers(world, dice))

    def mapped_twice(output, world, _):
        return relabelled(output, world.dataset.classes.sorted_by_key)

    return (
        Damage("class numbering", renumbered, codes.CLASSES),
        Damage("ids mapped twice", mapped_twice, codes.CLASSES, is_novel=True),
    )


def _with_combinations(damages, known):
    return [*damages, combined([each for each in damages if each.is_novel], known)]


# Detections

_RENUMBERED, _MAPPED_TWICE = _label_damages(row_damage.relabelled)


def five_numbers_reordered(order=None):
    """Return damage that puts the confidence and corners in an order from 1 to 119, or in any."""

    def apply(rows, _, dice):
        columns = list(permutations(range(-5, 0)))[order or dice.integer("order", 1, 119)]
        return np.column_stack([rows[:, :-5], rows[:, columns]])

    return Damage("order of the five numbers", apply, codes.COLUMNS)


def _all_columns_reordered(rows, _, dice):
    while (order := dice.random.permutation(rows.shape[1]).tolist())[:2] == [0, 1]:
        pass
    return rows[:, dice.pick("order", [order])]


def _several(rows, world, dice):
    for change in (_RENUMBERED.apply, on_boxes(resized)):
        rows = change(rows, world, dice) if dice.random.random() < 0.5 else rows
    rows = on_boxes(as_sizes)(rows, world, dice)
    last = rows[:, [*range(rows.shape[1] - 5), -4, -3, -2, -1, -5]]
    return dice.pick("confidence", {"first": rows, "last": last})


def _indices_from_zero(rows, world, dice):
    videos, index = world.dataset.images.videos, rows[:, 0].astype(int) - 1
    if videos and dice.pick("per video", [True, True, False]):
        index -= videos.starts[videos.of_image[index]] - dice.integer("from", 0, 1)
    return np.column_stack([index, rows[:, 1:]])


DETECTIONS = _with_combinations(
    [
        *row_damage.DAMAGES,
        _RENUMBERED,
        _MAPPED_TWICE,
        five_numbers_reordered(),
        Damage("order of all columns", _all_columns_reordered, codes.COLUMNS),
        Damage("sizes in place of corners", on_boxes(as_sizes), codes.BOXES),
        Damage("image numbering", _indices_from_zero, codes.IMAGES),
        Damage("several conventions", _several, (*codes.COLUMNS, *codes.CLASSES, "unexplained")),
    ],
    {"sizes": on_boxes(as_sizes), "scales": on_boxes(resized), "classes": _RENUMBERED.apply},
)

# Top-5 predictions, of shape (images, predictions, 1 or 5)


def _on_top5_boxes(change):
    def damage(top5, world, dice):
        images = np.repeat(np.arange(len(top5)), top5.shape[1])
        rows = on_boxes(change)(np.column_stack([images + 1, top5.reshape(-1, 5)]), world, dice)
        return rows[:, 1:].reshape(top5.shape)

    return damage


def _top5_relabelled(top5, mapping):
    return np.concatenate([mapping[top5[..., :1].astype(int) - 1] + 1, top5[..., 1:]], axis=2)


def _lines_reordered(top5, world, dice):
    images = np.arange(len(top5))
    labels = world.gt[np.searchsorted(world.gt[:, 0], images), 1].astype(int)
    folders = np.argsort(world.dataset.classes.sorted_by_key)[labels]
    orders = id_damage.gpu_orders(len(top5), dice) | {
        "numbers as text": np.argsort((images + dice.random.integers(2)).astype(str)),
        "class folders": np.argsort(folders, kind="stable"),
        "reversed": images[::-1],
    }
    return top5[dice.pick("order", orders)]


def _lines_lost(top5, world, dice):
    return top5[~id_damage.lost(np.arange(len(top5)), world, dice)]


def _filled(top5, world, dice):
    return np.where(id_damage.lost(np.arange(len(top5)), world, dice)[:, None, None], top5[0], top5)


_TOP5_RENUMBERED, _TOP5_MAPPED_TWICE = _label_damages(_top5_relabelled)
_TOP5 = [
    _TOP5_RENUMBERED,
    _TOP5_MAPPED_TWICE,
    Damage("lost shards", _lines_lost, codes.LOST),
    Damage("placeholders", _filled, codes.PLACEHOLDERS),
    Damage("lines in another order", _lines_reordered, codes.IMAGES),
    *id_damage.damages(_top5_relabelled, lambda top5, order: top5[order]),
]
CLASSIFICATION = _with_combinations(_TOP5, {"classes": _TOP5_RENUMBERED.apply})
LOCALIZATION = _with_combinations(
    [
        *_TOP5,
        *box_damage.damages(_on_top5_boxes),
        Damage("order of the five numbers", _on_top5_boxes(corners_reordered), codes.COLUMNS),
        Damage("sizes in place of corners", _on_top5_boxes(as_sizes), codes.BOXES),
    ],
    {"classes": _TOP5_RENUMBERED.apply, "sizes": _on_top5_boxes(as_sizes)},
)

# Masks


def _masks_turned(masks, _, dice):
    turns = {each.__name__: each for each in (np.transpose, np.fliplr, np.flipud, np.rot90)}
    return list(map(dice.pick("turn", turns), masks))


def _masks_resized(masks, _, dice):
    side = dice.pick("side", [256, 320, 473])

    def padded(mask, before):
        size = (np.array(mask.shape[::-1]) * side / max(mask.shape)).round().astype(int)
        spare = side - size[::-1]
        start = (spare * before).astype(int)
        return np.pad(
            resize_mask(mask, size), np.column_stack([start, spare - start]), constant_values=1
        )

    ways = {
        "stretched": lambda mask: resize_mask(mask, (side, side)),
        "halved": lambda mask: mask[::2, ::2],
        "top left": lambda mask: padded(mask, 0),
        "centred": lambda mask: padded(mask, 0.5),
    }
    return list(map(dice.pick("resize", ways), masks))


def _constant_masks(masks, _, dice):
    value = dice.integer("value", 0, 1)
    return [np.full_like(mask, value) for mask in masks]


def _mask_classes_mapped(masks, world, dice):
    mapping = dice.pick("mapping", id_damage.CLASS_MAPPINGS)(world.class_count, dice)
    numbers = np.append(0, mapping + 1).astype(np.uint8)
    return [numbers[mask] for mask in masks]


MASKS = [
    Damage("masks flipped or rotated", _masks_turned, codes.MASKS),
    Damage("masks resized or padded", _masks_resized, codes.MASKS),
    Damage("class numbering", lambda masks, *_: [mask - 1 for mask in masks], codes.CLASSES),
    Damage("placeholders", _constant_masks, codes.PLACEHOLDERS),
    Damage("lost shards", lambda masks, _, dice: masks[: dice.integer("kept", 10, 27)], codes.LOST),
    Damage("mask classes mapped", _mask_classes_mapped, codes.CLASSES, is_novel=True),
]
