"""Choosing the columns of a table that hold class scores, or the confidences of labels."""

from collections.abc import Sequence

from ilsvrc_core.files.headers import Hint
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.support.arrays import share
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.tables.agreement import equals
from ilsvrc_core.tasks.classification.tables.class_columns import (
    ClassColumns,
    class_columns,
    look_like_two_models,
    scores_of_wrong_width,
    two_class_columns,
)
from ilsvrc_core.tasks.classification.tables.columns import CandidateColumns, numbered_in_turn
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, first_rows, width_of
from ilsvrc_core.tasks.classification.tables.thresholded_labels import with_thresholded_labels


class ScoreFinder:
    """Finds the class scores and the label confidences among one table's columns."""

    def __init__(self, columns: CandidateColumns) -> None:
        self._columns = columns

    @lazy
    def groups(self) -> list[ClassColumns]:
        """The groups of columns that could hold a score for every class, most likely first."""
        classes = self._columns.dataset.classes
        stated, columns = self._stated, self._candidates
        if groups := [e for e in class_columns(columns, classes) if not self._has_labels(e)]:
            return groups
        if len(stated) > 1 and all(isinstance(each.column, Column) for each in stated):
            return when(len(stated) == len(classes), [ClassColumns(stated, is_sure=True)])
        if len(classes) != 2:
            return []
        has_labels = any(e.could_be_labels for e in self._columns.stated_as(Hint.PREDICTION))
        return self._binary_scores(is_meant=bool(stated) and not has_labels)

    @lazy
    def _stated(self) -> list[Profile]:
        stated = [e for e in self._columns.all if e.is_stated and e.hint is not Hint.GROUND_TRUTH]
        return [e for e in stated if e.hint is Hint.SCORE or e.content is Content.FRACTIONS]

    @lazy
    def _candidates(self) -> list[Profile]:
        return self._stated or [each for each in self._columns.all if not each.is_stated]

    def _binary_scores(self, *, is_meant: bool) -> list[ClassColumns]:
        single = [e for e in self._candidates if e.content is Content.FRACTIONS and e.width == 1]
        single = [each for each in single if each.hint is not Hint.MEASURE]
        likely = [each for each in single if each.hint is not Hint.NOTHING] or single
        classes = self._columns.dataset.classes
        return [e for each in likely if (e := two_class_columns(each, classes, is_meant=is_meant))]

    def behind(self, labels: Profile, groups: Sequence[ClassColumns]) -> ClassColumns | None:
        """Return the scores that `labels` were made from, or None.

        That is one of `groups` whose highest scores they are, or a score that was thresholded.
        """
        dataset = self._columns.dataset
        agreeing = next(filter(None, (e.agreeing_with(labels, dataset) for e in groups)), None)
        if len(dataset.classes) != 2 or not labels.could_be_labels:
            return agreeing
        if agreeing and not agreeing.is_binary:
            return agreeing
        pairs = [e for e in groups if e.values.shape[1] == 2 and not e.is_binary]
        candidates = pairs or self._binary_scores(is_meant=True)
        thresholded = (with_thresholded_labels(each, labels) for each in candidates)
        return next(filter(None, thresholded), agreeing)

    @property
    def one_hot_gt(self) -> list[Profile]:
        """The columns that hold one-hot ground truth."""

        def is_gt(scores: ClassColumns) -> bool:
            first, gt_labels = scores.columns[0], self._columns.gt_labels
            if first.is_stated or first.hint is Hint.PREDICTION:
                return False
            is_whole = all(each.content is Content.WHOLE_NUMBERS for each in scores.columns)
            is_one_hot = is_whole and first_rows(scores.columns).max(initial=0) == 1
            return is_one_hot and any(
                equals(scores.best, e, self._columns.dataset) for e in gt_labels
            )

        return [column for scores in filter(is_gt, self.groups) for column in scores.columns]

    def _has_labels(self, scores: ClassColumns) -> bool:
        """Whether a group has one column per class only because it includes label columns."""
        whole = [each for each in scores.columns if each in self._columns.of_classes]
        return not scores.is_sure and any(self._columns.beats_chance(each.first) for each in whole)

    @lazy
    def of_wrong_width(self) -> ClassColumns | None:
        """The columns that are clearly class scores, but too many or too few for the classes."""
        is_array = self._columns.table.cells.origin is None and not any(self._columns.table.names)
        return scores_of_wrong_width(self._columns.all, is_array=is_array)

    def likeliest(self) -> ClassColumns | None:
        """Return the class scores, or None. Raise UnclearColumnsError if candidates disagree."""
        groups = [each for each in self.groups if each.is_sure] or self.groups
        if groups and look_like_two_models(groups[0]):
            self._columns.ask_which(groups[0].columns)
        for other in groups[1:]:
            # Probabilities that were rounded can tie where their logits do not.
            if share(groups[0].best.values == other.best.values) < 0.99:
                self._columns.ask_which([groups[0].columns[0], other.columns[0]], other.columns)
        return next(iter(groups), None)

    @lazy
    def label_candidates(self) -> list[Profile]:
        """The columns that may hold labels, and are neither row numbers nor clearly scores."""
        in_scores = {e for each in self.groups if each.is_sure for e in each.columns}
        others = [each for each in self._columns.of_classes if each not in in_scores]
        return [each for each in others if not self._columns.counts_rows(each)]

    def are_unrivalled(self, scores: ClassColumns) -> bool:
        """Whether `scores` are clearly the predictions, since no label column could be instead."""
        labels = [e for e in self.label_candidates if e not in scores.columns]
        labels = [e for e in labels if e.hint is not Hint.MEASURE]
        if scores.columns[0].is_stated or scores.columns[0].hint is Hint.PREDICTION or not labels:
            return True
        # A single value per row could also be a label's confidence or its loss.
        is_sure = scores.is_sure and width_of(scores.columns) > 1
        rivals = [e for e in labels if e not in self._columns.copies_of_gt]
        rivals = [e for e in rivals if e.hint is not Hint.GROUND_TRUTH]
        if (
            not is_sure
            and (rivals or not scores.is_sure)
            and not self._columns.beats_chance(scores.best)
        ):
            return False
        rivals = [e for e in rivals if not (is_sure and e.hint is Hint.LABEL and e.width == 1)]
        return not any(self._columns.beats_chance(each.first) or each.width > 1 for each in rivals)

    def require_no_surplus_scores(self, labels: Sequence[Profile]) -> None:
        """Raise UnclearColumnsError if class scores seem mixed with up to three other columns.

        `labels` are the label columns that would be scored otherwise. A top-k ranking is accepted.
        """
        fractions = [
            e for e in self._columns.all if e.content is Content.FRACTIONS and e.width == 1
        ]
        fractions = [each for each in fractions if each.hint is Hint.NOTHING]
        surplus = len(fractions) - len(self._columns.dataset.classes)
        if width_of(labels) == 1 and len(fractions) > 2 and 0 <= surplus <= 3:
            self._columns.ask("It is not clear which columns hold the class scores.", labels)

    def confidences_of(self, labels: Sequence[Profile]) -> list[Profile]:
        """Return the columns with a confidence for each label in `labels`, or [] if none fit."""
        numeric = [e for e in self._columns.all if e.is_numeric and e not in labels]
        named = [each for each in numeric if each.hint is Hint.SCORE]
        stated = [each for each in named if each.is_stated]
        named.sort(key=lambda each: ("logit" in each.name.lower(), len(each.name)))
        unnamed = [e for e in numeric if e.hint is Hint.NOTHING and e.content is Content.FRACTIONS]
        # A single float column with an unrecognised name could be anything.
        is_paired = width_of(labels) > 1 or not any(each.name for each in unnamed)
        groups = [stated] if stated else [*numbered_in_turn(named), when(is_paired, unnamed)]
        fitting = [each for each in groups if width_of(each) == width_of(labels)]
        # The lists may differ in length from row to row.
        lists = [each for each in groups if len(each) == 1 < min(each[0].width, labels[0].width)]
        scores = next(iter(fitting or lists), [])
        # With two classes, a top-1 confidence is at least 0.5. A lower value shows that the column
        # is the probability of one fixed class.
        is_of_two = len(self._columns.dataset.classes) == 2 and width_of(scores) == 1 and not stated
        return [] if is_of_two and scores[0].sample.min() < 0.5 else scores
