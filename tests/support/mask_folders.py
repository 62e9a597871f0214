"""Small datasets of segmentation masks, and their scores by plain counting."""

import numpy as np
from PIL import Image

COLOURS = np.uint8([[200, 30, 30], [30, 200, 30], [30, 30, 200], [200, 200, 30], [0, 0, 0]])
NAMES = ["sky", "road", "tree", "car"]


def generate(class_count=4, count=6, seed=0):
    """Return ground truth and predictions by image name, with classes from 0."""
    rng, gt, predicted = np.random.default_rng(seed), {}, {}
    for number in range(count):
        cells = rng.integers(class_count, size=(6, 8))
        said = np.where(rng.random((6, 8)) < 0.2, rng.integers(class_count, size=(6, 8)), cells)
        for masks, each in ((gt, cells), (predicted, said)):
            masks[f"img_{number}"] = each.repeat(6, axis=0).repeat(6, axis=1).astype(np.uint8)
    return gt, predicted


def mapped(masks, change):
    return {name: change(mask) for name, mask in masks.items()}


def with_border(masks, value=255):
    """Return masks whose first rows are `value`."""
    return mapped(
        masks, lambda m: np.where(np.arange(len(m))[:, None] < 4, value, m).astype(m.dtype)
    )


def with_palette(mask, colours=COLOURS):
    image = Image.fromarray(mask).convert("P")
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def save(root, pattern, masks):
    """Save each mask or Pillow image as `pattern`, with its name in place of {}."""
    for name, mask in masks.items():
        path = root / pattern.format(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(path)
    return root


def photographs(masks):
    rng = np.random.default_rng(0)
    return mapped(masks, lambda mask: rng.integers(256, size=(*mask.shape[:2], 3), dtype=np.uint8))


def reference(gt, predicted, ignored=(255,)):
    """Return the four metrics, pooled over all pixels whose ground truth is not ignored."""
    true, said = (np.concatenate([e[name].ravel() for name in gt]) for e in (gt, predicted))
    true, said = (each[~np.isin(true, ignored)] for each in (true, said))
    classes = [each for each in np.union1d(true, said) if each not in ignored]
    counts = [[e.sum() for e in ((true == c) & (said == c), true == c, said == c)] for c in classes]
    return {
        "mean_iou": np.mean([both / (t + p - both) for both, t, p in counts]),
        "pixel_accuracy": np.mean(true == said),
        "mean_accuracy": np.mean([both / t for both, t, _ in counts if t]),
        "mean_dice": np.mean([2 * both / (t + p) for both, t, p in counts]),
    }
