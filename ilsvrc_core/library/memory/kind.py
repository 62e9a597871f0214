"""What the kinds of ground truth in memory have in common."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.support.errors import InspectorError

ARGUMENT_ORDER = "`evaluate` takes the ground truth first, and `update` the predictions."

GroundTruth = TypeVar("GroundTruth")
Predicted = TypeVar("Predicted")


class About(NamedTuple):
    """What the user has said about ground truth in memory."""

    names: Sequence[str]
    """Each image's name or path."""
    class_names: Mapping[int, str]
    ignored: Sequence[str]
    """The values or class names that are not scored."""
    sources: Sources


class AsGiven(NamedTuple):
    """Predictions that are not a plain batch, such as a file. They are read like any others."""

    predictions: Any


class Joined(NamedTuple):
    """The first arguments of `evaluate`, for each of several runs."""

    dataset: Dataset
    runs: list[Any]
    task: str | None


class MemoryKind(ABC, Generic[GroundTruth, Predicted]):
    """Reads and joins one kind of batches. `task` is the one that the user asked for, if any."""

    noun: str
    unused_keywords: Sequence[str] = ()
    """The keywords of `evaluate` that mean nothing for this kind, and so are refused."""

    def __init__(self, task: str | None) -> None:
        self.task = task

    @abstractmethod
    def read_gt(self, given: Any) -> tuple[GroundTruth, int]:
        """Return a copy of a batch's ground truth, and its number of images."""

    @abstractmethod
    def read_predictions(self, given: Any) -> tuple[Predicted, int] | None:
        """Return the same for its predictions, or None if they have no plain row for each image."""

    def reduced(self, gt: GroundTruth, predicted: Predicted) -> tuple[GroundTruth, Predicted]:
        """Return only what scoring needs of a batch."""
        return gt, predicted

    @abstractmethod
    def joined(
        self, gt: Sequence[GroundTruth], runs: Sequence[list[Predicted] | AsGiven], about: About
    ) -> Joined:
        """Join the batches of the ground truth, and those of each run."""

    @abstractmethod
    def save(self, dataset: Dataset, folder: Path) -> list[str]:
        """Write the dataset into a folder, and return the arguments that open it in the window."""


def class_names_in(classes: Any) -> dict[int, str]:
    """Return names by class id, from a list of names, a mapping or a file."""
    if classes is None:
        return {}
    if isinstance(classes, str | os.PathLike):
        from ilsvrc_core.formats.mask_folders.class_list import read_class_list

        listed = enumerate(read_class_list(on_disk(Path(classes))))
        return {at if each.value is None else each.value: each.name for at, each in listed}
    try:
        if not isinstance(classes, Mapping):
            return dict(enumerate(map(str, as_array("classes", list(classes)).tolist())))
        if all(isinstance(key, str) and not key.isdecimal() for key in classes):
            return {int(id_): name for name, id_ in classes.items()}
        return {int(id_): str(name) for id_, name in classes.items()}
    except (TypeError, ValueError) as error:
        raise InspectorError(
            "classes must be a list of names, or a mapping from class ids to names."
        ) from error
