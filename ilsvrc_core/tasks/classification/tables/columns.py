"""Comparing a table's columns with the ground truth, and asking the user about unclear ones."""

from collections.abc import Collection, Sequence
from typing import NoReturn

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.headers import Hint, numbered_series
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.question import question
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role, column_title
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.classification.rows import TOP_K
from ilsvrc_core.tasks.classification.tables.agreement import beats_chance, equals
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile
from ilsvrc_core.tasks.classification.tables.images import counts_rows, gt_labels_of_rows


class CandidateColumns:
    """The columns of a table that may hold predictions, and the ground truth to compare them with.

    `columns` excludes `image`, the column that identifies the images, and any that the user has
    ruled out. `names` gives the image names if the table has no such column. `datasets` are the
    splits that the table may be for, which all have the same classes.
    """

    def __init__(
        self,
        table: RawTable,
        columns: Sequence[Profile],
        image: Profile | None,
        names: Column | None,
        datasets: Sequence[Dataset],
    ) -> None:
        self.table, self.all, self.image = table, columns, image
        self._names = image.first if image else names
        self._datasets, self.dataset = datasets, datasets[0]

    @lazy
    def gt_labels(self) -> list[Ints]:
        """One (rows,) array of ground-truth labels for each common way to match rows to images."""
        rows = len(self.all[0])
        return [e for each in self._datasets for e in gt_labels_of_rows(self._names, rows, each)]

    def beats_chance(self, column: Column, tries: int = 100) -> bool:
        """Whether a column matches the ground truth more often than chance, at p <= 1 / tries."""
        return beats_chance(column, self.gt_labels, self.dataset, tries)

    @lazy
    def of_classes(self) -> list[Profile]:
        """The columns of class-like values that are not named as predictions, scores or images."""
        hints = (Hint.PREDICTION, Hint.SCORE, Hint.IMAGE)
        columns = [e for e in self.all if e.could_be_labels and e.hint not in hints]
        # Very many integer columns are quantised class scores, not labels.
        return columns if len(columns) <= 2 * TOP_K**2 else []

    @lazy
    def copies_of_gt(self) -> list[Profile]:
        """The columns that equal the ground truth on every row."""
        return [
            each
            for each in self.of_classes
            if each.width == 1
            and any(equals(each.first, gt, self.dataset) for gt in self.gt_labels)
        ]

    def without(self, columns: Sequence[Profile]) -> "CandidateColumns":
        """Return a copy in which `columns` are not candidates."""
        others = [each for each in self.all if each not in columns]
        return CandidateColumns(self.table, others, self.image, self._names, self._datasets)

    def stated_as(self, hint: Hint) -> list[Profile]:
        """Return the columns to which `--columns` gave the role that `hint` stands for."""
        return [each for each in self.all if each.is_stated and each.hint is hint]

    def rivals_besides(self, used: Collection[Profile]) -> list[Profile]:
        """Return the columns of classes outside `used` that could be the predicted labels."""
        return [e for e in self.of_classes if e not in used and self.could_be_predictions(e)]

    def could_be_predictions(self, column: Profile) -> bool:
        """Whether a column of classes is neither named as the ground truth, nor equal to it."""
        is_unnamed = column.hint in (Hint.NOTHING, Hint.LABEL) and not column.is_stated
        return is_unnamed and column not in self.copies_of_gt and not self.counts_rows(column)

    def counts_rows(self, column: Profile) -> bool:
        """Whether a column only numbers the rows."""
        is_numbers = column.content is Content.WHOLE_NUMBERS and column.hint is not Hint.LABEL
        return is_numbers and len(self.all) > 1 and counts_rows(column)

    def unexplained(self, used: Sequence[Profile]) -> list[Profile]:
        """Return the columns outside `used` that might hold predictions in an unknown format."""
        return [
            each
            for each in self.all
            if each not in used
            and each.hint not in (Hint.MEASURE, Hint.IMAGE)
            and (each.width > 1 or each.distinct > 1)
            and not self.counts_rows(each)
            and not (each.content is Content.TEXT and each.distinct > len(self.dataset.classes))
        ]

    def ask_which(self, columns: Sequence[Profile], scores: Sequence[Profile] = ()) -> NoReturn:
        """Raise UnclearColumnsError to ask which of `columns` to score, suggesting any `scores`."""
        titles = listed([column_title(self.table, each.at) for each in columns], "or")
        self.ask(f"It is not clear whether the predictions are in {titles}.", columns, scores)

    def ask(
        self, reason: str, candidates: Sequence[Profile], scores: Sequence[Profile] = ()
    ) -> NoReturn:
        """Raise UnclearColumnsError with `reason` and suggested roles.

        The suggested predictions are the columns `scores` if given, and otherwise the last of
        `candidates` that is not the ground truth.
        """
        roles = {self.image.at: Role.IMAGE} if self.image else {}
        named_as_gt = [each for each in self.of_classes if each.hint is Hint.GROUND_TRUTH]
        roles |= {each.at: Role.GT for each in (self.copies_of_gt or named_as_gt)[:1]}
        free = [each for each in candidates if each.at not in roles]
        for each in scores or sorted(free, key=lambda each: each.could_be_labels)[-1:]:
            roles[each.at] = (
                Role.SCORE if scores or each.content is Content.FRACTIONS else Role.LABEL
            )
        raise question(self.table, reason, roles)


def numbered_in_turn(columns: Sequence[Profile]) -> list[list[Profile]]:
    """Group columns with consecutively numbered names. Any other column is its own group."""
    named = [each for each in columns if each.name and each.width == 1]
    groups = [[named[at] for at in each] for each in numbered_series([e.name for e in named])]
    return groups + [[each] for each in columns if each not in named]
