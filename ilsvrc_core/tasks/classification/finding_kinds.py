"""The kinds of finding that are specific to classification and localization."""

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

_IN_LIST_ORDER = "Write the lines in the order of the image list."

CLASSIFICATION_FINDINGS = {
    "name-form": format_error(
        "Names spelled differently", "Spell each image's name exactly as in the image list."
    ),
    "names-missing": format_error("No image names", "Begin each line with the image's name."),
    "too-many-guesses": format_error(
        "More than five labels", "Keep the five most probable labels for each image."
    ),
    "unranked-guesses": format_error("Labels not ranked", "Write the most probable label first."),
    "unusable-scores": bad_row(
        "Rows without usable scores", "Run the model on every image in the dataset's image list."
    ),
    "ambiguous-image": bad_row("Ambiguous image name", "Write each image's name with its folder."),
    "other-images": warning("Rows for other images", "Check that you chose the right dataset."),
    "score-of-negative-class": warning(
        "Score is for the negative class",
        "Check that the model's output is not inverted, or confirm it with --assume score-class.",
    ),
    "hidden-images": warning("Hidden images", "Delete the hidden copies, and run the model again."),
    "extra-lines": bad_row("More lines than images", "Write one line for each listed image."),
    "too-few-guesses": error("Fewer than five labels", "Give exactly five labels for each image."),
    "ilsvrc-ids": convention_error(
        "ILSVRC ids in a Kaggle file",
        "Write each class's line number in LOC_synset_mapping.txt, from 1.",
    ),
    "rank-order": convention_error("Lines grouped by GPU", _IN_LIST_ORDER),
    "interleaved-order": convention_error("Lines interleaved from shards", _IN_LIST_ORDER),
    "text-order": convention_error("Lines sorted as text", _IN_LIST_ORDER),
    "reversed-order": convention_error("Lines in reverse order", _IN_LIST_ORDER),
    "blacklist-skipped": convention_error(
        "Blacklisted images left out", "Write a line for each blacklisted image too."
    ),
    "class-folder-order": convention_error("Lines in class-folder order", _IN_LIST_ORDER),
    "row-order": beyond_repair(
        "Row numbers out of sequence",
        "Put the rows in the order of the image list, or add the image names.",
    ),
    "lines-shifted": beyond_repair(
        "Lines shifted", "Restore the missing line, or remove the extra one."
    ),
    "placeholders": beyond_repair(
        "Predictions are placeholders", "Run the model on every image in the dataset's image list."
    ),
    "boxes-missing": beyond_repair("Labels without boxes", "Give each label a box."),
    "missing-lines": FindingKind(
        "error",
        Effect.MISSES_IMAGES,
        "Fewer lines than images",
        "Write one line for each listed image.",
    ),
    "worst-first": FindingKind(
        "warning",
        Effect.CONVERTS,
        "Labels ordered worst first",
        "Write the most probable label first.",
    ),
    "kaggle-wnids": FindingKind(
        "warning",
        Effect.FORMAT,
        "WNIDs in a Kaggle file",
        "Write each class's line number in LOC_synset_mapping.txt, from 1.",
    ),
    "same-as-ground-truth": FindingKind(
        "warning",
        Effect.BLOCKS,
        "Identical to the ground truth",
        "Check that the file holds the model's output.",
    ),
    "ground-truth-differs": warning(
        "Different ground truth in the file", "Check that the predictions are for this dataset."
    ),
    "kaggle-form": warning(
        "Kaggle format", "Upload the file to Kaggle, or convert it to ILSVRC's format."
    ),
    "repeated-label": warning("Repeated labels", "Give each image five different labels."),
    "unused-guesses": warning(
        "Top-5 not fully used", "Give each image five labels. A wrong extra label costs nothing."
    ),
    "repeated-stretch": warning(
        "Repeated block of lines", "Check that each GPU ran a different part of the image list."
    ),
}
