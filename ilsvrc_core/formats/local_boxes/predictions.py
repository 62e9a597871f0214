"""Reads predicted boxes in any format, for a dataset that has no evaluation server."""

from dataclasses import replace
from functools import partial

from ilsvrc_core.data.objects import PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.box_format import BoxFormat
from ilsvrc_core.formats.coco import results as coco
from ilsvrc_core.formats.coco.writing import COCO_FORMAT
from ilsvrc_core.formats.local_boxes.class_ids import own_numbering, with_class_ids
from ilsvrc_core.formats.local_boxes.image_ids import with_image_names
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.decisions import CLASS_ORDER
from ilsvrc_core.validation.findings import RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions


def _read(
    as_coco: BoxFormat, table: PredictionColumns, dataset: Dataset
) -> ParsedPredictions[WrittenBoxes]:
    table, of_images = with_image_names(table, dataset)
    table, of_classes = with_class_ids(table, dataset)
    parsed = as_coco.read(table, dataset)
    written = parsed.written
    # COCO's and YOLO's formats define their own coordinates. Plain corners are the dataset's.
    if table.instances is None and table.fractions is None:
        written = replace(
            written,
            has_inclusive_corners=dataset.has_inclusive_corners,
            first_pixel=dataset.first_pixel,
        )
    return replace(
        parsed,
        written=written,
        decisions=[*parsed.decisions, *of_images, *of_classes],
        applied_codes=(CLASS_ORDER,) * len(of_classes),
    )


def _flag_unknown_ids(
    _: WrittenBoxes, placed: PlacedBoxes, dataset: Dataset, flagger: RowFlagger
) -> None:
    message = "(names|name) an image that is not in the image list."
    flagger.flag("unknown-image", placed.image == NONE, message, 0)
    message = f"(has|have) a class number that is none of the dataset's {len(dataset.classes):,}."
    flagger.flag("label-range", placed.label == NONE, message, 1)


_COPY = replace(COCO_FORMAT, assume=own_numbering)
BOXES, MASKS = (
    BoxFormat(partial(_read, each), _flag_unknown_ids, lambda *_: [_COPY], each.finding_kinds)
    for each in (coco.BOXES, coco.MASKS)
)
