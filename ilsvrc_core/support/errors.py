"""The errors that are meant for users."""

from pathlib import Path
from typing import NamedTuple


class InspectorError(Exception):
    """The work cannot be done. The message names the file and the cause."""


class UnreadableError(InspectorError):
    """A submission's content is no submission at all: empty, binary or cut off."""


class ParseError(InspectorError):
    """A parser that can run in a worker process refused a file, or crashed on it."""


class LimitError(InspectorError):
    """An input is larger than anything real."""


class MissingGroundTruthError(InspectorError):
    """The files at hand do not hold the truth for every listed image."""


class AmbiguousError(InspectorError):
    """A submission fits several tasks, splits or truths, so the user has to choose.

    `option` is "task", "split" or "truth", and `choices` are its values that fit.
    """

    def __init__(self, reason: str, option: str, choices: tuple[str, ...]) -> None:
        super().__init__(f"{reason} Give {' or '.join(f'--{option} {e}' for e in choices)}.")
        self.reason, self.option, self.choices = reason, option, choices

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """So that it can come back from a caller's worker process."""
        return type(self), (self.reason, self.option, self.choices)


class TablePreview(NamedTuple):
    """The top of a table, from which a user can say what its columns hold."""

    names: list[str]
    """Of the columns. A column that has none has an empty one."""
    rows: list[list[str]]
    roles: list[str]
    """The likeliest of each column, as `--columns` names them."""


class UnclearColumnsError(InspectorError):
    """A table can be read in several ways, so the user has to say what its columns hold."""

    path: Path | None = None
    """Of the submission, where one of several is meant."""

    def __init__(self, reason: str, example: str, preview: TablePreview) -> None:
        super().__init__(f"{reason} Say what the columns hold, for example: --columns {example}")
        self.reason, self.example, self.preview = reason, example, preview

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """So that it can come back from a caller's worker process."""
        return type(self), (self.reason, self.example, self.preview)


class OutputExistsError(InspectorError):
    """Writing would replace a file, and that was not asked for."""


def reason(error: BaseException) -> str:
    """A library's or the system's complaint, fit to end a sentence."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0].rstrip(".")
