"""The records of the official matching. Scores and overlays both come from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ilsvrc_core.metrics.boxes import Boxes, Corners, Detections, TrueBoxes, is_inverted
from ilsvrc_core.metrics.causes import Faults, find_faults
from ilsvrc_core.metrics.overlap import box_overlap, required_overlap
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.model.facets import BOX_MISSING, BOX_OFF, NOT_SCORED, WRONG_LABEL, Cause, Outcome
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, take_or
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.shared.box_checks import INVERTED_MEANING, INVERTED_TITLE

_ROWS_AT_ONCE = 1 << 18

CORRECT, FALSE, MISSED, IGNORED, UNSCORED = range(5)
OUTCOMES = (
    Outcome("correct", "Correct", Tone.CORRECT),
    Outcome("false", "False", Tone.FALSE),
    Outcome("missed", "Missed", Tone.MISSED),
    Outcome("ignored", "Ignored", Tone.IGNORED),
    NOT_SCORED,
)
CAUSES = (
    Cause(
        "poor-box", "Poor box", "The right class, but too little overlap with the object.", BOX_OFF
    ),
    Cause("wrong-class", "Wrong class", "A good box on an object of another class.", WRONG_LABEL),
    Cause(
        "class-and-box",
        "Class and box",
        "Too little overlap, and with an object of another class.",
        BOX_MISSING,
    ),
    Cause("duplicate", "Duplicate", "A good box on an object that was already claimed."),
    Cause("background", "Background", "No true box is near.", BOX_MISSING),
    Cause("inverted-box", INVERTED_TITLE, INVERTED_MEANING),
    Cause(
        "plainly-missed",
        "Plainly missed",
        "No detection is near it with its class, or fits it with another.",
    ),
)
"""In the order of `metrics.causes.Fault`."""


@dataclass(frozen=True, eq=False)
class Matches:
    """Which true box each detection claimed, and the outcome that follows."""

    detections: Detections
    truth: TrueBoxes
    claimed: Ints
    """(detections,): the row of `truth` that each one claimed, or NONE."""
    outcome: Ints
    """(detections,): each one's position in OUTCOMES."""
    is_counted: Flags
    """(true boxes,): whether the score counts each one. The blacklist removes some."""
    place_noun: str = "line"
    """What the detections' `line` counts."""

    # ILSVRC's rule. A subclass gives another.

    @property
    def causes(self) -> Sequence[Cause]:
        """In the order of `metrics.causes.Fault`."""
        return CAUSES

    @property
    def shape_noun(self) -> str:
        """What is overlapped."""
        return "box"

    def measure(self, least: float = 0) -> Overlap:
        """The IoU of rows of `detections` with rows of `truth`. Under `least` it may give 0."""
        return box_overlap(self.detections.boxes, self.truth.boxes)

    def thresholds(self, boxes: Ints) -> Floats:
        """The IoU that each of these rows of `truth` needs."""
        return required_overlap(self.truth.boxes.take(boxes))

    def areas(self) -> tuple[Floats, Floats]:
        """Those of the detections and of the true boxes, in square pixels."""
        with np.errstate(all="ignore"):
            return self.detections.boxes.area, self.truth.boxes.area

    def are_inverted(self, rows: Ints | slice) -> Flags:
        """Whether each of these detections has its second corner before its first."""
        return is_inverted(self.detections.boxes.take(rows))

    @property
    def reach(self) -> int:
        """How far a box's second corner lies past its last pixel."""
        return 0

    def why_ignored(self, row: int, *, is_truth: bool) -> str:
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
            self, detections=detections, claimed=self.claimed[rows], outcome=self.outcome[rows]
        )

    def faults(self, rows: Ints, boxes: Ints, least: float = 0) -> Faults:
        """Why these detections would be false, given these rows of `truth` to aim at."""
        measure, truth, threshold = (
            self.measure(least),
            self.truth.take(boxes),
            self.thresholds(boxes),
        )

        def of_part(own: Ints) -> Faults:
            return find_faults(
                self.detections.take(own),
                truth,
                self.are_inverted(own),
                lambda ours, theirs: measure(own[ours], boxes[theirs]),
                threshold,
            )

        part_count = len(rows) // _ROWS_AT_ONCE + 1
        parts: list[Faults] = []
        for part in thread_map(of_part, np.array_split(rows, part_count)):
            report("Finding causes", len(parts) / part_count)
            parts.append(part)
        faults = Faults(*map(np.concatenate, zip(*parts, strict=True)))
        return faults._replace(target=take_or(boxes, faults.target, NONE))

    @lazy
    def claimer(self) -> Ints:
        """(true boxes,): the detection that claimed each one, or NONE."""
        claimer = np.full(len(self.truth), NONE, np.int32)
        rows = np.flatnonzero(self.claimed != NONE)
        claimer[self.claimed[rows]] = rows
        return claimer

    @lazy
    def missed(self) -> Ints:
        """The rows of `truth` that count and that no detection claimed, rising."""
        return np.flatnonzero(self.is_counted & (self.claimer == NONE))

    @lazy
    def has_tracks(self) -> bool:
        """Whether any detection has a track id."""
        track = self.detections.track
        return track is not None and bool((track != NONE).any())

    def found(self, boxes: Ints, min_confidence: float) -> Flags:
        """Whether each of these rows of `truth` is claimed at or above a confidence."""
        claimer = self.claimer[boxes]
        found = claimer != NONE
        found[found] = self.detections.confidence[claimer[found]] >= min_confidence
        return found
