"""The test of fit for masks, with and without truth."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_MASKS
from ilsvrc_core.diagnosis.class_orders import detect_unknown_class_order
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.files.images import Size, image_window, resize_mask
from ilsvrc_core.support.arrays import Array, Floats, best_of_groups, ratio, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.segmentation.checks import constant_masks
from ilsvrc_core.tasks.segmentation.conventions import ADJUSTMENTS, MASKS_FROM_ZERO, MASKS_RESIZED
from ilsvrc_core.tasks.segmentation.reading import read_gt_mask
from ilsvrc_core.tasks.segmentation.rows import Adjustment, Masks

_SAMPLE_MASKS = 16
_THUMBNAIL = (96, 96)
_FEWEST_TO_TELL = 6


def infer_mask_conventions(written: Masks, dataset: Dataset) -> Evidence:
    """How these masks are written. The truth tells if there is one, and else their signs."""
    if not len(written):
        return Evidence()
    try:
        return _against_gt(written, dataset)
    except MissingGroundTruthError:
        return _by_signs(written, dataset)


def _sample_rows(masks: Masks) -> Array:
    """Those of another size, if there are any, since they are the ones to be converted."""
    rows = np.flatnonzero(masks.misfit) if masks.misfit.any() else np.arange(len(masks))
    return rows[spread_sample(len(rows), _SAMPLE_MASKS)]


def _size(masks: Masks, row: int) -> Size:
    return masks.size[row, 0], masks.size[row, 1]


def _accuracies(predicted: Array, true: Array) -> Floats:
    """For each of two stacks' masks, the share of labelled pixels that are right."""
    right, labelled = ((each & (true > 0)).sum(axis=(1, 2)) for each in (predicted == true, True))
    return np.nan_to_num(ratio(right, labelled))


def _against_gt(written: Masks, dataset: Dataset) -> Evidence:
    gt, rows = dataset.load(GT_MASKS), _sample_rows(written)
    adjustments: dict[Convention | None, Adjustment] = {None: lambda mask, _: mask, **ADJUSTMENTS}  # type: ignore[dict-item]
    gt_masks, thumbnails = [], []
    for row in rows:
        report("Trying other conventions")
        mask, size = written.stored(row), _size(written, row)
        gt_masks.append(read_gt_mask(gt, written.image[row], dataset))
        thumbnails.append(
            [resize_mask(each(mask, size), _THUMBNAIL) for each in adjustments.values()]
        )
    true = np.array([resize_mask(each, _THUMBNAIL) for each in gt_masks])
    stacks = np.array(thumbnails, np.int16).swapaxes(0, 1)
    by_adjustment = dict(zip(adjustments, stacks, strict=True))

    def follows_gt(predicted: Array) -> bool:
        own, others = (_accuracies(predicted, np.roll(true, by, axis=0)).mean() for by in (0, 1))
        return bool(own > 0.6 or (len(rows) > 2 and own > 1.25 * others + 0.03))

    # For each stack as it is and plus one. In a simple scene, a flip may get much right by luck.
    plain, plus_one = ([_accuracies(e + step, true).mean() for e in stacks] for step in (0, 1))
    is_from_zero = plus_one[0] >= max(*plain, 3 * plain[0], 0.01) or max(plus_one) > 1.5 * max(
        plain
    )
    step = int(is_from_zero)
    accuracies = {each: _accuracies(stack + step, true) for each, stack in by_adjustment.items()}
    best = max(accuracies, key=lambda each: accuracies[each].mean())
    gains = accuracies[best] - accuracies[None]
    resized: Chain = when(written.misfit.any(), (MASKS_RESIZED,))
    if best and not _is_clear_gain(gains, is_plain=bool(resized) or accuracies[best].min() > 0.95):
        if resized and gains.mean() > 0.02:
            message = "Masks do not have their images' shapes, and may be stretched or not."
            readings = [resized, (best, *resized)]
            return ambiguity("masks-unclear", message, int(written.misfit.sum()), readings)
        best = None
    if resized and _look_cropped(by_adjustment[best] + step, gt_masks, true):
        message = "The masks show only the centre of their images, so the rest has no answer."
        return ambiguity("masks-cropped", message, int(written.misfit.sum()))
    if not follows_gt(by_adjustment[best] + step):
        evidence = Evidence(resized) + _weigh_class_order(written, dataset)
        if evidence.ambiguities or len(rows) < _FEWEST_TO_TELL:
            return evidence + Evidence(unverified=("the conventions: too little is right",))
        return evidence + at_chance("masks", len(written))

    if best and all(_fits_once_adjusted(written, row, ADJUSTMENTS[best]) for row in rows):
        # Those beyond the sample are tested again once they are converted.
        resized = ()
    chain = ((best,) if best else ()) + when(step, (MASKS_FROM_ZERO,)) + resized
    if not chain and (other_order := _weigh_class_order(written, dataset)).ambiguities:
        return other_order
    return Evidence(
        chain,
        settled=frozenset({Aspect.IMAGE, Aspect.LABEL}),
        verified=("the conventions of mask values and orientation, against the truth",),
        agrees_with_gt=True,
    )


def _look_cropped(predicted: Array, gt_masks: list[Array], true: Array) -> bool:
    """Whether thumbnails of masks fit a square from the truth's centre better than the whole."""

    def centre(mask: Array, share_of_side: float) -> Array:
        side = max(round(min(mask.shape) * share_of_side), 1)
        top, left = ((length - side) // 2 for length in mask.shape)
        return resize_mask(mask[top : top + side, left : left + side], _THUMBNAIL)

    # torchvision's usual transform resizes to 256, and crops 224 of that.
    crops = (np.array([centre(mask, kept) for mask in gt_masks]) for kept in (1, 224 / 256))
    whole = _accuracies(predicted, true)
    return any(_is_clear_gain(_accuracies(predicted, e) - whole, is_plain=True) for e in crops)


def _is_clear_gain(gains: Floats, *, is_plain: bool) -> bool:
    """For each sampled mask's gain in accuracy. A plain case needs no more than one mask."""
    wins, losses = np.count_nonzero(gains > 0.001), np.count_nonzero(gains < -0.001)
    is_steady = losses <= wins / 5 or gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() >= 0.003 and is_steady and (wins >= _FEWEST_TO_TELL or is_plain))


def _fits_once_adjusted(masks: Masks, row: int, adjust: Adjustment) -> bool:
    size = _size(masks, row)
    return adjust(masks.stored(row), size).shape[::-1] == size


def _weigh_class_order(masks: Masks, dataset: Dataset) -> Evidence:
    """Each image's region of one predicted class is an object, of the class that is most in it."""
    counts = masks.counts
    is_class = (counts.predicted > 0) & (counts.predicted <= len(dataset.classes))
    counts = counts.where(is_class & (counts.true > 0))
    main = best_of_groups(counts.image.astype(np.int64) * 256 + counts.predicted, counts.pixels)
    predicted, true = (each[main].astype(np.intp) - 1 for each in (counts.predicted, counts.true))
    return detect_unknown_class_order(predicted, true, dataset, len(masks))


def _by_signs(written: Masks, dataset: Dataset) -> Evidence:
    unverified = ("that the mask values are the right classes", "the masks' orientation")
    evidence = Evidence(unverified=unverified)
    # Class 1, wall, is the commonest. Counted from 0 it is 0, and there is no last class.
    counts = written.counts.where(~np.isin(written.counts.image, constant_masks(written)))
    pixels = np.bincount(counts.predicted, counts.pixels, 256)
    if pixels[0] > 0.7 * pixels[1:].max() > 0 and not pixels[len(dataset.classes) :].any():
        evidence += Evidence((MASKS_FROM_ZERO,))
    # The challenge numbers its classes by falling area, and the first 30 cover most pixels.
    elif (
        len(written) >= 20
        and np.count_nonzero(pixels) > 30
        and pixels[:31].sum() < pixels.sum() / 2
    ):
        message = "Most pixels have rare classes, and not the first ones, such as wall and sky."
        evidence += ambiguity("suspect-class-order", message, len(written))
    if not written.misfit.any():
        return evidence

    rows = _sample_rows(written)
    masks, sizes = [written.stored(row) for row in rows], written.size[rows]
    shapes = np.array([mask.shape[::-1] for mask in masks])
    is_one_input = len(masks) > 1 and (shapes == shapes[0]).all()
    if _keep_their_aspect(shapes, sizes) or (is_one_input and not _look_padded(masks, sizes)):
        return evidence + Evidence((MASKS_RESIZED,))
    if _keep_their_aspect(shapes[:, ::-1], sizes):
        seen = "Their width and height are exchanged."
        fitting = [
            e
            for e in ADJUSTMENTS
            if e.code in ("masks-transposed", "masks-reshaped") or e.value in ("90", "270")
        ]
        readings: list[Chain] = []
    else:
        seen = "They may be stretched, or padded."
        fitting = [each for each in ADJUSTMENTS if each.code == "masks-padded"]
        readings = [(MASKS_RESIZED,)]
    for each in fitting:
        fits = all(_fits_once_adjusted(written, row, ADJUSTMENTS[each]) for row in rows)
        readings.append((each,) if fits else (each, MASKS_RESIZED))
    message = f"Masks do not have their images' shapes. {seen} Without truth, nothing shows how."
    unclear = ambiguity("masks-unclear", message, int(written.misfit.sum()), readings)
    return evidence + unclear


def _keep_their_aspect(shapes: Array, sizes: Array) -> bool:
    """For widths and heights, (masks, 2) each: up to rounding to whole pixels."""
    zoom = (shapes / sizes).mean(axis=1, keepdims=True)
    return share(np.abs(shapes - zoom * sizes).max(axis=1) <= 1.01) >= 0.9


def _look_padded(masks: list[Array], sizes: Array) -> bool:
    """Whether what would be padding mostly holds a single value."""
    for padding in ("top-left", "centred"):
        is_blank = []
        for mask, (width, height) in zip(masks, sizes, strict=True):
            is_padding = np.ones(mask.shape, bool)
            is_padding[image_window(mask.shape, (width, height), padding)] = False
            if is_padding.mean() > 0.05:
                is_blank.append(np.bincount(mask[is_padding]).max() > 0.97 * is_padding.sum())
        if share(np.array(is_blank, bool)) > 0.6:
            return True
    return False
