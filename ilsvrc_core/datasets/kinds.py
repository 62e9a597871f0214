"""The sets of images that tasks are about. Tasks of one kind share their lists and classes."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A set of images with its classes. A layout may define its own."""

    key: str
    """Names ILSVRC's folders, and is stored in review notes: it must never change."""
    title: str
    noun: str = "image"


LABELLED_IMAGES = Kind("CLS-LOC", "Classification and localization")
DETECTION_IMAGES = Kind("DET", "Detection")
VIDEO_FRAMES = Kind("VID", "Video detection and tracking", "frame")
COCO_IMAGES = Kind("COCO", "COCO boxes and instance masks")
SCENE_IMAGES = Kind("parsing", "Scene parsing")
RELATION_VIDEOS = Kind("VidVRD", "Video relations", "frame")
