"""One label for each image, and a classifier's labels or scores."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import Classes, distinct_class_names
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS
from ilsvrc_core.exports.tables import csv_line
from ilsvrc_core.files.npy import is_numpy, open_numpy, row_blocks
from ilsvrc_core.formats.in_memory import DatasetInMemory, images_from_zero
from ilsvrc_core.formats.label_tables.labels import Labels
from ilsvrc_core.formats.label_tables.predictions import classes_of_run
from ilsvrc_core.library.memory.kind import ARGUMENT_ORDER, About, AsGiven, Joined, MemoryKind
from ilsvrc_core.metrics.top_scores import TopScores, top_scores
from ilsvrc_core.predictions.arrays import PlainArrays
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.wording import counted


class _Ranked(NamedTuple):
    """What is kept of the scores for each class."""

    top: TopScores
    class_count: int


_Predicted = Array | _Ranked
"""An array is (images, k) labels, or (images, 1) scores for the second of two classes."""


def as_labels(what: str, given: Array) -> Array:
    """Return a copy of labels as int64 or as text."""
    if given.dtype.kind in "OUS":
        items = given.ravel().tolist()
        if all(isinstance(each, str | bytes) for each in items):
            texts = [e.decode(errors="replace") if isinstance(e, bytes) else e for e in items]
            return np.array(texts, str).reshape(given.shape)
        given = (
            as_array(what, items).reshape(given.shape) if all(map(np.isscalar, items)) else given
        )
    if given.dtype.kind not in "biuf" or (given.dtype.kind == "f" and (given % 1 != 0).any()):
        raise InspectorError(
            f"{what} must be whole numbers or names, and none may be missing. {ARGUMENT_ORDER}"
        )
    return given.astype(np.int64)


class LabelsInMemory(MemoryKind[Array, _Predicted]):
    """The ground truth is (images,) class ids or names, or one-hot (images, classes)."""

    noun = "labels"

    def read_gt(self, given: Any) -> tuple[Array, int]:
        labels = as_labels("The ground-truth labels", as_array("The ground truth", given))
        if labels.ndim == 2 and labels.shape[1] > 1:
            is_one_hot = np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
            if not is_one_hot:
                raise InspectorError(
                    f"The ground truth has the shape {labels.shape}. Each image needs exactly one "
                    "label. Masks need the shape (images, height, width)."
                )
            labels = labels.argmax(axis=1)
        return labels.ravel(), len(labels)

    def read_predictions(self, given: Any) -> tuple[_Predicted, int] | None:
        if isinstance(given, str | os.PathLike):
            given = open_numpy(Path(given)) if is_numpy(Path(given)) else {}
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            return None
        array = as_array("The predictions", given)
        if not array.ndim or array.size != len(array) * max(array.shape[1:], default=1):
            raise InspectorError(
                f"The predictions have the shape {array.shape}. For labels they must be (images,) "
                "labels, (images, k) labels or (images, classes) scores."
            )
        array = array.reshape(len(array), max(array.shape[1:], default=1))
        if _are_whole_scores(array):
            array = array.astype(np.float32)
        if array.dtype.kind != "f":
            return as_labels("The predicted labels", array), len(array)
        if array.shape[1] == 1:
            return array.astype(np.float64), len(array)
        blocks = list(row_blocks(array))
        parts = thread_map(top_scores, blocks) if len(blocks) > 1 else map(top_scores, blocks)
        return _Ranked(TopScores.joined(parts), array.shape[1]), len(array)

    def joined(
        self, gt: Sequence[Array], runs: Sequence[list[_Predicted] | AsGiven], about: About
    ) -> Joined:
        if len({each.dtype.kind for each in gt}) > 1:
            raise InspectorError("Some ground-truth labels are names, and others are numbers.")
        labels = np.concatenate(gt)
        ids_named = (str(id_) for id_, name in about.class_names.items() if name in about.ignored)
        is_scored = _is_labelled(labels, [*about.ignored, *ids_named])
        if not is_scored.any():
            raise InspectorError("No image has a ground-truth label that is not ignored.")
        whole = [run if isinstance(run, AsGiven) else _joined_run(run) for run in runs]
        keys = _class_keys(labels[is_scored], whole, about.class_names)
        classes = _classes_of(keys, about.class_names)
        everything = images_from_zero(about.names)
        rows = np.flatnonzero(is_scored)
        names, image_keys = (
            [e[row] for row in rows.tolist()] for e in (everything.names, everything.keys)
        )
        images = ImageList(names, image_keys, rows)
        position = {key: at for at, key in enumerate(keys)}
        parts = {GT_LABELS: np.array([position[e] for e in labels[rows].tolist()], np.int32)}
        dataset = DatasetInMemory(LABELLED_IMAGES, images, classes, about.sources, parts)
        # With its suffix, a name such as 01.jpg is not mistaken for a number.
        written = [
            n if images.position_of(n) == at else image_keys[at] for at, n in enumerate(names)
        ]
        given = [
            run.predictions
            if isinstance(run, AsGiven)
            else PlainArrays(images=written, **_by_name(run, rows, keys, classes))
            for run in whole
        ]
        return Joined(dataset, given, "cls")

    def save(self, dataset: Dataset, folder: Path) -> list[str]:
        classes, labels = dataset.classes, dataset.load(GT_LABELS).tolist()
        rows = [(name, "val", at) for name, at in zip(dataset.images.keys, labels, strict=True)]
        # A table has only the classes of its rows, so another split lists them all.
        rows += [(f"class_{at}", "train", at) for at in range(len(classes))]
        lines = (csv_line([*row, classes.ids[at], classes.names[at]]) for *row, at in rows)
        write_text(folder / "labels.csv", "image,split,label,class_name\r\n" + "".join(lines))
        return [str(folder / "labels.csv"), "--split=val"]


def _are_whole_scores(array: Array) -> bool:
    """Whether (images, k) integers are one-hot or rounded scores. A ranking repeats no class."""
    if array.shape[1] < 2 or array.dtype.kind not in "biu" or array.min(initial=0) < 0:
        return False
    if array.dtype != bool and array.shape[1] == 2 and (array.sum(axis=1) == 1).all():
        raise InspectorError(
            "Predictions such as [0, 1] may be one-hot scores or a ranking of two classes. Give "
            "scores as floats, or one label for each image."
        )
    return array.dtype == bool or bool((np.diff(np.sort(array), axis=1) == 0).any())


def _is_labelled(labels: Array, ignored: Sequence[str]) -> Array:
    """A negative label marks an image without one, unless the two classes are -1 and 1."""
    is_kept = ~np.isin(labels.astype(str), ignored) if ignored else np.ones(len(labels), bool)
    if labels.dtype.kind == "U" or set(np.unique(labels).tolist()) == {-1, 1}:
        return is_kept
    return is_kept & (labels >= 0)


def _joined_run(parts: list[_Predicted]) -> _Predicted:
    def form(part: _Predicted) -> object:
        return part.class_count if isinstance(part, _Ranked) else (part.shape[1], part.dtype.kind)

    if len(set(map(form, parts))) > 1:
        raise InspectorError("The batches' predictions differ in their shape or their type.")
    if isinstance(first := parts[0], _Ranked):
        tops = (each.top for each in parts if isinstance(each, _Ranked))
        return _Ranked(TopScores.joined(tops), first.class_count)
    whole: Array = np.concatenate(parts)  # type: ignore[arg-type]
    if whole.dtype.kind != "f":
        return whole
    # One column of floats holds labels if they are all whole, as after `round()`.
    if (whole % 1 == 0).all():
        return whole.astype(np.int64)
    return _Ranked(top_scores(_of_both_classes(whole[:, 0])), 2)


def _class_keys(
    labels: Array, runs: Sequence[_Predicted | AsGiven], class_names: Mapping[int, str]
) -> list[Any]:
    """Return the classes, as the ground truth writes them, in the order of the score columns."""
    is_named, found = labels.dtype.kind == "U", set(np.unique(labels).tolist())
    listed: list[Any] = [class_names[id_] if is_named else id_ for id_ in sorted(class_names)]
    if listed and not found <= set(listed):
        raise InspectorError(f"The ground truth has {min(found - set(listed))!r}, but classes not.")
    if counts := {run.class_count for run in runs if isinstance(run, _Ranked)}:
        count, keys = max(counts), listed or sorted(found)
        if not (listed or is_named) and keys[0] >= 0 and keys[-1] < count:
            keys = list(range(count))
        if counts != {len(keys)}:
            raise InspectorError(
                f"The predictions have scores for {count} classes, but there are {len(keys)} "
                f"classes, from {keys[0]!r} to {keys[-1]!r}. Name each column's class in `classes`."
            )
        return keys
    for run in runs:
        if isinstance(run, AsGiven):
            of_gt = Labels("", list(map(str, labels.tolist())), {})
            known = (
                e for each in classes_of_run((run.predictions, None), of_gt) for e in each.of_row
            )
            found |= {each if is_named else int(each) for each in known}
        elif isinstance(run, np.ndarray) and (run.dtype.kind == "U") == is_named:
            found |= {each for each in np.unique(run).tolist() if is_named or each >= 0}
    return [*listed, *sorted(found - set(listed))] if is_named else sorted({*found, *listed})


def _classes_of(keys: Sequence[Any], class_names: Mapping[int, str]) -> Classes:
    are_ids = all(isinstance(each, int) and 0 <= each < 2**31 for each in keys)
    ids = np.array(keys) if are_ids else np.arange(len(keys))
    names = distinct_class_names([class_names.get(key, str(key)) for key in keys], ids)
    return Classes(names, names, ids)


def _of_both_classes(scores: Array) -> Array:
    """Return (images, 2) scores from the second class's probabilities, or else its logits."""
    are_probabilities = not ((scores < 0) | (scores > 1)).any()
    return np.column_stack([1 - scores if are_probabilities else 0 * scores, scores])


def _by_name(run: _Predicted, rows: Array, keys: Sequence[Any], classes: Classes) -> dict[str, Any]:
    """Return the rows of a run as named arrays, with class ids in place of columns and names."""
    if isinstance(run, _Ranked):
        top = run.top
        if len(broken := rows[np.isnan(top.lowest[rows]) | ~np.isfinite(top.highest[rows])]):
            raise InspectorError(
                f"The scores of {counted(len(broken), 'image')} have NaN or infinity. The first is "
                f"image {broken[0]}."
            )
        # In a file, equal scores for all classes are a placeholder. Here they are a tie.
        is_tie = (top.lowest == top.highest) & np.isfinite(top.lowest)
        scores = np.where(is_tie[:, None], 1 / run.class_count, top.probabilities)
        return {"labels": classes.ids[top.columns[rows]], "scores": scores[rows]}
    if (run.dtype.kind == "U") != isinstance(keys[0], str):
        return {"labels": run[rows]}
    id_of = dict(zip(keys, classes.ids.tolist(), strict=True))
    distinct, place = np.unique(run[rows], return_inverse=True)
    ids = np.array([id_of.get(each, each) for each in distinct.tolist()])
    return {"labels": ids[place].reshape(len(rows), -1)}
