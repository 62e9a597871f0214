"""Usage: python -m scripts.proofs.real_data FOLDER DATA PICTURES

Holds the programs in FOLDER to the official scores in DATA/expected.json, and saves an mp4's
frames and screenshots in PICTURES.
"""

import json
import sys
from pathlib import Path

from scripts.proofs.programs import Programs, programs_in, require

_MP4_ONLY_SNIPPET = "ILSVRC2015_val_00013002"
_TOLERANCE = 1e-9


def _score_every_case(programs: Programs, data: Path) -> None:
    for case in json.loads((data / "expected.json").read_bytes()):
        answer = programs.json("score", data / case["devkit"], data / case["submission"])
        for name, official in case["metrics"].items():
            found = answer["metrics"][name]
            require(abs(found - official) < _TOLERANCE, f"{name} is {found}, not {official}")
        name, value = next(iter(answer["metrics"].items()))
        print(f"ok: {case['task']} {name} {value:.6f} {case['submission']}", flush=True)


def main(folder: Path, data: Path, pictures: Path) -> None:
    devkit = data / "ILSVRC"
    with programs_in(folder) as programs:
        _score_every_case(programs, data)
        video = data / "submissions" / "vid-model.txt"
        programs.export_frames(devkit, video, _MP4_ONLY_SNIPPET, pictures / "frames")
        print("ok: frames of the mp4", flush=True)
        detections = devkit / "devkit" / "evaluation" / "demo.val.pred.det.txt"
        programs.screenshot(pictures / "inspect.png", devkit, detections, "--page", "inspect")
        print("ok: the window", flush=True)


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
