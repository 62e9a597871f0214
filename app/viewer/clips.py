"""Saving video: a range of frames, or a short clip around an identity switch or fragmentation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from app import theme
from app.context import Context
from app.viewer.frames import Frame, load_frame
from app.viewer.legend import legend_titles, paint_legend
from app.viewer.painting import render_frame
from app.widgets.images import rgb_pixels
from app.widgets.tables import LEFT
from ilsvrc_core.api import (
    Array,
    IdentityEvent,
    Ints,
    Mark,
    Result,
    Tone,
    ViewOptions,
    report,
    write_video,
)

_SECONDS_AROUND, _SECONDS_HELD = 1.5, 0.7
_CLIP_SIZE = QSize(1024, 720)
_MARGIN, _LINE = 12, 20
_BAND = 4 * _LINE + _MARGIN
_TONES = {Tone.CORRECT, Tone.WRONG, Tone.MISSED, Tone.IGNORED, Tone.SWITCH, Tone.FRAGMENT}


def highlighting(look: ViewOptions, frame: Frame, is_wanted: Callable[[Mark], bool]) -> ViewOptions:
    """Return the options that fade all but the wanted marks, whose ids differ in every frame."""
    wanted = frozenset(each.mark_id for each in frame.scene.marks if is_wanted(each))
    return replace(look, highlighted_ids=wanted)


def write_frames(
    path: Path, images: Sequence[int], render: Callable[[int], QImage], frame_rate: float
) -> None:
    """Write a video with the image that `render` gives for each of `images`."""

    def pixels(done: int, image: int) -> Array:
        report("Rendering the video", done / len(images))
        return rgb_pixels(render(image))

    write_video(path, (pixels(*each) for each in enumerate(images)), frame_rate)


def save_event_clip(
    context: Context, result: Result, event: IdentityEvent, min_confidence: float
) -> None:
    """Ask for a file, and save the seconds around an event with a caption and a legend."""
    images, videos = result.dataset.images, result.dataset.images.videos
    assert videos is not None
    video = int(videos.of_image[event.image])
    name = videos.names[video]

    def write(path: Path) -> None:
        frame_rate = result.dataset.image_files.frame_rate(name)
        size = load_frame(result, event.image, min_confidence).drawn_size.toSize()
        size = size.scaled(_CLIP_SIZE, Qt.AspectRatioMode.KeepAspectRatio)
        # The caption needs the full width, even beside a narrow video.
        size.setWidth(_CLIP_SIZE.width())
        titles = legend_titles(_TONES, result.outcome_table)

        def render(image: int) -> QImage:
            frame = load_frame(result, image, min_confidence)
            drawn = render_frame(frame, highlighting(ViewOptions(), frame, event.involves), size)
            heading = f"{name}, frame {images.frame_number(image)}"
            return _captioned(drawn, heading, event.description, titles)

        write_frames(
            path, _clip_images(videos.images(video), event, frame_rate), render, frame_rate
        )

    stem = f"{name}-{event.frame}-{event.kind.lower().replace(' ', '-')}"
    context.files.save("Save the clip", f"{stem}.webm", write)


def _clip_images(of_video: Ints, event: IdentityEvent, frame_rate: float) -> list[int]:
    """Return the frames near the two matches, with a pause on the event. A long gap is cut."""
    place = np.arange(len(of_video))
    ends = np.searchsorted(of_video, [event.image_before, event.image])
    near = of_video[np.abs(place[:, None] - ends).min(axis=1) <= _SECONDS_AROUND * frame_rate]
    return np.repeat(near, 1 + (near == event.image) * round(_SECONDS_HELD * frame_rate)).tolist()


def _captioned(drawn: QImage, heading: str, caption: str, titles: dict[Tone, str]) -> QImage:
    """Return the image above a band with a heading, a caption and the legend."""
    whole = QImage(drawn.width(), drawn.height() + _BAND, drawn.format())
    whole.fill(theme.STAGE)
    line = QRect(_MARGIN, drawn.height() + _MARGIN // 2, drawn.width() - 2 * _MARGIN, _LINE)
    with QPainter(whole) as painter:
        painter.drawImage(0, 0, drawn)
        painter.setPen(QColor(theme.DARK.text))
        painter.setFont(theme.font(14, bold=True))
        painter.drawText(line, LEFT, heading)
        painter.setFont(theme.font(14))
        painter.drawText(line.adjusted(0, _LINE, 0, 2 * _LINE), Qt.TextFlag.TextWordWrap, caption)
        painter.translate(line.left(), line.top() + 3 * _LINE)
        paint_legend(painter, titles, QColor(theme.DARK.quiet))
    return whole
