"""The finding codes that describe each group of damage, as `fnmatch` patterns.

Symptoms such as `label-range` and `inverted-box` are left out: they do not say what went wrong.
"""

from fnmatch import fnmatch

CHANCE = "chance-score"
BOXES = (
    *("boxes-misfit", "box-bias", "boxes-unclear", "ruined-boxes", "suspect-axes", "suspect-scale"),
    *("width-height", "centre-size", "corners-as-sizes", "y-before-x", "corner-order"),
    *("*-coordinates", "longer-side", "shorter-side*", "*letterbox*", "*-crop"),
)
COLUMNS = (*BOXES, "confidence-column", "label-column", "ids-unclear")
CLASSES = (
    *("class-order-*", "suspect-class-order", "sorted-wnid*", "class-positions*"),
    *("ids-from-*", "ids-sorted-as-text", "ilsvrc-ids", "det-ids", "coco-ids", "masks-from-zero"),
)
IMAGES = (
    *(CHANCE, "accuracy-collapse", "lines-shifted", "frames-shifted"),
    *("class-folder-order", "rank-order", "interleaved-order", "text-order", "reversed-order"),
    *("row-order*", "index-from-zero", "*-per-snippet"),
    *("image-positions", "image-stems", "ids-unclear"),
)
UNKNOWN_IMAGES = ("index-range", "unknown-image")
LOST = ("lost-shard", "low-coverage", "missing-lines", "missing-images")
PLACEHOLDERS = ("*placeholders", "repeated-stretch", "unusable-scores", "*constant-masks")
FILLER_BOXES = ("filler-boxes", "ruined-boxes", "boxes-unclear", "boxes-misfit")
MASKS = (
    *("masks-transposed", "masks-reshaped", "masks-flipped", "masks-rotated", "masks-padded"),
    *("masks-cropped", "masks-unclear", "mask-size"),
)
# Real models get these in valid files too. They describe no damage and are no false alarm.
ROUTINE = (
    *("negative-coordinate", "box-outside-image", "repeated-label", "repeated-row"),
    *("rounded-confidence", "unused-guesses", "not-zipped", "zip-name", "over-100-rows"),
)
# A question describes the damage if it has one of the words of a code that the damage declares.
_QUESTION_WORDS = {
    "boxes-unclear": ("boxes", "coordinates"),
    "class-order-*": ("class order", "class number", "order of the classes"),
    "accuracy-collapse": ("order of the rows", "order of the lines", "order of the images"),
    "label-column": ("column",),
    "lost-shard": ("fewer", "missing"),
}


def is_among(code, patterns):
    return any(fnmatch(code, pattern) for pattern in patterns)


def is_about(question, patterns):
    return any(word in question for each in patterns for word in _QUESTION_WORDS.get(each, ()))
