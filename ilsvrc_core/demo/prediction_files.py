"""Writes the simulated entries in the submission formats."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import chain
from pathlib import Path
from random import Random
from zipfile import ZipFile, ZipInfo

from PIL import Image

from ilsvrc_core.demo import models
from ilsvrc_core.demo.catalogue import DET_CLASSES, VID_CLASSES
from ilsvrc_core.demo.models import BASELINE, MAIN, ImageData, Row


def write_rows(path: Path, rows: Iterable[Sequence[object]], separator: str = " ") -> None:
    """Write a text table with plain newlines, making its folder if need be."""
    text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    prepared(path).write_bytes(text.encode())


def prepared(path: Path) -> Path:
    """The same path, once its folder exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_box_entries(
    folder: Path, portraits: list[ImageData], image_files: list[ImageData], frames: list[ImageData]
) -> None:
    """Write each model's cls, loc, det, vid and track files, and one det file with faults."""
    for model in (MAIN, BASELINE):
        rng = Random(f"guesses{model.suffix}")
        ranked_labels = [models.ranked_labels(model, image_data, rng) for image_data in portraits]
        det = list(models.detections(model, image_files, DET_CLASSES, Random(f"det{model.suffix}")))
        vid = models.detections(model, frames, VID_CLASSES, rng)
        entries: dict[str, Iterable[Row]] = {
            "cls": (tuple(guess[0] for guess in five) for five in ranked_labels),
            "loc": (tuple(chain.from_iterable(five)) for five in ranked_labels),
            "det": det,
            "vid": ((*row[:2], -1, *row[2:]) for row in vid),
            "track": models.tracks(model, frames, rng),
        }
        for name, rows in entries.items():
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
    """Write a JPEG, making its folder if need be."""
    # Chroma subsampling would smear the edges of flat colours.
    image.save(prepared(path), "JPEG", quality=90, subsampling=0)


def add_parsing_masks(stem: Path, name: str, gt: Image.Image, first: bool) -> None:
    """Add each model's mask of one image to its zip, which the `first` image starts afresh."""
    # The mistakes in a clip last for some frames.
    clip, _, frame = name.rpartition("/")
    seed = f"{clip}{int(frame) // 12}" if clip else name
    for model in (MAIN, BASELINE):
        png = BytesIO()
        mask = models.segmentation(model, gt, Random(seed + model.suffix))
        mask.save(png, "PNG", compress_level=1)
        with ZipFile(prepared(Path(f"{stem}{model.suffix}.zip")), "w" if first else "a") as file:
            # A ZipInfo has a fixed date, which keeps the archive the same on every run.
            file.writestr(ZipInfo(f"{name}.png"), png.getvalue())
