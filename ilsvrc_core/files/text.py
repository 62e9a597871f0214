"""Read a large text file, plain or gzipped, in blocks of whole lines."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from isal import igzip, isal_zlib

from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.unheld_file import changed_error, identity_of
from ilsvrc_core.support import limits
from ilsvrc_core.support.errors import InspectorError, UnreadableError, read_error, reason
from ilsvrc_core.support.progress import report

_BLOCK_BYTES, _SAMPLE_BYTES = limits.LINE_BYTES.most, 1 << 14
# An encrypted member, or an unsupported compression method, raises RuntimeError.
_BAD_ZIP = (zipfile.BadZipFile, zlib.error, RuntimeError)


class Block(NamedTuple):
    """About a megabyte of a text file."""

    text: bytes
    """Whole lines, each ended by a plain newline."""
    offset: int
    """The block's offset in the decompressed file, in bytes."""
    done: float
    """The fraction of the file that has been read."""
    terminated: bool
    """False if this is the last block and the file does not end with a newline."""


class TextFile:
    """A text file that is read in pieces, within the size limits. Failures raise InspectorError.

    `rewrite` transforms the text of each block and must keep its number of lines. If `member` is
    given, `path` is a zip and the text is read from that member.
    """

    def __init__(
        self, path: Path, rewrite: Callable[[bytes], bytes] = bytes, member: str = ""
    ) -> None:
        self.path, self._rewrite, self._member = path, rewrite, member
        with self._reporting_errors():
            if not path.is_file() and path.exists():
                raise InspectorError(f"{path} is not a regular file.")
            self._identity = identity_of(path.stat())
            with path.open("rb") as file:
                self.is_gzipped = file.read(2) == b"\x1f\x8b"
        self.size = self._identity[0]
        limits.TEXT_BYTES.enforce(self.size, path)

    def require_unchanged(self) -> None:
        """Raise an InspectorError if the file was changed or replaced since it was opened."""
        with self._reporting_errors():
            if identity_of(self.path.stat()) != self._identity:
                raise changed_error(self.path)

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, isal_zlib.error, gzip.BadGzipFile, *_BAD_ZIP) as error:
            raise UnreadableError(
                f"{self.path} is damaged or truncated: {reason(error)}."
            ) from error
        except FileNotFoundError as error:
            raise InspectorError(f"{self.path} does not exist.") from error
        except OSError as error:
            raise read_error(self.path, error) from error

    def chunks(self, offset: int = 0, size: int = _BLOCK_BYTES) -> Iterator[tuple[bytes, float]]:
        """Yield chunks of decompressed bytes, each with the fraction of the file read so far."""
        with self._reporting_errors(), self.path.open("rb") as raw:
            file: Any = igzip.IGzipFile(fileobj=raw) if self.is_gzipped else raw
            if self._member:
                file = zipfile.ZipFile(raw).open(self._member)  # noqa: SIM115 (raw is closed)
            file.seek(offset)
            while chunk := file.read(size):
                offset += len(chunk)
                limits.TEXT_BYTES.enforce(offset, self.path)
                yield chunk, raw.tell() / max(self.size, 1)

    def blocks(self, offset: int = 0) -> Iterator[Block]:
        """Yield blocks from a decompressed byte offset on. Invalid UTF-8 raises UnreadableError."""
        rest = b""
        for chunk, done in self.chunks(offset):
            self._require_text(chunk, at_start=not offset and not rest)
            # A final CR may be half of a CRLF.
            end = (chunk.rfind(b"\n") + 1) or (chunk.rfind(b"\r", 0, -1) + 1)
            first_end = chunk.find(b"\n") + 1 or chunk.find(b"\r") + 1 or len(chunk)
            limits.LINE_BYTES.enforce(len(rest) + first_end - 1, self.path)
            if end:
                lines, rest = rest + memoryview(chunk)[:end], b""
                yield Block(self._normalised(lines), offset, done, terminated=True)
                offset += len(lines)
            rest += chunk[end:]
        if rest:
            yield Block(
                self._normalised(rest + b"\n"), offset, 1.0, terminated=rest.endswith(b"\r")
            )

    def read_whole(self) -> bytearray:
        """Read all the decompressed bytes, for a format that cannot be parsed in pieces."""
        content = bytearray()
        limits.WHOLE_FILE_BYTES.enforce(self.size, self.path)
        for chunk, done in self.chunks():
            report(f"Reading {self.path.name}", done)
            content += chunk
            limits.WHOLE_FILE_BYTES.enforce(len(content), self.path)
        self.require_unchanged()
        self._require_utf8(content)
        return content

    def count_lines(self) -> int:
        """Count the lines in a quick pass, so that an oversized file is rejected before loading."""
        lines = 0
        for block in self.blocks():
            report(f"Counting the lines of {self.path.name}", block.done)
            lines += block.text.count(b"\n")
            limits.ROWS.enforce(lines, self.path)
        return lines

    def estimated_lines(self) -> int:
        """Estimate the number of lines from samples. Count them if the file may be too long."""
        if self.is_gzipped or self._member:
            return self.count_lines()
        offsets = range(0, self.size, max(self.size // 16, _SAMPLE_BYTES))
        samples = b"".join(next(self.chunks(each, _SAMPLE_BYTES), (b"", 0))[0] for each in offsets)
        line_ends = samples.count(b"\n") or samples.count(b"\r")
        estimate = line_ends * self.size // max(len(samples), 1)
        return estimate if estimate <= limits.ROWS.most / 2 else self.count_lines()

    def _require_text(self, chunk: bytes, *, at_start: bool) -> None:
        if at_start and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnreadableError(f"{self.path} is not UTF-8 text. Save it as UTF-8.")
        if b"\0" in chunk:
            raise UnreadableError(f"{self.path} is binary, not UTF-8 text.")

    def _require_utf8(self, text: bytes | bytearray) -> None:
        try:
            _ = text.isascii() or text.decode()
        except UnicodeDecodeError as error:
            raise UnreadableError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from error

    def _normalised(self, text: bytes) -> bytes:
        self._require_utf8(text)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return self._rewrite(text)


class EntryText(TextFile):
    """A dataset's text file, which may lie in an archive, and so is read whole."""

    def __init__(self, file: Entry) -> None:
        self._content = file.read()
        self.path, self._rewrite = Path(str(file)), bytes
        self.is_gzipped, self.size = False, len(self._content)

    def require_unchanged(self) -> None:
        """Do nothing, since the file is not read again."""

    def chunks(self, offset: int = 0, size: int = _BLOCK_BYTES) -> Iterator[tuple[bytes, float]]:
        for start in range(offset, self.size, size):
            yield self._content[start : start + size], min((start + size) / self.size, 1)
