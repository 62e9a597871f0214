"""What all conversions share: the names of the splits and images, and what is lost."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, GT_INSTANCE_MASKS
from ilsvrc_core.exports.datasets.file_tree import FileTree, safe_name
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.files.images import is_image_file, is_turned
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import without_binary_noise
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, when


class NamedImage(NamedTuple):
    """An image of a converted split."""

    image: int
    name: str
    """A file name without folders, whose stem is unique."""
    file: Entry | None

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        return self.name.rpartition(".")[0]


def named_images(revision: Revision[Dataset], taken: set[str] | None = None) -> list[NamedImage]:
    """Name a split's images. `taken` has the lower-case stems of other splits in the folder."""
    dataset, taken, named = revision.dataset, set() if taken is None else taken, []
    for image in revision.scored_images:
        file = dataset.image_files.files.file(image)
        written = file.name if file else dataset.images.names[image]
        suffix = written[written.rfind(".") :] if is_image_file(written) else ".jpg"
        stem = wanted = safe_name(dataset.images.keys[image])
        number = 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{wanted}_{number}"
        taken.add(stem.casefold())
        named.append(NamedImage(image, stem + suffix, file))
    return named


def add_images(tree: FileTree, folder: str, images: Sequence[NamedImage]) -> None:
    """Plan the files of a split's images in one folder."""
    tree.files |= {f"{folder}/{each.name}": each.file for each in images if each.file}


def require_image_files(images: Sequence[NamedImage], target: str) -> None:
    """Refuse a conversion to a format in which the image files are part of the ground truth."""
    if lacking := [each for each in images if each.file is None]:
        raise InspectorError(
            f"{target} needs every image's file, and {len(lacking):,} of {len(images):,} were not "
            f"found, such as {lacking[0].name}. Add their folder with --data."
        )


def plain_number(number: float) -> int | float:
    """Return a number as files write it: 3 for 3.0, and without the rounding error of sums."""
    number = float(without_binary_noise(np.array(number)))
    return int(number) if number.is_integer() else number


def lost_of_boxes(
    revisions: Sequence[Revision[Dataset]], target: str, protocols: Collection[str], *, turns: bool
) -> Iterator[str]:
    """Say what no conversion of boxes keeps.

    `protocols` are those that `target` is scored by, and `turns` is its `Dataset.follows_exif`.
    """
    datasets = [each.dataset for each in revisions]
    objects: list[Objects] = [each.corrected.load(GT_BOXES) for each in revisions]
    if any(each.has(GT_INSTANCE_MASKS) for each in datasets):
        yield "Only boxes are converted. The objects' masks and polygons are left out."
    if any(each.keypoint_fields for each in datasets):
        yield "Only boxes are converted. The keypoints are left out."
    if any(each.track is not None for each in objects):
        yield f"{target} has no track ids or occlusion flags, so each frame becomes a still image."
    if count := sum(len(each.load(BLACKLIST).image) for each in datasets):
        yield f"{target} has no blacklist, so what that excludes is scored ({count:,} entries)."
    if count := sum(len(each.images) - len(each.scored_images) for each in revisions):
        yield f"{counted(count, 'image')} without usable ground truth will be left out."
    if datasets[0].follows_exif != turns and (count := sum(map(_count_turned, revisions))):
        which = "will" if turns else "may not"
        yield (
            f"{counted(count, 'image')} with an EXIF orientation {which} be turned upright by "
            f"tools that read {target}. The boxes are not turned, so check that they still fit."
        )
    protocol = datasets[0].protocol or datasets[0].form.value.lower()
    yield from when(
        protocol not in protocols,
        [f"The copy has another protocol. For the same rules, choose {protocol} with --protocol."],
    )


def _count_turned(revision: Revision[Dataset]) -> int:
    count = 0
    for done, (_, file) in enumerate(revision.image_files()):
        report("Looking at the images", done / len(revision.images))
        count += is_turned(file)
    return count


def renumbered(dataset: Dataset, ids: Sequence[int]) -> list[str]:
    """Return a note if the classes, in their order, get other numbers than they have."""
    moved = (at for at, id_ in enumerate(ids) if id_ != dataset.classes.ids[at])
    if (at := next(moved, None)) is None:
        return []
    name, before = dataset.classes.names[at], dataset.classes.ids[at]
    return [f"The classes get other numbers. For example, {name} is {ids[at]}, not {before}."]
