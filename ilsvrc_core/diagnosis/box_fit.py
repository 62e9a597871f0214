"""Inferring the box format by comparing predicted boxes with the ground truth.

Confident rows are paired with the ground-truth boxes of their class and image. Every layout is
tried with every resizing, whose size is fitted. The best of these interpretations is accepted only
if its remaining errors look like noise, and not like a systematic error.
"""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.diagnosis.box_layouts import (
    LAYOUT_ASPECTS,
    OFFICIAL,
    Layout,
    is_fraction,
    likely_confidence,
    possible_layouts,
)
from ilsvrc_core.diagnosis.box_residuals import (
    PairedRows,
    find_poor_stretch,
    find_systematic_error,
    varies_in_scale,
)
from ilsvrc_core.diagnosis.box_scales import (
    ONE_FACTOR,
    RESIZINGS,
    SQUARE,
    UNIT_COORDINATES,
    Resizing,
    image_sizes,
    is_in_unit_square,
)
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex, subjects_of
from ilsvrc_core.diagnosis.parameters import CONVINCING, LIKELY
from ilsvrc_core.diagnosis.statistics import highest, minus_log_p, sign_test, spread_sample
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.support.arrays import Floats, Ints, share
from ilsvrc_core.support.progress import report

_MOST_ROWS = 2000
_ROWS_TO_SHORTLIST = 120
_SHORTLIST = 8
_SUBJECTS_TO_FIT_A_SCALE = 8
_CLOSE_FIT = 0.7
_LARGEST_INPUT = 20_000
# The least gain in mean IoU: of an interpretation over the file as written, and of a resizing over
# no resizing.
_LEAST_GAIN, _GAIN_OF_A_RESIZING = 0.05, 0.02
# Bounds on the relative error of a fitted size. The lower bound is the bias that comes from
# truncating corners to whole pixels.
_LEAST_ERROR, _MOST_ERROR = 0.003, 0.02

_FITS = Evidence(
    settled=LAYOUT_ASPECTS | {Aspect.SCALE},
    verified=(
        "the box conventions: confident boxes fit the ground truth, with no scale or offset",
    ),
    agrees_with_gt=True,
)


@dataclass(frozen=True, eq=False)
class _BoxInterpretation:
    """A layout with an optional resizing, and the boxes and IoUs that it gives the paired rows."""

    layout: Layout
    scale: Convention | None
    resizing: Resizing | None
    """The resizing behind `scale`, if its size was fitted."""
    is_precise: bool
    boxes: Boxes
    control: Boxes
    """The rows' boxes, shuffled among the rows and then converted like `boxes`."""
    overlaps: Floats

    @property
    def chain(self) -> Chain:
        return self.layout.conventions + ((self.scale,) if self.scale else ())

    @property
    def merit(self) -> float:
        return float(self.overlaps.mean()) - _cost(self.layout, self.resizing)


def _cost(layout: Layout, resizing: Resizing | None) -> float:
    """Return the gain in mean IoU that `layout` and `resizing` need to beat simpler choices."""
    cost = 0.002 * ((layout != OFFICIAL) + (not layout.is_customary))
    if resizing:
        cost += _GAIN_OF_A_RESIZING + 0.0003 * RESIZINGS.index(resizing)
        cost += 0.005 * resizing.has_two_sides
    return cost


def infer_box_format_from_gt(
    sample: PlacedBoxes, index: GroundTruthIndex, row_count: int, *, has_confidence: bool
) -> Evidence | None:
    """Infer the box format of sampled rows from the ground truth. Return None if it is unclear.

    `row_count` is the number of rows in the whole file, which findings report.
    """
    rows = sample.where(index.can_pair(sample.image, sample.label))
    # Most rows of a large file are noise, which would hide any gain.
    most = min(max(len(rows) // 2, 400), _MOST_ROWS) if has_confidence else _MOST_ROWS
    rows = rows.take(highest(likely_confidence(rows) if has_confidence else rows.confidence, most))
    if not len(rows):
        return None
    paired = _paired(rows, index)
    report("Trying other conventions")
    with np.errstate(all="ignore"):
        overlaps = paired.pairs.best_overlaps(rows.boxes)
        written = _BoxInterpretation(
            OFFICIAL, None, None, True, rows.boxes, paired.shuffled(rows.boxes), overlaps
        )
        shortlist = _shortlist(paired, index, has_confidence=has_confidence)
        candidates = [_interpret(paired, layout, resizing) for layout, resizing in shortlist]
        candidates = [each for each in candidates if not _is_mere_bias(each, paired)]
        best = max([written, *candidates], key=lambda each: each.merit)
        if _is_evident(best, written, paired) and (
            explanation := _explanation(best, written, candidates, paired, index, row_count)
        ):
            return explanation
        if not _has_sizes(paired, index) and varies_in_scale(paired, written.boxes, CONVINCING):
            return _diagnose_unknown_resizing(paired, written.boxes, row_count)
        if system := find_systematic_error(paired, written.boxes, row_count):
            return system + Evidence(agrees_with_gt=True)
        if (
            stretch := find_poor_stretch(paired, rows.boxes, index.dataset.images.indices)
        ).ambiguities:
            return stretch + Evidence(agrees_with_gt=True)
        if paired.fits(written.boxes):
            return _FITS
    return None


def _paired(rows: PlacedBoxes, index: GroundTruthIndex) -> PairedRows:
    dataset = index.dataset
    pairs = index.pairs(rows.image, rows.label)
    return PairedRows(rows, pairs, subjects_of(rows, dataset), image_sizes(rows.image, dataset))


def _centres(boxes: Boxes) -> Floats:
    """Return the centres' x and y, shape (2, ...). Too large or small boxes keep their centres."""
    return np.array([boxes.xmin + boxes.xmax, boxes.ymin + boxes.ymax]) / 2


def _side_estimates(resizing: Resizing, written: Boxes, gt_boxes: Boxes, sizes: Floats) -> Floats:
    """Estimate the resizing's side in x and y from each pair of written and ground-truth boxes.

    The result has shape (2, layouts, estimates).
    """
    expected = np.maximum(resizing.in_unit_input(_centres(gt_boxes), sizes), 1e-9)
    estimates = _centres(written).reshape(2, -1, expected.shape[1]) / expected[:, None]
    if resizing.has_two_sides:
        return estimates
    return np.array([np.concatenate(estimates, axis=1)] * 2)


def _shortlist(
    paired: PairedRows, index: GroundTruthIndex, *, has_confidence: bool
) -> list[tuple[Layout, Resizing | None]]:
    """Try all layouts and resizings on a few rows, and return the most promising combinations."""
    # Rows with only one ground-truth box to compare with are the most informative.
    crowding = np.bincount(paired.pairs.row)
    uncrowded: Ints = np.flatnonzero(crowding <= np.sort(crowding)[:_ROWS_TO_SHORTLIST].max())
    few = _paired(
        paired.rows.take(uncrowded[spread_sample(len(uncrowded), _ROWS_TO_SHORTLIST)]), index
    )
    layouts, boxes = possible_layouts(few.rows, has_confidence=has_confidence)
    merits: dict[tuple[Layout, Resizing | None], float] = {}

    def record_merits(resizing: Resizing | None, converted: Boxes) -> None:
        means = few.pairs.best_overlaps(converted).mean(axis=1)
        for layout, mean in zip(layouts, means, strict=True):
            merits[layout, resizing] = mean - _cost(layout, resizing)

    is_unit = np.array([is_in_unit_square(boxes.take(at)) for at in range(len(layouts))])
    in_pixels = SQUARE.to_pixels(boxes, np.ones(2), few.sizes)
    record_merits(None, Boxes(*np.where(is_unit[:, None], in_pixels, boxes)))
    if paired.subject_count >= _SUBJECTS_TO_FIT_A_SCALE:
        pair_row = few.pairs.row
        written = boxes.take((..., pair_row))
        for resizing in RESIZINGS:
            estimates = _side_estimates(
                resizing, written, few.pairs.gt_boxes, few.sizes[:, pair_row]
            )
            sides = np.median(estimates, axis=2, keepdims=True)
            record_merits(resizing, resizing.to_pixels(boxes, sides, few.sizes))
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    # Sizes fitted on so few rows are imprecise, so the best layout is kept with every resizing.
    leader, is_resized = ranked[0]
    again = [(leader, each) for each in (None, *RESIZINGS) if is_resized]
    return (
        []
        if ranked[0] == (OFFICIAL, None) and not is_unit[0]
        else [*dict.fromkeys(ranked[:_SHORTLIST] + again)]
    )


def _interpret(paired: PairedRows, layout: Layout, resizing: Resizing | None) -> _BoxInterpretation:
    boxes, scale, is_precise = layout.boxes(paired.rows), None, True
    both = [boxes, paired.shuffled(boxes)]
    if resizing:
        sides, is_precise = _fitted_sides(paired, boxes, resizing)
        both = [resizing.to_pixels(each, np.array(sides), paired.sizes) for each in both]
        scale = resizing.convention(*sides)
    elif is_in_unit_square(boxes):
        both = [SQUARE.to_pixels(each, np.ones(2), paired.sizes) for each in both]
        scale = UNIT_COORDINATES
    boxes, control = both
    overlaps = paired.pairs.best_overlaps(boxes)
    return _BoxInterpretation(layout, scale, resizing, is_precise, boxes, control, overlaps)


def _fitted_sides(paired: PairedRows, boxes: Boxes, resizing: Resizing) -> tuple[list[float], bool]:
    """Fit the resizing's sides in x and y, and say whether they are precise enough to convert."""
    pairs, sizes = paired.pairs, paired.sizes
    rough = _side_estimates(resizing, boxes.take(pairs.row), pairs.gt_boxes, sizes[:, pairs.row])
    fitted = np.median(rough, axis=2)
    # Refit with each row's nearest ground-truth box, leaving out the rows that miss theirs.
    for _ in range(3):
        converted = resizing.to_pixels(boxes, fitted, sizes)
        overlaps = pairs.best_overlaps(converted)
        close = overlaps >= min(0.3, np.median(overlaps))
        # A model may place some boxes exactly and the rest anywhere.
        exact = overlaps >= 0.8
        if exact.sum() >= max(20, np.count_nonzero((overlaps >= 0.6) & ~exact)):
            close = exact
        gt_boxes = pairs.gt_boxes.take(pairs.nearest(converted)[close])
        by_axis = _side_estimates(resizing, boxes.take(close), gt_boxes, sizes[:, close])
        fitted = np.median(by_axis, axis=2)
    sides, is_precise = [], True
    for estimates in by_axis[:, 0]:
        low, middle, high = np.quantile(estimates, [0.25, 0.5, 0.75])
        if not 1e-6 < middle < _LARGEST_INPUT:
            return [1, 1], False
        # Three standard errors of a median. In video, the rows of a subject have correlated errors.
        independent = min(len(estimates), 10 * paired.subject_count)
        error = max(2.8 * (high - low) / middle / np.sqrt(independent), _LEAST_ERROR)
        side = resizing.customary_side(middle, error) if error <= _MOST_ERROR else None
        is_precise &= side is not None
        sides.append(side or resizing.customary_side(middle, _LEAST_ERROR) or middle)
    return sides, is_precise


def _is_mere_bias(candidate: _BoxInterpretation, paired: PairedRows) -> bool:
    """Whether a resizing only compensates for a shift, or for an error of a few pixels."""
    if not candidate.resizing:
        return False
    boxes = candidate.layout.boxes(paired.rows)
    right, down = np.median(_centres(paired.nearest(boxes)) - _centres(boxes), axis=1)
    shifted = Boxes(boxes.xmin + right, boxes.ymin + down, boxes.xmax + right, boxes.ymax + down)
    is_shift = paired.pairs.best_overlaps(shifted).mean() >= candidate.overlaps.mean()
    return bool(is_shift or np.nan_to_num(iou(boxes, candidate.boxes)).mean() > 0.92)


def _is_evident(best: _BoxInterpretation, written: _BoxInterpretation, paired: PairedRows) -> bool:
    """Whether the best interpretation fits the ground truth better than chance could explain."""
    before, after = (paired.by_subject(each.overlaps) for each in (written, best))
    is_broken = share(is_inverted(written.boxes)) > 0.2 or is_fraction(written.boxes.ymax)
    # A few rows that are broken as written, and all fit once converted, need no statistical test.
    is_simple = best.layout.is_customary or paired.subject_count >= 3
    if (
        (is_broken or after.min() >= 0.9)
        and is_simple
        and after.min() >= DEFAULT_IOU > before.mean()
    ):
        return True
    gains_enough = after.mean() > min(before.mean() + _LEAST_GAIN, 1.5 * before.mean())
    chance_rate = max(share(before >= DEFAULT_IOU), 0.1)
    by_hits = minus_log_p((after >= DEFAULT_IOU).sum(), len(after), chance_rate)
    # A constant filler box also fits better once enlarged, but no better than shuffled boxes.
    lift_before, lift_after = (paired.lifts(e.boxes, e.control).mean() for e in (written, best))
    return bool(
        gains_enough
        and max(by_hits, sign_test(after - before, 0.02)) >= CONVINCING
        and paired.fits(best.boxes, best.control)
        and (lift_after > 1.05 * lift_before or after.mean() >= _CLOSE_FIT)
    )


def _explanation(
    best: _BoxInterpretation,
    written: _BoxInterpretation,
    others: list[_BoxInterpretation],
    paired: PairedRows,
    index: GroundTruthIndex,
    row_count: int,
) -> Evidence | None:
    """Report the best interpretation as proven, or as one of several candidates.

    Return None if the converted boxes still have a systematic error.
    """
    agreement = Evidence(agrees_with_gt=True)
    if not _has_sizes(paired, index) and is_in_unit_square(best.layout.boxes(paired.rows)):
        return Evidence((*best.layout.conventions, UNIT_COORDINATES)) + agreement
    if best.resizing and find_systematic_error(paired, best.boxes, row_count):
        return None
    if best.resizing and _has_sizes(paired, index) and varies_in_scale(paired, best.boxes, LIKELY):
        return None
    if best.scale and not _has_sizes(paired, index):
        if best.resizing is not ONE_FACTOR:
            return Evidence(best.chain) + agreement
        if varies_in_scale(paired, best.boxes, LIKELY / 2):
            resized = _diagnose_unknown_resizing(paired, best.layout.boxes(paired.rows), row_count)
            return Evidence(best.layout.conventions) + resized
        others = [each for each in others if each.resizing in (None, ONE_FACTOR)]
    gains = best.overlaps - written.overlaps
    is_lost = (written.overlaps >= _CLOSE_FIT) & (gains < -0.3)
    if is_lost.sum() > 2 + np.count_nonzero(gains > 0.3) / 25:
        message = (
            "The boxes do not all follow the same convention. Some fit the ground truth as "
            "written, and others fit only with this interpretation: "
            f"{' '.join(each.statement for each in best.chain)}"
        )
        return ambiguity("boxes-misfit", message, row_count) + agreement
    rivals = [each for each in others if _is_rival(each, best, paired)]
    if rivals or not best.is_precise:
        message = (
            f"As written, {share(written.overlaps >= DEFAULT_IOU):.0%} of the confident boxes fit "
            f"an object of their class. After conversion, {share(best.overlaps >= 0.5):.0%} do. "
            "But the boxes are too few or too imprecise to determine the exact conversion."
        )
        chains = [each.chain for each in (best, *rivals)]
        return ambiguity("boxes-unclear", message, row_count, chains) + agreement
    return replace(_FITS, conventions=best.chain)


def _has_sizes(paired: PairedRows, index: GroundTruthIndex) -> bool:
    return share(index.dataset.sizes[paired.rows.image] > 0) > 0.9


def _diagnose_unknown_resizing(paired: PairedRows, boxes: Boxes, row_count: int) -> Evidence:
    """Diagnose boxes whose scale differs from image to image, when the image sizes are unknown."""
    factors = _centres(boxes) / np.maximum(_centres(paired.nearest(boxes)), 1)
    if np.median(factors.max(axis=0) / factors.min(axis=0)) > 1.15:
        # The longer side is squashed the most, and in most images it has the usual length.
        fitted = float(np.median(factors.min(axis=0)) * paired.sizes.max(axis=0).mean())
        if 1e-6 < fitted < 1e6:
            side = SQUARE.customary_side(fitted, 0.01) or round(fitted)
            return Evidence((SQUARE.convention(side, side),), agrees_with_gt=True)
    message = (
        "The coordinates refer to a resized input. The scale differs from image to image, and is "
        f"typically {np.median(factors):.3g} times the original. Image sizes are needed to "
        "identify the resizing: add the images, their XML annotations or an image_sizes.txt as "
        "data."
    )
    return ambiguity("boxes-misfit", message, row_count) + Evidence(agrees_with_gt=True)


def _is_rival(other: _BoxInterpretation, best: _BoxInterpretation, paired: PairedRows) -> bool:
    """Whether `other` gives different boxes from `best` that fit the ground truth about as well."""
    if not other.chain or other.merit < best.merit - 0.015:
        return False
    if other.layout == best.layout and (not best.resizing or other.resizing is RESIZINGS[-1]):
        # The same layout with more free parameters cannot fit worse, so it is not a rival.
        return False
    is_different = iou(other.boxes, best.boxes) < 0.8
    gains = paired.by_subject(best.overlaps - other.overlaps)
    return share(is_different) > 0.03 and sign_test(gains, 0.05) < LIKELY
