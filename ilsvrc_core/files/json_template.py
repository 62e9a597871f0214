"""Fast parsing of JSON records that differ only in their values, as programs write them.

The first record is the template. The commas locate the values in every other record, and only the
values are parsed, which takes less than half the time of Arrow's JSON reader. Text that is not
proven to be valid JSON of the same structure is left to that reader: keys in another order, lists
of varying length, and strings with commas, escapes or non-ASCII characters.
"""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.fields import as_arrow, as_numpy, computed
from ilsvrc_core.support.arrays import Array, Flags, Ints

_KEY_OR_VALUE = re.compile(rb'"(?:[^"\\]|\\.)*"(?P<of_key>\s*:)?|-?\d[\d.eE+-]*')
# Each value costs a few calls per batch, so the template is not faster for long records.
_MOST_VALUES = 64


class _IrregularError(ValueError):
    """A record differs from the template, or does not fit the wanted type."""


class _Template(NamedTuple):
    """A record's text around its values. The quotes of strings belong to that text.

    For `{"id": 7, "s": "ab"}, {...`, the opening is `{"id": `, after the two values come `, "s": "`
    and `"}, {"id": `, and the layout is {"id": 0, "s": 1}.
    """

    opening: bytes
    after: list[bytes]
    """For each value, the text up to the next. The last goes on into the following record."""
    is_string: Flags
    """(values,): whether each value is a string."""
    layout: Any
    """The record, with each value replaced by its position."""
    ending: bytes
    """The text to append after the last record, so that it ends like all the others."""

    @classmethod
    def of(cls, text: bytes, gap: "re.Match[bytes]") -> "_Template":
        record = text[: gap.start() + 1]
        found = (each for each in _KEY_OR_VALUE.finditer(record) if not each["of_key"])
        values = list(islice(found, _MOST_VALUES + 1))
        quotes = [b'"' * each[0].startswith(b'"') for each in values]
        has_numbers = not all(quotes)
        if not has_numbers or len(values) > _MOST_VALUES:
            raise _IrregularError
        # The other records' text is only compared with this one's, so it must be valid JSON.
        json.loads(record)
        edges = [0, *(edge for each in values for edge in each.span()), len(record)]
        around = [record[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        numbered = b"".join(b"%b%d" % (each, place) for place, each in enumerate(around[:-1]))
        layout = json.loads(numbered + around[-1], parse_constant=lambda _: None)
        opening, *after = map(b"".join, zip([b"", *quotes], around, [*quotes, b""], strict=True))
        ending = gap[0][1:-1] + opening
        after[-1] += ending
        return cls(opening, after, np.array(list(map(bool, quotes))), layout, ending)


def columns_by_template(text: bytes, gap: "re.Match[bytes]", record_type: Any) -> Any:
    """Parse records into an Arrow struct array, or return None unless all match the first one.

    `gap` is the match of the first `}, {` in the text.
    """
    try:
        template = _Template.of(text, gap)
        return _Values(text + template.ending, template).column(template.layout, record_type)
    except ValueError:  # Arrow also raises it for a value that is not a number.
        return None


class _Values:
    """The parsed values of all records. Raises ValueError unless they follow the template."""

    def __init__(self, text: bytes, template: _Template) -> None:
        characters = np.frombuffer(text, np.uint8)
        start, end = _locate(text, template)
        self._count = start.shape[1]
        self._strings = {
            place: _strings(characters, start[place], end[place])
            for place in np.flatnonzero(template.is_string).tolist()
        }
        is_number = ~template.is_string
        numbers = _numbers(characters, start[is_number], end[is_number])
        self._numbers = dict(zip(np.flatnonzero(is_number).tolist(), numbers, strict=True))

    def column(self, layout: Any, wanted: Any) -> Any:
        """Return the values for one part of the template's layout as an Arrow array of `wanted`."""
        if pa.types.is_struct(wanted) and isinstance(layout, dict):
            fields = [self.column(layout.get(each.name), each.type) for each in wanted]
            return pa.StructArray.from_arrays(fields, fields=list(wanted))
        if pa.types.is_list(wanted) and isinstance(layout, list):
            offsets = as_arrow(np.arange(self._count + 1, dtype=np.int32) * len(layout))
            return pa.ListArray.from_arrays(offsets, self._numbers_at(layout, wanted.value_type))
        if pa.types.is_string(wanted) and type(layout) is int and layout in self._strings:
            return self._strings[layout]
        return self._numbers_at([layout], wanted)

    def _numbers_at(self, places: list[Any], wanted: Any) -> Any:
        is_numeric = pa.types.is_floating(wanted) or pa.types.is_integer(wanted)
        if not is_numeric or not all(type(e) is int and e in self._numbers for e in places):
            raise _IrregularError
        numbers = as_arrow(np.column_stack([self._numbers[each] for each in places]).ravel())
        return numbers if numbers.type == wanted else computed("cast", numbers, as_type=wanted)


def _locate(text: bytes, template: _Template) -> tuple[Ints, Ints]:
    """Return the (values, records) start and end offsets, checking the text between the values."""
    per_piece = [each.count(b",") for each in template.after]
    commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
    by_record = commas[template.opening.count(b",") :].reshape(-1, sum(per_piece))
    end = by_record.T[np.cumsum(per_piece) - per_piece]
    end -= np.array([[each.index(b",")] for each in template.after])
    following = end + np.array([[len(each)] for each in template.after])
    start = np.vstack([np.append(len(template.opening), following[-1, :-1]), following[:-1]])
    if following[-1, -1] != len(text) or (start > end).any():
        raise _IrregularError
    for piece, places in zip(template.after, end, strict=True):
        windows = np.ndarray(len(text) - len(piece) + 1, f"V{len(piece)}", text, strides=(1,))
        if windows[places].tobytes() != piece * len(places):
            raise _IrregularError
    return start, end


def _numbers(text: Array, start: Ints, end: Ints) -> Array:
    """Parse the numbers between these byte offsets into a (values, records) float64 array."""
    edges = np.empty((*start.T.shape, 2), np.int32)
    edges[..., 0], edges[..., 1] = start.T, end.T
    _require_json_numbers(text, start.ravel(), edges.ravel())
    # The text between two values becomes a null string, so that nothing is copied.
    is_valid_bitmap = bytes([0b01010101]) * (start.size // 4 + 1)
    tokens = pa.StringArray.from_buffers(
        edges.size - 1, *map(pa.py_buffer, (edges, text, is_valid_bitmap))
    )
    numbers = computed("cast", tokens, as_type=pa.float64())
    return as_numpy(numbers, np.float64)[::2].reshape(start.T.shape).T


def _require_json_numbers(text: Array, start: Ints, edges: Ints) -> None:
    """Reject numbers that Arrow accepts but JSON does not: +1, inf, .5, 007, 1. and 1.e5."""
    digit = text - np.uint8(ord("0"))
    first, second = digit.take(start), digit[1:].take(start)
    negative = np.flatnonzero(first == np.uint8((ord("-") - ord("0")) % 256))
    first[negative], second[negative] = second[negative], digit[start[negative] + 2]
    if ((first > 9) | ((first == 0) & (second <= 9))).any():
        raise _IrregularError
    bare_points = np.flatnonzero((text[:-1] == ord(".")) & (digit[1:] > 9))
    if (np.searchsorted(edges, bare_points.astype(np.int32), "right") % 2 == 1).any():
        raise _IrregularError


def _strings(text: Array, start: Ints, end: Ints) -> Any:
    """Extract strings as an Arrow array. Only printable ASCII and escaped backslashes may occur."""
    backslashes = np.flatnonzero(text == ord("\\"))
    # Those in keys were compared with the template.
    backslashes = backslashes[
        np.searchsorted(start, backslashes, "right") > np.searchsorted(end, backslashes, "right")
    ]
    # A pair cannot span two strings, because quotes lie between them.
    escapes = backslashes[::2]
    if not np.array_equal(escapes + 1, backslashes[1::2]):
        raise _IrregularError
    # Cut the text into pieces, of which every other one is kept. An escape is a piece that is not.
    edges = np.sort(np.concatenate([start, end, backslashes], dtype=np.int32))
    pieces = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(text))
    kept = computed("take", pieces, as_arrow(np.arange(0, len(edges), 2)))
    offsets = np.append(0, np.cumsum(end - start) - np.searchsorted(escapes, end))
    content = np.frombuffer(kept.buffers()[2], np.uint8, offsets[-1])
    if len(content) and (content.min() < 32 or content.max() > 127 or (content == ord('"')).any()):
        raise _IrregularError
    buffers = map(pa.py_buffer, (offsets.astype(np.int32), content))
    return pa.StringArray.from_buffers(len(start), *buffers)
