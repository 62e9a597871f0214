"""Writes the simulated predictions in the official submission formats."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import chain
from pathlib import Path
from random import Random
from zipfile import ZipFile, ZipInfo

import numpy as np
from PIL import Image

from ilsvrc_core.demo import models
from ilsvrc_core.demo.catalogue import DET_CLASSES, VID_CLASSES
from ilsvrc_core.demo.models import MAIN, MODELS, Row
from ilsvrc_core.demo.scenes import ImageAnnotation, Scene
from ilsvrc_core.files.video import write_video

FRAME_RATE = 24


def write_rows(path: Path, rows: Iterable[Sequence[object]], separator: str = " ") -> None:
    """Write a text table with plain newlines, creating its folder if necessary."""
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    prepared(path).write_bytes(text.encode())


def prepared(path: Path) -> Path:
    """Create the parent folder of a path, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_ilsvrc_predictions(
    folder: Path,
    portraits: list[ImageAnnotation],
    det_images: list[ImageAnnotation],
    frames: list[ImageAnnotation],
) -> None:
    """Write each model's cls, loc, det, vid and track files, and one det file with faults."""
    for model in MODELS:
        rng = Random(f"guesses{model.suffix}")
        ranked_labels = [models.ranked_labels(model, each, rng) for each in portraits]
        det = list(models.detections(model, det_images, DET_CLASSES, Random(f"det{model.suffix}")))
        vid = models.detections(model, frames, VID_CLASSES, rng)
        rows_by_task: dict[str, Iterable[Row]] = {
            "cls": (tuple(row[0] for row in top5) for top5 in ranked_labels),
            "loc": (tuple(chain.from_iterable(top5)) for top5 in ranked_labels),
            "det": det,
            "vid": ((*row[:2], -1, *row[2:]) for row in vid),
            "track": models.tracks(model, frames, rng),
        }
        for name, rows in rows_by_task.items():
            write_rows(folder / f"{name}{model.suffix}.txt", rows)
        if model is MAIN:
            _write_faulty(folder / "det-faulty.txt", det)


def _write_faulty(path: Path, detections: list[Row]) -> None:
    rows: list[Row] = []
    for row in detections:
        left, top, right, bottom = map(int, row[3:])
        rows.append((*row[:5], right - left + 1, bottom - top + 1))
    rows.insert(17, (*rows[16][:2], "nan", *rows[16][3:]))
    rows.insert(41, rows[40])
    rows.insert(66, ("INFO: wrote batch 2 of 6",))
    rows.insert(90, (rows[89][0], len(DET_CLASSES) + 5, *rows[89][2:]))
    write_rows(path, rows)
    with path.open("ab") as file:
        file.write(f"{rows[-1][0]} 3 0.41".encode())


def save_image(image: Image.Image, path: Path) -> None:
    """Write a JPEG, creating its folder if necessary."""
    # Chroma subsampling would smear the edges of flat colours.
    image.save(prepared(path), "JPEG", quality=90, subsampling=0)


def save_video(frames: Iterable[Scene], path: Path) -> None:
    """Write the images of scenes as a video, creating its folder if necessary."""
    write_video(prepared(path), (np.asarray(each.image) for each in frames), FRAME_RATE)


def add_parsing_masks(stem: Path, name: str, gt: Image.Image, first: bool) -> None:
    """Add each model's predicted mask for the image `name` to that model's zip file.

    A zip's path is `stem` plus the model's suffix. `first` starts a new zip.
    """
    # In a video, 12 consecutive frames share a seed, so that errors persist.
    video, _, frame = name.rpartition("/")
    seed = f"{video}{int(frame) // 12}" if video else name
    for model in MODELS:
        png = BytesIO()
        mask = models.segmentation(model, gt, Random(seed + model.suffix))
        mask.save(png, "PNG", compress_level=1)
        with ZipFile(prepared(Path(f"{stem}{model.suffix}.zip")), "w" if first else "a") as file:
            # A ZipInfo has a fixed date, which keeps the archive the same on every run.
            file.writestr(ZipInfo(f"{name}.png"), png.getvalue())
