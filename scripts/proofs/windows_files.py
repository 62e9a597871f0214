"""Usage: python -m scripts.proofs.windows_files

Tries the core on what Windows does differently with files. It writes to the root of drive C.
"""

import os
import shutil
import threading
from pathlib import Path

from ilsvrc_core import evaluate
from ilsvrc_core.demo import demo_folder
from ilsvrc_core.workflows.review import Note, Notebook, Subject
from scripts.proofs.programs import require

_ROOT = Path("C:/")


def _replacing_an_open_archive(demo: Path) -> None:
    archive, later = _ROOT / "masks.zip", _ROOT / "later.zip"
    shutil.copy(demo / "submissions/parsing.zip", archive)
    shutil.copy(demo / "submissions/parsing-baseline.zip", later)
    first = evaluate(demo / "ADEChallengeData2016", archive)
    first.result.scene(0)
    later.replace(archive)
    require(
        evaluate(first.dataset_root, archive).metrics != first.metrics, "the old archive was scored"
    )


def _a_file_in_the_root_of_a_drive(demo: Path) -> None:
    gt = Path(shutil.copy(next(demo.glob("coco/annotations/*.json")), _ROOT))
    # "C:" alone would now mean this folder.
    os.chdir(_ROOT / "windows")
    require(evaluate(gt, demo / "submissions/coco-box.json").metrics, "the file has no score")


def _reading_notes_while_they_are_saved(demo: Path) -> None:
    dataset = evaluate(demo / "ILSVRC", demo / "submissions/det.txt").dataset
    os.environ["ILSVRC_INSPECTOR_HOME"] = str(_ROOT / "home")
    is_done = threading.Event()

    def read() -> None:
        while not is_done.wait(0.001):
            Notebook().notes(dataset)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    for image in range(40):
        Notebook().save(Note(Subject.of(dataset, image), "ambiguous"))
    require(reader.is_alive(), "reading failed")
    is_done.set()
    require(len(Notebook().notes(dataset)) == 40, "notes were lost")


if __name__ == "__main__":
    for check in (
        _replacing_an_open_archive,
        _a_file_in_the_root_of_a_drive,
        _reading_notes_while_they_are_saved,
    ):
        check(demo_folder())
        print(f"ok: {check.__name__.replace('_', ' ').strip()}", flush=True)
