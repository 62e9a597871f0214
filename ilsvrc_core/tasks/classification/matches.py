"""The comparison of predicted labels with the ground truth, used by all scores and views."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED, Outcome
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, GT_LABELS
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, take_or
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.classification.rows import RankedLabels
from ilsvrc_core.tasks.classification.scoring import (
    ABSENT,
    first_hit,
    label_hits,
    predicted_box_ious,
)

FIRST, LATER, WRONG, UNANSWERED, BLACKLISTED, UNSCORED = range(6)
OUTCOMES = (
    Outcome("right-first", "Top-1 correct", Tone.CORRECT),
    Outcome("right-in-five", "Top-5 only", Tone.NEARLY),
    Outcome("wrong", "Wrong", Tone.WRONG),
    Outcome("no-answer", "No prediction", Tone.IGNORED),
    Outcome("blacklisted", "Blacklisted", Tone.IGNORED),
    NOT_SCORED,
)
ORDINALS = ("first", "second", "third", "fourth", "fifth")


@dataclass(frozen=True, eq=False)
class Localization:
    """The comparison of the predicted boxes with the ground-truth boxes."""

    gt: Objects
    overlaps: Floats
    """(rows, 5): each predicted box's highest IoU with a ground-truth box of its image."""
    rank: Ints
    """(images,): the 0-based rank of the first correct label and box, or ABSENT, or NONE."""
    blacklisted: Ints
    """The indices of the images that ILSVRC leaves out of localization. Their rank is NONE."""


@dataclass(frozen=True, eq=False)
class LabelMatches:
    """Predicted labels, compared with as much of the ground truth as is available."""

    ranked_labels: RankedLabels
    row_of: Ints
    """(images,): each image's row of `ranked_labels`, or NONE."""
    label_rank: Ints
    """(images,): the ground truth's 0-based rank. ABSENT if not predicted, NONE if unscored."""
    gt_label: Ints | None = None
    """(images,): the ground-truth class indices. None if there is no ground truth."""
    localization: Localization | None = None
    """The box comparison. None unless both the predictions and the ground truth have boxes."""
    missing_gt: str = ""
    """A message on which ground truth is missing, or ""."""

    def by_image(self, values: Array, missing: float) -> Array:
        """Map (rows,) `values` to (images,), with `missing` for images without a prediction."""
        return take_or(values, self.row_of, missing)

    @property
    def top1(self) -> Ints:
        """(images,): the class index of each image's top-1 prediction, or NONE."""
        return self.by_image(self.ranked_labels.label[:, 0], NONE)

    @lazy
    def top1_confidence(self) -> Floats | None:
        """(images,): the top-1 confidence, or NaN. None if the file has no confidences."""
        if self.ranked_labels.confidence is None:
            return None
        confidence = self.by_image(self.ranked_labels.confidence[:, 0], np.nan)
        return np.where(np.isfinite(confidence), confidence, np.nan)

    @lazy
    def has_probability(self) -> Flags:
        """(images,): whether the image is scored and its top-1 confidence is a probability."""
        confidence = self.top1_confidence
        if confidence is None or (confidence < 0).any() or (confidence > 1).any():
            return np.zeros(len(self.row_of), bool)
        return (self.label_rank != NONE) & ~np.isnan(confidence)

    @property
    def rank(self) -> Ints:
        """(images,): the rank that is scored: `localization.rank` with boxes, else `label_rank`."""
        return self.localization.rank if self.localization else self.label_rank

    @lazy
    def outcome(self) -> Ints:
        """(images,): each image's index in OUTCOMES. If boxes are scored, they count too."""
        outcome = np.where(self.row_of == NONE, UNANSWERED, UNSCORED).astype(np.int8)
        outcome[self.rank == 0] = FIRST
        outcome[self.rank > 0] = LATER
        outcome[self.rank == ABSENT] = WRONG
        if self.localization:
            outcome[self.localization.blacklisted] = BLACKLISTED
        return outcome

    @lazy
    def is_right(self) -> Flags:
        """(images,): whether any of the image's top-5 predictions is correct."""
        return (self.outcome == FIRST) | (self.outcome == LATER)

    @lazy
    def is_scored(self) -> Flags:
        """(images,): whether the image counts in the score, as either correct or wrong."""
        return self.is_right | (self.outcome == WRONG)


def match_labels(ranked_labels: RankedLabels, dataset: Dataset) -> LabelMatches:
    """Compare predicted labels, and then any boxes, with as much ground truth as is available."""
    row_of = np.full(len(dataset.images), NONE)
    row_of[ranked_labels.image] = np.arange(len(ranked_labels))
    matches = LabelMatches(ranked_labels, row_of, label_rank=np.full(len(row_of), NONE, np.int8))
    try:
        gt_label = dataset.load(GT_LABELS)
        hits = label_hits(ranked_labels, gt_label)
        label_rank = matches.by_image(first_hit(hits), NONE)
        matches = replace(matches, gt_label=gt_label, label_rank=label_rank)
        if ranked_labels.boxes is None:
            return matches
        gt, blacklisted = dataset.load(GT_BOXES), dataset.load(BLACKLIST).image
    except MissingGroundTruthError as missing:
        return replace(matches, missing_gt=str(missing))
    overlaps = predicted_box_ious(ranked_labels, gt)
    rank = matches.by_image(first_hit(hits & (overlaps >= DEFAULT_IOU)), NONE)
    rank[blacklisted] = NONE
    return replace(matches, localization=Localization(gt, overlaps, rank, blacklisted))
