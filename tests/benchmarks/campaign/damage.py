"""Ways to damage valid predictions. Each function returns the damaged numbers or masks."""

from itertools import permutations

import numpy as np

from ilsvrc_core.files.images import resize_mask

# Boxes: `boxes` is (..., 4), and `sizes` broadcasts against its width and height.


def resized(boxes, sizes, random):
    side = random.choice([224, 256, 300, 320, 384, 416, 448, 512, 608, 640, 800, 1024, 437, 713])
    longer, shorter = sizes.max(axis=-1, keepdims=True), sizes.min(axis=-1, keepdims=True)
    factor = random.choice([0.25, 0.5, 2, 4, round(random.uniform(1.2, 3), 2), 0.6])
    zoom, padding = [
        (1 / sizes, 0),
        (side / sizes, 0),
        (np.array([640, 480]) / sizes, 0),
        (side / longer, 0),
        (side / longer, (side - sizes * side / longer) / 2),
        (side / shorter, 0),
        (np.minimum(800 / shorter, 1333 / longer), 0),
        (factor, 0),
    ][random.integers(8)]
    zoom, padding = (np.tile(np.broadcast_to(each, sizes.shape), 2) for each in (zoom, padding))
    return (boxes * zoom + padding).round(5)


def as_sizes(boxes, _, random):
    start, extent = boxes[..., :2], boxes[..., 2:] - boxes[..., :2]
    shapes = [(start, extent), (start + extent / 2, extent), (start, boxes[..., 2:] + start)]
    return np.concatenate(shapes[random.choice(3, p=[0.5, 0.3, 0.2])], axis=-1).round(5)


def corners_reordered(boxes, _, random):
    return boxes[..., list(permutations(range(4)))[random.integers(1, 24)]]


def broken(boxes, _, random):
    """Make all boxes empty or identical, or shuffle the coordinates of each."""
    kinds = [
        boxes * 0,
        np.tile(boxes[..., :2], 2),
        boxes * 0 + (0, 0, 100, 100),
        random.permuted(boxes, axis=-1),
    ]
    return kinds[random.integers(len(kinds))]


def distorted(boxes, sizes, random):
    """Shift, mirror, inflate or centre-crop the boxes. No convention describes these."""
    sides, limits = np.tile(boxes[..., 2:] - boxes[..., :2], 2), np.tile(sizes, 2)
    shorter = sizes.min(axis=-1, keepdims=True)
    mirrored = boxes.copy()
    mirrored[..., [2, 0]] = limits[..., :1] - 1 - boxes[..., [0, 2]]
    kinds = [
        boxes + np.tile(random.uniform(30, 90, 2).round(), 2),
        mirrored,
        boxes + sides * np.array([-1, -1, 1, 1]) * random.choice([-0.25, 0.4]),
        (boxes - np.tile(sizes - shorter * 0.875, 2) / 2) * 256 / shorter,
    ]
    return kinds[random.integers(len(kinds))].round(3)


def _class_numbers(world, random):
    """Return a lookup table from each class id to its number in another common numbering."""
    classes = world.dataset.classes
    ids, by_wnid = np.arange(1, len(classes) + 1), np.argsort(classes.sorted_by_key)
    as_text = np.argsort(np.argsort((ids - 1).astype(str)))
    orders = [
        by_wnid,
        by_wnid + 1,
        ids - 1,
        np.argsort(np.argsort(ids.astype(str))),
        as_text[by_wnid],
    ]
    others = [each for each in orders if (each != ids).mean() > 0.5]
    return np.append(0, others[random.integers(len(others))])


def _shuffled_classes(world, random):
    return np.append(0, random.permutation(len(world.dataset.classes)) + 1)


def _lost(images, world, random):
    """Flag the images (0-based positions) that lie in a lost part of the image list."""
    count, parts = len(world.dataset.images), random.choice([2, 3, 4, 8, 16])
    part, kind = random.integers(parts), random.integers(5)
    return [
        images * parts // count == part,
        images % parts == part,
        images // 32 % parts == part,
        images > count * random.uniform(0.3, 0.9),
        images % (parts + 3) != 0,
    ][kind - (kind == 2 and world.dataset.images.is_video)]


# Detections


def _on_boxes(change):
    def damage(rows, world, random):
        boxes = change(rows[:, -4:], world.sizes[rows[:, 0].astype(int) - 1], random)
        return np.column_stack([rows[:, :-4], boxes])

    return damage


def _on_labels(numbers):
    def damage(rows, world, random):
        labels = numbers(world, random)[rows[:, 1].astype(int)]
        return np.column_stack([rows[:, 0], labels, rows[:, 2:]])

    return damage


def five_numbers_reordered(rows, _, random, order=None):
    order = list(permutations(range(-5, 0)))[order or random.integers(1, 120)]
    return np.column_stack([rows[:, :-5], rows[:, order]])


def _all_columns_reordered(rows, _, random):
    while (order := random.permutation(rows.shape[1]))[:2].tolist() == [0, 1]:
        pass
    return rows[:, order]


def _several(rows, world, random):
    rows = _on_labels(_class_numbers)(rows, world, random) if random.random() < 0.5 else rows
    rows = _on_boxes(resized)(rows, world, random) if random.random() < 0.5 else rows
    rows = _on_boxes(as_sizes)(rows, world, random)
    return (
        rows[:, [*range(rows.shape[1] - 5), -4, -3, -2, -1, -5]] if random.random() < 0.5 else rows
    )


def _partly(rows, world, random):
    """Change the box format of the last rows only, as if other code wrote one shard."""
    changed = [_on_boxes(as_sizes), _on_boxes(corners_reordered)][random.integers(2)](
        rows, world, random
    )
    boundary = int(len(rows) * random.uniform(0.2, 0.8))
    return np.vstack([rows[:boundary], changed[boundary:]])


def _indices_from_zero(rows, world, random):
    videos, index = world.dataset.images.videos, rows[:, 0].astype(int) - 1
    if videos and random.random() < 0.6:
        index -= videos.starts[videos.of_image[index]] - random.integers(2)
    return np.column_stack([index, rows[:, 1:]])


def _images_mixed_up(rows, world, random):
    index = random.permutation(len(world.sizes))[rows[:, 0].astype(int) - 1] + 1
    return np.column_stack([index, rows[:, 1:]])


DETECTION_DAMAGE = {
    "lost shards": lambda rows, world, random: rows[~_lost(rows[:, 0] - 1, world, random)],
    "order of the five numbers": five_numbers_reordered,
    "order of all columns": _all_columns_reordered,
    "sizes in place of corners": _on_boxes(as_sizes),
    "scales": _on_boxes(resized),
    "class numbering": _on_labels(_class_numbers),
    "image numbering": _indices_from_zero,
    "several conventions": _several,
    "empty or placeholder predictions": _on_boxes(broken),
    "no convention: boxes": _on_boxes(distorted),
    "no convention: one shard differs": _partly,
    "no convention: classes shuffled": _on_labels(_shuffled_classes),
    "images mixed up": _images_mixed_up,
}


# Top-5 predictions, with or without boxes


def _on_top5_boxes(change):
    def damage(top5, world, random):
        boxes = change(top5[..., 1:], world.sizes[:, None], random)
        return np.concatenate([top5[..., :1], boxes], axis=2)

    return damage


def _on_top5_labels(numbers):
    def damage(top5, world, random):
        labels = numbers(world, random)[top5[..., :1].astype(int)]
        return np.concatenate([labels, top5[..., 1:]], axis=2)

    return damage


def _lines_reordered(top5, world, random):
    count, gpus = len(top5), random.choice([2, 3, 4, 7, 8, 16, 24])
    images, padded = np.arange(count), np.arange(-(-count // gpus) * gpus) % count
    batch = random.choice([16, 32, 64, 128])
    labels = world.gt[np.searchsorted(world.gt[:, 0], images), 1].astype(int)
    orders = [
        np.concatenate([images[gpu::gpus] for gpu in range(gpus)]),
        padded.reshape(-1, gpus).T.ravel(),
        np.lexsort((images, images % 4, images // (4 * batch))),
        np.argsort((images + random.integers(2)).astype(str)),
        np.argsort(np.argsort(world.dataset.classes.sorted_by_key)[labels], kind="stable"),
        images[::-1],
    ]
    return top5[orders[random.integers(len(orders))]]


def _lines_mixed_up(top5, _, random):
    images, start = np.arange(len(top5)), random.integers(len(top5) // 2)
    orders = [
        random.permutation(images),
        np.append(images[:start], random.permutation(images[start:])),
        np.roll(images, random.integers(1, 500)),
        np.lexsort((images, images % 5, images // 65)),
    ]
    return top5[orders[random.integers(len(orders))]]


def _filled(top5, world, random):
    filled = top5.copy()
    filled[_lost(np.arange(len(top5)), world, random)] = top5[0]
    return filled


TOP5_DAMAGE = {
    "lost shards": lambda top5, world, random: top5[~_lost(np.arange(len(top5)), world, random)],
    "empty or placeholder predictions": _filled,
    "class numbering": _on_top5_labels(_class_numbers),
    "lines in another order": _lines_reordered,
    "no convention: classes shuffled": _on_top5_labels(_shuffled_classes),
    "images mixed up": _lines_mixed_up,
}
TOP5_BOX_DAMAGE = {
    "order of the five numbers": _on_top5_boxes(corners_reordered),
    "sizes in place of corners": _on_top5_boxes(as_sizes),
    "scales": _on_top5_boxes(resized),
    "empty or placeholder predictions": _on_top5_boxes(broken),
    "no convention: boxes": _on_top5_boxes(distorted),
}


# Masks


def _masks_flipped_or_rotated(masks, _, random):
    turn = [np.transpose, np.fliplr, np.flipud, np.rot90][random.integers(4)]
    return list(map(turn, masks))


def _masks_resized(masks, _, random):
    side, kind = random.choice([256, 320, 473]), random.integers(4)

    def padded(mask, before):
        size = (np.array(mask.shape[::-1]) * side / max(mask.shape)).round().astype(int)
        spare = side - size[::-1]
        start = (spare * before).astype(int)
        return np.pad(
            resize_mask(mask, size), np.column_stack([start, spare - start]), constant_values=1
        )

    ways = [
        lambda mask: resize_mask(mask, (side, side)),
        lambda mask: mask[::2, ::2],
        lambda mask: padded(mask, 0),
        lambda mask: padded(mask, 0.5),
    ]
    return list(map(ways[kind], masks))


MASK_DAMAGE = {
    "masks flipped or rotated": _masks_flipped_or_rotated,
    "masks resized or padded": _masks_resized,
    "class numbering": lambda masks, _, random: [mask - 1 for mask in masks],
    "empty or placeholder predictions": lambda masks, _, random: [
        m * 0 + int(random.integers(2)) for m in masks
    ],
    "lost shards": lambda masks, _, random: masks[: random.integers(10, 28)],
    "no convention: classes shuffled": lambda masks, world, random: [
        numbers[mask]
        for numbers in [_shuffled_classes(world, random).astype(np.uint8)]
        for mask in masks
    ],
}
