"""What a comparison keeps of an entry: its scores, also under resampling, and none of its rows."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.metrics.significance import share_interval
from ilsvrc_core.model.ledger import CLASS, OUTCOME
from ilsvrc_core.model.result import Result, TruthScores
from ilsvrc_core.model.sheet import Column
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.entries import Entrant, entrant_fields
from ilsvrc_core.workflows.evaluation import Evaluation

RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50
_FEWEST_UNITS = 6
"""Resampling fewer images or videos than this shows little of how a score varies."""


class Interval(NamedTuple):
    """A score, and the bounds of its 95% interval. They are NaN where too little is scored."""

    value: float
    low: float
    high: float


class Bootstrap(NamedTuple):
    """A run's scores when its images, or its videos, are drawn with replacement."""

    headline: Floats
    """(resamples,)."""
    classes: Array
    """(classes, resamples)."""
    checksums: Floats
    """(units,): equal for two runs only where their outcomes are the same."""

    @classmethod
    def of(cls, result: Result, is_scored: Flags, seed: int, resamples: int) -> "Bootstrap":
        """`is_scored` is (units,), and flags those that may be drawn."""
        batches = _draws(is_scored.tobytes(), seed, resamples)
        # The first batch prepares what the others share.
        parts = [result.resampled(batches[0])]
        for part in thread_map(result.resampled, batches[1:]):
            parts.append(part)
            report("Resampling", len(parts) / len(batches))
        overall, classes = zip(*parts, strict=True)
        return cls(np.hstack(overall), np.hstack(classes, dtype=np.float32), _checksums(result))


@lru_cache(maxsize=1)
def _draws(is_scored: bytes, seed: int, resamples: int) -> list[Ints]:
    """Batches of (units, resamples): how often each is drawn. All entries share them, in pairs."""
    units = np.flatnonzero(np.frombuffer(is_scored, bool))

    def batch(start: int) -> Ints:
        random = np.random.default_rng([seed, start])
        drawn = np.empty((min(_RESAMPLES_AT_ONCE, resamples - start), len(is_scored)), np.uint8)
        for each in drawn:
            report("Resampling")
            chosen = units[random.integers(len(units), size=len(units))]
            each[:] = np.bincount(chosen, minlength=len(is_scored))
        return drawn.T.copy()

    return list(thread_map(batch, range(0, resamples, _RESAMPLES_AT_ONCE)))


def _checksums(result: Result) -> Array:
    """(units,): the sum, over a unit's outcomes, of a number that depends on all that they say."""
    ledger, images = result.ledger, result.dataset.images
    mixed = ledger.facets[CLASS].codes * math.e + ledger.facets[OUTCOME].codes * math.pi
    for factor, measure in enumerate(ledger.measures.values(), 2):
        mixed += np.nan_to_num(measure, posinf=0, neginf=0) * math.sqrt(1000 * factor)
    weights = np.sin(mixed) if ledger.pixels is None else np.sin(mixed) * ledger.pixels
    return np.bincount(images.unit_of(ledger.image), weights, images.unit_count)


def _scored_units(images: ImageList, scored_images: Flags) -> Flags:
    units = images.unit_of(np.flatnonzero(scored_images))
    return np.bincount(units, minlength=images.unit_count) > 0


@dataclass(frozen=True, eq=False)
class Standing(Entrant):
    """One scored entry, in a few megabytes."""

    document: dict[str, Any]
    """`Evaluation.to_json`."""
    figures: list[tuple[Metric, float]]
    verdict: str
    conversion_note: str
    unrepaired: str
    """A mistake of convention that its scores still suffer from, if any."""
    scored_images: Flags
    unit_count: int
    """How many images, or videos, are scored."""
    class_score: Column
    class_scores: Floats
    truths: TruthScores
    bootstrap: Bootstrap | None
    """None for an accuracy, which has exact tests."""
    by_top1: "Standing | None"
    """Of an entry that is headlined by top-5, for a comparison with one that cannot be."""

    @classmethod
    def of(cls, entry: Evaluation, seed: int = 0, resamples: int = RESAMPLES) -> "Standing":
        """Resample an entry. Without a score this raises MissingTruthError."""
        result, by_top1 = entry.result, entry.by_top1()
        if not entry.has_score:
            raise MissingTruthError(f"{entry.path.name} cannot be scored. {result.missing_truth}")
        is_scored = _scored_units(entry.dataset.images, entry.scored_images)
        mistakes = [each.statement for each in entry.conventions if not each.is_optional]
        return cls(
            entry.to_json(),
            entry.figures,
            entry.verdict + when(entry.caveat, f" (score: {entry.caveat})"),
            when(entry.converted, entry.conversion_note),
            mistakes[0] if mistakes and not entry.converted else "",
            entry.scored_images,
            int(is_scored.sum()),
            Column("score", result.class_score_title, result.class_score_pattern),
            result.class_scores,
            result.truth_scores(),
            None if result.is_accuracy else Bootstrap.of(result, is_scored, seed, resamples),
            cls.of(by_top1) if by_top1 else None,
            **entrant_fields(entry),
        )

    @property
    def metric(self) -> Metric:
        """That by which entries are compared."""
        return self.figures[0][0]

    @property
    def headline(self) -> float:
        """The value of `metric`."""
        return self.figures[0][1]

    @property
    def interval(self) -> Interval:
        """The headline, with the range in which other images of the same kind would put it."""
        bounds: Any = math.nan, math.nan
        if self.bootstrap is None and math.isfinite(self.headline):
            total = np.isfinite(self.truths.score).sum()
            bounds = share_interval(np.round(self.headline * total), total)
        elif self.bootstrap and self.unit_count >= _FEWEST_UNITS:
            known = self.bootstrap.headline[~np.isnan(self.bootstrap.headline)]
            if len(known) > 0.99 * len(self.bootstrap.headline):
                bounds = np.quantile(known, [0.025, 0.975])
        return Interval(self.headline, *map(float, bounds))
