"""Answers that are no answers: empty ones, and the same filler for image after image."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.diagnosis.gaps import empty_period, empty_stretches, stretch_minus_log_p
from ilsvrc_core.diagnosis.statistics import CONVINCING, spread_sample
from ilsvrc_core.support.arrays import Flags, Floats, Ints, in_any, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.validation.findings import Finding

_ENOUGH_ROWS = 20
_LONGEST_RUN = 60


def check_answers(rows: RankedLabels, dataset: Dataset) -> list[Finding]:
    """For validated rows: placeholders, and guesses that are left unused."""
    if not len(rows):
        return []
    is_filler = _is_filler(rows, dataset)
    findings = _placeholders(rows, is_filler | (rows.count == 0), dataset)
    # On val, the truth shows where lines are out of place.
    if not dataset.has_public_gt:
        findings += _repeated_stretch(rows, is_filler)
    real = rows.count[~is_filler & (rows.count > 0)]
    most = int(real.max(initial=0))
    has_room = 0 < most < min(TOP_K, len(dataset.classes))
    if has_room and dataset.form not in (ServerFormat.PLACES, ServerFormat.NO_SERVER):
        unused = counted(TOP_K - most, "guess", "guesses")
        message = (
            f"No line has more than {counted(most, 'guess', 'guesses')}, which leaves {unused} "
            f"unused. The top-5 error is then only the top-{most} error."
        )
        findings.append(Finding("unused-guesses", message, len(real)))
    return findings


def _as_one_number(labels: Ints) -> Floats:
    """(rows,): the same for rows with the same five labels, and nearly never for others."""
    return (labels * np.float_power(1009, np.arange(TOP_K))).sum(axis=1)


def _is_filler(rows: RankedLabels, dataset: Dataset) -> Flags:
    """The rows whose labels no model would give so often, or so many times in a row."""
    is_filler = np.zeros(len(rows), bool)
    if len(rows) < _ENOUGH_ROWS:
        return is_filler
    is_class = rows.label[:, 0] >= 0
    # The same labels in any order, or just the same first one.
    tests = [(_as_one_number(np.sort(rows.label)), 0.02), (rows.label[:, 0], 0.5)]
    # With five classes or fewer, every full ranking has the same labels.
    for key, favoured in tests[len(dataset.classes) <= TOP_K :]:
        keys, counts = np.unique(key[spread_sample(len(rows), 2000)], return_counts=True)
        # A weak model has its favourite classes.
        if counts.max() / counts.sum() >= min(favoured + 5 / len(dataset.classes), 0.9):
            is_filler |= (key == keys[counts.argmax()]) & is_class
    starts = np.flatnonzero(np.append(True, in_any(rows.label[1:] != rows.label[:-1])))
    lengths = np.diff(starts, append=len(rows))
    try:
        # In a list that is sorted by class, or has just a few, the same answer may well be right.
        is_right = rows.label[:, 0] == dataset.load(GT_LABELS)[rows.image]
    except MissingGroundTruthError:
        is_right = np.zeros(len(rows), bool)
    is_filler |= np.repeat(lengths >= _LONGEST_RUN, lengths) & is_class
    return is_filler & (is_filler.sum() >= _ENOUGH_ROWS / 2 and share(is_right[is_filler]) < 0.5)


def _repeated_stretch(rows: RankedLabels, is_filler: Flags) -> list[Finding]:
    """Lines that repeat earlier ones in the same order, as when every GPU runs the same part."""
    key = _as_one_number(rows.label)
    # A few lines in a row identify a place, even where each has one guess.
    windows = key[:-2] + np.pi * key[1:-1] + np.e * key[2:]
    order = np.argsort(windows, kind="stable")
    distances = np.diff(order)[np.diff(windows[order]) == 0]
    distances = distances[distances > 1]
    if len(distances) < _LONGEST_RUN:
        return []
    distance = int(np.bincount(distances).argmax())
    starts, ends = empty_stretches((key[distance:] != key[:-distance]) | is_filler[distance:])
    if not len(starts) or ends[0] - starts[0] < 2 * _LONGEST_RUN:
        return []
    lines = rows.line[distance + starts[0] : distance + ends[0]]
    message = f"Lines {lines[0]:,} to {lines[-1]:,} repeat those {distance:,} places before them."
    return [Finding("repeated-stretch", message, len(lines), lines)]


def _placeholders(rows: RankedLabels, is_placeholder: Flags, dataset: Dataset) -> list[Finding]:
    # Localization does not count blacklisted images, so nothing is lost on them.
    if rows.boxes is not None and is_placeholder.any():
        is_placeholder = is_placeholder & ~np.isin(rows.image, dataset.load(BLACKLIST).image)
    if not is_placeholder.any():
        return []
    lines, images = rows.line[is_placeholder], rows.image[is_placeholder]
    what = (
        "give the same labels, or the same first one"
        if rows.count[is_placeholder].any()
        else "are empty"
    )
    message = f"{len(lines):,} of {counted(len(rows), 'line')} {what}."
    if share(is_placeholder) > 0.5:
        code = "placeholders"
    elif not dataset.has_public_gt and (gap := _gap(images, len(dataset.images))):
        code, message = "placeholders", f"{message} {gap}"
    else:
        code = "some-placeholders"
    return [Finding(code, message, len(lines), lines, images=images)]


def _gap(unanswered: np.ndarray, image_count: int) -> str:
    """Where the unanswered images lie, if that shows a lost shard."""
    covered = np.bincount(unanswered, minlength=image_count) == 0
    starts, ends = empty_stretches(covered)
    if stretch_minus_log_p(covered, starts[0], ends[0]) >= CONVINCING:
        return f"They include all of the list's images {starts[0] + 1:,} to {ends[0]:,}."
    if period := empty_period(covered, np.arange(image_count)):
        return f"They include {period.empty_count} of every {period.length} images."
    return ""
