"""The kinds of finding that only rows of boxes can have."""

from ilsvrc_core.validation.catalogue import (
    STATE_IT,
    Effect,
    FindingKind,
    bad_row,
    beyond_repair,
    convention_error,
    format_error,
    warning,
)

_AT_IMAGE_SIZE = "Resize each mask to its image, without any padding."

DETECTION_FINDINGS = {
    "stray-track-id": format_error(
        "Track id in a detection file", "Write -1 as every row's track id."
    ),
    "track-id": bad_row("Invalid track id", "Give every row a whole track id from 0."),
    "label-column": convention_error(
        "Ids in other columns", "Write the index, and then the class id."
    ),
    "index-from-zero": convention_error("Image indices from 0", "Add 1 to every index."),
    "frames-per-snippet": convention_error(
        "Frames numbered per snippet", "Use the list's frame indices."
    ),
    "index-per-snippet": convention_error(
        "Indices count snippets", "Use the list's frame indices."
    ),
    "det-ids": convention_error("DET ids in a video file", "Use the ids in map_vid.txt."),
    "ids-unclear": beyond_repair("Index and class columns unclear", STATE_IT),
    "lost-shard": beyond_repair("Part of the list is lost", "Run the model on those images too."),
    "frames-shifted": FindingKind(
        "warning", Effect.CONVERTS, "Frames shifted", "Check how frames are counted."
    ),
    "repeated-row": warning("Repeated rows", "Remove the copies: each counts as false."),
    "rounded-confidence": warning("Rounded confidences", "Write confidences in full."),
    "confidence-reversed": warning("Confidence is reversed", "Give better boxes higher numbers."),
    "run-lengths": bad_row("Damaged run lengths", "Decode counts as ASCII, and write it whole."),
    "instance-size": bad_row("Instance masks of another size", _AT_IMAGE_SIZE),
    "instances-resized": convention_error("Masks of the model's input", _AT_IMAGE_SIZE),
    "instances-transposed": convention_error("Masks transposed", "Encode height x width arrays."),
    "size-swapped": convention_error("Width before height", "Write size as height, width."),
    "image-stems": convention_error("Images by their file's number", "Write each image's id."),
    "image-positions": convention_error("Images by their place", "Write each image's id."),
    "instances-unclear": beyond_repair("Mask geometry unclear", STATE_IT),
    "instances-misfit": beyond_repair(
        "Masks fit neither boxes nor objects", "Check how masks are pasted into the image."
    ),
    "ruined-masks": beyond_repair(
        "Most masks are no masks", "Threshold each mask before encoding."
    ),
    "over-100-rows": warning(
        "More detections than the limit", "Drop them, or raise the limit with --max-detections."
    ),
}
