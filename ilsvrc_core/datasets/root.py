"""An opened devkit, whatever its layout."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.sources import Sources, is_data_file
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted


@dataclass(frozen=True, eq=False)
class Version:
    """One of several truths that lie side by side, such as COCO's annotation files."""

    name: str
    """As `--truth` takes it."""
    read: Callable[[], Dataset]
    is_last_resort: bool = False
    """It is for training: large, and seldom meant. It is read only if no other fits."""

    @lazy
    def dataset(self) -> Dataset:
        """It is read on first use."""
        return self.read()


class Contents(NamedTuple):
    """What a layout finds in a folder: its data sets, or else versions of one to choose from."""

    title: str
    datasets: Iterable[Dataset] = ()
    versions: Sequence[Version] = ()
    other_splits: Callable[[], list[Dataset]] = list
    """Finds the splits that are opened only if they are asked for by name."""


class DatasetFormat(NamedTuple):
    """One way in which a data set lies on disk."""

    sign: str
    """What it is recognised by, for the message about a folder that is no devkit."""
    read: Callable[[Entry, Sources], Contents]
    recognise: Callable[[Entry], bool] = lambda folder: True
    """Whether a folder that has the format's marker (see `FORMATS`) really is in this format."""
    may_be_data: bool = False
    """What it recognises may as well be the pictures, masks or key of another kit."""
    reads_training: bool = False
    """It needs files of an archive that are named as if they were for training."""


class Holding(NamedTuple):
    """What a devkit has for one kind of task: statements, each of something held or lacking."""

    title: str
    facts: list[tuple[str, bool]]


@dataclass(frozen=True, eq=False)
class DatasetRoot:
    """An opened folder or archive, with a data set for each kind of images and each split."""

    title: str
    path: Path
    data: tuple[Path, ...]
    datasets: Sequence[Dataset]
    own: Path
    """Its own folder or archive."""
    versions: Sequence[Version] = ()
    """Where there are several, `datasets` holds the first alone."""
    other_splits: Callable[[], list[Dataset]] = list

    def with_version(self, version: Version) -> "DatasetRoot":
        """The kit as if it held only this one of its truths."""
        dataset = version.dataset
        if not dataset.has_public_gt:
            usual = (each.dataset for each in self.versions if not each.is_last_resort)
            alike = (e for e in usual if e.has_public_gt and e.classes.keys == dataset.classes.keys)
            dataset.validation = next(alike, None)
        return replace(self, datasets=[dataset], versions=[version])

    def inputs(self, target: Path) -> list[Path]:
        """The paths that writing `target` must keep out of.

        A folder of data may take new files, but lose none.
        """
        # Unlike `Path.is_file`, this does not raise for a name that is too long.
        is_data = os.path.isfile(target) and is_data_file(target.name)  # noqa: PTH113
        return [self.own, *(path for path in self.data if is_data or path.is_file())]

    def splits(self, kind: Kind) -> list[Dataset]:
        """Return the open splits of one kind of images, those with public ground truth first."""
        own = (each for each in self.datasets if each.kind == kind)
        return sorted(own, key=lambda each: not each.has_public_gt)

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

    def holdings(self) -> list[Holding]:
        """What it holds and lacks for each kind of images, for showing to the user."""
        if len(self.versions) > 1:
            return [self._version_holding(each) for each in self.versions]
        kinds = dict.fromkeys(each.kind for each in self.datasets)
        return [self._holding(kind) for kind in kinds]

    def _version_holding(self, version: Version) -> Holding:
        if version.is_last_resort:
            return Holding(version.name, [("Read only for results that fit no other", True)])
        try:
            return self.with_version(version).holdings()[0]._replace(title=version.name)
        except InspectorError as error:
            return Holding(version.name, [(str(error), False)])

    def _holding(self, kind: Kind) -> Holding:
        val, test, some = self.with_gt(kind), self.without_gt(kind), self.splits(kind)[0]
        facts = [(counted(len(some.classes), "class", "classes"), True)]
        try:
            if val:
                count, with_image = len(val.images), int(val.image_files.present.sum())
                part = f" ({val.share_of_full_set})" if val.is_subset else ""
                facts.append((f"Validation list of {counted(count, kind.noun)}{part}", True))
                facts += val.gt_sources()
                facts.append((f"Pictures for {with_image:,} of {count:,}", with_image == count))
            else:
                facts.append(("No annotations" if self.versions else "No validation list", False))
            listed = (
                f"Test list of {counted(len(test.images), kind.noun)}" if test else "No test list"
            )
            # A version is one split or the other, and a set without a server has no test.
            if test or (some.has_server and not self.versions):
                facts.append((listed, test is not None))
        except InspectorError as error:
            facts.append((str(error), False))
        return Holding(some.title, facts)
