"""What a comparison keeps of a run: its scores and their jackknife, but not its predictions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.insights.run_errors import RunErrors
from ilsvrc_core.analysis.outcome_table import CLASS
from ilsvrc_core.analysis.result import GroundTruthScores, Result
from ilsvrc_core.analysis.table import Column
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.files.unheld_file import changed_error
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.significance import jackknife_error, share_interval
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.parallel import both, thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.evaluation import MOST_IMAGES_UNASKED, Evaluation
from ilsvrc_core.workflows.runs import RunIdentity, identity_fields

FEW_RUNS = 4
"""Of more runs than this, few are explained, so reading those twice beats analysing them all."""

_MOST_GROUPS, _MANY_UNITS, _GROUPS_OF_MANY = 250, 2500, 100
"""The jackknife leaves out one image or video at a time, or if there are more, a random group. A
large dataset gets fewer groups: each costs a scoring, and 100 give the standard error within 7%."""
_GROUPS_AT_ONCE = 50
_FEWEST_UNITS = 6
"""The fewest images or videos from which a confidence interval is estimated."""


class Interval(NamedTuple):
    """A score and its 95% confidence interval. The bounds are NaN if too little is scored."""

    value: float
    low: float
    high: float


class Jackknife(NamedTuple):
    """A run's scores with each group of images or videos left out in turn."""

    headline: Floats
    """(groups,): the main metric with each group left out."""
    classes: Array
    """(classes, groups): each class's score, or NaN where the class has nothing left to score."""
    units_by_class: Ints
    """(classes,): how many images or videos have each class."""

    @classmethod
    def of(cls, result: Result, is_scored: Flags, seed: int) -> "Jackknife":
        """Rescore a result with each random group of images or videos left out in turn.

        `is_scored` is (units,), where a unit is an image or a video. Runs with the same scored
        units and seed get the same groups. Copies of one video are left out together.
        """
        distinct, place = np.unique(
            result.dataset.independent_units[is_scored], return_inverse=True
        )
        count = _GROUPS_OF_MANY if len(distinct) > _MANY_UNITS else min(len(distinct), _MOST_GROUPS)
        group = np.full(len(is_scored), NONE)
        shuffled = np.random.default_rng(seed).permutation(len(distinct))
        group[is_scored] = shuffled[place] % max(count, 1)

        def without(start: int) -> tuple[Floats, Floats]:
            left_out = np.arange(start, min(start + _GROUPS_AT_ONCE, max(count, 1)))
            return result.resampled(
                (is_scored[:, None] & (group[:, None] != left_out)).view(np.uint8)
            )

        # The first batch prepares what the others share.
        parts = [without(0)]
        for part in thread_map(without, range(_GROUPS_AT_ONCE, count, _GROUPS_AT_ONCE)):
            parts.append(part)
            report("Computing confidence intervals", len(parts) * _GROUPS_AT_ONCE / count)
        overall, classes = zip(*parts, strict=True)
        return cls(np.hstack(overall), np.hstack(classes), _units_by_class(result))


def _units_by_class(result: Result) -> Ints:
    gt_objects, class_count = result.gt_scores(), len(result.class_scores)
    image, label = gt_objects.image, np.where(np.isfinite(gt_objects.score), gt_objects.label, NONE)
    if gt_objects.is_of_images:
        # In semantic segmentation, one image has many classes.
        image, label = result.outcome_table.image, result.outcome_table.facets[CLASS].codes
    is_counted = (label >= 0) & (label < class_count)
    unit = result.dataset.independent_units[result.dataset.images.unit_of(image[is_counted])]
    pairs = np.unique(pair_keys(unit, label[is_counted], class_count))
    return np.bincount(pairs % class_count, minlength=class_count)


def _scored_units(images: ImageList, scored_images: Flags) -> Flags:
    units = images.unit_of(np.flatnonzero(scored_images))
    return np.bincount(units, minlength=images.unit_count) > 0


@dataclass(frozen=True, eq=False)
class RunSummary(RunIdentity):
    """The scores of one run, with all that a comparison needs."""

    document: dict[str, Any]
    """The result of `Evaluation.to_json`."""
    metric_values: list[tuple[Metric, float]]
    verdict: str
    conversion_note: str
    """Sentences on the conventions that were undone before scoring, or ""."""
    unrepaired: str
    """A sentence on a convention that was not undone and so lowers the scores, or ""."""
    is_masked: bool
    has_unmasked_labels: bool
    """As in `ParsedPredictions`. Masked scores have an advantage over such labels."""
    scored_images: Flags
    unit_count: int
    """How many images, or different videos, are scored."""
    class_score: Column
    """The title and number format of `class_scores`."""
    class_scores: Floats
    gt_objects: GroundTruthScores
    jackknife: Jackknife | None
    """The jackknife scores. None if the metric is an accuracy, which has exact tests."""
    find_errors: Callable[[], RunErrors | None]
    """Returns what explains a difference from another run, or None if the task has no oracle."""
    by_top1: "RunSummary | None"
    """The top-1 summary of a run whose main metric is top-5, to compare with top-1 runs."""

    @classmethod
    def of(
        cls, run: Evaluation, seed: int = 0, reopen: Callable[[], Evaluation] | None = None
    ) -> "RunSummary":
        """Summarise a run, or raise MissingGroundTruthError. `seed` picks jackknife groups.

        With `reopen`, which evaluates the run again, its errors are analysed only if they are used.
        """
        result, by_top1 = run.result, run.by_top1()
        if not run.has_score:
            raise MissingGroundTruthError(f"{run.path.name} cannot be scored. {result.missing_gt}")
        resample = partial(_jackknife_and_unit_count, run, seed)
        if reopen is None:
            errors, resampled = both(partial(_errors_of, run), resample)
            find_errors: Callable[[], RunErrors | None] = lambda: errors  # noqa: E731
        else:
            find_errors = cache(partial(_errors_of_reopened, reopen, result.class_scores))
            resampled = resample()
        jackknife, unit_count = resampled
        mistakes = [each.statement for each in run.conventions if not each.is_optional]
        return cls(
            run.to_json(),
            run.metric_values,
            run.summary.verdict + when(run.summary.caveat, f" (score: {run.summary.caveat})"),
            when(run.converted, run.summary.conversion_note),
            mistakes[0] if mistakes and not run.converted else "",
            run.parsed.is_masked,
            run.parsed.has_unmasked_labels,
            run.scored_images,
            unit_count,
            Column("score", result.class_score_title, result.class_score_pattern),
            result.class_scores,
            result.gt_scores(),
            jackknife,
            find_errors,
            cls.of(by_top1, seed, reopen and partial(_by_top1, reopen)) if by_top1 else None,
            **identity_fields(run),
        )

    def named(self, path: Path) -> "RunSummary":
        """Return the summary under another path, which is the name of a run in memory."""
        return replace(self, path=path, by_top1=self.by_top1 and self.by_top1.named(path))

    @property
    def metric(self) -> Metric:
        """The main metric, by which runs are compared."""
        return self.metric_values[0][0]

    @property
    def headline(self) -> float:
        """The value of `metric`."""
        return self.metric_values[0][1]

    @property
    def interval(self) -> Interval:
        """The main metric with its 95% confidence interval over the choice of images or videos."""
        return _interval(self.headline, self.gt_objects, self.jackknife, self.unit_count)


def _errors_of(run: Evaluation) -> RunErrors | None:
    # The IoU at which outcomes are counted changes no metric, so it has no part in a change.
    if math.isfinite(run.result.iou) and run.result.iou != DEFAULT_IOU:
        run = run.at_iou(DEFAULT_IOU)
    if not run.analysis.oracle or not len(run.analysis.oracle.objects):
        return None
    run.measure_images(MOST_IMAGES_UNASKED)
    return RunErrors.of(run.searched())


def _errors_of_reopened(reopen: Callable[[], Evaluation], class_scores: Floats) -> RunErrors | None:
    run = reopen()
    if not np.array_equal(run.result.class_scores, class_scores, equal_nan=True):
        raise changed_error(run.path)
    return _errors_of(run)


def _by_top1(reopen: Callable[[], Evaluation]) -> Evaluation:
    run = reopen()
    return run.by_top1() or run


def headline_interval(run: Evaluation) -> Interval:
    """Return a run's main metric with its 95% interval. This is slow, and needs a score."""
    jackknife, unit_count = _jackknife_and_unit_count(run, seed=0)
    return _interval(run.metric_values[0][1], run.result.gt_scores(), jackknife, unit_count)


def _jackknife_and_unit_count(run: Evaluation, seed: int) -> tuple[Jackknife | None, int]:
    is_scored = _scored_units(run.dataset.images, run.scored_images)
    jackknife = None if run.result.is_accuracy else Jackknife.of(run.result, is_scored, seed)
    return jackknife, len(np.unique(run.dataset.independent_units[is_scored]))


def _interval(
    value: float, gt_objects: GroundTruthScores, jackknife: Jackknife | None, unit_count: int
) -> Interval:
    bounds: Any = math.nan, math.nan
    if jackknife is None and math.isfinite(value):
        total = np.isfinite(gt_objects.score).sum()
        bounds = share_interval(np.round(value * total), total)
    elif jackknife and unit_count >= _FEWEST_UNITS:
        from scipy.special import stdtrit

        error, _ = jackknife_error(jackknife.headline)
        margin = stdtrit(len(jackknife.headline) - 1, 0.975) * error
        bounds = np.clip([value - margin, value + margin], 0, 1)
    return Interval(value, *map(float, bounds))
