"""The ways in which data sets lie on disk. A new one is a module here and a place in LAYOUTS."""

from ilsvrc_core.formats import (
    caffe,
    class_folders,
    kaggle,
    places,
    scene_parsing,
    tiny,
    torchvision,
    vidvrd,
)
from ilsvrc_core.formats.coco import dataset as coco
from ilsvrc_core.formats.ilsvrc import devkit as ilsvrc

LAYOUTS = (
    kaggle.LAYOUT,
    ilsvrc.LAYOUT,
    places.LAYOUT,
    tiny.LAYOUT,
    scene_parsing.LAYOUT,
    torchvision.LAYOUT,
    kaggle.TREE_LAYOUT,
    caffe.LAYOUT,
    vidvrd.LAYOUT,
    coco.LAYOUT,
    class_folders.LAYOUT,
)
"""Where several recognise a folder, the first wins."""
