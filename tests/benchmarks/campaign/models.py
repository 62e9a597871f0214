"""Simulated models of several kinds. Each returns valid predictions, as numbers or masks."""

import numpy as np

BOX_MODELS = ("strong", "weak", "sparse", "one-class", "few classes", "small objects", "random")
TOP5_MODELS = ("strong", "weak", "one label per image", "random")
MASK_MODELS = ("strong", "weak")


def _jittered(boxes, sizes, spread, random):
    sides = np.tile(boxes[:, 2:] - boxes[:, :2] + 1, 2)
    moved = boxes + random.normal(size=boxes.shape) * spread * sides
    if random.random() < 0.8:
        moved = moved.clip(0, np.tile(sizes, 2) - 1)
    moved = np.sort(moved.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    return moved.round(random.choice([0, 2]))


def _anywhere(world, images, random):
    """Return random objects' boxes, at the same relative place in these images, and labels."""
    others = world.gt[random.integers(len(world.gt), size=len(images))]
    relative = others[:, 2:6] / np.tile(world.sizes[others[:, 0].astype(int)], 2)
    return relative * np.tile(world.sizes[images], 2), others[:, 1]


def detections(world, model, random, *, with_tracks=False):
    """Return rows of image index, class id, optional track id, confidence and corners."""
    gt, class_count = world.gt, len(world.dataset.classes)
    if world.dataset.images.is_video and len(gt) > 100_000:
        gt = gt[random.random(len(gt)) < 0.15]
    if model in ("one-class", "few classes"):
        known = random.choice(gt[:, 1], 1 if model == "one-class" else class_count // 6)
        gt = gt[np.isin(gt[:, 1], known)]
    if model == "small objects":
        gt = gt[gt[:, 4] - gt[:, 2] < np.median(gt[:, 4] - gt[:, 2])]
    recall = {"weak": random.uniform(0.15, 0.4), "sparse": random.uniform(0.05, 0.15)}
    found = gt[random.random(len(gt)) < recall.get(model, random.uniform(0.7, 1))]
    spread = random.uniform(0.1, 0.2) if model == "weak" else random.uniform(0.01, 0.08)
    false_count = int(len(found) * random.uniform(0, 3 if model == "weak" else 0.7))
    if model == "random":
        found, false_count = found[:0], len(found)
    # False positives lie either in the images that have true positives, or in any image.
    is_near = len(found) and random.random() < 0.5
    pool = found[:, 0] if is_near else np.arange(len(world.sizes))
    false_images = random.choice(pool, false_count * (not with_tracks)).astype(int)
    false_boxes, false_labels = _anywhere(world, false_images, random)
    if model in ("one-class", "few classes"):
        false_labels = random.choice(known, len(false_images))
    if model == "random":
        false_labels = random.integers(class_count, size=len(false_images))
    images = np.append(found[:, 0], false_images).astype(int)
    boxes = _jittered(np.vstack([found[:, 2:6], false_boxes]), world.sizes[images], spread, random)
    confidence = np.append(random.beta(4, 2, len(found)), random.beta(2, 4, len(false_images)))
    style = random.choice(["probability", "logit", "percent"], p=[0.8, 0.1, 0.1])
    if style != "probability":
        confidence = np.log(confidence / (1 - confidence)) if style == "logit" else 100 * confidence
    ids = [images + 1, np.append(found[:, 1], false_labels) + 1]
    ids += [found[:, 6]] * with_tracks
    return np.column_stack([*ids, confidence.round(5), boxes])[np.argsort(images, kind="stable")]


def top5_predictions(world, model, random, *, with_boxes):
    """Return (images, predictions, 1 or 5): each class id, and with boxes its corners."""
    classes, count = world.dataset.classes, len(world.sizes)
    first = world.gt[np.searchsorted(world.gt[:, 0], np.arange(count))]
    place = np.argsort(classes.sorted_by_key)[first[:, 1].astype(int)]
    # A model's other labels are often related classes, which are close in WNID order.
    steps = np.where(
        random.random((count, 5)) < (0.15 if model == "weak" else 0.45),
        random.choice([-1, 1], (count, 5)) * (random.integers(1, 3, (count, 5)) + 2 * np.arange(5)),
        random.integers(11, len(classes) - 11, (count, 5)),
    )
    top5 = random.uniform(0.1, 0.4) if model == "weak" else random.uniform(0.8, 0.97)
    right = np.flatnonzero(random.random(count) < top5)
    steps[right, random.choice(5, len(right), p=[0.75, 0.12, 0.06, 0.04, 0.03])] = 0
    labels = classes.sorted_by_key[(place[:, None] + steps) % len(classes)] + 1
    if model == "random":
        labels = random.integers(1, len(classes) + 1, labels.shape)
    predicted = labels[:, :, None].astype(float)
    if with_boxes:
        spread = random.uniform(0.1, 0.2) if model == "weak" else random.uniform(0.01, 0.08)
        boxes = np.repeat(first[:, 2:6], 5, axis=0)
        images = np.repeat(np.arange(count), 5)
        astray = random.random(len(boxes)) < {"random": 1, "weak": 0.4}.get(model, 0.15)
        boxes[astray] = _anywhere(world, images[astray], random)[0]
        corners = _jittered(boxes, world.sizes[images], spread, random).reshape(count, 5, 4)
        predicted = np.concatenate([predicted, corners], axis=2)
    return predicted[:, :1] if model == "one label per image" else predicted


def masks(world, model, random):
    """Return the ground-truth masks, slightly shifted and with some classes replaced by others."""
    predicted = []
    for gt_mask in world.masks:
        mapping = np.arange(151, dtype=np.uint8)
        is_wrong = random.random(151) < (0.5 if model == "weak" else 0.1)
        is_wrong[0] = True
        mapping[is_wrong] = np.minimum(random.geometric(0.06, is_wrong.sum()), 150)
        shift = random.integers(-3, 4, 2) * (3 if model == "weak" else 1)
        predicted.append(mapping[np.roll(gt_mask, shift, (0, 1))])
    return predicted
