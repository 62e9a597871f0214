"""Pascal VOC datasets: the devkit's tree, or any folder of its XML files, as labelImg leaves."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.annotations import Annotations, stored_annotations
from ilsvrc_core.datasets.dataset import Fact
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.datasets.parts import GT_BOXES, LEFT_OUT, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources, with_suffixes
from ilsvrc_core.files.lists import read_text, require_distinct
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.voc import line_of_object
from ilsvrc_core.formats.class_folders import class_roots
from ilsvrc_core.formats.local_boxes.dataset import (
    FAULTS_SHOWN,
    LocalBoxes,
    classes_named,
    fault_of,
    images_named,
)
from ilsvrc_core.support.cache import unpack_texts
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, when

VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)
_XML_FOLDER = re.compile(r"annot\w*|anns?|labels?|xmls?", re.IGNORECASE)
_IMAGE_FOLDER = re.compile(r"(jpeg|png)?images?|imgs?|pictures", re.IGNORECASE)
_CLASS_LISTS = (
    "classes.txt",
    "predefined_classes.txt",
    "labels.txt",
    "label_list.txt",
    "labelmap.txt",
)


class VocDataset(LocalBoxes):
    """The images that `listed` names, or else all that have an XML file in `folder`.

    `home` has the XML files and the images, or a folder of each. `top` is the whole dataset.
    """

    first_pixel = 1

    def __init__(
        self, split: str, top: Entry, home: Entry, listed: Entry | None, sources: Sources
    ) -> None:
        self.home, self.list_file = home, listed
        folder = _xml_folder(home) or home
        files = _xml_files(folder)
        self._images = images_named(_names_in(listed) if listed else list(map(key_of, files)))
        self.xml_files = FileIndex(self._images, [(folder, files)], matches_list_order=not listed)
        self._stored = stored_annotations(self.xml_files)
        used = unpack_texts(self._stored["wnids"])
        if not (known := _declared_classes([folder, home, top], used)):
            # A model numbers the classes of all the splits, and this one may lack some.
            used = sorted({*used, *_names_in_all_splits(top, (folder, len(self._images)))})
        self.lists_every_class = bool(known)
        names = [*known, *(each for each in used if each not in known)] or ["object"]
        super().__init__(split, classes_named(names, first_id=1), sources)
        self.has_public_gt = bool(self._stored["covered"].any())
        self.protocol = "voc07" if "VOC2007" in (top.name or str(top)).upper() else "voc12"

    def _own_readers(self) -> Readers:
        return super()._own_readers() | {
            GT_BOXES: self._read_boxes,
            LEFT_OUT: lambda _: self._unlabelled,
        }

    def _read_images(self, notes: Notes) -> ImageList:
        return self._images

    @lazy
    def annotations(self) -> Annotations:
        return Annotations.of(self._stored, self.xml_files, self.classes)

    def _files(self, *suffixes: str) -> FileIndex:
        own = [self.home, *(e for e in self.home.folders if _IMAGE_FOLDER.fullmatch(e.name))]
        beside = [each for each in self.home.parent.folders if _IMAGE_FOLDER.fullmatch(each.name)]
        folders = [
            *own,
            *when(_XML_FOLDER.fullmatch(self.home.name), beside),
            *(each for top in self.sources.data for each in top.walk()),
        ]
        return FileIndex(self.images, with_suffixes(((e, e.files) for e in folders), suffixes), own)

    @lazy
    def _unlabelled(self) -> list[str]:
        """The images beside the XML files that have none. They may or may not be background."""
        index, known = self.image_files.files, self.images.position_of_key
        folders = (files for folder, files in index.folders if folder in index.official)
        names = [name for files in folders for name in files if key_of(name) not in known]
        return when(self.list_file is None, names)

    def _read_boxes(self, notes: Notes) -> Objects:
        gt = self.annotations.complete_boxes()
        notes += fault_of(list(self._faults(gt)), "object", "invalid", "is|are scored as written")
        if count := len(self._unlabelled):
            notes.append(
                f"{counted(count, 'image')} without an XML file {('is', 'are')[count > 1]} not "
                "scored. To score an image as background, give it an XML file without objects."
            )
        boxes = Boxes(*(side - self.first_pixel for side in gt.boxes))
        return replace(gt, boxes=boxes, difficult=self._stored["difficult"])

    def _faults(self, gt: Objects) -> Iterator[str]:
        sizes = self.annotations.sizes[gt.image]
        width, height = np.where(sizes > 0, sizes, np.inf).T
        # Tools disagree by a pixel about where an image begins and ends.
        is_outside = (gt.boxes.xmax > width + 1) | (gt.boxes.ymax > height + 1)
        is_outside |= np.minimum(gt.boxes.xmin, gt.boxes.ymin) < -1
        inverted = is_inverted(gt.boxes)
        for count, row in enumerate(np.flatnonzero(is_outside | inverted).tolist()):
            file, place = self.xml_files.file(gt.image[row]), row - gt.rows_of(gt.image[row]).start
            assert file is not None
            line = line_of_object(file.read(), place) if count < FAULTS_SHOWN else 0
            fault = "has its corners swapped" if inverted[row] else "lies outside the image"
            yield f"{file.name}, line {line}: the box {fault}"

    def gt_sources(self) -> list[Fact]:
        difficult, covered = int(self._stored["difficult"].sum()), self._stored["covered"]
        objects = counted(len(self._stored["image"]), "ground-truth object")
        return [
            (objects + when(difficult, f", of which {difficult:,} are difficult"), True),
            (f"XML files found: {covered.sum():,} of {len(covered):,}", bool(covered.all())),
        ]


def _names_in(file: Entry) -> list[str]:
    names = [line.strip() for line in read_text(file).splitlines() if line.strip()]
    require_distinct(file, names)
    if not names:
        raise InspectorError(f"{file} lists no images.")
    return names


def _declared_classes(folders: Sequence[Entry], used: Sequence[str]) -> list[str]:
    """Return the classes in a list beside the XML files, or VOC's own, or else none."""
    for file in (e / name for e in folders for name in _CLASS_LISTS if name in e.files):
        # CVAT's labelmap.txt has a comment, and a colour after each name.
        text = re.sub(r"(?m)^#.*|:[\d,]*:.*", "", read_text(file))
        lines = dict.fromkeys(map(str.strip, text.splitlines()))
        names = [e for e in lines if e and e.strip("_").lower() not in ("background", "ignore")]
        if not set(names).isdisjoint(used):
            return names
    # A team's own cats and dogs are not VOC's, even in a folder that is named VOC2007.
    is_voc = set(used) <= set(VOC_CLASSES) and 2 * len(used) >= len(VOC_CLASSES)
    return when(is_voc or not used, list(VOC_CLASSES))


def _names_in_all_splits(top: Entry, known: tuple[Entry, int]) -> set[str]:
    """Return the class names in a dataset's XML. `known` is a folder and its files already read."""
    names: set[str] = set()
    for folder in filter(None, map(_xml_folder, (top, *_split_folders(top)))):
        if (folder, len(files := _xml_files(folder))) != known:
            index = FileIndex(ImageList.of(files), [(folder, files)], matches_list_order=True)
            with suppress(InspectorError):
                names.update(unpack_texts(stored_annotations(index)["wnids"]))
    return names


def _xml_files(folder: Entry) -> list[str]:
    return [name for name in folder.visible_files if name.lower().endswith(".xml")]


def _xml_folder(home: Entry) -> Entry | None:
    """Return `home` or the subfolder that has VOC's XML files, or None."""
    named = (
        e for e in home.folders if _XML_FOLDER.fullmatch(e.name) or _IMAGE_FOLDER.fullmatch(e.name)
    )
    for folder in (*sorted(named, key=lambda each: not _XML_FOLDER.fullmatch(each.name)), home):
        heads = ((folder / name).read(most=2000) for name in _xml_files(folder)[:5])
        if any(re.search(rb"<annotation[\s>]", each.replace(b"\0", b"")) for each in heads):
            return folder
    return None


def _split_lists(top: Entry) -> list[Entry]:
    """Return the lists of a devkit's splits, without those such as cat_val.txt of each class."""
    folder = top / "ImageSets" / "Main"
    folder = folder if folder.files else folder.parent
    names = [name for name in folder.visible_files if name.endswith(".txt")]
    return [
        folder / name
        for name in names
        if not any(name.endswith(f"_{other}") for other in names)
        and (folder / name).read(most=9).strip()
    ]


def _split_folders(top: Entry) -> list[Entry]:
    return [each for each in top.folders if is_split_name(each.name) and _xml_folder(each)]


def _read_contents(top: Entry, sources: Sources) -> Contents:
    def version(name: str, home: Entry, listed: Entry | None = None) -> Version:
        split = usual_split_name(name) or (name if listed else "val")
        read = partial(VocDataset, split, top, home, listed, sources)
        return Version(name, read, is_last_resort=split.startswith("train"))

    versions = [version(each.name[: -len(".txt")], top, each) for each in _split_lists(top)]
    versions = when(_xml_folder(top), versions) or [version(e.name, e) for e in _split_folders(top)]
    versions.sort(key=lambda each: usual_split_name(each.name) != "val")
    return Contents("Pascal VOC dataset", versions=versions or [version(top.name or "val", top)])


def _recognise(top: Entry) -> bool:
    if top.is_file or not (_xml_folder(top) or _split_folders(top)):
        return False
    # Class folders may have XML files beside them too, as ImageNet's do.
    has_classes = class_roots(top) or class_roots(top / "images")
    return bool(_split_lists(top) or _xml_folder(top) == top or not has_classes)


FORMAT = DatasetFormat(
    "Pascal VOC (a folder of XML files)",
    _read_contents,
    _recognise,
    may_be_data=True,
    reads_training=True,
)
