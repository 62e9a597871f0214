"""What a convention is, and undoing a chain of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.validation.catalogue import CATALOGUE
from ilsvrc_core.validation.findings import Candidate

Rows = TypeVar("Rows")


class Aspect(IntEnum):
    """What a convention is about. A file has at most one of each, undone in this order."""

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
    """That of its finding."""
    aspect: Aspect
    statement: str
    convert: Callable[[Any, Dataset], Any]
    """From written rows to written rows that follow the official convention."""
    value: str = ""
    """Its parameter, such as the 512 of a 512 x 512 input."""
    needs: Callable[[Any, Dataset], str] = lambda rows, dataset: ""
    """What is lacking for an exact conversion, as a sentence, if anything is."""
    carries_over: bool = True
    """Whether a test file from the same code has it too."""

    @property
    def name(self) -> str:
        """As `--assume` takes it."""
        return f"{self.code}={self.value}" if self.value else self.code

    @property
    def is_optional(self) -> bool:
        """A convention that is only a warning may be meant, so it is undone on request."""
        return CATALOGUE[self.code].severity == "warning"


Chain = tuple[Convention, ...]

Family = Callable[[str], Convention]
"""Makes a convention from its parameter. It raises ValueError, with an example, for a bad one."""


def without_parameter(*conventions: Convention) -> dict[str, Family]:
    """Conventions that take no parameter, as families by code."""

    def family_of(convention: Convention) -> Family:
        def build(value: str) -> Convention:
            if value:
                raise ValueError(convention.code)
            return convention

        return build

    return {each.code: family_of(each) for each in conventions}


def whole_numbers(value: str, count: Iterable[int], example: str) -> list[int]:
    """A parameter such as "4,32", with one of the allowed counts of positive whole numbers."""
    parts = value.replace("x", ",").split(",")
    if len(parts) not in count or not all(p.isdecimal() and 0 < int(p) < 1e6 for p in parts):
        raise ValueError(example)
    return list(map(int, parts))


def in_order(conventions: Iterable[Convention]) -> Chain:
    """The conventions in the order in which they are undone."""
    return tuple(sorted(conventions, key=lambda each: each.aspect))


def as_candidate(conventions: Iterable[Convention]) -> Candidate:
    """A reading that the user may pick."""
    chain = in_order(conventions)
    return Candidate(tuple(e.name for e in chain), " ".join(e.statement for e in chain))


def convert_all(rows: Rows, conventions: Iterable[Convention], dataset: Dataset) -> Rows:
    """Written rows with these conventions undone."""
    with np.errstate(all="ignore"):
        for convention in in_order(conventions):
            rows = convention.convert(rows, dataset)
    return rows


def lacking_for(rows: object, conventions: Iterable[Convention], dataset: Dataset) -> str:
    """What keeps these conventions from being undone exactly, if anything does."""
    for convention in in_order(conventions):
        if lacking := convention.needs(rows, dataset):
            return lacking
        # What any convention needs depends only on which images the rows belong to.
        if convention.aspect <= Aspect.IMAGE:
            rows = convert_all(rows, [convention], dataset)
    return ""
