"""Why a predicted relation is false, and which true one it was aiming at."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.error_types import TOUCHING
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.relations.overlap import LEAST_VIOU, Overlaps
from ilsvrc_core.tasks.relations.rows import OBJECT, SUBJECT
from ilsvrc_core.tasks.relations.scoring import Claims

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
    ErrorType("wrong-predicate", "Wrong predicate", "The right pair, with another predicate."),
    ErrorType(
        "wrong-subject-or-object", "Wrong subject or object", "Good tracks, with another name."
    ),
    ErrorType("reversed-pair", "Reversed pair", "The subject and the object are exchanged."),
    ErrorType("poor-track", "Poor track", "The right triplet, but a track overlaps too little."),
    ErrorType(
        "poor-duration", "Poor duration", "The right triplet and boxes, in too few of its frames."
    ),
    ErrorType("duplicate", "Duplicate", "It fits a true relation that was already claimed."),
    ErrorType("unrelated", "Unrelated", "No true relation is like it."),
    ErrorType("missed", "Missed", "A true relation that no prediction aimed at."),
)


class Diagnoses(NamedTuple):
    """Of some false rows."""

    error_type: Ints
    target: Ints
    """The true relation that each was aiming at, or NONE."""
    overlap: Floats
    """(rows, roles): the vIoUs with the target, or NaN. A reversed pair's are crosswise."""


def diagnose_relations(claims: Claims, rows: Ints, dataset: Dataset) -> Diagnoses:
    """The cause of each of these rising rows, which claimed nothing."""
    found = Diagnoses(
        np.full(len(rows), UNRELATED, np.int8),
        np.full(len(rows), NONE),
        np.full((len(rows), 2), np.nan),
    )
    batches = claims.rows.batches(rows[np.isin(claims.rows.video[rows], claims.gt.video)])

    def diagnose(number: int) -> None:
        report("Finding causes", number / len(batches))
        places = np.searchsorted(rows, batches[number])
        for column, values in zip(
            found, _of_one_video(claims, batches[number], dataset), strict=True
        ):
            column[places] = values

    list(thread_map(diagnose, range(len(batches))))
    return found


def _of_one_video(claims: Claims, rows: Ints, dataset: Dataset) -> Diagnoses:
    overlaps = Overlaps(claims.rows, rows, claims.gt, dataset)
    ours, true = claims.rows.take(rows), claims.gt.take(overlaps.gt_rows)
    (subject, subject_shared), (subject_crossed, _) = overlaps.of(SUBJECT, [SUBJECT, OBJECT])
    (object_, object_shared), (object_crossed, _) = overlaps.of(OBJECT, [OBJECT, SUBJECT])
    least = np.minimum(subject, object_)

    same_predicate = ours.label[:, None] == true.label
    same_pair = (ours.subject[:, None] == true.subject) & (ours.object[:, None] == true.object)
    swapped = (ours.subject[:, None] == true.object) & (ours.object[:, None] == true.subject)
    same, fits = same_pair & same_predicate, least >= LEAST_VIOU
    # The first that holds for any true relation is the cause.
    cases = [
        (DUPLICATE, same & fits),
        (POOR_DURATION, same & (np.minimum(subject_shared, object_shared) >= LEAST_VIOU)),
        (
            REVERSED,
            swapped & same_predicate & (np.minimum(subject_crossed, object_crossed) >= LEAST_VIOU),
        ),
        (POOR_TRACK, same & (least >= TOUCHING)),
        (WRONG_PREDICATE, same_pair & fits),
        (WRONG_NAME, same_predicate & fits),
        (WRONG_NAME, fits),
        (POOR_TRACK, same & overlaps.share_frames),
        (POOR_DURATION, same),
    ]
    case = np.select([holds for _, holds in cases], range(len(cases)), len(cases))
    # Among equals, a relation that was missed is the likelier aim, and then the nearer.
    is_missed = claims.matched_prediction[overlaps.gt_rows] == NONE
    best = np.arange(len(rows)), (2 * is_missed + least.clip(0, 1) - 4 * case).argmax(axis=1)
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
