"""A video's pixel error, frame by frame."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Lane, Timeline, errors_first
from ilsvrc_core.support.arrays import NONE, Ints, ratio
from ilsvrc_core.tasks.segmentation.ground_truth import class_colours
from ilsvrc_core.tasks.segmentation.scene import GOOD_IOU
from ilsvrc_core.tasks.segmentation.scoring import (
    ClassAreas,
    pixel_iou,
)

_MAX_LANES = 30


def pixel_timeline(areas: ClassAreas, images: Ints, dataset: Dataset) -> Timeline:
    """Build a timeline of each frame's pixel error, with lanes for the largest classes."""
    correct, labelled, predicted = (area[images] for area in areas)
    overlap = pixel_iou(correct, labelled, predicted)
    tones = Tone.CORRECT, Tone.MISSED, Tone.WRONG
    states = np.select(
        [overlap >= GOOD_IOU, labelled > predicted, predicted > 0],
        list(map(Timeline.tones.index, tones)),
        NONE,
    )
    size = (labelled + predicted).sum(axis=0)
    largest = np.argsort(-size, kind="stable")[: min(_MAX_LANES, np.count_nonzero(size))]
    lanes = [
        Lane(
            dataset.classes.names[label],
            f"#{bytes(class_colours(dataset)[label]).hex()}",
            states[:, label],
            mark_id=int(label),
        )
        for label in largest
    ]
    error = 1 - ratio(correct.sum(axis=1), labelled.sum(axis=1))
    counts = np.zeros((len(Timeline.tones), len(images)), np.int32)
    return Timeline(images, counts, errors_first([each] for each in lanes), error)
