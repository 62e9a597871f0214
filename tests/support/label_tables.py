"""A simulated classifier on images whose labels are kept in a table."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import zero_one_loss

NAMES = np.array(
    ["ant", "bee", "cat", "dog", "eel", "fly", "gnu", "hen", "jay", "koi", "owl", "ox"]
)


class Model(NamedTuple):
    ids: list[str]
    """Hexadecimal ids in no order. The fourth looks like a number."""
    gt: np.ndarray
    logits: np.ndarray

    @classmethod
    def of(cls, class_count=3, image_count=90, seed=0):
        random = np.random.default_rng(seed)
        gt = random.permutation(np.arange(image_count) % class_count)
        logits = random.normal(size=(image_count, class_count)) + 2 * np.eye(class_count)[gt]
        ids = [f"{each:011x}a" for each in np.random.default_rng(0).integers(2**44, size=len(gt))]
        ids[3] = "0709652336e2"
        return cls(ids, gt, logits.astype(np.float32))

    @property
    def files(self):
        return [f"{each}.png" for each in self.ids]

    @property
    def top1(self):
        return self.logits.argmax(axis=1)

    @property
    def probabilities(self):
        return softmax(self.logits.astype(float), axis=1)

    def error(self, rows=slice(None)):
        return zero_one_loss(self.gt[rows], self.top1[rows])

    def by_class(self, values, prefix=""):
        return {prefix + name: each for name, each in zip(NAMES, values.T, strict=False)}


def save(path, columns, **options):
    """Save columns as pandas does, as Parquet or CSV by the suffix, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(columns)
    (frame.to_parquet if path.suffix == ".parquet" else frame.to_csv)(
        path, **{"index": False} | options
    )
    return path
