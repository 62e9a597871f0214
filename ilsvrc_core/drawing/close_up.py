"""What a thumbnail shows of a scene: one object with its surroundings, or one region."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.layers.regions import RasterLayer
from ilsvrc_core.drawing.palette import Tone, rgba
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.drawing.shapes import IndexedPixels, Rect
from ilsvrc_core.support.arrays import Flags

Size = tuple[float, float]


def find_mark(scene: Scene, mark_id: int, box: Corners | None) -> Mark | None:
    """Return the mark with this id, or else the ground-truth mark with this box, or None."""
    named = (each for each in scene.marks if box and each.is_gt and each.box == box)
    return scene.mark(mark_id) or next(named, None)


def with_region(scene: Scene, inside: Flags) -> Scene:
    """Return the scene with one layer, which highlights `inside`, a (height, width) mask."""
    shapes = IndexedPixels(inside, [(0, 0, 0, 170), rgba(Tone.WRONG.value, 130)])
    return replace(scene, layers=[RasterLayer(shapes)])


def area_of_interest(scene: Scene, focus: Mark | None) -> Corners | None:
    """Return the box around a mark and its partner.

    That is None for a mark without a box, and where the labels describe the whole image.
    """
    if focus is None or focus.box is None or any(each.rank for each in scene.marks):
        return None
    boxes = [each.box for each in (focus, scene.mark(focus.partner)) if each and each.box]
    corners = np.clip(boxes, 0, 1e5).reshape(-1, 2)
    (xmin, ymin), (xmax, ymax) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return xmin, ymin, xmax, ymax


def crop_around(scene: Scene, focus: Mark | None, frame_size: Size, drawn_size: Size) -> Rect:
    """Return the part of an image around `area_of_interest`, in the pixels of `drawn_size`."""
    whole_width, whole_height = drawn_size
    if (area := area_of_interest(scene, focus)) is None:
        return Rect(0, 0, whole_width, whole_height)
    sides = np.reshape(area, (2, 2)) * np.divide(drawn_size, frame_size)
    box = Rect(*sides.min(axis=0).tolist(), *(sides.max(axis=0) + 1).tolist())
    wanted = max(box.width * 1.3, box.height * 1.3 * 4 / 3, 64)
    width, height = min(wanted, whole_width), min(wanted * 3 / 4, whole_height)
    left = min(max((box.left + box.right - width) / 2, 0), whole_width - width)
    top = min(max((box.top + box.bottom - height) / 2, 0), whole_height - height)
    return Rect.at(left, top, width, height)
