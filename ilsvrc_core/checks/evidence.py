"""Trying a sample of rows against the truth, and telling a real gain from luck."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.checks.convention import Labelled, image_positions
from ilsvrc_core.checks.shared_rules import class_positions
from ilsvrc_core.columns import NONE, Detections, Flags, Floats, Guesses, Ints, first_of_runs
from ilsvrc_core.devkits.dataset import Dataset
from ilsvrc_core.metrics.matching import pair_keys
from ilsvrc_core.metrics.overlap import PLAIN_THRESHOLD, Groups, iou

Hits = Callable[[Any], Flags]

SAMPLE_ROWS = 1500
_FEW_ROWS = 20
_GOLDEN = (math.sqrt(5) - 1) / 2
CONVINCING = math.log(1e6)
"""Luck may explain a finding about once in a million tries."""


def sample_of(rows: Labelled) -> Any:
    """Rows from all over the file. Half are confident ones, since most of a large file is noise."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    # Steps of the golden ratio spread evenly, and fall in with no pattern of the file's.
    pool = (np.arange(min(len(rows), 40 * SAMPLE_ROWS)) * _GOLDEN % 1 * len(rows)).astype(np.intp)
    if isinstance(rows, Guesses):
        return rows.take(_distinct(pool[:SAMPLE_ROWS]))
    half = SAMPLE_ROWS // 2
    confident = pool[np.argpartition(-rows.confidence[pool], half)[:half]]
    return rows.take(_distinct(np.append(confident, pool[:half])))


def _distinct(rows: Ints) -> Ints:
    rows = np.sort(rows)
    return rows[first_of_runs(rows)]


def first_guess_test(dataset: Dataset) -> Hits:
    """Whether a row's first guess is right."""
    labels = dataset.labels + dataset.classes.first_id

    def hits(rows: Guesses) -> Flags:
        image = image_positions(rows, dataset)
        return (rows.label[:, 0] == labels[image]) & (image != NONE) & (rows.count > 0)

    return hits


class BoxProbe:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._truth = dataset.boxes
        self._groups = Groups(pair_keys(self._truth.image, self._truth.label, len(dataset.classes)))

    def overlaps(self, rows: Labelled) -> Floats:
        """Each row's best IoU with a true box of its class."""
        assert rows.boxes is not None
        image = image_positions(rows, self._dataset)[:, None]
        label = class_positions(rows.label, self._dataset.classes).reshape(len(rows), -1)
        usable = (image != NONE) & (label != NONE) & (isinstance(rows, Detections) or rows.given)
        keys = np.where(usable, pair_keys(image, label, len(self._dataset.classes)), NONE)
        best = np.zeros(len(rows))
        for cell, box in self._groups.pairs(keys.ravel()):
            boxes = rows.boxes.take(np.unravel_index(cell, rows.label.shape))
            np.fmax.at(best, cell // label.shape[1], iou(boxes, self._truth.boxes.take(box)))
        return best

    def hits(self, rows: Labelled) -> Flags:
        return self.overlaps(rows) >= PLAIN_THRESHOLD


def chance_rate(rows: Labelled, hits: Hits, dataset: Dataset, *, of_boxes: bool) -> float:
    """How often these rows would hit if they were about other images, or had others' boxes."""
    trials, random = 4 * SAMPLE_ROWS, np.random.default_rng(0)
    tried = rows.take(np.arange(trials) % len(rows))
    if of_boxes and rows.boxes is not None and len(rows) > _FEW_ROWS:
        moved = replace(tried, boxes=rows.boxes.take(random.integers(len(rows), size=trials)))
    else:
        image = random.integers(len(dataset.images), size=trials)
        moved = replace(
            tried, image=dataset.images.indices[image] if isinstance(rows, Detections) else image
        )
    return (int(hits(moved).sum()) + 1) / (trials + 2)


def standard_score(gains: Floats, group: Ints) -> float:
    """How many standard errors the total gain lies above 0. A group's rows may move together."""
    totals = np.bincount(group, gains)
    return float(totals.sum() / max(np.sqrt(np.square(totals).sum()), 1e-12))


def surprise(successes: int, trials: int, rate: float) -> float:
    """A lower bound on -log of the probability of so many successes at that rate (Chernoff)."""
    if successes <= rate * trials:
        return 0.0
    failures = trials - successes
    return successes * math.log(successes / (trials * rate)) + (
        failures and failures * math.log(failures / (trials * (1 - rate)))
    )


def gains_much(before: Flags, after: Flags, least_share: float) -> bool:
    """A wrong conversion loses more than it gains. The right one loses next to nothing."""
    gained, lost = np.count_nonzero(after & ~before), np.count_nonzero(before & ~after)
    return bool(gained > 3 * lost and gained >= least_share * np.count_nonzero(after))
