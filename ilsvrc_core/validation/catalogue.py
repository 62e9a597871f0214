"""The kinds of finding. docs/findings.md is checked against them."""

from enum import Enum
from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Effect(Enum):
    """What a finding means for the score and for a repair."""

    NONE = "none"
    FORMAT = "form"
    """`fix` mends it by writing the official form."""
    CONVERTS = "converts"
    """`fix` mends it by converting the rows."""
    CLIPS = "clips"
    """`fix` clips such boxes to their images, if it is asked to."""
    SKIPS = "skips"
    """Rows were left out, so the score is provisional."""
    UNCOVERS = "uncovers"
    """Images have no answer, so the score is provisional."""
    BLOCKS = "blocks"
    """No copy could be known to be right, so `fix` writes none."""

    @property
    def is_fixable(self) -> bool:
        """Whether a repair can do something about it, be it only with an option."""
        return self not in (Effect.NONE, Effect.BLOCKS)


class FindingKind(NamedTuple):
    """What all findings with one code have in common."""

    severity: Severity
    effect: Effect
    title: str
    remedy: str
    is_slight: bool = False
    """Sound files often have it, so it is listed last."""


def format_error(title: str, remedy: str) -> FindingKind:
    """An error in how the file is saved, which the official form mends."""
    return FindingKind("error", Effect.FORMAT, title, remedy)


def convention_error(title: str, remedy: str) -> FindingKind:
    """An error of convention, which converting the rows mends."""
    return FindingKind("error", Effect.CONVERTS, title, remedy)


def bad_row(title: str, remedy: str) -> FindingKind:
    """An error in rows that cannot be scored, and are left out."""
    return FindingKind("error", Effect.SKIPS, title, remedy)


def warning(title: str, remedy: str) -> FindingKind:
    """Something to know of that does not forbid the upload."""
    return FindingKind("warning", Effect.NONE, title, remedy)


def remark(title: str, remedy: str) -> FindingKind:
    """A warning of what sound files often have."""
    return warning(title, remedy)._replace(is_slight=True)


def _outside(title: str) -> FindingKind:
    return remark(title, "Clip boxes to the image.")._replace(effect=Effect.CLIPS)


def error(title: str, remedy: str) -> FindingKind:
    """An error that a repair neither mends nor stops at."""
    return FindingKind("error", Effect.NONE, title, remedy)


def beyond_repair(title: str, remedy: str) -> FindingKind:
    """An error with which no copy is written."""
    return FindingKind("error", Effect.BLOCKS, title, remedy)


STATE_IT = "Check the code that wrote the file, and state what it does with --assume."
MAP_TO_DEVKIT_IDS = "Map the model's outputs to devkit ids."
_TO_GAPPED_IDS = "Write each class's id, and not its place in the list."
_TO_IMAGE = "Scale to each image."

CATALOGUE = {
    "byte-order-mark": format_error("Byte-order mark", "Save as UTF-8 without a byte-order mark."),
    "separator": format_error(
        "Wrong separator", "Use spaces and decimal points. Kaggle also wants one comma."
    ),
    "header": format_error("Header or title", "Write no header, or for Kaggle exactly its own."),
    "comment": format_error("Comments", "Leave the comments out."),
    "index-column": format_error("Column of row numbers", "Leave it out: index=False in pandas."),
    "extra-column": format_error(
        "Other columns", "Write only the official fields, in their order."
    ),
    "decimal-id": format_error(
        "Ids written as decimals", "Write ids as whole numbers: %d in savetxt."
    ),
    "image-names": format_error("Images given by name", "Use the list's indices, or its order."),
    "class-names": format_error("Classes given by name", "Write classes as the server takes them."),
    "class-numbers": format_error(
        "Classes given by number", "Write classes as the server takes them."
    ),
    "model-output": format_error("Model output", "Write the upload file from it."),
    "coco-json": format_error("COCO results JSON", "Convert it to the official text form."),
    "field-count": bad_row(
        "Wrong number of fields", "Write exactly the official fields on each line."
    ),
    "bad-record": bad_row("Incomplete records", "Give every record the same keys."),
    "cut-off": bad_row("Cut-off last line", "Write the file again, and let the writer close it."),
    "not-a-number": bad_row("Text in place of a number", "Keep log output out of the file."),
    "not-finite": bad_row("NaN or infinity", "Find where the model overflows, or drop the rows."),
    "unknown-image": bad_row("Unknown image", "Use the names in the devkit's list."),
    "unknown-class": bad_row("Unknown class", "Use the devkit's class ids."),
    "ambiguous-class": bad_row("Name of several classes", "Write the class's id or WNID."),
    "index-range": bad_row("Image index not in the list", "Use the indices in the devkit's list."),
    "label-range": bad_row("Class id out of range", "Use the devkit's class ids."),
    "repeated-image": bad_row("Image answered twice", "Give each image one line or mask."),
    "unreadable": error("Not a submission", "Export the file again, as UTF-8 text."),
    "confidence-column": convention_error(
        "Confidence in another column", "Write the confidence before the corners."
    ),
    "sorted-wnid-then-text": convention_error("Numbered folders sorted as text", MAP_TO_DEVKIT_IDS),
    "corner-order": convention_error("Corners in another order", "Write xmin ymin xmax ymax."),
    "corners-as-sizes": convention_error(
        "Corners taken for sizes", "Write x y w h in a bbox, and corners in text."
    ),
    "scaled-coordinates": convention_error("Coordinates at another scale", "Divide by the factor."),
    "longer-side": convention_error("Coordinates at a resized longer side", _TO_IMAGE),
    "shorter-side": convention_error("Coordinates at a resized shorter side", _TO_IMAGE),
    "shorter-side-capped": convention_error("Coordinates at a capped shorter side", _TO_IMAGE),
    "letterbox": convention_error(
        "Coordinates of a letterboxed input", "Undo the padding and scale."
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
        "Class folders sorted as text", "Map them back to their ids."
    ),
    "y-before-x": convention_error("y before x", "Write xmin ymin xmax ymax."),
    "width-height": convention_error(
        "Width and height for a corner", "Write x + width and y + height."
    ),
    "centre-size": convention_error("Centre and size for corners", "Write the two corners."),
    "unit-coordinates": convention_error("Coordinates in 0..1", "Multiply by each image's size."),
    "input-coordinates": convention_error("Coordinates of the model's input", _TO_IMAGE),
    "wrong-task": beyond_repair(
        "Another task's file", "Choose the task that fits, or another file."
    ),
    "wrong-split": beyond_repair(
        "Another split's file", "Choose the split or devkit release that fits."
    ),
    "class-order-unclear": beyond_repair(
        "Class order unclear", "Check it with --like, or state it with --assume."
    ),
    "class-order-unknown": beyond_repair("Classes in an unknown order", MAP_TO_DEVKIT_IDS),
    "boxes-unclear": beyond_repair("Box convention unclear", STATE_IT),
    "boxes-misfit": beyond_repair(
        "Boxes are systematically off", "Check how boxes are mapped back to the image."
    ),
    "unexplained": beyond_repair("The conversion does not explain the file", STATE_IT),
    "assumption-refuted": beyond_repair("Assumption refuted", "Take the assumption back."),
    "ruined-boxes": beyond_repair(
        "Most boxes are no boxes", "Write xmin ymin xmax ymax of real boxes."
    ),
    "missing-images": FindingKind(
        "error", Effect.UNCOVERS, "Images without an answer", "Answer every listed image."
    ),
    "like-conflict": FindingKind(
        "warning",
        Effect.BLOCKS,
        "Not written like the validation file",
        "Give a validation file from the very same code, or none.",
    ),
    "ground-truth-fault": warning(
        "A fault in the ground truth",
        "Correct the dataset's file. The predictions are not at fault.",
    ),
    "inverted-box": remark("Inverted boxes", "Write xmin ymin xmax ymax, smaller corner first."),
    "negative-coordinate": _outside("Negative coordinates"),
    "box-outside-image": _outside("Boxes outside the image"),
    "low-coverage": warning("Few images covered", "Check that the run went through the list."),
    "accuracy-collapse": warning("Accuracy collapses", "Check the order of these lines."),
    "suspect-axes": warning("Boxes may be y before x", "Check it with --like."),
    "chance-score": warning(
        "No better than chance", "Unless that is meant, check the split, and the order of things."
    ),
    "box-bias": warning("Boxes are slightly off", "Check how boxes are mapped back to the image."),
    "suspect-class-order": warning("Classes may have another order", "Check it with --like."),
    "suspect-scale": warning("Boxes may have another scale", "Check it with --like."),
    "filler-boxes": warning("Filler boxes", "Give each guess or detection its own box."),
    "some-placeholders": warning("Some placeholders", "Run the model on those images too."),
    "first-guess-not-best": warning("Guesses are not ranked", "Write the best guess first."),
}
"""By code: the kinds that tasks share. Making a `Task` adds its own."""
