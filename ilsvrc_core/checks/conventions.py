"""Other people's conventions, each as a transform to the official one.

The one table serves diagnosis and repair alike. Transforms take and give written rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from ilsvrc_core.checks.catalogue import CATALOGUE
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.shared_rules import class_positions, is_inverted
from ilsvrc_core.columns import (
    MAX_GUESSES,
    NONE,
    Array,
    Boxes,
    Columns,
    Detections,
    Guesses,
    Ints,
    share,
    without_binary_noise,
)
from ilsvrc_core.devkits.dataset import Dataset

Written = TypeVar("Written", bound=Columns)
Labelled = Detections | Guesses

INPUT_SIDE = 224
_USUAL_SIZE = (500, 375)


class Aspect(IntEnum):
    """A file has at most one convention of each. They are undone in this order."""

    LABEL_COLUMN = 0
    CONFIDENCE_COLUMN = 1
    IMAGE = 2
    LABEL = 3
    AXES = 4
    SHAPE = 5
    SCALE = 6
    GUESS_ORDER = 7


@dataclass(frozen=True)
class Convention:
    code: str
    aspect: Aspect
    statement: str
    takes: tuple[type, ...]
    convert: Callable[[Any, Dataset], Any]
    suits: Callable[[Any, Dataset], object] = lambda rows, dataset: True
    """Whether the rows could be so. It spares work, and rules out chance findings."""
    needs: Callable[[Any, Dataset], str] = lambda rows, dataset: ""
    """What is lacking for an exact conversion, if anything."""
    carries_over: bool = True
    """Whether a test file from the same code has it too."""

    @property
    def is_optional(self) -> bool:
        """A warning may be meant, so it is undone only on request."""
        return CATALOGUE[self.code].severity == "warning"

    def applies(self, rows: Columns, dataset: Dataset) -> bool:
        return isinstance(rows, self.takes) and len(rows) > 0 and bool(self.suits(rows, dataset))


Chain = tuple[Convention, ...]


def convert_all(rows: Written, conventions: Iterable[Convention], dataset: Dataset) -> Written:
    with np.errstate(all="ignore"):
        for convention in sorted(conventions, key=lambda each: each.aspect):
            rows = convention.convert(rows, dataset)
    return rows


def lacking_for(rows: Columns, conventions: Iterable[Convention], dataset: Dataset) -> str:
    """What keeps these conventions from being undone exactly, if anything does."""
    for convention in sorted(conventions, key=lambda each: each.aspect):
        if lacking := convention.needs(rows, dataset):
            return lacking
        rows = convert_all(rows, [convention], dataset)
    return ""


def image_positions(rows: Labelled, dataset: Dataset) -> Ints:
    if isinstance(rows, Detections):
        return dataset.images.positions(rows.image)
    return np.where(rows.image < len(dataset.images), rows.image, NONE)


def given_labels(rows: Labelled) -> Array:
    return rows.label[rows.given] if isinstance(rows, Guesses) else rows.label


def given_boxes(rows: Labelled) -> Boxes:
    if rows.boxes is None:
        return Boxes.from_rows([])
    return rows.boxes.take(rows.given) if isinstance(rows, Guesses) else rows.boxes


# Columns


def _label_from(place: int) -> Callable[[Detections, Dataset], Detections]:
    """`place` counts the index and the six numbers after it from 0."""

    def convert(rows: Detections, _: Dataset) -> Detections:
        fields = [rows.image, rows.label, rows.confidence, *rows.boxes]
        label = fields.pop(place)
        confidence, *corners = (field.astype(np.float64) for field in fields[1:])
        return Detections(fields[0], label, confidence, Boxes(*corners), rows.line, rows.track)

    return convert


def _label_column(place: int, where: str) -> Convention:
    def suits(rows: Detections, dataset: Dataset) -> bool:
        moved = _label_from(place)(rows, dataset).label
        could_be_ids = (moved == np.floor(moved)) & (moved >= 0) & (moved <= len(dataset.classes))
        return (
            share(class_positions(rows.label, dataset.classes) == NONE) > 0.1
            and share(could_be_ids) > 0.9
        )

    statement = f"The class id stands {where}."
    return Convention(
        "label-column", Aspect.LABEL_COLUMN, statement, (Detections,), _label_from(place), suits
    )


def _confidence_first(rows: Detections, _: Dataset) -> Detections:
    return replace(rows, confidence=rows.boxes.ymax, boxes=Boxes(rows.confidence, *rows.boxes[:3]))


# Images


def _frames_by(step: int) -> Callable[[Detections, Dataset], Detections]:
    return lambda rows, _: replace(rows, image=rows.image + step)


def _snippet_runs(rows: Detections) -> Ints:
    return np.cumsum(np.diff(rows.image, prepend=rows.image[:1]) < 0)


def _frames_run_on(rows: Detections, dataset: Dataset) -> Detections:
    snippets = dataset.images.snippets
    assert snippets is not None
    starts = np.sort(snippets.starts)
    run = np.minimum(_snippet_runs(rows), len(starts) - 1)
    return replace(
        rows, image=dataset.images.indices[starts[run]] + rows.image - (rows.image.min() != 0)
    )


def _within_one_snippet(rows: Detections, dataset: Dataset) -> bool:
    snippets = dataset.images.snippets
    longest = snippets.lengths.max() if snippets else len(dataset.images)
    return longest < 0.7 * len(dataset.images) and share(rows.image > longest) < 0.001


def _needs_snippet_order(rows: Detections, dataset: Dataset) -> str:
    snippets = dataset.images.snippets
    if snippets and _snippet_runs(rows)[-1] == len(snippets.names) - 1:
        return ""
    return "The file does not say which snippet a row belongs to, so it must be exported again."


def _without_blacklisted(dataset: Dataset) -> Ints:
    return np.setdiff1d(np.arange(len(dataset.images)), dataset.blacklist.image)


def _lines_follow(order: Callable[[Dataset], Ints]) -> Callable[[Guesses, Dataset], Guesses]:
    return lambda rows, dataset: replace(rows, image=order(dataset)[rows.image], in_order=False)


def _class_folder_order(dataset: Dataset) -> Ints:
    return np.argsort(np.argsort(dataset.classes.sorted_by_key)[dataset.labels], kind="stable")


# Labels


def _relabelled(
    code: str, statement: str, first: int, order: Callable[[Dataset], Ints | None]
) -> Convention:
    """`order` gives the class position that each written id stands for, from the `first` on."""

    def convert(rows: Labelled, dataset: Dataset) -> Labelled:
        positions = np.append(order(dataset), NONE)  # type: ignore[arg-type]
        place = rows.label - first
        known = (place >= 0) & (place < len(positions)) & (place == np.floor(place))
        position = positions[np.where(known, place, NONE).astype(np.intp)]
        ids = np.where(position == NONE, NONE, position + dataset.classes.first_id)
        return replace(rows, label=ids.astype(np.int32))

    def suits(rows: Labelled, dataset: Dataset) -> bool:
        positions = order(dataset)
        if positions is None:
            return False
        is_same = (
            first == dataset.classes.first_id and (positions == np.arange(len(positions))).all()
        )
        return not is_same and share(given_labels(convert(rows, dataset)) == NONE) < 0.5

    return Convention(code, Aspect.LABEL, statement, (Detections, Guesses), convert, suits)


def _by_wnid(dataset: Dataset) -> Ints | None:
    return dataset.classes.sorted_by_key if dataset.classes.first_id else None


def _as_listed(dataset: Dataset) -> Ints:
    return np.arange(len(dataset.classes))


def _by_id_as_text(dataset: Dataset) -> Ints:
    return np.argsort((_as_listed(dataset) + dataset.classes.first_id).astype(str))


def _by_detection_id(dataset: Dataset) -> Ints | None:
    other, position_of = dataset.detection_classes, dataset.classes.position_of_key.get
    return np.array([position_of(key, NONE) for key in other.keys]) if other else None


def _best_first(rows: Guesses, _: Dataset) -> Guesses:
    places = np.arange(MAX_GUESSES)
    moved = (
        np.arange(len(rows))[:, None],
        np.where(rows.given, rows.count[:, None] - 1 - places, places),
    )
    return replace(rows, label=rows.label[moved], boxes=rows.boxes and rows.boxes.take(moved))


# Boxes


def _reboxed(change: Callable[..., tuple[Array, ...]]) -> Callable[[Any, Dataset], Any]:
    return lambda rows, _: replace(
        rows, boxes=Boxes(*(without_binary_noise(side) for side in change(*rows.boxes)))
    )


def _has_boxes(rows: Labelled, _: Dataset) -> bool:
    return rows.boxes is not None


def _could_be_sizes(rows: Labelled, _: Dataset) -> bool:
    return share(is_inverted(given_boxes(rows))) > 0.04


def _scaled_from(side: int) -> Callable[[Labelled, Dataset], Labelled]:
    def convert(rows: Labelled, dataset: Dataset) -> Labelled:
        sizes = dataset.sizes[image_positions(rows, dataset)]
        # A usual size is close enough to recognise the convention, though not to repair it.
        width, height = np.where(sizes > 0, sizes, _USUAL_SIZE).T / side
        if isinstance(rows, Guesses):
            width, height = width[:, None], height[:, None]
        return _reboxed(lambda a, b, c, d: (a * width, b * height, c * width, d * height))(
            rows, dataset
        )

    return convert


def _reach_within(least: float, most: float) -> Callable[[Labelled, Dataset], bool]:
    def suits(rows: Labelled, _: Dataset) -> bool:
        boxes = given_boxes(rows)
        reach = np.maximum(boxes.xmax, boxes.ymax)
        return share(reach <= most) > 0.95 and share(reach > least) > 0.5

    return suits


def _needs_sizes(rows: Labelled, dataset: Dataset) -> str:
    images = np.unique(image_positions(rows, dataset))
    unknown = np.count_nonzero(~dataset.sizes[images[images != NONE]].all(axis=1))
    lacking = (
        f"Rescaling needs the sizes of {unknown:,} more images: add their files or XML as data."
    )
    return lacking if unknown else ""


# Masks


def _masks_plus_one(masks: Masks, _: Dataset) -> Masks:
    counts = replace(masks.counts, predicted=np.minimum(masks.counts.predicted + 1, 255))
    return replace(masks, counts=counts, shift=masks.shift + 1)


_BOXED = (Detections, Guesses)

FRAMES_PER_SNIPPET = Convention(
    "frames-per-snippet",
    Aspect.IMAGE,
    "Frames are numbered within each snippet, not across all.",
    (Detections,),
    _frames_run_on,
    _within_one_snippet,
    _needs_snippet_order,
)
INDEX_FROM_ZERO = Convention(
    "index-from-zero",
    Aspect.IMAGE,
    "Indices count from 0, but the list's count from 1.",
    (Detections,),
    _frames_by(1),
)
FRAMES_EARLY = Convention(
    "frames-shifted",
    Aspect.IMAGE,
    "The boxes fit the next frame better than their own.",
    (Detections,),
    _frames_by(1),
)
FRAMES_LATE = Convention(
    "frames-shifted",
    Aspect.IMAGE,
    "The boxes fit the previous frame better than their own.",
    (Detections,),
    _frames_by(-1),
)
CONFIDENCE_LAST = Convention(
    "confidence-column",
    Aspect.CONFIDENCE_COLUMN,
    "The confidence stands after the corners.",
    (Detections,),
    _confidence_first,
    lambda rows, _: share(rows.boxes.ymax < rows.boxes.ymin) > 0.2,
)
SORTED_WNID = _relabelled(
    "sorted-wnid", "The labels follow sorted-WNID order, as PyTorch models do.", 0, _by_wnid
)
SORTED_WNID_FROM_ONE = _relabelled(
    "sorted-wnid-from-one",
    "The labels follow sorted-WNID order plus one, as models with a background class do.",
    1,
    _by_wnid,
)
IDS_FROM_ZERO = _relabelled(
    "ids-from-zero", "Class ids count from 0, but the devkit's count from 1.", 0, _as_listed
)
IDS_FROM_ONE = _relabelled(
    "ids-from-one", "Class ids count from 1, but the devkit's count from 0.", 1, _as_listed
)
Y_BEFORE_X = Convention(
    "y-before-x",
    Aspect.AXES,
    "Boxes give y before x, as TensorFlow models do.",
    _BOXED,
    lambda rows, _: replace(rows, boxes=Boxes(*(rows.boxes[side] for side in (1, 0, 3, 2)))),
    _has_boxes,
)
WIDTH_HEIGHT = Convention(
    "width-height",
    Aspect.SHAPE,
    "Boxes give width and height for the second corner, as COCO does.",
    _BOXED,
    _reboxed(lambda x, y, w, h: (x, y, x + w, y + h)),
    _could_be_sizes,
)
CENTRE_SIZE = Convention(
    "centre-size",
    Aspect.SHAPE,
    "Boxes give their centre and size, as YOLO does.",
    _BOXED,
    _reboxed(lambda x, y, w, h: (x - w / 2, y - h / 2, x + w / 2, y + h / 2)),
    _could_be_sizes,
)
UNIT_COORDINATES = Convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Coordinates are fractions of the image, not pixels.",
    _BOXED,
    _scaled_from(1),
    _reach_within(0, 1.5),
    _needs_sizes,
)
INPUT_COORDINATES = Convention(
    "input-coordinates",
    Aspect.SCALE,
    "Coordinates refer to a 224 x 224 input, not to the image.",
    _BOXED,
    _scaled_from(INPUT_SIDE),
    _reach_within(1.5, INPUT_SIDE * 1.2),
    _needs_sizes,
)
MASKS_FROM_ZERO = Convention(
    "masks-from-zero",
    Aspect.LABEL,
    "Mask values count classes from 0, but the truth's from 1.",
    (Masks,),
    _masks_plus_one,
)
MASKS_RESIZED = Convention(
    "mask-size",
    Aspect.SCALE,
    "Masks differ from their images in size.",
    (Masks,),
    lambda masks, _: replace(masks, misfit=np.zeros_like(masks.misfit)),
    lambda masks, _: masks.misfit.any(),
    carries_over=False,
)

CONVENTIONS = (
    _label_column(0, "before the index"),
    _label_column(2, "after the confidence"),
    _label_column(5, "after the corners"),
    _label_column(6, "last"),
    CONFIDENCE_LAST,
    INDEX_FROM_ZERO,
    FRAMES_PER_SNIPPET,
    FRAMES_EARLY,
    FRAMES_LATE,
    Convention(
        "blacklist-skipped",
        Aspect.IMAGE,
        "The blacklisted images were left out. They still need lines, to keep the rest in step.",
        (Guesses,),
        _lines_follow(_without_blacklisted),
        lambda rows, dataset: (
            rows.in_order
            and len(dataset.images) > rows.answers == len(_without_blacklisted(dataset))
        ),
        carries_over=False,
    ),
    Convention(
        "class-folder-order",
        Aspect.IMAGE,
        "The lines go through the images class folder by class folder, as ImageFolder does.",
        (Guesses,),
        _lines_follow(_class_folder_order),
        lambda rows, dataset: rows.in_order and rows.answers == len(dataset.images),
        carries_over=False,
    ),
    SORTED_WNID,
    SORTED_WNID_FROM_ONE,
    IDS_FROM_ZERO,
    IDS_FROM_ONE,
    _relabelled(
        "ids-sorted-as-text",
        "The labels follow class folders sorted as text, with 10 before 2.",
        0,
        _by_id_as_text,
    ),
    _relabelled("det-ids", "The class ids are those of DET, not of VID.", 1, _by_detection_id),
    Convention(
        "worst-first",
        Aspect.GUESS_ORDER,
        "The guesses run from worst to best, as argsort gives them.",
        (Guesses,),
        _best_first,
    ),
    Y_BEFORE_X,
    WIDTH_HEIGHT,
    CENTRE_SIZE,
    UNIT_COORDINATES,
    INPUT_COORDINATES,
    MASKS_FROM_ZERO,
    MASKS_RESIZED,
)
