"""Reading `gt.txt`, and the rules that say which of its boxes are scored."""

import re
from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.datasets.parts import GroundTruthFault, Notes, Part, rows_of_kept
from ilsvrc_core.files import mot_rows as fields
from ilsvrc_core.files.mot_rows import MotFile
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.mot.finding_kinds import QUIRKS
from ilsvrc_core.formats.mot.rows import MotObjects, WrittenTracks
from ilsvrc_core.support.arrays import Flags, Ints, digests, in_any, is_repeat, is_whole_from
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import when

GT_MOT = Part[MotObjects]("ground-truth tracks", limited=rows_of_kept)
"""Every box of the ground truth, including the distractors and others that are not scored."""

MOT15, MOT17, MOT20 = "mot15", "mot17", "mot20"
DISTRACTORS = {MOT15: (), MOT17: (2, 7, 8, 12), MOT20: (2, 6, 7, 8, 12)}
"""By protocol, the classes on which a tracker's box is ignored. MOT15 has no classes."""
CLASS_NAMES = {
    2: "person on a vehicle",
    6: "non-motorized vehicle",
    7: "static person",
    8: "distractor",
    12: "reflection",
}

_PEDESTRIAN, _CLASSES = 1, np.arange(1, 14)
_OCCLUDED_BELOW = 0.5
_LABELS = (
    "pedestrian,person on vehicle,car,bicycle,motorbike,non motorized vehicle,static person,"
    "distractor,occluder,occluder on the ground,occluder full,reflection,crowd"
)


def are_mot17_labels(labels: Sequence[str]) -> bool:
    """Whether the lines of a labels.txt give each class number the meaning it has in MOT17."""
    names = [re.sub(r"[\s_-]+", " ", each.lower()) for each in labels]
    return names == _LABELS.split(",")[: len(names)]


def has_classes(file: MotFile) -> bool:
    """Whether the eighth field is a class, and not MOT15's world coordinate or -1."""
    values = file.values[file.width > fields.CLASS, fields.CLASS]
    is_class = np.isin(values, _CLASSES)
    if (file.width == fields.MOST_FIELDS).any():
        return bool(len(values) and is_class.mean() > 0.5)
    return bool((values != -1).any())


def scored_and_distractors(gt: MotObjects, protocol: str) -> tuple[Flags, Flags]:
    """Flag the boxes that a tracker must find, and those on which its boxes are ignored."""
    assert gt.is_flagged is not None and gt.mot_class is not None
    is_scored = gt.is_flagged & ((gt.mot_class == _PEDESTRIAN) | (protocol == MOT15))
    return is_scored, np.isin(gt.mot_class, DISTRACTORS[protocol])


def require_readable(file: MotFile, entry: Entry) -> None:
    """Raise InspectorError, with the line, unless each row has a frame, an id and a box."""
    frame, track = file.values[:, fields.FRAME], file.values[:, fields.TRACK]
    is_broken = (file.width < fields.BOX_FIELDS) | file.is_too_wide
    is_broken[-1:] |= file.is_cut_off
    _refuse(file, entry, is_broken, "is not a row of frame,id,left,top,width,height,…")
    is_no_number = in_any(~np.isfinite(file.values[:, : fields.VISIBILITY]))
    _refuse(file, entry, is_no_number, "has text, NaN or infinity in place of a number")
    _refuse(file, entry, (frame < 1) | (frame % 1 != 0), "has a frame that is not one of 1, 2, 3…")
    is_bad_id = ~is_whole_from(track, 0)
    _refuse(file, entry, is_bad_id, "has a track id that is not a whole number from 0")
    _refuse(file, entry, is_repeat(digests([frame, track])), "repeats a track id in its frame")


def require_mot17_classes(file: MotFile, entry: Entry) -> None:
    """Raise InspectorError, with the line, unless each row has one of MOT17's classes."""
    fault = (
        "has a class that is not one of MOT17's, which are 1 to 13. To score the boxes of every "
        f"class, use --protocol {MOT15}"
    )
    _refuse(file, entry, ~np.isin(file.values[:, fields.CLASS], _CLASSES), fault)


def _refuse(file: MotFile, entry: Entry, is_bad: Flags, fault: str) -> None:
    if is_bad.any():
        raise InspectorError(
            f"The ground truth cannot be used: {_place(entry, file.line[is_bad])} {fault}."
        )


def _place(entry: Entry, lines: Ints) -> str:
    return f"line {lines[0]} of {entry}" + when(len(lines) > 1, f" (and {len(lines) - 1:,} more)")


def joined_ground_truth(
    files: Sequence[tuple[MotFile, Entry]], videos: Videos, protocol: str, notes: Notes
) -> MotObjects:
    """Join each video's readable file, and add a note for whatever would stop TrackEval."""
    for (file, entry), length in zip(files, videos.lengths.tolist(), strict=True):
        is_late = file.values[:, fields.FRAME] > length
        _refuse(file, entry, is_late, f"has a frame after the last one, which is {length:,}")
        faults = {QUIRKS[code]: lines for code, lines in file.quirks.items()}
        faults["fewer than 8 fields"] = file.line[file.width <= fields.CLASS]
        faults[QUIRKS["ragged-rows"]] = file.ragged_lines(file.width > fields.CLASS)
        notes += [
            GroundTruthFault(f"TrackEval would stop at {_place(entry, lines)}, which has {what}.")
            for what, lines in faults.items()
            if len(lines)
        ]
    values, width, line = (
        np.concatenate([getattr(file, name) for file, _ in files])
        for name in ("values", "width", "line")
    )
    rows = WrittenTracks(
        values[:, fields.FRAME],
        np.repeat(np.arange(len(files)), [len(file.line) for file, _ in files]),
        values[:, fields.TRACK],
        values[:, fields.BOX],
        np.full(len(line), np.nan),
        line,
    )
    visibility = values[:, fields.VISIBILITY]
    # DanceTrack writes 1 for every box, and MOT15 has a world coordinate here.
    varies = len(line) and (width > fields.VISIBILITY).all() and np.ptp(visibility) > 0
    return MotObjects.of(
        rows,
        videos,
        is_flagged=(np.trunc(values[:, fields.CONFIDENCE]) != 0) | (width <= fields.CONFIDENCE),
        mot_class=values[:, fields.CLASS],
        occluded=visibility < _OCCLUDED_BELOW if varies and protocol != MOT15 else None,
    )
