"""Benchmarks of `ilsvrc` as a whole process that reads and validates files on disk."""

import json
import os
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np

from ilsvrc_core import evaluate
from tests.benchmarks.inputs import (
    DATA,
    DEVKIT,
    TRACK_DEVKIT,
    detections,
    tracks,
    write_coco,
    write_instance_masks,
    write_kaggle,
    write_relations,
    write_rows,
    write_segmentation_masks,
)
from tests.benchmarks.measuring import ILSVRC, Run, in_turn, run, show, timed
from tests.support import kits

ROWS = 2_000_000
FAST_PEERS = "hotcoco", "ultrafast-pycocotools"
# The least that an evaluator on NumPy and Arrow must do.
_ONLY_READING = """
from ilsvrc_core.support.process import tune_process
tune_process()
import sys, numpy
from pyarrow import csv
parsing = csv.ParseOptions(delimiter=" ")
csv.read_csv(sys.argv[1], csv.ReadOptions(autogenerate_column_names=True), parsing)
"""


def _peer_commands(names, *arguments):
    return {e: [sys.executable, Path(__file__).with_name("peer.py"), e, *arguments] for e in names}


def _show_against_better_peer(runs):
    """Print the runs relative to the lowest time and the lowest memory of the fast peers."""
    better = Run(*map(min, *(runs[name] for name in FAST_PEERS)))
    show(runs | {"the better peer": better}, "the better peer")


def _scoring_commands(folder, *names):
    columns = detections(ROWS)
    path, coco = write_rows(folder / "det.txt", columns), write_coco(folder, columns)
    return path, {"ilsvrc score": [*ILSVRC, "score", DEVKIT, path]} | _peer_commands(names, *coco)


def peers(folder):
    path, commands = _scoring_commands(folder, *FAST_PEERS)
    commands["Arrow's CSV reader alone"] = [sys.executable, "-c", _ONLY_READING, path]
    runs = in_turn(commands, rounds=9)
    shutil.rmtree(os.environ["ILSVRC_INSPECTOR_CACHE"])
    runs["ilsvrc score, cold cache"] = run(commands["ilsvrc score"])
    _show_against_better_peer(runs)
    evaluation = evaluate(DEVKIT, path)
    print(f"  our mAP {evaluation.metrics['map']:.4f}; hotcoco: {runs['hotcoco'].output.strip()}")
    diagnosis = statistics.median(
        timed(
            lambda: evaluation.task_definition.infer_conventions(
                evaluation.parsed.written, evaluation.dataset
            )
        )
        for _ in range(5)
    )
    print(f"  diagnosis adds {diagnosis / (runs['ilsvrc score'].seconds - diagnosis):.1%}")


def slow_peers(folder):
    _, commands = _scoring_commands(folder, *FAST_PEERS, "faster-coco-eval", "pycocotools")
    _show_against_better_peer({name: run(command) for name, command in commands.items()})


def coco(folder):
    gt, masks = write_instance_masks(folder)
    bare = [{k: v for k, v in e.items() if k != "bbox"} for e in json.loads(masks.read_text())]
    (folder / "bare.json").write_text(json.dumps(bare))
    for title, kind, files in (
        ("boxes", "bbox", write_coco(folder, detections(ROWS))),
        ("masks", "segm", (gt, masks)),
        ("masks without bbox", "segm", (gt, folder / "bare.json")),
    ):
        ours = f"ilsvrc score, {title}"
        commands = {ours: [*ILSVRC, "score", *files, "--json"]}
        runs = in_turn(commands | _peer_commands(FAST_PEERS, *files, kind))
        _show_against_better_peer(runs)
        peer_aps = [runs[name].output.split()[-1] for name in FAST_PEERS]
        print(f"  our AP {json.loads(runs[ours].output)['metrics']['coco_ap']}; theirs {peer_aps}")


def commands(folder):
    first, *others = (write_rows(folder / f"{e}.txt", detections(ROWS, e)) for e in range(5))
    tracked = write_rows(folder / "tracks.txt", tracks(1_300_000))
    to = ["--force", "-o"]
    for root, path, work in (
        (
            DEVKIT,
            first,
            {
                "failures": ["failures"],
                "failures --csv": ["failures", "--force", "--csv", folder / "out.csv"],
                "fix": ["fix", *to, folder / "out.txt"],
                "fix to .gz": ["fix", *to, folder / "out.txt.gz"],
                "report": ["report", *to, folder / "out.html"],
                "compare, two files": ["compare", others[0]],
                "compare, five files": ["compare", *others],
            },
        ),
        (
            TRACK_DEVKIT,
            tracked,
            {
                "tracks, --extra": ["score", "--extra"],
                "tracks, report": ["report", *to, folder / "out.html"],
            },
        ),
    ):
        calls = {
            name: [*ILSVRC, verb, root, path, *rest]
            for name, (verb, *rest) in ({"score": ["score"]} | work).items()
        }
        show(in_turn(calls, rounds=3), "score")


def insights(folder):
    """Time `failures` against printing its tables alone, which searches for no insights."""
    rows = detections(ROWS)
    for title, files in {
        "2 million boxes": (DEVKIT, write_rows(folder / "det.txt", rows)),
        "the same as COCO": write_coco(folder, rows),
        "ImageNet": (DEVKIT, DATA / "submissions/cls.txt"),
        "video detection": (DEVKIT, DATA / "submissions/vid-model.txt"),
        "MOT17": (DATA / "mot/MOT17", DATA / "mot/MPNTrack"),
        "500 masks": write_segmentation_masks(folder, 500),
    }.items():
        command = [*ILSVRC, "failures", *files]
        runs = in_turn({"tables alone": [*command, "--format", "csv"], title: command}, rounds=3)
        show(runs, "tables alone")


def kaggle(folder):
    root, path = write_kaggle(folder)
    command = [*ILSVRC, "score", root, path]
    show({"500,000 lines, cold cache": run(command)} | in_turn({"warm": command}, rounds=3))


def relations(folder):
    root, path = write_relations(folder)
    load = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", path]
    ours = in_turn({"ilsvrc score, 1 GB": [*ILSVRC, "score", root, path]}, rounds=1)
    show(ours | {"json.load": run(load)}, "json.load")


def scale(folder):
    small = write_rows(folder / "2.txt", detections(ROWS))
    large = write_rows(folder / "20.txt", detections(10 * ROWS))
    commands = {
        "2 million rows": [*ILSVRC, "score", DEVKIT, small],
        "20 million rows": [*ILSVRC, "score", DEVKIT, large],
    }
    show(in_turn(commands, rounds=3), "2 million rows")
    large.unlink()

    frames = 315_176
    names = [f"ILSVRC2015_test_{n // 340:08d}/{n % 340:06d}" for n in range(frames)]
    root = kits.write_task(
        folder / "devkit", "vid", {"clip_1/000000": [(1, 0, 0, 9, 9, 0)]}, 30, test_names=names
    )
    for task in ("vid", "track"):
        random, parts = np.random.default_rng(0), []
        for start in range(0, 30_000_000, ROWS):
            frame, track = np.divmod(np.arange(start, start + ROWS), 96)
            corners = random.uniform(0, 600, (2, ROWS)).round(1)
            ids = [frame + 1, track % 30 + 1, track if task == "track" else np.full(ROWS, -1)]
            parts.append([*ids, random.random(ROWS).round(6), *corners, *(corners + 50).round(1)])
        path = write_rows(folder / "30.txt", *parts)
        del parts
        show({f"30 million rows, {task} test": run([*ILSVRC, "check", root, path])})


def awkward(folder):
    valid = write_rows(folder / "valid.txt", detections(ROWS))
    text = valid.read_bytes()
    variants = {
        "every line lacks a field": b"\n".join(
            line.rpartition(b" ")[0] for line in text.split(b"\n")
        ),
        "every line has a word": text.replace(b"\n", b"px\n"),
        "every line has NaN": b"\n".join(
            line and line.rpartition(b" ")[0] + b" nan" for line in text.split(b"\n")
        ),
        "valid, but padded with spaces": text.replace(b"\n", b" \n"),
    }
    commands = {"valid": [*ILSVRC, "score", DEVKIT, valid]}
    for name, content in variants.items():
        (folder / name).write_bytes(content)
        commands[name] = [*ILSVRC, "score", DEVKIT, folder / name]
    show(in_turn(commands, rounds=3), "valid")

    (folder / "loc.txt").write_bytes((DATA / "submissions/loc.txt").read_bytes() * 2)
    random = np.random.default_rng(0)
    boxes = np.hstack([random.integers(0, 60, (55_000, 2)), random.integers(300, 360, (55_000, 2))])
    root = kits.write_task(
        folder / "devkit", "det", {"image_1": [(1, *box) for box in boxes[:5000]]}, 1
    )
    ones = np.ones(50_000, int)
    crowd = write_rows(folder / "crowd.txt", [ones, ones, random.random(50_000), *boxes[5000:].T])
    show(in_turn({"100,000 loc lines": [*ILSVRC, "check", DEVKIT, folder / "loc.txt"]}))
    show({"5,000 x 50,000 overlapping boxes": run([*ILSVRC, "score", root, crowd])})
