"""What `evaluate` returns: the results for one file, with their analyses and their summary."""

import copy
import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ilsvrc_core.analysis.insights.insight import Insights
from ilsvrc_core.analysis.outcome_table import CONFIDENCE, EVERYTHING, Query
from ilsvrc_core.analysis.profile import Profile
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.table import Table
from ilsvrc_core.analysis.thresholds import Thresholds
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.support.decisions import Decision
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.workflows.assessment import Assessment
from ilsvrc_core.workflows.document import as_json
from ilsvrc_core.workflows.interpretation import interpretation_of
from ilsvrc_core.workflows.slice_scores import slice_score_table
from ilsvrc_core.workflows.summary import Summary

if TYPE_CHECKING:
    from ilsvrc_core.analysis.error_analysis import Analysis
    from ilsvrc_core.analysis.insights.weakness import SearchedRun
    from ilsvrc_core.analysis.protocol_gap import ProtocolGap

MOST_IMAGES_UNASKED = 5000
"""The most images that are measured without being asked. That takes a few seconds."""


class Evaluation(Assessment):
    """The verdict on one file of predictions and its score. Analyses are computed on first use."""

    @property
    def summary(self) -> Summary:
        """The verdict, the headline metric and the notes, in words."""
        # It is not kept, since a reference cycle would hold on to the predictions' memory.
        return Summary(self)

    @property
    def notes(self) -> list[str]:
        """Sentences on what affects the score without being a fault of the predictions."""
        return self.summary.notes

    @property
    def interpretation(self) -> list[Decision]:
        """How the predictions were read: each decision with its basis and its option."""
        return interpretation_of(self)

    def to_json(self) -> dict[str, Any]:
        """Return what `ilsvrc check --json` prints."""
        return as_json(self, self.summary, self.slice_tables)

    def __repr__(self) -> str:
        return self.summary.as_text()

    @lazy
    def analysis(self) -> "Analysis":
        """The failures by error type. Without a score this raises MissingGroundTruthError."""
        from ilsvrc_core.analysis.image_slices import attribute_slice

        self.require_score()
        slices = list(map(attribute_slice, self.attributes.columns))
        return self.task_definition.analyse(self.result).sliced_by(slices)

    def measure_images(self, most: float = math.inf) -> bool:
        """Add slices by brightness, contrast, blur and resolution, and return whether any is new.

        Nothing is measured if there are more than `most` images, but cached values are used.
        """
        from ilsvrc_core.analysis.image_slices import measured_slice
        from ilsvrc_core.datasets.image_measures import measure_images

        if not self.has_unmeasured_images:
            return False
        if (attributes := measure_images(self.dataset.image_files, most)) is None:
            return False
        analysis = self.analysis.sliced_by(list(map(measured_slice, attributes)))
        # The instance is frozen, and `lazy` keeps its values in its dictionary.
        vars(self).update(analysis=analysis, _is_measured=True)
        vars(self).pop("insights", None)
        return bool(attributes)

    @property
    def has_unmeasured_images(self) -> bool:
        """Whether there are images that `measure_images` has not measured."""
        return "_is_measured" not in vars(self) and bool(self.dataset.image_files.present.any())

    def find_insights(self, within: Query = EVERYTHING) -> Insights:
        """Return what costs the main metric most in some classes or slices. No image is read."""
        from ilsvrc_core.analysis.insights.choosing import find_insights

        insights = find_insights(self.searched(within), self.metric_values[0][0].wording)
        if self.coverage:
            insights.lead = (
                f"The predictions cover only {self.coverage.size}, and the others count as missed. "
                "First run the model on them, or score only the covered ones."
            )
        return insights

    def searched(self, within: Query = EVERYTHING) -> "SearchedRun":
        """Return what the search for insights needs, limited to some classes or slices."""
        from ilsvrc_core.analysis.insights.weakness import SearchedRun

        return SearchedRun(self.result, self.analysis.within(within.scope), self.opening_confidence)

    @lazy
    def insights(self) -> Insights:
        """Up to five findings on what costs the main metric most, the most important first.

        The images are measured for this if there are at most 5,000. Without a score this raises
        MissingGroundTruthError.
        """
        self.require_score()
        self.measure_images(MOST_IMAGES_UNASKED)
        return self.find_insights()

    @lazy
    def opening_confidence(self) -> float:
        """The best-F1 threshold at which to show a ranking, or -inf if it would hide nothing."""
        if not self.result.is_ranking or self.thresholds is None:
            return -math.inf
        best = self.thresholds.overall.best_f1()
        lowest = np.fmin.reduce(self.result.outcome_table.measures[CONFIDENCE])
        return best.confidence if best and lowest < best.confidence else -math.inf

    def counting(self, selection: Query, min_confidence: float) -> Result:
        """Return the result at a confidence threshold, in which `selection` can be counted.

        If the query uses a facet that only the analysis has, such as the error type, the result
        gets the analysis's outcome table.
        """
        result = self.result.above(min_confidence)
        if result.outcome_table.can_select(selection):
            return result
        result = copy.copy(result)
        result.outcome_table = self.analysis.above(min_confidence).outcome_table
        return result

    @lazy
    def slice_tables(self) -> list[Table]:
        """A table of scores for each of the user's attributes. Empty without a score."""
        return [slice_score_table(self, each) for each in self.attributes.columns if self.metrics]

    @lazy
    def thresholds(self) -> Thresholds | None:
        """Precision and recall at every threshold. None without a score or confidences."""
        if not self.metrics or (thresholded := self.result.thresholded()) is None:
            return None
        return Thresholds(*thresholded, int(self.scored_images.sum()))

    def require_thresholds(self) -> Thresholds:
        """Return `thresholds`, or raise InspectorError with the reason why there are none."""
        self.require_score()
        if self.thresholds is None:
            raise InspectorError(
                f"There are no confidences to threshold in {self.origin.name}. Save a confidence "
                "or a probability with each prediction."
            )
        return self.thresholds

    @lazy
    def profiles(self) -> tuple[Profile, Profile | None] | None:
        """Statistics of the predictions and of a reference, or None if the task has none.

        The reference is the `like` file, or else the validation ground truth, or else None.
        """
        if (sample := self.result.predicted_sample()) is None:
            return None
        reference, gt_holder = self.like_profile, self.dataset.validation or self.result.dataset
        with suppress(InspectorError):
            if not reference and (gt := self.result.gt_sample(gt_holder)):
                reference = Profile.of("Validation ground truth", gt, gt_holder)
        return Profile.of(self.origin.name, sample, self.dataset), reference

    @lazy
    def unofficial_metrics(self) -> list[UnofficialMetric]:
        """The unofficial metrics. Without a score this raises MissingGroundTruthError."""
        self.require_score()
        of_task = self.task_definition.unofficial_metrics(self.result)
        if self.result.is_accuracy or not self.thresholds:
            return of_task
        return [*of_task, self.thresholds.unofficial_metric]

    @property
    def has_protocol_gap(self) -> bool:
        """Whether the predictions have a score that other protocols could give too."""
        return bool(self.metrics and self.task_definition.protocol_names)

    def protocol_gap(self, against: str | None = None) -> "ProtocolGap":
        """Score detections under every protocol, and say why the protocol `against` differs.

        By default that is "coco", or "ultralytics" if COCO's is in use. This raises
        InspectorError for other tasks, and MissingGroundTruthError without a score.
        """
        self.require_score()
        gap = self.task_definition.protocol_gap(self.result, against)
        return replace(gap, caveat=self.summary.caveat_under_any_rules)
