"""The arguments with which the window opens what a program has evaluated."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.exports.datasets.file_tree import safe_name
from ilsvrc_core.files.images import encode_mask
from ilsvrc_core.files.store import Disk
from ilsvrc_core.library.memory.boxes import as_json
from ilsvrc_core.library.memory.masks import save_masks
from ilsvrc_core.library.options import Evaluated
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import write_text

_PLAIN_OPTIONS = "task", "split", "truth", "protocol", "iou", "max_detections", "slices"
_MOST_IMAGE_FOLDERS = 20


def window_arguments(runs: Mapping[str, Evaluated], folder: Path) -> list[str]:
    """Return the arguments that open the runs. What is in memory is written into `folder`."""
    first = next(iter(runs.values()))
    dataset, _, options, memory = first.inputs
    if first.like:
        raise InspectorError(
            "The window cannot start with `like`. Add that file on its Check page."
        )
    if memory:
        (folder / "dataset").mkdir()
        given, *more = memory.save(first.dataset, folder / "dataset")
        paths, more = [given], [*more, *(f"--data={each}" for each in _image_folders(first))]
    else:
        root = dataset.path if isinstance(dataset, DatasetRoot) else dataset
        paths, sources = [] if root is None else [os.fspath(root)], first.dataset.sources
        more = [f"--data={each}" for each in first.dataset_root.data]
        about = {"classes": sources.classes, "ignore": sources.ignore}
        more += [f"--{key}={value}" for key, value in about.items() if value is not None]
    paths += [_saved_run(each, folder / safe_name(name)) for name, each in runs.items()]
    return [*more, *_options(options, folder), "--", *paths]


def _image_folders(evaluation: Evaluated) -> list[str]:
    """Return the folders and archives in which the window finds the images again."""
    index = evaluation.dataset.image_files.files
    files = index.in_reading_order(index.present)[1]
    folders = sorted({each.parent.path for each in files if isinstance(each.store, Disk)})
    if len(folders) > _MOST_IMAGE_FOLDERS:
        folders = sorted({str(Path(each).parent) for each in folders})
    return [*map(str, evaluation.dataset_root.data), *folders]


def _options(options: Mapping[str, Any], folder: Path) -> Iterator[str]:
    for key in (each for each in _PLAIN_OPTIONS if options.get(each) is not None):
        yield f"--{key.replace('_', '-')}={options[key]}"
    assumed = options.get("assume", ())
    yield from (f"--assume={e}" for e in ([assumed] if isinstance(assumed, str) else assumed))
    if options.get("as_written"):
        yield "--as-written"
    if isinstance(columns := options.get("columns"), Mapping):
        columns = ",".join(f"{role}={name}" for role, name in columns.items())
    if columns:
        yield f"--columns={columns if isinstance(columns, str) else ','.join(columns)}"
    for key in (each for each in ("names", "only", "scores") if options.get(each) is not None):
        if not isinstance(value := options[key], str | os.PathLike):
            array, value = as_array(key, list(value)), folder / f"{key}.npy"
            np.save(value, array.astype(str) if array.dtype == object else array)
        yield f"--{key}={value}"


def _saved_run(evaluation: Evaluated, stem: Path) -> str:
    """Return the path of a run's predictions, which are saved first if they are in memory."""
    predictions = evaluation.inputs.predictions
    if isinstance(predictions, str | os.PathLike):
        return os.fspath(predictions)
    if evaluation.task == "parsing":
        masks = evaluation.parsed.written
        keys = (evaluation.dataset.images.keys[each] for each in masks.image.tolist())
        save_masks(stem, keys, (encode_mask(each.read()) for each in masks.file))
        return str(stem)
    if isinstance(predictions, PredictionColumns):
        raise InspectorError("There are no predictions to show.")
    if hasattr(predictions, "columns") and not isinstance(predictions, Mapping):
        from ilsvrc_core.predictions.model_output import frame_columns

        predictions = frame_columns(predictions)
    arrays = predictions if isinstance(predictions, Mapping) else {"": predictions}
    plain = {str(key): _plain_array(value) for key, value in arrays.items()}
    if any(each is None for each in plain.values()):
        write_text(Path(f"{stem}.json"), as_json(predictions))
        return f"{stem}.json"
    if arrays is not predictions:
        np.save(f"{stem}.npy", *plain.values())
        return f"{stem}.npy"
    np.savez(f"{stem}.npz", **plain)
    return f"{stem}.npz"


def _plain_array(value: Any) -> Any:
    """Return an array of numbers or text, or None for what only JSON can hold."""
    if isinstance(value, Mapping):
        return None
    array = as_array("The predictions", value)
    if array.dtype == object and all(isinstance(each, str) for each in array.flat):
        return array.astype(str)
    return None if array.dtype == object or not array.ndim else array
