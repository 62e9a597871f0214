"""Reading classification and localization rows, with images given by order, name or number."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import KAGGLE_ORDER
from ilsvrc_core.files.fields import BOX_ROW_WIDTHS
from ilsvrc_core.files.headers import image_fields
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, is_repeat, renumber, share
from ilsvrc_core.support.decisions import BY_NAMES, CLASS_ORDER, Basis, Decision, Topic
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.binary.reading import (
    possible_numberings,
    with_classes_chosen,
    with_scale_applied,
)
from ilsvrc_core.tasks.classification.class_scores import column_ids, is_masked, with_top_k_labels
from ilsvrc_core.tasks.classification.local_sets.resolving import resolve_rows
from ilsvrc_core.tasks.classification.local_sets.row_orders import IMAGE_ORDER
from ilsvrc_core.tasks.classification.rows import FIELDS_WITH_BOX, TOP_K, RankedLabels
from ilsvrc_core.validation.fields import (
    FieldChecker,
    ends_inside_last_number,
    fields_of,
    flag_field_count,
    format_findings,
)
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions

_TO_THE_END = 255
_ENOUGH_ROWS = 20
_MASKED = (
    "Only the scores of this dataset's classes are ranked, out of ImageNet's 1,000, as is usual "
    "for a subset. That is easier than choosing among all 1,000."
)
_NOT_MASKED = (
    "The labels were ranked among all 1,000 ImageNet classes, and a label outside this dataset "
    "counts as wrong. Published results on subsets first mask the scores to their classes. To "
    "reproduce them, save the scores of all classes."
)
_TAKEN_IN_ORDER = (
    "The rows have no image names, so they are assumed to be the dataset's first images. If they "
    "are for other images, give the names with --names."
)


@dataclass(frozen=True, eq=False)
class LabelColumns:
    """A table of labels, with any columns of image numbers and scores separated out."""

    table: PredictionColumns
    is_named: bool
    """Whether the first column holds image names."""
    scores: list[Array]
    """The columns of probabilities or logits that were separated out, from left to right."""

    @classmethod
    def of(cls, table: PredictionColumns, classes: Classes) -> "LabelColumns":
        """Split image numbers and scores off `table`. `classes` tell class from image names."""
        is_named = begins_with_image_names(table, classes)
        if not table.is_mostly_words(0) and _begins_with_image_numbers(table, classes):
            table = table.with_row_numbers_set_aside()
        columns = _score_columns(table, int(is_named))
        scores = [table.column(column) for column in columns]
        for column in reversed(columns):
            table = table.without(column)
        return cls(table, is_named, scores)


def begins_with_image_names(table: PredictionColumns, classes: Classes) -> bool:
    """Return whether the first column holds words that are not class names."""
    sample = table.leading_names()
    if sample and table.columns[0].name:
        return table.columns[0].name is ColumnName.IMAGE
    return sum(math.isnan(classes.id_of(word)) for word in sample) > len(sample) / 2


def _score_columns(table: PredictionColumns, first: int) -> list[int]:
    """Return the indices of the columns, from `first` on, that hold probabilities or logits."""
    if named := [at for at, column in enumerate(table.columns) if column.name is ColumnName.SCORE]:
        return named
    rows, fractions, decimals, small = table.sample_rows, [], [], 0
    present = range(first, min(table.usual_width, len(table.columns)))
    for column in present:
        values = table.column(column)[rows][table.width[rows] > column]
        if share((values > 0) & (values < 1)) > 0.5 and share(values > 1) < 0.1:
            fractions.append(column)
        finite = values[np.isfinite(values)]
        if share(finite % 1 != 0) > 0.1:
            decimals.append(column)
        small += share(values < 2) > 0.5
    # If exactly half of the columns have decimals, they are the labels' scores, in any range.
    if 2 * len(decimals) == len(present):
        return decimals
    # Normalised box coordinates outnumber their labels, but probabilities never do.
    return [] if small > len(present) / 2 and small >= 4 else fractions


def _begins_with_image_numbers(table: PredictionColumns, classes: Classes) -> bool:
    if name := table.columns[0].name:
        return name is ColumnName.IMAGE
    header, field = table.saved.dialect.header, table.columns[0].field
    if table.usual_width < 2 or table.usual_width in BOX_ROW_WIDTHS:
        return False
    if 0 <= field < len(header) and image_fields([header[field]]):
        return True
    # With more rows than classes, a column of labels would contain repeats.
    first = table.column(0)[table.sample_rows]
    return len(first) > max(len(classes) + 1, _ENOUGH_ROWS) and not is_repeat(renumber(first)).any()


def read_label_rows(
    table: PredictionColumns, dataset: Dataset, *, with_boxes: bool
) -> ParsedPredictions[RankedLabels]:
    """Read up to five labels from each readable row. Class numbers are not validated yet."""
    table, scale_decisions = with_scale_applied(table)
    class_scores, stated, has_roles = table.class_scores, table.stated, bool(table.saved.roles)
    table = with_top_k_labels(table, dataset) if class_scores else table
    has_ids = class_scores is not None and column_ids(class_scores, dataset.classes) is not None
    layout = LabelColumns.of(table, dataset.classes)
    table, first, size = layout.table, int(layout.is_named), FIELDS_WITH_BOX if with_boxes else 1
    in_kaggle_format = with_boxes and layout.is_named and _looks_like_kaggle(table)
    is_kaggle = in_kaggle_format or (with_boxes and dataset.form is ServerFormat.KAGGLE)
    findings = format_findings(table, is_kaggle=is_kaggle)

    count, leftover = np.divmod(table.width.astype(np.int32) - first, size)
    complete = (leftover == 0) & ((count > 0) | is_kaggle)
    # A well-formed last line was still truncated if it is the only short line.
    if table.ends_short and len(table) > _ENOUGH_ROWS and count[:-1].min() > count[-1]:
        complete[-1] = False
    is_truncated = with_boxes and ends_inside_last_number(
        table, _has_box_upside_down(table, first, count)
    )
    complete[-1] &= not is_truncated
    checker = FieldChecker(table, dataset)
    labels, corners = [], []
    # A label after the fifth may have one of the five highest scores.
    label_counts = {(width - first) // size for width in (table.usual_width, len(table.columns))}
    is_scored = len(layout.scores) in label_counts - {0}
    for rank in range(max(TOP_K, is_scored * len(layout.scores))):
        column, used = first + rank * size, complete & (count > rank)
        labels.append(checker.label(column, used))
        corners.append([checker.number(column + side, used) for side in range(1, size)])
    label = np.stack(labels, axis=1)
    is_word = np.stack([table.is_word(first + at * size) for at in range(len(labels))], axis=1)
    sides = _sides(corners) if with_boxes else None
    has_kaggle_numbers = is_kaggle and layout.is_named and not table.is_mostly_words(first)
    if has_kaggle_numbers:
        label = np.where(is_word, label, renumbered(label, dataset.load(KAGGLE_ORDER)))
    was_unranked, confidence = False, None
    if is_scored:
        scores = _score_table(layout.scores, count, len(labels))
        # Ties keep the file's order.
        ranking = np.argsort(-scores, axis=1, kind="stable")[:, :TOP_K]
        # A row also keeps its order if one of its labels has no score.
        ranking[np.count_nonzero(scores > -np.inf, axis=1) < np.minimum(count, len(labels))] = (
            range(TOP_K)
        )
        if class_scores:
            # These are ranked already, possibly by a threshold other than 0.5.
            ranking[:] = range(TOP_K)
        was_unranked = bool((ranking != np.arange(TOP_K)).any())
        best = np.arange(len(table))[:, None], ranking
        label, sides = label[best], None if sides is None else sides[:, *best]
        confidence, is_word = scores[best], is_word[best]

    places = None
    notes: list[str] = []
    was_masked = has_unmasked_labels = False
    if not layout.is_named:
        image, in_order = places = _images_of_unnamed_rows(
            table, dataset, ~complete | checker.unreadable_rows, findings
        )
    is_number = ~is_word & (np.arange(TOP_K) < count[:, None]) & (not has_ids)
    decisions = _decisions(places, is_number, is_ranked=count.max() > 1, is_scored=is_scored)
    if not dataset.has_server:
        table = replace(table, stated=stated)
        image, label, in_order, resolved = resolve_rows(
            table,
            places,
            label,
            is_number,
            dataset,
            findings,
            are_columns=bool(class_scores),
            known=possible_numberings(class_scores, stated, dataset),
        )
        decisions += resolved
        if len(titles := table.saved.dialect.title_lines) > 1:
            notes.append(f"The lines up to line {titles[-1]} are read as titles and headers.")
        has_unmasked_labels = bool((dataset.classes.outside_index(label) != NONE).any())
        notes += when(has_unmasked_labels, [_NOT_MASKED])
        if 0 < count.max() < min(TOP_K, len(dataset.classes)):
            notes.append(
                f"No row has five labels, so the top-5 error equals the top-{count.max()} error."
            )
        was_masked = class_scores is not None and is_masked(class_scores, dataset.classes)
        notes += when(was_masked, [_MASKED])
    elif layout.is_named:
        every_row = np.ones(len(table), bool)
        image, in_order = dataset.images.positions(checker.image(0, every_row)), False

    flagger = RowFlagger(findings, table.line, np.where(image < len(dataset.images), image, NONE))
    groups = "groups of a class and four box coordinates" if with_boxes else "labels"
    expected = when(first, "a name and ") + f"1 to 5 {groups}"
    flag_field_count(table, flagger, ~complete, expected, is_truncated=is_truncated)
    wants_names = is_kaggle or dataset.form is not ServerFormat.ILSVRC
    wants_wnids = dataset.form is ServerFormat.TINY
    checker.report(
        flagger,
        expected=when(wants_names, ["image-names"])
        + when(wants_wnids or is_kaggle, ["class-names"]),
    )
    valid = complete & ~checker.unreadable_rows
    if class_scores:
        is_unusable = np.isnan(layout.scores[0])
        message = (
            "(has|have) NaN, infinity or the same score for all classes, as if never filled in."
        )
        flagger.flag("unusable-scores", valid & is_unusable, message)
        valid &= ~is_unusable
    if dataset.has_server or not layout.is_named:
        # The rows of hidden images have a finding of their own.
        is_lost = valid & (image == NONE) & (places is None or not places[1])
        flagger.flag("index-range", is_lost, "(does|do) not begin with a listed image.")
    valid &= image != NONE
    message = "(has|have) more than five labels. Only the top five are scored."
    flagger.flag(
        "too-many-guesses",
        valid & (count > TOP_K),
        message,
        first + TOP_K * size,
        _TO_THE_END,
    )
    if layout.scores and not table.saved.rearrangement and not table.saved.container:
        message = (
            "The file has probabilities next to the labels. The evaluation server does not "
            "accept them."
        )
        findings.append(Finding("extra-column", message, len(table), table.line))
    if was_unranked:
        message = (
            "The labels are not sorted by their probabilities, so they were sorted before scoring."
        )
        findings.append(Finding("unranked-guesses", message, len(table), table.line))
    if wants_names:
        _flag_names(layout, dataset, flagger, valid, is_kaggle=is_kaggle)
    if class_scores and not has_ids and dataset.has_server:
        message = "The score columns have no class names, and the file does not state their order."
        findings.append(Finding("class-numbers", message, len(table)))
    elif wants_wnids or is_kaggle:
        _flag_classes(layout, dataset, flagger, valid & (count > 0), is_kaggle=is_kaggle)
    if dataset.form is ServerFormat.KAGGLE and not with_boxes:
        message = "Kaggle accepts only labels with boxes, but this file has no boxes."
        findings.append(Finding("boxes-missing", message, len(table), table.line))
    if in_kaggle_format and dataset.form is not ServerFormat.KAGGLE:
        message = "The file is in Kaggle's format, which the ILSVRC server does not accept."
        findings.append(Finding("kaggle-form", message))

    written = RankedLabels(
        image=image,
        label=label,
        count=np.minimum(count, TOP_K),
        line=table.line,
        boxes=None if sides is None else Boxes(*np.ascontiguousarray(sides)),
        confidence=confidence,
        in_order=in_order,
        is_numbered=places is not None and not places[1],
        answers=int(image.max()) + 1,
        first_column=first,
        has_kaggle_numbers=has_kaggle_numbers,
    )
    if has_kaggle_numbers:
        decisions.append(Decision(Topic.CLASSES, "lines of Kaggle's class list", Basis.ASSUMED))
    is_short_array = in_order and not table.origin.lines and len(table) < len(dataset.images)
    notes += when(is_short_array, [_TAKEN_IN_ORDER])
    parsed = ParsedPredictions(
        written.where(valid),
        findings,
        table.origin,
        fields_of(table),
        notes,
        is_short_array,
        decisions + scale_decisions,
        has_roles,
        when(not dataset.has_server, (IMAGE_ORDER, CLASS_ORDER)),
        was_masked,
        has_unmasked_labels,
    )
    if len(dataset.classes) != 2 or dataset.has_server:
        return parsed
    return with_classes_chosen(parsed, class_scores, valid, stated, dataset)


def _decisions(
    places: tuple[Ints, bool] | None, is_number: Flags, *, is_ranked: bool, is_scored: bool
) -> list[Decision]:
    """Say how rows find their images and classes, and how their labels are ranked."""
    images = Decision(Topic.IMAGES, BY_NAMES, Basis.FORMAT)
    if places is not None:
        how = "the order of the image list" if places[1] else "positions in the image list"
        images = Decision(Topic.IMAGES, how, Basis.ASSUMED)
    ranking = Decision(Topic.RANKING, "best first", Basis.ASSUMED)
    if is_scored:
        ranking = Decision(Topic.RANKING, "by score", Basis.FORMAT)
    classes = Decision(Topic.CLASSES, BY_NAMES, Basis.FORMAT)
    return [images, *when(not is_number.any(), [classes]), *when(is_ranked, [ranking])]


def _has_box_upside_down(table: PredictionColumns, first: int, count: Ints) -> Flags:
    """Return (rows,) flags for the rows that have a box with ymax < ymin."""
    found = np.zeros(len(table), bool)
    for rank in range(TOP_K):
        label = first + rank * FIELDS_WITH_BOX
        found |= (count > rank) & (table.column(label + 4) < table.column(label + 2))
    return found


def _sides(corners: list[list[Array]]) -> Floats:
    """Stack the four coordinate columns of each predicted box into a (4, rows, boxes) array."""
    sides = np.empty((4, len(corners[0][0]), len(corners)))
    for side, columns in zip(sides, zip(*corners, strict=True), strict=True):
        np.stack(columns, axis=1, out=side)
    return sides


def _looks_like_kaggle(table: PredictionColumns) -> bool:
    """Return whether a file with image names has Kaggle's header, or commas and WNIDs."""
    dialect = table.saved.dialect
    has_header = [name.casefold() for name in dialect.header[1:]] == ["predictionstring"]
    return has_header or (dialect.separator == b"," and table.is_mostly_words(1))


def renumbered(numbers: Array, order: Ints) -> Array:
    """Map each 1-based number n to `order[n - 1] + 1`. Leave all other values unchanged."""
    is_listed = (numbers >= 1) & (numbers <= len(order)) & (numbers == np.floor(numbers))
    place = np.where(is_listed, numbers - 1, 0).astype(np.intp)
    return np.where(is_listed, order[place] + 1, numbers)


def _score_table(scores: list[Array], count: Ints, label_count: int) -> Floats:
    """Return the (rows, label_count) scores of the labels, with -inf where there is none."""
    table = np.full((len(count), label_count), -np.inf)
    table[:, : len(scores)] = np.stack(scores, axis=1)
    table[np.isnan(table) | (np.arange(label_count) >= count[:, None])] = -np.inf
    return table


def _images_of_unnamed_rows(
    table: PredictionColumns, dataset: Dataset, unreadable: Flags, findings: Findings
) -> tuple[Ints, bool]:
    """Return the (rows,) image indices of rows without names, and whether only order gave them."""
    numbers, in_order = table.saved.row_numbers, np.arange(len(table), dtype=np.int32)
    if numbers is not None and np.isfinite(numbers).any():
        falls_back = np.append(False, numbers[1:] <= numbers[:-1])
        if table.saved.dialect.index_column and falls_back.any():
            # pandas keeps its index when sorting, so either the index or the row order may be
            # right.
            message = (
                "(has|have) a row number out of sequence, so the order of the images is unclear."
            )
            RowFlagger(findings, table.line).flag("row-order", falls_back, message)
            return in_order, True
        if not np.array_equal(numbers, in_order) and not np.array_equal(numbers, in_order + 1):
            from_zero = (numbers == 0).any()
            return dataset.images.positions(numbers + from_zero), False
    # A stray log line must not shift all later rows.
    if len(table) > len(dataset.images) == np.count_nonzero(~unreadable):
        return np.where(unreadable, NONE, np.cumsum(~unreadable) - 1).astype(np.int32), True
    return in_order, True


def _flag_names(
    layout: LabelColumns, dataset: Dataset, flagger: RowFlagger, valid: Flags, *, is_kaggle: bool
) -> None:
    if not layout.is_named:
        flagger.flag(
            "names-missing",
            valid,
            "(has|have) no image name. The order of the image list is assumed.",
        )
        return
    spellings = dataset.images.keys if is_kaggle else dataset.images.names
    exact = layout.table.columns[0].translated(set(spellings).__contains__, False)
    flagger.flag(
        "name-form",
        valid & ~exact,
        f"(does|do) not spell the image name as the dataset does, such as {spellings[0]}.",
        0,
    )


def _flag_classes(
    layout: LabelColumns, dataset: Dataset, flagger: RowFlagger, valid: Flags, *, is_kaggle: bool
) -> None:
    """Flag classes in the wrong notation: Tiny ImageNet needs WNIDs, and Kaggle line numbers."""
    column = int(layout.is_named)
    is_wnid = np.zeros(len(valid), bool)
    if words := layout.table.words_in(column):
        is_wnid[words.rows] = words.translate(dataset.classes.position_of_key.__contains__)
    is_word = layout.table.is_word(column)
    message = f"(gives|give) a class name instead of a {'class number' if is_kaggle else 'WNID'}."
    flagger.flag("class-names", valid & is_word & ~is_wnid, message, column)
    if is_kaggle:
        message = (
            "(gives|give) a WNID, as Kaggle's solution files do. Kaggle submissions use the "
            "class's line number in LOC_synset_mapping.txt, and Kaggle is not known to accept "
            "WNIDs."
        )
        flagger.flag("kaggle-wnids", valid & is_wnid, message, column)
    if dataset.has_official_ids or (is_kaggle and layout.is_named):
        return
    message = "(gives|give) a number, which is read as a line of the dataset's class list, from 1."
    if is_kaggle:
        message += " If the numbers are ILSVRC ids, add an ILSVRC devkit as data."
    flagger.flag("class-numbers", valid & ~is_word, message, column)
