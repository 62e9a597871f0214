"""A dataset's classes: their ids, names and WordNet ids (WNIDs)."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ilsvrc_core.files.lists import GAP, REST, WHOLE, WNID, read_keyed_records, read_records
from ilsvrc_core.files.matlab import read_synsets
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints, positions_among
from ilsvrc_core.support.cache import unpack_texts
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.resources import resource

IMAGENET_CLASS_COUNT = 1000

SHARED_NAME = -math.inf
"""The value that `Classes.id_of` returns for a name that several classes share."""


OUTSIDE = -1_000_000
"""In a dataset that lacks ImageNet's class i, that class has the id `OUTSIDE - i`.

A prediction of such a class is valid, but always wrong.
"""


@dataclass(frozen=True, eq=False)
class Classes:
    """A list of classes. A class's position counts from 0, and its id is its number in files."""

    names: Sequence[str]
    keys: Sequence[str]
    """Each class's identifier: its WNID, its Places category path, or else its name."""
    ids: Ints
    """(classes,): the class ids in ascending order, possibly with gaps."""
    synonyms: Sequence[str] = ()
    """Each class's names, separated by commas."""
    imagenet_index: Ints | None = None
    """(classes,): for a subset of ImageNet-1k, each class's index among its sorted WNIDs."""
    text_ids: Sequence[str] = ()
    """The class ids as written in the annotations, if they are strings there."""

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def from_synonyms(
        cls, synonyms: Sequence[str], keys: Sequence[str], ids: Ints | None = None
    ) -> "Classes":
        """Create classes named by their first synonyms. Without `ids`, the ids count from 1."""
        ids = np.arange(1, len(keys) + 1) if ids is None else ids
        names = [each.partition(",")[0].strip().replace("_", " ") for each in synonyms]
        return cls(distinct_class_names(names, ids), keys, ids, synonyms)

    def subset(self, positions: Ints) -> "Classes":
        """Return the classes at these ascending positions, with their ids unchanged."""

        def taken(texts: Sequence[str]) -> list[str]:
            return [texts[position] for position in positions] if texts else []

        return Classes(
            taken(self.names), taken(self.keys), self.ids[positions], taken(self.synonyms)
        )

    def positions(self, ids: Array) -> Ints:
        """Return the position of each class id in the list, or NONE for an unknown id."""
        return positions_among(self.ids, ids)

    def positions_of_keys(self, keys: Iterable[str]) -> Ints:
        """Return the position of each WNID or other class key, or NONE for an unknown key."""
        return np.array([self.position_of_key.get(key, NONE) for key in keys], np.int32)

    def are_known(self, ids: Array) -> Flags:
        """Flag the ids of this dataset's classes, and of ImageNet classes it lacks (OUTSIDE)."""
        return (self.positions(ids) != NONE) | (self.outside_index(ids) != NONE)

    def outside_index(self, ids: Array) -> Ints:
        """Return the ImageNet index i for each id that equals `OUTSIDE - i`, or else NONE."""
        count = 0 if self.imagenet_index is None else IMAGENET_CLASS_COUNT
        is_outside = (ids <= OUTSIDE) & (ids > OUTSIDE - count)
        return np.where(is_outside, OUTSIDE - ids, NONE).astype(np.int16)

    @lazy
    def ids_by_imagenet_index(self) -> Ints:
        """(1000,): the id that each ImageNet class has in this dataset, in sorted-WNID order."""
        ids = OUTSIDE - np.arange(IMAGENET_CLASS_COUNT)
        ids[self.imagenet_index] = self.ids
        return ids

    @property
    def id_range(self) -> str:
        """The range of the ids as text for messages, such as "1..200"."""
        span = f"{self.ids[0]}..{self.ids[-1]}"
        has_gaps = self.ids[-1] - self.ids[0] >= len(self)
        return f"the {len(self)} ids in {span}" if has_gaps else span

    @property
    def has_wnids(self) -> bool:
        """Whether the keys are WordNet ids, by which PyTorch's class folders are sorted."""
        return re.fullmatch(WNID, self.keys[0]) is not None

    @lazy
    def position_of_key(self) -> dict[str, int]:
        """Each class's position, by its WNID or other key."""
        return {key: position for position, key in enumerate(self.keys)}

    @lazy
    def sorted_by_key(self) -> Ints:
        """The class positions sorted by key, which is the order of sorted class folders."""
        return np.argsort(self.keys)

    def _ids_by(self, spelling: Callable[[str], str]) -> dict[str, float]:
        """Map each key, name and synonym, normalised by `spelling`, to its id or SHARED_NAME."""
        ids: dict[str, float] = {}
        synonyms = [[each, *each.split(",")] for each in self.synonyms]
        # A class's name takes priority over another class's synonym.
        for spellings in (synonyms, [[name] for name in self.names], [[key] for key in self.keys]):
            owners = defaultdict(set)
            for position, words in enumerate(spellings):
                for word in words:
                    owners[spelling(word)].add(int(self.ids[position]))
            for word, its_ids in owners.items():
                ids[word] = its_ids.pop() if len(its_ids) == 1 else SHARED_NAME
        return ids

    @lazy
    def _ids_in_any_case(self) -> dict[str, float]:
        return self._ids_by(lambda name: _spaced(name).casefold())

    @lazy
    def _ids_in_exact_case(self) -> dict[str, float]:
        return self._ids_by(_spaced)

    def id_of(self, word: str) -> float:
        """Return the id for a WNID or name: NaN if no class has it, SHARED_NAME if several do.

        Letter case matters only where it distinguishes two classes, such as "Cardigan" (the dog)
        and "cardigan" (the garment).
        """
        if self.imagenet_index is not None and math.isfinite(index := imagenet().id_of(word)):
            return float(self.ids_by_imagenet_index[int(index)])
        found = self._ids_in_any_case.get(_spaced(word).casefold(), math.nan)
        if math.isnan(found) and "," in word:
            # A description, such as "crib, cot", which begins with the class's name.
            return self.id_of(word.partition(",")[0])
        return self._ids_in_exact_case.get(_spaced(word), found) if found == SHARED_NAME else found


def distinct_class_names(names: Sequence[str], ids: Ints) -> list[str]:
    """Append the class id to each name that several classes share, as in "crane (134)"."""
    uses = Counter(names)
    return [
        name if uses[name] == 1 else f"{name} ({id_})" for name, id_ in zip(names, ids, strict=True)
    ]


@cache
def imagenet() -> Classes:
    """Return ImageNet's 1,000 classes, whose ids are their indices among the sorted WNIDs."""
    lines = resource("imagenet/classes.txt").read_text("utf-8").splitlines()
    wnids, words = zip(*(line.split(" ", 1) for line in lines), strict=True)
    return Classes.from_synonyms(words, wnids, np.arange(len(wnids)))


def _spaced(name: str) -> str:
    return re.sub(r"[\s_']+", " ", unicodedata.normalize("NFC", name.strip()))


def numbered_in_order(file: Entry, ids: Sequence[str], first_id: int) -> list[int]:
    """Return the order that sorts a file's class `ids`, which must count up from `first_id`."""
    order = sorted(range(len(ids)), key=lambda row: int(ids[row]))
    for expected, row in enumerate(order, first_id):
        if int(ids[row]) != expected:
            problem = (
                f"lacks id {expected}" if int(ids[row]) > expected else f"repeats id {ids[row]}"
            )
            raise InspectorError(f"{file} {problem}: class ids must count up from {first_id}.")
    return order


def read_class_map(file: Entry) -> Classes:
    """Read the classes from a file such as map_det.txt, whose lines are `wnid id name`."""
    records = read_records(file, GAP.join((WNID, WHOLE, REST)), "n02119789 1 kit_fox")
    wnids, ids, names = zip(*records, strict=True)
    order = numbered_in_order(file, ids, 1)
    return Classes.from_synonyms([names[row] for row in order], [wnids[row] for row in order])


def read_meta_classes(file: Entry, most: int) -> Classes:
    """Read up to `most` classes from a file such as meta.mat, without their WordNet ancestors."""
    synsets = read_synsets(file)
    # The competition's classes come first, and their ancestors after them.
    ancestors = synsets["parent"][synsets["parent"] > synsets["child"].min(initial=most)]
    count = most if len(synsets["ids"]) >= most else ancestors.min(initial=most + 1) - 1
    numbered_in_order(file, [str(each) for each in synsets["ids"][:count]], 1)
    names, wnids = (unpack_texts(synsets[field])[:count] for field in ("names", "wnids"))
    return Classes.from_synonyms(names, wnids)


def read_wnid_words(file: Entry) -> dict[str, str]:
    """Read each WNID's names from a file such as synset_words.txt, in the file's order."""
    records = read_keyed_records(file, WNID + GAP + REST, "n01440764 tench, Tinca tinca")
    return {record[0]: record[1] for record in records}


def classes_of_wnids(wnids: Sequence[str], words: Mapping[str, str], ids: Ints) -> Classes:
    """Create classes for WNIDs, with names from `words` or else from ImageNet.

    If all of them are ImageNet-1k classes, `imagenet_index` is set too.
    """
    known = imagenet()
    index = [known.position_of_key.get(wnid, NONE) for wnid in wnids]
    synonyms = [
        words.get(wnid) or (wnid if at == NONE else known.synonyms[at])
        for wnid, at in zip(wnids, index, strict=True)
    ]
    classes = Classes.from_synonyms(synonyms, wnids, ids)
    return classes if NONE in index else replace(classes, imagenet_index=np.array(index))


def labels_of_ids(file: Entry, ids: ArrayLike, classes: Classes, noun: str = "class ids") -> Ints:
    """Convert the class ids read from a ground-truth file to positions, and refuse unknown ids.

    `noun` is what the error message calls the ids.
    """
    labels = classes.positions(np.asarray(ids))
    if (labels == NONE).any():
        raise InspectorError(f"{file} contains {noun} outside {classes.id_range}.")
    return labels
