"""The kinds of finding that only relations can have."""

from ilsvrc_core.validation.catalogue import (
    bad_row,
    beyond_repair,
    convention_error,
    format_error,
    warning,
)

RELATION_FINDINGS = {
    "no-results-key": format_error("No results key", 'Put the videos under "results".'),
    "video-names": format_error(
        "Videos given by file name", "Use the video id, without a folder or extension."
    ),
    "repeated-video": bad_row("Video listed twice", "Put all of a video's relations in one list."),
    "duration-range": bad_row(
        "Duration outside the video",
        "Give each relation a duration with 0 <= begin < end <= frame_count.",
    ),
    "bad-duration": bad_row("Duration is not in whole frames", "Write begin and end as integers."),
    "tracks-exchanged": convention_error("Tracks swapped", "Swap sub_traj and obj_traj."),
    "track-length": bad_row(
        "Track length differs from duration",
        "Give each track one box for each frame of the relation's duration.",
    ),
    "inclusive-ends": convention_error(
        "End frame is inclusive", "Add 1 to the end of every duration."
    ),
    "frames-from-one": convention_error(
        "Frames numbered from 1", "Subtract 1 from every begin and end."
    ),
    "foreign-names": beyond_repair(
        "Most names are unknown", "Spell classes and predicates as the ground truth does."
    ),
    "unknown-video": warning("Unknown videos", "Use the ids of the test videos."),
    "unknown-name": warning(
        "Unknown names", "Spell classes and predicates as the ground truth does."
    ),
}
