"""The scene of one image: its ground truth and predictions, each with its outcome explained."""

import math
from collections.abc import Sequence

from ilsvrc_core.analysis.facets import NOT_SCORED
from ilsvrc_core.analysis.result import annotated_size, needed_overlap
from ilsvrc_core.data.boxes import Corners, is_inverted
from ilsvrc_core.datasets.classes import imagenet
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.layers.ranking import RankingLayer
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Layer, Mark, Scene
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.classification.matches import (
    BLACKLISTED,
    ORDINALS,
    OUTCOMES,
    WRONG,
    LabelMatches,
)
from ilsvrc_core.tasks.classification.rows import GT_REF, TOP_K, RankedLabels
from ilsvrc_core.tasks.classification.scoring import ABSENT
from ilsvrc_core.validation.boxes import INVERTED_MEANING, INVERTED_TITLE


def classification_scene(matches: LabelMatches, dataset: Dataset, image: int) -> Scene:
    """Build what is drawn over an image: any boxes, and the labels unless boxes are scored."""
    names, row = dataset.classes.names, matches.row_of[image]
    label_count = 0 if row == NONE else matches.ranked_labels.count[row]
    predicted = [_prediction_mark(matches, names, image, place) for place in range(label_count)]
    gt = _gt_marks(matches, names, image)
    has_boxes = matches.ranked_labels.boxes is not None
    layers: list[Layer] = [BoxLayer([*gt, *predicted])] if has_boxes else []
    if matches.localization is None:
        layers.append(RankingLayer(gt[0] if gt else None, predicted))
    size = annotated_size(dataset, image) if has_boxes else None
    note = "There is no usable prediction for this image." if row == NONE else ""
    return Scene(image, size, [*gt, *predicted], layers, note)


def _gt_marks(matches: LabelMatches, names: Sequence[str], image: int) -> list[Mark]:
    """Return a mark for each ground-truth box, or one for the class if there are no boxes."""
    if matches.gt_label is None:
        return []
    label = int(matches.gt_label[image])
    outcome, rank = matches.outcome[image], matches.label_rank[image]
    title, tone = OUTCOMES[outcome].title, OUTCOMES[outcome].tone
    if outcome == WRONG:
        title, tone = "Missed", Tone.MISSED
    if outcome == BLACKLISTED:
        reason = "The image is blacklisted, so it is not scored for localization."
    elif rank in (NONE, ABSENT):
        reason = "The ground-truth class is not among the predicted labels."
    else:
        reason = f"The ground-truth class is ranked {ORDINALS[rank]}"
        reason += ", but no box for it has a high enough IoU." if outcome == WRONG else "."
    boxes: list[Corners | None] = []
    if matches.localization:
        gt = matches.localization.gt
        boxes += [gt.boxes.corners(row) for row in gt.rows_of(image)]
    return [
        Mark(
            mark_id=GT_REF if place == 0 else TOP_K + place,
            is_gt=True,
            label=label,
            name=names[label],
            outcome=title,
            tone=tone,
            reason=reason,
            box=box,
        )
        for place, box in enumerate(boxes or [None])
    ]


def _prediction_mark(matches: LabelMatches, names: Sequence[str], image: int, place: int) -> Mark:
    """Return the mark of an image's prediction at the 0-based rank `place`."""
    rows, row, localization = matches.ranked_labels, matches.row_of[image], matches.localization
    label, boxes, scores = int(rows.label[row, place]), rows.boxes, rows.confidence
    confidence = math.nan if scores is None else float(scores[row, place])
    overlap = float(localization.overlaps[row, place]) if localization else math.nan
    if matches.gt_label is None:
        outcome, tone, reason = NOT_SCORED.title, NOT_SCORED.tone, matches.missing_gt
    elif label != matches.gt_label[image]:
        outcome, tone = "Wrong label", Tone.WRONG
        reason = f"The ground-truth class is {names[matches.gt_label[image]]}."
    elif localization is None:
        outcome, tone, reason = "Correct label", Tone.CORRECT, "This is the ground-truth class."
    elif boxes and is_inverted(boxes.take((row, place))):
        outcome, tone, reason = INVERTED_TITLE, Tone.WRONG, INVERTED_MEANING
    else:
        is_enough = overlap >= DEFAULT_IOU
        outcome, tone = (
            ("Correct", Tone.CORRECT) if is_enough else ("Localization error", Tone.WRONG)
        )
        reason = needed_overlap(overlap, DEFAULT_IOU, f"the nearest {names[label]}")
    return Mark(
        mark_id=place + 1,
        is_gt=False,
        label=label,
        name=names[label] if label != NONE else _outside_name(rows, row, place),
        outcome=outcome,
        tone=Tone.IGNORED if matches.outcome[image] == BLACKLISTED else tone,
        reason=reason,
        box=boxes.corners((row, place)) if boxes else None,
        confidence=confidence if math.isfinite(confidence) else math.nan,
        overlap=overlap,
        threshold=DEFAULT_IOU if localization else math.nan,
        rank=place + 1,
    )


def _outside_name(ranked_labels: RankedLabels, row: int, place: int) -> str:
    index = NONE if ranked_labels.outside is None else ranked_labels.outside[row, place]
    return "(no such class)" if index == NONE else f"{imagenet().names[index]} (not in dataset)"
