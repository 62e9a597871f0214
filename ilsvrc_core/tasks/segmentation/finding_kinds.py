"""The kinds of finding that only segmentation masks can have."""

from ilsvrc_core.validation.catalogue import (
    STATE_IT,
    Effect,
    FindingKind,
    bad_row,
    beyond_repair,
    convention_error,
    error,
    warning,
)

MASK_FINDINGS = {
    "mask-colour": bad_row(
        "Masks in colour", "Save class ids in one channel, or use the dataset's colours."
    ),
    "mask-damaged": bad_row("Damaged masks", "Save the damaged masks again, as PNG."),
    "mask-extra": bad_row("Masks of unknown images", "Name each mask after its image."),
    "mask-range": error("Mask values out of range", "Use only the class ids, or an ignored value."),
    "mask-unlisted": error(
        "Predicted classes that are not listed", "List all classes with --classes."
    )._replace(makes_provisional=True),
    "mask-probabilities": beyond_repair(
        "Masks of probabilities", "Threshold each mask, for example at 128, before saving it."
    )._replace(makes_provisional=True),
    "masks-transposed": convention_error(
        "Masks transposed", "Save each mask as an array of height x width."
    ),
    "masks-reshaped": convention_error(
        "Masks wrongly reshaped", "Reshape each mask to height x width."
    ),
    "masks-flipped": convention_error("Masks mirrored", "Flip each mask back before saving it."),
    "masks-rotated": convention_error("Masks rotated", "Rotate each mask back before saving it."),
    "masks-padded": convention_error(
        "Masks with padding", "Crop the padding from each mask before saving it."
    ),
    "masks-from-zero": convention_error(
        "Classes numbered from 0", "Add 1 to the class id in every pixel."
    ),
    "masks-unclear": beyond_repair("Mask geometry unclear", STATE_IT),
    "constant-masks": beyond_repair("Masks are constant", "Save the class index of each pixel."),
    "masks-cropped": beyond_repair(
        "Masks of a centre crop", "Predict a mask for the whole image, without cropping it."
    ),
    "mask-size": FindingKind(
        "error",
        Effect.MISSES_IMAGES,
        "Masks of the wrong size",
        "Resize each mask to its image's size, with nearest-neighbour interpolation.",
    ),
    "mask-subfolder": FindingKind(
        "warning",
        Effect.FORMAT,
        "Masks in a subfolder",
        "Put the masks at the top level of the zip.",
    ),
    "stray-files": FindingKind(
        "warning", Effect.FORMAT, "Files that are not masks", "Put only the masks in the zip."
    ),
    "zero-never-predicted": warning(
        "Class 0 is never predicted", "If 0 means unlabelled, ignore it with --ignore 0."
    ),
    "some-constant-masks": warning(
        "Some masks are constant", "Run the model on every image in the dataset's image list."
    ),
}
