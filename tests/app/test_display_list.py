"""Qt and Pillow draw any layer's shapes alike, and keep its labels apart."""

from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from PySide6.QtCore import QSize

from app.viewer.frames import load_frame
from app.viewer.painting import render_frame
from app.widgets.images import rgb_pixels
from ilsvrc_core import evaluate
from ilsvrc_core.drawing.labels import LABEL_HEIGHT, Label
from ilsvrc_core.drawing.palette import INK
from ilsvrc_core.drawing.shapes import Disc, IndexedPixels, Polyline, Raster, Rectangle, Stroke
from ilsvrc_core.drawing.view import ViewOptions
from ilsvrc_core.exports.overlays import draw_overlay
from tests.support import drawing
from tests.support.drawing import FOUND, MISSED, Drawing

RED, GREEN, YELLOW, WHITE = (255, 0, 0), (0, 255, 0), (255, 255, 0), (255, 255, 255)
CYAN, MAGENTA = (0, 255, 255), (255, 0, 255)


def opaque(colour):
    return *colour, 255


@dataclass(frozen=True, eq=False)
class ToyLayer:
    """Two boxes joined by a line, two labels that want one place, and half of a checkerboard."""

    decodings: list = field(default_factory=list)

    def checkerboard(self):
        self.decodings.append(1)
        return IndexedPixels(np.eye(2, dtype=np.uint8), [(0, 0, 0, 0), opaque(WHITE)])

    def shapes(self, view):
        box, point = view.transform.box, view.transform.point
        yield Raster(box((40, 200, 119, 279)), self.checkerboard, self, 0.5, box((0, 0, 99, 299)))
        yield Rectangle(box(FOUND), Stroke(opaque(RED)))
        yield Rectangle(box(MISSED), Stroke(opaque(GREEN), is_dashed=True))
        yield Polyline([point(140, 110), point(240, 110)], Stroke(opaque(YELLOW)))
        yield Disc(point(300, 240), 12, Stroke(INK, 1), opaque(RED))
        yield Label("chases", opaque(CYAN), INK, box(FOUND))
        yield Label("chases", opaque(MAGENTA), INK, box(FOUND))


@pytest.fixture
def toy():
    return ToyLayer()


@pytest.fixture
def result(qapp, tmp_path, monkeypatch, toy):
    """A result whose scene has the toy layer alone."""
    result = evaluate(*drawing.det_case(tmp_path), task="det").result
    scene = replace(result.scene(0), layers=[toy])
    monkeypatch.setattr(type(result), "scene", lambda *_: scene)
    return result


@pytest.fixture(params=["Qt", "Pillow"])
def draw(request, result):
    """A function that draws the scene at a multiple of its size."""

    def draw(scale):
        if request.param == "Pillow":
            return Drawing(draw_overlay(result, 0, longest_side=400 * scale).image_data)
        frame = load_frame(result, 0, -np.inf)
        return Drawing(rgb_pixels(render_frame(frame, ViewOptions(), QSize(*drawing.SIZE) * scale)))

    return draw


def test_a_layer_that_no_back_end_knows_is_drawn(draw):
    drawn, grey = draw(2), drawing.blended(WHITE, 0.5)
    assert (drawn.outline(RED, FOUND), drawn.outline(GREEN, MISSED)) == (
        "solid",
        "dashed",
    )
    assert drawn.stroke(YELLOW, (145, 110, 235, 110)) == 1
    assert drawn.share(RED, (297, 237, 303, 243)) == 1
    assert drawn.share(grey, (40, 200, 80, 240)) == drawn.share(grey, (80, 240, 100, 280)) == 1
    for clear_or_clipped in ((80, 200, 120, 240), (100, 240, 120, 280)):
        assert drawn.share(drawing.BACKDROP, clear_or_clipped) == 1


@pytest.mark.parametrize("scale", [1, 3])
def test_lines_and_labels_keep_their_size_and_labels_keep_apart(draw, scale):
    pixels = draw(scale).pixels
    assert (pixels[:, 190 * scale] == YELLOW).all(axis=1).sum() == 2
    for colour in (CYAN, MAGENTA):
        assert (pixels == colour).all(axis=2).any(axis=1).sum() == LABEL_HEIGHT


def test_the_window_decodes_a_raster_once_for_all_repaints(result, toy):
    frame = load_frame(result, 0, -np.inf)
    for width in (400, 800):
        render_frame(frame, ViewOptions(), QSize(width, 600))
    assert len(toy.decodings) == 1
