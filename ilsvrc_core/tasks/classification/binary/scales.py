"""The scale of a binary classifier's one score: a probability, a logit or a log-probability."""

import math
from collections.abc import Mapping
from enum import StrEnum

import numpy as np

from ilsvrc_core.diagnosis.parameters import LIKELY
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.predictions.columns import BinaryScore
from ilsvrc_core.support.arrays import Floats
from ilsvrc_core.support.decisions import Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed

SCORE_SCALE = "score-scale"
"""The code by which `--assume` states a scale."""


class Scale(StrEnum):
    """What a score is, as `--assume score-scale=` names it."""

    PROBABILITY = "probability"
    PERCENTAGE = "percentage"
    LOGIT = "logit"
    LOG_PROBABILITY = "log-probability"


_RANGES = {
    Scale.PROBABILITY: (0, 1),
    Scale.PERCENTAGE: (0, 100),
    Scale.LOGIT: (-math.inf, math.inf),
    Scale.LOG_PROBABILITY: (-math.inf, 0),
}


def _possible_scales(values: Floats) -> list[Scale]:
    finite = values[np.isfinite(values)]
    low, high = finite.min(initial=0), finite.max(initial=0)
    return [scale for scale, (least, most) in _RANGES.items() if least <= low and high <= most]


def likeliest_scale(values: Floats, name: str) -> Scale:
    """Return the scale of (rows,) scores, by their range and their column's name."""
    possible = _possible_scales(values)
    if Scale.PROBABILITY in possible:
        return Scale.PROBABILITY
    if Scale.PERCENTAGE in possible and (values > 50).any():
        return Scale.PERCENTAGE
    if Scale.LOG_PROBABILITY not in possible or _is_named_as_logit(name):
        return Scale.LOGIT
    # Of the logits near 0, about half would lie above it.
    near_zero = int((values > math.log(0.5) / 2).sum())
    is_log = "log" in name.lower() or minus_log_p(near_zero, near_zero, 0.5) >= LIKELY
    return Scale.LOG_PROBABILITY if is_log else Scale.LOGIT


def _is_named_as_logit(name: str) -> bool:
    return "logit" in name.lower() or "odds" in name.lower()


def scores_of_both_classes(values: Floats, scale: Scale) -> Floats:
    """Return (rows, 2) probabilities or logits, of the other class and then of the score's own."""
    if scale is Scale.LOG_PROBABILITY:
        values = np.exp(values)
    # A logit is the log-odds, so the other class has the logit 0.
    other = (
        0 * values if scale is Scale.LOGIT else (100 if scale is Scale.PERCENTAGE else 1) - values
    )
    # A row of equal scores counts as never filled in, so break this real tie.
    return np.column_stack([np.where(other == values, np.nextafter(values, np.inf), other), values])


def choose_scale(score: BinaryScore, stated: Mapping[str, str]) -> tuple[Scale, Decision]:
    """Return the scale that is stated or inferred. Raise AmbiguousError if two score apart."""
    possible = _possible_scales(score.values)
    scale = likeliest_scale(score.values, score.title)
    is_clear = scale is not Scale.LOGIT or _is_named_as_logit(score.title)
    basis = Basis.EVIDENCE if is_clear else Basis.ASSUMED
    names = tuple(f"{SCORE_SCALE}={each}" for each in possible)
    titles = tuple(f"a {each}" for each in possible)
    if SCORE_SCALE in stated:
        if stated[SCORE_SCALE] not in possible:
            raise InspectorError(
                f"The values of {score.title} do not fit {SCORE_SCALE}={stated[SCORE_SCALE]}. "
                f"Choose {listed(names, 'or')}."
            )
        scale, basis = Scale(stated[SCORE_SCALE]), Basis.STATED
    elif not is_clear and Scale.LOG_PROBABILITY in possible and score.values.max() > math.log(0.5):
        reason = (
            f"No value of {score.title} is above 0, so it could be {listed(titles, 'or')}. "
            "These give different scores."
        )
        raise AmbiguousError(reason, "assume", names, titles)
    alternatives = (Alternative(*e, group=SCORE_SCALE) for e in zip(names, titles, strict=True))
    return scale, Decision(Topic.SCALE, f"a {scale}", basis, alternatives=tuple(alternatives))
