"""The pictures of a split, from image files or from videos."""

import threading
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.files.images import read_image, read_size
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.video import Video
from ilsvrc_core.support.arrays import Array, Flags, Ints
from ilsvrc_core.support.cache import Arrays, cached
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report

USUAL_FRAME_RATE = 30


class ImageFiles:
    """Reads the picture of any listed image. `videos` has the snippets' files, by name."""

    def __init__(
        self, files: FileIndex, videos: dict[str, Entry], rates: Mapping[str, float] | None = None
    ) -> None:
        self._rates = rates or {}
        self.files = files
        self._videos = videos
        self._images = files.images
        # One open video a thread, so that thumbnails do not make the player seek.
        self._open = threading.local()

    @lazy
    def present(self) -> Flags:
        """(images,): which have a picture, in a file or in a video."""
        if not (videos := self._images.videos):
            return self.files.present
        has_video = np.array([name in self._videos for name in videos.names])
        return self.files.present | has_video[videos.of_image]

    def first(self, images: Ints) -> Ints:
        """The order that puts those with a picture first, and otherwise changes nothing."""
        return np.argsort(~self.present[images], kind="stable")

    def read(self, image: int, smallest: int = 0) -> Array:
        """An image as (height, width, 3) RGB. It may shrink to about `smallest` pixels a side."""
        if file := self.files.file(image):
            return read_image(file, smallest)
        key = self._images.keys[image]
        if not (clip := self._videos.get(key.rpartition("/")[0])):
            raise InspectorError(f"No picture of {key} is at hand. Add its folder or tar as data.")
        return self._video(clip).frame(self._images.frame_number(image))

    def _video(self, clip: Entry) -> Video:
        if getattr(self._open, "clip", None) != clip:
            self._open.video = Video(clip)
            self._open.clip = clip
        return self._open.video

    def frame_rate(self, video: str) -> float:
        """Frames a second: its video's, else what the annotations say, else USUAL_FRAME_RATE."""
        rate = self._rates.get(video, 0)
        if video in self._videos:
            with suppress(InspectorError):
                rate = self._video(self._videos[video]).rate
        return rate if 0.5 <= rate <= 240 else USUAL_FRAME_RATE

    def sizes(self, wanted: Flags) -> Ints:
        """(images, 2): width and height from the wanted files' headers, and 0 for the rest."""

        def build() -> Arrays:
            sizes = np.zeros((len(self._images), 2), np.int32)
            images, files = self.files.in_reading_order(wanted)
            videos = self._images.videos
            size_of_scene: dict[int, tuple[int, int]] = {}
            for done, (image, file) in enumerate(zip(images, files, strict=True)):
                report("Measuring images", done / len(files))
                # The frames of a snippet have one size, so only its first is read.
                scene = videos.of_image[image] if videos else image
                try:
                    if scene not in size_of_scene:
                        size_of_scene[scene] = read_size(file)
                    sizes[image] = size_of_scene[scene]
                except InspectorError:
                    continue  # It does not affect the score, and the viewer says what is wrong.
            return {"sizes": sizes}

        return cached("sizes", [*self.files.stamps(), wanted.tobytes()], build)["sizes"]
