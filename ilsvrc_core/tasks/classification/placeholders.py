"""Detection of placeholder predictions: empty rows, and the same labels for many images."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.diagnosis.gaps import MOST_SHARDS, empty_stretches, find_gap
from ilsvrc_core.diagnosis.parameters import COLLAPSE, CONVINCING, MOSTLY
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.support.arrays import Flags, Ints, in_any, share
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.validation.findings import Finding

_OUTLIER = COLLAPSE**2
"""How many times more often than any other prediction a placeholder occurs. It is high because
a weak model also favours some classes."""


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


def _row_hashes(labels: Ints) -> Ints:
    """Hash (rows, 5) labels to (rows,) numbers. Different rows almost never get the same hash."""
    weights = np.random.default_rng(0).integers(1, 2**63, TOP_K)
    return labels.astype(np.int64) @ weights


def _is_constant(rows: RankedLabels, dataset: Dataset) -> Flags:
    """Flag the rows whose labels repeat far more often, or for far longer, than any others do."""
    starts = np.flatnonzero(np.append(True, in_any(rows.label[1:] != rows.label[:-1])))
    is_class = rows.label[:, 0] >= 0
    # Rows are grouped into runs, by their top-1 label, and by their labels in any order.
    keys = [np.repeat(starts, np.diff(starts, append=len(rows))), rows.label[:, 0]]
    # With five classes or fewer, every full ranking has the same labels.
    if len(dataset.classes) > TOP_K:
        keys.append(_row_hashes(np.sort(rows.label)))
    is_constant = np.zeros(len(rows), bool)
    for key in keys if is_class.any() else ():
        values, counts = np.unique(key[is_class], return_counts=True)
        if counts.max() >= _OUTLIER * np.delete(counts, counts.argmax()).max(initial=1):
            is_constant |= (key == values[counts.argmax()]) & is_class
    # A model that favours one class still scores each image differently.
    if rows.confidence is not None and len(np.unique(rows.confidence[is_constant, 0])) > max(
        1, MOSTLY * is_constant.sum()
    ):
        return np.zeros(len(rows), bool)
    try:
        # If the images are sorted by class, or have few classes, a repeated label may be correct.
        is_correct = rows.label[:, 0] == dataset.load(GT_LABELS)[rows.image]
    except MissingGroundTruthError:
        return is_constant
    return is_constant & (share(is_correct[is_constant]) < MOSTLY)


def _repeated_stretch(rows: RankedLabels, is_constant: Flags) -> list[Finding]:
    """Find a block of lines that repeats an earlier one, as when all GPUs run the same shard."""
    key = _row_hashes(rows.label)
    # Three consecutive lines identify a position, even if each has only one label.
    windows = key[:-2] + np.pi * key[1:-1] + np.e * key[2:]
    order = np.argsort(windows, kind="stable")
    distances = np.diff(order)[np.diff(windows[order]) == 0]
    distances = distances[distances > 1]
    if not len(distances):
        return []
    distance = int(np.bincount(distances).argmax())
    starts, ends = empty_stretches((key[distance:] != key[:-distance]) | is_constant[distance:])
    if not len(starts) or ends[0] - starts[0] < len(rows) / MOST_SHARDS:
        return []
    # Only lines that differ from the line before are trials. The block may be at any two places.
    trials = int(np.count_nonzero(np.diff(key[starts[0] : ends[0]])))
    luck = np.unique(key, return_counts=True)[1].max() / len(key)
    if minus_log_p(trials, trials, luck) < CONVINCING + 2 * np.log(len(key)):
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
    if share(is_placeholder) > MOSTLY:
        code = "placeholders"
    elif not dataset.has_public_gt and (gap := _gap(images, len(dataset.images))):
        code, message = "placeholders", f"{message} {gap}"
    else:
        code = "some-placeholders"
    return [Finding(code, message, len(lines), lines, images=images)]


def _gap(missing: np.ndarray, image_count: int) -> str:
    """Describe the `missing` image indices if they form a block or a pattern, or else return ""."""
    if not (gap := find_gap(np.bincount(missing, minlength=image_count) == 0)):
        return ""
    if gap.period:
        return f"They include {gap.lost_per_period} of every {gap.period} images."
    first, last = np.flatnonzero(gap.is_lost)[[0, -1]] + 1
    return f"They include all images from {first:,} to {last:,} in the image list."
