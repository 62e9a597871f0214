"""The kinds of finding that only COCO's results can have."""

from ilsvrc_core.validation.catalogue import (
    STATE_IT,
    Effect,
    FindingKind,
    bad_row,
    beyond_repair,
    convention_error,
    form_error,
    warning,
)

_AT_IMAGE_SIZE = "Resize each mask to its image, without any padding."

COCO_FINDINGS = {
    "not-coco-json": form_error("Not COCO results JSON", "Write a JSON list of records."),
    "id-form": form_error("Ids in another form", "Write each id exactly as the annotations do."),
    "stops-pycocotools": form_error(
        "pycocotools would stop", "Give every record the same keys, and only those of its task."
    ),
    "zip-layout": form_error("Results not alone at the top", "Zip the JSON file by itself."),
    "not-zipped": FindingKind(
        "warning", Effect.FORM, "Not in a zip", "Zip the JSON file by itself."
    ),
    "zip-name": warning(
        "Not named as the server wants",
        "Give the zip and its JSON that name. `fix` names the JSON after the zip.",
    ),
    "mask-form": form_error("Masks not compressed", "Encode them with pycocotools.mask.encode."),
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
    "over-100-rows": warning("Over 100 rows of a class", "Keep each image's most confident 100."),
    "boxes-as-masks": warning("Boxes in place of masks", "Give each record a segmentation."),
}
