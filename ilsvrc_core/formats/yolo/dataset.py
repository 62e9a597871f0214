"""YOLO datasets, given as their data.yaml or as the folder that has it."""

import posixpath
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.data.fractions import in_pixels
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.data.run_lengths import masks_of_polygons
from ilsvrc_core.datasets.dataset import Fact, availability
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.parts import (
    GT_BOXES,
    GT_INSTANCE_MASKS,
    LEFT_OUT,
    SIZES,
    Notes,
    Part,
    Readers,
)
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.formats.class_folders import class_roots
from ilsvrc_core.formats.local_boxes.dataset import (
    LocalBoxes,
    classes_named,
    fault_of,
    images_named,
)
from ilsvrc_core.formats.yolo.labels import Labels, read_labels
from ilsvrc_core.formats.yolo.listing import has_labels, is_present, list_split
from ilsvrc_core.formats.yolo.settings import CLASS_LISTS, Settings, read_settings, settings_files
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, listed, when


class YoloDataset(LocalBoxes):
    """One split. As in Ultralytics, an image with an invalid file is left out of the score."""

    protocol = "ultralytics"
    has_inclusive_corners = False

    def __init__(self, settings: Settings, split: str, sources: Sources) -> None:
        super().__init__(split, classes_named(settings.names, first_id=0), sources)
        self.settings, self.keypoint_fields = settings, settings.keypoint_fields
        self.groups, self._missing = list_split(settings, split, sources)
        if not self.groups:
            reason = f" In {self._missing[0]}." if self._missing else ""
            raise InspectorError(f"The {split} split of {settings.file} has no images.{reason}")
        self._has_labels = has_labels(self.groups)
        self.has_public_gt = self._has_labels or split != "test"

    def has(self, part: Part[Any]) -> bool:
        if part is GT_INSTANCE_MASKS:
            return not self.has_public_gt or self._labels.shapes.are_polygons
        return super().has(part)

    def _own_readers(self) -> Readers:
        return super()._own_readers() | {
            GT_BOXES: self._read_boxes,
            GT_INSTANCE_MASKS: self._read_masks,
            SIZES: lambda _: self.image_files.sizes(np.ones(len(self.images), bool)),
            LEFT_OUT: lambda _: [self.images.names[each] for each in self._faults],
        }

    def _read_images(self, notes: Notes) -> ImageList:
        notes += fault_of(self._missing, "listed image", "missing", "is|are not scored")
        if len(self.groups) == 1:
            return images_named(self.groups[0].names)
        start = len(
            posixpath.commonprefix([f"{e.folder.path}/" for e in self.groups]).rpartition("/")[0]
        )
        paths = (f"{each.folder.path}/{name}" for each in self.groups for name in each.names)
        return images_named([path[start:].removeprefix("/") for path in paths])

    def _files(self, *suffixes: str) -> FileIndex:
        folders = when(suffixes == self.image_suffixes, [(e.folder, e.names) for e in self.groups])
        return FileIndex(self.images, folders, matches_list_order=bool(folders))

    @lazy
    def _labels(self) -> Labels:
        has_keypoints = bool(self.keypoint_fields)
        return read_labels(self.groups, len(self.classes), has_keypoints=has_keypoints)

    @lazy
    def _faults(self) -> dict[int, str]:
        """A phrase for each image that cannot be scored, by the image's position."""
        damaged = np.flatnonzero(~self.sizes.all(axis=1)).tolist()
        faults = {at: f"{self.images.names[at]} is damaged or is not an image" for at in damaged}
        return dict(sorted((self._labels.faults | faults).items()))

    @lazy
    def _kept_rows(self) -> Ints:
        is_faulty: Flags = np.isin(self._labels.image, list(self._faults))
        return np.flatnonzero(~is_faulty)

    def _read_boxes(self, notes: Notes) -> Objects:
        if not self._has_labels:
            raise MissingGroundTruthError(
                f"No label file was found for the images in {self.groups[0].folder}. They belong "
                "in a folder named labels in place of images, or beside the images."
            )
        faults, labels, rows = list(self._faults.values()), self._labels, self._kept_rows
        if len(faults) == len(self.images):
            raise InspectorError(f"No image of {self.settings.file} is valid. In {faults[0]}.")
        notes += fault_of(faults, "image", "invalid", "is|are not scored, as in Ultralytics")
        image = labels.image[rows]
        boxes = in_pixels(labels.extents.take(rows), self.sizes[image])
        gt = Objects.ground_truth(image, labels.label[rows], boxes, has_inclusive_corners=False)
        return gt.with_inclusive_corners()

    def _read_masks(self, notes: Notes) -> Objects:
        gt = self._load(GT_BOXES).value
        sizes = self.sizes[gt.image]
        masks = masks_of_polygons(self._labels.shapes.take(self._kept_rows).polygons(sizes), sizes)
        return replace(gt, masks=masks, annotated_area=masks.area.astype(np.float64))

    def input_folders(self) -> list[Path]:
        folders = (e for group in self.groups for e in (group.folder, group.labels))
        return [Path(each.path) for each in folders if isinstance(each.store, Disk)]

    def gt_sources(self) -> list[Fact]:
        has_masks = self.has(GT_INSTANCE_MASKS)
        return [
            (counted(len(self._labels.image), "ground-truth object"), True),
            availability(has_masks, "Ground-truth masks", "No ground-truth masks"),
        ]


def _read_contents(top: Entry, sources: Sources) -> Contents:
    files = settings_files(top)
    if len(files) > 1:
        names = listed([each.name for each in files])
        raise InspectorError(f"{top} describes several datasets ({names}). Open one of them.")
    settings = read_settings(files[0], top)
    versions = [
        Version(split, partial(YoloDataset, settings, split, sources), split == "train")
        for split in sorted(settings.splits, key=lambda each: each != "val")
        if is_present(settings, split, sources)
    ]
    if not versions:
        paths = listed(list(dict.fromkeys(e for each in settings.splits.values() for e in each)))
        raise InspectorError(
            f"The images of {settings.file} were not found at {paths or 'any path'}. They give the "
            "sizes that its labels refer to. Correct the path, or add their folder as data."
        )
    return Contents("YOLO dataset", versions=versions)


def _recognise(top: Entry) -> bool:
    """Whether `top` describes a dataset that has label files. Other datasets have YAML too."""
    files = settings_files(top)
    if top.is_file or not files:
        return bool(files)
    # With such a folder the file is read whatever it holds, so that an error can name the cause.
    is_declared = files[0].name not in CLASS_LISTS
    if is_declared and any(each.name == "labels" for each in top.folders):
        return True
    return any(map(partial(_has_labels_in_a_split, top), files))


def _has_labels_in_a_split(top: Entry, file: Entry) -> bool:
    try:
        settings = read_settings(file, top)
        splits = (list_split(settings, split, Sources([], [])) for split in settings.splits)
        return any(has_labels(each.groups) for each in splits)
    except InspectorError:
        return file.name in ("data.yaml", "obj.data") and not class_roots(top)


FORMAT = DatasetFormat("YOLO (data.yaml)", _read_contents, _recognise, reads_training=True)
