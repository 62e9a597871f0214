"""A small made-up data set in the official layouts, with submissions, drawn on first use."""

import atexit
import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ilsvrc_core.support.errors import InspectorError, reason

DEMO_VERSION = 2
"""Raise it whenever the generated files change, so that cached copies are not reused."""


@dataclass(frozen=True)
class DemoCase:
    """Something to open. Paths are relative to the demo folder."""

    name: str
    title: str
    shows: str
    dataset_root: str
    prediction_paths: tuple[str, ...]


def _entries(name: str, suffix: str = ".txt") -> tuple[str, ...]:
    return f"submissions/{name}{suffix}", f"submissions/{name}-baseline{suffix}"


CASES: tuple[DemoCase, ...] = (
    DemoCase("det", "Detection", "Boxes, causes and a threshold", "ILSVRC", _entries("det")),
    DemoCase(
        "faulty",
        "Detection, with faults",
        "Findings, and a repair",
        "ILSVRC",
        ("submissions/det-faulty.txt",),
    ),
    DemoCase("cls", "Classification", "Five guesses an image", "ILSVRC", _entries("cls")),
    DemoCase("loc", "Localization", "A box for each guess", "ILSVRC", _entries("loc")),
    DemoCase("vid", "Video detection", "The player and its timeline", "ILSVRC", _entries("vid")),
    DemoCase("track", "Video tracking", "Tracks, lanes and trails", "ILSVRC", _entries("track")),
    DemoCase(
        "parsing",
        "Scene parsing",
        "Label maps and their errors",
        "ADEChallengeData2016",
        _entries("parsing", ".zip"),
    ),
    DemoCase(
        "clips",
        "Scene parsing on video",
        "Label maps at 30 frames a second",
        "parsed-clips",
        _entries("clips", ".zip"),
    ),
    DemoCase(
        "folders",
        "Class folders and logits",
        "No devkit, and an .npz",
        "class-folders",
        _entries("logits", ".npz"),
    ),
    DemoCase("coco-box", "COCO boxes", "The twelve figures", "coco", _entries("coco-box", ".json")),
    DemoCase(
        "coco-mask",
        "COCO instance masks",
        "Extra and missing pixels",
        "coco",
        _entries("coco-mask", ".json"),
    ),
    DemoCase(
        "relation",
        "Video relations",
        "Subject, predicate, object",
        "vidvrd",
        _entries("relation", ".json"),
    ),
)


def write_demo(folder: Path) -> None:
    """Draw the demo's kits and submissions into a folder."""
    # Imported late, so that listing the cases does not load NumPy and Pillow.
    from ilsvrc_core.demo.devkits import write_kits

    try:
        write_kits(folder)
    except OSError as error:
        raise _unwritable(folder, error) from error


def demo_folder() -> Path:
    """The cached demo, which is generated first if it is absent."""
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
    """Whether a devkit is one that the demo has drawn, in this release or another."""
    is_named = re.fullmatch(r"demo-\d+", path.parent.name) is not None
    return is_named and path.name in {case.dataset_root for case in CASES}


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
            # Another instance may have finished first, and its copy is the same.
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
