"""Detections in the forms that the servers take."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.data.objects import Detections
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.lines import joined_fields, numbers_as_text
from ilsvrc_core.formats.text_output import text_form
from ilsvrc_core.support.arrays import Array


def box_lines(track: Callable[[Detections], list[Array]]) -> Callable[[Detections, Dataset], Any]:
    """Lines of index, class id, the columns that `track` gives, confidence and corners."""

    def lines(rows: Detections, dataset: Dataset) -> Any:
        ids = [dataset.images.indices[rows.image], dataset.classes.ids[rows.label]]
        return joined_fields(
            *map(numbers_as_text, [*ids, *track(rows), rows.confidence, *rows.boxes])
        )

    return lines


def _untracked(written: Detections) -> Detections:
    return replace(written, track=None)


DET_FORM = text_form("ilsvrc", "the ILSVRC form", box_lines(lambda rows: []))
VID_2015 = replace(
    DET_FORM,
    name="vid2015",
    title="the 7-column form of 2015",
    task="vid",
    for_that_task=_untracked,
)
VID_2016 = replace(
    text_form(
        "vid2016", "the 8-column form of 2016 on", box_lines(lambda rows: [np.full(len(rows), -1)])
    ),
    task="vid",
    for_that_task=_untracked,
)
