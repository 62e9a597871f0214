"""The options of `ilsvrc failures` as a query."""

import math
import re
from argparse import Namespace

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import NOTHING
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    Query,
)
from ilsvrc_core.datasets.attributes import OWN_SLICE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.workflows.evaluation import Evaluation


def _as_key(typed: str) -> str:
    """Forgive case, spacing and a remark in brackets: "Poor box" is "poor-box"."""
    without_remark = re.sub(r" \(.*", "", typed)
    return re.sub(r"\W+", "-", without_remark.casefold()).strip("-")


def analysis_above_threshold(evaluation: Evaluation, options: Namespace) -> Analysis:
    """The analysis of the predictions that `--min-confidence` keeps."""
    cut, analysis = options.min_confidence, evaluation.analysis
    if math.isnan(cut) or cut == math.inf:
        raise InspectorError("--min-confidence needs a finite number.")
    if cut > -math.inf and analysis.analyse_above is None:
        raise InspectorError(f"The {evaluation.task} task has no confidence to cut by.")
    return analysis.above(cut)


def selection(evaluation: Evaluation, options: Namespace) -> Query:
    """The items that `--cause`, `--class`, `--outcome` and `--where` ask for; else all failures."""
    analysis, wanted = evaluation.analysis, evaluation.result.failures
    if options.cause:
        examples = {each.error_type.key: each.examples for each in analysis.error_types}
        if _as_key(options.cause) not in examples:
            raise InspectorError(f"The cause is one of {listed(list(examples), 'or', 12)}.")
        wanted = examples[_as_key(options.cause)]
    terms = [(CLASS, options.label), (OUTCOME, options.outcome)]
    for term in options.where:
        facet, _, value = term.partition("=")
        is_own = OWN_SLICE + facet in analysis.outcome_table.facets
        terms.append((when(is_own, OWN_SLICE) + facet, value))
    for facet, value in terms:
        if value is not None:
            wanted = wanted.where(facet, _code(evaluation, facet, value))
    return wanted


def _code(evaluation: Evaluation, facet: str, value: str) -> int:
    """The position among a facet's values of the one that the user typed."""
    facets, classes = evaluation.analysis.outcome_table.facets, evaluation.dataset.classes
    if facet not in facets:
        offered = [key.removeprefix(OWN_SLICE) for key in facets if key != ERROR_TYPE]
        raise InspectorError(f"The facet is one of {listed(offered, 'or', 12)}.")
    if facet in (CLASS, GT_CLASS, PREDICTED) and _as_key(value) != NOTHING.key:
        id_ = int(value) if value.isdecimal() else classes.id_of(value)
        if id_ not in classes.ids.tolist():
            owners = "Several classes are" if math.isinf(id_) else "No class is"
            raise InspectorError(f"{owners} called {value!r}. Give an id or WNID.")
        return classes.ids.tolist().index(id_)
    if value in facets[facet].keys:
        return facets[facet].keys.index(value)
    # The keys of snippets and images are the data set's own names, in any case and spelling.
    keys = [_as_key(key) for key in facets[facet].keys]
    if _as_key(value) not in keys:
        raise InspectorError(f"The {facet} is one of {listed(keys, 'or', 12)}.")
    return keys.index(_as_key(value))
