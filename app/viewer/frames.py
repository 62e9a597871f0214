"""A picture and its scene. They are loaded together, so an overlay is always its own frame's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QSizeF
from PySide6.QtGui import QImage

from app.jobs import Jobs, Policy
from app.viewer.qt_shapes import RasterCache
from app.widgets.images import rgb_image
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.scene import Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError

_FRAMES_KEPT = 3


@dataclass(frozen=True, eq=False)
class Frame:
    """An image's scene and picture, ready to paint."""

    scene: Scene
    image_data: QImage | None
    size: QSizeF
    """In the scene's coordinates. The overlay is scaled from it to `drawn_size`."""
    drawn_size: QSizeF
    """The picture's own size, if there is one. A view keeps this aspect ratio."""
    problem: str
    """Why there is no picture, or how it disagrees with the annotation."""
    rasters: RasterCache = field(default_factory=RasterCache)

    @property
    def masks(self) -> MaskLayer | None:
        """The label maps, if any, for the mask controls and the pointer. Drawing never asks."""
        return next((each for each in self.scene.layers if isinstance(each, MaskLayer)), None)


def load_frame(result: Result, image: int, min_confidence: float, smallest: int = 0) -> Frame:
    """Read an image's picture and build its scene under a cut. It is safe off the GUI thread.

    The picture may shrink to about `smallest` pixels, unless boxes refer to its size.
    """
    scene = result.scene(image, min_confidence)
    can_shrink = scene.size or not any(mark.box for mark in scene.marks)
    try:
        pixels, problem = result.dataset.image_files.read(image, smallest if can_shrink else 0), ""
    except InspectorError as error:
        pixels, problem = None, str(error)
    image_data = None if pixels is None else rgb_image(pixels)
    size, drawn_size = QSizeF(*scene.frame_size(pixels)), QSizeF(*scene.drawn_size(pixels))
    return Frame(scene, image_data, size, drawn_size, problem or scene.shape_warning(pixels))


class FrameLoader:
    """Loads the newest request, and then the frame that is likely to be wanted next."""

    def __init__(self, jobs: Jobs) -> None:
        self._lane = jobs.lane(Policy.SKIP_WAITING)
        self._recent: dict[tuple[Result, int, float], Frame] = {}

    def clear(self) -> None:
        """Cancel the loading, and forget the recent frames."""
        self._lane.cancel()
        self._recent = {}

    def load(
        self, result: Result, image: int, cut: float, done: Callable[[Frame], None], upcoming: int
    ) -> None:
        """Call `done` with an image's frame, then load `upcoming` ahead, unless it is NONE."""
        recent = self._recent

        def fetch(image: int) -> Frame:
            key = result, image, cut
            frame = recent.pop(key) if key in recent else load_frame(result, image, cut)
            recent[key] = frame
            if len(recent) > _FRAMES_KEPT:
                del recent[next(iter(recent))]
            return frame

        def arrived(frame: Frame) -> None:
            if upcoming != NONE and not self._lane.is_busy:
                self._lane.submit(partial(fetch, upcoming), lambda _: None, lambda _: None)
            done(frame)

        self._lane.submit(partial(fetch, image), arrived)
