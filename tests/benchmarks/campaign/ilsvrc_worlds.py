"""ILSVRC's datasets, with the real ground truth on which models are simulated.

The test split's ground truth is secret, so other validation images stand in for it.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ilsvrc_core import open_devkit
from ilsvrc_core.datasets.kinds import (
    DETECTION_IMAGES,
    LABELLED_IMAGES,
    SCENE_IMAGES,
    VIDEO_FRAMES,
    Kind,
)
from ilsvrc_core.datasets.parts import GT_BOXES, GT_TRACKS
from tests.support.kits import put

_FOLDERS = {LABELLED_IMAGES: "clsloc", DETECTION_IMAGES: "det", VIDEO_FRAMES: "vid"}


@dataclass
class World:
    """One split of a dataset. `gt` has rows of image, label, xmin, ymin, xmax, ymax and track."""

    dataset_root: object
    kind: Kind
    split: str
    gt: np.ndarray = None
    sizes: np.ndarray = None
    """The images' real widths and heights, whether or not the dataset knows them."""
    masks: list = None
    is_full: bool = False
    last_pixel = -1
    """The highest coordinate in an image, relative to its width or height."""

    @property
    def name(self):
        return "full devkit" if self.is_full else "subset"

    @property
    def image_count(self):
        return len(self.dataset.images)

    @property
    def class_count(self):
        return len(self.dataset.classes)

    @property
    def is_video(self):
        return self.dataset.images.is_video

    @property
    def dataset(self):
        return next(e for e in self.dataset_root.splits(self.kind) if e.split == self.split)


def _table(gt):
    track = np.zeros(len(gt)) if gt.track is None else gt.track
    return np.column_stack([gt.image, gt.label, *gt.boxes, track])


def _of_images(table, images):
    """Return the ground truth of these images, with the images renumbered in the given order."""
    starts, ends = (np.searchsorted(table[:, 0], images, side) for side in ("left", "right"))
    rows = np.concatenate([np.arange(a, b) for a, b in zip(starts, ends, strict=True)])
    return np.column_stack([np.repeat(np.arange(len(images)), ends - starts), table[rows, 1:]])


def _sizes(dataset, table):
    """Return (images, 2) sizes. An unknown one is a usual size, enlarged to hold the boxes."""
    reach = np.zeros((len(dataset.images), 2))
    np.maximum.at(reach, table[:, 0].astype(int), table[:, 4:6] + 1)
    if videos := dataset.images.videos:
        of_video = np.zeros((len(videos.names), 2))
        np.maximum.at(of_video, videos.of_image, reach)
        frames = np.array([(480, 360), (640, 480), (1280, 720), (1920, 1080), (4096, 4096)])
        fitting = (frames >= of_video[:, None]).all(axis=2).argmax(axis=1)
        return frames[fitting][videos.of_image]
    usual = np.where(reach[:, 1:] > 375, (375, 500), (500, 375))
    return np.where(dataset.sizes > 0, dataset.sizes, np.maximum(reach, usual)).astype(int)


def _write_subset(root, real, kind, parts, table, sizes):
    word, data = _FOLDERS[kind], root / "devkit/data"
    data.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(
        real.dataset_root.path / f"devkit/data/map_{word}.txt", data / f"map_{word}.txt"
    )
    keys, wnids, lines = real.dataset.images.keys, real.dataset.classes.keys, []
    for split, images in parts.items():
        names = [keys[image].replace("_val_", f"_{word}_{split}_") for image in images]
        put(
            root / f"ImageSets/{kind.key}/{split}.txt",
            (f"{n} {i}" for i, n in enumerate(names, 1)),
        )
        lines += [f"{n},{w},{h}" for n, (w, h) in zip(names, sizes[images], strict=True)]
        gt = _of_images(table, images).astype(int)
        for at, name in enumerate(names if split == "val" else ()):
            objects = "".join(
                f"<object><name>{wnids[label]}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin>"
                f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
                for _, label, a, b, c, d, _ in gt[slice(*np.searchsorted(gt[:, 0], [at, at + 1]))]
            )
            put(
                root / f"Annotations/{kind.key}/val/{name}.xml",
                [f"<annotation>{objects}</annotation>"],
            )
    put(root / "image_sizes.txt", lines)


def box_worlds(data: Path, folder: Path, kind: Kind):
    """Return the splits of a subset with image sizes, and of the full devkit without."""
    random, full = np.random.default_rng(0), open_devkit(data / "ILSVRC")
    real = World(full, kind, "val", is_full=True)
    table = real.gt = _table(real.dataset.load(GT_BOXES))
    with_sizes = open_devkit(data / "ILSVRC", [data / "extra"]).with_gt(kind)
    sizes = real.sizes = _sizes(with_sizes, table)
    if videos := real.dataset.images.videos:
        early = np.arange(len(sizes)) - videos.starts[videos.of_image] < 40
        chosen = {"val": videos.of_image % 7 == 0, "test": videos.of_image % 7 >= 4}
        parts = {split: np.flatnonzero(flags & early) for split, flags in chosen.items()}
    else:
        parts = {"val": np.arange(2500), "test": np.arange(2500, 7500)}
    root = folder / kind.key
    _write_subset(root, real, kind, parts, table, sizes)
    subset = open_devkit(root)
    worlds = [World(subset, kind, s, _of_images(table, i), sizes[i]) for s, i in parts.items()]
    worlds.append(real)
    if full.without_gt(kind):
        # In order, so that the images of 2013 follow those of 2012 as in the real list.
        images = np.sort(random.integers(len(sizes), size=len(full.without_gt(kind).images)))
        images = random.permutation(images) if kind is LABELLED_IMAGES else _jumbled(images, random)
        worlds.append(
            World(full, kind, "test", _of_images(table, images), sizes[images], is_full=True)
        )
    return worlds


def _jumbled(images, random):
    """Shuffle the images among their neighbours, so that an image and its copy are apart."""
    return images[np.argsort(images + random.uniform(0, 200, len(images)))]


def track_world(data: Path):
    dataset_root = open_devkit(data / "vid-tracks.tar.gz")
    dataset = dataset_root.with_gt(VIDEO_FRAMES)
    return World(dataset_root, VIDEO_FRAMES, "val", _table(dataset.load(GT_TRACKS)), dataset.sizes)


def parsing_worlds(data: Path, folder: Path):
    """Return val and test splits that both hold the same real scenes, at half their size."""
    source, root, masks = data / "ADEChallengeData2016", folder / "parsing", []
    for part in ("annotations/validation", "images/testing"):
        (root / part).mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source / "objectInfo150.txt", root / "objectInfo150.txt")
    for path in sorted((source / "annotations/validation").iterdir()):
        masks.append(np.asarray(Image.open(path))[::2, ::2])
        Image.fromarray(masks[-1]).save(root / "annotations/validation" / path.name)
        photo = root / "images/testing" / f"{path.stem.replace('_val_', '_test_')}.jpg"
        Image.new("L", masks[-1].shape[::-1]).save(photo)
    dataset_root = open_devkit(root)
    return [World(dataset_root, SCENE_IMAGES, split, masks=masks) for split in ("val", "test")]
