"""A video's timeline: outcomes per frame above, and a lane for each track below."""

import math
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.images import indexed_image
from app.widgets.tables import LEFT
from ilsvrc_core.api import NONE, Array, Flags, Mark, Timeline, Tone, format_value, when

_NAMES, _LONG_NAMES = 165, 240
_SUMMARY = 22
_LANE = 13
_TICKS = 9
_WINDOW_PER_LANE = 64
"""Pixels of window height for each visible lane. This leaves most of the height to the image."""


def _full_scale_error(timeline: Timeline) -> float:
    """Return the pixel error of a full-height bar: the video's maximum, rounded up to 0.1."""
    assert timeline.pixel_error is not None
    return max(math.ceil(np.nan_to_num(timeline.pixel_error).max() * 10), 1) / 10


def _event_strips(timeline: Timeline, width: int) -> QImage:
    """Draw a tick for each switch and fragmentation, in a row for each lane and a last row."""
    lane_of = {(each.is_gt, each.track): at for at, each in enumerate(timeline.lanes)}
    ticks, last = np.zeros((len(timeline.lanes) + 1, width), np.uint8), len(timeline.lanes)
    events = timeline.events
    positions = np.searchsorted(timeline.images, [each.image for each in events])
    middles = ((positions + 0.5) * width / len(timeline.images)).astype(int)
    rows = [
        (last, lane_of.get((True, e.gt_track), last), lane_of.get((False, e.track), last))
        for e in events
    ]
    # Where the two kinds share a pixel, the switch shows.
    kinds = np.array([1 + each.is_switch for each in events], np.uint8)
    for own_rows, offset in product(np.transpose(rows), (-1, 0, 1)):
        np.maximum.at(ticks, (own_rows, (middles + offset).clip(0, width - 1)), kinds)
    return indexed_image(
        ticks, [0, *(QColor(e.value).rgba() for e in (Tone.FRAGMENT, Tone.SWITCH))]
    )


class TimelineView(QWidget):
    """Draws a video's timeline. `sought` emits the frame position that the user scrubs to."""

    sought = Signal(int)
    lane_chosen = Signal(int)
    """Emits the index in `timeline.lanes` of the track that was clicked."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Timeline")
        self.timeline: Timeline | None = None
        self.position = 0
        self.span: tuple[int, int] | None = None
        self._with_image: Flags = np.zeros(0, bool)
        self._first_lane = 0
        self._mark: Mark | None = None
        self._shows_lanes = False
        self._strips: tuple[int, QImage, QImage, QImage, QImage] | None = None

    def set_timeline(self, timeline: Timeline | None, with_image: Flags) -> None:
        """Show a timeline. `with_image` is (frames,), and True where a frame has an image file."""
        self.timeline = timeline
        self._with_image = with_image
        self._first_lane = 0
        self._strips = None
        self._scroll_to_mark()
        self.updateGeometry()
        self.update()

    def show_lanes(self, is_shown: bool) -> None:
        """Show the lanes, or only the bar of all outcomes."""
        self._shows_lanes = is_shown
        self._scroll_to(self._first_lane)
        self._scroll_to_mark()
        self.updateGeometry()

    @property
    def _names_width(self) -> int:
        if not (self.timeline and self._shows_lanes):
            return 0
        return _LONG_NAMES if any(len(each.title) > 26 for each in self.timeline.lanes) else _NAMES

    def follow(self, mark: Mark | None) -> None:
        """Highlight the lane of the selected mark, and scroll to it if the lane has changed."""
        before, self._mark = self.current_lane, mark
        if self.current_lane != before:
            self._scroll_to_mark()
        self.update()

    @property
    def current_lane(self) -> int:
        """The index of the selected mark's lane, or NONE."""
        lanes, mark = self.timeline.lanes if self.timeline else (), self._mark
        return next((place for place, each in enumerate(lanes) if mark and each.has(mark)), NONE)

    @property
    def lanes_in_view(self) -> range:
        """The indices of the visible lanes."""
        return range(self._first_lane, self._first_lane + self._lanes_shown)

    def _scroll_to_mark(self) -> None:
        if self.current_lane != NONE and self.current_lane not in self.lanes_in_view:
            self._scroll_to(self.current_lane - self._lanes_shown // 2)

    def _scroll_to(self, first_lane: int) -> None:
        if self.timeline:
            self._first_lane = min(max(first_lane, 0), len(self.timeline.lanes) - self._lanes_shown)
            self.update()

    @property
    def _lanes_shown(self) -> int:
        most = max(self.window().height() // _WINDOW_PER_LANE, 3)
        return min(len(self.timeline.lanes), most) if self.timeline and self._shows_lanes else 0

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._scroll_to(self._first_lane)
        self.updateGeometry()

    def minimumSizeHint(self) -> QSize:
        return QSize(300, _SUMMARY + 5 + 4 * self._shows_lanes + _LANE * self._lanes_shown)

    @property
    def track(self) -> QRectF:
        """The part of the widget that the frames span, right of the lanes' names."""
        return QRectF(self.rect()).adjusted(self._names_width, 0, -4, 0)

    def x_of(self, position: float) -> float:
        """Return the x coordinate, in widget pixels, at which the frame at `position` starts."""
        return self.track.left() + self.track.width() * position / max(len(self._with_image), 1)

    def _images(self, timeline: Timeline) -> tuple[QImage, QImage, QImage, QImage]:
        width = max(int(self.track.width()), 1)
        if self._strips is None or self._strips[0] != width:
            frames = len(timeline.images)
            # Where several frames share a pixel, show the worst of them.
            starts = np.unique(
                np.linspace(0, frames, min(width, frames), endpoint=False).astype(int)
            )

            def pooled(values: Array) -> Array:
                return np.maximum.reduceat(values, starts, axis=1)

            # Errors are at the bottom of each bar. The square root keeps single errors visible.
            stacked = np.sqrt(np.cumsum(pooled(timeline.counts)[::-1], axis=0))
            heights = np.linspace(stacked.max(), 0, _SUMMARY, endpoint=False)[:, None, None] - 1e-9
            summary = (heights < stacked).sum(axis=1) * (stacked[-1] > 0)
            if timeline.pixel_error is not None:
                error = pooled(np.nan_to_num(timeline.pixel_error)[None])
                levels = np.linspace(_full_scale_error(timeline), 0, _SUMMARY + 1)[1:, None]
                summary = (levels < error) * (timeline.tones.index(Tone.WRONG) + 1)
            states = np.array([lane.states for lane in timeline.lanes]).reshape(-1, frames)
            colours = [0, *(QColor(tone.value).rgba() for tone in timeline.tones)]
            self._strips = (
                width,
                indexed_image(summary, colours),
                indexed_image(pooled(states) + 1, colours) if len(states) else QImage(),
                indexed_image(pooled(~self._with_image[None]), [0, QColor("#8590a3").rgba()]),
                _event_strips(timeline, width),
            )
        return self._strips[1:]

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.timeline is None:
            return
        colours, track, lanes = theme.colours(), self.track, self.timeline.lanes
        summary, states, missing, events = self._images(self.timeline)
        with QPainter(self) as painter:
            painter.setFont(theme.font(10))
            painter.setPen(QColor(colours.quiet))
            hidden = len(lanes) - self._lanes_shown
            names, current = self._names_width, self.current_lane
            lead = f"All {self.timeline.noun}" + when(
                not self._with_image.all(), "; grey: no image"
            )
            if (error := self.timeline.pixel_error) is not None:
                here = format_value(error[min(self.position, len(error) - 1)], ".1%")
                lead = f"Pixel error {here}, max {_full_scale_error(self.timeline):.0%}"
            lead += when(hidden, f"\nWorst first; scroll for {hidden} more")
            painter.drawText(QRectF(0, -1, names, _SUMMARY + 8), LEFT, when(names, lead))
            bars = QRectF(track.left(), 0, track.width(), _SUMMARY)
            painter.fillRect(bars, QColor(colours.border))
            if self.timeline.events:
                ticks = QRectF(track.left(), 0, track.width(), _TICKS)
                painter.drawImage(ticks, events, QRectF(0, len(lanes), events.width(), 1))
                bars.setTop(_TICKS + 1)
            painter.drawImage(bars, summary)
            painter.drawImage(QRectF(track.left(), _SUMMARY + 1, track.width(), 4), missing)
            for place in range(min(self._lanes_shown, len(lanes) - self._first_lane)):
                lane, top = lanes[self._first_lane + place], _SUMMARY + 8 + place * _LANE
                if self._first_lane + place == current:
                    painter.fillRect(
                        QRectF(0, top - 1, self.width(), _LANE), QColor(colours.accent_soft)
                    )
                # A prediction without a colour is indented under its ground-truth track.
                indent = 12 * bool(lane.colour or not lane.is_gt)
                painter.setPen(QColor(colours.text if lane.is_gt else colours.quiet))
                if lane.colour:
                    painter.setBrush(QColor(lane.colour))
                    painter.drawRect(QRectF(0, top + 2, 7, 7))
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                title = painter.fontMetrics().elidedText(
                    lane.title, Qt.TextElideMode.ElideMiddle, names - 4 - indent
                )
                painter.drawText(QRectF(indent, top - 1, names, _LANE), LEFT, title)
                strip = QRectF(track.left(), top + 1, track.width(), _LANE - 4)
                strip = strip if lane.is_gt else strip.adjusted(0, 2, 0, -2)
                painter.fillRect(strip, QColor(colours.border))
                painter.drawImage(
                    strip, states, QRectF(0, self._first_lane + place, states.width(), 1)
                )
                painter.drawImage(
                    QRectF(track.left(), top - 1, track.width(), _LANE),
                    events,
                    QRectF(0, self._first_lane + place, events.width(), 1),
                )
            if self.span:
                painter.setPen(QPen(QColor(colours.link), 2))
                painter.drawRect(
                    QRectF(
                        QPointF(self.x_of(self.span[0]), 1),
                        QPointF(self.x_of(self.span[1] + 1), self.height() - 1),
                    )
                )
            # The playhead leaves the ticks of events in view.
            top = _TICKS * bool(self.timeline.events)
            painter.fillRect(
                QRectF(self.x_of(self.position + 0.5) - 1, top, 2, self.height()),
                QColor(colours.text),
            )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        is_on_names = event.position().x() < self.track.left() - 20
        if self.timeline and event.buttons() & Qt.MouseButton.LeftButton and not is_on_names:
            share = (event.position().x() - self.track.left()) / self.track.width()
            self.sought.emit(
                min(max(int(share * len(self._with_image)), 0), len(self._with_image) - 1)
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        place = self._first_lane + int((event.position().y() - _SUMMARY - 7) // _LANE)
        if self.timeline and place in self.lanes_in_view:
            self.lane_chosen.emit(place)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._scroll_to(self._first_lane + (-1 if event.angleDelta().y() > 0 else 1))
