"""Inferring the conventions of predicted masks that have no ground truth."""

from contextlib import suppress

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.parameters import LIKELY, MOSTLY, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Selector, fixed
from ilsvrc_core.diagnosis.statistics import minus_log_p, spread_sample
from ilsvrc_core.support.arrays import Floats, renumber
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.segmentation.checks import constant_masks
from ilsvrc_core.tasks.segmentation.conventions import ADJUSTMENTS, MASKS_FROM_ZERO
from ilsvrc_core.tasks.segmentation.ground_truth import GroundTruthMasks
from ilsvrc_core.tasks.segmentation.rows import Masks
from ilsvrc_core.tasks.segmentation.sample import SAMPLE_MASKS, MaskSample
from ilsvrc_core.tasks.segmentation.thumbnails import thumbnails

_BYTE_VALUES = 256
_COUNTED_MASKS = 200
"""The masks whose class shares are compared. Their pixels are counted already, so this is cheap."""


def infer_resizing(sample: MaskSample) -> Evidence:
    """Resize masks that keep their image's aspect ratio. For other shapes, list the candidates."""
    wrong_count = int(sample.written.has_wrong_size.sum())
    if not wrong_count or sample.keeps_aspect:
        return Evidence(sample.geometry(None))
    fitting: list[Convention | None] = [
        e for e, adjust in ADJUSTMENTS.items() if sample.keeps_aspect_after(adjust)
    ]
    if sample.keeps_aspect_after(lambda mask, _: mask.T):
        seen, candidates = "Their width and height are swapped.", fitting
    else:
        seen, candidates = "They may be stretched, padded or cropped.", [None, *fitting]
    message = (
        f"The masks differ from their images in shape. {seen} The correct conversion cannot be "
        "determined from these masks."
    )
    return ambiguity("masks-unclear", message, wrong_count, map(sample.geometry, candidates))


def infer_mask_values(written: Masks, dataset: Dataset) -> Evidence:
    """Test how the masks number their classes, against the classes in the validation masks."""
    evidence = Evidence(unverified=("the masks' class ids", "the masks' orientation"))
    images = np.setdiff1d(written.image, constant_masks(written, dataset))
    images = images[spread_sample(len(images), _COUNTED_MASKS)]
    # Without a server, the numbering was chosen when the masks were read.
    if not len(images) or not dataset.has_server:
        return evidence
    counts, ids = written.counts.where(np.isin(written.counts.image, images)), dataset.classes.ids
    shares = np.zeros((len(images), _BYTE_VALUES))
    np.add.at(shares, (renumber(counts.image), counts.predicted.clip(max=255)), counts.pixels)
    shares /= shares.sum(axis=1, keepdims=True)
    values = written.counts.predicted
    may_be_from_zero = values.min() == 0 < ids[0] and values.max() < ids[-1]
    message = f"The masks contain 0, which is not a class, and never the last class, {ids[-1]}."
    suggestion = ambiguity("suspect-class-order", message, len(written), [(MASKS_FROM_ZERO,)])
    if (gt := _validation_shares(dataset)) is None:
        return evidence + suggestion if may_be_from_zero else evidence

    def measure(added: int) -> Agreement:
        # A mask may have as much 0 as the ground truth has unlabelled pixels.
        invalid = 0 if added else shares[:, 0].mean() - gt[:, 0].mean()
        best = _intersections(shares[:, ids - added], gt[:, ids]).max(axis=1)
        parts = np.count_nonzero(shares) / len(shares)
        return Agreement(best, 1 / len(ids), invalid, np.sqrt(parts))

    as_written = measure(0)
    if may_be_from_zero and measure(1).mean > as_written.mean:
        selector = Selector(measure, len(images), has_gt=False)
        is_accepted = selector.winning_rival(0, [fixed(1, USUAL)])
        return evidence + (Evidence((MASKS_FROM_ZERO,)) if is_accepted else suggestion)
    among_gt = _intersections(gt[:, ids], gt[:, ids]) * (1 - np.eye(len(gt)))
    usual, count = among_gt.max(axis=1).mean(), min(len(shares), len(gt))
    shortfall = minus_log_p(count * (1 - as_written.mean), count, 1 - usual)
    if as_written.mean >= MOSTLY * usual or as_written.trials_per_unit * shortfall < LIKELY:
        return evidence
    message = (
        f"The masks have other classes than the validation masks. They share {as_written.mean:.0%} "
        f"of their class areas with the most similar one, where {usual:.0%} is usual."
    )
    return evidence + ambiguity("suspect-class-order", message, len(written))


def _validation_shares(dataset: Dataset) -> Floats | None:
    """Return (masks, values): each value's share of some validation masks, or None without any."""
    with suppress(InspectorError):
        if val := dataset.validation:
            gt, images = GroundTruthMasks.of(val), spread_sample(len(val.images), SAMPLE_MASKS)
            masks = thumbnails([gt.values(e).clip(max=255) for e in images])
            return np.array(
                [np.bincount(e.ravel(), minlength=_BYTE_VALUES) / e.size for e in masks]
            )
    return None


def _intersections(shares: Floats, others: Floats) -> Floats:
    """Return (masks, other masks): the histogram intersections of (masks, classes) shares.

    This is the highest pixel accuracy that a mask could have against the other one.
    """
    return np.minimum(shares[:, None], others).sum(axis=2)
