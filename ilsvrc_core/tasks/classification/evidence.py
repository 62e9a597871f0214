"""Inference of the conventions of classification and localization files: labels, then boxes."""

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
from ilsvrc_core.diagnosis.parameters import CONVINCING, LIKELY
from ilsvrc_core.diagnosis.statistics import gains_much, minus_log_p, spread_sample
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, in_any
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.classification.conventions import WORST_FIRST, label_conventions
from ilsvrc_core.tasks.classification.heuristics import infer_label_order_without_gt
from ilsvrc_core.tasks.classification.line_order import (
    find_disorder,
    find_shifted_lines,
    possible_line_orders,
)
from ilsvrc_core.tasks.classification.rows import RankedLabels

_SAMPLE_ROWS = 2000
_ROWS_WITH_BOXES = 6000
_LEAST_ACCURACY_OF_AN_ORDER = 0.02

_LABELS_FIT = Evidence(
    settled=frozenset({Aspect.IMAGE, Aspect.LABEL}),
    verified=("the conventions of image order and class ids, against the ground truth",),
    agrees_with_gt=True,
)


class _LabelInterpretation(NamedTuple):
    """One interpretation of a sample's line order and labels, with how well it fits."""

    chain: Chain
    hits: Flags
    """(rows,): whether the top-1 prediction is correct."""
    chance: float
    """The expected top-1 accuracy if the same predictions were assigned to random images."""

    @property
    def merit(self) -> float:
        """The accuracy above chance, reduced by 5% for each convention so that simpler wins."""
        return float((self.hits.mean() - self.chance) * (1 - 0.05 * len(self.chain)))


def infer_label_conventions(written: RankedLabels, dataset: Dataset) -> Evidence:
    """Infer how the rows differ from the official format, such as in class numbering or order.

    The evidence comes from the ground truth, or from heuristics if that is missing.
    """
    if not len(written):
        return Evidence()
    try:
        labels = _infer_from_gt(written, dataset)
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
        _one_box_per_row(sample, dataset, labels.agrees_with_gt),
        dataset,
        index,
        len(written),
        has_confidence=False,
        classes_fit=labels.agrees_with_gt,
    )
    # Correct boxes for the few labels that are correct by chance do not confirm the file.
    return labels + replace(boxes, agrees_with_gt=False)


def _one_box_per_row(rows: RankedLabels, dataset: Dataset, labels_fit: bool) -> PlacedBoxes:
    """Return each row's box with the ground-truth label if `labels_fit`, or else its top-1 box.

    The other boxes are left out because they may be placeholders.
    """
    assert rows.boxes is not None
    rows = rows.where(rows.count > 0)
    image, label = (
        rows.image_positions(dataset.images),
        dataset.classes.positions(rows.label),
    )
    rank = np.zeros(len(rows), np.intp)
    if labels_fit:
        rank = ((label == dataset.load(GT_LABELS)[image, None]) & rows.given).argmax(axis=1)
    cell = np.arange(len(rows)), rank
    assert rows.boxes is not None
    return PlacedBoxes(
        image, label[cell], -rank.astype(np.float64), rows.boxes.take(cell), rows.line
    )


def _infer_from_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    best, as_written = _search(written.take(spread_sample(len(written), _SAMPLE_ROWS)), dataset)
    if best.chain and _is_clearly_better(best, as_written, written, dataset):
        # A few classes are correct under any numbering, so rule out an unknown class order.
        _, top1, gt = _top1_and_gt(convert_all(written, best.chain, dataset), dataset)
        relabels = any(each.aspect is Aspect.LABEL for each in best.chain)
        if (
            not relabels
            or not detect_unknown_class_order(top1, gt, dataset, len(written)).ambiguities
        ):
            settled = _LABELS_FIT.settled | {each.aspect for each in best.chain}
            return replace(_LABELS_FIT, conventions=best.chain, settled=settled)

    if written.in_order and (shifted := find_shifted_lines(written, dataset)):
        return Evidence(ambiguities=(shifted,), agrees_with_gt=True)
    rows, top1, gt = _top1_and_gt(written, dataset)
    hits_by_rank = (dataset.classes.positions(rows.label) == gt[:, None]) & rows.given
    hits, chance = hits_by_rank[:, 0], _chance(top1, _class_shares(dataset))
    # A correct label at any rank shows that the file uses the dataset's class numbering.
    best_label = np.where(in_any(hits_by_rank), gt, top1)
    other_order = detect_unknown_class_order(best_label, gt, dataset, len(written))
    if other_order.ambiguities:
        return other_order + Evidence(agrees_with_gt=True)
    if disorder := find_disorder(rows, hits, gt):
        return Evidence(ambiguities=(disorder,), agrees_with_gt=True)
    counts = hits_by_rank.sum(axis=0)
    if max(minus_log_p(count, len(hits), chance) for count in counts) >= CONVINCING:
        return _LABELS_FIT + _check_ranking(counts, len(hits), len(written))

    heuristics = infer_label_order_without_gt(written, dataset)
    evidence = Evidence(heuristics.conventions, heuristics.ambiguities)
    # A small sample, or one label that is correct for most images, proves nothing either way.
    if len(hits) < ENOUGH_TO_TELL_CHANCE or hits.mean() > 0.6:
        return evidence + Evidence(unverified=("the conventions: there are too few rows to tell",))
    no_fit = at_chance("top-1 predictions", len(written))
    return evidence + (replace(no_fit, ambiguities=()) if heuristics.errors else no_fit)


def _check_ranking(hit_counts: Ints, scored: int, row_count: int) -> Evidence:
    """Test whether labels are ranked best first.

    `hit_counts` is (5,): the correct labels at each rank, among `scored` rows. `row_count` is the
    number of rows that a finding reports.
    """
    first, later = int(hit_counts[0]), hit_counts[1:]
    # A model with high top-5 accuracy is top-1 correct for far more than half of those images.
    is_spread = first + later.sum() > max(0.75 * scored, 200) and later.sum() > 1.3 * first
    if not is_spread and minus_log_p(first, first + int(later.max()), 0.5) >= LIKELY:
        return Evidence(settled=frozenset({Aspect.LABEL_RANKING}))
    if not is_spread and (first > 1.15 * later.mean() or later.sum() < 200):
        return Evidence()
    message = (
        "The ground-truth class is among the predicted labels far more often than it is the "
        "first of them."
    )
    return ambiguity("first-guess-not-best", message, row_count)


def _top1_and_gt(written: RankedLabels, dataset: Dataset) -> tuple[RankedLabels, Ints, Ints]:
    """Return the rows that predict a listed image, and their top-1 and ground-truth classes."""
    rows = written.where((written.image_positions(dataset.images) != NONE) & (written.count > 0))
    return rows, dataset.classes.positions(rows.label[:, 0]), dataset.load(GT_LABELS)[rows.image]


def _class_shares(dataset: Dataset) -> Floats:
    gt = dataset.load(GT_LABELS)
    return np.bincount(gt, minlength=len(dataset.classes)) / len(gt)


def _chance(top1: Ints, class_shares: Floats) -> float:
    return float(class_shares[top1[top1 != NONE]].sum() / max(len(top1), 1))


def _search(
    sample: RankedLabels, dataset: Dataset
) -> tuple[_LabelInterpretation, _LabelInterpretation]:
    """Return the best interpretation of the sample, and the interpretation as written.

    The search covers line orders, class numberings and the direction of the ranking.
    """
    shares, rows = _class_shares(dataset), np.arange(len(sample))
    candidates: list[tuple[Chain, Ints]] = []
    for chain, label in label_numberings(sample, sample.given, label_conventions(sample), dataset):
        label = np.where(sample.given, label, NONE)
        candidates.append((chain, label[:, 0]))
        if sample.count.max() > 1:
            candidates.append(((*chain, WORST_FIRST), label[rows, np.maximum(sample.count - 1, 0)]))
    table = np.array([top1 for _, top1 in candidates])
    chances = np.array([_chance(top1, shares) for top1 in table])
    simplicity = np.array([1 - 0.05 * len(chain) for chain, _ in candidates])

    def hits_under(order: Chain) -> Flags:
        """Return (candidates, rows) top-1 hits. A line that is dropped as padding is not a hit."""
        placed = convert_all(replace(sample, line=rows, boxes=None), order, dataset)
        image, gt = placed.image_positions(dataset.images), np.full(len(sample), NONE - 1)
        gt[placed.line] = np.where(image == NONE, NONE - 1, dataset.load(GT_LABELS)[image])
        return table == gt

    def best_under(order: Chain) -> _LabelInterpretation:
        hits = hits_under(order)
        at = int(((np.count_nonzero(hits, axis=1) / len(rows) - chances) * simplicity).argmax())
        return _LabelInterpretation(order + candidates[at][0], hits[at], chances[at])

    interpretations = [best_under(())]
    # No other order leaves more than half of the lines in place, unless it leaves out images.
    if interpretations[0].hits.mean() < 0.6 or sample.answers != len(dataset.images):
        for order in possible_line_orders(sample, dataset):
            report("Trying other conventions")
            interpretations.append(best_under((order,)))
    return max(interpretations, key=lambda each: each.merit), _LabelInterpretation(
        (), hits_under(())[0], chances[0]
    )


def _is_clearly_better(
    best: _LabelInterpretation,
    as_written: _LabelInterpretation,
    written: RankedLabels,
    dataset: Dataset,
) -> bool:
    if not gains_much(as_written.hits, best.hits, 0.2):
        return False
    is_broken = (
        written.answers < len(dataset.images)
        or not dataset.classes.are_known(written.label[written.given]).all()
    )
    # Less evidence is needed if the rows are invalid as written and all correct once converted.
    needed = CONVINCING / 4 if is_broken and best.hits.all() else CONVINCING
    if any(each.aspect is Aspect.IMAGE and each.value for each in best.chain):
        # Hundreds of orders were tried, and a nearly right one also places a few lines correctly.
        if best.hits.mean() < _LEAST_ACCURACY_OF_AN_ORDER:
            return False
        needed += CONVINCING / 3
    luck = max(float(as_written.hits.mean()), best.chance)
    return minus_log_p(best.hits.sum(), len(best.hits), luck) >= needed
