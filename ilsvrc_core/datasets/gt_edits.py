"""Apply reviewers' corrections to a copy of the ground truth. Files are never changed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import NONE, Array, Ints

SAME_BOX = 0.9
"""The minimum IoU at which two boxes of the same class and image count as the same box."""
_ROUNDING = 0.5
"""How many pixels a corner may move when annotations are saved again."""


class GroundTruthEdit(NamedTuple):
    """One correction. Images and classes are positions, and boxes have inclusive corners."""

    image: int
    old_label: int
    old_box: Corners | None
    """None if the edit adds a box or changes the label of the whole image."""
    label: int
    """The new class, or NONE to remove the box."""
    box: Corners | None


def edited_labels(labels: Ints, edits: Sequence[GroundTruthEdit]) -> Ints:
    """Return the ground-truth labels, shape (images,), after these edits. Later edits win."""
    labels = labels.copy()
    for edit in edits:
        # Redrawing or adding a box does not change the image's label.
        if edit.label not in (NONE, edit.old_label):
            labels[edit.image] = edit.label
    return labels


class BoxChange(NamedTuple):
    """What the edits do to one ground-truth box."""

    image: int
    row: int
    """The box's row in the ground truth, or NONE if it is added."""
    label: int
    """Its class afterwards, or NONE if it is removed."""
    box: Corners | None
    """Its new corners, or None if it keeps them."""


def row_of(gt: Objects, edit: GroundTruthEdit) -> int:
    """Return the ground-truth row that an edit changes, or NONE if there is no such box."""
    if edit.old_box is None:
        return NONE
    # Once a duplicate has been removed, its twin must not be taken for it.
    if edit.label == NONE:
        return _row_with(gt, edit.image, edit.old_label, edit.old_box)
    rows = [each for each in gt.rows_of(edit.image) if gt.label[each] == edit.old_label]
    overlaps = iou(gt.boxes.take(rows), Boxes.from_rows(edit.old_box))
    return rows[overlaps.argmax()] if rows and overlaps.max() >= SAME_BOX else NONE


def is_included(gt: Objects, edit: GroundTruthEdit) -> bool:
    """Return whether the ground truth has an edit's result already, as an exported copy does."""
    box = edit.box or edit.old_box
    if box is None or (result := _row_with(gt, edit.image, edit.label, box)) == NONE:
        return False
    if edit.old_box is None:
        return True
    source = _row_with(gt, edit.image, edit.old_label, edit.old_box)
    return source == NONE or (source == result and np.allclose(gt.boxes.corners(result), box))


def _row_with(gt: Objects, image: int, label: int, box: Corners) -> int:
    """Return the row of the image's box that has this class and these corners, or NONE."""
    rows = [each for each in gt.rows_of(image) if gt.label[each] == label]
    gaps = np.abs(np.column_stack(gt.boxes.take(rows)) - box).max(axis=1)
    return rows[gaps.argmin()] if rows and gaps.min() <= _ROUNDING else NONE


def box_changes(gt: Objects, edits: Sequence[GroundTruthEdit]) -> list[BoxChange]:
    """Return one change for each box that the edits touch. Later edits win."""
    changed: dict[int, BoxChange] = {}
    for edit in edits:
        if (row := row_of(gt, edit)) != NONE:
            earlier = changed[row].box if row in changed else None
            box = edit.box if edit.box and edit.box != edit.old_box else earlier
            changed[row] = BoxChange(edit.image, row, edit.label, box)
    added = (BoxChange(e.image, NONE, e.label, e.box) for e in edits if e.box and not e.old_box)
    return [*changed.values(), *added]


def edited_boxes(gt: Objects, edits: Sequence[GroundTruthEdit]) -> Objects:
    """Return the ground-truth objects after these edits.

    A box that is added or redrawn is not a crowd, and its own area gives its size.
    """
    added: list[tuple[int, int, Corners]] = []
    label, sides, has_moved = gt.label.copy(), np.column_stack(gt.boxes), np.zeros(len(gt), bool)
    for image, row, new_label, box in box_changes(gt, edits):
        if row != NONE:
            label[row] = new_label
        if box and row == NONE:
            added.append((image, new_label, box))
        elif box:
            sides[row], has_moved[row] = box, True

    boxes = Boxes.from_rows(np.vstack([sides, *(box for _, _, box in added)]))
    is_new = np.append(has_moved, np.ones(len(added), bool))

    def extended(column: Array, values: Any = 0) -> Array:
        return np.append(column, np.broadcast_to(values, len(added))).astype(column.dtype)

    # An added object is in a track of its own, and has none of the flags.
    new_tracks = 1 + np.arange(len(added)) + (0 if gt.track is None else gt.track.max(initial=0))
    edited = Objects.ground_truth(
        extended(gt.image, [each[0] for each in added]),
        extended(label, [each[1] for each in added]),
        boxes,
        written_area=np.where(is_new, boxes.area, extended(gt.box_area)),
        annotated_area=np.where(is_new, boxes.area, extended(gt.area)),
        crowd=extended(gt.is_crowd) & ~is_new,
        difficult=extended(gt.is_difficult),
        track=None if gt.track is None else extended(gt.track, new_tracks),
        occluded=None if gt.occluded is None else extended(gt.occluded),
        has_id_zero=None if gt.has_id_zero is None else extended(gt.has_id_zero),
    )
    kept = np.flatnonzero(edited.label != NONE)
    return edited.take(kept[np.argsort(edited.image[kept], kind="stable")])
