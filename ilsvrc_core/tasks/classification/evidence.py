"""Inference of the conventions of classification and localization files: labels, then boxes."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_LABELS
from ilsvrc_core.diagnosis.boxes import fit_boxes, infer_boxes_by_heuristics, with_boxes_at_chance
from ilsvrc_core.diagnosis.class_mapping import (
    accuracy_of_best_mapping,
    chance_accuracy,
    find_class_mapping,
)
from ilsvrc_core.diagnosis.class_orders import label_numberings, suspected_order
from ilsvrc_core.diagnosis.convention import Aspect, Chain, as_candidate, convert_all, cost_of
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.parameters import (
    ADVANTAGE,
    BULK,
    FEW_ROWS,
    FINALISTS,
    GAIN_PER_DIGIT,
    LIKELY,
    MARGIN,
    MOSTLY,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selection, Selector, fixed
from ilsvrc_core.diagnosis.statistics import minus_log_p, spread_sample
from ilsvrc_core.support.arrays import NONE, Ints, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.classification.binary.score_class import auc_agreement
from ilsvrc_core.tasks.classification.conventions import WORST_FIRST, label_conventions
from ilsvrc_core.tasks.classification.heuristics import infer_label_order_without_gt
from ilsvrc_core.tasks.classification.line_order import possible_line_orders
from ilsvrc_core.tasks.classification.misplaced_lines import find_disorder, find_shifted_lines
from ilsvrc_core.tasks.classification.rows import RankedLabels

_AGREES = Evidence(agrees_with_gt=True)
# This differs from NONE, so that an unknown class on an unknown image is no hit.
_NO_IMAGE = NONE - 1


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
    sample = written.take(spread_sample(len(written), 3 * SAMPLE_ROWS))
    sample = convert_all(sample, labels.conventions, dataset)
    do_labels_fit = labels.agrees_with_gt and not labels.errors
    rows, boxes = _one_box_per_row(sample, dataset, do_labels_fit), Evidence()
    try:
        index = GroundTruthIndex(dataset)
        boxes = fit_boxes(
            rows, index, len(written), is_by_class=do_labels_fit, has_confidence=False
        )
    except MissingGroundTruthError:
        pass
    if not boxes.agrees_with_gt:
        is_at_chance = boxes.is_at_chance and do_labels_fit
        boxes = infer_boxes_by_heuristics(rows, dataset, len(written), has_confidence=False)
        boxes = with_boxes_at_chance(boxes, len(written)) if is_at_chance else boxes
    # Correct boxes for the few labels that are correct by chance do not confirm the file.
    return labels + replace(boxes, agrees_with_gt=False)


def _one_box_per_row(rows: RankedLabels, dataset: Dataset, labels_fit: bool) -> PlacedBoxes:
    """Return each row's box with the ground-truth label if `labels_fit`, or else its top-1 box.

    The other boxes are left out because they may be placeholders.
    """
    rows = rows.where(rows.count > 0)
    image, label = rows.image_positions(dataset.images), dataset.classes.positions(rows.label)
    rank = np.zeros(len(rows), np.intp)
    if labels_fit:
        rank = ((label == dataset.load(GT_LABELS)[image, None]) & rows.given).argmax(axis=1)
    cell = np.arange(len(rows)), rank
    assert rows.boxes is not None
    return PlacedBoxes(
        image, label[cell], -rank.astype(np.float64), rows.boxes.take(cell), rows.line
    )


def _infer_from_gt(written: RankedLabels, dataset: Dataset) -> Evidence:
    selection = _select(written.take(spread_sample(len(written), SAMPLE_ROWS)), dataset)
    # With a few large classes, a wrong order can beat chance by getting one of them right.
    accuracy, chance = selection.best.agreement.mean, selection.best.agreement.chance
    is_skilled = accuracy >= min(ADVANTAGE * chance, 1 - STRAY_SHARE)
    chain = selection.best.reading if selection.answer is not Answer.NONE and is_skilled else ()
    if not chain and written.in_order and (shifted := find_shifted_lines(written, dataset)):
        return Evidence(ambiguities=(shifted,)) + _AGREES

    if order := _order_or_mapping(written, chain, accuracy, dataset):
        return order

    placing = tuple(each for each in chain if each.aspect is not Aspect.LABEL)
    numbered = convert_all(replace(written, boxes=None), placing, dataset)
    numbered = numbered.where(
        (numbered.image_positions(dataset.images) != NONE) & (numbered.count > 0)
    )
    rows = convert_all(numbered, set(chain) - set(placing), dataset)
    label, gt = dataset.classes.positions(rows.label), dataset.load(GT_LABELS)[rows.image]
    hits = (label == gt[:, None]) & rows.given
    counts = hits.sum(axis=0)
    # Labels without scores may be in any order, so a later one can show that the ids are right.
    is_later_right = rows.confidence is None and counts[1:].max() > MOSTLY * len(rows)
    if not is_later_right and (
        mapping := find_class_mapping(
            numbered.label[:, 0], label[:, 0], gt, rows.image, dataset, len(written)
        )
    ):
        if written.in_order and (np.diff(gt) >= 0).all():
            note = " The images are listed by class, so rows in another order can look the same."
            noted = (replace(each, message=each.message + note) for each in mapping.ambiguities)
            mapping = replace(mapping, ambiguities=tuple(noted))
        return Evidence(tuple(e for e in placing if e.aspect is Aspect.IMAGE)) + mapping
    if chain and selection.close:
        message = "Several orders of the lines or classes fit the ground truth about equally well."
        chains = [each.reading for each in (selection.best, *selection.close)]
        return ambiguity("ids-unclear", message, len(written), filter(None, chains)) + _AGREES
    is_ranking = selection.suspected and WORST_FIRST in selection.suspected.reading
    if not is_ranking and (suspected := suspected_order(selection, len(written))):
        return suspected
    if not chain and (disorder := find_disorder(rows, label[:, 0], gt)):
        return Evidence(ambiguities=(disorder,)) + _AGREES

    chance = chance_accuracy(label[:, 0], dataset.load(GT_LABELS))
    by_rank = [Agreement(each.astype(np.float64), chance) for each in hits.T]
    is_binary = len(dataset.classes) == 2
    # The second of two labels is right wherever the first is wrong, which shows nothing.
    by_rank = by_rank[: 1 if is_binary else None]
    if chain or any(each.beats_chance() for each in by_rank):
        settled = frozenset({Aspect.IMAGE, Aspect.LABEL, *(each.aspect for each in chain)})
        measured = f"{counts[0]:,} of {len(rows):,} top-1 labels agree with the ground truth"
        fit = Evidence(chain, settled=settled, verified=(measured,)) + _AGREES
        if chain or is_binary:
            return fit
        return fit + _check_ranking(counts, len(rows), len(written), len(dataset.classes))

    if is_binary and rows.confidence is not None and (rows.count == 2).all():
        # With a rare class, even a good model may hardly ever predict it.
        score = np.where(label[:, 0] == 1, rows.confidence[:, 0], rows.confidence[:, 1])
        auc = auc_agreement(score, gt, 1)
        if auc.beats_chance():
            measured = f"the scores have a ROC AUC of {auc.mean:.3f} on the ground truth"
            settled = frozenset({Aspect.IMAGE, Aspect.LABEL})
            return Evidence(settled=settled, verified=(measured,)) + _AGREES

    heuristics = infer_label_order_without_gt(written, dataset)
    evidence = Evidence(heuristics.conventions, heuristics.ambiguities)
    if not by_rank[0].is_at_chance:
        cause = "there are too few rows to tell"
        if len(rows) >= SHORTLIST_ROWS:
            cause = "the predictions are not clearly better than chance"
        return evidence + Evidence(unverified=(f"the conventions, because {cause}",))
    no_fit = at_chance("top-1 predictions", len(written))
    return evidence + (replace(no_fit, ambiguities=()) if heuristics.errors else no_fit)


def _order_or_mapping(
    written: RankedLabels, chain: Chain, accuracy: float, dataset: Dataset
) -> Evidence | None:
    """Return an ambiguity if swapped classes explain the rows as well as the order in `chain`.

    In a list that is sorted by class, reversing the rows also reverses the classes.
    """
    if all(each.aspect is not Aspect.IMAGE for each in chain):
        return None
    rows = written.where((written.image_positions(dataset.images) != NONE) & (written.count > 0))
    numbers, gt = rows.label[:, 0], dataset.load(GT_LABELS)[rows.image]
    if (np.diff(gt) < 0).any():
        return None
    as_written = dataset.classes.positions(numbers)
    mapping = find_class_mapping(numbers, as_written, gt, rows.image, dataset, len(written))
    if mapping is None or accuracy_of_best_mapping(numbers, gt) < (1 - MARGIN) * accuracy:
        return None
    found = mapping.ambiguities[0]
    found = replace(
        found,
        message=f"{found.message} The images are listed by class, so another order of the rows "
        "fits about as well.",
        candidates=(*found.candidates, as_candidate(chain)),
    )
    return replace(mapping, ambiguities=(found,))


def _check_ranking(hit_counts: Ints, scored: int, row_count: int, class_count: int) -> Evidence:
    """Test whether labels are ranked best first.

    `hit_counts` is (5,): the correct labels at each rank, among `scored` rows. `row_count` is the
    number of rows that a finding reports.
    """
    first, later = int(hit_counts[0]), hit_counts[1:]
    is_first_best = minus_log_p(first, first + int(later.max()), 0.5) >= LIKELY
    # A model that nearly always has the class among its labels has it first in most of those.
    # That says nothing if the labels of a row are most of the classes.
    is_strong = first + later.sum() > BULK * scored and len(hit_counts) < MOSTLY * class_count
    is_spread = (
        is_strong and minus_log_p(later.sum(), hit_counts.sum(), 1 - MOSTLY + MARGIN) >= LIKELY
    )
    if is_first_best and not is_spread:
        return Evidence(settled=frozenset({Aspect.LABEL_RANKING}))
    if not is_spread and (
        first > (1 + STRAY_SHARE) * later.mean() or later.sum() < 2 * SHORTLIST_ROWS
    ):
        return Evidence()
    message = (
        "The ground-truth class is among the predicted labels far more often than it is the "
        "first of them."
    )
    return ambiguity("first-guess-not-best", message, row_count)


def _select(sample: RankedLabels, dataset: Dataset) -> Selection[Chain]:
    """Select the order of the lines, the class numbering and the direction of the ranking."""
    all_gt, rows = dataset.load(GT_LABELS), np.arange(len(sample))
    top1: dict[Chain, Ints] = {}
    unknown: dict[Chain, float] = {}
    for chain, label in label_numberings(sample, sample.given, label_conventions(sample), dataset):
        ids = convert_all(sample, chain, dataset).label[sample.given]
        label, unknown[chain] = (
            np.where(sample.given, label, NONE),
            share(~dataset.classes.are_known(ids)),
        )
        top1[chain] = label[:, 0]
        # Labels with scores were ranked by those.
        if sample.count.max() > 1 and sample.confidence is None:
            top1[*chain, WORST_FIRST] = label[rows, np.maximum(sample.count - 1, 0)]

    def gt_under(order: Chain) -> Ints:
        placed = convert_all(replace(sample, line=rows, boxes=None), order, dataset)
        image, gt = placed.image_positions(dataset.images), np.full(len(sample), _NO_IMAGE)
        gt[placed.line] = np.where(image == NONE, _NO_IMAGE, all_gt[image])
        return gt

    def measure(chain: Chain) -> Agreement:
        order = tuple(each for each in chain if each.aspect is Aspect.IMAGE)
        labels = chain[len(order) :]
        # Lines in list order cannot be complete if there are too few of them.
        is_short = sample.in_order and not order and sample.answers < len(dataset.images)
        invalid = max(
            unknown[tuple(e for e in labels if e is not WORST_FIRST)], is_short * STRAY_SHARE
        )
        hits = top1[labels] == gt_under(order)
        return Agreement(hits.astype(np.float64), chance_accuracy(top1[labels], all_gt), invalid)

    table = np.array(list(top1.values()))
    accuracies = dict(zip(top1, (table == gt_under(())).mean(axis=1), strict=True))
    # No other order leaves most lines right, unless it leaves out images or the classes are few.
    usual = MOSTLY + chance_accuracy(top1[()], all_gt)
    if max(accuracies.values()) < min(usual, 1 - STRAY_SHARE) or sample.answers != len(
        dataset.images
    ):
        for order in possible_line_orders(sample, dataset):
            report("Trying other conventions")
            means = np.count_nonzero(table == gt_under((order,)), axis=1) / len(rows)
            # An order that is nearly right also places a few lines correctly.
            if means.max() > GAIN_PER_DIGIT * order.cost:
                accuracies[order, *list(top1)[means.argmax()]] = means.max()
    ranked = sorted(accuracies, key=lambda e: -accuracies[e] * (1 - GAIN_PER_DIGIT * cost_of(e)))
    hypotheses = [fixed(each, cost_of(each)) for each in ranked[:FINALISTS] if each]
    # A few rows that were typed to try the tool are no submission, and have no presumption.
    is_whole = sample.in_order or len(sample) >= min(FEW_ROWS, len(dataset.images))
    return Selector(measure, len(sample)).select((), hypotheses, is_prescribed=is_whole)
