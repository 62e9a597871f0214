"""What the commands share: opening their submissions, and the form of their answers."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilsvrc_core.cli.arguments import SHARED_OPTIONS, columns_of_each
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import check_outside, check_target
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.runs import runs_in


@dataclass(frozen=True)
class Answer:
    """What a command has to say: as a JSON document, or shown in the terminal."""

    document: Callable[[], dict[str, Any]]
    show: Callable[[], None]
    ready: bool = True
    failure: str = ""
    """Why the command could do only part of its work."""


def expand_folders(options: Namespace) -> list[Path]:
    """Put each folder's checkpoints in its place in the options, where `evaluator` guards them."""
    options.prediction_paths = [each for path in options.prediction_paths for each in runs_in(path)]
    return options.prediction_paths


def evaluator(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> Callable[[Path], Evaluation]:
    """Open the devkit, check where the command will write, and give what evaluates a file.

    That is to be called once for each submission, in their order.
    """
    dataset_root = open_devkit(options.dataset_root, options.data)
    like, notes = getattr(options, "like", None), getattr(options, "notes", None)
    companions = like, notes, options.names, options.scores, options.only, options.slices
    inputs = [*options.prediction_paths, *(each for each in companions if isinstance(each, Path))]
    if options.scores and len(options.prediction_paths) > 1:
        raise InspectorError("--scores belongs to one array of labels, so give one submission.")
    # Before the work, so that nobody waits for a refusal.
    if notes and not notes.is_file():
        raise InspectorError(f"{notes} does not exist.")
    if output:
        from ilsvrc_core.workflows.review import Notebook

        inputs.append(Notebook().path)
        check_target(output, force=options.force, inputs=[*inputs, *dataset_root.inputs(output)])
    if folder:
        check_outside(folder, [*inputs, *dataset_root.inputs(folder)])
    shared = {key: getattr(options, key) for key in SHARED_OPTIONS}
    # One table may be given twice, for two of its columns.
    columns = iter(columns_of_each(options))
    return lambda path: evaluate(dataset_root, path, like=like, columns=next(columns), **shared)


def one_evaluation(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> Evaluation:
    """That of a command's only submission."""
    return evaluator(options, output, folder)(options.prediction_paths[0])
