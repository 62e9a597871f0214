"""Suggesting the scale of boxes without ground truth: large boxes end at the image's edge.

Boxes that were shifted or inflated also end somewhere, so such a scale is never applied unasked.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_scales import (
    ADD_SIZES,
    ONE_FACTOR,
    RESIZINGS,
    SQUARE,
    UNIT_COORDINATES,
    Resizing,
    is_in_unit_square,
)
from ilsvrc_core.diagnosis.convention import Aspect, Chain
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import independent_units
from ilsvrc_core.diagnosis.parameters import (
    ADVANTAGE,
    CONVINCING,
    FEW_ROWS,
    FOLDS,
    MARGIN,
    OVERHANG,
    PIXEL_PRECISION,
    SHORTLIST_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Hypothesis, Selector
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.support.arrays import Flags, Floats, Ints, renumber, share

_EDGE_WIDTH = 3 * PIXEL_PRECISION
_UNVERIFIED = Evidence(unverified=("that boxes are in image pixels",))


class _Scaled(NamedTuple):
    """One reading of the scale, with the (2, rows) far corners as shares of their image's sides."""

    chain: Chain
    far: Floats


def infer_scale_without_gt(
    rows: PlacedBoxes, gt: PlacedBoxes | None, dataset: Dataset, row_count: int
) -> Evidence:
    """Test whether the boxes are in image pixels. `gt` is the validation split's ground truth."""
    is_unit = is_in_unit_square(rows.boxes)
    found = (
        Evidence((UNIT_COORDINATES,), settled=frozenset({Aspect.SCALE})) if is_unit else Evidence()
    )
    rows = rows.where((rows.boxes.xmax > 0) & (rows.boxes.ymax > 0))
    unit, far = independent_units(rows.image, dataset), np.array(rows.boxes[2:]).clip(0, 1e9)
    if len(np.unique(unit)) < FOLDS or min(len(np.unique(each)) for each in far) < FEW_ROWS:
        return found + _UNVERIFIED
    start = np.minimum(rows.boxes.xmin, rows.boxes.ymin)
    if (before_edge := share(start < -MARGIN * np.median(far))) > 2 * STRAY_SHARE:
        message = f"{before_edge:.0%} of the confident boxes start well outside their image."
        return _UNVERIFIED + ambiguity("boxes-unclear", message, row_count)
    sizes = dataset.sizes[rows.image].T.astype(np.float64)
    known = sizes.all(axis=0)
    if known.sum() >= SHORTLIST_ROWS and len(np.unique(unit[known])) >= FOLDS:
        far, sizes = far[:, known], sizes[:, known]
        default = _Scaled(found.conventions, far if is_unit else far / sizes)
        evidence = _by_sizes(default, far, sizes, renumber(unit[known]), row_count)
        return evidence if evidence.ambiguities else found + evidence
    if is_unit or gt is None:
        return found + _UNVERIFIED
    return _UNVERIFIED + _by_validation(far, unit, np.array(gt.boxes[2:]), row_count)


def _edge(values: Floats) -> float:
    """Return the value in the upper half of `values` at which most of them pile up."""
    ordered = np.sort(values)
    upper = ordered[len(ordered) // 2 :]
    starts = np.searchsorted(ordered, upper * (1 - _EDGE_WIDTH / 2))
    return float(upper[(np.searchsorted(ordered, upper, "right") - starts).argmax()])


def _end_at(values: Floats, edge: float) -> Flags:
    return abs(values / edge - 1) < _EDGE_WIDTH


def _side(resizing: Resizing, edge: float) -> float:
    # The largest coordinate may be one pixel less than the size.
    return resizing.customary_side(edge * (1 + PIXEL_PRECISION / 2), PIXEL_PRECISION)[0]


def _by_sizes(default: _Scaled, far: Floats, sizes: Floats, unit: Ints, row_count: int) -> Evidence:
    """Find the resizing under which the most boxes end at their image's edge."""
    unit_count = int(unit.max()) + 1

    def measure(scaled: _Scaled) -> Agreement:
        at_edge = _end_at(scaled.far, 1).mean(axis=0)
        # Just inside the edge, boxes end only by chance.
        chance = max(share(_end_at(scaled.far, 1 - 3 * _EDGE_WIDTH)), _EDGE_WIDTH)
        outside = share(scaled.far.max(axis=0) > 1 + OVERHANG)
        return Agreement.of_rows(at_edge, unit, unit_count, chance, outside)

    def fit(resizing: Resizing, is_training: Flags) -> _Scaled:
        ends = (far / resizing.in_unit_input(sizes, sizes, np.zeros(2)))[:, is_training[unit]]
        sides = [
            _side(resizing, _edge(e)) for e in (ends if resizing.has_two_sides else [ends.ravel()])
        ]
        full = np.array(
            [sides[0], sides[0] if _end_at(np.array(sides[-1]), sides[0]) else sides[-1]]
        )
        edges = resizing.in_unit_input(sizes, sizes, full) * full[:, None]
        return _Scaled((resizing.convention(*full),), far / edges)

    selector = Selector(measure, unit_count, has_gt=False)
    selection = selector.select(default, [])
    if selection.answer is Answer.NONE or selection.best.agreement.invalid_share or default.chain:
        hypotheses = [Hypothesis(partial(fit, e), e.cost) for e in RESIZINGS if not e.crop]
        selection = selector.select(default, hypotheses)
    best = selection.best
    if selection.answer is not Answer.NONE and best is selection.default:
        measured = f"{best.agreement.mean:.0%} of the boxes' far sides lie on their image's edge"
        return Evidence(settled=frozenset({Aspect.SCALE}), verified=(measured,))
    if best is not selection.default and best.agreement.beats_chance():
        message = "Large boxes end at the edge of a resized input, not at the edge of their image."
        chains = [each.reading.chain for each in (best, *selection.close) if each.reading.chain]
        code = "suspect-scale" if selection.answer is Answer.NONE else "boxes-unclear"
        return ambiguity(code, message, row_count, chains)
    if selection.default.agreement.is_invalid:
        outside = selection.default.agreement.invalid_share
        message = f"{outside:.0%} of the confident boxes extend well beyond their image."
        return ambiguity("boxes-unclear", message, row_count)
    # Even if boxes do not pile up at the edge, the furthest come close. Padding shortens one side.
    is_tall = sizes[1] > sizes[0]
    reach = np.quantile(np.where(is_tall, default.far[::-1], default.far), 0.99, axis=1)
    # The objects of a few videos may all stay away from the edges.
    if reach.min() > 1 - MARGIN - 2 / unit_count:
        return _UNVERIFIED
    message = (
        f"The furthest boxes end at {reach[0]:.0%} of their image's longer side, and at "
        f"{reach[1]:.0%} of its shorter side."
    )
    return ambiguity("boxes-unclear" if default.chain else "suspect-scale", message, row_count)


def _by_validation(far: Floats, unit: Ints, gt_far: Floats, row_count: int) -> Evidence:
    """Report an ambiguity if the boxes end elsewhere than the validation ground truth does."""
    edge, gt_edge = _edge(far[0]), _edge(gt_far[0])
    piled, units = (len(np.unique(each)) for each in (unit[_end_at(far[0], edge)], unit))
    nearby = len(np.unique(unit[_end_at(far[0], edge * (1 - 3 * _EDGE_WIDTH))])) / units
    usual = max(nearby, share(_end_at(gt_far[0], edge)) * len(unit) / units, _EDGE_WIDTH)
    has_own_edge = (
        not _end_at(np.array(edge), gt_edge)
        and minus_log_p(piled, units, ADVANTAGE * usual) >= CONVINCING
    )
    reach, gt_reach = (np.quantile(e.max(axis=0), 1 - MARGIN) for e in (far, gt_far))
    factor = edge / gt_edge if has_own_edge else reach / max(gt_reach, 1e-9)
    if not has_own_edge and abs(np.log(factor)) < np.log(ADVANTAGE) + 2 / units:
        return Evidence()
    factor = ONE_FACTOR.customary_side(factor, PIXEL_PRECISION * 2)[0]
    suggestion = ONE_FACTOR.convention(factor, factor)
    if (
        has_own_edge
        and _end_at(np.array(_edge(far[1])), edge)
        and far.max() < edge * (1 + _EDGE_WIDTH)
    ):
        suggestion = SQUARE.convention(_side(SQUARE, edge), _side(SQUARE, edge))
    message = (
        f"The boxes extend {factor:.3g} times as far as the validation ground truth, so they may "
        f"refer to a resized input.{ADD_SIZES}"
    )
    code = "boxes-unclear" if has_own_edge else "suspect-scale"
    return ambiguity(code, message, row_count, [(suggestion,)])
