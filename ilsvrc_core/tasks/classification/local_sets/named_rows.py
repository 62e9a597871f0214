"""Finding the images that rows name, also where a file name occurs in several class folders."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.parts import FOLDER_NAMES, GT_LABELS, LEFT_OUT, SPLIT_FOLDER
from ilsvrc_core.diagnosis.parameters import LIKELY
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.files.splits import splits_in
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.columns import Column, PredictionColumns, Words
from ilsvrc_core.support.arrays import NONE, Flags, Ints, first_of_runs, take_or
from ilsvrc_core.tasks.classification.local_sets.row_orders import RowOrder, loader_orders
from ilsvrc_core.validation.findings import Findings, RowFlagger


def _are_of_other_split(paths: Words, image: Ints, dataset: Dataset) -> Flags:
    """Flag paths such as test/cat/1.jpg if the file also has the dataset's own val/cat/1.jpg."""
    if np.bincount(image).max() < 2:
        return np.zeros(len(image), bool)
    folder = dataset.load(SPLIT_FOLDER)
    is_own = paths.translate(lambda path: folder in path.replace("\\", "/").split("/")[:-1]) > 0
    return ~is_own & np.isin(image, image[is_own])


class NamedRows(NamedTuple):
    """The images that the names in a file's first column refer to."""

    image: Ints
    """(rows,): the image index, or NONE if the name is unknown or fits several images."""
    group: Ints
    """(rows,): the first image with the row's base name if several share it, else NONE."""
    group_of_image: Ints
    """(images,): the index of the first image that has the same base name."""

    @classmethod
    def of(cls, names: Column, dataset: Dataset) -> "NamedRows":
        """Look up a column of image names. If a name includes a class folder, that must match."""
        images, words = dataset.images, names.words
        assert words is not None
        image = names.translated(images.position_of, np.int32(NONE))
        if (image != NONE).all():
            image[words.rows[_are_of_other_split(words, image[words.rows], dataset)]] = NONE
            return cls(image, np.full_like(image, NONE), np.arange(len(images)))
        bases, folders = list(map(key_of, images.names)), set(dataset.load(FOLDER_NAMES))
        first = {base: at for at, base in reversed(list(enumerate(bases)))}
        group_of_image = np.array([first[base] for base in bases], np.int32)

        def by_base_name(name: str) -> int:
            has_folder = key_of(name, 2).rpartition("/")[0] in folders
            return NONE if has_folder else first.get(key_of(name), NONE)

        group = names.translated(by_base_name, np.int32(NONE))
        is_shared = (image == NONE) & (take_or(np.bincount(group_of_image), group, 0) > 1)
        image = np.where((image == NONE) & ~is_shared, group, image)
        return cls(image, np.where(is_shared, group, NONE), group_of_image)

    def joins(self, dataset: Dataset) -> Iterator[RowOrder]:
        """Yield the ways to assign rows with a shared base name to images, by data loader order."""
        rows, gt = np.flatnonzero(self.group != NONE), dataset.load(GT_LABELS)
        rows = rows[np.argsort(self.group[rows], kind="stable")]
        group = self.group[rows]
        turn = np.arange(len(rows)) - np.searchsorted(group, group)
        sizes = np.bincount(self.group_of_image)
        if (turn >= sizes[group]).any():
            return
        for name, title, order, _ in loader_orders(dataset)[:-1]:
            members = order[np.argsort(self.group_of_image[order], kind="stable")]
            image = self.image.copy()
            image[rows] = members[np.searchsorted(self.group_of_image[members], group) + turn]
            placed = image[image != NONE]
            # Any order within a folder is accepted, but no folder may be skipped or left
            # incomplete.
            is_by_folder = np.array_equal(gt[placed], gt[order[: len(placed)]])
            is_by_name = len(placed) == len(order) and (
                first_of_runs(self.group_of_image[placed]).sum() == np.count_nonzero(sizes)
            )
            if is_by_folder or is_by_name:
                yield RowOrder(name, f"file names, and then {title}", image)

    def beats_chance(self, image: Ints, top1: Ints, dataset: Dataset) -> bool:
        """Return whether the (rows,) assignment `image` beats shuffling rows that share a name."""
        rows, gt = self.group != NONE, dataset.load(GT_LABELS)
        hits, class_count = top1[rows] == gt[image[rows]], len(dataset.classes)
        gt_keys = pair_keys(self.group_of_image, gt, class_count)
        is_possible = np.isin(pair_keys(self.group, top1, class_count)[rows], gt_keys)
        chance = float((is_possible / np.bincount(self.group_of_image)[self.group[rows]]).mean())
        return bool(hits.all()) or minus_log_p(hits.sum(), len(hits), chance) >= LIKELY


def flag_names(
    table: PredictionColumns, image: Ints, is_shared: Flags, dataset: Dataset, findings: Findings
) -> None:
    """Report the rows whose (rows,) `image` is NONE, and paths that lie in another split."""
    flagger, is_lost = RowFlagger(findings, table.line), image == NONE
    if left_out := set(map(key_of, dataset.load(LEFT_OUT))):
        # The dataset lists these images, and itself says why they are not scored.
        is_lost &= ~table.columns[0].translated(lambda name: key_of(name) in left_out, False)
    message = (
        "(gives|give) only a base name that occurs in several folders. Matching by row order "
        "does not fit the ground truth."
    )
    flagger.flag("ambiguous-image", is_lost & is_shared, message, 0)
    # Predictions for all of ImageNet also cover a dataset that is a subset of it.
    is_whole = np.count_nonzero(np.bincount(image[image != NONE])) == len(dataset.images)
    code = "other-images" if is_whole else "unknown-image"
    flagger.flag(code, is_lost & ~is_shared, "(names|name) an image that is not in the dataset.", 0)
    split = dataset.load(SPLIT_FOLDER)
    named = {"".join(key_of(path, 3).split("/")[:-2]) for path in table.leading_names()}
    if len(named) == 1 and splits_in(other := named.pop()) and splits_in(split):
        message = f"(gives|give) a path in {other}, but the dataset is {split}."
        flagger.flag(
            "other-images", (image != NONE) & (splits_in(other) != splits_in(split)), message, 0
        )
