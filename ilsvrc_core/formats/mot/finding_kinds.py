"""The kinds of finding that are specific to a tracker's MOTChallenge files."""

from ilsvrc_core.validation.catalogue import (
    Effect,
    FindingKind,
    bad_row,
    convention_error,
    format_error,
    remark,
    warning,
)

ROW = "frame,id,left,top,width,height,confidence,-1,-1,-1"

QUIRKS = {
    "byte-order-mark": "a byte-order mark",
    "header": "a header or title",
    "comment": "a comment",
    "index-column": "a row number before the frame",
    "blank-line": "nothing on it",
    "not-commas": "decimal commas, brackets or another separator than the other lines",
    "ragged-rows": "another number of fields than the first row of its frame",
}
"""What a line can have that stops TrackEval although it can be read, by finding code."""

MOT_FINDINGS = {
    "blank-line": format_error("Blank lines", "Remove the blank lines."),
    "not-commas": format_error("Wrong separator", "Use commas between fields, and decimal points."),
    "ragged-rows": format_error("Rows of different lengths", f"Write {ROW} on every line."),
    "no-confidence": format_error("No confidence", f"Write {ROW} on every line."),
    "unused-fields": format_error("Values in unused fields", "Write -1 in the last three fields."),
    "sequence-folder": format_error(
        "Files in the wrong folder of the zip",
        "Put the files at the top of the zip, or for DanceTrack in a folder called tracker.",
    ),
    "tracker-class": bad_row(
        "Class other than pedestrian", "Write only people, with -1 in the eighth field."
    ),
    "frame-range": bad_row("Frame outside the sequence", "Number frames from 1 to seqLength."),
    "frames-from-zero": convention_error("Frames from 0", "Add 1 to every frame number."),
    "missing-sequences": FindingKind(
        "error",
        Effect.MISSES_IMAGES,
        "Sequences without a file",
        "Write a file for every sequence, even if it is empty.",
    ),
    "empty-sequences": warning("Empty files", "Check that the tracker ran on every sequence."),
    "empty-box": remark("Boxes without area", "Write a positive width and height."),
}
