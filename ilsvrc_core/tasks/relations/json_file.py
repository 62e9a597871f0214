"""A streaming reader for VidVRD results files, which may be gigabytes long."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ilsvrc_core.files.json_lists import JsonBatch
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE

_BATCH_BYTES = 1 << 19
_LOOKAHEAD = 1 << 16
_TEXT = re.compile(rb'"(?:[^"\\]|\\.)*"')
_KEY, _COMMA = re.compile(rb"\s*(%s)\s*:\s*" % _TEXT.pattern), re.compile(rb"\s*,")
_OPEN_OBJECT, _CLOSE_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{"), re.compile(rb"\s*\}")
_OPEN_LIST, _CLOSE_LIST = re.compile(rb"\s*\[\s*"), re.compile(rb"\s*\]")
_LIST_OF_RECORDS = re.compile(
    rb'(?=\[(\s*\]|[^{}"]*\{[^}]*"(triplet|duration|sub_traj|obj_traj)"))'
)
_NEXT_RECORD = re.compile(rb"\s*,\s*(?=\{)")


class _TruncatedError(Exception):
    """The file ends before its JSON is complete."""


class ResultsWalk:
    """One pass over `{"results": {video: [record, ...]}}` that finds records but parses none."""

    def __init__(self, file: TextFile) -> None:
        self.videos: list[str] = []
        """The video names read so far, in file order."""
        self.other_keys: dict[str, Any] = {}
        self.has_results_key = self.has_bom = self.is_cut_off = False
        self._file, self._chunks = file, file.chunks(size=_BATCH_BYTES)
        self._text, self._at, self._done = bytearray(), 0, 0.0

    def batches(self) -> Iterator[tuple[int, JsonBatch]]:
        """Yield (index in `videos`, consecutive records). Raise ValueError for malformed JSON."""
        try:
            self.has_bom = bool(self._expect(_OPEN_OBJECT, "{")[1])
            for key in self._keys():
                if key == "results" and self.has_results_key:
                    raise ValueError('the key "results" occurs twice')
                if key == "results" and self._take(_OPEN_OBJECT):
                    self.has_results_key = True
                    for video in self._keys():
                        yield from self._list(video)
                elif not self.has_results_key and self._take(_LIST_OF_RECORDS):
                    yield from self._list(key)
                else:
                    self.other_keys[key] = self._value()
            if self._text[self._at :].strip():
                raise ValueError("there is more text after the closing brace")
        except _TruncatedError:
            self.is_cut_off = True
        self._file.require_unchanged()

    def _read_more(self) -> bool:
        chunk, self._done = next(self._chunks, (b"", 1.0))
        self._text += chunk
        limits.WHOLE_FILE_BYTES.enforce(len(self._text), f"One record of {self._file.path}")
        return bool(chunk)

    def _take(self, pattern: "re.Pattern[bytes]") -> "tuple[Any, ...] | None":
        """Consume `pattern` at the current position. Return the match and its groups, or None."""
        while len(self._text) - self._at < _LOOKAHEAD and self._read_more():
            pass
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
            return found[0], *found.groups()
        return None

    def _expect(self, pattern: "re.Pattern[bytes]", what: str) -> tuple[Any, ...]:
        if found := self._take(pattern):
            return found
        rest = bytes(self._text[self._at :])
        if len(rest) < _LOOKAHEAD and b"}" not in rest:
            raise _TruncatedError
        where = f" of {self.videos[-1]}" if self.videos else ""
        raise ValueError(
            f"expected {what} in the records{where}, found "
            f"{rest.strip()[:20].decode(errors='replace')!r}"
        )

    def _keys(self) -> Iterator[str]:
        is_first = True
        while not self._take(_CLOSE_OBJECT):
            if not is_first:
                self._expect(_COMMA, "a comma")
            is_first = False
            yield json.loads(self._expect(_KEY, "a key")[1])

    def _value(self) -> Any:
        while True:
            text = self._text[self._at :].decode(errors="surrogateescape")
            try:
                value, length = json.JSONDecoder().raw_decode(text)
            except ValueError:
                if len(text) > 32 * _BATCH_BYTES:
                    raise
                if not self._read_more():
                    if text.rstrip().endswith("}"):
                        raise
                    raise _TruncatedError from None
                continue
            self._at += len(text[:length].encode(errors="surrogateescape"))
            return value

    def _list(self, video: str) -> Iterator[tuple[int, JsonBatch]]:
        self.videos.append(video)
        self._expect(_OPEN_LIST, "a list")
        has_more = self._text[self._at : self._at + 1] == b"{"
        while has_more:
            del self._text[: self._at]
            self._at = end = 0
            try:
                while has_more and end < _BATCH_BYTES:
                    self._at = end = self._end_of_record()
                    has_more = bool(self._take(_NEXT_RECORD))
            except _TruncatedError:
                yield len(self.videos) - 1, JsonBatch(bytes(self._text[:end]), 1.0)
                raise
            yield len(self.videos) - 1, JsonBatch(bytes(self._text[:end]), self._done)
        self._expect(_CLOSE_LIST, "a record or ]")

    def _end_of_record(self) -> int:
        """Return the offset after the JSON object that starts at the current position."""
        text, at, depth, close = self._text, self._at + 1, 1, NONE
        while depth:
            while close < at and (close := text.find(b"}", at)) < 0:
                if not self._read_more():
                    raise _TruncatedError
            quote = text.find(b'"', at, close)
            end = close if quote < 0 else quote
            # `find` is much faster than `count`, and most records have no nested objects.
            depth += text.count(b"{", at, end) if text.find(b"{", at, end) >= 0 else 0
            if quote < 0:
                at, depth = close + 1, depth - 1
                continue
            while not (found := _TEXT.match(text, quote)):
                if not self._read_more():
                    raise _TruncatedError
            at = found.end()
        return at
