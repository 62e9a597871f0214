"""Telling how boxes are written without their truth, by their likeness to validation truth."""

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import (
    CENTRE_SIZE,
    CORNERS,
    LAYOUT_ASPECTS,
    OFFICIAL,
    OFFICIAL_ORDER,
    WIDTH_HEIGHT,
    Y_BEFORE_X,
    Layout,
    is_fraction,
    possible_layouts,
)
from ilsvrc_core.diagnosis.box_scales import SQUARE, UNIT_COORDINATES, is_in_unit_square
from ilsvrc_core.diagnosis.convention import Aspect
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import independent_units
from ilsvrc_core.diagnosis.scale_heuristics import infer_scale_without_gt
from ilsvrc_core.diagnosis.statistics import find_change, spread_sample
from ilsvrc_core.support.arrays import NONE, Floats, Ints, best_of_groups, in_any, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import when

_ROWS_TO_COMPARE = 1000
_ENOUGH_ROWS = 20
_ENOUGH_FOR_STATISTICS = 200
_LEVELS = (np.arange(20) + 0.5) / 20
# The organisers' own det demo has 3% of its boxes inverted.
_MOST_INVERTED = 0.12
# Distances from the validation truth: of boxes that are much like it, and of any real boxes.
_CLOSE, _PLAUSIBLE = 0.1, 0.45


def validation_gt(dataset: Dataset) -> PlacedBoxes | None:
    """The true boxes of this data set or of its validation split, if the kit has them."""
    try:
        return (dataset.validation or dataset).gt_as_written()
    except MissingGroundTruthError:
        return None


def _any_boxes() -> Boxes:
    """Boxes of all sizes anywhere in a photograph, for a kit that has no true ones."""
    random, image = np.random.default_rng(0), np.array([[500], [375]])
    sides = (random.uniform(0.1, 0.9, 4000) * random.lognormal(0, 0.3, (2, 4000))).clip(0, 1)
    starts = random.random((2, 4000)) * (1 - sides)
    return Boxes(*starts * image, *(starts + sides) * image)


def _features(boxes: Boxes) -> tuple[Floats, Floats, Floats]:
    """What boxes of shape (readings, rows) are like, whatever their scale.

    Returns six values per box, as (6, readings, rows); how closely height goes with width, per
    reading; and how far the boxes reach, per reading.
    """
    reach = np.maximum(np.quantile([boxes.xmax, boxes.ymax], 0.9, axis=-1, keepdims=True), 1e-9)
    (xmin, ymin), (xmax, ymax) = np.array(boxes[:2]) / reach, np.array(boxes[2:]) / reach
    sides = np.log(np.maximum([xmax - xmin, ymax - ymin], 0.01))
    spread = (sides - sides.mean(axis=-1, keepdims=True)) / (sides.std(-1, keepdims=True) + 1e-9)
    values = np.array([xmin, ymin, xmax, ymax, *sides])
    return values, (spread[0] * spread[1]).mean(axis=-1), np.sqrt(reach.prod(axis=0))[..., 0]


def _distances(boxes: Boxes, gt: Boxes) -> tuple[Floats, Floats]:
    """How unlike the truth each reading's boxes are, from 0: in shape, and in scale."""
    values, squareness, reach = _features(boxes)
    true_values, gt_squareness, gt_reach = _features(gt)
    picks = (_LEVELS * values.shape[-1]).astype(np.intp)
    quantiles = np.sort(values, axis=-1)[..., picks]
    # Where each quantile would stand among the true values, give or take a pixel or two.
    gaps = []
    for ours, theirs in zip(quantiles, np.sort(true_values, axis=-1), strict=True):
        low, high = (np.searchsorted(theirs, ours + slack) / len(theirs) for slack in (-0.01, 0.01))
        gaps.append(np.maximum(np.maximum(low - _LEVELS, _LEVELS - high), 0).mean(axis=-1))
    far_outside = (values[:2] < -0.1).any(axis=0).mean(axis=-1)
    inverted = is_inverted(boxes).mean(axis=-1)
    shape = 2 * np.mean(gaps, axis=0) + 0.3 * np.abs(squareness - gt_squareness)
    return shape + 2 * far_outside + inverted, np.abs(np.log(reach / gt_reach))


def infer_box_format_without_gt(
    sample: PlacedBoxes, dataset: Dataset, row_count: int, *, has_confidence: bool
) -> Evidence:
    """How the boxes of confident rows, which hold positions, are written."""
    unknown = Evidence(unverified=("the box conventions",))
    if not len(sample):
        return unknown
    gt = validation_gt(dataset)
    if gt is not None:
        gt = gt.take(spread_sample(len(gt), 20_000))
        gt = gt if len(gt) >= _ENOUGH_FOR_STATISTICS else None
    if (mixture := _weigh_mixture(sample, dataset, row_count)).ambiguities:
        return unknown + mixture
    usual = _any_boxes() if gt is None else gt.boxes.take(spread_sample(len(gt), 4000))
    rows = sample.take(spread_sample(len(sample), _ROWS_TO_COMPARE))
    with np.errstate(all="ignore"):
        layouts, boxes = possible_layouts(rows, has_confidence=has_confidence)
        in_shape, in_scale = _distances(Boxes(*np.clip(boxes, -1e9, 1e9)), usual)
        is_odd = np.array([not layout.is_customary for layout in layouts])
        costs = (
            in_shape + np.minimum(in_scale / 4, 0.05) + (1.5 * _margin(len(rows)) - 0.04) * is_odd
        )
        cost_of = dict(zip(layouts, costs.tolist(), strict=True))
        fault = _fault(rows, cost_of, has_gt=gt is not None, has_confidence=has_confidence)
        if fault:
            found = _layout_for(fault, cost_of, sample, gt, row_count)
            if not isinstance(found, Layout):
                return unknown + found
        else:
            found = OFFICIAL
        converted = found.boxes(sample)
        axes, is_y_first = _weigh_axes(converted, sample, gt, row_count)
        if is_y_first:
            found, converted = found.mirrored, found.mirrored.boxes(sample)
        is_close = in_shape[layouts.index(found)] < _CLOSE
        scale = infer_scale_without_gt(
            converted, sample.image, gt, dataset, row_count, is_like_gt=is_close
        )
        # The fractions may be those of a padded input, which the images' sizes would have shown.
        is_of_input = any(each.code != SQUARE.code for each in scale.conventions)
        if is_in_unit_square(converted) and not is_of_input:
            scale = Evidence((UNIT_COORDINATES,), settled=frozenset({Aspect.SCALE}))
    layout = Evidence(found.conventions)
    if len(rows) >= _ENOUGH_FOR_STATISTICS and (is_close or fault):
        layout += Evidence(
            settled=LAYOUT_ASPECTS - {Aspect.CORNER_ORDER},
            verified=when(gt, ("that boxes are two corners, shaped like the validation truth's",)),
        )
    else:
        layout += Evidence(unverified=("that boxes are two corners",))
    return layout + axes + scale


def _margin(row_count: int) -> float:
    """The difference in distance that luck, and a model's own ways, may cause in so many rows.

    A layout that no well-known tool writes is set back by about as much.
    """
    return 0.025 + 0.7 / float(np.sqrt(row_count))


def _weigh_mixture(sample: PlacedBoxes, dataset: Dataset, row_count: int) -> Evidence:
    """A doubt, if impossible boxes are common in one part of the list and rare in the rest."""
    rows = sample.take(best_of_groups(independent_units(sample.image, dataset), sample.confidence))
    far, sizes = np.transpose(rows.boxes[2:]), dataset.sizes[rows.image]
    is_empty = (rows.boxes.xmax == rows.boxes.xmin) | (rows.boxes.ymax == rows.boxes.ymin)
    faults = {
        "are inverted": is_inverted(rows.boxes),
        "are empty": is_empty,
        "lie within 0..1": far.max(axis=1) <= 1.5,
        "reach well past their image": in_any((sizes > 0) & (far > 1.15 * sizes)),
    }
    for what, is_faulty in faults.items():
        if found := find_change(is_faulty):
            first, last = dataset.images.indices[rows.image[[found.start, found.end - 1]]]
            message = (
                f"The boxes are not all written alike. From about index {first:,} to {last:,}, "
                f"{found.inside:.0%} {what}, and {found.elsewhere:.0%} elsewhere."
            )
            return ambiguity("boxes-misfit", message, row_count)
    return Evidence()


def _fault(
    rows: PlacedBoxes, cost_of: dict[Layout, float], *, has_gt: bool, has_confidence: bool
) -> str:
    """What shows that the layout is not the official one. Odd boxes alone show nothing."""
    fractions = [is_fraction(side) for side in rows.boxes]
    if has_confidence and sum(fractions) == 1 and not is_fraction(rows.confidence):
        return (
            "One of the corners lies in 0..1, as a confidence would, and the confidence does not."
        )
    if len(rows) < _ENOUGH_ROWS:
        return ""
    inverted = share(is_inverted(rows.boxes))
    if inverted > _MOST_INVERTED and min(cost_of.values()) < cost_of[OFFICIAL] - _CLOSE:
        return f"Of the confident boxes, {inverted:.0%} are inverted."
    best = min(cost_of.values())
    is_comparable = has_gt and len(rows) >= _ENOUGH_FOR_STATISTICS
    as_written = min(cost_of[OFFICIAL], cost_of.get(OFFICIAL.mirrored, np.inf))
    if is_comparable and best < 1.5 * _CLOSE and as_written > best + _CLOSE:
        return "The boxes look like the validation truth's only if they are read another way."
    return ""


def _layout_for(
    fault: str,
    cost_of: dict[Layout, float],
    sample: PlacedBoxes,
    gt: PlacedBoxes | None,
    row_count: int,
) -> Layout | Evidence:
    """The one layout that mends the fault, or else a doubt that names the candidates."""
    # Exchanging x and y changes too little to be told here, so one layout stands for both.
    ranked: list[Layout] = []
    for layout in sorted(cost_of, key=cost_of.__getitem__):
        upright = min(layout, layout.mirrored, key=lambda each: each.order)
        if upright != OFFICIAL and upright in cost_of and upright not in ranked:
            ranked.append(upright)
    costs = [min(cost_of[each], cost_of.get(each.mirrored, np.inf)) for each in ranked]
    margin = _margin(min(len(sample), _ROWS_TO_COMPARE))
    # If only the confidence has moved, the boxes get the same trust as those of any sound file.
    for layout, cost in zip(ranked, costs, strict=True):
        is_only_moved = layout.confidence_at and layout == Layout(layout.confidence_at)
        if is_only_moved and is_fraction(sample.boxes[layout.confidence_at - 1]):
            is_valid = share(is_inverted(layout.boxes(sample))) <= _MOST_INVERTED
            if is_valid and (len(sample) < _ENOUGH_FOR_STATISTICS or cost < costs[0] + margin / 2):
                return layout
    if len(sample) < _ENOUGH_ROWS:
        return ambiguity("boxes-unclear", fault, row_count)
    leaders = [
        layout
        for layout, cost in zip(ranked, costs, strict=True)
        if cost < min(costs[0] + margin, _PLAUSIBLE)
    ]
    if not leaders:
        return ambiguity("boxes-unclear", f"{fault} No other reading makes real boxes.", row_count)
    leaders = _by_plain_signs(leaders, sample)
    best = leaders[0]
    leaning = _x_comes_first(best.boxes(sample), sample, gt)
    # Where the four numbers keep their order, x comes first as surely as in any sound file.
    if len(leaders) == 1 and (leaning or best.order == OFFICIAL_ORDER):
        return best.mirrored if leaning < 0 and best.order != OFFICIAL_ORDER else best
    readings = [
        each.conventions
        for layout in leaders[:3]
        for sign, each in ((1, layout), (-1, layout.mirrored))
        if sign * _x_comes_first(layout.boxes(sample), sample, gt) >= 0
    ]
    message = f"{fault} Without truth, several readings fit about as well."
    return ambiguity("boxes-unclear", message, row_count, readings)


def _by_plain_signs(leaders: list[Layout], sample: PlacedBoxes) -> list[Layout]:
    """Of customary layouts that are about as like the truth, the one that a plain sign picks."""
    if any(each.order != OFFICIAL_ORDER for each in leaders):
        return leaders
    # Each of these would fail for some boxes if it were wrong, and sizes from a corner never fail.
    for shape in (CORNERS, CENTRE_SIZE):
        for layout in (each for each in leaders if each.shape is shape):
            boxes = layout.boxes(sample)
            is_before_edge = np.minimum(boxes.xmin, boxes.ymin) < -0.02 * np.median(boxes.xmax)
            if share(is_inverted(boxes) | is_before_edge) < 0.03:
                return [layout]
    by_sizes = [each for each in leaders if each.shape is WIDTH_HEIGHT]
    return by_sizes if by_sizes == leaders[:1] else leaders


def _aspects_agree(boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes) -> float:
    """In standard errors, how far the classes that are wide in the truth are wide here too."""

    def by_class(some: Boxes, label: Ints) -> tuple[Floats, Ints]:
        valid = (label != NONE) & (some.xmax > some.xmin) & (some.ymax > some.ymin)
        aspect = np.log((some.xmax - some.xmin)[valid] / (some.ymax - some.ymin)[valid])
        length = max(gt.label.max(), sample.label.max()) + 1
        counts = np.bincount(label[valid], minlength=length)
        return np.bincount(label[valid], aspect.clip(-2, 2), length) / np.maximum(counts, 1), counts

    ours, our_counts = by_class(boxes, sample.label)
    theirs, their_counts = by_class(gt.boxes, gt.label)
    shared = (our_counts >= 2) & (their_counts >= 5)
    if shared.sum() < 15 or not ours[shared].std() or not theirs[shared].std():
        return 0.0
    correlation = np.corrcoef(ours[shared], theirs[shared])[0, 1].clip(-0.99, 0.99)
    return float(np.arctanh(correlation) * np.sqrt(shared.sum() - 3))


def _lean(boxes: Boxes) -> float:
    """How much further boxes reach in x than in y, as a share. Most photographs are wide."""
    reach = np.array([np.sort(side)[: len(side) * 19 // 20].mean() for side in boxes[2:]])
    return float((reach[0] - reach[1]) / max(reach.max(), 1e-9))


_PROVEN, _LEANING = 2, 1


def _x_comes_first(boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes | None) -> int:
    """_PROVEN, _LEANING or 0 for how sure that is, and their negatives if y comes first."""
    if gt is None:
        return 0
    agreement = _aspects_agree(boxes, sample, gt)
    if abs(agreement) > 4.5:
        return _PROVEN if agreement > 0 else -_PROVEN
    usual = _lean(gt.boxes)
    if len(sample) < 2 * _ENOUGH_FOR_STATISTICS or abs(usual) < 0.06:
        return 0
    relative = _lean(boxes) / usual
    return 0 if abs(relative) < 0.6 else _LEANING if relative > 0 else -_LEANING


def _weigh_axes(
    boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes | None, row_count: int
) -> tuple[Evidence, bool]:
    """The evidence about x and y, and whether it proves that they are exchanged."""
    certainty = _x_comes_first(boxes, sample, gt)
    if abs(certainty) == _PROVEN:
        fact = "that x comes before y: the wide classes are those of the validation truth"
        return Evidence(settled=frozenset({Aspect.CORNER_ORDER}), verified=(fact,)), certainty < 0
    evidence = Evidence(unverified=("that x comes before y",))
    if certainty < 0:
        message = (
            "Boxes reach further in y than in x, or the reverse, unlike the validation truth's."
        )
        evidence += ambiguity("suspect-axes", message, row_count, [(Y_BEFORE_X,)])
    return evidence, False
