"""Reading COCO results, or any other rows of boxes, against an annotation file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilsvrc_core.data.run_lengths import Rle, RunLengths, as_rle
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.coco_results import COCO_JSON
from ilsvrc_core.predictions.columns import BOX_ROW_NAMES, InstanceColumns, PredictionColumns
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import ParsedPredictions
from ilsvrc_core.tasks.coco.ids import id_findings, with_listed_ids
from ilsvrc_core.tasks.coco.rows import Instances, box_areas
from ilsvrc_core.tasks.coco.upload import zip_findings
from ilsvrc_core.tasks.detection.reading import read_box_rows
from ilsvrc_core.validation.fields import FieldChecker
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger


def read_instances(
    table: PredictionColumns, dataset: Dataset, *, with_masks: bool
) -> ParsedPredictions[Instances]:
    """The readable rows. They keep their masks if those are scored, or if they have no boxes."""
    has_text_ids, of_ids = bool(dataset.images.text_ids), id_findings(table, dataset)
    table, notes = with_listed_ids(table, dataset)
    parsed = read_box_rows(table, dataset, (len(BOX_ROW_NAMES),))
    rows, own = parsed.written, table.instances
    expected = [COCO_JSON.code, *when(has_text_ids, ["image-names"])]
    findings = Findings(table.place_noun, (e for e in parsed.findings if e.code not in expected))
    findings += [*of_ids, *zip_findings(table, dataset)]
    if own and own.stops_loading:
        message = f"{own.stops_loading} The official evaluator would stop."
        findings.append(Finding("stops-pycocotools", message))
    if table.saved.container is None:
        findings.append(Finding("not-coco-json", "The server takes only JSON.", len(table)))

    source = slice(None) if len(rows) == len(table) else np.searchsorted(table.line, rows.line)
    if own is None:
        written = Instances(**vars(rows), written_area=box_areas(rows.boxes))
    else:
        area = None if own.box_area is None else own.box_area[source]
        written = Instances(**vars(rows), written_area=area)
    if own and own.masks is not None and (with_masks or table.has_only_masks):
        masks = _with_polygons_drawn(own, table, dataset, findings)
        written = written.with_masks(masks.take(source))
    elif with_masks:
        message = "The rows have no masks, so each box is scored as a filled rectangle."
        findings.append(Finding("boxes-as-masks", message, len(table)))
    return ParsedPredictions(written, findings, table.origin, parsed.fields, notes)


def _with_polygons_drawn(
    own: InstanceColumns, table: PredictionColumns, dataset: Dataset, findings: Findings
) -> RunLengths:
    assert own.masks is not None
    is_plain = np.zeros(len(table), bool)
    is_plain[[*own.polygons, *own.plain_runs]] = True
    message = "(has|have) polygons or a list of runs, which the server would not take."
    RowFlagger(findings, table.line).flag("mask-form", is_plain, message)
    if not own.polygons:
        return own.masks
    rows = np.array(list(own.polygons))
    image = dataset.images.positions(FieldChecker(table, dataset).image(0, is_plain)[rows])
    return own.masks.replaced(rows, drawn(list(own.polygons.values()), image, dataset))


def drawn(polygons: Sequence[Any], image: Ints, dataset: Dataset) -> RunLengths:
    """The masks of polygons in these images."""

    def draw(row: int) -> Rle:
        if row % 1000 == 0:
            report("Drawing masks", row / len(image))
        width, height = dataset.sizes[image[row]].tolist()
        return as_rle(polygons[row], height, width)

    return RunLengths.of(map(draw, range(len(image))))
