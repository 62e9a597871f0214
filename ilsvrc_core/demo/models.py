"""Simulated predictions: the ground truth, with the kinds of error that real models make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image

from ilsvrc_core.demo.catalogue import CLSLOC_CLASSES, KINDS, PARSING_IDS, VID_CLASSES
from ilsvrc_core.demo.scenes import FRAME_SIZE, FRAMES, Box, ImageAnnotation, Size, clip

Row = tuple[int | str, ...]


@dataclass(frozen=True)
class Model:
    """A simulated model, defined by its errors. `suffix` is appended to its files' stems."""

    suffix: str
    error_rate: float
    track_faults: dict[tuple[int, int], str]
    """The fault of each (video, ground-truth track). There are too few to choose at random."""
    confusions: tuple[tuple[str, str], ...]
    """The (ground-truth, predicted) classes that it confuses in semantic segmentation."""


MAIN = Model(
    "",
    0.24,
    {(0, 0): "fragmented", (0, 2): "missed", (1, 0): "switched", (1, 1): "switched"}
    | {(2, 0): "drifted"},
    (
        ("hill", "mountain"),
        ("bus", "car"),
        ("sand", "road"),
        ("tower", "house"),
        ("fence", "grass"),
    ),
)
BASELINE = Model(
    "-baseline",
    0.46,
    {(0, 0): "drifted", (0, 1): "fragmented", (1, 0): "missed", (1, 2): "drifted"}
    | {(2, 1): "fragmented", (2, 2): "missed", (3, 1): "missed", (3, 2): "drifted"},
    (("mountain", "hill"), ("car", "bus"), ("water", "sky"), ("tree", "hill"), ("hill", "grass")),
)
MODELS = MAIN, BASELINE
_DETECTION_FAULTS = "localization", "classification", "duplicate", "missed", "background", "both"


def box_near(box: Box, size: Size, rng: Random, slip: float = 0) -> Box:
    """Return a jittered box, shifted right by `slip` of its width and proportionally upwards."""
    extents = (box[2] - box[0], box[3] - box[1]) * 2
    shifts = (slip, -abs(slip) * 0.4) * 2
    moves = [(shift + rng.gauss(0, 0.03)) * e for shift, e in zip(shifts, extents, strict=True)]
    return clip([corner + move for corner, move in zip(box, moves, strict=True)], size)


def _mislocalized(box: Box, size: Size, rng: Random) -> Box:
    towards_middle = 1 if box[0] + box[2] < size[0] else -1
    return box_near(box, size, rng, towards_middle * rng.uniform(0.36, 0.5))


def _random_box(size: Size, rng: Random) -> Box:
    x, y = rng.uniform(0, 0.85) * size[0], rng.uniform(0.2, 0.55) * size[1]
    return clip((x, y, x + rng.uniform(45, 100), y + rng.uniform(35, 75)), size)


def _confidence(rng: Random, low: float, high: float) -> str:
    return f"{rng.uniform(low, high):.6f}"


def _look_alike(kind: str, classes: Sequence[str]) -> str:
    if KINDS[kind].look_alike in classes:
        return KINDS[kind].look_alike
    return next(other for other in classes if other != kind)


def ranked_labels(model: Model, annotation: ImageAnnotation, rng: Random) -> list[Row]:
    """Return the top-5 predictions for an image, best first, as rows of class id and corners."""
    size, objects = annotation
    kind, box, _ = objects[0]

    def distance(name: str) -> float:
        related = KINDS[name].habitat == KINDS[kind].habitat
        return rng.random() - 0.7 * related - (name == KINDS[kind].look_alike)

    ranking = sorted((name for name in CLSLOC_CLASSES if name != kind), key=distance)
    wrong = rng.random() < model.error_rate * 0.9
    ranking.insert(rng.choice((1, 1, 1, 2, 3, 5, 5, 5)) if wrong else 0, kind)
    fit = _mislocalized if rng.random() < model.error_rate / 2 else box_near
    return [(CLSLOC_CLASSES.index(name) + 1, *fit(box, size, rng)) for name in ranking[:5]]


def detections(
    model: Model, annotations: Sequence[ImageAnnotation], classes: Sequence[str], rng: Random
) -> Iterator[Row]:
    """Yield simulated detections as rows of image index, class id, confidence and corners."""
    faults = 0
    for index, (size, objects) in enumerate(annotations, 1):
        found: list[tuple[str, Box, str]] = []
        for kind, box, occluded in objects:
            hard = occluded or box[2] - box[0] < 60
            fault = ""
            if rng.random() < model.error_rate * (1.8 if hard else 1.1):
                # Error types are used in turn, so that a few images show all of them.
                fault = _DETECTION_FAULTS[faults % len(_DETECTION_FAULTS)]
                faults += 1
            low_confidence = _confidence(rng, 0.25, 0.9)
            if fault in ("", "duplicate", "background"):
                high_confidence = _confidence(rng, 0.85 - model.error_rate * 1.2, 0.995)
                found.append((kind, box_near(box, size, rng), high_confidence))
            if fault == "duplicate":
                found.append((kind, box_near(box, size, rng, 0.1), low_confidence))
            elif fault == "background":
                found.append((kind, _random_box(size, rng), low_confidence))
            elif fault in ("localization", "classification", "both"):
                label = kind if fault == "localization" else _look_alike(kind, classes)
                fit = box_near if fault == "classification" else _mislocalized
                found.append((label, fit(box, size, rng), low_confidence))
        if not objects or (index > 1 and rng.random() < model.error_rate):
            found.append((rng.choice(classes), _random_box(size, rng), _confidence(rng, 0.05, 0.4)))
        for kind, box, confidence in found:
            yield index, classes.index(kind) + 1, confidence, *box


def tracks(model: Model, frames: Sequence[ImageAnnotation], rng: Random) -> Iterator[Row]:
    """Yield simulated tracks as rows of frame index, class id, track id, confidence and corners."""
    for index, (_, objects) in enumerate(frames):
        video, frame = divmod(index, FRAMES)
        overdue = frame / FRAMES - 0.62
        for number, (kind, box, _) in enumerate(objects):
            fault = model.track_faults.get((video, number))
            track, slip = number, 0.0
            if fault == "missed" or (fault == "fragmented" and 0 < overdue < 0.08):
                continue
            if fault == "fragmented" and overdue > 0:
                track += len(objects)
            elif fault == "switched" and overdue > 0:
                track = 1 - number
            elif fault == "drifted":
                slip = -min(0.8, max(0, overdue + 0.1) * 3)
            confidence = _confidence(rng, *((0.5, 0.8) if fault else (0.8, 0.99)))
            label = VID_CLASSES.index(kind) + 1
            yield index + 1, label, track + 1, confidence, *box_near(box, FRAME_SIZE, rng, slip)


def segmentation(model: Model, gt: Image.Image, rng: Random) -> Image.Image:
    """Return a predicted mask: the ground truth with noisy edges and patches of wrong classes."""
    noise = np.random.default_rng(rng.getrandbits(32))

    def field(columns: int) -> np.ndarray:
        coarse = noise.standard_normal((columns * 3 // 4, columns), dtype=np.float32)
        return np.asarray(Image.fromarray(coarse).resize(gt.size, Image.Resampling.BILINEAR))

    wobble = (field(60) * model.error_rate * 14).astype(np.int32)
    rows = np.clip(np.arange(gt.height)[:, None] + wobble, 0, gt.height - 1)
    columns = np.clip(np.arange(gt.width) + wobble[::-1], 0, gt.width - 1)
    labels = np.asarray(gt)[rows, columns]
    confused = np.arange(256, dtype=np.uint8)
    for gt_name, predicted_name in model.confusions:
        confused[PARSING_IDS[gt_name]] = PARSING_IDS[predicted_name]
    labels = np.where(field(6) > 0.7 - model.error_rate * 1.5, confused[labels], labels)
    labels[labels == 0] = PARSING_IDS["airplane"]
    return Image.fromarray(labels)
