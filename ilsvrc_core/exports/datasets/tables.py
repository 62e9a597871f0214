"""Tables of images and their labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS
from ilsvrc_core.exports.datasets.converting import add_images, named_images, renumbered
from ilsvrc_core.exports.datasets.file_tree import FileTree, safe_name, text_content
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.table_cells import NewCell, patched_table
from ilsvrc_core.exports.tables import csv_field, csv_line
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.label_tables.dataset import LabelRows, TableDataset
from ilsvrc_core.formats.label_tables.labels import Labels, classes_of
from ilsvrc_core.support.wording import listed, when


def patch(revisions: Sequence[Revision[TableDataset]], tree: FileTree) -> None:
    """Plan each table with its corrected labels, and the images."""
    tree.start_from(tree.top)
    by_file: dict[Entry, list[Revision[TableDataset]]] = defaultdict(list)
    for revision in revisions:
        dataset = revision.dataset
        assert dataset.rows.file is not None
        by_file[dataset.rows.file].append(revision)
        for image, file in revision.image_files():
            tree.keep_image(dataset, image, file)
    remaining: set[str] = set()
    for file, splits in by_file.items():
        rows = splits[0].dataset.rows
        new_keys = {row: key for each in splits for row, key in _new_keys(each)}
        kept: set[int] | None = {row for each in splits for row in _rows_of(each, each.images)}
        if tree.has_all_splits or len(kept or ()) == len(rows.images):
            kept = None
        path = tree.keep(file, file.name)
        tree.annotation_files[path] = bool(new_keys) or kept is not None
        if tree.annotation_files[path]:
            cells = dict(_new_cells(rows, new_keys, splits[0].dataset))
            tree.files[path] = partial(patched_table, file, rows.table, cells, kept)
        keys = enumerate(rows.labels.of_row)
        remaining.update(rows.labels.listed)
        remaining.update(new_keys.get(row, key) for row, key in keys if not kept or row in kept)
    tree.notes += _about_lost_classes(revisions[0].dataset, remaining)


def _rows_of(revision: Revision[TableDataset], images: Sequence[int]) -> Iterator[int]:
    dataset = revision.dataset
    return (row for each in images for row in dataset.rows_by_image[dataset.images.names[each]])


def _new_keys(revision: Revision[TableDataset]) -> Iterator[tuple[int, str]]:
    """Yield each row of a relabelled image, with its new class key."""
    for image, label in revision.new_labels.items():
        for row in _rows_of(revision, [image]):
            yield row, revision.dataset.classes.keys[label]


def _new_cells(
    rows: LabelRows, new_keys: dict[int, str], dataset: Dataset
) -> Iterator[tuple[tuple[int, int], NewCell]]:
    labels, classes = rows.labels, dataset.classes
    respelled = set(labels.respelled)
    like_row = {key: row for row, key in enumerate(labels.of_row) if row not in respelled}
    for row, key in new_keys.items():
        for at, column in enumerate(labels.columns):
            if labels.listed:
                text = str(int(labels.listed[at] == key))
            else:
                text = key if column.is_numeric else classes.names[classes.position_of_key[key]]
                text = key if len(labels.columns) == 1 else text
            yield (row, column.at), NewCell(like_row.get(key), text)


def _about_lost_classes(dataset: Dataset, remaining: set[str]) -> list[str]:
    classes = dataset.classes
    lost = [
        name for key, name in zip(classes.keys, classes.names, strict=True) if key not in remaining
    ]
    note = (
        f"No row of the copy has the class {listed(lost, 'or')}. A table has only the classes of "
        "its rows, so predictions for the copy should give classes by name."
    )
    return when(lost, [note])


def convert(revisions: Sequence[Revision[Dataset]], tree: FileTree) -> None:
    """Plan labels.csv, and a folder of images for each split."""
    first, lines, used = revisions[0].dataset, [csv_line(["image", "label", "split"])], set[str]()
    for revision in revisions:
        split, images = safe_name(revision.dataset.split), named_images(revision)
        labels, keys = revision.corrected.load(GT_LABELS), revision.dataset.classes.keys
        add_images(tree, split, images)
        lines += [csv_line([f"{split}/{e.name}", keys[labels[e.image]], split]) for e in images]
        used.update(keys[labels[each.image]] for each in images)
    tree.files["labels.csv"], tree.annotation_files["labels.csv"] = (
        text_content("".join(lines)),
        True,
    )
    new = classes_of([Labels("", list(first.classes.keys), {})])
    ids = new.ids[new.positions_of_keys(first.classes.keys)].tolist()
    tree.notes += _about_lost_classes(first, used) or renumbered(first, ids)
    if escaped := [key for key in used if csv_field(key).lstrip('"')[:1] == "'" != key[:1]]:
        tree.notes.append(
            f"A spreadsheet would run {listed(sorted(escaped))} as a formula, "
            "so the table has an apostrophe before it."
        )
    tree.notes += when(first.has(GT_BOXES), ["A label table has no boxes, so those are left out."])
