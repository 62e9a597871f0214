"""Telling the scale of boxes without their truth: large objects press against the image's edge."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_scales import ONE_FACTOR, RECTANGLE, RESIZINGS, SQUARE, Resizing
from ilsvrc_core.diagnosis.convention import Aspect, Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import independent_units
from ilsvrc_core.support.arrays import NONE, Floats, Ints, in_any, share

_ENOUGH_ROWS, _ENOUGH_SCENES = 150, 30
_EDGE_WIDTH = 0.008
_PRESSING = 0.05
_USUAL_EDGE = 499
_MOST_INFLATION = 1.15


class _Edge(NamedTuple):
    """The place near the end of some coordinates' range where most of them pile up."""

    at: float
    pressing: float
    """The share of the values that lie there."""
    beyond: float
    """The share that lies clearly past it."""


def _edge(values: Floats) -> _Edge:
    ordered = np.sort(values)
    far = ordered[len(ordered) * 3 // 4 :]
    ends = np.searchsorted(ordered, far, "right")
    starts = np.searchsorted(ordered, far * (1 - _EDGE_WIDTH))
    best = int((ends - starts).argmax())
    at = float(far[best])
    return _Edge(at, (ends[best] - starts[best]) / len(values), share(values > 1.04 * at))


def _convention(resizing: Resizing, width: float, height: float) -> Convention:
    # Corners end a pixel short of the size.
    sides = (
        resizing.customary_side(1.002 * side, 0.006) or round(side) for side in (width, height)
    )
    return resizing.convention(*sides)


def infer_scale_without_gt(
    boxes: Boxes,
    image: Ints,
    gt: PlacedBoxes | None,
    dataset: Dataset,
    row_count: int,
    *,
    is_like_gt: bool,
) -> Evidence:
    """Whether these corners are in their images' pixels.

    `gt` is that of the validation split, and `is_like_gt` says that the boxes are shaped as
    it is, whatever their scale.
    """
    unverified = Evidence(unverified=("that boxes are in the images' own pixels",))
    is_real = (image != NONE) & (boxes.xmax > 0) & (boxes.ymax > 0)
    image, far = image[is_real], np.array(boxes[2:])[:, is_real].clip(0, 1e9)
    variety = min(len(np.unique(each)) for each in (far[0], independent_units(image, dataset)))
    if len(image) < _ENOUGH_ROWS or variety < _ENOUGH_SCENES:
        return unverified
    before_edge = share(in_any(np.transpose(boxes[:2])[is_real] < -0.05 * np.quantile(far, 0.9)))
    if before_edge > 0.25:
        message = f"Of the confident boxes, {before_edge:.0%} begin well before their image does."
        return unverified + ambiguity("boxes-unclear", message, row_count)
    sizes = dataset.sizes[image].T.astype(np.float64)
    known = sizes.all(axis=0)
    if known.sum() >= _ENOUGH_ROWS:
        if found := _by_sizes(far[:, known], sizes[:, known], row_count):
            return found
    elif square := _square_input(far, gt):
        return Evidence((square,))
    if gt is None:
        return unverified
    return unverified + _by_reach(far, gt, row_count, is_like_gt=is_like_gt)


def _by_sizes(far: Floats, sizes: Floats, row_count: int) -> Evidence | None:
    """The resizing under which the most boxes end at their image's edge, and few beyond it."""
    outside = share(in_any((far > 1.05 * sizes + 2).T))
    as_written = share(np.abs(far / sizes - 0.997) < _EDGE_WIDTH)
    piles: dict[Resizing, tuple[float, Convention]] = {}
    tried: list[Floats] = []
    doubtful, usual_side = set(), float(np.median(sizes.max(axis=0)))
    for resizing in RESIZINGS:
        sides = far / resizing.in_unit_input(sizes, sizes)
        # On these images, two resizings may be one and the same.
        if not resizing.has_two_sides and any(np.ptp(np.log(sides / e)) < 0.01 for e in tried):
            continue
        tried.append(sides)
        x, y = map(_edge, sides)
        # Both axes must end there, or the boxes may be those of other images, in their own pixels.
        is_one_edge = resizing.has_two_sides or abs(x.at / y.at - 1) < 2 * _EDGE_WIDTH
        is_one_edge = is_one_edge and _reach_both_edges(sides, x, y)
        if is_one_edge and min(x.pressing, y.pressing) >= 0.02 and max(x.beyond, y.beyond) < 0.05:
            height = y.at if resizing.has_two_sides else x.at
            piles[resizing] = (x.pressing + y.pressing) / 2, _convention(resizing, x.at, height)
            # Boxes of other images end at the usual side, and inflated ones just past the edge.
            if abs(x.at / usual_side - 1) < _EDGE_WIDTH or 1 < x.at < _MOST_INFLATION:
                doubtful.add(resizing)
    most = max((pressing for pressing, _ in piles.values()), default=0)
    if as_written >= max(0.03, 0.9 * most) and outside < 0.1:
        fact = "that boxes are in the images' own pixels: large ones end at the edge"
        return Evidence(settled=frozenset({Aspect.SCALE}), verified=(fact,))
    # The simplest of those that do best: a rectangle of two equal sides is a square.
    leaders = [each for each in piles if piles[each][0] >= 0.985 * most]
    leaders = [each for each in leaders if each is not RECTANGLE or len(leaders) == 1]
    if most >= _PRESSING and len(leaders) == 1 and leaders[0] not in doubtful:
        return Evidence((piles[leaders[0]][1],), settled=frozenset({Aspect.SCALE}))
    readings = [(piles[each][1],) for each in leaders]
    if most >= _PRESSING:
        message = "Large boxes end at the edge of a resized input, and not at that of their image."
        return ambiguity("boxes-unclear", message, row_count, readings)
    if outside > 0.25:
        message = f"Of the confident boxes, {outside:.0%} reach well past their image."
        return ambiguity("boxes-unclear", message, row_count, readings)
    # Even where no box presses against the edge, the furthest come close to it.
    reach = np.quantile(far / sizes, 0.995, axis=1)
    if (reach > 0.93).all() and (reach < 1.02).all():
        fact = "that boxes are in the images' own pixels: the furthest end at the edge"
        return Evidence(settled=frozenset({Aspect.SCALE}), verified=(fact,))
    if reach.min() < 0.85 or share(in_any((far > 1.15 * sizes).T)) > 0.08:
        message = (
            f"The furthest boxes end at {reach[0]:.0%} of their image's width and {reach[1]:.0%} "
            "of its height."
        )
        return ambiguity("suspect-scale", message, row_count)
    return None


def _reach_both_edges(sides: Floats, x: _Edge, y: _Edge) -> bool:
    """Some boxes fill an input. None reaches both a wide image's edge and a tall one's."""
    at_both = (sides[0] > (1 - _EDGE_WIDTH) * x.at) & (sides[1] > (1 - _EDGE_WIDTH) * y.at)
    expected = x.pressing * y.pressing * len(at_both)
    return bool(expected < 5 or np.count_nonzero(at_both) >= expected / 2)


def _square_input(far: Floats, gt: PlacedBoxes | None) -> Convention | None:
    """A square input, if boxes pile up at the same edge in x and y, and none passes it."""
    x, y = map(_edge, far)
    usual = _USUAL_EDGE if gt is None else _edge(gt.boxes.xmax).at
    is_square = abs(x.at / y.at - 1) < _EDGE_WIDTH and abs(x.at / usual - 1) > _EDGE_WIDTH
    if is_square and min(x.pressing, y.pressing) >= _PRESSING and x.beyond + y.beyond < 0.005:
        return _convention(SQUARE, x.at, x.at)
    return None


def _by_reach(far: Floats, gt: PlacedBoxes, row_count: int, *, is_like_gt: bool) -> Evidence:
    """A doubt, if the boxes end far from where those of the validation truth do."""
    gt_far = np.array(gt.boxes[2:])
    ours, theirs = _edge(far[0]), _edge(gt_far[0])
    has_edges = min(ours.pressing, theirs.pressing) >= _PRESSING
    factor = np.quantile(far.max(axis=0), 0.9) / max(np.quantile(gt_far.max(axis=0), 0.9), 1e-9)
    # In video, another of the few common frame sizes may be the commonest.
    if has_edges and abs(ours.at / theirs.at / factor - 1) < 0.25:
        factor, is_usual = ours.at / theirs.at, abs(ours.at / theirs.at - 1) < 0.015
    else:
        is_usual = 0.75 < factor < 1.25
    if is_usual:
        return Evidence()
    factor = ONE_FACTOR.customary_side(factor, 0.006) or round(factor, 2)
    message = (
        f"Boxes reach {factor:.3g} times as far as the validation truth's, as if they referred to "
        "a resized input. The images, their XML or an image_sizes.txt as data would tell."
    )
    code = "boxes-unclear" if is_like_gt and (has_edges or factor > 1.4) else "suspect-scale"
    return ambiguity(code, message, row_count, [(ONE_FACTOR.convention(factor, factor),)])
