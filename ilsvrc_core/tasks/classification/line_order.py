"""Lines of a cls or loc file that follow another order than the list's, or fall out of step."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.diagnosis.convention import (
    Aspect,
    Convention,
    Family,
    whole_numbers,
    without_parameter,
)
from ilsvrc_core.diagnosis.statistics import CONVINCING, best_stretch, find_collapse, group_means
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.tasks.classification.rows import RankedLabels
from ilsvrc_core.validation.findings import Finding

# A stretch that is out of step has next to no hits where it stands, so one ends it quickly.
_COST_OF_A_HIT_IN_PLACE = 4.0
_ABOVE_CHANCE = 3
_CLEAR_ACCURACY = 0.2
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
    """`image_of_line` maps places in the file, from 0, to images. Past the list is padding."""

    def needs(rows: RankedLabels, dataset: Dataset) -> str:
        if not rows.in_order:
            return "The lines name their images, so their order does not matter."
        if rows.answers not in line_counts(dataset):
            return (
                f"That order has {line_counts(dataset)[0]:,} lines, and the file {rows.answers:,}."
            )
        return ""

    def convert(rows: RankedLabels, dataset: Dataset) -> RankedLabels:
        if needs(rows, dataset):
            return rows
        moved = replace(rows, image=image_of_line(rows.image, rows, dataset), in_order=False)
        return moved.where(moved.image < len(dataset.images))

    return Convention(code, Aspect.IMAGE, statement, convert, value, needs, carries_over)


def _following(order: Callable[[Dataset], Ints]) -> Callable[[Ints, RankedLabels, Dataset], Ints]:
    return lambda lines, _, dataset: order(dataset)[lines]


def _padded_counts(gpus: int) -> Callable[[Dataset], tuple[int, ...]]:
    """PyTorch's DistributedSampler repeats the first images, so that all GPUs get as many."""
    return lambda dataset: (len(dataset.images), -(-len(dataset.images) // gpus) * gpus)


def _rank_order(gpus: int, batch: int = 0, *, is_cut: bool = False) -> Convention:
    """Images were dealt round the GPUs, and the results joined GPU by GPU, perhaps per batch.

    `is_cut` says that the padded results were then cut to the list's length, which loses a few.
    """

    def image_of_line(lines: Ints, rows: RankedLabels, _: Dataset) -> Ints:
        total = -(-rows.answers // gpus) * gpus if is_cut else rows.answers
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
    statement += when(is_cut, ", padded and then cut to the list's length") + "."
    value = str(gpus) + when(batch, f",{batch}") + when(is_cut, ",cut")
    return _reordering("rank-order", statement, image_of_line, _padded_counts(gpus), value)


def _named_rank_order(value: str) -> Convention:
    example = "rank-order=4 for four GPUs, rank-order=4,32 per batch, or rank-order=4,cut"
    numbers = whole_numbers(value.removesuffix(",cut"), (1, 2), example)
    return _rank_order(*numbers, is_cut=value.endswith(",cut"))


def _interleaved(shards: int) -> Convention:
    """The list was cut into parts, and the results joined a line from each in turn."""

    def image_of_line(lines: Ints, rows: RankedLabels, _: Dataset) -> Ints:
        (step, shard), (fewer, fuller) = np.divmod(lines, shards), divmod(rows.answers, shards)
        return shard * fewer + np.minimum(shard, fuller) + step

    statement = f"The lines come in turn from {shards} parts of the list."
    return _reordering(
        "interleaved-order", statement, image_of_line, _padded_counts(shards), str(shards)
    )


def _without_blacklisted(dataset: Dataset) -> Ints:
    return np.setdiff1d(np.arange(len(dataset.images)), dataset.load(BLACKLIST).image)


def _class_folder_order(dataset: Dataset) -> Ints:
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
        raise ValueError("text-order=names, text-order=1 or text-order=0")
    what, order = _TEXT_ORDERS[value]
    statement = f"The lines follow the images' {what} sorted as text, with 10 before 2."
    return _reordering("text-order", statement, _following(order), value=value)


_FIXED_ORDERS = (
    _reordering(
        "blacklist-skipped",
        "The blacklisted images were left out. They still need lines, to keep the rest in step.",
        _following(_without_blacklisted),
        lambda dataset: (len(dataset.images) - len(dataset.load(BLACKLIST).image),),
        carries_over=False,
    ),
    _reordering(
        "class-folder-order",
        "The lines go through the images class folder by class folder, as ImageFolder does.",
        _following(_class_folder_order),
        lambda dataset: (len(dataset.images) * dataset.has_public_gt,),
        carries_over=False,
    ),
    _reordering(
        "reversed-order",
        "The lines go through the list backwards.",
        lambda lines, rows, _: rows.answers - 1 - lines,
    ),
)

LINE_ORDER_FAMILIES: dict[str, Family] = {
    **without_parameter(*_FIXED_ORDERS),
    "text-order": _text_order,
    "rank-order": _named_rank_order,
    "interleaved-order": lambda value: _interleaved(
        *whole_numbers(value, (1,), "interleaved-order=4")
    ),
}


def possible_line_orders(rows: RankedLabels, dataset: Dataset) -> Iterator[Convention]:
    """Every other order that a file of so many lines could have, the commonest first."""
    few = rows.answers // 2
    orders = [
        *_FIXED_ORDERS,
        *map(_text_order, _TEXT_ORDERS),
        *(_rank_order(gpus) for gpus in _GPU_COUNTS if gpus <= few),
        *(_rank_order(g, is_cut=True) for g in _GPU_COUNTS if g <= few and rows.answers % g),
        *(_interleaved(shards) for shards in _GPU_COUNTS if shards <= few),
        *(
            _rank_order(gpus, batch)
            for gpus in _BATCHED_GPU_COUNTS
            for batch in _BATCH_SIZES
            if gpus * batch < rows.answers
        ),
    ]
    return (each for each in orders if not each.needs(rows, dataset))


def find_lines_out_of_step(rows: RankedLabels, dataset: Dataset) -> Finding | None:
    """A stretch of lines that answer images a few places away."""
    labels, top1 = dataset.load(GT_LABELS), dataset.classes.positions(rows.label[:, 0])

    def hits(shift: int) -> Flags:
        image = rows.image + shift
        listed = (image >= 0) & (image < len(labels))
        return listed & (top1 == labels[np.where(listed, image, 0)])

    here, lacking = hits(0), len(labels) - rows.answers
    chance = min(float(np.square(np.bincount(labels) / len(labels)).sum()), 0.99)
    # A wrong number of lines is already half of the proof.
    needed = (CONVINCING + math.log(len(rows))) / (4 if lacking else 1)
    stretches = []
    for shift in {-3, -2, -1, 1, 2, 3, lacking} - {0}:
        there = hits(shift)
        start, end = best_stretch(there - _COST_OF_A_HIT_IN_PLACE * here - _ABOVE_CHANCE * chance)
        fitting = there[start:end] & ~here[start:end]
        is_long = fitting.sum() > min(20, len(rows) / 3)
        if (
            is_long
            and fitting.sum() * -math.log(chance) >= needed
            and fitting.mean() > _CLEAR_ACCURACY
        ):
            stretches.append((start, end, shift))
    if not stretches:
        return None
    start, end, shift = min(stretches)
    where = f"{counted(abs(shift), 'place')} {'later' if shift > 0 else 'earlier'} in the list"
    message = (
        f"From about line {rows.line[start]:,}, accuracy collapses to "
        f"{here[start:end].mean():.1%}: the lines answer images {where}."
    )
    return Finding("lines-shifted", message, end - start, rows.line[start:end])


def find_disorder(rows: RankedLabels, hits: Flags, gt_labels: Ints) -> Finding | None:
    """Lines that are right only in some stretch of the file, or only at regular places."""
    collapse = find_collapse(hits)
    # In a file that is sorted by class, a few hard classes are a collapse too.
    if collapse and len(np.unique(gt_labels[collapse.start : collapse.end])) >= 10:
        lines = rows.line[collapse.start : collapse.end]
        message = (
            f"Top-1 accuracy is {collapse.inside:.1%} from line {lines[0]:,} to line "
            f"{lines[-1]:,}, and {collapse.elsewhere:.1%} elsewhere. Are those lines out of order?"
        )
        return Finding("accuracy-collapse", message, len(lines), lines)
    if hits.sum() < 20 or hits.mean() >= 0.5:
        return None
    # An order that is almost the list's leaves some lines in place, at regular distances. What is
    # due to easy and hard classes is taken out first, since a list may be sorted by class.
    residuals = hits - group_means(hits, gt_labels)[gt_labels]
    power = np.square(np.abs(np.fft.rfft(residuals)))[1:]
    if power.max() <= power.mean() * (CONVINCING + math.log(len(power))):
        return None
    message = (
        f"The {hits.mean():.1%} of the lines that are right stand together or at regular places, "
        "as if only they were in the list's order."
    )
    return Finding("accuracy-collapse", message, len(rows))
