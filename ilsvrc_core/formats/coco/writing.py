"""Write COCO results JSON, with one record per line."""

import json
from dataclasses import replace
from typing import Any

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.files.lines import joined_fields, numbers_as_text
from ilsvrc_core.formats.text_output import text_format
from ilsvrc_core.predictions.coco_results import COCO_JSON
from ilsvrc_core.support.arrays import without_binary_noise


def _records(rows: Objects, dataset: Dataset) -> Any:
    images = dataset.images
    image = numbers_as_text(images.indices[rows.image])
    if images.text_ids:
        spelled = json.dumps if images.quotes_ids else str
        image = texts_as_arrow(spelled(images.text_ids[each]) for each in rows.image.tolist())
    elif not dataset.has_server:
        # Without ids, an image is written by its name, as Ultralytics does.
        names = texts_as_arrow(json.dumps(key) for key in images.keys)
        image = (
            image
            if (images.name_numbers == images.indices).all()
            else names.take(as_arrow(rows.image))
        )
    label = numbers_as_text(dataset.classes.ids[rows.label])
    if text_ids := dataset.classes.text_ids:
        label = texts_as_arrow(json.dumps(text_ids[each]) for each in rows.label.tolist())
    parts = ['{"image_id":', image, ',"category_id":', label]
    if rows.has_own_boxes:
        x, y, xmax, ymax = rows.boxes.grown(1)
        sides = x, y, without_binary_noise(xmax - x), without_binary_noise(ymax - y)
        parts += [',"bbox":[', joined_fields(*map(numbers_as_text, sides), by=","), "]"]
    if (masks := rows.masks) is not None:
        size = joined_fields(numbers_as_text(masks.height), numbers_as_text(masks.width), by=",")
        escaped = texts_as_arrow(e["counts"].decode().replace("\\", "\\\\") for e in masks.rles())
        parts += [',"segmentation":{"size":[', size, '],"counts":"', escaped, '"}']
    return joined_fields(*parts, ',"score":', numbers_as_text(rows.confidence), "}", by="")


_RECORDS = text_format(
    "coco", COCO_JSON.title, _records, suffix=".json", header="[\n", between=",\n", footer="\n]\n"
)
COCO_FORMAT = replace(_RECORDS, leaves=("not-zipped",))
