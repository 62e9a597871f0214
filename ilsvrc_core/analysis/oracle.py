"""An oracle says what a score would be if some errors were fixed. Each task has its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.analysis.outcome_table import EVERYTHING
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

_FRAMES_PER_CLUSTER = 50


@dataclass(frozen=True, eq=False)
class ScoredObjects(Columns):
    """The ground truth that a score counts, and how each part of it was predicted.

    An "object" here is also a classified image, a track, a relation, or the pixels of one class
    in one mask. Runs that are scored on the same images list the same objects in the same order.
    """

    item: Ints
    """An item of the outcome table that has the object's class and slices."""
    cluster: Ints
    """Objects in one cluster, such as an image or a track, tend to fail together."""
    amount: Array
    """1, or the number of pixels."""
    failed: Array
    """The part of `amount` that is missed or wrong."""
    weight: Floats
    """About how much the headline metric depends on each object. The weights add up to 1."""
    iou: Floats | None = None
    """The IoU of each match, or NaN. None if the headline metric ignores how well a match fits."""
    boxes: Boxes | None = None


class Losses(NamedTuple):
    """The headline metric, taken apart to tell why it differs between two runs."""

    credit: Floats
    """(objects,): times the weights, these add up to the metric (or to 1 minus an error rate)."""
    quality: Floats | None
    """(objects,): the credit of a match if its fit were perfect. None if the items lose all."""
    item_losses: Floats
    """(items,): what each item takes from the credits, such as a false positive from precision."""


class Oracle(ABC):
    """Computes gains: how much better a score would be without some of its errors.

    `items` are positions in the analysis's outcome table, and `objects` in `Oracle.objects`.
    """

    objects: ScoredObjects
    object_of_item: Ints
    """(items,): the object that each item finds, misses or explains the miss of, or NONE."""
    success = "found"
    """What an object is called if it has not failed."""
    shapes = "boxes"
    """What the IoU of a match is measured on."""
    costly = EVERYTHING
    """Selects the failures that the headline metric counts, if it does not count them all."""
    loose_type: ErrorType | None = None
    """The error type that stands for matches with a low IoU, if they cost anything."""

    @abstractmethod
    def table_gains(self, items: Ints) -> tuple[float, Floats]:
        """Return the gain from fixing these failures, and each class's, as `gain_title` says."""

    def gain(self, items: Ints) -> float:
        """Return the gain in the headline metric from fixing these failures."""
        return self.table_gains(items)[0]

    @abstractmethod
    def gain_if_like(self, objects: Ints, others: Ints) -> float:
        """Return the gain in the headline metric if `objects` did as well as `others`."""

    @abstractmethod
    def losses(self) -> Losses:
        """Return each object's part in the headline metric, and what each item costs."""

    def failure_rate(self, objects: Ints | Flags) -> float:
        """Return the share of these objects, or of their pixels, that is missed or wrong."""
        failed, amount = self.objects.failed[objects].sum(), self.objects.amount[objects].sum()
        return float(failed / max(amount, 1))


def clusters_in_time(images: ImageList, image: Ints) -> Ints:
    """Return a cluster for things in these images: the image, or a second or two of video."""
    return image // _FRAMES_PER_CLUSTER if images.is_video else np.asarray(image)
