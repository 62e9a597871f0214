"""Adding image names and label scores that were saved separately from the predictions."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.coco_annotations import is_annotation_file, read_objects
from ilsvrc_core.files.npy import is_numpy, open_numpy
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.predictions.json_files import read_json
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.cache import unpack_texts
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.wording import counted

Names = str | PathLike[str] | Iterable[Any]
"""A text file with one name per line, a .npy file of names, or the names themselves."""

# As in the devkit's own lists, a name may be followed by its index or its class.
_NUMBER_AFTER_NAME = re.compile(r"\s+n?\d+$")
_FIELDS_WITH_BOX = 5


def _stored(path: Path) -> Array:
    stored = open_numpy(path)
    if isinstance(stored, dict) and len(stored) != 1:
        raise InspectorError(
            f"{path} holds {counted(len(stored), 'array')}, but must hold exactly one."
        )
    return np.asarray(next(iter(stored.values())) if isinstance(stored, dict) else stored)


def read_names(source: Names) -> list[str]:
    """Read image names or indices, in order, from an iterable or a text, NumPy or JSON file."""
    if not isinstance(source, str | PathLike):
        return _first_of_each(list(source))
    if is_numpy(Path(source)):
        return _first_of_each(_stored(Path(source)))
    file = TextFile(Path(source))
    if is_annotation_file(stored_file := on_disk(file.path)):
        return unpack_texts(read_objects(stored_file)["file_names"])
    if file.path.suffix == ".json":
        return _first_of_each(read_json(file))
    text = b"".join(block.text for block in file.blocks()).decode("utf-8-sig")
    return [_name_in(line.strip()) for line in text.splitlines() if line.strip()]


def _first_of_each(names: Any) -> list[str]:
    """Return each item as text, or its first value if it is a pair such as (name, class)."""
    array = np.atleast_1d(as_array("names", list(names) if isinstance(names, dict) else names))
    firsts = array.reshape(len(array), -1)[:, 0] if array.size else array.ravel()
    return [os.fsdecode(each) if isinstance(each, bytes) else str(each) for each in firsts.tolist()]


def _name_in(line: str) -> str:
    """Return the name in a line that may also hold a row number, a class or a WNID."""
    cells = [cell.strip(" \"'") for cell in re.split(r"[,;\t]", line)]
    name = next((cell for cell in cells if cell and not cell.isdecimal()), cells[0])
    return _NUMBER_AFTER_NAME.sub("", name)


def _with_companion(predictions: PredictionColumns, source: Any) -> PredictionColumns:
    paths = [Path(source)] if isinstance(source, str | PathLike) else []
    companions = (*predictions.origin.companions, *paths)
    return replace(predictions, origin=replace(predictions.origin, companions=companions))


def with_names(predictions: PredictionColumns, source: Names) -> PredictionColumns:
    """Add each row's image name from `source`, unless the predictions already name their images."""
    if ColumnName.IMAGE in predictions.names and not predictions.unnamed_images:
        return predictions
    names, wanted = read_names(source), predictions.unnamed_images or len(predictions)
    has_heading = len(names) == wanted + 1 and (
        names[0] in ("", "0") or not re.search(r"\d|\.", names[0])
    )
    if len(names) != wanted + has_heading:
        raise InspectorError(
            f"There are {counted(len(names), 'name')} for the {counted(wanted, 'row')} "
            f"of {predictions.origin.name}. Give one name per row."
        )
    images, columns = np.array(names[has_heading:]), list(predictions.columns)
    if predictions.unnamed_images:
        columns[0] = as_column(ColumnName.IMAGE, images[columns[0].values - 1])
        return _with_companion(replace(predictions, columns=columns, unnamed_images=0), source)
    if (
        not predictions.names
        and len(columns) % _FIELDS_WITH_BOX
        and not predictions.leading_names()
    ):
        # Each row holds one image's top-k predictions. Without boxes, these are labels.
        is_whole = all((each.values % 1 == 0).all() for each in columns)
        columns = [replace(each, name=ColumnName.LABEL if is_whole else None) for each in columns]
    columns.insert(0, as_column(ColumnName.IMAGE, images))
    return _with_companion(
        replace(predictions, columns=columns, width=predictions.width + 1), source
    )


def with_scores(predictions: PredictionColumns, source: Any) -> PredictionColumns:
    """Add scores to predicted labels. `source` is an array of the labels' shape, or its file."""
    if not isinstance(source, str | PathLike):
        scores = as_array("scores", source)
    elif is_numpy(Path(source)):
        scores = _stored(Path(source))
    else:
        lines = TextFile(Path(source)).read_whole().replace(b",", b" ").splitlines()
        try:
            scores = np.array([line.split() for line in lines if line.strip()], np.float64)
        except ValueError as error:
            raise InspectorError(f"{source} is not a table of scores: {reason(error)}.") from error
    if predictions.names - {ColumnName.IMAGE, ColumnName.LABEL}:
        raise InspectorError(
            "Separate scores can be added only to a file of labels, but "
            f"{predictions.origin.name} has other columns too."
        )
    first = int(ColumnName.IMAGE in predictions.names or bool(predictions.leading_names()))
    shape = len(predictions), len(predictions.columns) - first
    scores = scores[:, None] if scores.ndim == 1 else scores
    if scores.shape != shape or (predictions.width != len(predictions.columns)).any():
        raise InspectorError(
            f"The scores have the shape {scores.shape}, but must have the labels' shape, {shape}."
        )
    columns = [
        *predictions.columns[:first],
        *(replace(each, name=ColumnName.LABEL) for each in predictions.columns[first:]),
        *(as_column(ColumnName.SCORE, each) for each in scores.T),
    ]
    scored = replace(predictions, columns=columns, width=predictions.width + shape[1])
    return _with_companion(scored, source)
