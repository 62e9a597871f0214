"""Finding lines of predicted labels that belong to other images, in no known order."""

import math

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_LABELS
from ilsvrc_core.diagnosis.class_mapping import chance_accuracy
from ilsvrc_core.diagnosis.neighbours import find_misplacement, steps_to_try
from ilsvrc_core.diagnosis.parameters import (
    ADVANTAGE,
    COLLAPSE,
    CONVINCING,
    FEW_ROWS,
    LEAST_SKILL,
    MOSTLY,
    SAMPLE_ROWS,
)
from ilsvrc_core.diagnosis.statistics import (
    Stretch,
    best_stretch,
    find_collapse,
    group_means,
    minus_log_p,
    spread_sample,
)
from ilsvrc_core.support.arrays import Flags, Ints, first_of_runs, share, starts_of
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.rows import RankedLabels
from ilsvrc_core.validation.findings import Finding

# In a list that is sorted by class, a few hard classes in a row also make the accuracy drop.
_CLASSES_OF_A_COLLAPSE = 10


def find_shifted_lines(rows: RankedLabels, dataset: Dataset) -> Finding | None:
    """Find a block of lines whose predictions belong to images a few positions away."""
    labels, top1 = dataset.load(GT_LABELS), dataset.classes.positions(rows.label[:, 0])

    def hits(shift: int) -> Flags:
        image = rows.image + shift
        listed = (image >= 0) & (image < len(labels))
        return listed & (top1 == labels[np.where(listed, image, 0)])

    here, lacking = hits(0), len(labels) - rows.answers
    chance = min(chance_accuracy(labels, labels), 0.99)
    # A wrong number of lines is already evidence of a shift, so less is needed.
    needed = (CONVINCING + math.log(len(rows))) / (4 if lacking else 1)
    stretches = []
    for shift in {-3, -2, -1, 1, 2, 3, lacking} - {0}:
        there = hits(shift)
        # A shifted block has almost no hits in place, so such a hit counts strongly against it.
        start, end = best_stretch(there - COLLAPSE * (here + chance))
        fitting = there[start:end] & ~here[start:end]
        is_long = fitting.sum() > min(FEW_ROWS, len(rows) / 3)
        if is_long and fitting.sum() * -math.log(chance) >= needed and fitting.mean() > LEAST_SKILL:
            stretches.append((start, end, shift))
    if not stretches:
        return None
    start, end, shift = min(stretches)
    where = f"{counted(abs(shift), 'position')} {'later' if shift > 0 else 'earlier'} in the list"
    message = (
        f"From about line {rows.line[start]:,}, top-1 accuracy drops to "
        f"{here[start:end].mean():.1%}. These lines match the images {where}."
    )
    return Finding("lines-shifted", message, end - start, rows.line[start:end])


def find_disorder(rows: RankedLabels, top1: Ints, gt_labels: Ints) -> Finding | None:
    """Report lines that are correct only in one part of the file or only at regular intervals.

    `top1` and `gt_labels` are class positions, both (rows,).
    """
    hits = top1 == gt_labels
    collapse = find_collapse(hits)
    if collapse and not _may_be_hard_classes(collapse, hits, gt_labels):
        lines = rows.line[collapse.start : collapse.end]
        message = (
            f"Top-1 accuracy is {collapse.inside:.1%} from line {lines[0]:,} to line "
            f"{lines[-1]:,}, and {collapse.elsewhere:.1%} elsewhere. Are those lines out of order?"
        )
        return Finding("accuracy-collapse", message, len(lines), lines)
    if where := _where_wrong_labels_fit(top1, gt_labels):
        message = (
            f"Only {hits.mean():.1%} of the top-1 labels are correct. Many of the others are the "
            f"class of the image that is {where} in the list. The rows may be out of order."
        )
        return Finding("accuracy-collapse", message, len(rows))
    if hits.sum() < FEW_ROWS or hits.mean() >= MOSTLY:
        return None
    # An almost correct order leaves some lines in place, at regular intervals. The accuracy of each
    # class is subtracted first, since the image list may be sorted by class.
    residuals = hits - group_means(hits, gt_labels)[gt_labels]
    power = np.square(np.abs(np.fft.rfft(residuals)))[1:]
    if power.max() <= power.mean() * (CONVINCING + math.log(len(power))):
        return None
    message = (
        f"Only {hits.mean():.1%} of the lines are correct, and they occur in blocks or at regular "
        "intervals. The other lines may not follow the order of the image list."
    )
    return Finding("accuracy-collapse", message, len(rows))


def _may_be_hard_classes(collapse: Stretch, hits: Flags, gt_labels: Ints) -> bool:
    """Whether the stretch has only a few classes, which do no better in the rest of the list."""
    classes, counts = np.unique(gt_labels[collapse.start : collapse.end], return_counts=True)
    # A few mistakes in the next class may join the stretch by luck.
    is_shared = np.isin(gt_labels, classes[counts >= FEW_ROWS])
    inside = hits[collapse.start : collapse.end][is_shared[collapse.start : collapse.end]]
    count, right = is_shared.sum() - len(inside), hits[is_shared].sum() - inside.sum()
    usual = share(hits[is_shared])
    evidence = minus_log_p(right, count, usual)
    evidence += minus_log_p(len(inside) - inside.sum(), len(inside), 1 - usual)
    does_better = evidence >= CONVINCING and ADVANTAGE * right > collapse.elsewhere * count
    return len(classes) < _CLASSES_OF_A_COLLAPSE and not does_better


def _where_wrong_labels_fit(top1: Ints, gt_labels: Ints) -> str:
    """Return a phrase on the nearby rows whose classes the wrong labels are, or ""."""
    count, steps = len(top1), steps_to_try(len(top1))
    rows = spread_sample(count, SAMPLE_ROWS)
    wrong = rows[(top1 != gt_labels)[rows]]
    if not len(wrong):
        return ""
    # A list may be sorted by class, with similar classes side by side. The controls are therefore
    # other places of the same class.
    by_class, sizes = np.argsort(gt_labels, kind="stable"), np.bincount(gt_labels)
    turns = np.random.default_rng(0).random((SAMPLE_ROWS // len(wrong) + 1, len(wrong)))
    of_class = gt_labels[wrong]
    controls = by_class[starts_of(sizes)[of_class] + (turns * sizes[of_class]).astype(np.intp)]
    nearby, elsewhere = (
        (gt_labels.take(places[..., None] + steps, mode="wrap") == top1[wrong, None]).reshape(
            -1, len(steps)
        )
        for places in (wrong, controls)
    )
    # Neighbouring images may be near copies, so a run of one mistake is one trial.
    is_new = first_of_runs(top1) | first_of_runs(gt_labels)
    return find_misplacement(
        nearby, elsewhere, is_new.cumsum()[wrong], len(rows) - len(wrong), steps
    )
