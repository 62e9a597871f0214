"""A dataset's ground truth as a result without predictions, so that the window can show it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.facets import Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.outcome_table import CLASS, OUTCOME, OutcomeTable, video_facet
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, Result, annotated_size
from ilsvrc_core.data.boxes import Boxes, corners_of
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS, GT_MASKS, GT_TRACKS
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.layers.masks import NO_CLASS, MaskLayer
from ilsvrc_core.drawing.layers.ranking import RankingLayer
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Mark, Scene, Timeline
from ilsvrc_core.formats.mot.ground_truth import GT_MOT
from ilsvrc_core.formats.vidvrd import OBJECT_TRACKS, VOCABULARY
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.detection.timeline import timeline_of_boxes
from ilsvrc_core.tasks.segmentation.ground_truth import GroundTruthMasks, class_colours

_ANNOTATED = Outcome("annotated", "Annotated", Tone.CORRECT)
_MOST_DRAWN = 1000


def ground_truth_alone(dataset: Dataset) -> Result | None:
    """Return a split's labels, masks or boxes as a result, or None if it has none."""
    for read in (_labels, _masks, _boxes, _relation_tracks):
        with suppress(InspectorError):
            return read(dataset)
    return None


@dataclass(eq=False)
class _GroundTruth(Result):
    """Each annotation is one item. The arrays are (items,)."""

    dataset: Dataset
    image: Ints
    label: Ints
    names: list[str]

    def __post_init__(self) -> None:
        self.metrics, self.class_scores = {}, np.full(len(self.names), np.nan)

    def _build_outcome_table(self) -> OutcomeTable:
        facets = {
            CLASS: Facet.of_names("Class", self.names, self.label),
            OUTCOME: outcome_facet([_ANNOTATED], np.zeros(len(self.image), np.int8)),
            **video_facet(self.dataset.images, self.image),
        }
        return OutcomeTable(
            "image", self.image, np.arange(len(self.image)), facets, is_of_images=True
        )

    def _mark(self, mark_id: int, label: int, **more: object) -> Mark:
        name, outcome = self.names[label], _ANNOTATED
        return Mark(mark_id, True, label, name, outcome.title, outcome.tone, "", **more)  # type: ignore[arg-type]

    def comparable_scores(self) -> list[ComparableScore]:
        return []

    def gt_scores(self) -> GroundTruthScores:
        return GroundTruthScores("object", self.image, self.label, np.full(len(self.image), np.nan))


class _Labels(_GroundTruth):
    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        mark = self._mark(image, int(self.label[image]))
        return Scene(image, None, [mark], [RankingLayer(mark, [])])

    def describe_image(self, image: int) -> str:
        return self.names[self.label[image]]


class _Masks(_GroundTruth):
    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        mask = GroundTruthMasks.of(self.dataset).classes(image).astype(np.uint8)
        colours, pixels = class_colours(self.dataset), np.bincount(mask.ravel())[:NO_CLASS]
        largest = np.argsort(-pixels, kind="stable")[: np.count_nonzero(pixels)].tolist()
        marks = [self._mark(e, e, swatch=tuple(colours[e].tolist())) for e in largest]
        layer = MaskLayer(mask, None, self.names, colours)
        return Scene(image, (mask.shape[1], mask.shape[0]), marks, [layer])

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        videos = self.dataset.images.videos
        images = videos.images(video) if videos else self.image[:0]
        return Timeline(
            images, np.zeros((len(Timeline.tones), len(images)), np.int32), noun="masks"
        )


class _Boxes(_GroundTruth):
    def __init__(self, dataset: Dataset, gt: Objects, names: list[str]) -> None:
        super().__init__(dataset, gt.image, gt.label, names)
        self._gt = gt

    def _build_outcome_table(self) -> OutcomeTable:
        table = super()._build_outcome_table()
        return table.extended({}, noun="object", is_of_images=False)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        gt, rows = self._gt, np.array(self._gt.rows_of(image)[:_MOST_DRAWN], np.intp)
        marks = [
            self._mark(
                row,
                int(gt.label[row]),
                box=tuple(box),
                track=NONE if gt.track is None else int(gt.track[row]),
            )
            for row, box in zip(rows.tolist(), corners_of(gt.boxes, rows).tolist(), strict=True)
        ]
        return Scene(image, annotated_size(self.dataset, image), marks, [BoxLayer(marks)])

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        if (videos := self.dataset.images.videos) is None:
            return None
        nothing, is_found = Objects.none(), np.ones(len(self._gt), bool)
        return timeline_of_boxes(
            videos.images(video), self.names, nothing, nothing.label, self._gt, is_found
        )


def _labels(dataset: Dataset) -> Result:
    labels = dataset.load(GT_LABELS)
    return _Labels(dataset, np.arange(len(labels)), labels, list(dataset.classes.names))


def _masks(dataset: Dataset) -> Result:
    dataset.load(GT_MASKS)
    images = np.arange(len(dataset.images))
    return _Masks(dataset, images, np.full(len(images), NONE), list(dataset.classes.names))


def _boxes(dataset: Dataset) -> Result:
    names = list(dataset.classes.names)
    if dataset.has(GT_MOT):
        tracks = dataset.load(GT_MOT)
        return _Boxes(
            dataset, tracks if tracks.is_flagged is None else tracks.where(tracks.is_flagged), names
        )
    with suppress(InspectorError):
        return _Boxes(dataset, dataset.load(GT_TRACKS), names)
    return _Boxes(dataset, dataset.load(GT_BOXES), names)


def _relation_tracks(dataset: Dataset) -> Result:
    """Show the objects of a dataset of relations, whose own classes are the predicates."""
    tracks, videos = dataset.load(OBJECT_TRACKS), dataset.images.videos
    assert videos is not None
    track = np.repeat(np.arange(len(tracks.video)), videos.lengths[tracks.video])
    image = np.concatenate([videos.images(each) for each in tracks.video.tolist()])
    boxes = Boxes(*tracks.boxes)
    gt = Objects.ground_truth(image, tracks.category[track], boxes, track=track)
    visible = np.flatnonzero(np.isfinite(boxes.xmin))
    in_order = visible[np.argsort(image[visible], kind="stable")]
    return _Boxes(dataset, gt.take(in_order), dataset.load(VOCABULARY).objects)
