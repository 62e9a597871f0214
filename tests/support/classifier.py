"""A simulated classifier, with its output as arrays, data frames and pipeline records."""

import numpy as np
import pandas as pd

from ilsvrc_core import open_devkit
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS


class Model:
    """Logits for the demo's images, with classes in sorted-WNID order as PyTorch has them."""

    def __init__(self, demo):
        self.kit = open_devkit(demo / "ILSVRC")
        val = self.kit.with_gt(LABELLED_IMAGES)
        order = val.classes.sorted_by_key
        self.true = np.argsort(order)[val.load(GT_LABELS)]
        self.names = [f"{key}.JPEG" for key in val.images.keys]
        self.wnids = np.array(val.classes.keys)[order]
        self.descriptions = np.array([f"{name}, or such" for name in val.classes.names])[order]
        self.logits = np.random.default_rng(0).normal(size=(len(self.true), len(order)))
        self.logits[np.arange(len(self.true)), self.true] += 2.5
        self.logits = self.logits.astype(np.float32)
        exponentials = np.exp(self.logits.astype(float))
        self.probabilities = exponentials / exponentials.sum(axis=1, keepdims=True)
        self.top = np.argsort(-self.logits, axis=1)[:, :5]
        self.top_probabilities = np.take_along_axis(self.probabilities, self.top, axis=1)
        hits = self.top == self.true[:, None]
        self.metrics = {"top1_error": 1 - hits[:, 0].mean(), "top5_error": 1 - hits.any(1).mean()}

    @property
    def frame(self):
        cells = {"index": list(self.top), "prob": list(self.top_probabilities)}
        return pd.DataFrame({"filename": self.names, **cells})

    @property
    def wide_frame(self):
        columns = {"file": self.names, "label": self.true}
        for place in range(5):
            columns[f"pred_{place}"] = self.top[:, place]
            columns[f"prob_{place}"] = self.top_probabilities[:, place]
        return pd.DataFrame(columns)

    @property
    def pipeline(self):
        pairs = zip(
            self.descriptions[self.top].tolist(), self.top_probabilities.tolist(), strict=True
        )
        return [[{"label": a, "score": b} for a, b in zip(*row, strict=True)] for row in pairs]
