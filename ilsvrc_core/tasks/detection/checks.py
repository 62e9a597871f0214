"""Validating predicted boxes, in any file format."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import BoxColumns, Objects, PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.formats.box_format import BoxFormat
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    digests,
    first_of_runs,
    is_among,
    is_repeat,
    is_whole_from,
    looked_up,
    maybe_repeated,
)
from ilsvrc_core.support.parallel import in_parts
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.detection.coverage import check_coverage
from ilsvrc_core.tasks.detection.mask_checks import check_masks
from ilsvrc_core.validation.boxes import check_box_shapes, flag_boxes
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

NO_TRACK = -1


def validate_detections(
    written: WrittenBoxes,
    dataset: Dataset,
    findings: Findings,
    box_format: BoxFormat,
    max_detections: int | None,
) -> Objects:
    """Return the detections that can be scored, and add what is wrong to `findings`."""
    rows = validate_boxes(written, dataset, findings, box_format)
    # A whole file of tracks may be scored as detections on purpose.
    if rows.track is not None and np.count_nonzero(rows.track != NO_TRACK) <= len(rows) / 2:
        message = "(has|have) a track id, but the rest of the file has -1."
        flagger = RowFlagger(findings, rows.line, rows.image)
        flagger.flag("stray-track-id", rows.track != NO_TRACK, message, 2)
        rows = replace(rows, track=None)
    elif rows.track is not None:
        rows = with_valid_track_ids(rows, NO_TRACK, findings)
    findings += rounded_confidences(rows)
    if max_detections is not None:
        _flag_surplus(rows, len(dataset.classes), max_detections, findings)
    return rows


def with_valid_track_ids(rows: Objects, lowest: int, findings: Findings) -> Objects:
    """Return the rows whose track id is a whole number from `lowest`, and report the others."""
    track = np.asarray(rows.track)
    valid = is_whole_from(track, lowest)
    message = f"(has|have) a track id that is not a whole number from {lowest}."
    RowFlagger(findings, rows.line, rows.image).flag("track-id", ~valid, message, 2)
    rows = rows.where(valid)
    return replace(rows, track=np.asarray(rows.track).astype(np.int32, copy=False))


def validate_boxes(
    written: WrittenBoxes, dataset: Dataset, findings: Findings, box_format: BoxFormat
) -> Objects:
    """Check ids, masks, boxes and coverage, and return the rows that can be scored as objects."""
    report("Checking rows")
    placed = written.placed(dataset.images, dataset.classes)
    flagger = RowFlagger(findings, placed.line, placed.image)
    box_format.flag_unknown_ids(written, placed, dataset, flagger)
    is_valid = (placed.image != NONE) & (placed.label != NONE)
    if placed.masks is not None:
        is_valid &= check_masks(placed.masks, placed.image, dataset, flagger)
    placed = replace(placed, written_area=_unchanged_areas(placed)).where(is_valid)
    if placed.has_own_boxes:
        _check_boxes(placed, dataset, findings)
    findings += check_coverage(placed, dataset)
    return placed.as_objects()


def _unchanged_areas(rows: PlacedBoxes) -> Floats | None:
    """Return the areas from the file, or None if undoing a convention has changed the boxes."""
    if rows.written_area is None:
        return None
    sample = spread_sample(len(rows), 1000)
    xmin, ymin, xmax, ymax = rows.boxes.take(sample)
    with np.errstate(all="ignore"):
        areas = (xmax - xmin) * (ymax - ymin)
    return rows.written_area if np.allclose(areas, rows.written_area[sample], rtol=1e-9) else None


def _check_boxes(rows: PlacedBoxes, dataset: Dataset, findings: Findings) -> None:
    flagger = RowFlagger(findings, rows.line, rows.image)
    first_corner = np.array([3 if rows.track is None else 4])
    boxes = rows.boxes.take(np.s_[:, None])
    flag_boxes(flagger, boxes, rows.image, dataset.sizes, np.ones(1, bool), first_corner)
    flagger.flag("repeated-row", _repeated_rows(rows), "(repeats|repeat) an earlier one exactly.")
    findings += check_box_shapes(rows.boxes.take(spread_sample(len(rows), 5000)), len(rows))


def _repeated_rows(rows: PlacedBoxes) -> Flags:
    """Flag the rows that repeat an earlier row exactly."""

    # A short hash of three columns finds the candidates, and a long hash of all confirms them.
    def short_hashes(part: slice) -> Ints:
        report("Checking rows")
        columns = [rows.image[part], rows.confidence[part], rows.boxes.xmin[part]]
        return digests(columns).astype(np.uint32)

    places = maybe_repeated(in_parts(short_hashes, len(rows)))
    repeated = np.zeros(len(rows), bool)
    repeated[places] = is_repeat(digests(rows.take(places).in_field_order()))
    return repeated


def rounded_confidences(rows: BoxColumns) -> list[Finding]:
    """Return a warning if the confidences take so few values that ties decide the ranking."""
    sample = rows.confidence[:: len(rows) // 20_000 + 1]
    values = np.sort(sample)
    values = values[first_of_runs(values)]
    few = len(sample) >= 10 * len(values) and 0 < len(values) <= 101
    if (len(values) == 1 < len(sample)) or (
        few and (np.abs(values) < 1e9).all() and (values == values.round(2)).all()
    ):
        taken = f"are all {values[0]:g}" if len(values) == 1 else f"take about {len(values)} values"
        message = f"The confidences {taken}, so the order of tied rows decides part of the AP."
        return [Finding("rounded-confidence", message, len(rows))]
    return []


def _flag_surplus(rows: Objects, class_count: int, limit: int, findings: Findings) -> None:
    """Report the detections beyond the `limit` most confident of their class and image."""
    # Narrow keys sort several times faster.
    narrow = np.min_scalar_type(-(int(rows.image.max(initial=0)) + 1) * class_count)

    def keys_of(which: Ints | slice) -> Ints:
        return pair_keys(rows.image[which], rows.label[which], class_count).astype(narrow)

    ordered = in_parts(keys_of, len(rows))
    ordered.sort()
    full = ordered[limit:][ordered[limit:] == ordered[:-limit]].astype(np.int64)
    if not len(full):
        return
    is_full_image = np.bincount(full // class_count, minlength=rows.image.max() + 1) > 0
    crowded = np.flatnonzero(looked_up(is_full_image, rows.image))
    crowded = crowded[is_among(keys_of(crowded), full)]
    crowded = crowded[np.lexsort((-rows.confidence[crowded], keys_of(crowded)))]
    later, earlier = crowded[limit:], crowded[:-limit]
    is_surplus = np.zeros(len(rows), bool)
    is_surplus[later[keys_of(later) == keys_of(earlier)]] = True
    message = (
        f"(is|are) not scored, because only the {limit:,} most confident detections of a class "
        "in an image count."
    )
    RowFlagger(findings, rows.line, rows.image).flag("over-100-rows", is_surplus, message)
