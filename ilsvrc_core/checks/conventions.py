"""Other people's conventions. The one table serves diagnosis and repair alike."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.checks import transforms
from ilsvrc_core.checks.convention import Aspect, Convention, Labelled, given_labels
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.shared_rules import class_positions
from ilsvrc_core.checks.transforms import INPUT_SIDE
from ilsvrc_core.columns import (
    NONE,
    Boxes,
    Detections,
    Guesses,
    Ints,
    share,
)
from ilsvrc_core.devkits.dataset import Dataset


def _label_column(place: int, where: str) -> Convention:
    def suits(rows: Detections, dataset: Dataset) -> bool:
        moved = transforms.label_from(place)(rows, dataset).label
        could_be_ids = (moved == np.floor(moved)) & (moved >= 0) & (moved <= len(dataset.classes))
        return (
            share(class_positions(rows.label, dataset.classes) == NONE) > 0.1
            and share(could_be_ids) > 0.9
        )

    statement = f"The class id stands {where}."
    return Convention(
        "label-column",
        Aspect.LABEL_COLUMN,
        statement,
        (Detections,),
        transforms.label_from(place),
        suits,
    )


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


_BOXED = (Detections, Guesses)

FRAMES_PER_SNIPPET = Convention(
    "frames-per-snippet",
    Aspect.IMAGE,
    "Frames are numbered within each snippet, not across all.",
    (Detections,),
    transforms.frames_run_on,
    transforms.within_one_snippet,
    transforms.needs_snippet_order,
)
INDEX_FROM_ZERO = Convention(
    "index-from-zero",
    Aspect.IMAGE,
    "Indices count from 0, but the list's count from 1.",
    (Detections,),
    transforms.frames_by(1),
)
FRAMES_EARLY = Convention(
    "frames-shifted",
    Aspect.IMAGE,
    "The boxes fit the next frame better than their own.",
    (Detections,),
    transforms.frames_by(1),
)
FRAMES_LATE = Convention(
    "frames-shifted",
    Aspect.IMAGE,
    "The boxes fit the previous frame better than their own.",
    (Detections,),
    transforms.frames_by(-1),
)
CONFIDENCE_LAST = Convention(
    "confidence-column",
    Aspect.CONFIDENCE_COLUMN,
    "The confidence stands after the corners.",
    (Detections,),
    transforms.confidence_first,
    lambda rows, _: share(rows.boxes.ymax < rows.boxes.ymin) > 0.2,
)
SORTED_WNID = _relabelled(
    "sorted-wnid",
    "The labels follow sorted-WNID order, as PyTorch models do.",
    0,
    transforms.by_wnid,
)
SORTED_WNID_FROM_ONE = _relabelled(
    "sorted-wnid-from-one",
    "The labels follow sorted-WNID order plus one, as models with a background class do.",
    1,
    transforms.by_wnid,
)
IDS_FROM_ZERO = _relabelled(
    "ids-from-zero",
    "Class ids count from 0, but the devkit's count from 1.",
    0,
    transforms.as_listed,
)
IDS_FROM_ONE = _relabelled(
    "ids-from-one",
    "Class ids count from 1, but the devkit's count from 0.",
    1,
    transforms.as_listed,
)
Y_BEFORE_X = Convention(
    "y-before-x",
    Aspect.AXES,
    "Boxes give y before x, as TensorFlow models do.",
    _BOXED,
    lambda rows, _: replace(rows, boxes=Boxes(*(rows.boxes[side] for side in (1, 0, 3, 2)))),
    transforms.has_boxes,
)
WIDTH_HEIGHT = Convention(
    "width-height",
    Aspect.SHAPE,
    "Boxes give width and height for the second corner, as COCO does.",
    _BOXED,
    transforms.reboxed(lambda x, y, w, h: (x, y, x + w, y + h)),
    transforms.could_be_sizes,
)
CENTRE_SIZE = Convention(
    "centre-size",
    Aspect.SHAPE,
    "Boxes give their centre and size, as YOLO does.",
    _BOXED,
    transforms.reboxed(lambda x, y, w, h: (x - w / 2, y - h / 2, x + w / 2, y + h / 2)),
    transforms.could_be_sizes,
)
UNIT_COORDINATES = Convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Coordinates are fractions of the image, not pixels.",
    _BOXED,
    transforms.scaled_from(1),
    transforms.reach_within(0, 1.5),
    transforms.needs_sizes,
)
INPUT_COORDINATES = Convention(
    "input-coordinates",
    Aspect.SCALE,
    "Coordinates refer to a 224 x 224 input, not to the image.",
    _BOXED,
    transforms.scaled_from(INPUT_SIDE),
    transforms.reach_within(1.5, INPUT_SIDE * 1.2),
    transforms.needs_sizes,
)
MASKS_FROM_ZERO = Convention(
    "masks-from-zero",
    Aspect.LABEL,
    "Mask values count classes from 0, but the truth's from 1.",
    (Masks,),
    transforms.masks_plus_one,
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
        transforms.lines_follow(transforms.without_blacklisted),
        lambda rows, dataset: (
            rows.in_order
            and len(dataset.images) > rows.answers == len(transforms.without_blacklisted(dataset))
        ),
        carries_over=False,
    ),
    Convention(
        "class-folder-order",
        Aspect.IMAGE,
        "The lines go through the images class folder by class folder, as ImageFolder does.",
        (Guesses,),
        transforms.lines_follow(transforms.class_folder_order),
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
        transforms.by_id_as_text,
    ),
    _relabelled(
        "det-ids", "The class ids are those of DET, not of VID.", 1, transforms.by_detection_id
    ),
    Convention(
        "worst-first",
        Aspect.GUESS_ORDER,
        "The guesses run from worst to best, as argsort gives them.",
        (Guesses,),
        transforms.best_first,
    ),
    Y_BEFORE_X,
    WIDTH_HEIGHT,
    CENTRE_SIZE,
    UNIT_COORDINATES,
    INPUT_COORDINATES,
    MASKS_FROM_ZERO,
    MASKS_RESIZED,
)
