"""Simulated entries: the truth, spoiled in the ways that real models spoil it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from PIL import Image

from ilsvrc_core.demo.catalogue import CLSLOC_CLASSES, KINDS, PARSING_IDS, VID_CLASSES
from ilsvrc_core.demo.scenes import FRAME_SIZE, FRAMES, Box, GroundTruth, Size, clip

ImageData = tuple[Size, list[GroundTruth]]
Row = tuple[int | str, ...]


@dataclass(frozen=True)
class Model:
    """A simulated entrant, by the mistakes that it makes. `suffix` ends its files' names."""

    suffix: str
    error_rate: float
    track_faults: dict[tuple[int, int], str]
    """By snippet and true track. There are too few tracks to leave their faults to chance."""
    confusions: tuple[tuple[str, str], ...]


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
_DETECTION_FAULTS = "poor box", "wrong class", "duplicate", "missed", "background", "both"


def box_near(box: Box, size: Size, rng: Random, slip: float = 0) -> Box:
    """A close fit, moved sideways by `slip` of its width and up by a part of that."""
    extents = (box[2] - box[0], box[3] - box[1]) * 2
    shifts = (slip, -abs(slip) * 0.4) * 2
    moves = [(shift + rng.gauss(0, 0.03)) * e for shift, e in zip(shifts, extents, strict=True)]
    return clip([corner + move for corner, move in zip(box, moves, strict=True)], size)


def _poor(box: Box, size: Size, rng: Random) -> Box:
    towards_middle = 1 if box[0] + box[2] < size[0] else -1
    return box_near(box, size, rng, towards_middle * rng.uniform(0.36, 0.5))


def _anywhere(size: Size, rng: Random) -> Box:
    x, y = rng.uniform(0, 0.85) * size[0], rng.uniform(0.2, 0.55) * size[1]
    return clip((x, y, x + rng.uniform(45, 100), y + rng.uniform(35, 75)), size)


def _confidence(rng: Random, low: float, high: float) -> str:
    return f"{rng.uniform(low, high):.6f}"


def _look_alike(kind: str, classes: Sequence[str]) -> str:
    if KINDS[kind].look_alike in classes:
        return KINDS[kind].look_alike
    return next(other for other in classes if other != kind)


def ranked_labels(model: Model, image_data: ImageData, rng: Random) -> list[Row]:
    """Five labels, best first, each with a box."""
    size, objects = image_data
    kind, box, _ = objects[0]

    def distance(name: str) -> float:
        related = KINDS[name].habitat == KINDS[kind].habitat
        return rng.random() - 0.7 * related - (name == KINDS[kind].look_alike)

    ranking = sorted((name for name in CLSLOC_CLASSES if name != kind), key=distance)
    wrong = rng.random() < model.error_rate * 0.9
    ranking.insert(rng.choice((1, 1, 1, 2, 3, 5, 5, 5)) if wrong else 0, kind)
    fit = _poor if rng.random() < model.error_rate / 2 else box_near
    return [(CLSLOC_CLASSES.index(name) + 1, *fit(box, size, rng)) for name in ranking[:5]]


def detections(
    model: Model, image_files: Sequence[ImageData], classes: Sequence[str], rng: Random
) -> Iterator[Row]:
    """Rows of image index, class id, confidence and corners."""
    faults = 0
    for index, (size, objects) in enumerate(image_files, 1):
        found: list[tuple[str, Box, str]] = []
        for kind, box, occluded in objects:
            hard = occluded or box[2] - box[0] < 60
            fault = ""
            if rng.random() < model.error_rate * (1.8 if hard else 1.1):
                # Taken in turn, so that a few images already show every kind.
                fault = _DETECTION_FAULTS[faults % len(_DETECTION_FAULTS)]
                faults += 1
            doubtful = _confidence(rng, 0.25, 0.9)
            if fault in ("", "duplicate", "background"):
                sure = _confidence(rng, 0.85 - model.error_rate * 1.2, 0.995)
                found.append((kind, box_near(box, size, rng), sure))
            if fault == "duplicate":
                found.append((kind, box_near(box, size, rng, 0.1), doubtful))
            elif fault == "background":
                found.append((kind, _anywhere(size, rng), doubtful))
            elif fault in ("poor box", "wrong class", "both"):
                label = kind if fault == "poor box" else _look_alike(kind, classes)
                fit = box_near if fault == "wrong class" else _poor
                found.append((label, fit(box, size, rng), doubtful))
        if not objects or (index > 1 and rng.random() < model.error_rate):
            found.append((rng.choice(classes), _anywhere(size, rng), _confidence(rng, 0.05, 0.4)))
        for kind, box, confidence in found:
            yield index, classes.index(kind) + 1, confidence, *box


def tracks(model: Model, frames: Sequence[ImageData], rng: Random) -> Iterator[Row]:
    """Rows of frame index, class id, track id, confidence and corners."""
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
    """A predicted label map: the true one with wobbly edges and patches of confused classes."""
    noise = np.random.default_rng(rng.getrandbits(32))

    def field(columns: int) -> np.ndarray:
        coarse = noise.standard_normal((columns * 3 // 4, columns), dtype=np.float32)
        return np.asarray(Image.fromarray(coarse).resize(gt.size, Image.Resampling.BILINEAR))

    wobble = (field(60) * model.error_rate * 14).astype(np.int32)
    rows = np.clip(np.arange(gt.height)[:, None] + wobble, 0, gt.height - 1)
    columns = np.clip(np.arange(gt.width) + wobble[::-1], 0, gt.width - 1)
    labels = np.asarray(gt)[rows, columns]
    confused = np.arange(256, dtype=np.uint8)
    for real, taken_for in model.confusions:
        confused[PARSING_IDS[real]] = PARSING_IDS[taken_for]
    labels = np.where(field(6) > 0.7 - model.error_rate * 1.5, confused[labels], labels)
    labels[labels == 0] = PARSING_IDS["airplane"]
    return Image.fromarray(labels)
