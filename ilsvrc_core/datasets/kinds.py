"""The kinds of dataset. Tasks of the same kind share their image lists and classes."""

from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of dataset, such as ILSVRC DET or COCO. A dataset format may define its own."""

    key: str
    """The name of ILSVRC's folders, such as "DET". Review notes store it, so it must not change."""
    title: str
    noun: str = "image"


LABELLED_IMAGES = Kind("CLS-LOC", "Classification and localization")
DETECTION_IMAGES = Kind("DET", "Detection")
VIDEO_FRAMES = Kind("VID", "Video detection and tracking", "frame")
COCO_IMAGES = Kind("COCO", "COCO boxes and instance masks")
LOCAL_BOXES = Kind("boxes", "Detection")
"""Boxes or instance masks without an evaluation server, in YOLO's or Pascal VOC's format."""
SCENE_IMAGES = Kind("parsing", "Scene parsing")
LOCAL_MASKS = Kind("masks", "Semantic segmentation")
"""Segmentation masks without an evaluation server, in any layout of folders."""
MOT_SEQUENCES = Kind("MOT", "Multi-object tracking", "frame")
RELATION_VIDEOS = Kind("VidVRD", "Video relations", "frame")
