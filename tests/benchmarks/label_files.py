"""Opening many YOLO label files, against only reading them."""

import io
import os
import shutil
import statistics
from pathlib import Path

import numpy as np
from PIL import Image

from ilsvrc_core import open_devkit
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.workflows.opening import open_predictions
from tests.benchmarks.measuring import ILSVRC, run, timed


def _write(root, count):
    """Write a dataset with seven objects in an image, as COCO has, and as many detections."""
    random, image = np.random.default_rng(count), io.BytesIO()
    Image.new("RGB", (640, 480)).save(image, "JPEG")
    for folder in ("images/val", "labels/val", "run/labels"):
        (root / folder).mkdir(parents=True)
    (root / "data.yaml").write_text("val: images/val\nnc: 80\n")
    for number in range(count):
        rows = random.uniform([0, 0.2, 0.2, 0.05, 0.05, 0], [80, 0.8, 0.8, 0.4, 0.4, 1], (7, 6))
        lines = [(f"{int(c)} {x:g} {y:g} {w:g} {h:g}", p) for c, x, y, w, h, p in rows.tolist()]
        (root / f"images/val/a{number}.jpg").write_bytes(image.getvalue())
        (root / f"labels/val/a{number}.txt").write_text("".join(f"{e}\n" for e, _ in lines))
        (root / f"run/labels/a{number}.txt").write_text("".join(f"{e} {p:g}\n" for e, p in lines))


def _read(folder, most=-1):
    for entry in os.scandir(folder):
        with open(entry, "rb") as file:  # noqa: PTH123 (Path would slow the baseline)
            file.read(most)


def _times(root):
    def first_opening():
        shutil.rmtree(os.environ["ILSVRC_INSPECTOR_CACHE"], ignore_errors=True)
        opening()

    def opening():
        assert len(open_devkit(root).datasets[0].load(GT_BOXES))

    dataset = open_devkit(root)
    work = {
        "reading the label files": lambda: _read(root / "labels/val"),
        "reading them and the images' headers": lambda: (
            _read(root / "labels/val"),
            _read(root / "images/val", 1 << 14),
        ),
        "opening them as predictions": lambda: open_predictions(root / "run", dataset),
        "opening the dataset, first time": first_opening,
        "opening the dataset again": opening,
        "ilsvrc score, a whole process": lambda: run([*ILSVRC, "score", root, root / "run"]),
    }
    rounds = [{name: timed(each) for name, each in work.items()} for _ in range(5)]
    return {name: statistics.median(each[name] for each in rounds) for name in work}


def label_files(folder: Path):
    times = {}
    for count in (10_000, 100_000):
        _write(folder / str(count), count)
        times[count] = _times(folder / str(count))
    reading = times[100_000]["reading the label files"]
    for name, seconds in times[100_000].items():
        print(
            f"  {name:<38}{seconds:6.2f} s  {seconds / reading:5.2f} of reading, "
            f"{seconds / times[10_000][name]:5.1f} times that of a tenth of the files"
        )
