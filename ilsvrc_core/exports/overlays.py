"""Scenes drawn without Qt, for saved pictures and the report."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from ilsvrc_core.exports.pillow_shapes import PillowBackend
from ilsvrc_core.model.display_list import build_display_list
from ilsvrc_core.model.notice import Notice
from ilsvrc_core.model.palette import BLANK
from ilsvrc_core.model.result import Result
from ilsvrc_core.model.scene import Layer, Scene
from ilsvrc_core.model.shapes import Rect
from ilsvrc_core.model.view import MaskView, Transform, View, ViewOptions
from ilsvrc_core.support.arrays import NONE, Array
from ilsvrc_core.support.errors import InspectorError


class Overlay(NamedTuple):
    """A picture with a scene drawn on it."""

    picture: Image.Image
    scene: Scene
    warning: str
    """Why the picture cannot be taken at face value, if so. It is written on the picture too."""


def draw_overlay(
    result: Result,
    image: int,
    focus: int = NONE,
    longest_side: int = 800,
    min_confidence: float = -np.inf,
    above: Sequence[Layer] = (),
) -> Overlay:
    """Draw an image's scene on its picture, which keeps its aspect ratio.

    `focus` is the `mark_id` of the mark to stress, and `longest_side` is in pixels. `above` are
    more layers.
    """
    scene, picture = result.scene(image, min_confidence), None
    with suppress(InspectorError):
        picture = result.dataset.pictures.read(image)
    size = scene.drawn_size(picture)
    width, height = (max(round(side * longest_side / max(size)), 4) for side in size)
    is_missing = picture is None
    warning = "The picture is missing or damaged." if is_missing else scene.shape_warning(picture)
    drawn, whole = _backdrop(picture, (width, height)), Rect(0, 0, width, height)
    backend = PillowBackend(drawn)
    options = ViewOptions(
        masks=MaskView.ERRORS, opacity=0.75, outlines=False, selected=focus, is_export=True
    )
    view = View(Transform(scene.frame_size(picture), whole, whole), options, backend.text_width)
    backend.draw(build_display_list(scene.with_layers(above), view, Notice(warning)))
    return Overlay(drawn, scene, warning)


def _backdrop(picture: Array | None, size: tuple[int, int]) -> Image.Image:
    if picture is None:
        return Image.new("RGB", size, BLANK)
    sharp = size[0] > 3 * picture.shape[1]
    return Image.fromarray(picture).resize(
        size, Image.Resampling.NEAREST if sharp else Image.Resampling.LANCZOS
    )
