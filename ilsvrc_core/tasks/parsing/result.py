"""The result of a scene parsing submission: its pixel accuracy, its mean IoU and their mean."""

import math

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import TRUE_MASKS
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.model.layers.masks import MaskLayer
from ilsvrc_core.model.ledger import Ledger, Query
from ilsvrc_core.model.profile import Sample
from ilsvrc_core.model.result import ComparableScore, ImageScore, Result, TruthScores
from ilsvrc_core.model.scene import Scene, Timeline
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, ratio
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.parsing.areas import ClassAreas
from ilsvrc_core.tasks.parsing.ledger import region_ledger
from ilsvrc_core.tasks.parsing.reading import read_true_mask
from ilsvrc_core.tasks.parsing.rows import Masks, PixelCounts
from ilsvrc_core.tasks.parsing.scene import mask_scene
from ilsvrc_core.tasks.parsing.scoring import parsing_scores
from ilsvrc_core.tasks.parsing.timeline import pixel_timeline


class ParsingResult(Result):
    """Predicted label maps, scored pixel by pixel against the true ones."""

    class_score_title = "IoU"
    class_score_pattern = ".1%"

    def __init__(self, masks: Masks, dataset: Dataset) -> None:
        self.masks, self.dataset, self.metrics = masks, dataset, {}
        self.areas = ClassAreas.of(masks.counts, dataset)
        self.class_scores = np.full(len(dataset.classes), np.nan)
        try:
            self._truth = dataset.load(TRUE_MASKS)
        except MissingTruthError as missing:
            self.missing_truth = str(missing)
            return
        accuracy, self.class_scores = self.areas.scores()
        mean_iou = float(self.class_scores.mean()) if len(masks) else math.nan
        self.metrics = {
            "score": (accuracy + mean_iou) / 2,
            "pixel_accuracy": accuracy,
            "mean_iou": mean_iou,
        }

    def image_scores(self) -> list[ImageScore]:
        return list(self._image_scores) if self.metrics else []

    @lazy
    def _image_scores(self) -> tuple[ImageScore, ImageScore]:
        return self.areas.image_scores()

    def comparable_scores(self) -> list[ComparableScore]:
        if not self.metrics:
            return []
        accuracy = self.metrics["pixel_accuracy"]
        return [ComparableScore("pixel_accuracy", "Pixel accuracy", accuracy, ".1%")]

    def weakest_first(self) -> Ints:
        is_absent = ~(self.areas.labelled + self.areas.predicted).any(axis=0)
        return np.lexsort((self.class_scores, is_absent))

    def failure_amounts(self, wanted: Query) -> Floats:
        """(images,): the share of each image's labelled pixels that are wanted and wrong."""
        return np.nan_to_num(
            ratio(super().failure_amounts(wanted), self.areas.labelled.sum(axis=1))
        )

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        if snippets := self.dataset.images.snippets:
            draws = draws[snippets.of_image]
        accuracy, class_iou = parsing_scores(*(area.T @ draws for area in self.areas))
        return (accuracy + class_iou.mean(axis=0)) / 2, class_iou

    def snippet_scores(self) -> Floats | None:
        snippets = self.dataset.images.snippets
        if snippets is None or not self.metrics:
            return None
        in_snippet = np.eye(len(snippets.names), dtype=np.int8)[snippets.of_image]
        right, labelled, predicted = (area.T @ in_snippet for area in self.areas)
        # Over the classes that occur in the clip, since most of the kit's cannot.
        return np.array(list(map(mean_of_scored, ratio(right, labelled + predicted - right).T)))

    def timeline(self, snippet: int, min_confidence: float = -np.inf) -> Timeline | None:
        if (snippets := self.dataset.images.snippets) is None:
            return None
        return pixel_timeline(self.areas, snippets.images(snippet), self.dataset.classes)

    def truth_scores(self) -> TruthScores:
        """Each image's pixel accuracy, under the class that covers most of it."""
        accuracy, _ = self._image_scores
        image, label = np.arange(len(self.dataset.images)), self.areas.labelled.argmax(axis=1)
        return TruthScores("image", image, label, accuracy.values, is_of_images=True)

    def predicted_sample(self) -> Sample:
        """Each class that occurs in each mask."""
        counts = self.masks.counts
        is_class = (counts.predicted > 0) & (counts.predicted <= len(self.dataset.classes))
        keys = np.unique(pair_keys(counts.image, counts.predicted, 256)[is_class])
        return Sample(keys // 256, keys % 256 - 1)

    def true_sample(self, dataset: Dataset) -> Sample | None:
        # Another split's would mean decoding all of its masks.
        image, label = np.nonzero(self.areas.labelled)
        return Sample(image, label) if dataset is self.dataset and self.metrics else None

    def _build_ledger(self) -> Ledger:
        return self.ledger_of(self.masks.counts)

    def ledger_of(self, counts: PixelCounts) -> Ledger:
        """The ledger of this result's pixels, divided into the regions that `counts` has."""
        return region_ledger(counts, self.dataset, self._region, has_truth=bool(self.metrics))

    def _region(self, image: int, true: int, predicted: int) -> Flags:
        inside = self.masks.pixels(self.masks.row_of[image]) == predicted
        truth = self.true_mask(image)
        return inside if truth is None else inside & (truth == true)

    def true_mask(self, image: int) -> Array | None:
        """(height, width): each pixel's true class from 1, or 0 if unlabelled; None if no truth."""
        return read_true_mask(self._truth, image, self.dataset) if self.metrics else None

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        row, truth = self.masks.row_of.get(image), self.true_mask(image)
        predicted = None if row is None else self.masks.pixels(row)
        layer = MaskLayer(truth, predicted, self.dataset.classes.names)
        return mask_scene(
            image, layer, self.masks.counts, self.areas, self.image_scores(), self.missing_truth
        )
