"""The conventions in which lines of predicted labels are not in the order of the image list."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.diagnosis.convention import (
    Aspect,
    Convention,
    Family,
    families_of,
    whole_numbers,
)
from ilsvrc_core.diagnosis.parameters import RARE, USUAL
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.rows import RankedLabels

_GPU_COUNTS = (*range(2, 65), 96, 128, 256)
_BATCHED_GPU_COUNTS = (2, 3, 4, 6, 8, 16)
_BATCH_SIZES = (4, 8, 10, 16, 20, 24, 25, 32, 48, 50, 64, 96, 100, 125, 128, 200, 250, 256, 512)


def _reordering(
    code: str,
    statement: str,
    image_of_line: Callable[[Ints, RankedLabels, Dataset], Ints],
    line_counts: Callable[[Dataset], tuple[int, ...]] = lambda dataset: (len(dataset.images),),
    value: str = "",
    *,
    carries_over: bool = True,
) -> Convention:
    """Build a convention that assigns the lines to images in another order.

    `image_of_line` maps 0-based line positions to image indices. An index past the end of the image
    list is padding. `line_counts` gives the numbers of lines that the order allows. The other
    arguments become the fields of the `Convention`.
    """

    def needs(rows: RankedLabels, dataset: Dataset) -> str:
        if not rows.in_order:
            return "The lines identify their images, so their order does not matter."
        if rows.answers not in line_counts(dataset):
            return (
                f"That order needs {line_counts(dataset)[0]:,} lines, but the file has "
                f"{rows.answers:,}."
            )
        return ""

    def convert(rows: RankedLabels, dataset: Dataset) -> RankedLabels:
        if needs(rows, dataset):
            return rows
        moved = replace(rows, image=image_of_line(rows.image, rows, dataset), in_order=False)
        return moved.where(moved.image < len(dataset.images))

    cost = RARE if value else USUAL
    return Convention(code, Aspect.IMAGE, statement, convert, value, needs, carries_over, cost)


def _following(order: Callable[[Dataset], Ints]) -> Callable[[Ints, RankedLabels, Dataset], Ints]:
    return lambda lines, _, dataset: order(dataset)[lines]


def _padded_counts(gpus: int) -> Callable[[Dataset], tuple[int, ...]]:
    """Allow for padding: PyTorch's DistributedSampler repeats images to give GPUs equal shares."""
    return lambda dataset: (len(dataset.images), -(-len(dataset.images) // gpus) * gpus)


def _rank_order(gpus: int, batch: int = 0, *, is_truncated: bool = False) -> Convention:
    """Build the order of images that were dealt to GPUs in turn and then joined GPU by GPU.

    With `batch`, the results were joined after each batch of that size. `is_truncated` means that
    the padded results were truncated to the length of the image list, which loses a few images.
    """

    def image_of_line(lines: Ints, rows: RankedLabels, _: Dataset) -> Ints:
        total = -(-rows.answers // gpus) * gpus if is_truncated else rows.answers
        block_size = gpus * batch or total
        block, place = np.divmod(lines.astype(np.int64), block_size)
        # In a short block, the first GPUs have one image more than the others.
        fewer, fuller_gpus = np.divmod(np.minimum(block_size, total - block * block_size), gpus)
        past_fuller = place - fuller_gpus * (fewer + 1)
        gpu, step = np.where(
            past_fuller < 0,
            np.divmod(place, fewer + 1),
            np.divmod(past_fuller + fuller_gpus * fewer, np.maximum(fewer, 1)),
        )
        return block * block_size + step * gpus + gpu

    statement = f"The lines are the results of {gpus} GPUs, one GPU after another"
    statement += when(batch, f" for each batch of {batch}")
    statement += (
        when(is_truncated, ", padded and then truncated to the length of the image list") + "."
    )
    value = str(gpus) + when(batch, f",{batch}") + when(is_truncated, ",cut")
    return _reordering("rank-order", statement, image_of_line, _padded_counts(gpus), value)


def _named_rank_order(value: str) -> Convention:
    numbers = whole_numbers(value.removesuffix(",cut"), (1, 2))
    return _rank_order(*numbers, is_truncated=value.endswith(",cut"))


def _interleaved(shards: int) -> Convention:
    """Build the order that takes one line in turn from each contiguous shard of the image list."""

    def image_of_line(lines: Ints, rows: RankedLabels, _: Dataset) -> Ints:
        (step, shard), (fewer, fuller) = np.divmod(lines, shards), divmod(rows.answers, shards)
        return shard * fewer + np.minimum(shard, fuller) + step

    statement = f"The lines are interleaved from {shards} shards of the image list."
    return _reordering(
        "interleaved-order", statement, image_of_line, _padded_counts(shards), str(shards)
    )


def _without_blacklisted(dataset: Dataset) -> Ints:
    return np.setdiff1d(np.arange(len(dataset.images)), dataset.load(BLACKLIST).image)


def class_folder_order(dataset: Dataset) -> Ints:
    """Return the image indices grouped by class, with the classes sorted as their folders are."""
    return np.argsort(
        np.argsort(dataset.classes.sorted_by_key)[dataset.load(GT_LABELS)], kind="stable"
    )


_TEXT_ORDERS: dict[str, tuple[str, Callable[[Dataset], Ints]]] = {
    "names": ("names", lambda dataset: np.argsort(dataset.images.names)),
    "1": ("numbers from 1", lambda dataset: np.argsort(dataset.images.indices.astype(str))),
    "0": ("numbers from 0", lambda dataset: np.argsort((dataset.images.indices - 1).astype(str))),
}


def _text_order(value: str) -> Convention:
    value = value or "names"
    if value not in _TEXT_ORDERS:
        raise ValueError(value)
    what, order = _TEXT_ORDERS[value]
    statement = f"The lines follow the images' {what} sorted as text, with 10 before 2."
    return _reordering("text-order", statement, _following(order), value=value)


_FIXED_ORDERS = (
    _reordering(
        "blacklist-skipped",
        "The blacklisted images were left out. They still need lines, or all later lines are "
        "shifted.",
        _following(_without_blacklisted),
        lambda dataset: (len(dataset.images) - len(dataset.load(BLACKLIST).image),),
        carries_over=False,
    ),
    _reordering(
        "class-folder-order",
        "The lines are ordered by class folder, as ImageFolder loads the images.",
        _following(class_folder_order),
        lambda dataset: (len(dataset.images) * dataset.has_public_gt,),
        carries_over=False,
    ),
    _reordering(
        "reversed-order",
        "The lines are in the reverse order of the image list.",
        lambda lines, rows, _: rows.answers - 1 - lines,
    ),
)

LINE_ORDER_FAMILIES: dict[str, Family] = {
    **families_of(*_FIXED_ORDERS),
    "text-order": Family(_text_order, "names", ", text-order=1 or text-order=0"),
    "rank-order": Family(
        _named_rank_order, "4", " for four GPUs, rank-order=4,32 per batch, or rank-order=4,cut"
    ),
    "interleaved-order": Family(lambda value: _interleaved(*whole_numbers(value, (1,))), "4"),
}


def possible_line_orders(rows: RankedLabels, dataset: Dataset) -> Iterator[Convention]:
    """Return the other line orders that a file of this length could have, most common first."""
    few = rows.answers // 2
    orders = [
        *_FIXED_ORDERS,
        *map(_text_order, _TEXT_ORDERS),
        *(_rank_order(gpus) for gpus in _GPU_COUNTS if gpus <= few),
        *(_rank_order(g, is_truncated=True) for g in _GPU_COUNTS if g <= few and rows.answers % g),
        *(_interleaved(shards) for shards in _GPU_COUNTS if shards <= few),
        *(
            _rank_order(gpus, batch)
            for gpus in _BATCHED_GPU_COUNTS
            for batch in _BATCH_SIZES
            if gpus * batch < rows.answers
        ),
    ]
    return (each for each in orders if not each.needs(rows, dataset))
