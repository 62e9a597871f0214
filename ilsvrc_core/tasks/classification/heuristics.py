"""Telling how the labels of a cls or loc file are numbered, without its truth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_orders import infer_class_order_without_gt, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint, ambiguity
from ilsvrc_core.diagnosis.statistics import CONVINCING, minus_log_p, spread_sample
from ilsvrc_core.support.arrays import NONE, Ints, in_any, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.conventions import label_conventions
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels

_SAMPLE_ROWS = 5000
_NEAR_PLACES = 10
_FEWEST_CLASSES = 300
_ENOUGH_PAIRS = 200


def infer_label_order_without_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    """A model's five guesses are kindred classes, which stand together in WNID order."""
    sample = written.take(spread_sample(len(written), _SAMPLE_ROWS))
    classes, place_of = dataset.classes, np.argsort(dataset.classes.sorted_by_key)

    def relatedness(position: Ints) -> float:
        """The share of later guesses that are near the first in WNID order."""
        place, is_class = place_of[position], sample.given & (position != NONE)
        is_pair = (is_class & is_class[:, :1] & (place != place[:, :1]))[:, 1:]
        if not classes.has_wnids or len(classes) < _FEWEST_CLASSES or is_pair.sum() < _ENOUGH_PAIRS:
            return 0.0
        near = share((np.abs(place - place[:, :1])[:, 1:] <= _NEAR_PLACES)[is_pair])
        # No model keeps so close, or to so few first guesses: those are fillers like 1 2 3 4 5.
        return near if near < 0.7 and len(np.unique(place[:, 0])) >= 20 else 0.0

    numbers, counts = np.unique(written.label[written.given], return_counts=True)

    def misfits(chain: Chain) -> int:
        ids = convert_all(replace(sample, label=numbers), chain, dataset).label
        return int(counts[~classes.are_known(ids)].sum())

    evidence = infer_class_order_without_gt(
        label_numberings(sample, sample.given, label_conventions(sample), dataset),
        relatedness,
        max(0.04, 1.5 / np.sqrt(len(sample))),
        "the class order: each image's guesses are related classes",
        misfits,
        int(counts.sum()),
    )
    if not evidence.codes and not evidence.settled and not dataset.has_public_gt:
        evidence += _weigh_companions(sample, dataset, relatedness, len(written))
    unverified = when(written.in_order, ("that the lines follow the list's order",))
    return evidence + Evidence(unverified=unverified)


def _weigh_companions(
    sample: RankedLabels, dataset: Dataset, relatedness: Callable[[Ints], float], row_count: int
) -> Evidence:
    """A doubt, if classes keep their companions, as in a real model, but these are not kindred."""
    classes = dataset.classes
    position = classes.positions(sample.label)
    position = position[(position[:, :2] != NONE).all(axis=1) & (sample.count > 1)]
    if not classes.has_wnids or len(classes) < _FEWEST_CLASSES or len(position) < _SAMPLE_ROWS / 5:
        return Evidence()
    position = position[np.argsort(position[:, 0])]
    ours, next_ones = position[:-1], position[1:]
    is_same_first = ours[:, 0] == next_ones[:, 0]
    recurs = in_any(next_ones[is_same_first, 1:] == ours[is_same_first, 1:2])
    # Fillers recur every time.
    is_model = (
        share(recurs) < 0.95
        and minus_log_p(recurs.sum(), len(recurs), TOP_K / len(classes)) >= CONVINCING
    )
    if not is_model or not 0 < relatedness(classes.positions(sample.label)) < 0.05:
        return Evidence()
    message = "The same classes keep being guessed together, but by these ids they are not related."
    return ambiguity("suspect-class-order", message, row_count)


def lines_might_be_test(
    written: RankedLabels, on_val: Evidence, val: Dataset, test: Dataset
) -> SplitHint:
    """Whether lines that the validation truth does not bear out are those of a test run."""
    lines, val_length = written.answers, len(val.images)
    if not written.in_order or lines > len(test.images):
        return SplitHint.NO
    # A few lines too many are stray ones.
    if lines > 1.01 * val_length + 2:
        return SplitHint.YES
    if not on_val.is_at_chance:
        return SplitHint.NO
    if lines == val_length:
        return SplitHint.PERHAPS if lines == len(test.images) else SplitHint.NO
    # A real model does not score at chance, so one whose guesses look real has run on other images.
    is_real_model = Aspect.LABEL in infer_label_order_without_gt(written, test).settled
    return SplitHint.YES if is_real_model and lines < 0.99 * val_length else SplitHint.NO
