"""Finding the masks of each split below a dataset's top folder, and the images beside them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, permutations
from typing import NamedTuple

from ilsvrc_core.datasets.file_index import FilesByFolder
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.sources import Sources, with_suffixes
from ilsvrc_core.files.images import IMAGE_SUFFIXES, is_image_file, read_size
from ilsvrc_core.files.masks import looks_like_mask
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats import TABLE_FILE
from ilsvrc_core.formats.mask_folders.class_list import USUAL_NAMES
from ilsvrc_core.formats.mask_folders.names import (
    is_image_folder_name,
    is_mask_folder_name,
    masks_in,
    split_of_masks,
)
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import when

_DEEPEST_MASKS = 2
_MASKS_TO_JUDGE = 3
_MOST_SIBLINGS = 4
_SECOND_CHOICE = re.compile(r"gtCoarse|SegmentationClass\w+")
_VAGUE_NAME = re.compile(r"mask|seg(mentation)?s?", re.IGNORECASE)
"""Names that a class, or a whole project, may also have."""
_LIST_FOLDERS = ("ImageSets/Segmentation", "splits", "")


class MaskSet(NamedTuple):
    """The masks of one split: those below `folder`, or those of them that `listed` names."""

    split: str
    """The split as the dataset names it, or "" if it has no splits."""
    folder: Entry
    source: str = ""
    """The name of the folder that says what the masks are, such as "gtFine"."""
    listed: Entry | None = None
    is_among_images: bool = False
    """True if only their names, such as `a_mask.png`, tell the masks from the images."""
    images: Entry | None = None
    """The folder of the images, if its name would not show that."""

    @property
    def is_second_choice(self) -> bool:
        """Whether these are coarse or extra annotations, which a benchmark does not score on."""
        return bool(_SECOND_CHOICE.fullmatch(self.source))

    def files(self) -> Iterator[tuple[Entry, dict[str, str]]]:
        """Yield each folder that has masks, with the name of each mask's image by file name."""
        for folder in self.folder.walk(depth=0 if self.is_among_images else _DEEPEST_MASKS):
            if masks := masks_in(folder, needs_ending=self.is_among_images):
                yield folder, masks

    def sample(self, count: int) -> list[Entry]:
        """Return the first masks."""
        return list(islice((e / name for e, masks in self.files() for name in masks), count))

    def has_masks(self) -> bool:
        """Whether there are files, and they are not photographs."""
        return any(map(looks_like_mask, self.sample(_MASKS_TO_JUDGE)))


def mask_sets(top: Entry) -> list[MaskSet]:
    """Return the splits of masks that their names, or the images beside them, show to be masks."""
    found = list(filter(MaskSet.has_masks, _named_sets(top)))
    found = found or [each for split, home in _homes(top) for each in _beside_images(home, split)]
    return [each for masks in found for each in _by_lists(masks, top)]


def jpeg_mask(top: Entry) -> Entry | None:
    """Return a mask that was saved as JPEG, beside a folder of images, or None."""
    for _, home in _homes(top):
        for folder, images in permutations(home.folders[:_MOST_SIBLINGS], 2):
            is_named = "mask" in folder.name and is_mask_folder_name(folder.name)
            if is_named and is_image_folder_name(images.name):
                name = next(filter(_is_jpeg, folder.visible_files), "")
                if name and key_of(name) in map(key_of, images.files):
                    return folder / name
    return None


def _is_jpeg(name: str) -> bool:
    return name.lower().endswith((".jpg", ".jpeg"))


def unnamed_mask_sets(top: Entry) -> list[MaskSet]:
    """Return the splits of a folder that has nothing but masks, whatever its name is."""
    homes = [home for _, home in _homes(top)]
    names = [name for home in homes for name in filter(is_image_file, home.visible_files)]
    is_lossless = names and not any(map(_is_jpeg, names))
    return [each for each in when(is_lossless, _by_folders(top, top.name)) if each.has_masks()]


def _homes(top: Entry) -> list[tuple[str, Entry]]:
    """Return `top` and its split folders, each with the name of its split or ""."""
    splits = [(each.name, each) for each in top.folders if is_split_name(each.name)]
    return [(when(is_split_name(top.name), top.name), top), *splits]


def _beside_images(home: Entry, split: str) -> Iterator[MaskSet]:
    """Yield a folder of any name if another has photographs of the same names and sizes."""
    folders = when(len(home.folders) <= _MOST_SIBLINGS, home.folders)
    for folder, images in permutations((e for e in folders if not is_split_name(e.name)), 2):
        files = {key_of(each): each for each in filter(is_image_file, images.visible_files)}
        first = islice(masks_in(folder, needs_ending=False).items(), _MASKS_TO_JUDGE)
        pairs = [(folder / mask, images / files[name]) for mask, name in first if name in files]
        with suppress(InspectorError):
            if len(pairs) == _MASKS_TO_JUDGE and all(_is_mask_of(*each) for each in pairs):
                yield MaskSet(split, folder, folder.name, images=images)


def _is_mask_of(mask: Entry, image: Entry) -> bool:
    is_same_size = read_size(mask) == read_size(image)
    return is_same_size and looks_like_mask(mask) and not looks_like_mask(image)


def _named_sets(top: Entry) -> Iterator[MaskSet]:
    own_split = when(is_split_name(top.name), top.name)
    found: list[MaskSet] = []
    for split, home in _homes(top):
        has_images = any(is_image_folder_name(each.name) for each in home.folders)
        for child in home.folders:
            if _is_named_for_masks(child, has_images=has_images):
                found += _by_folders(child, child.name, split)
            elif named := split_of_masks(child.name):
                found.append(MaskSet(named, child))
        files = list(filter(is_image_file, home.visible_files))
        # One mask in three files allows for images without masks, but not for a stray name.
        if 3 * len(masks_in(home, needs_ending=True)) >= len(files) > 0:
            is_named = any(is_mask_folder_name(each.name) for each in (home, home.parent))
            found += when(not is_named, [MaskSet(split, home, is_among_images=True)])
    if found:
        yield from found
    elif _is_named_for_masks(top, has_images=False) and not _has_table(top):
        yield from _by_folders(top, top.name)
    elif own_split and is_mask_folder_name(top.parent.name):
        yield MaskSet(own_split, top, top.parent.name)
    elif named := split_of_masks(top.name):
        yield MaskSet(named, top)


def _is_named_for_masks(folder: Entry, *, has_images: bool) -> bool:
    """Whether a folder holds masks by its name. `has_images` is whether images lie beside it."""
    if not is_mask_folder_name(folder.name) or (
        _VAGUE_NAME.fullmatch(folder.name) and not has_images
    ):
        return False
    # It may be a whole dataset, or hold several kinds of annotation.
    inner = (each.name for each in folder.folders)
    return not any(is_image_folder_name(each) or is_mask_folder_name(each) for each in inner)


def _has_table(folder: Entry) -> bool:
    """Whether a folder called "labels" may have that name for a table of its images' labels."""
    return any(re.fullmatch(TABLE_FILE, e) and e not in USUAL_NAMES for e in folder.visible_files)


def _by_folders(folder: Entry, source: str, split: str = "") -> list[MaskSet]:
    """Return a set for each split folder in `folder`, or else one for all of it."""
    splits = [e for e in folder.folders if is_split_name(e.name) or e.name == "train_extra"]
    return [MaskSet(e.name, e, source) for e in splits] or [MaskSet(split, folder, source)]


def _by_lists(masks: MaskSet, top: Entry) -> list[MaskSet]:
    """Divide masks that have no split folders by the dataset's lists of images, if it has any."""
    for path in when(not masks.split, _LIST_FOLDERS):
        folder = top / path if path else top
        stems = [name[: -len(".txt")] for name in folder.visible_files if name.endswith(".txt")]
        stems = [e for e in stems if path or is_split_name(e) or e == "trainval"]
        lists = {e: file for e in stems if (file := folder / f"{e}.txt").read(most=9).strip()}
        if lists:
            return [masks._replace(split=split, listed=file) for split, file in lists.items()]
    return [masks]


def holder_of(masks: MaskSet, top: Entry) -> Entry:
    """Return the dataset's top folder, which lies above `top` if just the masks were opened."""
    if top.name == masks.source or split_of_masks(top.name):
        return top.parent
    return top.parent.parent if masks.source and top.parent.name == masks.source else top


def image_folders(masks: MaskSet, top: Entry, sources: Sources) -> FilesByFolder:
    """Return the folders that may have the images of these masks, each with its image files."""
    split, holder = usual_split_name(masks.split), holder_of(masks, top)

    def may_have_images(name: str) -> bool:
        # The splits of a plain dataset often use the same names.
        is_other_split = (
            split and not masks.listed and is_split_name(name) and usual_split_name(name) != split
        )
        return not (is_other_split or is_mask_folder_name(name) or split_of_masks(name))

    def is_named(folder: Entry) -> bool:
        return bool(is_image_folder_name(folder.name))

    splits = [e for e in holder.folders if is_split_name(e.name) and may_have_images(e.name)]
    # Cityscapes' two archives unpack into a folder each.
    homes = dict.fromkeys(
        [holder, *splits, *sources.roots, *when(is_mask_folder_name(top.name), [top.parent])]
    )
    named = [each for home in homes for each in home.folders if is_named(each)]
    named += filter(None, [masks.images])
    below = [e for each in (*named, *sources.data) for e in each.walk(may_have_images)]
    own = dict(masks.files())
    # Beside its labelIds, Cityscapes has other masks with the same names.
    beside = when(not masks.source.startswith("gt"), list(own))
    folders = dict.fromkeys([*below, *splits, *beside, *when(holder == top, [top])])
    others = (
        (e, [name for name in e.visible_files if name not in own.get(e, ())]) for e in folders
    )
    return with_suffixes(others, IMAGE_SUFFIXES)
