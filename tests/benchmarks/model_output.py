"""Benchmarks of scoring arrays, compared with plain NumPy and with the same rows as text."""

import statistics
import sys

import numpy as np

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS
from tests.benchmarks.inputs import DEVKIT, detections, write_rows
from tests.benchmarks.measuring import ILSVRC, in_turn, show, timed

PLAIN_NUMPY = "import sys, numpy; numpy.argpartition(numpy.load(sys.argv[1]), -5, axis=1)"


def simulated_logits(val):
    """Return (images, classes) logits in sorted-WNID order, with about 75% top-1 accuracy."""
    gt = np.argsort(val.classes.sorted_by_key)[val.load(GT_LABELS)]
    values = np.random.default_rng(0).standard_normal((len(gt), len(val.classes)), np.float32)
    values[np.arange(len(gt)), gt] += 4
    return values


def logits(folder):
    path = folder / "logits.npy"
    np.save(path, simulated_logits(open_devkit(DEVKIT).with_gt(LABELLED_IMAGES)))
    print(f"  the file has {path.stat().st_size / 2**20:.0f} MB")
    commands = {
        "ilsvrc score": [*ILSVRC, "score", DEVKIT, path, "--json"],
        "numpy.load and argpartition": [sys.executable, "-c", PLAIN_NUMPY, path],
    }
    show(in_turn(commands, 7), against="numpy.load and argpartition")


def arrays(folder):
    devkit = open_devkit(DEVKIT)
    val = devkit.with_gt(LABELLED_IMAGES)
    labels = val.classes.sorted_by_key[np.argsort(-simulated_logits(val))[:, :5]] + 1
    np.savetxt(folder / "cls.txt", labels, "%d")
    cases = {"50,000 lines of cls": (folder / "cls.txt", {"labels": labels})}
    for count in (100_000, 2_000_000):
        image, label, confidence, *corners = columns = detections(count, seed=5)
        path = write_rows(folder / f"{count}.txt", columns)
        given = {
            "images": image,
            "labels": label,
            "scores": confidence,
            "boxes": np.column_stack(corners),
        }
        cases[f"{count:,} det rows"] = path, given
    for name, sources in cases.items():
        rounds = [[timed(lambda e=e: evaluate(devkit, e)) for e in sources] for _ in range(10)][1:]
        text, in_memory = map(statistics.median, zip(*rounds, strict=True))
        print(f"  {name:<24}{in_memory:6.3f} s, {in_memory / text:.2f} of the time from text")
