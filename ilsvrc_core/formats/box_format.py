"""The interface of a file format for predicted boxes, and a row reader that the formats share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects, PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.parts import LEFT_OUT
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.columns import (
    BOX_ROW_NAMES,
    CORNER_NAMES,
    ColumnName,
    PredictionColumns,
)
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.validation.catalogue import FindingKind
from ilsvrc_core.validation.fields import (
    FieldChecker,
    ends_inside_last_number,
    fields_of,
    flag_field_count,
    format_findings,
)
from ilsvrc_core.validation.findings import RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions


@dataclass(frozen=True)
class BoxFormat:
    """The file format that a benchmark requires for predicted boxes, independent of scoring."""

    read: Callable[[PredictionColumns, Dataset], ParsedPredictions[WrittenBoxes]]
    """Reads boxes from any file, and reports how that file differs from this format."""
    flag_unknown_ids: Callable[[WrittenBoxes, PlacedBoxes, Dataset, RowFlagger], None]
    """Reports the rows whose image or class the dataset does not have."""
    output_formats: Callable[[WrittenBoxes, Dataset], list[OutputFormat[Objects]]]
    """Lists the ways in which `fix` can write these predictions, with the default first."""
    finding_kinds: Mapping[str, FindingKind] = field(default_factory=dict)
    """The kinds of finding that only this format has, by code."""
    has_keyed_records: bool = False
    """True for records with keys, free ids and x y w h; False for numbers in fixed columns."""


def read_box_rows(
    table: PredictionColumns, dataset: Dataset, widths: tuple[int, ...] = (7,)
) -> ParsedPredictions[WrittenBoxes]:
    """Read rows of image, class, confidence and four corners. In 8 fields, the third is a track.

    `widths` are the allowed numbers of fields. Rows that cannot be read become findings.
    """
    width = table.usual_width if table.usual_width in widths else widths[0]
    findings = format_findings(table)
    checker = FieldChecker(table, dataset)
    is_scored = ~left_out_rows(table, dataset)
    complete = (table.width == width) & is_scored
    image = checker.image(table.position(ColumnName.IMAGE, 0), complete)
    label = checker.label(table.position(ColumnName.LABEL, 1), complete)
    track = checker.whole(table.position(ColumnName.TRACK, 2), complete) if width == 8 else None
    confidence, *corners = (
        checker.number(table.position(name, official), complete).astype(np.float64, copy=False)
        for official, name in enumerate((ColumnName.SCORE, *CORNER_NAMES), width - 5)
    )

    boxes = Boxes(*corners)
    is_truncated = ends_inside_last_number(table, boxes.ymax < boxes.ymin)
    complete[-1:] &= not is_truncated
    flagger = RowFlagger(findings, table.line, dataset.images.positions(image))
    names = "index, class id" + (", track id" if width == 8 else "")
    expected = f"{width} fields: {names}, confidence, four corners"
    flag_field_count(table, flagger, ~complete & is_scored, expected, is_truncated=is_truncated)
    checker.report(flagger)

    noun = table.place_noun
    written = WrittenBoxes(image, label, confidence, boxes, table.line, track, place_noun=noun)
    readable = written.where(complete & ~checker.unreadable_rows)
    return ParsedPredictions(readable, findings, table.origin, fields_of(table))


def left_out_rows(table: PredictionColumns, dataset: Dataset) -> Flags:
    """Flag the valid rows that cannot count, as their image or class has no ground truth."""
    is_left_out = np.zeros(len(table), bool)
    images, classes = (
        table.words_in(table.position(n, at)) for at, n in enumerate(BOX_ROW_NAMES[:2])
    )
    if images and (keys := set(map(key_of, dataset.load(LEFT_OUT)))):
        is_left_out[images.rows] = images.translate(lambda name: key_of(name) in keys)
    if classes and not dataset.lists_every_class:
        ids = classes.translate(dataset.classes.id_of)
        # If a class has no predictions, an unknown name could be another spelling of it.
        if np.isin(dataset.classes.ids, ids).all():
            is_left_out[classes.rows] |= np.isnan(ids)
    # If nothing were left, the file would be for other images, and must be reported as such.
    return is_left_out & ~is_left_out.all()
