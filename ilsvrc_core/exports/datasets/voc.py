"""Pascal VOC datasets."""

import posixpath
from collections.abc import Sequence
from functools import partial

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.exports.datasets.converting import (
    NamedImage,
    add_images,
    lost_of_boxes,
    named_images,
    renumbered,
)
from ilsvrc_core.exports.datasets.file_tree import FileTree, lines_content, safe_name
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.voc_xml import new_file, new_object, patched_file
from ilsvrc_core.formats.voc import VocDataset
from ilsvrc_core.support.wording import counted, when

_CLASS_LIST = "classes.txt"


def patch(revisions: Sequence[Revision[VocDataset]], tree: FileTree) -> None:
    """Plan the splits' XML files, images and lists."""
    tree.start_from(tree.top)
    for revision in revisions:
        dataset = revision.dataset
        for image in revision.images:
            if file := dataset.xml_files.file(image):
                path = tree.keep(file, file.name)
                if changes := revision.box_changes.get(image):
                    tree.files[path] = partial(patched_file, dataset, file, changes)
        home = tree.path_of(dataset.home) or ""
        for _, file in revision.image_files():
            tree.keep(file, posixpath.join(home, "JPEGImages", file.name))
        if dataset.list_file:
            path = tree.keep(dataset.list_file, dataset.list_file.name)
            if revision.kept is not None:
                names = dataset.images.names
                tree.files[path] = lines_content([names[each] for each in revision.images])
    first = revisions[0].dataset
    if _CLASS_LIST not in tree.files and (not tree.is_whole or any(map(_loses_class, revisions))):
        # Without a list the classes are those that occur, so their numbers could shift.
        tree.files[_CLASS_LIST] = lines_content(first.classes.keys)
    if first.protocol == "voc07":
        tree.move_into("VOC2007")
        tree.notes.append(
            "The copy lies in a folder VOC2007, whose name selects that year's rules."
        )


def _loses_class(revision: Revision[Dataset]) -> bool:
    if not revision.box_changes:
        return False
    before, after = (e.load(GT_BOXES).label for e in (revision.dataset, revision.corrected))
    return bool(len(np.setdiff1d(before, after)))


def convert(revisions: Sequence[Revision[Dataset]], tree: FileTree) -> None:
    """Plan Annotations, JPEGImages, a list for each split in ImageSets/Main, and the classes."""
    taken: set[str] = set()
    for revision in revisions:
        images, split = named_images(revision, taken), safe_name(revision.dataset.split)
        add_images(tree, "JPEGImages", images)
        gt = revision.corrected.load(GT_BOXES)
        for each in images:
            tree.files[f"Annotations/{each.stem}.xml"] = partial(
                _xml_of, revision.dataset, gt, each
            )
        tree.files[f"ImageSets/Main/{split}.txt"] = lines_content([each.stem for each in images])
    dataset = revisions[0].dataset
    tree.files[_CLASS_LIST] = lines_content(dataset.classes.names)
    count = sum(int(each.corrected.load(GT_BOXES).is_crowd.sum()) for each in revisions)
    lost = (
        "Pascal VOC has no crowds. They are marked as difficult, so they still need not be found "
        f"({counted(count, 'object')})."
    )
    tree.notes += [*when(count, [lost]), *renumbered(dataset, range(1, len(dataset.classes) + 1))]
    tree.notes += lost_of_boxes(revisions, "Pascal VOC", ["voc12"], turns=True)


def _xml_of(dataset: Dataset, gt: Objects, named: NamedImage) -> bytes:
    objects = [
        new_object(
            dataset.classes.names[gt.label[row]],
            gt.boxes.corners(row),
            VocDataset.first_pixel,
            difficult=int(gt.is_optional[row]),
            truncated=0,
        )
        for row in gt.rows_of(named.image)
    ]
    return new_file(named.name, dataset.sizes[named.image].tolist(), objects)
