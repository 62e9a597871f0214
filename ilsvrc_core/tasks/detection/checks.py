"""Validating the rows of det and vid submissions."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import Detections
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Flags,
    first_of_runs,
    is_repeat,
    maybe_repeated,
)
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.detection.coverage import check_coverage
from ilsvrc_core.validation.boxes import check_box_shapes, flag_boxes, label_range_message
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

NO_TRACK = -1

_ROWS_AT_ONCE = 1 << 16


def validate_detections(written: Detections, dataset: Dataset, findings: Findings) -> Detections:
    """The rows that can be scored, with positions. What is wrong is added to `findings`."""
    rows = validate_boxes(written, dataset, findings)
    # A whole file of tracks may be scored as detections on purpose.
    if rows.track is not None and np.count_nonzero(rows.track != NO_TRACK) <= len(rows) / 2:
        message = "(has|have) a track id, but the rest of the file has -1."
        flagger = RowFlagger(findings, rows.line, rows.image)
        flagger.flag("stray-track-id", rows.track != NO_TRACK, message, 2)
        rows = replace(rows, track=None)
    elif rows.track is not None:
        rows = with_valid_track_ids(rows, NO_TRACK, findings)
    findings += rounded_confidences(rows)
    return rows


def with_valid_track_ids(rows: Detections, lowest: int, findings: Findings) -> Detections:
    """The rows whose track id is a whole number from `lowest`."""
    track = np.asarray(rows.track)
    valid = (track >= lowest) & (track < 2**31) & (track == np.floor(track))
    message = f"(has|have) a track id that is not a whole number from {lowest}."
    RowFlagger(findings, rows.line, rows.image).flag("track-id", ~valid, message, 2)
    rows = rows.where(valid)
    return replace(rows, track=np.asarray(rows.track).astype(np.int32, copy=False))


def validate_boxes(written: Detections, dataset: Dataset, findings: Findings) -> Detections:
    """The rows whose index and class id are listed, with positions in their place."""
    report("Checking rows")
    images = dataset.images
    image = images.positions(written.image)
    label = dataset.classes.positions(written.label)
    flagger = RowFlagger(findings, written.line, image)
    span = f"{images.indices.min()}..{images.indices.max()}"
    flagger.flag("index-range", image == NONE, f"(has|have) an index outside the list's {span}.", 0)
    flagger.flag("label-range", label == NONE, label_range_message(dataset.classes), 1)
    rows = replace(written, image=image, label=label).where((image != NONE) & (label != NONE))

    check_boxes(rows, dataset, findings)
    return rows


def check_boxes(rows: Detections, dataset: Dataset, findings: Findings) -> None:
    """Add what is wrong with the boxes of validated rows, and with their spread over the list."""
    flagger = RowFlagger(findings, rows.line, rows.image)
    first_corner = np.array([3 if rows.track is None else 4])
    boxes = rows.boxes.take(np.s_[:, None])
    flag_boxes(flagger, boxes, rows.image, dataset.sizes, np.ones(1, bool), first_corner)
    flagger.flag("repeated-row", _repeated_rows(rows), "(repeats|repeat) an earlier one exactly.")
    findings += check_box_shapes(rows.boxes.take(spread_sample(len(rows), 5000)), len(rows))
    findings += check_coverage(rows, dataset)


def _repeated_rows(rows: Detections) -> Flags:
    """A short digest of a few columns finds the suspects, and a long one of all settles them."""
    short = np.empty(len(rows), np.uint32)

    def digest_part(start: int) -> None:
        report("Checking rows")
        part = slice(start, start + _ROWS_AT_ONCE)
        short[part] = _digest([rows.image[part], rows.confidence[part], rows.boxes.xmin[part]])

    list(thread_map(digest_part, range(0, len(rows), _ROWS_AT_ONCE)))
    places = maybe_repeated(short)
    suspects, repeated = rows.take(places), np.zeros(len(rows), bool)
    track = [] if suspects.track is None else [suspects.track]
    repeated[places] = is_repeat(
        _digest([suspects.image, suspects.label, *track, suspects.confidence, *suspects.boxes])
    )
    return repeated


def _digest(columns: list[Array]) -> Array:
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.float64, copy=False).view(np.uint64)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(32)


def rounded_confidences(rows: Detections) -> list[Finding]:
    """A warning, if the confidences take so few values that ties decide the ranking."""
    sample = rows.confidence[:: len(rows) // 20_000 + 1]
    values = np.sort(sample)
    values = values[first_of_runs(values)]
    few = len(sample) >= 10 * len(values) and 0 < len(values) <= 101
    if (len(values) == 1 < len(sample)) or (
        few and (np.abs(values) < 1e9).all() and (values == values.round(2)).all()
    ):
        taken = f"are all {values[0]:g}" if len(values) == 1 else f"take about {len(values)} values"
        message = f"Confidences {taken}, so the order of tied rows decides part of the AP."
        return [Finding("rounded-confidence", message, len(rows))]
    return []
