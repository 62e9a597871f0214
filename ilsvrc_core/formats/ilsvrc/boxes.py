"""ILSVRC's text files of boxes, for detection, video detection and tracking."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects, PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.lines import joined_fields, numbers_as_text
from ilsvrc_core.formats.box_format import BoxFormat, read_box_rows
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.formats.text_output import text_format
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, without_binary_noise
from ilsvrc_core.validation.boxes import label_range_message
from ilsvrc_core.validation.findings import RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions

_SEVEN_COLUMNS = (
    "The file has the 7 columns of the 2015 evaluation server. Since 2016, the server expects -1 "
    "after the class id."
)
_EIGHT_COLUMNS = (
    "The file has the 8 columns that the evaluation server expects since 2016. The 2015 format "
    "has no track id."
)


def _read(
    widths: tuple[int, ...], table: PredictionColumns, dataset: Dataset
) -> ParsedPredictions[WrittenBoxes]:
    parsed = read_box_rows(table, dataset, widths)
    written = parsed.written
    if len(widths) > 1:
        parsed.notes.append(_SEVEN_COLUMNS if written.track is None else _EIGHT_COLUMNS)
    if table.instances is None:
        return parsed
    # In COCO JSON for ILSVRC, mmdetection and mmtracking write w = xmax - xmin.
    xmin, ymin, *sums = written.boxes
    boxes = Boxes(xmin, ymin, *map(without_binary_noise, sums))
    return replace(parsed, written=replace(written, boxes=boxes))


def _flag_unknown_ids(
    _: WrittenBoxes, placed: PlacedBoxes, dataset: Dataset, flagger: RowFlagger
) -> None:
    span = f"{dataset.images.indices.min()}..{dataset.images.indices.max()}"
    message = f"(has|have) an image index that is not in the image list, whose indices are {span}."
    flagger.flag("index-range", placed.image == NONE, message, 0)
    flagger.flag("label-range", placed.label == NONE, label_range_message(dataset.classes), 1)


def _line_format(
    name: str, title: str, track: Callable[[Objects], list[Array]]
) -> OutputFormat[Objects]:
    """Create a format whose lines have image index, class id, track id, confidence and corners.

    `track` returns the column of track ids in a list, which is empty for a format without them.
    """

    def lines(rows: Objects, dataset: Dataset) -> Any:
        ids = [dataset.images.indices[rows.image], dataset.classes.ids[rows.label]]
        columns = [*ids, *track(rows), rows.confidence, *rows.boxes]
        return joined_fields(*map(numbers_as_text, columns))

    return text_format(name, title, lines)


def _for_video_detection(output_format: OutputFormat[Objects]) -> OutputFormat[Objects]:
    return replace(
        output_format, task="vid", for_that_task=lambda written: replace(written, track=None)
    )


_PLAIN = _line_format("ilsvrc", "the ILSVRC format", lambda rows: [])
_TRACKED = _line_format("ilsvrc", "the ILSVRC format", lambda rows: [np.asarray(rows.track)])
_VID_2015 = _for_video_detection(
    _line_format("vid2015", "the 7-column format of 2015", lambda rows: [])
)
_VID_2016 = _for_video_detection(
    _line_format(
        "vid2016", "the 8-column format used since 2016", lambda rows: [np.full(len(rows), -1)]
    )
)

DETECTIONS = BoxFormat(partial(_read, (7,)), _flag_unknown_ids, lambda *_: [_PLAIN])
VIDEO_DETECTIONS = BoxFormat(
    partial(_read, (7, 8)),
    _flag_unknown_ids,
    lambda written, _: [_VID_2015, _VID_2016] if written.track is None else [_VID_2016, _VID_2015],
)
TRACKS = BoxFormat(
    partial(_read, (8,)), _flag_unknown_ids, lambda *_: [_TRACKED, _VID_2016, _VID_2015]
)
