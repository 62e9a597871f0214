"""Draws scenes without Qt, for saved images and the report."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.drawing.close_up import crop_around, find_mark, with_region
from ilsvrc_core.drawing.display_list import build_display_list
from ilsvrc_core.drawing.notice import Notice
from ilsvrc_core.drawing.palette import BLANK
from ilsvrc_core.drawing.scene import Layer, Scene
from ilsvrc_core.drawing.shapes import Rect
from ilsvrc_core.drawing.view import MaskView, Transform, View, ViewOptions
from ilsvrc_core.exports.pillow_shapes import PillowBackend
from ilsvrc_core.support.arrays import NONE, Array
from ilsvrc_core.support.errors import InspectorError


class Overlay(NamedTuple):
    """An image with a scene drawn on it."""

    image_data: Image.Image
    scene: Scene
    warning: str
    """A warning that the image is missing or mismatched, or "". A thumbnail does not draw it."""


def draw_overlay(
    result: Result,
    image: int,
    focus: int = NONE,
    longest_side: int = 800,
    min_confidence: float = -np.inf,
    above: Sequence[Layer] = (),
) -> Overlay:
    """Draw the scene of one image over that image, keeping the image's aspect ratio.

    `image` is a position in the image list, `focus` is the `mark_id` of the mark to highlight, and
    `longest_side` is in pixels. Predictions below `min_confidence` are hidden. `above` holds extra
    layers to draw on top.
    """
    scene, image_data = _read(result, image, min_confidence)
    size = scene.drawn_size(image_data)
    width, height = (max(round(side * longest_side / max(size)), 4) for side in size)
    warning = _warning(scene, image_data)
    drawn, whole = _backdrop(image_data, (width, height)), Rect(0, 0, width, height)
    backend = PillowBackend(drawn)
    options = ViewOptions(
        masks=MaskView.ERRORS, opacity=0.75, outlines=False, selected=focus, is_export=True
    )
    view = View(Transform(scene.frame_size(image_data), whole, whole), options, backend.text_width)
    backend.draw(build_display_list(scene.with_layers(above), view, Notice(warning)))
    return Overlay(drawn, scene, warning)


def draw_thumbnail(
    result: Result, outcome_table: OutcomeTable, item: int, min_confidence: float, longest_side: int
) -> Overlay:
    """Draw an item of an outcome table as a gallery does: close up, and without other marks."""
    scene, image_data = _read(result, int(outcome_table.image[item]), min_confidence)
    if region := outcome_table.region(item):
        scene = with_region(scene, region())
    focus = find_mark(scene, int(outcome_table.mark_id[item]), outcome_table.box(item))
    frame_size, size = scene.frame_size(image_data), scene.drawn_size(image_data)
    part = crop_around(scene, focus, frame_size, size)
    scale = longest_side / max(part.width, part.height)
    width, height = (max(round(side * scale), 4) for side in (part.width, part.height))
    drawn = _backdrop(image_data, (width, height), part)
    backend = PillowBackend(drawn)
    target = Rect.at(-part.left * scale, -part.top * scale, size[0] * scale, size[1] * scale)
    transform = Transform(frame_size, target, Rect(0, 0, width, height))
    options = ViewOptions(selected=focus.mark_id if focus else NONE, is_tile=True)
    backend.draw(build_display_list(scene, View(transform, options, backend.text_width), None))
    return Overlay(drawn, scene, _warning(scene, image_data))


def _read(result: Result, image: int, min_confidence: float) -> tuple[Scene, Array | None]:
    scene, image_data = result.scene(image, min_confidence), None
    with suppress(InspectorError):
        image_data = result.dataset.image_files.read(image)
    return scene, image_data


def _warning(scene: Scene, image_data: Array | None) -> str:
    if image_data is None:
        return "The image file is missing or damaged."
    return scene.shape_warning(image_data)


def _backdrop(
    image_data: Array | None, size: tuple[int, int], part: Rect | None = None
) -> Image.Image:
    if image_data is None:
        return Image.new("RGB", size, BLANK)
    sharp = size[0] > 3 * image_data.shape[1]
    whole = Image.fromarray(image_data)
    # Pillow refuses a part that rounding has put beyond the edge.
    box = part and (*part[:2], min(part.right, whole.width), min(part.bottom, whole.height))
    return whole.resize(size, Image.Resampling.NEAREST if sharp else Image.Resampling.LANCZOS, box)
