"""Scenes and timelines of video relations, with an explanation of each outcome."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ilsvrc_core.analysis.result import annotated_size, format_iou_and_threshold
from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Lane, Mark, Scene, Timeline
from ilsvrc_core.formats.vidvrd import OBJECT_TRACKS, Spans
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.relations.error_types import (
    DUPLICATE,
    POOR_DURATION,
    RELATION_ERROR_TYPES,
    REVERSED,
    UNRELATED,
    WRONG_NAME,
    WRONG_PREDICATE,
    Diagnoses,
    diagnose_relations,
)
from ilsvrc_core.tasks.relations.layer import Relation, RelationLayer
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU
from ilsvrc_core.tasks.relations.rows import ROLES
from ilsvrc_core.tasks.relations.scoring import RelationMatches

MAX_PREDICTIONS = 200
"""How many of the most confident predictions a frame or timeline lists. All TPs are listed too."""


class RelationScenes:
    """Builds scenes and timelines, and caches the error types of the most recent video."""

    def __init__(self, matches: RelationMatches, dataset: Dataset) -> None:
        assert dataset.images.videos is not None
        self._matches, self._dataset, self._videos = matches, dataset, dataset.images.videos
        self._rows, self._gt = matches.rows, matches.gt
        self._latest: tuple[int, Ints, Diagnoses] | None = None

    def _diagnosed_rows(self, video: int) -> tuple[Ints, Diagnoses]:
        """Return a video's prediction rows by descending confidence, with their diagnoses.

        A true positive has the error type NONE, and its target is the relation that it matched.
        """
        latest, matches = self._latest, self._matches
        if latest is None or latest[0] != video:
            rows = np.flatnonzero(self._rows.video == video)
            is_false_positive = matches.matched_gt[rows] == NONE
            diagnoses = Diagnoses(
                np.full(len(rows), NONE), matches.matched_gt[rows], matches.overlap[rows]
            )
            for column, values in zip(
                diagnoses,
                diagnose_relations(matches, rows[is_false_positive], self._dataset),
                strict=True,
            ):
                column[is_false_positive] = values
            order = np.argsort(-self._rows.confidence[rows], kind="stable")
            latest = self._latest = (
                video,
                rows[order],
                Diagnoses(
                    diagnoses.error_type[order], diagnoses.target[order], diagnoses.overlap[order]
                ),
            )
        return latest[1:]

    @lazy
    def _object_names(self) -> list[str]:
        """The class name of each ground-truth track, numbered if its video has several such."""
        tracks = self._dataset.load(OBJECT_TRACKS)
        kinds = list(zip(tracks.video.tolist(), tracks.category.tolist(), strict=True))
        totals, names = Counter(kinds), []
        seen: Counter[tuple[int, int]] = Counter()
        for kind in kinds:
            seen[kind] += 1
            names.append(self._rows.objects[kind[1]] + when(totals[kind] > 1, f" {seen[kind]}"))
        return names

    def words(self, row: int, *, is_gt: bool) -> tuple[str, str, str]:
        """Return the names of a relation's subject, predicate and object."""
        rows, gt = self._rows, self._gt
        if is_gt:
            names, predicate = self._object_names, rows.predicates[gt.label[row]]
            return names[gt.subject_track[row]], predicate, names[gt.object_track[row]]
        predicate = rows.predicates[rows.label[row]]
        return rows.objects[rows.subject[row]], predicate, rows.objects[rows.object[row]]

    def _gt_box(self, track: int, frame: int) -> Corners | None:
        tracks = self._dataset.load(OBJECT_TRACKS)
        corners = Boxes(*tracks.boxes).corners(tracks.start[track] + frame)
        return None if math.isnan(corners[0]) else corners

    def _boxes(self, row: int, image: int, *, is_gt: bool) -> list[Corners | None]:
        """Return the boxes of a relation's subject and object in an image of its video."""
        frame = image - (self._gt if is_gt else self._rows).image[row]
        if is_gt:
            return [
                self._gt_box(e[row], frame) for e in (self._gt.subject_track, self._gt.object_track)
            ]
        return [self._rows.box(row, role, frame, self._dataset.sizes[image]) for role in ROLES]

    def box_around(self, row: int, image: int, *, is_gt: bool) -> Corners | None:
        """Return the box that encloses a relation's subject and object in an image of its video."""
        return _enclosing_box(self._boxes(row, image, is_gt=is_gt))

    def scene(self, image: int, min_confidence: float) -> Scene:
        """Build a frame's scene, with its ground truth and predictions from `min_confidence` up."""
        video = int(self._videos.of_image[image])
        frame, gt = image - int(self._videos.starts[video]), self._gt
        rows, diagnoses = self._diagnosed_rows(video)
        is_kept = self._rows.confidence[rows] >= min_confidence
        # A prediction with an invalid duration is still listed, in the nearest frame.
        last = self._videos.lengths[video] - 1
        begin = self._rows.begin[rows].clip(0, last)
        is_here = (begin <= frame) & (frame <= np.maximum(self._rows.end[rows] - 1, begin))
        positions = np.flatnonzero(is_kept & is_here)
        shown = _most_confident(positions, diagnoses)
        closest_by_gt = {
            int(diagnoses.target[at]): at for at in np.flatnonzero(is_kept)[::-1].tolist()
        }
        closest_by_gt |= {
            int(diagnoses.target[at]): at
            for at in np.flatnonzero(is_kept & (diagnoses.error_type == NONE)).tolist()
        }
        gt_rows = np.flatnonzero((gt.video == video) & (gt.begin <= frame) & (frame < gt.end))
        gt_rows = gt_rows[
            np.lexsort(
                (
                    gt.label[gt_rows],
                    gt.object_track[gt_rows],
                    gt.subject_track[gt_rows],
                )
            )
        ]
        links = [
            self._gt_link(row, image, rows, diagnoses, closest_by_gt.get(row))
            for row in gt_rows.tolist()
        ]
        links += [self._predicted_link(image, rows, diagnoses, at) for at in shown.tolist()]

        tracks = self._dataset.load(OBJECT_TRACKS)
        objects = [
            (self._object_names[track], box)
            for track in np.flatnonzero(tracks.video == video).tolist()
            if (box := self._gt_box(track, frame))
        ]
        hidden = len(positions) - len(shown)
        note = when(hidden, f"{hidden:,} less confident relations are not listed.")
        size = annotated_size(self._dataset, image)
        return Scene(
            image, size, [each.mark for each in links], [RelationLayer(links, objects)], note
        )

    def _link(self, row: int, image: int, *, is_gt: bool, **facts: Any) -> Relation:
        spans, words = self._gt if is_gt else self._rows, self.words(row, is_gt=is_gt)
        boxes, label = self._boxes(row, image, is_gt=is_gt), int(spans.label[row])
        mark = Mark(
            mark_id=row + is_gt * len(self._rows),
            is_gt=is_gt,
            label=label if label < len(self._dataset.classes) else NONE,
            name=" ".join(words),
            box=_enclosing_box(boxes),
            **facts,
        )
        return Relation(mark, words, *boxes)

    def _predicted_link(self, image: int, rows: Ints, diagnoses: Diagnoses, at: int) -> Relation:
        row, error_type, target = int(rows[at]), diagnoses.error_type[at], int(diagnoses.target[at])
        return self._link(
            row,
            image,
            is_gt=False,
            outcome=(
                "True positive" if error_type == NONE else RELATION_ERROR_TYPES[error_type].title
            ),
            tone=Tone.CORRECT if error_type == NONE else Tone.WRONG,
            reason=(
                f"{self._reason(rows, diagnoses, at)} The prediction is record "
                f"{self._rows.place[row]:,} of this video."
            ),
            confidence=float(self._rows.confidence[row]),
            overlap=float(diagnoses.overlap[at].min()),
            partner=NONE if target == NONE else len(self._rows) + target,
        )

    def _gt_link(
        self, row: int, image: int, rows: Ints, diagnoses: Diagnoses, at: int | None
    ) -> Relation:
        facts: dict[str, Any] = {
            "outcome": "Missed",
            "tone": Tone.MISSED,
            "reason": "No prediction is similar to this relation.",
        }
        if at is not None:
            other = int(rows[at])
            score = f"{self._rows.confidence[other]:.2f}"
            lead = f"Closest prediction: {self._rows.title(self._rows, other)} ({score})."
            if diagnoses.error_type[at] == NONE:
                facts, lead = (
                    {"outcome": "Found", "tone": Tone.CORRECT},
                    f"Matched by a prediction with confidence {score}.",
                )
            facts |= {"reason": f"{lead} {self._reason(rows, diagnoses, at)}", "partner": other}
            facts["overlap"] = float(diagnoses.overlap[at].min())
        return self._link(row, image, is_gt=True, **facts)

    def _reason(self, rows: Ints, diagnoses: Diagnoses, at: int) -> str:
        error_type, target, overlap = (
            diagnoses.error_type[at],
            diagnoses.target[at],
            diagnoses.overlap[at],
        )
        if error_type == UNRELATED:
            return "No ground-truth relation has this triplet or similar tracks."
        role, gt_title = int(overlap.argmin()), " ".join(self.words(target, is_gt=True))
        value, needed = format_iou_and_threshold(overlap[role], MIN_VIOU)
        weakest = f"the {('subject', 'object')[role]}'s vIoU is {value}; a match needs {needed}."
        if error_type == POOR_DURATION:
            predicted_frames, gt_frames = (
                f"{e.begin[row]} to {e.end[row] - 1}"
                for e, row in ((self._rows, rows[at]), (self._gt, target))
            )
            return (
                f"The prediction covers frames {predicted_frames} and the ground truth covers "
                f"frames {gt_frames}, so {weakest}"
            )
        if error_type == DUPLICATE:
            rival = self._rows.confidence[self._matches.matched_prediction[target]]
            return f"A prediction with confidence {rival:.2f} already matched this relation."
        if error_type in (WRONG_PREDICATE, WRONG_NAME, REVERSED):
            how = "match when swapped" if error_type == REVERSED else "match"
            return (
                f"The tracks {how} (vIoU {overlap.min():.2f}), but the ground truth is {gt_title}."
            )
        if error_type == NONE:
            subject, object_ = overlap
            return (
                f"The subject's vIoU is {subject:.2f} and the object's is {object_:.2f}; "
                f"a match needs {needed} for both."
            )
        return weakest[0].upper() + weakest[1:]

    def timeline(self, video: int, min_confidence: float) -> Timeline:
        """Build a video's timeline, with one lane for each relation.

        Each ground-truth relation is followed by the predictions that match or target it. Unrelated
        predictions come last.
        """
        images, (rows, diagnoses) = self._videos.images(video), self._diagnosed_rows(video)
        kept = np.flatnonzero(self._rows.confidence[rows] >= min_confidence)
        true_positive, false_positive, missed = map(
            Timeline.tones.index, (Tone.CORRECT, Tone.WRONG, Tone.MISSED)
        )
        counts, frames = (
            np.zeros((len(Timeline.tones), len(images)), np.int32),
            np.arange(len(images)),
        )
        for at in kept.tolist():
            span = slice(max(self._rows.begin[rows[at]], 0), max(self._rows.end[rows[at]], 0))
            counts[true_positive if diagnoses.error_type[at] == NONE else false_positive, span] += 1

        def lane(spans: Spans, row: int, state: int, *, is_gt: bool) -> Lane:
            states = np.where((spans.begin[row] <= frames) & (frames < spans.end[row]), state, NONE)
            title = " ".join(self.words(row, is_gt=is_gt)) + (
                "" if is_gt else f" {self._rows.confidence[row]:.2f}"
            )
            return Lane(title, "", states, is_gt, mark_id=row + is_gt * len(self._rows))

        def predicted_lanes(target: int) -> list[Lane]:
            positions = shown[diagnoses.target[shown] == target]
            positions = positions[
                np.argsort(diagnoses.error_type[positions] != NONE, kind="stable")
            ].tolist()
            return [
                lane(
                    self._rows,
                    int(rows[at]),
                    true_positive if diagnoses.error_type[at] == NONE else false_positive,
                    is_gt=False,
                )
                for at in positions
            ]

        shown, lanes = _most_confident(kept, diagnoses), []
        matched_gt = set(diagnoses.target[kept][diagnoses.error_type[kept] == NONE].tolist())
        for row in np.flatnonzero(self._gt.video == video).tolist():
            lanes.append(
                lane(self._gt, row, true_positive if row in matched_gt else missed, is_gt=True)
            )
            counts[missed] += lanes[-1].states == missed
            lanes += predicted_lanes(row)
        return Timeline(images, counts, lanes + predicted_lanes(NONE), noun="relations")


def _most_confident(positions: Ints, diagnoses: Diagnoses) -> Ints:
    return positions[
        (np.arange(len(positions)) < MAX_PREDICTIONS) | (diagnoses.error_type[positions] == NONE)
    ]


def _enclosing_box(boxes: Sequence[Corners | None]) -> Corners | None:
    if not (known := [each for each in boxes if each]):
        return None
    xmin, ymin, xmax, ymax = zip(*known, strict=True)
    return min(xmin), min(ymin), max(xmax), max(ymax)
