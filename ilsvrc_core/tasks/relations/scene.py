"""Scenes and timelines of video relations, with an explanation of each outcome."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.result import annotated_size, format_iou_and_threshold
from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Lane, Mark, Scene, Timeline, errors_first
from ilsvrc_core.formats.vidvrd import OBJECT_TRACKS, Spans
from ilsvrc_core.support.arrays import NONE, Floats, Ints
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
    diagnose_relations,
)
from ilsvrc_core.tasks.relations.layer import Relation, RelationLayer
from ilsvrc_core.tasks.relations.overlap import MIN_VIOU
from ilsvrc_core.tasks.relations.rows import ROLES, videos_of
from ilsvrc_core.tasks.relations.scoring import RelationMatches

MAX_PREDICTIONS = 200
"""How many of the most confident predictions a frame or timeline lists. All TPs are listed too."""

_TRUE_POSITIVE, _FALSE_POSITIVE, _MISSED = (
    Timeline.tones.index(tone) for tone in (Tone.CORRECT, Tone.WRONG, Tone.MISSED)
)


class _Diagnosed(NamedTuple):
    """Some predictions of one video, by descending confidence, with the columns of `Diagnoses`."""

    row: Ints
    error_type: Ints
    target: Ints
    overlap: Floats

    def take(self, which: Any) -> "_Diagnosed":
        return _Diagnosed(*(column[which] for column in self))

    def listed(self) -> "_Diagnosed":
        """Keep the MAX_PREDICTIONS most confident predictions, and every true positive."""
        return self.take((np.arange(len(self.row)) < MAX_PREDICTIONS) | (self.error_type == NONE))


class RelationScenes:
    """Builds scenes and timelines, and caches the error types of the most recent video.

    A prediction's `mark_id` is its row. A ground-truth relation's is its row plus the number of
    predictions.
    """

    def __init__(self, matches: RelationMatches, dataset: Dataset) -> None:
        self._matches, self._dataset, self._videos = matches, dataset, videos_of(dataset)
        self._rows, self._gt = matches.rows, matches.gt
        self._latest: tuple[int, _Diagnosed] | None = None

    def _diagnosed(self, video: int, min_confidence: float) -> _Diagnosed:
        """Return a video's predictions from `min_confidence` up."""
        latest, confidence = self._latest, self._rows.confidence
        if latest is None or latest[0] != video:
            rows = np.flatnonzero(self._rows.video == video)
            unsorted = _Diagnosed(rows, *diagnose_relations(self._matches, rows, self._dataset))
            order = np.argsort(-confidence[rows], kind="stable")
            latest = self._latest = video, unsorted.take(order)
        _, in_video = latest
        return in_video.take(confidence[in_video.row] >= min_confidence)

    @lazy
    def _object_names(self) -> list[str]:
        """Each ground-truth track's class name, numbered if the class repeats in its video."""
        tracks = self._dataset.load(OBJECT_TRACKS)
        kinds = list(zip(tracks.video.tolist(), tracks.category.tolist(), strict=True))
        totals, names = Counter(kinds), []
        seen: Counter[tuple[int, int]] = Counter()
        for kind in kinds:
            seen[kind] += 1
            names.append(self._rows.objects[kind[1]] + when(totals[kind] > 1, f" {seen[kind]}"))
        return names

    def _words(self, mark_id: int) -> tuple[str, str, str]:
        """Return the names of a relation's subject, predicate and object."""
        rows, gt = self._rows, self._gt
        if mark_id < len(rows):
            return rows.triplet(rows, mark_id)
        row, names = mark_id - len(rows), self._object_names
        predicate = rows.predicates[gt.label[row]]
        return names[gt.subject_track[row]], predicate, names[gt.object_track[row]]

    def title(self, mark_id: int) -> str:
        """Return a relation in words, such as "dog 2 chase frisbee"."""
        return " ".join(self._words(mark_id))

    def _gt_box(self, track: int, frame: int) -> Corners | None:
        tracks = self._dataset.load(OBJECT_TRACKS)
        corners = Boxes(*tracks.boxes).corners(tracks.start[track] + frame)
        return None if math.isnan(corners[0]) else corners

    def _boxes(self, mark_id: int, image: int) -> list[Corners | None]:
        """Return the boxes of a relation's subject and object in an image of its video."""
        rows, gt = self._rows, self._gt
        if mark_id < len(rows):
            frame, size = image - rows.image[mark_id], self._dataset.sizes[image]
            return [rows.box(mark_id, role, frame, size) for role in ROLES]
        row = mark_id - len(rows)
        tracks = gt.subject_track[row], gt.object_track[row]
        return [self._gt_box(track, image - gt.image[row]) for track in tracks]

    def boxes_around(self, mark_id: Ints, image: Ints, *, absent: float) -> Floats:
        """Return (relations, 4): the box around each relation's subject and object in its `image`.

        A relation that has neither box there gets four times the value `absent`.
        """
        boxes = map(_enclosing_box, map(self._boxes, mark_id.tolist(), image.tolist()))
        return np.reshape([box or [absent] * 4 for box in boxes], (-1, 4))

    def scene(self, image: int, min_confidence: float) -> Scene:
        """Build a frame's scene, with its ground truth and predictions from `min_confidence` up."""
        video = int(self._videos.of_image[image])
        frame, gt = image - int(self._videos.starts[video]), self._gt
        kept = self._diagnosed(video, min_confidence)
        # A prediction with an invalid duration is still listed, in the nearest frame.
        begin = self._rows.begin[kept.row].clip(0, self._videos.lengths[video] - 1)
        last = np.maximum(self._rows.end[kept.row] - 1, begin)
        here = kept.take((begin <= frame) & (frame <= last))
        shown = here.listed()

        gt_rows = np.flatnonzero((gt.video == video) & (gt.begin <= frame) & (frame < gt.end))
        sort_keys = [each[gt_rows] for each in (gt.label, gt.object_track, gt.subject_track)]
        gt_rows = gt_rows[np.lexsort(sort_keys)]
        links = [self._gt_link(row, image, kept) for row in gt_rows.tolist()]
        links += [self._predicted_link(image, shown, at) for at in range(len(shown.row))]

        tracks = self._dataset.load(OBJECT_TRACKS)
        objects = [
            (self._object_names[track], box)
            for track in np.flatnonzero(tracks.video == video).tolist()
            if (box := self._gt_box(track, frame))
        ]
        hidden = len(here.row) - len(shown.row)
        note = when(hidden, f"{hidden:,} less confident relations are not listed.")
        size, marks = annotated_size(self._dataset, image), [each.mark for each in links]
        return Scene(image, size, marks, [RelationLayer(links, objects)], note)

    def _link(self, row: int, image: int, *, is_gt: bool, **facts: Any) -> Relation:
        """Return a relation as it is drawn in an image. `facts` are further fields of its mark."""
        mark_id = row + is_gt * len(self._rows)
        words, boxes = self._words(mark_id), self._boxes(mark_id, image)
        label = int((self._gt if is_gt else self._rows).label[row])
        mark = Mark(
            mark_id=mark_id,
            is_gt=is_gt,
            label=label if label < len(self._dataset.classes) else NONE,
            name=" ".join(words),
            box=_enclosing_box(boxes),
            **facts,
        )
        return Relation(mark, words, *boxes)

    def _predicted_link(self, image: int, predictions: _Diagnosed, at: int) -> Relation:
        row, error_type, target, overlap = (column[at] for column in predictions)
        outcome = "True positive" if error_type == NONE else RELATION_ERROR_TYPES[error_type].title
        return self._link(
            int(row),
            image,
            is_gt=False,
            outcome=outcome,
            tone=Tone.CORRECT if error_type == NONE else Tone.WRONG,
            reason=(
                f"{self._reason(predictions, at)} The prediction is record "
                f"{self._rows.place[row]:,} of this video."
            ),
            confidence=float(self._rows.confidence[row]),
            overlap=float(overlap.min()),
            partner=NONE if target == NONE else len(self._rows) + int(target),
        )

    def _gt_link(self, row: int, image: int, predictions: _Diagnosed) -> Relation:
        """Return a ground-truth relation, explained by the closest of its video's `predictions`."""
        closest = _targeting(predictions, row)
        if not len(closest.row):
            reason = "No prediction is similar to this relation."
            return self._link(
                row, image, is_gt=True, outcome="Missed", tone=Tone.MISSED, reason=reason
            )
        partner, is_found = int(closest.row[0]), closest.error_type[0] == NONE
        score = f"{self._rows.confidence[partner]:.2f}"
        if is_found:
            lead = f"Matched by a prediction with confidence {score}."
        else:
            lead = f"Closest prediction: {self.title(partner)} ({score})."
        return self._link(
            row,
            image,
            is_gt=True,
            outcome="Found" if is_found else "Missed",
            tone=Tone.CORRECT if is_found else Tone.MISSED,
            reason=f"{lead} {self._reason(closest, 0)}",
            overlap=float(closest.overlap[0].min()),
            partner=partner,
        )

    def _reason(self, predictions: _Diagnosed, at: int) -> str:
        """Return a sentence that explains the outcome of the prediction at position `at`."""
        row, error_type, target, overlap = (column[at] for column in predictions)
        if error_type == UNRELATED:
            return "No ground-truth relation has this triplet or similar tracks."
        role, gt_title = int(overlap.argmin()), self.title(len(self._rows) + target)
        value, needed = format_iou_and_threshold(overlap[role], MIN_VIOU)
        weakest = f"the {('subject', 'object')[role]}'s vIoU is {value}; a match needs {needed}."
        if error_type == POOR_DURATION:
            predicted_frames, gt_frames = (
                f"{spans.begin[each]} to {spans.end[each] - 1}"
                for spans, each in ((self._rows, row), (self._gt, target))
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

        Each ground-truth relation is followed by the predictions that match or target it.
        """
        images, rows, gt = self._videos.images(video), self._rows, self._gt
        kept, frames = self._diagnosed(video, min_confidence), np.arange(len(images))
        counts = np.zeros((len(Timeline.tones), len(images)), np.int32)
        for row, state in _rows_and_states(kept):
            counts[state, max(rows.begin[row], 0) : max(rows.end[row], 0)] += 1

        def states(spans: Spans, row: int, state: int) -> Ints:
            return np.where((spans.begin[row] <= frames) & (frames < spans.end[row]), state, NONE)

        def predicted_lane(row: int, state: int) -> Lane:
            title = f"{self.title(row)} {rows.confidence[row]:.2f}"
            return Lane(title, "", states(rows, row, state), is_gt=False, mark_id=row)

        shown, groups = kept.listed(), []
        for row in np.flatnonzero(gt.video == video).tolist():
            closest, mark_id = _targeting(shown, row), len(rows) + row
            gt_states = states(gt, row, _TRUE_POSITIVE if NONE in closest.error_type else _MISSED)
            counts[_MISSED] += gt_states == _MISSED
            gt_lane = Lane(self.title(mark_id), "", gt_states, mark_id=mark_id)
            groups.append([gt_lane, *starmap(predicted_lane, _rows_and_states(closest))])
        groups += ([predicted_lane(*each)] for each in _rows_and_states(_targeting(shown, NONE)))
        return Timeline(images, counts, errors_first(groups), noun="relations")


def _targeting(predictions: _Diagnosed, gt_row: int) -> _Diagnosed:
    """Keep the predictions whose target is `gt_row`, and move the one that matched it first."""
    positions = np.flatnonzero(predictions.target == gt_row)
    is_false_positive = predictions.error_type[positions] != NONE
    return predictions.take(positions[np.argsort(is_false_positive, kind="stable")])


def _rows_and_states(predictions: _Diagnosed) -> Iterator[tuple[int, int]]:
    """Pair each prediction's row with the position of its outcome in `Timeline.tones`."""
    states = np.where(predictions.error_type == NONE, _TRUE_POSITIVE, _FALSE_POSITIVE)
    return zip(predictions.row.tolist(), states.tolist(), strict=True)


def _enclosing_box(boxes: Sequence[Corners | None]) -> Corners | None:
    if not (known := [each for each in boxes if each]):
        return None
    xmin, ymin, xmax, ymax = zip(*known, strict=True)
    return min(xmin), min(ymin), max(xmax), max(ymax)
