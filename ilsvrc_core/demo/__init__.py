"""Small synthetic datasets in the official layouts, with predictions, generated on first use."""

import atexit
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ilsvrc_core.support.errors import InspectorError, reason

DEMO_VERSION = 2
"""Increase this whenever the generated files change, so that cached copies are not reused."""


@dataclass(frozen=True)
class DemoCase:
    """A demo dataset and the predictions to open with it. Paths are relative to the demo folder."""

    name: str
    title: str
    shows: str
    """A short description, shown beside the title in the menu of demos."""
    dataset_root: str
    prediction_paths: tuple[str, ...]


def _both_runs(name: str, suffix: str = ".txt") -> tuple[str, ...]:
    return f"submissions/{name}{suffix}", f"submissions/{name}-baseline{suffix}"


CASES: tuple[DemoCase, ...] = (
    DemoCase("det", "Detection", "Boxes, error types, thresholds", "ILSVRC", _both_runs("det")),
    DemoCase(
        "faulty",
        "Detection, faulty file",
        "Findings and how to fix them",
        "ILSVRC",
        ("submissions/det-faulty.txt",),
    ),
    DemoCase("cls", "Classification", "Top-5 labels for each image", "ILSVRC", _both_runs("cls")),
    DemoCase("loc", "Localization", "A box for each predicted label", "ILSVRC", _both_runs("loc")),
    DemoCase("vid", "Video detection", "The player and its timeline", "ILSVRC", _both_runs("vid")),
    DemoCase(
        "track",
        "Video tracking",
        "Tracks and their errors over time",
        "ILSVRC",
        _both_runs("track"),
    ),
    DemoCase(
        "parsing",
        "Scene parsing",
        "Segmentation masks and errors",
        "ADEChallengeData2016",
        _both_runs("parsing", ".zip"),
    ),
    DemoCase(
        "clips",
        "Scene parsing on video",
        "A mask for every frame",
        "parsed-clips",
        _both_runs("clips", ".zip"),
    ),
    DemoCase(
        "folders",
        "Class folders and logits",
        "ImageFolder with an .npz file",
        "class-folders",
        _both_runs("logits", ".npz"),
    ),
    DemoCase(
        "coco-box", "COCO boxes", "The 12 COCO metrics", "coco", _both_runs("coco-box", ".json")
    ),
    DemoCase(
        "coco-mask",
        "COCO instance masks",
        "Extra and missing pixels",
        "coco",
        _both_runs("coco-mask", ".json"),
    ),
    DemoCase(
        "relation",
        "Video relations",
        "Subject, predicate, object",
        "vidvrd",
        _both_runs("relation", ".json"),
    ),
)


def write_demo(folder: Path) -> None:
    """Generate the demo's datasets and prediction files in a folder."""
    # Imported late, so that listing the cases does not load NumPy and Pillow.
    from ilsvrc_core.demo.devkits import write_datasets

    try:
        write_datasets(folder)
    except OSError as error:
        raise _unwritable(folder, error) from error


def demo_folder() -> Path:
    """Return the folder of the cached demo, generating the demo first if it is absent."""
    from ilsvrc_core.support.cache import cache_folder

    try:
        return _demo_in(cache_folder())
    except OSError:
        pass
    try:
        return _demo_in(_temporary_cache())
    except OSError as error:
        raise _unwritable("a temporary folder", error) from error


def is_in_demo(path: Path) -> bool:
    """Whether a dataset root or a file of predictions is the demo's, of this release or another."""
    own = {e for case in CASES for e in (case.dataset_root, *case.prediction_paths)}
    return any(
        re.fullmatch(r"demo-\d+", folder.name) and path.relative_to(folder).as_posix() in own
        for folder in path.parents
    )


def _demo_in(parent: Path) -> Path:
    folder = parent / f"demo-{DEMO_VERSION}"
    if folder.is_dir():
        return folder
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".demo-", dir=parent) as scratch:
        draft = Path(scratch, folder.name)
        write_demo(draft)
        try:
            draft.rename(folder)
        except OSError:
            # Another instance may have finished first, and its copy is identical.
            if not folder.is_dir():
                raise
    return folder


@cache
def _temporary_cache() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="ilsvrc-inspector-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _unwritable(place: Path | str, error: OSError) -> InspectorError:
    return InspectorError(f"Cannot write the demo to {place}: {reason(error)}.")
