"""Looking up a file's videos and names in the dataset, and validating its records."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.formats.vidvrd import GT_RELATIONS, VOCABULARY
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Flags, Ints, in_any, share, take_or
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.tasks.relations.records import Records
from ilsvrc_core.tasks.relations.rows import Relations, image_of_frame, videos_of
from ilsvrc_core.validation.boxes import check_box_shapes
from ilsvrc_core.validation.fields import format_findings
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger
from ilsvrc_core.validation.parsed import ParsedPredictions

_MAX_NAMED_RECORDS = 10_000
_SAMPLE_ROWS = 500


class RecordFlagger(NamedTuple):
    """Makes findings that name each record by its video and its position in that video's list."""

    findings: Findings
    line: Ints
    image: Ints
    name_of: Callable[[int], str]

    def flag(self, code: str, flags: Flags, message: str) -> None:
        """Add a finding for the records where `flags` is true, as `RowFlagger.flag` does."""
        if flags.any():
            RowFlagger(self.findings, self.line, self.image).flag(code, flags, message)
            found, rows = self.findings.pop(), np.flatnonzero(flags)[:_MAX_NAMED_RECORDS]
            files = list(map(self.name_of, rows.tolist()))
            self.findings.append(
                replace(found, files=files, lines=self.line[rows], images=self.image[rows])
            )


def read_relations(
    predictions: PredictionColumns, dataset: Dataset
) -> ParsedPredictions[Relations]:
    """Return the records that are readable and belong to a video in the dataset."""
    records: Records = predictions.task_content
    videos, findings, group = videos_of(dataset), format_findings(predictions), records.group
    position_of = {name: position for position, name in enumerate(videos.names)}
    ids = [name if name in position_of else PureWindowsPath(name).stem for name in records.videos]
    video = np.array([position_of.get(each, NONE) for each in ids])[group]
    place = np.arange(len(group)) - np.searchsorted(group, group) + 1
    image = take_or(videos.starts, video, NONE)
    flagger = RecordFlagger(
        findings,
        predictions.line,
        image,
        lambda row: f"{records.videos[group[row]]}, record {place[row]}",
    )

    if not records.has_results_key:
        findings.append(
            Finding(
                "no-results-key",
                'The videos are at the top level of the file, not under "results".',
            )
        )
    if not predictions.saved.is_terminated:
        message = f"The file ends early, in {records.videos[-1]}. Later videos may be missing."
        findings.append(Finding("cut-off", message))
    is_renamed = np.not_equal(ids, records.videos)[group] & (video != NONE)
    flagger.flag("video-names", is_renamed, "(is|are) listed under a file name, not a video id.")
    flagger.flag(
        "unknown-video", video == NONE, "(is|are) ignored because the video is not in the dataset."
    )
    last_of = {name: at for at, name in enumerate(ids)}
    is_replaced = np.array([last_of[name] != at for at, name in enumerate(ids)])[group]
    flagger.flag(
        "repeated-video", is_replaced, "(is|are) replaced by a later list for the same video."
    )

    is_readable = np.ones(len(group), bool)
    is_readable[list(records.faults)] = False
    first_fault = next(iter(records.faults.values()), "")
    flagger.flag("bad-record", ~is_readable, f"(is|are) malformed. The first one {first_fault}.")
    flagger.flag("not-finite", ~records.is_finite, "(contains|contain) NaN or infinity.")
    is_readable &= records.is_finite
    with np.errstate(invalid="ignore"):
        begin, end = frames = records.duration.clip(-1e9, 1e9).T.astype(np.int32)
    is_whole = (frames == records.duration.T).all(axis=0)
    flagger.flag(
        "bad-duration",
        is_readable & ~is_whole,
        "(has|have) a duration that is not two whole frame numbers.",
    )
    is_decimal = is_whole & np.isin(np.arange(len(group)), records.decimal_frames)
    message = "(has|have) a duration written like 30.0, which makes the official evaluator fail."
    flagger.flag("decimal-id", is_decimal, message)

    (subject, object_), objects = _name_indices(records, [0, 2], dataset.load(VOCABULARY).objects)
    (label,), predicates = _name_indices(records, [1], dataset.classes.names)
    rows = Relations(
        *(image, video, subject, label, object_, begin, end),
        *(records.score, predictions.line, place, records.tracks),
        objects=objects,
        predicates=predicates,
        other_keys=records.other_keys,
    )
    if (video == NONE).all():
        message = f"None of the videos is in the dataset. The first is {records.videos[0][:60]!r}."
        findings.append(Finding("wrong-split", message))
    return ParsedPredictions(
        rows.where(is_readable & is_whole & (video != NONE) & ~is_replaced),
        findings,
        predictions.origin,
    )


def _name_indices(
    records: Records, places: list[int], known: Sequence[str]
) -> tuple[Ints, list[str]]:
    """Convert some words of each triplet to indices, shape (places, records).

    `places` are 0 for the subject, 1 for the predicate and 2 for the object. Also return the list
    that the indices refer to: the `known` names, followed by the unknown ones.
    """
    used = [records.words[each] for each in np.unique(records.triplet[:, places]).tolist()]
    names = list(dict.fromkeys([*known, *used]))
    position_of = {name: position for position, name in enumerate(names)}
    table = np.array([position_of.get(word, NONE) for word in records.words], np.int32)
    return table[records.triplet[:, places].T], names


def faulty_spans(rows: Relations, dataset: Dataset) -> tuple[Flags, Flags]:
    """Flag invalid durations, and tracks of another length than the duration: (rows,) each."""
    is_outside = (
        (rows.begin < 0)
        | (rows.end <= rows.begin)
        | ((rows.end > videos_of(dataset).lengths[rows.video]) & dataset.knows_video_lengths)
    )
    return is_outside, in_any(rows.tracks.length != (rows.end - rows.begin)[:, None])


def flagger_of(rows: Relations, dataset: Dataset, findings: Findings) -> RecordFlagger:
    """Return a flagger that adds to `findings`. The videos of `rows` must be in the dataset."""
    videos = videos_of(dataset)
    return RecordFlagger(
        findings,
        rows.line,
        image_of_frame(rows, rows.begin, dataset),
        lambda row: f"{videos.names[rows.video[row]]}, record {rows.place[row]}",
    )


def validate_relations(rows: Relations, dataset: Dataset, findings: Findings) -> Relations:
    """Add problems to `findings`. Return all rows, as the official evaluator scores what it can."""
    flagger = flagger_of(rows, dataset, findings)
    is_outside, is_unequal = faulty_spans(rows, dataset)
    flagger.flag(
        "duration-range",
        is_outside,
        "(has|have) a duration that is empty or extends outside the video.",
    )
    if is_unequal.any():
        row = is_unequal.argmax()
        first = "{} and {} boxes for {} frames".format(
            *rows.tracks.length[row], rows.end[row] - rows.begin[row]
        )
        message = (
            f"(has|have) a track whose length differs from the duration, such as {first}. Too few "
            "boxes can make the official evaluator fail, and too many lower the overlap."
        )
        flagger.flag("track-length", is_unequal, message)
    _flag_names(rows, dataset, flagger)
    sample = rows.take(spread_sample(len(rows), _SAMPLE_ROWS))
    findings += check_box_shapes(sample.first_boxes(dataset), len(rows))

    videos = videos_of(dataset)
    absent = np.setdiff1d(dataset.load(GT_RELATIONS).video, rows.video)
    if len(absent) and len(rows):
        message = (
            f"There are no predictions for {len(absent):,} of "
            f"{counted(len(videos.names), 'video')}. A video without predictions scores 0."
        )
        names = [videos.names[each] for each in absent]
        findings.append(
            Finding("low-coverage", message, len(absent), files=names, images=videos.starts[absent])
        )
    return rows


def _flag_names(rows: Relations, dataset: Dataset, flagger: RecordFlagger) -> None:
    vocabulary, predicate_count = dataset.load(VOCABULARY), len(dataset.classes)
    is_unknown = np.maximum(rows.subject, rows.object) >= len(vocabulary.objects)
    is_unknown |= rows.label >= predicate_count
    names = [*rows.objects[len(vocabulary.objects) :], *rows.predicates[predicate_count:]]
    examples = listed([repr(name[:30]) for name in names if name], most=4)
    message = (
        f"(has|have) a name that is not in the dataset: {examples}. "
        "A relation with such a name is a false positive."
    )
    message += when(
        not vocabulary.is_whole,
        " The dataset has no train/ folder, so only the names in its own videos are known.",
    )
    # A subset of the dataset lacks most names, so there nearly all must be unknown before a
    # different spelling is blamed.
    is_foreign = share(is_unknown) > (0.5 if vocabulary.is_whole else 0.99) and len(rows) >= 20
    flagger.flag("foreign-names" if is_foreign else "unknown-name", is_unknown, message)
