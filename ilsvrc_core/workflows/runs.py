"""Evaluates many runs one at a time, so that only one run's predictions are in memory."""

import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ilsvrc_core.datasets.dataset import Dataset, is_same_list
from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.store import Entry
from ilsvrc_core.predictions.label_folders import find_label_folder, results_file_in
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.predictions.sequence_folders import is_tracker_folder
from ilsvrc_core.support import limits
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import leading
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.tasks.base import AnyTask
from ilsvrc_core.workflows.evaluation import Evaluation

Kept = TypeVar("Kept")

RUN_SUFFIXES = (
    *(".txt", ".csv", ".tsv", ".json", ".jsonl", ".gz", ".zip"),
    *(".npy", ".npz", ".parquet", ".safetensors"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class RunIdentity:
    """The properties of a run that decide whether it can be compared with others."""

    path: Path
    task: AnyTask
    dataset: Dataset
    agrees_with_gt: bool
    ignored_classes: tuple[str, ...]


Member = TypeVar("Member", bound=RunIdentity)


def identity_fields(evaluation: Evaluation) -> dict[str, Any]:
    """Return an evaluation's `RunIdentity` fields, as keyword arguments for a subclass."""
    return {
        "path": evaluation.path,
        "task": evaluation.task_definition,
        "dataset": evaluation.dataset,
        "agrees_with_gt": evaluation.diagnosis.evidence.agrees_with_gt,
        "ignored_classes": evaluation.result.ignored_classes,
    }


class FailedRun(NamedTuple):
    """A run that could not be evaluated or compared, with the error."""

    path: Path
    error: InspectorError

    def to_json(self) -> dict[str, str]:
        """Return the run's path and error message, for JSON."""
        return {"file": str(self.path), "error": str(self.error)}


def runs_in(path: Path) -> list[Path]:
    """Return the predictions in a folder and its subfolders, in natural order.

    A file is one run. So is a folder of masks, or of a text file for each image, class or sequence.
    """
    if not path.is_dir():
        return [path]
    top = on_disk(path)
    found: list[Entry] = []
    mask_count = 0

    def search(folder: Entry, depth: int) -> None:
        nonlocal mask_count
        if is_tracker_folder(folder):
            found.append(folder)
            return
        labels, has_results = find_label_folder(folder), bool(results_file_in(folder))
        names = [each for each in folder.visible_files if each.lower().endswith(RUN_SUFFIXES)]
        if labels:
            found.append(folder)
            names = [each for each in names if not each.endswith(".txt")]
        # Ultralytics also saves plots, its table of metrics, and the same predictions as labels.
        found.extend(folder / each for each in names if not _is_table_of_metrics(folder / each))
        if labels:
            return
        mask_count += 0 if has_results else sum(map(is_mask_file, folder.files))
        for child in folder.folders if depth else ():
            if not (has_results and child.name == "labels"):
                search(child, depth - 1)

    search(top, depth=3)
    has_only_masks = mask_count >= len(found) and all(each.is_file for each in found)
    if has_only_masks or found in ([top], [top / results_file_in(top)]):
        return [path]
    return [Path(each) for each in sorted(map(str, found), key=natural_order)]


def _is_table_of_metrics(file: Entry) -> bool:
    with suppress(InspectorError):
        return b"mAP50" in file.read(limits.TEXT_BYTES, 300)
    return False


def keep_of_each(paths: Sequence[Path], keep: Callable[[Path], Kept]) -> list[Kept | FailedRun]:
    """Call `keep` on each path, and return its results, with a `FailedRun` for each error.

    `keep` evaluates a file and returns only what is needed. The predictions are then freed.
    """
    kept: list[Kept | FailedRun] = []
    for number, path in enumerate(paths, 1):
        try:
            with leading(when(len(paths) > 1, f"Run {number} of {len(paths)}: ")):
                kept.append(keep(path))
        except InspectorError as error:
            # The error's traceback would hold on to the rows.
            error.__cause__ = error.__context__ = None
            kept.append(FailedRun(path, error.with_traceback(None)))
        # Results have reference cycles, which keep their arrays alive until a collection.
        gc.collect()
    return kept


def mark_incomparable_as_failed(
    runs: Sequence[Member | FailedRun], usual: Member | None = None
) -> list[Member | FailedRun]:
    """Replace each run whose task or images differ from the `usual` run's with a `FailedRun`.

    By default `usual` is from the group with the most runs that agree with the ground truth, so
    that stray files, such as logs, cannot outvote real predictions.
    """
    good = [each for each in runs if not isinstance(each, FailedRun)]
    names = distinct_names([each.path for each in runs])

    def are_alike(one: Member, other: Member) -> bool:
        is_same_task = (one.task.name, one.ignored_classes) == (
            other.task.name,
            other.ignored_classes,
        )
        is_same_gt = one.dataset.gt_name == other.dataset.gt_name
        return is_same_task and is_same_gt and is_same_list(one.dataset, other.dataset)

    def votes(one: Member) -> tuple[int, int]:
        alike = [each for each in good if are_alike(one, each)]
        return sum(each.agrees_with_gt for each in alike), len(alike)

    usual = max(good, key=votes, default=None) if usual is None else usual

    def checked(run: Member | FailedRun, name: str) -> Member | FailedRun:
        if usual is None or isinstance(run, FailedRun) or are_alike(run, usual):
            return run
        other = names[runs.index(usual)]
        if differing := sorted(set(run.ignored_classes) ^ set(usual.ignored_classes)):
            why = (
                f"Only one of {name} and {other} is scored on {listed(differing)}. "
                "Use --ignore to score both on the same pixels."
            )
        elif (
            run.dataset.gt_name != usual.dataset.gt_name
            and run.dataset.split == usual.dataset.split
        ):
            why = (
                f"{name} fits {run.dataset.gt_name}, but {other} fits {usual.dataset.gt_name}. "
                "Use --truth to score both against one."
            )
        elif _differ_in_length(run.dataset, usual.dataset):
            why = (
                f"{name} and {other} end at different frames of a sequence whose length is not "
                "known. Add a seqinfo.ini with its seqLength to each sequence's folder."
            )
        elif run.task.name == usual.task.name:
            why = f"{name} and {other} are for different images."
        else:
            why = f"{name} is for the {run.task.name} task, but {other} is for {usual.task.name}."
        return FailedRun(run.path, InspectorError(why))

    return list(map(checked, runs, names))


def _differ_in_length(one: Dataset, other: Dataset) -> bool:
    """Whether two unequal lists of frames are of one split, which a tracker's rows extended."""
    is_one_split = one.kind == other.kind == MOT_SEQUENCES and one.split == other.split
    return is_one_split and not (one.knows_video_lengths and other.knows_video_lengths)


def without_failed(kept: Sequence[Kept | FailedRun]) -> tuple[list[Kept], list[FailedRun]]:
    """Return the successful runs and the failed ones. If all failed, raise the first error."""
    bad = [each for each in kept if isinstance(each, FailedRun)]
    if len(bad) == len(kept):
        raise bad[0].error
    return [each for each in kept if not isinstance(each, FailedRun)], bad
