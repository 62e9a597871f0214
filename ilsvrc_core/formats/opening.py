"""Recognising a devkit by what it holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path

from ilsvrc_core.datasets.root import DatasetFormat, DatasetRoot
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.archives import open_entry
from ilsvrc_core.files.splits import is_named_for_training
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.formats import FORMATS, ListedFormat
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import Progress, report, watching
from ilsvrc_core.support.wording import listed

AnyPath = str | PathLike[str]


_NESTED_FOLDERS = ListedFormat(".class_folders:NESTED_FORMAT", ".*")
_DEEPEST = 4
_SPLIT_FOLDERS = {"train", "val", "test"}
_BULKY = {"Annotations", "Data", "images", "annotations", *_SPLIT_FOLDERS}


def open_devkit(
    path: AnyPath, data: AnyPath | Iterable[AnyPath] = (), *, progress: Progress | None = None
) -> DatasetRoot:
    """Open a devkit's folder or archive. `data` holds images or XML that are kept apart."""
    path = as_path(path, "The dataset")
    several = data if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    data_paths = tuple(as_path(each, "Each item of data") for each in several)
    with watching(progress):
        report(f"Opening {path.name}")
        top, layout, folder = _recognise(path)
        root = _root_of(folder)
        # Above the chosen folder only the kit's own parts are searched: it may be anywhere.
        beside = [root / name for name in ("ImageSets", "Annotations", "Data", "images")]
        beside += [root / name for name in root.files if name.startswith("places365_")]
        kit = [top, *([root] if root.path.startswith(top.path) else beside)]
        apart = [open_entry(each, skip_training=not layout.reads_training) for each in data_paths]
        contents = layout.read(folder, Sources(kit, apart))
        versions = sorted(contents.versions, key=lambda each: each.is_last_resort)
        datasets = [*contents.datasets, *(each.dataset for each in versions[:1])]

    if not datasets:
        raise InspectorError(f"{path} has the class names of a devkit, but lists no images.")
    own = Path(root.path) if isinstance(top.store, Disk) and root in kit else path
    opened = DatasetRoot(
        contents.title, path, data_paths, datasets, own, versions, contents.other_splits
    )
    for dataset in datasets:
        dataset.validation = None if dataset.has_public_gt else opened.with_gt(dataset.kind)
    return opened


def as_path(given: object, what: str) -> Path:
    """A path that a caller gave. Anything else raises InspectorError."""
    if not isinstance(given, str | PathLike):
        raise InspectorError(
            f"{what} must be the path of a file or folder, and not of type {type(given).__name__}."
        )
    return Path(given)


def dataset_format_of(path: Path) -> DatasetFormat | None:
    """The layout that recognises this file, folder or archive, or a folder not far inside it."""
    try:
        _, found = _search(path)
    except InspectorError:
        return None
    return found[0][0] if found else None


def names_images_of(path: Path, kit: Path) -> bool:
    """Whether the set at `path` is mostly of images that a kit of another layout lists."""
    if (layout := dataset_format_of(kit)) is None or layout.may_be_data:
        return False
    try:
        own = open_devkit(path).datasets[0].images.names
        names = own[:: len(own) // 100 + 1]
        return any(share_listed(names, each) > 0.5 for each in open_devkit(kit).datasets)
    except InspectorError:
        return False


def _is_bulky(name: str) -> bool:
    return name in _BULKY or is_named_for_training(name)


def _root_of(folder: Entry) -> Entry:
    """The kit's top folder, given the one that was recognised, such as its devkit/data."""
    for part in ("data", "devkit"):
        if folder.name == part:
            folder = folder.parent
    return folder


def _format_of(folder: Entry, formats: Sequence[ListedFormat]) -> DatasetFormat | None:
    """The first of these formats that recognises this very folder or file."""
    is_file = bool(folder.path) and folder.is_file
    names = [*folder.files, *(each.name for each in folder.folders)]
    # Only the fallback formats can be a single file.
    formats = [each for each in formats if each.is_fallback or not is_file]
    names += [folder.name] * is_file
    marked = (e.load() for e in formats if any(map(re.compile(e.marker).fullmatch, names)))
    return next((each for each in marked if each.recognise(folder)), None)


def _recognised_folders(
    top: Entry, formats: Sequence[ListedFormat], is_skipped: Callable[[str], bool]
) -> list[tuple[DatasetFormat, Entry]]:
    """The shallowest kits, by their roots' depth."""
    level, found = [top], []
    for _ in range(_DEEPEST + 1):
        report(f"Opening {top.name}")
        below = []
        for folder in level:
            if fitting := _format_of(folder, formats):
                found.append((fitting, folder))
            else:
                below += [child for child in folder.folders if not is_skipped(child.name)]
        level = below[:2000]
    depths = [len(_root_of(folder).path.split("/")) for _, folder in found]
    return [each for each, depth in zip(found, depths, strict=True) if depth == min(depths)]


def _search(path: Path) -> tuple[Entry, list[tuple[DatasetFormat, Entry]]]:
    """The top of a path, and the kits in it."""

    def kits_in(top: Entry, *, is_fallback: bool) -> list[tuple[DatasetFormat, Entry]]:
        formats = [each for each in FORMATS if each.is_fallback == is_fallback]
        return _recognised_folders(top, formats, _is_bulky) or _recognised_folders(
            top, formats, lambda name: name in _SPLIT_FOLDERS
        )

    top = open_entry(path, skip_training=True)
    found = kits_in(top, is_fallback=False) or kits_in(top, is_fallback=True)
    if not isinstance(top.store, Disk) and (not found or found[0][0].reads_training):
        top = open_entry(path)
        found = kits_in(top, is_fallback=True)
    if len(found) != 1 and all(each.read is _NESTED_FOLDERS.load().read for each, _ in found):
        found = _recognised_folders(top, [_NESTED_FOLDERS], _is_bulky) or found
    return top, found


def _recognise(path: Path) -> tuple[Entry, DatasetFormat, Entry]:
    top, found = _search(path)
    roots = sorted({_root_of(folder).path.removeprefix(top.path).strip("/") for _, folder in found})
    if len(roots) > 1:
        raise InspectorError(f"{top} holds several devkits ({listed(roots)}). Choose one of them.")
    if not found and top.path and top.is_file:
        raise InspectorError(
            f"{top} is not a devkit, which is a folder, an archive or a COCO annotation file, "
            "and comes before the submission."
        )
    if not found:
        heuristics = listed([each.load().sign for each in FORMATS], "or", len(FORMATS))
        raise InspectorError(f"{top} is not a devkit: it holds none of {heuristics}.")
    return top, *found[0]
