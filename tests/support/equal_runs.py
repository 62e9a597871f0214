"""Equally good simulated runs, to measure how often a comparison calls them different."""

import numpy as np

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.run_summary import RunSummary
from tests.support import kits
from tests.support.tables import class_folders


def classifier_runs(folder, random, count, image_count, varying_count, skill=0.5):
    """Yield runs that differ on `varying_count` images, each correct with probability `skill`."""
    dataset, paths, gt, _ = class_folders(folder, 4, image_count)
    for _ in range(count):
        is_right = np.arange(image_count) % 10 > 0
        is_right[-varying_count:] = random.random(varying_count) < skill
        predicted = np.where(is_right, gt, (gt + 1) % 4)
        yield RunSummary.of(evaluate(dataset, {"images": paths, "pred": predicted}))


def detector_runs(folder, random, count, unit_count, frames=1, class_count=3, varying_count=None):
    """Yield runs on `unit_count` images, or videos of up to `frames` frames.

    Each run does well or badly on different videos. Class k has a frequency proportional to 1/k.
    With `varying_count`, only that many images vary: in the others, all runs find the same objects
    at slightly different confidences.
    """
    lengths = random.integers(1, frames + 1, unit_count)
    unit = np.repeat(np.arange(unit_count), lengths)
    names = [f"clip_{u:04d}/{at:06d}" if frames > 1 else f"image_{u}" for at, u in enumerate(unit)]
    frequency = 1 / np.arange(1, class_count + 1)
    label = 1 + random.choice(class_count, (unit_count, 2), p=frequency / frequency.sum())[unit]
    boxes = np.array([[0, 0, 50, 50], [100, 100, 160, 150], [200, 0, 260, 50]])
    gt = {
        name: [(own[at], *boxes[at], *[at] * (frames > 1)) for at in range(2)]
        for name, own in zip(names, label, strict=True)
    }
    task = "vid" if frames > 1 else "det"
    dataset = open_devkit(kits.write_task(folder, task, gt, class_count))

    def drawn():
        """Return (frames, 3) confidences, 0 for no detection. The third box is on background."""
        skill = random.beta(3, 1.5, unit_count)[unit, None]
        is_given = random.random((len(unit), 3)) < np.hstack([skill, skill, 1 - skill])
        is_given[0, 0] = True
        return is_given * random.uniform(0.05, 1, is_given.shape) * [1, 1, 0.8]

    shared = drawn()
    for _ in range(count):
        scores = drawn()
        if varying_count:
            scores[varying_count:] = (shared * random.uniform(0.999, 1, shared.shape))[
                varying_count:
            ]
        image, place = np.nonzero(scores)
        rows = {"images": image + 1, "labels": label[image, place % 2], "boxes": boxes[place]}
        rows["scores"] = scores[image, place]
        yield RunSummary.of(evaluate(dataset, rows, task=task, split="val", as_written=True))


def share_fooled(runs, random, group_size, trials):
    """Return the share of random groups of these runs in which any run is called worse."""
    groups = (random.choice(len(runs), group_size, replace=False) for _ in range(trials))
    return np.mean(
        [not all(Comparison([runs[at] for at in each]).tied_with_best) for each in groups]
    )
