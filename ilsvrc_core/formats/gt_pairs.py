"""Pairs a few predicted boxes with the objects under them, for a reader that has to choose."""

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, box_overlap
from ilsvrc_core.metrics.pairing import Pairing, Pairs
from ilsvrc_core.support.arrays import Ints


def pairs_with_objects(boxes: Boxes, image: Ints, dataset: Dataset) -> Pairs:
    """Pair boxes, in the images at the positions `image`, with objects of any class they fit."""
    gt = dataset.gt_as_written()
    return Pairs.joined(Pairing(gt.image, box_overlap(boxes, gt.boxes), DEFAULT_IOU).batches(image))


def count_on_objects(boxes: Boxes, image: Ints, dataset: Dataset) -> int:
    """Return how many of the boxes fit an object of any class."""
    return len(np.unique(pairs_with_objects(boxes, image, dataset).prediction))
