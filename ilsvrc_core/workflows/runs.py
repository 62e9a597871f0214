"""Many entries, taken one at a time, so that memory does not grow with their rows."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ilsvrc_core.datasets.dataset import Dataset, is_same_list
from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import leading
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import AnyTask
from ilsvrc_core.workflows.evaluation import Evaluation

Kept = TypeVar("Kept")

_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".npy", ".npz", ".gz", ".zip")


@dataclass(frozen=True, eq=False, kw_only=True)
class RunIdentity:
    """What decides whether an entry can be set beside others."""

    path: Path
    task: AnyTask
    dataset: Dataset
    agrees_with_gt: bool


Member = TypeVar("Member", bound=RunIdentity)


def identity_fields(evaluation: Evaluation) -> dict[str, Any]:
    """Those of an `RunIdentity`, as keywords for one of its subclasses."""
    return {
        "path": evaluation.path,
        "task": evaluation.task_definition,
        "dataset": evaluation.dataset,
        "agrees_with_gt": evaluation.diagnosis.evidence.agrees_with_gt,
    }


class FailedRun(NamedTuple):
    """A file that cannot take part, and why."""

    path: Path
    error: InspectorError

    def to_json(self) -> dict[str, str]:
        """The file and its error."""
        return {"file": str(self.path), "error": str(self.error)}


def runs_in(path: Path) -> list[Path]:
    """The submissions in a folder of checkpoints or its subfolders, in natural order.

    A file, or a folder that mostly holds masks, is one entry itself.
    """
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    mask_count = 0
    for folder in on_disk(path).walk(lambda name: not name.startswith("."), depth=3):
        mask_count += sum(map(is_mask_file, folder.files))
        names = [e for e in folder.files if e.lower().endswith(_SUFFIXES) and not e.startswith(".")]
        found += [Path(str(folder / name)) for name in names]
    if mask_count >= len(found):
        return [path]
    return sorted(found, key=lambda each: natural_order(str(each)))


def keep_of_each(paths: Sequence[Path], keep: Callable[[Path], Kept]) -> list[Kept | FailedRun]:
    """`keep` evaluates a file and takes what is wanted of it. Its rows are then let go."""
    kept: list[Kept | FailedRun] = []
    for number, path in enumerate(paths, 1):
        try:
            with leading(when(len(paths) > 1, f"Entry {number} of {len(paths)}: ")):
                kept.append(keep(path))
        except InspectorError as error:
            # Its traceback would hold on to the rows.
            error.__cause__ = error.__context__ = None
            kept.append(FailedRun(path, error.with_traceback(None)))
        # Results hold their arrays in cycles.
        gc.collect()
    return kept


def mark_incomparable_as_failed(
    runs: Sequence[Member | FailedRun], usual: Member | None = None
) -> list[Member | FailedRun]:
    """Those of another task or other images than the `usual` entry cannot take part.

    By default that is like most of those that get something right, so that logs cannot outvote.
    """
    good = [each for each in runs if not isinstance(each, FailedRun)]
    names = distinct_names([each.path for each in runs])

    def are_alike(one: Member, other: Member) -> bool:
        return one.task.name == other.task.name and is_same_list(one.dataset, other.dataset)

    def votes(one: Member) -> tuple[int, int]:
        alike = [each for each in good if are_alike(one, each)]
        return sum(each.agrees_with_gt for each in alike), len(alike)

    usual = max(good, key=votes, default=None) if usual is None else usual

    def checked(run: Member | FailedRun, name: str) -> Member | FailedRun:
        if usual is None or isinstance(run, FailedRun) or are_alike(run, usual):
            return run
        other = names[runs.index(usual)]
        if run.task.name == usual.task.name:
            why = f"{name} and {other} are for different images."
        else:
            why = f"{name} is a {run.task.name} file, but {other} is {usual.task.name}."
        return FailedRun(run.path, InspectorError(why))

    return list(map(checked, runs, names))


def without_failed(kept: Sequence[Kept | FailedRun]) -> tuple[list[Kept], list[FailedRun]]:
    """The good entries and the bad. If none is good, this raises the first error."""
    bad = [each for each in kept if isinstance(each, FailedRun)]
    if len(bad) == len(kept):
        raise bad[0].error
    return [each for each in kept if not isinstance(each, FailedRun)], bad
