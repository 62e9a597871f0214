"""The flexible rivals for boxes, which show a systematic error that no convention describes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.diagnosis.box_corrections import Corrections, described
from ilsvrc_core.diagnosis.box_rescues import RESCUES, rescued
from ilsvrc_core.diagnosis.box_sample import BoxSample
from ilsvrc_core.diagnosis.parameters import FEW_ROWS, FOLDS, LEAST_SKILL, MOSTLY, RARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Hypothesis, Rival, Selector, fixed
from ilsvrc_core.support.arrays import Flags, Ints, renumber


class _Corrected(NamedTuple):
    """The sample's boxes after a correction, with a function that describes the error."""

    boxes: Boxes
    describe: Callable[[], str] = str


class SystematicError(NamedTuple):
    """An error in boxes that a flexible rival has found."""

    message: str
    is_severe: bool
    """Whether it is beyond doubt, and costs most of the agreement with the ground truth."""


def find_systematic_error(
    sample: BoxSample, boxes: Boxes, *, is_converted: bool, has_fit: bool
) -> SystematicError | None:
    """Return the error in `boxes` if a flexible correction fits held-out objects clearly better.

    Converted boxes must pass a stricter test, since a wrong copy does more harm than a question.
    `has_fit` says that `boxes` beat chance.
    """
    if len(sample) < FEW_ROWS:
        return None
    # Random boxes also gain from being moved to where objects usually are, but they stay poor.
    winners = filter(None, _winners(sample, boxes, USUAL if is_converted else RARE))
    rival = next(
        (e for e in winners if has_fit or e.agreement.mean - e.agreement.chance >= LEAST_SKILL),
        None,
    )
    if rival is None:
        return None
    kept = sample.agreement(boxes).mean / sample.agreement(rival.reading.boxes).mean
    message = (
        f"{rival.reading.describe()} On the confident boxes, this costs about {1 - kept:.0%} of "
        "the matches at IoU 0.5 to 0.95."
    )
    return SystematicError(message, rival.is_proven and kept < MOSTLY)


def _winners(sample: BoxSample, boxes: Boxes, cost: float) -> Iterator[Rival[_Corrected] | None]:
    """Yield the winner of each kind of rival, or None, from the most specific description."""
    accepted, corrections = _Corrected(boxes), Corrections(sample, boxes)
    selector: Selector[_Corrected] = Selector(
        lambda e: sample.agreement(e.boxes), sample.unit_count
    )
    yield selector.winning_rival(accepted, _by_other_images(sample, corrections, cost))

    # Each object is now held out by itself, and so is a trial of its own, except in a video.
    def by_object(corrected: _Corrected) -> Agreement:
        return replace(
            sample.agreement(corrected.boxes),
            values=sample.credits(corrected.boxes),
            trials_per_unit=1,
        )

    if not sample.index.dataset.images.is_video:
        selector = Selector(by_object, len(sample))
    yield selector.winning_rival(accepted, _by_other_objects(sample, corrections, cost))
    # One box is enough to fit these rivals, so they must beat an equally flexible control.
    winners = []
    for rescue in RESCUES:
        own, control = rescued(sample, boxes, rescue)
        gain = 1 - sample.credits(control).sum() / sample.credits(own).sum()
        if gain > rescue.natural_gain:
            rival = fixed(_Corrected(own, partial(str, rescue.description)), cost)
            winners.append(selector.winning_rival(_Corrected(control), [rival]))
    yield max(filter(None, winners), key=lambda each: each.agreement.total, default=None)


def _by_other_images(
    sample: BoxSample, corrections: Corrections, cost: float
) -> Iterator[Hypothesis[_Corrected]]:
    """Yield the corrections that are fitted on some images and tested on others."""

    def overall(correct: Callable[[Flags], Boxes], is_training: Flags) -> _Corrected:
        corrected = correct(is_training[sample.unit])
        return _Corrected(corrected, lambda: described(sample, corrections.boxes, corrected))

    def for_each(group: Ints, noun: str, is_training: Flags) -> _Corrected:
        message = f"The boxes are scaled, shifted or turned in a way that depends on {noun}."
        return _Corrected(corrections.by_group(group, is_training[sample.unit]), lambda: message)

    yield Hypothesis(partial(overall, corrections.linear), cost)
    # This has fewer parameters, and so needs fewer images.
    yield Hypothesis(
        partial(overall, partial(corrections.by_group, np.zeros_like(sample.unit))), cost
    )
    width, height = sample.sizes
    is_large = width * height > np.mean(width * height)
    groups = {
        "the shape and size of the image": (2 * (width < height) + is_large) * sample.has_sizes,
        "the size of the image": (width * 1e6 + height) * sample.has_sizes,
        "their class": sample.rows.label * sample.is_by_class,
    }
    for noun, keys in groups.items():
        if np.ptp(keys):
            yield Hypothesis(partial(for_each, renumber(keys), noun), cost + USUAL / 2)


def _by_other_objects(
    sample: BoxSample, corrections: Corrections, cost: float
) -> Iterator[Hypothesis[_Corrected]]:
    """Yield the correction of each box by the other objects in its image, if there are any."""
    image, corners = renumber(sample.rows.image), np.array(corrections.boxes)
    if np.bincount(image).max() == 1:
        return
    # Duplicates err alike, so the folds are made of objects and not of rows.
    fold = corrections.gt_row % FOLDS
    for is_held_out in (fold == each for each in range(FOLDS)):
        corners[:, is_held_out] = corrections.by_group(image, ~is_held_out).take(is_held_out)
    message = (
        "Each image's boxes are off by a scale or an offset of their own, as happens "
        "if they are scaled by the size of a padded batch."
    )
    yield fixed(_Corrected(Boxes(*corners), lambda: message), cost)
