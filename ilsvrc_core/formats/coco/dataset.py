"""Datasets from COCO annotation files, given alone or in a folder with their images."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths
from ilsvrc_core.datasets.classes import Classes, distinct_class_names
from ilsvrc_core.datasets.dataset import Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import COCO_IMAGES
from ilsvrc_core.datasets.parts import (
    FILE_ORDER,
    GT_BOXES,
    GT_INSTANCE_MASKS,
    HIERARCHY,
    SIZES,
    GroundTruthFault,
    Notes,
    Readers,
)
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources, with_suffixes
from ilsvrc_core.files.coco_annotations import is_annotation_file, read_object_masks, read_objects
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Ints, in_any
from ilsvrc_core.support.cache import Arrays, unpack_texts
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted, when

# COCO's annotation files for other tasks, which have no instances or only people.
_OTHER_TASKS = re.compile("captions|keypoints|stuff|panoptic|densepose")
_IMAGE_FOLDERS = re.compile(r"images?|imgs?|pictures|jpegimages|data", re.IGNORECASE)
_MOST_SUBFOLDERS = _MOST_FILES = 40


def annotation_files(top: Entry) -> list[Entry]:
    """Find COCO annotation files: `top` itself, or those in it and its annotation/split folders."""
    if top.is_file:
        return when(is_annotation_file(top), [top])
    below = [e for e in top.folders if "annotation" in e.name.lower() or is_split_name(e.name)]
    found: list[Entry] = []
    for folder in [top, *below[:_MOST_SUBFOLDERS]]:
        names = [name for name in folder.visible_files if ".json" in name]
        found += filter(is_annotation_file, (folder / name for name in names[:_MOST_FILES]))
    return [each for each in found if not _OTHER_TASKS.search(each.name)] or found


def _read_contents(top: Entry, sources: Sources) -> Contents:
    def name_of(file: Entry) -> str:
        return file.path.removeprefix(top.path).strip("/") or file.name

    def is_training(file: Entry) -> bool:
        return "train" in name_of(file).lower().replace("trainval", "")

    versions = [
        Version(
            name_of(file), partial(CocoDataset, file, sources), is_last_resort=is_training(file)
        )
        for file in annotation_files(top)
    ]
    return Contents("COCO dataset", versions=versions)


def image_list(objects: Arrays) -> ImageList:
    """Return the images of a parsed annotation file, with their COCO ids as indices."""
    ids, listed = objects["image_ids"], ImageList.of(unpack_texts(objects["file_names"]))
    keys = listed.keys
    if len(set(keys)) < len(keys):
        keys = [f"{key} {id_}" for key, id_ in zip(keys, ids, strict=True)]
    return ImageList(
        listed.names,
        keys,
        ids,
        text_ids=unpack_texts(objects["text_ids"]),
        has_own_ids=True,
        quotes_ids=bool(objects["quotes_ids"]),
    )


class CocoDataset(Dataset):
    """The dataset in one COCO annotation file. A file without annotations is a test split."""

    form = ServerFormat.COCO
    has_inclusive_corners = False

    def __init__(self, file: Entry, sources: Sources) -> None:
        self.file = file
        self._objects = objects = self._parsed()
        ids = objects["class_ids"]
        names = distinct_class_names(unpack_texts(objects["class_names"]), ids)
        has_annotations = bool(objects["written_objects"] != NONE)
        folder = when(is_split_name(file.parent.name), file.parent.name)
        split = usual_split_name(file.name) or usual_split_name(folder)
        classes = Classes(names, names, ids, text_ids=unpack_texts(objects["class_text_ids"]))
        super().__init__(
            COCO_IMAGES, split or ("val" if has_annotations else "test"), classes, sources
        )
        self.has_public_gt = has_annotations

    def _parsed(self) -> Arrays:
        return read_objects(self.file)

    def _parsed_masks(self) -> RunLengths:
        return read_object_masks(self.file)

    def _own_readers(self) -> Readers:
        readers: Readers = {
            GT_BOXES: self._read_instances,
            SIZES: self._read_listed_sizes,
            HIERARCHY: lambda _: None,
            FILE_ORDER: lambda _: self._objects["file_order"],
        }
        has_masks = not self.has_public_gt or self._objects["has_mask"].any()
        return readers | ({GT_INSTANCE_MASKS: self._read_masks} if has_masks else {})

    def _read_images(self, notes: Notes) -> ImageList:
        return image_list(self._objects)

    def _read_listed_sizes(self, notes: Notes) -> Ints:
        return np.maximum(self._objects["sizes"], 0)

    def _read_instances(self, notes: Notes) -> Objects:
        objects = self._objects
        x, y, width, height = np.ascontiguousarray(objects["boxes"].T)
        lacks_area, stray = np.isnan(objects["area"]), int(objects["written_objects"]) - len(x)
        for count, what in (
            (stray, "with an unlisted image or category. Such annotations are left out"),
            (int(lacks_area.sum()), "without an area, so the box's area is used"),
            (int(objects["without_boxes"]), "without a bbox, so the mask's box is used"),
        ):
            notes += when(count, [f"{self.file.name} has {counted(count, 'annotation')} {what}."])
        notes += map(GroundTruthFault, self._faults())
        return Objects.ground_truth(
            objects["image"],
            objects["label"],
            Boxes(x, y, x + width, y + height),
            has_inclusive_corners=False,
            written_area=width * height,
            annotated_area=np.where(lacks_area, width * height, objects["area"]),
            crowd=objects["crowd"],
            has_id_zero=objects["has_id_zero"],
        ).with_inclusive_corners()

    def _faults(self) -> Iterator[str]:
        objects, name = self._objects, self.file.name
        if count := int(objects["respelled_objects"]):
            yield (
                f"{name} has {counted(count, 'annotation')} with an id that is a string where the "
                "image or category has a number, or the reverse. Such annotations are scored here, "
                "but pycocotools silently drops them."
            )
        if count := int(objects["repeated_ids"]):
            yield (
                f"{name} has {counted(count, 'annotation')} without a unique id. All are scored "
                "here, but pycocotools needs unique ids, and would give a different score."
            )
        if len(swapped := np.flatnonzero(objects["swapped_sizes"])):
            yield (
                f"In {name}, the width and height of {counted(len(swapped), 'image')} are swapped, "
                f"judging by their objects. The first is {self.images.title(swapped[0])}. The "
                "sizes are corrected here, but pycocotools would draw the polygons wrongly."
            )
        if len(objects["crowd"]) and objects["crowd"].all():
            yield (
                f"In {name}, every annotation has iscrowd 1. Crowds are ignored, so there is "
                "nothing to score. Set iscrowd to 0 for single objects."
            )
        if objects["has_scores"]:
            yield (
                f"Every annotation in {name} has a score, so the file may contain predictions. It "
                "is used as the ground truth anyway, as it would be in pycocotools."
            )

    def _read_masks(self, notes: Notes) -> Objects:
        gt, masks = self._load(GT_BOXES).value, self._parsed_masks()
        sizes = np.column_stack([masks.width, masks.height])
        is_unusable = (masks.area == DAMAGED) | in_any(sizes != self.sizes[gt.image])
        if is_unusable.any():
            first = self.images.title(gt.image[is_unusable.argmax()])
            raise MissingGroundTruthError(
                f"In {self.file.name}, the segmentation of {counted(is_unusable.sum(), 'object')} "
                f"is missing, damaged or of a different size than the image. "
                f"The first is in {first}."
            )
        return replace(gt, masks=masks)

    def _files(self, *suffixes: str) -> FileIndex:
        # The file may be anywhere, so only folders whose names suggest its images are searched.
        home = self.file.parent
        root = home.parent if "annotation" in home.name.lower() else home
        in_names = {part for name in self.images.names[:100] for part in name.split("/")[:-1]}

        def is_referenced(name: str) -> bool:
            return name in in_names or (len(name) > 2 and name in self.file.name)

        def enter(name: str) -> bool:
            is_split = is_split_name(name) and "train" not in name
            return is_referenced(name) or is_split or bool(_IMAGE_FOLDERS.fullmatch(name))

        folders = [*root.walk(enter, 3), *(e for top in self.sources.data for e in top.walk())]
        preferred = {each for each in folders if is_referenced(each.name) or each == home}
        return FileIndex(
            self.images, with_suffixes(((e, e.files) for e in folders), suffixes), preferred
        )

    def gt_sources(self) -> list[Fact]:
        crowds, has_masks = int(self._objects["crowd"].sum()), self.has(GT_INSTANCE_MASKS)
        objects = counted(len(self._objects["image"]), "ground-truth object")
        return [
            (objects + when(crowds, f", of which {crowds:,} are crowds"), True),
            availability(has_masks, "Ground-truth masks", "No ground-truth masks"),
        ]


FORMAT = DatasetFormat(
    "COCO (a JSON annotation file)",
    _read_contents,
    lambda top: bool(annotation_files(top)),
    may_be_data=True,
    reads_training=True,
)
