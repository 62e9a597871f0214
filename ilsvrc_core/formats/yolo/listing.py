"""Lists the images of a YOLO split, each with its folder of labels."""

from collections.abc import Iterator
from typing import NamedTuple

from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.lists import read_text
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.yolo.paths import (
    exists,
    joined,
    label_folder_of,
    located,
    places_for,
)
from ilsvrc_core.formats.yolo.settings import Settings


class ImageGroup(NamedTuple):
    """Some images of one folder, and the folder that has their label files."""

    folder: Entry
    names: list[str]
    labels: Entry


class SplitImages(NamedTuple):
    """The images of a split that were found."""

    groups: list[ImageGroup]
    faults: list[str]
    """A phrase for each line of a list whose image was not found."""


def label_file_of(image_name: str) -> str:
    """Return the name of an image's label file."""
    return image_name[: image_name.rfind(".")] + ".txt"


def has_labels(groups: list[ImageGroup]) -> bool:
    """Whether any of the images has a label file."""
    return any(not set(e.labels.files).isdisjoint(map(label_file_of, e.names)) for e in groups)


def roots_of(settings: Settings) -> list[Entry]:
    """Return the folders that a split's path may start from. A stale `path` is left out."""
    home, path = settings.home, settings.path
    bases = [home, home.parent, home.parent / "datasets", home / "datasets"] if path else []
    return [*filter(exists, (joined(base, path) for base in bases)), home]


def is_present(settings: Settings, split: str, sources: Sources) -> bool:
    """Whether anything of a split is there. Datasets are often copied without some of theirs."""
    roots = roots_of(settings)
    return any(
        located(written, roots) or (sources.data and _lone_labels(written, roots))
        for written in settings.splits[split]
    )


def list_split(settings: Settings, split: str, sources: Sources) -> SplitImages:
    """List a split's images, sorted by folder and name."""
    roots, faults = roots_of(settings), list[str]()
    found: dict[Entry, ImageGroup] = {}
    for written in settings.splits[split]:
        if (place := located(written, roots)) is None:
            groups = list(_in_extra_data(written, roots, sources))
        elif place.is_file:
            groups = list(_in_list_file(place, roots, faults))
        else:
            groups = [ImageGroup(e, _images_in(e), label_folder_of(e)) for e in place.walk()]
        if not groups and not faults:
            faults.append(f"{settings.file.name}: {written} was not found")
        for folder, names, labels in groups:
            names = list({*found[folder].names, *names}) if folder in found else names
            found[folder] = ImageGroup(folder, sorted(names), labels)
    groups = sorted(found.values(), key=lambda each: each.folder.path)
    return SplitImages([each for each in groups if each.names], faults)


def _images_in(folder: Entry) -> list[str]:
    return list(filter(is_image_file, folder.visible_files))


def _in_list_file(file: Entry, roots: list[Entry], faults: list[str]) -> Iterator[ImageGroup]:
    lines_by_folder: dict[str, dict[str, int]] = {}
    for number, line in enumerate(read_text(file).splitlines(), 1):
        folder, _, name = line.strip().strip('"').replace("\\", "/").rpartition("/")
        if is_image_file(name):
            lines_by_folder.setdefault(folder, {})[name] = number
    bases = [file.parent, *roots]
    for written, lines in lines_by_folder.items():
        places = [*places_for(written or ".", bases), file.parent]
        place = next((e for e in places if not lines.keys().isdisjoint(e.files)), file.parent)
        present = lines.keys() & set(place.files)
        yield ImageGroup(place, list(present), label_folder_of(place))
        missing = ((name, number) for name, number in lines.items() if name not in present)
        faults += [f"{file.name}, line {at}: {name} was not found" for name, at in missing]


def _lone_labels(written: str, roots: list[Entry]) -> Entry | None:
    """Return the labels of a folder of images that is not there, or None."""
    return next((e for e in map(label_folder_of, places_for(written, roots)) if e.files), None)


def _in_extra_data(written: str, roots: list[Entry], sources: Sources) -> Iterator[ImageGroup]:
    """Yield the folder of extra data that has most of the labelled images, if there is one."""
    if (labels := _lone_labels(written, roots)) is None:
        return
    files = set(labels.files)
    groups = [ImageGroup(e, _images_in(e), labels) for top in sources.data for e in top.walk()]
    counts = [len(files.intersection(map(label_file_of, each.names))) for each in groups]
    if any(counts):
        yield groups[counts.index(max(counts))]
