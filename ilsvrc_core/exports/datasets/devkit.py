"""ILSVRC devkits, with their XML files and their file of labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.datasets.gt_edits import GroundTruthEdit
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS
from ilsvrc_core.exports.datasets.file_tree import FileTree, image_path, lines_content
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.voc_xml import patched_file
from ilsvrc_core.formats.ilsvrc.devkit import IlsvrcDataset
from ilsvrc_core.formats.opening import top_folder_of
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError


def patch(revisions: Sequence[Revision[IlsvrcDataset]], tree: FileTree) -> None:
    """Plan the devkit's own folder, and each split's list, XML files and images."""
    first = revisions[0].dataset
    tree.bases = [top_folder_of(first.folder)]
    tree.keep_folder(first.folder)
    for root in first.sources.roots if tree.is_whole else ():
        tree.keep_folder(root)
    for revision in revisions:
        _keep_split(revision, tree)
        if revision.new_labels:
            _patch_labels(revision, tree)
        if (with_boxes := _with_boxes_relabelled(revision)).box_changes:
            _patch_boxes(with_boxes, tree)


def _keep_split(revision: Revision[IlsvrcDataset], tree: FileTree) -> None:
    dataset = revision.dataset
    kind, split = dataset.kind.key, dataset.split
    for file in filter(None, (dataset.list_file, dataset.video_list)):
        tree.keep(file, f"ImageSets/{kind}/{file.name}")
    for folder, index in (
        ("Annotations", dataset.annotation_files),
        ("Data", dataset.image_files.files),
    ):
        for image, file in zip(*index.in_reading_order(index.present), strict=True):
            tree.keep(file, f"{folder}/{kind}/{split}/{image_path(dataset, image, file)}")
    for file in dataset.image_files.videos.values():
        tree.keep(file, f"Data/{kind}/snippets/{split}/{file.name}")


def _patch_labels(revision: Revision[IlsvrcDataset], tree: FileTree) -> None:
    dataset = revision.dataset
    if dataset.split != "val":
        # The other splits have their labels only in the XML files.
        return
    ids = dataset.classes.ids[revision.corrected.load(GT_LABELS)]
    file = dataset.gt_file("ground_truth.txt")
    path = tree.path_of(file or dataset.folder / "ILSVRC2015_clsloc_validation_ground_truth.txt")
    assert path is not None
    tree.files[path] = lines_content(list(map(str, ids[np.argsort(dataset.images.indices)])))


def _with_boxes_relabelled(revision: Revision[IlsvrcDataset]) -> Revision[IlsvrcDataset]:
    """Give all boxes of an image its corrected label, if there are XML files to change."""
    dataset = revision.dataset
    if not revision.new_labels or not dataset.annotation_files.present.all():
        return revision
    gt = dataset.load(GT_BOXES)
    relabelled = [
        GroundTruthEdit(image, int(gt.label[row]), gt.boxes.corners(row), label, None)
        for image, label in revision.new_labels.items()
        for row in gt.rows_of(image)
    ]
    own = [
        each._replace(label=revision.new_labels.get(each.image, each.label))
        if each.label != NONE
        else each
        for each in revision.edits
    ]
    return replace(revision, edits=[*relabelled, *own])


def _patch_boxes(revision: Revision[IlsvrcDataset], tree: FileTree) -> None:
    dataset, files = revision.dataset, revision.dataset.annotation_files
    if not files.present.all():
        raise InspectorError(
            f"The corrected boxes belong in XML files, and only {files.present.sum():,} of "
            f"{len(files.present):,} were found. Add them with --data, or use --to coco."
        )
    tracks = dataset.annotations.boxes.track
    next_track = NONE if tracks is None else int(tracks.max(initial=0)) + 1
    for image, changes in revision.box_changes.items():
        file = files.file(image)
        assert file is not None
        place = f"Annotations/{dataset.kind.key}/{dataset.split}/{image_path(dataset, image, file)}"
        tree.files[tree.keep(file, place)] = partial(
            patched_file, dataset, file, changes, next_track
        )
        next_track += 0 if tracks is None else sum(each.row == NONE for each in changes)
    if dataset.box_cache:
        del tree.files[tree.keep(dataset.box_cache, dataset.box_cache.name)]
        tree.notes.append(
            f"{dataset.box_cache.name} is left out, since it holds the old boxes. The official "
            "evaluator makes it again from the XML files."
        )
