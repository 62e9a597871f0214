"""Telling predicted masks from a dataset of masks, and from its images if they are PNG files."""

from collections.abc import Sequence
from itertools import islice
from os.path import realpath
from pathlib import Path

from ilsvrc_core.datasets.kinds import LOCAL_MASKS
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.archives import archive_type, open_entry
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.masks import looks_like_mask
from ilsvrc_core.formats.mask_folders.names import is_image_folder_name
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.support.errors import InspectorError

_MOST_FOLDERS = 200
_FILES_TO_JUDGE = 3


def predicted_masks_among(paths: Sequence[Path], dataset: Path | None) -> list[Path]:
    """Return those of the dropped `paths` that are masks for the images of a dataset.

    That is the open `dataset`, or another of the paths.
    """
    masks: list[Path] = []
    for path in reversed(paths):
        datasets = (
            e for e in (dataset, *paths) if e and e not in masks and realpath(e) != realpath(path)
        )
        if (names := _png_names(path, of_masks=True)) and any(
            _lists_images(each, names) for each in datasets
        ):
            masks.append(path)
    return masks


def has_images_of(dataset: Path, path: Path) -> bool:
    """Whether a folder or archive has PNG photographs that a dataset of masks lists."""
    names = _png_names(path, of_masks=False)
    return bool(names) and _lists_images(dataset, names)


def _png_names(path: Path, *, of_masks: bool) -> list[str]:
    """Return some names of the PNG masks, or photographs, if a path has hardly any other images."""
    if not path.is_dir() and not archive_type(path):
        return []
    names, image_count, top = [], 0, open_entry(path)
    for folder in islice(top.walk(), _MOST_FOLDERS):
        image_count += sum(map(is_image_file, folder.visible_files))
        files = list(filter(is_mask_file, folder.files))
        # Rendered images may have as few colours as a mask.
        parts = [top.name, *folder.path.removeprefix(top.path).split("/")]
        are_masks = not any(map(is_image_folder_name, parts)) and any(
            looks_like_mask(folder / each) for each in files[:_FILES_TO_JUDGE]
        )
        if are_masks == of_masks:
            names += [f"{folder.name}/{each}" for each in files]
    return names[:: len(names) // 100 + 1] if len(names) > 0.8 * image_count else []


def _lists_images(dataset: Path, names: Sequence[str]) -> bool:
    try:
        root = open_devkit(dataset).of_kind(LOCAL_MASKS)
        splits = [each.dataset for each in root.versions] if root.splits(LOCAL_MASKS) else []
        return any(share_listed(names, each) > 0.5 for each in splits)
    except InspectorError:
        return False
