"""Small projects whose images have the same names, and notes on them as 2.0.0 stored them."""

import json

import numpy as np
from PIL import Image

from ilsvrc_core import evaluate
from ilsvrc_core.workflows.review import dataset_key


def project(root, seed, classes=("cat", "dog")):
    """Write class folders, and beside them predictions with cat/img_0 predicted as dog."""
    random = np.random.default_rng(seed)
    rows = ["file,pred"]
    for name in classes:
        (root / name).mkdir(parents=True, exist_ok=True)
        for number in range(5):
            pixels = random.integers(256, size=(12, 16, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(root / name / f"img_{number}.png")
            rows.append(f"{name}/img_{number}.png,{name if len(rows) > 1 else 'dog'}")
    root.with_suffix(".csv").write_text("\n".join(rows) + "\n")
    return root, root.with_suffix(".csv")


def write_version_2(path, files, text="private to A"):
    """Write a version 2 notes file with one note, which corrects cat/img_0 to dog."""
    key = dataset_key(evaluate(*files).dataset)
    subject = {"dataset": key, "image": "cat/img_0", "side": "image", "label": "", "box": None}
    note = {"subject": subject, "tag": "label error", "text": text, "author": "first", "id": "a1"}
    note |= {"modified": "2026-12-31T10:00:00+00:00", "correction": {"label": "dog", "box": None}}
    path.write_text(json.dumps({"format": "ilsvrc-inspector-notes", "version": 2, "notes": [note]}))
    return path


def blank_images(root, paths):
    """Save a small image at each path under `root`, and return `root`."""
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 6)).save(root / path)
    return root
