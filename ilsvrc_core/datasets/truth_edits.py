"""Changes to a copy of the truth, from reviewers' corrections. No file is ever changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.metrics.boxes import Boxes, Corners, TrueBoxes
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import NONE, Ints

Truth = TypeVar("Truth", bound=TrueBoxes)

SAME_BOX = 0.9
"""From this IoU, two boxes of one class in one image are taken for the same one."""


class TruthEdit(NamedTuple):
    """One change. Classes are positions, and boxes are inclusive corners."""

    image: int
    old_label: int
    old_box: Corners | None
    """None where a box is added, or the label is the whole image's."""
    label: int
    """NONE removes the box."""
    box: Corners | None


def edited_labels(labels: Ints, edits: Sequence[TruthEdit]) -> Ints:
    """(images,): the true labels after these edits, of which later ones win."""
    labels = labels.copy()
    for edit in edits:
        # A box that is only redrawn or added says nothing of its image's label.
        if edit.label not in (NONE, edit.old_label):
            labels[edit.image] = edit.label
    return labels


def edited_with_sources(
    truth: Truth, edits: Sequence[TruthEdit], reach: int = 0
) -> tuple[Truth, Ints]:
    """The true boxes after these edits, and the row that each had, or NONE if its box is new.

    `reach` is how far the truth's second corner lies past the inclusive one.
    """

    added: list[tuple[int, int, Corners]] = []
    label, sides = truth.label.copy(), np.column_stack(truth.boxes)
    has_moved, offset = np.zeros(len(truth), bool), np.array([0, 0, reach, reach])
    for edit in edits:
        if edit.old_box is None:
            if edit.box:
                added.append((edit.image, edit.label, edit.box))
            continue
        own = [e for e in truth.rows_of(edit.image) if truth.label[e] == edit.old_label]
        overlaps = iou(truth.boxes.take(own), Boxes.from_rows(edit.old_box + offset))
        if own and overlaps.max() >= SAME_BOX:
            row = own[overlaps.argmax()]
            label[row] = edit.label
            if edit.box and edit.box != edit.old_box:
                sides[row], has_moved[row] = edit.box + offset, True

    # A new row starts as a copy of the first, so that it has every column.
    source = np.append(np.arange(len(truth)), np.zeros(len(added), np.intp))
    new_sides = np.array([box for _, _, box in added]).reshape(-1, 4) + offset
    edited = replace(
        truth.take(source),
        image=np.append(truth.image, [each[0] for each in added]).astype(truth.image.dtype),
        label=np.append(label, [each[1] for each in added]).astype(label.dtype),
        boxes=Boxes.from_rows(np.vstack([sides, new_sides])),
    )
    source[np.append(has_moved, np.ones(len(added), bool))] = NONE
    kept = np.flatnonzero(edited.label != NONE)
    kept = kept[np.argsort(edited.image[kept], kind="stable")]
    return edited.take(kept), source[kept]


def edited_boxes(truth: TrueBoxes, edits: Sequence[TruthEdit]) -> TrueBoxes:
    """The true boxes after these edits."""
    return edited_with_sources(truth, edits)[0]
