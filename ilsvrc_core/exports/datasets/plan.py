"""Plans a corrected copy of a dataset, previews it and saves it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.datasets import kinds
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.exports.datasets import coco, devkit, folders, tables, voc, yolo
from ilsvrc_core.exports.datasets.file_tree import FileTree
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.exports.datasets.splits import Splits
from ilsvrc_core.formats.class_folders import FolderDataset
from ilsvrc_core.formats.coco.dataset import CocoDataset
from ilsvrc_core.formats.ilsvrc.devkit import IlsvrcDataset
from ilsvrc_core.formats.label_tables.dataset import TableDataset
from ilsvrc_core.formats.voc import VocDataset
from ilsvrc_core.formats.yolo.dataset import YoloDataset
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.output import check_outside, check_target
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.workflows.corrections import Corrections, edit_of
from ilsvrc_core.workflows.review import Note, Notebook, describe_correction

_Planner = Callable[[Sequence[Revision[Any]], FileTree], None]
_OF_BOXES = kinds.DETECTION_IMAGES, kinds.VIDEO_FRAMES, kinds.COCO_IMAGES, kinds.LOCAL_BOXES
_OF_LABELS = (kinds.LABELLED_IMAGES,)


class ExportFormat(NamedTuple):
    """A format in which a dataset can be written."""

    name: str
    """The value of `--to`, or "" if no other format converts to it."""
    title: str
    stored_as: type[Dataset]
    patch: _Planner
    convert: _Planner | None = None
    takes: Sequence[kinds.Kind] = ()
    """The kinds of dataset that convert to it."""
    suffixes: tuple[str, ...] = ()
    """The suffixes of its annotation file, if that is of use without the other files."""

    def is_own(self, dataset: Dataset) -> bool:
        """Return whether a dataset has files in this format."""
        is_of_predictions = isinstance(dataset, TableDataset) and dataset.rows.file is None
        return isinstance(dataset, self.stored_as) and not is_of_predictions


_FORMATS = (
    ExportFormat(
        "coco", "COCO", CocoDataset, coco.patch, coco.convert, _OF_BOXES, (".json", ".gz")
    ),
    ExportFormat("yolo", "YOLO", YoloDataset, yolo.patch, yolo.convert, _OF_BOXES),
    ExportFormat("voc", "Pascal VOC", VocDataset, voc.patch, voc.convert, _OF_BOXES),
    ExportFormat(
        "csv",
        "Label table",
        TableDataset,
        tables.patch,
        tables.convert,
        _OF_LABELS,
        (".csv", ".tsv", ".parquet"),
    ),
    ExportFormat(
        "folders", "Class folders", FolderDataset, folders.patch, folders.convert, _OF_LABELS
    ),
    ExportFormat("", "ILSVRC devkit", IlsvrcDataset, devkit.patch),
)


def export_formats(dataset: Dataset, *, is_selection: bool = False) -> list[ExportFormat]:
    """Return the formats in which a dataset can be written, with its own first."""
    # A devkit's lists and blacklists refer to all its images.
    own = [e for e in _FORMATS if e.is_own(dataset) and (e.convert or not is_selection)]
    return [*own, *(each for each in _FORMATS if dataset.kind in each.takes and each not in own)]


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
            f"{counted(self.changes.total(), 'correction')}{when(changes, f': {changes}')}.",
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
    chosen = _format_for(datasets, to, dataset_root.title, is_selection=kept is not None)
    is_own = chosen.is_own(datasets[0])
    datasets = datasets if is_own else _to_convert(datasets, chosen, dataset_root)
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


def _format_for(
    datasets: Sequence[Dataset], to: str, title: str, *, is_selection: bool
) -> ExportFormat:
    offers = (e for each in datasets for e in export_formats(each, is_selection=is_selection))
    if not (formats := list(dict.fromkeys(offers))):
        raise InspectorError(f"Only labels and boxes can be exported, and this is a {title}.")
    names = listed([f"--to {each.name}" for each in formats if each.name], "or")
    if not to and not (formats[0].is_own(datasets[0]) or is_selection):
        raise InspectorError(f"This {title} cannot be written in its own format. Use {names}.")
    if chosen := next((each for each in formats if not to or each.name == to), None):
        return chosen
    what = "labels" if datasets[0].kind in _OF_LABELS else "boxes"
    raise InspectorError(f"This dataset has {what}, which --to {to} cannot hold. Use {names}.")


def _to_convert(
    datasets: Sequence[Dataset], chosen: ExportFormat, dataset_root: DatasetRoot
) -> list[Dataset]:
    """Return the splits that have ground truth for a format. Each needs a name of its own."""
    datasets = [each for each in datasets if each.kind in chosen.takes and each.has_public_gt]
    if not datasets:
        raise InspectorError("The dataset has no ground truth to convert.")
    if len({each.kind for each in datasets}) > 1:
        raise AmbiguousError("The devkit has images and videos.", "task", ("det", "vid"))
    if len({each.split for each in datasets}) < len(datasets) or any(
        each.classes.keys != datasets[0].classes.keys for each in datasets
    ):
        names = tuple(each.name for each in dataset_root.versions)
        raise AmbiguousError("These annotations cannot be converted together.", "truth", names)
    return datasets


def _correctable(dataset: Dataset) -> Correctable:
    if dataset.kind not in _OF_LABELS:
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
