"""The relations of one frame, each with the reason for its outcome, and those of a whole video."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ilsvrc_core.analysis.result import annotated_size, beside_threshold
from ilsvrc_core.data.objects import Boxes, Corners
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
from ilsvrc_core.tasks.relations.overlap import LEAST_VIOU
from ilsvrc_core.tasks.relations.rows import ROLES
from ilsvrc_core.tasks.relations.scoring import Claims

MOST_PREDICTIONS = 200
"""Of a frame's list and a video's timeline: the most confident ones, and all that are right."""


class RelationScenes:
    """Makes scenes and timelines. It keeps the causes of the video that was last asked for."""

    def __init__(self, claims: Claims, dataset: Dataset) -> None:
        assert dataset.images.videos is not None
        self._claims, self._dataset, self._videos = claims, dataset, dataset.images.videos
        self._rows, self._gt = claims.rows, claims.gt
        self._latest: tuple[int, Ints, Diagnoses] | None = None

    def _of_video(self, video: int) -> tuple[Ints, Diagnoses]:
        """A video's rows by falling score, and what each claimed or aimed at."""
        latest, claims = self._latest, self._claims
        if latest is None or latest[0] != video:
            rows = np.flatnonzero(self._rows.video == video)
            is_false = claims.matched_gt[rows] == NONE
            found = Diagnoses(
                np.full(len(rows), NONE), claims.matched_gt[rows], claims.overlap[rows]
            )
            for column, values in zip(
                found, diagnose_relations(claims, rows[is_false], self._dataset), strict=True
            ):
                column[is_false] = values
            order = np.argsort(-self._rows.confidence[rows], kind="stable")
            latest = self._latest = (
                video,
                rows[order],
                Diagnoses(found.error_type[order], found.target[order], found.overlap[order]),
            )
        return latest[1:]

    @lazy
    def _object_names(self) -> list[str]:
        """For each true track: its category, with a number if its video has several of that."""
        tracks = self._dataset.load(OBJECT_TRACKS)
        kinds = list(zip(tracks.video.tolist(), tracks.category.tolist(), strict=True))
        totals, names = Counter(kinds), []
        seen: Counter[tuple[int, int]] = Counter()
        for kind in kinds:
            seen[kind] += 1
            names.append(self._rows.objects[kind[1]] + when(totals[kind] > 1, f" {seen[kind]}"))
        return names

    def words(self, row: int, *, is_gt: bool) -> tuple[str, str, str]:
        """A relation's subject, predicate and object."""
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
        """Those of a relation's subject and object in an image of its video."""
        frame = image - (self._gt if is_gt else self._rows).image[row]
        if is_gt:
            return [
                self._gt_box(e[row], frame) for e in (self._gt.subject_track, self._gt.object_track)
            ]
        return [self._rows.box(row, role, frame, self._dataset.sizes[image]) for role in ROLES]

    def box_around(self, row: int, image: int, *, is_gt: bool) -> Corners | None:
        """The box that holds a relation's subject and object in an image of its video."""
        return _around(self._boxes(row, image, is_gt=is_gt))

    def scene(self, image: int, min_confidence: float) -> Scene:
        """The true relations that hold in a frame, and the predicted ones from a score up."""
        video = int(self._videos.of_image[image])
        frame, gt = image - int(self._videos.starts[video]), self._gt
        rows, found = self._of_video(video)
        is_kept = self._rows.confidence[rows] >= min_confidence
        # A row whose duration is wrong is still listed, in the nearest frame.
        last = self._videos.lengths[video] - 1
        begin = self._rows.begin[rows].clip(0, last)
        is_here = (begin <= frame) & (frame <= np.maximum(self._rows.end[rows] - 1, begin))
        places = np.flatnonzero(is_kept & is_here)
        shown = _most_confident(places, found)
        aiming = {int(found.target[at]): at for at in np.flatnonzero(is_kept)[::-1].tolist()}
        aiming |= {
            int(found.target[at]): at
            for at in np.flatnonzero(is_kept & (found.error_type == NONE)).tolist()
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
            self._gt_link(row, image, rows, found, aiming.get(row)) for row in gt_rows.tolist()
        ]
        links += [self._predicted_link(image, rows, found, at) for at in shown.tolist()]

        tracks = self._dataset.load(OBJECT_TRACKS)
        objects = [
            (self._object_names[track], box)
            for track in np.flatnonzero(tracks.video == video).tolist()
            if (box := self._gt_box(track, frame))
        ]
        hidden = len(places) - len(shown)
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
            box=_around(boxes),
            **facts,
        )
        return Relation(mark, words, *boxes)

    def _predicted_link(self, image: int, rows: Ints, found: Diagnoses, at: int) -> Relation:
        row, error_type, target = int(rows[at]), found.error_type[at], int(found.target[at])
        return self._link(
            row,
            image,
            is_gt=False,
            outcome="Correct" if error_type == NONE else RELATION_ERROR_TYPES[error_type].title,
            tone=Tone.CORRECT if error_type == NONE else Tone.WRONG,
            reason=(
                f"{self._reason(rows, found, at)} It is record {self._rows.place[row]:,} of "
                "this video."
            ),
            confidence=float(self._rows.confidence[row]),
            overlap=float(found.overlap[at].min()),
            partner=NONE if target == NONE else len(self._rows) + target,
        )

    def _gt_link(
        self, row: int, image: int, rows: Ints, found: Diagnoses, at: int | None
    ) -> Relation:
        facts: dict[str, Any] = {
            "outcome": "Missed",
            "tone": Tone.MISSED,
            "reason": "No prediction aimed at it.",
        }
        if at is not None:
            other = int(rows[at])
            score = f"{self._rows.confidence[other]:.2f}"
            lead = f"Nearest try: {self._rows.title(self._rows, other)} ({score})."
            if found.error_type[at] == NONE:
                facts, lead = (
                    {"outcome": "Found", "tone": Tone.CORRECT},
                    f"Claimed with the score {score}.",
                )
            facts |= {"reason": f"{lead} {self._reason(rows, found, at)}", "partner": other}
            facts["overlap"] = float(found.overlap[at].min())
        return self._link(row, image, is_gt=True, **facts)

    def _reason(self, rows: Ints, found: Diagnoses, at: int) -> str:
        error_type, target, overlap = found.error_type[at], found.target[at], found.overlap[at]
        if error_type == UNRELATED:
            return "No true relation has this triplet, or tracks like these."
        role, gt_title = int(overlap.argmin()), " ".join(self.words(target, is_gt=True))
        value, needed = beside_threshold(overlap[role], LEAST_VIOU)
        weakest = f"the {('subject', 'object')[role]}'s vIoU is {value}; it needed {needed}."
        if error_type == POOR_DURATION:
            ours, theirs = (
                f"{e.begin[row]} to {e.end[row] - 1}"
                for e, row in ((self._rows, rows[at]), (self._gt, target))
            )
            return f"It lasts from frame {ours}, and the true one from {theirs}, so {weakest}"
        if error_type == DUPLICATE:
            rival = self._rows.confidence[self._claims.matched_prediction[target]]
            return f"A prediction with the score {rival:.2f} had already claimed this relation."
        if error_type in (WRONG_PREDICATE, WRONG_NAME, REVERSED):
            how = "fit the other way round" if error_type == REVERSED else "fit"
            return f"The tracks {how} (vIoU {overlap.min():.2f}), but the truth is {gt_title}."
        if error_type == NONE:
            subject, object_ = overlap
            return (
                f"The subject's vIoU is {subject:.2f} and the object's {object_:.2f}; each "
                f"needed {needed}."
            )
        return weakest[0].upper() + weakest[1:]

    def timeline(self, video: int, min_confidence: float) -> Timeline:
        """Each true relation's lane above those that claim or aim at it, and then the rest."""
        images, (rows, found) = self._videos.images(video), self._of_video(video)
        kept = np.flatnonzero(self._rows.confidence[rows] >= min_confidence)
        correct, false, missed = map(Timeline.tones.index, (Tone.CORRECT, Tone.WRONG, Tone.MISSED))
        counts, frames = (
            np.zeros((len(Timeline.tones), len(images)), np.int32),
            np.arange(len(images)),
        )
        for at in kept.tolist():
            span = slice(max(self._rows.begin[rows[at]], 0), max(self._rows.end[rows[at]], 0))
            counts[correct if found.error_type[at] == NONE else false, span] += 1

        def lane(spans: Spans, row: int, state: int, *, is_gt: bool) -> Lane:
            states = np.where((spans.begin[row] <= frames) & (frames < spans.end[row]), state, NONE)
            title = " ".join(self.words(row, is_gt=is_gt)) + (
                "" if is_gt else f" {self._rows.confidence[row]:.2f}"
            )
            return Lane(title, "", states, is_gt, mark_id=row + is_gt * len(self._rows))

        def predicted_lanes(target: int) -> list[Lane]:
            own = shown[found.target[shown] == target]
            own = own[np.argsort(found.error_type[own] != NONE, kind="stable")].tolist()
            return [
                lane(
                    self._rows,
                    int(rows[at]),
                    correct if found.error_type[at] == NONE else false,
                    is_gt=False,
                )
                for at in own
            ]

        shown, lanes = _most_confident(kept, found), []
        matched_gt = set(found.target[kept][found.error_type[kept] == NONE].tolist())
        for row in np.flatnonzero(self._gt.video == video).tolist():
            lanes.append(lane(self._gt, row, correct if row in matched_gt else missed, is_gt=True))
            counts[missed] += lanes[-1].states == missed
            lanes += predicted_lanes(row)
        return Timeline(images, counts, lanes + predicted_lanes(NONE), noun="relations")


def _most_confident(places: Ints, found: Diagnoses) -> Ints:
    return places[(np.arange(len(places)) < MOST_PREDICTIONS) | (found.error_type[places] == NONE)]


def _around(boxes: Sequence[Corners | None]) -> Corners | None:
    if not (known := [each for each in boxes if each]):
        return None
    xmin, ymin, xmax, ymax = zip(*known, strict=True)
    return min(xmin), min(ymin), max(xmax), max(ymax)
