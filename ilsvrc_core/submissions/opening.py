"""Telling a submission's source, and opening it."""

import os
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ilsvrc_core.formats.archives import archive_type
from ilsvrc_core.formats.npy import is_numpy, is_pickle, open_numpy, pickle_refusal
from ilsvrc_core.formats.text import TextFile
from ilsvrc_core.submissions.arranging import arranged, with_guesses_gathered
from ilsvrc_core.submissions.arrays import SHAPES_THAT_FIT
from ilsvrc_core.submissions.coco_results import is_coco, read_coco_results
from ilsvrc_core.submissions.companions import Names, with_names, with_scores
from ilsvrc_core.submissions.kaggle_columns import read_among_other_columns
from ilsvrc_core.submissions.mask_files import read_mask_files
from ilsvrc_core.submissions.model_output import from_model_output, from_table
from ilsvrc_core.submissions.output_files import TableStart, is_json, read_json, read_table
from ilsvrc_core.submissions.submission import Container, Origin, Submission
from ilsvrc_core.submissions.text_file import read_text_file
from ilsvrc_core.support.arrays import share
from ilsvrc_core.support.errors import InspectorError, LimitError, UnreadableError, reason

# What NumPy and Python raise for rows of mixed kinds and shapes.
_MISSHAPEN = (ValueError, TypeError, LookupError, RecursionError)

AnySubmission = Any
"""A path, or model output in memory: an array, a tensor, a data frame, a mapping or records."""


def open_submission(
    source: AnySubmission, names: Names | None = None, scores: Any = None
) -> Submission:
    """Read the columns of a submission. A file that is none at all raises UnreadableError.

    `names` are the images of its rows, and `scores` belong to its labels, if they are kept apart.
    """
    is_path = isinstance(source, str | PathLike)
    submission = _open_path(Path(source)) if is_path else _open_in_memory(source)
    submission = with_guesses_gathered(submission)
    if names is not None:
        submission = with_names(submission, names)
    return submission if scores is None else with_scores(submission, scores)


def _open_in_memory(content: Any) -> Submission:
    try:
        return from_model_output(content)
    except _MISSHAPEN as error:
        raise InspectorError(
            f"This is no model output: {reason(error)}. {SHAPES_THAT_FIT}"
        ) from error


def _open_path(path: Path) -> Submission:
    if is_pickle(path):
        raise pickle_refusal(path)
    if is_numpy(path):
        return _as_saved(from_model_output, open_numpy(path), path, "a NumPy file")
    # Unlike `Path.is_dir`, this does not raise for a name that is too long.
    if os.path.isdir(path) or archive_type(path):  # noqa: PTH112
        return read_mask_files(path)
    file = TextFile(path)
    head, _ = next(file.chunks(), (b"", 0))
    if is_json(path, head):
        if is_coco(head):
            return read_coco_results(file)
        return _as_saved(from_model_output, read_json(file), path, "JSON")
    start = TableStart.of(head)
    if (kaggle := read_among_other_columns(path, start)) is not None:
        return kaggle
    if start.needs_table_reader:
        return _as_saved(from_table, read_table(file, start), path, "a table")
    table = arranged(read_text_file(file))
    if _is_prose(table):
        raise UnreadableError(f"{path} is not a submission: its lines hold neither ids nor names.")
    return table


def _as_saved(
    arrange: Callable[[Any], Submission], content: Any, path: Path, saved_as: str
) -> Submission:
    """Model output from a file, whose name any complaint about its content then gives."""
    try:
        submission = arrange(content)
    except (LimitError, UnreadableError):
        raise
    except (InspectorError, *_MISSHAPEN) as error:
        raise UnreadableError(f"{path} cannot be read as model output: {reason(error)}.") from error
    saved = replace(submission.saved, container=Container("model-output", saved_as))
    return replace(submission, origin=Origin(path.name, path), saved=saved)


def _is_prose(table: Submission) -> bool:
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
