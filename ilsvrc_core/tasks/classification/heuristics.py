"""Heuristics that infer the class numbering of predicted labels without ground truth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_orders import infer_class_order_without_gt, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint, ambiguity
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import minus_log_p, spread_sample
from ilsvrc_core.support.arrays import NONE, Ints, in_any, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.conventions import label_conventions
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels

_SAMPLE_ROWS = 5000
_NEAR_PLACES = 10
_FEWEST_CLASSES = 300
_ENOUGH_PAIRS = 200


def infer_label_order_without_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    """Infer the class numbering from how closely each row's labels are related.

    A model's top-5 labels are usually related classes, which are close together in WNID order.
    """
    sample = written.take(spread_sample(len(written), _SAMPLE_ROWS))
    classes, place_of = dataset.classes, np.argsort(dataset.classes.sorted_by_key)

    def relatedness(position: Ints) -> float:
        """Return the fraction of lower-ranked labels that are near the top-1 in WNID order."""
        place, is_class = place_of[position], sample.given & (position != NONE)
        is_pair = (is_class & is_class[:, :1] & (place != place[:, :1]))[:, 1:]
        if not classes.has_wnids or len(classes) < _FEWEST_CLASSES or is_pair.sum() < _ENOUGH_PAIRS:
            return 0.0
        near = share((np.abs(place - place[:, :1])[:, 1:] <= _NEAR_PLACES)[is_pair])
        # Labels this close, or so few distinct top-1 labels, are placeholders such as 1 2 3 4 5.
        return near if near < 0.7 and len(np.unique(place[:, 0])) >= 20 else 0.0

    numbers, counts = np.unique(written.label[written.given], return_counts=True)

    def unknown_label_count(chain: Chain) -> int:
        ids = convert_all(replace(sample, label=numbers), chain, dataset).label
        return int(counts[~classes.are_known(ids)].sum())

    evidence = infer_class_order_without_gt(
        label_numberings(sample, sample.given, label_conventions(sample), dataset),
        relatedness,
        max(0.04, 1.5 / np.sqrt(len(sample))),
        "the class order: each image's predicted labels are related classes",
        unknown_label_count,
        int(counts.sum()),
    )
    if not evidence.codes and not evidence.settled and not dataset.has_public_gt:
        evidence += _check_cooccurrence(sample, dataset, relatedness, len(written))
    unverified = when(written.in_order, ("that the lines follow the order of the image list",))
    return evidence + Evidence(unverified=unverified)


def _check_cooccurrence(
    sample: RankedLabels, dataset: Dataset, relatedness: Callable[[Ints], float], row_count: int
) -> Evidence:
    """Report an ambiguity if classes co-occur as in a real model but are unrelated by their ids."""
    classes = dataset.classes
    position = classes.positions(sample.label)
    position = position[(position[:, :2] != NONE).all(axis=1) & (sample.count > 1)]
    if not classes.has_wnids or len(classes) < _FEWEST_CLASSES or len(position) < _SAMPLE_ROWS / 5:
        return Evidence()
    position = position[np.argsort(position[:, 0])]
    previous, following = position[:-1], position[1:]
    is_same_first = previous[:, 0] == following[:, 0]
    recurs = in_any(following[is_same_first, 1:] == previous[is_same_first, 1:2])
    # Placeholders co-occur every time.
    is_model = (
        share(recurs) < 0.95
        and minus_log_p(recurs.sum(), len(recurs), TOP_K / len(classes)) >= CONVINCING
    )
    if not is_model or not 0 < relatedness(classes.positions(sample.label)) < 0.05:
        return Evidence()
    message = (
        "The same classes are often predicted together, but with these class ids they are not "
        "related."
    )
    return ambiguity("suspect-class-order", message, row_count)


def lines_might_be_test(
    written: RankedLabels, on_val: Evidence, val: Dataset, test: Dataset
) -> SplitHint:
    """Judge by their number and accuracy whether lines without image names are for the test split.

    `on_val` is the result of comparing the lines with the validation ground truth.
    """
    lines, val_length = written.answers, len(val.images)
    if not written.in_order or lines > len(test.images):
        return SplitHint.NO
    # A few extra lines are only stray lines.
    if lines > 1.01 * val_length + 2:
        return SplitHint.YES
    if not on_val.is_at_chance:
        return SplitHint.NO
    if lines == val_length:
        return SplitHint.PERHAPS if lines == len(test.images) else SplitHint.NO
    # A real model does not score at chance, so realistic predictions must be for other images.
    is_real_model = Aspect.LABEL in infer_label_order_without_gt(written, test).settled
    return SplitHint.YES if is_real_model and lines < 0.99 * val_length else SplitHint.NO
