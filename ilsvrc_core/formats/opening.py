"""Recognise a dataset's format from the files in its folder or archive, and open it."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from os import PathLike
from pathlib import Path

from ilsvrc_core.datasets.kinds import LOCAL_BOXES, LOCAL_MASKS
from ilsvrc_core.datasets.root import Contents, DatasetFormat, DatasetRoot
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.datasets.split_names import share_listed
from ilsvrc_core.files.archives import on_disk, open_entry
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.splits import is_named_for_training
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.formats import (
    CLASS_FOLDERS,
    FORMATS,
    LABEL_TABLES,
    MASK_FOLDERS,
    UNNAMED_MASKS,
    ListedFormat,
)
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import Progress, report, watching
from ilsvrc_core.support.wording import counted, listed

AnyPath = str | PathLike[str]


_NESTED_FOLDERS = ListedFormat(".class_folders:NESTED_FORMAT", ".*")
_DEEPEST = 4
_MOST_COUNTED_FOLDERS = 200
_SPLIT_FOLDERS = {"train", "val", "test"}
_BULKY = {"Annotations", "Data", "images", "annotations", *_SPLIT_FOLDERS}


def open_devkit(
    path: AnyPath,
    data: AnyPath | Iterable[AnyPath] = (),
    *,
    classes: AnyPath | None = None,
    ignore: int | str | None = None,
    progress: Progress | None = None,
) -> DatasetRoot:
    """Open a dataset's folder, archive or annotation file.

    `data` gives extra folders or archives with images or XML files that are stored elsewhere.
    For segmentation masks, `classes` is a file that lists the classes, and `ignore` is the value
    that is not scored: a number, a class's name, several of them with commas, or "none".

    Example:
        >>> dataset = open_devkit(demo / "coco")
        >>> evaluate(dataset, demo / "submissions/coco-box.json").task
        'coco-box'
    """
    path = as_path(path, "The dataset")
    data_paths = as_data_paths(data)
    with watching(progress):
        report(f"Opening {path.name}")
        top, dataset_format, folder = _recognise(path)
        root = top_folder_of(folder)
        # The chosen folder may be anywhere, so above it only the dataset's own files are searched.
        beside = [root / name for name in ("ImageSets", "Annotations", "Data", "images")]
        beside += [root / name for name in root.files if name.startswith("places365_")]
        roots = [top, *([root] if root.path.startswith(top.path) else beside)]
        extra = [
            open_entry(each, skip_training=not dataset_format.reads_training) for each in data_paths
        ]
        class_list = None if classes is None else on_disk(as_path(classes, "The class list"))
        sources = Sources(roots, extra, class_list, None if ignore is None else str(ignore))
        top_path = Path(root.path) if isinstance(top.store, Disk) and root in roots else path

        def read(dataset_format: DatasetFormat) -> DatasetRoot:
            opened = _root(dataset_format.read(folder, sources), path, data_paths, top_path)
            return replace(opened, found_at=folder)

        if MASK_FOLDERS.is_format(dataset_format) and _has_classes_beside_masks(folder):
            return replace(
                read(CLASS_FOLDERS.load()), open_masks=cache(partial(read, dataset_format))
            )
        opened = read(dataset_format)
        kind = opened.datasets[0].kind
        if kind == LOCAL_BOXES and (of_masks := _format_of(folder, [MASK_FOLDERS])):
            return replace(opened, open_masks=cache(partial(read, of_masks)))
    if kind != LOCAL_MASKS and (classes is not None or ignore is not None):
        raise InspectorError(
            f"--classes and --ignore are for folders of segmentation masks. {path} is another "
            f"kind of dataset ({opened.title}), which defines its own classes."
        )
    return opened


def _has_classes_beside_masks(top: Entry) -> bool:
    """Whether split folders hold class folders, with the masks elsewhere, as in MVTec AD."""
    from ilsvrc_core.formats.class_folders import class_roots
    from ilsvrc_core.formats.mask_folders.layout import mask_sets

    roots, masks = class_roots(top), mask_sets(top)
    inside = (f"{e.folder.path}/".startswith(f"{root.path}/") for root in roots for e in masks)
    return bool(roots and masks) and top not in roots and not any(inside)


def _root(contents: Contents, path: Path, data: tuple[Path, ...], top: Path) -> DatasetRoot:
    versions = sorted(contents.versions, key=lambda each: each.is_last_resort)
    datasets = [*contents.datasets, *(each.dataset for each in versions[:1])]
    if not datasets:
        raise InspectorError(f"The dataset in {path} has a class list, but no images are listed.")
    opened = DatasetRoot(contents.title, path, data, datasets, top, versions, contents.other_splits)
    for dataset in datasets:
        dataset.validation = None if dataset.has_public_gt else opened.with_gt(dataset.kind)
    return opened


def as_path(given: object, what: str) -> Path:
    """Convert an argument to a Path, or raise an InspectorError that calls the argument `what`."""
    if not isinstance(given, str | PathLike):
        raise InspectorError(
            f"{what} must be the path of a file or folder, not of type {type(given).__name__}."
        )
    return Path(given)


def as_data_paths(data: AnyPath | Iterable[AnyPath]) -> tuple[Path, ...]:
    """Convert the argument `data`, which is one path or several, to Paths."""
    several = data if isinstance(data, Iterable) and not isinstance(data, str) else [data]
    return tuple(as_path(each, "Each item of data") for each in several)


def dataset_format_of(path: Path) -> DatasetFormat | None:
    """Return the dataset format of a file, folder or archive or of a shallow subfolder, or None."""
    try:
        _, found = _search(path)
    except InspectorError:
        return None
    return found[0][0] if found else None


def names_images_of(path: Path, other: Path) -> bool:
    """Return whether most images of the dataset at `path` are listed by the dataset at `other`.

    The result is False if `other` has a format that could itself be extra data (`may_be_data`).
    """
    if (dataset_format := dataset_format_of(other)) is None or dataset_format.may_be_data:
        return False
    try:
        names = open_devkit(path).datasets[0].images.names
        sample = names[:: len(names) // 100 + 1]
        return any(share_listed(sample, each) > 0.5 for each in open_devkit(other).datasets)
    except InspectorError:
        return False


def _is_bulky(name: str) -> bool:
    return name in _BULKY or is_named_for_training(name)


def top_folder_of(folder: Entry) -> Entry:
    """Return the dataset's top folder, given the recognised folder, such as its devkit/data."""
    for part in ("data", "devkit"):
        if folder.name == part:
            folder = folder.parent
    return folder


def _format_of(folder: Entry, formats: Sequence[ListedFormat]) -> DatasetFormat | None:
    """Return the first of `formats` that recognises `folder`, which may be a file, or None."""
    names = [*folder.files, *(each.name for each in folder.folders)]
    if folder.is_file:
        # Only the fallback formats can be a single file.
        names, formats = [*names, folder.name], [each for each in formats if each.is_fallback]
    marked = (e.load() for e in formats if any(map(re.compile(e.marker).fullmatch, names)))
    return next((each for each in marked if each.recognise(folder)), None)


def _recognised_folders(
    top: Entry, formats: Sequence[ListedFormat], is_skipped: Callable[[str], bool]
) -> list[tuple[DatasetFormat, Entry]]:
    """Find the datasets whose top folders are nearest to `top`, each with its format."""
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
    depths = [len(top_folder_of(folder).path.split("/")) for _, folder in found]
    return [each for each, depth in zip(found, depths, strict=True) if depth == min(depths)]


def _search(path: Path) -> tuple[Entry, list[tuple[DatasetFormat, Entry]]]:
    """Open a path, and return it with the format and folder of each dataset found in it."""

    def datasets_in(top: Entry, *, is_fallback: bool) -> list[tuple[DatasetFormat, Entry]]:
        formats = [each for each in FORMATS if each.is_fallback == is_fallback]
        return _recognised_folders(top, formats, _is_bulky) or _recognised_folders(
            top, formats, lambda name: name in _SPLIT_FOLDERS
        )

    top = open_entry(path, skip_training=True)
    found = datasets_in(top, is_fallback=False) or datasets_in(top, is_fallback=True)
    if not isinstance(top.store, Disk) and (not found or found[0][0].reads_training):
        top = open_entry(path)
        found = datasets_in(top, is_fallback=True)
    if len(found) != 1 and all(each.read is _NESTED_FOLDERS.load().read for each, _ in found):
        found = _recognised_folders(top, [_NESTED_FOLDERS], _is_bulky) or found
    for last_resort in (LABEL_TABLES, UNNAMED_MASKS):
        found = found or _recognised_folders(top, [last_resort], lambda _: False)
    return top, found


def _recognise(path: Path) -> tuple[Entry, DatasetFormat, Entry]:
    top, found = _search(path)
    paths = sorted(
        {top_folder_of(folder).path.removeprefix(top.path).strip("/") for _, folder in found}
    )
    if len(paths) > 1:
        raise InspectorError(
            f"{top} contains several datasets ({listed(paths)}). Open one of them."
        )
    if not found and top.is_file:
        raise InspectorError(
            f"{top} is not a dataset. A dataset is a folder, an archive, a table of labels, a COCO "
            "annotation file or a data.yaml. Give the dataset first, and then the predictions."
        )
    if not found:
        known = [each.load().description for each in (*FORMATS, LABEL_TABLES)]
        formats = listed(known, most=len(known))
        raise InspectorError(
            f"No dataset was recognised in {top}. {_describe_files(top)} "
            f"Supported formats: {formats}."
        )
    return top, *found[0]


def _describe_files(top: Entry) -> str:
    """Return a sentence that counts the images and possible annotation files below a folder."""
    folders = list(islice(top.walk(depth=_MOST_COUNTED_FOLDERS), _MOST_COUNTED_FOLDERS + 1))
    names = [name.lower() for e in folders[:_MOST_COUNTED_FOLDERS] for name in e.visible_files]
    image_count = sum(map(is_image_file, names))
    images = counted(image_count, "image") if image_count else "no images"
    others = [
        counted(count, noun)
        for suffix, noun in ((".xml", "XML file"), (".json", "JSON file"), (".txt", "text file"))
        if (count := sum(name.endswith(suffix) for name in names))
    ]
    contents = listed([images, *(others or ["no XML, JSON or text files"])])
    if len(folders) > _MOST_COUNTED_FOLDERS:
        return f"Its first {_MOST_COUNTED_FOLDERS} folders have {contents}."
    return f"It has {contents}."
