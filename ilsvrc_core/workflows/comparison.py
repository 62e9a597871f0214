"""Ranks several runs of one task, and tests which differ significantly from the best."""

import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.wording import finite_or_none, listed, when
from ilsvrc_core.workflows.difference import Difference
from ilsvrc_core.workflows.run_summary import Interval, RunSummary
from ilsvrc_core.workflows.runs import FailedRun, mark_incomparable_as_failed

_NOT_MASKED = (
    "chose among all 1,000 ImageNet classes, while another run's scores are masked to the "
    "dataset's classes"
)


def _on_one_metric(runs: list[RunSummary | FailedRun]) -> list[RunSummary | FailedRun]:
    """Compare all runs by top-1 if some have no top-5, which would favour five labels over one."""
    if len({each.metric for each in runs if isinstance(each, RunSummary)}) < 2:
        return runs
    return [e.by_top1 if isinstance(e, RunSummary) and e.by_top1 else e for e in runs]


class Comparison:
    """A comparison of runs. Each run is identified by its `place`: its index in the given order.

    A run that could not be evaluated is kept as a `FailedRun`, which has only its error.
    """

    def __init__(self, runs: Sequence[RunSummary | FailedRun]) -> None:
        self.names = distinct_names([each.path for each in runs])
        self.runs = _on_one_metric(mark_incomparable_as_failed(runs))
        self.scored = {at: e for at, e in enumerate(self.runs) if isinstance(e, RunSummary)}
        if len(self.scored) < 2:
            errors = (each.error for each in self.runs if isinstance(each, FailedRun))
            raise next(errors, InspectorError("A comparison needs at least two runs."))
        self.first = min(self.scored)
        self.task, self.metric = self.scored[self.first].task, self.scored[self.first].metric

    @lazy
    def comparable(self) -> list[int]:
        """The indices of the runs that can be ranked, best first."""
        places = [place for place in self.scored if not self._handicaps[place]]
        return sorted(places, key=self._merit, reverse=True)

    @lazy
    def _handicaps(self) -> dict[int, str]:
        """For each scored run, why it cannot be ranked, as words that follow its name, or ""."""
        in_any = np.logical_or.reduce([each.scored_images for each in self.scored.values()])
        is_any_masked = any(each.is_masked for each in self.scored.values())

        def handicap(run: RunSummary) -> str:
            if not math.isfinite(run.headline) or not np.array_equal(run.scored_images, in_any):
                return "does not have predictions for every image"
            return when(is_any_masked and run.has_unmasked_labels, _NOT_MASKED)

        return {place: handicap(run) for place, run in self.scored.items()}

    def _merit(self, place: int) -> float:
        return self.scored[place].headline * (-1 if self.metric.is_error else 1)

    @property
    def best(self) -> int:
        """The index of the run with the best main metric."""
        return next(iter(self.comparable), self.first)

    @property
    def default_baseline(self) -> int:
        """The index of the run to measure gains from: the first of two, or else the best."""
        return self.first if len(self.runs) == 2 else self.best

    @lazy
    def order(self) -> list[int]:
        """The indices of all runs: ranked ones (best first), then unranked, then failed ones."""
        return list(dict.fromkeys([*self.comparable, *self.scored, *range(len(self.runs))]))

    @lazy
    def classes_won(self) -> list[int]:
        """For each run, the number of classes in which it scores best. Tied runs all win."""
        scores = np.full((len(self.runs), len(self.scored[self.first].class_scores)), -1.0)
        for place in self.comparable:
            scores[place] = np.nan_to_num(self.scored[place].class_scores, nan=-1)
        return ((scores >= scores.max(axis=0) - 1e-12) & (scores >= 0)).sum(axis=1).tolist()

    @lazy
    def ranks(self) -> list[int | None]:
        """Each run's rank by the challenge's rule, from 1, or None if it cannot be ranked."""
        merit = self.classes_won.__getitem__ if self.task.won_by_classes else self._merit
        rivals = list(map(merit, self.comparable))
        return [
            1 + sum(other > merit(place) for other in rivals) if place in self.comparable else None
            for place in range(len(self.runs))
        ]

    @lazy
    def intervals(self) -> dict[int, Interval]:
        """The main metric and its 95% confidence interval, by the index of each scored run."""
        return {at: each.interval for at, each in self.scored.items()}

    @lazy
    def tied_with_best(self) -> list[bool]:
        """For each run, whether its difference from the best run is not significant."""
        return [
            place in self.comparable and not self.difference(self.best, place).overall.is_real
            for place in range(len(self.runs))
        ]

    def difference(self, first: int, second: int) -> Difference:
        """Return the difference from the scored run at index `first` to the one at `second`."""
        unranked = (each for each in (first, second) if each not in self.comparable)
        handicap = next((f"{self.names[each]} {self._handicaps[each]}" for each in unranked), "")
        old, new = self.scored[first], self.scored[second]
        names = self.names[first], self.names[second], handicap
        return Difference(old, new, *names, run_count=len(self.comparable))

    def differences_from(self, baseline: int) -> list[Difference]:
        """Return the difference from run `baseline` to each other scored run, best first."""
        return [
            self.difference(baseline, e) for e in self.order if e in self.scored and e != baseline
        ]

    def place_of(self, name: str) -> int:
        """Return the index of the scored run with this name or path, or raise InspectorError."""
        for place, each in self.scored.items():
            if name == self.names[place] or os.path.realpath(name) == os.path.realpath(each.path):
                return place
        names = listed([self.names[each] for each in self.scored], "or")
        raise InspectorError(f"The baseline must be one of {names}.")

    def table(self, baseline: int) -> Table:
        """Return a table of the runs, best first, with gains over the run at index `baseline`."""
        metric, by_classes = self.metric, self.task.won_by_classes
        others = [
            each for each, _ in self.scored[self.first].metric_values[1:] if not each.is_minor
        ]
        gain = partial(Column, pattern=f"+{metric.pattern}", is_gain=True)
        columns = [
            Column("entry", "Run"),
            Column("rank", "Rank", "d"),
            Column(metric.key, metric.title, metric.pattern),
            *(Column(each.key, each.title, each.pattern, is_minor=True) for each in others),
            Column("classes_won", "Classes won", ",", is_minor=not by_classes, short_title="Won"),
            Column("low", "95% from", metric.pattern, is_minor=True),
            Column("high", "95% to", metric.pattern, is_minor=True),
            gain("gain", "Gain"),
            gain("gain_low", "Gain, 95% from", short_title="95% from"),
            gain("gain_high", "Gain, 95% to", short_title="to"),
            Column("tied", "Tied with best", short_title="Ties best"),
            Column("verdict", "Verdict"),
        ]

        def cells(place: int) -> list[Any]:
            run = self.runs[place]
            if isinstance(run, FailedRun):
                return [*[None] * (len(columns) - 3), "", f"Left out: {run.error}"]
            tied = "best" if place == self.best else "yes" if self.tied_with_best[place] else "no"
            if self.difference(self.best, place).overall.is_too_few:
                tied = "too few to tell"
            gains = self.difference(baseline, place).overall.as_gain(metric)
            return [
                self.ranks[place],
                run.headline,
                *(run.document["metrics"].get(each.key) for each in others),
                self.classes_won[place],
                *self.intervals[place][1:],
                *([None] * 3 if place == baseline or math.isnan(gains.p_value) else gains.shown),
                when(place in self.comparable, tied),
                run.verdict,
            ]

        ranked = when(by_classes, ", ranked by classes won")
        title = f"Runs by {metric.title}{ranked}. Gains are over {self.names[baseline]}"
        return Table("entries", title, columns, [[self.names[e], *cells(e)] for e in self.order])

    def to_json(self, baseline: int) -> dict[str, Any]:
        """Return what `ilsvrc compare --json` prints. Gains are over the run at `baseline`."""
        first = self.scored[self.first]
        return {
            "task": self.task.name,
            "split": first.dataset.split,
            "protocol": self.task.protocol_name,
            "best": self.best,
            "baseline": baseline,
            "entries": [self._run_json(place, baseline) for place in range(len(self.runs))],
            "differences": [
                {"from": self.first, "to": place, **self.difference(self.first, place).to_json()}
                for place in self.scored
                if place != self.first
            ],
        }

    def _run_json(self, place: int, baseline: int) -> dict[str, Any]:
        run = self.runs[place]
        if isinstance(run, FailedRun):
            details = {"error": str(run.error), "ready": False, "metrics": {}}
        else:
            gain = self.difference(baseline, place).overall.as_gain(self.metric)
            bounds = list(map(finite_or_none, self.intervals[place][1:]))
            details = run.document | {"interval": bounds, "gain": gain.to_json()}
        return {
            "file": str(run.path),
            **details,
            "classes_won": self.classes_won[place],
            "rank": self.ranks[place],
            "tied_with_best": self.tied_with_best[place],
        }
