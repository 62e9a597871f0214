"""An opened dataset folder or archive, and the interface that each dataset format implements."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ilsvrc_core.datasets.dataset import Dataset, Fact
from ilsvrc_core.datasets.kinds import LOCAL_MASKS, Kind
from ilsvrc_core.datasets.sources import Sources, is_data_file
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted


@dataclass(frozen=True, eq=False)
class Version:
    """One of several alternative ground truths in a folder, such as one COCO annotation file."""

    name: str
    """The value of `--truth` that selects this version."""
    read: Callable[[], Dataset]
    is_last_resort: bool = False
    """True for training data, which is large and rarely wanted. It is read only if needed."""
    column: str = ""
    """The name of the column of labels, if the ground truth is a table."""
    other_columns: Mapping[str, Callable[[], "Version"]] = field(default_factory=dict)
    """Builds the version with the same images and another column's labels, by that one's name."""

    @lazy
    def dataset(self) -> Dataset:
        """The dataset with this ground truth, read on first use."""
        return self.read()


class Contents(NamedTuple):
    """What a format finds in a folder: datasets, or ground-truth versions to choose from."""

    title: str
    datasets: Iterable[Dataset] = ()
    versions: Sequence[Version] = ()
    other_splits: Callable[[], list[Dataset]] = list
    """Finds the splits that are opened only if they are asked for by name."""


class DatasetFormat(NamedTuple):
    """A format in which a dataset is stored on disk, with functions to recognise and read it."""

    description: str
    """The format's name and typical files, shown to the user in the list of supported formats."""
    read: Callable[[Entry, Sources], Contents]
    recognise: Callable[[Entry], bool] = lambda folder: True
    """Whether a folder is in this format, given that it has the file that `FORMATS` requires."""
    may_be_data: bool = False
    """True if a folder in this format could also be another dataset's images, masks or labels."""
    reads_training: bool = False
    """True if it needs archive members with training names, which are otherwise skipped."""


class DatasetSummary(NamedTuple):
    """What is available and what is missing for one kind of dataset or ground-truth version."""

    title: str
    facts: list[Fact]


@dataclass(frozen=True, eq=False)
class DatasetRoot:
    """An opened folder or archive, with a `Dataset` for each kind of dataset and each split."""

    title: str
    path: Path
    data: tuple[Path, ...]
    datasets: Sequence[Dataset]
    top: Path
    """The dataset's top folder or its archive, which may differ from the `path` that was opened."""
    versions: Sequence[Version] = ()
    """The alternative ground truths. If there are several, `datasets` has only the first."""
    other_splits: Callable[[], list[Dataset]] = list
    open_masks: Callable[[], "DatasetRoot"] | None = None
    """For a dataset of boxes that also has segmentation masks, opens those, with their splits."""
    found_at: Entry | None = None
    """The folder or file in which the format was recognised."""

    def of_kind(self, kind: Kind) -> "DatasetRoot":
        """Return the part of the dataset that is of this kind: its masks, or else itself."""
        return self.open_masks() if self.open_masks and kind == LOCAL_MASKS else self

    def with_version(self, version: Version) -> "DatasetRoot":
        """Return a copy that has only this version of the ground truth."""
        dataset = version.dataset
        if not dataset.has_public_gt:
            usual = (each.dataset for each in self.versions if not each.is_last_resort)
            same_classes = (
                e for e in usual if e.has_public_gt and e.classes.keys == dataset.classes.keys
            )
            dataset.validation = next(same_classes, None)
        return replace(self, datasets=[dataset], versions=[version], open_masks=None)

    def inputs(self, target: Path) -> list[Path]:
        """Return the input paths that must be protected when `target` is written.

        New files may be written into a folder of extra data, but its data files must not be
        replaced.
        """
        # Unlike `Path.is_file`, this does not raise for a name that is too long.
        is_data = os.path.isfile(target) and is_data_file(target.name)  # noqa: PTH113
        folders = (folder for each in self.datasets for folder in each.input_folders())
        return [self.top, *folders, *(path for path in self.data if is_data or path.is_file())]

    def splits(self, kind: Kind) -> list[Dataset]:
        """Return the open splits of one kind of dataset, those with public ground truth first."""
        of_kind = (each for each in self.datasets if each.kind == kind)
        return sorted(of_kind, key=lambda each: not each.has_public_gt)

    def any_split(self, kind: Kind) -> Dataset | None:
        """Return a split of this kind, with ground truth if possible, or None if there is none."""
        return next(iter(self.splits(kind)), None)

    def with_gt(self, kind: Kind) -> Dataset | None:
        """Return the split of this kind that has public ground truth, usually "val", or None."""
        return next((each for each in self.splits(kind) if each.has_public_gt), None)

    def without_gt(self, kind: Kind) -> Dataset | None:
        """Return the split of this kind whose ground truth is withheld, usually "test", or None."""
        return next((each for each in self.splits(kind) if not each.has_public_gt), None)

    def split_names(self) -> list[str]:
        """Return the name of every split that `--split` can choose."""
        datasets = (*self.datasets, *self.other_splits())
        named = [usual_split_name(each.name) for each in self.versions]
        return list(dict.fromkeys(filter(None, [*(each.split for each in datasets), *named])))

    def summaries(self) -> list[DatasetSummary]:
        """Summarise what is available and what is missing, for each kind of dataset or version."""
        if self.open_masks:
            try:
                masks = self.open_masks().summaries()
            except InspectorError as error:
                masks = [DatasetSummary("", [(str(error), False)])]
            titled = (e._replace(title=f"Masks: {e.title}".rstrip(": ")) for e in masks)
            return [*replace(self, open_masks=None).summaries(), *titled]
        if len(self.versions) > 1:
            return [self._summary_of_version(each) for each in self.versions]
        kinds = dict.fromkeys(each.kind for each in self.datasets)
        return [self._summary_of_kind(kind) for kind in kinds]

    def _summary_of_version(self, version: Version) -> DatasetSummary:
        if version.is_last_resort:
            return DatasetSummary(
                version.name, [("Used only if the predictions fit no other file or folder", True)]
            )
        try:
            return self.with_version(version).summaries()[0]._replace(title=version.name)
        except InspectorError as error:
            return DatasetSummary(version.name, [(str(error), False)])

    def _summary_of_kind(self, kind: Kind) -> DatasetSummary:
        val, test, first = self.with_gt(kind), self.without_gt(kind), self.splits(kind)[0]
        facts = []
        try:
            facts.append((counted(len(first.classes), "class", "classes"), True))
            if val:
                count, with_image = len(val.images), int(val.image_files.present.sum())
                part = f" ({val.share_of_full_set})" if val.is_subset else ""
                name = "Validation" if val.split == "val" else val.split.capitalize()
                facts.append((f"{name} list of {counted(count, kind.noun)}{part}", True))
                facts += val.gt_sources()
                facts.append((f"Images found: {with_image:,} of {count:,}", with_image == count))
            else:
                facts.append(("No annotations" if self.versions else "No validation list", False))
            if test:
                facts.append((f"Test list of {counted(len(test.images), kind.noun)}", True))
            # A version is a single split, and a dataset without a server has no test split.
            elif first.has_server and not self.versions:
                facts.append(("No test list", False))
        except InspectorError as error:
            facts.append((str(error), False))
        return DatasetSummary(first.title, facts)
