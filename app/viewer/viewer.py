"""The viewer for one image or video frame: its canvas, view controls, legend and player."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from app.context import Context
from app.viewer.canvas import Canvas
from app.viewer.clips import highlighting, save_event_clip, write_frames
from app.viewer.frames import Frame, FrameLoader, load_frame
from app.viewer.legend import Legend
from app.viewer.painting import render_frame
from app.viewer.player import Player
from app.viewer.view_bar import ViewBar
from app.widgets.basics import Elided, button, column, holding, menu_tool, row, tool
from app.widgets.images import save_png
from ilsvrc_core.api import (
    NONE,
    IdentityEvent,
    Mark,
    MaskView,
    Result,
    Tone,
    ViewOptions,
    area_of_interest,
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
        self._wanted_event: IdentityEvent | None = None
        """The event to select in the requested image, until that has loaded."""
        self.frame: Frame | None = None
        self.look = ViewOptions()
        self.steps_frames = True
        """Whether Left and Right step through a video's frames instead of through examples."""

        self.bar, self.legend = ViewBar(), Legend()
        self.title, self.note = Elided("heading"), Elided("quiet")
        self.player = Player(context, row((self.legend, 1), self.note))
        self.canvas = Canvas("Image")
        self.gt_canvas = Canvas("Ground-truth mask", self.canvas.viewport)
        self.save = menu_tool("export", "Save")
        self.save.menu().addAction("Save the view as PNG…", self.save_view)
        self._save_range = self.save.menu().addAction("Save the range as video…", self.save_range)
        self.clip = self.save.menu().addAction("Save a clip of this switch…", self.save_clip)
        self.replay = button("Replay the switch", self.replay_event, "key")
        self.replay.setToolTip("Loop the seconds around this identity switch or fragmentation")
        self.replay.hide()
        self.fit = tool("fit", "Show the whole image (0)", self.canvas.viewport.fit)
        self.tools = row(self.replay, self.bar, self.fit, self.save, spacing=4)
        """The controls that the page puts in its toolbar, after `title`."""
        self._canvases = holding(row(self.gt_canvas, self.canvas, spacing=4))
        self.setLayout(column((self._canvases, 1), self.player, spacing=3))
        self.gt_canvas.hide()

        for canvas in (self.canvas, self.gt_canvas):
            canvas.hovered.connect(self.hover)
            canvas.chosen.connect(self.select)
            canvas.pointed.connect(self._show_note)
            canvas.wiped.connect(lambda share: self.bar.wipe.setValue(round(share * 100)))
            canvas.stepped.connect(self.step)
        self.bar.changed.connect(self._apply_look)
        self.player.wanted.connect(self._play)
        self.player.paused.connect(self._reload)
        self.player.event_wanted.connect(self.step_to_event)
        self.player.view.lane_chosen.connect(self._choose_lane)
        self._workspace.confidence_changed.connect(self._reload)
        context.notes.changed.connect(self._draw_corrections)

    def _draw_corrections(self) -> None:
        review, frame = self._context.notes.review, self.frame
        self.canvas.set_corrections(review.layers(frame.scene.image) if review and frame else [])

    def clear(self, placeholder: str = "") -> None:
        """Stop loading and playing, and show the placeholder."""
        self.player.reset()
        self._loader.clear()
        self.image, self.canvas.placeholder = NONE, placeholder
        self._show(None, NONE, keep_view=False)

    def show_image(
        self,
        image: int,
        mark_id: int = NONE,
        *,
        keep_view: bool = False,
        upcoming: int = NONE,
    ) -> None:
        """Load and show an image, zoomed to the mark `mark_id`, which is selected.

        `keep_view` keeps the zoom and does not pause playback. `upcoming` is an image to prefetch.
        """
        result, min_confidence = self._workspace.result, self._workspace.min_confidence
        if result:
            if not keep_view:
                self.player.pause()
            self.image, self.wanted_mark, self._wanted_event = image, mark_id, None
            self.player.requested_image = image
            show = partial(self._show, mark_id=mark_id, keep_view=keep_view)
            # Playback decodes only the pixels that the screen shows. A pause loads them all.
            target = self.canvas.target
            shown = min(target.width(), target.height()) * self.devicePixelRatio()
            smallest = math.ceil(shown) if self.player.is_playing else 0
            self._loader.load(result, image, min_confidence, show, upcoming, smallest)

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
        if self.player.has_video and self.steps_frames:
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
        result, image = self._workspace.result, frame.scene.image if frame else NONE
        if frame and (event := self._wanted_event) and event.image == image:
            of_event = (each.mark_id for each in frame.scene.marks if event.is_shown_on(each))
            self.wanted_mark = mark_id = next(of_event, NONE)
            self._wanted_event = None
        elif frame and keep_view and frame.scene.mark(mark_id) is None:
            self.wanted_mark = mark_id = self._same_track_in(frame, mark_id)
        self.frame, self.look = frame, replace(self.look, hovered=NONE, selected=mark_id)
        self._followed = self.selected_mark or (self._followed if keep_view else None)
        is_following = keep_view and self.canvas.is_on_close_up
        self.canvas.show_frame(frame)
        self.gt_canvas.show_frame(frame)
        area = area_of_interest(frame.scene, self.selected_mark) if frame else None
        if not keep_view or (is_following and area):
            self.canvas.zoom_to(area, keep_zoom=keep_view)
        self._draw_corrections()
        self.title.setText(result.dataset.images.title(image) if result and frame else "")
        self._show_note("")
        self.player.follow(image)
        if frame and result:
            self._show_controls(frame, result)
        # A button that came and went during playback would flicker.
        has_event = self.identity_event is not None and not self.player.is_playing
        self.replay.setVisible(has_event)
        self.clip.setVisible(has_event)
        self.save.setEnabled(frame is not None)
        self._save_range.setVisible(self.player.has_video)
        self.shown.emit()
        self._apply_look()

    def _show_controls(self, frame: Frame, result: Result) -> None:
        masks, has_predictions = frame.masks, self._workspace.run is not None
        has_boxes = masks is None or any(each is not masks for each in frame.scene.layers)
        self.bar.show_controls(
            for_boxes=has_boxes, for_masks=masks is not None, has_predictions=has_predictions
        )
        could_have_boxes = any(each.box for each in frame.scene.marks) or self.player.has_video
        self.legend.setVisible(has_predictions and has_boxes and could_have_boxes)
        scored = {Tone.CORRECT, Tone.WRONG, Tone.MISSED} if result.metrics else set()
        tones = scored | {mark.tone for mark in frame.scene.marks}
        self.legend.set_tones(tones, self._workspace.outcome_table)

    def _same_track_in(self, frame: Frame, otherwise: int) -> int:
        """Return the `mark_id` of the selected track in `frame`, or `otherwise` if it has none."""
        if (before := self._followed) is None or before.track == NONE:
            return otherwise
        same = (e for e in frame.scene.marks if _are_of_one_track(e, before))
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
        result = self._workspace.result
        return result.dataset.images.keys[self.image].replace("/", "-") if result else ""

    def save_view(self) -> None:
        """Ask for a file, and save the view as it is on screen, as a PNG."""
        view = self._canvases.grab().toImage()
        self._context.files.save(
            "Save the view", f"{self._file_stem()}.png", lambda path: save_png(view, path)
        )

    def save_range(self) -> None:
        """Ask for a file, and save the player's range as WebM at the current aspect ratio."""
        result = self._workspace.result
        images = self.player.range_images.tolist()
        frame = self.frame
        if result is None or frame is None:
            return
        self.player.pause()
        min_confidence, look = self._workspace.min_confidence, replace(self.look, hovered=NONE)
        frame_rate, shown = self.player.frame_rate, frame.scene.image
        followed = self._followed
        if is_track := followed is not None and followed.track != NONE:
            look = replace(look, selected=NONE)

        def is_followed(mark: Mark) -> bool:
            return followed is not None and _are_of_one_track(mark, followed)

        def write(path: Path) -> None:
            load = partial(load_frame, result, min_confidence=min_confidence)
            size = load(shown).drawn_size.toSize()
            # Labels have a fixed size, and would crowd a very small video.
            if size.width() < 640:
                size = size.scaled(QSize(640, 640), Qt.AspectRatioMode.KeepAspectRatio)

            def render(image: int) -> QImage:
                each = load(image)
                own_look = highlighting(look, each, is_followed) if is_track else look
                return render_frame(each, own_look, size)

            write_frames(path, images, render, frame_rate)

        self._context.files.save("Save the range as a video", f"{self._file_stem()}.webm", write)

    @property
    def identity_event(self) -> IdentityEvent | None:
        """The selected mark's identity switch or fragmentation, or else the frame's first."""
        marks = [self.selected_mark, *(self.frame.scene.marks[::-1] if self.frame else ())]
        return next((each.event for each in marks if each and each.event), None)

    def step_to_event(self, direction: int) -> None:
        """Select the video's next (`direction` > 0) or previous switch or fragmentation."""
        timeline, mark = self.player.view.timeline, self.selected_mark
        if timeline is None or not timeline.events:
            return
        self.player.pause()
        events = list(timeline.events)[::direction]
        current = self._wanted_event or (mark and mark.event)
        if current in events:
            ahead = events[events.index(current) + 1 :]
        else:
            ahead = [each for each in events if (each.image - self.image) * direction >= 0]
        if ahead:
            self.show_image(ahead[0].image, keep_view=True)
            self._wanted_event = ahead[0]
        else:
            way = "later" if direction > 0 else "earlier"
            self._workspace.said.emit(f"No {way} identity switch or fragmentation in this video")

    def replay_event(self) -> None:
        """Loop the seconds around this frame's identity switch or fragmentation."""
        if (event := self.identity_event) and self.frame:
            # The object, unlike either of its two tracks, is there throughout.
            marks = (each for each in self.frame.scene.marks if each.is_gt and event.involves(each))
            self.select(next((each.mark_id for each in marks), self.look.selected))
            self.player.replay(event)

    def save_clip(self) -> None:
        """Ask for a file, and save a clip around this frame's identity switch or fragmentation."""
        if (evaluation := self._workspace.evaluation) and (event := self.identity_event):
            self.player.pause()
            save_event_clip(self._context, evaluation.result, event, self._workspace.min_confidence)


def _are_of_one_track(mark: Mark, other: Mark) -> bool:
    return (mark.is_gt, mark.track) == (other.is_gt, other.track)
