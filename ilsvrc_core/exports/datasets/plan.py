"""Plans a corrected copy of a dataset, previews it and saves it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.exports.datasets.file_tree import FileTree
from ilsvrc_core.exports.datasets.formats import (
    OF_LABELS,
    ExportFormat,
    format_for,
    splits_to_convert,
)
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.splits import Splits
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import check_outside, check_target
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.workflows.corrections import Corrections, edit_of
from ilsvrc_core.workflows.review import Note, Notebook, describe_correction


@dataclass(frozen=True, eq=False)
class DatasetExport:
    """A copy that is planned but not yet written."""

    dataset_root: DatasetRoot
    format: ExportFormat
    revisions: Sequence[Revision[Dataset]]
    tree: FileTree
    changes: Counter[str]
    """The number of corrections that are `relabelled`, `redrawn`, `added` and `removed`."""
    included: int
    """The number of corrections that the dataset has already."""
    stale: Table
    """The corrections that no longer apply."""

    @property
    def summary(self) -> list[str]:
        """Sentences on what the copy holds, and on how it differs from the dataset."""
        splits = listed(list(dict.fromkeys(each.dataset.split for each in self.revisions)))
        files, images = (
            counted(len(self.tree.files), "file"),
            counted(self.tree.image_count, "image"),
        )
        changes = listed([f"{count:,} {change}" for change, count in self.changes.items()])
        included = f"The dataset has {counted(self.included, 'other correction')} already."
        return [
            f"{self.format.title}, {splits}: {files}, with {images}.",
            f"{counted(self.changes.total(), 'correction')}: {changes}."
            if changes
            else "No correction applies to these images.",
            *when(self.included, [included]),
            *dict.fromkeys(self.tree.notes),
        ]

    def to_json(self) -> dict[str, Any]:
        """Return what `ilsvrc export --json` prints."""
        return {
            "format": self.format.name or "ilsvrc",
            "files": len(self.tree.files),
            "images": self.tree.image_count,
            "corrections": self.changes.total(),
            "changes": {key: self.changes[key] for key in _CHANGES},
            "already_included": self.included,
            "stale": self.stale.records(),
            "notes": list(dict.fromkeys(self.tree.notes)),
        }

    def save(self, path: Path, *, force: bool = False, inputs: Iterable[Path] = ()) -> str:
        """Write the copy into a new folder, or only its annotations if `path` has their suffix.

        Return a sentence on what was written. `inputs` are further paths to protect.
        """
        folders = (each for revision in self.revisions for each in revision.dataset.input_folders())
        inputs = [*inputs, *self.dataset_root.inputs(path), *folders, Notebook().path]
        if path.suffix.lower() in self.format.suffixes:
            name = self._annotation_file(path.suffix.lower())
            check_target(path, force=force, inputs=inputs)
            self.tree.save_file(name, path)
            return f"Wrote {path}, without the images."
        check_outside(path, inputs)
        for each in inputs:
            if path.exists() and each.resolve().is_relative_to(path.resolve()):
                raise InspectorError(f"{path} holds the input {each}. Choose another folder.")
        self.tree.check_folder(path, force=force)
        linked = self.tree.save(path)
        shared = f" Its images are hard links, which take no space ({linked:,} files)."
        return f"Wrote {path}.{when(linked, shared)}"

    def _annotation_file(self, suffix: str) -> str:
        files = self.tree.annotation_files
        names = [name for name in files if files[name]] or list(files)
        if len(names) > 1:
            raise InspectorError(
                f"The copy has {listed(names)}. Choose one with --split, or write to a folder."
            )
        if not names[0].lower().endswith(suffix):
            raise InspectorError(f"The copy of {names[0]} cannot have the suffix {suffix}.")
        return names[0]


_CHANGES = "relabelled", "redrawn", "added", "removed"


def plan_export(
    dataset_root: DatasetRoot,
    splits: Splits,
    notebook: Notebook,
    to: str = "",
) -> DatasetExport:
    """Plan a copy of some splits of a dataset, with the notebook's corrections.

    `to` names the format. The default is the dataset's own.
    """
    datasets, kept, is_whole = splits
    chosen = format_for(datasets, to, dataset_root.title, is_selection=kept is not None)
    is_own = chosen.is_own(datasets[0])
    datasets = datasets if is_own else splits_to_convert(datasets, chosen, dataset_root)
    revisions, changes = [], dict[str, str]()
    stale: dict[str, list[str]] = {}
    included, unassigned = set[str](), set[str]()
    for dataset in datasets:
        found, positions = notebook.find(dataset), dataset.images.position_of_key
        unassigned.update(each.id for each in found.unassigned if each.correction)
        notes = [e for e in found.own if e.correction]
        notes = [e for e in notes if kept is None or kept[positions[e.subject.image]]]
        is_correctable = bool(notes) and dataset.has_public_gt
        correctable = _correctable(dataset) if is_correctable else Correctable.NOTHING
        corrections = Corrections.of(dataset, correctable, notes)
        edits = [edit_of(note, dataset) for note in corrections.applicable]
        revisions.append(Revision(dataset, edits, kept))
        changes |= {each.id: _change_of(each, dataset) for each in corrections.applicable}
        included.update(each.id for each in corrections.included)
        stale |= {e.id: _stale_row(e, dataset, reason) for e, reason in corrections.stale}
    if kept is None:
        reason = "The exported splits have no such image."
        foreign = notebook.of_other_images(datasets)
        stale |= {e.id: _stale_row(e, datasets[0], reason) for e in foreign if e.correction}
    tree = FileTree(dataset_root.found_at, is_whole=is_whole)
    plan = chosen.patch if is_own else chosen.convert
    assert plan is not None
    plan(revisions, tree)
    if unassigned := unassigned - set(changes):
        tree.notes.append(
            f"{counted(len(unassigned), 'correction')} that may have been made on another dataset "
            f"will be left out. To include such notes, use --notes with the file of your notes."
        )
    columns = [Column(key, key.capitalize()) for key in ("image", "correction", "reason")]
    rows = [row for id_, row in stale.items() if id_ not in changes and id_ not in included]
    return DatasetExport(
        dataset_root,
        chosen,
        revisions,
        tree,
        Counter(sorted(changes.values(), key=_CHANGES.index)),
        len(included - set(changes)),
        Table("stale", "Corrections that no longer apply", columns, rows),
    )


def _correctable(dataset: Dataset) -> Correctable:
    if dataset.kind not in OF_LABELS:
        return Correctable.BOXES
    with suppress(InspectorError):
        dataset.load(GT_BOXES)
        return Correctable.IMAGE_LABELS | Correctable.BOXES
    return Correctable.IMAGE_LABELS


def _change_of(note: Note, dataset: Dataset) -> str:
    edit = edit_of(note, dataset)
    if edit.label == NONE:
        return "removed"
    if edit.box in (None, edit.old_box):
        return "relabelled"
    return "redrawn" if edit.old_box else "added"


def _stale_row(note: Note, dataset: Dataset, reason: str) -> list[str]:
    return [note.subject.image, describe_correction(note, dataset), reason]
