"""Detections with the objects that they matched. Counts and overlays both come from this."""

from collections.abc import Iterator, Sequence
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
from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.error_types import BoxErrors, classify_box_errors
from ilsvrc_core.metrics.pairing import Overlap, Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.protocols import OptionalObjects, Protocol
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    best_of_groups,
    inverse_of,
    take_or,
)
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.validation.boxes import INVERTED_MEANING, INVERTED_REMEDY, INVERTED_TITLE

_ROWS_AT_ONCE = 1 << 18

OUTCOMES = (
    Outcome("correct", "True positive", Tone.CORRECT, "True positives", "TP"),
    Outcome("false", "False positive", Tone.WRONG, "False positives", "FP"),
    Outcome("missed", "Missed", Tone.MISSED),
    Outcome("ignored", "Ignored", Tone.IGNORED),
    NOT_SCORED,
)
"""The outcomes in the order of their codes in `metrics.scoring`."""

HARD_NEGATIVES = "Add images like these to the training set as hard negatives."
INVERTED_BOX = ErrorType(
    "inverted-box", INVERTED_TITLE, INVERTED_MEANING,
    plural="inverted boxes", remedy=INVERTED_REMEDY,
)  # fmt: skip


def _error_types(shape: str) -> tuple[ErrorType, ...]:
    """TIDE's error types for a "box" or a "mask", in the order of `BoxError`."""
    plural = "masks" if shape == "mask" else "boxes"
    unusable = INVERTED_BOX
    if shape == "mask":
        unusable = ErrorType(
            "empty-mask", "Empty mask", "The mask has no pixels.",
            plural="empty masks", remedy="Leave out empty masks when the predictions are saved.",
        )  # fmt: skip
    return (
        ErrorType(
            f"poor-{shape}", "Localization", "The class is right, but the IoU is too low.", BOX_OFF,
            f"loose {plural}", f"Raise the weight of the {shape} loss, or the input resolution.",
        ),
        ErrorType(
            "wrong-class", "Classification", f"The {shape} fits an object of another class.",
            WRONG_LABEL, f"{plural} with the wrong class",
            "Look at the most confused classes, and add training images that tell them apart.",
        ),
        ErrorType(
            f"class-and-{shape}", "Both", "The class is wrong, and the IoU is too low.",
            BOX_MISSING, f"loose {plural} with the wrong class", HARD_NEGATIVES,
        ),
        ErrorType(
            "duplicate", "Duplicate", "A more confident detection matched the same object.",
            plural="duplicate detections",
            remedy="Apply non-maximum suppression (NMS), or lower its IoU threshold.",
        ),
        ErrorType(
            "background", "Background", "No ground-truth object is near.", BOX_MISSING,
            "false positives on the background", HARD_NEGATIVES,
        ),
        unusable,
        ErrorType(
            "plainly-missed", "Missed",
            "No unmatched detection of its class is near the object, and none of another class "
            "fits it.",
            plural="missed objects",
            remedy="Save less confident predictions too, or train on more objects like these.",
        ),
    )  # fmt: skip


@dataclass(frozen=True, eq=False)
class Matches:
    """Each detection's matched object and outcome, under one protocol and at one IoU threshold."""

    detections: Objects
    gt: Objects
    dataset: Dataset
    protocol: Protocol
    iou: float
    matched_gt: Ints
    """(detections,): the row of `gt` that each one matched, or NONE. It may be ignored."""
    outcome: Ints
    """(detections,): each one's position in OUTCOMES."""
    is_counted: Flags
    """(objects,): whether each must be found. Optional and blacklisted objects need not be."""

    @property
    def shape_noun(self) -> str:
        """What the IoU is measured on: "box" or "mask"."""
        return "mask" if self.protocol.scores_masks else "box"

    @lazy
    def error_types(self) -> Sequence[ErrorType]:
        """The types of error that a detection can have, in the order of `BoxError`."""
        return _error_types(self.shape_noun)

    def measure(self) -> Overlap:
        """Return the function that gives the IoU of detection rows with ground-truth rows."""
        return self.protocol.overlap(self.detections, self.gt)

    @lazy
    def required_ious(self) -> Floats:
        """(objects,): the IoU that a detection needs to match each ground-truth object."""
        return self.protocol.required_ious(self.gt, self.iou)

    def are_inverted(self, rows: Ints | slice) -> Flags:
        """Return whether each detection in `rows` has an inverted box, or an empty mask."""
        if self.protocol.scores_masks and self.detections.masks is not None:
            return self.detections.masks.area[rows] == 0
        return is_inverted(self.dataset.boxes_as_written(self.detections.boxes.take(rows)))

    def why_ignored(self, row: int, *, is_gt: bool) -> str:
        """Return a sentence on why a detection, or a ground-truth object, does not count."""
        gt_row = row if is_gt else self.matched_gt[row]
        if gt_row != NONE and self.gt.is_optional[gt_row]:
            return self._why_optional(gt_row, is_gt=is_gt)
        if not is_gt and gt_row != NONE:
            return "The detection matches an object that is ignored, so it is ignored too."
        if self.protocol.uses_blacklist:
            return "This class is blacklisted in this image, so it is ignored."
        area = (self.gt if is_gt else self.detections).area[row]
        least, most = self.protocol.area_range or (-np.inf, np.inf)
        if is_gt or not least <= area <= most:
            fault = "negative" if area < 0 else "too large"
            return f"Its area is {fault}, so it belongs to no object size and is ignored."
        return (
            f"Only the {self.protocol.max_detections:,} most confident detections of a class in "
            "an image are scored, and this is not among them."
        )

    def _why_optional(self, gt_row: int, *, is_gt: bool) -> str:
        rule, is_crowd = self.protocol.optional_objects, self.gt.is_crowd[gt_row]
        if is_crowd and rule is OptionalObjects.LAST_RESORT:
            if is_gt:
                return (
                    "This is a crowd. It need not be found, and detections inside it are ignored."
                )
            return "The detection lies inside a crowd of its class, so it is ignored."
        what = self.optional_noun(gt_row)
        if not is_gt:
            return f"The detection matches {what} of its class, so it is ignored."
        if rule is OptionalObjects.REMOVED:
            return (
                f"This is {what}, which the {self.protocol.title} protocol leaves out. It need not "
                "be found, but a detection on it is a false positive."
            )
        return f"This is {what}. It need not be found, and detections that match it are ignored."

    def optional_noun(self, gt_row: int) -> str:
        """Return what an object that need not be found is: "a crowd" or "a difficult object"."""
        return "a crowd" if self.gt.is_crowd[gt_row] else "a difficult object"

    def fitting_pairs(self, rows: Ints, gt_rows: Ints) -> Iterator[Pairs]:
        """Yield the pairs of one class that have enough IoU for a match, in the order of `rows`.

        The pairs hold positions in the detections `rows` and in the objects `gt_rows`.
        """
        measure, class_count = self.measure(), len(self.dataset.classes)
        keys, gt_keys = (
            pair_keys(objects.image[which], objects.label[which], class_count)
            for objects, which in ((self.detections, rows), (self.gt, gt_rows))
        )
        pairing = Pairing(
            gt_keys,
            lambda row, gt_row: measure(rows[row], gt_rows[gt_row]),
            self.required_ious[gt_rows],
        )
        return pairing.batches(keys)

    def best_fitting(self, rows: Ints, gt_rows: Ints) -> Ints:
        """Return the best of the objects `gt_rows` that each of `rows` could match, or NONE."""
        fitting = np.full(len(rows), NONE, np.int32)
        for pairs in self.fitting_pairs(rows, gt_rows):
            best = best_of_groups(pairs.prediction, pairs.overlap)
            fitting[pairs.prediction[best]] = gt_rows[pairs.gt[best]]
        return fitting

    def take(self, rows: Ints) -> Self:
        """Keep the detections in `rows`. Outcomes stay valid if those are the most confident."""
        return replace(
            self,
            detections=self.detections.take(rows),
            matched_gt=self.matched_gt[rows],
            outcome=self.outcome[rows],
        )

    def errors(self, rows: Ints, gt_rows: Ints) -> BoxErrors:
        """Return the error types of the detections `rows`, compared with the objects `gt_rows`."""
        measure, gt, required = self.measure(), self.gt.take(gt_rows), self.required_ious[gt_rows]

        def of_part(part: Ints) -> BoxErrors:
            return classify_box_errors(
                self.detections.take(part),
                gt,
                self.are_inverted(part),
                lambda row, gt_row: measure(part[row], gt_rows[gt_row]),
                required,
            )

        part_count = len(rows) // _ROWS_AT_ONCE + 1
        parts: list[BoxErrors] = []
        for part in thread_map(of_part, np.array_split(rows, part_count)):
            report("Finding error types", len(parts) / part_count)
            parts.append(part)
        errors = BoxErrors(*map(np.concatenate, zip(*parts, strict=True)))
        return errors._replace(target=take_or(gt_rows, errors.target, NONE))

    @lazy
    def matched_prediction(self) -> Ints:
        """(objects,): the detection that matched each ground-truth object, or NONE."""
        return inverse_of(self.matched_gt, len(self.gt))

    @lazy
    def missed(self) -> Ints:
        """The rows of `gt`, in ascending order, that must be found but were not matched."""
        return np.flatnonzero(self.is_counted & (self.matched_prediction == NONE))

    @lazy
    def has_tracks(self) -> bool:
        """Whether any detection has a track id."""
        track = self.detections.track
        return track is not None and bool((track != NONE).any())

    def found(self, gt_rows: Ints, min_confidence: float) -> Flags:
        """Return whether each object is matched by a detection of at least this confidence."""
        matched_prediction = self.matched_prediction[gt_rows]
        found = matched_prediction != NONE
        found[found] = self.detections.confidence[matched_prediction[found]] >= min_confidence
        return found
