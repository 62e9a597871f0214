"""Conventions, which are other ways to write the same predictions, and how to convert them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.parameters import USUAL
from ilsvrc_core.validation.catalogue import CATALOGUE
from ilsvrc_core.validation.findings import Candidate

Rows = TypeVar("Rows")


class Aspect(IntEnum):
    """The part of a file's format that a convention affects, such as its class ids.

    A file has at most one convention for each aspect, and they are undone in this order.
    """

    ID_COLUMNS = 0
    CONFIDENCE_COLUMN = 1
    IMAGE = 2
    LABEL = 3
    ADDED_CORNERS = 4
    CORNER_ORDER = 5
    SHAPE = 6
    SCALE = 7
    LABEL_RANKING = 8
    MASK_SHAPE = 9


@dataclass(frozen=True, eq=False)
class Convention:
    """Another way to write the same predictions, such as PyTorch's class order."""

    code: str
    """The finding code, such as "y-before-x"."""
    aspect: Aspect
    statement: str
    convert: Callable[[Any, Dataset], Any]
    """Converts rows that follow this convention to rows that follow the official one."""
    value: str = ""
    """The convention's parameter, such as "512" for a 512 x 512 input."""
    needs: Callable[[Any, Dataset], str] = lambda rows, dataset: ""
    """Returns a sentence on what is missing for an exact conversion, or else an empty string."""
    carries_over: bool = True
    """Whether a test file that the same code wrote follows this convention too."""
    cost: float = USUAL
    """How much more complex than the official format this is, in decimal digits."""

    @property
    def name(self) -> str:
        """The name that `--assume` takes, such as "letterbox=640"."""
        return f"{self.code}={self.value}" if self.value else self.code

    @property
    def is_optional(self) -> bool:
        """Whether this is only a warning: it may be intended, so it is undone only on request."""
        return CATALOGUE[self.code].severity == "warning"


Chain = tuple[Convention, ...]


class Family(NamedTuple):
    """The conventions that share a finding code, and differ in their parameter."""

    build: Callable[[str], Convention]
    """Builds the convention with a parameter as `--assume` takes it, or raises ValueError."""
    example: str = ""
    """A valid parameter."""
    explanation: str = ""
    """What follows the example in a message, such as ", with the number of GPUs"."""

    @property
    def aspect(self) -> Aspect:
        """The part of the format that all these conventions affect."""
        return self.build(self.example).aspect

    @property
    def usage(self) -> str:
        """How to write one of these conventions, such as "letterbox=512"."""
        return self.build(self.example).name + self.explanation

    @property
    def needs_parameter(self) -> bool:
        """Whether the code alone names no convention."""
        try:
            self.build("")
        except ValueError:
            return True
        return False


def families_of(*conventions: Convention) -> dict[str, Family]:
    """Return a `Family` for each finding code, which offers just these conventions."""

    def family_of(code: str) -> Family:
        members = {each.value: each for each in conventions if each.code == code}

        def build(value: str) -> Convention:
            if value not in members:
                raise ValueError(value)
            return members[value]

        first, *others = members.values()
        return Family(build, first.value, "".join(f" or {each.name}" for each in others))

    return {each.code: family_of(each.code) for each in conventions}


def whole_numbers(value: str, count: Iterable[int]) -> list[int]:
    """Parse positive integers such as "4,32", or raise ValueError. `count` says how many."""
    parts = value.replace("x", ",").split(",")
    if len(parts) not in count or not all(p.isdecimal() and 0 < int(p) < 1e6 for p in parts):
        raise ValueError(value)
    return list(map(int, parts))


def in_order(conventions: Iterable[Convention]) -> Chain:
    """Sort conventions into the order in which they are undone."""
    return tuple(sorted(conventions, key=lambda each: each.aspect))


def cost_of(conventions: Iterable[Convention]) -> float:
    """Return the complexity of the conventions together, in decimal digits."""
    return sum(each.cost for each in conventions)


def as_candidate(conventions: Iterable[Convention]) -> Candidate:
    """Return the conventions as one interpretation that the user can choose."""
    chain = in_order(conventions)
    return Candidate(tuple(e.name for e in chain), " ".join(e.statement for e in chain))


def convert_all(rows: Rows, conventions: Iterable[Convention], dataset: Dataset) -> Rows:
    """Convert rows that follow `conventions` to the official format."""
    with np.errstate(all="ignore"):
        for convention in in_order(conventions):
            rows = convention.convert(rows, dataset)
    return rows


def lacking_for(rows: object, conventions: Iterable[Convention], dataset: Dataset) -> str:
    """Return a sentence on what is missing to convert the rows exactly, or an empty string."""
    for convention in in_order(conventions):
        if lacking := convention.needs(rows, dataset):
            return lacking
        # What any convention needs depends only on which images the rows belong to.
        if convention.aspect <= Aspect.IMAGE:
            rows = convert_all(rows, [convention], dataset)
    return ""
