"""Telling a submission's task and split from the bulk of its content."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilsvrc_core.checks.findings import Finding
from ilsvrc_core.checks.guess_rows import GuessColumns
from ilsvrc_core.checks.mask_files import require_masks
from ilsvrc_core.columns import NONE, Array, share
from ilsvrc_core.devkits.dataset import SPLITS, Dataset, Kind, Split
from ilsvrc_core.devkits.devkit import Devkit
from ilsvrc_core.errors import (
    AmbiguousTaskError,
    InspectorError,
    MissingTruthError,
    UnreadableError,
)
from ilsvrc_core.formats.archives import archive_type, open_entry
from ilsvrc_core.formats.arranging import arranged
from ilsvrc_core.formats.coco import is_json, read_coco_results
from ilsvrc_core.formats.fields import BOX_ROW_WIDTHS
from ilsvrc_core.formats.store import Entry
from ilsvrc_core.formats.table import Table, read_table
from ilsvrc_core.metrics.matching import pair_keys
from ilsvrc_core.tasks import CLS, DET, LOC, PARSING, TASKS, TRACK, VID
from ilsvrc_core.tasks.labels_or_boxes import MORE_THAN_LABELS, guess_tasks, share_in_order
from ilsvrc_core.tasks.task import Task
from ilsvrc_core.wording import listed

Source = Table | Entry

_BULK = 0.9
_SAYS_TEST = re.compile(r"(^|[_/])test[_/]\d")


class Choice(NamedTuple):
    task: Task
    dataset: Dataset
    doubts: list[Finding]
    """To be reported only if the file turns out to have errors."""


def open_submission(path: Path) -> Source:
    if path.is_dir() or archive_type(path):
        try:
            top = open_entry(path)
        except InspectorError as error:
            raise (
                UnreadableError(str(error)) if type(error) is InspectorError else error
            ) from None
        require_masks(top)
        return top
    table = read_coco_results(path) if is_json(path) else arranged(read_table(path))
    if _is_prose(table):
        raise UnreadableError(f"{path} is not a submission: its lines hold neither ids nor names.")
    return table


def _is_prose(table: Table) -> bool:
    columns = range(max(min(table.usual_width, 3), 1))
    if not all(table.is_mostly_words(column) for column in columns):
        return False
    words = table.words_in(0)
    is_ragged = share(table.width == table.usual_width) < 0.5
    return (
        is_ragged
        and words is not None
        and not any(word[-1].isdigit() or "." in word[1:-1] for word in words.sample())
    )


def choose(source: Source, devkit: Devkit, task_name: str | None, split: Split | None) -> Choice:
    asked = next((each for each in TASKS if each.name == task_name), None)
    if (task_name and not asked) or split not in (None, *SPLITS):
        tasks = listed([each.name for each in TASKS], "or")
        raise InspectorError(f"The task is one of {tasks}, and the split val or test.")
    fitting = _tasks_that_fit(source, devkit)
    if split:
        fitting = [each for each in fitting if (each.kind, split) in devkit.datasets] or fitting
    if not asked and len(fitting) > 1:
        names = tuple(each.name for each in fitting)
        options = listed([f"--task {name}" for name in names], "or")
        raise AmbiguousTaskError(f"The content fits {listed(names)} alike. Give {options}.", names)
    task, doubts = asked or fitting[0], []
    looks_like = f"The submission looks like {fitting[0].title.lower()} ({fitting[0].name})"
    if (task is PARSING) != isinstance(source, Entry):
        raise InspectorError(f"{looks_like}, and cannot be read as {task.name}.")
    splits = [split for kind, split in devkit.datasets if kind is task.kind]
    if not splits or (task is LOC and not devkit.dataset(task.kind, splits[0]).has_boxes):
        lacking = f"{devkit.path} has no {task.title.lower()} task"
        raise InspectorError(f"{lacking}." if asked else f"{looks_like}, but {lacking}.")
    if task not in fitting and (task, fitting[0]) != (VID, TRACK):
        doubts.append(Finding("wrong-task", f"{looks_like}, not {task.name}."))

    likely = _likely_split(source, task, devkit) if "val" in splits else "test"
    if likely not in splits and not split:
        message = (
            "The submission goes far beyond the validation list. It is for the test split, whose "
            "list this devkit lacks, or for a later release with longer lists."
        )
        return Choice(
            task, devkit.dataset(task.kind, "val"), [*doubts, Finding("wrong-split", message)]
        )
    # Low indices fit the test list as well as the validation list.
    if (
        split
        and split != likely
        and (likely == "test" or not isinstance(source, Table) or task.kind is Kind.LABELLED)
    ):
        doubts.append(
            Finding("wrong-split", f"The submission fits the {likely} split, not {split}.")
        )
    return Choice(task, devkit.dataset(task.kind, split or likely), doubts)


def _some(devkit: Devkit, kind: Kind) -> Dataset | None:
    return devkit.datasets.get((kind, "val")) or devkit.datasets.get((kind, "test"))


def _sampled(table: Table, column: int) -> Array:
    rows = table.sample_rows
    values = table.column(column)[rows][table.width[rows] > column]
    return values[np.isfinite(values)]


def _tasks_that_fit(source: Source, devkit: Devkit) -> list[Task]:
    if isinstance(source, Entry):
        return [PARSING]
    labelled = _some(devkit, Kind.LABELLED)
    if labelled is None:
        width = source.usual_width
        is_guesses = width % 5 in (0, 1) and width != 6
        return [CLS if width < 7 else LOC] if is_guesses else _box_tasks(source, devkit)
    layout = GuessColumns.of(source, labelled.classes)
    if _has_box_rows(source, layout, devkit, labelled):
        return _box_tasks(source, devkit)
    return guess_tasks(layout, labelled)


def _has_box_rows(table: Table, layout: GuessColumns, devkit: Devkit, labelled: Dataset) -> bool:
    width = table.usual_width
    if width in (6, 9):
        # With a field too few or too many, an index still shows by outgrowing the class ids.
        return share(_sampled(table, 0) > 1.01 * len(labelled.classes)) > 0.5
    if width not in BOX_ROW_WIDTHS:
        return False
    if not any(_some(devkit, kind) for kind in (Kind.OBJECTS, Kind.VIDEO)):
        return not layout.is_named and layout.probabilities > 0
    # Whole numbers that make no boxes, on as many lines as there are images, are too many labels.
    return bool(
        layout.probabilities
        or share_in_order(table, width - 4) > MORE_THAN_LABELS
        or len(table) != len(labelled.images)
    )


def _box_tasks(table: Table, devkit: Devkit) -> list[Task]:
    objects, video = (_some(devkit, kind) for kind in (Kind.OBJECTS, Kind.VIDEO))
    third = _sampled(table, 2)
    if table.usual_width == 8 and (share(third % 1 == 0) > 0.5 or not objects):
        return [VID if share(third == -1) >= 0.5 else TRACK]
    if not objects or not video:
        return [VID if video else DET]
    if table.is_mostly_words(0) and (names := table.words_in(0)):
        return [DET if _share_listed(names.sample(), video) < 0.5 else VID]
    index, label = _sampled(table, 0), _sampled(table, 1)
    longest = devkit.datasets.get((Kind.OBJECTS, "test"), objects)
    if _exceeds(index, objects.images.indices.max()) and _exceeds(
        index, longest.images.indices.max()
    ):
        return [VID]
    if _exceeds(label, len(video.classes)) or table.from_coco or not len(label):
        return [DET]
    return _by_agreement(table, objects, video)


def _share_listed(names: list[str], dataset: Dataset) -> float:
    return share(~np.isnan([dataset.images.index_of(name) for name in names]))


def _exceeds(values: Array, most: int) -> bool:
    """Whether more than stray rows lie beyond a range."""
    beyond = int((values > most).sum())
    return beyond > (1 - _BULK) * len(values) and (beyond > 1 or len(values) == 1)


def _by_agreement(table: Table, objects: Dataset, video: Dataset) -> list[Task]:
    """Where the ranges fit both, the classes may be those of one truth."""
    rows = table.sample_rows
    index, label = table.column(0)[rows], table.column(1)[rows]
    usable = (label >= 1) & (label <= len(objects.classes))
    rates = []
    for dataset in (objects, video):
        try:
            truth = dataset.boxes
        except MissingTruthError:
            rates.append(0.0)
            continue
        image = dataset.images.positions(index[usable])
        keys = pair_keys(image, label[usable].astype(np.intp) - 1, len(objects.classes))
        rates.append(
            share(
                np.isin(keys, pair_keys(truth.image, truth.label, len(objects.classes)))
                & (image != NONE)
            )
        )
    if max(rates) > 0.3 and max(rates) > 1.6 * min(rates):
        return [DET if rates[0] > rates[1] else VID]
    # A detector of many classes would hardly keep to just the first few.
    uses_all = len(np.unique(label[usable])) > 0.8 * len(video.classes) and len(rows) > 500
    return [VID] if uses_all and len(objects.classes) > 2 * len(video.classes) else [DET, VID]


def _likely_split(source: Source, task: Task, devkit: Devkit) -> Split:
    val = devkit.dataset(task.kind, "val")
    if isinstance(source, Entry):
        return _split_of_names(require_masks(source)[:500], val, devkit)
    words = source.words_in(0)
    if task.kind is Kind.LABELLED:
        is_named = GuessColumns.of(source, val.classes).is_named
        is_long = len(source) > len(val.images) / _BULK + 2
    else:
        is_named = source.is_mostly_words(0)
        is_long = _exceeds(_sampled(source, 0), val.images.indices.max() + 1)
    if words and is_named:
        return _split_of_names(words.sample(), val, devkit)
    return "test" if is_long else "val"


def _split_of_names(names: list[str], val: Dataset, devkit: Devkit) -> Split:
    # MiniPlaces tells its splits apart only by their folders.
    says_test = np.mean([bool(_SAYS_TEST.search(name)) for name in names]) > 0.5
    in_val = _share_listed(names, val) > 0.5
    if in_val and not says_test:
        return "val"
    test = devkit.datasets.get((val.kind, "test"))
    return (
        "test"
        if (test and _share_listed(names, test) > 0.5) or (says_test and not in_val)
        else "val"
    )
