"""Telling predicted masks from a dataset of masks, which may look just the same."""

from collections.abc import Sequence
from itertools import islice
from os.path import realpath
from pathlib import Path

from ilsvrc_core.datasets.kinds import LOCAL_MASKS
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.archives import open_entry
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.masks import looks_like_mask
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.support.errors import InspectorError

_MOST_FOLDERS = 200


def predicted_masks_among(paths: Sequence[Path], dataset: Path | None) -> list[Path]:
    """Return those of the dropped `paths` that are masks for the images of a dataset.

    That is the open `dataset`, or another of the paths.
    """
    masks: list[Path] = []
    for path in reversed(paths):
        datasets = (
            e for e in (dataset, *paths) if e and e not in masks and realpath(e) != realpath(path)
        )
        if (names := _mask_names(path)) and any(_lists_images(each, names) for each in datasets):
            masks.append(path)
    return masks


def _mask_names(path: Path) -> list[str]:
    """Return the names of the masks in a folder or archive, or none if it also has photographs."""
    folders = islice(open_entry(path).walk(), _MOST_FOLDERS)
    images = [
        (e, names) for e in folders if (names := list(filter(is_image_file, e.visible_files)))
    ]
    masks = [
        (e, names)
        for e, names in images
        if is_mask_file(names[0]) and looks_like_mask(e / names[0])
    ]
    names = [f"{folder.name}/{name}" for folder, files in masks for name in files]
    is_mostly_masks = len(names) > 0.8 * sum(len(files) for _, files in images)
    return names[:: len(names) // 100 + 1] if is_mostly_masks else []


def _lists_images(dataset: Path, names: Sequence[str]) -> bool:
    try:
        root = open_devkit(dataset).of_kind(LOCAL_MASKS)
        splits = [each.dataset for each in root.versions] if root.splits(LOCAL_MASKS) else []
        return any(share_listed(names, each) > 0.5 for each in splits)
    except InspectorError:
        return False
