"""Reads many small text files, such as YOLO's labels, as one table whose rows differ in width."""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.dialect import Dialect, sniff
from ilsvrc_core.files.fields import as_arrow, regular_columns, texts_as_arrow, tokens_of
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Floats, Ints, starts_of
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_FILES_AT_ONCE = 2000
_NUMBERS_AFTER_A_NAME = 5


@dataclass(frozen=True, eq=False)
class LabelRows:
    """The lines of several files that are not blank, in order. Most arrays are (rows,)."""

    file: Ints
    """Each row's file, as a position among the files that were read."""
    line: Ints
    """Each row's line number in its file, from 1."""
    width: Ints
    """The number of fields in each row."""
    values: Floats
    """(fields,): all the rows' fields, one after another. Text is NaN."""
    names: Any = None
    """If asked for, an Arrow array of each row's text before its last five fields."""

    def __len__(self) -> int:
        return len(self.file)

    @lazy
    def start(self) -> Ints:
        """The position in `values` of each row's first field."""
        return starts_of(self.width)

    def field(self, place: int | Ints) -> Floats:
        """Return each row's field at `place`, from 0. The value is arbitrary if a row lacks it."""
        return self.values.take(self.start + place, mode="clip")


def read_label_rows(
    folders: Sequence[tuple[Entry, Sequence[str]]], *, with_names: bool = False
) -> LabelRows:
    """Read the named files in each folder, and parse their text on all cores."""
    count = sum(len(names) for _, names in folders)
    dialects: list[Dialect] = []

    def texts() -> Iterator[tuple[bytes, list[int]]]:
        done = size = 0
        for folder, names in folders:
            for contents in folder.read_each(names, _FILES_AT_ONCE):
                report(f"Reading {count:,} label files", done / count)
                text, line_counts = _joined(contents, folder, names[: len(contents)])
                names, done, size = names[len(contents) :], done + len(contents), size + len(text)
                limits.TEXT_BYTES.enforce(size, folder)
                if not dialects and text.strip():
                    dialects.append(replace(sniff(text), has_file_names=False, has_names=False))
                yield text, line_counts

    def parse(batch: tuple[bytes, list[int]]) -> tuple[LabelRows, int]:
        text, line_counts = batch
        text = dialects[0].spaced(text) if dialects else text
        line, width, values, names = _fields(text, with_names=with_names)
        first_lines = starts_of(np.array(line_counts, np.intp))
        file = np.searchsorted(first_lines, line, "right") - 1
        line = (line - first_lines[file] + 1).astype(np.int32)
        return LabelRows(file, line, width, values, names), len(line_counts)

    parts, file_counts = zip(*thread_map(parse, chain([(b"", [])], texts())), strict=True)
    firsts = starts_of(np.array(file_counts))
    return LabelRows(
        np.concatenate([e.file + n for e, n in zip(parts, firsts, strict=True)], dtype=np.int32),
        np.concatenate([each.line for each in parts]),
        np.concatenate([each.width for each in parts]),
        np.concatenate([each.values for each in parts]),
        pa.concat_arrays([each.names for each in parts]) if with_names else None,
    )


def _fields(text: bytes, *, with_names: bool) -> tuple[Ints, Ints, Floats, Any]:
    """Return each row's line from 0 and its width, all the numbers, and any names."""
    width = len(text[: text.find(b"\n")].split())
    is_box = not with_names and width in (_NUMBERS_AFTER_A_NAME, _NUMBERS_AFTER_A_NAME + 1)
    if is_box and (columns := regular_columns(text, [np.float64] * width)):
        count = len(columns[0])
        return np.arange(count), np.full(count, width), np.column_stack(columns).ravel(), None
    tokens = tokens_of(text)
    names = _leading_texts(tokens.texts, tokens.width) if with_names else None
    return tokens.line, tokens.width, tokens.values, names


def _joined(contents: list[bytes], folder: Entry, names: Sequence[str]) -> tuple[bytes, list[int]]:
    """Return the files as one text of whole lines, and the number of lines that each has in it."""
    lines = [e + b"\n" if e and not e.endswith(b"\n") else e for e in contents]
    text = b"".join(lines)
    if not text.isascii() or b"\0" in text or b"\r" in text:
        lines = [_normalised(each, folder, name) for each, name in zip(lines, names, strict=True)]
        text = b"".join(lines)
    return text, list(map(bytes.count, lines, repeat(b"\n")))


def _normalised(content: bytes, folder: Entry, name: str) -> bytes:
    if b"\0" in content or content.decode(errors="ignore").encode() != content:
        raise InspectorError(f"{folder / name} is binary, or not UTF-8 text. Save it as UTF-8.")
    return content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def _leading_texts(texts: Any, width: Ints) -> Any:
    """Return each row's fields before its last five, joined by spaces, as in "traffic light"."""
    starts = starts_of(width)
    if (width <= _NUMBERS_AFTER_A_NAME + 1).all():
        return texts.take(as_arrow(starts))
    words, ends = texts.to_pylist(), starts + np.maximum(width - _NUMBERS_AFTER_A_NAME, 1)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return texts_as_arrow(" ".join(words[start:end]) for start, end in spans)
