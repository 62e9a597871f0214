"""Simulated models of several kinds. Each returns valid predictions, as numbers or masks."""

import numpy as np

BOX_MODELS = ("strong", "weak", "sparse", "one-class", "few classes", "small objects", "random")
TOP5_MODELS = ("strong", "weak", "one label per image", "random")
MASK_MODELS = ("strong", "weak")
LOGIT_MODELS = ("strong", "weak", "uneven", "few classes", "random")
RANDOM, PARTIAL = "random", "part of the image list"


def choose(kinds, random, *, is_damaged):
    """Draw a kind of model. Random predictions are still random when they are damaged."""
    if is_damaged:
        kinds = ["strong", *(each for each in kinds if each != RANDOM)]
    return str(random.choice(kinds))


def sometimes_partial(world, model, rows, random):
    """Return the model and its detections, which sometimes cover only the first images."""
    part = rows[rows[:, 0] < rows[-1, 0] * random.uniform(0.1, 0.7)]
    is_partial = world.split == "val" and model != RANDOM and len(part) and random.random() < 0.1
    return (PARTIAL, part) if is_partial else (model, rows)


def are_close(boxes, others):
    """Whether 99% of the coordinates are within 2% plus 1.5 pixels of each other."""
    is_close = np.isclose(boxes, others, rtol=0.02, atol=1.5)
    return not is_close.size or is_close.mean() > 0.99


def _jittered(boxes, limits, spread, random):
    """Add noise with a mean of zero. Most models clip their boxes to the (x, y) `limits`."""
    sides = np.tile(boxes[:, 2:] - boxes[:, :2] + 1, 2)
    moved = boxes + random.normal(size=boxes.shape) * spread * sides
    if random.random() < 0.8:
        moved = moved.clip(0, np.tile(limits, 2))
    moved = np.sort(moved.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    return moved.round(random.choice([0, 2]))


def _near_misses(found, known, random):
    """Return second detections of some objects: duplicates, and some with a confusable class."""
    again = found[random.random(len(found)) < random.uniform(0, 0.3)]
    is_confused = random.random(len(again)) < 0.5
    confusable = random.permutation(known)[np.searchsorted(known, again[:, 1])]
    again[is_confused, 1] = confusable[is_confused]
    return again


def _anywhere(world, images, random):
    """Return random objects' boxes, at the same relative place in these images, and labels."""
    others = world.gt[random.integers(len(world.gt), size=len(images))]
    relative = others[:, 2:6] / np.tile(world.sizes[others[:, 0].astype(int)], 2)
    return relative * np.tile(world.sizes[images], 2), others[:, 1]


def detections(world, model, random, *, with_tracks=False):
    """Return rows of image index, class id, optional track id, confidence and corners."""
    gt, class_count = world.gt, world.class_count
    known = np.arange(class_count)
    if world.is_video and len(gt) > 100_000:
        gt = gt[random.random(len(gt)) < 0.15]
    if model in ("one-class", "few classes"):
        known = np.unique(
            random.choice(gt[:, 1], 1 if model == "one-class" else max(class_count // 6, 2))
        )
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
    again = found[:0] if with_tracks else _near_misses(found, known, random)
    images = np.concatenate([found[:, 0], again[:, 0], false_images]).astype(int)
    confidence = np.append(
        random.beta(4, 2, len(found)), random.beta(2, 4, len(images) - len(found))
    )
    # Confident boxes are more precise.
    boxes = _jittered(
        np.vstack([found[:, 2:6], again[:, 2:6], false_boxes]),
        world.sizes[images] + world.last_pixel,
        spread * (1.65 - confidence[:, None]),
        random,
    )
    style = random.choice(["probability", "logit", "percent"], p=[0.8, 0.1, 0.1])
    if style != "probability":
        confidence = np.log(confidence / (1 - confidence)) if style == "logit" else 100 * confidence
    ids = [images + 1, np.concatenate([found[:, 1], again[:, 1], false_labels]) + 1]
    ids += [found[:, 6]] if with_tracks else []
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
        corners = _jittered(boxes, world.sizes[images] - 1, spread, random).reshape(count, 5, 4)
        predicted = np.concatenate([predicted, corners], axis=2)
    return predicted[:, :1] if model == "one label per image" else predicted


def logits(world, model, random):
    """Return (images, classes) logits. Similar classes are confused, but none is preferred."""
    count, labels = world.class_count, world.labels
    lead = {"strong": (2.5, 5), "weak": (0.7, 1.6), RANDOM: (0, 0)}.get(model, (1.5, 3.5))
    leads = np.full(count, random.uniform(*lead))
    if model == "uneven":
        leads *= random.uniform(0.2, 1.3, count)
    similarity = random.uniform(0, 0.6, (count, count)) * (
        random.random((count, count)) < 2 / count
    )
    similarity = np.maximum(similarity, similarity.T)
    np.fill_diagonal(similarity, 1)
    scores = (similarity * leads[:, None])[labels] + random.normal(size=(len(labels), count))
    if model == "few classes":
        unknown = random.permutation(count)[max(count // 3, 2) :]
        scores[:, unknown] = random.normal(-10, 1, (len(labels), len(unknown)))
    return (scores * random.uniform(0.7, 2.5)).astype(np.float32)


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
