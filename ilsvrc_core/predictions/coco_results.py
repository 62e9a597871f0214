"""Reading COCO results, from JSON or from records in memory, as detections with optional masks."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from functools import partial
from itertools import chain
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.data.run_lengths import NO_MASK, RunLengths, as_rle
from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.files.json_lists import JsonBatch, batches_of_list, fixed_lists
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.columns import (
    BOX_ROW_NAMES,
    Column,
    Container,
    InstanceColumns,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
    Words,
)
from ilsvrc_core.predictions.json_files import read_json
from ilsvrc_core.predictions.line_reader import RecordReader
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import LARGEST_EXACT, Array
from ilsvrc_core.support.errors import UnreadableError, reason
from ilsvrc_core.support.growing import Growing, as_whole_if_exact
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when

COCO_JSON = Container("coco-json", "COCO results JSON")

_KEYS = ("image_id", "category_id", "bbox", "segmentation")
_FILE_NAME = "file_name"
_NUMBERS = ("image", "label", "score", "x", "y", "width", "height")
_HAS_CAPTION = 'The first record has a "caption", so pycocotools reads the file as captions.'
_LACKS_BOXES = 'The first record has the key "bbox", so pycocotools needs a box in every record.'
_ODD_SIZES = "The size of a mask is not two integers."
_NO_BOX = "has no 'bbox'"


class _Schema(NamedTuple):
    """The fields that most COCO result records have, inferred from the first 200 records."""

    has_boxes: bool
    has_masks: bool
    named: tuple[str, ...]
    """The keys, out of image_id and category_id, whose values are strings."""
    begins_with_box: bool
    stops_loading: str
    """A sentence on why pycocotools would fail to load the records, or ""."""
    has_file_names: bool
    """Whether the records name their image's file too, as Ultralytics' do."""

    @classmethod
    def of(cls, records: Sequence[Any]) -> "_Schema":
        sample = [each for each in records[:200] if isinstance(each, Mapping)]

        def mostly(holds: Callable[[Mapping[str, Any]], object]) -> bool:
            return 2 * sum(bool(holds(each)) for each in sample) > len(sample)

        def having(key: str) -> bool:
            return mostly(lambda each: isinstance(each.get(key), Sized) and len(each[key]))

        has_masks = having("segmentation")
        named = [key for key in _KEYS[:2] if mostly(lambda e: isinstance(e.get(key), str))]  # noqa: B023
        has_boxes = having("bbox") or not has_masks
        # pycocotools inspects the first record and expects the others to have the same keys.
        first = sample[0] if sample else {}
        first_box = first.get("bbox", [])
        begins_with_box = not isinstance(first_box, list) or bool(first_box)
        stops_loading = when(begins_with_box and not has_boxes, _LACKS_BOXES)
        stops_loading = _HAS_CAPTION if "caption" in first else stops_loading
        has_names = all(isinstance(each.get(_FILE_NAME), str) for each in sample)
        return cls(has_boxes, has_masks, tuple(named), begins_with_box, stops_loading, has_names)

    @property
    def arrow_type(self) -> Any:
        ids = [(key, pa.string() if key in self.named else pa.float64()) for key in _KEYS[:2]]
        mask = pa.struct([("size", pa.list_(pa.int32())), ("counts", pa.string())])
        box = when(self.has_boxes, [("bbox", pa.list_(pa.float64()))])
        masks = when(self.has_masks, [("segmentation", mask)])
        name = when(self.has_file_names, [(_FILE_NAME, pa.string())])
        return pa.struct([*ids, ("score", pa.float64()), *box, *masks, *name])


class _Part(NamedTuple):
    """The columns of a block of records. Row numbers are relative to the block."""

    numbers: Sequence[Array]
    """One (rows,) array for each name in `_NUMBERS`."""
    words: Sequence[Words | None]
    """The image ids and the category ids that are strings, and the file names."""
    masks: RunLengths | None
    polygons: Mapping[int, Any] = MappingProxyType({})
    plain_runs: Sequence[int] = ()
    faults: Mapping[int, str] = MappingProxyType({})
    has_odd_sizes: bool = False


class _SomeLackBoxesError(Exception):
    """Several mask records have no box, so the file must be read again without boxes."""


def _with_or_without_boxes(
    read: Callable[[_Schema], PredictionColumns], schema: _Schema
) -> PredictionColumns:
    try:
        return read(schema)
    except _SomeLackBoxesError:
        stops_loading = schema.stops_loading or when(schema.begins_with_box, _LACKS_BOXES)
        return read(schema._replace(has_boxes=False, stops_loading=stops_loading))


def is_coco(head: bytes) -> bool:
    """Whether JSON whose first bytes are `head` is a list of records with COCO's keys."""
    keys = sum(f'"{key}"'.encode() in head for key in _KEYS)
    return keys >= 2 and bool(re.match(rb"(\xef\xbb\xbf)?\s*\[\s*\{", head))


def holds_coco_records(rows: Sequence[Any]) -> bool:
    """Whether rows in memory are COCO results, as accepted by pycocotools' `loadRes`."""
    first = rows[0] if len(rows) else None
    if not isinstance(first, Mapping) or not {"image_id", "category_id"} <= set(first):
        return False
    return np.ndim(first["category_id"]) == 0 and ("bbox" in first or "segmentation" in first)


def from_coco_records(records: Sequence[Any]) -> PredictionColumns:
    """Convert COCO result records in memory to prediction columns."""

    def read(schema: _Schema) -> PredictionColumns:
        return _joined([_from_objects(records, schema)], schema, len(records), 0, Origin("records"))

    return _with_or_without_boxes(read, _Schema.of(records))


def read_coco_results(file: TextFile) -> PredictionColumns:
    """Read a COCO results file. Rows are numbered by record, since it is usually a single line."""
    try:
        try:
            if not (first_records := next(batches_of_list(file)).records()):
                raise ValueError("it ends before the first record is complete")
            read = partial(_read_in_batches, file, len(first_records))
            return _with_or_without_boxes(read, _Schema.of(first_records))
        except json.JSONDecodeError:
            # Records that contain lists of objects cannot be split into blocks, so parse the whole
            # file. This also reports invalid JSON.
            records = read_json(file)
            if not holds_coco_records(records):
                raise ValueError("it is not a single list of records") from None
            predictions = from_coco_records(records)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{file.path} is not COCO results JSON: {reason(error)}.") from error
    origin = Origin(file.path.name, file.path, RecordReader(file, Dialect()))
    return replace(predictions, origin=origin)


def _read_in_batches(file: TextFile, first_count: int, schema: _Schema) -> PredictionColumns:
    batches = batches_of_list(file)
    last = head = next(batches)
    record_type, reader = schema.arrow_type, RecordReader(file, Dialect())

    def parse(batch: JsonBatch) -> tuple[JsonBatch, _Part]:
        part = _from_arrow(batch.columns(record_type), schema)
        return batch, part or _from_objects(batch.records(), schema)

    def parts() -> Iterator[_Part]:
        nonlocal last
        count = 0
        for last, part in thread_map(parse, chain([head], batches)):
            report(f"Reading {file.path.name}", last.done)
            reader.first_lines.append(count + 1)
            count += len(part.numbers[0])
            limits.ROWS.enforce(count, file.path)
            yield part

    expected = int(first_count / head.done * 1.1) + 1
    origin = Origin(file.path.name, file.path, reader)
    predictions = _joined(parts(), schema, expected, int(len(head.text) / head.done), origin)
    dialect = Dialect(has_bom=next(file.chunks(size=3))[0] == codecs.BOM_UTF8)
    saved = replace(predictions.saved, dialect=dialect, is_terminated=not last.is_cut_off)
    return replace(predictions, saved=saved)


def _from_arrow(records: Any, schema: _Schema) -> _Part | None:
    """Convert an Arrow struct array of records. Return None if any record is irregular."""
    if records is None or not len(records):
        return None
    column = dict(zip((each.name for each in records.type), records.flatten(), strict=True))
    if schema.has_masks:
        column["size"], column["counts"] = column["segmentation"].flatten()
    if any(each.null_count for each in column.values()):
        return None
    count, masks = len(records), None
    box = fixed_lists(column["bbox"], 4, np.float64) if schema.has_boxes else np.zeros((4, count))
    if box is None:
        return None
    if schema.has_masks:
        if (size := fixed_lists(column["size"], 2, np.int32)) is None:
            return None
        _, offsets, text = column["counts"].buffers()
        bounds = np.frombuffer(offsets, np.int32, count + 1)
        masks = RunLengths.of_text(np.frombuffer(text, np.uint8, bounds[-1]), bounds, *size)
    ids = [
        np.full(count, np.nan) if key in schema.named else as_numpy(column[key], np.float64)
        for key in _KEYS[:2]
    ]
    if np.abs(ids[0]).max() >= LARGEST_EXACT:
        return None
    words = [Words(np.arange(count), column[k]) if k in schema.named else None for k in _KEYS[:2]]
    words.append(Words(np.arange(count), column[_FILE_NAME]) if schema.has_file_names else None)
    return _Part([*ids, as_numpy(column["score"], np.float64), *box], words, masks)


def _from_objects(records: Sequence[Any], schema: _Schema) -> _Part:
    """Convert Python records one by one. This is slow, but records what is wrong with each."""
    numbers, masks = np.zeros((len(records), len(_NUMBERS))), [NO_MASK] * len(records)
    words: list[dict[int, str]] = [{}, {}, {}]
    polygons, plain_runs, faults, has_odd_sizes = {}, [], {}, False
    for row, record in enumerate(records):
        if row % 10_000 == 9999:
            report("Reading records", row / len(records))
        if fault := _fault_of(record, schema):
            faults[row] = fault
            continue
        if schema.has_file_names and isinstance(record.get(_FILE_NAME), str):
            words[2][row] = record[_FILE_NAME]
        ids = [record[key] for key in _KEYS[:2]]
        for place, value in enumerate(ids):
            if isinstance(value, str) or (
                isinstance(value, Integral) and abs(int(value)) >= LARGEST_EXACT
            ):
                words[place][row] = str(value)
                ids[place] = math.nan
        try:
            numbers[row] = *ids, record["score"], *(record["bbox"] if schema.has_boxes else [0] * 4)
        except (TypeError, ValueError, OverflowError):
            faults[row] = "has an id, score or bbox that is not numeric"
        if schema.has_masks and isinstance(outline := record["segmentation"], Mapping):
            masks[row], size = as_rle(outline), outline.get("size")
            has_odd_sizes |= isinstance(size, list) and not all(
                isinstance(e, Integral) for e in size
            )
            plain_runs += when(isinstance(outline.get("counts"), list), [row])
        elif schema.has_masks:
            polygons[row] = outline
    named = [Words.of(list(e.values()), np.array(list(e))) if e else None for e in words]
    runs = RunLengths.of(masks) if schema.has_masks else None
    return _Part(list(numbers.T), named, runs, polygons, plain_runs, faults, has_odd_sizes)


def _fault_of(record: Any, schema: _Schema) -> str:
    if not isinstance(record, Mapping):
        return "is not a JSON object"
    wanted = [*_KEYS[:2], *when(schema.has_boxes, ["bbox"]), "score"]
    for key in wanted + when(schema.has_masks, ["segmentation"]):
        if record.get(key) is None:
            return f"has no {key!r}"
    box: Any = record["bbox"] if schema.has_boxes else [0] * 4
    if isinstance(box, str) or not hasattr(box, "__len__") or len(box) != 4:
        return "has a bbox that is not four numbers"
    # pycocotools would sort such scores as text, or raise an error.
    return when(str in map(type, (record["score"], *box)), "has a number in quotes")


def _joined(
    parts: Iterable[_Part], schema: _Schema, expected_rows: int, expected_bytes: int, origin: Origin
) -> PredictionColumns:
    rows, masks, text = Growing(expected_rows), Growing(expected_rows), Growing(expected_bytes)
    words: list[list[Words]] = [[], [], []]
    polygons: dict[int, Any] = {}
    faults: dict[int, str] = {}
    plain_runs, stops_loading = [], schema.stops_loading
    for part in parts:
        first = rows.length
        image, label, score, x, y, width, height = part.numbers
        with np.errstate(all="ignore"):
            computed = x + width, y + height, width * height
        numbers = as_whole_if_exact(image), as_whole_if_exact(label), score, x, y, *computed
        rows.append(len(image), dict(enumerate(numbers)))
        if part.masks is not None:
            masks.append(len(image), part.masks.columns(text.length))
            text.append(len(part.masks.text), {"text": part.masks.text})
        for gathered, each in zip(words, part.words, strict=True):
            gathered += [replace(each, rows=each.rows + first)] if each else []
        polygons |= {first + row: each for row, each in part.polygons.items()}
        faults |= {first + row: each for row, each in part.faults.items()}
        plain_runs += [first + row for row in part.plain_runs]
        stops_loading = stops_loading or when(part.has_odd_sizes, _ODD_SIZES)
    # A single record without a box must not change how all the others are read.
    if schema.has_masks and list(faults.values()).count(_NO_BOX) > 1:
        raise _SomeLackBoxesError
    if len(faults) == rows.length:
        raise UnreadableError(
            f"{origin.path or 'The input'} has no valid COCO results: record 1 {faults[0]}."
        )
    field_counts = np.full(rows.length, len(BOX_ROW_NAMES), np.uint8)
    field_counts[list(faults)] = 0
    *named, file_names = (Words.joined(each) if each else None for each in words)
    named += [None] * 5
    columns = rows.columns()
    return PredictionColumns(
        origin,
        [Column(columns[at], name, named[at]) for at, name in enumerate(BOX_ROW_NAMES)],
        field_counts,
        Places("record", np.arange(1, rows.length + 1, dtype=np.int32)),
        SavedFormat(container=COCO_JSON, first_fault=next(iter(faults.values()), "")),
        instances=InstanceColumns(
            columns[len(BOX_ROW_NAMES)] if schema.has_boxes else None,
            RunLengths(**text.columns(), **masks.columns()) if schema.has_masks else None,
            polygons,
            plain_runs,
            schema.named,
            stops_loading,
            file_names,
        ),
    )
