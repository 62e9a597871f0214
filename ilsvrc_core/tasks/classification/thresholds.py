"""What a confidence threshold decides for a classifier."""

import numpy as np

from ilsvrc_core.analysis.facets import Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.outcome_table import CLASS, CONFIDENCE, OUTCOME, OutcomeTable
from ilsvrc_core.analysis.result import WrittenThreshold
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Floats
from ilsvrc_core.tasks.classification.matches import LabelMatches

_TRUE, _FALSE, _MISSED = range(3)
_OUTCOMES = (
    Outcome("correct", "True positive", Tone.CORRECT),
    Outcome("false", "False positive", Tone.WRONG),
    Outcome("missed", "Missed", Tone.MISSED),
)


def positive_probability(matches: LabelMatches) -> Floats | None:
    """Return (images,): the positive class's probability, or NaN where an image is not scored.

    The dataset must have two classes. Return None unless every scored image has a probability.
    """
    rows, top1 = matches.ranked_labels, matches.top1_confidence
    is_scored = matches.label_rank != NONE
    if top1 is None or rows.confidence is None or not matches.has_probability[is_scored].all():
        return None
    is_given = (rows.label == rows.positive) & rows.given & np.isfinite(rows.confidence)
    given = matches.by_image(np.where(is_given, rows.confidence, -1).max(axis=1), -1)
    if (matches.top1[is_scored] == NONE).any():
        return None
    # A top-1 confidence below 0.5 would not be the probability of the predicted class.
    if rows.count.max() == 1 and (top1[is_scored] < 0.5).any():
        return None
    return np.where(is_scored, np.where(given < 0, 1 - top1, given), np.nan)


def written_threshold(matches: LabelMatches, threshold: float) -> WrittenThreshold | None:
    """Translate a threshold on the positive class's probability to the file's own score.

    Return None if that score is the probability itself, or if no image reaches the threshold.
    """
    score = matches.ranked_labels.binary_score
    if score is None or (probability := positive_probability(matches)) is None:
        return None
    is_scored = ~np.isnan(probability)
    written, probability = matches.by_image(score.values, np.nan)[is_scored], probability[is_scored]
    kept, dropped = written[probability >= threshold], written[probability < threshold]
    if not len(kept) or np.allclose(written, probability):
        return None
    is_minimum = bool(written[probability.argmax()] >= written[probability.argmin()])
    sign = 1 if is_minimum else -1
    lowest, below = (sign * kept).min(), (sign * dropped).max(initial=-np.inf)
    # Use few digits, as long as the same images are kept.
    rounded = (float(np.floor(lowest * 10**digits) / 10**digits) for digits in range(3, 16))
    value = next((each for each in rounded if below < each <= lowest), float(lowest))
    return WrittenThreshold(score.title, sign * value, is_minimum)


def threshold_outcomes(matches: LabelMatches, classes: Classes) -> tuple[OutcomeTable, str] | None:
    """Return the predictions that a threshold keeps or drops, and a sentence on what it means.

    Return None if the predictions have no probabilities.
    """
    gt, top1, confidence = matches.gt_label, matches.top1, matches.top1_confidence
    image = np.flatnonzero(matches.label_rank != NONE)
    if gt is None or confidence is None or np.isnan(confidence[image]).any():
        return None
    meaning = "A top-1 prediction below the threshold is withheld, and its image counts as missed."
    if len(classes) == 2 and (probability := positive_probability(matches)) is not None:
        positive = matches.ranked_labels.positive
        top1, confidence = np.full_like(top1, positive), probability
        meaning = (
            f"An image counts as {classes.names[positive]} if that class's probability is at least "
            "the threshold."
        )
        missed = image[:0]
    else:
        missed = image[top1[image] != gt[image]]
    outcome = np.append(np.where(top1[image] == gt[image], _TRUE, _FALSE), [_MISSED] * len(missed))
    facets = {
        CLASS: Facet.of_names("Class", classes.names, np.append(top1[image], gt[missed])),
        OUTCOME: outcome_facet(_OUTCOMES, outcome.astype(np.int8)),
    }
    items = np.append(image, missed)
    measures = {CONFIDENCE: np.append(confidence[image], np.full(len(missed), np.nan))}
    return OutcomeTable("image", items, np.zeros_like(items), facets, measures), meaning
