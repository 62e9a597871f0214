"""The base class of every task's result, and the types that its methods return."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import OUTCOME, OutcomeTable, Query
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.table import FilledColumn
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.calibration import Reliability
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.support.arrays import Array, Floats, Ints
from ilsvrc_core.support.lazy import lazy

if TYPE_CHECKING:
    from ilsvrc_core.drawing.scene import Scene, Timeline

FAILING = (Tone.WRONG, Tone.MISSED, Tone.NEARLY)
FEWEST_TELLING = 10
"""With fewer objects or images, a class's score says little."""


class ComparableScore(NamedTuple):
    """A score for which higher is better, used to compare a file before and after conversion."""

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
    """How well a run did on each ground-truth object, track or image, as columns of equal length.

    The order is the same for every run, so two runs can be compared row by row.
    """

    noun: str
    image: Ints
    label: Ints
    score: Floats
    """From 0 for missed to 1 for found, or NaN where it is not scored."""
    boxes: Boxes | None = None
    is_of_images: bool = False
    spans_frames: bool = False


class WrittenThreshold(NamedTuple):
    """A threshold on the scale of a file's own column of scores, such as logits."""

    column: str
    value: float
    is_minimum: bool
    """Whether the scores at or above the value are kept, and not those at or below it."""

    @property
    def sentence(self) -> str:
        """The threshold in words, to follow one on the probability."""
        bound = "least" if self.is_minimum else "most"
        return f"On the file's own scale, that is where {self.column} is at {bound} {self.value!r}."


class Result(ABC):
    """Scored predictions: their metrics, their outcome table, and a scene for each image."""

    dataset: Dataset
    metrics: dict[str, float]
    """The metrics by their JSON keys. Empty without ground truth."""
    class_scores: Floats
    """(classes,): higher is better, and NaN where a class is not scored."""
    can_be_drawn = True
    """False if only counts are left of the predictions."""
    class_score_title: str
    class_score_pattern = ".3f"
    missing_gt = ""
    """Why the official score could not be computed, if it could not."""
    ignored_classes: tuple[str, ...] = ()
    """The names of the classes whose ground truth is ignored only for these predictions."""

    iou = np.nan
    """The IoU threshold at which outcomes are counted. It is NaN where the user has no choice."""
    is_ranking = False
    """Whether the headline metric ranks the predictions by confidence, so weak ones cost little."""
    is_accuracy = False
    """Whether the headline metric is the share of images that are correct, or that are wrong."""

    @abstractmethod
    def _build_outcome_table(self) -> OutcomeTable: ...

    @abstractmethod
    def scene(self, image: int, min_confidence: float = -np.inf) -> "Scene":
        """Return what to draw and list for an image, with the outcomes that `above` counts."""

    def above(self, min_confidence: float) -> "Result":
        """Return the result without the predictions below a confidence, if they have any.

        Ground truth that only those predictions matched becomes missed. Use the returned result for
        counts, and this one for scores and scenes: the `mark_id` column of the returned outcome
        table refers to the marks of `self.scene`.
        """
        return self

    def at_iou(self, threshold: float) -> "Result":
        """Return a result whose outcomes and scenes use this IoU threshold. Scores stay."""
        return self

    def by_top1(self) -> "Result | None":
        """Return a top-5 result with top-1 as its headline metric. Other results give None."""
        return None

    def thresholded(self) -> tuple[OutcomeTable, str] | None:
        """Return the items to choose a threshold on, and `Thresholds.meaning`. Or else None."""
        return None if self.outcome_table.confidence_range is None else (self.outcome_table, "")

    def written_threshold(self, threshold: float) -> WrittenThreshold | None:
        """Return a confidence threshold on the file's own scale, or None if that is the same."""
        return None

    @property
    def merged_outcomes(self) -> Mapping[int, int]:
        """The outcomes that are not worth counting apart, and the outcome that each counts as."""
        return {}

    def class_metrics(self) -> list[FilledColumn]:
        """Return the metrics that each class has besides its score, as columns of a table."""
        return []

    def notes(self) -> list[str]:
        """Return notes from scoring that help the user to interpret the metrics."""
        return []

    @abstractmethod
    def comparable_scores(self) -> list[ComparableScore]:
        """Return the scores that show whether a conversion helps. Empty without ground truth."""

    @abstractmethod
    def gt_scores(self) -> GroundTruthScores:
        """Return how well each ground-truth object, track or image was predicted."""

    @property
    def trivial_metrics(self) -> tuple[str, ...]:
        """The keys of the metrics that say nothing on this dataset. `score` leaves them out."""
        return ()

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        """Return the headline metric, (resamples,), and the class scores, (classes, resamples).

        `draws` is (units, resamples): how often each image, or each video, counts in each bootstrap
        resample. Every result must implement this, unless `is_accuracy` is true.
        """
        raise NotImplementedError

    @lazy
    def outcome_table(self) -> OutcomeTable:
        """The items that the metrics count, each with its class and outcome."""
        return self._build_outcome_table()

    @lazy
    def failures(self) -> Query:
        """The query for every item that is wrong, missed or only nearly correct."""
        tones = self.outcome_table.facets[OUTCOME].tones
        return Query().where(OUTCOME, [code for code, tone in enumerate(tones) if tone in FAILING])

    @lazy
    def image_outcomes(self) -> Ints:
        """(images, outcomes): the amount of each outcome in each image."""
        return self.outcome_table.tabulate_groups(
            self.outcome_table.image, len(self.dataset.images), OUTCOME
        )

    def outcomes_by_unit(self, wanted: Query) -> Ints:
        """Return (units, outcomes): the wanted items or pixels in each image, or each video."""
        outcome_table, images = self.outcome_table, self.dataset.images
        unit = images.unit_of(outcome_table.image)
        return outcome_table.tabulate_groups(unit, images.unit_count, OUTCOME, wanted)

    def failure_amounts(self, wanted: Query) -> Array:
        """Return (images,): the amount of failures among the wanted items, for ranking images.

        An item that is nearly correct counts as half a failure.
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
        """Return `selection`, limited to failures if it only names classes or slices."""
        if selection != selection.scope:
            return selection
        return selection.where(OUTCOME, self.failures.codes(OUTCOME))

    def predicted_sample(self) -> Sample | None:
        """Return the predictions as a sample for a `Profile`, or None if the task has none."""
        return None

    def gt_sample(self, dataset: Dataset) -> Sample | None:
        """Return a dataset's ground truth as a sample for a `Profile`, or None if there is none.

        Raises MissingGroundTruthError if the ground truth is needed but not available.
        """
        return None

    def weakest_first(self) -> Ints:
        """Return (classes,): the classes by ascending score, with uninformative classes last."""
        return np.argsort(self.class_scores, kind="stable")

    def telling_first(self) -> Ints:
        """Return `weakest_first`, with the classes that have too few objects or images last."""
        table, order = self.outcome_table, self.weakest_first()
        sizes = table.outcome_counts[:, table.gt_outcomes].sum(axis=1)
        return order[np.argsort(sizes[order] < FEWEST_TELLING, kind="stable")]

    def describe_image(self, image: int) -> str:
        """Return a caption for an image's thumbnail, or "" for the counts of its outcomes."""
        return ""

    def curve(self, label: int) -> Curve | None:
        """Return a class's precision-recall curve, or None without confidences or ground truth."""
        return None

    def reliability(self) -> Reliability | None:
        """Return accuracy by confidence bin, or None. The bins are the facet PROBABILITY."""
        return None

    def in_counts(self) -> str:
        """Return the metrics as counts in a few words if they are simple ratios, or else ""."""
        return ""

    def video_scores(self) -> Floats | None:
        """Return (videos,): each video's own score, or None without videos or ground truth."""
        return None

    def video_metrics(self) -> list[FilledColumn]:
        """Return the metrics that each video has besides its score, as columns of a table."""
        return []

    def image_scores(self) -> list[ImageScore]:
        """Return the per-image scores, if the task has any."""
        return []

    def covered(self) -> Ints:
        """Return the positions of the images that have predictions."""
        return np.unique(self.outcome_table.image)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> "Timeline | None":
        """Return a video's outcomes frame by frame, for the player, or None without videos."""
        return None


def annotated_size(dataset: Dataset, image: int) -> tuple[int, int] | None:
    """Return the width and height in pixels that an image's boxes refer to, or None if unknown."""
    width, height = map(int, dataset.sizes[image])
    return (width, height) if width and height else None


def format_iou_and_threshold(overlap: float, threshold: float) -> tuple[str, str]:
    """Format an IoU and its threshold with enough digits (2 to 6) to tell them apart."""
    digits = next((d for d in range(2, 7) if f"{overlap:.{d}f}" != f"{threshold:.{d}f}"), 2)
    return f"{overlap:.{digits}f}", f"{threshold:.{digits}f}"


def needed_overlap(overlap: float, threshold: float, what: str) -> str:
    """Return a sentence such as "IoU 0.41 with `what`; a match needs 0.50"."""
    value, needed = format_iou_and_threshold(overlap, threshold)
    return f"IoU {value} with {what}; a match needs {needed}."
