"""The base of the datasets of boxes that have no evaluation server."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes, distinct_class_names
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.datasets.kinds import LOCAL_BOXES
from ilsvrc_core.datasets.parts import FILE_ORDER, HIERARCHY, GroundTruthFault, Readers
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import counted

FAULTS_SHOWN = 10


class LocalBoxes(Dataset):
    """A split whose images are known by their names. Its tools turn photographs upright."""

    follows_exif = True

    def __init__(self, split: str, classes: Classes, sources: Sources) -> None:
        super().__init__(LOCAL_BOXES, split, classes, sources)
        self.has_public_gt = True

    def _own_readers(self) -> Readers:
        return {HIERARCHY: lambda _: None, FILE_ORDER: lambda _: np.arange(len(self.images))}


def classes_named(names: Sequence[str], first_id: int) -> Classes:
    """Return classes with these names, whose ids count up from `first_id`."""
    ids = np.arange(first_id, first_id + len(names))
    distinct = distinct_class_names(names, ids)
    return Classes(distinct, distinct, ids)


def images_named(names: Sequence[str]) -> ImageList:
    """List the images. If all names are numbers, those are their ids, as in COCO results."""
    images = ImageList.of(names)
    if "/" in images.keys[0]:
        # Predictions give no folders, so only the names that repeat keep theirs.
        uses = Counter(bases := list(map(key_of, names)))
        pairs = zip(bases, images.keys, strict=True)
        images = replace(images, keys=[base if uses[base] == 1 else key for base, key in pairs])
    if not images.keys[0].isdecimal():
        return images
    numbers = images.name_numbers
    are_ids = numbers.min() != NONE and len(np.unique(numbers)) == len(numbers)
    return replace(images, indices=numbers) if are_ids else images


def fault_of(places: Sequence[str], noun: str, state: str, effect: str) -> list[GroundTruthFault]:
    """Return one note on faults of the ground truth, or none. `places` has a phrase for each.

    The note reads "2 `noun`s are `state`, and `effect`". `effect` begins with its verb for one
    fault and for several, as in "is|are not scored".
    """
    if not places:
        return []
    verbs, _, rest = effect.partition(" ")
    be, verb = (each.split("|")[len(places) > 1] for each in ("is|are", verbs))
    more = len(places) - FAULTS_SHOWN
    shown = "; ".join([*places[:FAULTS_SHOWN], *([f"and {more:,} more"] if more > 0 else [])])
    lead = f"{counted(len(places), noun)} {be} {state}, and {verb} {rest}."
    return [GroundTruthFault(f"{lead} {shown}.")]
