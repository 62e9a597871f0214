"""A frame's boxes, each with how its whole track fared."""

from dataclasses import replace

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.tracking.matches import TrackMatches


def with_track_outcomes(
    frame: Scene, matches: TrackMatches, dataset: Dataset, min_confidence: float
) -> Scene:
    """The scene of a frame scored box by box, with each track's outcome added to the reasons."""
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
    """A sentence on where a mark's track switches, if it does."""
    gt = matches.gt
    switch = None if mark.is_gt else matches.switches.get(matches.predicted.of_row[mark.mark_id])
    if switch is None or gt.track is None:
        return ""
    left, taken = (f"{dataset.classes.names[gt.label[e]]} #{gt.track[e]}" for e in switch[1:])
    frame = dataset.images.frame_number(matches.detections.image[switch.row])
    return f"This track switches from the true {left} to the true {taken} at frame {frame}."


def _track_outcome(matches: TrackMatches, mark: Mark, min_confidence: float) -> str:
    if mark.is_gt:
        track = matches.true.of_row[mark.mark_id - len(matches.detections)]
        claim_confidences = matches.confidence[matches.matched_gt == track]
        if (claim_confidences < min_confidence).any():
            return "As a track it is missed: the track that claims it is below the cut."
        state = "found" if len(claim_confidences) else "missed"
        return _sentence(state, matches.gt_overlap[track])
    track = matches.predicted.of_row[mark.mark_id]
    state = "false" if matches.matched_gt[track] == NONE else "correct"
    own = f"This box alone has confidence {matches.detections.confidence[mark.mark_id]:.2f}."
    return f"{own} {_sentence(state, matches.predicted_overlap[track])}"


def _sentence(state: str, overlap: float) -> str:
    return f"As a track it is {state} at 0.5, with {overlap:.0%} of the frames matching."
