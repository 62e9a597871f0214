"""Finding the columns that hold a score for every class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.parameters import FEW_ROWS
from ilsvrc_core.files.headers import Hint, numbered_series
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.raw_table import Lists
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, positions_among, share
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.binary.scales import likeliest_scale, scores_of_both_classes
from ilsvrc_core.tasks.classification.tables.agreement import class_numberings
from ilsvrc_core.tasks.classification.tables.contents import (
    Content,
    Profile,
    are_falling,
    are_in_range,
    first_rows,
    width_of,
)
from ilsvrc_core.tasks.classification.tables.spellings import (
    classes_in_name,
    negative_and_positive_class,
)

_OF_SCORES = (Hint.SCORE, Hint.PREDICTION)


@dataclass(frozen=True, eq=False)
class ClassColumns:
    """Columns that may hold a score for every class."""

    columns: Sequence[Profile]
    is_sure: bool
    """Whether the columns are named as class scores, or sum like probabilities."""
    class_names: Sequence[str] = ()
    """The class name of each score, if it is known."""
    computed: Floats | None = None
    """(rows, classes): the scores, if they are not simply the stacked columns."""
    is_binary: bool = False
    """Whether the scores of two classes were computed from one, whose class comes second."""
    top1: Ints | None = None
    """(rows,): the index of each row's predicted class, if labels and not the scores decide it."""

    @lazy
    def values(self) -> Lists:
        """(rows, classes): the scores."""
        if self.computed is not None:
            return self.computed
        only = self.columns[0].column
        if not isinstance(only, Column):
            return only
        return np.stack([each.first.values for each in self.columns], axis=1)

    @lazy
    def best_columns(self) -> Ints:
        """(rows,): the index of each row's highest score."""
        return np.concatenate([block.argmax(axis=1) for block in row_blocks(self.values)])

    @lazy
    def _numbers(self) -> Array:
        """(classes,): each column's class id if the header gives it, and otherwise its index."""
        ids = [self.columns[0].classes.id_of(name) for name in self.class_names]
        return np.array(ids or range(self.values.shape[1]))

    @property
    def best(self) -> Column:
        """Each row's top-1 class, as a column of labels."""
        return Column(self._numbers[self.best_columns])

    def agreeing_with(self, labels: Profile, dataset: Dataset) -> "ClassColumns | None":
        """Return these scores if each row's top-1 class matches `labels`, and otherwise None.

        Rounding can tie two scores. The label was chosen before rounding, so it breaks the tie.
        """
        if not labels.could_be_labels or self.values.shape[1] < len(dataset.classes):
            return None
        label_numberings = class_numberings(labels.first, dataset)
        orders = class_numberings(Column(self._numbers), dataset)[: 1 if self.class_names else None]
        are_names = labels.content is Content.CLASS_NAMES
        if are_names and not self.class_names:
            # The labels' names reveal each column's class, even if the order is unusual.
            shown = np.full(len(self._numbers), NONE)
            shown[self.best_columns] = label_numberings[0]
            orders += when(sorted(shown) == list(range(len(dataset.classes))), [shown])
        label, order = max(
            product(label_numberings, orders),
            key=lambda pair: np.count_nonzero(
                (pair[0] == pair[1][self.best_columns]) & (pair[0] >= 0)
            ),
        )
        agreeing = self
        if are_names and len(order) == len(dataset.classes) and NONE not in order:
            agreeing = replace(self, class_names=[dataset.classes.keys[each] for each in order])
        rows = np.flatnonzero((label != order[self.best_columns]) & (label != NONE))
        if not len(rows) or len(rows) > len(label) / 2:
            return None if len(rows) or share(label == NONE) > 0.1 else agreeing
        values, columns = np.array(self.values), positions_among(order, label[rows])
        highest = values[rows].max(axis=1)
        if (values[rows, columns] < highest).any():
            return None
        values = values.astype(np.result_type(values, np.float32), copy=False)
        values[rows, columns] = np.nextafter(highest.astype(values.dtype), np.inf)
        return replace(agreeing, computed=values)


def fitting_widths(classes: Classes) -> set[int]:
    """Return the valid score counts: the class count, and 1000 or 1001 for ImageNet classes."""
    of_imagenet = classes.imagenet_index is not None or len(classes) == IMAGENET_CLASS_COUNT
    return {len(classes)} | (
        {IMAGENET_CLASS_COUNT, IMAGENET_CLASS_COUNT + 1} if of_imagenet else set()
    )


def class_columns(columns: Sequence[Profile], classes: Classes) -> list[ClassColumns]:
    """Return each group of `columns` that could hold a score per class, most likely first."""
    numeric = [e for e in columns if e.is_numeric and e.hint is not Hint.GROUND_TRUTH]
    single = [each for each in numeric if isinstance(each.column, Column)]
    found = [
        *_matrices([each for each in numeric if each not in single], classes),
        *_named_for_classes(single, classes),
    ]
    found = found or list(_numbered(single, classes)) or list(_matched_by_count(single, classes))
    # With few classes, a top-k ranking lists them all, so its confidences look like class scores.
    found = [each for each in found if not _are_top_k_confidences(each, columns)]
    # Prefer probabilities to logits, whose softmax temperature is unknown.
    return sorted(found, key=lambda each: (not each.is_sure, not _add_up(each.columns)))


def _are_top_k_confidences(scores: ClassColumns, columns: Sequence[Profile]) -> bool:
    labels = [e for e in columns if e.could_be_labels and e not in scores.columns]
    if scores.class_names or width_of(labels) < (width := width_of(scores.columns)):
        return False
    # A mapping from class to score lists the classes in the same order in every row.
    return are_falling(scores.columns) or any(e.width == width and e.distinct == 1 for e in labels)


def _add_up(columns: Sequence[Profile]) -> bool:
    """Whether the rows sum to 1, 100 or 255, like probabilities, percentages or votes."""
    rows = first_rows(columns)
    if not len(rows) or rows.min() < 0:
        return False
    totals = rows.sum(axis=1)
    return any(share(np.abs(totals / whole - 1) < 0.03) > 0.9 for whole in (1, 100, 255))


def _are_scores(columns: Sequence[Profile]) -> bool:
    """Whether `columns` hold scores. Integers are labels unless one-hot, quantised or negative."""
    if any(each.content is Content.FRACTIONS for each in columns):
        return True
    rows = first_rows(columns)
    if rows.shape[1] <= 2:
        return not any(each.could_be_labels for each in columns)
    is_ranking = share((np.diff(np.sort(rows), axis=1) != 0).all(axis=1)) > 0.5
    # A filler of -1 may pad a ranking.
    is_strange = ~are_in_range(rows, columns[0].classes) & (rows != -1)
    is_odd = not all(each.could_be_labels for each in columns) or share(is_strange) > 0.1
    return _add_up(columns) or is_odd or (not is_ranking and rows.shape[1] > 5)


def _matrices(lists: Sequence[Profile], classes: Classes) -> Iterator[ClassColumns]:
    for each in lists:
        assert not isinstance(each.column, Column)
        is_matrix = each.column.ndim == 2 and each.column.dtype.kind in "fiub"
        if not is_matrix or each.width not in fitting_widths(classes):
            continue
        is_one_hot_gt = each.hint is Hint.LABEL and each.content is Content.WHOLE_NUMBERS
        if (each.hint is Hint.SCORE or _are_scores([each])) and not (
            is_one_hot_gt and len(lists) > 1
        ):
            yield ClassColumns([each], each.hint in _OF_SCORES or _add_up([each]))


def _named_for_classes(single: Sequence[Profile], classes: Classes) -> Iterator[ClassColumns]:
    groups: dict[tuple[str, str], dict[Profile, str]] = defaultdict(dict)
    for each in single:
        for around, word in classes_in_name(each.name, classes):
            groups[around][each] = word
    for (prefix, suffix), words in groups.items():
        if len(words) > len(classes):
            words = {e: word for e, word in words.items() if e.content is Content.FRACTIONS}
        members = list(words)
        is_flag = all(e.content is Content.WHOLE_NUMBERS for e in members) and len(groups) > 1
        if len(members) < len(classes) or (is_flag and "pred" not in prefix + suffix):
            continue
        # The model may have classes that the dataset lacks.
        others = [
            each
            for each in single
            if each not in words and each.content is Content.FRACTIONS
            and each.name.startswith(prefix) and each.name.endswith(suffix)
            and (prefix or suffix or each.hint is Hint.NOTHING)
        ]  # fmt: skip
        if others and not _add_up(members):
            is_whole = bool(prefix or suffix) or _add_up([*members, *others])
            yield from when(is_whole, [ClassColumns([*members, *others], is_sure=True)])
        else:
            yield ClassColumns(members, is_sure=True, class_names=list(words.values()))


def _numbered(single: Sequence[Profile], classes: Classes) -> Iterator[ClassColumns]:
    """Yield numbered series such as logit_0 to logit_9. ImageNet's may include a background."""
    named = [each for each in single if each.name]
    for series in numbered_series([each.name for each in named]):
        members = [named[at] for at in series]
        is_ranked = "top" in members[0].name.lower()
        if len(members) in fitting_widths(classes) and _are_scores(members) and not is_ranked:
            yield ClassColumns(members, is_sure=True)


def _matched_by_count(single: Sequence[Profile], classes: Classes) -> Iterator[ClassColumns]:
    """Yield a group with one numeric column per class, whatever the columns' names."""
    free = [each for each in single if each.hint in (Hint.NOTHING, *_OF_SCORES)]
    fractions = [each for each in free if each.content is Content.FRACTIONS]
    if len(fractions) > 1:
        # A class that is never predicted may have the score 0 throughout.
        fractions = [e for e in free if e in fractions or not (e.name or e.sample.any())]
    for members in (fractions, free):
        if len(members) in fitting_widths(classes) and _are_scores(members):
            # In pairs of a label and its score, half of the columns are integers.
            is_mixed = 0 < len(fractions) <= len(members) / 2
            if _add_up(members) or (_are_alike(members) and not is_mixed):
                yield ClassColumns(members, is_sure=_add_up(members))
                return
    for start in range(min(len(free) - len(classes) + 1, 20)):
        members = free[start : start + len(classes)]
        if _add_up(members) and all(each in fractions for each in members):
            yield ClassColumns(members, is_sure=True)
            return


def _are_alike(columns: Sequence[Profile]) -> bool:
    """Whether columns share a range and type of name, as logits do but a score and a loss don't."""
    if len({each.hint for each in columns}) > 1 and len(columns) < 10:
        return False
    rows = first_rows(columns)
    if len(rows) < 10 or len(columns) >= 10:
        return True
    rows = rows[:, rows.any(axis=0)]
    ranges = {(column.min() >= 0, np.abs(column).max() <= 1) for column in rows.T}
    # The logits of a class that the model favours may never be negative.
    if (
        columns[0].at == 0
        and not any(e.name for e in columns)
        and not any(is_small for _, is_small in ranges)
    ):
        return True
    # Small logits may all lie within 1, but those of every class are sometimes negative.
    return len(ranges) == 1 or not any(is_unsigned for is_unsigned, _ in ranges)


def two_class_columns(column: Profile, classes: Classes, *, is_meant: bool) -> ClassColumns | None:
    """Expand one probability or logit per row to the scores of two classes.

    The value's own class comes second, and the column's name may say which that is. If it never
    favours the other class, it is probably a top-1 confidence. Return None then, unless `is_meant`
    says that the column is known to be the score of one class.
    """
    values = column.first.values.astype(np.float64)
    scores = scores_of_both_classes(values, likeliest_scale(values, column.name))
    if not is_meant and not (scores[:, 0] - values > 1e-9).any():
        return None
    found = ClassColumns([column], column.hint is not Hint.NOTHING, computed=scores, is_binary=True)
    keys = negative_and_positive_class(column.name, classes)
    return replace(found, is_sure=True, class_names=keys) if keys else found


def look_like_two_models(scores: ClassColumns) -> bool:
    """Whether two columns of probabilities rise together, as those of two classes do not."""
    if len(scores.columns) != 2 or scores.class_names or scores.columns[0].is_stated:
        return False
    rows = first_rows(scores.columns)
    if len(rows) < FEW_ROWS or rows.min() < 0 or rows.max() > 1 or _add_up(scores.columns):
        return False
    return bool(np.cov(rows.T)[0, 1] > 0)


def scores_of_wrong_width(columns: Sequence[Profile], *, is_array: bool) -> ClassColumns | None:
    """Return columns that are clearly class scores, but too many or too few for the classes.

    `is_array` means that `columns` come from one unnamed matrix. The mismatch is reported later,
    when the scores are ranked.
    """
    fractions = [
        e for e in columns if e.content is Content.FRACTIONS and e.hint is not Hint.MEASURE
    ]
    lists = [e for e in fractions if not isinstance(e.column, Column) and e.column.ndim == 2]
    if lists:
        return ClassColumns(lists[:1], is_sure=True)
    single = [each for each in fractions if isinstance(each.column, Column)]
    is_clear = width_of(single) > 1 and (len(single) > 30 or _add_up(single))
    if is_array and len(single) > 1 and all(e in single or not e.sample.any() for e in columns):
        single, is_clear = list(columns), all(each.is_numeric for each in columns)
    return ClassColumns(single, is_sure=True) if is_clear else None
