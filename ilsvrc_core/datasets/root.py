"""An opened devkit, whatever its layout."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ilsvrc_core.datasets.dataset import Dataset, Split
from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.sources import Sources, is_data_file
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


class DatasetFormat(NamedTuple):
    """One way in which a data set lies on disk."""

    sign: str
    """What it is recognised by, for the message about a folder that is no devkit."""
    recognise: Callable[[Entry], bool]
    """Whether this very folder is one, by its files, its subfolders or any other quick sign."""
    read: Callable[[Entry, Sources], Contents]
    is_fallback: bool = False
    """Its sign is also found inside other kits, so it is tried only where there is none."""
    may_be_data: bool = False
    """What it recognises may as well be the pictures, masks or key of another kit."""
    reads_training: bool = False
    """It needs files of an archive that are named as if they were for training."""


def holding_a_file(pattern: str) -> Callable[[Entry], bool]:
    """The `recognise` of a layout that has a file with a name of its own, such as its classes."""
    return lambda folder: any(map(re.compile(pattern).fullmatch, folder.files))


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
    datasets: dict[tuple[Kind, Split], Dataset]
    own: Path
    """Its own folder or archive."""
    versions: Sequence[Version] = ()
    """Where there are several, `datasets` holds the first alone."""

    def with_version(self, version: Version) -> "DatasetRoot":
        """The kit as if it held only this one of its truths."""
        dataset = version.dataset
        if dataset.split == "test":
            usual = (each.dataset for each in self.versions if not each.is_last_resort)
            alike = (
                e for e in usual if e.split == "val" and e.classes.keys == dataset.classes.keys
            )
            dataset.validation = next(alike, None)
        return replace(self, datasets={(dataset.kind, dataset.split): dataset}, versions=[version])

    def inputs(self, target: Path) -> list[Path]:
        """The paths that writing `target` must keep out of.

        A folder of data may take new files, but lose none.
        """
        # Unlike `Path.is_file`, this does not raise for a name that is too long.
        is_data = os.path.isfile(target) and is_data_file(target.name)  # noqa: PTH113
        return [self.own, *(path for path in self.data if is_data or path.is_file())]

    def dataset(self, kind: Kind, split: Split) -> Dataset:
        """The data set of this kind and split. An InspectorError says what is lacking."""
        if found := self.datasets.get((kind, split)):
            return found
        has_task = any(other == kind for other, _ in self.datasets)
        lacking = f"{split} list" if has_task else "files"
        raise InspectorError(f"{self.path} has no {lacking} for {kind.title.lower()}.")

    def any_split(self, kind: Kind) -> Dataset | None:
        """The validation split of this kind, or else its test split, if the kit has either."""
        return self.datasets.get((kind, "val")) or self.datasets.get((kind, "test"))

    def holdings(self) -> list[Holding]:
        """What it holds and lacks for each kind of images, for showing to the user."""
        if len(self.versions) > 1:
            return [self._version_holding(each) for each in self.versions]
        kinds = dict.fromkeys(kind for kind, _ in self.datasets)
        return [self._holding(kind) for kind in kinds]

    def _version_holding(self, version: Version) -> Holding:
        if version.is_last_resort:
            return Holding(version.name, [("Read only for results that fit no other", True)])
        try:
            return self.with_version(version).holdings()[0]._replace(title=version.name)
        except InspectorError as error:
            return Holding(version.name, [(str(error), False)])

    def _holding(self, kind: Kind) -> Holding:
        val, test = (self.datasets.get((kind, split)) for split in ("val", "test"))
        some = val or self.dataset(kind, "test")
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
