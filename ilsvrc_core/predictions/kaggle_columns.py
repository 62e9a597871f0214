"""Reading Kaggle's image and PredictionString columns when they are swapped or among others."""

import csv
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ilsvrc_core.files.delimited import TableStart
from ilsvrc_core.files.headers import image_fields
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.text_file import read_text_file


def read_among_other_columns(path: Path, start: TableStart) -> PredictionColumns | None:
    """Read only the image and PredictionString columns of a table.

    `start` holds the table's header. Return None if either column is missing, or if the table is
    already in Kaggle's layout. One cell holds all of an image's predictions, so the columns must be
    selected before that cell is split.
    """
    header = start.names
    prediction_columns = [
        at for at, name in enumerate(header) if name.strip().lower() == "predictionstring"
    ]
    wanted = [*image_fields(header)[:1], *prediction_columns[:1]]
    if len(wanted) < 2 or (wanted == [0, 1] and not any(header[2:])):
        return None

    def picked(line: str) -> str:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=start.separator))
            if len(cells) == len(header):
                return start.separator.join(cells[at] for at in wanted)
        return line

    def rewrite(block: bytes) -> bytes:
        return "\n".join(map(picked, block.decode("utf-8-sig").split("\n"))).encode()

    table = read_text_file(TextFile(path, rewrite))
    image, predictions = (at + 1 for at in wanted)
    change = f"the image is in column {image} and its predictions are in column {predictions}"
    return replace(table, saved=replace(table.saved, rearrangement=change))
