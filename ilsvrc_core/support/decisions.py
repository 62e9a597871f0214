"""Decisions about how predictions were read, each with its basis and the option to change it."""

from enum import StrEnum
from typing import NamedTuple


class Topic(StrEnum):
    """What a decision is about. Decisions are listed in this order."""

    TASK = "task"
    SPLIT = "split"
    GT = "ground truth"
    RULES = "scoring rules"
    COLUMNS = "columns"
    IMAGES = "image matching"
    FRAMES = "frame numbering"
    DURATIONS = "durations"
    CLASSES = "class numbering"
    IGNORED = "ignored values"
    SCALE = "score scale"
    POSITIVE = "positive class"
    RANKING = "label ranking"
    TRACKS = "subject and object"
    BOX_FORMAT = "box format"
    BOX_SCALE = "box scale"
    MASK_ORIENTATION = "mask orientation"
    MASK_SIZE = "mask size"


class Basis(StrEnum):
    """Why a choice was made."""

    FORMAT = "format"
    """The file's format or the dataset leaves no other choice."""
    STATED = "stated"
    """The user chose it with an option."""
    EVIDENCE = "evidence"
    """The ground truth or the file's own values show it."""
    ASSUMED = "assumed"
    """It is the usual choice, and nothing has confirmed it."""


class Alternative(NamedTuple):
    """A value that a decision's option can take."""

    name: str
    """The value, such as "det" for `--task`, or "image-order=paths" for `--assume`."""
    title: str
    example: str = ""
    """An example with a parameter, if `name` needs one, such as "letterbox=640"."""
    group: str = ""
    """Alternatives of one group exclude each other. Those of different groups can be combined."""
    heading: str = ""
    """The group's title in a menu."""


class Decision(NamedTuple):
    """One choice that was made in reading predictions."""

    what: Topic
    choice: str
    """The choice in plain words, such as "x y width height"."""
    basis: Basis
    option: str = "--assume"
    """The command-line option that overrides the choice."""
    alternatives: tuple[Alternative, ...] = ()
    """The values of the option that the file's reader knows, apart from the task's conventions."""

    def to_json(self) -> dict[str, str]:
        """Return the decision as an item of `interpretation` in JSON."""
        return {key: str(getattr(self, key)) for key in ("what", "choice", "basis", "option")}


CLASS_ORDER = "class-order"
"""The code by which `--assume` states a class numbering."""
BY_NAMES = "the file's own names"
