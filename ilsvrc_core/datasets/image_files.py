"""Read the images of a split from image files or from video files."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.files.images import Size, read_grey, read_image, read_size
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.video import Video
from ilsvrc_core.support.arrays import Array, Flags, Ints
from ilsvrc_core.support.cache import Arrays, cached
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report

USUAL_FRAME_RATE = 30


class ImageFiles:
    """Reads the pixels of any listed image.

    By video name, `videos` gives the MP4 file and `rates` the annotated frames per second.
    `upright` turns each image as its EXIF orientation says.
    """

    def __init__(
        self,
        files: FileIndex,
        videos: dict[str, Entry],
        rates: Mapping[str, float],
        *,
        upright: bool = False,
    ) -> None:
        self._rates, self._upright = rates, upright
        self.files = files
        self.videos = videos
        self._images = files.images
        # Each thread has its own open video, so that thumbnails do not make the player seek.
        self._open = threading.local()

    @lazy
    def present(self) -> Flags:
        """(images,): True for each image that is available as a file or as a frame of a video."""
        if not (videos := self._images.videos):
            return self.files.present
        has_video = np.array([name in self.videos for name in videos.names])
        return self.files.present | has_video[videos.of_image]

    def first(self, images: Ints) -> Ints:
        """Return the stable argsort of `images` that puts images with a file or video first."""
        return np.argsort(~self.present[images], kind="stable")

    def read(self, image: int, smallest: int = 0) -> Array:
        """Read an image as (height, width, 3) RGB, maybe reduced to about `smallest` px a side."""
        if file := self.files.file(image):
            return read_image(file, smallest, upright=self._upright)
        key = self._images.keys[image]
        if not (video_file := self.videos.get(key.rpartition("/")[0])):
            raise InspectorError(
                f"The image {key} was not found. Add the folder or archive that contains it."
            )
        return self._video(video_file).frame(self._images.frame_number(image))

    def read_grey(self, image: int, smallest: int) -> tuple[Array, Size]:
        """Read an image's (height, width) grey levels, maybe reduced, and its full size."""
        import cv2

        if file := self.files.file(image):
            return read_grey(file, smallest)
        grey = cv2.cvtColor(self.read(image), cv2.COLOR_RGB2GRAY)
        return grey, (grey.shape[1], grey.shape[0])

    def in_reading_order(self) -> Ints:
        """Return the images that are present, in the order in which they are read fastest."""
        frames = np.flatnonzero(self.present & ~self.files.present)
        return np.append(self.files.in_reading_order(self.files.present)[0], frames)

    def stamps(self) -> Iterator[bytes]:
        """Yield bytes for a cache key, which change if the image list, an image or a video does."""
        yield from self.files.stamps()
        yield from (self.videos[name].stamp for name in sorted(self.videos))

    def _video(self, video_file: Entry) -> Video:
        if getattr(self._open, "video_file", None) != video_file:
            self._open.video = Video(video_file)
            self._open.video_file = video_file
        return self._open.video

    def frame_rate(self, video: str) -> float:
        """Return frames per second from the video file, the annotations or USUAL_FRAME_RATE."""
        rate = self._rates.get(video, 0)
        if video in self.videos:
            with suppress(InspectorError):
                rate = self._video(self.videos[video]).rate
        return rate if 0.5 <= rate <= 240 else USUAL_FRAME_RATE

    def sizes(self, wanted: Flags) -> Ints:
        """Read (images, 2) widths and heights where the mask `wanted` is True. Others are 0."""

        def build() -> Arrays:
            sizes = np.zeros((len(self._images), 2), np.int32)
            images, files = self.files.in_reading_order(wanted)
            videos = self._images.videos
            size_of_unit: dict[int, tuple[int, int]] = {}
            for done, (image, file) in enumerate(zip(images.tolist(), files, strict=True)):
                if done % 100 == 0:
                    report("Measuring images", done / len(files))
                # All frames of a video have the same size, so only the first is read.
                unit = videos.of_image[image] if videos else image
                try:
                    if unit not in size_of_unit:
                        size_of_unit[unit] = read_size(file, upright=self._upright)
                    sizes[image] = size_of_unit[unit]
                except InspectorError:
                    continue  # It does not affect the score, and the viewer says what is wrong.
            return {"sizes": sizes}

        key = [*self.files.stamps(), wanted.tobytes(), bytes([self._upright])]
        return cached("sizes", key, build)["sizes"]
