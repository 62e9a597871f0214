"""Opening a tracker's output for a MOTChallenge dataset: a folder, a zip, one file or arrays."""

from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.archives import archive_type, open_entry
from ilsvrc_core.files.mot_rows import BOX_FIELDS, MotFile, read_mot_file
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.finding_kinds import ROW
from ilsvrc_core.predictions.columns import JoinedFiles, Origin, PredictionColumns
from ilsvrc_core.predictions.raw_table import IN_MEMORY
from ilsvrc_core.support.errors import InspectorError, UnreadableError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import listed


class TrackerFiles(NamedTuple):
    """A tracker's output. In findings, the lines of all its files count as those of one."""

    files: dict[str, MotFile]
    """The files by the name of their sequence."""
    first_lines: dict[str, int]
    """The number of lines that come before each file."""
    others: list[str]
    """The text files beside them that are named for no sequence of the dataset."""
    folder_in_archive: str | None


def open_tracker_files(source: Any, dataset_root: DatasetRoot) -> PredictionColumns:
    """Read the file of each sequence of any split. Raise InspectorError if there is none."""
    splits = [each.dataset for each in dataset_root.versions] or dataset_root.splits(MOT_SEQUENCES)
    datasets = [each for each in splits if isinstance(each, MotDataset)]
    sequences = list(dict.fromkeys(name for each in datasets for name in each.sequence_names))
    if not isinstance(source, str | PathLike):
        arrays = _from_arrays(source, sequences)
        return _joined(arrays, list(arrays), None, [], None)
    path = Path(source)
    entries = _find_files(path, open_entry(path), sequences)
    report(f"Reading {path.name}")
    files = dict(zip(entries, thread_map(read_mot_file, entries.values()), strict=True))
    names, folder = [each.name for each in entries.values()], next(iter(entries.values())).parent
    if not path.is_dir() and not archive_type(path):
        return _joined(files, names, path, [], None)
    others = [each for each in _text_files(folder) if each not in names]
    return _joined(files, names, path, others, None if path.is_dir() else folder.path)


def _text_files(folder: Entry) -> list[str]:
    return [each for each in folder.visible_files if each.lower().endswith(".txt")]


def _find_files(path: Path, top: Entry, sequences: Collection[str]) -> dict[str, Entry]:
    """Return the files by sequence. For a dataset of one sequence, one file may have any name."""
    if top.is_file:
        named, candidates = [{path.stem: top}] if path.stem in sequences else [], [top]
    else:
        in_folders = [[folder / e for e in _text_files(folder)] for folder in top.walk(depth=4)]
        by_stem = ({e.name[: -len(".txt")]: e for e in files} for files in in_folders)
        named = [{name: each[name] for name in sequences if name in each} for each in by_stem]
        named, candidates = list(filter(None, named)), [e for files in in_folders for e in files]
    if len(named) > 1:
        folders = listed([str(next(iter(each.values())).parent) for each in named], most=3)
        raise InspectorError(f"{path} has the files of several runs, in {folders}. Give one.")
    if named:
        return named[0]
    if len(sequences) == len(candidates) == 1:
        return dict(zip(sequences, candidates, strict=True))
    expected = listed([f"{name}.txt" for name in sequences], most=3)
    found = listed([each.name for each in candidates], most=3) or "no text file"
    raise UnreadableError(
        f"No file in {path} is named for a sequence of the dataset. Expected {expected}, "
        f"but found {found}."
    )


def _from_arrays(source: Any, sequences: list[str]) -> dict[str, MotFile]:
    if not isinstance(source, Mapping) and len(sequences) == 1:
        source = {sequences[0]: source}
    try:
        arrays = {name: np.asarray(rows, np.float64) for name, rows in source.items()}
        arrays = {k: v if v.size else np.empty((0, BOX_FIELDS)) for k, v in arrays.items()}
        if arrays and all(name in sequences and rows.ndim == 2 for name, rows in arrays.items()):
            return {name: MotFile.of_array(rows) for name, rows in arrays.items()}
    except (AttributeError, TypeError, ValueError):
        pass
    raise InspectorError(
        f"Tracks in memory must map the names of sequences, such as {sequences[0]}, to arrays "
        f"with the rows {ROW}."
    )


def _joined(
    files: dict[str, MotFile],
    names: list[str],
    path: Path | None,
    others: list[str],
    folder_in_archive: str | None,
) -> PredictionColumns:
    counts = [
        max(lines.max(initial=0) for lines in (each.line, *each.quirks.values()))
        for each in files.values()
    ]
    first_lines = (np.cumsum(counts) - counts).tolist()
    file = np.repeat(np.arange(len(files), dtype=np.int32), counts)
    line = np.concatenate([np.arange(1, count + 1, dtype=np.int32) for count in counts])
    content = TrackerFiles(
        files, dict(zip(files, first_lines, strict=True)), others, folder_in_archive
    )
    name = path.name if path else IN_MEMORY.name
    origin = Origin(name, path, files=JoinedFiles(names, file, line))
    width = np.concatenate([each.width for each in files.values()])
    return PredictionColumns(origin, [], width, task_content=content)
