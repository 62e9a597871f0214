"""Changes to a copy of the truth, from reviewers' corrections. No file is ever changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.data.objects import Boxes, Corners, TrueBoxes
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import NONE, Ints

GroundTruth = TypeVar("GroundTruth", bound=TrueBoxes)

SAME_BOX = 0.9
"""From this IoU, two boxes of one class in one image are taken for the same one."""


class GroundTruthEdit(NamedTuple):
    """One change. Classes are positions, and boxes are inclusive corners."""

    image: int
    old_label: int
    old_box: Corners | None
    """None where a box is added, or the label is the whole image's."""
    label: int
    """NONE removes the box."""
    box: Corners | None


def edited_labels(labels: Ints, edits: Sequence[GroundTruthEdit]) -> Ints:
    """(images,): the true labels after these edits, of which later ones win."""
    labels = labels.copy()
    for edit in edits:
        # A box that is only redrawn or added says nothing of its image's label.
        if edit.label not in (NONE, edit.old_label):
            labels[edit.image] = edit.label
    return labels


def edited_with_sources(
    gt: GroundTruth, edits: Sequence[GroundTruthEdit], reach: int = 0
) -> tuple[GroundTruth, Ints]:
    """The true boxes after these edits, and the row that each had, or NONE if its box is new.

    `reach` is how far the truth's second corner lies past the inclusive one.
    """

    added: list[tuple[int, int, Corners]] = []
    label, sides = gt.label.copy(), np.column_stack(gt.boxes)
    has_moved, offset = np.zeros(len(gt), bool), np.array([0, 0, reach, reach])
    for edit in edits:
        if edit.old_box is None:
            if edit.box:
                added.append((edit.image, edit.label, edit.box))
            continue
        own = [e for e in gt.rows_of(edit.image) if gt.label[e] == edit.old_label]
        overlaps = iou(gt.boxes.take(own), Boxes.from_rows(edit.old_box + offset))
        if own and overlaps.max() >= SAME_BOX:
            row = own[overlaps.argmax()]
            label[row] = edit.label
            if edit.box and edit.box != edit.old_box:
                sides[row], has_moved[row] = edit.box + offset, True

    # A new row starts as a copy of the first, so that it has every column.
    source = np.append(np.arange(len(gt)), np.zeros(len(added), np.intp))
    new_sides = np.array([box for _, _, box in added]).reshape(-1, 4) + offset
    edited = replace(
        gt.take(source),
        image=np.append(gt.image, [each[0] for each in added]).astype(gt.image.dtype),
        label=np.append(label, [each[1] for each in added]).astype(label.dtype),
        boxes=Boxes.from_rows(np.vstack([sides, new_sides])),
    )
    source[np.append(has_moved, np.ones(len(added), bool))] = NONE
    kept = np.flatnonzero(edited.label != NONE)
    kept = kept[np.argsort(edited.image[kept], kind="stable")]
    return edited.take(kept), source[kept]


def edited_boxes(gt: TrueBoxes, edits: Sequence[GroundTruthEdit]) -> TrueBoxes:
    """The true boxes after these edits."""
    return edited_with_sources(gt, edits)[0]
