"""COCO's results JSON, for boxes and for instance masks."""

from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.data.objects import Objects, PlacedBoxes, WrittenBoxes
from ilsvrc_core.data.run_lengths import RunLengths, masks_of_polygons
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.box_format import BoxFormat, read_box_rows
from ilsvrc_core.formats.coco.ids import id_findings, with_listed_ids
from ilsvrc_core.formats.coco.upload import ZIP_FORMAT, zip_findings
from ilsvrc_core.formats.coco.writing import COCO_FORMAT
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.coco_results import COCO_JSON
from ilsvrc_core.predictions.columns import InstanceColumns, PredictionColumns
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import when
from ilsvrc_core.validation.catalogue import Effect, FindingKind, format_error, warning
from ilsvrc_core.validation.fields import FieldChecker
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions

_ZIP_IT = "Put the JSON file in a zip by itself."
_FINDING_KINDS = {
    "not-coco-json": format_error("Not COCO results JSON", "Write a JSON list of records."),
    "id-form": format_error(
        "Ids written differently", "Write each id exactly as in the annotations."
    ),
    "stops-pycocotools": format_error(
        "pycocotools would fail",
        "Give every record the same keys, and only those that the task needs.",
    ),
    "zip-layout": format_error("Extra files or folders in the zip", _ZIP_IT),
    "not-zipped": FindingKind("warning", Effect.FORMAT, "Not in a zip", _ZIP_IT),
    "zip-name": warning(
        "Wrong file name for the server",
        "Give the zip and its JSON file the required name. `fix` names the JSON after the zip.",
    ),
    "mask-form": format_error(
        "Masks not compressed", "Encode each mask with pycocotools.mask.encode."
    ),
    "boxes-as-masks": warning("Boxes in place of masks", "Give each record a segmentation."),
}


def _read(
    table: PredictionColumns, dataset: Dataset, *, with_masks: bool
) -> ParsedPredictions[WrittenBoxes]:
    """Read COCO results. Masks are kept if they are to be scored or if there are no boxes."""
    has_text_ids, id_problems = bool(dataset.images.text_ids), id_findings(table, dataset)
    table, decisions = with_listed_ids(table, dataset)
    parsed = read_box_rows(table, dataset)
    written, records = replace(parsed.written, has_inclusive_corners=False), table.instances
    expected = [COCO_JSON.code, *when(has_text_ids, ["image-names"])]
    findings = Findings(table.place_noun, (e for e in parsed.findings if e.code not in expected))
    findings += [*id_problems, *zip_findings(table, dataset)]
    if records and records.stops_loading:
        message = f"{records.stops_loading} The official evaluator would fail."
        findings.append(Finding("stops-pycocotools", message))
    if table.saved.container is None:
        message = "The file is not JSON, and COCO's evaluation server accepts only JSON."
        findings.append(Finding("not-coco-json", message, len(table)))

    all_readable = len(written) == len(table)
    source = slice(None) if all_readable else np.searchsorted(table.line, written.line)
    if records:
        area = None if records.box_area is None else records.box_area[source]
        written = replace(written, written_area=area, has_own_boxes=area is not None)
    if records and records.masks is not None and (with_masks or table.has_only_masks):
        masks = _with_polygons_drawn(records, table, dataset, findings)
        written = written.with_masks(masks.take(source))
    elif with_masks:
        message = "The predictions have no masks, so each box is scored as a filled rectangle."
        findings.append(Finding("boxes-as-masks", message, len(table)))
    return ParsedPredictions(written, findings, table.origin, parsed.fields, decisions=decisions)


def _with_polygons_drawn(
    records: InstanceColumns, table: PredictionColumns, dataset: Dataset, findings: Findings
) -> RunLengths:
    assert records.masks is not None
    is_uncompressed = np.zeros(len(table), bool)
    is_uncompressed[[*records.polygons, *records.plain_runs]] = True
    message = "(has|have) polygons or uncompressed run lengths, which the server rejects."
    RowFlagger(findings, table.line).flag("mask-form", is_uncompressed, message)
    if not records.polygons:
        return records.masks
    rows = np.array(list(records.polygons))
    image = dataset.images.positions(FieldChecker(table, dataset).image(0, is_uncompressed)[rows])
    drawn = masks_of_polygons(list(records.polygons.values()), dataset.sizes[image])
    return records.masks.replaced(rows, drawn)


def _flag_unknown_ids(
    written: WrittenBoxes, placed: PlacedBoxes, _: Dataset, flagger: RowFlagger
) -> None:
    for code, key, ids, positions, effect in (
        ("unknown-image", "an image_id", written.image, placed.image, "fails on such records"),
        ("unknown-class", "a category_id", written.label, placed.label, "silently drops them"),
    ):
        if (is_unknown := positions == NONE).any():
            first = ids[is_unknown.argmax()]
            message = f"(has|have) {key} that the annotations do not list, such as {first:.15g}."
            flagger.flag(code, is_unknown, f"{message} pycocotools {effect}.")


def _output_formats(_: WrittenBoxes, dataset: Dataset) -> list[OutputFormat[Objects]]:
    return [COCO_FORMAT, ZIP_FORMAT] if dataset.has_public_gt else [ZIP_FORMAT, COCO_FORMAT]


BOXES = BoxFormat(
    partial(_read, with_masks=False),
    _flag_unknown_ids,
    _output_formats,
    _FINDING_KINDS,
    has_keyed_records=True,
)
MASKS = replace(BOXES, read=partial(_read, with_masks=True))
