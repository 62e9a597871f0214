"""The official ILSVRC devkits of 2012 to 2017."""

import re

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.annotations import labels_of_first_boxes, load_box_cache
from ilsvrc_core.datasets.classes import Classes, labels_of_ids, read_class_map, read_meta_classes
from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.image_list import ImageList, read_image_list, read_video_list
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, LABELLED_IMAGES, VIDEO_FRAMES, Kind
from ilsvrc_core.datasets.parts import (
    BLACKLIST,
    DET_CLASSES,
    GT_BOXES,
    GT_LABELS,
    GT_TRACKS,
    Blacklist,
    GroundTruthFault,
    Notes,
    Readers,
)
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import ANY, Sources
from ilsvrc_core.files.lists import GAP, WHOLE, WNID, read_records
from ilsvrc_core.files.matlab import read_box_cache
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.wording import when

# train_1.txt and the like mark one class's positive and negative images, and are not splits.
_OTHER_LIST = re.compile(r"(?!(val|test|train_(pos_|neg_|partial_)?\d+)\.txt)[\w-]+\.txt")
_FILE_WORD = {LABELLED_IMAGES: "clsloc", DETECTION_IMAGES: "det", VIDEO_FRAMES: "vid"}
_CLASS_COUNT = {LABELLED_IMAGES: 1000, DETECTION_IMAGES: 200, VIDEO_FRAMES: 30}
_VAL_SIZE = {LABELLED_IMAGES: 50_000, DETECTION_IMAGES: 20_121, VIDEO_FRAMES: 176_126}


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    datasets = []
    for kind in _FILE_WORD:
        if classes := find_classes(folder, kind):
            candidates = (IlsvrcDataset(kind, split, classes, sources, folder) for split in SPLITS)
            datasets += [dataset for dataset in candidates if dataset.is_listed]

    def other_splits() -> list[Dataset]:
        """Return a split for each other image list, like train.txt or R-CNN's val2.txt."""
        found: list[Dataset] = []
        for lists, files in sources.folders(kind_key=ANY):
            for kind, classes in {each.kind: each.classes for each in datasets}.items():
                if re.search(f"{_list_folder(kind)}$", lists.path):
                    names = (e.removesuffix(".txt") for e in files if _OTHER_LIST.fullmatch(e))
                    found += [IlsvrcDataset(kind, e, classes, sources, folder) for e in names]
        return found

    if "meta.mat" in folder.files:
        years = "2012"
    else:
        years = "2015–2017" if any(f.startswith("map_") for f in folder.files) else "2013–2014"
    return Contents(f"ILSVRC {years} devkit", datasets, other_splits=other_splits)


def _list_folder(kind: Kind) -> str:
    """Return a regular expression for the folder of image lists, since 2015 or before."""
    return f"(ImageSets/{kind.key}|{_FILE_WORD[kind]}_lists)"


def find_classes(folder: Entry, kind: Kind) -> Classes | None:
    """Read one kind's classes from the map or .mat file in a devkit's data folder, if any."""
    word = _FILE_WORD[kind]
    if f"map_{word}.txt" in folder.files:
        return read_class_map(folder / f"map_{word}.txt")
    for name in [f"meta_{word}.mat", *when(kind is LABELLED_IMAGES, ["meta.mat"])]:
        if name in folder.files:
            return read_meta_classes(folder / name, _CLASS_COUNT[kind])
    return None


def classes_among(sources: Sources) -> Classes | None:
    """Return the classification classes, with official ids, of any ILSVRC devkit in `sources`."""
    file = sources.find(r"map_clsloc\.txt|meta(_clsloc)?\.mat")
    return find_classes(file.parent, LABELLED_IMAGES) if file else None


def standard_list(split: str) -> ImageList:
    """Return the standard list of classification images, which has not changed since 2012."""
    return ImageList.numbered(f"ILSVRC2012_{split}_%08d", 50_000 if split == "val" else 100_000)


class IlsvrcDataset(Dataset):
    """A split of an ILSVRC devkit, whose class lists and ground truth are in `folder`."""

    form = ServerFormat.ILSVRC

    def __init__(
        self, kind: Kind, split: str, classes: Classes, sources: Sources, folder: Entry
    ) -> None:
        super().__init__(kind, split, classes, sources, _VAL_SIZE[kind] if split == "val" else 0)
        self.folder = folder
        self.list_file = sources.find(rf"{_list_folder(kind)}/{split}\.txt", kind_key=kind.key)
        self.video_list = None
        if kind is VIDEO_FRAMES and not self.list_file:
            self.list_file = sources.find(rf"VID_{split}_frames\.txt", kind_key=kind.key)
            self.video_list = sources.find(rf"VID_{split}_videos\.txt", kind_key=kind.key)
        self.box_cache = self.gt_file("ground_truth.mat")
        has_list = bool(self.list_file or self.video_list)
        self.is_listed = has_list or bool(self.box_cache) or kind is LABELLED_IMAGES

    def _own_readers(self) -> Readers:
        readers: Readers = {GT_BOXES: self._read_boxes, BLACKLIST: self._read_blacklist}
        if self.kind is LABELLED_IMAGES:
            readers[GT_LABELS] = self._read_labels
        if self.kind is VIDEO_FRAMES:
            readers[GT_TRACKS] = self._read_tracks
            readers[DET_CLASSES] = lambda _: find_classes(self.folder, DETECTION_IMAGES)
        return readers

    def gt_file(self, ending: str) -> Entry | None:
        """Find the validation split's file whose name has an `ending` such as "blacklist.txt"."""
        # The 2012 devkit has only one task, so its file names do not include the task.
        word = f"(_{_FILE_WORD[self.kind]}){'?' if self.kind is LABELLED_IMAGES else ''}"
        pattern = re.compile(rf"[^._]+{word}_validation_{re.escape(ending)}")
        names = [name for name in self.folder.files if pattern.fullmatch(name)]
        return self.folder / names[-1] if names and self.split == "val" else None

    def _read_images(self, notes: Notes) -> ImageList:
        is_video = self.kind is VIDEO_FRAMES
        if self.list_file:
            return read_image_list(self.list_file, is_video=is_video)
        if self.video_list:
            return read_video_list(self.video_list)
        if self.kind is LABELLED_IMAGES or not self.box_cache:
            return standard_list(self.split)
        notes.append(
            f"ImageSets/{self.kind.key}/val.txt is missing, so images are known only by index."
        )
        indices = np.unique(read_box_cache(self.box_cache)["ids"])
        names = [f"unlisted/{index}" if is_video else f"unlisted_{index}" for index in indices]
        return ImageList(names, names, indices, is_video)

    def _read_labels(self, notes: Notes) -> Ints:
        file = self.gt_file("ground_truth.txt")
        if not file:
            return labels_of_first_boxes(self.load(GT_BOXES), len(self.images))
        ids = np.array([int(each) for (each,) in read_records(file, WHOLE, "490")], np.int32)
        if len(ids) != len(self.images):
            raise MissingGroundTruthError(
                f"{file} has {len(ids):,} labels, but {len(self.images):,} images are listed."
            )
        # The labels are in order of image index, even if the image list is not.
        line_of_image = np.argsort(np.argsort(self.images.indices))
        return labels_of_ids(file, ids[line_of_image], self.classes)

    def _read_boxes(self, notes: Notes) -> Objects:
        without_cache = "There is no .mat file of ground-truth boxes."
        if self.box_cache:
            try:
                return self._with_tracks(
                    load_box_cache(self.box_cache, self.images, self.classes), notes
                )
            except MissingGroundTruthError as stale:
                without_cache = str(stale)
            except InspectorError as damage:
                if not self.annotation_files.present.all():
                    raise
                notes.append(f"{damage} The XML files are used instead.")
        try:
            return self.annotations.complete_boxes()
        except MissingGroundTruthError as partial:
            raise MissingGroundTruthError(f"{without_cache} {partial}") from None

    def _with_tracks(self, cached: Objects, notes: Notes) -> Objects:
        """Return the .mat file's boxes, `cached`, or equal XML boxes with tracks and occlusion."""
        if self.kind is VIDEO_FRAMES:
            with notes.continuing_without("the XML files"):
                full = self.annotations.boxes
                from_cache, from_xml = (
                    (each.image, each.label, *each.boxes) for each in (cached, full)
                )
                return full if all(map(np.array_equal, from_cache, from_xml)) else cached
        return cached

    def _read_blacklist(self, notes: Notes) -> Blacklist:
        file = self.gt_file("blacklist.txt")
        if not file:
            is_2012 = "meta.mat" in self.folder.files
            if self.kind is not VIDEO_FRAMES and not is_2012 and self.split == "val":
                notes.append(
                    "The devkit has no blacklist, which the official detection and localization "
                    "scores use to exclude some images."
                )
            return Blacklist()
        by_class = self.kind is not LABELLED_IMAGES
        pattern, example = (WHOLE + GAP + WNID, "46 n00007846") if by_class else (WHOLE, "36")

        def report_skipped(number: int, line: str) -> None:
            # A skipped line would otherwise change the score without any warning.
            notes.append(
                GroundTruthFault(
                    f"Line {number} of {file.name}, {line[:40]!r}, is skipped because it does not "
                    f"look like {example!r}. If it names a blacklisted image, the score differs "
                    "from the official one."
                )
            )

        records = read_records(
            file, pattern, example, may_be_empty=self.is_subset, on_title=report_skipped
        )
        notes += when(not records, [f"{file.name} is empty."])
        image = self.images.positions(np.array([int(each[0]) for each in records], np.int32))
        if not by_class:
            return Blacklist(image[image != NONE])
        label = self.classes.positions_of_keys(wnid for _, wnid in records)
        known = (image != NONE) & (label != NONE)
        return Blacklist(image[known], label[known])

    def _read_tracks(self, notes: Notes) -> Objects:
        """Read the boxes from the XML files, because only those have track ids."""
        boxes = self.annotations.complete_boxes()
        if boxes.track is None:
            raise MissingGroundTruthError("The XML annotations have no <trackid> elements.")
        return boxes

    def gt_sources(self) -> list[Fact]:
        facts = []
        if self.kind is LABELLED_IMAGES:
            file = self.gt_file("ground_truth.txt")
            facts.append(availability(file, "Ground-truth labels", "No ground-truth label file"))
        count, annotated = len(self.images), int(self.annotation_files.present.sum())
        coverage = f"XML for {annotated:,} of {count:,}"
        if self.box_cache and annotated < count:
            facts.append(
                (f"{len(self.load(GT_BOXES)):,} ground-truth boxes (.mat file); {coverage}", True)
            )
        else:
            facts.append((f"Ground-truth boxes: {coverage}", annotated == count))
        if self.kind is VIDEO_FRAMES and annotated < count:
            facts.append(("No track ids: they need XML for every frame", False))
        if blacklisted := len(self.load(BLACKLIST).image):
            facts.append((f"Blacklist of {blacklisted:,}", True))
        return facts


FORMAT = DatasetFormat("ILSVRC devkit (data/meta.mat or data/map_det.txt)", _read_contents)
