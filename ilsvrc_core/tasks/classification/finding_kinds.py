"""The kinds of finding that only lists of guesses can have."""

from ilsvrc_core.validation.catalogue import (
    Effect,
    FindingKind,
    bad_row,
    beyond_repair,
    convention_error,
    error,
    format_error,
    warning,
)

_IN_LIST_ORDER = "Follow the list's order."

CLASSIFICATION_FINDINGS = {
    "name-form": format_error(
        "Names spelled differently", "Spell each name exactly as the list does."
    ),
    "names-missing": format_error("No image names", "Begin each line with the image's name."),
    "too-many-guesses": format_error("More than five guesses", "Keep the best five."),
    "unranked-guesses": format_error("Labels not ranked", "Write the most probable label first."),
    "unusable-scores": bad_row("Rows without usable scores", "Run the model on those images too."),
    "ambiguous-image": bad_row("Name of several images", "Write each name with its folder."),
    "other-images": warning("Rows of other images", "Check that this is the set that you meant."),
    "hidden-images": warning("Hidden images", "Delete the hidden copies, and run the model again."),
    "extra-lines": bad_row("More lines than images", "Write one line for each listed image."),
    "too-few-guesses": error("Fewer than five labels", "Give exactly five labels for each image."),
    "ilsvrc-ids": convention_error(
        "ILSVRC ids in a Kaggle file", "Write each class's line number, from 1."
    ),
    "rank-order": convention_error("Lines GPU by GPU", _IN_LIST_ORDER),
    "interleaved-order": convention_error("Lines of several parts in turn", _IN_LIST_ORDER),
    "text-order": convention_error("Lines sorted as text", _IN_LIST_ORDER),
    "reversed-order": convention_error("Lines in reverse", _IN_LIST_ORDER),
    "blacklist-skipped": convention_error("Blacklisted images left out", "Give them lines too."),
    "class-folder-order": convention_error("Lines in class-folder order", _IN_LIST_ORDER),
    "row-order": beyond_repair(
        "Row numbers out of sequence", "Put the rows in list order, or name the images."
    ),
    "lines-shifted": beyond_repair(
        "Lines out of step", "Restore the lost line, or remove the extra one."
    ),
    "placeholders": beyond_repair("Answers are placeholders", "Run the model on those images too."),
    "boxes-missing": beyond_repair("Labels without boxes", "Give each label a box."),
    "missing-lines": FindingKind(
        "error", Effect.UNCOVERS, "Fewer lines than images", "Write one line for each listed image."
    ),
    "worst-first": FindingKind(
        "warning", Effect.CONVERTS, "Guesses worst first", "Write the best guess first."
    ),
    "kaggle-wnids": FindingKind(
        "warning",
        Effect.FORMAT,
        "WNIDs in a Kaggle file",
        "Write each class's line number, from 1.",
    ),
    "same-as-ground-truth": FindingKind(
        "warning",
        Effect.BLOCKS,
        "Identical to the ground truth",
        "Check that the file holds the model's output.",
    ),
    "ground-truth-differs": warning(
        "Another ground truth in the file", "Check that the file was made on this dataset."
    ),
    "kaggle-form": warning("Kaggle's form", "Upload it to Kaggle, or convert it for ILSVRC."),
    "repeated-label": warning("Repeated guesses", "Use each of the five for something new."),
    "unused-guesses": warning("Guesses left unused", "Give five: a wrong one costs nothing."),
    "repeated-stretch": warning(
        "Lines repeat", "Check that each GPU ran its own part of the list."
    ),
}
