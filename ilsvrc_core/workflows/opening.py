"""Opens predictions in any format, using the dataset to infer what their columns contain."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from ilsvrc_core.benchmarks import BENCHMARKS, benchmark_named
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.delimited import DatasetLookups, is_number
from ilsvrc_core.files.headers import Hint, has_shape_columns, hint_of, image_fields
from ilsvrc_core.predictions.arrays import with_one_box_a_row
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.companions import Names, read_names, with_names, with_scores
from ilsvrc_core.predictions.opening import AnyPredictions, open_saved
from ilsvrc_core.predictions.question import question
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import ASK, ColumnsOption, Role, stated_roles
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.benchmark import Benchmark
from ilsvrc_core.workflows.choosing import best_fitting

_USUAL_NAMES = {Role.IMAGE: "image_name", Role.LABEL: "pred_label", Role.SCORE: "score"}
_RIVAL_HINTS = {Role.IMAGE: Hint.IMAGE, Role.LABEL: Hint.PREDICTION, Role.SCORE: Hint.SCORE}


def open_predictions(
    source: AnyPredictions,
    dataset_root: DatasetRoot,
    *,
    task_name: str | None = None,
    columns: ColumnsOption | None = None,
    names: Names | None = None,
    scores: Any = None,
) -> PredictionColumns:
    """Read predictions as columns in the official order.

    `columns` states the roles of a table's columns, such as "image=path,label=result".
    `names` gives each row's image, and `scores` each label's confidence, if stored separately.
    """
    for benchmark in (each for each in BENCHMARKS if dataset_root.splits(each.kind)):
        if open_all := benchmark.load_recogniser().open_all:
            if columns or names is not None or scores is not None:
                raise InspectorError(
                    "These predictions have fixed columns, so --columns, --names and --scores do "
                    "not apply."
                )
            return open_all(source, dataset_root)
    for benchmark in BENCHMARKS:
        open_own = benchmark.load_recogniser().open_own
        if open_own and (opened := open_own(source)) is not None:
            return opened
    if names is not None and not isinstance(names, str | PathLike):
        names = list(names)
    saved = open_saved(source, _lookups(dataset_root))
    if isinstance(saved, RawTable):
        row_names = [] if names is None else read_names(names)
        table, stated = saved, {} if columns == ASK else stated_roles(columns, saved)
        saved = _arranged(table, dataset_root, task_name, stated, row_names)
        if columns == ASK and saved.saved.roles:
            roles = {at: Role(role) for at, role in saved.saved.roles.items()}
            raise question(table, "These are the roles that its columns seem to have.", roles)
    predictions = saved
    if dataset_root.any_split(LABELLED_IMAGES) is None:
        predictions = with_one_box_a_row(predictions)
    if names is not None:
        predictions = with_names(predictions, names)
    return predictions if scores is None else with_scores(predictions, scores)


def header_of(source: AnyPredictions, dataset_root: DatasetRoot) -> Sequence[str]:
    """Return the names of the predictions' columns. Anything but a table has none."""
    saved = open_saved(source, _lookups(dataset_root))
    return saved.names if isinstance(saved, RawTable) else ()


def _lookups(dataset_root: DatasetRoot) -> DatasetLookups:
    return DatasetLookups(
        partial(_is_class_or_image, dataset_root),
        partial(_is_image_count, dataset_root),
        dataset_root.datasets[0].keypoint_fields,
    )


def _arranged(
    table: RawTable,
    dataset_root: DatasetRoot,
    task_name: str | None,
    stated: dict[int, Role],
    names: list[str],
) -> PredictionColumns:
    """Give each column of a table its role, and return the columns in the official order.

    `stated` has the roles from `--columns` by column position, and `names` each row's image.
    """
    for benchmark in [benchmark_named(task_name, dataset_root)] if task_name else BENCHMARKS:
        fits_best = partial(_fits_best, benchmark, table, dataset_root, is_stated=bool(task_name))
        arrange = benchmark.load_recogniser().arrange
        if (
            arrange
            and (opened := arrange(table, dataset_root, stated, names, fits_best)) is not None
        ):
            return opened
    if stated and not all(table.names[at] for at in stated):
        raise InspectorError("For boxes and masks, --columns needs a table with a header.")
    predictions = table.by_names(_usual_names(table, dataset_root, stated))
    return (
        replace(predictions, ambiguous_column="") if Role.LABEL in stated.values() else predictions
    )


def _fits_best(
    benchmark: Benchmark, table: RawTable, dataset_root: DatasetRoot, *, is_stated: bool
) -> bool:
    """Whether the user chose the benchmark, or else the table's header suits no other as well."""
    try:
        return is_stated or best_fitting(table.by_names(), dataset_root) == [benchmark]
    except InspectorError:
        # The header does not identify the task, so the values must decide.
        return True


def _usual_names(
    table: RawTable, dataset_root: DatasetRoot, stated: Mapping[int, Role]
) -> dict[str, str]:
    """Map a box or mask table's column names to standard ones, by stated or inferred roles."""
    roles = dict(stated)
    if Role.IMAGE not in roles.values() and any(table.names):
        texts = {at: e for at in range(len(table.names)) if (e := set(table.first_words(at)))}
        # Looking up names loads the image lists, so skip it if the header is clear.
        named = image_fields(table.names)
        if len(named) != 1 or (
            named[0] not in texts and hint_of(table.names[named[0]]) is Hint.INDEX
        ):
            found = {
                at: sum(_is_image(word, dataset_root) for word in e) for at, e in texts.items()
            }
            if any(found.values()):
                roles[max(found, key=found.__getitem__)] = Role.IMAGE
    if Role.LABEL not in roles.values():
        roles |= dict.fromkeys(_class_name_column(table, dataset_root, roles), Role.LABEL)
    rivals = {_RIVAL_HINTS[role] for role in roles.values() if role in _RIVAL_HINTS}
    renamed = {name: "" for name in table.names if hint_of(name) in rivals}
    return renamed | {table.names[at]: _USUAL_NAMES.get(role, "") for at, role in roles.items()}


def _class_name_column(
    table: RawTable, dataset_root: DatasetRoot, taken: Container[int]
) -> list[int]:
    """Return the column, if any, that names the predicted classes beside or in place of numbers.

    A model's class numbers may be in any order, but a name means the same class everywhere.
    """
    if not has_shape_columns(table.names):
        return []
    hints = list(map(hint_of, table.names))
    # Beside a column that is named as the prediction, a label is ground truth.
    wanted = Hint.PREDICTION if Hint.PREDICTION in hints else Hint.LABEL
    columns = [at for at, hint in enumerate(hints) if hint is wanted and at not in taken]
    if columns and table.first_words(columns[0]):
        return []
    if wanted is Hint.LABEL:
        columns += [
            at for at, e in enumerate(table.names) if e.lower() == "name" and at not in taken
        ]

    def names_classes(at: int) -> bool:
        words = table.first_words(at)
        return any(
            2 * sum(math.isfinite(each.classes.id_of(word)) for word in words) > len(words)
            # A class called 30 or nan would be read as a number.
            and not any(map(is_number, each.classes.names))
            for each in dataset_root.datasets
        )

    return list(filter(names_classes, columns))[:1]


def _is_image(word: str, dataset_root: DatasetRoot) -> bool:
    return any(each.images.position_of(word) != NONE for each in dataset_root.datasets)


def _is_image_count(dataset_root: DatasetRoot, count: int) -> bool:
    return any(len(each.images) == count for each in dataset_root.datasets)


def _is_class_or_image(dataset_root: DatasetRoot, word: str) -> bool:
    datasets = dataset_root.datasets
    if any(not math.isnan(each.classes.id_of(word)) for each in datasets):
        return True
    # Nearly every image name contains a digit, and column names seldom do.
    return any(map(str.isdecimal, word)) and _is_image(word, dataset_root)
