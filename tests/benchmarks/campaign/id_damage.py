"""Damage to which class or image a prediction belongs. Positions are counted from 0."""

import numpy as np

from tests.benchmarks.campaign import codes
from tests.benchmarks.campaign.cases import Damage

# Each of these returns, for every class, the class that is written in its place.


def _partly_permuted(count, dice):
    moved = min(count, max(2, round(count * dice.uniform("share", 0.05, 0.6))))
    mapping, chosen = np.arange(count), dice.random.permutation(count)[:moved]
    mapping[chosen] = np.roll(chosen, 1)
    return mapping


def _rotated(count, dice):
    first = dice.pick("from class", [0, int(dice.random.integers(max(count - 1, 1)))])
    mapping = np.arange(count)
    mapping[first:] = np.roll(mapping[first:], dice.pick("by", [-3, -2, -1, 1, 2, 3]))
    return mapping


def _merged_ranges(count, dice):
    """Number a second group of classes from 0 again, as when two datasets are merged."""
    first = max(1, round(count * dice.uniform("second range from", 0.5, 0.85)))
    return np.arange(count) % first


CLASS_MAPPINGS = {
    "classes shuffled": lambda count, dice: dice.random.permutation(count),
    "some classes permuted": _partly_permuted,
    "classes rotated": _rotated,
    "id ranges merged": _merged_ranges,
}

# Each of these returns, for every image, the image whose predictions it gets.


def _shuffled(count, dice):
    start = int(count * dice.pick("from", [0, round(dice.random.uniform(0.1, 0.8), 2)]))
    return np.append(np.arange(start), start + dice.random.permutation(count - start))


def _shifted(count, dice):
    start = int(count * dice.pick("from", [0, 0, round(dice.random.uniform(0.1, 0.8), 2)]))
    step = dice.pick("by", [-2, -1, 1, 2, int(dice.random.integers(3, max(count // 4, 4)))])
    return np.append(np.arange(start), np.roll(np.arange(start, count), step))


def _within_batches(count, dice):
    batch = np.arange(count) // dice.pick("batch", [4, 8, 16, 32, 64])
    return np.lexsort((dice.random.random(count), batch))


def _batches_swapped(count, dice):
    """Collect the batches in the order in which parallel workers finish them."""
    batch = np.arange(count) // dice.pick("batch", [4, 8, 16, 32])
    finished = np.arange(count) + dice.random.uniform(0, dice.pick("workers", [2, 4, 8]), count)
    return np.argsort(finished[batch], kind="stable")


IMAGE_ORDERS = {
    "images mixed up": _shuffled,
    "images shifted": _shifted,
    "shuffled within batches": _within_batches,
    "batches out of order": _batches_swapped,
}


def gpu_orders(count, dice):
    """Return the orders in which several GPUs write their lines, by name."""
    gpus, batch = dice.pick("GPUs", [2, 3, 4, 7, 8, 16, 24]), dice.pick("batch", [16, 32, 64, 128])
    images, padded = np.arange(count), np.arange(-(-count // gpus) * gpus) % count
    return {
        "by rank": np.argsort(images % gpus, kind="stable"),
        "by rank, padded": padded.reshape(-1, gpus).T.ravel(),
        "4 ranks, by batch": np.lexsort((images, images % 4, images // (4 * batch))),
    }


def lost(images, world, dice):
    """Flag the images that lie in a lost part of the image list."""
    count, parts = world.image_count, dice.pick("parts", [2, 3, 4, 8, 16])
    part = dice.integer("part", 0, parts - 1)
    kinds = {
        "block": images * parts // count == part,
        "interleaved": images % parts == part,
        "end": images > count * dice.random.uniform(0.3, 0.9),
        "all but one GPU": images % (parts + 3) != 0,
    }
    if not world.is_video:
        kinds["batches"] = images // 32 % parts == part
    return dice.pick("lost", kinds)


def damages(relabelled, reordered):
    """Return the damage that suits any format.

    `relabelled(output, mapping)` and `reordered(output, order)` apply it to the format.
    """

    def on_classes(mapping):
        return lambda output, world, dice: relabelled(output, mapping(world.class_count, dice))

    def on_images(order):
        return lambda output, world, dice: reordered(output, order(world.image_count, dice))

    return [
        *(Damage(n, on_classes(e), codes.CLASSES, True) for n, e in CLASS_MAPPINGS.items()),
        *(Damage(n, on_images(e), codes.IMAGES, True) for n, e in IMAGE_ORDERS.items()),
    ]
