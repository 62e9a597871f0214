"""Inferring the box format by comparing predicted boxes with the ground truth.

Every layout is tried with every resizing on a few rows, and the selector tests the best of them.
The reading that it accepts must then beat the flexible rivals.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.diagnosis.box_layouts import LAYOUT_ASPECTS, OFFICIAL, Layout, possible_layouts
from ilsvrc_core.diagnosis.box_rivals import find_systematic_error
from ilsvrc_core.diagnosis.box_sample import BoxSample, are_impossible, credit
from ilsvrc_core.diagnosis.box_scales import (
    ADD_SIZES,
    ONE_FACTOR,
    RESIZINGS,
    SQUARE,
    UNIT_COORDINATES,
    Resizing,
    is_in_unit_square,
)
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention, cost_of
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.parameters import (
    CLEAR_LEAD,
    CLOSE_FIT,
    CONVINCING,
    FINALISTS,
    FOLDS,
    GAIN_PER_DIGIT,
    MARGIN,
    MOSTLY,
    PIXEL_PRECISION,
    SAMPLE_ROWS,
    SHORTLIST_ROWS,
    TRACE_SHARE,
)
from ilsvrc_core.diagnosis.partly_written import RIGHT_AS_WRITTEN, is_partly_right_as_written
from ilsvrc_core.diagnosis.selector import Answer, Hypothesis, Selection, Selector, fixed
from ilsvrc_core.diagnosis.statistics import (
    find_collapse,
    scrambled,
    spread_sample,
    weighted_median,
)
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.support.arrays import Flags, Floats, share
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when

_AGREES = Evidence(agrees_with_gt=True)


class BoxReading(NamedTuple):
    """A layout with an optional resizing, and the boxes that it gives the sampled rows."""

    boxes: Boxes
    layout: Layout = OFFICIAL
    scale: Convention | None = None
    caveat: str = ""
    """A sentence on why undoing `scale` may not restore the file, if there is a reason."""

    @property
    def chain(self) -> Chain:
        """The conventions that make up this reading."""
        return self.layout.conventions + ((self.scale,) if self.scale else ())


def infer_box_format_from_gt(
    sample: BoxSample, row_count: int, *, has_confidence: bool
) -> Evidence:
    """Infer the box format of sampled rows. `agrees_with_gt` is false if no reading fits.

    `row_count` is the number of rows in the whole file, which findings report.
    """
    # Fractions cannot be compared with the ground truth without the sizes of the images.
    if not len(sample) or (not sample.has_sizes and is_in_unit_square(sample.rows.boxes)):
        return Evidence()
    report("Trying other conventions")
    selector: Selector[BoxReading] = Selector(
        lambda reading: sample.agreement(reading.boxes), sample.unit_count
    )
    written = BoxReading(sample.rows.boxes)
    with np.errstate(all="ignore"):
        selection = selector.select(written, [])
        # Boxes that mostly fit can only be slightly off, and the rivals find that sooner.
        if selection.best.agreement.mean >= MOSTLY:
            evidence = _explained(selection, sample, row_count)
            if evidence.settled:
                return evidence
        selection = selector.select(written, _shortlist(sample, has_confidence=has_confidence))
        return _explained(selection, sample, row_count)


def _explained(selection: Selection[BoxReading], sample: BoxSample, row_count: int) -> Evidence:
    """Report the selected reading, unless a rival beats it or it fits only part of the file."""
    best, has_fit = selection.best.reading, selection.answer is not Answer.NONE
    if not has_fit:
        best = selection.default.reading
    if error := find_systematic_error(
        sample, best.boxes, is_converted=bool(best.chain), has_fit=has_fit
    ):
        if best.chain:
            return _remaining_error(best, error.message, sample, row_count) + _AGREES
        message = f"{error.message} No known convention explains it."
        code = "boxes-misfit" if error.is_severe else "box-bias"
        return ambiguity(code, message + when(not sample.has_sizes, ADD_SIZES), row_count) + _AGREES
    if best.chain and (inverted := share(is_inverted(best.boxes))) > TRACE_SHARE:
        return (
            _remaining_error(best, f"{inverted:.0%} of the boxes are inverted.", sample, row_count)
            + _AGREES
        )
    if best.chain and _is_partly_unconverted(sample, best.boxes):
        return _remaining_error(best, RIGHT_AS_WRITTEN, sample, row_count) + _AGREES
    if not has_fit:
        return Evidence(is_at_chance=selection.best.agreement.is_at_chance)
    before, after = (sample.pairs.best_overlaps(e) for e in (sample.rows.boxes, best.boxes))
    # On a few boxes, a better fit may be too costly to win. It is still a reason not to convert.
    least = (1 + MARGIN) * selection.best.agreement.total
    close = [
        e
        for e in selection.ranked
        if any(e is each for each in selection.close) or e.agreement.total > least
    ]
    if best.chain and (close or best.caveat):
        message = (
            f"As written, {share(before >= DEFAULT_IOU):.0%} of the confident boxes fit an object. "
            f"After conversion, {share(after >= DEFAULT_IOU):.0%} do. "
        ) + (best.caveat or "Several conversions fit about equally well.")
        chains = [best.chain, *(each.reading.chain for each in close)]
        return ambiguity("boxes-unclear", message, row_count, filter(None, chains)) + _AGREES
    if poor := _poor_part(sample, selection.best.agreement.values, is_rescaled=bool(best.scale)):
        code, message = poor
        if best.chain:
            return _remaining_error(best, message, sample, row_count) + _AGREES
        return ambiguity(code, message, row_count) + _AGREES
    measured = (
        f"{np.count_nonzero(after >= DEFAULT_IOU):,} of {len(after):,} sampled confident boxes fit "
        f"an object at IoU {DEFAULT_IOU}"
    )
    settled = LAYOUT_ASPECTS | {Aspect.SCALE}
    return Evidence(best.chain, settled=settled, verified=(measured,)) + _AGREES


def _remaining_error(
    best: BoxReading, remaining: str, sample: BoxSample, row_count: int
) -> Evidence:
    """Report boxes that fit better after a conversion, but still have the error `remaining`."""
    names = " and ".join(each.name for each in best.chain)
    message = (
        f"The boxes do not fit as written. The closest known convention is {names}, but it would "
        f"not restore the file. After that conversion, this error remains. {remaining}"
    ) + when(not sample.has_sizes, ADD_SIZES)
    return ambiguity("boxes-misfit", message, row_count, [best.chain])


def _is_partly_unconverted(sample: BoxSample, converted: Boxes) -> bool:
    """Whether some images, or images of some sizes, are right without the conversion."""
    rows, dataset = sample.rows, sample.index.dataset
    is_ruined = are_impossible(converted, rows.image, dataset) & (sample.credits(converted) == 0)
    if (is_ruined & (sample.pairs.best_overlaps(rows.boxes) >= CLOSE_FIT)).sum() > 1:
        return True
    # The rows of a video are too alike to vote on each other.
    orders = np.arange(len(rows)), np.argsort(sample.sizes.max(axis=0), kind="stable")
    return not dataset.images.is_video and is_partly_right_as_written(
        sample.credits(rows.boxes), sample.credits(converted), orders
    )


def _poor_part(sample: BoxSample, by_unit: Floats, *, is_rescaled: bool) -> tuple[str, str] | None:
    """Return a finding code and a sentence if the boxes fit far worse in a range of the images."""
    first_row = np.unique(sample.unit, return_index=True)[1]
    indices = sample.index.dataset.images.indices[sample.rows.image[first_row]]
    width, height = sample.sizes[:, first_row]
    orders = [
        ("accuracy-collapse", indices, "from about index {:,} to {:,}"),
        ("box-bias", np.maximum(width, height), "with a longer side of {:,.0f} to {:,.0f} pixels"),
        ("box-bias", width / height, "that are {:.2f} to {:.2f} times as wide as they are tall"),
    ]
    for code, keys, which in orders if sample.has_sizes else orders[:1]:
        order = np.lexsort((scrambled(len(keys)), keys))
        # A wrong resizing is right for the most common size, so the others must not fail at all.
        needed = CLEAR_LEAD if is_rescaled and keys is not indices else CONVINCING
        if found := find_collapse(by_unit[order], needed):
            return code, (
                f"In the images {which.format(*keys[order[[found.start, found.end - 1]]])}, the "
                f"boxes fit the ground truth only {found.inside / found.elsewhere:.0%} as well as "
                "in the others. Check whether those were written in another way."
            )
    return None


def _shortlist(sample: BoxSample, *, has_confidence: bool) -> list[Hypothesis[BoxReading]]:
    """Try all layouts and resizings on a few rows, and return the most promising of them."""
    # Rows with only one ground-truth box to compare with are the most informative.
    crowding = np.bincount(sample.pairs.row)
    uncrowded = np.flatnonzero(crowding <= np.sort(crowding)[:SHORTLIST_ROWS].max())
    most = min(SHORTLIST_ROWS, SAMPLE_ROWS // crowding[uncrowded].max() + 1)
    few = replace(sample, rows=sample.rows.take(uncrowded[spread_sample(len(uncrowded), most)]))
    layouts, boxes = possible_layouts(few.rows, has_confidence=has_confidence)
    resizings = RESIZINGS if sample.has_sizes else (ONE_FACTOR,)
    # A fitted size makes any one box fit, so it takes a few for each fold to test it.
    resizings = when(len(sample) >= 2 * FOLDS, resizings)
    is_unit = np.array([is_in_unit_square(boxes.take(at)) for at in range(len(layouts))])
    in_pixels = SQUARE.to_pixels(boxes, np.ones(2), few.sizes)
    converted: dict[Resizing | None, Boxes] = {
        None: Boxes(*np.where(is_unit[:, None], in_pixels, boxes))
    }
    for resizing in resizings:
        converted[resizing] = resizing.to_pixels(
            boxes, _rough_sides(few, boxes, resizing), few.sizes
        )
    merits = {
        (layout, resizing): mean
        * (1 - GAIN_PER_DIGIT * (layout.cost + (resizing.cost if resizing else 0)))
        for resizing, each in converted.items()
        for layout, mean in zip(layouts, few.credits(each).mean(axis=1), strict=True)
    }
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    if ranked[0] == (OFFICIAL, None) and not is_unit[0]:
        return []
    # Sizes fitted on so few rows are imprecise, so the best layout is kept with every resizing.
    again = [(ranked[0][0], each) for each in (None, *resizings)]
    return [_hypothesis(sample, *each) for each in dict.fromkeys(ranked[:FINALISTS] + again)]


def _hypothesis(
    sample: BoxSample, layout: Layout, resizing: Resizing | None
) -> Hypothesis[BoxReading]:
    reading = BoxReading(layout.boxes(sample.rows), layout)
    if resizing:
        return Hypothesis(partial(_resized, sample, reading, resizing), layout.cost + resizing.cost)
    if is_in_unit_square(reading.boxes):
        boxes = SQUARE.to_pixels(reading.boxes, np.ones(2), sample.sizes)
        reading = BoxReading(boxes, layout, UNIT_COORDINATES)
    return fixed(reading, cost_of(reading.chain))


def _side_estimates(
    resizing: Resizing, written: Boxes, gt: Boxes, sizes: Floats, side: Floats
) -> tuple[Floats, Floats]:
    """Estimate the resizing's side from the centres of each pair, given a first guess `side`.

    Return the estimates for x and y, and weights that are inversely proportional to their errors.
    """
    centre, gt_centre = (np.array([e.xmin + e.xmax, e.ymin + e.ymax]) / 2 for e in (written, gt))
    expected = resizing.in_unit_input(gt_centre, sizes, side)
    # A small box far from the origin pins the scale down best.
    weights = abs(expected) / resizing.zoom(sizes) / np.array([gt.width, gt.height]).clip(1)
    if centre.ndim > gt_centre.ndim:
        expected, weights = expected[:, None], weights[:, None]
    return np.nan_to_num(centre / expected), np.broadcast_to(weights, centre.shape)


def _pooled(values: Floats, resizing: Resizing) -> Floats:
    """Join the values for x and y, (2, ..., n), along their last axis if they share one side."""
    return values if resizing.has_two_sides else np.concatenate(values, axis=-1)[None]


def _rough_sides(sample: BoxSample, boxes: Boxes, resizing: Resizing) -> Floats:
    """Return (2, ..., 1) sides from all pairs, weighted by how well each fits at its own side."""
    pairs = sample.pairs
    written, sizes = boxes.take((..., pairs.row)), sample.sizes[:, pairs.row]
    estimates, _ = _side_estimates(resizing, written, pairs.gt_boxes, sizes, np.zeros(2))
    at_own_side = resizing.plain.to_pixels(written, estimates, sizes)
    weights = credit(np.nan_to_num(iou(at_own_side, pairs.gt_boxes))) + PIXEL_PRECISION
    weights = np.array([weights / np.bincount(pairs.row)[pairs.row]] * 2)
    sides = weighted_median(_pooled(estimates, resizing), _pooled(weights, resizing))
    return np.broadcast_to(sides[..., None], (2, *sides.shape[1:], 1))


def _resized(
    sample: BoxSample, reading: BoxReading, resizing: Resizing, is_training: Flags
) -> BoxReading:
    """Fit the resizing's sides on the training units, and round them if they are precise."""
    boxes, pairs, sizes = reading.boxes, sample.pairs, sample.sizes
    sides = _rough_sides(sample, boxes, resizing)[:, 0]
    for _ in range(2):
        converted = resizing.to_pixels(boxes, sides, sizes)
        gt = pairs.gt_boxes.take(pairs.nearest(converted))
        estimates, weights = _side_estimates(resizing, boxes, gt, sizes, sides)
        # A row that misses its object says nothing about the scale.
        trust = np.square(pairs.best_overlaps(converted)) * is_training[sample.unit]
        estimates, weights, trust, unit = (
            _pooled(np.broadcast_to(each, estimates.shape), resizing)
            for each in (estimates, weights, trust, sample.unit)
        )
        sides = np.broadcast_to(weighted_median(estimates, weights * trust), 2)
    # No tool scales by nearly 1. That is a bias of the model, which the rivals describe.
    is_bias = resizing is ONE_FACTOR and abs(sides[0] - 1) < MARGIN
    if resizing.only_shrinks and not resizing.is_centred:
        is_bias = sides[0] > (1 - MARGIN) * sizes.max()
    if is_bias or not ((sides > 1e-6) & (sides < 1e6)).all() or not trust.any():
        return reading
    # Three standard errors of a weighted median, with the rows of a unit taken together.
    deviations = (estimates / sides[: len(estimates), None] - 1) * weights
    spread = 1.86 * weighted_median(abs(deviations), trust)
    pulls = [np.bincount(unit[0], each) for each in np.sign(deviations) * weights * trust]
    errors = 3 * spread * np.linalg.norm(pulls, axis=1) / (weights**2 * trust).sum(axis=1)
    rounded = list(map(resizing.customary_side, sides, np.broadcast_to(errors, 2)))
    width, height = (side for side, _ in rounded)
    caveat = when(
        not all(is_exact for _, is_exact in rounded),
        "The boxes are too few or too imprecise to determine the exact size.",
    )
    if resizing.crop and np.max(boxes) <= resizing.crop * width + 1 and np.min(boxes) >= -1:
        caveat = "The model saw only the centre of each image, so the rest has no predictions."
    resizing = replace(resizing, crop=round(resizing.crop * width) / width)
    converted = resizing.to_pixels(boxes, np.array([width, height]), sizes)
    return BoxReading(converted, reading.layout, resizing.convention(width, height), caveat)
