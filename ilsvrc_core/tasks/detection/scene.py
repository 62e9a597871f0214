"""One image's detections and ground-truth objects, each with the reason for its outcome."""

import math
from functools import partial

import numpy as np

from ilsvrc_core.analysis.result import needed_overlap
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.layers.instances import InstanceLayer
from ilsvrc_core.drawing.layers.trails import Trail, TrailLayer
from ilsvrc_core.drawing.scene import Layer, Mark, Scene
from ilsvrc_core.metrics.error_types import MIN_TOUCHING_IOU, BoxError
from ilsvrc_core.metrics.protocols import OptionalObjects
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, IGNORED, MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, Ints
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.detection.matches import OUTCOMES, Matches

MOST_MARKS = 1000
_TRAIL_FRAMES = 20


def box_scene(
    matches: Matches,
    image: int,
    size: tuple[int, int] | None,
    min_confidence: float,
) -> Scene:
    """Build the scene of one image: its ground truth, and detections from `min_confidence` up.

    `size` is the annotated width and height, if known. A detection's `mark_id` is its row, and a
    ground-truth object's is its row plus the number of detections.
    """
    detections, dataset = matches.detections, matches.dataset
    rows = np.flatnonzero(detections.image == image)
    rows = rows[detections.confidence[rows] >= min_confidence]
    rows = rows[np.argsort(-detections.confidence[rows], kind="stable")]
    gt_rows = np.array(matches.gt.rows_of(image), np.intp)
    left_out = max(len(rows) - MOST_MARKS, 0) + max(len(gt_rows) - MOST_MARKS, 0)
    predicted = _detection_marks(matches, rows[:MOST_MARKS], gt_rows)
    gt_marks = _gt_marks(matches, gt_rows[:MOST_MARKS], predicted, min_confidence)
    marks = [*gt_marks, *predicted]
    layers: list[Layer] = [BoxLayer(marks)]
    if dataset.images.is_video:
        trails = _trails(matches.gt, gt_marks, dataset, image)
        layers.insert(0, TrailLayer(trails + _trails(detections, predicted, dataset, image)))
    note = f"{left_out:,} more boxes are not drawn." if left_out else ""
    if matches.protocol.scores_masks:
        layers = [InstanceLayer.of(marks, partial(_mask_of, matches))]
    return Scene(image, size, marks, layers, note)


def _mask_of(matches: Matches, mark: Mark) -> Flags:
    rows = matches.gt if mark.is_gt else matches.detections
    assert rows.masks is not None
    return rows.masks.pixels(mark.mark_id - mark.is_gt * len(matches.detections))


def _detection_marks(matches: Matches, rows: Ints, gt_rows: Ints) -> list[Mark]:
    names = matches.dataset.classes.names
    shown, noun = matches.detections.take(rows), matches.detections.place_noun.capitalize()
    is_counted, matched_gt = matches.is_counted[gt_rows], matches.matched_gt[rows]
    errors = matches.errors(rows, gt_rows[is_counted])
    removed = np.full(len(rows), NONE)
    if matches.protocol.optional_objects is OptionalObjects.REMOVED:
        removed = matches.best_fitting(rows, gt_rows[~is_counted])
    target = np.where(matched_gt != NONE, matched_gt, errors.target)
    overlaps, thresholds = errors.overlap, np.full(len(rows), np.nan)
    targeting = np.flatnonzero(target != NONE)
    overlaps[targeting] = matches.measure()(rows[targeting], target[targeting])
    thresholds[targeting] = matches.required_ious[target[targeting]]
    marks = []
    for place, row in enumerate(rows):
        outcome, gt_row, name = matches.outcome[row], int(target[place]), names[shown.label[place]]
        overlap = threshold = math.nan
        if outcome <= FALSE_POSITIVE or matched_gt[place] != NONE:
            overlap, threshold = float(overlaps[place]), float(thresholds[place])
        title, tone = OUTCOMES[outcome].title, OUTCOMES[outcome].tone
        if outcome == TRUE_POSITIVE:
            reason = needed_overlap(overlap, threshold, f"the {name} that it matched")
        elif outcome == FALSE_POSITIVE:
            title = matches.error_types[errors.error_type[place]].title
            error_type = BoxError(errors.error_type[place])
            reason = _why_false_positive(matches, error_type, gt_row, overlap, threshold)
            if removed[place] != NONE:
                reason += (
                    f" It fits {matches.optional_noun(removed[place])}, which the "
                    f"{matches.protocol.title} protocol leaves out."
                )
        elif outcome == IGNORED:
            reason = matches.why_ignored(row, is_gt=False)
        else:
            reason = "There is no ground truth to compare it with."
        marks.append(
            Mark(
                mark_id=int(row),
                is_gt=False,
                label=int(shown.label[place]),
                name=name,
                outcome=title,
                tone=tone,
                reason=f"{reason} {noun} {shown.line[place]:,}.",
                box=shown.boxes.corners(place),
                confidence=float(shown.confidence[place]),
                overlap=overlap,
                threshold=threshold,
                track=NONE if shown.track is None else int(shown.track[place]),
                partner=NONE if math.isnan(threshold) else len(matches.detections) + gt_row,
            )
        )
    return marks


def _why_false_positive(
    matches: Matches, error_type: BoxError, gt_row: int, overlap: float, threshold: float
) -> str:
    if error_type is BoxError.INVERTED:
        return matches.error_types[error_type].description
    if error_type is BoxError.BACKGROUND:
        objects = "object" + when(not matches.is_counted.all(), " that must be found")
        return f"Its IoU with every ground-truth {objects} is under {MIN_TOUCHING_IOU:.2f}."
    name = matches.dataset.classes.names[matches.gt.label[gt_row]]
    if error_type is BoxError.DUPLICATE:
        rival = matches.detections.confidence[matches.matched_prediction[gt_row]]
        only_best = f" The {matches.protocol.title} protocol tries no other object."
        return f"A detection of confidence {rival:.2f} had already matched this {name}." + when(
            not matches.protocol.tries_next_best, only_best
        )
    if error_type is BoxError.CLASSIFICATION:
        fit = f"The {matches.shape_noun} fits (IoU {overlap:.2f})"
        return f"{fit}, but the ground-truth class is {name}."
    other = ", which is another class" if error_type is BoxError.BOTH else ""
    return needed_overlap(overlap, threshold, f"the nearest {name}{other}")


def _gt_marks(
    matches: Matches, gt_rows: Ints, predicted: list[Mark], min_confidence: float
) -> list[Mark]:
    gt, detections, names = matches.gt, matches.detections, matches.dataset.classes.names
    # Detections are sorted by falling confidence. The most confident one that targets a missed
    # object explains it.
    targeting = {mark.partner: mark for mark in reversed(predicted)}
    by_mark_id = {mark.mark_id: mark for mark in predicted}
    passed_over = _why_passed_over(matches, gt_rows, predicted)
    columns = gt_rows, matches.found(gt_rows, min_confidence), matches.required_ious[gt_rows]
    marks = []
    for gt_row, found, threshold in zip(*(each.tolist() for each in columns), strict=True):
        mark_id, match = len(detections) + gt_row, int(matches.matched_prediction[gt_row])
        partner = by_mark_id.get(match) if found else targeting.get(mark_id)
        title, tone = OUTCOMES[MISSED].title, OUTCOMES[MISSED].tone
        if not matches.is_counted[gt_row]:
            title, tone = OUTCOMES[IGNORED].title, OUTCOMES[IGNORED].tone
            reason, partner = matches.why_ignored(gt_row, is_gt=True), None
        elif found:
            title, tone = "Found", OUTCOMES[TRUE_POSITIVE].tone
            reason = f"Matched by a detection of confidence {detections.confidence[match]:.2f}."
        elif match != NONE:
            reason = (
                f"Matched only by a detection of confidence {detections.confidence[match]:.2f}, "
                "which is below the confidence threshold."
            )
        elif gt_row in passed_over:
            reason, partner = passed_over[gt_row], None
        elif partner:
            reason = (
                f"Closest detection: {partner.caption} ({partner.outcome.lower()}). "
                f"{partner.reason}"
            )
        else:
            which = " above the confidence threshold" if min_confidence > -math.inf else ""
            reason = f"No detection{which} came close to matching it."
        marks.append(
            Mark(
                mark_id=mark_id,
                is_gt=True,
                label=int(gt.label[gt_row]),
                name=names[gt.label[gt_row]],
                outcome=title,
                tone=tone,
                reason=reason,
                box=gt.boxes.corners(gt_row),
                overlap=partner.overlap if partner else math.nan,
                threshold=threshold,
                track=NONE if gt.track is None else int(gt.track[gt_row]),
                partner=partner.mark_id if partner else NONE,
            )
        )
    return marks


def _why_passed_over(matches: Matches, gt_rows: Ints, predicted: list[Mark]) -> dict[int, str]:
    """Return a sentence for each unmatched object whose fitting detection went to another one."""
    unmatched = gt_rows[matches.matched_prediction[gt_rows] == NONE]
    # A detection beyond the limit on detections has no partner, and was never scored.
    rivals = [mark for mark in predicted if mark.partner != NONE]
    rows = np.array([mark.mark_id for mark in rivals], np.intp)
    reasons: dict[int, str] = {}
    for pairs in matches.fitting_pairs(rows, unmatched):
        for first in np.unique(pairs.gt, return_index=True)[1]:
            rival = rivals[pairs.prediction[first]]
            reasons.setdefault(
                int(unmatched[pairs.gt[first]]),
                f"A detection of confidence {rival.confidence:.2f} has IoU "
                f"{pairs.overlap[first]:.2f} with it, but was scored against another object "
                f"({rival.outcome.lower()}).",
            )
    return reasons


def _trails(rows: Objects, marks: list[Mark], dataset: Dataset, image: int) -> list[Trail]:
    videos, tracked = dataset.images.videos, [mark for mark in marks if mark.track != NONE]
    if not tracked or videos is None:
        return []
    recent = rows.take(np.flatnonzero((rows.image <= image) & (rows.image > image - _TRAIL_FRAMES)))
    recent = recent.where(videos.of_image[recent.image] == videos.of_image[image])
    recent = recent.take(np.argsort(recent.image, kind="stable"))
    boxes = recent.boxes
    centres = np.column_stack([boxes.xmin / 2 + boxes.xmax / 2, boxes.ymin / 2 + boxes.ymax / 2])
    return [Trail(m.track, m.is_gt, centres[recent.track == m.track].tolist()) for m in tracked]
