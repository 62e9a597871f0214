"""YOLO datasets: images, label files and data.yaml."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES, GT_INSTANCE_MASKS
from ilsvrc_core.exports.datasets.converting import (
    add_images,
    lost_of_boxes,
    named_images,
    renumbered,
    require_image_files,
)
from ilsvrc_core.exports.datasets.file_tree import FileTree, lines_content
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.yolo_labels import (
    as_fractions,
    box_line,
    needs_clipping,
    patched_labels,
)
from ilsvrc_core.exports.datasets.yolo_settings import keep_settings
from ilsvrc_core.files.lists import read_text
from ilsvrc_core.formats.yolo.dataset import YoloDataset
from ilsvrc_core.formats.yolo.listing import ImageGroup, label_file_of, roots_of
from ilsvrc_core.formats.yolo.paths import located
from ilsvrc_core.support.arrays import NONE, in_any
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, when

_LAST_LABELS = re.compile(r"(.*(?:^|/))labels(?=/|$)")
_SPLITS = ("train", "val", "test")


def patch(revisions: Sequence[Revision[YoloDataset]], tree: FileTree) -> None:
    """Plan the splits' images and label files, and the file that describes them."""
    settings = revisions[0].dataset.settings
    tree.start_from(*when(tree.is_whole, [tree.top]), *roots_of(settings))
    paths = {}
    for revision in revisions:
        images = _keep_split(revision, tree)
        paths[revision.dataset.split] = _paths_of_split(revision.dataset, images, tree)
    for split, written in settings.splits.items():
        # A split that is left out must not lead back to the source.
        same = (paths[each] for each in list(paths) if settings.splits[each] == written)
        if split not in paths and not tree.has_all_splits:
            paths[split] = next(same, [f"images/{split}"])
    keep_settings(settings, paths, tree)
    tree.notes += _about_shapes(revisions)


def _folders_of(group: ImageGroup, otherwise: str, tree: FileTree) -> tuple[str, str]:
    """Return the paths in the copy of a group's images and of its labels."""
    images, labels = tree.path_of(group.folder), tree.path_of(group.labels)
    if labels is None or (images is None and not _LAST_LABELS.match(labels)):
        return f"images/{otherwise}", f"labels/{otherwise}"
    return _LAST_LABELS.sub(r"\1images", labels, count=1) if images is None else images, labels


def _keep_split(revision: Revision[YoloDataset], tree: FileTree) -> list[str]:
    """Plan a split's images and label files, and return the images' paths in the copy."""
    dataset, kept, paths, image = revision.dataset, set(revision.images), [], -1
    for number, group in enumerate(dataset.groups, 1):
        otherwise = dataset.split + when(len(dataset.groups) > 1, f"/{number}")
        (images, labels), present = _folders_of(group, otherwise, tree), set(group.labels.files)
        for name in group.names:
            if (image := image + 1) not in kept:
                continue
            paths.append(posixpath.join(images, name))
            tree.files[paths[-1]] = group.folder / name
            file = group.labels / label_file_of(name)
            path = posixpath.join(labels, file.name)
            if changes := revision.box_changes.get(image):
                tree.files[path] = partial(patched_labels, dataset, file, changes)
            elif file.name in present:
                tree.files.setdefault(path, file)
    return paths


def _paths_of_split(dataset: YoloDataset, images: Sequence[str], tree: FileTree) -> list[str]:
    """Return the folders or the list that hold a split in the copy, and plan the list."""
    roots = roots_of(dataset.settings)
    places = [located(written, roots) for written in dataset.settings.splits[dataset.split]]
    if not (lists := [each for each in places if each and each.is_file]):
        paths = [each and tree.path_of(each) for each in places]
        folders = dict.fromkeys(map(posixpath.dirname, images)) if None in paths else paths
        return [each or "." for each in folders]
    path = (len(places) == 1 and tree.path_of(lists[0])) or f"{dataset.split}_images.txt"
    # Ultralytics takes a line that starts with ./ as relative to the list.
    start = posixpath.dirname(path) or "."
    lines = [f"./{posixpath.relpath(each, start)}" for each in images]
    is_same = set(read_text(lists[0]).split("\n")) - {""} == set(lines)
    tree.files[path] = lists[0] if is_same else lines_content(lines)
    return [path]


def _about_shapes(revisions: Sequence[Revision[YoloDataset]]) -> Iterator[str]:
    stretched = added = clipped = 0
    for revision in revisions:
        dataset, changes = revision.dataset, revision.box_changes.values()
        for change in (e for each in changes for e in each if e.box and e.label != NONE):
            assert change.box is not None
            is_polygon = dataset.has(GT_INSTANCE_MASKS)
            stretched += is_polygon and change.row != NONE
            added += is_polygon and change.row == NONE
            sides = as_fractions(change.box, dataset.sizes[change.image])
            clipped += needs_clipping(sides, is_polygon=is_polygon)
    for count, note in (
        (stretched, "The polygon of a redrawn box is stretched to fill the new box"),
        (added, "An added box gets its rectangle as its polygon"),
        (clipped, _CLIPPED),
    ):
        yield from when(count, [f"{note} ({counted(count, 'box', 'boxes')})."])


_CLIPPED = "A box that YOLO's range of 0 to 1 cannot hold is clipped to its image"


def convert(revisions: Sequence[Revision[Dataset]], tree: FileTree) -> None:
    """Plan images/SPLIT, labels/SPLIT and data.yaml."""
    by_split = {each.dataset.split: each for each in revisions if each.dataset.split in _SPLITS}
    for revision in (each for each in revisions if each.dataset.split not in _SPLITS):
        own = revision.dataset.split
        split = "train" if own.startswith("train") else "val"
        fate = (
            f"becomes {split}"
            if by_split.setdefault(split, revision) is revision
            else "is left out"
        )
        tree.notes.append(f"YOLO has no split {own}, so it {fate}.")
    for split in (each for each in ("train", "val") if each not in by_split):
        tree.notes.append(
            f"The copy has no {split} split. Set its path in data.yaml before you train."
        )
    counts = [_convert_split(revision, split, tree) for split, revision in by_split.items()]
    dataset = revisions[0].dataset
    names = [json.dumps(name, ensure_ascii=False) for name in dataset.classes.names]
    # Ultralytics insists on both of these keys.
    splits = dict.fromkeys(["train", "val", *by_split])
    tree.files["data.yaml"] = lines_content(
        [
            *(f"{split}: images/{split}" for split in splits),
            "names:",
            *(f"  {number}: {name}" for number, name in enumerate(names)),
        ]
    )
    notes = (
        "YOLO has no crowds or difficult objects, so they are left out. A prediction of one will "
        "be a false positive",
        _CLIPPED,
        "YOLO counts identical boxes of a class once",
    )
    for note, count in zip(notes, map(sum, zip(*counts, strict=True)), strict=True):
        tree.notes += when(count, [f"{note} ({counted(count, 'object')})."])
    tree.notes += renumbered(dataset, range(len(names)))
    tree.notes += lost_of_boxes(list(by_split.values()), "YOLO", ["ultralytics"], turns=True)


def _convert_split(revision: Revision[Dataset], split: str, tree: FileTree) -> tuple[int, int, int]:
    """Plan one split. Return how many objects are left out, are clipped and are repeated."""
    images, gt = named_images(revision), revision.corrected.load(GT_BOXES)
    require_image_files(images, "YOLO")
    add_images(tree, f"images/{split}", images)
    sizes, clipped, repeated = revision.dataset.sizes, 0, 0
    if not sizes[revision.scored_images].all():
        sizes = sizes + revision.dataset.image_files.sizes(in_any(sizes == 0)) * (sizes == 0)
    for done, each in enumerate(images):
        report("Converting boxes", done / len(images))
        rows = [row for row in gt.rows_of(each.image) if not gt.is_optional[row]]
        boxes = [as_fractions(gt.boxes.corners(row), sizes[each.image].clip(1)) for row in rows]
        lines = list(map(box_line, gt.label[rows].tolist(), boxes))
        clipped += sum(map(needs_clipping, boxes))
        repeated += len(lines) - len(set(lines))
        tree.files[f"labels/{split}/{each.stem}.txt"] = lines_content(lines)
    return int(gt.is_optional.sum()), clipped, repeated
