"""Choosing the columns of a table that hold the predicted labels."""

import re
from itertools import combinations, pairwise

from ilsvrc_core.files.headers import Hint
from ilsvrc_core.predictions.roles import column_title
from ilsvrc_core.support.arrays import NONE, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.classification.rows import TOP_K
from ilsvrc_core.tasks.classification.tables.agreement import class_numberings, give_same_classes
from ilsvrc_core.tasks.classification.tables.class_columns import ClassColumns
from ilsvrc_core.tasks.classification.tables.columns import CandidateColumns, numbered_in_turn
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, width_of
from ilsvrc_core.tasks.classification.tables.score_finder import ScoreFinder

Ranking = list[Profile]
"""The columns of one model's predicted labels, best first."""

_ROWS_WITH_REPEATS = 0.2
"""The share of rows in which two columns of a ranking may be equal.

A ranking lists no class twice, whereas two models, or a model and the ground truth, often agree.
"""
_OF_LABELS = (Content.CLASS_NAMES, Content.WHOLE_NUMBERS, Content.TEXT)
_SECOND_PLACE = re.compile(r"(?<!\d)2(?!\d)|second|runner", re.IGNORECASE)
_LONE_TOP_K = re.compile(r"top[\W_]?\d+", re.IGNORECASE)
_SAYS_IF_RIGHT = re.compile("correct|error|wrong", re.IGNORECASE)


class LabelFinder:
    """Finds the predicted labels among one table's columns."""

    def __init__(self, columns: CandidateColumns, scores: ScoreFinder) -> None:
        self._columns, self._scores = columns, scores

    @lazy
    def named(self) -> Ranking:
        """The label columns marked as predictions by `--columns`, by name or as top-k lists."""
        if stated := self._columns.stated_as(Hint.PREDICTION):
            is_one_score = len(stated) == 1 and stated[0].content is Content.FRACTIONS
            return [] if is_one_score else stated
        if self._columns.stated_as(Hint.SCORE):
            return []
        in_scores = {each for scores in self._scores.groups for each in scores.columns}
        columns = [each for each in self._columns.all if each not in in_scores]
        named = [e for e in columns if e.hint is Hint.PREDICTION and e.content in _OF_LABELS]
        lists = [e for e in self._columns.of_classes if e.width > 1 and e in columns]
        lists = [
            e for e in lists if e.hint in (Hint.LABEL, Hint.INDEX) or len(self._columns.all) == 1
        ]
        if self._columns.rivals_besides(in_scores) or self._scores.groups:
            # A name such as predict_ms also contains "pred". If there is no other candidate, keep
            # the column, so that reading it reports what is wrong.
            named = [each for each in named if each.could_be_labels]
        rankings = numbered_in_turn(
            [e for e in named if e.could_be_labels] or named
        ) or numbered_in_turn(lists)
        # A single top1 or top5 column may only say whether the prediction was correct.
        labels = [each for each in rankings if not _is_correctness_flag(each)]
        if labels or (len(self._columns.dataset.classes) > 2 and self._columns.copies_of_gt):
            rankings = labels
        return self._one_of(self._with_first_places(rankings))

    def _with_first_places(self, rankings: list[Ranking]) -> list[Ranking]:
        """Prepend the top-1 column, such as "label" or "pred", to a ranking that starts at 2."""
        for later in [each for each in rankings if _SECOND_PLACE.search(each[0].name)]:
            firsts = [each[0] for each in rankings if each is not later and len(each) == 1]
            firsts += [e for e in self._columns.of_classes if e.hint in (Hint.LABEL, Hint.NOTHING)]
            for first in firsts:
                if first.content is later[0].content and _is_ranking([first, later[0]]):
                    return [[first, *later], *(e for e in rankings if e not in (later, [first]))]
            # Alternatively, pred2 may be the predictions of a second model.
            models = [e for e in firsts if self._columns.could_be_predictions(e)]
            if "2" not in later[0].name or any(self._columns.beats_chance(e.first) for e in models):
                self._columns.ask_which([later[0], *firsts])
        return rankings

    def unnamed(self) -> Ranking:
        """Return the label columns of a table in which no column is named as predictions."""
        candidates = [
            each
            for each in self._scores.label_candidates
            if not each.is_stated and each.hint is not Hint.GROUND_TRUTH
        ] or self._labels_out_of_range()
        are_unnamed = all(each.hint is Hint.NOTHING for each in candidates)
        if are_unnamed and len(candidates) > 1 and self._is_unnamed_ranking(candidates):
            return candidates
        rankings = numbered_in_turn(candidates)
        not_gt = [e for e in rankings if len(e) > 1 or e[0] not in self._columns.copies_of_gt]
        if len(rankings) == len(not_gt) == 1 and self._needs_no_evidence(not_gt[0]):
            return self._one_of(not_gt)
        return self._by_evidence(not_gt, rankings)

    def _by_evidence(self, rankings: list[Ranking], all_rankings: list[Ranking]) -> Ranking:
        """Choose among `rankings` by agreement with the ground truth, as "result" over "camera".

        `all_rankings` also has the copies of the ground truth, to offer if the user must choose.
        """

        def is_likely(first: Profile) -> bool:
            # If the split has no ground truth, a column called "label" cannot be a copy of it.
            is_label = first.hint is Hint.LABEL and not self._columns.gt_labels
            return (
                is_label
                or first.content is Content.CLASS_NAMES
                or self._columns.beats_chance(first.first)
            )

        likely = [each for each in rankings if is_likely(each[0])]
        unlikely = [e[0] for e in rankings if e not in likely and e[0].hint is not Hint.MEASURE]
        if unlikely and not likely and not self._scores.of_wrong_width:
            self._columns.ask_which([each[0] for each in all_rankings])
        for each in unlikely:
            # A lower rank is seldom correct, so its column would be dropped silently.
            is_later_place = likely and each.distinct > 1 and _is_ranking([likely[0][0], each])
            is_weak_model = self._columns.beats_chance(each.first, tries=10)
            if likely and (is_later_place or is_weak_model):
                self._columns.ask_which([each, likely[0][0]])
        return self._one_of(likely)

    def _needs_no_evidence(self, only: Ranking) -> bool:
        """Whether the table's `only` labels can be accepted without a test against ground truth."""
        if only[0].hint in (Hint.LABEL, Hint.INDEX, Hint.MEASURE):
            return only[0].hint is not Hint.MEASURE
        others = self._columns.unexplained(only)
        fractions = [each for each in others if each.content is Content.FRACTIONS]
        is_beside_classes = any(each.content is Content.WHOLE_NUMBERS for each in others)
        is_beside_classes |= any(each.hint is Hint.GROUND_TRUTH for each in others)
        return not is_beside_classes and width_of(fractions) <= width_of(only)

    def _labels_out_of_range(self) -> list[Profile]:
        """Return invalid labels if there is no other candidate, so that they are reported."""
        if self._columns.of_classes or self._scores.groups:
            return []
        hints = (Hint.LABEL, Hint.INDEX, Hint.NOTHING)
        columns = [e for e in self._columns.all if e.content in _OF_LABELS and e.hint in hints]
        return [each for each in columns if each.hint is Hint.LABEL] or columns

    def _is_unnamed_ranking(self, columns: Ranking) -> bool:
        """Whether columns with uninformative names hold each row's top-k labels, best first."""
        if len({each.content for each in columns}) > 1 or not _is_ranking(columns):
            return False
        # The labels are adjacent, or each is followed by its score.
        if {after.at - before.at for before, after in pairwise(columns)} not in ({1}, {2}):
            return False
        if not (copies := self._columns.copies_of_gt):
            if columns[0].name and self._columns.gt_labels:
                # Under a header, the later columns may be anything else that was logged.
                return len(columns) > 2 and all(
                    self._columns.beats_chance(e.first) for e in columns[:2]
                )
            is_first_at_chance = not self._columns.beats_chance(columns[0].first)
            return not (is_first_at_chance and self._columns.beats_chance(columns[1].first))
        # A perfect model has the ground truth in its first column and in no later one.
        is_full = len(columns) >= min(TOP_K, len(self._columns.dataset.classes))
        is_second_a_model = columns[1] not in copies and self._columns.beats_chance(
            columns[1].first
        )
        if columns[0] in copies:
            return is_full and not is_second_a_model
        return is_full and self._columns.beats_chance(columns[0].first)

    def _one_of(self, rankings: list[Ranking]) -> Ranking:
        """Choose the longest ranking, or ask the user if the rankings' top-1 classes differ.

        Among equally long ones, class names are preferred, since they do not depend on a numbering.
        """
        for ranking in rankings:
            if len(ranking) > 1 and not _is_ranking(ranking):
                self._columns.ask_which(ranking)
        for one, other in combinations(rankings, 2):
            if not give_same_classes(one[0].first, other[0].first, self._columns.dataset):
                self._columns.ask_which([one[0], other[0]])

        def merit(ranking: Ranking) -> tuple[int, bool, bool, bool]:
            has_names = ranking[0].content is Content.CLASS_NAMES
            are_clear = has_names and all(
                (class_numberings(each.first, self._columns.dataset)[0] != NONE).all()
                and each.width == 1
                for each in ranking
            )
            # If the class names are digits, a number may be a name or the model's class index.
            is_valid = len(rankings) > 1 and self._columns.beats_chance(ranking[0].first)
            return width_of(ranking), are_clear, is_valid, not has_names

        return max(rankings, key=merit, default=[])

    def gt_copy_as_last_resort(self, scores: ClassColumns | None) -> Ranking:
        """Take a column that equals the ground truth as the predictions, if nothing else could be.

        Raise UnclearColumnsError if other columns, or the class scores `scores`, could be instead.
        """
        copies = [each for each in self._columns.copies_of_gt if not each.is_stated]
        others = self._columns.unexplained(self._columns.copies_of_gt)
        fractions = [each for each in others if each.content is Content.FRACTIONS]
        if any(_SAYS_IF_RIGHT.search(e.name) and e.distinct == 2 for e in self._columns.all):
            self._columns.ask(
                "The table says which rows are wrong, but not what was predicted.", []
            )
        class_count = len(self._columns.dataset.classes)
        if not copies and len(others) == width_of(fractions) == 1 and class_count > 2:
            table = self._columns.table
            raise InspectorError(
                f"In {table.source.name}, {column_title(table, others[0].at)} has one fractional "
                f"number in each row, but there are {class_count:,} classes. Regression is not "
                "supported. Save the predicted labels, or a score for each class."
            )
        if scores or not copies or len(others) > len(fractions) or width_of(fractions) > 1:
            self._columns.ask(
                "It is not clear which column holds the predictions.", others or self._columns.all
            )
        return [min(copies, key=lambda each: (each.hint is not Hint.NOTHING, -each.at))]


def _is_correctness_flag(ranking: Ranking) -> bool:
    first = ranking[0]
    is_lone = len(ranking) == first.width == 1 and bool(_LONE_TOP_K.fullmatch(first.name))
    return is_lone and first.content is Content.WHOLE_NUMBERS and first.sample.max() <= 1


def _is_ranking(columns: Ranking) -> bool:
    """Whether the columns differ in nearly every row, or all repeat one label as padding."""
    if any(each.width > 1 for each in columns):
        return False
    texts = [each.first.as_written()[:2000] for each in columns[: TOP_K + 1]]
    filled = [each.is_filled[:2000] for each in columns]
    repeats = [
        share((texts[one] == texts[other]) & filled[one] & filled[other])
        for one, other in combinations(range(len(texts)), 2)
    ]
    is_filler = len(columns) > 2 and min(repeats) == 1
    return is_filler or max(repeats) <= max(_ROWS_WITH_REPEATS * (len(columns) > 2), 0.01)
