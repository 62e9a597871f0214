"""The formats in which a dataset can be written, and which of them fit it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ilsvrc_core.datasets import kinds
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.exports.datasets import coco, devkit, folders, tables, voc, yolo
from ilsvrc_core.exports.datasets.file_tree import FileTree
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.formats.class_folders import FolderDataset
from ilsvrc_core.formats.coco.dataset import CocoDataset
from ilsvrc_core.formats.ilsvrc.devkit import IlsvrcDataset
from ilsvrc_core.formats.label_tables.dataset import TableDataset
from ilsvrc_core.formats.voc import VocDataset
from ilsvrc_core.formats.yolo.dataset import YoloDataset
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed

_Planner = Callable[[Sequence[Revision[Any]], FileTree], None]
_OF_BOXES = kinds.DETECTION_IMAGES, kinds.VIDEO_FRAMES, kinds.COCO_IMAGES, kinds.LOCAL_BOXES
OF_LABELS = (kinds.LABELLED_IMAGES,)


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
        OF_LABELS,
        (".csv", ".tsv", ".parquet"),
    ),
    ExportFormat(
        "folders", "Class folders", FolderDataset, folders.patch, folders.convert, OF_LABELS
    ),
    ExportFormat("", "ILSVRC devkit", IlsvrcDataset, devkit.patch),
)


def export_formats(dataset: Dataset, *, is_selection: bool = False) -> list[ExportFormat]:
    """Return the formats in which a dataset can be written, with its own first."""
    # A devkit's lists and blacklists refer to all its images.
    own = [e for e in _FORMATS if e.is_own(dataset) and (e.convert or not is_selection)]
    return [*own, *(each for each in _FORMATS if dataset.kind in each.takes and each not in own)]


def format_for(
    datasets: Sequence[Dataset], to: str, title: str, *, is_selection: bool
) -> ExportFormat:
    """Return the format named `to`, or else the splits' own. `title` is the dataset's."""
    offers = (e for each in datasets for e in export_formats(each, is_selection=is_selection))
    if not (formats := list(dict.fromkeys(offers))):
        raise InspectorError(f"Only labels and boxes can be exported, and this is a {title}.")
    names = listed([f"--to {each.name}" for each in formats if each.name], "or")
    if not to and not (formats[0].is_own(datasets[0]) or is_selection):
        raise InspectorError(f"This {title} cannot be written in its own format. Use {names}.")
    if chosen := next((each for each in formats if not to or each.name == to), None):
        return chosen
    what = "labels" if datasets[0].kind in OF_LABELS else "boxes"
    raise InspectorError(f"This dataset has {what}, which --to {to} cannot hold. Use {names}.")


def splits_to_convert(
    datasets: Sequence[Dataset], chosen: ExportFormat, dataset_root: DatasetRoot
) -> list[Dataset]:
    """Return the splits that have ground truth for a format. Each needs a name of its own."""
    datasets = [each for each in datasets if each.kind in chosen.takes and each.has_public_gt]
    if not datasets:
        raise InspectorError("The dataset has no ground truth to convert.")
    if len({each.kind for each in datasets}) > 1:
        raise AmbiguousError("The devkit has images and videos.", "task", ("det", "vid"))
    for whole in sorted(datasets, key=lambda each: -len(each.images)):
        # A split such as trainval only repeats others.
        parts = [
            e for e in datasets if e is not whole and set(e.images.names) < set(whole.images.names)
        ]
        if {name for each in parts for name in each.images.names} == set(whole.images.names):
            datasets.remove(whole)
    if len({each.split for each in datasets}) < len(datasets) or any(
        each.classes.keys != datasets[0].classes.keys for each in datasets
    ):
        names = tuple(each.name for each in dataset_root.versions)
        raise AmbiguousError("These annotations cannot be converted together.", "truth", names)
    return datasets
