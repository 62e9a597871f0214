"""Inferring whether predicted instance masks are resized, padded or transposed, by their IoU."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_INSTANCE_MASKS
from ilsvrc_core.diagnosis.convention import Aspect, Chain, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity, at_chance
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.parameters import LEAST_SKILL, LIKELY, MOSTLY, STRAY_SHARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selector, fixed
from ilsvrc_core.diagnosis.statistics import highest, minus_log_p
from ilsvrc_core.metrics.masks import mask_overlap
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, iou
from ilsvrc_core.metrics.pairing import Pairing, pair_keys
from ilsvrc_core.support.arrays import Floats, renumber, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.detection.conventions import placed_under
from ilsvrc_core.tasks.detection.mask_checks import has_other_size
from ilsvrc_core.tasks.detection.mask_conventions import MASK_RESIZINGS, MASK_TRANSPOSITIONS

_SAMPLE_MASKS = 120
"""The masks that are compared. Each hypothesis has to decode and encode all of them."""


def infer_mask_geometry(rows: WrittenBoxes, dataset: Dataset, row_count: int) -> Evidence:
    """Test the masks against the ground-truth masks or, if there are none, their own boxes.

    `rows` is a sample of the file's `row_count` rows, with known images and converted ids.
    """
    gt = None
    with suppress(MissingGroundTruthError):
        gt = dataset.load(GT_INSTANCE_MASKS)
        placed = placed_under(rows, (), dataset)
        rows = rows.where(GroundTruthIndex(dataset).counts(placed.image, placed.label) > 0)
    if not len(rows):
        return Evidence(unverified=("the masks' geometry",))
    rows = rows.take(highest(rows.confidence, _SAMPLE_MASKS))
    assert rows.masks is not None
    image = rows.image_positions(dataset.images)
    unit, unit_count = renumber(image), len(np.unique(image))
    # Two masks that are placed independently, and each cover a share a, have an IoU of a / (2 - a).
    area = rows.masks.area / rows.masks.width / rows.masks.height
    chance = float(np.mean(area / (2 - area)))

    def measure(chain: Chain) -> Agreement:
        converted = convert_all(rows, chain, dataset)
        assert converted.masks is not None
        is_wrong_size = has_other_size(converted.masks, image, dataset)
        ious = _ious(converted, gt, dataset)
        matched = np.where((ious >= DEFAULT_IOU) & ~is_wrong_size, ious, 0)
        agreement = Agreement.of_rows(matched, unit, unit_count, chance, share(is_wrong_size))
        return replace(agreement, trials_per_unit=np.sqrt(len(rows) / unit_count))

    as_written = measure(())
    fits = as_written.mean >= MOSTLY and not as_written.is_invalid
    costs = {} if fits else _possible_conventions(rows, dataset)
    if gt is not None or rows.has_own_boxes:
        selection = Selector(measure, unit_count).select((), map(fixed, costs, costs.values()))
        chain, agreement, _ = selection.best
        # A wrong geometry still fits the large masks, so it takes more than beating chance.
        if selection.answer is not Answer.NONE and agreement.mean >= LEAST_SKILL:
            if selection.close:
                costs = {e.reading: e.cost for e in (selection.best, *selection.close) if e.reading}
                message = f"The masks fit about equally well in {len(selection.close) + 1} ways."
                return ambiguity("instances-unclear", message, row_count, costs)
            if not agreement.is_invalid:
                return _accepted(chain, agreement, len(rows), has_gt=gt is not None)
    if as_written.invalid_share > MOSTLY:
        message = (
            "The masks differ in size from their images, and how they were resized could not be "
            "inferred."
        )
        return ambiguity("instances-unclear", message, row_count, costs)
    is_astray = _ious(rows, None, dataset) < DEFAULT_IOU
    if rows.has_own_boxes and minus_log_p(is_astray.sum(), len(rows), MOSTLY) >= LIKELY:
        message = (
            f"Only {share(~is_astray):.0%} of the confident masks overlap their own bbox well."
        )
        return ambiguity("instances-misfit", message, row_count)
    if gt is None:
        return Evidence(unverified=("that the masks lie on objects",))
    if selection.answer is Answer.NONE and as_written.is_at_chance:
        return replace(at_chance("masks", row_count), is_at_chance=False)
    return Evidence(unverified=("the masks' geometry, because too few masks fit an object",))


def _possible_conventions(rows: WrittenBoxes, dataset: Dataset) -> dict[Chain, float]:
    """Return the conventions that the sizes of the masks allow, each with its cost."""
    assert rows.masks is not None
    image = rows.image_positions(dataset.images)
    shapes, sizes = np.column_stack([rows.masks.width, rows.masks.height]), dataset.sizes[image]
    if share((shapes[:, ::-1] != sizes).any(axis=1)) <= STRAY_SHARE:
        return {(each,): USUAL for each in MASK_TRANSPOSITIONS}
    if not has_other_size(rows.masks, image, dataset).any():
        return {}
    # A mask that has its image's aspect ratio, up to one pixel of rounding, has no room to pad.
    lowest, highest_ = ((shapes + each) / np.maximum(sizes, 1) for each in (-1, 1))
    keeps_aspect = (lowest.max(axis=1) <= highest_.min(axis=1)).all()
    return {(e,): 0 if keeps_aspect and e.value == "stretched" else USUAL for e in MASK_RESIZINGS}


def _accepted(chain: Chain, agreement: Agreement, count: int, *, has_gt: bool) -> Evidence:
    measured = (
        f"{counted(count, 'confident mask')} match {'the ground truth' if has_gt else 'their bbox'}"
        f" with a mean IoU of {agreement.mean:.2f}"
    )
    return Evidence(
        chain,
        settled=frozenset({Aspect.MASK_SHAPE}),
        verified=(measured,),
        unverified=() if has_gt else ("that the masks lie on objects",),
        agrees_with_gt=has_gt,
    )


def _ious(written: WrittenBoxes, gt: Objects | None, dataset: Dataset) -> Floats:
    """Return (rows,): each mask's best IoU with `gt`, or else that of its extent with its bbox."""
    rows = placed_under(written, (), dataset)
    assert rows.masks is not None
    if gt is None:
        x, y, width, height = rows.masks.tight_boxes().T
        return iou(Boxes(x, y, x + width, y + height), rows.boxes)
    assert gt.masks is not None
    class_count, best = len(dataset.classes), np.zeros(len(rows))
    measure = mask_overlap(rows.masks, gt.masks, gt.image, np.zeros(len(gt), bool))
    pairing = Pairing(pair_keys(gt.image, gt.label, class_count), measure)
    for pairs in pairing.batches(pair_keys(rows.image, rows.label, class_count)):
        np.maximum.at(best, pairs.prediction, pairs.overlap)
    return best
