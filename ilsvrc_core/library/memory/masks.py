"""Segmentation masks, and a model's masks or its scores for each pixel."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.kinds import LOCAL_MASKS
from ilsvrc_core.datasets.parts import GT_MASKS, MASK_CODING
from ilsvrc_core.exports.datasets.file_tree import safe_name
from ilsvrc_core.files.masks import WHITE, MaskArrays, StoredPixels, as_mask_values
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.in_memory import DatasetInMemory, images_from_zero
from ilsvrc_core.formats.mask_folders.class_list import ListedClass
from ilsvrc_core.formats.mask_folders.coding import Declared, coding_of
from ilsvrc_core.formats.mask_folders.survey import Survey
from ilsvrc_core.library.memory.kind import About, AsGiven, Joined, MemoryKind
from ilsvrc_core.metrics.pixels import count_pairs
from ilsvrc_core.predictions.arrays import as_column, as_whole_numbers, of_columns
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.predictions.columns import Column, ColumnName
from ilsvrc_core.predictions.masks import CountedMask, MaskInMemory
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.parallel import thread_map

_Masks = list[Any]
"""A (height, width) array or a `CountedMask` for each image."""


def _masks_in(what: str, given: Any, *, takes_scores: bool) -> list[Array]:
    masks = []
    for each in given if isinstance(given, list | tuple) else as_array(what, given):
        mask = as_array(what, each)
        if mask.ndim == 3 and len(mask) == 1:
            mask = mask[0]
        elif mask.ndim == 3 and takes_scores and mask.dtype.kind == "f":
            if len(mask) > min(mask.shape[1:]) and len(mask) > mask.shape[2] < mask.shape[1]:
                raise InspectorError(f"{what} seem to have their classes last. Take the argmax.")
            mask = mask.argmax(axis=0)
        mask = as_whole_numbers(mask)
        if mask.ndim != 2 or mask.dtype.kind not in "iu" or not mask.size:
            raise InspectorError(
                f"{what} must be whole numbers of shape (height, width) for each image, and one is "
                f"{mask.dtype} of shape {mask.shape}. Threshold a probability first."
            )
        masks.append(mask)
    return masks


def _values_in(masks: Sequence[Any], side: int) -> set[int]:
    """Return the values that occur. `side` is 0 for the ground truth, and 1 for predictions."""

    def distinct(mask: Any) -> Array:
        return mask.pairs[side] if isinstance(mask, CountedMask) else StoredPixels(mask).distinct()

    return set(np.unique(np.concatenate(list(map(distinct, masks)))).tolist())


def _own_copy(mask: Array) -> Array:
    return mask.copy() if mask.dtype == np.uint8 else as_mask_values(mask)


def _has_negative(mask: Any) -> bool:
    """Whether a mask marks ignored pixels as PyTorch does. They become WHITE when it is read."""
    if isinstance(mask, CountedMask):
        return mask.gt_has_negative
    return bool(mask.dtype.kind == "i" and mask.min() < 0)


def save_masks(folder: Path, keys: Iterable[str], contents: Iterable[bytes]) -> None:
    """Write PNG files into a folder. A key, which is the user's, never leads out of it."""
    for key, content in zip(keys, contents, strict=True):
        path = folder.joinpath(*map(safe_name, f"{key}.png".split("/")))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _compact(batches: Sequence[_Masks]) -> _Masks:
    masks = [mask for each in batches for mask in each]
    return masks if isinstance(masks[0], CountedMask) else list(thread_map(_own_copy, masks))


class MasksInMemory(MemoryKind[_Masks, _Masks]):
    """A mask holds class ids. 255 and negative values are ignored in the ground truth."""

    noun = "masks"

    def read_gt(self, given: Any) -> tuple[_Masks, int]:
        masks = _masks_in("The ground-truth masks", given, takes_scores=False)
        return masks, len(masks)

    def read_predictions(self, given: Any) -> tuple[_Masks, int] | None:
        if isinstance(given, str | os.PathLike | Mapping):
            return None
        masks = _masks_in("The predicted masks", given, takes_scores=True)
        return masks, len(masks)

    def reduced(self, gt: _Masks, predicted: _Masks) -> tuple[_Masks, _Masks]:
        counted = []
        for expected, mask in zip(gt, predicted, strict=True):
            if mask.shape != expected.shape:
                raise InspectorError(
                    f"A predicted mask has the shape {mask.shape}, but its ground truth has "
                    f"{expected.shape}. Resize the prediction first."
                )
            pairs = count_pairs(expected, mask)
            has_negative = pairs[0][-1] >= WHITE and _has_negative(expected)
            counted.append(CountedMask("", mask.shape[::-1], pairs, has_negative))
        return counted, counted

    def joined(
        self, gt: Sequence[_Masks], runs: Sequence[list[_Masks] | AsGiven], about: About
    ) -> Joined:
        masks, images = _compact(gt), images_from_zero(about.names)
        whole = [run if isinstance(run, AsGiven) else _compact(run) for run in runs]
        values, ignored = _values_in(masks, 0), list(about.ignored)
        if WHITE in values and any(_has_negative(mask) for each in gt for mask in each):
            ignored.append(str(WHITE))
        # Where white is the foreground, a predicted 1 is no class of its own.
        if WHITE not in values or values - {0, WHITE} or ignored:
            predicted = (_values_in(each, 1) for each in whole if not isinstance(each, AsGiven))
            values |= set().union(*predicted) - {WHITE}
        listed = [ListedClass(name, id_) for id_, name in sorted(about.class_names.items())]
        coding = coding_of(
            Declared(listed),
            ",".join(ignored),
            lambda: Survey(sorted(values), [], has_one_beside_white=True),
        )
        folder = Entry(MaskArrays(masks), "")
        files = FileIndex(images, [(folder, folder.files)], matches_list_order=True)
        parts: dict[Any, Any] = {GT_MASKS: files, MASK_CODING: coding}
        dataset = DatasetInMemory(LOCAL_MASKS, images, coding.classes, about.sources, parts)
        given = [e.predictions if isinstance(e, AsGiven) else _as_columns(e) for e in whole]
        return Joined(dataset, given, "parsing")

    def save(self, dataset: Dataset, folder: Path) -> list[str]:
        files, coding = dataset.load(GT_MASKS), dataset.load(MASK_CODING)
        ((store, names),) = files.folders
        save_masks(folder / "masks", dataset.images.keys, ((store / e).read() for e in names))
        pairs = zip(coding.classes.ids.tolist(), coding.classes.names, strict=True)
        write_text(folder / "classes.txt", "".join(f"{id_} {name}\n" for id_, name in pairs))
        ignored = [each for each in coding.ignored if not (coding.is_binary and each == WHITE)]
        return [str(folder), *([f"--ignore={','.join(map(str, ignored))}"] if ignored else [])]


def _as_columns(masks: _Masks) -> Any:
    sources = (e if isinstance(e, CountedMask) else MaskInMemory("", e) for e in masks)
    column = Column(np.fromiter(sources, object, len(masks)), ColumnName.MASK)
    return of_columns([as_column(ColumnName.IMAGE, np.arange(len(masks))), column])
