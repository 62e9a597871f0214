"""What is left between boxes and their true boxes, and whether it follows a system."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import Counterparts
from ilsvrc_core.diagnosis.statistics import (
    CONVINCING,
    find_collapse,
    group_means,
    minus_log_p,
    scrambled,
    sign_test,
)
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.support.arrays import Floats, Ints, best_of_groups, share

_SUBJECTS_TO_FIT_A_MAP = 20
# In mean IoU. Pulling a sound model's boxes towards the usual box gains less than this.
_GAIN_OF_A_SYSTEM = 0.04
_LEAST_LIFT = 0.07
_RUINOUS_SHARE_OF_HITS = 0.6
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class Paired:
    """Rows, each with the true boxes of its class and image."""

    rows: PlacedBoxes
    pairs: Counterparts
    subject: Ints
    """(rows,): see `subjects_of`."""
    sizes: Floats
    """(2, rows): the width and height of each row's image."""

    @property
    def subject_count(self) -> int:
        """One more than the highest number in `subject`."""
        return int(self.subject.max()) + 1

    def by_subject(self, values: Floats) -> Floats:
        """The mean of a value per row, for each subject."""
        return group_means(values, self.subject)

    def shuffled(self, boxes: Boxes) -> Boxes:
        """The boxes dealt out to the rows at random, as a control that follows no object."""
        return boxes.take(scrambled(len(self.rows)))

    def lifts(self, boxes: Boxes, control: Boxes | None = None) -> Floats:
        """For each subject, how much higher its IoU is than that of shuffled boxes.

        A conversion that uses the images' sizes must give its own `control`, converted after the
        shuffle, since the size of an image alone says something about where its objects are.
        """
        own, others = map(self.pairs.best_overlaps, (boxes, control or self.shuffled(boxes)))
        return self.by_subject(own - others)

    def fits(self, boxes: Boxes, control: Boxes | None = None) -> bool:
        """Whether the boxes lie on their objects, clearly more than any box of theirs would."""
        overlaps = self.by_subject(self.pairs.best_overlaps(boxes))
        if overlaps.mean() >= 0.7 and (len(overlaps) >= 3 or len(self.rows) >= 20):
            return True
        lifts = self.lifts(boxes, control)
        least = max(_LEAST_LIFT, 3.5 * lifts.std() / np.sqrt(len(lifts)))
        return bool(len(lifts) >= 10 and lifts.mean() > least)

    def nearest(self, boxes: Boxes) -> Boxes:
        """Each row's best overlapping true box."""
        return self.pairs.true.take(self.pairs.nearest(boxes))


def find_system(paired: Paired, boxes: Boxes, row_count: int) -> Evidence | None:
    """A doubt, if some linear map of the corners would make the boxes fit clearly better."""
    if paired.subject_count < _SUBJECTS_TO_FIT_A_MAP:
        return None
    true = paired.nearest(boxes)
    mapped = _mapped_to_gt(boxes, true, paired)
    before, after = (paired.by_subject(paired.pairs.best_overlaps(e)) for e in (boxes, mapped))
    is_gain = after.mean() - before.mean() >= _GAIN_OF_A_SYSTEM
    if not is_gain or sign_test(after - before, 0.02) < min(CONVINCING, len(after) / 2):
        return None
    # Replacing random boxes by the usual box also gains, but follows no object.
    shuffled = paired.shuffled(boxes)
    by_usual_box = paired.pairs.best_overlaps(_mapped_to_gt(shuffled, true, paired))
    if (
        after.mean() - max(paired.by_subject(by_usual_box).mean(), before.mean())
        < _GAIN_OF_A_SYSTEM
    ):
        return None
    # A weak model's boxes gain too when they are drawn towards the usual box.
    if paired.lifts(mapped).mean() - paired.lifts(boxes).mean() < _GAIN_OF_A_SYSTEM / 2:
        return None
    hits, possible = (share(each >= DEFAULT_IOU) for each in (before, after))
    message = (
        f"The boxes miss their objects by a system, not by noise: {_described(boxes, true)} Of the "
        f"confident ones {hits:.0%} fit, and {possible:.0%} could. No known convention explains it."
    )
    is_ruinous = hits < _RUINOUS_SHARE_OF_HITS * possible and possible >= 0.3
    return ambiguity("boxes-misfit" if is_ruinous else "box-bias", message, row_count)


def _mapped_to_gt(boxes: Boxes, true: Boxes, paired: Paired) -> Boxes:
    """The boxes under the linear map, of corners and image size, that best gives the true ones.

    Each quarter of the subjects gets the map that was fitted to the others.
    """
    fold = paired.subject % 4
    corners = np.nan_to_num(np.column_stack(boxes)).clip(-_FARTHEST, _FARTHEST)
    inputs, targets = (
        np.column_stack([corners, *paired.sizes, np.ones(len(corners))]),
        np.column_stack(true),
    )
    size = np.maximum(np.abs(true.width) + np.abs(true.height), 1)
    mapped = np.empty_like(targets)
    for held_out in (fold == each for each in np.unique(fold)):
        weights = ~held_out / size
        # Least squares, reweighted so that boxes of other objects lose their say.
        for _ in range(6):
            weighted = inputs.T * weights**2
            factors = np.linalg.lstsq(weighted @ inputs, weighted @ targets, rcond=None)[0]
            errors = np.abs(inputs @ factors - targets).sum(axis=1) / size
            weights = ~held_out / size / (errors + np.median(errors) / 2 + 1e-3)
        mapped[held_out] = inputs[held_out] @ factors
    return Boxes(*mapped.T)


def _described(boxes: Boxes, true: Boxes) -> str:
    wide, tall = np.median(boxes.width / true.width), np.median(boxes.height / true.height)
    right = np.median(boxes.xmin + boxes.xmax - true.xmin - true.xmax) / 2
    down = np.median(boxes.ymin + boxes.ymax - true.ymin - true.ymax) / 2
    return (
        f"typically they are {wide:.2f} times as wide and {tall:.2f} times as tall, and lie "
        f"{abs(right):.0f} pixels {'right' if right >= 0 else 'left'} and {abs(down):.0f} "
        f"{'down' if down >= 0 else 'up'}."
    )


def varies_in_scale(paired: Paired, boxes: Boxes, needed: float) -> bool:
    """Whether many boxes are their true box at a scale of their own, as resized images give.

    Noise also lets some boxes fit once they are scaled about the image's origin. But it lets as
    many fit that are scaled about a point as far away on their other side. `needed` is the
    surprise that the difference must have.
    """
    true = paired.nearest(boxes)
    before = iou(boxes, true)
    # A box that is clipped at 0 can only be too long or too short, which any scale mends.
    is_inside = (true.xmin > true.width / 10) & (true.ymin > true.height / 10)

    def rescued(origin: Floats) -> int:
        written, wanted = (np.reshape(each, (2, 2, -1)) - origin for each in (boxes, true))
        factors = (written * wanted).sum(axis=0) / np.square(written).sum(axis=0)
        after = iou(Boxes(*(written * factors + origin).reshape(4, -1)), true)
        is_rescued = is_inside & (after >= 0.8) & (after >= before + 0.2)
        return int(np.count_nonzero(paired.by_subject(is_rescued.astype(float)) > 0.5))

    opposite = np.array([true.xmin + true.xmax, true.ymin + true.ymax])
    by_scale, by_luck = rescued(np.zeros_like(opposite)), rescued(opposite)
    return by_scale > 3 * by_luck and minus_log_p(by_scale, by_scale + by_luck, 0.5) >= needed


def find_poor_stretch(paired: Paired, boxes: Boxes, indices: Ints) -> Evidence:
    """A doubt, if the boxes of one stretch of the list fit far worse than all others."""
    leading = best_of_groups(paired.subject, paired.rows.confidence)
    order = np.argsort(paired.rows.image[leading], kind="stable")
    overlaps = paired.by_subject(paired.pairs.best_overlaps(boxes))[order]
    found = find_collapse(overlaps > max(np.quantile(overlaps, 0.8) - 0.1, DEFAULT_IOU))
    if not found:
        return Evidence()
    stretch = np.s_[found.start : found.end]
    inside, elsewhere = overlaps[stretch].mean(), np.delete(overlaps, stretch).mean()
    if inside > 0.75 * elsewhere:
        return Evidence()
    first, last = indices[paired.rows.image[leading[order][[found.start, found.end - 1]]]]
    message = (
        f"From about index {first:,} to {last:,}, the boxes' mean IoU with an object of their "
        f"class is {inside:.2f}, and {elsewhere:.2f} elsewhere. Were they written another way?"
    )
    return ambiguity("accuracy-collapse", message, int(abs(last - first) + 1))
