"""Assigning a role to each column of a classifier's table, or asking the user if unclear."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ilsvrc_core.files.headers import Hint
from ilsvrc_core.predictions.columns import BinaryScore, ClassScores, Column
from ilsvrc_core.predictions.roles import Role, Roles, column_title
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.tables.agreement import class_numberings, give_same_classes
from ilsvrc_core.tasks.classification.tables.class_columns import ClassColumns
from ilsvrc_core.tasks.classification.tables.columns import CandidateColumns
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile, width_of
from ilsvrc_core.tasks.classification.tables.label_finder import LabelFinder, Ranking
from ilsvrc_core.tasks.classification.tables.score_finder import ScoreFinder

_NEEDS_GROUND_TRUTH = re.compile("loss|correct", re.IGNORECASE)
_HINT_OF_ROLE = {
    Role.IMAGE: Hint.IMAGE,
    Role.LABEL: Hint.PREDICTION,
    Role.SCORE: Hint.SCORE,
    Role.GT: Hint.GROUND_TRUTH,
}


def with_stated_roles(columns: Sequence[Profile], stated: Mapping[int, Role]) -> list[Profile]:
    """Apply the `--columns` roles. Drop ignored columns, and put the stated ones last, in order."""
    by_position = {each.at: each for each in columns}
    with_roles = [
        replace(by_position[at], hint=_HINT_OF_ROLE[role], is_stated=True)
        for at, role in stated.items()
        if role is not Role.IGNORE and at in by_position
    ]
    return [each for each in columns if each.at not in stated] + with_roles


class RoleFinder:
    """Decides whether to score a table's labels or its class scores, and finds its ground truth."""

    def __init__(self, columns: CandidateColumns) -> None:
        scores = ScoreFinder(columns)
        if (gt := scores.one_hot_gt) and columns.unexplained(gt):
            scores = ScoreFinder(columns := columns.without(gt))
        self._columns, self._scores = columns, scores
        self._labels = LabelFinder(columns, self._scores)

    def roles(self) -> Roles:
        """Return the roles. Raise UnclearColumnsError unless there is just one interpretation."""
        for each in self._columns.stated_as(Hint.SCORE):
            if not each.is_numeric:
                title = column_title(self._columns.table, each.at)
                self._columns.ask(f"{title} is not numeric, so it cannot hold scores.", [each])
        named = self._labels.named
        if named:
            agreeing = self._scores.behind(named[0], self._scores.groups)
            return self._of_scores(agreeing, named[0]) if agreeing else self._of_labels(named)
        scores = self._scores.likeliest()
        if scores and self._scores.are_unrivalled(scores):
            return self._of_scores(scores)
        if labels := self._labels.unnamed():
            agreeing = self._scores.behind(labels[0], [scores] if scores else [])
            if scores and not agreeing and not self._only_labels_beat_chance(labels, scores):
                self._columns.ask_which([labels[0], scores.columns[0]], scores.columns)
            self._scores.require_no_surplus_scores(labels if scores is None else [])
            return self._of_scores(agreeing, labels[0]) if agreeing else self._of_labels(labels)
        if of_wrong_width := self._scores.of_wrong_width:
            return self._of_scores(of_wrong_width)
        return self._of_labels(self._labels.gt_copy_as_last_resort(scores))

    def _only_labels_beat_chance(self, labels: Ranking, scores: ClassColumns) -> bool:
        beats_chance = self._columns.beats_chance
        return beats_chance(labels[0].first) and not beats_chance(scores.best)

    def _require_no_better_column(self, labels: Ranking) -> None:
        """Raise UnclearColumnsError if `labels` are at chance level while another column is not."""
        if labels[0].is_stated:
            return
        alternatives = [(each, each.first) for each in self._columns.rivals_besides(labels)]
        alternatives += [(each.columns[0], each.best) for each in self._scores.groups]
        if alternatives and not self._columns.beats_chance(labels[0].first):
            for rival, best in alternatives:
                if self._columns.beats_chance(best):
                    self._columns.ask_which([labels[0], rival])

    def _require_clear_polarity(self, columns: Sequence[Profile], predicted: Column) -> None:
        """Raise UnclearColumnsError if the 0 and 1 of a binary column seem to be swapped.

        `predicted` has the top-1 classes read from `columns`. Under a name such as is_False, 1 may
        mean either class.
        """
        dataset, only = self._columns.dataset, columns[0]
        if len(dataset.classes) != 2 or width_of(columns) != 1 or only.is_stated:
            return
        names = (e.name for e in self._columns.all if e not in self._columns.copies_of_gt)
        words = set(re.split(r"[\W_]+", " ".join(names).casefold()))
        was_list = not isinstance(self._columns.table.cells.columns[only.at], Column)
        if not was_list and words.isdisjoint(key.casefold() for key in dataset.classes.keys):
            return
        numbers = predicted.values
        if predicted.words:
            numbers = dataset.classes.ids[class_numberings(predicted, dataset)[0]]
        opposite = Column(numbers.min() + numbers.max() - numbers)
        beats_chance = self._columns.beats_chance
        if beats_chance(opposite, tries=10) and not beats_chance(predicted, tries=10):
            self._columns.ask(
                f"As written, {column_title(self._columns.table, only.at)} gives the wrong class "
                "for most images. If its values mean the opposite class, save class names instead.",
                [only],
            )

    def _of_labels(self, labels: Ranking) -> Roles:
        self._require_no_better_column(labels)
        self._require_clear_polarity(labels, labels[0].first)
        is_pair = (
            len(labels) == len(self._columns.dataset.classes) == 2
            and labels[0].hint is Hint.NOTHING
        )
        if is_pair and not labels[0].is_stated and self._columns.beats_chance(labels[1].first, 3):
            # One-hot rows of two classes look like a ranking, with the best label second.
            labels = labels[::-1]
        scores = self._scores.confidences_of(labels)
        return Roles(
            self._columns.image.at if self._columns.image else None,
            [each.at for each in labels],
            [each.at for each in scores],
            gt=self._gt_beside([*labels, *scores], is_named=labels[0].hint is Hint.PREDICTION),
            has_ambiguous_labels=all(each.hint is not Hint.PREDICTION for each in labels),
            has_losses=any(_NEEDS_GROUND_TRUTH.search(each.name) for each in self._columns.all),
        )

    def _require_no_class_list(self, labels: Sequence[Profile], scores: ClassColumns) -> None:
        """Raise UnclearColumnsError if one of `labels` names each class exactly once.

        With one image per class, such a column may be either labels or the order of the `scores`.
        """
        dataset = self._columns.dataset
        for each in labels:
            is_list = len(each) == each.distinct == len(dataset.classes) and each.words
            if is_list and each not in self._columns.copies_of_gt:
                reason = f"If {each.name} lists the model's classes, rename it to 'classes'."
                self._columns.ask(reason, [], scores.columns)

    def _of_scores(self, scores: ClassColumns, labels: Profile | None = None) -> Roles:
        """Return the roles for class scores, and for any `labels` that were made from them."""
        only, binary = scores.columns[0], None
        if scores.is_binary:
            title = column_title(self._columns.table, only.at)
            binary = BinaryScore(title, only.first.values.astype(float))
            if scores.class_names and scores.top1 is None:
                self._require_clear_polarity(scores.columns, scores.best)
        given = [labels] if labels and scores.top1 is not None else []
        named = [
            e for e in self._columns.of_classes if e.hint is Hint.LABEL and e not in scores.columns
        ]
        self._require_no_class_list(named, scores)
        # A column called "label" may just repeat the top-1 class.
        repeats = [
            e for e in named if e.width > 1 or scores.agreeing_with(e, self._columns.dataset)
        ]
        return Roles(
            self._columns.image.at if self._columns.image else None,
            labels=[each.at for each in given],
            scores=[each.at for each in scores.columns],
            class_scores=ClassScores(scores.values, scores.class_names, binary, scores.top1),
            gt=self._gt_beside([*scores.columns, *given, *repeats], is_named=True),
        )

    def _gt_beside(self, used: Sequence[Profile], *, is_named: bool) -> int | None:
        """Return the index of the ground-truth column, which checks how rows match images.

        `used` are the columns of the predictions. `is_named` means that their names mark them as
        predictions, and then another column called "label" counts as ground truth.
        """
        columns = [e for e in self._columns.of_classes if e not in used and e.width == 1]
        hints = [Hint.GROUND_TRUTH, *when(is_named, [Hint.LABEL])]
        named = [each for hint in hints for each in columns if each.hint is hint]
        named = [
            e for e in named if e.hint is not Hint.LABEL or not self._repeats_prediction(e, used)
        ]
        copies = [e for e in columns if e in self._columns.copies_of_gt]
        if len(copies) > 1 and len(self._columns.dataset.classes) == 2:
            # With two classes, each one-hot column equals the ground truth under some numbering.
            copies = [e for e in copies if self._columns.beats_chance(e.first)] or copies
        # Prefer numbers to names, since they also show how the classes are numbered.
        copies.sort(key=lambda each: each.content is not Content.WHOLE_NUMBERS)
        stated = self._columns.stated_as(Hint.GROUND_TRUTH)
        return next((each.at for each in (*stated, *copies, *named)), None)

    def _repeats_prediction(self, column: Profile, used: Sequence[Profile]) -> bool:
        return used[0].could_be_labels and give_same_classes(
            column.first, used[0].first, self._columns.dataset
        )
