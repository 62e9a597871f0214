"""The error type of each false positive relation, and its closest ground-truth relation."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.error_types import MIN_TOUCHING_IOU
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import OBJECT, SUBJECT
from ilsvrc_core.tasks.relations.scoring import RelationMatches

(
    WRONG_PREDICATE,
    WRONG_NAME,
    REVERSED,
    POOR_TRACK,
    POOR_DURATION,
    DUPLICATE,
    UNRELATED,
    PLAIN_MISS,
) = range(8)
RELATION_ERROR_TYPES = (
    ErrorType(
        "wrong-predicate", "Wrong predicate",
        "The subject and object match, but the predicate is wrong.",
        plural="wrong predicates",
        remedy="Look at the most confused predicates, and add training examples of them.",
    ),
    ErrorType(
        "wrong-subject-or-object", "Wrong subject or object",
        "The tracks match, but the class of the subject or object is wrong.",
        plural="wrong subjects or objects", remedy="Improve the classification of the tracks.",
    ),
    ErrorType(
        "reversed-pair", "Reversed pair", "The subject and the object are swapped.",
        plural="reversed pairs", remedy="Check the order of subject and object in the model.",
    ),
    ErrorType(
        "poor-track", "Localization",
        "The triplet is correct, but a track overlaps the ground truth too little.",
        plural="loose tracks", remedy="Improve the detector and the tracker.",
    ),
    ErrorType(
        "poor-duration", "Wrong duration",
        "The triplet is correct, but its frames overlap the ground truth too little.",
        plural="wrong durations", remedy="Check how the relations of segments are joined in time.",
    ),
    ErrorType(
        "duplicate", "Duplicate",
        "Another prediction already matched the same ground-truth relation.",
        plural="duplicate relations", remedy="Suppress relations that repeat a more confident one.",
    ),
    ErrorType(
        "unrelated", "Unrelated", "No ground-truth relation is similar to the prediction.",
        plural="unrelated predictions", remedy="Train on more pairs that have no relation.",
    ),
    ErrorType(
        "missed", "Missed", "No prediction is similar to this ground-truth relation.",
        plural="missed relations", remedy="Check that the subjects and objects are tracked at all.",
    ),
)  # fmt: skip


class Diagnoses(NamedTuple):
    """The error types of some predictions, with one row per prediction in each array."""

    error_type: Ints
    """A position in RELATION_ERROR_TYPES, or NONE for a true positive."""
    target: Ints
    """The ground-truth relation that the prediction matched or came closest to, or NONE."""
    overlap: Floats
    """(rows, roles): the vIoUs with the target, or NaN. Roles are swapped for a reversed pair."""


def diagnose_relations(matches: RelationMatches, rows: Ints, dataset: Dataset) -> Diagnoses:
    """Find the error type and target of the predictions `rows`, which are in ascending order."""
    is_false_positive = matches.matched_gt[rows] == NONE
    diagnoses = Diagnoses(
        np.where(is_false_positive, UNRELATED, NONE).astype(np.int8),
        matches.matched_gt[rows],
        matches.overlap[rows],
    )
    video_has_gt = np.isin(matches.rows.video[rows], matches.gt.video)
    batches = matches.rows.batches(rows[is_false_positive & video_has_gt])

    def diagnose(number: int) -> None:
        report("Finding error types", number / len(batches))
        positions = np.searchsorted(rows, batches[number])
        for column, values in zip(
            diagnoses, _diagnose_in_video(matches, batches[number], dataset), strict=True
        ):
            column[positions] = values

    list(thread_map(diagnose, range(len(batches))))
    return diagnoses


def _diagnose_in_video(matches: RelationMatches, rows: Ints, dataset: Dataset) -> Diagnoses:
    overlaps = Overlaps(matches.rows, rows, matches.gt, dataset)
    predicted, gt = matches.rows.take(rows), matches.gt.take(overlaps.gt_rows)
    (subject, subject_shared), (subject_crossed, _) = overlaps.of(SUBJECT, [SUBJECT, OBJECT])
    (object_, object_shared), (object_crossed, _) = overlaps.of(OBJECT, [OBJECT, SUBJECT])
    viou = np.minimum(subject, object_)

    same_predicate = predicted.label[:, None] == gt.label
    same_pair = (predicted.subject[:, None] == gt.subject) & (
        predicted.object[:, None] == gt.object
    )
    swapped = (predicted.subject[:, None] == gt.object) & (predicted.object[:, None] == gt.subject)
    same, fits = same_pair & same_predicate, viou >= MIN_VIOU
    # The first case that holds for any ground-truth relation gives the error type.
    cases = [
        (DUPLICATE, same & fits),
        (POOR_DURATION, same & (np.minimum(subject_shared, object_shared) >= MIN_VIOU)),
        (
            REVERSED,
            swapped & same_predicate & (np.minimum(subject_crossed, object_crossed) >= MIN_VIOU),
        ),
        (POOR_TRACK, same & (viou >= MIN_TOUCHING_IOU)),
        (WRONG_PREDICATE, same_pair & fits),
        (WRONG_NAME, same_predicate & fits),
        (WRONG_NAME, fits),
        (POOR_TRACK, same & overlaps.share_frames),
        (POOR_DURATION, same),
    ]
    case = np.select([holds for _, holds in cases], range(len(cases)), len(cases))
    # Within a case, prefer a missed relation as the target, and then the higher overlap.
    is_missed = matches.matched_prediction[overlaps.gt_rows] == NONE
    best = np.arange(len(rows)), (2 * is_missed + viou.clip(0, 1) - 4 * case).argmax(axis=1)
    error_type = np.array([*(code for code, _ in cases), UNRELATED])[case[best]]
    direct, crossed = (
        [e[best] for e in pair] for pair in ((subject, object_), (subject_crossed, object_crossed))
    )
    overlap = np.where(
        error_type == UNRELATED, np.nan, np.where(error_type == REVERSED, crossed, direct)
    ).T
    return Diagnoses(
        error_type, np.where(error_type == UNRELATED, NONE, overlaps.gt_rows[best[1]]), overlap
    )
