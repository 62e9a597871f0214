"""Reading the rows of det, vid and track submissions."""

import numpy as np

from ilsvrc_core.data.objects import Boxes, Detections
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import CORNER_NAMES, ColumnName, PredictionColumns
from ilsvrc_core.tasks.base import ParsedPredictions
from ilsvrc_core.validation.fields import (
    FieldChecker,
    ends_inside_last_number,
    fields_of,
    flag_field_count,
    form_findings,
)
from ilsvrc_core.validation.findings import RowFlagger

_SERVERS = {
    7: "This is the 7-column form that the 2015 server took. From 2016 on, -1 follows the class.",
    8: "This is the 8-column form that servers take from 2016 on. That of 2015 took no track id.",
}


def read_box_rows(
    table: PredictionColumns, dataset: Dataset, widths: tuple[int, ...]
) -> ParsedPredictions[Detections]:
    """The rows that have one of these numbers of fields. With eight, the third is a track id."""
    width = table.usual_width if table.usual_width in widths else widths[0]
    findings = form_findings(table)
    checker = FieldChecker(table, dataset)
    complete = table.width == width
    image = checker.image(table.position(ColumnName.IMAGE, 0), complete)
    label = checker.label(table.position(ColumnName.LABEL, 1), complete)
    track = checker.whole(table.position(ColumnName.TRACK, 2), complete) if width == 8 else None
    confidence, *corners = (
        checker.number(table.position(name, official), complete).astype(np.float64, copy=False)
        for official, name in enumerate((ColumnName.SCORE, *CORNER_NAMES), width - 5)
    )
    boxes = Boxes(*corners)
    is_cut = ends_inside_last_number(table, boxes.ymax < boxes.ymin)
    complete[-1] &= not is_cut
    flagger = RowFlagger(findings, table.line, dataset.images.positions(image))
    names = "index, class id" + (", track id" if width == 8 else "")
    flag_field_count(
        table,
        flagger,
        ~complete,
        f"{width} fields: {names}, confidence, four corners",
        is_cut=is_cut,
    )
    checker.report(flagger)
    valid = complete & ~checker.spoiled
    written = Detections(image, label, confidence, boxes, table.line, track)
    notes = [_SERVERS[width]] if len(widths) > 1 else []
    return ParsedPredictions(written.where(valid), findings, table.origin, fields_of(table), notes)
