"""The nearest neighbours of the current image in the user's own feature space."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from app.context import Context
from app.tiles import Tile, Tiles
from app.viewer.gallery import Gallery
from app.viewer.image_order import image_tile
from app.widgets.basics import column, combo
from ilsvrc_core.api import NONE, Dataset, Distance, Neighbours


class LookAlikes(QWidget):
    """A gallery of an image's nearest neighbours, found with features that the user loads."""

    opened = Signal(int)
    features_changed = Signal(bool)
    """Emits whether there are features for the open dataset."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, jobs = context, context.workspace.jobs
        self._loading, self._searching = jobs.lane(shows_progress=True), jobs.lane()
        self._features: tuple[Dataset, Neighbours] | None = None
        self._image = NONE
        self.distance = combo("Distance", self._search, [each.value for each in Distance])
        self.gallery = Gallery(context, "Look-alikes", 110)
        self.setLayout(column(self.distance, self.gallery, spacing=6))
        context.workspace.features_chosen.connect(self.load)
        context.workspace.changed.connect(self._drop_foreign_features)
        self.gallery.opened.connect(self._open)

    def set_image(self, image: int) -> None:
        """Set the image whose neighbours are shown. The search runs only while this is visible."""
        self._image = image
        if self.isVisible():
            self._search()

    def showEvent(self, event: QShowEvent) -> None:
        self._search()

    def _open(self, place: int) -> None:
        if self.gallery.tiles:
            self.opened.emit(int(self.gallery.tiles.images[place]))

    def load(self, path: Path) -> None:
        """Read a file of features in the background, and then search with them."""
        if evaluation := self._context.workspace.evaluation:
            dataset = evaluation.dataset
            self._loading.submit(
                lambda: (dataset, Neighbours.load(path, dataset.images)), self._keep
            )

    def _keep(self, features: tuple[Dataset, Neighbours]) -> None:
        self._features = features
        self.features_changed.emit(True)
        self._search()

    def _drop_foreign_features(self) -> None:
        evaluation, features = self._context.workspace.evaluation, self._features
        if features and not (
            evaluation and evaluation.dataset.images.keys == features[0].images.keys
        ):
            self._features = None
            self.features_changed.emit(False)

    def _search(self) -> None:
        evaluation, image = self._context.workspace.evaluation, self._image
        self._searching.cancel()
        if self._features is None or evaluation is None or image == NONE:
            self.gallery.clear()
            return
        neighbours, distance = self._features[1], list(Distance)[self.distance.currentIndex()]
        min_confidence = self._context.workspace.min_confidence

        def work() -> list[Tile]:
            found = zip(*neighbours.nearest(image, distance), strict=True)
            result = evaluation.result.above(min_confidence)
            tiles = [(image_tile(result, int(other)), apart) for other, apart in found]
            return [tile._replace(title=f"Distance {apart:.3g}") for tile, apart in tiles]

        def show(tiles: list[Tile]) -> None:
            images = np.array([each.image for each in tiles], np.intp)
            found = Tiles(evaluation.result, min_confidence, images, tiles.__getitem__)
            self.gallery.set_tiles(found, "The feature file has no features for this image.")

        self._searching.submit(work, show)
