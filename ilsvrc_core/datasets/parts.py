"""The parts that a dataset may have besides its images and classes, each with its own type.

A task loads the parts that it needs, as in `dataset.load(GT_BOXES)`. A new type of ground truth
needs only a new `Part`, shared by its dataset format and its task.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.gt_edits import GroundTruthEdit, edited_boxes, edited_labels
from ilsvrc_core.datasets.hierarchy import Hierarchy
from ilsvrc_core.datasets.mask_coding import MaskCoding
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.columns import Rows
from ilsvrc_core.support.errors import InspectorError

Value = TypeVar("Value")


class GroundTruthFault(str):
    """A note on something that is wrong with the ground truth. It is reported as a finding."""

    __slots__ = ()


class Notes(list[str]):
    """Messages from a reader about problems that are not errors, such as a skipped file."""

    @contextmanager
    def continuing_without(self, what: str) -> Iterator[None]:
        """Turn an InspectorError in the block into a note. Use it for files that no score needs."""
        try:
            yield
        except InspectorError as error:
            self.append(f"{error} Continuing without {what}.")


@dataclass(frozen=True, eq=False)
class Part(Generic[Value]):
    """The key for loading one part of a dataset. `Value` is the type of the loaded part."""

    name: str
    """The name in messages, as in "This dataset has no ground-truth labels"."""
    is_gt: bool = True
    """True for ground truth, which a test split never has."""
    default: Callable[[], Value] | None = None
    """Returns the value for a dataset that lacks the part. If None, loading raises an error."""
    limited: Callable[[Value, Flags], Value] | None = None
    """Removes the ground truth of images that are not kept, so that it does not count as missed."""
    edited: Callable[[Value, Sequence[GroundTruthEdit]], Value] | None = None
    """Returns a copy of the value with reviewers' corrections applied."""


Readers = dict[Part[Any], Callable[[Notes], Any]]
"""The function that reads each part of a dataset format."""


class Blacklist(NamedTuple):
    """The images, or (image, class) pairs, that the official score excludes, as positions."""

    image: Ints = np.empty(0, np.int32)
    label: Ints = np.empty(0, np.int32)
    """The excluded class in each image. Empty if whole images are excluded."""


class TableLayout(NamedTuple):
    """The orders of a table of labels, which a model's output may follow."""

    image_of_row: Ints
    """(rows,): each row's image position, or NONE for a row that was left out."""
    classes_as_met: Ints
    """(classes,): the class positions, in the order in which the table first names them."""


class OwnColumns(NamedTuple):
    """The columns of a table of predictions that a dataset was made from."""

    header: Sequence[str]
    roles: Mapping[int, Role]
    """The roles by column index."""


def rows_of_kept(gt: Rows, kept: Flags) -> Rows:
    """Return the ground-truth rows of the images for which `kept`, shape (images,), is True."""
    return gt.where(kept[gt.image])


GT_LABELS = Part[Ints]("ground-truth labels", edited=edited_labels)
"""(images,): each image's class position."""
GT_BOXES = Part[Objects]("ground-truth boxes", limited=rows_of_kept, edited=edited_boxes)
GT_TRACKS = Part[Objects]("ground-truth tracks", limited=rows_of_kept)
"""The ground-truth boxes, with their track ids."""
GT_INSTANCE_MASKS = Part[Objects]("ground-truth instance masks", limited=rows_of_kept)
"""The ground-truth objects, with their masks."""
GT_MASKS = Part[FileIndex]("ground-truth masks")
MASK_CODING = Part[MaskCoding]("segmentation masks", is_gt=False)
BLACKLIST = Part[Blacklist]("blacklisted images", default=Blacklist)
LEFT_OUT = Part[Sequence[str]]("unscored images", default=list)
"""The file names of images without usable ground truth. Predictions for them are not scored."""

SIZES = Part[Ints]("image sizes", is_gt=False)
"""(images, 2): the width and height in pixels that boxes refer to, or 0 where they are unknown."""
HIERARCHY = Part[Hierarchy | None]("WordNet ancestors", is_gt=False)
KAGGLE_ORDER = Part[Ints]("Kaggle's class numbers", is_gt=False)
"""(classes,): the class position on each line of Kaggle's LOC_synset_mapping.txt."""
ILSVRC_CLASSES = Part[Classes | None]("ILSVRC ids", is_gt=False, default=lambda: None)
"""For a dataset without ILSVRC's class ids: the classes of a devkit given as extra data, if any."""
FOLDER_NAMES = Part[Sequence[str]]("class folders", is_gt=False)
"""(classes,): the name of each class's folder, or its key if the format has no class folders."""
SPLIT_FOLDER = Part[str]("split folder", is_gt=False, default=str)
"""The name of the folder that holds the class folders."""
TABLE_LAYOUT = Part[TableLayout]("table of labels", is_gt=False)
OWN_COLUMNS = Part[OwnColumns]("table of predictions", is_gt=False)
DET_CLASSES = Part[Classes | None]("DET classes", is_gt=False, default=lambda: None)
"""For a VID dataset: the devkit's DET classes, whose ids are sometimes used for VID by mistake."""
HIDDEN_IMAGES = Part[list[str]]("hidden images", is_gt=False, default=list)
"""The paths of images that are hidden files or in hidden folders. The dataset excludes them."""
FILE_ORDER = Part[Ints]("listed images", is_gt=False)
"""The images' positions in the order of their annotation file, which is not always by id."""
