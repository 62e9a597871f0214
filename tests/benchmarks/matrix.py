"""Timing every command and page for each task and format, on a small and a very large input."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ilsvrc_core import evaluate
from ilsvrc_core.datasets.kinds import VIDEO_FRAMES
from ilsvrc_core.tasks.base import Correctable
from tests.benchmarks import inputs
from tests.benchmarks.inputs import DATA, DEVKIT, TRACK_DEVKIT, detections, write_rows
from tests.benchmarks.measuring import ILSVRC, run
from tests.benchmarks.window import in_own_process, tour
from tests.support import mot
from tests.support.teams import Scenes

# No other benchmark uses this seed, so nothing was tuned on these inputs.
SEED = 17
COCO = DATA / "coco/tiny-val2017"
SMALL = {
    "cls": (DEVKIT, DATA / "submissions/cls.txt"),
    "loc": (DEVKIT, DATA / "submissions/loc.txt"),
    "det": (DEVKIT, DATA / "submissions/det-ties.txt"),
    "vid": (DEVKIT, DATA / "submissions/vid-ties.txt"),
    "track": (TRACK_DEVKIT, DATA / "submissions/track-model.txt"),
    "parsing": (DATA / "ADEChallengeData2016", DATA / "submissions/parsing.zip"),
    "coco-box": (COCO, COCO / "detr-resnet-50-bbox.json"),
    "coco-mask": (COCO, COCO / "synthetic-segm-seed1.json"),
    "relation": (DATA / "vidvrd", DATA / "vidvrd/prediction.json"),
    "yolo": (DATA / "yolo/coco50", DATA / "yolo/runs/val/labels"),
    "voc": (DATA / "voc/VOCdevkit/VOC2007", DATA / "voc/detection-results"),
    "table": None,
    "masks": (DATA / "segmentation/cityscapes", DATA / "segmentation/cityscapes-trainIds"),
    "mot": (DATA / "mot/MOT17/train", DATA / "mot/MPNTrack"),
}
_PYTHON = "import sys, ilsvrc_core; print(ilsvrc_core.evaluate(*sys.argv[1:]).failures())"


def write_large(task, folder):
    """Return the paths of a dataset and of predictions of ten times the usual size."""
    match task:
        case "cls":
            return inputs.write_caffe(folder, 500_000, SEED)
        case "loc":
            return inputs.write_kaggle(folder, 500_000, SEED)
        case "det":
            return DEVKIT, write_rows(folder / "det.txt", detections(10_000_000, SEED))
        case "vid":
            rows = detections(10_000_000, SEED, inputs.dataset(VIDEO_FRAMES))
            return DEVKIT, write_rows(folder / "vid.txt", rows)
        case "track":
            return TRACK_DEVKIT, write_rows(folder / "track.txt", inputs.tracks(5_000_000, SEED))
        case "parsing":
            return inputs.write_segmentation_masks(folder, 20_000)
        case "coco-box":
            return inputs.write_coco(folder, detections(5_000_000, SEED))
        case "coco-mask":
            return inputs.write_instance_masks(folder, 20_000, 50, SEED)
        case "relation":
            return inputs.write_relations(folder, 10**9, 1, SEED)
        case "yolo":
            scenes = Scenes.generate("img_{:05d}", 20_000, inputs.SEED_OFFSET + SEED)
            return scenes.yolo(folder / "yolo"), scenes.yolo_labels(folder / "yolo-run")
        case "voc":
            scenes = Scenes.generate("img_{:05d}", 20_000, inputs.SEED_OFFSET + SEED)
            return scenes.voc(folder / "voc"), scenes.text_by_image(folder / "voc-run")
        case "table":
            return inputs.write_label_table(folder, 500_000, SEED)
        case "masks":
            return inputs.write_mask_folders(folder, 5000)
        case "mot":
            options = {
                "frames": 1000,
                "people": 150,
                "size": (1920, 1080),
                "seed": inputs.SEED_OFFSET + SEED,
            }
            return mot.write_benchmark(folder / "mot", ["MOT20-05"], **options)


def _cases(folder):
    for name in os.environ.get("TASKS", "").split() or SMALL:
        yield f"{name}, small", *(SMALL[name] or inputs.write_label_table(folder, 2000, SEED))
        yield f"{name}, large", *write_large(name, folder)


def _print_table(rows):
    for place, (title, cells) in enumerate(rows):
        if not place:
            print(f"| | {' | '.join(cells)} |\n|{'---|' * (len(cells) + 1)}")
        print(f"| {title} | {' | '.join(cells.values())} |", flush=True)


def time_commands(root, path, folder):
    # This also fills the ground-truth cache.
    evaluation = evaluate(root, path)
    evaluation.dataset_root.summaries()
    task = evaluation.task_definition
    is_correctable = task.correctable is not Correctable.NOTHING
    to, has_confidences = ["--force", "-o"], evaluation.thresholds is not None
    suffix = path.suffix.replace(".parquet", ".csv")
    calls = {
        "check": ["check"],
        "score": ["score"],
        "--extra": ["score", "--extra"],
        "fix": ["fix", "--drop-bad-rows", *to, folder / f"copy{suffix}"],
        "failures": ["failures"],
        "--csv": ["failures", "--force", "--csv", folder / "out.csv"],
        "threshold": has_confidences and ["threshold"],
        "suspects": task.name not in ("track", "parsing", "relation") and ["suspects"],
        "corrections": is_correctable and ["corrections"],
        "compare": ["compare", path],
        "report": ["report", *to, folder / "out.html"],
    }
    runs = {"info": run([*ILSVRC, "info", root])}
    runs |= {
        name: call and run([*ILSVRC, call[0], root, path, *call[1:]])
        for name, call in calls.items()
    }
    # Not every dataset of labels can be written in its own format.
    export = ["export", root, *(["--to", "csv"] if task.name in ("cls", "loc") else [])]
    output = Path(tempfile.mkdtemp(dir=folder), "exported")
    runs["export"] = is_correctable and run([*ILSVRC, *export, "-o", output])
    runs["Python"] = run([sys.executable, "-c", _PYTHON, root, path])
    cells = {name: f"{each.seconds:.1f}" if each else "–" for name, each in runs.items()}
    return cells | {"Most MB": f"{max(each.megabytes for each in runs.values() if each):,.0f}"}


def time_pages(root, path):
    return json.loads(in_own_process(tour, root, path, stdout=subprocess.PIPE))


def matrix(folder):
    by_page = []

    def by_command():
        for title, root, path in _cases(folder):
            yield title, time_commands(root, path, folder)
            by_page.append((title, time_pages(root, path)))

    _print_table(by_command())
    print()
    _print_table(by_page)
