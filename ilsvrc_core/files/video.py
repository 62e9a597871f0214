"""Read video frames by index, and write videos."""

import io
import threading
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import whole_file

_FRAMES_WORTH_A_SEEK = 24


class Video:
    """A video file, held in memory, whose frames can be read in any order and by any thread."""

    def __init__(self, file: Entry) -> None:
        import cv2

        self._file = file
        self._lock = threading.Lock()
        content = file.read()
        # Streams, unlike paths, work inside archives and with non-ASCII names on Windows.
        stream: Any = io.BytesIO(content)
        # OpenCV does not keep the stream alive.
        self._stream = stream
        packet_stream: Any = io.BytesIO(content)
        self._capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])
        if not self._capture.isOpened():
            raise InspectorError(f"{file} is damaged or is not a video.")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        width, height = map(
            self._capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        limits.PIXELS.enforce(width * height, file)
        self.rate: float = self._capture.get(cv2.CAP_PROP_FPS)
        """The frame rate, in frames per second."""
        # OpenCV seeks by the average frame rate. The timestamps show which frame it really reached.
        packets = cv2.VideoCapture(packet_stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        times = []
        while packets.grab():
            times.append(packets.get(cv2.CAP_PROP_POS_MSEC))
        packets.release()
        self._times = np.sort([time for time in times if time > -1e-3])
        self._current = -1

    def __del__(self) -> None:
        if capture := getattr(self, "_capture", None):
            capture.release()

    def frame(self, number: int) -> Array:
        """Return the frame with this index, counted from 0, as (height, width, 3) RGB."""
        import cv2

        with self._lock:
            if number < len(self._times):
                if not self._current <= number < self._current + _FRAMES_WORTH_A_SEEK:
                    self._seek_to_or_before(number)
                while self._current < number and self._capture.grab():
                    self._current += 1
                found, image_data = self._capture.retrieve()
                if found and self._current == number:
                    return cv2.cvtColor(image_data, cv2.COLOR_BGR2RGB)
        raise InspectorError(f"{self._file} has no frame {number:,}.")

    def _seek_to_or_before(self, number: int) -> None:
        import cv2

        margin = 0
        while (aim := number - margin) > 0:
            self._capture.set(cv2.CAP_PROP_POS_FRAMES, aim)
            if self._capture.grab():
                time = self._capture.get(cv2.CAP_PROP_POS_MSEC)
                self._current = int(np.abs(self._times - time).argmin())
                if self._current <= number:
                    return
            margin = 2 * margin + 8
        self._capture.set(cv2.CAP_PROP_POS_FRAMES, 0)
        self._current = -1


def write_video(path: Path, frames: Iterable[Array], rate: float) -> None:
    """Write (height, width, 3) RGB frames of one size as WebM, which browsers play.

    A path that ends in .mp4 is written as MPEG-4 instead, which browsers do not play.
    """
    import cv2

    # OpenCV opens the file itself, and fails on some folder names.
    with TemporaryDirectory() as folder, whole_file(path) as draft:
        name, code = ("video.mp4", "mp4v") if path.suffix == ".mp4" else ("video.webm", "VP80")
        temporary = Path(folder) / name
        writer: Any = None
        written = 0
        try:
            for frame in frames:
                # The codec takes only even sizes.
                height, width = (side // 2 * 2 for side in frame.shape[:2])
                codec = cv2.VideoWriter.fourcc(*code)
                writer = writer or cv2.VideoWriter(str(temporary), codec, rate, (width, height))
                writer.write(cv2.cvtColor(frame[:height, :width], cv2.COLOR_RGB2BGR))
                written += 1
        finally:
            if writer:
                writer.release()
        # The writer reports no failure, not even a full disk.
        if not written or cv2.VideoCapture(str(temporary)).get(cv2.CAP_PROP_FRAME_COUNT) != written:
            raise InspectorError(f"{path} could not be written: the encoded video is incomplete.")
        draft.write_bytes(temporary.read_bytes())
