"""Usage: python -m scripts.proofs.real_data FOLDER DATA IMAGES

Checks the programs in FOLDER against the official scores in DATA's expected.json files, and saves
an mp4's frames and screenshots in the folder IMAGES.
"""

import json
import sys
from pathlib import Path
from typing import Any

from scripts.proofs.programs import Programs, programs_in, require

_MP4_ONLY_VIDEO = "ILSVRC2015_val_00013002"


def _score_every_case(programs: Programs, data: Path) -> None:
    def expected(folder: Path) -> Any:
        return json.loads((folder / "expected.json").read_bytes())

    def check(
        case: Any, dataset: Path, predictions: Path, *more: str, tolerance: float = 1e-9
    ) -> None:
        answer = programs.json("score", dataset, predictions, *more)
        for name, official in case["metrics"].items():
            found = answer["metrics"][name]
            require(abs(found - official) < tolerance, f"{name} is {found}, not {official}")
        name, value = next(iter(answer["metrics"].items()))
        print(f"ok: {answer['task']} {name} {value:.6f} {predictions.name}", flush=True)

    for case in expected(data):
        check(case, data / case["devkit"], data / case["submission"])
    coco, vidvrd = data / "coco", data / "vidvrd"
    for case in expected(coco):
        if not case["bbox_key_removed"]:
            task = "coco-box" if case["iou_type"] == "bbox" else "coco-mask"
            check(case, coco / case["truth"], coco / case["results"], "--task", task)
    # VidVRD's evaluator computes in single precision.
    check(expected(vidvrd), vidvrd, vidvrd / "prediction.json", tolerance=1e-7)

    yolo = data / "yolo"
    for case in expected(yolo)["cases"]:
        official = case["ultralytics"]["8.4.190"]
        if case["iou_type"] == "bbox" and case["dataset"] == "coco50":
            metrics = {key: official[key] for key in ("map50", "map50_95")}
            check({"metrics": metrics}, yolo / "coco50", yolo / case["predictions"], tolerance=1e-6)
    voc, case = data / "voc", expected(data / "voc")
    for predictions in case["predictions"]:
        metrics = {"map": case["metrics"]["voc07"]}
        check({"metrics": metrics}, voc / case["dataset"], voc / predictions)
    masks = data / "segmentation"
    for case in map(expected(masks).get, ("voc", "cityscapes")):
        metrics = {key: case[key] for key in ("mean_iou", "pixel_accuracy")}
        for predictions in case["predictions"]:
            check({"metrics": metrics}, masks / case["dataset"], masks / predictions)
    mot, case = data / "mot", expected(data / "mot")["MOT17"]
    metrics = {key.lower(): case["combined"][key] for key in ("HOTA", "MOTA", "IDF1")}
    check({"metrics": metrics}, mot / case["dataset"], mot / case["tracker"])


def main(folder: Path, data: Path, images: Path) -> None:
    devkit = data / "ILSVRC"
    with programs_in(folder) as programs:
        _score_every_case(programs, data)
        video = data / "submissions" / "vid-model.txt"
        programs.export_frames(devkit, video, _MP4_ONLY_VIDEO, images / "frames")
        print("ok: frames of the mp4", flush=True)
        detections = devkit / "devkit" / "evaluation" / "demo.val.pred.det.txt"
        programs.screenshot(images / "inspect.png", devkit, detections, "--page", "inspect")
        print("ok: the window", flush=True)


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
