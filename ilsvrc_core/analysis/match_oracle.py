"""The oracle of tasks that match predictions to ground-truth objects by IoU."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.analysis.oracle import Oracle, ScoredObjects
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    ERROR_TYPE,
    IOU,
    OUTCOME,
    OutcomeTable,
)
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.metrics.edited_ranking import Edit
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.scoring import MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, looked_up, renumber
from ilsvrc_core.support.lazy import lazy

TIGHT_IOU = 0.75
"""A match below this IoU is loose. It is the threshold of COCO's AP75."""
_USUAL_TIGHT_IOU = 0.85


def with_loose_matches(table: OutcomeTable, error_type: int) -> OutcomeTable:
    """Give an error type to the loose true positives, which fail at a metric's stricter IoUs."""
    is_loose = (table.facets[OUTCOME].codes == TRUE_POSITIVE) & (table.measures[IOU] < TIGHT_IOU)
    facet = table.facets[ERROR_TYPE]
    codes = np.where(is_loose, np.int8(error_type), facet.codes)
    return table.extended({ERROR_TYPE: replace(facet, codes=codes)})


def box_clusters(gt: Objects, images: ImageList) -> Ints:
    """Return (boxes,): each box's image or, in video, its track or else its class in its video."""
    if not images.videos:
        return gt.image
    within = renumber(gt.label if gt.track is None else gt.track)
    return renumber(pair_keys(images.unit_of(gt.image), within, int(within.max(initial=0)) + 1))


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchOracle(Oracle):
    """An oracle for a table that lists the predictions, then the misses, and then any events.

    Every fix is an `Edit`, whose effect a subclass computes.
    """

    table: OutcomeTable
    iou: float
    """The IoU threshold at which the table's outcomes are counted."""
    matched_prediction: Ints
    """(ground-truth rows,): the prediction that matches each, or NONE."""
    explainer: Ints
    """(misses,): the false positive that explains each miss, or NONE."""
    is_counted: Flags
    """(ground-truth rows,): whether each must be found."""
    cluster: Ints
    """(ground-truth rows,): see `ScoredObjects.cluster`."""
    boxes: Boxes | None = None
    """The ground-truth boxes, if it is their IoU that decides a match."""
    shapes: str = "boxes"
    loose_type: ErrorType | None = None

    @abstractmethod
    def _gain_of(self, edit: Edit) -> float:
        """Return how much an edit raises the headline metric."""

    @abstractmethod
    def _weights(self) -> Floats:
        """Return `ScoredObjects.weight`."""

    @lazy
    def _gt_rows(self) -> Ints:
        return np.flatnonzero(self.is_counted)

    @lazy
    def objects(self) -> ScoredObjects:
        """The ground truth that must be found."""
        item = self.matched_prediction[self._gt_rows].astype(np.intp)
        is_missed = item == NONE
        item[is_missed] = np.flatnonzero(self.table.facets[OUTCOME].codes == MISSED)
        iou = np.where(is_missed, np.nan, self.table.measures[IOU][item])
        return ScoredObjects(
            self.table.image[item],
            item,
            self.cluster[self._gt_rows],
            np.ones(len(item), np.int8),
            is_missed,
            self._weights(),
            iou if self.loose_type else None,
            self.boxes and self.boxes.take(self._gt_rows),
        )

    @lazy
    def prediction_of(self) -> Ints:
        """(objects,): the prediction that matches each or explains its miss, or NONE."""
        prediction = self.objects.item.copy()
        prediction[self.objects.failed] = self.explainer
        return prediction

    @lazy
    def object_of_item(self) -> Ints:
        """(items,): see `Oracle.object_of_item`."""
        # The added last element takes the objects without a prediction.
        of_item = np.full(len(self.table) + 1, NONE, np.int32)
        of_item[self.prediction_of] = of_item[self.objects.item] = np.arange(len(self.objects))
        return of_item[:-1]

    @lazy
    def overlap(self) -> Floats:
        """(objects,): each one's IoU with `prediction_of`, or 0."""
        return np.nan_to_num(self.table.measures[IOU][self.objects.item])

    @lazy
    def tight_iou(self) -> float:
        """The IoU that a fixed prediction gets: the median of the matches that are not loose."""
        tight = self.overlap[~self.objects.failed & (self.overlap >= TIGHT_IOU)]
        return max(round(float(np.median(tight)), 2) if len(tight) else _USUAL_TIGHT_IOU, self.iou)

    def gain(self, items: Ints) -> float:
        return self._gain_of(self._fix(items))

    def gain_without(self, items: Ints) -> float:
        """Return the gain in the headline metric if these false positives were not there."""
        return self._gain_of(Edit(dropped=items))

    def gain_with_ious(self, objects: Ints, ious: Floats) -> float:
        """Return the gain in the headline metric if the objects' predictions had these IoUs."""
        # A small object may be matched below the threshold, and stays so unless its IoU falls.
        stays_found = ~self.objects.failed[objects] & (ious >= self.overlap[objects])
        ious = np.where(stays_found, np.maximum(ious, self.iou), ious)
        return self._gain_by_copying(objects, objects, ious)

    def gain_if_like(self, objects: Ints, others: Ints) -> float:
        """Give the objects the predictions of an even sample of the others, the worst first."""
        confidence = np.nan_to_num(self.table.measures[CONFIDENCE][self.prediction_of])
        objects, others = (
            each[np.lexsort((confidence[each], self._deciding_iou[each].round(1)))]
            for each in (objects, others)
        )
        like = others[((np.arange(len(objects)) + 0.5) * len(others) / len(objects)).astype(int)]
        return self._gain_by_copying(objects, like, self._deciding_iou[like])

    @lazy
    def _deciding_iou(self) -> Floats:
        """(objects,): `overlap`, but always on the side of the threshold that its outcome is."""
        below, above = np.minimum(self.overlap, self.iou - 1e-6), np.maximum(self.overlap, self.iou)
        return np.where(self.objects.failed, below, above)

    def _gain_by_copying(self, objects: Ints, like: Ints, ious: Floats) -> float:
        own = self.prediction_of[objects]
        same = Edit(own[own != NONE], self._gt_rows[objects], own, self._deciding_iou[objects])
        # An edit leaves each object one prediction, although a second may fit it better. That
        # loses a little, so it is compared with an edit that changes nothing else.
        changed = same._replace(copied=self.prediction_of[like], ious=ious)
        return self._gain_of(changed) - self._gain_of(same)

    def _fix(self, items: Ints) -> Edit:
        """Return the edit that fixes some items, as in TIDE (Bolya et al., 2020).

        A false positive that explains a miss becomes a match, and any other is dropped. A loose
        match becomes tight, and a miss is excused.
        """
        is_miss = self.table.facets[OUTCOME].codes[items] == MISSED
        predictions = items[~is_miss]
        objects = looked_up(self.object_of_item, predictions)
        objects = objects[objects != NONE]
        has_good_box = self.objects.failed[objects] & (self.overlap[objects] >= self.iou)
        return Edit(
            predictions,
            self._gt_rows[objects],
            self.prediction_of[objects],
            np.where(has_good_box, self.overlap[objects], self.tight_iou),
            self._gt_rows[self.object_of_item[items[is_miss]]],
        )

    @property
    def has_own_class(self) -> Flags:
        """(objects,): whether each has a prediction of its own class."""
        label = self.table.facets[CLASS].codes
        return (self.prediction_of != NONE) & (
            label[self.prediction_of] == label[self.objects.item]
        )
