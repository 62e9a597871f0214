"""The kinds of finding that are specific to predicted boxes and instance masks."""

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

_AT_IMAGE_SIZE = "Remove any padding, and resize each mask to the size of its image."
_USE_IMAGE_IDS = "Write the id that each image has in the dataset."

DETECTION_FINDINGS = {
    "stray-track-id": format_error(
        "Track id in a detection file", "Write -1 as every row's track id."
    ),
    "track-id": bad_row("Invalid track id", "Write each track id as a whole number from 0."),
    "label-column": convention_error(
        "Ids in other columns", "Write the image index first, and then the class id."
    ),
    "index-from-zero": convention_error("Image indices from 0", "Add 1 to every image index."),
    "frames-per-snippet": convention_error(
        "Frames numbered per video", "Use the frame indices of the image list."
    ),
    "index-per-snippet": convention_error(
        "Indices count videos", "Use the frame indices of the image list."
    ),
    "det-ids": convention_error(
        "DET ids in a video file", "Use the class ids in the devkit's map_vid.txt."
    ),
    "lost-shard": beyond_repair(
        "Detections missing for some images",
        "Run the model on every image in the dataset's image list.",
    ),
    "frames-shifted": FindingKind(
        "warning",
        Effect.CONVERTS,
        "Frames shifted",
        "Check that each frame index is the one in the image list.",
    ),
    "repeated-row": warning(
        "Repeated rows", "Remove the repeated rows, since each counts as a false positive."
    ),
    "rounded-confidence": warning("Rounded confidences", "Write confidences with full precision."),
    "confidence-reversed": warning(
        "Confidence is reversed", "Give better boxes higher confidences."
    ),
    "run-lengths": bad_row(
        "Invalid RLE masks", "Decode the RLE counts as ASCII, and write the whole string."
    ),
    "instance-size": bad_row("Instance masks of the wrong size", _AT_IMAGE_SIZE),
    "instances-resized": convention_error("Masks at the model's input size", _AT_IMAGE_SIZE),
    "instances-transposed": convention_error(
        "Masks transposed", "Encode each mask as a height x width array."
    ),
    "size-swapped": convention_error(
        "Width before height", "Write each mask's size as [height, width]."
    ),
    "image-stems": convention_error("File numbers as image ids", _USE_IMAGE_IDS),
    "image-positions": convention_error("Image positions as image ids", _USE_IMAGE_IDS),
    "instances-unclear": beyond_repair("Mask geometry unclear", STATE_IT),
    "instances-misfit": beyond_repair(
        "Masks fit neither boxes nor objects", "Check how masks are pasted into the image."
    ),
    "ruined-masks": beyond_repair("Most masks are broken", "Threshold each mask before encoding."),
    "over-100-rows": warning(
        "More detections than the limit",
        "Remove the extra detections, or raise the limit with --max-detections.",
    ),
}
