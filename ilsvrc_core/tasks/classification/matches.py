"""Each image's guesses set against its truth. Scores, the ledger and scenes all come from this."""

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
    Outcome("right-first", "Right first", Tone.CORRECT),
    Outcome("right-in-five", "Right in five", Tone.NEARLY),
    Outcome("wrong", "Wrong", Tone.WRONG),
    Outcome("no-answer", "No answer", Tone.IGNORED),
    Outcome("blacklisted", "Blacklisted", Tone.IGNORED),
    NOT_SCORED,
)
ORDINALS = ("first", "second", "third", "fourth", "fifth")


@dataclass(frozen=True, eq=False)
class Localization:
    """The guesses' boxes set against the true boxes."""

    gt: Objects
    overlaps: Floats
    """(rows, 5): each guess's IoU with the nearest true box of its image."""
    rank: Ints
    """(images,): like `label_rank`, for the first guess that is right in both class and box."""
    blacklisted: Ints
    """The positions of the images that localization does not count. Their rank is NONE."""


@dataclass(frozen=True, eq=False)
class LabelMatches:
    """A submission's guesses, with as much of their comparison as the truth at hand allows."""

    ranked_labels: RankedLabels
    row_of: Ints
    """(images,): each image's row of `ranked_labels`, or NONE."""
    label_rank: Ints
    """(images,): which guess, from 0, is the true class; ABSENT if none; NONE if not scored."""
    gt_label: Ints | None = None
    """(images,), or None without truth."""
    localization: Localization | None = None
    """None unless both the guesses and the truth have boxes."""
    missing_gt: str = ""

    def by_image(self, values: Array, missing: float) -> Array:
        """(images,) from `values` of shape (rows,), with `missing` for an unanswered image."""
        return take_or(values, self.row_of, missing)

    @property
    def top1(self) -> Ints:
        """(images,): the class of each image's first guess, or NONE."""
        return self.by_image(self.ranked_labels.label[:, 0], NONE)

    @lazy
    def first_confidence(self) -> Floats | None:
        """(images,): the score of each image's first guess, or NaN. None without scores."""
        if self.ranked_labels.confidence is None:
            return None
        confidence = self.by_image(self.ranked_labels.confidence[:, 0], np.nan)
        return np.where(np.isfinite(confidence), confidence, np.nan)

    @lazy
    def has_probability(self) -> Flags:
        """(images,): which are scored, and have a first guess whose score is a probability."""
        confidence = self.first_confidence
        if confidence is None or (confidence < 0).any() or (confidence > 1).any():
            return np.zeros(len(self.row_of), bool)
        return (self.label_rank != NONE) & ~np.isnan(confidence)

    @lazy
    def outcome(self) -> Ints:
        """(images,): each image's position in OUTCOMES, by localization where that is scored."""
        outcome = np.where(self.row_of == NONE, UNANSWERED, UNSCORED).astype(np.int8)
        rank = self.localization.rank if self.localization else self.label_rank
        outcome[rank == 0] = FIRST
        outcome[rank > 0] = LATER
        outcome[rank == ABSENT] = WRONG
        if self.localization:
            outcome[self.localization.blacklisted] = BLACKLISTED
        return outcome

    @lazy
    def is_right(self) -> Flags:
        """(images,): whether any of the five guesses is right."""
        return (self.outcome == FIRST) | (self.outcome == LATER)

    @lazy
    def is_scored(self) -> Flags:
        """(images,): whether the image counts, as right or as wrong."""
        return self.is_right | (self.outcome == WRONG)


def match_labels(ranked_labels: RankedLabels, dataset: Dataset) -> LabelMatches:
    """Compare labels and then boxes, and stop at the first truth that is missing."""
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
