"""The zip for COCO's evaluation server: one top-level JSON file with the same name as the zip."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.coco.writing import COCO_FORMAT
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.output import final_name
from ilsvrc_core.support.wording import counted
from ilsvrc_core.validation.findings import Finding

_NAME = re.compile(r"\w+_test(-\w+?)?\d{4}_.+_results")
_STEM = "detections_test-dev2017_{}_results"
_EXAMPLE = _STEM.format("mine")


def zip_findings(table: PredictionColumns, dataset: Dataset) -> list[Finding]:
    """Report problems with the zip or its name that COCO's evaluation server would not accept."""
    member, others, path = table.saved.zip_member, table.saved.other_files, table.origin.path
    findings = []
    if "/" in member:
        message = f"The results are in a subfolder of the zip, as {member}."
        findings.append(Finding("zip-layout", message, files=[member]))
    elif member and others:
        message = f"The zip contains {counted(len(others), 'file')} besides the results."
        findings.append(Finding("zip-layout", message, len(others), files=others))
    if dataset.has_public_gt or path is None or table.instances is None:
        return findings
    if not member:
        message = f"COCO's evaluation server requires a zip file, such as {_EXAMPLE}.zip."
        findings.append(Finding("not-zipped", message))
    elif not _NAME.fullmatch(path.stem) or member.rpartition("/")[2] != f"{path.stem}.json":
        message = (
            "COCO's evaluation server requires the zip and its JSON file to have the same name, "
            f"which must follow the pattern {_EXAMPLE}."
        )
        findings.append(Finding("zip-name", message))
    return findings


def _write_zip(rows: Objects, dataset: Dataset, path: Path) -> None:
    text = path.with_suffix(".json")
    try:
        COCO_FORMAT.write(rows, dataset, text)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(text, f"{Path(final_name(path)).stem}.json")
    finally:
        text.unlink(missing_ok=True)


ZIP_FORMAT = replace(
    COCO_FORMAT,
    name="zip",
    title="a zip of COCO results JSON",
    suffix=".zip",
    write=_write_zip,
    stem=_STEM,
    leaves=(),
)
