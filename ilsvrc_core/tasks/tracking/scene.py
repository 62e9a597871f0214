"""One frame's boxes, each with the outcome of its whole track."""

from dataclasses import replace

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.tracking.matches import TrackMatches


def with_track_outcomes(
    frame: Scene, matches: TrackMatches, dataset: Dataset, min_confidence: float
) -> Scene:
    """Return a frame's scene with the outcome of each box's track added to the box's reason."""
    marks = [
        replace(
            mark,
            reason=(_switch(matches, dataset, mark) or mark.reason)
            + f" {_track_outcome(matches, mark, min_confidence)}",
        )
        for mark in frame.marks
    ]
    layers = [BoxLayer(marks) if isinstance(each, BoxLayer) else each for each in frame.layers]
    return replace(frame, marks=marks, layers=layers)


def _switch(matches: TrackMatches, dataset: Dataset, mark: Mark) -> str:
    """Return a sentence on where a mark's track switches objects, or "" if it does not."""
    gt = matches.gt
    switch = None if mark.is_gt else matches.switches.get(matches.predicted.of_row[mark.mark_id])
    if switch is None or gt.track is None:
        return ""
    before, after = (f"{dataset.classes.names[gt.label[e]]} #{gt.track[e]}" for e in switch[1:])
    frame = dataset.images.frame_number(matches.detections.image[switch.row])
    return f"This track switches from ground-truth {before} to {after} at frame {frame}."


def _track_outcome(matches: TrackMatches, mark: Mark, min_confidence: float) -> str:
    if mark.is_gt:
        track = matches.gt_tracks.of_row[mark.mark_id - len(matches.detections)]
        match_confidences = matches.confidence[matches.matched_gt == track]
        if (match_confidences < min_confidence).any():
            return (
                "The whole track is missed, because the track that matches it is below the "
                "confidence threshold."
            )
        state = "found" if len(match_confidences) else "missed"
        return _sentence(state, matches.gt_overlap[track])
    track = matches.predicted.of_row[mark.mark_id]
    state = "a false positive" if matches.matched_gt[track] == NONE else "a true positive"
    box_confidence = (
        f"This box alone has confidence {matches.detections.confidence[mark.mark_id]:.2f}."
    )
    return f"{box_confidence} {_sentence(state, matches.predicted_overlap[track])}"


def _sentence(state: str, overlap: float) -> str:
    return f"The whole track is {state} at overlap 0.5, with {overlap:.0%} of the frames matching."
