"""Testing the differences between predicted and ground-truth boxes for systematic errors."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthPairs
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import (
    find_collapse,
    group_means,
    minus_log_p,
    scrambled,
    sign_test,
)
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.support.arrays import Floats, Ints, best_of_groups, share

_SUBJECTS_TO_FIT_A_MAP = 20
# In mean IoU. Pulling a valid model's boxes towards the average box gains less than this.
_LEAST_SYSTEMATIC_GAIN = 0.04
_LEAST_LIFT = 0.07
_SEVERE_SHARE_OF_HITS = 0.6
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class PairedRows:
    """Predicted rows, each paired with the ground-truth boxes of its class and image."""

    rows: PlacedBoxes
    pairs: GroundTruthPairs
    subject: Ints
    """Each row's subject, which is one class in one image or video. Shape (rows,)."""
    sizes: Floats
    """The width and height of each row's image in pixels, shape (2, rows)."""

    @property
    def subject_count(self) -> int:
        """The number of subjects, which are the distinct pairs of class and image or video."""
        return int(self.subject.max()) + 1

    def by_subject(self, values: Floats) -> Floats:
        """Average `values`, (rows,), over each subject: one class in one image or video."""
        return group_means(values, self.subject)

    def shuffled(self, boxes: Boxes) -> Boxes:
        """Return the boxes shuffled among the rows, as a control that is unrelated to objects."""
        return boxes.take(scrambled(len(self.rows)))

    def lifts(self, boxes: Boxes, control: Boxes | None = None) -> Floats:
        """Return each subject's mean IoU minus its mean IoU with shuffled boxes.

        A subject is one class in one image or video.

        A conversion that uses the image sizes must pass its own `control`, converted after the
        shuffle, because the size of an image alone says something about where its objects are.
        """
        own, others = map(self.pairs.best_overlaps, (boxes, control or self.shuffled(boxes)))
        return self.by_subject(own - others)

    def fits(self, boxes: Boxes, control: Boxes | None = None) -> bool:
        """Whether the boxes overlap their objects closely, or clearly more than shuffled boxes."""
        overlaps = self.by_subject(self.pairs.best_overlaps(boxes))
        if overlaps.mean() >= 0.7 and (len(overlaps) >= 3 or len(self.rows) >= 20):
            return True
        lifts = self.lifts(boxes, control)
        least = max(_LEAST_LIFT, 3.5 * lifts.std() / np.sqrt(len(lifts)))
        return bool(len(lifts) >= 10 and lifts.mean() > least)

    def nearest(self, boxes: Boxes) -> Boxes:
        """Return the ground-truth box that each row's box overlaps most."""
        return self.pairs.gt_boxes.take(self.pairs.nearest(boxes))


def find_systematic_error(paired: PairedRows, boxes: Boxes, row_count: int) -> Evidence | None:
    """Report an ambiguity if a linear map of the corners makes the boxes fit clearly better."""
    if paired.subject_count < _SUBJECTS_TO_FIT_A_MAP:
        return None
    gt_boxes = paired.nearest(boxes)
    mapped = _mapped_to_gt(boxes, gt_boxes, paired)
    before, after = (paired.by_subject(paired.pairs.best_overlaps(e)) for e in (boxes, mapped))
    is_gain = after.mean() - before.mean() >= _LEAST_SYSTEMATIC_GAIN
    if not is_gain or sign_test(after - before, 0.02) < min(CONVINCING, len(after) / 2):
        return None
    # Mapping random boxes to the average box also gains IoU, without locating any object.
    shuffled = paired.shuffled(boxes)
    by_usual_box = paired.pairs.best_overlaps(_mapped_to_gt(shuffled, gt_boxes, paired))
    if (
        after.mean() - max(paired.by_subject(by_usual_box).mean(), before.mean())
        < _LEAST_SYSTEMATIC_GAIN
    ):
        return None
    # A weak model's boxes also gain when they are pulled towards the average box.
    if paired.lifts(mapped).mean() - paired.lifts(boxes).mean() < _LEAST_SYSTEMATIC_GAIN / 2:
        return None
    hits, possible = (share(each >= DEFAULT_IOU) for each in (before, after))
    message = (
        "The boxes have a systematic error that no known convention explains: "
        f"{_described(boxes, gt_boxes)} {hits:.0%} of the confident boxes fit an object, and "
        f"{possible:.0%} would fit without this error."
    )
    is_severe = hits < _SEVERE_SHARE_OF_HITS * possible and possible >= 0.3
    return ambiguity("boxes-misfit" if is_severe else "box-bias", message, row_count)


def _mapped_to_gt(boxes: Boxes, gt_boxes: Boxes, paired: PairedRows) -> Boxes:
    """Apply the linear map of corners and image size that best predicts the ground-truth boxes.

    The fit is cross-validated: each quarter of the data gets the map fitted to the other three.
    """
    fold = paired.subject % 4
    corners = np.nan_to_num(np.column_stack(boxes)).clip(-_FARTHEST, _FARTHEST)
    inputs, targets = (
        np.column_stack([corners, *paired.sizes, np.ones(len(corners))]),
        np.column_stack(gt_boxes),
    )
    size = np.maximum(np.abs(gt_boxes.width) + np.abs(gt_boxes.height), 1)
    mapped = np.empty_like(targets)
    for held_out in (fold == each for each in np.unique(fold)):
        weights = ~held_out / size
        # Iteratively reweighted least squares, so that boxes of other objects have little effect.
        for _ in range(6):
            weighted = inputs.T * weights**2
            factors = np.linalg.lstsq(weighted @ inputs, weighted @ targets, rcond=None)[0]
            errors = np.abs(inputs @ factors - targets).sum(axis=1) / size
            weights = ~held_out / size / (errors + np.median(errors) / 2 + 1e-3)
        mapped[held_out] = inputs[held_out] @ factors
    return Boxes(*mapped.T)


def _described(boxes: Boxes, gt_boxes: Boxes) -> str:
    wide, tall = np.median(boxes.width / gt_boxes.width), np.median(boxes.height / gt_boxes.height)
    right = np.median(boxes.xmin + boxes.xmax - gt_boxes.xmin - gt_boxes.xmax) / 2
    down = np.median(boxes.ymin + boxes.ymax - gt_boxes.ymin - gt_boxes.ymax) / 2
    return (
        f"typically they are {wide:.2f} times as wide and {tall:.2f} times as tall as their "
        f"objects, and are shifted {abs(right):.0f} pixels {'right' if right >= 0 else 'left'} "
        f"and {abs(down):.0f} {'down' if down >= 0 else 'up'}."
    )


def varies_in_scale(paired: PairedRows, boxes: Boxes, needed: float) -> bool:
    """Whether many boxes fit the ground truth once each is rescaled, as with resized images.

    Noise also lets some boxes fit once they are scaled about the image's origin. But it lets as
    many fit when they are scaled about a point equally far away on their other side. `needed` is
    the -log p that the difference between these two counts must reach.
    """
    gt_boxes = paired.nearest(boxes)
    before = iou(boxes, gt_boxes)
    # A box that is clipped at 0 can only be too long or too short, which scaling always fixes.
    is_inside = (gt_boxes.xmin > gt_boxes.width / 10) & (gt_boxes.ymin > gt_boxes.height / 10)

    def rescued(origin: Floats) -> int:
        written, wanted = (np.reshape(each, (2, 2, -1)) - origin for each in (boxes, gt_boxes))
        factors = (written * wanted).sum(axis=0) / np.square(written).sum(axis=0)
        after = iou(Boxes(*(written * factors + origin).reshape(4, -1)), gt_boxes)
        is_rescued = is_inside & (after >= 0.8) & (after >= before + 0.2)
        return int(np.count_nonzero(paired.by_subject(is_rescued.astype(float)) > 0.5))

    opposite = np.array([gt_boxes.xmin + gt_boxes.xmax, gt_boxes.ymin + gt_boxes.ymax])
    by_scale, by_chance = rescued(np.zeros_like(opposite)), rescued(opposite)
    return by_scale > 3 * by_chance and minus_log_p(by_scale, by_scale + by_chance, 0.5) >= needed


def find_poor_stretch(paired: PairedRows, boxes: Boxes, indices: Ints) -> Evidence:
    """Report an ambiguity if the boxes fit far worse in one range of the image list.

    `indices` is each image's index in the dataset's list, shape (images,).
    """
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
        f"From about image index {first:,} to {last:,}, the boxes have a mean IoU of {inside:.2f} "
        f"with an object of their class, compared with {elsewhere:.2f} elsewhere. Check whether "
        "that part was written in another format."
    )
    return ambiguity("accuracy-collapse", message, int(abs(last - first) + 1))
