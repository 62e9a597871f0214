"""Usage: python -m scripts.proofs.smoke FOLDER

Runs the two programs in FOLDER on the demo, reaching every library that they import late.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
from safetensors.numpy import save_file

from ilsvrc_core.demo import CASES
from ilsvrc_core.files.voc import FILES_WORTH_PROCESSES
from ilsvrc_core.version import __version__
from scripts.proofs.programs import Programs, programs_in, require

_MP4_ONLY_VIDEO = "ILSVRC2015_val_00000003"
_ANNOTATION = """<annotation><size><width>100</width><height>100</height></size>
<object><name>n00000001</name>
<bndbox><xmin>10</xmin><ymin>10</ymin><xmax>60</xmax><ymax>60</ymax></bndbox>
</object></annotation>"""
_PAGE_OF_TASK = {
    "det": "overview",
    "cls": "failures",
    "loc": "compare",
    "track": "inspect",
    "parsing": "inspect",
    "vid": "check",
    "coco-box": "scores",
    "coco-mask": "failures",
    "relation": "inspect",
}


def smoke_test(folder: Path) -> None:
    with programs_in(folder) as programs:
        require(__version__ in programs.run("ilsvrc", "--version"), "the version is wrong")
        programs.run("ilsvrc", "demo")
        (demo,) = (programs.scratch / "cache").glob("demo-*")
        for check in (
            _every_task,
            _own_formats,
            _every_command,
            _video,
            _worker_processes,
            _window,
        ):
            check(programs, demo)
            print(f"ok: {check.__name__.replace('_', ' ').strip()}", flush=True)


def require_frozen_worker(folder: Path) -> None:
    """Fail unless a bundle's worker starts. The scores cannot show it: they need no worker."""
    with programs_in(folder) as programs:
        require("worker ready" in programs.run("ilsvrc", "--worker"), "no worker process starts")


def _case(demo: Path, name: str) -> list[Path]:
    """Return the paths of a demo case: its dataset, then its predictions."""
    case = next(case for case in CASES if case.name == name)
    return [demo / path for path in (case.dataset_root, *case.prediction_paths)]


def _every_task(programs: Programs, demo: Path) -> None:
    for task in _PAGE_OF_TASK:
        answer = programs.json("score", *_case(demo, task)[:2], "--extra")
        require(answer["task"] == task and answer["metrics"], f"the {task} demo has no score")
    answer = programs.json("score", *_case(demo, "folders")[:2])
    require(answer["metrics"], "the class folders have no score")


def _own_formats(programs: Programs, _: Path) -> None:
    """Score perfect predictions in the formats whose readers need a library of their own."""
    folder = programs.scratch / "formats"
    # Two people overlap, so that the tracks must be assigned by SciPy's solver.
    people = "".join(f"{n},{who},{10 + who},10,50,90,1,1,1\n" for n in (1, 2) for who in (1, 2))
    files = {
        "yolo/data.yaml": "val: images\nnames: [square]",
        "yolo/images/a.pgm": "P5 2 2 255 abcd",
        "yolo/labels/a.txt": "0 0.5 0.5 0.5 0.5",
        "run/a.txt": "0 0.5 0.5 0.5 0.5 0.9",
        "walk/gt/gt.txt": people,
        "walk.txt": people,
        "labels.csv": "image,label\na1.jpg,cat\na2.jpg,dog\n",
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    columns = {"image": ["a1.jpg", "a2.jpg"], "prediction": ["cat", "dog"]}
    pyarrow.parquet.write_table(pyarrow.table(columns), folder / "run.parquet")
    save_file({"logits": np.array([[3.5, -1.5], [-2.5, 0.5]])}, folder / "run.safetensors")
    for dataset, predictions, key, perfect in (
        ("yolo", "run", "map50", 0.995),
        ("walk", "walk.txt", "hota", 1),
        ("labels.csv", "run.parquet", "top1_error", 0),
        ("labels.csv", "run.safetensors", "top1_error", 0),
    ):
        metrics = programs.json("score", folder / dataset, folder / predictions)["metrics"]
        require(abs(metrics[key] - perfect) < 1e-9, f"{predictions} scored {metrics}")
    for dataset, options in (("yolo", []), ("yolo", ["--to", "coco"]), ("labels.csv", [])):
        copy = folder / f"{dataset}{''.join(options)} copy"
        programs.run("ilsvrc", "export", folder / dataset, "-o", copy, *options)
        require(any(copy.iterdir()), f"the export of {dataset} is empty")


def _every_command(programs: Programs, demo: Path) -> None:
    detection = _case(demo, "det")
    programs.run("ilsvrc", "info", detection[0])
    programs.run("ilsvrc", "check", *_case(demo, "faulty"), status=1)
    programs.run("ilsvrc", "fix", *detection[:2], "-o", programs.scratch / "fixed.txt.gz")
    programs.run("ilsvrc", "failures", *detection[:2], "--csv", programs.scratch / "failures.csv")
    for command in ("threshold", "corrections"):
        programs.run("ilsvrc", command, *detection[:2])
    for command in ("compare", "suspects"):
        programs.run("ilsvrc", command, *detection)
    report = programs.scratch / "report.html"
    programs.run("ilsvrc", "report", *detection, "-o", report)
    require(b"data:image/" in report.read_bytes(), "the report has no images")


def _video(programs: Programs, demo: Path) -> None:
    devkit, predictions, _ = _case(demo, "vid")
    programs.export_frames(devkit, predictions, _MP4_ONLY_VIDEO, programs.scratch / "frames")


def _worker_processes(programs: Programs, _: Path) -> None:
    """Each program parses enough XML to need workers, from a devkit that is not yet cached."""
    devkit, predictions = _write_large_devkit(programs.scratch / "for the command line")
    answer = programs.json("score", devkit, predictions)
    require(answer["metrics"]["map"] > 0.999, f"perfect boxes scored {answer['metrics']}")
    devkit, predictions = _write_large_devkit(programs.scratch / "for the window")
    programs.screenshot(programs.scratch / "workers.png", devkit, predictions)


def _write_large_devkit(folder: Path) -> tuple[Path, Path]:
    names = {n: f"ILSVRC2013_val_{n:08}" for n in range(1, FILES_WORTH_PROCESSES + 1)}
    files = {
        "ILSVRC/devkit/data/map_det.txt": "n00000001 1 square\n",
        "ILSVRC/devkit/data/ILSVRC2015_det_validation_blacklist.txt": "",
        "ILSVRC/ImageSets/DET/val.txt": "".join(f"{name} {n}\n" for n, name in names.items()),
        **{f"ILSVRC/Annotations/DET/val/{name}.xml": _ANNOTATION for name in names.values()},
        "det.txt": "".join(f"{n} 1 {n / len(names)} 10 10 60 60\n" for n in names),
    }
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder / "ILSVRC", folder / "det.txt"


def _window(programs: Programs, _: Path) -> None:
    for task, page in _PAGE_OF_TASK.items():
        target = programs.scratch / f"{task}.png"
        programs.screenshot(target, "--demo", "--task", task, "--page", page)


if __name__ == "__main__":
    smoke_test(Path(sys.argv[1]))
