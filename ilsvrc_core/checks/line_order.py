"""Finding where the lines of a cls or loc file fall out of step with the image list."""

import math

import numpy as np

from ilsvrc_core.checks.evidence import CONVINCING
from ilsvrc_core.checks.findings import Finding
from ilsvrc_core.columns import Array, Flags, Guesses
from ilsvrc_core.devkits.dataset import Dataset
from ilsvrc_core.errors import MissingTruthError
from ilsvrc_core.wording import counted

# A stretch that is out of step has next to no hits where it stands, so one ends it quickly.
_COST_OF_A_HIT_IN_PLACE = 4.0
_ABOVE_CHANCE = 3
_CLEAR_ACCURACY = 0.2


def check_line_order(written: Guesses, dataset: Dataset) -> list[Finding]:
    try:
        labels = dataset.labels + dataset.classes.first_id
    except MissingTruthError:
        return []
    if not written.in_order or not len(written):
        return []

    def hits(shift: int) -> Flags:
        image = written.image + shift
        listed = (image >= 0) & (image < len(labels))
        return listed & (written.label[:, 0] == labels[np.where(listed, image, 0)])

    here, lacking = hits(0), len(labels) - written.answers
    chance = float(np.square(np.bincount(labels) / len(labels)).sum())
    # A wrong number of lines is already half of the proof.
    needed = (CONVINCING + math.log(len(written))) / (4 if lacking else 1)
    shifts = {-3, -2, -1, 1, 2, 3, lacking} - {0}
    stretches = []
    for shift in shifts:
        there = hits(shift)
        start, end = _best_stretch(there - _COST_OF_A_HIT_IN_PLACE * here - _ABOVE_CHANCE * chance)
        fitting = there[start:end] & ~here[start:end]
        is_long = fitting.sum() > min(20, len(written) / 3)
        if (
            is_long
            and fitting.sum() * -math.log(chance) >= needed
            and fitting.mean() > _CLEAR_ACCURACY
        ):
            stretches.append((start, end, shift))
    if stretches:
        start, end, shift = min(stretches)
        where = f"{counted(abs(shift), 'place')} {'later' if shift > 0 else 'earlier'} in the list"
        message = (
            f"From about line {written.line[start]:,}, accuracy collapses to "
            f"{here[start:end].mean():.1%}: the lines answer images {where}."
        )
        return [_at(written, start, end, "lines-shifted", message)]

    accuracy = float(here.mean())
    if not _ABOVE_CHANCE * chance < accuracy < 1:
        return []
    # The log-likelihood, row by row, of mere chance against the file's own accuracy.
    odds = np.where(here, math.log(chance / accuracy), math.log((1 - chance) / (1 - accuracy)))
    start, end = _best_stretch(odds)
    elsewhere = (here.sum() - here[start:end].sum()) / max(len(here) - (end - start), 1)
    if odds[start:end].sum() < 2 * CONVINCING + math.log(len(here)) or elsewhere < _CLEAR_ACCURACY:
        return []
    message = (
        f"Top-1 accuracy is {here[start:end].mean():.1%} from line {written.line[start]:,} to line "
        f"{written.line[end - 1]:,}, and {elsewhere:.1%} elsewhere. Are those lines out of order?"
    )
    return [_at(written, start, end, "accuracy-collapse", message)]


def _best_stretch(gains: Array) -> tuple[int, int]:
    """The start and end of the run of rows with the greatest sum."""
    total = np.concatenate([[0], np.cumsum(gains)])
    end = int((total - np.minimum.accumulate(total)).argmax())
    return int(total[: end + 1].argmin()), end


def _at(rows: Guesses, start: int, end: int, code: str, message: str) -> Finding:
    return Finding(code, message, end - start, rows.line[start:end])
