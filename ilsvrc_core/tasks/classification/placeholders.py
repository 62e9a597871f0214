"""Detection of placeholder predictions: empty rows, and the same labels for many images."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.diagnosis.gaps import empty_period, empty_stretches, stretch_minus_log_p
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Flags, Floats, Ints, in_any, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.validation.findings import Finding

_ENOUGH_ROWS = 20
_LONGEST_RUN = 60


def check_placeholders(rows: RankedLabels, dataset: Dataset) -> list[Finding]:
    """Report placeholders, repeated blocks and unused top-5 ranks in validated rows."""
    if not len(rows):
        return []
    is_constant = _is_constant(rows, dataset)
    findings = _placeholders(rows, is_constant | (rows.count == 0), dataset)
    # Where the ground truth is public, it already reveals misplaced lines.
    if not dataset.has_public_gt:
        findings += _repeated_stretch(rows, is_constant)
    real = rows.count[~is_constant & (rows.count > 0)]
    most = int(real.max(initial=0))
    has_room = 0 < most < min(TOP_K, len(dataset.classes))
    if has_room and dataset.form not in (ServerFormat.PLACES, ServerFormat.NO_SERVER):
        message = (
            f"No line has more than {counted(most, 'label')}, which leaves {TOP_K - most} of the "
            f"five unused. The top-5 error therefore equals the top-{most} error."
        )
        findings.append(Finding("unused-guesses", message, len(real)))
    return findings


def _row_hashes(labels: Ints) -> Floats:
    """Hash (rows, 5) labels to (rows,) numbers. Different rows almost never get the same hash."""
    return (labels * np.float_power(1009, np.arange(TOP_K))).sum(axis=1)


def _is_constant(rows: RankedLabels, dataset: Dataset) -> Flags:
    """Flag the rows whose labels repeat more often, or for longer, than a real model's would."""
    is_constant = np.zeros(len(rows), bool)
    if len(rows) < _ENOUGH_ROWS:
        return is_constant
    is_class = rows.label[:, 0] >= 0
    # Test for the same labels in any order, and for the same top-1 label.
    tests = [(_row_hashes(np.sort(rows.label)), 0.02), (rows.label[:, 0], 0.5)]
    # With five classes or fewer, every full ranking has the same labels.
    for key, favoured in tests[len(dataset.classes) <= TOP_K :]:
        keys, counts = np.unique(key[spread_sample(len(rows), 2000)], return_counts=True)
        # The limit is high because a weak model also favours some classes.
        if counts.max() / counts.sum() >= min(favoured + 5 / len(dataset.classes), 0.9):
            is_constant |= (key == keys[counts.argmax()]) & is_class
    starts = np.flatnonzero(np.append(True, in_any(rows.label[1:] != rows.label[:-1])))
    lengths = np.diff(starts, append=len(rows))
    try:
        # If the images are sorted by class, or have few classes, a repeated label may be correct.
        is_correct = rows.label[:, 0] == dataset.load(GT_LABELS)[rows.image]
    except MissingGroundTruthError:
        is_correct = np.zeros(len(rows), bool)
    is_constant |= np.repeat(lengths >= _LONGEST_RUN, lengths) & is_class
    return is_constant & (
        is_constant.sum() >= _ENOUGH_ROWS / 2 and share(is_correct[is_constant]) < 0.5
    )


def _repeated_stretch(rows: RankedLabels, is_constant: Flags) -> list[Finding]:
    """Find a block of lines that repeats an earlier one, as when all GPUs run the same shard."""
    key = _row_hashes(rows.label)
    # Three consecutive lines identify a position, even if each has only one label.
    windows = key[:-2] + np.pi * key[1:-1] + np.e * key[2:]
    order = np.argsort(windows, kind="stable")
    distances = np.diff(order)[np.diff(windows[order]) == 0]
    distances = distances[distances > 1]
    if len(distances) < _LONGEST_RUN:
        return []
    distance = int(np.bincount(distances).argmax())
    starts, ends = empty_stretches((key[distance:] != key[:-distance]) | is_constant[distance:])
    if not len(starts) or ends[0] - starts[0] < 2 * _LONGEST_RUN:
        return []
    lines = rows.line[distance + starts[0] : distance + ends[0]]
    message = f"Lines {lines[0]:,} to {lines[-1]:,} repeat the block {distance:,} lines earlier."
    return [Finding("repeated-stretch", message, len(lines), lines)]


def _placeholders(rows: RankedLabels, is_placeholder: Flags, dataset: Dataset) -> list[Finding]:
    # Localization does not score blacklisted images, so placeholders are harmless there.
    if rows.boxes is not None and is_placeholder.any():
        is_placeholder = is_placeholder & ~np.isin(rows.image, dataset.load(BLACKLIST).image)
    if not is_placeholder.any():
        return []
    lines, images = rows.line[is_placeholder], rows.image[is_placeholder]
    what = (
        "have the same labels, or the same top-1 label"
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


def _gap(missing: np.ndarray, image_count: int) -> str:
    """Describe the `missing` image indices if they form a block or a pattern, or else return ""."""
    covered = np.bincount(missing, minlength=image_count) == 0
    starts, ends = empty_stretches(covered)
    if stretch_minus_log_p(covered, starts[0], ends[0]) >= CONVINCING:
        return f"They include all images from {starts[0] + 1:,} to {ends[0]:,} in the image list."
    if period := empty_period(covered, np.arange(image_count)):
        return f"They include {period.empty_count} of every {period.length} images."
    return ""
