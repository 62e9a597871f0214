"""Reading and validating cls and loc files, whether in list order or keyed by name."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.checks.box_rows import is_repeat
from ilsvrc_core.checks.findings import Finding, RowFlagger
from ilsvrc_core.checks.reading import FieldChecker, Reading, flag_field_count, form_findings
from ilsvrc_core.checks.shared_rules import class_positions, flag_boxes, label_range_message
from ilsvrc_core.columns import MAX_GUESSES, NONE, Boxes, Flags, Guesses, Ints, in_any
from ilsvrc_core.devkits.classes import Classes
from ilsvrc_core.devkits.dataset import Dataset, Form
from ilsvrc_core.formats.table import Table
from ilsvrc_core.wording import counted


@dataclass(frozen=True, eq=False)
class GuessColumns:
    """A table without the probabilities that may stand beside its labels."""

    table: Table
    is_named: bool
    probabilities: int

    @classmethod
    def of(cls, table: Table, classes: Classes) -> "GuessColumns":
        names = table.words_in(0)
        sample = names.sample() if names and table.is_mostly_words(0) else []
        is_named = sum(math.isnan(classes.id_of(word)) for word in sample) > len(sample) / 2
        rows, fractions = table.sample_rows, []
        present = range(is_named, min(table.usual_width, len(table.columns)))
        for column in present:
            values = table.column(column)[rows][table.width[rows] > column]
            if np.mean((values > 0) & (values < 1)) > 0.5 and np.mean(values > 1) < 0.1:
                fractions.append(column)
        # Corners in 0..1 outnumber their labels, as probabilities never do.
        if len(fractions) > len(present) / 2:
            fractions = []
        for column in reversed(fractions):
            table = table.without(column)
        return cls(table, is_named, len(fractions))


def read_guess_rows(table: Table, dataset: Dataset, *, with_boxes: bool) -> Reading[Guesses]:
    layout = GuessColumns.of(table, dataset.classes)
    table, first, size = layout.table, int(layout.is_named), 5 if with_boxes else 1
    has_wnids = table.is_mostly_words(first)
    in_kaggle_form = (
        with_boxes and layout.is_named and has_wnids and table.dialect.separator == b","
    )
    is_kaggle = in_kaggle_form or (with_boxes and dataset.form is Form.KAGGLE)
    findings = form_findings(table, is_kaggle=is_kaggle)

    count, leftover = np.divmod(table.width.astype(np.int32) - first, size)
    complete = (leftover == 0) & ((count > 0) | is_kaggle)
    checker = FieldChecker(table, dataset)
    labels, corners = [], []
    for guess in range(MAX_GUESSES):
        column, used = first + guess * size, complete & (count > guess)
        labels.append(checker.label(column, used))
        corners.append([checker.number(column + side, used) for side in range(1, size)])
    label = np.stack(labels, axis=1)
    if layout.is_named:
        image = dataset.images.positions(checker.image(0, np.ones(len(table), bool)))
    else:
        image = _places_in_order(table, dataset, ~np.isfinite(label[:, 0]))

    flagger = RowFlagger(findings, table.line, np.where(image < len(dataset.images), image, NONE))
    groups = "groups of a class and four corners" if with_boxes else "labels"
    flag_field_count(table, flagger, ~complete, f"{'a name and ' * first}1 to 5 {groups}")
    wants_names = is_kaggle or dataset.form is not Form.ILSVRC
    wants_wnids = is_kaggle or dataset.form in (Form.TINY, Form.KAGGLE)
    expected = ("image-names",) * wants_names + ("class-names",) * wants_wnids
    sound = checker.report(flagger, expected=expected) & complete
    if layout.is_named:
        unnamed = sound & (image == NONE)
        flagger.flag("field-count", unnamed, "(does|do) not begin with an image's name.", 0)
        sound &= ~unnamed
    message = "(has|have) more than five guesses. Those past the fifth are ignored."
    flagger.flag("too-many-guesses", sound & (count > MAX_GUESSES), message, first + 5 * size, 99)
    if layout.probabilities and not table.is_rearranged:
        message = "Probabilities stand beside the labels. The server would not take this form."
        findings.append(Finding("extra-column", message, len(table), table.line))
    if wants_names:
        _flag_names(layout, dataset, flagger, sound, is_kaggle=is_kaggle)
    if wants_wnids:
        _flag_wnids(layout, dataset, flagger, sound & (count > 0))
    if in_kaggle_form and dataset.form is not Form.KAGGLE:
        findings.append(
            Finding("kaggle-form", "Kaggle takes this form; the ILSVRC server does not.")
        )

    sides = np.array(corners, np.float64).transpose(1, 2, 0) if with_boxes else None
    written = Guesses(
        image=image,
        label=label,
        count=np.minimum(count, MAX_GUESSES),
        line=table.line,
        boxes=None if sides is None else Boxes(*np.ascontiguousarray(sides)),
        in_order=not layout.is_named,
        answers=int(image.max()) + 1,
    )
    return Reading(written.where(sound), findings, table.lines, table.fields)


def _places_in_order(table: Table, dataset: Dataset, is_text: Flags) -> Ints:
    """Each row's image. A blank line or a log line must not put all later rows out of step."""
    wanted = len(dataset.images)
    if len(table) > wanted and np.count_nonzero(~is_text) == wanted:
        return np.where(is_text, NONE, np.cumsum(~is_text) - 1).astype(np.int32)
    if len(table) < wanted == table.line[-1] - len(table.dialect.title_lines):
        return table.line - np.int32(len(table.dialect.title_lines) + 1)
    return np.arange(len(table), dtype=np.int32)


def _flag_names(
    layout: GuessColumns, dataset: Dataset, flagger: RowFlagger, sound: Flags, *, is_kaggle: bool
) -> None:
    words = layout.table.words_in(0)
    if not layout.is_named or words is None:
        flagger.flag(
            "names-missing", sound, "(lacks|lack) the image's name. List order is assumed."
        )
        return
    spellings = dataset.images.keys if is_kaggle else dataset.images.names
    exact = np.zeros(len(sound), bool)
    exact[words.rows] = words.translate(set(spellings).__contains__)
    flagger.flag("name-form", sound & ~exact, f"(does|do) not spell names like {spellings[0]}.", 0)


def _flag_wnids(layout: GuessColumns, dataset: Dataset, flagger: RowFlagger, sound: Flags) -> None:
    column = int(layout.is_named)
    is_wnid = np.zeros(len(sound), bool)
    if words := layout.table.words_in(column):
        is_wnid[words.rows] = words.translate(dataset.classes.position_of_key.__contains__)
    is_word = layout.table.is_word(column)
    flagger.flag(
        "class-names", sound & is_word & ~is_wnid, "(gives|give) a name for a WNID.", column
    )
    message = (
        "(gives|give) a number for a WNID. Numbers are read as places in the kit's list, from 1."
    )
    if not dataset.has_official_ids:
        message += " If they are ILSVRC ids, add an ILSVRC devkit as data: this kit lacks them."
    flagger.flag("class-numbers", sound & ~is_word, message, column)


def validate_guesses(written: Guesses, dataset: Dataset, findings: list[Finding]) -> Guesses:
    """A guess that is no class stays in its place, as a guess that is wrong."""
    wanted = len(dataset.images)
    surplus = written.image >= wanted
    flagger = RowFlagger(findings, written.line, np.where(surplus, NONE, written.image))
    message = (
        f"(is|are) beyond the list's {counted(wanted, 'image')}: the file has {written.answers:,}."
    )
    flagger.flag("extra-lines", surplus, message)
    again = is_repeat(written.image)
    flagger.flag("repeated-image", again, "(answers|answer) an image again. The first counts.", 0)
    rows = written.where(~surplus & ~again)
    rows = replace(
        rows, label=np.where(rows.given, class_positions(rows.label, dataset.classes), NONE)
    )
    findings += _uncovered(rows, dataset)

    flagger = RowFlagger(findings, rows.line, rows.image)
    size = 1 if rows.boxes is None else 5
    columns = (not rows.in_order) + size * np.arange(MAX_GUESSES)
    unknown = rows.given & (rows.label == NONE)
    message = label_range_message(dataset.classes)
    flagger.flag("label-range", in_any(unknown), message, columns[unknown.argmax(axis=1)])
    if dataset.form is Form.PLACES:
        flagger.flag(
            "too-few-guesses", rows.count < MAX_GUESSES, "(has|have) fewer than five labels."
        )
    repeats = _repeated_guesses(rows)
    message = "(repeats|repeat) a guess, which wastes one of the five."
    flagger.flag("repeated-label", in_any(repeats), message, columns[repeats.argmax(axis=1)], size)
    if rows.boxes is not None:
        flag_boxes(flagger, rows.boxes, rows.image, dataset.sizes, rows.given, columns + 1)
    return rows


def _repeated_guesses(rows: Guesses) -> Flags:
    """In loc, one label with different boxes is a fair strategy, and no repeat."""
    repeats = np.zeros(rows.label.shape, bool)
    for later in range(1, MAX_GUESSES):
        same = np.ones((len(rows), later), bool)
        for column in (rows.label, *(rows.boxes or ())):
            same &= column[:, :later] == column[:, later, None]
        repeats[:, later] = same.any(axis=1)
    return repeats & (rows.label != NONE)


def _uncovered(rows: Guesses, dataset: Dataset) -> list[Finding]:
    images = dataset.images
    if rows.in_order and rows.answers < len(images):
        message = (
            f"The file has {counted(rows.answers, 'line')} for {counted(len(images), 'image')}."
        )
        return [Finding("missing-lines", message, len(images) - rows.answers)]
    missing = np.flatnonzero(np.bincount(rows.image, minlength=len(images)) == 0)
    if not len(missing):
        return []
    message = f"There is no usable answer for {len(missing):,} of {counted(len(images), 'image')}."
    names = [images.names[image] for image in missing.tolist()]
    return [Finding("missing-images", message, len(missing), files=names, images=missing)]
