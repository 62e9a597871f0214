"""The root folder of torchvision's ImageNet: the packed 2012 devkit and the validation images."""

import re
from dataclasses import replace
from pathlib import Path

from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.archives import open_entry
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.formats import ILSVRC_CLASS_LISTS, PACKED_DEVKIT
from ilsvrc_core.formats.ilsvrc import devkit as ilsvrc
from ilsvrc_core.support.errors import InspectorError

_PACKED_IMAGES = "ILSVRC2012_img_val.tar"


def _packed_devkits(folder: Entry) -> list[str]:
    """List a folder's devkit archives, those for classification (t12) first.

    The folder must be on disk, because an archive inside another cannot be read in place.
    """
    if not isinstance(folder.store, Disk):
        return []
    names = filter(re.compile(PACKED_DEVKIT).fullmatch, folder.files)
    return sorted(names, key=lambda name: ("t12" not in name, name))


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    packed = open_entry(Path((folder / _packed_devkits(folder)[0]).path), skip_training=True)
    is_class_list = re.compile(ILSVRC_CLASS_LISTS).fullmatch
    inner = next((e for e in packed.walk() if any(map(is_class_list, e.files))), None)
    if inner is None:
        raise InspectorError(f"{packed} does not contain a class list, such as data/meta.mat.")
    roots = [*sources.roots, packed]
    if _PACKED_IMAGES in folder.files and not (folder / "val").folders:
        roots.append(open_entry(Path((folder / _PACKED_IMAGES).path)))
    return ilsvrc.FORMAT.read(inner, replace(sources, roots=roots))


FORMAT = DatasetFormat(
    "torchvision ImageNet (ILSVRC2012_devkit_t12.tar.gz)",
    _read_contents,
    lambda folder: bool(_packed_devkits(folder)),
)
