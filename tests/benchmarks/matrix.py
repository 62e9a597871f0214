"""Timing every command and page for every task, on a small input and a very large one."""

import json
import os
import subprocess

from ilsvrc_core import evaluate
from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.datasets.kinds import VIDEO_FRAMES
from ilsvrc_core.tasks.base import Correctable
from tests.benchmarks import inputs
from tests.benchmarks.inputs import DATA, DEVKIT, TRACK_DEVKIT, detections, write_rows
from tests.benchmarks.measuring import ILSVRC, run
from tests.benchmarks.window import in_own_process, tour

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
}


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


def _cases(folder):
    wanted = os.environ.get("TASKS", "").split()
    for task in (each for each in BENCHMARKS if not wanted or each.name in wanted):
        yield f"{task.name}, small", task, *SMALL[task.name]
        yield f"{task.name}, large", task, *write_large(task.name, folder)


def _print_table(rows):
    for place, (title, cells) in enumerate(rows):
        if not place:
            print(f"| | {' | '.join(cells)} |\n|{'---|' * (len(cells) + 1)}")
        print(f"| {title} | {' | '.join(cells.values())} |", flush=True)


def time_commands(task, root, path, folder):
    to, has_confidences = ["--force", "-o"], task.name not in ("cls", "loc", "parsing")
    calls = {
        "check": ["check"],
        "score": ["score"],
        "--extra": ["score", "--extra"],
        "fix": ["fix", "--drop-bad-rows", *to, folder / f"copy{path.suffix}"],
        "failures": ["failures"],
        "--csv": ["failures", "--force", "--csv", folder / "out.csv"],
        "threshold": has_confidences and ["threshold"],
        "suspects": task.name not in ("track", "parsing", "relation") and ["suspects"],
        "corrections": task.load_task().correctable is not Correctable.NOTHING and ["corrections"],
        "compare": ["compare", path],
        "report": ["report", *to, folder / "out.html"],
    }
    # Fill the ground-truth cache.
    evaluate(root, path).dataset_root.summaries()
    runs = {"info": run([*ILSVRC, "info", root])}
    runs |= {
        name: call and run([*ILSVRC, call[0], root, path, *call[1:]])
        for name, call in calls.items()
    }
    cells = {name: f"{each.seconds:.1f}" if each else "–" for name, each in runs.items()}
    return cells | {"Most MB": f"{max(each.megabytes for each in runs.values() if each):,.0f}"}


def time_pages(root, path):
    return json.loads(in_own_process(tour, root, path, stdout=subprocess.PIPE))


def matrix(folder):
    by_page = []

    def by_command():
        for title, task, root, path in _cases(folder):
            yield title, time_commands(task, root, path, folder)
            by_page.append((title, time_pages(root, path)))

    _print_table(by_command())
    print()
    _print_table(by_page)
