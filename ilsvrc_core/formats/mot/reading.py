"""Turning a tracker's files into rows, with a finding for each line that would stop TrackEval."""

from collections import defaultdict

import numpy as np

from ilsvrc_core.files import mot_rows as fields
from ilsvrc_core.files.mot_rows import MotFile
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.finding_kinds import QUIRKS
from ilsvrc_core.formats.mot.opening import TrackerFiles
from ilsvrc_core.formats.mot.rows import WrittenTracks
from ilsvrc_core.formats.mot.upload import folder_in_zip
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import Array, Flags, Ints, in_any
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger, file_finding
from ilsvrc_core.validation.parsed import ParsedPredictions

_MESSAGES = {
    **{code: f"(has|have) {what}." for code, what in QUIRKS.items()},
    "blank-line": "(is|are) blank.",
    "cut-off": "(ends|end) a file in the middle of a row.",
    "field-count": "(has|have) too few fields for frame,id,left,top,width,height, or too many.",
    "not-a-number": "(has|have) text or an empty field in place of a number.",
    "not-finite": "(has|have) NaN or infinity as the frame, the id or a side of the box.",
    "tracker-class": "(has|have) a class above 1 in the eighth field. Only pedestrians are scored.",
    "no-confidence": "(has|have) only six fields, without a confidence.",
    "unused-fields": "(has|have) text after the confidence, or a world coordinate above 1.",
}


def read_tracker_files(
    predictions: PredictionColumns, dataset: MotDataset
) -> ParsedPredictions[WrittenTracks]:
    """Return the readable rows of the files that are for this split's sequences."""
    content: TrackerFiles = predictions.task_content
    videos = {name: at for at, name in enumerate(dataset.sequence_names) if name in content.files}
    faults: defaultdict[str, list[Ints]] = defaultdict(list)
    # The empty part gives the columns their shapes if no file is for this split.
    none = np.empty(0, np.intp)
    parts: list[tuple[Array, ...]] = [(np.empty((0, fields.MOST_FIELDS)), none, none)]
    for name, video in videos.items():
        file, before = content.files[name], content.first_lines[name]
        is_readable, lines_by_code = _check(file)
        for code, lines in lines_by_code.items():
            faults[code].append(lines + before)
        values = file.values[is_readable]
        has_none = file.width[is_readable] <= fields.CONFIDENCE
        values[has_none | ~np.isfinite(values[:, fields.CONFIDENCE]), fields.CONFIDENCE] = np.nan
        parts.append((values, np.full(len(values), video), file.line[is_readable] + before))

    findings = Findings("line" if predictions.origin.path else "row")
    for code, each in faults.items():
        lines = np.concatenate(each)
        message = f"{_MESSAGES[code]} TrackEval would stop."
        RowFlagger(findings, lines).flag(code, np.ones(len(lines), bool), message)
    empty = [f"{name}.txt" for name in videos if not len(content.files[name].line)]
    message = "No rows were found in {files}, so every object there counts as missed."
    findings += file_finding("empty-sequences", message, empty)
    findings += _layout_findings(content, dataset)
    values, of_row, line = map(np.concatenate, zip(*parts, strict=True))
    written = WrittenTracks(
        values[:, fields.FRAME],
        of_row,
        values[:, fields.TRACK],
        values[:, fields.BOX],
        values[:, fields.CONFIDENCE],
        line,
        tuple(videos.values()),
    )
    unused = [*(f"{name}.txt" for name in content.files if name not in videos), *content.others]
    note = (
        f"The {dataset.split} split has no sequence for {counted(len(unused), 'text file')}, "
        f"which {'is' if len(unused) == 1 else 'are'} not scored: {listed(unused, most=3)}."
    )
    return ParsedPredictions(written, findings, predictions.origin, notes=when(unused, [note]))


def _check(file: MotFile) -> tuple[Flags, dict[str, Ints]]:
    """Return which rows can be scored, and the lines of each fault by its finding code."""
    eighth = file.values[:, fields.CLASS]
    is_above_one = (eighth >= 2) & np.isfinite(eighth)
    # MOT15's format has world coordinates here, which are not whole numbers.
    are_classes = not (eighth[is_above_one] % 1).any()
    is_last = np.arange(len(eighth)) == len(eighth) - 1
    # A row is left out for the first of these reasons that applies to it.
    unreadable = {
        "cut-off": is_last & file.is_cut_off,
        "not-a-number": file.first_text <= fields.CONFIDENCE,
        "field-count": (file.width < fields.BOX_FIELDS) | file.is_too_wide,
        "not-finite": in_any(~np.isfinite(file.values[:, : fields.BOX_FIELDS])),
        "tracker-class": is_above_one & are_classes,
    }
    is_readable, lines = np.ones(len(eighth), bool), dict(file.quirks)
    for code, is_bad in unreadable.items():
        lines[code] = file.line[is_bad & is_readable]
        is_readable &= ~is_bad
    has_confidence = is_readable & (file.width > fields.CONFIDENCE)
    has_unused = (file.first_text < fields.MOST_FIELDS) | is_above_one
    return is_readable, lines | {
        "no-confidence": file.line[is_readable & ~has_confidence],
        "ragged-rows": file.ragged_lines(has_confidence),
        "unused-fields": file.line[is_readable & has_unused],
    }


def _layout_findings(content: TrackerFiles, dataset: MotDataset) -> list[Finding]:
    """Report an archive for the evaluation server whose files are in another folder."""
    found, wanted = content.folder_in_archive, folder_in_zip(dataset)
    if dataset.has_public_gt or found in (None, wanted):
        return []
    here, there = (f"in the folder {e}" if e else "at the top" for e in (found, wanted))
    message = f"The files are {here} of the archive, but the server looks for them {there}."
    return [Finding("sequence-folder", message)]
