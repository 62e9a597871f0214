"""The viewer for one image or video frame: its canvas, view controls, legend and player."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QWidget

from app.context import Context
from app.viewer.canvas import Canvas
from app.viewer.frames import Frame, FrameLoader, load_frame
from app.viewer.painting import render_frame
from app.viewer.player import Player
from app.viewer.view_bar import Legend, ViewBar
from app.widgets.basics import Elided, column, holding, menu_button, row, tool
from app.widgets.images import rgb_pixels, save_png
from app.widgets.zooming import ZOOM_STEP
from ilsvrc_core.api import (
    NONE,
    Array,
    Mark,
    MaskView,
    Tone,
    ViewOptions,
    report,
    write_video,
)


class Viewer(QWidget):
    """Loads and shows one image or frame, and keeps the view's options and selection."""

    shown = Signal()
    """Emitted when a frame has been shown, or the viewer has been cleared."""
    focused = Signal()
    """Emitted when the hovered or selected object may have changed."""
    stepped = Signal(int)

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._loader = FrameLoader(context.workspace.jobs)
        self.image = NONE
        """The dataset index of the image that was last requested."""
        self.wanted_mark = NONE
        """The `mark_id` that is selected in the requested image, or will be once it has loaded."""
        self._followed: Mark | None = None
        """The selected mark, in the latest frame that had it."""
        self.frame: Frame | None = None
        self.look = ViewOptions()
        self.steps_frames = True
        """Whether Left and Right step through a video's frames instead of through examples."""

        self.bar = ViewBar(self._workspace)
        self.player = Player(self._workspace)
        self.legend = Legend()
        self.canvas = Canvas("Image")
        self.gt_canvas = Canvas("Ground-truth mask", self.canvas.viewport)
        self.title, self.note = Elided("heading"), Elided("quiet")
        self.save = menu_button(
            "Save",
            [("View as PNG…", self.save_view), ("Range as video…", self.save_range_as_video)],
        )
        zoom = row(
            tool("minus", "Zoom out (-)", lambda: self.canvas.zoom_by(1 / ZOOM_STEP)),
            tool("plus", "Zoom in (+)", lambda: self.canvas.zoom_by(ZOOM_STEP)),
            tool("fit", "Fit (0)", self.canvas.viewport.fit),
            spacing=0,
        )
        self._canvases = holding(row(self.gt_canvas, self.canvas, spacing=4))
        heading, footer = row((self.title, 1), zoom, self.save), row((self.legend, 1), self.note)
        self.setLayout(
            column(heading, self.bar, (self._canvases, 1), footer, self.player, spacing=6)
        )
        self.gt_canvas.hide()

        for canvas in (self.canvas, self.gt_canvas):
            canvas.hovered.connect(self.hover)
            canvas.chosen.connect(self.select)
            canvas.pointed.connect(self._show_note)
            canvas.wiped.connect(lambda share: self.bar.wipe.setValue(round(share * 100)))
            canvas.stepped.connect(self.step)
        self.bar.changed.connect(self._apply_look)
        self.player.wanted.connect(self._play)
        self.player.view.lane_chosen.connect(self._choose_lane)
        self._workspace.confidence_changed.connect(self._reload)
        context.notes.changed.connect(self._draw_corrections)

    def _draw_corrections(self) -> None:
        review, frame = self._context.notes.review, self.frame
        self.canvas.set_corrections(review.layers(frame.scene.image) if review and frame else [])

    def clear(self, placeholder: str = "") -> None:
        """Stop loading and playing, and show the placeholder."""
        self._loader.clear()
        self.player.reset()
        self.image, self.canvas.placeholder = NONE, placeholder
        self.bar.confidence.refresh()
        self._show(None, NONE, keep_view=False)

    def show_image(
        self, image: int, mark_id: int = NONE, *, keep_view: bool = False, upcoming: int = NONE
    ) -> None:
        """Load and show an image, with the mark `mark_id` selected.

        `keep_view` keeps the zoom and does not pause playback. `upcoming` is an image to prefetch.
        """
        evaluation, min_confidence = self._workspace.evaluation, self._workspace.min_confidence
        if evaluation:
            self.image, self.wanted_mark = image, mark_id
            self.player.requested_image = image
            if not keep_view:
                self.player.pause()
            show = partial(self._show, mark_id=mark_id, keep_view=keep_view)
            self._loader.load(evaluation.result, image, min_confidence, show, upcoming)

    def _play(self, image: int) -> None:
        is_in_step = image == self.image + 1
        self.show_image(
            image,
            # A relation, or a class of a segmentation mask, stays selected from frame to frame.
            self.look.selected,
            keep_view=True,
            upcoming=image + 1 if is_in_step and image + 1 in self.player.range_images else NONE,
        )

    def _choose_lane(self, index: int) -> None:
        """Select a timeline lane's object, in the nearest frame that contains it."""
        if (timeline := self.player.view.timeline) is None:
            return
        lane = timeline.lanes[index]
        frames = np.flatnonzero(lane.states != NONE)
        if len(frames) and lane.mark_id != NONE:
            images = timeline.images[frames]
            self.show_image(
                int(images[np.abs(images - self.image).argmin()]), lane.mark_id, keep_view=True
            )

    @property
    def selected_mark(self) -> Mark | None:
        """The selected mark, or None if the current frame does not contain it."""
        return self.frame.scene.mark(self.look.selected) if self.frame else None

    def _reload(self) -> None:
        if self.image != NONE:
            self.show_image(self.image, self.look.selected, keep_view=True)

    def step(self, by: int) -> None:
        """Move by a number of frames in a video. Otherwise emit `stepped`."""
        if self.player.isVisibleTo(self) and self.steps_frames:
            self.player.step(by)
        else:
            self.stepped.emit(by)

    def hover(self, mark_id: int) -> None:
        """Highlight a mark as hovered. NONE removes the highlight."""
        if mark_id != self.look.hovered:
            self.look = replace(self.look, hovered=mark_id)
            self._apply_look()

    def emphasise(self, label: int) -> None:
        """Fade the boxes of every class except `label`. NONE fades nothing."""
        self.look = replace(self.look, label=label)
        self._apply_look()

    def fade_all_except(self, mark_ids: frozenset[int]) -> None:
        """Fade all marks of this frame except `mark_ids`. An empty set fades nothing."""
        if mark_ids != self.look.highlighted_ids:
            self.look = replace(self.look, highlighted_ids=mark_ids)
            self._apply_look()

    def select(self, mark_id: int) -> None:
        """Select a mark. NONE clears the selection."""
        self.look, self.wanted_mark = replace(self.look, selected=mark_id), mark_id
        self._followed = self.selected_mark
        self._apply_look()

    def _show(self, frame: Frame | None, mark_id: int, *, keep_view: bool) -> None:
        evaluation, image = self._workspace.evaluation, frame.scene.image if frame else NONE
        if frame and keep_view and frame.scene.mark(mark_id) is None:
            self.wanted_mark = mark_id = self._same_track_in(frame, mark_id)
        self.frame, self.look = frame, replace(self.look, hovered=NONE, selected=mark_id)
        self._followed = self.selected_mark or (self._followed if keep_view else None)
        if not keep_view:
            self.canvas.viewport.fit()
        self.canvas.show_frame(frame)
        self.gt_canvas.show_frame(frame)
        self._draw_corrections()
        self.title.setText(evaluation.dataset.images.title(image) if evaluation and frame else "")
        self._show_note("")
        if frame and evaluation:
            masks = frame.masks
            has_others = masks is None or any(each is not masks for each in frame.scene.layers)
            self.bar.show_controls(for_boxes=has_others, for_masks=masks is not None)
            self.legend.setVisible(
                has_others and (any(e.box for e in frame.scene.marks) or self.player.isVisible())
            )
            scored = {Tone.CORRECT, Tone.WRONG, Tone.MISSED} if evaluation.metrics else set()
            tones = scored | {mark.tone for mark in frame.scene.marks}
            self.legend.set_tones(tones, self._workspace.outcome_table)
        self.player.follow(image)
        self.save.setEnabled(frame is not None)
        self.save.menu().actions()[1].setVisible(self.player.isVisibleTo(self))
        self.shown.emit()
        self._apply_look()

    def _same_track_in(self, frame: Frame, otherwise: int) -> int:
        """Return the `mark_id` of the selected track in `frame`, or `otherwise` if it has none."""
        if (before := self._followed) is None or before.track == NONE:
            return otherwise
        same = (e for e in frame.scene.marks if (e.is_gt, e.track) == (before.is_gt, before.track))
        return next((each.mark_id for each in same), otherwise)

    def _show_note(self, text: str) -> None:
        self.note.setText(text or (self.frame.scene.note if self.frame else ""))

    def _apply_look(self) -> None:
        self.look = look = self.bar.applied_to(self.look)
        is_paired = (
            look.masks is MaskView.SIDE_BY_SIDE
            and self.frame is not None
            and self.frame.masks is not None
        )
        self.player.view.follow(self.selected_mark)
        self.gt_canvas.setVisible(is_paired)
        self.gt_canvas.set_look(replace(look, masks=MaskView.GT))
        self.canvas.set_look(replace(look, masks=MaskView.PREDICTION) if is_paired else look)
        self.focused.emit()

    def _file_stem(self) -> str:
        evaluation = self._workspace.evaluation
        return evaluation.dataset.images.keys[self.image].replace("/", "-") if evaluation else ""

    def save_view(self) -> None:
        """Ask for a file, and save the view as it is on screen, as a PNG."""
        view = self._canvases.grab().toImage()
        self._context.files.save(
            "Save the view", f"{self._file_stem()}.png", lambda path: save_png(view, path)
        )

    def save_range_as_video(self) -> None:
        """Ask for a file, and save the player's range as WebM at the current aspect ratio."""
        evaluation = self._workspace.evaluation
        images = self.player.range_images.tolist()
        frame = self.frame
        if evaluation is None or frame is None:
            return
        self.player.pause()
        min_confidence, look = self._workspace.min_confidence, replace(self.look, hovered=NONE)
        size, frame_rate = frame.drawn_size.toSize(), self.player.frame_rate
        # Labels have a fixed size, and would crowd a very small video.
        size = (
            size.scaled(QSize(640, 640), Qt.AspectRatioMode.KeepAspectRatio)
            if size.width() < 640
            else size
        )

        def pixels(done: int, image: int) -> Array:
            report("Rendering the video", done / len(images))
            return rgb_pixels(
                render_frame(load_frame(evaluation.result, image, min_confidence), look, size)
            )

        def write(path: Path) -> None:
            write_video(path, (pixels(*each) for each in enumerate(images)), frame_rate)

        self._context.files.save("Save the range as a video", f"{self._file_stem()}.webm", write)
