"""Tells the kind of some ground truth, and collects batches of it with their predictions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.archives import open_entry
from ilsvrc_core.formats.in_memory import NAME
from ilsvrc_core.formats.opening import as_data_paths
from ilsvrc_core.library.memory.boxes import BoxesInMemory, CocoDictionary
from ilsvrc_core.library.memory.kind import About, AsGiven, MemoryKind, class_names_in
from ilsvrc_core.library.memory.labels import LabelsInMemory
from ilsvrc_core.library.memory.masks import MasksInMemory
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.predictions.companions import Names, read_names
from ilsvrc_core.support.errors import InspectorError

_ABOUT_GT = "names", "classes", "ignore", "data"
"""The keywords of `evaluate` that describe ground truth in memory, and are used up by it."""


def kind_of(gt: Any, task: str | None) -> MemoryKind[Any, Any]:
    """Return the reader for a batch of ground truth, or raise InspectorError."""
    if isinstance(document := getattr(gt, "dataset", gt), Mapping) and "categories" in document:
        return CocoDictionary(task)
    shape = getattr(gt, "shape", None)
    if isinstance(gt, list | tuple) and gt and isinstance(gt[0], Mapping):
        return BoxesInMemory(task)
    if isinstance(gt, list | tuple | range) and len(gt):
        shape = len(gt), *as_array("The ground truth", gt[0]).shape
    if shape is None or not len(shape) or hasattr(gt, "columns"):
        raise InspectorError(
            "The ground truth must be a path, an array of labels, an array of masks, a COCO "
            f"dictionary, or a list with a mapping of boxes and labels for each image. This is "
            f"{'an empty' if isinstance(gt, list | tuple) else 'of type'} {type(gt).__name__}."
        )
    is_ragged = getattr(gt, "dtype", None) == np.dtype(object) and np.ndim(next(iter(gt), 0)) > 1
    return MasksInMemory(task) if len(shape) > 2 or is_ragged else LabelsInMemory(task)


@dataclass
class Batches:
    """Ground truth of one kind, and the predictions of each of some runs, batch by batch."""

    kind: MemoryKind[Any, Any]
    runs: list[Any]
    """For each run, a list of its batches, or else `AsGiven`."""
    gt: list[Any] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)

    @classmethod
    def of(cls, gt: Any, runs: Sequence[Any], names: Names | None, task: str | None) -> "Batches":
        """Read one batch."""
        kind = kind_of(gt, task)
        own, count = kind.read_gt(gt)
        if not count:
            raise InspectorError("The ground truth has no images.")
        if names is not None and not isinstance(names, str | os.PathLike):
            names = [str(each) if isinstance(each, os.PathLike) else each for each in names]
        batch = cls(kind, [], [own], [None] * count if names is None else [*read_names(names)])
        _require_count("names", len(batch.names), count)
        for given in runs:
            if (read := kind.read_predictions(given)) is None:
                batch.runs.append(AsGiven(given))
            else:
                _require_count("predictions", read[1], count)
                batch.runs.append([read[0]])
        return batch

    def extend(self, other: "Batches") -> None:
        """Add the batches of `other`."""
        if (self.kind.noun, self.kind.task) != (other.kind.noun, other.kind.task):
            raise InspectorError(
                f"Batches of {other.kind.noun} cannot be added to batches of {self.kind.noun}, "
                "and all need the same task."
            )
        self.gt += other.gt
        self.names += other.names
        for own, theirs in zip(self.runs, other.runs, strict=True):
            own.extend(theirs)

    def opened(self, options: Mapping[str, Any]) -> tuple[DatasetRoot, list[Any], dict[str, Any]]:
        """Return the dataset, each run's predictions, and the keywords left for `evaluate`."""
        for key in (each for each in self.kind.unused_keywords if options.get(each) is not None):
            raise InspectorError(f"The keyword {key} does not apply to {self.kind.noun}.")
        ignore: Any = options.get("ignore")
        ignored = ignore.split(",") if isinstance(ignore, str) else np.ravel(ignore).tolist()
        data = as_data_paths(options.get("data", ()))
        about = About(
            [f"image_{at}" if name is None else name for at, name in enumerate(self.names)],
            class_names_in(options.get("classes")),
            [str(each).strip() for each in ignored if each is not None],
            Sources([], list(map(open_entry, data))),
        )
        dataset, runs, task = self.kind.joined(self.gt, self.runs, about)
        root = DatasetRoot("ground truth in memory", Path(NAME), data, [dataset], Path(NAME))
        left = {key: value for key, value in options.items() if key not in _ABOUT_GT}
        # A loop logs the metrics unread, so they are never those of converted predictions.
        is_plain = not any(isinstance(each, AsGiven) for each in self.runs)
        left.setdefault("as_written", is_plain and not left.get("assume"))
        return root, runs, left | {"task": task}


def _require_count(what: str, count: int, expected: int) -> None:
    if count != expected:
        raise InspectorError(
            f"The ground truth has {expected:,} images, but the {what} are for {count:,}."
        )
