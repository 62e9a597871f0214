"""Slices by properties of the ground truth: size, shape, edge, crowding, occlusion, motion."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Slice
from ilsvrc_core.analysis.facets import Group
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.matlab import read_motion
from ilsvrc_core.metrics.motion import SPEEDS, box_motion, speed_of
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.support.parallel import in_parts

MOTION_FILE = "imagenet_vid_groundtruth_motion_iou.mat"
MOTION_NEEDS = (
    "To analyse by motion, add the XML annotation of every frame, "
    f"or FGFA's {MOTION_FILE}, to the dataset."
)

_IN_CROWDS = "Check the limit on predictions and the NMS threshold, and train on crowded images."
_IN_SHAPE = "Check that anchors, crops and resizing allow for such shapes."
_SIZES = (
    Group(
        "small", "Small (< 32² px)", "small",
        remedy="Train and test at a higher resolution, or on tiles of the images.",
    ),
    Group("medium", "Medium", "medium-sized"),
    Group(
        "large", "Large (≥ 96² px)", "large",
        remedy="Augment training with changes of scale, or test at a lower resolution too.",
    ),
)  # fmt: skip
_CROWDS = (
    Group("none", "None"),
    Group("1", "1", after="with one object"),
    Group("2-or-3", "2 or 3", after="with 2 or 3 objects"),
    Group("4-to-9", "4 to 9", after="with 4 to 9 objects"),
    Group("10-or-more", "10 or more", after="with 10 or more objects"),
)
_SHAPES = (
    Group("tall", "Tall (over 2:1)", "tall", remedy=_IN_SHAPE),
    Group("compact", "Compact"),
    Group("wide", "Wide (over 2:1)", "wide", remedy=_IN_SHAPE),
)
_EDGES = (
    Group("inside", "Inside"),
    Group(
        "touching", "Touching the edge", after="at the image's edge",
        remedy="Augment training with crops that cut objects, and clip the boxes to the image.",
    ),
)  # fmt: skip
_OCCLUSIONS = (
    Group("clear", "Clear"),
    Group(
        "occluded", "Occluded", "occluded",
        remedy="Augment training with occlusions, or carry boxes over from nearby frames.",
    ),
)  # fmt: skip
_SLOW, _MEDIUM, _FAST = SPEEDS
_SPEEDS = (
    Group(_SLOW, "Slow", "slow"),
    Group(_MEDIUM, "Medium", after="of medium speed"),
    Group(_FAST, "Fast", "fast", remedy="Augment training with motion blur, or use nearby frames."),
)


def size_slice(area: Floats) -> Slice:
    """Slice by COCO's three object sizes. `area` is (items,), in square pixels, or NaN if none."""
    codes = (area >= 32**2).view(np.int8) + (area >= 96**2)
    codes[np.isnan(area)] = NONE
    return Slice.of("size", "object_size", "Object size", _SIZES, codes)


def crowd_slice(
    gt_image: Ints, dataset: Dataset, item_image: Ints, remedy: str = _IN_CROWDS
) -> Slice:
    """Slice by the number of ground-truth objects in each item's image.

    `gt_image` is (ground-truth objects,) and `item_image` is (items,). Both hold image positions.
    `remedy` is for the groups of four objects or more.
    """
    objects = np.bincount(gt_image, minlength=len(dataset.images))
    codes = np.digitize(objects, [1, 2, 4, 10]).astype(np.int8)[item_image]
    groups = [*_CROWDS[:-2], *(replace(each, remedy=remedy) for each in _CROWDS[-2:])]
    made = Slice.of("crowd", "objects_per_image", "Objects per image", groups, codes)
    return made._replace(is_of_images=True)


def box_slices(
    gt: Objects, dataset: Dataset, gt_box: Ints, predictions: Objects | None = None
) -> list[Slice]:
    """Slice by the shape of boxes and, if the images' sizes are known, by touching their edge.

    `gt_box` is (items,): the row of `gt` that each item stands for. Where it is NONE, the item is
    that row of `predictions`, if they are given.
    """
    shape, edge = (
        take_or(each, gt_box, NONE) for each in _shape_and_edge(gt.boxes, gt.image, dataset)
    )
    if predictions is not None:
        boxes, image = predictions.boxes, predictions.image
        # The boxes around masks are measured when first used. This measures them all at once.
        boxes = Boxes(*boxes)
        own = in_parts(
            lambda part: np.array(_shape_and_edge(boxes.take(part), image[part], dataset)),
            len(image),
        )
        for codes, own_codes in zip((shape, edge), own, strict=True):
            np.copyto(codes[: len(image)], own_codes, where=gt_box[: len(image)] == NONE)
    slices = [Slice.of("shape", "shape", "Object shape", _SHAPES, shape)]
    if dataset.sizes.any():
        slices.append(Slice.of("edge", "edge", "Position", _EDGES, edge))
    return [each._replace(is_minor=True) for each in slices]


def _shape_and_edge(boxes: Boxes, image: Ints, dataset: Dataset) -> tuple[Ints, Ints]:
    """Return each box's position in _SHAPES and in _EDGES, or NONE if it cannot be told."""
    image_width, image_height = (each[image] for each in dataset.sizes.T)
    with np.errstate(all="ignore"):
        width, height = boxes.width, boxes.height
        shape = np.int8(1) + (width > 2 * height) - (height > 2 * width)
    # Annotators often stop a pixel short of the edge.
    is_touching = (boxes.xmin <= 1) | (boxes.xmax >= image_width - 2)
    is_touching |= (boxes.ymin <= 1) | (boxes.ymax >= image_height - 2)
    is_usable = (width > 0) & (height > 0)
    edge = np.where(is_usable & (image_width > 0), is_touching.view(np.int8), NONE)
    return np.where(is_usable, shape, NONE), edge


def gt_motion(gt: Objects, dataset: Dataset) -> Floats | None:
    """Return FGFA's motion IoU of each ground-truth box, as (boxes,), or None if it is unknown.

    It is computed from the ground-truth tracks, or else read from FGFA's file.
    """
    videos = dataset.images.videos
    if videos is None:
        return None
    if gt.track is not None:
        return box_motion(gt, videos.of_image)
    if file := dataset.sources.find(MOTION_FILE):
        stored = read_motion(file)
        boxes_per_image = np.bincount(gt.image, minlength=len(dataset.images))
        if np.array_equal(stored["counts"], boxes_per_image):
            return stored["motion"]
    return None


def video_slices(gt: Objects, dataset: Dataset, gt_box: Ints) -> tuple[list[Slice], str]:
    """Return the occlusion and motion slices that are available, and a hint on the missing ones.

    `gt_box` is (items,): the row of `gt` that each item stands for, or NONE.
    """
    slices, hints = [], []
    if gt.occluded is not None:
        codes = take_or(gt.occluded.astype(np.int8), gt_box, NONE)
        slices.append(Slice.of("occlusion", "occlusion", "Occlusion", _OCCLUSIONS, codes))
    elif dataset.images.is_video:
        hints.append("To analyse by occlusion, add the XML annotation of every frame.")
    if (motion := gt_motion(gt, dataset)) is not None:
        codes = take_or(speed_of(motion).astype(np.int8), gt_box, NONE)
        slices.append(Slice.of("motion", "motion", "Motion", _SPEEDS, codes))
    elif dataset.images.is_video:
        hints.append(MOTION_NEEDS)
    return slices, " ".join(hints)
