"""Validating predicted segmentation masks."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import MASK_CODING
from ilsvrc_core.diagnosis.gaps import find_gap
from ilsvrc_core.diagnosis.parameters import MOSTLY, STRAY_SHARE
from ilsvrc_core.files.masks import MID_GREY
from ilsvrc_core.support.arrays import NONE, Ints, first_of_runs, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.segmentation.rows import Masks
from ilsvrc_core.validation.findings import Findings, file_finding

_FEWEST_PROBABILITIES = 4
"""Fewer unknown values than this are more likely to be classes."""
_FEWEST_CONSTANT_MASKS = 3
"""A valid model may see a single class in one or two images of a small dataset."""


def validate_masks(written: Masks, dataset: Dataset, findings: Findings) -> Masks:
    """Return the masks that have their image's size, and add what is wrong to `findings`."""

    def flag(code: str, message: str, images: Ints) -> None:
        names = [written.file[written.row_of[image]].name for image in images.tolist()]
        findings.extend(file_finding(code, message, names, images))

    if written.has_wrong_size.any():
        row = int(written.has_wrong_size.argmax())
        found, wanted = (
            "{} x {}".format(*size) for size in (written.stored(row).shape[::-1], written.size[row])
        )
        flag(
            "mask-size",
            f"The mask size differs from the image size in {{files}}, such as {found} instead of "
            f"{wanted}.",
            written.image[written.has_wrong_size],
        )
    counts, coding = written.counts, dataset.load(MASK_CODING)
    is_invalid = ~np.isin(counts.predicted, [*dataset.classes.ids, *coding.ignored])
    if is_invalid.any():
        code, message = _describe_invalid(written, counts.predicted[is_invalid], dataset)
        flag(code, message, np.unique(counts.image[is_invalid]))
    constant = constant_masks(written, dataset)
    is_broken = len(constant) > MOSTLY * len(written) or not dataset.has_public_gt
    message = (
        "Every pixel has the same value in {files}. Check that the model's output was saved "
        "correctly."
    )
    flag("constant-masks" if is_broken else "some-constant-masks", message, constant)
    masks = written.where(~written.has_wrong_size)
    return masks.with_counts(lambda e: e.where(np.isin(e.image, masks.image)))


def _describe_invalid(masks: Masks, values: Ints, dataset: Dataset) -> tuple[str, str]:
    """Return the finding code and the message for predicted values that are not classes."""
    coding = dataset.load(MASK_CODING)
    saved = np.flatnonzero(np.isin(masks.table, values))
    if len(coding.classes) == 2 and len(saved) >= _FEWEST_PROBABILITIES and saved[-1] >= MID_GREY:
        return "mask-probabilities", (
            "The dataset has two classes, but there are many shades of grey in {files}, as in "
            "probability maps. Those pixels count as wrong, so the score is provisional."
        )
    found = (
        f"Values that are not a class, such as {_as_saved(masks, values)}, occur in {{files}}. "
        f"The class ids are {coding.ids_in_words}. Those pixels count as wrong."
    )
    if not coding.is_listed:
        return "mask-unlisted", (
            f"{found} The dataset has no class list, so they may be classes that its ground truth "
            "lacks. The mean leaves those out, so the score is provisional."
        )
    advice = " If they are classes, list all classes with --classes."
    return "mask-range", found + when(not dataset.has_server, advice)


def _as_saved(masks: Masks, values: Ints) -> int:
    """Return the lowest stored value that stands for the highest of `values`."""
    return int((masks.table == values.max()).argmax())


def constant_masks(masks: Masks, dataset: Dataset) -> Ints:
    """Return the images whose predicted mask has a single value, unlike their ground truth.

    The result is empty if only a few scattered masks are constant, unless all masks are all zeros.
    """
    counts = masks.counts
    firsts = np.flatnonzero(first_of_runs(counts.image))
    if not len(firsts):
        return masks.image[:0]
    lowest, highest = (each.reduceat(counts.predicted, firsts) for each in (np.minimum, np.maximum))
    labelled = counts.pixels * (counts.gt != NONE)
    is_correct = counts.gt == dataset.classes.positions(counts.predicted)
    correct = np.add.reduceat(labelled * is_correct, firsts)
    is_wrong = correct <= (1 - STRAY_SHARE) * np.add.reduceat(labelled, firsts)
    is_constant = (lowest == highest) & is_wrong
    is_many = is_constant.sum() >= _FEWEST_CONSTANT_MASKS and (
        share(is_constant) > STRAY_SHARE or find_gap(~is_constant)
    )
    return masks.image[is_constant] if is_many or not highest.any() else masks.image[:0]
