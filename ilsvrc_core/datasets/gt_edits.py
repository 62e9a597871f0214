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


def edited_boxes(gt: Objects, edits: Sequence[GroundTruthEdit]) -> Objects:
    """Return the ground-truth objects after these edits.

    A box that is added or redrawn is not a crowd, and its own area gives its size.
    """
    added: list[tuple[int, int, Corners]] = []
    label, sides, has_moved = gt.label.copy(), np.column_stack(gt.boxes), np.zeros(len(gt), bool)
    for edit in edits:
        if edit.old_box is None:
            if edit.box:
                added.append((edit.image, edit.label, edit.box))
            continue
        rows = [e for e in gt.rows_of(edit.image) if gt.label[e] == edit.old_label]
        overlaps = iou(gt.boxes.take(rows), Boxes.from_rows(edit.old_box))
        if rows and overlaps.max() >= SAME_BOX:
            row = rows[overlaps.argmax()]
            label[row] = edit.label
            if edit.box and edit.box != edit.old_box:
                sides[row], has_moved[row] = edit.box, True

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
