"""Whether a review note was made on an image of this dataset, or on another image of the same name.

Names such as cat/0001.jpg recur in every project, so a note keeps a fingerprint of its image.
docs/review-notes.md describes the digests. They are stored, so their recipes must never change.
"""

import hashlib
import re
from contextlib import suppress
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.kinds import COCO_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy

_MOST_BOXES, _MOST_OWN_BOXES = 8, 4
_NEARBY_IMAGES = 20
_MOST_NAMESAKES = 50
_COCO_CLASS_COUNT, _IMAGENET_R_CLASS_COUNT = 80, 200
_OF_A_CHALLENGE = re.compile(r"ILSVRC\d{4}_[a-z]+_\d{8}|COCO_[a-z]+\d{4}_\d{12}")
_OF_COCO = re.compile(r"\d{12}")
# ImageNet-V2, then -Sketch and -R, then -A.
_OF_AN_IMAGENET_VARIANT = re.compile(r"(.*/)?([0-9a-f]{40}|[a-z]+_\d+|\d\.\d{6}_.*)")


class Fingerprint(NamedTuple):
    """Digests that distinguish an image from others of the same name. Unknown ones are empty."""

    path: str
    """The image's name in its dataset, with its folders."""
    file: str = ""
    """A digest of the image file's bytes."""
    boxes: tuple[str, ...] = ()
    """Digests of the image's first ground-truth boxes, and of some in the images after it."""
    listing: str = ""
    """A digest of all the dataset's image names and ground truth."""


class Ownership(Enum):
    """Whether a note was made on a given dataset (OWN) or on another one (FOREIGN)."""

    OWN = auto()
    UNKNOWN = auto()
    """The image name and the classes match the dataset, but nothing more is known."""
    FOREIGN = auto()


def _digest(content: bytes | str, length: int = 16) -> str:
    data = content.encode(errors="surrogateescape") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:length]


class Owner:
    """Decides which notes belong to one dataset. It reads image files only when they are needed."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset: Dataset = proxy(dataset)
        self._file_digests: dict[int, str] = {}

    @lazy
    def key(self) -> str:
        """The dataset's kind, split and class digest. Notes of versions 1 and 2 store only this."""
        return self._key_of(sorted(self._dataset.identity))

    def _key_of(self, classes: list[str]) -> str:
        digest = _digest("\n".join(classes), 12)
        split = "val" if self._dataset.has_public_gt else "test"
        return f"{self._dataset.kind.key}/{split}/{digest}"

    @lazy
    def _keys_before_a_class_was_added(self) -> set[str]:
        classes = sorted(self._dataset.identity)[: 2 * IMAGENET_CLASS_COUNT]
        return {self._key_of(classes[:at] + classes[at + 1 :]) for at in range(len(classes))}

    def fingerprint(self, image: int) -> Fingerprint:
        """Return the fingerprint of the image at this position in the image list."""
        known = Fingerprint(self._dataset.images.names[image], self._file_digest(image))
        if self._is_published(image):
            return known
        return known._replace(boxes=self._some_boxes(image), listing=self.listing)

    def mark(self, image: int) -> str:
        """Return the digest of an image's file, or without a file that of the whole dataset."""
        return self._file_digest(image) or self.listing

    def ownership_of(
        self, key: str, name: str, stored: Fingerprint | None
    ) -> tuple[Ownership, int]:
        """Return whether a note belongs to this dataset, and its image's position (or NONE).

        `key`, `name` and `stored` are the note's dataset key, image name and fingerprint. Notes
        before version 3 have no fingerprint.
        """
        dataset, images = self._dataset, self._dataset.images
        if key.partition("/")[0] != dataset.kind.key:
            return Ownership.FOREIGN, NONE
        if (image := self._position_of(name, stored)) == NONE:
            return Ownership.FOREIGN, NONE
        is_published = key == self.key and self._is_published(image)
        # The organisers publish a whole split at several resolutions, under the same names.
        if is_published and dataset.full_size == len(images):
            return Ownership.OWN, image
        if stored and stored.file and (file := self._file_digest(image)):
            return (Ownership.OWN if file == stored.file else Ownership.FOREIGN), image
        if is_published or (stored and stored.listing == self.listing):
            return Ownership.OWN, image
        if stored and stored.boxes:
            # One box may be the same by chance, as where it is the whole image.
            nearby = (self._box_digests(each) for each in self._from(image, 2 * _NEARBY_IMAGES))
            shared = len(set(stored.boxes).intersection(chain.from_iterable(nearby)))
            if shared != 1 or len(stored.boxes) == 1:
                return (Ownership.OWN if shared else Ownership.FOREIGN), image
        could_be = key == self.key or key in self._keys_before_a_class_was_added
        return (Ownership.UNKNOWN if could_be else Ownership.FOREIGN), image

    def _position_of(self, name: str, stored: Fingerprint | None) -> int:
        images = self._dataset.images
        image = images.position_of(stored.path) if stored else NONE
        if image == NONE:
            image = images.position_of_key.get(name, images.position_of(name))
        if image == NONE and stored and stored.file:
            # A label is corrected by moving the image to another class's folder.
            namesakes = self._by_base_name.get(key_of(stored.path), [])[:_MOST_NAMESAKES]
            image = next((e for e in namesakes if self._file_digest(e) == stored.file), NONE)
        return image

    @lazy
    def _by_base_name(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self._dataset.images.names):
            positions.setdefault(key_of(name), []).append(position)
        return positions

    def _from(self, image: int, count: int) -> list[int]:
        """Return `count` image positions from `image` on, wrapping around at the end."""
        total = len(self._dataset.images)
        return [(image + step) % total for step in range(min(count, total))]

    def _some_boxes(self, image: int) -> tuple[str, ...]:
        """Return digests of the image's ground-truth boxes and of some in the next images.

        The latter identify an image that has no boxes, or whose boxes have been corrected.
        """
        of_image, *others = map(self._box_digests, self._from(image, _NEARBY_IMAGES))
        return (*of_image[:_MOST_OWN_BOXES], *(each[0] for each in others if each))[:_MOST_BOXES]

    def _is_published(self, image: int) -> bool:
        """Whether the image is from a public benchmark, so that its name alone identifies it."""
        dataset, name = self._dataset, self._dataset.images.keys[image]
        if _OF_A_CHALLENGE.search(name):
            return True
        if dataset.kind == COCO_IMAGES:
            return len(dataset.classes) == _COCO_CLASS_COUNT and bool(_OF_COCO.fullmatch(name))
        if dataset.has_server:
            # A dataset that is identified only by its kind could be a private one.
            return list(dataset.identity) != [dataset.kind.key]
        is_variant = dataset.classes.imagenet_index is not None and len(dataset.classes) in (
            IMAGENET_CLASS_COUNT,
            _IMAGENET_R_CLASS_COUNT,
        )
        return is_variant and bool(_OF_AN_IMAGENET_VARIANT.fullmatch(name))

    def _file_digest(self, image: int) -> str:
        if image not in self._file_digests:
            content = b""
            with suppress(InspectorError):
                file = self._dataset.image_files.files.file(image)
                content = file.read() if file else b""
            self._file_digests[image] = _digest(content) if content else ""
        return self._file_digests[image]

    def _box_digests(self, image: int) -> tuple[str, ...]:
        with suppress(InspectorError):
            dataset = self._dataset
            gt, name = dataset.load(GT_BOXES), key_of(dataset.images.names[image])

            def text_of(row: int) -> str:
                written = dataset.boxes_as_written(gt.boxes.take([row]))
                corners = (f"{side:.1f}" for side in written.corners(0))
                return " ".join([name, dataset.classes.keys[gt.label[row]], *corners])

            return tuple(_digest(text_of(row), 8) for row in gt.rows_of(image))
        return ()

    @lazy
    def listing(self) -> str:
        """A digest of the images' names and of their labels or boxes."""
        dataset, gt = self._dataset, b""
        with suppress(InspectorError):
            gt = dataset.load(GT_LABELS).astype("<i4").tobytes()
        with suppress(InspectorError):
            gt = gt or np.array(dataset.gt_as_written().boxes, "<f8").tobytes()
        return _digest(f"{self.key} {_digest(chr(10).join(dataset.images.keys))} {_digest(gt)}")


_owners: WeakKeyDictionary[Dataset, Owner] = WeakKeyDictionary()


def owner_of(dataset: Dataset) -> Owner:
    """The dataset's `Owner`, which remembers the digests for as long as the dataset is open."""
    return _owners.get(dataset) or _owners.setdefault(dataset, Owner(dataset))
