"""Reading predicted relations into columns, from a file or memory, without a dataset."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.files.json_lists import JsonBatch, fixed_lists
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.columns import (
    Column,
    ColumnName,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
)
from ilsvrc_core.predictions.line_reader import RecordReader
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.errors import InspectorError, UnreadableError, reason
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.relations.json_file import ResultsWalk
from ilsvrc_core.tasks.relations.rows import BoxTracks

_KEYS = ("triplet", "score", "duration", "sub_traj", "obj_traj")
_DECIMAL_FRAME = re.compile(rb'"duration"\s*:\s*\[[^\].eE]*[.eE]')
_TRACK = pa.list_(pa.list_(pa.float64()))
_RECORD = pa.struct(
    zip(
        _KEYS,
        (pa.list_(pa.string()), pa.float64(), pa.list_(pa.float64()), _TRACK, _TRACK),
        strict=True,
    )
)
_NO_VIDEO = (
    "a single list of relations, but each video needs its own list. Save them as "
    '{"results": {"<video_id>": [...]}}.'
)


class _Part(NamedTuple):
    """A batch of records from one video."""

    names: list[str]
    """The subject, predicate and object of each record, in one flat list."""
    score: Floats
    duration: Floats
    """(records, 2): the begin and end frame."""
    lengths: Ints
    """(2, records): the number of boxes in each subject's track, and in each object's."""
    boxes: Array
    """(boxes, 4): the boxes of all subjects, followed by those of all objects."""
    faults: Mapping[int, str] = MappingProxyType({})
    decimal_frames: Sequence[int] = ()


@dataclass(frozen=True, eq=False)
class Records:
    """All predicted relations, in file order. Arrays are (records,) unless stated otherwise."""

    videos: list[str]
    group: Ints
    """The position in `videos` of each record's video."""
    words: list[str]
    triplet: Ints
    """(records, 3): the positions in `words` of the subject, predicate and object."""
    score: Floats
    duration: Floats
    """(records, 2): the begin and end frame."""
    tracks: BoxTracks
    is_finite: Flags
    faults: Mapping[int, str]
    """The reason why a record cannot be read, for each row that has one."""
    decimal_frames: Sequence[int]
    """The rows whose duration is written like 30.0."""
    other_keys: Mapping[str, Any] = field(default_factory=dict)
    """The file's top-level JSON keys other than "results", with their values."""
    has_results_key: bool = True


def read_relations_file(file: TextFile, head: bytes) -> PredictionColumns:
    """Read a JSON file of predicted relations, whose first bytes are `head`."""
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        raise UnreadableError(f"{file.path} contains {_NO_VIDEO}")
    try:
        return _read_file(file)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(
            f"{file.path} is not a valid JSON file of relations: {reason(error)}."
        ) from error


def from_mapping(results: Mapping[Any, Any]) -> PredictionColumns:
    """Read predicted relations in memory, as a list of records for each video id."""
    lists = list(results.values())
    if not all(isinstance(each, list) for each in lists):
        raise InspectorError("Each video needs a list of relations.")
    origin = Origin("records")
    records = _joined(enumerate(map(_from_objects, lists)), list(map(str, results)), origin)
    return _predictions(records, origin, SavedFormat())


def _read_file(file: TextFile) -> PredictionColumns:
    walk, reader = ResultsWalk(file), _RecordReader(file, Dialect())

    def parse(item: tuple[int, JsonBatch]) -> tuple[int, _Part]:
        video, batch = item
        report(f"Reading {file.path.name}", batch.done)
        has_decimal_frames = _DECIMAL_FRAME.search(batch.text)
        regular = None if has_decimal_frames else _from_arrow(batch.columns(_RECORD))
        return video, regular or _from_objects(batch.records())

    def parts() -> Iterator[tuple[int, _Part]]:
        count = 0
        for video, part in thread_map(parse, walk.batches()):
            reader.first_lines.append(count + 1)
            count += len(part.score)
            yield video, part

    origin = Origin(file.path.name, file.path, reader)
    records = _joined(parts(), walk.videos, origin)
    if walk.videos == ["results"]:
        raise UnreadableError(f"{file.path} contains {_NO_VIDEO}")
    records = replace(records, other_keys=walk.other_keys, has_results_key=walk.has_results_key)
    saved = SavedFormat(Dialect(has_bom=walk.has_bom), is_terminated=not walk.is_cut_off)
    return _predictions(records, origin, saved)


class _RecordReader(RecordReader):
    def _runs(self) -> Iterator[JsonBatch]:
        return (batch for _, batch in ResultsWalk(self.file).batches())


def _predictions(records: Records, origin: Origin, saved: SavedFormat) -> PredictionColumns:
    count = len(records.score)
    places = Places("record", np.arange(1, count + 1, dtype=np.int32))
    columns = [Column(records.score, ColumnName.SCORE)]
    return PredictionColumns(
        origin, columns, np.ones(count, np.uint8), places, saved, task_content=records
    )


def _from_arrow(records: Any) -> _Part | None:
    """Convert records parsed by Arrow, or return None if any has a missing or malformed field."""
    if records is None or not len(records):
        return None
    triplet, score, duration, *tracks = columns = records.flatten()
    if any(each.null_count for each in (*columns, triplet.values, *(e.values for e in tracks))):
        return None
    bounds = fixed_lists(duration, 2, np.float64)
    boxes = [fixed_lists(each.values, 4, np.float64) for each in tracks]
    if bounds is None or boxes[0] is None or boxes[1] is None or (_lengths(triplet) != 3).any():
        return None
    return _Part(
        triplet.values.to_pylist(),
        as_numpy(score, np.float64).copy(),
        bounds.T.copy(),
        np.array(list(map(_lengths, tracks))),
        _narrowed(np.concatenate([boxes[0].T, boxes[1].T])),
    )


def _lengths(lists: Any) -> Ints:
    return np.diff(as_numpy(lists.offsets, np.int32))


def _narrowed(boxes: Floats) -> Array:
    """Convert boxes to the smallest lossless dtype. As float64 they can exceed the file's size."""
    with np.errstate(all="ignore"):
        for dtype in (np.int16, np.float32):
            if np.array_equal(boxes[:8], boxes[:8].astype(dtype)) and np.array_equal(
                boxes, narrow := boxes.astype(dtype)
            ):
                return narrow
    return boxes


def _from_objects(records: Sequence[Any]) -> _Part:
    """Convert Python records one by one. This is slow, but reports why a record is invalid."""
    names, numbers, faults = [""] * 3 * len(records), np.zeros((len(records), 3)), {}
    tracks: list[list[Array]] = [[np.empty((0, 4))] * len(records) for _ in range(2)]
    decimal_frames = []
    for row, record in enumerate(records):
        key = _KEYS[0]
        try:
            subject, predicate, object_ = (
                [record[key]] if isinstance(record[key], str) else record[key]
            )
            key = "score"
            score = float(record[key] + 0)
            key = "duration"
            begin, end = (float(each + 0) for each in record[key])
            boxes = []
            for key in _KEYS[3:]:
                track = np.asarray(record[key])
                boxes.append((track.reshape(len(track), 4) + 0).astype(np.float64))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            faults[row] = (
                f"has no {key!r}"
                if isinstance(error, KeyError)
                else f"has a {key!r} of the wrong shape or type"
            )
            continue
        if any(isinstance(each, float) for each in record["duration"]):
            decimal_frames.append(row)
        triplet = (
            str(each).encode(errors="replace").decode() for each in (subject, predicate, object_)
        )
        names[3 * row : 3 * row + 3], numbers[row] = triplet, (score, begin, end)
        tracks[0][row], tracks[1][row] = boxes
    lengths = np.array([list(map(len, role)) for role in tracks], np.int32).reshape(2, -1)
    every_box = np.concatenate([np.empty((0, 4)), *tracks[0], *tracks[1]])
    return _Part(
        names, numbers[:, 0], numbers[:, 1:], lengths, _narrowed(every_box), faults, decimal_frames
    )


def _joined(parts: Iterable[tuple[int, _Part]], videos: list[str], origin: Origin) -> Records:
    """Join batches, each paired with its video's position in `videos`. Raise if none is valid."""
    position_of: defaultdict[str, int] = defaultdict(lambda: len(position_of))
    blocks: list[Array] = []
    faults: dict[int, str] = {}
    columns, decimal_frames, count = [], [], 0
    for video, part in parts:
        ends = np.cumsum(part.lengths).reshape(2, -1)
        is_finite = np.isfinite(part.score) & np.isfinite(part.duration).all(axis=1)
        if part.boxes.dtype.kind == "f" and not np.isfinite(part.boxes).all():
            bad_boxes = np.flatnonzero(~np.isfinite(part.boxes).all(axis=1))
            is_finite[np.searchsorted(ends.ravel(), bad_boxes, "right") % len(is_finite)] = False
        triplet = np.array([position_of[name] for name in part.names], np.int32).reshape(-1, 3)
        same = (np.full(len(triplet), each, np.int32) for each in (video, len(blocks)))
        columns.append(
            (
                *same,
                triplet,
                part.score,
                part.duration,
                (ends - part.lengths).T,
                part.lengths.T,
                is_finite,
            )
        )
        faults |= {count + row: fault for row, fault in part.faults.items()}
        decimal_frames += [count + row for row in part.decimal_frames]
        blocks.append(part.boxes)
        count += len(triplet)
        limits.ROWS.enforce(count, origin.name)
    if len(faults) == count:
        what = f"record 1 {faults[0]}" if count else 'it has no complete record under "results"'
        raise UnreadableError(f"{origin.path or 'The input'} contains no relations: {what}.")
    group, block, triplet, score, duration, start, length, is_finite = map(
        np.concatenate, zip(*columns, strict=True)
    )
    tracks = BoxTracks(blocks, block, start, length)
    words = list(position_of)
    return Records(
        videos, group, words, triplet, score, duration, tracks, is_finite, faults, decimal_frames
    )
