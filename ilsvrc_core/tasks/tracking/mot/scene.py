"""One frame's boxes, each with the reason for its outcome under CLEAR MOT."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ilsvrc_core.analysis.result import needed_overlap
from ilsvrc_core.drawing.scene import Mark
from ilsvrc_core.formats.mot.ground_truth import CLASS_NAMES
from ilsvrc_core.formats.mot.rows import MotObjects
from ilsvrc_core.metrics.error_types import MIN_TOUCHING_IOU
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.scoring import IGNORED, MISSED, TRUE_POSITIVE, UNSCORED
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.tasks.detection.matches import OUTCOMES
from ilsvrc_core.tasks.detection.scene import MOST_MARKS
from ilsvrc_core.tasks.tracking.mot.error_types import BACKGROUND, DUPLICATE, ERROR_TYPES
from ilsvrc_core.tasks.tracking.mot.matches import MotMatches


def frame_marks(
    matches: MotMatches, image: int, name: str, mark_ids: Ints, *, is_scored: bool
) -> list[Mark]:
    """Return the marks of a frame's ground truth and distractors, and then of its predictions.

    `name` is the class's. `mark_ids` has the id of each detection, and then of each object.
    """
    rows = np.array(matches.detections.rows_of(image)[:MOST_MARKS], np.intp)
    gt_rows = np.array(matches.gt.rows_of(image), np.intp)
    gt_rows = gt_rows[matches.is_scored[gt_rows] | matches.is_distractor[gt_rows]][:MOST_MARKS]
    ids, gt_ids = np.split(mark_ids, [len(matches.detections)])
    return [
        *_gt_marks(matches, gt_rows, name, gt_ids, ids),
        *_predicted_marks(matches, rows, name, ids, gt_ids, is_scored),
    ]


def _as_rows(objects: MotObjects, rows: Ints, ids: Ints, *columns: Array) -> Iterator[Any]:
    """Return each box's mark id, track, corners and `columns` as plain values, which are faster."""
    assert objects.track is not None
    corners = map(tuple, np.column_stack(objects.boxes.take(rows)).tolist())
    others = (each[rows].tolist() for each in columns)
    return zip(ids[rows].tolist(), objects.track[rows].tolist(), corners, *others, strict=True)


def _predicted_marks(
    matches: MotMatches, rows: Ints, name: str, ids: Ints, gt_ids: Ints, is_scored: bool
) -> list[Mark]:
    detections, gt, marks = matches.detections, matches.gt, []
    assert gt.track is not None and gt.mot_class is not None
    columns = matches.outcome, matches.error_type, *matches.targets, detections.confidence
    for mark_id, track, box, outcome, error_type, target, overlap, confidence, line in _as_rows(
        detections, rows, ids, *columns, detections.line
    ):
        outcome = outcome if is_scored else UNSCORED
        title, other = OUTCOMES[outcome].title, ""
        if target != NONE:
            other = f"{name} #{gt.track[target]}"
        if outcome == UNSCORED:
            reason = "There is no ground truth to compare it with."
        elif outcome == TRUE_POSITIVE:
            reason = needed_overlap(overlap, DEFAULT_IOU, other)
        elif outcome == IGNORED:
            kind = CLASS_NAMES[int(gt.mot_class[target])]
            reason = f"It lies on a {kind}, and is removed before scoring."
        else:
            title = ERROR_TYPES[error_type].title
            reason = _why_false_positive(error_type, overlap, other)
        marks.append(
            Mark(
                mark_id,
                False,
                0,
                name,
                title,
                OUTCOMES[outcome].tone,
                f"{reason} Line {line:,}.",
                box,
                confidence,
                overlap,
                np.nan if target == NONE else DEFAULT_IOU,
                track,
                partner=NONE if target == NONE else int(gt_ids[target]),
            )
        )
    return marks


def _why_false_positive(error_type: int, overlap: float, other: str) -> str:
    if error_type == BACKGROUND:
        return f"Its IoU with every object that must be found is under {MIN_TOUCHING_IOU:.2f}."
    if error_type == DUPLICATE:
        return f"It fits {other} (IoU {overlap:.2f}), which is matched to another track."
    return needed_overlap(overlap, DEFAULT_IOU, other)


def _gt_marks(matches: MotMatches, rows: Ints, name: str, gt_ids: Ints, ids: Ints) -> list[Mark]:
    gt, tracks, marks = matches.gt, matches.detections.track, []
    assert gt.mot_class is not None and tracks is not None
    columns = matches.is_scored, matches.is_missed, gt.mot_class, matches.partner
    for mark_id, track, box, is_scored, is_missed, mot_class, partner, overlap in _as_rows(
        gt, rows, gt_ids, *columns, matches.gt_overlap
    ):
        outcome = OUTCOMES[MISSED if is_missed else TRUE_POSITIVE if is_scored else IGNORED]
        if not is_scored:
            reason = "It need not be found, and a box on it is removed before scoring."
        elif not is_missed:
            reason = f"Matched by id {tracks[partner]}."
        elif partner == NONE:
            reason = "No box was matched to it."
        else:
            reason = needed_overlap(overlap, DEFAULT_IOU, f"id {tracks[partner]}")
        marks.append(
            Mark(
                mark_id,
                True,
                0,
                name if is_scored else CLASS_NAMES[int(mot_class)],
                "Found" if is_scored and not is_missed else outcome.title,
                outcome.tone,
                reason,
                box,
                overlap=overlap,
                threshold=DEFAULT_IOU,
                track=track,
                partner=NONE if partner == NONE else int(ids[partner]),
            )
        )
    return marks
