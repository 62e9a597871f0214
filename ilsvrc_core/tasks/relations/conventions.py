"""The conventions that relation predictions may follow."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import CENTRE_SIZE, WIDTH_HEIGHT
from ilsvrc_core.diagnosis.convention import Aspect, Convention, families_of
from ilsvrc_core.tasks.relations.rows import BoxAdjustment, Relations


def _box_convention(code: str, aspect: Aspect, statement: str, adjust: BoxAdjustment) -> Convention:
    def convert(rows: Relations, _: Dataset) -> Relations:
        return replace(rows, adjustments=(*rows.adjustments, adjust))

    return Convention(code, aspect, statement, convert)


INCLUSIVE_ENDS = Convention(
    "inclusive-ends",
    Aspect.ID_COLUMNS,
    "Durations end at their last frame, but the format expects the frame after it.",
    lambda rows, _: replace(rows, end=rows.end + 1),
)
FRAMES_FROM_ONE = Convention(
    "frames-from-one",
    Aspect.IMAGE,
    "Frames are numbered from 1, but the annotations number them from 0.",
    lambda rows, _: replace(rows, begin=rows.begin - 1, end=rows.end - 1),
)
TRACKS_EXCHANGED = Convention(
    "tracks-exchanged",
    Aspect.LABEL,
    "sub_traj contains the object's track, and obj_traj contains the subject's track.",
    lambda rows, _: replace(rows, tracks=rows.tracks.exchanged()),
)
BOX_LAYOUTS = (
    _box_convention(
        WIDTH_HEIGHT.code,
        Aspect.SHAPE,
        WIDTH_HEIGHT.statement,
        lambda b, _: WIDTH_HEIGHT.corners(*b),
    ),
    _box_convention(
        CENTRE_SIZE.code, Aspect.SHAPE, CENTRE_SIZE.statement, lambda b, _: CENTRE_SIZE.corners(*b)
    ),
    _box_convention(
        "y-before-x",
        Aspect.CORNER_ORDER,
        "Boxes give y before x.",
        lambda b, _: [b[1], b[0], b[3], b[2]],
    ),
)
UNIT_COORDINATES = _box_convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Box corners are normalised to 0..1, as the later VidVRD-II evaluator expects.",
    lambda boxes, size: list(boxes * np.tile(size, 2)[:, None]),
)
RELATION_FAMILIES = families_of(
    INCLUSIVE_ENDS, FRAMES_FROM_ONE, TRACKS_EXCHANGED, *BOX_LAYOUTS, UNIT_COORDINATES
)
