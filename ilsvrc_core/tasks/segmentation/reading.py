"""Reading masks, in one pass that also counts their pixels."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.parts import MASK_CODING, Notes
from ilsvrc_core.files.images import Size, read_size
from ilsvrc_core.files.masks import ColourMaskError
from ilsvrc_core.metrics.pixels import count_pairs, count_pairs_by_boundary
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns, SavedFormat
from ilsvrc_core.predictions.masks import CountedMask, MaskSource, StoredMask
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints
from ilsvrc_core.support.errors import (
    InspectorError,
    LimitError,
    MissingGroundTruthError,
)
from ilsvrc_core.support.intent import will_analyse
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.segmentation.ground_truth import GroundTruthMasks
from ilsvrc_core.tasks.segmentation.rows import Adjustment, Masks, PixelCounts, at_size, unadjusted
from ilsvrc_core.validation.fields import format_findings
from ilsvrc_core.validation.findings import Findings, file_finding
from ilsvrc_core.validation.parsed import ParsedPredictions

_MASKS_AT_ONCE = 8


class _Scan(NamedTuple):
    """What reading one predicted mask gave."""

    problem: str = ""
    """The finding code if the mask cannot be used."""
    detail: str = ""
    """The error message that goes with `problem`, or else a note for the user."""
    size: Size = (0, 0)
    has_wrong_size: bool = False
    pairs: tuple[Ints, ...] = ()
    """The columns `gt`, `predicted` and `pixels` of its `PixelCounts`."""
    is_near: Flags | None = None
    """Whether each of those counts is of pixels near a boundary, if that was asked."""


def read_masks(predictions: PredictionColumns, dataset: Dataset) -> ParsedPredictions[Masks]:
    """Read the masks that can be decoded and belong to a dataset image, and count their pixels."""
    sources: Array = predictions.named(ColumnName.MASK).values
    names = predictions.places.names if predictions.places else _names_of_rows(predictions, dataset)
    colours = dataset.load(MASK_CODING).colour_table
    files: dict[str, MaskSource] = {
        name: replace(e, colours=colours) if isinstance(e, StoredMask) else replace(e, name=name)
        for name, e in zip(names, sources, strict=True)
    }
    findings = format_findings(predictions)
    chosen = _match_names(names, predictions.saved, dataset, findings)
    path = predictions.origin.path
    gt = _gt_masks(dataset)
    if (
        gt
        and chosen
        and str(gt.files.file(min(chosen))) == str(files[chosen[min(chosen)]])
        and path
        and os.path.realpath(path) in map(str, dataset.sources.data)
    ):
        raise InspectorError(
            f"{path} is both the predictions and the only ground truth that was found. "
            "Choose another folder for one of them."
        )
    by_image = {image: files[name] for image, name in chosen.items()}
    scan_of = _scan_all(by_image, unadjusted, dataset, with_boundaries=will_analyse())
    why = "the server takes masks with one channel" if colours is None else "of unknown colours"
    for code, message in (
        ("mask-colour", f"Skipped {{files}}, because {why}."),
        ("mask-damaged", "Skipped {files} that could not be read."),
    ):
        if bad := [image for image, each in scan_of.items() if each.problem == code]:
            full_message = f"{scan_of[bad[0]].detail} {message}"
            findings += file_finding(code, full_message, [chosen[image] for image in bad], bad)

    good = {image: each for image, each in scan_of.items() if not each.problem}
    return ParsedPredictions(
        _as_masks(good, [files[chosen[image]] for image in good]),
        findings,
        predictions.origin,
        notes=[e.detail for e in good.values() if e.detail],
    )


def _names_of_rows(predictions: PredictionColumns, dataset: Dataset) -> list[str]:
    """Name the image of each mask in an array, by its given name or index, or by list order."""
    keys = dataset.images.keys
    positions = list(range(len(predictions)))
    if ColumnName.IMAGE in predictions.names:
        column = predictions.named(ColumnName.IMAGE)
        if column.words and len(column.words.rows) == len(predictions):
            return [
                key_of(name, max(dataset.images.key_depths))
                for name in column.words.texts.to_pylist()
            ]
        positions = dataset.images.positions(column.values).tolist()
    return [
        keys[at] if 0 <= at < len(keys) else f"row {row}" for row, at in enumerate(positions, 1)
    ]


def recounted(
    masks: Masks, adjust: Adjustment, dataset: Dataset, *, with_boundaries: bool
) -> Masks:
    """Read the masks again, and count their pixels after applying `adjust` to each."""
    files = dict(zip(masks.image.tolist(), masks.file, strict=True))
    scan_of = _scan_all(files, adjust, dataset, masks.unscored, with_boundaries=with_boundaries)
    if damage := next((each.detail for each in scan_of.values() if each.problem), ""):
        raise InspectorError(f"A mask changed while it was being read. {damage}")
    again = replace(_as_masks(scan_of, list(masks.file)), adjust=adjust, numbering=masks.numbering)
    return again.relabelled(masks.table) if masks.lookup else again


def _gt_masks(dataset: Dataset, unscored: Collection[int] = ()) -> GroundTruthMasks | None:
    try:
        return GroundTruthMasks.of(dataset, unscored)
    except MissingGroundTruthError:
        return None


def _scan_all(
    files: dict[int, MaskSource],
    adjust: Adjustment,
    dataset: Dataset,
    unscored: Collection[int] = (),
    *,
    with_boundaries: bool,
) -> dict[int, _Scan]:
    """Read and count each image's mask, in parallel. The result is sorted by image index."""
    gt = _gt_masks(dataset, unscored)
    image_files = None if gt else dataset.image_files.files
    images = sorted(files, key=lambda image: files[image].reading_order)

    def scan(start: int) -> list[_Scan]:
        batch = images[start : start + _MASKS_AT_ONCE]
        return [
            _scan(files[image], image, adjust, gt, image_files, with_boundaries) for image in batch
        ]

    scans: list[_Scan] = []
    for batch in thread_map(scan, range(0, len(images), _MASKS_AT_ONCE)):
        # Copied, since small arrays left in a worker's heap keep it from reusing the large ones.
        scans += [each._replace(pairs=tuple(map(np.copy, each.pairs))) for each in batch]
        report("Reading masks", len(scans) / len(images))
    return dict(sorted(zip(images, scans, strict=True)))


def _as_masks(scan_of: dict[int, _Scan], files: list[MaskSource]) -> Masks:
    image, scans = np.array(list(scan_of), np.int32), scan_of.values()
    gt, predicted, pixels = (
        np.concatenate([np.empty(0, np.int16), *(each.pairs[part] for each in scans)])
        for part in range(3)
    )
    owner = np.repeat(image, np.array([len(each.pairs[0]) for each in scans], np.intp))
    counts = PixelCounts(owner, gt.astype(np.int16), predicted.astype(np.int32), pixels)
    is_near = [each.is_near for each in scans if each.is_near is not None]
    return Masks(
        image=image,
        file=np.array(files, object),
        size=np.array([each.size for each in scans], np.int32).reshape(-1, 2),
        has_wrong_size=np.array([each.has_wrong_size for each in scans], bool),
        counts=counts.merged(),
        boundary_counts=counts.take(np.concatenate(is_near)).merged() if is_near else None,
    )


def _match_names(
    names: Sequence[str], saved: SavedFormat, dataset: Dataset, findings: Findings
) -> dict[int, str]:
    """Map each image to the name of its mask file, and report extra and missing files."""
    chosen: dict[int, str] = {}
    extra, repeated = [], []
    # A file with just the image's name goes before one that adds a word, such as _overlay.
    for name in sorted(names, key=lambda each: not dataset.images.has_base_name(each)):
        image = dataset.images.position_of(name)
        if image == NONE:
            extra.append(name)
        elif chosen.setdefault(image, name) != name or name in saved.repeated_files:
            repeated.append(name)
    nested = {
        image: name for image, name in chosen.items() if name.count("/") > dataset.images.is_video
    }
    keys = dataset.images.keys
    missing = [image for image in range(len(keys)) if image not in chosen]
    findings += file_finding("mask-extra", "The dataset has no matching image for {files}.", extra)
    findings += file_finding(
        "repeated-image",
        "Skipped {files}, because an earlier mask belongs to the same image.",
        repeated,
    )
    findings += file_finding(
        "stray-files", "The predictions contain {files} other than masks.", saved.other_files
    )
    findings += file_finding(
        "mask-subfolder", "Found {files} in a subfolder.", [*nested.values()], [*nested]
    )
    missing_message = (
        f"The dataset has {counted(len(keys), 'image')}, but the predictions lack {{files}}."
    )
    findings += file_finding(
        "missing-images", missing_message, [f"{keys[i]}.png" for i in missing], missing
    )
    return chosen


def _scan(
    source: MaskSource,
    image: int,
    adjust: Adjustment,
    gt: GroundTruthMasks | None,
    image_files: FileIndex | None,
    with_boundaries: bool,
) -> _Scan:
    if isinstance(source, CountedMask) and gt:
        values, *others = source.pairs
        return _Scan(size=source.size, pairs=(gt.classes_of(values, image), *others))
    try:
        mask = source.read()
    except LimitError:
        raise
    except InspectorError as error:
        return _Scan(
            "mask-colour" if isinstance(error, ColourMaskError) else "mask-damaged", str(error)
        )
    notes = Notes()
    if gt:
        gt_mask = gt.values(image)
    else:
        shape = adjust(mask, mask.shape[::-1]).shape
        if image_file := image_files and image_files.file(image):
            with notes.continuing_without("its size"):
                shape = read_size(image_file)[::-1]
        gt_mask = np.zeros(shape, np.uint8)
    size = gt_mask.shape[1], gt_mask.shape[0]
    mask = adjust(mask, size)
    resized, is_near = at_size(mask, size), None
    if gt and with_boundaries:
        classes = gt.class_bytes(gt_mask, image)
        gt_value, predicted, pixels, is_near = count_pairs_by_boundary(gt_mask, resized, classes)
    else:
        gt_value, predicted, pixels = count_pairs(gt_mask, resized)
    gt_class = gt.classes_of(gt_value, image) if gt else np.full(len(gt_value), NONE)
    return _Scan(
        detail=" ".join(notes),
        size=size,
        has_wrong_size=mask.shape != gt_mask.shape,
        pairs=(gt_class, predicted, pixels),
        is_near=is_near,
    )
