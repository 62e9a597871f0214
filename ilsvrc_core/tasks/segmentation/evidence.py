"""Inferring the conventions of predicted masks, with or without ground truth."""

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
_MIN_MASKS_TO_DECIDE = 6


def infer_mask_conventions(written: Masks, dataset: Dataset) -> Evidence:
    """Infer the masks' conventions from the ground truth or, if there is none, by heuristics."""
    if not len(written):
        return Evidence()
    try:
        return _infer_with_gt(written, dataset)
    except MissingGroundTruthError:
        return _infer_without_gt(written, dataset)


def _sample_rows(masks: Masks) -> Array:
    """Sample rows of `masks`, only among the masks of the wrong size if there are any."""
    rows = (
        np.flatnonzero(masks.has_wrong_size)
        if masks.has_wrong_size.any()
        else np.arange(len(masks))
    )
    return rows[spread_sample(len(rows), _SAMPLE_MASKS)]


def _size(masks: Masks, row: int) -> Size:
    return masks.size[row, 0], masks.size[row, 1]


def _accuracies(predicted: Array, gt: Array) -> Floats:
    """Return each mask's accuracy on labelled pixels, from two (masks, height, width) stacks."""
    correct, labelled = ((each & (gt > 0)).sum(axis=(1, 2)) for each in (predicted == gt, True))
    return np.nan_to_num(ratio(correct, labelled))


def _infer_with_gt(written: Masks, dataset: Dataset) -> Evidence:
    gt_files, rows = dataset.load(GT_MASKS), _sample_rows(written)
    adjustments: dict[Convention | None, Adjustment] = {None: lambda mask, _: mask, **ADJUSTMENTS}  # type: ignore[dict-item]
    gt_masks, thumbnails = [], []
    for row in rows:
        report("Trying other conventions")
        mask, size = written.stored(row), _size(written, row)
        gt_masks.append(read_gt_mask(gt_files, written.image[row], dataset))
        thumbnails.append(
            [resize_mask(each(mask, size), _THUMBNAIL) for each in adjustments.values()]
        )
    gt = np.array([resize_mask(each, _THUMBNAIL) for each in gt_masks])
    stacks = np.array(thumbnails, np.int16).swapaxes(0, 1)
    by_adjustment = dict(zip(adjustments, stacks, strict=True))

    def follows_gt(predicted: Array) -> bool:
        aligned, shuffled = (
            _accuracies(predicted, np.roll(gt, by, axis=0)).mean() for by in (0, 1)
        )
        return bool(aligned > 0.6 or (len(rows) > 2 and aligned > 1.25 * shuffled + 0.03))

    # Score each adjustment with the values as written, and plus 1. In a simple scene, a flip may
    # get many pixels correct by luck.
    as_written, plus_one = ([_accuracies(e + step, gt).mean() for e in stacks] for step in (0, 1))
    is_from_zero = plus_one[0] >= max(*as_written, 3 * as_written[0], 0.01) or max(
        plus_one
    ) > 1.5 * max(as_written)
    step = int(is_from_zero)
    accuracies = {each: _accuracies(stack + step, gt) for each, stack in by_adjustment.items()}
    best = max(accuracies, key=lambda each: accuracies[each].mean())
    gains = accuracies[best] - accuracies[None]
    resized: Chain = when(written.has_wrong_size.any(), (MASKS_RESIZED,))
    if best and not _is_clear_gain(
        gains, is_obvious=bool(resized) or accuracies[best].min() > 0.95
    ):
        if resized and gains.mean() > 0.02:
            message = (
                "The masks differ from their images in shape. It is unclear if they were stretched."
            )
            candidates = [resized, (best, *resized)]
            return ambiguity(
                "masks-unclear", message, int(written.has_wrong_size.sum()), candidates
            )
        best = None
    if resized and _look_cropped(by_adjustment[best] + step, gt_masks, gt):
        message = "The masks cover only the centre of their images. The rest has no prediction."
        return ambiguity("masks-cropped", message, int(written.has_wrong_size.sum()))
    if not follows_gt(by_adjustment[best] + step):
        evidence = Evidence(resized) + _test_class_order(written, dataset)
        if evidence.ambiguities or len(rows) < _MIN_MASKS_TO_DECIDE:
            return evidence + Evidence(unverified=("the conventions: too few pixels are correct",))
        return evidence + at_chance("masks", len(written))

    if best and all(_fits_once_adjusted(written, row, ADJUSTMENTS[best]) for row in rows):
        # The masks outside the sample are checked again after the conversion.
        resized = ()
    chain = ((best,) if best else ()) + when(step, (MASKS_FROM_ZERO,)) + resized
    if not chain and (other_order := _test_class_order(written, dataset)).ambiguities:
        return other_order
    return Evidence(
        chain,
        settled=frozenset({Aspect.IMAGE, Aspect.LABEL}),
        verified=("the mask values and orientation, against the ground truth",),
        agrees_with_gt=True,
    )


def _look_cropped(predicted: Array, gt_masks: list[Array], gt: Array) -> bool:
    """Return whether the predictions match the ground truth better once it is centre-cropped.

    `predicted` and `gt` are thumbnails, (masks, height, width). `gt_masks` are at full size.
    """

    def centre(mask: Array, share_of_side: float) -> Array:
        side = max(round(min(mask.shape) * share_of_side), 1)
        top, left = ((length - side) // 2 for length in mask.shape)
        return resize_mask(mask[top : top + side, left : left + side], _THUMBNAIL)

    # torchvision's usual transform resizes to 256, and crops 224 of that.
    crops = (np.array([centre(mask, kept) for mask in gt_masks]) for kept in (1, 224 / 256))
    whole = _accuracies(predicted, gt)
    return any(_is_clear_gain(_accuracies(predicted, e) - whole, is_obvious=True) for e in crops)


def _is_clear_gain(gains: Floats, *, is_obvious: bool) -> bool:
    """Return whether the sampled masks' gains in accuracy are consistent enough to trust.

    `gains` is (masks,): how much a conversion raises each one's pixel accuracy. With `is_obvious`,
    there is other evidence for the conversion, so one mask is enough.
    """
    wins, losses = np.count_nonzero(gains > 0.001), np.count_nonzero(gains < -0.001)
    is_steady = losses <= wins / 5 or gains.mean() > 3 * gains.std() / np.sqrt(len(gains))
    return bool(
        gains.mean() >= 0.003 and is_steady and (wins >= _MIN_MASKS_TO_DECIDE or is_obvious)
    )


def _fits_once_adjusted(masks: Masks, row: int, adjust: Adjustment) -> bool:
    size = _size(masks, row)
    return adjust(masks.stored(row), size).shape[::-1] == size


def _test_class_order(masks: Masks, dataset: Dataset) -> Evidence:
    """Test whether the masks number the classes in a different order from the dataset.

    The pixels of one predicted class in one image count as an object. Its ground-truth class is the
    most common one among those pixels.
    """
    counts = masks.counts
    is_class = (counts.predicted > 0) & (counts.predicted <= len(dataset.classes))
    counts = counts.where(is_class & (counts.gt_value > 0))
    main = best_of_groups(counts.image.astype(np.int64) * 256 + counts.predicted, counts.pixels)
    predicted, gt = (each[main].astype(np.intp) - 1 for each in (counts.predicted, counts.gt_value))
    return detect_unknown_class_order(predicted, gt, dataset, len(masks))


def _infer_without_gt(written: Masks, dataset: Dataset) -> Evidence:
    unverified = ("that the mask values are the correct class ids", "the masks' orientation")
    evidence = Evidence(unverified=unverified)
    # Class 1, wall, is the most common. Numbered from 0, it is 0 and the last id never occurs.
    counts = written.counts.where(~np.isin(written.counts.image, constant_masks(written)))
    pixels = np.bincount(counts.predicted, counts.pixels, 256)
    if pixels[0] > 0.7 * pixels[1:].max() > 0 and not pixels[len(dataset.classes) :].any():
        evidence += Evidence((MASKS_FROM_ZERO,))
    # The challenge numbers its classes by descending area, and the first 30 cover most pixels.
    elif (
        len(written) >= 20
        and np.count_nonzero(pixels) > 30
        and pixels[:31].sum() < pixels.sum() / 2
    ):
        message = "Most pixels have rare classes instead of common ones, such as wall and sky."
        evidence += ambiguity("suspect-class-order", message, len(written))
    if not written.has_wrong_size.any():
        return evidence

    rows = _sample_rows(written)
    masks, sizes = [written.stored(row) for row in rows], written.size[rows]
    shapes = np.array([mask.shape[::-1] for mask in masks])
    is_one_input = len(masks) > 1 and (shapes == shapes[0]).all()
    if _keep_their_aspect(shapes, sizes) or (is_one_input and not _look_padded(masks, sizes)):
        return evidence + Evidence((MASKS_RESIZED,))
    if _keep_their_aspect(shapes[:, ::-1], sizes):
        observation = "Their width and height are swapped."
        fitting = [
            e
            for e in ADJUSTMENTS
            if e.code in ("masks-transposed", "masks-reshaped") or e.value in ("90", "270")
        ]
        candidates: list[Chain] = []
    else:
        observation = "They may be stretched or padded."
        fitting = [each for each in ADJUSTMENTS if each.code == "masks-padded"]
        candidates = [(MASKS_RESIZED,)]
    for each in fitting:
        fits = all(_fits_once_adjusted(written, row, ADJUSTMENTS[each]) for row in rows)
        candidates.append((each,) if fits else (each, MASKS_RESIZED))
    message = (
        f"The masks differ from their images in shape. {observation} "
        "Without ground truth, the correct conversion cannot be determined."
    )
    unclear = ambiguity("masks-unclear", message, int(written.has_wrong_size.sum()), candidates)
    return evidence + unclear


def _keep_their_aspect(shapes: Array, sizes: Array) -> bool:
    """Return whether at least 90% of the masks have their image's aspect ratio, up to rounding.

    `shapes` (of masks) and `sizes` (of images) hold widths and heights, shape (masks, 2).
    """
    zoom = (shapes / sizes).mean(axis=1, keepdims=True)
    return share(np.abs(shapes - zoom * sizes).max(axis=1) <= 1.01) >= 0.9


def _look_padded(masks: list[Array], sizes: Array) -> bool:
    """Return whether most masks have almost a single value where the padding would be.

    `sizes` is (masks, 2): the width and height of each mask's image.
    """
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
