"""Converting a long table, with one row per predicted label, to one row per image."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.files.headers import Hint
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.arrays import as_column, from_arrays
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.roles import Roles
from ilsvrc_core.support.arrays import (
    NONE,
    Ints,
    best_of_groups,
    first_of_runs,
    is_repeat,
    renumber,
    share,
)
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.classification.tables.agreement import beats_chance
from ilsvrc_core.tasks.classification.tables.columns import CandidateColumns
from ilsvrc_core.tasks.classification.tables.contents import Content, Profile

_FEW_ROWS = 0.02
"""The share of rows that may be irregular, since samplers pad batches and lines get damaged."""


@dataclass(frozen=True, eq=False)
class LongTable:
    """The column roles of a table with one row per predicted label, and its rows' images."""

    roles: Roles
    image: Ints
    """(rows,): a group number that is shared by the rows of one image."""
    rank: Profile | None

    def gathered(self, rows: PredictionColumns) -> PredictionColumns:
        """Merge `rows`, which have one predicted label each, into one ranked row per image."""
        is_whole = rows.width == len(rows.columns)
        # A damaged row is not merged, so that it is reported.
        image = renumber(np.where(is_whole, self.image, len(rows) + np.arange(len(rows))))
        first_rows = np.unique(image, return_index=True)[1]
        ranks = self.rank.first.values if self.rank else np.zeros(len(rows))
        order = np.lexsort((ranks, first_rows[image]))
        starts, first_rows = np.flatnonzero(first_of_runs(image[order])), np.sort(first_rows)
        images, *others = (each.as_written() for each in rows.columns)
        lists = {
            key: np.split((each.astype(str) if each.dtype == object else each)[order], starts[1:])
            for key, each in zip(("labels", "scores"), others, strict=False)
        }
        gathered = from_arrays({"images": images[first_rows], **lists})
        if gt := rows.gt_column:
            gt = gt._replace(column=as_column(None, gt.column.as_written()[first_rows]))
        return replace(
            rows,
            columns=gathered.columns,
            width=np.where(is_whole[first_rows], gathered.width, 1).astype(gathered.width.dtype),
            places=rows.places and replace(rows.places, numbers=rows.line[first_rows]),
            saved=replace(
                rows.saved, decimal=None, rearrangement="each predicted label has its own row"
            ),
            gt_column=gt,
        )


def long_table(columns: CandidateColumns) -> LongTable | None:
    """Recognise a table with one row per predicted label. Return None for any other table.

    In such a table, an image repeats with different labels, each with a score or a rank.
    """
    if (names := columns.image) is None or names.distinct > 0.9 * len(names):
        return None
    # A file name that occurs in several class folders also repeats. In that case, only adjacent
    # rows are grouped.
    position_of = columns.dataset.images.position_of
    are_distinct = not names.words or any(position_of(e) != NONE for e in names.words[:20])
    # A spreadsheet saves a merged cell as one value followed by empty cells.
    codes = names.first.codes[np.maximum.accumulate(np.arange(len(names)) * names.is_filled)]
    image = renumber(codes) if are_distinct else np.cumsum(first_of_runs(codes)) - 1
    if image.max() >= 0.9 * len(image):
        return None
    single = [each for each in columns.all if each.width == 1]
    label = _label_column(columns, single, image, are_distinct=are_distinct)
    rank = next((e for e in single if e.name.lower() == "rank" and e.is_numeric), None)
    if label is None:
        return None
    score = _score_column(columns, single, image, label, has_rank=rank is not None)
    if score and not rank and not are_distinct:
        rises = (np.diff(score.first.values) > 0) & (np.diff(image) == 0)
        score = None if rises.any() else score
    if not score and not rank:
        return None
    named_as_gt = [e for e in single if e.hint is Hint.GROUND_TRUTH and e.could_be_labels]
    # The ground truth is constant within an image, unlike a flag that marks the correct row.
    constant = (
        e for e in (*named_as_gt, *columns.copies_of_gt) if _is_constant_per_image(e, image)
    )
    gt = next((each.at for each in constant), None)
    roles = Roles(names.at, [label.at], [score.at] if score else [], gt=gt)
    return LongTable(roles, image, rank)


def _repeats_within_images(column: Profile, image: Ints) -> float:
    """Return the fraction of rows that repeat the value of an earlier row of the same image."""
    codes = column.first.codes
    return share(is_repeat(pair_keys(image, codes, int(codes.max()) + 1)))


def _is_constant_per_image(column: Profile, image: Ints) -> bool:
    return _repeats_within_images(column, image) >= share(is_repeat(image)) - _FEW_ROWS


def _label_column(
    columns: CandidateColumns, single: list[Profile], image: Ints, *, are_distinct: bool
) -> Profile | None:
    hints = (Hint.PREDICTION, Hint.LABEL, Hint.INDEX, Hint.NOTHING)
    labels = [each for each in single if each.could_be_labels and each.hint in hints]
    labels = [each for each in labels if each.is_stated] or labels
    repeats = {each: _repeats_within_images(each, image) for each in labels}
    if not (varying := [each for each in labels if repeats[each] <= _FEW_ROWS]):
        labels_per_image = (1 - min(repeats.values(), default=1)) * len(image) / (image.max() + 1)
        if are_distinct and labels_per_image >= 2:
            raise InspectorError(
                f"In {columns.table.source.name}, each image has several rows, and some of them "
                "repeat a label. If the table holds several runs, save each in a separate file."
            )
        return None

    def merit(column: Profile) -> tuple[bool, bool, bool]:
        is_flag = column.hint is Hint.PREDICTION and column.distinct == 2
        return column.content is Content.CLASS_NAMES, column.hint in hints[:2], not is_flag

    best = [each for each in varying if merit(each) == max(map(merit, varying))]
    if len(best) > 1 and best[0].content is not Content.CLASS_NAMES:
        columns.ask_which(best)
    return best[0]


def _score_column(
    columns: CandidateColumns, single: list[Profile], image: Ints, label: Profile, *, has_rank: bool
) -> Profile | None:
    def best_rows(score: Profile) -> Ints:
        return best_of_groups(image, score.first.values)

    def picks_well(score: Profile) -> bool:
        rows = best_rows(score)
        picked = as_column(None, label.first.as_written()[rows])
        return beats_chance(picked, [each[rows] for each in columns.gt_labels], columns.dataset, 10)

    numeric = [each for each in single if each.is_numeric and each is not label]
    named = [each for each in numeric if each.hint is Hint.SCORE]
    unnamed = [e for e in numeric if e.hint is Hint.NOTHING and e.content is Content.FRACTIONS]
    scores = [each for each in named if each.is_stated] or named
    scores.sort(key=lambda each: "logit" in each.name.lower())
    if not scores and not has_rank:
        # A column with an unrecognised name could also be a distance, where lower is better.
        scores = list(filter(picks_well, unnamed))
        if unnamed and not scores:
            columns.ask("It is not clear which column ranks an image's labels.", [label])
    for other in scores[1:]:
        if share(best_rows(scores[0]) == best_rows(other)) < 0.99:
            columns.ask_which([scores[0], other])
    return next(iter(scores), None)
