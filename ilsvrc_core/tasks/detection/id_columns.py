"""The convention in which the image index, class id and track id are in other columns."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family, whole_numbers
from ilsvrc_core.diagnosis.parameters import COLLAPSE, MARGIN, MOSTLY, RARE, STRAY_SHARE
from ilsvrc_core.support.arrays import NONE, Array, share
from ilsvrc_core.support.wording import listed

_NAMES = ("the index", "the class id", "the track id")
_BULK = 1 - MARGIN
_PARTS_OF_THE_LIST = 20
# Box coordinates can be as high as the indices of a list that is shorter than this.
_LONGER_THAN_ANY_SIDE = 8000


def _ids_at(places: tuple[int, ...]) -> Convention:
    """Return the convention with image index, class id and any track id at `places`, from 0."""

    def convert(rows: WrittenBoxes, _: Dataset) -> WrittenBoxes:
        fields = rows.in_field_order()
        if needs(rows, _):
            return rows
        image, label, *track = (fields[place] for place in places)
        rest = (each.astype(np.float64) for at, each in enumerate(fields) if at not in places)
        confidence, *corners = rest
        moved = replace(rows, image=image, label=label, track=next(iter(track), None))
        return replace(moved, confidence=confidence, boxes=Boxes(*corners))

    def needs(rows: WrittenBoxes, _: Dataset) -> str:
        width = len(rows.in_field_order())
        fits = len(places) == width - 5 and max(places) < width
        return "" if fits else f"The rows have {width} fields, of which {width - 5} are ids."

    where = [f"{name} in field {place + 1}" for name, place in zip(_NAMES, places, strict=False)]
    value = ",".join(str(place + 1) for place in places)
    statement = f"The columns are in another order, with {listed(where)}."
    return Convention(
        "label-column", Aspect.ID_COLUMNS, statement, convert, value, needs, cost=RARE
    )


def _named_id_columns(value: str) -> Convention:
    places = whole_numbers(value, (2, 3))
    if len(set(places)) < len(places):
        raise ValueError(value)
    return _ids_at(tuple(place - 1 for place in places))


ID_COLUMNS = Family(
    _named_id_columns, "2,1", ", with the fields of the index, the class id and any track id"
)


def possible_id_columns(sample: WrittenBoxes, dataset: Dataset) -> list[Convention]:
    """Return each unofficial choice of columns that could hold image indices and class ids."""
    fields = sample.in_field_order()
    whole = [at for at, each in enumerate(fields) if share(each == np.floor(each)) > _BULK]
    highest_index, last_id = dataset.images.indices.max(), dataset.classes.ids[-1]
    # Either may count from 0.
    indices, labels = (
        [at for at in whole if share((fields[at] >= 0) & (fields[at] <= most)) > _BULK]
        for most in (highest_index, last_id)
    )
    choices: list[tuple[int, ...]] = []
    for pair in ((index, label) for index in indices for label in labels if index != label):
        if sample.track is None:
            choices.append(pair)
        elif others := [at for at in whole if at not in pair]:
            # A track id stays the same from frame to frame, but box coordinates change.
            choices.append((*pair, min(others, key=lambda at: _distinct_count(fields, at, pair))))
    return [_ids_at(places) for places in choices if places != tuple(range(len(places)))]


def _distinct_count(fields: list[Array], column: int, pair: tuple[int, int]) -> int:
    """Count the distinct pairs of a value in `column` and a class id."""
    return len(np.unique(fields[column] * 1024.0 + fields[pair[1]]))


def id_columns_without_gt(sample: WrittenBoxes, dataset: Dataset) -> list[Convention]:
    """Return the column choices whose indices span the image list, if the official one fails."""

    def coverage(rows: WrittenBoxes) -> float:
        """Divide the image list into equal parts, and return the share of them that have rows."""
        image = rows.image_positions(dataset.images)
        part = image[image != NONE].astype(np.int64) * _PARTS_OF_THE_LIST // len(dataset.images)
        return len(np.unique(part)) / _PARTS_OF_THE_LIST

    def is_valid(rows: WrittenBoxes) -> bool:
        is_label = (dataset.classes.positions(rows.label) != NONE) | (rows.label == 0)
        is_track = rows.track is None or share(rows.track == np.floor(rows.track)) > _BULK
        return share(~is_label) < STRAY_SHARE and is_track

    as_written = coverage(sample) * is_valid(sample)
    if as_written >= _BULK:
        return []
    choices = possible_id_columns(sample, dataset)
    if is_valid(sample) and len(dataset.images) < _LONGER_THAN_ANY_SIDE:
        # Box coordinates span such a short list too, but they are not sorted.
        choices = [
            e for e in choices if share(np.diff(e.convert(sample, dataset).image) >= 0) > _BULK
        ]
    coverages = [coverage(each.convert(sample, dataset)) for each in choices]
    best = max(coverages, default=0)
    leaders = [
        each for each, covered in zip(choices, coverages, strict=True) if covered >= _BULK * best
    ]
    return (
        leaders if best > COLLAPSE * as_written and (best >= MOSTLY or not is_valid(sample)) else []
    )
