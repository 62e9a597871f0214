"""Writes the options of `ilsvrc failures` that select the examples of an insight."""

import math
import re
import shlex

from ilsvrc_core.analysis.insights.insight import Insight
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    OUTCOME,
)
from ilsvrc_core.analysis.table import THRESHOLD_PATTERN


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
