"""The kinds of finding that are specific to predicted tracks."""

from ilsvrc_core.validation.catalogue import bad_row, warning

TRACK_FINDINGS = {
    "track-classes": bad_row("Track with several classes", "Give each track one class."),
    "track-frame-twice": bad_row(
        "Frame twice in a track", "Give each track at most one box in each frame."
    ),
    "unlinked-tracks": warning(
        "Tracks of one frame", "Keep an object's track id from frame to frame."
    ),
}
