"""Other ways to number images and frames: from 0, within each snippet, or a frame off."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList, Videos
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.statistics import spread_sample, standard_score
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    first_of_runs,
    positions_among,
    share,
    take_or,
)
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, when

_ROWS_FOR_SHIFTS = 20_000
_FRAMES_THAT_MOVE_ALIKE = 5
_STANDARD_ERRORS = 4.5
_LONGEST_SHIFT = 30
_MOST_BLOCKS, _ROWS_OF_A_BLOCK = 4000, 6
_COST_OF_A_HIDDEN_START = 0.01
_EXPORT_AGAIN = "so it must be exported again."


def _moved(rows: WrittenBoxes, step: int) -> WrittenBoxes:
    return replace(rows, image=rows.image + step)


INDEX_FROM_ZERO = Convention(
    "index-from-zero",
    Aspect.IMAGE,
    "Indices count from 0, but the list's count from 1.",
    lambda rows, _: _moved(rows, 1),
)


def _renumbering(code: str, statement: str, numbers: Callable[[ImageList], Ints]) -> Convention:
    """`numbers` gives what such a file calls each listed image."""

    def convert(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
        image = positions_among(numbers(dataset.images), rows.image)
        return replace(rows, image=take_or(dataset.images.indices, image, NONE))

    return Convention(code, Aspect.IMAGE, statement, convert)


NAME_NUMBERS = _renumbering(
    "image-stems",
    "Images go by the number in their file's name, as ultralytics writes it, and not by their id.",
    lambda images: images.name_numbers,
)
OTHER_NUMBERS = (
    NAME_NUMBERS,
    _renumbering(
        "image-positions",
        "Images are numbered from 0 in the order of their ids, as a data loader counts them.",
        lambda images: np.arange(len(images)),
    ),
)


def image_conventions(dataset: Dataset) -> list[Convention]:
    """The other numberings that a list's still images could have."""
    images = dataset.images
    has_numbers = images.keys[0].isdecimal() and (images.name_numbers != images.indices).any()
    by_place = INDEX_FROM_ZERO if images.indices.max() == len(images) else OTHER_NUMBERS[1]
    return [by_place, *when(has_numbers, [NAME_NUMBERS])]


def are_name_numbers(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether every row's image is the number of a listed file."""
    return NAME_NUMBERS in image_conventions(dataset) and bool(
        np.isin(rows.image, dataset.images.name_numbers).all()
    )


def frames_shifted(value: str) -> Convention:
    """`value` is what must be added to each index, such as -1."""
    if not value.removeprefix("-").isdecimal() or not 0 < abs(step := int(value)) < 1e6:
        raise ValueError("frames-shifted=-1, with what must be added to each index")
    near = {1: "the next frame", -1: "the previous frame"}
    far = f"the frame {counted(abs(step), 'place')} {'later' if step > 0 else 'earlier'}"
    statement = f"The boxes fit {near.get(step, far)} better than their own."
    return Convention(
        "frames-shifted", Aspect.IMAGE, statement, lambda rows, _: _moved(rows, step), value
    )


def counts_from_zero(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """One stray 0 is not enough, unless it leads the file and the last index is one short."""
    zeros = np.count_nonzero(rows.image == 0)
    short_by = dataset.images.indices.max() - rows.image.max()
    return bool((zeros > 1 and short_by > 0) or (rows.image[0] == 0 and short_by == 1))


def find_shift(rows: WrittenBoxes, index: GroundTruthIndex) -> Chain:
    """By how many frames the boxes are off. Neighbouring frames look alike, so IoU has to tell."""
    dataset = index.dataset
    sample = rows.take(spread_sample(len(rows), _ROWS_FOR_SHIFTS))
    label = dataset.classes.positions(sample.label)
    stretch = np.maximum(sample.image_positions(dataset.images), 0) // _FRAMES_THAT_MOVE_ALIKE

    def overlaps(step: int) -> Floats:
        image = _moved(sample, step).image_positions(dataset.images)
        return index.overlaps(image, label, sample.boxes)

    def gain(before: Floats, after: Floats) -> float:
        is_on_object = np.maximum(before, after) >= DEFAULT_IOU
        return standard_score(np.where(is_on_object, after - before, 0), stretch)

    as_written = overlaps(0)
    could_be_from_zero = rows.image.min() == 0 and rows.image.max() < dataset.images.indices.max()
    if could_be_from_zero and gain(as_written, overlaps(1)) > 0:
        return (INDEX_FROM_ZERO,)
    for direction in (1, -1):
        step, current = 0, as_written
        while abs(step) < _LONGEST_SHIFT:
            further = overlaps(step + direction)
            if gain(current, further) <= (0 if step else _STANDARD_ERRORS):
                break
            step, current = step + direction, further
        if step:
            return (frames_shifted(str(step)),)
    return ()


# Indices that count snippets


def _at_first_frames(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
    assert dataset.images.videos is not None
    first_indices = dataset.images.indices[np.sort(dataset.images.videos.starts)]
    number = np.clip(rows.image - (rows.image.min() != 0), 0, len(first_indices) - 1)
    return replace(rows, image=first_indices[number.astype(np.intp)])


INDEX_PER_VIDEO = Convention(
    "index-per-snippet",
    Aspect.IMAGE,
    "The indices count snippets, not frames.",
    # The first frame is enough to recognise it by.
    _at_first_frames,
    needs=lambda *_: f"The file does not say which frame a row belongs to, {_EXPORT_AGAIN}",
)


def could_count_videos(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the indices end about where the snippets do, far short of the frames."""
    videos = dataset.images.videos
    count = len(videos.names) if videos else 0
    return 4 < count < len(dataset.images) / 4 and 0.8 * count <= rows.image.max() <= count


# Frames that are numbered within each snippet


def _falls_back(rows: WrittenBoxes) -> Flags:
    return np.diff(rows.image, prepend=rows.image[:1]) < 0


def _listed_videos(dataset: Dataset) -> Videos | None:
    """None also where the kit has no list, and knows its frames only by index."""
    videos = dataset.images.videos
    return videos if videos and len(videos.names) > 1 else None


def _spans(videos: Videos) -> tuple[Ints, Ints]:
    """The first image and the length of each snippet, in list order."""
    order = np.argsort(videos.starts)
    return videos.starts[order], videos.lengths[order]


def _frames(rows: WrittenBoxes) -> Ints:
    """From 0, whether the file counts them from 0 or from 1."""
    return (rows.image - (rows.image.min() != 0)).astype(np.intp)


def could_be_per_video(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether no index is past the longest snippet's length, or else a small part of the list."""
    if not dataset.images.is_video:
        return False
    videos, count = _listed_videos(dataset), len(dataset.images)
    longest = videos.lengths.max() if videos else count / 20
    return longest < 0.7 * count and rows.image.min() >= 0 and share(rows.image > longest) < 0.001


def starts_again(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the indices fall back about as often as there are snippets, or more often."""
    if not could_be_per_video(rows, dataset) or could_count_videos(rows, dataset):
        return False
    falls = int(np.count_nonzero(_falls_back(rows)))
    if videos := _listed_videos(dataset):
        is_deep = bool(rows.image.max() >= np.median(videos.lengths))
        return is_deep and falls >= len(videos.names) / 2
    return falls >= 20


def _per_video(lines: Ints, video: Ints, first_frame: int) -> Convention:
    """From each of `lines` on, the rows belong to that `video`, counted in list order."""

    def convert(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
        assert dataset.images.videos is not None
        starts, _ = _spans(dataset.images.videos)
        own = video[np.searchsorted(lines, rows.line, "right") - 1]
        return replace(rows, image=dataset.images.indices[starts[own]] + rows.image - first_frame)

    return replace(FRAMES_PER_VIDEO, convert=convert, needs=lambda *_: "")


def _run_by_run(rows: WrittenBoxes, dataset: Dataset) -> Convention | None:
    """The conversion of a file that goes through every snippet in turn."""
    videos, falls = _listed_videos(dataset), _falls_back(rows)
    if videos is None or falls.sum() != len(videos.names) - 1:
        return None
    if share(_frames(rows) >= _spans(videos)[1][np.cumsum(falls)]) > 0.001:
        return None
    lines = np.append(rows.line[0], rows.line[falls])
    return _per_video(lines, np.arange(len(lines)), int(rows.image.min() != 0))


def _needs_videos(rows: WrittenBoxes, dataset: Dataset) -> str:
    if _run_by_run(rows, dataset):
        return ""
    if _listed_videos(dataset):
        return f"The file does not say which snippet a row belongs to, {_EXPORT_AGAIN}"
    return (
        f"Converting needs the list of snippets: add ImageSets/VID/{dataset.split}.txt, or FGFA's "
        f"VID_{dataset.split}_videos.txt, as data."
    )


def _converted_run_by_run(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
    exact = _run_by_run(rows, dataset)
    return exact.convert(rows, dataset) if exact else rows


FRAMES_PER_VIDEO = Convention(
    "frames-per-snippet",
    Aspect.IMAGE,
    "Frames are numbered within each snippet, not across all.",
    _converted_run_by_run,
    needs=_needs_videos,
)


def per_video_reading(rows: WrittenBoxes, index: GroundTruthIndex) -> Convention | None:
    """The exact conversion of frames numbered per snippet, if the order or the truth gives it."""
    videos = _listed_videos(index.dataset)
    if videos is None or not could_be_per_video(rows, index.dataset):
        return None
    return _run_by_run(rows, index.dataset) or _aligned(rows, index, videos)


def _aligned(rows: WrittenBoxes, index: GroundTruthIndex, videos: Videos) -> Convention | None:
    """Where some snippets have no rows, or just one frame's, the truth tells which is which."""
    falls, frames = _falls_back(rows), _frames(rows)
    starts, lengths = _spans(videos)
    if falls.sum() >= len(starts):
        return None
    # Where a snippet has few frames with rows, the next one may begin without a fall. That is
    # likely only in a small file, in which every row can be tried.
    blocks = (
        np.arange(len(rows)) if len(rows) <= _MOST_BLOCKS else np.append(0, np.flatnonzero(falls))
    )

    merits = np.empty((len(blocks), len(starts)))
    label = index.dataset.classes.positions(rows.label)
    for block, (first, end) in enumerate(zip(blocks, [*blocks[1:], len(rows)], strict=True)):
        report("Matching rows to snippets", block / len(blocks))
        some = first + np.argsort(-rows.confidence[first:end], kind="stable")[:_ROWS_OF_A_BLOCK]
        is_long_enough = lengths > frames[first:end].max()
        row = np.tile(some, np.count_nonzero(is_long_enough))
        image = np.repeat(starts[is_long_enough], len(some)) + frames[row]
        overlaps = index.overlaps(image, label[row], rows.boxes.take(row))
        merits[block] = -np.inf
        merits[block, is_long_enough] = np.square(overlaps).reshape(-1, len(some)).sum(axis=1)
    video = _best_rising_path(merits, falls[blocks])
    if video is None:
        return None
    # Where the neighbours leave room, a run of rows may be another snippet's, or that of two.
    # Both of its ends must then fit.
    is_first = first_of_runs(video)
    used, firsts = video[is_first], blocks[is_first]
    has_room = (np.diff(used, prepend=-1) > 1) | (np.diff(used, append=len(starts)) > 1)
    for own, first, end in np.column_stack([used, firsts, [*firsts[1:], len(rows)]])[has_room]:
        count = min(max((end - first) // 8, 4), end - first)
        for part in (np.arange(first, first + count), np.arange(end - count, end)):
            overlaps = index.overlaps(
                starts[own] + frames[part], label[part], rows.boxes.take(part)
            )
            if overlaps.max() < DEFAULT_IOU:
                return None
    found = _per_video(rows.line[blocks], video, int(rows.image.min() != 0))
    how = "Their order does not show every row's snippet, so the truth has placed them."
    return replace(found, statement=f"{found.statement} {how}")


def _best_rising_path(merits: Floats, must_rise: Flags) -> Ints | None:
    """A column for each row of `merits`, never falling, with the highest sum. None if none fits."""
    totals, rises = merits.copy(), np.zeros(merits.shape, bool)
    for row in range(1, len(merits)):
        rising = np.append(-np.inf, np.maximum.accumulate(totals[row - 1])[:-1])
        rising -= 0 if must_rise[row] else _COST_OF_A_HIDDEN_START
        rises[row] = must_rise[row] | (rising > totals[row - 1])
        totals[row] += np.where(rises[row], rising, totals[row - 1])
    if not np.isfinite(totals[-1].max()):
        return None
    path = [int(totals[-1].argmax())]
    for row in range(len(merits) - 1, 0, -1):
        column = path[-1]
        path.append(int(totals[row - 1, :column].argmax()) if rises[row, column] else column)
    return np.array(path[::-1])
