"""Heuristics that infer the class numbering of predicted labels without ground truth."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_orders import infer_class_order_without_gt, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint, ambiguity
from ilsvrc_core.diagnosis.parameters import CONVINCING, SAMPLE_ROWS, STRAY_SHARE
from ilsvrc_core.diagnosis.selector import Agreement
from ilsvrc_core.diagnosis.statistics import minus_log_p, spread_sample
from ilsvrc_core.support.arrays import NONE, Ints, in_any, renumber, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.conventions import label_conventions
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels

# Related classes, such as breeds of terrier, lie within this many places in WNID order.
_NEAR_PLACES = 10


def infer_label_order_without_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    """Infer the class numbering from how closely each row's labels are related.

    A model's top-5 labels are usually related classes, which are close together in WNID order.
    """
    sample = written.take(spread_sample(len(written), SAMPLE_ROWS))
    classes, place_of = dataset.classes, np.argsort(dataset.classes.sorted_by_key)
    # Rows with one top-1 label count as one, since they may all be the same placeholder.
    unit = renumber(sample.label[:, 0])
    unit_count = int(unit.max()) + 1

    def relatedness(position: Ints) -> Agreement:
        """Measure the share of lower-ranked labels that are near the top-1 in WNID order."""
        place, is_class = place_of[position], sample.given & (position != NONE)
        distance = np.abs(place - place[:, :1])
        row, rank = np.nonzero(is_class & is_class[:, :1] & (distance > 0) & classes.has_wnids)
        is_near = distance[row, rank] <= _NEAR_PLACES
        # No model's labels are nearly always neighbours, but placeholders such as 1 2 3 4 5 are.
        is_near &= share(is_near) < 1 - STRAY_SHARE
        return Agreement.of_rows(is_near, unit[row], unit_count, 2 * _NEAR_PLACES / len(classes))

    numbers, counts = np.unique(written.label[written.given], return_counts=True)

    def unknown_label_count(chain: Chain) -> int:
        ids = convert_all(replace(sample, label=numbers), chain, dataset).label
        return int(counts[~classes.are_known(ids)].sum())

    evidence = infer_class_order_without_gt(
        label_numberings(sample, sample.given, label_conventions(sample), dataset),
        relatedness,
        "each image's predicted labels are related classes in this class order",
        unknown_label_count,
        int(counts.sum()),
    )
    if not evidence.codes and not evidence.settled and not dataset.has_public_gt:
        is_unrelated = relatedness(classes.positions(sample.label)).is_at_chance
        if is_unrelated and _have_recurring_pairs(sample, dataset):
            message = (
                "The same classes are often predicted together, but with these class ids they are "
                "not related."
            )
            evidence += ambiguity("suspect-class-order", message, len(written))
    unverified = when(written.in_order, ("that the lines follow the order of the image list",))
    return evidence + Evidence(unverified=unverified)


def _have_recurring_pairs(sample: RankedLabels, dataset: Dataset) -> bool:
    """Whether rows with the same top-1 label often share another, as a trained model's do."""
    position = dataset.classes.positions(sample.label)
    position = position[(position[:, :2] != NONE).all(axis=1) & (sample.count > 1)]
    # This sorts the rows by their top-1 label, and drops any that were written twice.
    position = np.unique(position, axis=0)
    previous, following = position[:-1], position[1:]
    is_same_first = previous[:, 0] == following[:, 0]
    recurs = in_any(following[is_same_first, 1:] == previous[is_same_first, 1:2])
    evidence = minus_log_p(recurs.sum(), len(recurs), TOP_K / len(dataset.classes))
    # Placeholders recur every time.
    return share(recurs) < 1 - STRAY_SHARE and evidence >= CONVINCING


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
