"""Identity events: each identity switch and each fragmentation that CLEAR MOT counts."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import ErrorImpact
from ilsvrc_core.analysis.facets import ErrorType, Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    COST,
    ERROR_TYPE,
    IOU,
    OUTCOME,
    OutcomeTable,
    query,
    video_facet,
)
from ilsvrc_core.data.objects import Objects, corners_among
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import IdentityEvent
from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.frame_pairs import FramePairs
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, first_of_runs
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.tasks.detection.matches import OUTCOMES

SWITCH, FRAGMENTATION = len(OUTCOMES), len(OUTCOMES) + 1
"""The codes of the two outcomes that follow those of detections."""
_EVENT_OUTCOMES = (
    Outcome("switch", "Identity switch", Tone.SWITCH, "Identity switches", "IDSW", is_event=True),
    Outcome(
        "fragmentation", "Fragmentation", Tone.FRAGMENT, "Fragmentations", "Frag", is_event=True
    ),
)
AGAINST_SWITCHES = "Match tracks by appearance as well as motion, and keep lost tracks for longer."
_EVENT_TYPES = (
    ErrorType(
        "identity-switch",
        "Identity switch",
        "An object has another id than at its last match.",
        plural="identity switches",
        remedy=AGAINST_SWITCHES,
    ),
    ErrorType("fragmentation", "Fragmentation", "An object is found again after it was lost."),
)


@dataclass(frozen=True, eq=False)
class IdentityEvents(Columns):
    """Events as columns, the switches first. `image` is the frame in which each one is counted."""

    is_switch: Flags
    row: Ints
    """The predicted box that matches the object in that frame."""
    gt_row: Ints
    overlap: Floats
    frames: Ints
    """How many frames the event costs. See `IdentityEvent.frames`."""
    gt_track: Ints
    track: Ints
    image_before: Ints
    track_before: Ints

    @classmethod
    def of(
        cls, frames: FramePairs, clear: ClearMatches, detections: Objects, gt: Objects
    ) -> "IdentityEvents":
        """List the events among the matches of the boxes `detections` and `gt`."""
        assert detections.track is not None and gt.track is not None
        pairs, of_track = clear.pairs, frames.gt.track
        rows, gt_rows = frames.predicted.row[pairs.prediction], frames.gt.row[pairs.gt]
        # A run is an object's matches from one switch to the next.
        run = np.cumsum(clear.is_switch | first_of_runs(of_track[pairs.gt]))
        run_length = np.bincount(run)[run]
        place_in_tracks = np.argsort(np.argsort(of_track, kind="stable"))[pairs.gt]
        switches, fragmentations = map(np.flatnonzero, (clear.is_switch, clear.is_fragmentation))
        # The matches are in order of track and time, so each one follows its object's last.
        after = np.append(switches, fragmentations)
        before, is_switch = after - 1, np.arange(len(after)) < len(switches)
        shorter_run = np.minimum(run_length[before], run_length[after])
        missed = place_in_tracks[after] - place_in_tracks[before] - 1
        return cls(
            gt.image[gt_rows[after]],
            is_switch,
            rows[after],
            gt_rows[after],
            pairs.overlap[after],
            np.where(is_switch, shorter_run, missed),
            gt.track[gt_rows[after]],
            detections.track[rows[after]],
            gt.image[gt_rows[before]],
            detections.track[rows[before]],
        )

    def listed(self, which: Array, images: ImageList) -> list[IdentityEvent]:
        """Return the events that a NumPy index selects, one object each."""
        own = self.take(which)
        columns = own.is_switch, own.image, own.image_before, own.gt_track, own.track
        others = own.track_before, own.frames, own.overlap
        rows = zip(*(each.tolist() for each in (*columns, *others)), strict=True)
        return [IdentityEvent(*row, *map(images.frame_number, row[1:3])) for row in rows]


def with_events(
    table: OutcomeTable, events: IdentityEvents, detections: Objects, gt: Objects, images: ImageList
) -> OutcomeTable:
    """Add an item for each event to a table of predictions and misses.

    A switch is shown on its predicted box, and a fragmentation on its ground-truth box, since one
    match can be both.
    """
    assert table.line is not None
    first, image = len(table), np.append(table.image, events.image)
    marks = np.where(events.is_switch, events.row, len(detections) + events.gt_row)
    mark_id, label = np.append(table.mark_id, marks), table.facets[CLASS]
    outcome = np.where(events.is_switch, SWITCH, FRAGMENTATION).astype(np.int8)
    outcome = np.append(table.facets[OUTCOME].codes, outcome)
    return replace(
        table,
        image=image,
        mark_id=mark_id,
        facets={
            CLASS: replace(label, codes=np.append(label.codes, gt.label[events.gt_row])),
            OUTCOME: outcome_facet((*OUTCOMES, *_EVENT_OUTCOMES), outcome),
            **video_facet(images, image),
        },
        measures={
            CONFIDENCE: np.append(table.measures[CONFIDENCE], np.full(len(events), np.nan)),
            IOU: np.append(table.measures[IOU], events.overlap),
        },
        line=np.append(table.line, detections.line[events.row] * events.is_switch),
        track=None if table.track is None else np.append(table.track, events.gt_track),
        boxes=lambda items: corners_among(detections, gt, mark_id[items]),
        event=lambda item: (
            events.listed(np.array([item - first]), images)[0] if item >= first else None
        ),
    )


def with_event_types(table: OutcomeTable, events: IdentityEvents) -> OutcomeTable:
    """Complete a table whose error types, costs and explainers stop before the events."""
    assert table.explainer is not None
    types = table.facets[ERROR_TYPE]
    facet = Facet(
        types.title,
        [*types.keys, *(each.key for each in _EVENT_TYPES)],
        [*types.values, *(each.title for each in _EVENT_TYPES)],
        np.append(types.codes, len(types.keys) + ~events.is_switch),
    )
    return table.extended(
        {ERROR_TYPE: facet},
        {COST: np.append(table.measures[COST], events.frames)},
        explainer=np.append(table.explainer, np.full(len(events), NONE)),
    )


def event_impacts(switch_gains: Floats) -> list[ErrorImpact]:
    """Return the impacts of switches and fragmentations.

    `switch_gains` is (classes,): what each class's score would gain without switches, or NaN.
    """
    gains = switch_gains, np.full_like(switch_gains, np.nan)
    return [
        ErrorImpact(error_type, query(outcome=code), float(gain.mean()), gain)
        for error_type, code, gain in zip(_EVENT_TYPES, (SWITCH, FRAGMENTATION), gains, strict=True)
    ]
