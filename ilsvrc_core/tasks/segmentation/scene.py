"""The scene of one image: its ground-truth and predicted masks, and each class's outcome."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED
from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.segmentation.rows import PixelCounts
from ilsvrc_core.tasks.segmentation.scoring import ClassAreas, pixel_iou

GOOD_IOU = 0.5


def mask_scene(
    image: int,
    layer: MaskLayer,
    counts: PixelCounts,
    classes: Classes,
    areas: ClassAreas,
    scores: Sequence[ImageScore],
    missing_gt: str,
) -> Scene:
    """Build an image's scene with a mark per class, largest first.

    `counts` are this image's, while `areas` and `scores` cover all images. `missing_gt` says why
    there is no ground truth, or is empty.
    """
    some_mask = layer.gt if layer.predicted is None else layer.predicted
    size = None if some_mask is None else (some_mask.shape[1], some_mask.shape[0])
    if layer.predicted is None:
        return Scene(image, size, [], [layer], "There is no usable predicted mask for this image.")
    labels = np.append(counts.gt, classes.positions(counts.predicted))
    pixels = np.tile(counts.pixels, 2)
    pixels_by_class = np.bincount(labels[labels != NONE], pixels[labels != NONE], len(classes))
    marks = [
        _class_mark(image, label, layer, counts, classes, areas, missing_gt)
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
    classes: Classes,
    areas: ClassAreas,
    missing_gt: str,
) -> Mark:
    correct, labelled, predicted = (area[image, label] for area in areas)
    overlap = float(pixel_iou(correct, labelled, predicted))
    if missing_gt:
        outcome, tone, reason = NOT_SCORED.title, NOT_SCORED.tone, missing_gt
    elif not labelled:
        outcome, tone = ("False positive", Tone.WRONG) if predicted else ("Ignored", Tone.IGNORED)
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
        lost = counts.take((counts.gt == label) & (counts.predicted != classes.ids[label]))
        if len(lost):
            most = lost.pixels.argmax()
            said = classes.positions(lost.predicted)[most]
            other = f"no class ({lost.predicted[most]})" if said == NONE else classes.names[said]
            reason += f" {lost.pixels[most]:,} were predicted as {other}."
    red, green, blue = map(int, layer.colours[label])
    return Mark(
        mark_id=label,
        is_gt=bool(labelled),
        label=label,
        name=classes.names[label],
        outcome=outcome,
        tone=tone,
        reason=reason,
        overlap=overlap,
        swatch=(red, green, blue),
    )
