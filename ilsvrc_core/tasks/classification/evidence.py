"""The test of fit for cls and loc files. Labels are judged first, and then any boxes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_LABELS
from ilsvrc_core.diagnosis.boxes import infer_box_conventions
from ilsvrc_core.diagnosis.class_orders import detect_unknown_class_order, label_numberings
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import ENOUGH_TO_TELL_CHANCE, Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.statistics import (
    CONVINCING,
    LIKELY,
    gains_much,
    minus_log_p,
    spread_sample,
)
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, in_any
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.classification.conventions import WORST_FIRST, label_conventions
from ilsvrc_core.tasks.classification.heuristics import infer_label_order_without_gt
from ilsvrc_core.tasks.classification.line_order import (
    find_disorder,
    find_lines_out_of_step,
    possible_line_orders,
)
from ilsvrc_core.tasks.classification.rows import RankedLabels

_SAMPLE_ROWS = 2000
_ROWS_WITH_BOXES = 6000
_LEAST_ACCURACY_OF_AN_ORDER = 0.02

_LABELS_FIT = Evidence(
    settled=frozenset({Aspect.IMAGE, Aspect.LABEL}),
    verified=("the conventions of image order and class ids, against the truth",),
    agrees_with_gt=True,
)


class _Reading(NamedTuple):
    """A way to read the sample's lines and labels."""

    chain: Chain
    hits: Flags
    """The first guess is right."""
    chance: float
    """The share that would be, with the same guesses given to other images."""

    @property
    def merit(self) -> float:
        """Simpler is better."""
        return float((self.hits.mean() - self.chance) * (1 - 0.05 * len(self.chain)))


def infer_label_conventions(written: RankedLabels, dataset: Dataset) -> Evidence:
    """How these rows are written. The truth tells where it can, and otherwise their signs."""
    if not len(written):
        return Evidence()
    try:
        labels = _against_gt(written, dataset)
    except MissingGroundTruthError:
        labels = infer_label_order_without_gt(written, dataset)
    if written.boxes is None:
        return labels
    try:
        index = GroundTruthIndex(dataset)
    except MissingGroundTruthError:
        index = None
    sample = written.take(spread_sample(len(written), _ROWS_WITH_BOXES))
    sample = convert_all(sample, labels.conventions, dataset)
    boxes = infer_box_conventions(
        _one_box_each(sample, dataset, labels.agrees_with_gt),
        dataset,
        index,
        len(written),
        has_confidence=False,
        classes_fit=labels.agrees_with_gt,
    )
    # Right boxes for the few labels that are right by luck bear nothing out.
    return labels + replace(boxes, agrees_with_gt=False)


def _one_box_each(rows: RankedLabels, dataset: Dataset, labels_fit: bool) -> PlacedBoxes:
    """Each row's guess with the true label, or else its first: later ones may be fillers."""
    assert rows.boxes is not None
    rows = rows.where(rows.count > 0)
    image, label = (
        rows.image_positions(dataset.images),
        dataset.classes.positions(rows.label),
    )
    guess = np.zeros(len(rows), np.intp)
    if labels_fit:
        guess = ((label == dataset.load(GT_LABELS)[image, None]) & rows.given).argmax(axis=1)
    cell = np.arange(len(rows)), guess
    assert rows.boxes is not None
    return PlacedBoxes(
        image, label[cell], -guess.astype(np.float64), rows.boxes.take(cell), rows.line
    )


def _against_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    best, as_written = _search(written.take(spread_sample(len(written), _SAMPLE_ROWS)), dataset)
    if best.chain and _is_evident(best, as_written, written, dataset):
        # Under any other numbering a few classes come out right.
        _, guess, true = _first_guesses(convert_all(written, best.chain, dataset), dataset)
        relabels = any(each.aspect is Aspect.LABEL for each in best.chain)
        if (
            not relabels
            or not detect_unknown_class_order(guess, true, dataset, len(written)).ambiguities
        ):
            settled = _LABELS_FIT.settled | {each.aspect for each in best.chain}
            return replace(_LABELS_FIT, conventions=best.chain, settled=settled)

    if written.in_order and (shifted := find_lines_out_of_step(written, dataset)):
        return Evidence(ambiguities=(shifted,), agrees_with_gt=True)
    rows, top1, true = _first_guesses(written, dataset)
    by_place = (dataset.classes.positions(rows.label) == true[:, None]) & rows.given
    hits, chance = by_place[:, 0], _chance(top1, _class_shares(dataset))
    # A guess that is right in any place shows the numbering to be the kit's.
    best_guess = np.where(in_any(by_place), true, top1)
    other_order = detect_unknown_class_order(best_guess, true, dataset, len(written))
    if other_order.ambiguities:
        return other_order + Evidence(agrees_with_gt=True)
    if disorder := find_disorder(rows, hits, true):
        return Evidence(ambiguities=(disorder,), agrees_with_gt=True)
    counts = by_place.sum(axis=0)
    if max(minus_log_p(count, len(hits), chance) for count in counts) >= CONVINCING:
        return _LABELS_FIT + _weigh_ranking(counts, len(hits), len(written))

    heuristics = infer_label_order_without_gt(written, dataset)
    evidence = Evidence(heuristics.conventions, heuristics.ambiguities)
    # A few right answers, or one answer that is right everywhere, prove nothing either way.
    if len(hits) < ENOUGH_TO_TELL_CHANCE or hits.mean() > 0.6:
        return evidence + Evidence(unverified=("the conventions: there are too few rows to tell",))
    no_fit = at_chance("first guesses", len(written))
    return evidence + (replace(no_fit, ambiguities=()) if heuristics.errors else no_fit)


def _weigh_ranking(hits_by_place: Ints, scored: int, row_count: int) -> Evidence:
    """Whether the first of the five guesses is the best."""
    first, later = int(hits_by_place[0]), hits_by_place[1:]
    # A model that is nearly always right in five is right at once in far more than half of those.
    is_spread = first + later.sum() > max(0.75 * scored, 200) and later.sum() > 1.3 * first
    if not is_spread and minus_log_p(first, first + int(later.max()), 0.5) >= LIKELY:
        return Evidence(settled=frozenset({Aspect.LABEL_RANKING}))
    if not is_spread and (first > 1.15 * later.mean() or later.sum() < 200):
        return Evidence()
    message = "The true class is among the guesses far more often than it is the first."
    return ambiguity("first-guess-not-best", message, row_count)


def _first_guesses(written: RankedLabels, dataset: Dataset) -> tuple[RankedLabels, Ints, Ints]:
    """The rows that answer a listed image, with their first and their true class position."""
    rows = written.where((written.image_positions(dataset.images) != NONE) & (written.count > 0))
    return rows, dataset.classes.positions(rows.label[:, 0]), dataset.load(GT_LABELS)[rows.image]


def _class_shares(dataset: Dataset) -> Floats:
    return np.bincount(dataset.load(GT_LABELS), minlength=len(dataset.classes)) / len(
        dataset.load(GT_LABELS)
    )


def _chance(guess: Ints, class_shares: Floats) -> float:
    return float(class_shares[guess[guess != NONE]].sum() / max(len(guess), 1))


def _search(sample: RankedLabels, dataset: Dataset) -> tuple[_Reading, _Reading]:
    """The best of all orders of lines, classes and guesses, and the reading as written."""
    shares, rows = _class_shares(dataset), np.arange(len(sample))
    ranked_labels: list[tuple[Chain, Ints]] = []
    for chain, label in label_numberings(sample, sample.given, label_conventions(sample), dataset):
        label = np.where(sample.given, label, NONE)
        ranked_labels.append((chain, label[:, 0]))
        if sample.count.max() > 1:
            ranked_labels.append(
                ((*chain, WORST_FIRST), label[rows, np.maximum(sample.count - 1, 0)])
            )
    table = np.array([guess for _, guess in ranked_labels])
    chances = np.array([_chance(guess, shares) for guess in table])
    simplicity = np.array([1 - 0.05 * len(chain) for chain, _ in ranked_labels])

    def hits_under(order: Chain) -> Flags:
        """(guesses, rows). A line that the order drops as padding has no hit."""
        placed = convert_all(replace(sample, line=rows, boxes=None), order, dataset)
        image, true = placed.image_positions(dataset.images), np.full(len(sample), NONE - 1)
        true[placed.line] = np.where(image == NONE, NONE - 1, dataset.load(GT_LABELS)[image])
        return table == true

    def best_under(order: Chain) -> _Reading:
        hits = hits_under(order)
        at = int(((np.count_nonzero(hits, axis=1) / len(rows) - chances) * simplicity).argmax())
        return _Reading(order + ranked_labels[at][0], hits[at], chances[at])

    readings = [best_under(())]
    # No other order leaves more than half of the lines in place, unless it leaves out images.
    if readings[0].hits.mean() < 0.6 or sample.answers != len(dataset.images):
        for order in possible_line_orders(sample, dataset):
            report("Trying other conventions")
            readings.append(best_under((order,)))
    return max(readings, key=lambda each: each.merit), _Reading((), hits_under(())[0], chances[0])


def _is_evident(
    best: _Reading, as_written: _Reading, written: RankedLabels, dataset: Dataset
) -> bool:
    if not gains_much(as_written.hits, best.hits, 0.2):
        return False
    is_broken = (
        written.answers < len(dataset.images)
        or not dataset.classes.are_known(written.label[written.given]).all()
    )
    # A few rows that are faulty as written, and all right converted, need less proof.
    needed = CONVINCING / 4 if is_broken and best.hits.all() else CONVINCING
    if any(each.aspect is Aspect.IMAGE and each.value for each in best.chain):
        # Hundreds of orders were tried, and a near one puts a few lines in their places too.
        if best.hits.mean() < _LEAST_ACCURACY_OF_AN_ORDER:
            return False
        needed += CONVINCING / 3
    luck = max(float(as_written.hits.mean()), best.chance)
    return minus_log_p(best.hits.sum(), len(best.hits), luck) >= needed
