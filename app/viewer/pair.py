"""One image shown side by side with the results of two runs, with linked zoom."""

import math
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from app.jobs import Lane
from app.viewer.canvas import Canvas
from app.viewer.frames import Frame, load_frame
from app.widgets.basics import Elided, configured, label
from app.widgets.zooming import Viewport
from ilsvrc_core.api import (
    NONE,
    Corners,
    MaskView,
    Result,
    Tone,
    ViewOptions,
    area_of_interest,
    find_mark,
    when,
)

_BELOW_THRESHOLD = " It is below the threshold, but the score counts it."


class CanvasPair(QWidget):
    """Two canvases side by side, each with a title and a caption. Linked ones zoom together."""

    def __init__(self, lane: Lane, *, is_linked: bool = True) -> None:
        super().__init__()
        self._lane = lane
        self.viewport = Viewport()
        shared = self.viewport if is_linked else None
        self.canvases = [Canvas(name, shared) for name in ("First view", "Second view")]
        self.titles = [Elided("heading") for _ in self.canvases]
        self.captions = [
            configured(
                label("", "quiet", wrap=True), minimumHeight=50, alignment=Qt.AlignmentFlag.AlignTop
            )
            for _ in self.canvases
        ]
        grid = configured(QGridLayout(), horizontalSpacing=8, verticalSpacing=4)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setRowStretch(1, 1)
        for side, canvas in enumerate(self.canvases):
            for line, widget in enumerate((self.titles[side], canvas, self.captions[side])):
                grid.addWidget(widget, line, side)
            grid.setColumnStretch(side, 1)
        self.setLayout(grid)

    def set_titles(self, *titles: str) -> None:
        """Set the titles of the left and the right canvas."""
        for heading, title in zip(self.titles, titles, strict=True):
            heading.setText(title)

    def clear(self) -> None:
        """Cancel the loading, and empty both sides."""
        self._lane.cancel()
        for canvas, caption in zip(self.canvases, self.captions, strict=True):
            canvas.show_frame(None)
            caption.clear()

    def show_image(
        self,
        results: list[Result],
        image: int,
        gt_box: Corners | None = None,
        thresholds: Sequence[float] = (-math.inf, -math.inf),
    ) -> None:
        """Show an image with each of two results, and select the object at `gt_box`, if given.

        Each result is drawn at its confidence threshold in `thresholds`.
        """

        def load(result: Result, threshold: float) -> Frame:
            if gt_box and threshold > -math.inf:
                # The runs were compared on all predictions, so the object's match must be drawn.
                scene = result.scene(image)
                gt = find_mark(scene, NONE, gt_box)
                match = scene.mark(gt.partner) if gt and gt.tone is Tone.CORRECT else None
                threshold = min(threshold, match.confidence) if match else threshold
            return load_frame(result, image, threshold)

        def show(frames: list[Frame]) -> None:
            self.viewport.fit()
            sides = zip(self.canvases, self.captions, frames, thresholds, strict=True)
            for canvas, caption, frame, threshold in sides:
                gt_objects = [mark for mark in frame.scene.marks if mark.is_gt and not mark.swatch]
                mark = next((each for each in gt_objects if gt_box in (None, each.box)), None)
                selected = mark.mark_id if mark and gt_box else NONE
                canvas.set_look(ViewOptions(masks=MaskView.ERRORS, opacity=0.85, selected=selected))
                canvas.show_frame(frame)
                match = frame.scene.mark(mark.partner) if mark else None
                remark = when(match and match.confidence < threshold, _BELOW_THRESHOLD)
                text = f"{mark.outcome}. {mark.reason}{remark}" if mark else frame.scene.note
                caption.setText(text)
            areas = (area_of_interest(e.scene, find_mark(e.scene, NONE, gt_box)) for e in frames)
            if any(found := list(areas)):
                # The zoom is linked, so it must hold both runs' boxes.
                xmin, ymin, xmax, ymax = zip(*filter(None, found), strict=True)
                self.canvases[0].zoom_to((min(xmin), min(ymin), max(xmax), max(ymax)))
            elif gt_box and not any(each.rank for each in frames[0].scene.marks):
                self.canvases[0].zoom_to(gt_box)

        self._lane.submit(lambda: list(map(load, results, thresholds)), show)
