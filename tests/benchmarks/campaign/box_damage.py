"""Damage to the geometry of boxes. Each function takes `Boxes` and returns (boxes, 4) numbers."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from tests.benchmarks.campaign import codes
from tests.benchmarks.campaign.cases import Damage

_INPUT_SIDES = (224, 256, 300, 320, 384, 416, 448, 512, 608, 640, 800, 1024, 437, 713)


class Boxes(NamedTuple):
    corners: np.ndarray
    images: np.ndarray
    """Each box's image, as a position from 0."""
    labels: np.ndarray
    image_sizes: np.ndarray
    """(images, 2): the width and height of every image of the dataset."""

    @property
    def sizes(self):
        return self.image_sizes[self.images]

    @property
    def sides(self):
        return self.corners[:, 2:] - self.corners[:, :2]

    @property
    def longer(self):
        return self.sizes.max(axis=1, keepdims=True)

    @property
    def shorter(self):
        return self.sizes.min(axis=1, keepdims=True)

    def mapped(self, zoom=1, offset=0):
        """Return corners * zoom + offset. Both broadcast against (boxes, 2)."""
        zoom, offset = (np.tile(np.broadcast_to(e, self.sizes.shape), 2) for e in (zoom, offset))
        return self.corners * zoom + offset


# Conventions


def resized(boxes, dice):
    side, sizes = dice.pick("side", _INPUT_SIDES), boxes.sizes
    fit = side / boxes.longer
    ways = {
        "unit": (1 / sizes, 0),
        "stretched": (side / sizes, 0),
        "640x480": (np.array([640, 480]) / sizes, 0),
        "longer side": (fit, 0),
        "letterbox": (fit, (side - sizes * fit) / 2),
        "shorter side": (side / boxes.shorter, 0),
        "800 to 1333": (np.minimum(800 / boxes.shorter, 1333 / boxes.longer), 0),
        "factor": None,
    }
    if way := dice.pick("resize", ways):
        return boxes.mapped(*way)
    factors = [0.25, 0.5, 2, 4, round(dice.random.uniform(1.2, 3), 2), 0.6]
    return boxes.mapped(dice.pick("factor", factors))


def stride_letterbox(boxes, dice):
    """Pad only to the next multiple of 32, as Ultralytics' LetterBox does with auto=True."""
    side = dice.pick("side", [320, 416, 512, 640, 1024, 1280])
    zoom = side / boxes.longer
    padding = (side - (boxes.sizes * zoom).round()) % 32 / 2
    return boxes.mapped(zoom, (padding - 0.1).round())


def centre_crop(boxes, dice):
    side, crop = dice.pick("resize,crop", [(256, 224), (224, 224), (342, 299), (512, 448)])
    zoom = side / boxes.shorter
    corners = boxes.mapped(zoom, (crop - boxes.sizes * zoom) / 2)
    return corners.clip(0, crop) if dice.pick("clipped", [True, True, False]) else corners


def as_sizes(boxes, dice):
    start, sides = boxes.corners[:, :2], boxes.sides
    forms = {
        "x y w h": (start, sides),
        "cx cy w h": (start + sides / 2, sides),
        "x and y added twice": (start, boxes.corners[:, 2:] + start),
    }
    return np.hstack(dice.pick("form", forms))


def corners_reordered(boxes, dice):
    return boxes.corners[:, dice.pick("order", list(permutations(range(4)))[1:])]


def broken(boxes, dice):
    corners = boxes.corners
    kinds = {
        "zeros": corners * 0,
        "points": np.tile(corners[:, :2], 2),
        "identical": corners * 0 + (0, 0, 100, 100),
        "shuffled coordinates": dice.random.permuted(corners, axis=1),
    }
    return dice.pick("boxes", kinds)


# Bugs that no convention covers


def _axes(dice):
    return np.array(dice.pick("axes", {"x": (1, 0), "y": (0, 1), "both": (1, 1)}))


def _offset_in_pixels(boxes, dice):
    return boxes.mapped(offset=_axes(dice) * dice.signed("pixels", 3, dice.random.choice([20, 90])))


def _offset_in_box_sizes(boxes, dice):
    return boxes.mapped(offset=boxes.sides * _axes(dice) * dice.signed("sides", 0.05, 0.5))


def _scaled_per_axis(boxes, dice):
    return boxes.mapped([1 + dice.signed("x", 0.03, 0.35), 1 + dice.signed("y", 0, 0.35)])


def _grown(boxes, dice):
    if dice.pick("unit", ["sides", "sides", "pixels"]) == "pixels":
        margin = np.maximum(dice.signed("margin", 3, 16), -0.4 * boxes.sides)
    else:
        margin = boxes.sides * (np.exp(dice.signed("log growth", 0.1, 0.7)) - 1) / 2
    return boxes.corners + np.hstack([-margin, margin])


def _mirrored(boxes, axis):
    corners = boxes.corners.copy()
    corners[:, [axis + 2, axis]] = boxes.sizes[:, [axis]] - boxes.corners[:, [axis, axis + 2]]
    return corners


def _flipped(boxes, dice):
    share = dice.pick("share of images", [1, 1, 0.5, 0.25])
    is_flipped = dice.random.random(len(boxes.image_sizes)) < share
    return np.where(is_flipped[boxes.images, None], _mirrored(boxes, 0), boxes.corners)


def _padded_batch(boxes, dice):
    """Scale by the largest width and height in the batch, in place of the image's own."""
    batch, sizes = dice.pick("batch", [2, 4, 8, 16]), boxes.image_sizes
    largest = np.maximum.reduceat(sizes, np.arange(0, len(sizes), batch))
    ratio = largest[boxes.images // batch] / boxes.sizes
    return boxes.mapped(ratio ** dice.pick("power", [1, -1]))


def _wrong_padding(boxes, dice):
    padding = (boxes.longer - boxes.sizes) / 2
    ways = {"kept": padding, "removed twice": -padding, "other axis": padding - padding[:, ::-1]}
    return boxes.mapped(offset=dice.pick("padding", ways))


def _exif_rotated(boxes, dice):
    """Give the boxes of portrait images in the frame of the stored landscape image."""
    turned = _mirrored(boxes, dice.pick("turn", {"left": 0, "right": 1}))[:, [1, 0, 3, 2]]
    return np.where(boxes.sizes[:, 1:] > boxes.sizes[:, :1], turned, boxes.corners)


def _tile_offsets(boxes, dice):
    """Leave each box relative to the tile that holds its top-left corner."""
    tile = dice.pick("tile", {"half": boxes.sizes / 2, 128: 128, 256: 256, 320: 320})
    return boxes.mapped(offset=-(boxes.corners[:, :2].clip(0) // tile) * tile)


def _clipped_to_input(boxes, dice):
    return boxes.corners.clip(0, dice.pick("limit", [255, 320, 416]))


def _snapped(boxes, dice):
    """Round corners down to the cells of a feature map."""
    stride = dice.pick("stride", [16, 32])
    corners = boxes.corners // stride * stride
    return np.hstack([corners[:, :2], np.maximum(corners[:, 2:], corners[:, :2] + stride)])


def _stale_size(boxes, dice):
    """Scale back with the size of the previous image, or of the batch's first image."""
    images = dice.pick("size of", {"previous": boxes.images - 1, "first": boxes.images // 8 * 8})
    return boxes.mapped(boxes.image_sizes[images] / boxes.sizes)


def _any_bug(boxes, dice):
    bugs = {"offset": _offset_in_box_sizes, "scale": _scaled_per_axis, "growth": _grown}
    return dice.pick("bug", bugs | {"resize": resized})(boxes, dice)


def _some_classes(boxes, dice):
    labels = np.unique(boxes.labels)
    count = int(np.ceil(len(labels) * dice.uniform("share of classes", 0.2, 0.6)))
    chosen = np.isin(boxes.labels, dice.random.permutation(labels)[:count])
    return np.where(chosen[:, None], _any_bug(boxes, dice), boxes.corners)


def _some_sizes(boxes, dice):
    (width, height), area = boxes.sizes.T, boxes.sizes.prod(axis=1)
    groups = {
        "portrait": height > width,
        "large": area > np.median(area),
        "small": area < np.median(area),
    }
    return np.where(dice.pick("images", groups)[:, None], _any_bug(boxes, dice), boxes.corners)


def in_one_shard(changed, unchanged, images, dice):
    """Take the rows of one block of images, or of one GPU, from `changed`."""
    parts = dice.pick("shards", [2, 3, 4, 8])
    shards = {"block": images * parts // (images.max() + 1), "interleaved": images % parts}
    is_changed = dice.pick("layout", shards) == dice.integer("shard", 0, parts - 1)
    return np.where(is_changed[:, None], changed, unchanged)


def _one_shard(boxes, dice):
    change = dice.pick("bug", {"sizes": as_sizes, "order": corners_reordered, "resize": resized})
    return in_one_shard(change(boxes, dice), boxes.corners, boxes.images, dice)


_NOVEL = {
    "offset in pixels": _offset_in_pixels,
    "offset in box sizes": _offset_in_box_sizes,
    "scale per axis": _scaled_per_axis,
    "boxes grown or shrunk": _grown,
    "y from the bottom": lambda boxes, _: _mirrored(boxes, 1),
    "flip not undone": _flipped,
    "padded batch's size": _padded_batch,
    "wrong padding removed": _wrong_padding,
    "image width and height swapped": lambda b, _: b.mapped(b.sizes[:, ::-1] / b.sizes),
    "EXIF rotation": _exif_rotated,
    "tile offsets": _tile_offsets,
    "clipped to the input size": _clipped_to_input,
    "snapped to a grid": _snapped,
    "another image's size": _stale_size,
    "boxes of some classes": _some_classes,
    "boxes of some image sizes": _some_sizes,
}


def damages(on_boxes):
    """Return the damage that suits any box format. `on_boxes` adapts a function to the format."""
    in_part = (*codes.BOXES, "accuracy-collapse")
    return [
        Damage("scales", on_boxes(resized), codes.BOXES),
        Damage("letterbox to a stride", on_boxes(stride_letterbox), codes.BOXES),
        Damage("centre crop", on_boxes(centre_crop), codes.BOXES),
        Damage("placeholder boxes", on_boxes(broken), codes.FILLER_BOXES),
        Damage("one shard in another format", on_boxes(_one_shard), in_part, is_novel=True),
        *(Damage(name, on_boxes(bug), codes.BOXES, is_novel=True) for name, bug in _NOVEL.items()),
    ]
