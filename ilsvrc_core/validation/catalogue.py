"""The catalogue of finding codes. A test checks that docs/findings.md agrees with it."""

from collections.abc import Mapping
from enum import Enum
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Effect(Enum):
    """What a finding means for the score and for `ilsvrc fix`."""

    NONE = "none"
    FORMAT = "form"
    """`fix` corrects it by writing the official format."""
    CONVERTS = "converts"
    """`fix` corrects it by converting the rows."""
    CLIPS = "clips"
    """`fix` clips such boxes to their images, if it is asked to."""
    SKIPS = "skips"
    """Rows were left out, so the score is provisional."""
    MISSES_IMAGES = "uncovers"
    """Some images have no predictions, so the score is provisional."""
    BLOCKS = "blocks"
    """`fix` writes no copy, because it cannot know what the correct file would be."""

    @property
    def is_fixable(self) -> bool:
        """Whether `fix` can correct the finding, possibly only with an extra option."""
        return self not in (Effect.NONE, Effect.BLOCKS)


class FindingKind(NamedTuple):
    """What all findings with one code have in common."""

    severity: Severity
    effect: Effect
    title: str
    remedy: str
    is_slight: bool = False
    """Whether valid files often have this finding, in which case it is listed last."""
    makes_provisional: bool = False
    """Whether the score is provisional, although no rows or images were left out."""


def format_error(title: str, remedy: str) -> FindingKind:
    """Define an error in how the file is saved, which writing the official format fixes."""
    return FindingKind("error", Effect.FORMAT, title, remedy)


def convention_error(title: str, remedy: str) -> FindingKind:
    """Define an error of convention, which converting the rows fixes."""
    return FindingKind("error", Effect.CONVERTS, title, remedy)


def bad_row(title: str, remedy: str) -> FindingKind:
    """Define an error in rows that cannot be scored and are left out."""
    return FindingKind("error", Effect.SKIPS, title, remedy)


def warning(title: str, remedy: str) -> FindingKind:
    """Define a warning, which does not prevent the file from being uploaded."""
    return FindingKind("warning", Effect.NONE, title, remedy)


def remark(title: str, remedy: str) -> FindingKind:
    """Define a minor warning that valid files often have."""
    return warning(title, remedy)._replace(is_slight=True)


def _clippable(title: str) -> FindingKind:
    return remark(title, "Clip boxes to the image.")._replace(effect=Effect.CLIPS)


def error(title: str, remedy: str) -> FindingKind:
    """Define an error that `fix` does not correct, but that does not stop it either."""
    return FindingKind("error", Effect.NONE, title, remedy)


def beyond_repair(title: str, remedy: str) -> FindingKind:
    """Define an error that stops `fix` from writing a copy."""
    return FindingKind("error", Effect.BLOCKS, title, remedy)


STATE_IT = "Check the code that wrote the file, and state its convention with --assume."
MAP_TO_DEVKIT_IDS = "Map the model's outputs to the dataset's class ids."
_TO_GAPPED_IDS = "Write each class's id, not its position in the class list."
_TO_IMAGE = "Scale the boxes back to each image's original size."

CATALOGUE = {
    "byte-order-mark": format_error("Byte-order mark", "Save as UTF-8 without a byte-order mark."),
    "separator": format_error(
        "Wrong separator",
        "Use spaces between fields, and decimal points. Kaggle needs one comma after the name.",
    ),
    "header": format_error(
        "Header or title", "Remove the header. For Kaggle, write exactly Kaggle's header."
    ),
    "comment": format_error("Comments", "Remove the comments."),
    "index-column": format_error(
        "Column of row numbers", "Remove the row numbers. In pandas, pass index=False."
    ),
    "extra-column": format_error(
        "Extra or reordered columns", "Write only the official fields, in the official order."
    ),
    "decimal-id": format_error(
        "Ids written as decimals", "Write ids as integers. In numpy.savetxt, use the format %d."
    ),
    "image-names": format_error(
        "Images given by name", "Use the indices or the order of the image list."
    ),
    "class-names": format_error(
        "Classes given by name", "Write classes as the evaluation server expects them."
    ),
    "class-numbers": format_error(
        "Classes given by number", "Write classes as the evaluation server expects them."
    ),
    "model-output": format_error(
        "Model output", "Convert the model's output to the submission format."
    ),
    "coco-json": format_error("COCO results JSON", "Convert the JSON to the official text format."),
    "field-count": bad_row(
        "Wrong number of fields", "Write exactly the official fields on each line."
    ),
    "bad-record": bad_row("Incomplete records", "Give every record the same keys."),
    "cut-off": bad_row("Truncated file", "Write the file again, and make sure that it is closed."),
    "not-a-number": bad_row("Text in place of a number", "Keep log output out of the file."),
    "not-finite": bad_row("NaN or infinity", "Find where the model overflows, or drop the rows."),
    "unknown-image": bad_row("Unknown image", "Use the names in the dataset's image list."),
    "unknown-class": bad_row("Unknown class", "Use the dataset's class ids."),
    "ambiguous-class": bad_row("Ambiguous class name", "Write the class's id or WNID."),
    "index-range": bad_row(
        "Image index not in the list", "Use the indices in the dataset's image list."
    ),
    "label-range": bad_row("Class id out of range", "Use the dataset's class ids."),
    "repeated-image": bad_row("Repeated image", "Give each image only one line or one mask."),
    "unreadable": error("Unreadable file", "Export the file again, as UTF-8 text."),
    "confidence-column": convention_error(
        "Confidence in another column", "Write the confidence before the corners."
    ),
    "sorted-wnid-then-text": convention_error("Numbered folders sorted as text", MAP_TO_DEVKIT_IDS),
    "corner-order": convention_error("Corners in another order", "Write xmin ymin xmax ymax."),
    "corners-as-sizes": convention_error(
        "Corners in place of sizes",
        "Write x y w h in a COCO bbox or a MOTChallenge row, and corners in other text files.",
    ),
    "scaled-coordinates": convention_error(
        "Coordinates at another scale", "Divide the coordinates by the scale factor."
    ),
    "longer-side": convention_error("Coordinates at a resized longer side", _TO_IMAGE),
    "shorter-side": convention_error("Coordinates at a resized shorter side", _TO_IMAGE),
    "shorter-side-capped": convention_error("Coordinates at a capped shorter side", _TO_IMAGE),
    "letterbox": convention_error(
        "Coordinates of a letterboxed input", "Undo the letterbox padding and scaling."
    ),
    "stride-letterbox": convention_error(
        "Coordinates of a letterbox padded to a stride", "Undo the letterbox padding and scaling."
    ),
    "stride-stretch": convention_error(
        "Coordinates of an input stretched to a stride",
        "Scale the boxes back to each image's original size.",
    ),
    "shrunk-to-fit": convention_error(
        "Coordinates of a shrunk image", "Scale the boxes back to each image's original size."
    ),
    "shrunk-letterbox": convention_error(
        "Coordinates of a letterbox that never enlarges", "Undo the letterbox padding and scaling."
    ),
    "centre-crop": convention_error(
        "Coordinates of a centre crop", "Undo the crop and the scaling."
    ),
    "sorted-wnid": convention_error("Sorted-WNID class order", MAP_TO_DEVKIT_IDS),
    "sorted-wnid-from-one": convention_error(
        "Sorted-WNID class order, plus one", MAP_TO_DEVKIT_IDS
    ),
    "ids-from-zero": convention_error("Class ids from 0", "Add 1 to every class id."),
    "ids-from-one": convention_error("Class ids from 1", "Subtract 1 from every class id."),
    "class-positions": convention_error("Classes counted from 0", _TO_GAPPED_IDS),
    "class-positions-from-one": convention_error("Classes counted from 1", _TO_GAPPED_IDS),
    "ids-sorted-as-text": convention_error(
        "Class folders sorted as text", "Map the folder positions back to class ids."
    ),
    "coco-ids": convention_error("COCO's ids on renumbered classes", MAP_TO_DEVKIT_IDS),
    "class-mapping": convention_error("Classes in another order", MAP_TO_DEVKIT_IDS),
    "y-before-x": convention_error("y before x", "Write xmin ymin xmax ymax."),
    "width-height": convention_error(
        "Width and height in place of a corner", "Write x + width as xmax and y + height as ymax."
    ),
    "centre-size": convention_error(
        "Centre and size in place of corners", "Write xmin ymin xmax ymax."
    ),
    "unit-coordinates": convention_error(
        "Coordinates in 0..1", "Multiply the coordinates by each image's width and height."
    ),
    "input-coordinates": convention_error("Coordinates of the model's input", _TO_IMAGE),
    "wrong-task": beyond_repair(
        "File is for another task", "Choose the matching task, or another file."
    ),
    "wrong-split": beyond_repair(
        "File is for another split", "Choose the matching split or devkit release."
    ),
    "class-order-unclear": beyond_repair(
        "Class order unclear",
        "State the class order with --assume, or use --like with validation predictions.",
    ),
    "class-order-unknown": beyond_repair("Classes in an unknown order", MAP_TO_DEVKIT_IDS),
    "ids-unclear": beyond_repair("Image or class ids unclear", STATE_IT),
    "boxes-unclear": beyond_repair("Box convention unclear", STATE_IT),
    "boxes-misfit": beyond_repair(
        "Boxes are systematically off",
        "Check how boxes are mapped from the model's input back to the original image.",
    ),
    "unexplained": beyond_repair("The conversion does not explain the file", STATE_IT),
    "assumption-refuted": beyond_repair(
        "Assumption contradicted", "Remove the convention that you stated with --assume."
    ),
    "ruined-boxes": beyond_repair(
        "Most boxes are invalid", "Write xmin ymin xmax ymax, with xmin < xmax and ymin < ymax."
    ),
    "missing-images": FindingKind(
        "error",
        Effect.MISSES_IMAGES,
        "Images without predictions",
        "Write predictions for every listed image.",
    ),
    "like-conflict": FindingKind(
        "warning",
        Effect.BLOCKS,
        "Not written like the validation file",
        "Use --like only with validation predictions that were saved by the same script.",
    ),
    "ground-truth-fault": warning(
        "Error in the ground truth",
        "Correct the dataset's file. The problem is not in the predictions.",
    ),
    "inverted-box": remark("Inverted boxes", "Write xmin ymin xmax ymax, smaller corner first."),
    "negative-coordinate": _clippable("Negative coordinates"),
    "box-outside-image": _clippable("Boxes outside the image"),
    "low-coverage": warning(
        "Few images covered", "Check that the model ran on the whole image list."
    ),
    "accuracy-collapse": warning(
        "Accuracy collapses", "Check that the lines are in the order of the image list."
    ),
    "suspect-axes": warning(
        "Boxes may be y before x",
        "Check the order of x and y with --like and the same model's validation predictions.",
    ),
    "chance-score": warning(
        "No better than chance",
        "If this is not intended, check the split and the order of the images and classes.",
    ),
    "box-bias": warning(
        "Boxes have a bias",
        "Check how boxes are mapped from the model's input back to the original image.",
    ),
    "suspect-class-order": warning(
        "Classes may be in another order",
        "Check the class order with --like and the same model's validation predictions.",
    ),
    "incomplete-mapping": FindingKind(
        "warning",
        Effect.BLOCKS,
        "Class mapping is incomplete",
        "State the whole mapping with --assume, or map the model's outputs in your own code.",
        makes_provisional=True,
    ),
    "suspect-scale": warning(
        "Boxes may have another scale",
        "Check the scale with --like and the same model's validation predictions.",
    ),
    "filler-boxes": warning(
        "Placeholder boxes", "Give each predicted label or detection its own box."
    ),
    "some-placeholders": warning(
        "Some placeholder predictions", "Run the model on every image in the dataset's image list."
    ),
    "first-guess-not-best": warning(
        "Predicted labels are not ranked", "Write the most confident label first."
    ),
}
"""The kinds of finding that tasks share, by code. Creating a `Task` adds that task's own kinds."""

_OF_CLASSES = ("label-range", "unknown-class")
_OF_IMAGES = ("index-range", "unknown-image")
_OF_BOXES = ("inverted-box", "negative-coordinate", "box-outside-image", "ruined-boxes")
SYMPTOMS = {
    **dict.fromkeys(("class-order-unclear", "class-order-unknown"), _OF_CLASSES),
    **dict.fromkeys(("boxes-unclear", "boxes-misfit"), _OF_BOXES),
    "ids-unclear": _OF_CLASSES + _OF_IMAGES + _OF_BOXES,
}
"""The findings about rows that each unexplained fault causes. A convention's are measured."""


def add_to_catalogue(finding_kinds: Mapping[str, FindingKind]) -> None:
    """Add kinds of finding to CATALOGUE. Raise ValueError if a code has another meaning there."""
    for code, kind in finding_kinds.items():
        if CATALOGUE.setdefault(code, kind) != kind:
            raise ValueError(f"The finding code {code!r} already has another meaning.")
