"""What a convention is, and undoing a chain of them. Transforms take and give written rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

import numpy as np

from ilsvrc_core.checks.catalogue import CATALOGUE
from ilsvrc_core.columns import (
    NONE,
    Array,
    Boxes,
    Columns,
    Detections,
    Guesses,
    Ints,
)
from ilsvrc_core.devkits.dataset import Dataset

Written = TypeVar("Written", bound=Columns)
Labelled = Detections | Guesses


class Aspect(IntEnum):
    """A file has at most one convention of each. They are undone in this order."""

    LABEL_COLUMN = 0
    CONFIDENCE_COLUMN = 1
    IMAGE = 2
    LABEL = 3
    AXES = 4
    SHAPE = 5
    SCALE = 6
    GUESS_ORDER = 7


@dataclass(frozen=True)
class Convention:
    code: str
    aspect: Aspect
    statement: str
    takes: tuple[type, ...]
    convert: Callable[[Any, Dataset], Any]
    suits: Callable[[Any, Dataset], object] = lambda rows, dataset: True
    """Whether the rows could be so. It spares work, and rules out chance findings."""
    needs: Callable[[Any, Dataset], str] = lambda rows, dataset: ""
    """What is lacking for an exact conversion, if anything."""
    carries_over: bool = True
    """Whether a test file from the same code has it too."""

    @property
    def is_optional(self) -> bool:
        """A warning may be meant, so it is undone only on request."""
        return CATALOGUE[self.code].severity == "warning"

    def applies(self, rows: Columns, dataset: Dataset) -> bool:
        return isinstance(rows, self.takes) and len(rows) > 0 and bool(self.suits(rows, dataset))


Chain = tuple[Convention, ...]


def convert_all(rows: Written, conventions: Iterable[Convention], dataset: Dataset) -> Written:
    with np.errstate(all="ignore"):
        for convention in sorted(conventions, key=lambda each: each.aspect):
            rows = convention.convert(rows, dataset)
    return rows


def lacking_for(rows: Columns, conventions: Iterable[Convention], dataset: Dataset) -> str:
    """What keeps these conventions from being undone exactly, if anything does."""
    for convention in sorted(conventions, key=lambda each: each.aspect):
        if lacking := convention.needs(rows, dataset):
            return lacking
        rows = convert_all(rows, [convention], dataset)
    return ""


def image_positions(rows: Labelled, dataset: Dataset) -> Ints:
    if isinstance(rows, Detections):
        return dataset.images.positions(rows.image)
    return np.where(rows.image < len(dataset.images), rows.image, NONE)


def given_labels(rows: Labelled) -> Array:
    return rows.label[rows.given] if isinstance(rows, Guesses) else rows.label


def given_boxes(rows: Labelled) -> Boxes:
    if rows.boxes is None:
        return Boxes.from_rows([])
    return rows.boxes.take(rows.given) if isinstance(rows, Guesses) else rows.boxes
