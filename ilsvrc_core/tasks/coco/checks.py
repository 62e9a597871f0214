"""Validating COCO results."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.metrics.coco import MOST_DETECTIONS
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, is_among, looked_up, share
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.coco.rows import Instances, box_areas
from ilsvrc_core.tasks.detection.checks import check_boxes, rounded_confidences
from ilsvrc_core.tasks.detection.coverage import check_coverage
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

_ENOUGH_MASKS = 10


def validate_instances(written: Instances, dataset: Dataset, findings: Findings) -> Instances:
    """The rows that can be scored, with positions. What is wrong is added to `findings`."""
    report("Checking rows")
    image, label = written.image_positions(dataset.images), dataset.classes.positions(written.label)
    flagger = RowFlagger(findings, written.line, image)
    for code, key, ids, positions, effect in (
        ("unknown-image", "an image_id", written.image, image, "stops at them"),
        ("unknown-class", "a category_id", written.label, label, "drops them in silence"),
    ):
        if (is_unknown := positions == NONE).any():
            first = ids[is_unknown.argmax()]
            message = f"(has|have) {key} that is not listed, such as {first:.15g}."
            flagger.flag(code, is_unknown, f"{message} pycocotools {effect}.")
    is_valid = (image != NONE) & (label != NONE)
    if written.masks is not None:
        is_valid &= _check_masks(written.masks, image, dataset, flagger)
    rows = replace(written, image=image, label=label, written_area=_current_areas(written))
    rows = rows.where(is_valid)
    if rows.has_own_boxes:
        check_boxes(rows, dataset, findings)
    else:
        findings += check_coverage(rows, dataset)
    findings += rounded_confidences(rows)
    _flag_surplus(rows, len(dataset.classes), findings)
    return rows


def _current_areas(rows: Instances) -> Floats | None:
    """The written ones, which are exact, unless a conversion has changed the boxes."""
    if not rows.has_own_boxes:
        return None
    sample = spread_sample(len(rows), 1000)
    is_unchanged = np.allclose(box_areas(rows.boxes.take(sample)), rows.box_area[sample], rtol=1e-9)
    return rows.box_area if is_unchanged else box_areas(rows.boxes)


def has_other_size(masks: RunLengths, image: Ints, dataset: Dataset) -> Flags:
    """(masks,): which differ from their image, where that is listed and its size is known."""
    width, height = (side.take(image) for side in dataset.sizes.T)
    return (image != NONE) & (width > 0) & ((masks.width != width) | (masks.height != height))


def _check_masks(masks: RunLengths, image: Ints, dataset: Dataset, flagger: RowFlagger) -> Flags:
    """(rows,): which masks can be scored."""
    is_damaged = masks.area == DAMAGED
    if is_damaged.any():
        is_printed = masks.rles([is_damaged.argmax()])[0]["counts"].startswith(b"b'")
        hint = when(is_printed, " The first begins with b', as str() writes bytes.")
        message = "(has|have) a segmentation that is no mask, or whose runs do not fill its size."
        flagger.flag("run-lengths", is_damaged, message + hint)
    misfit = has_other_size(masks, image, dataset) & ~is_damaged
    if misfit.any():
        row = misfit.argmax()
        found, wanted = (masks.width[row], masks.height[row]), dataset.sizes[image[row]]
        sizes = "{} x {} for {} x {}".format(*found, *wanted)
        message = f"(has|have) a mask that is not of its image's size, such as {sizes}."
        flagger.flag("instance-size", misfit, message)
    size = masks.height.astype(np.int64) * masks.width
    # Run lengths begin with background, so a first run of 0 means that the corner is set.
    has_corner = masks.text.take(masks.start, mode="clip") == ord("0") if len(masks.text) else False
    for is_broken, least, what in (
        (masks.area == 0, 0.5, "have no pixel"),
        ((masks.area == size) & (len(masks) > 2), 0.5, "fill their image"),
        (
            has_corner & (masks.area > 0.7 * size) & (len(masks) >= _ENOUGH_MASKS),
            0.8,
            "look inverted",
        ),
    ):
        if share(is_broken) > (least if len(masks) >= _ENOUGH_MASKS else 0.99):
            message = f"Of the masks {share(is_broken):.0%} {what}, so they outline no object."
            flagger.findings.append(Finding("ruined-masks", message, int(is_broken.sum())))
            break
    return ~is_damaged & ~misfit


def _flag_surplus(rows: Instances, class_count: int, findings: Findings) -> None:
    keys = pair_keys(rows.image, rows.label, class_count)
    # Narrow keys sort several times faster.
    ordered = np.sort(keys.astype(np.int32) if keys.max(initial=0) < 2**31 else keys)
    full = ordered[MOST_DETECTIONS:][ordered[MOST_DETECTIONS:] == ordered[:-MOST_DETECTIONS]]
    if not len(full):
        return
    is_full_image = np.bincount(full // class_count, minlength=rows.image.max() + 1) > 0
    crowded = np.flatnonzero(looked_up(is_full_image, rows.image))
    crowded = crowded[is_among(keys[crowded], full)]
    crowded = crowded[np.lexsort((-rows.confidence[crowded], keys[crowded]))]
    later, earlier = crowded[MOST_DETECTIONS:], crowded[:-MOST_DETECTIONS]
    is_surplus = np.zeros(len(rows), bool)
    is_surplus[later[keys[later] == keys[earlier]]] = True
    message = "(is|are) past the 100 most confident of a class in an image, and never scored."
    RowFlagger(findings, rows.line, rows.image).flag("over-100-rows", is_surplus, message)
