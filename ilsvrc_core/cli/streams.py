"""Standard output and standard error that may be closed, full, or no longer read."""

import errno
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

# Windows reports a pipe without a reader as EINVAL.
_NOBODY_READS = (errno.EPIPE, errno.ECONNRESET, errno.EINVAL)


class GuardedStream(io.TextIOBase):
    """A text stream that never raises. After a failure it drops all that is written to it.

    Characters that the stream cannot encode, as in a Latin-1 file name, become question marks.
    """

    encoding = "utf-8"

    def __init__(self, stream: TextIO | None) -> None:
        """`stream` is None where the program was started with it closed."""
        self._stream = stream
        self.encoding = getattr(stream, "encoding", None) or self.encoding
        self.failure: OSError | None = None
        """The error that stopped the output, if any. A pipe closed by `head` does not count."""

    def write(self, text: str) -> int:
        """Write `text` if the stream still works, and return its length."""
        if self._stream:
            with self._guard(self._stream):
                self._stream.write(text.encode(self.encoding, "replace").decode(self.encoding))
        return len(text)

    def flush(self) -> None:
        """Flush the stream if it still works."""
        if self._stream and not self._stream.closed:
            with self._guard(self._stream):
                self._stream.flush()

    def isatty(self) -> bool:
        """Whether the stream still works and is a terminal."""
        return bool(self._stream and self._stream.isatty())

    def fileno(self) -> int:
        """The stream's file descriptor, by which Rich finds Windows' older console."""
        return self._stream.fileno() if self._stream else super().fileno()

    @contextmanager
    def _guard(self, stream: TextIO) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._stream = None
            self.failure = None if error.errno in _NOBODY_READS else error
            # Python would otherwise flush it again at exit, complain, and change the exit status.
            with suppress(OSError):
                stream.close()
