"""Playing, stepping and scrubbing through a video."""

import time

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QActionGroup, QHideEvent
from PySide6.QtWidgets import QLayout, QWidget

from app import theme
from app.context import Context
from app.panels import Panel
from app.viewer.timeline import TimelineView
from app.widgets.basics import add_toggle, button, column, holding, label, menu_tool, row, tool
from ilsvrc_core.api import NONE, USUAL_FRAME_RATE, IdentityEvent, Ints, Timeline, when

_SPEEDS = (0.25, 0.5, 1, 2, 4)
_REPLAY_SECONDS = 1


class Player(QWidget):
    """The playback controls and the timeline. The player requests frames; the viewer shows them."""

    wanted = Signal(int)
    """Emits the dataset index of the image to show next."""
    paused = Signal()
    event_wanted = Signal(int)
    """Emits 1 to go to the next identity switch or fragmentation."""

    def __init__(self, context: Context, middle: QLayout) -> None:
        """`middle` lies between the controls, and stays in view for a still image too."""
        super().__init__()
        self._workspace = workspace = context.workspace
        self.has_video = False
        self._lane = workspace.jobs.lane()
        self._video = self._image = NONE
        self.requested_image = NONE
        """The image that the viewer was last asked to show. The next step starts from it."""
        self._started = 0.0, 0
        self._replay: IdentityEvent | None = None
        """An event to replay as soon as its video's timeline has loaded."""
        self._looped_before_replay: bool | None = None
        """Set while the range is that of a replay, which ends when the user leaves it."""
        self.frame_rate: float = USUAL_FRAME_RATE
        """The frame rate of the current video, in frames per second."""
        self.view = TimelineView()
        self.play = tool("play", "Play or pause (Space)", self.toggle)
        self.counter = label("", "quiet")
        self.more = menu_tool("more", "Speed, loop and range")
        menu, self.speeds = self.more.menu(), QActionGroup(self)
        for each in _SPEEDS:
            speed = add_toggle(menu, f"Speed {each:g}×", self._restart_clock, checked=each == 1)
            self.speeds.addAction(speed)
        menu.addSeparator()
        self.loop = add_toggle(menu, "Loop", lambda: None)
        menu.addAction("Start the range here\tI", lambda: self.mark(0))
        menu.addAction("End the range here\tO", lambda: self.mark(1))
        menu.addAction("Clear the range", lambda: self._set_span(None))
        self.next_error = button("Next error", lambda: self.seek_error(1), "key")
        self.next_error.setToolTip("Go to the next error (E). Shift+E goes to the previous one.")
        self.next_event = button("Next switch", lambda: self.event_wanted.emit(1), "key")
        self.next_event.setToolTip(
            "Go to the next identity switch or fragmentation (N). Shift+N goes to the previous one."
        )
        self.next_event.hide()
        panels = context.panels
        self.lanes = panels.switch(Panel.LANES, tool("lanes", "Show a lane for each track"))
        left = holding(row(self.play, self.counter, spacing=4))
        right = holding(row(self.next_error, self.next_event, self.more, self.lanes, spacing=4))
        self._for_video = left, right, self.view
        self.setLayout(column(self.view, row(left, (middle, 1), right, spacing=12), spacing=0))
        self._show_controls(has_video=False)
        panels.changed.connect(lambda: self.view.show_lanes(panels.shows(Panel.LANES)))
        self.view.show_lanes(panels.shows(Panel.LANES))
        self._clock = QTimer(self, interval=4, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        self.view.sought.connect(self._scrub)
        workspace.confidence_changed.connect(self._load)

    def _show_controls(self, *, has_video: bool) -> None:
        self.has_video = has_video
        for each in self._for_video:
            each.setVisible(has_video)

    @property
    def is_playing(self) -> bool:
        """Whether the video is playing."""
        return self._clock.isActive()

    @property
    def _images(self) -> Ints:
        return self.view.timeline.images if self.view.timeline else np.empty(0, np.intp)

    @property
    def _span(self) -> tuple[int, int]:
        return self.view.span or (0, len(self._images) - 1)

    @property
    def range_images(self) -> Ints:
        """The image indices (frames,) from the In to the Out mark, or of the whole video."""
        return self._images[self._span[0] : self._span[1] + 1]

    def reset(self) -> None:
        """Stop playback, and forget the video and its marked range."""
        self.pause()
        self._lane.cancel()
        self._end_replay()
        self._video, self._replay = NONE, None
        self.view.span = None
        self.view.set_timeline(None, np.zeros(0, bool))

    def follow(self, image: int) -> None:
        """Update the timeline and the frame counter for the image that is on screen."""
        result = self._workspace.result
        videos = result.dataset.images.videos if result and image != NONE else None
        self._show_controls(has_video=videos is not None)
        self._image = image
        if videos and videos.of_image[image] != self._video:
            self.reset()
            self._video = int(videos.of_image[image])
            self._load()
        self._show_position()
        if not self._span[0] <= self._requested_position <= self._span[1]:
            self._end_replay()

    def _end_replay(self) -> None:
        if self._looped_before_replay is not None:
            self.loop.setChecked(self._looped_before_replay)
            self._set_span(None)

    def _load(self) -> None:
        result = self._workspace.result
        video = self._video
        min_confidence = self._workspace.min_confidence
        if result is None or video == NONE:
            return

        def work() -> tuple[Timeline | None, float]:
            videos, image_files = result.dataset.images.videos, result.dataset.image_files
            assert videos is not None
            return result.timeline(video, min_confidence), image_files.frame_rate(
                videos.names[video]
            )

        def show(loaded: tuple[Timeline | None, float]) -> None:
            timeline, self.frame_rate = loaded
            self.next_event.setVisible(bool(timeline and timeline.events))
            self.next_error.setVisible(bool(result.metrics))
            if timeline:
                self.view.set_timeline(
                    timeline, result.dataset.image_files.present[timeline.images]
                )
                self._show_position()
                if self._replay:
                    self.replay(self._replay)

        self._lane.submit(work, show)

    def _show_position(self) -> None:
        self.view.position = int(np.searchsorted(self._images, self._image))
        length = f"{len(self._images):,}"
        self.counter.setText(when(len(self._images), f"{self.view.position + 1:,} of {length}"))
        self.counter.setToolTip(f"{self.frame_rate:.3g} frames per second")
        # A steady width keeps the legend still during playback.
        self.counter.setMinimumWidth(self.fontMetrics().horizontalAdvance(f"{length} of {length}0"))
        self.view.update()

    def seek(self, position: int) -> None:
        """Request the frame at a 0-based position in the video, clamped to the video's length."""
        if len(self._images):
            self.wanted.emit(int(self._images[min(max(position, 0), len(self._images) - 1)]))

    def step(self, by: int) -> None:
        """Pause, and move by a number of frames, backwards if negative."""
        self.pause()
        self.seek(self._requested_position + by)

    def seek_error(self, direction: int) -> None:
        """Go to the next (`direction` > 0) or previous frame where errors start or change.

        A change is any difference in the number of errors from the frame before.
        """
        self.pause()
        errors = self.view.timeline.errors if self.view.timeline else np.empty(0, np.intp)
        starts = np.flatnonzero((errors > 0) & (np.diff(errors, prepend=0) != 0))
        ahead = (
            starts[starts > self._requested_position]
            if direction > 0
            else starts[starts < self._requested_position][::-1]
        )
        if len(ahead):
            self.seek(int(ahead[0]))
        elif len(errors):
            self._workspace.said.emit(
                f"No {'later' if direction > 0 else 'earlier'} error in this video"
            )

    def mark(self, end: int) -> None:
        """Set the range's start (`end` = 0) or end (1) to this frame. A repeat clears the range."""
        if not len(self._images):
            return
        (first, last), here = self._span, self._requested_position
        span = (min(first, here), here) if end else (here, max(last, here))
        self._set_span(None if span == self.view.span else span)

    def _set_span(self, span: tuple[int, int] | None) -> None:
        self.view.span, self._looped_before_replay = span, None
        self.view.update()

    def replay(self, event: IdentityEvent) -> None:
        """Loop the seconds around an identity switch or fragmentation of the current video."""
        self._replay = None if len(self._images) else event
        if self._replay is None:
            before, after = np.searchsorted(
                self._images, [event.image_before, event.image]
            ).tolist()
            margin = round(_REPLAY_SECONDS * self.frame_rate)
            # A long gap is not replayed whole.
            start = max(max(before, after - 4 * margin) - margin, 0)
            self._end_replay()
            self._set_span((start, min(after + margin, len(self._images) - 1)))
            self._looped_before_replay = self.loop.isChecked()
            self.loop.setChecked(True)
            self.pause()
            self.seek(start)
            self.toggle()

    def toggle(self) -> None:
        """Pause or play. Playback restarts the range if this frame is its last or outside it."""
        if self.is_playing or not len(self._images):
            self.pause()
            return
        if not self._span[0] <= self._requested_position < self._span[1]:
            self.seek(self._span[0])
        self._restart_clock()
        self._clock.start()
        self.play.setIcon(theme.icon("pause"))

    def pause(self) -> None:
        """Stop at the current frame."""
        if self.is_playing:
            self._clock.stop()
            self.play.setIcon(theme.icon("play"))
            self.paused.emit()

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    @property
    def _requested_position(self) -> int:
        return int(np.searchsorted(self._images, self.requested_image))

    def _scrub(self, position: int) -> None:
        self.seek(position)
        self._restart_clock()

    def _restart_clock(self) -> None:
        self._started = time.monotonic(), self._requested_position

    def _tick(self) -> None:
        """Advance by elapsed time, so that a slow machine drops frames and does not slow down."""
        (since, start), (first, last) = self._started, self._span
        speed = _SPEEDS[self.speeds.actions().index(self.speeds.checkedAction())]
        position = start + int((time.monotonic() - since) * self.frame_rate * speed)
        if position > last and self.loop.isChecked():
            position = first + (position - first) % (last - first + 1)
        elif position >= last and not self.loop.isChecked():
            position = last
            self.pause()
        if position != self._requested_position:
            self.seek(position)
