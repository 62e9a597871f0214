"""Inferring how image indices and class ids are written, without the ground truth."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_orders import infer_class_order_without_gt, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint, ambiguity
from ilsvrc_core.diagnosis.gaps import empty_stretches, stretch_minus_log_p
from ilsvrc_core.diagnosis.gt_index import validation_gt
from ilsvrc_core.diagnosis.parameters import (
    COLLAPSE,
    CONVINCING,
    FEW_ROWS,
    MOSTLY,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.selector import Agreement
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import NONE, Floats, Ints, share
from ilsvrc_core.tasks.detection import image_numbering as numbering
from ilsvrc_core.tasks.detection.conventions import label_conventions, pool_of
from ilsvrc_core.tasks.detection.id_columns import id_columns_without_gt


def infer_ids_without_gt(written: WrittenBoxes, pool: WrittenBoxes, dataset: Dataset) -> Evidence:
    """Infer the id columns and the numbering of images and classes. `pool` samples `written`."""
    choices = id_columns_without_gt(pool.take(spread_sample(len(pool), SAMPLE_ROWS)), dataset)
    choices = [] if numbering.starts_again(written, dataset) else choices
    if len(choices) > 1:
        message = (
            "The first two columns are not image indices and class ids, and several other "
            "columns could be."
        )
        return ambiguity("ids-unclear", message, len(written), [(each,) for each in choices[:6]])
    evidence = Evidence(tuple(choices), unverified=("that the indices belong to the right images",))
    written, pool = (convert_all(rows, choices, dataset) for rows in (written, pool))
    unlisted = share(pool.image_positions(dataset.images) == NONE)
    if numbering.could_count_videos(written, dataset) and len(np.unique(pool.image)) >= FEW_ROWS:
        evidence += Evidence((numbering.INDEX_PER_VIDEO,))
    elif numbering.starts_again(written, dataset):
        evidence += Evidence((numbering.FRAMES_PER_VIDEO,))
    elif dataset.images.indices.min() == 1 and numbering.counts_from_zero(written, dataset):
        evidence += Evidence((numbering.INDEX_FROM_ZERO,))
    elif unlisted > STRAY_SHARE and numbering.are_name_numbers(pool, dataset):
        evidence += Evidence((numbering.NAME_NUMBERS,))
    elif unlisted > STRAY_SHARE and len(pool) >= FEW_ROWS and not dataset.images.has_own_ids:
        message = (
            f"{unlisted:.0%} of the indices are not in the image list, so they seem to number "
            "something else."
        )
        return ambiguity("ids-unclear", message, len(written))
    return evidence + _infer_class_order(written, pool, dataset)


def _infer_class_order(written: WrittenBoxes, pool: WrittenBoxes, dataset: Dataset) -> Evidence:
    gt, class_count = validation_gt(dataset), len(dataset.classes)
    gt_counts = np.bincount([] if gt is None else gt.label, minlength=class_count)

    def similarity(positions: Ints) -> Agreement:
        """Measure how nearly each predicted class has its validation rank by frequency."""
        counts = np.bincount(positions[positions != NONE], minlength=class_count)
        ranks, gt_ranks = (_rank_shares(each) for each in (counts, gt_counts))
        # A class agrees if it is within a quarter of the ranking.
        values, by_chance = (
            np.where(counts > 0, np.clip(1 - 4 * abs(ranks - each), 0, 1), np.nan)
            for each in (gt_ranks, gt_ranks[spread_sample(class_count, SHORTLIST_ROWS), None])
        )
        return Agreement(values, float(np.nansum(by_chance) / max(np.isfinite(by_chance).sum(), 1)))

    is_small = (
        written.label.dtype.kind == "i" and 0 <= written.label.min() <= written.label.max() < 1e5
    )
    if is_small:
        counts = np.bincount(written.label)
        numbers = np.arange(len(counts))
    else:
        numbers, counts = np.unique(written.label, return_counts=True)

    def misfits(chain: Chain) -> int:
        ids = convert_all(replace(pool, label=numbers), chain, dataset).label
        return int(counts[dataset.classes.positions(ids) == NONE].sum())

    numberings = label_numberings(
        pool, np.ones(len(pool), bool), label_conventions(dataset), dataset
    )
    measured = "the class frequencies follow those of the validation ground truth"
    evidence = infer_class_order_without_gt(numberings, similarity, measured, misfits, len(written))
    if evidence.codes or evidence.settled or dataset.has_public_gt:
        return evidence
    # A real model's class frequencies are as uneven as the ground truth's. Only then do they say
    # anything about the class order.
    positions = numberings[0][1]
    predicted = np.bincount(positions[positions != NONE], minlength=class_count)
    is_uneven = all(
        e.max() > COLLAPSE * e.mean() and share(e > 0) > MOSTLY for e in (predicted, gt_counts)
    )
    if is_uneven and similarity(positions).is_at_chance:
        message = (
            "A few classes are predicted far more often than the rest, but they are not the most "
            "common classes in the validation ground truth."
        )
        return evidence + ambiguity("suspect-class-order", message, len(written))
    return evidence


def _rank_shares(counts: Ints) -> Floats:
    """Return each count's rank among all, from 0 to 1. Equal counts share their mean rank."""
    ordered = np.sort(counts)
    below, up_to = np.searchsorted(ordered, counts), np.searchsorted(ordered, counts, "right")
    return (below + up_to) / (2 * len(counts))


def indices_might_be_test(
    written: WrittenBoxes, on_val: Evidence, val: Dataset, test: Dataset
) -> SplitHint:
    """Whether rows that do not fit the validation split cover a part of the test split."""
    if any(each.aspect is Aspect.IMAGE and each.needs(written, val) for each in on_val.conventions):
        return SplitHint.NO
    rows = convert_all(written, on_val.conventions, val)
    in_val, in_test = (rows.image_positions(each.images) for each in (val, test))
    only_in_test = np.unique(in_test[(in_val == NONE) & (in_test != NONE)])
    if len(only_in_test) >= (3 if on_val.is_at_chance else FEW_ROWS):
        return SplitHint.YES
    covered = np.bincount(in_val[in_val != NONE], minlength=len(val.images)) > 0
    if not on_val.is_at_chance or len(rows) < SHORTLIST_ROWS or covered[-1]:
        return SplitHint.NO
    starts, ends = empty_stretches(covered)
    start = int(starts[ends.argmax()])
    is_short = val.images.is_video and start > 0.98 * len(covered)
    if is_short or stretch_minus_log_p(covered, start, len(covered)) < CONVINCING:
        return SplitHint.NO
    # A real model does not score at chance, so one whose classes look real has run on other images.
    is_real_model = Aspect.LABEL in _infer_class_order(rows, pool_of(rows), test).settled
    return SplitHint.YES if is_real_model else SplitHint.PERHAPS
