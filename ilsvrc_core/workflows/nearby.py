"""Finds files of predictions that lie beside a dataset, to offer them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.workflows.runs import RUN_SUFFIXES, runs_in

_FOLDERS = "runs", "predictions", "preds", "results", "outputs", "submissions"
_TELLING_NAME = re.compile(
    r"preds?(?![a-z])|predict|result|submission|logits|detections", re.IGNORECASE
)
_MOST_OFFERED = 6


def predictions_near(dataset_root: DatasetRoot) -> list[Path]:
    """Return a few likely runs in the dataset's folder or beside it, the newest first."""
    top = dataset_root.top
    found: dict[Path, float] = {}
    for folder in (top, top.parent):
        with suppress(OSError, InspectorError):
            for path in _runs_directly_in(folder, is_own=folder == top):
                found[path] = path.stat().st_mtime
    found.pop(dataset_root.path, None)
    return sorted(found, key=lambda path: (-found[path], path))[:_MOST_OFFERED]


def _runs_directly_in(folder: Path, *, is_own: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.lower() in _FOLDERS and path.is_dir():
            # `runs_in` returns a folder as it is if it finds nothing in it.
            yield from (each for each in runs_in(path) if each != path or _is_one_run(path))
        elif _is_named_like_a_run(path) or (is_own and _is_list_of_results(path)):
            yield path


def _is_one_run(folder: Path) -> bool:
    return any(each.suffix.lower() in (*RUN_SUFFIXES, ".png") for each in folder.iterdir())


def _is_named_like_a_run(path: Path) -> bool:
    is_visible_file = path.suffix.lower() in RUN_SUFFIXES and not path.name.startswith(".")
    return is_visible_file and bool(_TELLING_NAME.search(path.stem))


def _is_list_of_results(path: Path) -> bool:
    """Return whether a file starts like COCO's results. Annotations are an object, not a list."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1000)
    return start.lstrip().startswith(b"[") and b'"image_id"' in start
