"""The cost of `Evaluator.update` for a batch of 16 images, and of `compute` after 5,000."""

import time

import numpy as np

from ilsvrc_core import Evaluator

IMAGES, BATCHES = 16, 313


def _cases():
    random = np.random.default_rng(0)

    def objects(count):
        corners = random.uniform(0, 400, (count, 2)).astype(np.float32)
        boxes = np.hstack([corners, corners + random.uniform(10, 200, (count, 2)).astype("f")])
        return {"boxes": boxes, "labels": random.integers(80, size=count)}

    logits = random.normal(size=(IMAGES, 1000)).astype(np.float32)
    yield "1,000 logits", logits, logits.argmax(axis=1)
    found = [objects(100) | {"scores": random.random(100, np.float32)} for _ in range(IMAGES)]
    yield "100 boxes", found, [{key: e[key][:7] for key in ("boxes", "labels")} for e in found]
    for side, dtype in ((224, np.uint8), (512, np.uint8), (512, np.int64)):
        masks = random.integers(21, size=(IMAGES, 8, 8)).astype(dtype)
        masks = masks.repeat(side // 8, axis=1).repeat(side // 8, axis=2)
        yield f"{side} x {side} {dtype.__name__} masks", np.roll(masks, 3, axis=2), masks


def batches(_):
    for name, predictions, gt in _cases():
        evaluator, times = Evaluator(), []
        for _ in range(BATCHES):
            start = time.perf_counter()
            evaluator.update(predictions, gt)
            times.append(time.perf_counter() - start)
        start = time.perf_counter()
        evaluator.compute()
        took = time.perf_counter() - start
        print(f"  {name:28} update {1000 * np.median(times):5.2f} ms, compute {took:.2f} s")
