"""A generated detection devkit with realistic box statistics, and predictions for it."""

from dataclasses import dataclass, field

import numpy as np

from ilsvrc_core import open_devkit
from tests.support import kits

VAL_IMAGES, TEST_IMAGES, CLASSES = 600, 1200, 60


@dataclass
class BoxKit:
    """A devkit whose classes differ in frequency and shape, with boxes clipped to the image."""

    root: object
    gt: dict = field(repr=False)
    """For each split, rows of image index, class id and corners."""
    sizes: dict = field(repr=False)

    @classmethod
    def generate(cls, root):
        random = np.random.default_rng(5)
        shares, aspects = (
            random.permutation(1 / np.arange(1, CLASSES + 1)),
            random.normal(0, 0.5, CLASSES),
        )
        gt, sizes, names = {}, {}, {}
        for split, count in (("val", VAL_IMAGES), ("test", TEST_IMAGES)):
            shapes = [(500, 375), (500, 333), (375, 500), (640, 480), (400, 300)]
            sizes[split] = random.choice(shapes, count, p=[0.5, 0.25, 0.15, 0.05, 0.05])
            image = np.repeat(np.arange(count), random.integers(1, 4, count))
            label = random.choice(CLASSES, len(image), p=shares / shares.sum())
            side = random.uniform(30, 330, (len(image), 1)) * np.exp(
                np.outer(aspects[label], [0.5, -0.5])
            )
            centre = random.uniform(0.15, 0.85, side.shape) * sizes[split][image]
            corners = np.hstack([centre - side / 2, centre + side / 2])
            corners = corners.clip(0, np.tile(sizes[split][image], 2) - 1).astype(int)
            gt[split] = np.column_stack([image + 1, label + 1, corners])
            names[split] = [f"ILSVRC2012_{split}_{number:08d}" for number in range(1, count + 1)]
        objects = {
            name: gt["val"][gt["val"][:, 0] == at, 1:].tolist()
            for at, name in enumerate(names["val"], 1)
        }
        no_sizes = dict.fromkeys(objects, (0, 0))
        kits.write_task(root / "kit", "det", objects, CLASSES, (), no_sizes, names["test"])
        listed = (
            f"{n},{w},{h}" for s in sizes for n, (w, h) in zip(names[s], sizes[s], strict=True)
        )
        kits.put(root / "sizes/image_sizes.txt", listed)
        return cls(root, gt, sizes)

    def open(self, *, with_sizes=False):
        return open_devkit(self.root / "kit", [self.root / "sizes"] * with_sizes)

    def rows(self, split):
        """Return a strong detector's rows of image index, class id, confidence and corners."""
        random, gt = np.random.default_rng(1), self.gt[split]
        corners = gt[:, 2:] + random.normal(0, 1.5, (len(gt), 4))
        corners = corners.clip(0, np.tile(self.sizes_of(gt, split), 2) - 1)
        return np.column_stack([gt[:, :2], random.random(len(gt)).round(5), corners.round(2)])

    def sizes_of(self, rows, split):
        return self.sizes[split][rows[:, 0].astype(int) - 1]


def as_lines(rows):
    return [" ".join(f"{value:.10g}" for value in row) for row in rows]
