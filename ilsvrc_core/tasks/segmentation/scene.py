"""The scene of one image: its ground-truth and predicted masks, and each class's outcome."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED
from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.palette import Tone, mask_colours
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.tasks.segmentation.rows import PixelCounts
from ilsvrc_core.tasks.segmentation.scoring import ClassAreas, pixel_iou

GOOD_IOU = 0.5


def mask_scene(
    image: int,
    layer: MaskLayer,
    counts: PixelCounts,
    areas: ClassAreas,
    scores: Sequence[ImageScore],
    missing_gt: str,
) -> Scene:
    """Build an image's scene with a mark per class, largest first.

    `counts`, `areas` and `scores` cover all images. `missing_gt` says why there is no ground truth,
    or is empty.
    """
    some_mask = layer.gt if layer.predicted is None else layer.predicted
    size = None if some_mask is None else (some_mask.shape[1], some_mask.shape[0])
    if layer.predicted is None:
        return Scene(image, size, [], [layer], "There is no usable predicted mask for this image.")
    counts = counts.take(counts.image == image)
    pixels_by_value = np.bincount(counts.gt_value, counts.pixels, 256)
    pixels_by_value += np.bincount(counts.predicted, counts.pixels, 256)
    pixels_by_class = pixels_by_value[1 : len(layer.names) + 1]
    marks = [
        _class_mark(image, label, layer, counts, areas, missing_gt)
        for label in np.argsort(-pixels_by_class, kind="stable").tolist()
        if pixels_by_class[label]
    ]
    note = " · ".join(f"{score.title} {score.values[image]:.1%}" for score in scores)
    return Scene(image, size, marks, [layer], note)


def _class_mark(
    image: int,
    label: int,
    layer: MaskLayer,
    counts: PixelCounts,
    areas: ClassAreas,
    missing_gt: str,
) -> Mark:
    value = label + 1
    correct, labelled, predicted = (area[image, label] for area in areas)
    overlap = float(pixel_iou(correct, labelled, predicted))
    if missing_gt:
        outcome, tone, reason = NOT_SCORED.title, NOT_SCORED.tone, missing_gt
    elif not labelled:
        outcome, tone = ("Not present", Tone.WRONG) if predicted else ("Ignored", Tone.IGNORED)
        reason = (
            "This class is not in the image's ground truth. "
            f"It was predicted for {predicted:,.0f} labelled pixels."
        )
    else:
        outcome, tone = "Missed", Tone.MISSED
        if correct:
            outcome = f"{correct / labelled:.0%} correct"
            tone = Tone.CORRECT if overlap >= GOOD_IOU else Tone.NEARLY
        reason = f"{correct:,.0f} of its {labelled:,.0f} pixels are correct."
        lost = counts.take((counts.gt_value == value) & (counts.predicted != value))
        if len(lost):
            most = lost.pixels.argmax()
            other = layer.name(lost.predicted[most])
            reason += f" {lost.pixels[most]:,} were predicted as {other}."
    red, green, blue = map(int, mask_colours()[value])
    return Mark(
        mark_id=label,
        is_gt=bool(labelled),
        label=label,
        name=layer.name(value),
        outcome=outcome,
        tone=tone,
        reason=reason,
        overlap=overlap,
        swatch=(red, green, blue),
    )
