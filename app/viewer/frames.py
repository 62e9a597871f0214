"""Loading an image together with its scene, so that an overlay never lags behind its image."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial

from PySide6.QtCore import QSizeF
from PySide6.QtGui import QImage

from app.jobs import Jobs, Policy
from app.viewer.qt_shapes import RasterCache
from app.widgets.images import rgb_image
from ilsvrc_core.api import NONE, InspectorError, MaskLayer, Result, Scene

_FRAMES_KEPT = 3


@dataclass(frozen=True, eq=False)
class Frame:
    """An image's pixels and its scene (the overlay), ready to paint."""

    scene: Scene
    qimage: QImage | None
    size: QSizeF
    """The image size in scene coordinates. The overlay is scaled from this to `drawn_size`."""
    drawn_size: QSizeF
    """The size of the loaded image in pixels, if there is one. Views keep this aspect ratio."""
    problem: str
    """Why the image could not be read, or how its aspect ratio differs from the annotation's."""
    rasters: RasterCache = field(default_factory=RasterCache)

    @property
    def masks(self) -> MaskLayer | None:
        """The scene's mask layer, if any. The controls and pointer need it; drawing does not."""
        return next((each for each in self.scene.layers if isinstance(each, MaskLayer)), None)


def load_frame(result: Result, image: int, min_confidence: float, smallest: int = 0) -> Frame:
    """Read an image and build its scene at a confidence threshold. Safe off the GUI thread.

    The image may be downscaled to about `smallest` pixels a side, unless its full size is needed
    to place the boxes.
    """
    scene = result.scene(image, min_confidence)
    can_shrink = scene.size or not any(mark.box for mark in scene.marks)
    try:
        pixels, problem = result.dataset.image_files.read(image, smallest if can_shrink else 0), ""
    except InspectorError as error:
        pixels, problem = None, str(error)
    qimage = None if pixels is None else rgb_image(pixels)
    size, drawn_size = QSizeF(*scene.frame_size(pixels)), QSizeF(*scene.drawn_size(pixels))
    return Frame(scene, qimage, size, drawn_size, problem or scene.shape_warning(pixels))


class FrameLoader:
    """Loads the most recently requested frame, then prefetches the likely next one."""

    def __init__(self, jobs: Jobs) -> None:
        self._lane = jobs.lane(Policy.SKIP_WAITING)
        self._cached_load = lru_cache(_FRAMES_KEPT)(load_frame)

    def clear(self) -> None:
        """Cancel the loading, and forget the recent frames."""
        self._lane.cancel()
        # Use a new cache, since a job that is still running would refill the old one.
        self._cached_load = lru_cache(_FRAMES_KEPT)(load_frame)

    def load(
        self,
        result: Result,
        image: int,
        min_confidence: float,
        done: Callable[[Frame], None],
        upcoming: int,
        smallest: int = 0,
    ) -> None:
        """Call `done` with an image's frame, then prefetch image `upcoming` unless it is NONE.

        `smallest` is as in `load_frame`.
        """
        load = self._cached_load

        def fetch(image: int) -> Frame:
            return load(result, image, min_confidence, smallest)

        def arrived(frame: Frame) -> None:
            if upcoming != NONE and not self._lane.is_busy:
                self._lane.submit(partial(fetch, upcoming), lambda _: None, lambda _: None)
            done(frame)

        self._lane.submit(partial(fetch, image), arrived)
