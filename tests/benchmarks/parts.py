"""Benchmarks of XML ground truth, segmentation masks and the search for look-alikes."""

import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from PIL import Image

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.datasets.kinds import VIDEO_FRAMES
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.support.parallel import CORES
from ilsvrc_core.workflows.neighbours import Distance, Neighbours
from tests.benchmarks.inputs import DATA, dataset, write_segmentation_masks
from tests.benchmarks.measuring import ILSVRC, in_turn, run, show, timed
from tests.support import kits


def xml(folder):
    video = dataset(VIDEO_FRAMES)
    objects = video.load(GT_BOXES)
    rows = np.column_stack([objects.label + 1, *objects.boxes]).astype(int).tolist()
    gt = {
        key: [(*rows[row], track) for track, row in enumerate(objects.rows_of(image))]
        for image, key in enumerate(video.images.keys)
    }
    root = kits.write_task(folder / "devkit", "vid", gt, 30)
    command = [*ILSVRC, "score", root, DATA / "submissions/vid-model.txt"]
    show(
        {"176,126 files, first score": run(command)} | in_turn({"second score": command}, rounds=3)
    )
    opens = [
        timed(lambda: open_devkit(root).with_gt(VIDEO_FRAMES).load(GT_BOXES)) for _ in range(5)
    ]
    print(f"  second open of the ground truth alone: {statistics.median(opens):.2f} s")


def masks(folder):
    commands = {}
    for name, height in (("2,000 masks of 4 times the pixels", 4), ("2,000 masks", 1)):
        root, path = write_segmentation_masks(folder, 2000, height)
        commands[name] = [*ILSVRC, "score", root, path]
    show(in_turn(commands, rounds=3))
    shutil.unpack_archive(path, folder / "unpacked")
    files = [*(root / "annotations/validation").iterdir(), *(folder / "unpacked").iterdir()]

    def decode(part):
        for file in files[part::CORES]:
            with Image.open(file) as image:
                np.asarray(image)

    with ThreadPoolExecutor(CORES) as pool:
        pairs = [
            (
                timed(lambda: evaluate(root, path)),
                timed(lambda: list(pool.map(decode, range(CORES)))),
            )
            for _ in range(5)
        ]
    ours, decoding = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"  in one process: scoring {ours:.2f} s, decoding alone {decoding:.2f} s, ratio "
        f"{ours / decoding:.2f}"
    )


def neighbours(_):
    values = np.random.default_rng(0).standard_normal((50_000, 4096), np.float32)
    index = Neighbours(np.arange(50_000), values)
    for distance in Distance:
        seconds = [timed(partial(index.nearest, image, distance)) for image in range(9)]
        print(
            f"  {distance.value:<20}median {statistics.median(seconds):.3f} s, worst "
            f"{max(seconds):.3f} s"
        )
