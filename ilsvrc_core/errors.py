"""The errors that are meant for users."""


class InspectorError(Exception):
    """The work cannot be done. The message names the file and the cause."""


class UnreadableError(InspectorError):
    """A submission's content is no submission at all: empty, binary or cut off."""


class LimitError(InspectorError):
    """An input is larger than anything real."""


class MissingTruthError(InspectorError):
    """The files at hand do not hold the truth for every listed image."""


class AmbiguousTaskError(InspectorError):
    """The content of a submission fits several tasks, so the user has to choose."""

    def __init__(self, message: str, tasks: tuple[str, ...]) -> None:
        super().__init__(message)
        self.tasks = tasks


class OutputExistsError(InspectorError):
    """Writing would replace a file, and that was not asked for."""


def reason(error: BaseException) -> str:
    """A library's or the system's complaint, fit to end a sentence."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.splitlines()[0].rstrip(".")
