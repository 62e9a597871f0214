"""A split of ground-truth masks, such as Pascal VOC's, Cityscapes' or a plain `masks/` folder."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, Fact
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList, key_of, natural_order
from ilsvrc_core.datasets.kinds import LOCAL_MASKS
from ilsvrc_core.datasets.mask_coding import MaskCoding
from ilsvrc_core.datasets.parts import (
    GT_MASKS,
    HIERARCHY,
    MASK_CODING,
    GroundTruthFault,
    Notes,
    Readers,
)
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.lists import read_text, require_distinct
from ilsvrc_core.files.masks import WHITE, read_pixels
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.formats.mask_folders.class_list import USUAL_NAMES, read_class_list
from ilsvrc_core.formats.mask_folders.coding import (
    VOC,
    Declared,
    cityscapes_classes,
    coding_of,
    with_background,
)
from ilsvrc_core.formats.mask_folders.layout import (
    MaskSet,
    holder_of,
    image_folders,
    jpeg_mask,
    mask_sets,
    unnamed_mask_sets,
)
from ilsvrc_core.formats.mask_folders.names import MaskedImages
from ilsvrc_core.formats.mask_folders.survey import Survey, survey
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, listed, when

_PALETTES_COMPARED = 8
_CAMVID_VOID = 11
"""SegNet's version of CamVid, in folders such as `valannot`, has 11 classes and then void."""
_CITYSCAPES_NAME = re.compile(r"_gt(Fine|Coarse)_(labelIds|labelTrainIds|color)\.")
_ADE20K_NAME = re.compile(r"ADE_(train|val)_\d+\.png")


class MaskDataset(Dataset):
    """The images that have one of `masks`, or that its list names. `top` is the opened folder."""

    def __init__(self, split: str, masks: MaskSet, top: Entry, sources: Sources) -> None:
        super().__init__(LOCAL_MASKS, split, None, sources)
        self._masks, self._top, self._first = masks, top, masks.sample(_PALETTES_COMPARED)
        self._files_by_name = _files_by_image_name(masks)
        names = sorted(self._files_by_name, key=natural_order)
        self._images = MaskedImages.of(names)
        if masks.listed:
            names = _listed_names(masks.listed, self._images)
            self._images = MaskedImages.of(names)
        self._without_mask = [each for each in names if each not in self._files_by_name]
        # The masks of Cityscapes' test split show only what is not scored.
        is_blank = bool(_CITYSCAPES_NAME.search(self._first[0].name))
        has_none = len(self._without_mask) == len(names)
        self.has_public_gt = not (split == "test" and (is_blank or has_none))

    @lazy
    def classes(self) -> Classes:
        """Without a class list, finding these takes a pass over the masks."""
        return self.load(MASK_CODING).classes

    def _own_readers(self) -> Readers:
        return {
            GT_MASKS: self._read_masks,
            MASK_CODING: self._read_coding,
            HIERARCHY: lambda _: None,
        }

    def _read_images(self, notes: Notes) -> ImageList:
        return self._images

    def _read_masks(self, notes: Notes) -> FileIndex:
        if lacking := self._without_mask:
            raise MissingGroundTruthError(
                f"{self._masks.listed} lists {counted(len(lacking), 'image')} without a mask in "
                f"{self._masks.folder.name}: {listed(lacking, most=3)}."
            )
        notes += self._notes_on_classes()
        return _index_of(self._images, self._files_by_name)

    def _notes_on_classes(self) -> list[str]:
        notes: list[str] = []
        if not self._declared.classes:
            notes.append(
                "The dataset has no list of classes, so they are the values in its masks. "
                "Name them with --classes."
            )
        if self._coding.smoothing:
            notes.append(GroundTruthFault(self._coding.smoothing))
        return notes

    @lazy
    def _palettes(self) -> dict[tuple[int, ...], Entry]:
        """The palettes of the first masks, each with a file, except those that begin another."""
        found = {}
        for file in self._first:
            # A damaged mask is reported if it is scored.
            with suppress(InspectorError):
                found[read_pixels(file).with_black_first().palette] = file
        return {
            palette: file
            for palette, file in found.items()
            if not any(len(e) > len(palette) and e[: len(palette)] == palette for e in found)
        }

    @lazy
    def _declared(self) -> Declared:
        """What the user, a class list or a well-known dataset's names say about the masks."""
        first = self._first[0].name
        is_voc = self._masks.source.startswith("SegmentationClass")
        kind = _CITYSCAPES_NAME.search(first)
        if kind and not self.sources.classes:
            return cityscapes_classes(has_train_ids=kind[2] == "labelTrainIds")
        palette = next(iter(self._palettes)) if len(self._palettes) == 1 else ()
        ignored = VOC.ignored if is_voc else when(_ADE20K_NAME.fullmatch(first), [0])
        usual = Declared(ignored=ignored, palette=palette or when(is_voc, tuple(VOC.palette)))
        homes = self._masks.folder, self._masks.folder.parent, holder_of(self._masks, self._top)
        homes_below = [e for e in homes if e.path.startswith(homes[-1].path)]
        lists = (e / name for e in homes_below for name in USUAL_NAMES if name in e.files)
        if file := self.sources.classes or next(lists, None):
            classes = read_class_list(file)
            usual = usual._replace(
                classes=with_background(classes) if is_voc else classes, source=str(file)
            )
        elif is_voc and self._is_pascal:
            usual = usual._replace(classes=VOC.classes)
        return usual._replace(ignored=[_CAMVID_VOID, WHITE]) if self._is_camvid(usual) else usual

    def _is_camvid(self, declared: Declared) -> bool:
        """Whether folders like CamVid's have its 11 classes. Teams also use them for theirs."""
        if not self._masks.folder.name.endswith("annot") or self._masks.source:
            return False
        if classes := declared.classes:
            return len(classes) == _CAMVID_VOID and all(e.value != _CAMVID_VOID for e in classes)
        return max(set(self._survey.values) - {WHITE}, default=0) == _CAMVID_VOID

    @property
    def _is_pascal(self) -> bool:
        """Whether a tree like VOC's has VOC's own classes. Teams also use it for theirs."""
        holder = holder_of(self._masks, self._top)
        if re.fullmatch(r"\d{4}_\d{6}\.png", self._first[0].name):
            return True
        found = self._survey
        values = set(found.values) | {
            VOC.palette.index(e) for e in found.colours if e in VOC.palette
        }
        objects = values - {0, *VOC.ignored}
        is_named = bool(re.fullmatch(r"VOC20\d\d", holder.name))
        last, last_of_voc = max(objects, default=0), len(VOC.classes) - 1
        is_most_of_voc = last == last_of_voc and 2 * len(objects) >= last
        # A team numbers its own few classes from 1, without gaps.
        return is_most_of_voc or (is_named and len(objects) < last <= last_of_voc)

    @lazy
    def _survey(self) -> Survey:
        """What occurs in the masks of this split, and of the splits that share its folder."""
        return survey(_index_of(ImageList.of(list(self._files_by_name)), self._files_by_name))

    def _read_coding(self, notes: Notes) -> MaskCoding:
        return self._coding

    @lazy
    def _coding(self) -> MaskCoding:
        classes, have_own_palettes = self._declared.classes, len(self._palettes) > 1
        has_colours = any(each.colour is not None for each in classes)
        if have_own_palettes and not has_colours and all(e.value is None for e in classes):
            one, other, *_ = self._palettes.values()
            raise InspectorError(
                f"The ground-truth masks {one} and {other.name} have different palettes. If their "
                "colours are the classes, list each class as name,r,g,b in --classes. If their "
                "indices are, list each class as index,name."
            )
        coding = coding_of(self._declared, self.sources.ignore, lambda: self._survey)
        return replace(coding, is_read_by_colour=have_own_palettes and has_colours)

    def _files(self, *suffixes: str) -> FileIndex:
        folders = when(".png" in suffixes, image_folders(self._masks, self._top, self.sources))
        return FileIndex(self.images, folders, allows_added_words=True)

    def input_folders(self) -> list[Path]:
        is_on_disk = isinstance(self._top.store, Disk)
        return [Path(e.path) for e, _ in when(is_on_disk, self.image_files.files.folders)]

    def gt_sources(self) -> list[Fact]:
        count = len(self._images) - len(self._without_mask)
        return [
            (
                f"Ground-truth masks found: {count:,} of {len(self._images):,}",
                not self._without_mask,
            ),
            (f"Ignored values: {self.load(MASK_CODING).ignored_in_words}", True),
        ]


def _files_by_image_name(masks: MaskSet) -> dict[str, Entry]:
    """Return each mask by its image's name, which has any folders below the split's own."""
    files: dict[str, Entry] = {}
    for folder, names in masks.files():
        prefix = f"{folder.path}/".removeprefix(masks.folder.path).lstrip("/")
        for file_name, image_name in names.items():
            if (
                other := files.setdefault(prefix + image_name, folder / file_name)
            ).name != file_name:
                raise InspectorError(
                    f"{other} and {file_name} are both ground-truth masks of one image. "
                    "Remove one of them."
                )
    return files


def _index_of(images: ImageList, files_by_name: dict[str, Entry]) -> FileIndex:
    files = (files_by_name[name] for name in images.names)
    by_folder = groupby(files, lambda file: file.path.rpartition("/")[0])
    groups = [list(group) for _, group in by_folder]
    folders = [(group[0].parent, [file.name for file in group]) for group in groups]
    return FileIndex(images, folders, matches_list_order=True)


def _listed_names(file: Entry, with_masks: ImageList) -> list[str]:
    """Read a split's list. A line has an image's name or path, perhaps with its mask's after it."""

    def name_in(line: str) -> str:
        first = re.split(r"[\s,;]", line)[0]
        for position in map(with_masks.position_of, (line, first)):
            if position != NONE:
                return with_masks.names[position]
        return key_of(first)

    lines = (each.strip(' \t",;') for each in read_text(file).splitlines())
    names = [name_in(each) for each in lines if each and not each.startswith("#")]
    require_distinct(file, names)
    if not names:
        raise InspectorError(f"{file} lists no images.")
    return names


def _read_contents(
    find: Callable[[Entry], list[MaskSet]], top: Entry, sources: Sources
) -> Contents:
    if not (found := find(top)):
        raise InspectorError(
            f"The ground-truth mask {jpeg_mask(top)} is a JPEG file, whose compression changes "
            "values. Threshold the masks, and save them as PNG."
        )
    has_several_sources = len({each.source for each in found if not each.is_second_choice}) > 1

    def version(masks: MaskSet) -> Version:
        split = usual_split_name(masks.split) or masks.split or "val"
        name = masks.split or "val"
        if masks.source and (has_several_sources or masks.is_second_choice):
            name = f"{name}/{masks.source}"
        read = partial(MaskDataset, split, masks, top, sources)
        return Version(name, read, split.startswith("train") or masks.is_second_choice)

    found.sort(key=lambda each: usual_split_name(each.split) != "val")
    return Contents("Segmentation dataset", versions=list(map(version, found)))


def _format(find: Callable[[Entry], list[MaskSet]]) -> DatasetFormat:
    return DatasetFormat(
        "segmentation masks (masks/, SegmentationClass/, gtFine/ or ann_dir/)",
        partial(_read_contents, find),
        lambda top: not top.is_file and bool(find(top) or jpeg_mask(top)),
        may_be_data=True,
        reads_training=True,
    )


FORMAT, UNNAMED_FORMAT = _format(mask_sets), _format(unnamed_mask_sets)
