"""The ways to divide the scored objects into groups, and the names of the slices that they make."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.facets import NOTHING, Group
from ilsvrc_core.analysis.outcome_table import CLASS, GT_CLASS, PREDICTED, VIDEO, Query
from ilsvrc_core.datasets.attributes import ATTRIBUTE_PREFIX
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, Flags, Ints, renumber
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import capitalised

_OPTIONS = ("cause", "outcome", CLASS, GT_CLASS, PREDICTED)
"""The keys of `Insight.select` that a user's attribute of the same name must not take."""


class Grouping(NamedTuple):
    """One facet of the scored objects, such as their class or size."""

    groups: Sequence[Group]
    codes: Ints
    """(objects,): each one's position in `groups`, or NONE."""
    is_of_images: bool
    image_codes: Ints | None = None
    """See `Slice.image_codes`."""

    @property
    def is_named(self) -> Flags:
        """(groups,): whether each has words for a sentence, and so may be a finding."""
        return np.array([bool(each.before or each.after) for each in self.groups], bool)


class Groupings(dict[str, Grouping]):
    """The groupings by their facets' keys. A slice is a `Query` with one code for each term."""

    def __init__(self, analysis: Analysis, dataset: Dataset, items: Ints) -> None:
        """`items` is (objects,): the item of the outcome table that has each one's facets."""
        table, videos = analysis.outcome_table, dataset.images.videos
        self.noun, self._is_of_images = table.noun, table.is_of_images
        self._image_noun = "frame" if videos else "image"
        self._class_noun = table.facets[CLASS].title.lower()
        classes = [
            Group(_typed_class(dataset.classes, label), name, after=f"of {self._class_noun} {name}")
            for label, name in enumerate(dataset.classes.names)
        ]
        self[CLASS] = Grouping(classes, table.facets[CLASS].codes[items], table.is_of_images)
        if videos:
            groups = [Group(name, name, after=f"in video {name}") for name in videos.names]
            self[VIDEO] = Grouping(groups, table.facets[VIDEO].codes[items], False, videos.of_image)
        for each in analysis.slices:
            # `--where` takes a user's attribute in place of a built-in slice of the same name.
            if each.groups and ATTRIBUTE_PREFIX + each.key not in table.facets:
                codes = each.facet.codes[items]
                self[each.key] = Grouping(each.groups, codes, each.is_of_images, each.image_codes)

    @lazy
    def cells(self) -> tuple[Ints, dict[str, Ints]]:
        """Each object's cell, and each cell's codes by key. A cell's objects agree in all codes."""
        cell = np.zeros(len(self[CLASS].codes), np.int64)
        for each in self.values():
            cell = renumber(cell * (len(each.groups) + 1) + each.codes + 1).astype(np.int64)
        member = np.zeros(cell.max(initial=-1) + 1, np.intp)
        member[cell] = np.arange(len(cell))
        return cell, {key: each.codes[member].astype(np.intp) for key, each in self.items()}

    def contains(self, wanted: Query) -> Flags:
        """Return (objects,): whether each is in a slice."""
        inside = np.ones(len(self[CLASS].codes), bool)
        for key, (code,) in wanted.terms:
            inside &= self[key].codes == code
        return inside

    def contains_predictions(self, wanted: Query, image: Ints, label: Ints) -> Flags:
        """Return whether predictions in these images, with these classes, are in a slice.

        The slice must be of a class or of a grouping that has `image_codes`.
        """
        ((key, (code,)),) = wanted.terms
        return np.asarray(self.codes_of_predictions(key, image, label) == code)

    def codes_of_predictions(self, key: str, image: Ints, label: Ints) -> Ints:
        """Return the group of predictions in these images, with these classes, or NONE."""
        of_images = self[key].image_codes
        if of_images is None:
            return label if key == CLASS else np.full(len(image), NONE)
        return of_images[image]

    def select(self, wanted: Query) -> dict[str, str]:
        """Return the terms of a slice or a confusion as the command line takes them."""
        typed = {}
        for key, (code, *_) in sorted(wanted.terms, key=lambda term: term[0] == PREDICTED):
            grouping = self.get(CLASS if key in (GT_CLASS, PREDICTED) else key)
            name = key.removeprefix(ATTRIBUTE_PREFIX)
            if grouping:
                typed[key if name in _OPTIONS else name] = grouping.groups[code].key
        return typed

    def name(self, wanted: Query) -> str:
        """Return a slice or a confusion in words, such as "small objects in dark images"."""
        names = [each.title for each in self[CLASS].groups]
        if gt := wanted.codes(GT_CLASS):
            return f"{names[gt[0]]}, predicted as {names[wanted.codes(PREDICTED)[0]]}"
        if wanted.codes(CLASS) and len(wanted.terms) == 1:
            return f"{self._class_noun} {names[wanted.codes(CLASS)[0]]}"
        of_objects = self._phrase(wanted, "object" if self._is_of_images else self.noun, False)
        of_images = self._phrase(wanted, self._image_noun, True)
        if self._is_of_images:
            return " with ".join(filter(None, [of_images or "images", of_objects]))
        return " in ".join(filter(None, [of_objects, of_images]))

    def title(self, wanted: Query) -> str:
        """Return `name` for the start of a sentence. A class's name keeps its spelling."""
        return self.name(wanted) if wanted.codes(GT_CLASS) else capitalised(self.name(wanted))

    def remedy(self, wanted: Query) -> str:
        """Return the first remedy that a slice's groups have, or ""."""
        remedies = (self[key].groups[code].remedy for key, (code,) in wanted.terms)
        return next(filter(None, remedies), "")

    def _phrase(self, wanted: Query, noun: str, is_of_images: bool) -> str:
        terms = sorted(wanted.terms, key=lambda term: term[0] != CLASS)
        groups = [self[k].groups[e] for k, (e,) in terms if self[k].is_of_images == is_of_images]
        before = ", ".join(each.before for each in groups if each.before)
        words = [before, f"{noun}s", *(each.after for each in groups)]
        return " ".join(filter(None, words)) if groups else ""


def _typed_class(classes: Classes, label: int) -> str:
    """Return a class as `--class` takes it: by its name if that is unique, or else by its id."""
    name, id_ = classes.names[label], int(classes.ids[label])
    is_plain = not name.isdecimal() and name.casefold() != NOTHING.key
    return name if is_plain and classes.id_of(name) == id_ else str(id_)
