"""Detect the type of a predictions file or in-memory object, and open it."""

import os
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ilsvrc_core.files.archives import Zip, archive_type, open_entry
from ilsvrc_core.files.delimited import DatasetLookups, TableStart
from ilsvrc_core.files.npy import first_bytes, is_numpy, is_pickle, open_numpy, pickle_refusal
from ilsvrc_core.files.parquet import is_parquet, read_parquet
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.files.tensors import is_safetensors, read_safetensors
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.coco_results import is_coco, read_coco_results
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.json_files import is_json, read_json
from ilsvrc_core.predictions.kaggle_columns import read_among_other_columns
from ilsvrc_core.predictions.label_folders import (
    find_label_folder,
    read_label_folder,
    results_file_in,
)
from ilsvrc_core.predictions.mask_files import macos_folders, mask_files, read_mask_files
from ilsvrc_core.predictions.model_output import from_columns, from_model_output
from ilsvrc_core.predictions.raw_table import IN_MEMORY, RawTable, Source
from ilsvrc_core.predictions.text_tables import open_text_table
from ilsvrc_core.support import limits
from ilsvrc_core.support.errors import InspectorError, as_unreadable

AnyPredictions = Any
"""A path, or model output in memory: an array, a tensor, a data frame, a mapping or records."""


def open_saved(source: AnyPredictions, known: DatasetLookups) -> PredictionColumns | RawTable:
    """Open predictions as columns if their format defines each field, or else as a raw table.

    `known` looks up the dataset's names, which tell a header from a first row. Raise
    UnreadableError if the file cannot be read.
    """
    if not isinstance(source, str | PathLike):
        return _open_model_output(source, IN_MEMORY)
    path = Path(source)
    if is_parquet(head := first_bytes(path)):
        return from_columns(read_parquet(path), Source(path, "a Parquet file"))
    # This comes before pickles, since the length of its header can look like their magic number.
    if is_safetensors(head):
        return _open_model_output(read_safetensors(path), Source(path, "a safetensors file"))
    if is_pickle(path):
        raise pickle_refusal(path)
    if is_numpy(path):
        return _open_model_output(open_numpy(path), Source(path, "a NumPy file"))
    # Unlike `Path.is_dir`, this does not raise for a name that is too long.
    if os.path.isdir(path) or archive_type(path):  # noqa: PTH112
        return _open_folder_or_archive(path, known)
    file = TextFile(path)
    head, _ = next(file.chunks(), (b"", 0))
    if is_json(path, head):
        if is_coco(head):
            return read_coco_results(file)
        return _open_model_output(read_json(file), Source(path, "JSON"))
    start = TableStart.of(head, known)
    return (start and read_among_other_columns(path, start)) or open_text_table(file, start, known)


def _open_folder_or_archive(path: Path, known: DatasetLookups) -> PredictionColumns:
    """Read a run's folder, text files of boxes, segmentation masks, or zipped COCO results."""
    with as_unreadable():
        top = open_entry(path)
    if isinstance(top.store, Disk) and (name := results_file_in(top)):
        results = read_coco_results(TextFile(path / name))
        return replace(results, origin=replace(results.origin, name=path.name, path=path))
    if not isinstance(top.store, Zip) or (member := zipped_results(top)) is None:
        if labels := find_label_folder(top):
            return read_label_folder(path, labels, known.keypoint_fields)
        return read_mask_files(path, top)
    results = read_coco_results(TextFile(path, member=top.store.member_name(member)))
    others = [name for name in mask_files(top) if name != member] + macos_folders(top)
    return replace(results, saved=replace(results.saved, zip_member=member, other_files=others))


def zipped_results(top: Entry) -> str | None:
    """Return the path of the only JSON file in the archive `top` if it is COCO results, or None."""
    files = mask_files(top)
    names = [e for e in files if e.lower().endswith(".json") and "/." not in f"/{e}"]
    with suppress(InspectorError):
        if len(names) == 1 and is_coco(files[names[0]].read(limits.TEXT_BYTES, 1 << 20)):
            return names[0]
    return None


def _open_model_output(content: Any, source: Source) -> PredictionColumns | RawTable:
    with source.explaining():
        opened = from_model_output(content)
    if isinstance(opened, PredictionColumns):
        return source.marked(opened)
    opened.source = source
    return opened
