"""What the commands share: evaluating their predictions, and the `Answer` that they return."""

import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ilsvrc_core.analysis.table import Table
from ilsvrc_core.cli.arguments import SHARED_OPTIONS, columns_of_each
from ilsvrc_core.cli.terminal import printable
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.exports.tables import TABLE_FORMATS
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import check_outside, check_target
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.runs import runs_in


@dataclass(frozen=True)
class Answer:
    """A command's result, which can be printed as JSON, as text, or as tables alone."""

    document: Callable[[], dict[str, Any]]
    show: Callable[[], None]
    ready: bool = True
    failure: str = ""
    """Why the command could do only part of its work."""
    tables: Callable[[], Sequence[Table]] = list
    """Returns the tables that `--format` prints."""
    left_out: Sequence[str] = ()
    """What is missing from `tables` and why, such as a run that could not be read."""

    def print_tables(self, format_name: str) -> None:
        """Print the tables that have rows, and say on standard error what they lack."""
        for each in self.left_out:
            print(printable(f"Left out: {each}"), file=sys.stderr)
        render = TABLE_FORMATS[format_name].render
        text = "\n".join(render(table) for table in self.tables() if table.rows)
        print(text.replace("\r\n", "\n"), end="")


def settle_dataset(options: Namespace, *, takes_several: bool) -> None:
    """Move the first path to `options.prediction_paths` if it is a run and not a dataset."""
    first, others = options.dataset_root, options.prediction_paths
    if others and not (takes_several and first.is_file()):
        return
    from ilsvrc_core.workflows.tables import stands_for_itself

    if not others or stands_for_itself(first, next(iter(options.columns), ""), others):
        options.dataset_root, options.prediction_paths = None, [first, *others]


def open_dataset(options: Namespace) -> DatasetRoot:
    """Open the dataset that the options name, or else the one in the predictions' own table."""
    if options.dataset_root:
        return open_devkit(
            options.dataset_root, options.data, classes=options.classes, ignore=options.ignore
        )
    from ilsvrc_core.workflows.tables import own_dataset

    return own_dataset(options.prediction_paths, columns_of_each(options), options.data)


def expand_folders(options: Namespace) -> list[Path]:
    """Replace each folder in `options.prediction_paths` with its runs, and return the paths.

    The options are changed in place, so that `evaluator` protects those files from overwriting.
    """
    options.prediction_paths = [each for path in options.prediction_paths for each in runs_in(path)]
    return options.prediction_paths


def evaluator(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> Callable[[Path], Evaluation]:
    """Return a function that evaluates a file. It is used like that of `run_opener`."""
    opener_of = run_opener(options, output, folder)
    return lambda path: opener_of(path)()


def run_opener(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> Callable[[Path], Callable[[], Evaluation]]:
    """Open the dataset, check the output paths, and return what gives each file's evaluator.

    `output` is a file and `folder` is a folder that the command is going to write.
    Call the returned function once for each of `options.prediction_paths`, in their order.
    """
    dataset_root = open_dataset(options)
    like, notes = getattr(options, "like", None), getattr(options, "notes", None)
    companions = (
        like,
        notes,
        options.names,
        options.scores,
        options.only,
        options.slices,
        options.classes,
    )
    inputs = [*options.prediction_paths, *(each for each in companions if isinstance(each, Path))]
    if options.scores and len(options.prediction_paths) > 1:
        raise InspectorError("--scores belongs to one array of labels. Give one predictions file.")
    # Check the paths before evaluating, so that the user does not wait only to get an error.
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
    return lambda path: partial(
        evaluate, dataset_root, path, like=like, columns=next(columns), **shared
    )


def one_evaluation(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> Evaluation:
    """Evaluate a command's only predictions file. The parameters are those of `evaluator`."""
    return evaluator(options, output, folder)(options.prediction_paths[0])
