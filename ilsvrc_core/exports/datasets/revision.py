"""One split of a dataset, with the corrections to make in its copy and the images to keep."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import BoxChange, GroundTruthEdit, box_changes
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS, LEFT_OUT
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.lazy import lazy

Format = TypeVar("Format", bound=Dataset, covariant=True)


@dataclass(frozen=True, eq=False)
class Revision(Generic[Format]):
    """A split as it is stored, and how its copy differs. Images and classes are positions."""

    dataset: Format
    edits: Sequence[GroundTruthEdit]
    kept: Flags | None = None
    """(images,): the images of a selection, or None for all."""

    @lazy
    def corrected(self) -> Dataset:
        """The split with the corrections, and with ground truth only for the kept images."""
        edited = self.dataset.with_edits(self.edits)
        return edited if self.kept is None else edited.limited_to(self.kept)

    @lazy
    def images(self) -> list[int]:
        """The kept images."""
        count = len(self.dataset.images)
        return list(range(count)) if self.kept is None else np.flatnonzero(self.kept).tolist()

    @lazy
    def scored_images(self) -> list[int]:
        """The kept images, without those whose ground truth is not usable."""
        left_out, names = set(self.dataset.load(LEFT_OUT)), self.dataset.images.names
        return [each for each in self.images if names[each] not in left_out]

    def image_files(self) -> Iterator[tuple[int, Entry]]:
        """Yield each kept image that has a file, with that file."""
        index = self.dataset.image_files.files
        return ((image, file) for image in self.images if (file := index.file(image)))

    @lazy
    def box_changes(self) -> dict[int, list[BoxChange]]:
        """The changes to the boxes of each image that has any."""
        by_image = defaultdict(list)
        if any(each.box or each.old_box for each in self.edits):
            for change in box_changes(self.dataset.load(GT_BOXES), self.edits):
                by_image[change.image].append(change)
        return dict(by_image)

    @lazy
    def new_labels(self) -> dict[int, int]:
        """The new class of each image whose label is corrected."""
        if not self.edits or not self.dataset.has(GT_LABELS):
            return {}
        before, after = (each.load(GT_LABELS) for each in (self.dataset, self.corrected))
        return {image: int(after[image]) for image in np.flatnonzero(before != after).tolist()}
