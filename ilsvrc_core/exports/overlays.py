"""Draws scenes without Qt, for saved images and the report."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from ilsvrc_core.analysis.result import Result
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
    """A warning that the image is missing or mismatched, or "". It is also drawn on the image."""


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
    scene, image_data = result.scene(image, min_confidence), None
    with suppress(InspectorError):
        image_data = result.dataset.image_files.read(image)
    size = scene.drawn_size(image_data)
    width, height = (max(round(side * longest_side / max(size)), 4) for side in size)
    is_missing = image_data is None
    warning = (
        "The image file is missing or damaged." if is_missing else scene.shape_warning(image_data)
    )
    drawn, whole = _backdrop(image_data, (width, height)), Rect(0, 0, width, height)
    backend = PillowBackend(drawn)
    options = ViewOptions(
        masks=MaskView.ERRORS, opacity=0.75, outlines=False, selected=focus, is_export=True
    )
    view = View(Transform(scene.frame_size(image_data), whole, whole), options, backend.text_width)
    backend.draw(build_display_list(scene.with_layers(above), view, Notice(warning)))
    return Overlay(drawn, scene, warning)


def _backdrop(image_data: Array | None, size: tuple[int, int]) -> Image.Image:
    if image_data is None:
        return Image.new("RGB", size, BLANK)
    sharp = size[0] > 3 * image_data.shape[1]
    return Image.fromarray(image_data).resize(
        size, Image.Resampling.NEAREST if sharp else Image.Resampling.LANCZOS
    )
