"""What every task's result can do."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import OUTCOME, OutcomeTable, Query
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.metrics.calibration import Reliability
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.support.arrays import Array, Floats, Ints
from ilsvrc_core.support.lazy import lazy

FAILING = (Tone.WRONG, Tone.MISSED, Tone.NEARLY)


class ComparableScore(NamedTuple):
    """A score for which higher is better, to set a file as written beside its conversion."""

    key: str
    title: str
    value: float
    pattern: str


class ImageScore(NamedTuple):
    """A score that each image has on its own, such as its pixel accuracy."""

    key: str
    title: str
    values: Floats
    """(images,): from 0 to 1, or NaN where an image is not scored."""


class GroundTruthScores(NamedTuple):
    """How well an entry did on each true object, track or image, as columns of shape (truths,).

    Every entry gives them in the same order, so two can be compared truth by truth.
    """

    noun: str
    image: Ints
    label: Ints
    score: Floats
    """From 0 for missed to 1 for found, or NaN where it is not scored."""
    boxes: Boxes | None = None
    is_of_images: bool = False
    spans_frames: bool = False


class Result(ABC):
    """A scored submission: its metrics, the ledger of what they count, and each image's scene."""

    dataset: Dataset
    metrics: dict[str, float]
    """The figures by their keys in JSON. Empty without truth."""
    class_scores: Floats
    """(classes,): higher is better, and NaN where a class is not scored."""
    class_score_title: str
    class_score_pattern = ".3f"
    missing_gt = ""
    """Why the official score could not be computed, if it could not."""

    iou = np.nan
    """The IoU threshold at which outcomes are counted. It is NaN where the user has no choice."""
    is_accuracy = False
    """The headline is the share of images that are correct, or of those that are not."""

    @abstractmethod
    def _build_outcome_table(self) -> OutcomeTable: ...

    @abstractmethod
    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        """What to draw and list for an image, with the outcomes that `above` counts."""

    def above(self, min_confidence: float) -> "Result":
        """The result without the predictions below a confidence; itself if it has no confidences.

        What only they had claimed is then missed. Count with the result that is returned, and take
        scores and scenes from this one: its ledger's `mark_id` names marks of `self.scene`.
        """
        return self

    def at_iou(self, threshold: float) -> "Result":
        """The same scores, with the ledger and scenes counted at another IoU."""
        return self

    def by_top1(self) -> "Result | None":
        """The same result, headlined by top-1. None unless it is now headlined by top-5."""
        return None

    def notes(self) -> list[str]:
        """What scoring has found that bears on the figures."""
        return []

    @abstractmethod
    def comparable_scores(self) -> list[ComparableScore]:
        """The scores by which to show that a conversion helps. Empty without truth."""

    @abstractmethod
    def gt_scores(self) -> GroundTruthScores:
        """How well each true object, track or image was predicted."""

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        """The headline figure, (resamples,), and class scores, (classes, resamples), under weights.

        `draws` is (units, resamples): how often each image, or snippet of video, counts.
        Every result needs this, unless it `is_accuracy`.
        """
        raise NotImplementedError

    @lazy
    def outcome_table(self) -> OutcomeTable:
        """The items that the metrics count, each with its class and outcome."""
        return self._build_outcome_table()

    @lazy
    def failures(self) -> Query:
        """The query for every item that is false, missed or only nearly right."""
        tones = self.outcome_table.facets[OUTCOME].tones
        return Query().where(OUTCOME, [code for code, tone in enumerate(tones) if tone in FAILING])

    @lazy
    def image_outcomes(self) -> Ints:
        """(images, outcomes): the amount of each outcome in each image."""
        return self.outcome_table.tabulate_groups(
            self.outcome_table.image, len(self.dataset.images), OUTCOME
        )

    def outcomes_by_unit(self, wanted: Query) -> Ints:
        """(units, outcomes): the amount of the wanted items in each image, or snippet of video."""
        outcome_table, videos = self.outcome_table, self.dataset.images.videos
        if videos is None:
            return outcome_table.tabulate_groups(
                outcome_table.image, len(self.dataset.images), OUTCOME, wanted
            )
        video = videos.of_image[outcome_table.image]
        return outcome_table.tabulate_groups(video, len(videos.names), OUTCOME, wanted)

    def failure_amounts(self, wanted: Query) -> Array:
        """(images,): the amount of failures among the wanted items, to put the worst first.

        An item that is nearly right counts a half.
        """
        outcome_table, outcome = self.outcome_table, self.outcome_table.facets[OUTCOME]
        failing = outcome_table.select(wanted.where(OUTCOME, self.failures.codes(OUTCOME)))
        weights: Array
        if outcome_table.pixels is None:
            by_outcome = np.array([0.5 if tone is Tone.NEARLY else 1.0 for tone in outcome.tones])
            weights = by_outcome[outcome.codes[failing]]
        else:
            weights = outcome_table.pixels[failing]
        return np.bincount(outcome_table.image[failing], weights, len(self.dataset.images))

    def selected(self, selection: Query) -> Query:
        """A selection that only says where to look means the failures there."""
        if selection != selection.scope:
            return selection
        return selection.where(OUTCOME, self.failures.codes(OUTCOME))

    def predicted_sample(self) -> Sample | None:
        """The predictions, for a profile; None if the task has none."""
        return None

    def gt_sample(self, dataset: Dataset) -> Sample | None:
        """The like of a data set's truth. It may raise MissingGroundTruthError."""
        return None

    def weakest_first(self) -> Ints:
        """(classes,): the classes by rising score. Those that say nothing of the model are last."""
        return np.argsort(self.class_scores, kind="stable")

    def curve(self, label: int) -> Curve | None:
        """A class's precision against recall; None without confidences, or truth of the class."""
        return None

    def reliability(self) -> Reliability | None:
        """Accuracy by confidence, whose bins are the ledger's facet PROBABILITY; or None."""
        return None

    def in_counts(self) -> str:
        """The figures as counts in a few words, where they are simple shares; else nothing."""
        return ""

    def video_scores(self) -> Floats | None:
        """(snippets,): each snippet scored on its own; None without video or truth."""
        return None

    def image_scores(self) -> list[ImageScore]:
        """The scores that each image has on its own, where the task has any."""
        return []

    def covered(self) -> Ints:
        """The positions of the images that the submission has rows for."""
        return np.unique(self.outcome_table.image)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        """A snippet's outcomes frame by frame, for the player; None without video."""
        return None


def annotated_size(dataset: Dataset, image: int) -> tuple[int, int] | None:
    """The width and height in pixels that an image's boxes refer to, if both are known."""
    width, height = map(int, dataset.sizes[image])
    return (width, height) if width and height else None


def beside_threshold(overlap: float, threshold: float) -> tuple[str, str]:
    """An IoU and its threshold, in digits enough that a near miss is no tie."""
    digits = next((d for d in range(2, 7) if f"{overlap:.{d}f}" != f"{threshold:.{d}f}"), 2)
    return f"{overlap:.{digits}f}", f"{threshold:.{digits}f}"


def needed_overlap(overlap: float, threshold: float, what: str) -> str:
    """A sentence on an IoU and its threshold."""
    value, needed = beside_threshold(overlap, threshold)
    return f"IoU {value} with {what}; it needed {needed}."
