"""How often `compare` calls equally good runs different. See docs/choosing.md."""

import numpy as np

from tests.benchmarks.inputs import SEED_OFFSET
from tests.support.equal_runs import classifier_runs, detector_runs, share_fooled

POOLS, RUNS, TRIALS = 4, 100, 400
SETTINGS = {
    "classifier, 1,000 images, 10 of them vary": (classifier_runs, 1000, 10),
    "classifier, 1,000 images, 40 of them vary": (classifier_runs, 1000, 40),
    "classifier, 1,000 images, 500 of them vary": (classifier_runs, 1000, 500),
    "detector, 10 images": (detector_runs, 10),
    "detector, 30 images": (detector_runs, 30),
    "detector, 300 images": (detector_runs, 300),
    "detector, 3,000 images": (detector_runs, 3000),
    "detector, 300 images, 8 of them vary": (detector_runs, 300, 1, 3, 8),
    "detector, 50 images, 40 classes": (detector_runs, 50, 1, 40),
    "video detector, 3 videos": (detector_runs, 3, 40),
    "video detector, 8 videos": (detector_runs, 8, 40),
    "video detector, 30 videos": (detector_runs, 30, 40),
}


def significance(folder):
    print("| Equally good runs | 2 runs | 5 runs | 20 runs |\n|---|---|---|---|")
    for seed, (title, (simulate, *sizes)) in enumerate(SETTINGS.items()):
        by_pool = []
        for pool in range(POOLS):
            random = np.random.default_rng([SEED_OFFSET + seed, pool])
            runs = list(simulate(folder / f"{seed}-{pool}", random, RUNS, *sizes))
            by_pool.append([share_fooled(runs, random, size, TRIALS) for size in (2, 5, 20)])
        shares = np.mean(by_pool, axis=0)
        print(f"| {title} | {' | '.join(f'{each:.1%}' for each in shares)} |", flush=True)
