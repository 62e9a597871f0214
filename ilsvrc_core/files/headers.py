"""Infer the roles of columns from their names: a table's header, JSON keys or array names.

Names are matched in lower case and without punctuation. In a tuple of patterns, the first pattern
that matches any name is used.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

MOST_LABEL_COLUMNS = 30
"""A table with more columns than this is assumed to have one column per class."""

Fields = list[tuple[int, str]]
"""(column index, role) pairs. Roles are image, label, track, score, box, mask, xmin and so on."""

_LONGEST_USUAL_LIST = 10
_GT = re.compile(r"true|truth|target|actual|correct|^gt|gts?$")
_CLASS_WORDS = r"(class(es)?|labels?|category|ids?|idx|index|names?|wnids?|y)*"
_GT_LABEL = rf"{_CLASS_WORDS}(true|(ground)?truth|targets?|actuals?|gts?){_CLASS_WORDS}"
_MEASURE = (
    r".*(loss|entropy|margin|latency|time|epoch|fold|batch|width|height|error|uncertainty).*"
    r"|split|seed|step|rank|ms"
)
_PREDICTED = re.compile(r"pred(?!ictionstring)|guess|top(k|\d)|yhat|argmax")

_IMAGE = (
    r"(image|img|frame|file|f)(name|path)s?|paths?",
    r"(image|img|frame|file)(id|index|idx|indice)?s?",
    r"names?",
    r"index|idx|ids?",
)
_LABEL = r"((class(es)?|labels?|category|cls)(id|index|idx|name)?s?|wnids?|synsets?)\d*"
_CLASS_INDEX = r"(index|idx|indices)\d*"
_SCORE_WORD = r"conf(idence)?|score|prob(a|ability|abilitie)?|logit|softmax"
_SCORE = rf".*({_SCORE_WORD})s?(top)?\d*|(top(k|\d+))?(value|output)s?\d*"
_BOX = (r"pred(icted)?b?box(es)?", r"b?box(es)?|xyxy")
_MASK = (r"pred(icted)?(mask|labelmap)s?", r"(mask|labelmap)s?")
_TRACK, _TRACK_IN_VIDEO = r"(pred)?track(er)?(id)?s?", r"(obj(ect)?|instance)?ids?"
_CENTRE_X = r"cx|xc|xcent(er|re)|cent(er|re)x"
_LEFT = rf"(pred|b?box)?(xmin|x[01]?|left|{_CENTRE_X})"
_TOP = r"(pred|b?box)?(ymin|y[01]?|top|cy|yc|ycent(er|re)|cent(er|re)y)"
# If there is a second corner, width and height columns give the image size, not the box size.
_RIGHT = (r"(pred|b?box)?(xmax|x2|right)", r"(b?box)?(w|width)")
_BOTTOM = (r"(pred|b?box)?(ymax|y2|bottom)", r"(b?box)?(h|height)")
_NUMBERED_SIDE = r"(b?box\w*|[xy](min|max)?|[wh])\d+"


@lru_cache(maxsize=4096)
def _normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


class _Header:
    """The normalised names of a header. Names of ground-truth columns are replaced by ""."""

    def __init__(self, names: Sequence[str], widths: Sequence[int] = ()) -> None:
        self.names = ["" if _GT.search(name) else name for name in map(_normalised, names)]
        self._widths = widths or [1] * len(names)

    def named(self, patterns: str | Sequence[str]) -> list[int]:
        for pattern in map(re.compile, [patterns] if isinstance(patterns, str) else patterns):
            if fields := [at for at, name in enumerate(self.names) if pattern.fullmatch(name)]:
                return fields
        return []

    def width(self, fields: list[int]) -> int:
        """Return the total number of values that these fields have in one row."""
        return sum(self._widths[field] for field in fields)

    def families(self, fields: list[int]) -> list[list[int]]:
        """Group fields into numbered series, such as prob_0 to prob_4, with the widest first."""
        series = numbered_series([self.names[field] for field in fields])
        families = [[fields[at] for at in each] for each in series]
        return sorted(families, key=self.width, reverse=True)

    def corners(self) -> list[list[int]]:
        """Return the candidate fields for each side of a box, or [] without a left and top."""
        sides = list(map(self.named, (_LEFT, _TOP, _RIGHT, _BOTTOM)))
        return sides if sides[0] and sides[1] else []


def is_gt(name: str) -> bool:
    """Return whether a column name indicates ground truth."""
    return bool(name) and not _Header([name]).names[0]


def is_prediction(name: str) -> bool:
    """Return whether a column name indicates predictions."""
    return bool(_PREDICTED.search(_Header([name]).names[0]))


def image_fields(names: Sequence[str]) -> list[int]:
    """Return the indices of the columns that could identify the image. Several are ambiguous."""
    return _Header(names).named(_IMAGE)


class Hint(Enum):
    """The role that a column's name suggests. The column's values must confirm it."""

    IMAGE = auto()
    PREDICTION = auto()
    GROUND_TRUTH = auto()
    LABEL = auto()
    """A class label, either predicted or ground truth."""
    INDEX = auto()
    """The number of a row, an image or a class."""
    SCORE = auto()
    MEASURE = auto()
    """Something else that is logged beside predictions, such as the loss."""
    NOTHING = auto()


_HINTS = (
    (Hint.GROUND_TRUTH, _GT_LABEL),
    (Hint.MEASURE, rf".*({_GT.pattern}).*"),
    (Hint.SCORE, rf".*({_SCORE_WORD}).*|p\d*|(top(k|\d+))?values?\d*"),
    (
        Hint.PREDICTION,
        rf".*({_PREDICTED.pattern}|runnerup).*|second({_CLASS_WORDS}|best)|outputs?\d*",
    ),
    (Hint.MEASURE, _MEASURE),
    (Hint.INDEX, rf"{_CLASS_INDEX}|ids?|unnamed0"),
    (Hint.IMAGE, "|".join(_IMAGE)),
    (Hint.LABEL, _LABEL),
)


def hint_of(name: str) -> Hint:
    """Return the role that a column name suggests."""
    normalised = _normalised(name)
    return next(
        (hint for hint, pattern in _HINTS if re.fullmatch(pattern, normalised)), Hint.NOTHING
    )


def has_role_names(names: Sequence[str]) -> bool:
    """Return whether any column name suggests a role."""
    return any(hint_of(name) is not Hint.NOTHING for name in names)


def numbered_series(names: Sequence[str]) -> list[list[int]]:
    """Group the indices of names into consecutively numbered series, such as prob_0 to prob_4.

    Each group is sorted by number. A name that is not part of a series forms its own group.
    """
    by_stem: dict[str, list[int]] = {}
    for at, name in enumerate(map(_normalised, names)):
        by_stem.setdefault(re.sub(r"\d+", "#", name), []).append(at)
    series = []
    for members in by_stem.values():
        number = {at: int("0" + re.sub(r"\D", "", names[at])[-9:]) for at in members}
        is_consecutive = sorted(number.values()) == [
            min(number.values()) + n for n in range(len(number))
        ]
        # top1 and top5 are separate columns, not a series.
        series += (
            [sorted(members, key=number.__getitem__)] if is_consecutive else [[e] for e in members]
        )
    # In label, label2, label3, the first has no number.
    for first in [each for each in series if len(each) == 1]:
        stem = _normalised(names[first[0]]) if first else ""
        if stem and (
            rest := next((e for e in series if e and _normalised(names[e[0]]) == f"{stem}2"), None)
        ):
            first += rest
            rest.clear()
    return [each for each in series if each]


def has_corner_columns(names: Sequence[str]) -> bool:
    """Return whether a header has a column for each side of a box."""
    corners = _Header(names).corners()
    return bool(corners) and all(corners)


def is_type_or_unit(cell: str) -> bool:
    """Return whether a cell, such as int64 or ms, could belong to a second line of a header."""
    return bool(re.fullmatch(r"(u?int|float)\d*|str(ing)?|object|category|double|m?s|%|-*", cell))


def has_shape_columns(names: Sequence[str]) -> bool:
    """Return whether a header has box, mask or track columns, and not only class labels."""
    header = _Header(names)
    sides = header.named(r"b?box\w*\d+|[xy](min|max)\d+|predictionstring")
    return has_corner_columns(names) or bool(sides or header.named((*_BOX, *_MASK, _TRACK)))


def gives_sizes(names: Sequence[str]) -> bool:
    """Return whether the names indicate boxes with a width and height, as in COCO's `bbox`."""
    header = _Header(names)
    if header.named("bbox") and header.named("categoryid"):
        return True
    return bool(header.corners() and header.named(_RIGHT[1]) and not header.named(_RIGHT[0]))


def gives_centres(names: Sequence[str]) -> bool:
    """Return whether the names indicate that x and y are the centre of the box."""
    return bool(_Header(names).named(f"(b?box)?({_CENTRE_X})"))


def prediction_fields(names: Sequence[str], widths: Sequence[int] = ()) -> Fields | None:
    """Return the prediction columns in the official order, or None if the names are ambiguous.

    `widths` says how many values each field has in a row, where cells may hold lists.
    """
    header = _Header(names, widths)
    images, corners = header.named(_IMAGE), header.corners()
    boxes, masks = header.named(_BOX)[:1], header.named(_MASK)[:1]
    if len(images) > 1 or any(len(side) != 1 for side in corners):
        return None
    if not corners and not boxes and header.named(_NUMBERED_SIDE):
        return None
    tracks = header.named(_TRACK)
    if (corners or boxes) and header.named("frame.*"):
        tracks = tracks or [at for at in header.named(_TRACK_IN_VIDEO) if at not in images]
    scores = [
        at for at in header.named(_SCORE) if header.names[at] != "output" or header.width([at]) > 1
    ]
    taken = {*images, *boxes, *masks, *tracks, *scores, *(side for (side,) in corners)}
    labels = _labels(header, taken, prefers_index=bool(scores) and not corners and not boxes)
    scores = _scores(header, scores, labels)
    if len(scores) > MOST_LABEL_COLUMNS >= header.width(labels):
        labels = []
    if not (labels or scores or masks) or (corners and not (labels and scores)):
        return None
    parts = {"image": images, "label": labels, "track": tracks[:1], "score": scores}
    parts |= dict(zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=False)) or {"box": boxes}
    return [(at, what) for what, fields in (parts | {"mask": masks}).items() for at in fields]


def _labels(header: _Header, taken: set[int], *, prefers_index: bool) -> list[int]:
    """Return the columns of predicted labels, skipping `taken`, the columns with other roles."""
    free = [at for at in range(len(header.names)) if at not in taken]
    # Next to a prediction column, a label column is ground truth and must not be scored.
    ranked_labels = [
        at for at in free if _PREDICTED.search(header.names[at]) or header.names[at] == "output"
    ]
    # Try these last: a lone top1 or top5 may be a correct/wrong flag, and a class name may belong
    # to two classes.
    ranked_labels.sort(
        key=lambda at: (bool(re.fullmatch(r"top\d+", header.names[at])), "name" in header.names[at])
    )
    labels = [at for at in header.named(_LABEL) if at in free]
    # timm calls the class number "index". In the first column, "index" is the row number.
    indices = [at for at in header.named(_CLASS_INDEX) if at in free]
    if labels and (not prefers_index or (indices == [0] and header.width(indices) == 1)):
        indices = []
    return next(iter(header.families(ranked_labels or indices + labels)), [])


def _scores(header: _Header, fields: list[int], labels: list[int]) -> list[int]:
    """Return the score columns: one per class if available, otherwise one per predicted label."""
    families = header.families(
        sorted(fields, key=lambda at: ("logit" in header.names[at], len(header.names[at])))
    )
    if families and (
        not labels or header.width(families[0]) > max(header.width(labels), _LONGEST_USUAL_LIST)
    ):
        return families[0]
    fitting = [each for each in families if header.width(each) == header.width(labels)]
    # A single field may be a score for each of a few classes, or a list of another length.
    return next(iter(fitting or [e for e in families if len(e) == 1 < header.width(e)]), [])
