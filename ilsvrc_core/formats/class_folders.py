"""Datasets with a folder of images for each class, as read by torchvision's ImageFolder."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from ilsvrc_core.datasets.classes import (
    IMAGENET_CLASS_COUNT,
    Classes,
    classes_of_wnids,
    imagenet,
    read_wnid_words,
)
from ilsvrc_core.datasets.dataset import Dataset, Fact
from ilsvrc_core.datasets.file_index import FileIndex, FilesByFolder
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import (
    FOLDER_NAMES,
    GT_LABELS,
    HIDDEN_IMAGES,
    ILSVRC_CLASSES,
    SIZES,
    SPLIT_FOLDER,
    Notes,
    Readers,
)
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.lists import WNID
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.ilsvrc import devkit as ilsvrc
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import listed, when

_WORD_LISTS = ("synset_words.txt", "LOC_synset_mapping.txt", "words.txt")
# Folders with these names contain images, but are not classes.
_NOT_A_CLASS = re.compile(
    r"(images?|imgs?|annotations?|masks?|labels?|predictions?|data)", re.IGNORECASE
)
_IMAGE_FOLDER = re.compile(r"(original|rgb|input)?_?(images?|imgs?|frames|rgb)", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"mask|label|annot|truth|seg|gt", re.IGNORECASE)
# Folder names used by PASCAL VOC, mmsegmentation and Cityscapes.
_SEGMENTATION_FOLDER = re.compile(
    r"JPEGImages|Segmentation(Class|Object)\w*|(img|ann)_dir|leftImg8bit|gt(Fine|Coarse)"
)
_IN_A_DATASET = re.compile(
    rf"{WNID}|{_SEGMENTATION_FOLDER.pattern}|VOC\d+|img1|gt|annotations?|masks?|labels?",
    re.IGNORECASE,
)
_FOLDERS_TO_JUDGE = 30
_DEEPEST_IMAGES = 4
_PLAIN_NUMBER = re.compile(r"\d{1,9}", re.ASCII)


def _images_in(folder: Entry) -> list[str]:
    return list(filter(is_image_file, folder.visible_files))


def _has_class_folders(folder: Entry, depth: int = 0) -> bool:
    """Return whether the subfolders are classes, with images up to `depth` levels below them."""
    sample = folder.folders[:_FOLDERS_TO_JUDGE]
    if _is_segmentation_dataset(folder, sample):
        return False

    def is_filled(child: Entry) -> bool:
        # Tiny ImageNet keeps a class's images one folder further down.
        below = child.walk(lambda name: depth or name == "images", max(depth, 1))
        return any(map(_images_in, below))

    filled = list(filter(is_filled, sample))
    named = [e for e in filled if not is_split_name(e.name) and not _NOT_A_CLASS.fullmatch(e.name)]
    is_usual = all(re.fullmatch(WNID, e.name) or e.name.isdecimal() for e in sample)
    return len(sample) > 1 and bool(named) and (is_usual or len(filled) > 1 + (len(sample) > 4))


def _is_segmentation_dataset(folder: Entry, children: list[Entry]) -> bool:
    """Detect a folder of images next to a folder of masks, which would look like two classes."""
    names = (*folder.path.split("/")[-2:], *(each.name for each in children))
    if any(map(_SEGMENTATION_FOLDER.fullmatch, names)):
        return True
    if (images := next((e for e in children if _IMAGE_FOLDER.fullmatch(e.name)), None)) is None:
        return False
    files = _images_in(images)[:20]
    stems, is_png = tuple(map(key_of, files)), any(e.lower().endswith(".png") for e in files)
    return any(
        _MASK_FOLDER.search(each.name) or (name.lower().endswith(".png") and not is_png)
        for each in children
        for name in _images_in(each)[:1]
        if each != images and name.startswith(stems)
    )


def _has_nested_class_folders(folder: Entry) -> bool:
    """Detect classes with images in subfolders, as ImageFolder allows, but not sibling datasets."""
    inner = (e.name for each in folder.folders[:_FOLDERS_TO_JUDGE] for e in each.folders[:3])
    holds_datasets = any(is_split_name(name) or _IN_A_DATASET.fullmatch(name) for name in inner)
    return not holds_datasets and _has_class_folders(folder, _DEEPEST_IMAGES)


def class_roots(
    top: Entry, holds_classes: Callable[[Entry], bool] = _has_class_folders
) -> list[Entry]:
    """Return the split folders that contain class folders, validation first, or else `top`.

    The list is empty if `top` has no class folders either. `holds_classes` tests one folder.
    """
    splits = [e for e in top.folders if is_split_name(e.name) and holds_classes(e)]
    splits.sort(key=lambda each: "val" not in each.name.lower())
    return splits or when(holds_classes(top), [top])


def _any_class_roots(top: Entry) -> list[Entry]:
    return class_roots(top) or class_roots(top, _has_nested_class_folders)


def _read_contents(top: Entry, sources: Sources) -> Contents:
    versions = [
        Version(root.name, partial(FolderDataset, root, top, sources), "train" in root.name.lower())
        for root in _any_class_roots(top)
    ]
    return Contents("ImageFolder dataset", versions=versions)


def _classes_of(folder_names: list[str], root: Entry, top: Entry) -> tuple[Classes, str]:
    """Return the classes for the sorted folder names in `root`, and a note on the rule used.

    `top` is the dataset's top folder, which may have a list of the WNIDs' names.
    """
    if all(re.fullmatch(WNID, name) for name in folder_names):
        lists = [top / name for name in _WORD_LISTS if name in top.files]
        words = read_wnid_words(lists[0]) if lists else {}
        classes = classes_of_wnids(folder_names, words, np.arange(len(folder_names)))
        return classes, "Each image's class is the WNID of its folder."
    numbers = {int(name) for name in folder_names if _PLAIN_NUMBER.fullmatch(name)}
    if len(numbers) < len(folder_names):
        classes = Classes(folder_names, folder_names, np.arange(len(folder_names)))
        return classes, "Each image's class is the name of its folder."
    ids = np.array(sorted(numbers))
    index = ids if ids[-1] < IMAGENET_CLASS_COUNT else None
    # Folders 0 to 9 are more likely digits than ImageNet's fish and birds.
    is_spread = len(ids) == IMAGENET_CLASS_COUNT or (len(ids) >= 20 and ids[-1] >= 4 * len(ids))
    if index is not None and (is_spread or "imagenet" in str(root).lower()):
        rule = "Each folder's number is its class's index among ImageNet's sorted WNIDs."
        return replace(imagenet().subset(ids), imagenet_index=index), rule
    names = sorted(folder_names, key=int)
    return Classes(
        names, names, ids, imagenet_index=index
    ), "Each image's class is its folder's number."


class FolderDataset(Dataset):
    """The images under `root`, in ImageFolder's order: folders and files sorted as text."""

    has_official_ids = False

    def __init__(self, root: Entry, top: Entry, sources: Sources) -> None:
        self.root = root
        self._folders: dict[str, FilesByFolder] = {}
        for done, folder in enumerate(children := sorted(root.folders, key=attrgetter("name"))):
            report("Listing class folders", done / len(children))
            found = [(each, _images_in(each)) for each in folder.walk()]
            self._folders[folder.name] = [(each, files) for each, files in found if files]
        # An empty folder still takes a class index, unless it is clearly not a class.
        filled = [name for name, found in self._folders.items() if found]
        usual = next((p for p in (WNID, r"\d+") if all(re.fullmatch(p, n) for n in filled)), None)
        self._left_out = [
            name
            for name, found in self._folders.items()
            if not found and (not re.fullmatch(usual, name) if usual else (root / name).files)
        ]
        for name in self._left_out:
            del self._folders[name]
        # A model has the classes that it was trained on, even those that this split lacks.
        for other in _any_class_roots(top):
            if "train" in other.name.lower() and set(self._folders) < {
                e.name for e in other.folders
            }:
                self._folders = {
                    n: self._folders.get(n, []) for n in sorted(e.name for e in other.folders)
                }
        classes, self._rule = _classes_of(list(self._folders), root, top)
        split = when(is_split_name(root.name), usual_split_name(root.name))
        super().__init__(LABELLED_IMAGES, split or "val", classes, sources)
        self.has_public_gt = True

    def _own_readers(self) -> Readers:
        return {
            GT_LABELS: self._read_labels,
            FOLDER_NAMES: self._read_folder_names,
            SPLIT_FOLDER: lambda _: self.root.name,
            HIDDEN_IMAGES: self._read_hidden_images,
            ILSVRC_CLASSES: lambda _: ilsvrc.classes_among(Sources([], self.sources.data)),
            SIZES: lambda _: np.zeros((len(self.images), 2), np.int32),
        }

    def _read_images(self, notes: Notes) -> ImageList:
        notes.append(self._rule)
        notes += when(
            self._left_out,
            [f"These folders have no images, so they are not classes: {listed(self._left_out)}."],
        )
        start = len(self.root.path)
        return ImageList.of(
            [
                f"{folder.path[start:].lstrip('/')}/{file}"
                for found in self._folders.values()
                for folder, files in found
                for file in files
            ]
        )

    def _read_hidden_images(self, notes: Notes) -> list[str]:
        paths, folders = [], [self.root / name for name in self._folders]
        while folders:
            folder = folders.pop()
            listing, place = folder.store.listing(folder.path), folder.path[len(self.root.path) :]
            folders += [folder / name for name in listing.folders if place.count("/") < 8]
            inside = (f"{place.lstrip('/')}/{name}" for name in listing.files)
            paths += [e for e in inside if "/." in e and is_image_file(e)]
        return sorted(paths)

    def _read_folder_names(self, notes: Notes) -> list[str]:
        is_numbered = set(self._folders) != set(self.classes.keys) or all(
            map(str.isdecimal, self._folders)
        )
        return sorted(self._folders, key=int) if is_numbered else list(self._folders)

    def _read_labels(self, notes: Notes) -> Ints:
        position = {name: at for at, name in enumerate(self.load(FOLDER_NAMES))}
        counts = [sum(len(files) for _, files in found) for found in self._folders.values()]
        return np.repeat([position[name] for name in self._folders], counts).astype(np.int32)

    @lazy
    def image_files(self) -> ImageFiles:
        """The image files in the class folders."""
        folders = [each for found in self._folders.values() for each in found]
        return ImageFiles(FileIndex(self.images, folders, matches_list_order=True), {}, {})

    def gt_sources(self) -> list[Fact]:
        return [(self._rule.rstrip("."), True)]


FORMAT = DatasetFormat(
    "ImageFolder (a folder of images for each class)",
    _read_contents,
    lambda top: bool(class_roots(top)),
    may_be_data=True,
    reads_training=True,
)
NESTED_FORMAT = FORMAT._replace(recognise=lambda top: bool(_any_class_roots(top)))
"""Class folders with images in subfolders, where each class could be mistaken for a dataset."""
