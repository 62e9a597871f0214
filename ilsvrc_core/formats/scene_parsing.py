"""The ADE20K subset of the MIT Scene Parsing challenge (ADEChallengeData2016)."""

import re
from collections import defaultdict

from ilsvrc_core.datasets.classes import Classes, numbered_in_order
from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Fact, ServerFormat
from ilsvrc_core.datasets.file_index import FileIndex, FilesByFolder
from ilsvrc_core.datasets.image_list import ImageList, key_of, natural_order
from ilsvrc_core.datasets.kinds import SCENE_IMAGES
from ilsvrc_core.datasets.mask_coding import MOST_CLASSES, MaskCoding
from ilsvrc_core.datasets.parts import GT_MASKS, MASK_CODING, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources, with_suffixes
from ilsvrc_core.files.lists import GAP, REST, WHOLE, read_records
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError

_FULL_ADE20K = (
    "The ground truth has the colour masks of the full ADE20K dataset. Use the annotations of "
    "the scene parsing challenge (ADEChallengeData2016), which have one channel and 150 classes."
)

_GT_FOLDERS = ("annotations", "annotations_sceneparsing")
_SAMPLE_GT = ("sampleData", "annotations")
_FULL_ADE20K_SUFFIX = "_seg.png"


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    file = folder / "objectInfo150.txt"
    pattern = rf"{WHOLE}{GAP}(?:\d[\d.eE%-]*{GAP})*{REST}"
    records = read_records(file, pattern, "1 0.1576 11664 1172 wall")
    if len(records) > MOST_CLASSES:
        raise InspectorError(
            f"{file} lists {len(records):,} classes, but a mask can have at most {MOST_CLASSES}."
        )
    order = numbered_in_order(file, [id_ for id_, _ in records], 1)
    names = [records[row][1].replace(";", ",") for row in order]
    classes = Classes.from_synonyms(names, names)
    datasets = (SceneDataset(split, classes, sources) for split in SPLITS)
    return Contents("Scene parsing dataset", [dataset for dataset in datasets if dataset.keys])


def _gt_folders(folders: FilesByFolder, sources: Sources) -> tuple[FilesByFolder, bool]:
    """Return the folders of ground-truth masks with their files, and whether they are videos.

    There is one folder for still images, or one for each video. Predicted masks may also be stored
    in the dataset or the extra data, and must not be mistaken for ground truth.
    """
    given = set(map(str, sources.data))

    def rank(folder: Entry) -> tuple[bool, bool, bool, int] | None:
        is_named = folder.name == "validation" and folder.parent.name in _GT_FOLDERS
        is_sample = (folder.parent.name, folder.name) == _SAMPLE_GT
        is_given = str(folder) in given or (
            folder.name == "validation" and str(folder.parent) in given
        )
        in_dataset = any(folder.store is each.store for each in sources.roots)
        # The devkit's few sample masks are used only if there is no other ground truth.
        order = is_sample, not in_dataset, not is_named, folder.path.count("/")
        return order if is_named or is_sample or is_given else None

    found = defaultdict(list)
    for folder, masks in with_suffixes(folders, [".png"]):
        folder_rank = rank(folder)
        home = folder if folder_rank else folder.parent
        if order := folder_rank or rank(home):
            found[order, home is not folder, str(home)].append((folder, masks))
    if not found:
        return [], False
    # A folder may have videos and a stray image, or masks and a stray subfolder.
    best = min(found, key=lambda key: (key[0], -sum(len(masks) for _, masks in found[key])))
    return found[best], best[1]


class SceneDataset(Dataset):
    """A split of the scene parsing dataset. It has no image list, so the files found define it."""

    form = ServerFormat.SCENE_PARSING
    image_suffixes = (".jpg", ".jpeg")

    def __init__(self, split: str, classes: Classes, sources: Sources) -> None:
        super().__init__(SCENE_IMAGES, split, classes, sources, 2000 if split == "val" else 0)
        split_folder = "validation" if split == "val" else "testing"
        folders = [
            (folder, [f for f in files if not f.startswith(".")])
            for folder, files in sources.folders(split)
        ]
        self._mask_folders, has_videos = (
            _gt_folders(folders, sources) if split == "val" else ([], False)
        )
        is_listed = re.compile(rf"ADE_{split}_\d{{8}}\.jpg").fullmatch

        def is_split_folder(folder: Entry) -> bool:
            return (folder.parent.name, folder.name) == ("images", split_folder)

        image_folders = with_suffixes(folders, self.image_suffixes)
        videos = [
            (folder, files) for folder, files in image_folders if is_split_folder(folder.parent)
        ]
        if not self._mask_folders:
            has_videos = bool(videos)
        # The full ADE20K has a folder for each scene category. Those folders are not videos.
        self._is_video = has_videos and not any(
            file.startswith("ADE_")
            for _, files in (*videos, *self._mask_folders)
            for file in files[:1]
        )
        if self._is_video:
            keys = {
                f"{e.name}/{key_of(f)}"
                for e, files in (*self._mask_folders, *videos)
                for f in files
            }
        else:
            keys = {key_of(mask) for _, masks in self._mask_folders for mask in masks}
            keys |= {
                key_of(f)
                for e, files in image_folders
                for f in files
                if is_split_folder(e) or is_listed(f)
            }
        self.keys = sorted(keys, key=natural_order if self._is_video else None)
        self.full_size *= not self._is_video

    def _own_readers(self) -> Readers:
        coding = MaskCoding(self.classes, ignored=(0,), advice_on_colours=_FULL_ADE20K)
        return {GT_MASKS: self._read_masks, MASK_CODING: lambda _: coding}

    def _read_images(self, notes: Notes) -> ImageList:
        for folder, masks in self._mask_folders:
            if colour_mask := next((m for m in masks if m.endswith(_FULL_ADE20K_SUFFIX)), None):
                raise InspectorError(f"{folder / colour_mask} is not a valid mask. {_FULL_ADE20K}")
        return ImageList.of_frames(self.keys) if self._is_video else ImageList.of(self.keys)

    def _read_masks(self, notes: Notes) -> FileIndex:
        file_index = FileIndex(self.images, self._mask_folders)
        if not file_index.present.all():
            raise MissingGroundTruthError(
                f"Ground-truth masks cover {file_index.present.sum():,} of {len(self.images):,} "
                "images. The first image without a mask is "
                f"{self.keys[int(file_index.present.argmin())]}."
            )
        return file_index

    def gt_sources(self) -> list[Fact]:
        return [(f"{len(self.load(GT_MASKS).present):,} ground-truth masks", True)]


FORMAT = DatasetFormat("ADE20K scene parsing (objectInfo150.txt)", _read_contents)
