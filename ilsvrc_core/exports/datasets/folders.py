"""Datasets with a folder of images for each class."""

import posixpath
from collections.abc import Sequence

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import FOLDER_NAMES, GT_BOXES, GT_LABELS
from ilsvrc_core.exports.datasets.converting import named_images, renumbered, require_image_files
from ilsvrc_core.exports.datasets.file_tree import FileTree, lines_content, safe_name
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.formats.class_folders import FolderDataset
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, listed, when


def patch(revisions: Sequence[Revision[FolderDataset]], tree: FileTree) -> None:
    """Plan the images, with each relabelled one in the folder of its new class."""
    tree.start_from(tree.top)
    for name in (each for each in tree.top.visible_files if each.endswith(".txt")):
        tree.keep(tree.top / name, name)
    for revision in revisions:
        dataset, root = revision.dataset, tree.path_of(revision.dataset.root) or ""
        paths = {image: tree.keep(file, file.name) for image, file in revision.image_files()}
        folders = [posixpath.join(root, name) for name in dataset.load(FOLDER_NAMES)]
        moving = {image: tree.files.pop(paths[image]) for image in revision.new_labels}
        renamed = []
        for image, label in revision.new_labels.items():
            wanted = f"{folders[label]}/{dataset.images.names[image].partition('/')[2]}"
            paths[image] = tree.free_path(wanted)
            tree.files[paths[image]] = moving[image]
            renamed += when(paths[image] != wanted, [paths[image]])
        # A class that only the training split has needs no folder here.
        present = {posixpath.join(root, each.name) for each in dataset.root.folders}
        _keep_classes(
            revision, [e if e in present or not tree.is_whole else "" for e in folders], tree
        )
        if renamed:
            tree.notes.append(
                f"Where its name is taken, an image is renamed: {listed(renamed)}. Earlier "
                "predictions have its old name, so make them again."
            )
        if moving:
            _list_old_order(dataset.split, list(paths.values()), root, tree)


def _list_old_order(split: str, paths: Sequence[str], root: str, tree: FileTree) -> None:
    name = f"{split}_old_order.txt"
    tree.files[name] = lines_content([each.removeprefix(root).lstrip("/") for each in paths])
    tree.notes.append(
        "Moving images changes their order. To score earlier predictions that have a row for each "
        f"image but no names, use --names {name} from the copy."
    )


def _keep_classes(revision: Revision[Dataset], folders: Sequence[str], tree: FileTree) -> None:
    """Keep the folders of classes without images, so that no class changes its number."""
    labels = set(revision.corrected.load(GT_LABELS)[revision.images].tolist())
    if empty := [each for at, each in enumerate(folders) if each and at not in labels]:
        tree.empty_folders += empty
        tree.notes.append(
            f"The folder of a class without images stays, to keep the classes' numbers "
            f"({counted(len(empty), 'folder')}). ImageFolder needs allow_empty=True for that."
        )


def convert(revisions: Sequence[Revision[Dataset]], tree: FileTree) -> None:
    """Plan SPLIT/CLASS/IMAGE."""
    first = revisions[0].dataset
    names = [safe_name(key.strip("/")) for key in first.classes.keys]
    if len({each.casefold() for each in names}) < len(names):
        raise InspectorError("Two classes would get the same folder name. Use --to csv.")
    for revision in revisions:
        images, labels = named_images(revision), revision.corrected.load(GT_LABELS)
        require_image_files(images, "A folder for each class")
        folders = [f"{safe_name(revision.dataset.split)}/{name}" for name in names]
        tree.files |= {f"{folders[labels[e.image]]}/{e.name}": e.file for e in images if e.file}
        _keep_classes(revision, folders, tree)
    if all(map(str.isdecimal, names)) and names != list(first.classes.names):
        tree.notes.append("The folders are named by the classes' numbers, so their names are lost.")
    order = {name: number for number, name in enumerate(sorted(names))}
    if not all(map(str.isdecimal, names)):
        tree.notes += renumbered(first, [order[name] for name in names])
    tree.notes.append("The images are sorted by class, so predictions for the copy need names.")
    tree.notes += when(first.has(GT_BOXES), ["Class folders have no boxes, so those are left out."])
