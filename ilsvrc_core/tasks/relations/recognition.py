"""Telling whether predictions are VidVRD's relations."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.json_files import is_json
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.benchmark import Fit, Recogniser

_RELATION_KEYS = re.compile(
    rb'"(triplet|sub_traj)"\s*:|"results"\s*:\s*\{\s*("[^"]*"\s*:\s*\[\s*\]|\})'
)


def _open(source: AnyPredictions) -> PredictionColumns | None:
    if isinstance(source, Mapping):
        results = source.get("results", source)
        lists = list(results.values()) if isinstance(results, Mapping) else []
        first = next((each[0] for each in lists if isinstance(each, list) and each), None)
        if not isinstance(first, Mapping) or "triplet" not in first:
            return None
        from ilsvrc_core.tasks.relations.records import from_mapping

        return from_mapping(results)
    if not isinstance(source, str | PathLike) or not os.path.isfile(source):  # noqa: PTH113
        return None
    file, head = TextFile(Path(source)), b""
    # Any complaint about the file is for the reader that takes it.
    with suppress(InspectorError):
        head, _ = next(file.chunks(size=1 << 20), (b"", 0))
    if not is_json(file.path, head) or not _RELATION_KEYS.search(head):
        return None
    from ilsvrc_core.tasks.relations.records import read_relations_file

    return read_relations_file(file, head)


def _fit(predictions: PredictionColumns, _: DatasetRoot) -> Fit:
    return Fit.IMPOSSIBLE if predictions.task_content is None else Fit.LIKELY


RELATIONS = Recogniser(_fit, open_own=_open)
