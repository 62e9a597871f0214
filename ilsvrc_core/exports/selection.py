"""Exports selected items of an outcome table as a CSV file or as images."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.event_table import EVENT_COLUMNS, event_cells
from ilsvrc_core.analysis.outcome_table import CLASS, ERROR_TYPE, IMAGE, OUTCOME, OutcomeTable
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.exports.tables import CSV_LINE_END, csv_field, csv_line
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.files.lines import (
    blocks_of_lines,
    joined_fields,
    numbers_as_text,
    opened_for_text,
)
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.output import check_target, whole_file
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when


class ItemColumn(NamedTuple):
    """One column of the rows of some items."""

    values: Array
    """(items,): numbers, or positions in `texts`."""
    is_missing: Flags | None = None
    texts: Sequence[str] | None = None

    def as_array(self) -> Array:
        """Return the cells, with None for a missing text and NaN for a missing number."""
        if self.texts is not None:
            return np.array([*self.texts, None], object)[self.values]
        has_gaps = self.is_missing is not None and self.is_missing.any()
        return np.where(self.is_missing, np.nan, self.values) if has_gaps else self.values  # type: ignore[arg-type]


def item_columns(
    result: Result, outcome_table: OutcomeTable, items: Ints
) -> Callable[[slice], dict[str, ItemColumn]]:
    """Return a function that gives the columns, by name, of a part of `items`."""
    images = result.dataset.images
    has_boxes, has_events = outcome_table.has_boxes(items), outcome_table.is_event[items].any()

    def columns_of(part: slice) -> dict[str, ItemColumn]:
        block = items[part]
        image = outcome_table.image[block]
        columns = {
            "image": ItemColumn(image, texts=images.keys),
            "index": ItemColumn(images.indices[image]),
        }
        for name, facet in outcome_table.facets.items():
            # Programs read these, so outcomes and error types are keys, which are never reworded.
            texts = facet.keys if name in (OUTCOME, ERROR_TYPE) else facet.values
            codes = facet.codes[block]
            columns |= {} if name == IMAGE else {name: ItemColumn(codes, codes == NONE, texts)}
        for name, measure in outcome_table.measures.items():
            columns[name] = ItemColumn(values := measure[block], np.isnan(values))
        for name, counts in (("line", outcome_table.line), ("pixels", outcome_table.pixels)):
            if counts is not None:
                columns[name] = ItemColumn(counts[block], counts[block] == 0)
        if has_boxes:
            sides = zip(Boxes._fields, outcome_table.boxes(block).T, strict=True)
            columns |= {name: ItemColumn(side, np.isnan(side)) for name, side in sides}
        if has_events:
            cells = np.full((len(block), len(EVENT_COLUMNS)), NONE)
            for place in np.flatnonzero(outcome_table.is_event[block]).tolist():
                if event := outcome_table.event(int(block[place])):
                    cells[place] = event_cells(event)
            named = zip(EVENT_COLUMNS, cells.T, strict=True)
            columns |= {column.key: ItemColumn(each, each == NONE) for column, each in named}
        return columns

    return columns_of


def save_items_csv(result: Result, outcome_table: OutcomeTable, items: Ints, path: Path) -> None:
    """Write a CSV file with a row for each of `items`, which index the outcome table."""
    columns_of = item_columns(result, outcome_table, items)
    header = columns_of(slice(0))
    texts = {
        name: texts_as_arrow(map(csv_field, each.texts))
        for name, each in header.items()
        if each.texts is not None
    }

    def lines_of(part: slice) -> Any:
        fields = (
            texts[name].take(as_arrow(*each[:2])) if name in texts else numbers_as_text(*each[:2])
            for name, each in columns_of(part).items()
        )
        return joined_fields(*fields, by=",")

    with whole_file(path) as draft, opened_for_text(draft) as add:
        add(csv_line(header))
        for text in blocks_of_lines(lines_of, len(items), CSV_LINE_END, f"Writing {path.name}"):
            add(text)
        add(when(len(items), CSV_LINE_END))


def save_items_images(
    result: Result, outcome_table: OutcomeTable, items: Ints, folder: Path, *, force: bool = False
) -> None:
    """Save each item's image as a JPEG with its overlay, at the table's confidence threshold.

    `items` index the outcome table. `force` allows replacing existing files.
    """
    from ilsvrc_core.exports.overlays import draw_overlay

    def name(place: int, item: int) -> str:
        image_name = result.dataset.images.keys[outcome_table.image[item]]
        stem = f"{image_name}-{outcome_table.facets[CLASS].value(item)}"
        return f"{place + 1:05d}-" + re.sub(r"[^\w-]+", "_", stem)[:120] + ".jpg"

    paths = [folder / name(place, item) for place, item in enumerate(items)]
    for path in paths:
        check_target(path, force=force)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InspectorError(f"{folder} could not be created: {reason(error)}.") from error
    for done, (item, path) in enumerate(zip(items, paths, strict=True)):
        report("Drawing images", done / len(items))
        overlay = draw_overlay(
            result,
            int(outcome_table.image[item]),
            int(outcome_table.mark_id[item]),
            min_confidence=outcome_table.min_confidence,
        )
        with whole_file(path) as draft:
            overlay.image_data.save(draft, quality=90)
