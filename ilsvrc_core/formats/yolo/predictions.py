"""Converts YOLO's predictions, which are fractions and class positions, for any dataset."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.fractions import BOX_NUMBERS, FractionShapes, in_pixels
from ilsvrc_core.data.run_lengths import NO_MASK, RunLengths
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.box_format import left_out_rows
from ilsvrc_core.formats.gt_pairs import count_on_objects
from ilsvrc_core.predictions.columns import InstanceColumns, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted

_SAMPLE_ROWS, _FEWEST_HITS = 2000, 5


def _with_confidence_found(
    table: PredictionColumns, shapes: FractionShapes, image: Ints, sizes: Ints, dataset: Dataset
) -> PredictionColumns:
    """Read the confidence before the box, as some tools write it, if that fits far better."""
    later = shapes._replace(start=shapes.start + 1)
    rows = np.arange(0, len(table), len(table) // _SAMPLE_ROWS + 1)
    usual, other = (
        count_on_objects(in_pixels(each.take(rows).extents(), sizes[rows]), image[rows], dataset)
        for each in (shapes, later)
    )
    if other < 2 * usual + _FEWEST_HITS or (shapes.length > BOX_NUMBERS).any():
        return table
    numbers = shapes.numbers.take(shapes.start, mode="clip"), *later.extents()
    moved = (replace(e, values=each) for e, each in zip(table.columns[2:], numbers, strict=True))
    decision = Decision(Topic.COLUMNS, "class confidence cx cy w h", Basis.EVIDENCE)
    saved = replace(table.saved, decisions=(*table.saved.decisions, decision))
    return replace(table, columns=[*table.columns[:2], *moved], saved=saved)


def in_dataset_terms(
    table: PredictionColumns, dataset: Dataset, *, with_masks: bool
) -> PredictionColumns:
    """Return the rows with class ids and pixels. `with_masks` keeps polygons in place of boxes."""
    image = table.columns[0]
    assert table.fractions is not None and image.words is not None
    positions = image.words.translate(dataset.images.position_of).astype(np.intp)
    # A row of an unknown image is reported later, and its size does not matter.
    sizes = np.where(positions[:, None] == NONE, 1, dataset.sizes[positions])
    lacking = positions[(sizes[:, 0] == 0) & ~left_out_rows(table, dataset)]
    if len(lacking):
        raise InspectorError(
            f"{table.origin.name} has fractions of each image's size, but the size of "
            f"{counted(len(np.unique(lacking)), 'image')} is unknown, such as "
            f"{dataset.images.keys[lacking[0]]}. Add the images as data."
        )
    if dataset.has_public_gt and not table.has_masks:
        table = _with_confidence_found(table, table.fractions, positions, sizes, dataset)
    image, label, score, *corners = table.columns
    boxes = in_pixels(Boxes(*(each.values for each in corners)), sizes)
    # Numbers past the end of the list stay past the last id, where validation finds them.
    ids, place = dataset.classes.ids, np.nan_to_num(label.values).clip(0, len(dataset.classes) - 1)
    numbers = ids[place.astype(np.intp)] + (label.values - np.floor(place))
    columns = zip((label, *corners), (numbers, *boxes), strict=True)
    label, *corners = (replace(column, values=values) for column, values in columns)
    table = replace(table, columns=[image, label, score, *corners])
    if not (with_masks and table.has_masks) or table.fractions is None:
        return table
    polygons = dict(enumerate(table.fractions.polygons(sizes)))
    unset = RunLengths.of([NO_MASK]).take(np.zeros(len(table), np.intp))
    return replace(table, instances=InstanceColumns(None, unset, polygons))
