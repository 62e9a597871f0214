"""Exports selected items of an outcome table as a CSV file or as images."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.analysis.event_table import EVENT_COLUMNS, event_cells
from ilsvrc_core.analysis.outcome_table import CLASS, ERROR_TYPE, IMAGE, OUTCOME, OutcomeTable
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.exports.tables import CSV_LINE_END, csv_field, csv_line
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.files.lines import (
    blocks_of_lines,
    joined_fields,
    numbers_as_text,
    opened_for_text,
)
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.output import check_target, whole_file
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when


def save_items_csv(result: Result, outcome_table: OutcomeTable, items: Ints, path: Path) -> None:
    """Write a CSV file with a row for each of `items`, which index the outcome table."""
    images = result.dataset.images
    facets = {name: facet for name, facet in outcome_table.facets.items() if name != IMAGE}
    counts = {
        name: each
        for name, each in (("line", outcome_table.line), ("pixels", outcome_table.pixels))
        if each is not None
    }
    corners = ["xmin", "ymin", "xmax", "ymax"] if outcome_table.has_boxes(items) else []
    of_events = [each.key for each in EVENT_COLUMNS if outcome_table.is_event[items].any()]
    image_keys = texts_as_arrow(map(csv_field, images.keys))
    # Programs read this file, so outcomes and error types are keys, which are never reworded.
    values = {
        name: texts_as_arrow(map(csv_field, e.keys if name in (OUTCOME, ERROR_TYPE) else e.values))
        for name, e in facets.items()
    }

    def lines_of(part: slice) -> Any:
        block = items[part]
        image = outcome_table.image[block]
        fields = [image_keys.take(as_arrow(image)), numbers_as_text(images.indices[image])]
        for name, facet in facets.items():
            codes = facet.codes[block]
            fields.append(values[name].take(as_arrow(codes, codes == NONE)))
        measures = [each[block] for each in outcome_table.measures.values()]
        fields += [numbers_as_text(each, np.isnan(each)) for each in measures]
        fields += [numbers_as_text(each[block], each[block] == 0) for each in counts.values()]
        if corners:
            fields += [
                numbers_as_text(side, np.isnan(side)) for side in outcome_table.boxes(block).T
            ]
        if of_events:
            cells = np.full((len(block), len(of_events)), NONE)
            for place in np.flatnonzero(outcome_table.is_event[block]).tolist():
                if event := outcome_table.event(int(block[place])):
                    cells[place] = event_cells(event)
            fields += [numbers_as_text(each, each == NONE) for each in cells.T]
        return joined_fields(*fields, by=",")

    with whole_file(path) as draft, opened_for_text(draft) as add:
        measures = outcome_table.measures
        add(csv_line(["image", "index", *facets, *measures, *counts, *corners, *of_events]))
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
