"""The records of the official matching. Scores and overlays both come from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.facets import (
    BOX_MISSING,
    BOX_OFF,
    NOT_SCORED,
    WRONG_LABEL,
    ErrorType,
    Outcome,
)
from ilsvrc_core.data.objects import Boxes, Corners, Detections, TrueBoxes, is_inverted
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.error_types import BoxErrors, classify_box_errors
from ilsvrc_core.metrics.overlap import box_overlap, required_overlap
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, take_or
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.validation.boxes import INVERTED_MEANING, INVERTED_TITLE

_ROWS_AT_ONCE = 1 << 18

TRUE_POSITIVE, FALSE_POSITIVE, MISSED, IGNORED, UNSCORED = range(5)
OUTCOMES = (
    Outcome("correct", "Correct", Tone.CORRECT),
    Outcome("false", "False", Tone.WRONG),
    Outcome("missed", "Missed", Tone.MISSED),
    Outcome("ignored", "Ignored", Tone.IGNORED),
    NOT_SCORED,
)
ERROR_TYPES = (
    ErrorType(
        "poor-box", "Poor box", "The right class, but too little overlap with the object.", BOX_OFF
    ),
    ErrorType(
        "wrong-class", "Wrong class", "A good box on an object of another class.", WRONG_LABEL
    ),
    ErrorType(
        "class-and-box",
        "Class and box",
        "Too little overlap, and with an object of another class.",
        BOX_MISSING,
    ),
    ErrorType("duplicate", "Duplicate", "A good box on an object that was already claimed."),
    ErrorType("background", "Background", "No true box is near.", BOX_MISSING),
    ErrorType("inverted-box", INVERTED_TITLE, INVERTED_MEANING),
    ErrorType(
        "plainly-missed",
        "Plainly missed",
        "No detection is near it with its class, or fits it with another.",
    ),
)
"""In the order of `metrics.error_types.BoxError`."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Which true box each detection claimed, and the outcome that follows."""

    detections: Detections
    gt: TrueBoxes
    matched_gt: Ints
    """(detections,): the row of `gt` that each one claimed, or NONE."""
    outcome: Ints
    """(detections,): each one's position in OUTCOMES."""
    is_counted: Flags
    """(true boxes,): whether the score counts each one. The blacklist removes some."""
    place_noun: str = "line"
    """What the detections' `line` counts."""

    # ILSVRC's rule. A subclass gives another.

    @property
    def error_types(self) -> Sequence[ErrorType]:
        """In the order of `metrics.error_types.BoxError`."""
        return ERROR_TYPES

    @property
    def shape_noun(self) -> str:
        """What is overlapped."""
        return "box"

    def measure(self, least: float = 0) -> Overlap:
        """The IoU of rows of `detections` with rows of `gt`. Under `least` it may give 0."""
        return box_overlap(self.detections.boxes, self.gt.boxes)

    def thresholds(self, boxes: Ints) -> Floats:
        """The IoU that each of these rows of `gt` needs."""
        return required_overlap(self.gt.boxes.take(boxes))

    def areas(self) -> tuple[Floats, Floats]:
        """Those of the detections and of the true boxes, in square pixels."""
        with np.errstate(all="ignore"):
            return self.detections.boxes.area, self.gt.boxes.area

    def are_inverted(self, rows: Ints | slice) -> Flags:
        """Whether each of these detections has its second corner before its first."""
        return is_inverted(self.detections.boxes.take(rows))

    @property
    def reach(self) -> int:
        """How far a box's second corner lies past its last pixel."""
        return 0

    def why_ignored(self, row: int, *, is_gt: bool) -> str:
        """A sentence on a detection or true box that does not count."""
        return "This class is blacklisted in this image, so it does not count."

    # What follows from any rule.

    def drawn_box(self, boxes: Boxes, row: int) -> Corners:
        """The inclusive corners of a detection or true box."""
        xmin, ymin, xmax, ymax = boxes.corners(row)
        return xmin, ymin, xmax - self.reach, ymax - self.reach

    def take(self, rows: Ints) -> Self:
        """With only these detections. If they are the most confident, their outcomes stand."""
        detections = self.detections.take(rows)
        return replace(
            self,
            detections=detections,
            matched_gt=self.matched_gt[rows],
            outcome=self.outcome[rows],
        )

    def faults(self, rows: Ints, boxes: Ints, least: float = 0) -> BoxErrors:
        """Why these detections would be false, given these rows of `gt` to aim at."""
        measure, gt, threshold = (
            self.measure(least),
            self.gt.take(boxes),
            self.thresholds(boxes),
        )

        def of_part(own: Ints) -> BoxErrors:
            return classify_box_errors(
                self.detections.take(own),
                gt,
                self.are_inverted(own),
                lambda ours, theirs: measure(own[ours], boxes[theirs]),
                threshold,
            )

        part_count = len(rows) // _ROWS_AT_ONCE + 1
        parts: list[BoxErrors] = []
        for part in thread_map(of_part, np.array_split(rows, part_count)):
            report("Finding causes", len(parts) / part_count)
            parts.append(part)
        faults = BoxErrors(*map(np.concatenate, zip(*parts, strict=True)))
        return faults._replace(target=take_or(boxes, faults.target, NONE))

    @lazy
    def matched_prediction(self) -> Ints:
        """(true boxes,): the detection that claimed each one, or NONE."""
        matched_prediction = np.full(len(self.gt), NONE, np.int32)
        rows = np.flatnonzero(self.matched_gt != NONE)
        matched_prediction[self.matched_gt[rows]] = rows
        return matched_prediction

    @lazy
    def missed(self) -> Ints:
        """The rows of `gt` that count and that no detection claimed, rising."""
        return np.flatnonzero(self.is_counted & (self.matched_prediction == NONE))

    @lazy
    def has_tracks(self) -> bool:
        """Whether any detection has a track id."""
        track = self.detections.track
        return track is not None and bool((track != NONE).any())

    def found(self, boxes: Ints, min_confidence: float) -> Flags:
        """Whether each of these rows of `gt` is claimed at or above a confidence."""
        matched_prediction = self.matched_prediction[boxes]
        found = matched_prediction != NONE
        found[found] = self.detections.confidence[matched_prediction[found]] >= min_confidence
        return found
