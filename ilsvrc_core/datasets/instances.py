"""COCO's true objects, which have areas, crowds and masks besides their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.data.objects import TrueBoxes
from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit, edited_with_sources
from ilsvrc_core.datasets.parts import Part, rows_of_kept
from ilsvrc_core.support.arrays import NONE, Flags, Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class TrueInstances(TrueBoxes):
    """True boxes whose second corner is x + width and y + height."""

    box_area: Floats
    area: Floats
    """As the annotation gives it. It decides whether an object is small, medium or large."""
    crowd: Flags
    has_id_zero: Flags
    masks: RunLengths | None = None

    @staticmethod
    def none() -> "TrueInstances":
        """No objects at all, to stand in where there is no truth."""
        numbers, flags = np.empty(0), np.empty(0, bool)
        return TrueInstances(
            **vars(TrueBoxes.none()),
            box_area=numbers,
            area=numbers,
            crowd=flags,
            has_id_zero=flags,
            masks=RunLengths.of([]),
        )


def _edited(gt: TrueInstances, edits: Sequence[GroundTruthEdit]) -> TrueInstances:
    """A box that is new or has moved is no crowd, and its own area gives its size."""
    edited, source = edited_with_sources(gt, edits, reach=1)
    is_new, (xmin, ymin, xmax, ymax) = source == NONE, edited.boxes
    area = (xmax - xmin) * (ymax - ymin)
    return replace(
        edited,
        box_area=np.where(is_new, area, edited.box_area),
        area=np.where(is_new, area, edited.area),
        crowd=edited.crowd & ~is_new,
    )


GT_INSTANCES = Part[TrueInstances]("COCO annotations", limited=rows_of_kept, edited=_edited)
GT_INSTANCE_MASKS = Part[TrueInstances]("true instance masks", limited=rows_of_kept)
"""The same with their masks."""
