"""Inferring the box format without ground truth, from similarity to the validation boxes."""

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
# In the ILSVRC organisers' own detection demo, 3% of the boxes are inverted.
_MOST_INVERTED = 0.12
# The largest `_distances` to the validation ground truth: for similar boxes, and for real boxes.
_CLOSE, _PLAUSIBLE = 0.1, 0.45


def validation_gt(dataset: Dataset) -> PlacedBoxes | None:
    """Return the validation split's ground-truth boxes, else the dataset's own. None if missing."""
    try:
        return (dataset.validation or dataset).gt_as_written()
    except MissingGroundTruthError:
        return None


def _random_boxes() -> Boxes:
    """Return random boxes of all sizes in a 500 x 375 image, for a dataset without ground truth."""
    random, image = np.random.default_rng(0), np.array([[500], [375]])
    sides = (random.uniform(0.1, 0.9, 4000) * random.lognormal(0, 0.3, (2, 4000))).clip(0, 1)
    starts = random.random((2, 4000)) * (1 - sides)
    return Boxes(*starts * image, *(starts + sides) * image)


def _features(boxes: Boxes) -> tuple[Floats, Floats, Floats]:
    """Return scale-independent features of boxes of shape (layouts, rows), and their scale.

    The results are each box's normalised corners, log width and log height, (6, layouts, rows); the
    correlation of log width and log height, (layouts,); and the typical extent, (layouts,).
    """
    reach = np.maximum(np.quantile([boxes.xmax, boxes.ymax], 0.9, axis=-1, keepdims=True), 1e-9)
    (xmin, ymin), (xmax, ymax) = np.array(boxes[:2]) / reach, np.array(boxes[2:]) / reach
    sides = np.log(np.maximum([xmax - xmin, ymax - ymin], 0.01))
    spread = (sides - sides.mean(axis=-1, keepdims=True)) / (sides.std(-1, keepdims=True) + 1e-9)
    values = np.array([xmin, ymin, xmax, ymax, *sides])
    return values, (spread[0] * spread[1]).mean(axis=-1), np.sqrt(reach.prod(axis=0))[..., 0]


def _distances(boxes: Boxes, gt: Boxes) -> tuple[Floats, Floats]:
    """Return the distance of each layout's boxes from `gt`, in shape and in scale. 0 is alike."""
    values, squareness, reach = _features(boxes)
    gt_values, gt_squareness, gt_reach = _features(gt)
    picks = (_LEVELS * values.shape[-1]).astype(np.intp)
    quantiles = np.sort(values, axis=-1)[..., picks]
    # Find each quantile's rank among the ground-truth values, with a tolerance of a pixel or two.
    gaps = []
    for predicted, expected in zip(quantiles, np.sort(gt_values, axis=-1), strict=True):
        low, high = (
            np.searchsorted(expected, predicted + slack) / len(expected) for slack in (-0.01, 0.01)
        )
        gaps.append(np.maximum(np.maximum(low - _LEVELS, _LEVELS - high), 0).mean(axis=-1))
    far_outside = (values[:2] < -0.1).any(axis=0).mean(axis=-1)
    inverted = is_inverted(boxes).mean(axis=-1)
    shape = 2 * np.mean(gaps, axis=0) + 0.3 * np.abs(squareness - gt_squareness)
    return shape + 2 * far_outside + inverted, np.abs(np.log(reach / gt_reach))


def infer_box_format_without_gt(
    sample: PlacedBoxes, dataset: Dataset, row_count: int, *, has_confidence: bool
) -> Evidence:
    """Infer the box format of confident rows by heuristics, without their ground truth.

    `row_count` is the number of rows in the whole file, which findings report.
    """
    unknown = Evidence(unverified=("the box conventions",))
    if not len(sample):
        return unknown
    gt = validation_gt(dataset)
    if gt is not None:
        gt = gt.take(spread_sample(len(gt), 20_000))
        gt = gt if len(gt) >= _ENOUGH_FOR_STATISTICS else None
    if (mixture := _detect_mixed_formats(sample, dataset, row_count)).ambiguities:
        return unknown + mixture
    usual = _random_boxes() if gt is None else gt.boxes.take(spread_sample(len(gt), 4000))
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
        axes, is_y_first = _test_axis_order(converted, sample, gt, row_count)
        if is_y_first:
            found, converted = found.mirrored, found.mirrored.boxes(sample)
        is_close = in_shape[layouts.index(found)] < _CLOSE
        scale = infer_scale_without_gt(
            converted, sample.image, gt, dataset, row_count, is_like_gt=is_close
        )
        # The fractions may refer to a padded input. If so, the image sizes have already shown it.
        is_of_input = any(each.code != SQUARE.code for each in scale.conventions)
        if is_in_unit_square(converted) and not is_of_input:
            scale = Evidence((UNIT_COORDINATES,), settled=frozenset({Aspect.SCALE}))
    layout = Evidence(found.conventions)
    if len(rows) >= _ENOUGH_FOR_STATISTICS and (is_close or fault):
        fact = "that boxes are two corners, with shapes like the validation ground truth"
        layout += Evidence(
            settled=LAYOUT_ASPECTS - {Aspect.CORNER_ORDER},
            verified=when(gt, (fact,)),
        )
    else:
        layout += Evidence(unverified=("that boxes are two corners",))
    return layout + axes + scale


def _margin(row_count: int) -> float:
    """Return the gap between layouts' distances that chance and bias may cause in `row_count` rows.

    A layout that no well-known tool writes gets a penalty of about this size.
    """
    return 0.025 + 0.7 / float(np.sqrt(row_count))


def _detect_mixed_formats(sample: PlacedBoxes, dataset: Dataset, row_count: int) -> Evidence:
    """Report an ambiguity if impossible boxes are common in only one part of the image list."""
    rows = sample.take(best_of_groups(independent_units(sample.image, dataset), sample.confidence))
    far, sizes = np.transpose(rows.boxes[2:]), dataset.sizes[rows.image]
    is_empty = (rows.boxes.xmax == rows.boxes.xmin) | (rows.boxes.ymax == rows.boxes.ymin)
    faults = {
        "are inverted": is_inverted(rows.boxes),
        "are empty": is_empty,
        "have coordinates between 0 and 1": far.max(axis=1) <= 1.5,
        "extend well beyond their image": in_any((sizes > 0) & (far > 1.15 * sizes)),
    }
    for what, is_faulty in faults.items():
        if found := find_change(is_faulty):
            first, last = dataset.images.indices[rows.image[[found.start, found.end - 1]]]
            message = (
                "The boxes do not all follow the same convention. From about image index "
                f"{first:,} to {last:,}, {found.inside:.0%} of them {what}, compared with "
                f"{found.elsewhere:.0%} elsewhere."
            )
            return ambiguity("boxes-misfit", message, row_count)
    return Evidence()


def _fault(
    rows: PlacedBoxes, cost_of: dict[Layout, float], *, has_gt: bool, has_confidence: bool
) -> str:
    """Return a sentence on why the layout cannot be the official one, or else an empty string.

    Boxes that are only unusual are not enough evidence.
    """
    fractions = [is_fraction(side) for side in rows.boxes]
    if has_confidence and sum(fractions) == 1 and not is_fraction(rows.confidence):
        return (
            "One box column has values between 0 and 1, like a confidence, but the confidence "
            "column does not."
        )
    if len(rows) < _ENOUGH_ROWS:
        return ""
    inverted = share(is_inverted(rows.boxes))
    if inverted > _MOST_INVERTED and min(cost_of.values()) < cost_of[OFFICIAL] - _CLOSE:
        return f"{inverted:.0%} of the confident boxes are inverted."
    best = min(cost_of.values())
    is_comparable = has_gt and len(rows) >= _ENOUGH_FOR_STATISTICS
    as_written = min(cost_of[OFFICIAL], cost_of.get(OFFICIAL.mirrored, np.inf))
    if is_comparable and best < 1.5 * _CLOSE and as_written > best + _CLOSE:
        return "The boxes resemble the validation ground truth only if read in another format."
    return ""


def _layout_for(
    fault: str,
    cost_of: dict[Layout, float],
    sample: PlacedBoxes,
    gt: PlacedBoxes | None,
    row_count: int,
) -> Layout | Evidence:
    """Return the only layout that fixes `fault`, or else an ambiguity that lists the candidates."""
    # Swapping x and y changes too little to be detected here, so one layout represents both.
    ranked: list[Layout] = []
    for layout in sorted(cost_of, key=cost_of.__getitem__):
        upright = min(layout, layout.mirrored, key=lambda each: each.order)
        if upright != OFFICIAL and upright in cost_of and upright not in ranked:
            ranked.append(upright)
    costs = [min(cost_of[each], cost_of.get(each.mirrored, np.inf)) for each in ranked]
    margin = _margin(min(len(sample), _ROWS_TO_COMPARE))
    # If only the confidence has moved, the boxes are trusted like those of any valid file.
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
        return ambiguity(
            "boxes-unclear", f"{fault} No other known format gives plausible boxes.", row_count
        )
    leaders = _narrow_by_validity(leaders, sample)
    best = leaders[0]
    leaning = _x_comes_first(best.boxes(sample), sample, gt)
    # If the four numbers keep their order, x is assumed to come first, as in any valid file.
    if len(leaders) == 1 and (leaning or best.order == OFFICIAL_ORDER):
        return best.mirrored if leaning < 0 and best.order != OFFICIAL_ORDER else best
    chains = [
        each.conventions
        for layout in leaders[:3]
        for direction, each in ((1, layout), (-1, layout.mirrored))
        if direction * _x_comes_first(layout.boxes(sample), sample, gt) >= 0
    ]
    message = (
        f"{fault} Several formats are about equally plausible, and ground truth is needed to "
        "choose between them."
    )
    return ambiguity("boxes-unclear", message, row_count, chains)


def _narrow_by_validity(leaders: list[Layout], sample: PlacedBoxes) -> list[Layout]:
    """Narrow down equally plausible layouts by checking which of them give valid boxes."""
    if any(each.order != OFFICIAL_ORDER for each in leaders):
        return leaders
    # If wrongly assumed, these shapes give some invalid boxes. Corner and size never does.
    for shape in (CORNERS, CENTRE_SIZE):
        for layout in (each for each in leaders if each.shape is shape):
            boxes = layout.boxes(sample)
            is_before_edge = np.minimum(boxes.xmin, boxes.ymin) < -0.02 * np.median(boxes.xmax)
            if share(is_inverted(boxes) | is_before_edge) < 0.03:
                return [layout]
    by_sizes = [each for each in leaders if each.shape is WIDTH_HEIGHT]
    return by_sizes if by_sizes == leaders[:1] else leaders


def _aspects_agree(boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes) -> float:
    """Return the z-score of the correlation of per-class aspect ratios in `boxes` and in `gt`."""

    def by_class(some: Boxes, label: Ints) -> tuple[Floats, Ints]:
        valid = (label != NONE) & (some.xmax > some.xmin) & (some.ymax > some.ymin)
        aspect = np.log((some.xmax - some.xmin)[valid] / (some.ymax - some.ymin)[valid])
        length = max(gt.label.max(), sample.label.max()) + 1
        counts = np.bincount(label[valid], minlength=length)
        return np.bincount(label[valid], aspect.clip(-2, 2), length) / np.maximum(counts, 1), counts

    aspects, row_counts = by_class(boxes, sample.label)
    gt_aspects, gt_counts = by_class(gt.boxes, gt.label)
    shared = (row_counts >= 2) & (gt_counts >= 5)
    if shared.sum() < 15 or not aspects[shared].std() or not gt_aspects[shared].std():
        return 0.0
    correlation = np.corrcoef(aspects[shared], gt_aspects[shared])[0, 1].clip(-0.99, 0.99)
    return float(np.arctanh(correlation) * np.sqrt(shared.sum() - 3))


def _lean(boxes: Boxes) -> float:
    """Return how much further boxes extend in x than in y, as a fraction. Most photos are wide."""
    reach = np.array([np.sort(side)[: len(side) * 19 // 20].mean() for side in boxes[2:]])
    return float((reach[0] - reach[1]) / max(reach.max(), 1e-9))


_PROVEN, _LEANING = 2, 1


def _x_comes_first(boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes | None) -> int:
    """Return how certain it is that x comes first: _PROVEN, _LEANING or 0. Negative means y."""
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


def _test_axis_order(
    boxes: Boxes, sample: PlacedBoxes, gt: PlacedBoxes | None, row_count: int
) -> tuple[Evidence, bool]:
    """Return the evidence on the order of x and y, and whether it proves that they are swapped."""
    certainty = _x_comes_first(boxes, sample, gt)
    if abs(certainty) == _PROVEN:
        fact = "that x comes before y: the same classes are wide in the validation ground truth"
        return Evidence(settled=frozenset({Aspect.CORNER_ORDER}), verified=(fact,)), certainty < 0
    evidence = Evidence(unverified=("that x comes before y",))
    if certainty < 0:
        message = (
            "The boxes extend further along one axis, and the validation ground truth along the "
            "other. The x and y coordinates may be swapped."
        )
        evidence += ambiguity("suspect-axes", message, row_count, [(Y_BEFORE_X,)])
    return evidence, False
