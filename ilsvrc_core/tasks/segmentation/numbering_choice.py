"""Choosing how masks number their classes, where no server prescribes it.

The pixel counts already say how each numbering would score, so no mask is decoded again.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.cityscapes import LABEL_IDS
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.mask_coding import MaskCoding
from ilsvrc_core.datasets.parts import MASK_CODING
from ilsvrc_core.diagnosis.parameters import LEAST_SKILL, MOSTLY, TRACE_SHARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Selector, fixed
from ilsvrc_core.files.masks import VALUE_COUNT, WHITE
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Ints, renumber
from ilsvrc_core.support.decisions import Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.tasks.segmentation.conventions import MASK_FAMILIES, MASKS_FROM_ZERO
from ilsvrc_core.tasks.segmentation.ground_truth import without
from ilsvrc_core.tasks.segmentation.numberings import (
    BINARY,
    CLASS_IDS,
    NAMES,
    POSITIONS,
    TRAIN_IDS,
    numberings_of,
)
from ilsvrc_core.tasks.segmentation.rows import Masks, Numbering, PixelCounts
from ilsvrc_core.tasks.segmentation.thumbnails import TRIALS_PER_MASK
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.validation.parsed import ParsedPredictions


def with_numbering(
    parsed: ParsedPredictions[Masks], dataset: Dataset, assumed: Mapping[str, str]
) -> ParsedPredictions[Masks]:
    """Turn the masks' values into class ids, by the numbering that is stated or that fits.

    `assumed` has the codes that were given with `--assume`.
    """
    coding, masks, findings = dataset.load(MASK_CODING), parsed.written, parsed.findings.copy()
    offered = {each.name: each for each in numberings_of(coding)}
    stated = _stated(offered, assumed)
    chosen, basis = _usual(offered, masks.counts, coding), Basis.ASSUMED
    is_unclear = False
    if (gap_fit := _fit_of_closed_gaps(offered, masks.counts, coding)) is not None:
        is_unclear = gap_fit <= MOSTLY
        chosen = (stated or chosen) if is_unclear else offered[POSITIONS]
    # That convention does a numbering's work, which must not be done twice.
    if not stated and MASKS_FROM_ZERO.code in assumed:
        chosen = CLASS_IDS
    elif not dataset.infers_numbering:
        basis = Basis.FORMAT
    elif fitting := _fitting(chosen, list(offered.values()), masks.counts, coding):
        chosen, basis = fitting[0], Basis.EVIDENCE
        if stated and not any(_agree(stated, each, masks.counts) for each in fitting):
            message = (
                f"The ground truth contradicts the assumption {stated.name}. The masks contain "
                f"{chosen.title}."
            )
            findings.append(Finding("assumption-refuted", message))
            stated = None
        elif not stated and len(fitting) > 1:
            raise _ambiguity("The masks fit several class numberings about equally well.", fitting)
    if is_unclear and chosen is CLASS_IDS and not assumed:
        reason = (
            f"The ground truth lacks the value {coding.unseen_ids[0]}, and the predicted masks "
            "lack its highest value, so they may number the classes without gaps."
        )
        raise _ambiguity(reason, [CLASS_IDS, offered[POSITIONS]])
    if stated:
        chosen, basis = stated, Basis.STATED
    masks = _numbered(masks, chosen)
    findings += _zero_never_predicted(masks, coding)
    alternatives = tuple(Alternative(e.name, e.title, group="LABEL") for e in offered.values())
    decisions = [
        Decision(Topic.CLASSES, chosen.title, basis, alternatives=alternatives),
        Decision(Topic.IGNORED, _ignored_in_words(masks, coding), coding.ignored_basis, "--ignore"),
    ]
    return replace(
        parsed, written=masks, findings=findings, decisions=decisions, applied_codes=NAMES
    )


def _ambiguity(reason: str, numberings: list[Numbering]) -> AmbiguousError:
    names, titles = zip(*((each.name, each.title) for each in numberings), strict=True)
    return AmbiguousError(reason, "assume", names, titles)


def _ignored_in_words(masks: Masks, coding: MaskCoding) -> str:
    """Describe the ignored values, so that a predicted 255 for the foreground is not among them."""
    if masks.numbering and masks.numbering.name == BINARY and coding.ignored == (WHITE,):
        return f"{WHITE}, in the ground truth only" if (masks.counts.gt == NONE).any() else "none"
    return coding.ignored_in_words


def _fit_of_closed_gaps(
    offered: Mapping[str, Numbering], counts: PixelCounts, coding: MaskCoding
) -> float | None:
    """Return the accuracy, as class positions, of the pixels whose values are in a gap of the ids.

    It is None unless the values suggest positions, as 0 to 3 do for BraTS' 0, 1, 2 and 4.
    """
    counts = counts.where((counts.gt != NONE) & (counts.predicted != WHITE))
    in_gap = counts.where(np.isin(counts.predicted, coding.unseen_ids))
    seen_count = len(coding.classes) - len(coding.unseen_ids)
    if POSITIONS not in offered or not len(in_gap) or counts.predicted.max() >= seen_count:
        return None
    label = coding.classes.positions(_table(offered[POSITIONS])[in_gap.predicted])
    return float(np.average(label == in_gap.gt, weights=in_gap.pixels))


def _stated(offered: Mapping[str, Numbering], assumed: Mapping[str, str]) -> Numbering | None:
    names = [each for each in NAMES if each in assumed]
    if len(names) > 1:
        raise InspectorError(f"{names[0]} and {names[1]} cannot both be assumed.")
    known = sorted([*offered, *MASK_FAMILIES])
    if unknown := [each for each in assumed if each not in known]:
        raise InspectorError(
            f"{unknown[0]!r} is not a convention that masks for this dataset can have. "
            f"Choose {listed(known, 'or', len(known))}."
        )
    return offered[names[0]] if names else None


def _usual(offered: Mapping[str, Numbering], counts: PixelCounts, coding: MaskCoding) -> Numbering:
    """Return the numbering that the values alone suggest."""
    values = set(np.unique(counts.predicted).tolist())
    if BINARY in offered and WHITE in values and values <= {0, WHITE}:
        return offered[BINARY]
    is_cityscapes = tuple(coding.classes.ids) == LABEL_IDS
    # As labelIds, such masks would have no vegetation, sky, people or vehicles.
    if is_cityscapes and values and values <= {*range(len(LABEL_IDS)), WHITE}:
        return offered[TRAIN_IDS]
    return CLASS_IDS


def _table(numbering: Numbering) -> Ints:
    """Return (values,): the id that each value stands for, which is invalid for an unknown one."""
    if numbering.id_of_value is None:
        return np.arange(VALUE_COUNT)
    # Distinct invalid values stay distinct, so that a finding can name the one that was saved.
    table = VALUE_COUNT - 1 - np.arange(VALUE_COUNT).clip(max=WHITE + 1)
    table[list(numbering.id_of_value)] = list(numbering.id_of_value.values())
    return table


def _agree(one: Numbering, other: Numbering, counts: PixelCounts) -> bool:
    """Whether two numberings give these masks the same class ids."""
    return bool((_table(one) == _table(other))[counts.predicted].all())


def _fitting(
    usual: Numbering, offered: list[Numbering], counts: PixelCounts, coding: MaskCoding
) -> list[Numbering]:
    """Return the numbering that the ground truth supports, then any that fit about as well."""
    counts, classes = counts.where(counts.gt != NONE), coding.classes
    if not len(counts):
        return []
    # Each class of an image weighs the same, so that a large background does not decide alone.
    image, region = renumber(counts.image), renumber(pair_keys(counts.image, counts.gt, 256))
    weight = counts.pixels / np.bincount(region, counts.pixels)[region]
    weight /= np.bincount(image, weight)[image]
    image_count = int(image.max()) + 1
    gt_share = np.bincount(counts.gt, weight) / image_count

    def measure(numbering: Numbering) -> Agreement:
        ids = _table(numbering)[counts.predicted]
        label = classes.positions(ids)
        is_invalid = (label == NONE) & ~np.isin(ids, coding.ignored)
        is_in_gt = (label != NONE) & (label < len(gt_share))
        chance = float(weight[is_in_gt] @ gt_share[label[is_in_gt]]) / image_count
        accuracy = np.bincount(image, weight * (label == counts.gt)).astype(np.float64)
        invalid = float(weight @ is_invalid) / image_count
        return Agreement(accuracy, max(chance, 1 / len(classes)), invalid, TRIALS_PER_MASK)

    def has_skill(numbering: Numbering) -> bool:
        agreement = measure(numbering)
        return agreement.mean >= agreement.chance + LEAST_SKILL * (1 - agreement.chance)

    def explains_values(numbering: Numbering) -> bool:
        known = list(numbering.id_of_value or [*classes.ids.tolist(), *coding.ignored])
        is_unknown = ~np.isin(counts.predicted, known)
        # A class that the ground truth lacks is only predicted by mistake, and so is not common.
        is_trace = weight @ is_unknown <= TRACE_SHARE * image_count
        return bool(is_trace) and not measure(numbering).is_invalid

    rivals = [
        fixed(each, USUAL)
        for each in offered
        if each is not usual and explains_values(each) and has_skill(each)
    ]
    selection = Selector(measure, image_count).select(usual, rivals)
    is_proven = has_skill(selection.best.reading) and selection.best.agreement.beats_chance()
    return when(is_proven, [each.reading for each in (selection.best, *selection.close)])


def _numbered(masks: Masks, numbering: Numbering) -> Masks:
    masks = masks.with_counts(lambda e: replace(e, gt=without(numbering.unscored, e.gt)))
    masks = replace(masks, numbering=numbering)
    return masks if numbering is CLASS_IDS else masks.relabelled(_table(numbering))


def _zero_never_predicted(masks: Masks, coding: MaskCoding) -> list[Finding]:
    """Warn if the model may have been trained to ignore 0. It may also just fail on that class."""
    counts = masks.counts
    has_zero = coding.classes.ids[0] == 0 and (counts.gt == 0).any()
    if not has_zero or len(coding.classes) < 3 or (counts.predicted == 0).any():
        return []
    share = counts.pixels[counts.gt == 0].sum() / counts.pixels[counts.gt != NONE].sum()
    message = (
        f"The class 0 has {share:.1%} of the ground-truth pixels and is scored, but no mask "
        "contains it. A model that was trained with reduce_zero_label saves such masks."
    )
    return [Finding("zero-never-predicted", message)]
