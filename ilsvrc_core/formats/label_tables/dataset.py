"""The dataset that a table's rows make, without the rows whose ground truth is faulty."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, Fact
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import (
    GT_LABELS,
    LEFT_OUT,
    SIZES,
    TABLE_LAYOUT,
    GroundTruthFault,
    Notes,
    Readers,
    TableLayout,
)
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.label_tables.labels import Labels
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import capitalised, counted, listed

# With more conflicts than this, the table is not one label an image, with a few slips.
_FEW_CONFLICTS, _SHARE_OF_CONFLICTS = 3, 0.1


@dataclass(frozen=True, eq=False)
class LabelRows:
    """The image and the label in each row of a table."""

    table: RawTable
    images: Sequence[str]
    """Each row's image name, or "" if it has none."""
    labels: Labels
    file: Entry | None = None
    """None if the table is that of the predictions."""

    @property
    def name(self) -> str:
        """The table's name in messages."""
        return self.table.source.name

    def places(self, rows: Sequence[int]) -> str:
        """Say where rows are, as in "lines 4 and 9 of train.csv"."""
        places = self.table.cells.places
        numbers = [str(places.numbers[row] if places else row + 1) for row in rows]
        noun = ("line" if places else "row") + "s" * (len(rows) > 1)
        return f"{noun} {listed(numbers)} of {self.name}"


class TableDataset(Dataset):
    """The images in the rows `chosen` of a table, in the table's order.

    `find_files` looks for their image files, when these are first needed.
    """

    has_official_ids = False

    def __init__(
        self,
        rows: LabelRows,
        chosen: Sequence[int],
        split: str,
        classes: Classes,
        sources: Sources,
        find_files: Callable[[Dataset], FileIndex],
    ) -> None:
        super().__init__(LABELLED_IMAGES, split, classes, sources)
        self.has_public_gt = True
        self.rows, self._chosen, self._find_files = rows, chosen, find_files

    def _own_readers(self) -> Readers:
        return {
            GT_LABELS: self._read_labels,
            TABLE_LAYOUT: self._read_layout,
            LEFT_OUT: self._read_left_out,
            SIZES: lambda _: np.zeros((len(self.images), 2), np.int32),
        }

    @lazy
    def rows_by_image(self) -> dict[str, list[int]]:
        """The rows of each image name, among those that have a name and a label."""
        images, labels = self.rows.images, self.rows.labels.of_row
        found = defaultdict(list)
        for row in self._chosen:
            if images[row] and labels[row]:
                found[images[row]].append(row)
        return found

    @lazy
    def _conflicts(self) -> dict[str, list[int]]:
        """The rows of each image that is listed with different labels."""
        labels = self.rows.labels.of_row
        repeated = (each for each in self.rows_by_image.items() if len(each[1]) > 1)
        return {name: rows for name, rows in repeated if len({labels[e] for e in rows}) > 1}

    @lazy
    def _kept(self) -> list[int]:
        """Each image's first row."""
        return [e[0] for name, e in self.rows_by_image.items() if name not in self._conflicts]

    def _read_images(self, notes: Notes) -> ImageList:
        most = max(_FEW_CONFLICTS, _SHARE_OF_CONFLICTS * len(self.rows_by_image))
        if len(self._conflicts) > most or (self._conflicts and not self._kept):
            raise InspectorError(
                f"{self._describe_conflicts()} Each image needs exactly one label. If these are "
                "different images with the same name, give their paths. In predictions, you can "
                "also leave the names out with --columns ignore=NAME."
            )
        if not self._kept:
            raise InspectorError(f"No row of {self.rows.name} has both an image and a label.")
        notes.append(f"{self._rule}.")
        notes.extend(map(GroundTruthFault, self._faults()))
        return ImageList.of([self.rows.images[row] for row in self._kept])

    def _describe_conflicts(self) -> str:
        name, rows = next(iter(self._conflicts.items()))
        labels = listed(list(dict.fromkeys(self.rows.labels.of_row[row] for row in rows)))
        others = len(self._conflicts) - 1
        return f"{name} has the labels {labels}, in {self.rows.places(rows)}." + (
            f" The same holds for {counted(others, 'other image')}." if others else ""
        )

    def _faults(self) -> list[str]:
        rows, faults = self.rows, []
        for cells, what in ((rows.images, "image name"), (rows.labels.of_row, "single label")):
            if empty := [row for row in self._chosen if not cells[row]]:
                faults.append(
                    f"There is no {what} in {rows.places(empty)}. Such a row is left out."
                )
        if self._conflicts:
            faults.append(f"{self._describe_conflicts()} Such an image is left out.")
        repeated = (e for name, e in self.rows_by_image.items() if name not in self._conflicts)
        if repeats := sorted(row for each in repeated for row in each[1:]):
            faults.append(
                f"An image is listed again, with the same label, in {rows.places(repeats)}. "
                "It counts once."
            )
        if respelled := sorted(set(rows.labels.respelled).intersection(self._chosen)):
            faults.append(
                f"The label in {rows.places(respelled)} is written in another case than usual. "
                f"It is read like the others, as in {rows.labels.of_row[respelled[0]]}."
            )
        first_rows = {rows.labels.of_row[row]: row for row in reversed(self._kept)}
        by_spelling = defaultdict(list)
        for label in sorted(first_rows):
            by_spelling[normalize("NFKC", label).casefold().rstrip(".")].append(label)
        # Single letters are classes of their own in datasets of handwriting.
        if alike := next((e for e in by_spelling.values() if len(e) > 1 < len(e[0])), None):
            faults.append(
                f"{capitalised(rows.places([first_rows[e] for e in alike]))} have the labels "
                f"{listed(alike)}, which are spelled almost alike. They count as different classes."
            )
        return faults

    def _read_labels(self, notes: Notes) -> Ints:
        return self.classes.positions_of_keys(self.rows.labels.of_row[row] for row in self._kept)

    @property
    def _predicted_rows(self) -> Sequence[int]:
        """The rows that predictions are expected for, whether they are scored or not."""
        return self._chosen

    def _read_left_out(self, notes: Notes) -> list[str]:
        unscored = set(self._predicted_rows).difference(self._kept)
        names = {self.rows.images[row] for row in unscored} - {""}
        return sorted(names.difference(self.images.names) if names else names)

    def _read_layout(self, notes: Notes) -> TableLayout:
        position_of = {row: position for position, row in enumerate(self._kept)}
        image_of_row = np.array(
            [position_of.get(row, NONE) for row in self._predicted_rows], np.int32
        )
        keys = dict.fromkeys([*filter(None, self.rows.labels.of_row), *self.classes.keys])
        return TableLayout(image_of_row, self.classes.positions_of_keys(keys))

    @lazy
    def image_files(self) -> ImageFiles:
        """The files that were found for the table's images."""
        return ImageFiles(self._find_files(self), {}, {})

    @property
    def _rule(self) -> str:
        return f"The ground truth is read from {self.rows.labels.title} in {self.rows.name}"

    def gt_sources(self) -> list[Fact]:
        return [(self._rule, True)]
