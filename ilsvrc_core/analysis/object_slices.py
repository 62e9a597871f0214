"""Slices by properties of the ground truth: object size, crowding, occlusion and motion."""

import numpy as np

from ilsvrc_core.analysis.error_analysis import Slice
from ilsvrc_core.analysis.facets import Category, Facet
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.matlab import read_motion
from ilsvrc_core.metrics.motion import SPEEDS, box_motion, speed_of
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or

MOTION_FILE = "imagenet_vid_groundtruth_motion_iou.mat"
MOTION_NEEDS = (
    "To analyse by motion, add the XML annotation of every frame, "
    f"or FGFA's {MOTION_FILE}, to the dataset."
)

_SIZES = (
    Category("small", "Small (under 32² px)"),
    Category("medium", "Medium"),
    Category("large", "Large (from 96² px)"),
)
_CROWDS = (
    Category("none", "None"),
    Category("1", "1"),
    Category("2-or-3", "2 or 3"),
    Category("4-to-9", "4 to 9"),
    Category("10-or-more", "10 or more"),
)
_OCCLUSIONS = (Category("clear", "Clear"), Category("occluded", "Occluded"))
_SPEEDS = tuple(Category(key, key.capitalize()) for key in SPEEDS)


def size_slice(area: Floats) -> Slice:
    """Slice by COCO's three object sizes. `area` is (items,), in square pixels, or NaN if none."""
    codes = np.where(np.isnan(area), NONE, np.digitize(area, [32**2, 96**2])).astype(np.int8)
    return Slice("size", "object_size", Facet.of_categories("Object size", _SIZES, codes))


def crowd_slice(gt_image: Ints, dataset: Dataset, item_image: Ints) -> Slice:
    """Slice by the number of ground-truth objects in each item's image.

    `gt_image` is (ground-truth objects,) and `item_image` is (items,). Both hold image positions.
    """
    objects = np.bincount(gt_image, minlength=len(dataset.images))
    codes = np.digitize(objects, [1, 2, 4, 10]).astype(np.int8)[item_image]
    facet = Facet.of_categories("Objects per image", _CROWDS, codes)
    return Slice("crowd", "objects_per_image", facet)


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
        facet = Facet.of_categories("Occlusion", _OCCLUSIONS, codes)
        slices.append(Slice("occlusion", "occlusion", facet))
    elif dataset.images.is_video:
        hints.append("To analyse by occlusion, add the XML annotation of every frame.")
    if (motion := gt_motion(gt, dataset)) is not None:
        codes = take_or(speed_of(motion).astype(np.int8), gt_box, NONE)
        slices.append(Slice("motion", "motion", Facet.of_categories("Motion", _SPEEDS, codes)))
    elif dataset.images.is_video:
        hints.append(MOTION_NEEDS)
    return slices, " ".join(hints)
