"""`Dataset`: one split of a dataset. Everything except the classes is read on first use."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import BoxColumns, PlacedBoxes
from ilsvrc_core.datasets.annotations import Annotations, stored_annotations
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit
from ilsvrc_core.datasets.hierarchy import Hierarchy, read_hierarchy
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES, Kind
from ilsvrc_core.datasets.parts import (
    FOLDER_NAMES,
    GT_BOXES,
    HIERARCHY,
    KAGGLE_ORDER,
    SIZES,
    Notes,
    Part,
    Readers,
    Value,
)
from ilsvrc_core.datasets.sources import ANY, Sources
from ilsvrc_core.files.images import IMAGE_SUFFIXES
from ilsvrc_core.files.lists import GAP, NAME, WHOLE, read_records
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Flags, Ints, in_any
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy

SPLITS = ("val", "test")
"""The splits of a challenge. The ground truth of its test split is not public."""


class ServerFormat(Enum):
    """A dataset's evaluation server, which decides how a submission names images and classes."""

    ILSVRC = "ILSVRC"
    KAGGLE = "Kaggle"
    PLACES = "Places"
    TINY = "Tiny ImageNet"
    COCO = "COCO"
    SCENE_PARSING = "scene parsing"
    VIDVRD = "VidVRD"
    MOT = "MOTChallenge"
    NO_SERVER = "no server"
    """The dataset is only scored locally, so any format of predictions is accepted."""


Fact = tuple[str, bool]
"""A line of a dataset's summary, and whether the thing that it describes is available."""


def availability(is_available: object, found: str, missing: str) -> Fact:
    """Return a line of a dataset's summary: `found` if the thing is available, else `missing`."""
    return (found, True) if is_available else (missing, False)


class _Loaded(NamedTuple):
    value: Any
    notes: tuple[str, ...]


_IMAGES = Part[ImageList]("listed images", is_gt=False)


class Dataset(ABC):
    """The images, classes and ground truth of one split. Each dataset format subclasses it.

    A subclass declares which parts (see `Part`) it can read. Loading a part has no side effects:
    the notes from its reader are available from `notes_on`.
    """

    form = ServerFormat.NO_SERVER
    has_inclusive_corners = True
    """False if the format's second corner is x + width, one pixel past the box, as in COCO."""
    first_pixel = 0
    """The coordinate that the format gives the first row and column of pixels."""
    follows_exif = False
    """True if the boxes refer to each image as its EXIF orientation turns it."""
    protocol = ""
    """The name of the dataset's own protocol for boxes, if its benchmark has several."""
    lists_every_class = True
    """False if the classes are only those that occur in this split's ground truth."""
    keypoint_fields = 0
    """How many numbers for keypoints follow each box in YOLO's labels. They are not scored."""
    has_official_ids = True
    """True if the class ids are the evaluation server's, and not just line numbers in a list."""
    infers_numbering = True
    """False if predicted class numbers are the class ids, however badly they then score."""
    frame_rates: Mapping[str, float] = MappingProxyType({})
    """Frames per second by video name, if the annotations give them."""
    knows_video_lengths = True
    """False if a video's frames are listed only up to the end of its ground truth."""
    gt_name = ""
    """The ground truth's file name, if several ground truths can list the same images."""
    image_suffixes: tuple[str, ...] = IMAGE_SUFFIXES

    def __init__(
        self, kind: Kind, split: str, classes: Classes | None, sources: Sources, full_size: int = 0
    ) -> None:
        self.kind = kind
        self.split = split
        """The split's name, such as "val"."""
        self.has_public_gt = split != "test"
        """False for a split whose ground truth only an evaluation server has."""
        # A format that must search its ground truth for the classes makes this a lazy property.
        if classes is not None:
            self.classes = classes
        self.sources = sources
        self.full_size = full_size
        """How many images the published split has, or 0 if that is not known."""
        self.validation: Dataset | None = None
        """For a test split, the matching validation split, which shows what is plausible."""
        self.kept: Flags | None = None
        """(images,): the mask of scored images set by `limited_to`, or None for all images."""
        self._edits: Sequence[GroundTruthEdit] = ()
        self._loaded: dict[Part[Any], _Loaded] = {}

    @abstractmethod
    def _read_images(self, notes: Notes) -> ImageList:
        """Read the list of this split's images."""

    @abstractmethod
    def _own_readers(self) -> Readers:
        """Return this format's readers, which add to the default readers or replace them."""

    @lazy
    def _readers(self) -> Readers:
        return {
            _IMAGES: self._read_images,
            SIZES: self._read_sizes,
            HIERARCHY: self._read_hierarchy,
            FOLDER_NAMES: lambda _: self.classes.keys,
            # Kaggle's own list is sorted by WNID.
            KAGGLE_ORDER: lambda _: self.classes.sorted_by_key,
            **self._own_readers(),
        }

    def has(self, part: Part[Any]) -> bool:
        """Return whether this format can read a part, such as GT_BOXES, if its files exist."""
        return part in self._readers

    def load(self, part: Part[Value]) -> Value:
        """Return a part, such as GT_BOXES, read on first use. May raise MissingGroundTruthError."""
        value = self._load(part).value
        if part.edited and self._edits:
            value = part.edited(value, self._edits)
        return part.limited(value, self.kept) if part.limited and self.kept is not None else value

    def boxes_as_written(self, boxes: Boxes) -> Boxes:
        """Convert inclusive corners to the corners that this dataset's format writes."""
        boxes = boxes.moved(self.first_pixel)
        return boxes if self.has_inclusive_corners else boxes.grown(1)

    def with_corners_of(self, rows: BoxColumns) -> Self:
        """Return a copy that writes its ground truth with the same kind of corners as `rows`."""
        other = copy.copy(self)
        other.has_inclusive_corners, other.first_pixel = (
            rows.has_inclusive_corners,
            rows.first_pixel,
        )
        return other

    def gt_as_written(self) -> PlacedBoxes:
        """Load the ground-truth boxes with the format's own corners, like unvalidated rows."""
        gt = self.load(GT_BOXES)
        columns = gt.image, gt.label, gt.confidence, self.boxes_as_written(gt.boxes), gt.line
        return PlacedBoxes(
            *columns, has_inclusive_corners=self.has_inclusive_corners, first_pixel=self.first_pixel
        )

    def limited_to(self, kept: Flags) -> Self:
        """Return a copy with the same images, but ground truth only where `kept` is True."""
        limited = copy.copy(self)
        limited.kept = kept
        return limited

    def with_edits(self, edits: Sequence[GroundTruthEdit]) -> Self:
        """Return a copy with these corrections applied to its ground truth."""
        edited = copy.copy(self)
        edited._edits = edits
        return edited

    def notes_on(self, *parts: Part[Any]) -> list[str]:
        """Return the readers' notes on the image list and on those `parts` that can be loaded."""
        notes: list[str] = []
        for part in (_IMAGES, *parts):
            with suppress(InspectorError):
                notes += self._load(part).notes
        return list(dict.fromkeys(notes))

    def _load(self, part: Part[Any]) -> _Loaded:
        if part in self._loaded:
            return self._loaded[part]
        is_withheld, notes = part.is_gt and not self.has_public_gt, Notes()
        if self.has(part) and not is_withheld:
            value = self._readers[part](notes)
        elif part.default:
            value = part.default()
        elif is_withheld:
            raise MissingGroundTruthError(f"The {self.split} split has no public ground truth.")
        else:
            raise MissingGroundTruthError(f"This dataset has no {part.name}.")
        # If two threads read the part at the same time, both use the first result.
        return self._loaded.setdefault(part, _Loaded(value, tuple(notes)))

    def without_gt(self) -> Self:
        """Return a copy with hidden ground truth, like a test split, to try heuristics alone."""
        _ = self.images, self.sizes
        hidden = copy.copy(self)
        hidden.has_public_gt, hidden.validation = False, self
        hidden._loaded = {part: loaded for part, loaded in self._loaded.items() if not part.is_gt}
        return hidden

    @property
    def title(self) -> str:
        """The tasks that the dataset is for, as display text such as "Detection"."""
        has_only_labels = self.kind == LABELLED_IMAGES and not self.has(GT_BOXES)
        return "Classification" if has_only_labels else self.kind.title

    @property
    def has_server(self) -> bool:
        """Whether the dataset has an evaluation server, which requires one submission format."""
        return self.form is not ServerFormat.NO_SERVER

    @property
    def images(self) -> ImageList:
        """The images or video frames, in the order that predictions refer to."""
        return self.load(_IMAGES)

    @property
    def sizes(self) -> Ints:
        """(images, 2): the width and height in pixels that boxes refer to, or 0 if unknown."""
        return self.load(SIZES)

    @lazy
    def independent_units(self) -> Ints:
        """A number from 0 for each video, or still image. Copies of one video share theirs."""
        return np.arange(self.images.unit_count)

    @property
    def is_subset(self) -> bool:
        """Whether this split has fewer images than the published split."""
        return len(self.images) < self.full_size

    @property
    def share_of_full_set(self) -> str:
        """The size of a subset as text, such as "30 of 2,000 images"."""
        return f"{len(self.images):,} of {self.full_size:,} images"

    @property
    def identity(self) -> Sequence[str]:
        """The strings that identify this dataset in review notes. They must never change."""
        return self.classes.keys

    def input_folders(self) -> list[Path]:
        """Return the folders of this split that must not be written to, wherever they lie."""
        return []

    def gt_sources(self) -> list[Fact]:
        """Summarise which ground truth is available, without reading much of it."""
        return []

    def _files(self, *suffixes: str) -> FileIndex:
        """Find each image's file with one of these suffixes. A format may search elsewhere."""
        # The files of a split such as "trainval" lie in the folders of other splits.
        usual = usual_split_name(self.split)
        split = ANY if usual in ("", "trainval") else usual
        return self.sources.index(self.images, split, self.kind.key, suffixes)

    @lazy
    def annotation_files(self) -> FileIndex:
        """The images' PASCAL VOC XML files."""
        return self._files(".xml")

    @lazy
    def annotations(self) -> Annotations:
        """The contents of the images' PASCAL VOC XML files, even if some files are missing."""
        files = self.annotation_files
        return Annotations.of(stored_annotations(files), files, self.classes)

    @lazy
    def image_files(self) -> ImageFiles:
        """The image files and video files that were found for this split."""
        folders = self._files(".mp4").folders if self.images.is_video else []
        videos = {f[: -len(".mp4")]: folder / f for folder, files in folders for f in files}
        return ImageFiles(
            self._files(*self.image_suffixes), videos, self.frame_rates, upright=self.follows_exif
        )

    def _read_sizes(self, notes: Notes) -> Ints:
        sizes = np.zeros((len(self.images), 2), np.int32)
        with notes.continuing_without("the XML files"):
            sizes = np.maximum(self.annotations.sizes, 0)
        if not sizes.all() and self.image_files.files.folders:
            sizes = np.where(sizes > 0, sizes, self.image_files.sizes(in_any(sizes == 0)))
        if not sizes.all() and (file := self.sources.find(r"image_sizes\.txt", self.split)):
            with notes.continuing_without("it"):
                self._add_listed_sizes(sizes, file)
        return sizes

    def _add_listed_sizes(self, sizes: Ints, file: Entry) -> None:
        pattern = GAP.join((NAME, WHOLE, WHOLE))
        for name, width, height in read_records(file, pattern, "image.JPEG,500,375"):
            image = self.images.position_of(name)
            if image != NONE and not sizes[image].all():
                sizes[image] = int(width), int(height)

    def _read_hierarchy(self, notes: Notes) -> Hierarchy | None:
        for folder, files in self.sources.folders():
            for name in ("meta.mat", "meta_clsloc.mat"):
                with notes.continuing_without("its hierarchy"):
                    if name in files and (found := read_hierarchy(folder / name, self.classes)):
                        return found
        return None


def is_same_list(first: Dataset, second: Dataset) -> bool:
    """Return whether two datasets list the same images in the same order."""
    return first is second or first.images.keys == second.images.keys
