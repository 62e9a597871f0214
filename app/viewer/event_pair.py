"""An identity switch or fragmentation, as the frames before and after it side by side."""

from dataclasses import replace

from app.jobs import Lane
from app.viewer.frames import Frame, load_frame
from app.viewer.pair import CanvasPair
from ilsvrc_core.api import IdentityEvent, Result, ViewOptions


class EventPair(CanvasPair):
    """Shows an object's last match before an event, and its match at the event, each zoomed in."""

    def __init__(self, lane: Lane) -> None:
        super().__init__(lane, is_linked=False)
        for caption in self.captions:
            caption.hide()

    def show_event(self, result: Result, event: IdentityEvent, min_confidence: float) -> None:
        """Load both frames in the background, and highlight the object and its two tracks."""

        def show(frames: list[Frame]) -> None:
            self.set_titles(
                f"Before: frame {event.frame_before}, id {event.track_before}",
                f"After: frame {event.frame}, id {event.track}",
            )
            tracks = event.track_before, event.track
            for canvas, frame, track in zip(self.canvases, frames, tracks, strict=True):
                marks = list(filter(event.involves, frame.scene.marks))
                match = next((e for e in marks if not e.is_gt and e.track == track), None)
                ids = frozenset(each.mark_id for each in marks)
                canvas.set_look(ViewOptions(highlighted_ids=ids))
                # The notice of a missing image would cover the boxes, and the tile has one too.
                canvas.show_frame(frame if frame.qimage else replace(frame, problem=""))
                canvas.zoom_to(match.box if match else None)

        images = event.image_before, event.image
        self._lane.submit(lambda: [load_frame(result, e, min_confidence) for e in images], show)
