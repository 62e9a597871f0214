"""A systematic offset: boxes that are moved or resized in one way throughout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.insights.statistics import rise_evidence
from ilsvrc_core.analysis.insights.weakness import Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.outcome_table import CONFIDENCE
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.wording import listed

_FEWEST_PAIRS, _MOST_PAIRS = 20, 5000
_LEAST_RISE, _NEEDED_EVIDENCE = 0.01, 9
"""Undoing the offset must raise the mean IoU this much, with this -log p."""
_DIRECTIONS = (
    ("too far left", "too far right", " of their width"),
    ("too high", "too low", " of their height"),
    ("too narrow", "too wide", ""),
    ("too short", "too tall", ""),
)
OFFSET_REMEDY = (
    "Check how boxes are mapped back from the model's input: its padding, scale and corners."
)
LOCALIZATION = "poor-box"
"""The key of the error type that an offset causes."""


class Offset(NamedTuple):
    """How predicted boxes typically differ from their ground truth."""

    amounts: Floats
    """(4,): of the centre's x and y, the width and the height."""
    is_relative: bool
    """Whether the amounts are shares of each ground-truth box's size. Otherwise they are pixels."""
    iou_rise: float
    """How much the mean IoU rises when the offset is undone."""

    @property
    def in_words(self) -> str:
        """The larger parts, such as "3.0 px too far right and 2.0 px too low"."""
        parts = []
        for value, (*directions, of_what) in zip(self.amounts, _DIRECTIONS, strict=True):
            if 4 * abs(value) >= np.abs(self.amounts).max():
                amount = (
                    f"{abs(value):.0%}{of_what}" if self.is_relative else f"{abs(value):.1f} px"
                )
                parts.append(f"{amount} {directions[int(value > 0)]}")
        return listed(parts)


def fitted_offset(run: SearchedRun) -> Offset | None:
    """Return the offset whose removal raises the IoUs most, if it does so beyond chance."""
    oracle, table = run.oracle, run.whole.outcome_table
    if not isinstance(oracle, MatchOracle) or oracle.objects.boxes is None:
        return None
    objects = _paired_objects(run, oracle)
    # A tracker's boxes may have no confidence.
    is_weak = table.measures[CONFIDENCE][oracle.prediction_of[objects]] < run.min_confidence
    objects = objects[~is_weak]
    objects = objects[:: len(objects) // _MOST_PAIRS + 1]
    if len(objects) < _FEWEST_PAIRS:
        return None
    predicted = Boxes.from_rows(table.boxes(oracle.prediction_of[objects]))
    gt, fits = oracle.objects.boxes.take(objects), []
    for is_relative in (False, True):
        error = (_centre_and_size(predicted) - _centre_and_size(gt)) / _unit(gt, is_relative)
        amounts = np.median(error, axis=1)
        rise = iou(_without(amounts, predicted, is_relative), gt) - iou(predicted, gt)
        fits.append((Offset(amounts, is_relative, float(rise.mean())), rise))
    offset, rise = max(fits, key=lambda fit: fit[0].iou_rise)
    is_real = rise_evidence(rise, oracle.objects.cluster[objects]) >= _NEEDED_EVIDENCE
    return offset if is_real and offset.iou_rise >= _LEAST_RISE else None


def box_offset(run: SearchedRun) -> Iterator[Weakness]:
    """Yield a weakness if the boxes have a systematic offset."""
    oracle, table = run.oracle, run.whole.outcome_table
    impact = next((e for e in run.whole.error_types if e.error_type.key == LOCALIZATION), None)
    if impact is None or (offset := fitted_offset(run)) is None:
        return
    assert isinstance(oracle, MatchOracle) and oracle.objects.boxes is not None
    objects = _paired_objects(run, oracle)
    predicted = Boxes.from_rows(table.boxes(oracle.prediction_of[objects]))
    moved = _without(offset.amounts, predicted, offset.is_relative)
    yield Weakness(
        Breadth.CAUSE,
        "A systematic box offset",
        f"the boxes are typically {offset.in_words}.",
        "Without the offset",
        OFFSET_REMEDY,
        oracle.gain_with_ious(objects, iou(moved, oracle.objects.boxes.take(objects))),
        run.loose_match_term(impact),
        impact,
    )


def _paired_objects(run: SearchedRun, oracle: MatchOracle) -> Ints:
    """Return the searched objects that have a prediction of their own class."""
    return np.flatnonzero(oracle.has_own_class & (run.observed.amount > 0))


def _centre_and_size(boxes: Boxes) -> Floats:
    """Return (4, boxes): the centre's x and y, the width and the height."""
    x, y = (boxes.xmin + boxes.xmax) / 2, (boxes.ymin + boxes.ymax) / 2
    return np.array([x, y, boxes.width, boxes.height])


def _unit(boxes: Boxes, is_relative: bool) -> Floats | float:
    return np.maximum([boxes.width, boxes.height] * 2, 1e-6) if is_relative else 1.0


def _without(offset: Floats, boxes: Boxes, is_relative: bool) -> Boxes:
    """Undo an offset of the centre and size, (4,), in pixels or in shares of the true size."""
    centre, size = np.split(_centre_and_size(boxes), 2)
    shift, growth = np.split(offset[:, None], 2)
    size = size / np.maximum(1 + growth, 1e-6) if is_relative else size - growth
    centre = centre - shift * (size if is_relative else 1)
    return Boxes(*(centre - (size - 1) / 2), *(centre + (size - 1) / 2))
