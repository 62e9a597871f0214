"""Recognising predictions as detections in images, detections in video, or tracks."""

from enum import Flag, auto
from functools import partial

import numpy as np

from ilsvrc_core.datasets.kinds import (
    COCO_IMAGES,
    DETECTION_IMAGES,
    LABELLED_IMAGES,
    LOCAL_BOXES,
    VIDEO_FRAMES,
    Kind,
)
from ilsvrc_core.datasets.parts import GT_INSTANCE_MASKS
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.diagnosis.box_layouts import is_fraction
from ilsvrc_core.files.fields import BOX_ROW_WIDTHS
from ilsvrc_core.predictions.columns import BOX_ROW_NAMES, ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import Array, share
from ilsvrc_core.tasks.benchmark import Fit, Recogniser
from ilsvrc_core.validation.boxes import MORE_THAN_LABELS, share_in_order

_BULK = 0.9
_ENOUGH_ROWS = 20
_LARGEST_USUAL_CORNER, _LONGEST_LIST = 4000, 400_000


class _BoxRows(Flag):
    """The tasks that predictions with one box in each row could belong to."""

    IN_IMAGES = auto()
    IN_VIDEO = auto()
    TRACKED = auto()


def _box_row_fit(
    predictions: PredictionColumns, dataset_root: DatasetRoot, wanted: _BoxRows
) -> Fit:
    """Return how well the predictions fit the task whose rows are of the `wanted` kind."""
    if (
        ColumnName.MASK in predictions.names
        or predictions.class_scores
        or predictions.has_only_masks
    ):
        return Fit.IMPOSSIBLE
    if not _has_one_box_a_row(predictions, dataset_root):
        return Fit.UNLIKELY
    possible = _possible_row_kinds(predictions, dataset_root)
    if wanted in possible:
        return Fit.LIKELY
    # Tracks may be scored frame by frame on purpose.
    is_allowed = (wanted, possible) == (_BoxRows.IN_VIDEO, _BoxRows.TRACKED)
    return Fit.ON_REQUEST if is_allowed else Fit.UNLIKELY


def _has_one_box_a_row(predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
    width, labelled = predictions.usual_width, dataset_root.any_split(LABELLED_IMAGES)
    if ColumnName.LABEL in predictions.names:
        has_one_label = sum(each.name is ColumnName.LABEL for each in predictions.columns) == 1
        has_boxes = predictions.names >= set(BOX_ROW_NAMES) and has_one_label
        return has_boxes and not _names_labelled_images(predictions, dataset_root)
    if labelled is None:
        return width == 6 or width % 5 not in (0, 1)
    if width not in (6, *BOX_ROW_WIDTHS, 9):
        return False
    has_confidence = any(is_fraction(predictions.sampled(at)) for at in range(1, width))
    if width not in BOX_ROW_WIDTHS:
        # Even with a field too few or too many, image indices show by exceeding the class ids.
        has_decimals = any(share(predictions.sampled(at) % 1 != 0) > 0.1 for at in range(1, width))
        return (
            has_decimals and share(predictions.sampled(0) > 1.01 * labelled.classes.ids[-1]) > 0.5
        )
    if not dataset_root.any_split(DETECTION_IMAGES) and not dataset_root.any_split(VIDEO_FRAMES):
        return has_confidence and not predictions.leading_names()
    # One line per image, of whole numbers that do not form boxes, is a classification file with too
    # many labels.
    return (
        has_confidence
        or share_in_order(predictions, width - 4) > MORE_THAN_LABELS
        or len(predictions) != len(labelled.images)
    )


def _names_labelled_images(predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
    """Whether the rows name images of the classification split, not of the detection split.

    A localization file with one prediction per image has the same columns as a detection file.
    """
    names = predictions.leading_names()

    def is_listed(kind: Kind) -> bool:
        dataset = dataset_root.any_split(kind)
        return dataset is not None and share_listed(names, dataset) > _BULK

    return bool(names) and not is_listed(DETECTION_IMAGES) and is_listed(LABELLED_IMAGES)


def _is_whole(values: Array, least_share: float = _BULK) -> bool:
    return share(values == np.floor(values)) > least_share


def _possible_row_kinds(predictions: PredictionColumns, dataset_root: DatasetRoot) -> _BoxRows:
    images, video = map(dataset_root.any_split, (DETECTION_IMAGES, VIDEO_FRAMES))
    columns = [predictions.sampled(at) for at in range(max(predictions.usual_width, 2))]
    # The third column holds track ids, unless the columns have another order.
    id_count = sum(_is_whole(each, 0.5) for each in columns) + sum(
        map(predictions.is_mostly_words, (0, 1))
    )
    if len(columns) == 8 and (id_count >= 3 or not images):
        has_no_tracks = any(share(each == -1) >= 0.5 for each in columns)
        return _BoxRows.IN_VIDEO if has_no_tracks else _BoxRows.TRACKED
    if not images or not video:
        return _BoxRows.IN_VIDEO if video else _BoxRows.IN_IMAGES
    if names := predictions.leading_names():
        return _BoxRows.IN_IMAGES if share_listed(names, video) < 0.5 else _BoxRows.IN_VIDEO
    lists = dataset_root.splits(DETECTION_IMAGES)
    indices, labels = sampled_indices(predictions), columns[1]
    if all(exceeds(indices, each.images.indices.max()) for each in lists):
        return _BoxRows.IN_VIDEO
    if exceeds(labels, images.classes.ids[-1]) or not _is_whole(labels, 0.5):
        # The ids are in other columns. Any column of small whole numbers may be the class.
        labels = min(filter(_is_whole, columns), key=np.median, default=labels)
    if exceeds(labels, video.classes.ids[-1]) or not len(labels):
        return _BoxRows.IN_IMAGES
    return _BoxRows.IN_IMAGES | _BoxRows.IN_VIDEO


def keeps_to_video_classes(predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
    """Whether the predictions use most of VID's class ids, and so are likely to be for video.

    A detector of DET's many classes would hardly use all of the first few ids, and no others.
    """
    images, video = map(dataset_root.any_split, (DETECTION_IMAGES, VIDEO_FRAMES))
    labels = predictions.sampled(1)
    if not images or not video or len(images.classes) <= 2 * len(video.classes):
        return False
    return len(labels) > 500 and len(np.unique(labels)) > 0.8 * len(video.classes)


def sampled_indices(predictions: PredictionColumns) -> Array:
    """Return a sample of the first column, or of another that clearly holds the image indices."""

    def index_likeness(values: Array, fewest_distinct: int = _ENOUGH_ROWS) -> tuple[bool, bool]:
        """Whether the values are too large for box coordinates, and whether they ascend."""
        if len(values) < _ENOUGH_ROWS or not _is_whole(values):
            return False, False
        is_large = _LARGEST_USUAL_CORNER < np.sort(values)[len(values) // 2] < _LONGEST_LIST
        steps = np.diff(values)
        return bool(is_large), bool(
            share(steps >= 0) > 0.97 and (steps > 0).sum() > fewest_distinct
        )

    if any(index_likeness(predictions.sampled(0), 4)):
        return predictions.sampled(0)
    return max(map(predictions.sampled, range(max(predictions.usual_width, 1))), key=index_likeness)


def exceeds(values: Array, most: int) -> bool:
    """Whether more than a few stray values are greater than `most`."""
    beyond = int((values > most).sum())
    return beyond > (1 - _BULK) * len(values) and (beyond > 1 or len(values) == 1)


def _instance_fit(
    predictions: PredictionColumns, dataset_root: DatasetRoot, kind: Kind, *, of_masks: bool
) -> Fit:
    """Return how well the predictions fit the boxes, or the masks, of a dataset that has both."""
    fit = _box_row_fit(predictions, dataset_root, _BoxRows.IN_IMAGES)
    if fit is not Fit.LIKELY and not predictions.has_only_masks:
        return fit
    if (dataset := dataset_root.any_split(kind)) is None:
        # The answer only serves to say which task the dataset lacks.
        return Fit.LIKELY if predictions.has_only_masks else Fit.UNLIKELY
    is_of_masks = predictions.has_masks and dataset.has(GT_INSTANCE_MASKS)
    return Fit.LIKELY if is_of_masks == of_masks else Fit.ON_REQUEST


IMAGE_BOXES = Recogniser(partial(_box_row_fit, wanted=_BoxRows.IN_IMAGES))
VIDEO_BOXES = Recogniser(partial(_box_row_fit, wanted=_BoxRows.IN_VIDEO))
TRACKED_BOXES = Recogniser(partial(_box_row_fit, wanted=_BoxRows.TRACKED))
COCO_BOXES = Recogniser(partial(_instance_fit, kind=COCO_IMAGES, of_masks=False))
COCO_MASKS = Recogniser(partial(_instance_fit, kind=COCO_IMAGES, of_masks=True))
LOCAL_BOXES_FIT = Recogniser(partial(_instance_fit, kind=LOCAL_BOXES, of_masks=False))
LOCAL_MASKS_FIT = Recogniser(partial(_instance_fit, kind=LOCAL_BOXES, of_masks=True))
