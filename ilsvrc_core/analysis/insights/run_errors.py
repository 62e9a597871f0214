"""What a comparison keeps of a run's errors, to explain how it differs from another run."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.analysis.insights.box_offset import Offset, fitted_offset
from ilsvrc_core.analysis.insights.observations import Confusions, Observations
from ilsvrc_core.analysis.insights.weakness import SearchedRun
from ilsvrc_core.analysis.oracle import clusters_in_time
from ilsvrc_core.analysis.outcome_table import CLASS, CONFIDENCE, ERROR_TYPE, PREDICTED, query
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

_MOST_FALSE_POSITIVES = 30_000
"""Only the most confident are kept. The others rank too low to cost anything."""
_CELLS, _CELL_PIXELS = 8, 200


@dataclass(frozen=True, eq=False)
class CostlyItems(Columns):
    """The false positives, identity switches or wrong regions of a run."""

    objects: Ints
    """The scored object that each belongs to, or NONE."""
    cluster: Ints
    label: Ints
    predicted: Ints
    error_type: Ints
    loss: Array
    """See `Losses.item_losses`."""
    size: Array
    """The confidence in a ranking. Otherwise 1, or a region's share of its object."""
    boxes: Array
    """(items, 4): the corners, or NaN."""


@dataclass(frozen=True, eq=False)
class RunErrors:
    """A run's headline metric, taken apart by object and by error. Arrays are (objects,)."""

    observed: Observations
    credit: Array
    quality: Array | None
    """See `Losses` for these two."""
    is_found: Flags
    """Whether each object is found or correct, at any confidence."""
    error_type: Ints
    """The position in `error_types` of each object that is not found."""
    predicted: Ints
    """The other class that each was predicted as, or NONE."""
    items: CostlyItems
    confidence: Floats | None
    """The confidence of each object's match. None if the metric is not of a ranking."""
    error_types: list[ErrorType]
    loose_type: int
    """The position of `Oracle.loose_type`, or NONE."""
    offset: Offset | None
    disorder: float
    """See `SearchedRun.disorder`."""
    false_count: int
    """The number of false positives, at any confidence."""
    type_counts: list[int]
    """For each of `error_types`, its items or pixels at the threshold at which the run is shown."""
    noun: str
    spans_frames: bool
    is_of_images: bool

    @classmethod
    def of(cls, run: SearchedRun) -> "RunErrors":
        """Take apart a run whose analysis has an oracle."""
        oracle, table = run.oracle, run.whole.outcome_table
        objects, (credit, quality, losses) = oracle.objects, oracle.losses()
        by_key = {each.error_type.key: each for each in run.whole.error_types}
        shown = run.shown.outcome_table
        error_types = [by_key[key].error_type for key in table.facets[ERROR_TYPE].keys]
        confusions, predicted = Confusions.of(table, oracle), np.full(len(objects), NONE, np.int32)
        predicted[confusions.objects] = confusions.predicted
        is_found = objects.failed == 0
        return cls(
            run.observed,
            credit.astype(np.float32),
            None if quality is None else quality.astype(np.float32),
            is_found,
            table.facets[ERROR_TYPE].codes[objects.item].astype(np.int8),
            predicted,
            _costly_items(run, losses),
            table.measures[CONFIDENCE][objects.item] if run.result.is_ranking else None,
            error_types,
            error_types.index(oracle.loose_type) if oracle.loose_type else NONE,
            fitted_offset(run),
            run.disorder,
            len(run.items(query(outcome=FALSE_POSITIVE))),
            [shown.amount(shown.select(by_key[each.key].examples)) for each in error_types],
            table.noun,
            table.spans_frames,
            table.is_of_images or table.pixels is not None,
        )

    def outranked(self, items: CostlyItems, among: Flags) -> Ints:
        """Return (items,): how many matches of the objects `among` each one outranks."""
        assert self.confidence is not None
        return np.searchsorted(np.sort(self.confidence[among]), items.size, "right")


def _costly_items(run: SearchedRun, losses: Floats) -> CostlyItems:
    oracle, table = run.oracle, run.whole.outcome_table
    # A false positive that costs nothing in one run may do so in the other.
    is_kept = losses > 0
    if run.result.is_ranking:
        is_kept[run.items(query(outcome=FALSE_POSITIVE))] = True
    items = np.flatnonzero(is_kept)
    size: Array = np.ones(len(items), np.float32)
    if run.result.is_ranking:
        size = table.measures[CONFIDENCE][items]
        if len(items) > _MOST_FALSE_POSITIVES:
            most = np.sort(np.argpartition(size, -_MOST_FALSE_POSITIVES)[-_MOST_FALSE_POSITIVES:])
            items, size = items[most], size[most]
    objects, image = oracle.object_of_item[items], table.image[items]
    if table.pixels is not None:
        size = table.pixels[items] / oracle.objects.amount[objects]
    boxes, images = table.boxes(items).astype(np.float32), run.result.dataset.images
    own_cluster = clusters_in_time(images, image)
    if images.is_video:
        own_cluster = own_cluster * _CELLS**2 + _cell_in_frame(boxes)
    # The clusters of predictions come after those of the objects.
    own_cluster = own_cluster + oracle.objects.cluster.max() + 1
    label, predicted, error_type = (
        table.facets[e].codes[items] for e in (CLASS, PREDICTED, ERROR_TYPE)
    )
    return CostlyItems(
        image,
        objects,
        np.where(objects == NONE, own_cluster, oracle.objects.cluster[objects]),
        label,
        predicted,
        error_type,
        losses[items].astype(np.float32),
        size,
        boxes,
    )


def _cell_in_frame(boxes: Array) -> Ints:
    """Return where each box is, roughly. Errors that are far apart in a frame are independent."""
    centre = np.nan_to_num(boxes[:, :2] / 2 + boxes[:, 2:] / 2, posinf=0, neginf=0)
    column, row = (centre // _CELL_PIXELS % _CELLS).astype(np.intp).T
    return np.asarray(row * _CELLS + column)
