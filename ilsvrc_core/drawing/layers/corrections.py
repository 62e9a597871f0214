"""Reviewers' corrections to ground-truth boxes, drawn in white, which is not an outcome colour."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.palette import INK, WHITE
from ilsvrc_core.drawing.scene import Layer
from ilsvrc_core.drawing.shapes import Rectangle, Shape, Stroke
from ilsvrc_core.drawing.view import View
from ilsvrc_core.support.wording import when


@dataclass(frozen=True)
class CorrectionLayer(Layer):
    """Draws corrected boxes, each labelled with a description of the correction."""

    boxes: Sequence[tuple[Corners, str]]

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        for box, text in when(view.options.gt, list(self.boxes)):
            area = view.transform.box(box).grown(2)
            yield from (Rectangle(area, each) for each in Stroke(WHITE).edged(INK))
            yield from when(text, [Label(text[:48], WHITE, INK, area, is_required=True)])
