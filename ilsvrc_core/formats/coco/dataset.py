"""COCO's annotation files, alone or in a folder with their pictures."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.data.run_lengths import DAMAGED
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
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

# COCO's other files of the same images, which hold no instances or only those of people.
_OTHER_TASKS = re.compile("captions|keypoints|stuff|panoptic|densepose")
_IMAGE_FOLDERS = re.compile(r"images?|imgs?|pictures|jpegimages|data", re.IGNORECASE)
_MOST_SUBFOLDERS = _MOST_FILES = 40


def annotation_files(top: Entry) -> list[Entry]:
    """The file itself, or those in a folder and in its folders of annotations or splits."""
    if top.path and top.is_file:
        return when(is_annotation_file(top), [top])
    below = [e for e in top.folders if "annotation" in e.name.lower() or is_split_name(e.name)]
    found: list[Entry] = []
    for folder in [top, *below[:_MOST_SUBFOLDERS]]:
        names = [name for name in folder.files if ".json" in name and not name.startswith(".")]
        found += filter(is_annotation_file, (folder / name for name in names[:_MOST_FILES]))
    return [each for each in found if not _OTHER_TASKS.search(each.name)] or found


def _read_contents(top: Entry, sources: Sources) -> Contents:
    def name_of(file: Entry) -> str:
        return file.path.removeprefix(top.path).strip("/") or file.name

    def is_training(file: Entry) -> bool:
        return "train" in name_of(file).lower().replace("trainval", "")

    versions = [
        Version(name_of(file), partial(_open, file, sources), is_last_resort=is_training(file))
        for file in annotation_files(top)
    ]
    return Contents("COCO data set", versions=versions)


def _open(file: Entry, sources: Sources) -> "CocoDataset":
    return CocoDataset(file, read_objects(file), sources)


def image_list(objects: Arrays) -> ImageList:
    """The images of an annotation file, with their ids for indices."""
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
    """The images of one annotation file. Without annotations it is a test split."""

    has_inclusive_corners = False

    def __init__(self, file: Entry, objects: Arrays, sources: Sources) -> None:
        self._file, self._objects = file, objects
        ids, names = objects["class_ids"], unpack_texts(objects["class_names"])
        owners = Counter(names)
        names = [n if owners[n] == 1 else f"{n} ({i})" for n, i in zip(names, ids, strict=True)]
        has_annotations = bool(objects["written_objects"] != NONE)
        folder = when(is_split_name(file.parent.name), file.parent.name)
        split = usual_split_name(file.name) or usual_split_name(folder)
        classes = Classes(names, names, ids, text_ids=unpack_texts(objects["class_text_ids"]))
        super().__init__(
            COCO_IMAGES, split or ("val" if has_annotations else "test"), classes, sources
        )
        self.has_public_gt = has_annotations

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
            (stray, "belong to no listed image or category, and are left out"),
            (int(lacks_area.sum()), "have no area, so that of their box is taken"),
            (int(objects["without_boxes"]), "have no bbox, so that of their mask is taken"),
        ):
            notes += when(count, [f"Of the annotations in {self._file.name}, {count:,} {what}."])
        notes += map(GroundTruthFault, self._faults())
        return Objects.ground_truth(
            objects["image"],
            objects["label"],
            self.inclusive_boxes(Boxes(x, y, x + width, y + height)),
            written_area=width * height,
            annotated_area=np.where(lacks_area, width * height, objects["area"]),
            crowd=objects["crowd"],
            has_id_zero=objects["has_id_zero"],
        )

    def _faults(self) -> Iterator[str]:
        objects, name = self._objects, self._file.name
        if count := int(objects["respelled_objects"]):
            yield (
                f"In {name}, {counted(count, 'annotation')} give an id as text that the images or "
                "categories give as a number, or the reverse. They are scored here, but "
                "pycocotools drops them in silence."
            )
        if count := int(objects["repeated_ids"]):
            yield (
                f"Of the annotations in {name}, {count:,} lack an id of their own. Each is scored "
                "here, but pycocotools needs the ids to differ, and would give another score."
            )
        if len(swapped := np.flatnonzero(objects["swapped_sizes"])):
            yield (
                f"In {name}, the width and height of {counted(len(swapped), 'image')} are swapped, "
                f"as the objects in them show. The first is {self.images.title(swapped[0])}. They "
                "are swapped back here, but pycocotools would draw their polygons wrongly."
            )
        if len(objects["crowd"]) and objects["crowd"].all():
            yield (
                f"In {name}, every annotation has iscrowd 1. Crowds are ignored, so there is "
                "nothing to score. A single object has iscrowd 0."
            )
        if objects["has_scores"]:
            yield (
                f"Every annotation in {name} has a score, as predictions have. They are taken for "
                "the ground truth, as pycocotools takes them."
            )

    def _read_masks(self, notes: Notes) -> Objects:
        gt, masks = self._load(GT_BOXES).value, read_object_masks(self._file)
        sizes = np.column_stack([masks.width, masks.height])
        is_unusable = (masks.area == DAMAGED) | in_any(sizes != self.sizes[gt.image])
        if is_unusable.any():
            first = self.images.title(gt.image[is_unusable.argmax()])
            raise MissingGroundTruthError(
                f"In {self._file.name}, the segmentation of {counted(is_unusable.sum(), 'object')} "
                f"is missing, damaged or not of its image's size. The first is in {first}."
            )
        return replace(gt, masks=masks)

    def _files(self, *suffixes: str) -> FileIndex:
        # The file may lie anywhere, so only folders that are named for its pictures are searched.
        home = self._file.parent
        root = home.parent if "annotation" in home.name.lower() else home
        in_names = {part for name in self.images.names[:100] for part in name.split("/")[:-1]}

        def is_own(name: str) -> bool:
            return name in in_names or (len(name) > 2 and name in self._file.name)

        def enter(name: str) -> bool:
            is_split = is_split_name(name) and "train" not in name
            return is_own(name) or is_split or bool(_IMAGE_FOLDERS.fullmatch(name))

        folders = [*root.walk(enter, 3), *(e for top in self.sources.data for e in top.walk(bool))]
        own = {each for each in folders if is_own(each.name) or each == home}
        return FileIndex(self.images, with_suffixes(((e, e.files) for e in folders), suffixes), own)

    def gt_sources(self) -> list[tuple[str, bool]]:
        crowds, has_masks = int(self._objects["crowd"].sum()), self.has(GT_INSTANCE_MASKS)
        objects = counted(len(self._objects["image"]), "true object")
        return [
            (objects + when(crowds, f", of which {crowds:,} are crowds"), True),
            ("True masks" if has_masks else "No true masks", has_masks),
        ]


FORMAT = DatasetFormat(
    "a COCO annotation file",
    _read_contents,
    lambda top: bool(annotation_files(top)),
    may_be_data=True,
    reads_training=True,
)
