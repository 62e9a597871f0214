"""Turns the options of `ilsvrc failures` into a query on the outcome table."""

import math
import re
import shlex
from argparse import Namespace

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import NOTHING
from ilsvrc_core.analysis.image_slices import MEASURED
from ilsvrc_core.analysis.insights.insight import Insight
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    Query,
)
from ilsvrc_core.analysis.table import THRESHOLD_PATTERN
from ilsvrc_core.datasets.attributes import ATTRIBUTE_PREFIX
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.workflows.evaluation import MOST_IMAGES_UNASKED, Evaluation


def _as_key(typed: str) -> str:
    """Normalise case and spacing, and drop any brackets: "Wrong class" gives "wrong-class"."""
    without_remark = re.sub(r" \(.*", "", typed)
    return re.sub(r"\W+", "-", without_remark.casefold()).strip("-")


def analysis_above_threshold(evaluation: Evaluation, options: Namespace) -> Analysis:
    """The analysis of the predictions that `--min-confidence` keeps."""
    threshold, analysis = options.min_confidence, evaluation.analysis
    if math.isnan(threshold) or threshold == math.inf:
        raise InspectorError("--min-confidence needs a finite number.")
    if threshold > -math.inf and analysis.analyse_above is None:
        raise InspectorError(f"The {evaluation.task} task has no confidences to threshold.")
    return analysis.above(threshold)


def selection(evaluation: Evaluation, options: Namespace) -> Query:
    """Return the query for `--cause`, `--class`, `--outcome` and `--where`, or all failures."""
    analysis, wanted = evaluation.analysis, evaluation.result.failures
    if options.cause:
        examples = {each.error_type.key: each.examples for each in analysis.error_types}
        by_title = {_as_key(each.error_type.title): each.examples for each in analysis.error_types}
        if _as_key(options.cause) not in by_title | examples:
            raise InspectorError(f"--cause must be one of {listed(list(examples), 'or', 12)}.")
        wanted = (by_title | examples)[_as_key(options.cause)]
    terms = [(CLASS, options.label), (OUTCOME, options.outcome)]
    for term in options.where:
        facet, _, value = term.partition("=")
        is_own = ATTRIBUTE_PREFIX + facet in analysis.outcome_table.facets
        terms.append((when(is_own, ATTRIBUTE_PREFIX) + facet, value))
    for facet, value in terms:
        if value is not None:
            values = value.split(",") if facet == OUTCOME else [value]
            wanted = wanted.where(facet, [_code(evaluation, facet, each) for each in values])
    return wanted


def options_of(insight: Insight) -> str:
    """Return the options of `ilsvrc failures` that select an insight's examples."""
    words = []
    for key, value in insight.select.items():
        has_option = key in (ERROR_TYPE, OUTCOME, CLASS)
        words += [f"--{key}", value] if has_option else ["--where", f"{key}={value}"]
    if insight.min_confidence > -math.inf:
        words += [f"--min-confidence={insight.min_confidence:{THRESHOLD_PATTERN}}"]
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Quote a word for a shell. Double quotes are the only ones that all shells know."""
    if re.fullmatch(r"[\w=,.:/+-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`!\\]', word) else f'"{word}"'


def measure_images(evaluation: Evaluation, options: Namespace) -> None:
    """Measure the images if they are few, or if an option needs them."""
    own = {each.name for each in evaluation.attributes.columns}
    named = {term.partition("=")[0] for term in options.where} - own
    is_asked = options.measure_images or not named.isdisjoint(MEASURED)
    evaluation.require_score()
    evaluation.measure_images(math.inf if is_asked else MOST_IMAGES_UNASKED)


def _code(evaluation: Evaluation, facet: str, value: str) -> int:
    """Return the index of the typed value among a facet's values, or raise InspectorError."""
    facets, classes = evaluation.analysis.outcome_table.facets, evaluation.dataset.classes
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
