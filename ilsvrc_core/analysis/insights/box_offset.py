"""A systematic offset: boxes that are moved or resized in one way throughout."""

from collections.abc import Iterator

import numpy as np

from ilsvrc_core.analysis.insights.statistics import rise_evidence
from ilsvrc_core.analysis.insights.weakness import Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.outcome_table import CONFIDENCE
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import Floats
from ilsvrc_core.support.wording import listed

_FEWEST_PAIRS, _MOST_PAIRS = 20, 5000
_LEAST_RISE, _NEEDED_EVIDENCE = 0.01, 9
"""Undoing the offset must raise the mean IoU this much, with this -log p."""
_DIRECTIONS = (
    ("too far left", "too far right"),
    ("too high", "too low"),
    ("too narrow", "too wide"),
    ("too short", "too tall"),
)


def box_offset(run: SearchedRun) -> Iterator[Weakness]:
    """Yield the offset, in pixels or relative to each box, whose removal raises the IoUs most."""
    oracle, table = run.oracle, run.whole.outcome_table
    impact = next((e for e in run.whole.error_types if e.error_type.key == "poor-box"), None)
    if not isinstance(oracle, MatchOracle) or oracle.objects.boxes is None or impact is None:
        return
    objects = np.flatnonzero(oracle.has_own_class & (run.observed.amount > 0))
    items = oracle.prediction_of[objects]
    # A tracker's boxes may have no confidence.
    sample = np.flatnonzero(~(table.measures[CONFIDENCE][items] < run.min_confidence))
    sample = sample[:: len(sample) // _MOST_PAIRS + 1]
    if len(sample) < _FEWEST_PAIRS:
        return
    predicted = Boxes.from_rows(table.boxes(items[sample]))
    gt, cluster = (
        oracle.objects.boxes.take(objects[sample]),
        oracle.objects.cluster[objects[sample]],
    )
    fits = []
    for is_relative in (False, True):
        error = (_centre_and_size(predicted) - _centre_and_size(gt)) / _unit(gt, is_relative)
        offset = np.median(error, axis=1)
        rise = iou(_without(offset, predicted, is_relative), gt) - iou(predicted, gt)
        fits.append((float(rise.mean()), is_relative, offset, rise))
    mean_rise, is_relative, offset, rise = max(fits, key=lambda fit: fit[0])
    if not mean_rise >= _LEAST_RISE or rise_evidence(rise, cluster) < _NEEDED_EVIDENCE:
        return
    moved = _without(offset, Boxes.from_rows(table.boxes(items)), is_relative)
    yield Weakness(
        Breadth.CAUSE,
        "A systematic box offset",
        f"the boxes are typically {_in_words(offset, is_relative)}.",
        "Without the offset",
        "Check how boxes are mapped back from the model's input: its padding, scale and corners.",
        oracle.gain_with_ious(objects, iou(moved, oracle.objects.boxes.take(objects))),
        run.with_loose_matches(impact),
        impact,
    )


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


def _in_words(offset: Floats, is_relative: bool) -> str:
    """Return the larger parts of an offset, such as "3.0 px too far right and 2.0 px too low"."""
    parts = []
    for place, (value, directions) in enumerate(zip(offset, _DIRECTIONS, strict=True)):
        if 4 * abs(value) >= np.abs(offset).max():
            of_what = ("", " of their width", " of their height")[place + 1 if place < 2 else 0]
            amount = f"{abs(value):.0%}{of_what}" if is_relative else f"{abs(value):.1f} px"
            parts.append(f"{amount} {directions[int(value > 0)]}")
    return listed(parts)
