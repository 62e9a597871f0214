"""Exceptions whose messages are shown to users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class InspectorError(Exception):
    """Base class for user-facing errors. The message names the file and the problem."""


class UnreadableError(InspectorError):
    """A predictions file cannot be read at all, because it is empty, binary or truncated."""


class ParseError(InspectorError):
    """A parser that can run in a worker process refused a file, or crashed on it."""


class LimitError(InspectorError):
    """An input exceeds one of the size limits in `limits.py`."""


class MissingGroundTruthError(InspectorError):
    """The dataset does not have ground truth for every listed image."""


class AmbiguousError(InspectorError):
    """The predictions can be read in several ways, among which the user must choose.

    `option` is the command-line option ("task", "split", "truth" or "assume"), and `choices` are
    the values that fit. `titles` puts them into words, where the values do not explain themselves.
    """

    def __init__(
        self, reason: str, option: str, choices: tuple[str, ...], titles: tuple[str, ...] = ()
    ) -> None:
        super().__init__(f"{reason} Use {' or '.join(f'--{option} {e}' for e in choices)}.")
        self.reason, self.option, self.choices, self.titles = reason, option, choices, titles

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Support pickling, so that the error can be passed back from a worker process."""
        return type(self), (self.reason, self.option, self.choices, self.titles)


class TablePreview(NamedTuple):
    """The first rows of a table, shown so that the user can assign a role to each column."""

    names: list[str]
    """The column names, with "" for an unnamed column."""
    rows: list[list[str]]
    roles: list[str]
    """The most likely role of each column, as named in `--columns`."""


class UnclearColumnsError(InspectorError):
    """The roles of a table's columns are ambiguous, so the user must specify them."""

    path: Path | None = None
    """The predictions file that the error is about, when several were given."""

    def __init__(self, reason: str, example: str, preview: TablePreview) -> None:
        super().__init__(f"{reason} Specify each column's role, for example: --columns {example}")
        self.reason, self.example, self.preview = reason, example, preview

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Support pickling, so that the error can be passed back from a worker process."""
        return type(self), (self.reason, self.example, self.preview)


class OutputExistsError(InspectorError):
    """The output file already exists, and replacing it was not requested."""


@contextmanager
def as_unreadable() -> Iterator[None]:
    """Turn a plain InspectorError into UnreadableError. Others, such as LimitError, are kept."""
    try:
        yield
    except InspectorError as error:
        raise (UnreadableError(str(error)) if type(error) is InspectorError else error) from None


def reason(error: BaseException) -> str:
    """Return the first line of an exception's message, without a final full stop."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0].rstrip(".")


BAD_JSON = (LookupError, ValueError, TypeError, AttributeError, OverflowError, RecursionError)
"""What Python raises when JSON is invalid, or lacks the structure that its reader expects."""


def read_error(source: object, error: OSError) -> InspectorError:
    """Return the user-facing error for a file or folder that the system could not read."""
    return InspectorError(f"{source} could not be read: {reason(error)}.")
