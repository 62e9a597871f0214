"""Inferring the scale of boxes without ground truth: large boxes end at the image's edge."""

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
_LEAST_SHARE_AT_EDGE = 0.05
_USUAL_EDGE = 499
_MOST_INFLATION = 1.15


class _Edge(NamedTuple):
    """The value near the top of a range of coordinates at which most of them pile up."""

    at: float
    share_at: float
    """The fraction of the coordinates that lie at the edge."""
    beyond: float
    """The fraction of the coordinates that lie clearly beyond the edge."""


def _edge(values: Floats) -> _Edge:
    ordered = np.sort(values)
    far = ordered[len(ordered) * 3 // 4 :]
    ends = np.searchsorted(ordered, far, "right")
    starts = np.searchsorted(ordered, far * (1 - _EDGE_WIDTH))
    best = int((ends - starts).argmax())
    at = float(far[best])
    return _Edge(at, (ends[best] - starts[best]) / len(values), share(values > 1.04 * at))


def _convention(resizing: Resizing, width: float, height: float) -> Convention:
    # The largest coordinate is one pixel less than the size.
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
    """Test whether the boxes are in image pixels or refer to a resized input.

    `gt` is the validation split's ground truth. `is_like_gt` says that the boxes have similar
    shapes to it, whatever their scale.
    """
    unverified = Evidence(unverified=("that boxes are in image pixels",))
    is_real = (image != NONE) & (boxes.xmax > 0) & (boxes.ymax > 0)
    image, far = image[is_real], np.array(boxes[2:])[:, is_real].clip(0, 1e9)
    variety = min(len(np.unique(each)) for each in (far[0], independent_units(image, dataset)))
    if len(image) < _ENOUGH_ROWS or variety < _ENOUGH_SCENES:
        return unverified
    before_edge = share(in_any(np.transpose(boxes[:2])[is_real] < -0.05 * np.quantile(far, 0.9)))
    if before_edge > 0.25:
        message = f"{before_edge:.0%} of the confident boxes start well outside their image."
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
    """Find the resizing under which the most boxes end at their image's edge, and few beyond it.

    `far` holds xmax and ymax, and `sizes` the image's width and height. Both have shape (2, rows).
    """
    outside = share(in_any((far > 1.05 * sizes + 2).T))
    as_written = share(np.abs(far / sizes - 0.997) < _EDGE_WIDTH)
    piles: dict[Resizing, tuple[float, Convention]] = {}
    tried: list[Floats] = []
    ambiguous, usual_side = set(), float(np.median(sizes.max(axis=0)))
    for resizing in RESIZINGS:
        sides = far / resizing.in_unit_input(sizes, sizes)
        # On these image sizes, two resizings may be equivalent.
        if not resizing.has_two_sides and any(np.ptp(np.log(sides / e)) < 0.01 for e in tried):
            continue
        tried.append(sides)
        x, y = map(_edge, sides)
        # Both axes must end there. Otherwise these may be unscaled boxes of other images.
        is_one_edge = resizing.has_two_sides or abs(x.at / y.at - 1) < 2 * _EDGE_WIDTH
        is_one_edge = is_one_edge and _reach_both_edges(sides, x, y)
        if is_one_edge and min(x.share_at, y.share_at) >= 0.02 and max(x.beyond, y.beyond) < 0.05:
            height = y.at if resizing.has_two_sides else x.at
            piles[resizing] = (x.share_at + y.share_at) / 2, _convention(resizing, x.at, height)
            # Boxes of other images end at the usual side, and inflated ones just past the edge.
            if abs(x.at / usual_side - 1) < _EDGE_WIDTH or 1 < x.at < _MOST_INFLATION:
                ambiguous.add(resizing)
    most = max((share_at for share_at, _ in piles.values()), default=0)
    if as_written >= max(0.03, 0.9 * most) and outside < 0.1:
        fact = "that boxes are in image pixels: large ones end at the edge"
        return Evidence(settled=frozenset({Aspect.SCALE}), verified=(fact,))
    # Prefer the simplest of the best resizings: a rectangle with equal sides is a square.
    leaders = [each for each in piles if piles[each][0] >= 0.985 * most]
    leaders = [each for each in leaders if each is not RECTANGLE or len(leaders) == 1]
    if most >= _LEAST_SHARE_AT_EDGE and len(leaders) == 1 and leaders[0] not in ambiguous:
        return Evidence((piles[leaders[0]][1],), settled=frozenset({Aspect.SCALE}))
    chains = [(piles[each][1],) for each in leaders]
    if most >= _LEAST_SHARE_AT_EDGE:
        message = "Large boxes end at the edge of a resized input, not at the edge of their image."
        return ambiguity("boxes-unclear", message, row_count, chains)
    if outside > 0.25:
        message = f"{outside:.0%} of the confident boxes extend well beyond their image."
        return ambiguity("boxes-unclear", message, row_count, chains)
    # Even if boxes do not pile up at the edge, the furthest ones come close to it.
    reach = np.quantile(far / sizes, 0.995, axis=1)
    if (reach > 0.93).all() and (reach < 1.02).all():
        fact = "that boxes are in image pixels: the furthest end at the edge"
        return Evidence(settled=frozenset({Aspect.SCALE}), verified=(fact,))
    if reach.min() < 0.85 or share(in_any((far > 1.15 * sizes).T)) > 0.08:
        message = (
            f"The furthest boxes end at {reach[0]:.0%} of their image's width and {reach[1]:.0%} "
            "of its height."
        )
        return ambiguity("suspect-scale", message, row_count)
    return None


def _reach_both_edges(sides: Floats, x: _Edge, y: _Edge) -> bool:
    """Whether about as many boxes as expected end at both the x edge and the y edge.

    Some boxes fill a resized input, but no box reaches the edges of both a wide and a tall image.
    """
    at_both = (sides[0] > (1 - _EDGE_WIDTH) * x.at) & (sides[1] > (1 - _EDGE_WIDTH) * y.at)
    expected = x.share_at * y.share_at * len(at_both)
    return bool(expected < 5 or np.count_nonzero(at_both) >= expected / 2)


def _square_input(far: Floats, gt: PlacedBoxes | None) -> Convention | None:
    """Return a square input's convention if boxes pile up and stop at one value in x and y."""
    x, y = map(_edge, far)
    usual = _USUAL_EDGE if gt is None else _edge(gt.boxes.xmax).at
    is_square = abs(x.at / y.at - 1) < _EDGE_WIDTH and abs(x.at / usual - 1) > _EDGE_WIDTH
    if (
        is_square
        and min(x.share_at, y.share_at) >= _LEAST_SHARE_AT_EDGE
        and x.beyond + y.beyond < 0.005
    ):
        return _convention(SQUARE, x.at, x.at)
    return None


def _by_reach(far: Floats, gt: PlacedBoxes, row_count: int, *, is_like_gt: bool) -> Evidence:
    """Report an ambiguity if the boxes' extent differs much from the validation ground truth's."""
    gt_far = np.array(gt.boxes[2:])
    edge, gt_edge = _edge(far[0]), _edge(gt_far[0])
    has_edges = min(edge.share_at, gt_edge.share_at) >= _LEAST_SHARE_AT_EDGE
    factor = np.quantile(far.max(axis=0), 0.9) / max(np.quantile(gt_far.max(axis=0), 0.9), 1e-9)
    # Videos have a few common frame sizes, and the most frequent one may differ between splits.
    if has_edges and abs(edge.at / gt_edge.at / factor - 1) < 0.25:
        factor, is_usual = edge.at / gt_edge.at, abs(edge.at / gt_edge.at - 1) < 0.015
    else:
        is_usual = 0.75 < factor < 1.25
    if is_usual:
        return Evidence()
    factor = ONE_FACTOR.customary_side(factor, 0.006) or round(factor, 2)
    message = (
        f"The boxes extend {factor:.3g} times as far as the validation ground truth, so they may "
        "refer to a resized input. To check, add the images, their XML annotations or an "
        "image_sizes.txt as data."
    )
    code = "boxes-unclear" if is_like_gt and (has_edges or factor > 1.4) else "suspect-scale"
    return ambiguity(code, message, row_count, [(ONE_FACTOR.convention(factor, factor),)])
