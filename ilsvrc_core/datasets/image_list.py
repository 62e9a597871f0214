"""The images or video frames of a split, in the order that predictions refer to."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilsvrc_core.files.images import IMAGE_SUFFIXES
from ilsvrc_core.files.lists import GAP, NAME, WHOLE, read_records, require_distinct
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE, Array, Ints, positions_among
from ilsvrc_core.support.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when

_SUFFIXES = frozenset(each.removeprefix(".") for each in (*IMAGE_SUFFIXES, ".xml"))


def key_of(name: str, depth: int = 1) -> str:
    """Return a file's name without its suffix, keeping only its last `depth - 1` folders."""
    if not name.isascii():
        # macOS stores an accented letter as two code points.
        name = unicodedata.normalize("NFC", name)
    name = name.removesuffix(_suffix_of(name))
    if "/" in name or "\\" in name:
        name = "/".join(name.replace("\\", "/").split("/")[-depth:])
    return name


def _suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return dot + suffix if dot and suffix.lower() in _SUFFIXES else ""


def natural_order(name: str) -> list[Any]:
    """Return a sort key that puts frame2 before frame10."""
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


@dataclass(frozen=True, eq=False)
class Videos:
    """The videos that the frames of an image list belong to."""

    names: list[str]
    """The names of the videos, sorted."""
    of_image: Ints
    """(images,): each frame's video, as a position in `names`."""

    @lazy
    def lengths(self) -> Ints:
        """(videos,): the number of frames in each video."""
        return np.bincount(self.of_image)

    @lazy
    def starts(self) -> Ints:
        """(videos,): the position of each video's first frame in the image list."""
        return np.unique(self.of_image, return_index=True)[1]

    def find(self, name: str) -> int:
        """Return the position of the video with this name, ignoring its folders, or NONE."""
        key = key_of(name.removesuffix(".mp4"))
        position = bisect_left(self.names, key)
        return position if self.names[position : position + 1] == [key] else NONE

    def images(self, video: int) -> Ints:
        """Return the positions of one video's frames in the image list, in ascending order."""
        return np.flatnonzero(self.of_image == video)


@dataclass(frozen=True, eq=False)
class ImageList:
    """The images of a split.

    An image's position is its place in this list, from 0. Its index is the number that the dataset
    gives it. Predictions refer to an image by its index or by its name.
    """

    names: Sequence[str]
    """The image names as written in the dataset."""
    keys: Sequence[str]
    """A unique key per image: its name without the suffix and without unnecessary folders."""
    indices: Ints
    """(images,): each image's unique index or id. They may be unsorted and have gaps."""
    is_video: bool = False
    text_ids: Sequence[str] = ()
    """The image ids as text, if the annotations' ids are strings or very large numbers."""
    has_own_ids: bool = False
    """True if the indices are ids from the annotations, which predictions may write as text."""
    quotes_ids: bool = False
    """True if `text_ids` are strings in the JSON file, and False if they are very large numbers."""

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, names: Sequence[str]) -> "ImageList":
        """Create a list with indices from 1. If base names repeat, the keys keep their folders."""
        depth, keys = 1, list(map(key_of, names))
        if len(set(keys)) == len(keys):
            return cls(names, keys, np.arange(1, len(names) + 1))
        # A key that is shorter than `depth` has no more folders to give.
        while len(set(keys)) < len(keys) and any(key.count("/") == depth - 1 for key in keys):
            depth += 1
            keys = [key_of(name, depth) for name in names]
        if len(set(keys)) < len(keys):
            # Names such as a.jpg and a.png differ only in their suffixes, so keep those.
            owners = Counter(keys)
            keys = [k + _suffix_of(n) * (owners[k] > 1) for k, n in zip(keys, names, strict=True)]
        return cls(names, keys, np.arange(1, len(names) + 1))

    @classmethod
    def numbered(cls, stem: str, count: int, suffix: str = "", first: int = 1) -> "ImageList":
        """Create a list with the keys `stem % number`, from `first` on, and indices from 1."""
        keys = [stem % number for number in range(first, first + count)]
        return cls([key + suffix for key in keys], keys, np.arange(1, count + 1))

    @classmethod
    def of_frames(cls, keys: Sequence[str]) -> "ImageList":
        """Create a list of video frames, with indices from 1, from keys such as "video/000007"."""
        return cls(keys, keys, np.arange(1, len(keys) + 1), is_video=True)

    @lazy
    def position_of_key(self) -> dict[str, int]:
        """Each image's position, by its key."""
        # Unlike `dict(zip(...))`, a loop releases the GIL, so the window stays responsive.
        return {key: position for position, key in enumerate(self.keys)}

    @lazy
    def _position_of_text_id(self) -> dict[str, int]:
        texts = self.text_ids or map(str, self.indices.tolist())
        position_of = {text: position for position, text in enumerate(texts)}
        # Predictions often write the id "0007" as the number 7.
        padded = [e for e in self.text_ids if e.startswith("0") and e.isdecimal()]
        return {str(int(text)): position_of[text] for text in padded} | position_of

    @lazy
    def name_numbers(self) -> Ints:
        """(images,): each image's name as an integer, or NONE if the name is not a number."""
        return np.array([int(k) if k.isdecimal() and len(k) < 16 else NONE for k in self.keys])

    @lazy
    def is_consecutive(self) -> bool:
        """Whether the indices are 1, 2, 3 and so on, in the list's order."""
        return bool(np.array_equal(self.indices, np.arange(1, len(self) + 1)))

    def positions(self, indices: Array) -> Ints:
        """Return the position of each image index in the list, or NONE for an unknown index."""
        return positions_among(self.indices, indices)

    @lazy
    def key_depths(self) -> list[int]:
        """The keys' numbers of path components, largest first. A frame has two: video/frame."""
        if self.is_video:
            return [2]
        return sorted({key.count("/") + 1 for key in self.keys}, reverse=True)

    def position_of(self, name: str) -> int:
        """Return the named image's position, ignoring its suffix and extra folders, or NONE."""
        if self.has_own_ids and name in self._position_of_text_id:
            return self._position_of_text_id[name]
        for depth in self.key_depths:
            key, known = key_of(name, depth), self.position_of_key
            if key in known or (key := key + _suffix_of(name)) in known:
                return known[key]
        return NONE

    @lazy
    def _base_names(self) -> set[str]:
        return set(map(key_of, self.names)) if self.key_depths != [1] else set(self.keys)

    def has_base_name(self, name: str) -> bool:
        """Return whether any image has this name, ignoring folders and suffixes."""
        return key_of(name) in self._base_names

    def named(self, name: str) -> Ints:
        """Return the positions of the named video's frames, or the image with this name or id."""
        if self.videos and (video := self.videos.find(name)) != NONE:
            return self.videos.images(video)
        position = self.position_of(name)
        if position == NONE:
            position = self._position_of_text_id.get(name.lstrip("0") or name, NONE)
        return np.array(when(position != NONE, [position]), np.intp)

    def index_of(self, name: str) -> float:
        """Return the index of the image with this name, or NaN if there is none."""
        position = self.position_of(name)
        return math.nan if position == NONE else float(self.indices[position])

    @lazy
    def videos(self) -> Videos | None:
        """The videos that the frames belong to, or None for still images."""
        if not self.is_video:
            return None
        folders = [key.rpartition("/")[0] for key in self.keys]
        number_of = {name: number for number, name in enumerate(sorted(set(folders)))}
        return Videos(list(number_of), np.array([number_of[each] for each in folders], np.int32))

    @property
    def unit_count(self) -> int:
        """The number of statistically independent units: videos if there are any, else images."""
        return len(self.videos.names) if self.videos else len(self)

    def unit_of(self, positions: Ints) -> Ints:
        """Return each image's independent unit: its video, or the image itself for still images."""
        return self.videos.of_image[positions] if self.videos else positions

    def frame_number(self, position: int) -> int:
        """Return a frame's number within its video, taken from the end of its name, or else 0."""
        digits = re.search(r"\d+$", self.keys[position])
        return int(digits[0]) if digits else 0

    def title(self, position: int) -> str:
        """Return an image's name and index as display text."""
        index, key = self.indices[position], self.keys[position]
        if not self.is_video:
            return f"{key} ({'id' if self.has_own_ids else 'index'} {index})"
        return f"{key.rpartition('/')[0]}, frame {self.frame_number(position)} (index {index})"

    def find(self, text: str) -> int | None:
        """Return the position of the image that a typed index, name or part of a name refers to."""
        text = text.strip()
        digits = text.replace(",", "")
        if digits.isdecimal() and len(digits) < 10 and not digits.startswith("0"):
            position = int(self.positions(np.array([int(digits)]))[0])
            return None if position == NONE else position
        if (position := self.position_of(text)) != NONE:
            return position
        part = key_of(text, max(self.key_depths, default=1)).casefold()
        for position, key in enumerate(self.keys):
            if part and part in key.casefold():
                return position
        return None


def read_image_list(file: Entry, *, is_video: bool = False) -> ImageList:
    """Read a list whose lines are `name index`, or names alone."""

    def build() -> Arrays:
        pattern = f"{NAME}(?:{GAP}{WHOLE})?"
        names, indices = zip(*read_records(file, pattern, "ILSVRC2012_val_00000001 1"), strict=True)
        if any(indices) and not all(indices):
            raise InspectorError(f"{file} gives no index for {names[indices.index(None)]}.")
        numbers = [int(index or place) for place, index in enumerate(indices, 1)]
        keys = [key_of(name, 2) for name in names] if is_video else ImageList.of(names).keys
        require_distinct(file, keys)
        require_distinct(file, numbers)
        return {"keys": pack_texts(keys), "indices": np.array(numbers)}

    stored = cached("list", [file.stamp, b"frames" if is_video else b"images"], build)
    keys = unpack_texts(stored["keys"])
    return ImageList(keys, keys, stored["indices"], is_video)


def read_video_list(file: Entry) -> ImageList:
    """Read a video list in FGFA's format: lines of `folder first_index first_frame frame_count`."""
    pattern = GAP.join((NAME, WHOLE, WHOLE, WHOLE))
    records = read_records(file, pattern, "val/ILSVRC2015_val_00000000 1 0 464")
    limits.ROWS.enforce(sum(int(count) for *_, count in records), file)
    keys, indices = [], []
    for folder, first_index, first_frame, count in records:
        steps = range(int(count))
        keys += [f"{key_of(folder)}/{int(first_frame) + step:06d}" for step in steps]
        indices += [int(first_index) + step for step in steps]
    require_distinct(file, keys)
    require_distinct(file, indices)
    return ImageList(keys, keys, np.array(indices), is_video=True)
