"""Inferring the box format without ground truth, from similarity to the validation boxes."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_density import USUAL_BOX, BoxDensity
from ilsvrc_core.diagnosis.box_layouts import (
    LAYOUT_ASPECTS,
    OFFICIAL,
    OFFICIAL_ORDER,
    Y_BEFORE_X,
    Layout,
    is_fraction,
    likely_confidence,
    possible_layouts,
)
from ilsvrc_core.diagnosis.box_sample import are_impossible
from ilsvrc_core.diagnosis.box_scales import is_in_unit_square
from ilsvrc_core.diagnosis.convention import Aspect
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import independent_units, trials_per_unit, validation_gt
from ilsvrc_core.diagnosis.parameters import (
    BULK,
    COLLAPSE,
    FINALISTS,
    GAIN_PER_DIGIT_WITHOUT_GT,
    LIKELY,
    MARGIN,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    STRAY_SHARE,
    USUAL,
)
from ilsvrc_core.diagnosis.scale_heuristics import infer_scale_without_gt
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selector, evidence_needed, fixed
from ilsvrc_core.diagnosis.statistics import (
    find_collapse,
    group_means,
    highest,
    minus_log_p,
    spread_sample,
)
from ilsvrc_core.support.arrays import NONE, Floats, best_of_groups, renumber, share


def infer_box_format_without_gt(
    rows: PlacedBoxes, dataset: Dataset, row_count: int, *, has_confidence: bool
) -> Evidence:
    """Infer the box format of sampled rows by heuristics, without their ground truth.

    `row_count` is the number of rows in the whole file, which findings report.
    """
    unknown = Evidence(unverified=("the box conventions",))
    rows = rows.where(rows.image != NONE)
    if not len(rows):
        return unknown
    # Selecting rows by a column that is not the confidence would bias the shapes being compared.
    confidence = likely_confidence(rows)
    if has_confidence and is_fraction(confidence) and not is_in_unit_square(rows.boxes):
        rows = rows.take(highest(confidence, max(len(rows) // 4, SAMPLE_ROWS)))
    rows, gt = rows.take(spread_sample(len(rows), 3 * SAMPLE_ROWS)), validation_gt(dataset)
    with np.errstate(all="ignore"):
        if mixture := _mixed_formats(rows, dataset):
            return unknown + ambiguity("boxes-misfit", mixture, row_count)
        layouts, evidence = _plausible_layouts(rows, gt, dataset, has_confidence=has_confidence)
        layouts, axes = _oriented(layouts, rows, gt, dataset, row_count)
        if len(layouts) > 1:
            message = (
                "The boxes are not plausible as written. Several formats are about equally "
                "plausible, and ground truth is needed to choose between them."
            )
            chains = [each.conventions for each in layouts[:FINALISTS] if each != OFFICIAL]
            return unknown + ambiguity("boxes-unclear", message, row_count, chains)
        converted = replace(rows, boxes=layouts[0].boxes(rows))
        scale = infer_scale_without_gt(converted, gt, dataset, row_count)
    return Evidence(layouts[0].conventions) + evidence + axes + scale


def _mixed_formats(rows: PlacedBoxes, dataset: Dataset) -> str:
    """Return a sentence if impossible boxes are common in only one part of the image list."""
    rows = rows.take(best_of_groups(independent_units(rows.image, dataset), rows.confidence))
    boxes = rows.boxes
    is_empty = (boxes.xmax == boxes.xmin) | (boxes.ymax == boxes.ymin)
    is_faulty = are_impossible(boxes, rows.image, dataset) | is_empty
    if not (found := find_collapse(is_faulty) or find_collapse(~is_faulty)):
        return ""
    stretch = np.s_[found.start : found.end]
    first, last = dataset.images.indices[rows.image[stretch][[0, -1]]]
    return (
        f"The boxes do not all follow the same convention. From about image index {first:,} to "
        f"{last:,}, {share(is_faulty[stretch]):.0%} of them are inverted, empty or outside their "
        f"image, compared with {share(np.delete(is_faulty, stretch)):.0%} elsewhere."
    )


def _plausible_layouts(
    rows: PlacedBoxes, gt: PlacedBoxes | None, dataset: Dataset, *, has_confidence: bool
) -> tuple[list[Layout], Evidence]:
    """Return the layouts that give the most plausible boxes, with x and y in either order."""
    rows = rows.take(spread_sample(len(rows), SAMPLE_ROWS))
    density, few = BoxDensity(gt), rows.take(spread_sample(len(rows), SHORTLIST_ROWS))
    layouts = possible_layouts(few, has_confidence=has_confidence)[0]
    layouts = [each for each in layouts if each.order <= each.mirrored.order]
    merits = density.log_likelihoods(few, layouts).mean(axis=1)
    finalists = [layouts[at] for at in np.argsort(-merits)[:FINALISTS] if at]
    layouts = [OFFICIAL, *finalists]
    values = density.plausibility(density.log_likelihoods(rows, layouts))
    unit = renumber(independent_units(rows.image, dataset))
    unit_count = int(unit.max()) + 1

    def measure(layout: Layout) -> Agreement:
        is_invalid = is_inverted(layout.boxes(rows))
        if has_confidence and sum(map(is_fraction, [rows.confidence, *rows.boxes])) == 1:
            # Next to pixel coordinates, a single column of fractions can only be the confidence.
            is_invalid |= not is_fraction([rows.confidence, *rows.boxes][layout.confidence_at])
        of_rows = values[layouts.index(layout)]
        trials = trials_per_unit(unit)
        return Agreement.of_rows(of_rows, unit, unit_count, STRAY_SHARE, share(is_invalid), trials)

    selector = Selector(measure, unit_count, has_gt=False)
    selection = selector.select(OFFICIAL, [fixed(each, each.cost) for each in finalists])
    best = selection.best
    # Boxes may be unusual for many reasons, so another layout must make them look usual. If many
    # layouts do that equally well, the numbers are noise.
    is_usual = (
        best.agreement.mean > USUAL_BOX * (1 - MARGIN) or selection.default.agreement.is_invalid
    )
    is_unfounded = (
        selection.answer is Answer.NONE or not is_usual or len(selection.close) > FINALISTS / 2
    )
    if is_unfounded and best.reading != Layout(best.reading.confidence_at):
        best = selection.default
    if is_unfounded or gt is None:
        evidence = Evidence(unverified=("that boxes are two corners",))
    else:
        measured = "the boxes have shapes like those of the validation ground truth"
        evidence = Evidence(settled=LAYOUT_ASPECTS - {Aspect.CORNER_ORDER}, verified=(measured,))
    close = [each.reading for each in selection.close if best is selection.best]
    return [best.reading, *close], evidence


def _oriented(
    layouts: list[Layout], rows: PlacedBoxes, gt: PlacedBoxes | None, dataset: Dataset, count: int
) -> tuple[list[Layout], Evidence]:
    """Return each layout with x and y in the order, or the two orders, that may be right."""
    oriented, evidence = [], Evidence(unverified=("that x comes before y",))
    for layout in layouts:
        converted = replace(rows, boxes=layout.boxes(rows))
        is_swapped = None if gt is None else _are_axes_swapped(converted, gt)
        lean = _lean_by_sizes(converted, dataset) or (_lean(converted) * _lean(gt) if gt else 0)
        if is_swapped is not None:
            oriented.append(layout.mirrored if is_swapped else layout)
            measured = "the same classes have wide boxes as in the validation ground truth"
            evidence = Evidence(settled=frozenset({Aspect.CORNER_ORDER}), verified=(measured,))
        elif layout.order != OFFICIAL_ORDER:
            oriented += [e for sign, e in ((1, layout), (-1, layout.mirrored)) if sign * lean >= 0]
        else:
            # If the four numbers keep their order, x is taken to come first, as in any valid file.
            oriented.append(layout)
            if lean < 0:
                message = (
                    "The boxes extend further along one axis, and the images or the validation "
                    "ground truth along the other. The x and y coordinates may be swapped."
                )
                evidence += ambiguity("suspect-axes", message, count, [(Y_BEFORE_X,)])
    return oriented, evidence


def _lean_by_sizes(rows: PlacedBoxes, dataset: Dataset) -> int:
    """Return -1 if boxes leave their images only as written, 1 if only when swapped, and else 0."""
    limits, far = (1 + MARGIN) * dataset.sizes[rows.image].T, np.array(rows.boxes[2:])
    straight, swapped = (
        len(np.unique(rows.image[((limits > 0) & (each > limits)).any(axis=0)]))
        for each in (far, far[::-1])
    )
    more, fewer = max(straight, swapped), min(straight, swapped)
    is_clear = minus_log_p(more, more + fewer, 1 / 2) >= LIKELY and COLLAPSE * fewer < more
    return int(np.sign(swapped - straight)) * is_clear


def _are_axes_swapped(rows: PlacedBoxes, gt: PlacedBoxes) -> bool | None:
    """Whether the classes with wide boxes in `gt` have tall boxes in `rows`. None if unclear."""
    class_count = int(max(gt.label.max(), rows.label.max())) + 1

    def widths(some: PlacedBoxes) -> Floats:
        """(classes,): how much wider than the median class each is, or NaN if it has no box."""
        some = some.where((some.label != NONE) & ~is_inverted(some.boxes))
        sides = np.array([some.boxes.xmax - some.boxes.xmin, some.boxes.ymax - some.boxes.ymin])
        wideness = np.nan_to_num((sides[0] - sides[1]) / sides.sum(axis=0))
        by_class = np.full(class_count, np.nan)
        present = np.unique(some.label)
        by_class[present] = group_means(wideness, some.label)[present]
        return by_class - np.median(by_class[present]) if len(present) else by_class

    alike = widths(rows) * widths(gt)
    # A class of no particular shape says nothing, and is halfway.
    alike /= np.quantile(np.nan_to_num(abs(alike)), BULK) + 1e-12
    values = (1 + alike.clip(-1, 1)) / 2
    selector = Selector[Floats](lambda each: Agreement(each, 1 / 2), class_count, has_gt=False)
    lead = selector.lead(*(selector.test(fixed(each)) for each in (1 - values, values)))
    return None if abs(lead) < evidence_needed(USUAL) else lead > 0


def _lean(rows: PlacedBoxes) -> int:
    """Return 1 if boxes extend clearly further in x than in y, -1 if the reverse, and else 0."""
    far = np.array(rows.boxes[2:])[:, spread_sample(len(rows), SAMPLE_ROWS)]
    lean = np.nan_to_num((far[0] - far[1]) / abs(far).sum(axis=0))
    is_clear = abs(lean.mean()) > GAIN_PER_DIGIT_WITHOUT_GT / 2 + 3 * lean.std() / len(lean) ** 0.5
    return int(np.sign(lean.mean())) * bool(is_clear)
