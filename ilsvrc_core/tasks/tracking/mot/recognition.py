"""Opening predictions for a MOTChallenge dataset, which has only one task."""

from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.tasks.benchmark import Fit, Recogniser


def _open(source: AnyPredictions, dataset_root: DatasetRoot) -> PredictionColumns:
    from ilsvrc_core.formats.mot.opening import open_tracker_files

    return open_tracker_files(source, dataset_root)


def _fit(_: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
    return Fit.LIKELY if dataset_root.splits(MOT_SEQUENCES) else Fit.IMPOSSIBLE


TRACKER_FILES = Recogniser(_fit, open_all=_open)
