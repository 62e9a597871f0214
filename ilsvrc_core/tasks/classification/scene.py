"""One image's truth and guesses, each with the reason for its outcome."""

import math
from collections.abc import Sequence

from ilsvrc_core.datasets.classes import imagenet
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.boxes import Corners, is_inverted
from ilsvrc_core.metrics.overlap import PLAIN_THRESHOLD
from ilsvrc_core.model.facets import NOT_SCORED
from ilsvrc_core.model.layers.boxes import BoxLayer
from ilsvrc_core.model.layers.ranking import RankingLayer
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.model.result import annotated_size, needed_overlap
from ilsvrc_core.model.scene import Layer, Mark, Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.classification.matches import (
    BLACKLISTED,
    ORDINALS,
    OUTCOMES,
    WRONG,
    GuessMatches,
)
from ilsvrc_core.tasks.classification.rows import MAX_GUESSES, Guesses
from ilsvrc_core.tasks.classification.scoring import ABSENT
from ilsvrc_core.tasks.shared.box_checks import INVERTED_MEANING, INVERTED_TITLE

TRUTH_REF = 0
"""The mark of the true class, or of its first box. The guesses are 1 to 5; other boxes follow."""


def guess_scene(matches: GuessMatches, dataset: Dataset, image: int) -> Scene:
    """An image's boxes if the guesses have any, and their ranking unless boxes are scored."""
    names, row = dataset.classes.names, matches.row_of[image]
    guess_count = 0 if row == NONE else matches.guesses.count[row]
    guesses = [_guess_mark(matches, names, image, place) for place in range(guess_count)]
    truths = _truth_marks(matches, names, image)
    has_boxes = matches.guesses.boxes is not None
    layers: list[Layer] = [BoxLayer([*truths, *guesses])] if has_boxes else []
    if matches.localization is None:
        layers.append(RankingLayer(truths[0] if truths else None, guesses))
    size = annotated_size(dataset, image) if has_boxes else None
    note = "The submission has no usable answer for this image." if row == NONE else ""
    return Scene(image, size, [*truths, *guesses], layers, note)


def _truth_marks(matches: GuessMatches, names: Sequence[str], image: int) -> list[Mark]:
    """A mark for each true box, or one for the true class if there are no boxes."""
    if matches.true_label is None:
        return []
    label = int(matches.true_label[image])
    outcome, rank = matches.outcome[image], matches.label_rank[image]
    title, tone = OUTCOMES[outcome].title, OUTCOMES[outcome].tone
    if outcome == WRONG:
        title, tone = "Missed", Tone.MISSED
    if outcome == BLACKLISTED:
        reason = "The image is blacklisted, so localization does not count it."
    elif rank in (NONE, ABSENT):
        reason = "The true class is not among the guesses."
    else:
        reason = f"The true class is the {ORDINALS[rank]} guess"
        reason += ", but no box for it overlaps enough." if outcome == WRONG else "."
    boxes: list[Corners | None] = []
    if matches.localization:
        truth = matches.localization.truth
        boxes += [truth.boxes.corners(row) for row in truth.rows_of(image)]
    return [
        Mark(
            mark_id=TRUTH_REF if place == 0 else MAX_GUESSES + place,
            is_truth=True,
            label=label,
            name=names[label],
            outcome=title,
            tone=tone,
            reason=reason,
            box=box,
        )
        for place, box in enumerate(boxes or [None])
    ]


def _guess_mark(matches: GuessMatches, names: Sequence[str], image: int, place: int) -> Mark:
    """The mark of an image's guess at `place`, from 0."""
    row, boxes, localization = matches.row_of[image], matches.guesses.boxes, matches.localization
    label = int(matches.guesses.label[row, place])
    scores = matches.guesses.confidence
    confidence = math.nan if scores is None else float(scores[row, place])
    overlap = float(localization.overlaps[row, place]) if localization else math.nan
    if matches.true_label is None:
        outcome, tone, reason = NOT_SCORED.title, NOT_SCORED.tone, matches.missing_truth
    elif label != matches.true_label[image]:
        outcome, tone = "Wrong label", Tone.FALSE
        reason = f"The true class is {names[matches.true_label[image]]}."
    elif localization is None:
        outcome, tone, reason = "Right label", Tone.CORRECT, "This is the true class."
    elif boxes and is_inverted(boxes.take((row, place))):
        outcome, tone, reason = INVERTED_TITLE, Tone.FALSE, INVERTED_MEANING
    else:
        is_enough = overlap >= PLAIN_THRESHOLD
        outcome, tone = ("Correct", Tone.CORRECT) if is_enough else ("Poor box", Tone.FALSE)
        reason = needed_overlap(overlap, PLAIN_THRESHOLD, f"the nearest {names[label]}")
    return Mark(
        mark_id=place + 1,
        is_truth=False,
        label=label,
        name=names[label] if label != NONE else _outside_name(matches.guesses, row, place),
        outcome=outcome,
        tone=Tone.IGNORED if matches.outcome[image] == BLACKLISTED else tone,
        reason=reason,
        box=boxes.corners((row, place)) if boxes else None,
        confidence=confidence if math.isfinite(confidence) else math.nan,
        overlap=overlap,
        threshold=PLAIN_THRESHOLD if localization else math.nan,
        rank=place + 1,
    )


def _outside_name(guesses: Guesses, row: int, place: int) -> str:
    index = NONE if guesses.outside is None else guesses.outside[row, place]
    return "(no such class)" if index == NONE else f"{imagenet().names[index]} (not in this set)"
