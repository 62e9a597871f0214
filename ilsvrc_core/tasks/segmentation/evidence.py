"""Inferring the conventions of predicted masks from the ground truth, by their pixel accuracy."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_mapping import find_class_mapping
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import independent_units
from ilsvrc_core.diagnosis.parameters import LEAST_SKILL, RARE, USUAL
from ilsvrc_core.diagnosis.selector import Answer, Hypothesis, Selector, fixed
from ilsvrc_core.files.masks import VALUE_COUNT
from ilsvrc_core.support.arrays import NONE, Array, best_of_groups
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, when
from ilsvrc_core.tasks.segmentation.checks import constant_masks
from ilsvrc_core.tasks.segmentation.conventions import ADJUSTMENTS, MASKS_FROM_ZERO, relabelled
from ilsvrc_core.tasks.segmentation.ground_truth import GroundTruthMasks
from ilsvrc_core.tasks.segmentation.heuristics import infer_mask_values, infer_resizing
from ilsvrc_core.tasks.segmentation.rows import Masks, unadjusted
from ilsvrc_core.tasks.segmentation.sample import MaskSample
from ilsvrc_core.tasks.segmentation.thumbnails import (
    WHOLE_IMAGE,
    GroundTruthThumbnails,
    Window,
    thumbnails,
)

_CROPS = (1, 224 / 256)
"""The share of the shorter side that a centre crop keeps: all of it, or that of torchvision."""


class _MaskReading(NamedTuple):
    """A key of `ADJUSTMENTS` or None, and the number that is added to each mask value."""

    adjustment: Convention | None = None
    added: int = 0

    def chain(self, sample: MaskSample) -> Chain:
        return sample.geometry(self.adjustment) + when(self.added, (MASKS_FROM_ZERO,))


def infer_mask_conventions(written: Masks, dataset: Dataset) -> Evidence:
    """Infer the masks' conventions from the ground truth or, if there is none, by heuristics."""
    if not len(written) or written.are_only_counts:
        return Evidence()
    sample = MaskSample(written)
    try:
        gt_masks = GroundTruthMasks.of(dataset, written.unscored)
    except MissingGroundTruthError:
        return infer_mask_values(written, dataset) + infer_resizing(sample)
    report("Trying other conventions")
    gt = GroundTruthThumbnails(list(map(gt_masks.classes, sample.image)), dataset)
    return _infer_with_gt(sample, gt, dataset)


def _infer_with_gt(sample: MaskSample, gt: GroundTruthThumbnails, dataset: Dataset) -> Evidence:
    written = sample.written
    stacks = {
        each: thumbnails(sample.adjusted(ADJUSTMENTS[each] if each else unadjusted))
        for each in (None, *ADJUSTMENTS)
    }

    def predicted(reading: _MaskReading) -> Array:
        return stacks[reading.adjustment].astype(np.int32) + reading.added

    additions = (0, 1) if dataset.classes.ids[0] == 1 else (0,)
    default, *others = (_MaskReading(each, added) for each in stacks for added in additions)
    selector = Selector[_MaskReading](lambda e: gt.agreement(predicted(e)), len(sample.image))
    selection = selector.select(
        default,
        [fixed(each, USUAL * (bool(each.adjustment) + each.added)) for each in others],
        is_prescribed=sample.keeps_aspect,
    )
    # A model is right or wrong in a whole run of pixels, so against chance a run is one part.
    agreement = selection.best.agreement
    in_runs = replace(agreement, trials_per_unit=np.sqrt(gt.runs))
    # If hardly any pixel is right, a flip may double their number by luck.
    is_weak = selection.best is not selection.default and agreement.mean < LEAST_SKILL
    fits = in_runs.beats_chance(selection.best.cost) and not is_weak
    best = selection.best.reading if fits else default
    if misplaced := _find_window(predicted(best), gt, sample):
        return misplaced
    # Adjusted masks have no pixel counts yet. They face this rival after their conversion.
    if not best.adjustment and (mapping := _find_mapping(written, best.added, dataset)):
        return mapping + Evidence(when(sample.keeps_aspect, sample.geometry(None)))
    if fits and selection.answer is Answer.AMBIGUOUS:
        chains = [each.reading.chain(sample) for each in (selection.best, *selection.close)]
        message = f"The masks fit the ground truth about equally well in {len(chains)} ways."
        return ambiguity("masks-unclear", message, len(written), chains)
    if not fits:
        # Constant masks have a finding of their own.
        if in_runs.is_at_chance and not len(constant_masks(written, dataset)):
            return infer_resizing(sample) + at_chance("masks", len(written))
        too_few = ("the conventions, because there are too few correct pixels to check them",)
        return infer_resizing(sample) + Evidence(unverified=too_few)
    measured = (
        f"{agreement.mean:.0%} of the pixels in {counted(agreement.count, 'sampled mask')} agree "
        "with the ground truth"
    )
    settled = frozenset({Aspect.IMAGE, *when(not best.adjustment, [Aspect.LABEL])})
    return Evidence(best.chain(sample), settled=settled, verified=(measured,), agrees_with_gt=True)


def _find_window(
    predicted: Array, gt: GroundTruthThumbnails, sample: MaskSample
) -> Evidence | None:
    """Return an ambiguity if the masks fit better as a centre crop, or shifted and scaled."""
    # A mask of another shape is as likely to be a centre crop as to be stretched.
    cost = RARE if sample.keeps_aspect else 0
    rivals = [fixed(Window.centre_crop(sample.size, kept), cost) for kept in _CROPS]
    rivals.append(Hypothesis(partial(gt.best_window, predicted), max(cost, USUAL)))
    selector = Selector[Window](lambda each: gt.agreement(each.placed(predicted)), len(predicted))
    rival = selector.winning_rival(WHOLE_IMAGE, rivals)
    if rival is None:
        return None
    if rival.reading.is_centre_crop:
        message = "The masks cover only the centre of their images. The rest has no prediction."
        return ambiguity("masks-cropped", message, len(sample.written))
    (left, top), (width, height), _ = rival.reading
    message = (
        f"The masks are shifted or scaled against their ground truth. They fit best from "
        f"{left:.0%} to {left + width:.0%} of the image's width, and from {top:.0%} to "
        f"{top + height:.0%} of its height. There, {rival.agreement.mean:.0%} of the sampled "
        f"pixels are correct, against {gt.agreement(predicted).mean:.0%} otherwise."
    )
    return ambiguity("masks-unclear", message, len(sample.written))


def _find_mapping(masks: Masks, added: int, dataset: Dataset) -> Evidence | None:
    """Return an ambiguity if a mapping of the mask values beats the values plus `added`.

    The pixels of one value in one mask count as an object. Its ground-truth class is the most
    common one among those pixels.
    """
    positions = dataset.classes.positions
    counts = masks.counts.where(masks.counts.gt != NONE)
    objects = counts.image.astype(np.int64) * VALUE_COUNT + counts.predicted
    main = counts.take(best_of_groups(objects, counts.pixels))
    accepted, gt = positions(main.predicted + added), main.gt.astype(np.int32)
    unit = independent_units(main.image, dataset)
    return find_class_mapping(main.predicted, accepted, gt, unit, dataset, len(masks), relabelled)
