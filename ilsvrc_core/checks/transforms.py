"""The conversions, and the tests of whether rows could need them, that conventions are made of."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.checks.convention import Labelled, given_boxes, image_positions
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.shared_rules import is_inverted
from ilsvrc_core.columns import (
    MAX_GUESSES,
    NONE,
    Array,
    Boxes,
    Detections,
    Guesses,
    Ints,
    share,
    without_binary_noise,
)
from ilsvrc_core.devkits.dataset import Dataset

INPUT_SIDE = 224
_USUAL_SIZE = (500, 375)


# Columns


def label_from(place: int) -> Callable[[Detections, Dataset], Detections]:
    """`place` counts the index and the six numbers after it from 0."""

    def convert(rows: Detections, _: Dataset) -> Detections:
        fields = [rows.image, rows.label, rows.confidence, *rows.boxes]
        label = fields.pop(place)
        confidence, *corners = (field.astype(np.float64) for field in fields[1:])
        return Detections(fields[0], label, confidence, Boxes(*corners), rows.line, rows.track)

    return convert


def confidence_first(rows: Detections, _: Dataset) -> Detections:
    return replace(rows, confidence=rows.boxes.ymax, boxes=Boxes(rows.confidence, *rows.boxes[:3]))


# Images


def frames_by(step: int) -> Callable[[Detections, Dataset], Detections]:
    return lambda rows, _: replace(rows, image=rows.image + step)


def _snippet_runs(rows: Detections) -> Ints:
    return np.cumsum(np.diff(rows.image, prepend=rows.image[:1]) < 0)


def frames_run_on(rows: Detections, dataset: Dataset) -> Detections:
    snippets = dataset.images.snippets
    assert snippets is not None
    starts = np.sort(snippets.starts)
    run = np.minimum(_snippet_runs(rows), len(starts) - 1)
    return replace(
        rows, image=dataset.images.indices[starts[run]] + rows.image - (rows.image.min() != 0)
    )


def within_one_snippet(rows: Detections, dataset: Dataset) -> bool:
    snippets = dataset.images.snippets
    longest = snippets.lengths.max() if snippets else len(dataset.images)
    return longest < 0.7 * len(dataset.images) and share(rows.image > longest) < 0.001


def needs_snippet_order(rows: Detections, dataset: Dataset) -> str:
    snippets = dataset.images.snippets
    if snippets and _snippet_runs(rows)[-1] == len(snippets.names) - 1:
        return ""
    return "The file does not say which snippet a row belongs to, so it must be exported again."


def without_blacklisted(dataset: Dataset) -> Ints:
    return np.setdiff1d(np.arange(len(dataset.images)), dataset.blacklist.image)


def lines_follow(order: Callable[[Dataset], Ints]) -> Callable[[Guesses, Dataset], Guesses]:
    return lambda rows, dataset: replace(rows, image=order(dataset)[rows.image], in_order=False)


def class_folder_order(dataset: Dataset) -> Ints:
    return np.argsort(np.argsort(dataset.classes.sorted_by_key)[dataset.labels], kind="stable")


# Labels


def by_wnid(dataset: Dataset) -> Ints | None:
    return dataset.classes.sorted_by_key if dataset.classes.first_id else None


def as_listed(dataset: Dataset) -> Ints:
    return np.arange(len(dataset.classes))


def by_id_as_text(dataset: Dataset) -> Ints:
    return np.argsort((as_listed(dataset) + dataset.classes.first_id).astype(str))


def by_detection_id(dataset: Dataset) -> Ints | None:
    other, position_of = dataset.detection_classes, dataset.classes.position_of_key.get
    return np.array([position_of(key, NONE) for key in other.keys]) if other else None


def best_first(rows: Guesses, _: Dataset) -> Guesses:
    places = np.arange(MAX_GUESSES)
    moved = (
        np.arange(len(rows))[:, None],
        np.where(rows.given, rows.count[:, None] - 1 - places, places),
    )
    return replace(rows, label=rows.label[moved], boxes=rows.boxes and rows.boxes.take(moved))


# Boxes


def reboxed(change: Callable[..., tuple[Array, ...]]) -> Callable[[Any, Dataset], Any]:
    return lambda rows, _: replace(
        rows, boxes=Boxes(*(without_binary_noise(side) for side in change(*rows.boxes)))
    )


def has_boxes(rows: Labelled, _: Dataset) -> bool:
    return rows.boxes is not None


def could_be_sizes(rows: Labelled, _: Dataset) -> bool:
    return share(is_inverted(given_boxes(rows))) > 0.04


def scaled_from(side: int) -> Callable[[Labelled, Dataset], Labelled]:
    def convert(rows: Labelled, dataset: Dataset) -> Labelled:
        sizes = dataset.sizes[image_positions(rows, dataset)]
        # A usual size is close enough to recognise the convention, though not to repair it.
        width, height = np.where(sizes > 0, sizes, _USUAL_SIZE).T / side
        if isinstance(rows, Guesses):
            width, height = width[:, None], height[:, None]
        return reboxed(lambda a, b, c, d: (a * width, b * height, c * width, d * height))(
            rows, dataset
        )

    return convert


def reach_within(least: float, most: float) -> Callable[[Labelled, Dataset], bool]:
    def suits(rows: Labelled, _: Dataset) -> bool:
        boxes = given_boxes(rows)
        reach = np.maximum(boxes.xmax, boxes.ymax)
        return share(reach <= most) > 0.95 and share(reach > least) > 0.5

    return suits


def needs_sizes(rows: Labelled, dataset: Dataset) -> str:
    images = np.unique(image_positions(rows, dataset))
    unknown = np.count_nonzero(~dataset.sizes[images[images != NONE]].all(axis=1))
    lacking = (
        f"Rescaling needs the sizes of {unknown:,} more images: add their files or XML as data."
    )
    return lacking if unknown else ""


# Masks


def masks_plus_one(masks: Masks, _: Dataset) -> Masks:
    counts = replace(masks.counts, predicted=np.minimum(masks.counts.predicted + 1, 255))
    return replace(masks, counts=counts, shift=masks.shift + 1)
