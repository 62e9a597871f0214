"""Showing identity events on a frame's boxes and on a video's timeline."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.layers.events import EventLayer
from ilsvrc_core.drawing.scene import IdentityEvent, Mark, Scene, Timeline
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.tracking.events import IdentityEvents


def scene_with_events(scene: Scene, events: IdentityEvents, images: ImageList) -> Scene:
    """Give both boxes of each event in a frame the event's colour, title and explanation."""
    here = events.listed(events.image == scene.image, images)
    if not here:
        return scene
    # If a match is both, its predicted box shows the switch and its ground truth the fragmentation.
    of_gt = {each.gt_track: each for each in here}
    of_predicted = {each.track: each for each in reversed(here)}
    mark_of = {(each.is_gt, each.track): each.mark_id for each in scene.marks}

    def marked(mark: Mark, event: IdentityEvent | None) -> Mark:
        if event is None:
            return mark
        other = (False, event.track) if mark.is_gt else (True, event.gt_track)
        partner = mark_of.get(other, NONE)
        # ILSVRC's rules may have paired the box with another one than CLEAR's.
        reason = event.description + when(partner == mark.partner, f" {mark.reason}")
        mark = replace(mark, partner=partner, overlap=event.overlap, threshold=DEFAULT_IOU)
        return replace(mark, outcome=event.kind, tone=event.tone, reason=reason, event=event)

    marks = [marked(e, (of_gt if e.is_gt else of_predicted).get(e.track)) for e in scene.marks]
    layers = [BoxLayer(marks) if isinstance(each, BoxLayer) else each for each in scene.layers]
    return replace(scene, marks=marks, layers=[EventLayer(marks), *layers])


def timeline_with_events(timeline: Timeline, events: IdentityEvents, images: ImageList) -> Timeline:
    """Add a video's events to its timeline, in order of time."""
    own = np.flatnonzero(np.isin(events.image, timeline.images))
    in_order = own[np.argsort(events.image[own], kind="stable")]
    return replace(timeline, events=events.listed(in_order, images))
