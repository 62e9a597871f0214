"""Which failures to list, as `ilsvrc failures` and `Evaluation.failures` are told."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import NOTHING
from ilsvrc_core.analysis.image_slices import MEASURED
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    OutcomeTable,
    Query,
)
from ilsvrc_core.datasets.attributes import ATTRIBUTE_PREFIX
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.workflows.evaluation import MOST_IMAGES_UNASKED, Evaluation


class FailureFilter(NamedTuple):
    """The values of the options of `ilsvrc failures`."""

    cause: str | None = None
    label: str | None = None
    outcome: str | None = None
    where: Sequence[str] = ()
    """Terms such as "size=small"."""
    min_confidence: float = -math.inf
    sort: str = "cost"
    measures_images: bool = False

    def measure_images(self, evaluation: Evaluation) -> None:
        """Measure the images if they are few, or if an option needs them."""
        own = {each.name for each in evaluation.attributes.columns}
        named = {term.partition("=")[0] for term in self.where} - own
        is_asked = self.measures_images or not named.isdisjoint(MEASURED)
        evaluation.require_score()
        evaluation.measure_images(math.inf if is_asked else MOST_IMAGES_UNASKED)

    def analysis(self, evaluation: Evaluation) -> Analysis:
        """The analysis of the predictions that `--min-confidence` keeps."""
        threshold, analysis = self.min_confidence, evaluation.analysis
        if math.isnan(threshold) or threshold == math.inf:
            raise InspectorError("--min-confidence needs a finite number.")
        if threshold > -math.inf and analysis.analyse_above is None:
            raise InspectorError(f"The {evaluation.task} task has no confidences to threshold.")
        return analysis.above(threshold)

    def query(self, evaluation: Evaluation) -> Query:
        """Return the query for `--cause`, `--class`, `--outcome` and `--where`, or all failures."""
        analysis, wanted = evaluation.analysis, evaluation.result.failures
        if self.cause:
            examples = {each.error_type.key: each.examples for each in analysis.error_types}
            by_title = {
                _as_key(each.error_type.title): each.examples for each in analysis.error_types
            }
            if _as_key(self.cause) not in by_title | examples:
                raise InspectorError(
                    f"The error type (cause) must be one of {listed(list(by_title), 'or', 12)}."
                )
            wanted = (by_title | examples)[_as_key(self.cause)]
        terms = [(CLASS, self.label), (OUTCOME, self.outcome)]
        for term in self.where:
            facet, _, typed = term.partition("=")
            is_own = ATTRIBUTE_PREFIX + facet in analysis.outcome_table.facets
            terms.append((when(is_own, ATTRIBUTE_PREFIX) + facet, typed))
        for facet, value in terms:
            if value is not None:
                values = value.split(",") if facet == OUTCOME else [value]
                wanted = wanted.where(facet, [_code(evaluation, facet, each) for each in values])
        return wanted

    def sorted(self, outcome_table: OutcomeTable, items: Ints) -> Ints:
        """Return items in the order that `--sort` asks for."""
        if self.sort not in outcome_table.measures:
            names = listed(list(outcome_table.measures), "or")
            raise InspectorError(f"This task has no {self.sort} to sort by. Choose {names}.")
        return outcome_table.ordered(items, self.sort)


def _as_key(typed: str) -> str:
    """Normalise case and spacing, and drop any brackets: "Wrong class" gives "wrong-class"."""
    without_remark = re.sub(r" \(.*", "", typed)
    return re.sub(r"\W+", "-", without_remark.casefold()).strip("-")


def _code(evaluation: Evaluation, facet: str, value: str) -> int:
    """Return the index of the typed value among a facet's values, or raise InspectorError."""
    facets, classes = evaluation.analysis.outcome_table.facets, evaluation.dataset.classes
    if facet in MEASURED and facet not in facets:
        raise InspectorError(f"The images that were found, if any, do not differ in {facet}.")
    if facet not in facets:
        offered = [key.removeprefix(ATTRIBUTE_PREFIX) for key in facets if key != ERROR_TYPE]
        raise InspectorError(f"The facet must be one of {listed(offered, 'or', 24)}.")
    if facet in (CLASS, GT_CLASS, PREDICTED) and _as_key(value) != NOTHING.key:
        id_ = int(value) if value.isdecimal() else classes.id_of(value)
        if id_ not in classes.ids.tolist():
            how_many = "Several classes are" if math.isinf(id_) else "No class is"
            raise InspectorError(f"{how_many} called {value!r}. Give an id or WNID.")
        return classes.ids.tolist().index(id_)
    if value in facets[facet].keys:
        return facets[facet].keys.index(value)
    # The keys of videos and images are the dataset's own names, so normalise them too.
    keys = [_as_key(key) for key in facets[facet].keys]
    for spellings in (keys, [_as_key(title) for title in facets[facet].values]):
        if _as_key(value) in spellings:
            return spellings.index(_as_key(value))
    raise InspectorError(f"The value of {facet} must be one of {listed(keys, 'or', 12)}.")
