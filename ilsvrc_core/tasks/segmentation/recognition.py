"""Telling whether predictions are segmentation masks."""

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.tasks.benchmark import Fit, Recogniser


def _fit(predictions: PredictionColumns, _: DatasetRoot) -> Fit:
    has_only_masks = predictions.names - {ColumnName.IMAGE} == {ColumnName.MASK}
    return Fit.LIKELY if has_only_masks else Fit.IMPOSSIBLE


MASKS = Recogniser(_fit)
