"""Opening predictions for a MOTChallenge dataset, which has only one task."""

from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.tasks.benchmark import Fit, Recogniser


def _open(source: AnyPredictions, dataset_root: DatasetRoot) -> PredictionColumns:
    from ilsvrc_core.formats.mot.opening import open_tracker_files

    return open_tracker_files(source, dataset_root)


def _narrow(dataset_root: DatasetRoot, predictions: PredictionColumns) -> tuple[DatasetRoot, Basis]:
    from ilsvrc_core.tasks.tracking.mot.choosing_gt import narrowed_to_run

    return narrowed_to_run(dataset_root, predictions)


def _fit(_: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
    return Fit.LIKELY if dataset_root.splits(MOT_SEQUENCES) else Fit.IMPOSSIBLE


TRACKER_FILES = Recogniser(_fit, open_all=_open, narrow=_narrow)
