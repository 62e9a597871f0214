"""What a data set may hold besides its images and classes, each part with its own type.

A task asks for the parts that it needs, as in `dataset.load(GT_BOXES)`. A new kind of truth is a
new `Part`, which its layout and its task share. Nothing else has to know it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit, edited_boxes, edited_labels
from ilsvrc_core.datasets.hierarchy import Hierarchy
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.errors import InspectorError

Value = TypeVar("Value")
Rows = TypeVar("Rows", bound=Columns)


class GroundTruthFault(str):
    """A note on something that is wrong with the ground truth. It is reported as a finding."""

    __slots__ = ()


class Notes(list[str]):
    """What a reader has to say of its part without failing, such as that a file was passed over."""

    @contextmanager
    def doing_without(self, what: str) -> Iterator[None]:
        """Turn an InspectorError in the block into a note: for a file that no score needs."""
        try:
            yield
        except InspectorError as error:
            self.append(f"{error} Done without {what}.")


@dataclass(frozen=True, eq=False)
class Part(Generic[Value]):
    """The key to one part of a data set. `Value` is what loading it gives."""

    name: str
    """A plural, as in "this devkit has no true labels"."""
    is_gt: bool = True
    """The test split never has it."""
    default: Callable[[], Value] | None = None
    """Gives the value where the dataset has none. Without it, loading then raises an error."""
    limited: Callable[[Value, Flags], Value] | None = None
    """Leaves out the truth of images that are not kept, if it would count as missed."""
    edited: Callable[[Value, Sequence[GroundTruthEdit]], Value] | None = None
    """Applies reviewers' corrections to a copy."""


Readers = dict[Part[Any], Callable[[Notes], Any]]
"""How a layout reads each of the parts that it has."""


class Blacklist(NamedTuple):
    """What the official score leaves out, as positions: images, or classes in images."""

    image: Ints
    label: Ints
    """Empty where whole images are left out."""


def _empty_blacklist() -> Blacklist:
    return Blacklist(np.empty(0, np.int32), np.empty(0, np.int32))


def rows_of_kept(gt: Rows, kept: Flags) -> Rows:
    """The `limited` of a part that has rows."""
    return gt.where(kept[gt.image])


GT_LABELS = Part[Ints]("true labels", edited=edited_labels)
"""(images,): each image's class position."""
GT_BOXES = Part[Objects]("true boxes", limited=rows_of_kept, edited=edited_boxes)
GT_TRACKS = Part[Objects]("true tracks", limited=rows_of_kept)
"""The true boxes, with their track ids."""
GT_INSTANCE_MASKS = Part[Objects]("ground-truth instance masks", limited=rows_of_kept)
"""The ground-truth objects, with their masks."""
GT_MASKS = Part[FileIndex]("true masks")
BLACKLIST = Part("blacklisted images", default=_empty_blacklist)

SIZES = Part[Ints]("image sizes", is_gt=False)
"""(images, 2): the width and height in pixels that boxes refer to, or 0 where they are unknown."""
HIERARCHY = Part[Hierarchy | None]("WordNet ancestors", is_gt=False)
KAGGLE_ORDER = Part[Ints]("Kaggle's class numbers", is_gt=False)
"""(classes,): the class position on each line of Kaggle's LOC_synset_mapping.txt."""
ILSVRC_CLASSES = Part[Classes | None]("ILSVRC ids", is_gt=False, default=lambda: None)
"""Of a set that lacks those ids: the classes of an ILSVRC devkit that is among the data."""
FOLDER_NAMES = Part[Sequence[str]]("class folders", is_gt=False)
"""(classes,): the name of each one's folder."""
SPLIT_FOLDER = Part[str]("split folder", is_gt=False, default=str)
"""The name of the folder that holds the class folders."""
DET_CLASSES = Part[Classes | None]("DET classes", is_gt=False, default=lambda: None)
"""Of a VID data set: the same kit's DET classes, whose ids get into video files by mistake."""
HIDDEN_IMAGES = Part[list[str]]("hidden images", is_gt=False, default=list)
"""The paths of those in hidden files and folders. They are no part of the dataset."""
FILE_ORDER = Part[Ints]("listed images", is_gt=False)
"""The images' positions in the order of their annotation file, which is not always by id."""
