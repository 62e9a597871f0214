"""Giving each column of a classifier's table its role, or asking where that stays unclear."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NoReturn

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.headers import Hint, numbered_series
from ilsvrc_core.submissions.roles import Role, Roles, column_title
from ilsvrc_core.submissions.submission import Column
from ilsvrc_core.submissions.table import Table
from ilsvrc_core.support.arrays import NONE, Ints, share
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.classification.rows import MAX_GUESSES
from ilsvrc_core.tasks.classification.tables.agreement import (
    beats_chance,
    class_readings,
    equals,
    say_the_same,
)
from ilsvrc_core.tasks.classification.tables.class_columns import (
    ClassColumns,
    class_columns,
    misfitting_scores,
    two_class_columns,
)
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, width_of
from ilsvrc_core.tasks.classification.tables.images import counts_rows, true_labels_of_rows
from ilsvrc_core.tasks.classification.tables.question import question

Ranking = list[Profile]
"""The columns of one model's predicted labels, best first."""

_ROWS_WITH_REPEATS = 0.2
"""A ranking names no class twice. Two models, or a model and the ground truth, often agree."""
_LONE_TOP_K = re.compile(r"top[\W_]?\d+", re.IGNORECASE)


class RoleFinder:
    """The roles of one table's columns, beside its column of images.

    `columns` are all the others that the user has not ruled out. `names` stand in for a column of
    images that the table lacks. Of the `datasets`, which have the same classes, any may be meant.
    """

    def __init__(
        self,
        table: Table,
        columns: Sequence[Profile],
        image: Profile | None,
        names: Column | None,
        datasets: Sequence[Dataset],
    ) -> None:
        self._table, self._columns, self._image = table, columns, image
        self._names = image.first if image else names
        self._datasets, self._dataset = datasets, datasets[0]

    def roles(self) -> Roles:
        """Raises UnclearColumnsError if the table can be read in several ways, or in none."""
        named = self._named_predictions
        scores = self._class_scores()
        if named:
            agreeing = scores and scores.agreeing_with(named[0], self._dataset)
            return self._of_scores(agreeing) if agreeing else self._of_labels(named)
        if scores and self._stand_alone(scores):
            return self._of_scores(scores)
        if labels := self._unnamed_predictions():
            agreeing = scores and scores.agreeing_with(labels[0], self._dataset)
            if scores and not agreeing and not self._outdoes(labels, scores):
                self._ask_which([labels[0], scores.columns[0]])
            self._require_no_stray_scores(labels if scores is None else [])
            return self._of_scores(agreeing) if agreeing else self._of_labels(labels)
        if misfitting := self._misfitting_scores:
            return self._of_scores(misfitting)
        return self._of_labels(self._ground_truth_alone(scores))

    # What the ground truth says of a column

    @lazy
    def _true_labels(self) -> list[Ints]:
        rows = len(self._columns[0])
        return [e for each in self._datasets for e in true_labels_of_rows(self._names, rows, each)]

    def _beats_chance(self, column: Column) -> bool:
        return beats_chance(column, self._true_labels, self._dataset)

    @lazy
    def _label_columns(self) -> list[Profile]:
        """Those that could hold classes, and are not named or stated as predictions or scores."""
        hints = (Hint.PREDICTION, Hint.SCORE, Hint.IMAGE)
        columns = [e for e in self._columns if e.could_be_labels and e.hint not in hints]
        # Quantised scores for many classes are whole numbers too.
        return columns if len(columns) <= 2 * MAX_GUESSES**2 else []

    @lazy
    def _copies_of_truth(self) -> list[Profile]:
        """The columns that equal the ground truth on every row."""
        return [
            each
            for each in self._label_columns
            if each.width == 1
            and any(equals(each.first, truth, self._dataset) for truth in self._true_labels)
        ]

    # Predicted labels

    @lazy
    def _named_predictions(self) -> Ranking:
        """Those that the user or the header calls predictions. A list of labels is one too."""
        if stated := [e for e in self._columns if e.is_stated and e.hint is Hint.PREDICTION]:
            is_one_score = len(stated) == 1 and stated[0].content is Content.FRACTIONS
            return [] if is_one_score else stated
        if any(each.is_stated and each.hint is Hint.SCORE for each in self._columns):
            return []
        in_scores = {each for scores in self._score_groups for each in scores.columns}
        columns = [each for each in self._columns if each not in in_scores]
        named = [e for e in columns if e.hint is Hint.PREDICTION and e.content in _OF_LABELS]
        lists = [e for e in self._label_columns if e.width > 1 and e in columns]
        lists = [e for e in lists if e.hint in (Hint.LABEL, Hint.INDEX) or len(columns) == 1]
        rankings = _series([e for e in named if e.could_be_labels] or named) or _series(lists)
        # A lone top1 or top5 may only say whether the prediction was right.
        return self._one_of([each for each in rankings if not _is_flag(each)] or rankings)

    def _unnamed_predictions(self) -> Ranking:
        """The labels of a table whose header, if it has one, does not say "prediction"."""
        in_scores = {e for scores in self._score_groups if scores.is_sure for e in scores.columns}
        columns = [e for e in self._label_columns if e not in in_scores and not e.is_stated]
        columns = [e for e in columns if e.hint is not Hint.GROUND_TRUTH and not self._counts(e)]
        columns = columns or self._labels_out_of_range()
        rankings = _series(columns)
        unnamed = [each for each in columns if each.hint is Hint.NOTHING]
        if len(unnamed) == len(columns) > 1 and self._is_unnamed_ranking(unnamed):
            return unnamed
        others = [e for e in rankings if len(e) > 1 or e[0] not in self._copies_of_truth]
        if len(rankings) == len(others) == 1 and self._needs_no_evidence(others[0]):
            return self._one_of(others)
        likely = [e for e in others if self._beats_chance(e[0].first)]
        likely += [e for e in others if e not in likely and e[0].content is Content.CLASS_NAMES]
        if not self._true_labels:
            # A split without ground truth has no column of it.
            likely += [e for e in others if e not in likely and e[0].hint is Hint.LABEL]
        doubtful = [e[0] for e in others if e not in likely and e[0].hint is not Hint.MEASURE]
        # A later place in a ranking is seldom right, and would be dropped in silence.
        lower = [
            e for e in doubtful if likely and e.distinct > 1 and _is_ranking([likely[0][0], e])
        ]
        if lower or (doubtful and not likely and not self._misfitting_scores):
            self._ask_which([*(e[0] for e in likely or rankings), *lower])
        return self._one_of(likely)

    def _outdoes(self, labels: Ranking, scores: ClassColumns) -> bool:
        return self._beats_chance(labels[0].first) and not self._beats_chance(scores.best)

    def _needs_no_evidence(self, only: Ranking) -> bool:
        """The one column of classes is the predictions, unless the table is mostly about more."""
        if only[0].hint in (Hint.LABEL, Hint.INDEX, Hint.MEASURE):
            return only[0].hint is not Hint.MEASURE
        others = self._unexplained(only)
        fractions = [each for each in others if each.content is Content.FRACTIONS]
        is_beside_classes = any(each.content is Content.WHOLE_NUMBERS for each in others)
        is_beside_classes |= any(each.hint is Hint.GROUND_TRUTH for each in others)
        return not is_beside_classes and width_of(fractions) <= width_of(only)

    def _unexplained(self, used: Sequence[Profile]) -> list[Profile]:
        """The other columns that might have to do with predictions, in a form not understood."""
        return [
            each
            for each in self._columns
            if each not in used
            and each.hint not in (Hint.MEASURE, Hint.IMAGE)
            and (each.width > 1 or each.distinct > 1)
            and not self._counts(each)
            and not (each.content is Content.TEXT and each.distinct > len(self._dataset.classes))
        ]

    def _counts(self, column: Profile) -> bool:
        is_numbers = column.content is Content.WHOLE_NUMBERS and column.hint is not Hint.LABEL
        return is_numbers and len(self._columns) > 1 and counts_rows(column)

    def _labels_out_of_range(self) -> list[Profile]:
        """Where nothing else could be the labels, reading these reports what is wrong with them."""
        if self._label_columns or self._score_groups:
            return []
        hints = (Hint.LABEL, Hint.INDEX, Hint.NOTHING)
        columns = [e for e in self._columns if e.content in _OF_LABELS and e.hint in hints]
        return [each for each in columns if each.hint is Hint.LABEL] or columns

    def _is_unnamed_ranking(self, columns: Ranking) -> bool:
        """As `fix` writes it, or an array holds it: each row's best labels, in their order."""
        if len({each.content for each in columns}) > 1 or not _is_ranking(columns):
            return False
        if not (copies := self._copies_of_truth):
            if columns[0].name and self._true_labels:
                # Under a header, the later columns may be anything else that was logged.
                return len(columns) > 2 and all(self._beats_chance(e.first) for e in columns[:2])
            is_first_idle = len(columns) == 2 and not self._beats_chance(columns[0].first)
            return not (is_first_idle and self._beats_chance(columns[1].first))
        # A model without errors has the ground truth first, and then never again.
        is_full = len(columns) >= min(MAX_GUESSES, len(self._dataset.classes))
        is_second_a_model = columns[1] not in copies and self._beats_chance(columns[1].first)
        if columns[0] in copies:
            return is_full and not is_second_a_model
        return is_full and self._beats_chance(columns[0].first)

    def _one_of(self, rankings: list[Ranking]) -> Ranking:
        """The longest, if all begin with the same class. Names need no numbering, so they lead."""
        for ranking in rankings:
            if len(ranking) > 1 and not _is_ranking(ranking):
                self._ask_which(ranking)
        for one, other in combinations(rankings, 2):
            if not say_the_same(one[0].first, other[0].first, self._dataset):
                self._ask_which([one[0], other[0]])

        def merit(ranking: Ranking) -> tuple[int, bool, bool]:
            has_names = ranking[0].content is Content.CLASS_NAMES
            are_clear = has_names and all(
                (class_readings(each.first, self._dataset)[0] != NONE).all() and each.width == 1
                for each in ranking
            )
            return width_of(ranking), are_clear, not has_names

        return max(rankings, key=merit, default=[])

    def _ground_truth_alone(self, scores: ClassColumns | None) -> Ranking:
        """A copy of the ground truth is scored only if nothing else could be the predictions."""
        copies = [each for each in self._copies_of_truth if not each.is_stated]
        others = self._unexplained(self._copies_of_truth)
        fractions = [each for each in others if each.content is Content.FRACTIONS]
        if scores or not copies or len(others) > len(fractions) or width_of(fractions) > 1:
            self._ask("No column is clearly the predictions.", others or self._columns)
        return [min(copies, key=lambda each: (each.hint is not Hint.NOTHING, -each.at))]

    # Scores

    @lazy
    def _score_groups(self) -> list[ClassColumns]:
        """The ways to find a score for every class, the likeliest first."""
        classes = self._dataset.classes
        stated = [e for e in self._columns if e.is_stated and e.hint is not Hint.GROUND_TRUTH]
        stated = [e for e in stated if e.hint is Hint.SCORE or e.content is Content.FRACTIONS]
        columns = stated or [each for each in self._columns if not each.is_stated]
        if groups := [e for e in class_columns(columns, classes) if not self._has_labels(e)]:
            return groups
        if len(stated) > 1 and all(isinstance(each.column, Column) for each in stated):
            return [ClassColumns(stated, is_sure=True)] * (len(stated) == len(classes))
        if len(classes) != 2:
            return []
        single = [e for e in columns if e.content is Content.FRACTIONS and e.width == 1]
        single = [each for each in single if each.hint is not Hint.MEASURE]
        likely = [each for each in single if each.hint is not Hint.NOTHING] or single
        is_meant = bool(stated) and not any(
            e.is_stated and e.could_be_labels and e.hint is Hint.PREDICTION for e in self._columns
        )
        found = (two_class_columns(each, classes, is_meant=is_meant) for each in likely)
        return list(filter(None, found))

    @lazy
    def _misfitting_scores(self) -> ClassColumns | None:
        is_array = self._table.cells.origin is None and not any(self._table.names)
        return misfitting_scores(self._columns, is_array=is_array)

    def _has_labels(self, scores: ClassColumns) -> bool:
        """Whether there are only as many columns as classes because some hold labels."""
        whole = [each for each in scores.columns if each in self._label_columns]
        return not scores.is_sure and any(self._beats_chance(each.first) for each in whole)

    def _class_scores(self) -> ClassColumns | None:
        groups = [each for each in self._score_groups if each.is_sure] or self._score_groups
        if not groups or self._named_predictions:
            return next(iter(groups), None)
        for other in groups[1:]:
            # Probabilities that were rounded can tie where their logits do not.
            if share(groups[0].best.values == other.best.values) < 0.99:
                self._ask_which([groups[0].columns[0], other.columns[0]])
        return groups[0]

    def _stand_alone(self, scores: ClassColumns) -> bool:
        """Whether scores are the predictions, with no column of labels as a rival."""
        labels = [each for each in self._label_columns if each not in scores.columns]
        labels = [e for e in labels if e.hint is not Hint.MEASURE and not self._counts(e)]
        if scores.columns[0].is_stated or scores.columns[0].hint is Hint.PREDICTION or not labels:
            return True
        # One value a row may as well be the confidence of a label, or its loss.
        is_sure = scores.is_sure and width_of(scores.columns) > 1
        if not is_sure and not self._beats_chance(scores.best):
            return False
        rivals = [e for e in labels if e not in self._copies_of_truth]
        rivals = [e for e in rivals if e.hint is not Hint.GROUND_TRUTH]
        rivals = [e for e in rivals if not (is_sure and e.hint is Hint.LABEL and e.width == 1)]
        return not any(self._beats_chance(each.first) or each.width > 1 for each in rivals)

    def _require_no_stray_scores(self, labels: Ranking) -> None:
        """A few more fractions than classes are class scores and something else, but which?"""
        fractions = [e for e in self._columns if e.content is Content.FRACTIONS and e.width == 1]
        fractions = [each for each in fractions if each.hint is Hint.NOTHING]
        surplus = len(fractions) - len(self._dataset.classes)
        if width_of(labels) == 1 and len(fractions) > 2 and 0 <= surplus <= 3:
            self._ask("It is not clear which columns are the scores of the classes.", labels)

    def _scores_of(self, labels: Ranking) -> list[Profile]:
        """One score for each label, if the table has that."""
        numeric = [e for e in self._columns if e.is_numeric and e not in labels]
        named = [each for each in numeric if each.hint is Hint.SCORE]
        stated = [each for each in named if each.is_stated]
        named.sort(key=lambda each: ("logit" in each.name.lower(), len(each.name)))
        unnamed = [e for e in numeric if e.hint is Hint.NOTHING and e.content is Content.FRACTIONS]
        # Under a name that says nothing, one fraction could be anything.
        is_paired = width_of(labels) > 1 or not any(each.name for each in unnamed)
        groups = [stated] if stated else [*_series(named), unnamed * is_paired]
        fitting = [each for each in groups if width_of(each) == width_of(labels)]
        # The lists may differ in length from row to row.
        lists = [each for each in groups if len(each) == 1 < min(each[0].width, labels[0].width)]
        scores = next(iter(fitting or lists), [])
        # The likelier of two classes has at least a half, so this is one class's probability.
        is_of_two = len(self._dataset.classes) == 2 and width_of(scores) == 1 and not stated
        return [] if is_of_two and scores[0].sample.min() < 0.5 else scores

    # The answer

    def _of_labels(self, labels: Ranking) -> Roles:
        scores = self._scores_of(labels)
        return Roles(
            self._image.at if self._image else None,
            [each.at for each in labels],
            [each.at for each in scores],
            truth=self._truth_beside(
                [*labels, *scores], is_named=labels[0].hint is Hint.PREDICTION
            ),
            is_doubted=labels[0].hint is not Hint.PREDICTION,
        )

    def _of_scores(self, scores: ClassColumns) -> Roles:
        said = [e for e in self._label_columns if e.hint is Hint.LABEL and e not in scores.columns]
        # A column that is called label may only repeat the best class.
        repeats = [e for e in said if e.width > 1 or scores.agreeing_with(e, self._dataset)]
        return Roles(
            self._image.at if self._image else None,
            scores=[each.at for each in scores.columns],
            class_scores=scores.scores,
            truth=self._truth_beside([*scores.columns, *repeats], is_named=True),
        )

    def _truth_beside(self, used: Sequence[Profile], *, is_named: bool) -> int | None:
        """The column to check the join with. Beside named predictions, "label" is one."""
        columns = [e for e in self._label_columns if e not in used and e.width == 1]
        hints = [Hint.GROUND_TRUTH, *[Hint.LABEL] * is_named]
        said = [each for hint in hints for each in columns if each.hint is hint]
        said = [e for e in said if e.hint is not Hint.LABEL or not self._repeats(e, used)]
        copies = [e for e in columns if e in self._copies_of_truth] if columns else []
        # Numbers also show how the classes are counted.
        copies.sort(key=lambda each: each.content is not Content.WHOLE_NUMBERS)
        stated = [e for e in self._columns if e.is_stated and e.hint is Hint.GROUND_TRUTH]
        return next((each.at for each in (*stated, *copies, *said)), None)

    def _repeats(self, column: Profile, used: Sequence[Profile]) -> bool:
        return used[0].could_be_labels and say_the_same(column.first, used[0].first, self._dataset)

    def _ask_which(self, columns: Sequence[Profile]) -> NoReturn:
        titles = listed([column_title(self._table, each.at) for each in columns], "or")
        self._ask(f"It is not clear whether the predictions are in {titles}.", columns)

    def _ask(self, reason: str, candidates: Sequence[Profile]) -> NoReturn:
        """Suggest the last candidate that is no copy of the ground truth."""
        roles = {self._image.at: Role.IMAGE} if self._image else {}
        said = [each for each in self._label_columns if each.hint is Hint.GROUND_TRUTH]
        roles |= {each.at: Role.TRUTH for each in (self._copies_of_truth or said)[:1]}
        free = [each for each in candidates if each.at not in roles]
        for each in sorted(free, key=lambda each: each.could_be_labels)[-1:]:
            roles[each.at] = Role.SCORE if each.content is Content.FRACTIONS else Role.LABEL
        raise question(self._table, reason, roles)


_OF_LABELS = (Content.CLASS_NAMES, Content.WHOLE_NUMBERS, Content.TEXT)
_HINT_OF_ROLE = {
    Role.IMAGE: Hint.IMAGE,
    Role.LABEL: Hint.PREDICTION,
    Role.SCORE: Hint.SCORE,
    Role.TRUTH: Hint.GROUND_TRUTH,
}


def with_stated_roles(columns: Sequence[Profile], stated: Mapping[int, Role]) -> list[Profile]:
    """The columns that the user has not ruled out. Those with a stated role come in that order."""
    by_position = {each.at: each for each in columns}
    own = [
        replace(by_position[at], hint=_HINT_OF_ROLE[role], is_stated=True)
        for at, role in stated.items()
        if role is not Role.IGNORE and at in by_position
    ]
    return [each for each in columns if each.at not in stated] + own


def _series(columns: Sequence[Profile]) -> list[list[Profile]]:
    """The columns in groups that are numbered in turn. One without a name stands alone."""
    named = [each for each in columns if each.name and each.width == 1]
    groups = [[named[at] for at in each] for each in numbered_series([e.name for e in named])]
    return groups + [[each] for each in columns if each not in named]


def _is_flag(ranking: Ranking) -> bool:
    first = ranking[0]
    is_lone = len(ranking) == first.width == 1 and bool(_LONE_TOP_K.fullmatch(first.name))
    return is_lone and first.content is Content.WHOLE_NUMBERS and first.sample.max() <= 1


def _is_ranking(columns: Ranking) -> bool:
    """Whether the columns differ in nearly every row. A filler may repeat one label throughout."""
    if any(each.width > 1 for each in columns):
        return False
    texts = [each.first.as_written()[:2000] for each in columns[: MAX_GUESSES + 1]]
    filled = [each.is_filled[:2000] for each in columns]
    repeats = [
        share((texts[one] == texts[other]) & filled[one] & filled[other])
        for one, other in combinations(range(len(texts)), 2)
    ]
    is_filler = len(columns) > 2 and min(repeats) == 1
    return is_filler or max(repeats) <= max(_ROWS_WITH_REPEATS * (len(columns) > 2), 0.01)
