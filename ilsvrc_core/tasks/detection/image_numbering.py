"""Other ways to number images and frames: from 0, within each video, or shifted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList, Videos
from ilsvrc_core.diagnosis.convention import Aspect, Convention
from ilsvrc_core.diagnosis.gt_index import GroundTruthIndex
from ilsvrc_core.diagnosis.parameters import BULK, RARE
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

# With so few videos, or so few frames in each, the two kinds of number have similar ranges.
_FEW = 4
# A split without a list of videos is taken to have at least this many.
_FEWEST_UNLISTED_VIDEOS = 20
# Decoders disagree about a video's last frame, so this share of rows may lie past its end.
_STRAY_FRAMES = 0.001
_MOST_BLOCKS, _ROWS_OF_A_BLOCK = 4000, 6
_COST_OF_A_HIDDEN_START = 0.01
_EXPORT_AGAIN = "so you must export the predictions again."


def _first_number(rows: WrittenBoxes) -> int:
    """Return 0 if the file numbers any frame or video 0, and otherwise 1."""
    return int(rows.image.min() != 0)


def _moved(rows: WrittenBoxes, step: int) -> WrittenBoxes:
    return replace(rows, image=rows.image + step)


INDEX_FROM_ZERO = Convention(
    "index-from-zero",
    Aspect.IMAGE,
    "The image indices start at 0, but those of the image list start at 1.",
    lambda rows, _: _moved(rows, 1),
)


def _renumbering(code: str, statement: str, numbers: Callable[[ImageList], Ints]) -> Convention:
    """Return the convention in which a file identifies each listed image by `numbers`."""

    def convert(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
        image = positions_among(numbers(dataset.images), rows.image)
        return replace(rows, image=take_or(dataset.images.indices, image, NONE))

    return Convention(code, Aspect.IMAGE, statement, convert)


NAME_NUMBERS = _renumbering(
    "image-stems",
    "Images are identified by the number in their file name, as Ultralytics writes it, and not "
    "by their id.",
    lambda images: images.name_numbers,
)
IMAGE_POSITIONS = _renumbering(
    "image-positions",
    "Images are numbered from 0 in the order of their ids, as a data loader counts them.",
    lambda images: np.arange(len(images)),
)


def image_conventions(dataset: Dataset) -> list[Convention]:
    """Return the other numberings that predictions could use for a dataset's still images."""
    # Without a server, rows name their images, or their reader has chosen a numbering.
    if not dataset.has_server:
        return []
    images = dataset.images
    has_numbers = images.keys[0].isdecimal() and (images.name_numbers != images.indices).any()
    by_position = INDEX_FROM_ZERO if images.indices.max() == len(images) else IMAGE_POSITIONS
    return [by_position, *when(has_numbers, [NAME_NUMBERS])]


def are_name_numbers(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether every row's image id is the number in the name of a listed image file."""
    return NAME_NUMBERS in image_conventions(dataset) and bool(
        np.isin(rows.image, dataset.images.name_numbers).all()
    )


def frames_shifted(value: str) -> Convention:
    """Return the convention that is undone by adding `value`, such as "-1", to each index."""
    if not value.removeprefix("-").isdecimal() or not 0 < abs(step := int(value)) < 1e6:
        raise ValueError(value)
    near = {1: "the next frame", -1: "the previous frame"}
    far = f"the ground truth {counted(abs(step), 'frame')} {'later' if step > 0 else 'earlier'}"
    statement = f"The boxes fit {near.get(step, far)} better than their own frame."
    return Convention(
        "frames-shifted", Aspect.IMAGE, statement, lambda rows, _: _moved(rows, step), value
    )


def counts_from_zero(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the image indices seem to start at 0.

    A single 0 is not enough, unless it is in the first row and the highest index is one short.
    """
    zeros = np.count_nonzero(rows.image == 0)
    short_by = dataset.images.indices.max() - rows.image.max()
    return bool((zeros > 1 and short_by > 0) or (rows.image[0] == 0 and short_by == 1))


# Indices that count videos


def _at_first_frames(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
    assert dataset.images.videos is not None
    first_indices = dataset.images.indices[np.sort(dataset.images.videos.starts)]
    number = np.clip(rows.image - _first_number(rows), 0, len(first_indices) - 1)
    return replace(rows, image=first_indices[number.astype(np.intp)])


INDEX_PER_VIDEO = Convention(
    "index-per-snippet",
    Aspect.IMAGE,
    "The indices count videos, not frames.",
    # Moving each row to its video's first frame is enough to recognise this convention.
    _at_first_frames,
    needs=lambda *_: f"The file does not say which frame a row belongs to, {_EXPORT_AGAIN}",
)


def could_count_videos(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the highest index is near the number of videos, and far below that of frames."""
    videos = dataset.images.videos
    count = len(videos.names) if videos else 0
    is_telling = _FEW < count < len(dataset.images) / _FEW
    return is_telling and BULK * count <= rows.image.max() <= count


# Frames that are numbered within each video


def _index_drops(rows: WrittenBoxes) -> Flags:
    return np.diff(rows.image, prepend=rows.image[:1]) < 0


def _listed_videos(dataset: Dataset) -> Videos | None:
    """Return the videos, or None if there is no video list and frames are known only by index."""
    videos = dataset.images.videos
    return videos if videos and len(videos.names) > 1 else None


def _spans(videos: Videos) -> tuple[Ints, Ints]:
    """Return the first image and the length of each video, both (videos,), in list order."""
    order = np.argsort(videos.starts)
    return videos.starts[order], videos.lengths[order]


def _frames(rows: WrittenBoxes) -> Ints:
    """(rows,): the frame numbers from 0, whether the file counts them from 0 or from 1."""
    return (rows.image - _first_number(rows)).astype(np.intp)


def could_be_per_video(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the indices are low enough to be frame numbers within a video."""
    if not dataset.images.is_video:
        return False
    videos, count = _listed_videos(dataset), len(dataset.images)
    longest = videos.lengths.max() if videos else count / _FEWEST_UNLISTED_VIDEOS
    is_within = rows.image.min() >= 0 and share(rows.image > longest) < _STRAY_FRAMES
    return longest < BULK * count and is_within


def starts_again(rows: WrittenBoxes, dataset: Dataset) -> bool:
    """Whether the indices restart often enough to be frame numbers within each video."""
    if not could_be_per_video(rows, dataset) or could_count_videos(rows, dataset):
        return False
    drops = int(np.count_nonzero(_index_drops(rows)))
    if videos := _listed_videos(dataset):
        is_deep = bool(rows.image.max() >= np.median(videos.lengths))
        return is_deep and drops >= len(videos.names) / 2
    return drops >= _FEWEST_UNLISTED_VIDEOS


def _per_video(lines: Ints, video: Ints, first_frame: int) -> Convention:
    """Return the conversion in which rows from `lines[i]` on belong to `video[i]` of the list."""

    def convert(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
        assert dataset.images.videos is not None
        starts, _ = _spans(dataset.images.videos)
        row_video = video[np.searchsorted(lines, rows.line, "right") - 1]
        return replace(
            rows, image=dataset.images.indices[starts[row_video]] + rows.image - first_frame
        )

    return replace(FRAMES_PER_VIDEO, convert=convert, needs=lambda *_: "")


def _by_row_order(rows: WrittenBoxes, dataset: Dataset) -> Convention | None:
    """Return the conversion for a file that goes through every video in turn, or else None."""
    videos, drops = _listed_videos(dataset), _index_drops(rows)
    if videos is None or drops.sum() != len(videos.names) - 1:
        return None
    if share(_frames(rows) >= _spans(videos)[1][np.cumsum(drops)]) > _STRAY_FRAMES:
        return None
    lines = np.append(rows.line[0], rows.line[drops])
    return _per_video(lines, np.arange(len(lines)), _first_number(rows))


def _needs_videos(rows: WrittenBoxes, dataset: Dataset) -> str:
    if _by_row_order(rows, dataset):
        return ""
    if _listed_videos(dataset):
        return f"The file does not say which video a row belongs to, {_EXPORT_AGAIN}"
    return (
        f"Converting needs the list of videos. Add ImageSets/VID/{dataset.split}.txt, or FGFA's "
        f"VID_{dataset.split}_videos.txt, as data."
    )


def _converted_by_row_order(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
    exact = _by_row_order(rows, dataset)
    return exact.convert(rows, dataset) if exact else rows


FRAMES_PER_VIDEO = Convention(
    "frames-per-snippet",
    Aspect.IMAGE,
    "Frames are numbered within each video, not across all videos.",
    _converted_by_row_order,
    needs=_needs_videos,
)


def infer_frames_per_video(rows: WrittenBoxes, index: GroundTruthIndex) -> Convention | None:
    """Return the conversion of frames that are numbered per video, or None if it is unknown.

    The video of each row is taken from the order of the rows, or else from the ground truth.
    """
    videos = _listed_videos(index.dataset)
    if videos is None or not could_be_per_video(rows, index.dataset):
        return None
    return _by_row_order(rows, index.dataset) or _by_gt_overlap(rows, index, videos)


def _by_gt_overlap(
    rows: WrittenBoxes, index: GroundTruthIndex, videos: Videos
) -> Convention | None:
    """Assign rows to videos by their IoU with the ground truth, or return None if that fails.

    The order of the rows is not enough if some videos have no rows, or rows for only one frame.
    """
    drops, frames = _index_drops(rows), _frames(rows)
    starts, lengths = _spans(videos)
    if drops.sum() >= len(starts):
        return None
    # If a video has rows for few frames, the next video may begin without a drop in the index. That
    # is likely only in a small file, in which every row can be tried as a start.
    blocks = (
        np.arange(len(rows)) if len(rows) <= _MOST_BLOCKS else np.append(0, np.flatnonzero(drops))
    )

    scores = np.empty((len(blocks), len(starts)))
    label = index.dataset.classes.positions(rows.label)
    for block, (first, end) in enumerate(zip(blocks, [*blocks[1:], len(rows)], strict=True)):
        report("Matching rows to videos", block / len(blocks))
        some = first + np.argsort(-rows.confidence[first:end], kind="stable")[:_ROWS_OF_A_BLOCK]
        is_long_enough = lengths > frames[first:end].max()
        row = np.tile(some, np.count_nonzero(is_long_enough))
        image = np.repeat(starts[is_long_enough], len(some)) + frames[row]
        overlaps = index.overlaps(image, label[row], rows.boxes.take(row))
        scores[block] = -np.inf
        scores[block, is_long_enough] = np.square(overlaps).reshape(-1, len(some)).sum(axis=1)
    video = _best_rising_path(scores, drops[blocks])
    if video is None:
        return None
    # If a neighbouring video got no rows, a block of rows may belong to that video, or to both.
    # Both ends of the block must then fit the ground truth.
    is_first = first_of_runs(video)
    used, firsts = video[is_first], blocks[is_first]
    has_room = (np.diff(used, prepend=-1) > 1) | (np.diff(used, append=len(starts)) > 1)
    spans = np.column_stack([used, firsts, [*firsts[1:], len(rows)]])
    for row_video, first, end in spans[has_room]:
        count = min(max((end - first) // 8, 4), end - first)
        for part in (np.arange(first, first + count), np.arange(end - count, end)):
            overlaps = index.overlaps(
                starts[row_video] + frames[part], label[part], rows.boxes.take(part)
            )
            if overlaps.max() < DEFAULT_IOU:
                return None
    found = _per_video(rows.line[blocks], video, _first_number(rows))
    how = (
        "The order of the rows does not show the video of every row, so the ground truth was "
        "used to assign them."
    )
    return replace(found, statement=f"{found.statement} {how}", cost=RARE)


def _best_rising_path(scores: Floats, must_rise: Flags) -> Ints | None:
    """Choose a column in each row of `scores`, never moving left, to maximise the sum.

    `scores` is (blocks, videos). Where `must_rise` is set, the column must be greater than in the
    row before. Return (blocks,), or None if no path has a finite sum.
    """
    totals, rises = scores.copy(), np.zeros(scores.shape, bool)
    for row in range(1, len(scores)):
        rising = np.append(-np.inf, np.maximum.accumulate(totals[row - 1])[:-1])
        rising -= 0 if must_rise[row] else _COST_OF_A_HIDDEN_START
        rises[row] = must_rise[row] | (rising > totals[row - 1])
        totals[row] += np.where(rises[row], rising, totals[row - 1])
    if not np.isfinite(totals[-1].max()):
        return None
    path = [int(totals[-1].argmax())]
    for row in range(len(scores) - 1, 0, -1):
        column = path[-1]
        path.append(int(totals[row - 1, :column].argmax()) if rises[row, column] else column)
    return np.array(path[::-1])
