"""Working out a dataset's classes, colours and ignored values from what it declares or contains."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets import cityscapes
from ilsvrc_core.datasets.classes import Classes, distinct_class_names
from ilsvrc_core.datasets.mask_coding import MOST_CLASSES, MaskCoding
from ilsvrc_core.files.masks import VALUE_COUNT, WHITE, grey_level, packed
from ilsvrc_core.formats.mask_folders.binary import binary_reading
from ilsvrc_core.formats.mask_folders.class_list import ListedClass
from ilsvrc_core.formats.mask_folders.survey import Survey
from ilsvrc_core.formats.voc import VOC_CLASSES
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import when

_is_void = re.compile(r"_*(void|ignored?|unlabell?ed)_*", re.IGNORECASE).fullmatch
_is_background = re.compile(r"_*(background|bg)_*", re.IGNORECASE).fullmatch
_LEAST_GREY_STEP = 16
"""Values that are all this far apart were chosen to be seen, so 255 is one of the classes."""


class Declared(NamedTuple):
    """What a dataset's format, its class list or the user says about its masks."""

    classes: Sequence[ListedClass] = ()
    source: str = ""
    """The name of the class list, if there is one."""
    ignored: Sequence[int] = ()
    """The values that the format ignores."""
    palette: Sequence[int] = ()
    """The colour of each value, as 0xRRGGBB, for the classes that have none of their own."""


def _voc_colour(value: int) -> int:
    """VOC's colour map deals out a value's bits to red, green and blue, from their highest bit."""
    bits = [value >> place & 1 for place in range(9)]
    return packed(*(sum(bit << 7 - at for at, bit in enumerate(bits[c::3])) for c in range(3)))


VOC_PALETTE = tuple(map(_voc_colour, range(WHITE + 1)))
VOC = Declared([ListedClass(e) for e in ("background", *VOC_CLASSES)], "", [WHITE], VOC_PALETTE)


def cityscapes_classes(*, has_train_ids: bool) -> Declared:
    """Return Cityscapes' 19 scored classes, numbered by their labelIds or their trainIds."""
    classes = [
        ListedClass(each.name, train_id if has_train_ids else each.label_id, packed(*each.colour))
        for train_id, each in enumerate(cityscapes.LABELS)
    ]
    ignored = [*when(not has_train_ids, cityscapes.UNSCORED_LABEL_IDS), WHITE]
    void = [ListedClass("void", ignored[0], packed(*e)) for e in cityscapes.UNSCORED_COLOURS]
    return Declared([*classes, *void], ignored=ignored)


def with_background(classes: Sequence[ListedClass]) -> list[ListedClass]:
    """Put the background first in a list of VOC's objects, which may lack it."""
    first = classes[0]
    has_zero = first.value is not None or _is_background(first.name) or first.colour == 0
    return [*when(not has_zero, [ListedClass("background")]), *classes]


def coding_of(declared: Declared, ignore: str | None, find: Callable[[], Survey]) -> MaskCoding:
    """Return what a dataset's masks mean. `ignore` is the value of `--ignore`.

    `find` decodes all masks, and so is called only if the class list cannot settle this.
    """
    words = [each.strip() for each in (ignore or "").split(",") if each.strip()]
    keeps_all = [each.lower() for each in words] == ["none"]
    ignored = set(when(not keeps_all, list(declared.ignored)))
    classes = _with_values(_as_foreground(declared.classes), skips_zero="0" in words)
    values = [each.value for each in classes if each.value != WHITE]
    # Two classes are often saved as black and white, whatever their list says.
    may_be_binary = values == [0, 1] and WHITE not in ignored
    found = find() if may_be_binary or not classes else Survey([], [])
    unscored = {int(each) for each in words if each.isdecimal()}
    # Where the format ignores 255, it is the foreground only if nothing else could be.
    unscored |= ignored if len(set(found.values) - {0, WHITE}) else set()
    is_binary, smoothing = binary_reading(found, unscored, scores_white=keeps_all)
    is_listed = bool(classes) or is_binary
    if not classes:
        classes = _unnamed(found, is_binary=is_binary, keeps_white=keeps_all)
    stated = {_value_named(each, classes) for each in when(not keeps_all, words)}
    if not keeps_all:
        ignored |= {_value(each) for each in classes if _is_void(each.name)}
        ignored |= set(when(not is_binary and all(e.value != WHITE for e in classes), [WHITE]))
    is_known = declared.ignored or is_binary or any(_is_void(each.name) for each in classes)
    basis = Basis.STATED if words else Basis.FORMAT if is_known else Basis.ASSUMED
    coding = _coding(classes, sorted(ignored | stated), declared)
    unseen = when(not is_listed and not found.colours, coding.classes.ids.tolist())
    return replace(
        coding,
        ignored_basis=basis,
        is_binary=is_binary,
        smoothing=smoothing,
        is_listed=is_listed,
        unseen_ids=tuple(each for each in unseen if each not in found.values),
    )


def _as_foreground(classes: Sequence[ListedClass]) -> Sequence[ListedClass]:
    """Add the background to a list of one class, since a mask must also show where that is not."""
    if len(classes) != 1:
        return classes
    (only,) = classes
    if _is_background(only.name) or only.colour == 0:
        return [only._replace(value=0), ListedClass("foreground", 1)]
    background = ListedClass("background", 0, None if only.colour is None else 0)
    return [background, only._replace(value=only.value or 1)]


def _value(listed: ListedClass) -> int:
    assert listed.value is not None
    return listed.value


def _with_values(classes: Sequence[ListedClass], *, skips_zero: bool) -> list[ListedClass]:
    """Number classes that have no values: from 0, or from 1 if 0 is ignored and is not listed."""
    if not classes or classes[0].value is not None:
        return list(classes)
    name = classes[0].name
    first = int(skips_zero and not _is_void(name) and not _is_background(name))
    if classes[0].colour is not None:
        first = 0
    return [each._replace(value=value) for value, each in enumerate(classes, first)]


def _unnamed(found: Survey, *, is_binary: bool, keeps_white: bool) -> list[ListedClass]:
    """Make up a class for each value or colour that occurs in the masks."""
    if is_binary:
        return [ListedClass("background", 0), ListedClass("foreground", 1)]
    if found.colours:
        # Only the first colours of VOC's map are distinctive enough to say that it is the one.
        voc = {VOC_PALETTE[e]: e for e in (*range(len(VOC.classes)), WHITE)}
        is_voc = voc.keys() >= set(found.colours)
        return [
            ListedClass(
                "void" if is_voc and voc[e] == WHITE else f"#{e:06x}", voc[e] if is_voc else at, e
            )
            for at, e in enumerate(found.colours)
        ]
    is_spread = len(found.values) > 1 and np.diff(found.values).min() >= _LEAST_GREY_STEP
    values = [each for each in found.values if each != WHITE or is_spread or keeps_white]
    low = [each for each in values if each != WHITE]
    # A model also knows the classes that this split happens to lack.
    if low and not is_spread and low[-1] < min(2 * len(low) + _LEAST_GREY_STEP, MOST_CLASSES):
        values = sorted({*values, *range(min(low[0], 1), max(low[-1], 1) + 1)})
    return [ListedClass(f"class {each}", each) for each in values]


def _value_named(word: str, classes: Sequence[ListedClass]) -> int:
    """Return the value for one item of `--ignore`, which is a number or a class's name."""
    if re.fullmatch(r"-?[0-9]{1,5}", word) and int(word) < VALUE_COUNT:
        return int(word) if 0 <= int(word) < VALUE_COUNT - 1 else WHITE
    if named := [each for each in classes if each.name.casefold() == word.casefold()]:
        return _value(named[0])
    raise InspectorError(
        f"{word!r} cannot be ignored. Give a mask value from 0 to 65535, a class name, or none."
    )


def _coding(
    listed: Sequence[ListedClass], ignored: Sequence[int], declared: Declared
) -> MaskCoding:
    scored = sorted({e.value: e for e in listed if e.value not in ignored}.values(), key=_value)
    where = declared.source or "The ground truth"
    if not 0 < len(scored) <= MOST_CLASSES:
        raise InspectorError(
            f"{where} has {len(scored):,} classes that are not ignored, but a dataset of masks "
            f"must have 1 to {MOST_CLASSES}."
        )
    ids = np.array(list(map(_value, scored)))
    names = distinct_class_names([each.name for each in scored], ids)
    own = [(each.colour, _value(each)) for each in listed if each.colour is not None]
    of_palette = [
        (declared.palette[value], value)
        for value in (*ids.tolist(), *ignored)
        if value < len(declared.palette) and all(value != each for _, each in own)
    ]
    # A palette is often padded with black, so of two values with one colour the first has it.
    table = dict(reversed([*own, *of_palette]))
    if len(dict(own)) < len(own):
        raise InspectorError(f"{where} gives two classes the same colour.")
    colour_of = {value: colour for colour, value in table.items()}
    colours = [colour_of[each] for each in ids.tolist() if each in colour_of]
    # Greys would not stand out on an image.
    are_drawn = len(colours) == len(ids) and None in map(grey_level, colours)
    category_of = {each.name: each.category for each in cityscapes.LABELS}
    categories: dict[str, list[int]] = {}
    for each in when(names == list(category_of), scored):
        categories.setdefault(category_of[each.name], []).append(_value(each))
    listing = f"The classes are those in {declared.source}. " if declared.source else ""
    return MaskCoding(
        Classes(names, names, ids),
        tuple(ignored),
        colour_table=table,
        class_colours=np.array([list(e.to_bytes(3)) for e in colours], np.uint8)
        if are_drawn
        else None,
        categories=categories,
        advice_on_colours="List each class with its colour, as name,r,g,b, in --classes.",
        advice_on_values=(
            f"{listing}List all classes with --classes, or ignore a value with --ignore. With "
            "--ignore 0, a list of names counts from 1."
        ),
    )
