"""Checking that the detections cover the whole image list, and that no shard is missing."""

import re
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList, Videos
from ilsvrc_core.diagnosis.gaps import (
    SHORT_PERIODS,
    Period,
    empty_period,
    empty_stretches,
    stretch_minus_log_p,
)
from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.wording import counted
from ilsvrc_core.validation.findings import Finding

# The shortest gap that counts, as a share of all frames. ILSVRC splits a long recording into
# several videos, and a model may detect nothing in any of them.
_SHORTEST_LOST_VIDEO = 0.02


class _Gap(NamedTuple):
    message: str
    images: Ints

    def finding(self, code: str, listed: ImageList) -> Finding:
        names = [listed.keys[image] for image in self.images.tolist()]
        return Finding(code, self.message, len(names), files=names, images=self.images)


def check_coverage(rows: PlacedBoxes, dataset: Dataset) -> list[Finding]:
    """Return a finding if a suspicious part of the image list has no detections.

    A lost shard, such as one GPU's output, is an error on a test split. Where the ground truth is
    public it is a warning, since people often evaluate a subset.
    """
    images = dataset.images
    covered = np.zeros(len(images), bool)
    covered[rows.image] = True
    if covered.all() or not covered.any():
        return []
    labels = rows.label[spread_sample(len(rows), 20_000)]
    class_share = np.count_nonzero(np.bincount(labels)) / len(dataset.classes)
    if images.videos:
        gap = _gap_in_video(covered, images, images.videos, class_share)
    else:
        gap = _gap_in_images(covered, images, class_share)
    if gap and not dataset.has_public_gt:
        return [gap.finding("lost-shard", images)]
    if videos := images.videos:
        empty = np.flatnonzero(np.bincount(videos.of_image, covered) == 0)
        if len(empty):
            total = counted(len(videos.names), "video")
            message = f"There are no detections in {len(empty):,} of {total}."
            message += f" {gap.message}" if gap else ""
            names, starts = [videos.names[each] for each in empty], videos.starts[empty]
            return [Finding("low-coverage", message, len(empty), files=names, images=starts)]
    if gap:
        return [gap.finding("low-coverage", images)]
    # On a short list no gap is significant, but inference that stopped early is worth a warning.
    end = int(np.flatnonzero(covered)[-1]) + 1
    has_stopped = len(covered) - end >= max(len(covered) / 5, 5) and covered[:end].mean() > 0.9
    if has_stopped and not images.is_video:
        gap = _contiguous_gap(covered, images, end, len(covered), "image")
        return [gap.finding("low-coverage", images)]
    if covered.mean() < 0.5 and not images.is_video:
        message = f"Only {covered.sum():,} of {len(covered):,} images have a detection."
        return [Finding("low-coverage", message, int((~covered).sum()))]
    return []


def _detects_few_classes(covered: Flags, class_share: float) -> bool:
    """Whether the detector predicts only a few classes, and so nothing in most images."""
    return class_share <= 1 / 3 and covered.mean() < 0.5


def _gap_in_images(covered: Flags, images: ImageList, class_share: float) -> _Gap | None:
    checked = covered
    if _detects_few_classes(covered, class_share):
        # DET's images of 2013 follow those of 2012 and are grouped by scene, so a class can be
        # absent from thousands in a row.
        checked = covered[: _length_of_first_series(images)]
    starts, ends = empty_stretches(checked)
    has_stretch = len(starts) and stretch_minus_log_p(checked, starts[0], ends[0]) >= CONVINCING
    # Regular gaps are lost batches, and are better described by their period.
    are_regular = len(starts) >= 4 and ends[3] - starts[3] >= (ends[0] - starts[0]) / 2
    may_be_periodic = are_regular or not has_stretch
    if may_be_periodic and (period := empty_period(covered, np.arange(len(covered)))):
        return _periodic_gap(period, period.is_empty, images, "image")
    return _contiguous_gap(covered, images, starts[0], ends[0], "image") if has_stretch else None


def _length_of_first_series(images: ImageList) -> int:
    series = re.sub(r"\d+$", "", images.keys[0])
    others = (at for at, key in enumerate(images.keys) if not key.startswith(series))
    return next(others, len(images))


def _gap_in_video(
    covered: Flags, images: ImageList, videos: Videos, class_share: float
) -> _Gap | None:
    """Return the frames that seem to be lost, or None.

    Long gaps can be natural: the list is grouped by class, and a model tends to detect or miss an
    object for a whole video.
    """
    position, has_rows = np.arange(len(covered)), np.bincount(videos.of_image, covered) > 0
    # A detector that leaves out frames may count them along the list, or within each video.
    in_use = has_rows[videos.of_image]
    for number in (position - videos.starts[videos.of_image], position):
        if period := empty_period(covered[in_use], number[in_use], SHORT_PERIODS):
            is_empty = np.zeros(len(covered), bool)
            is_empty[in_use] = period.is_empty
            return _periodic_gap(period, is_empty, images, "frame")
    if period := empty_period(has_rows, np.arange(len(has_rows)), SHORT_PERIODS):
        return _periodic_gap(period, period.is_empty[videos.of_image], images, "video")

    starts, ends = empty_stretches(covered)
    lengths, start, end = ends - starts, int(starts[0]), int(ends[0])
    # A detector of some classes leaves several long gaps, and a lost shard only one.
    has_others_like_it = class_share < 0.9 and len(lengths) > 2 and lengths[2] > lengths[0] / 4
    if (
        lengths[0] < _SHORTEST_LOST_VIDEO * len(covered)
        or _detects_few_classes(covered, class_share)
        or has_others_like_it
    ):
        return None
    lost = np.unique(videos.of_image[start:end])
    lost = lost[~has_rows[lost]]
    is_dense = covered.sum() / (len(covered) - lengths[0]) >= 0.9
    if (is_dense and (len(lost) > 1 or lengths[0] > 0.15 * len(covered))) or (
        len(lost) and stretch_minus_log_p(has_rows, lost[0], lost[0] + len(lost)) >= CONVINCING
    ):
        return _contiguous_gap(covered, images, start, end, "frame")
    return None


def _contiguous_gap(covered: Flags, images: ImageList, start: int, end: int, noun: str) -> _Gap:
    elsewhere = covered.sum() / (len(covered) - (end - start))
    message = (
        f"There are no detections for {counted(end - start, noun)} in a row (indices "
        f"{images.indices[start]:,} to {images.indices[end - 1]:,}), although {elsewhere:.0%} of "
        f"the other {noun}s have detections."
    )
    hint = "Inference may not have finished." if end == len(covered) else "A shard may be missing."
    return _Gap(f"{message} {hint}", np.arange(start, end))


def _periodic_gap(period: Period, is_empty: Flags, images: ImageList, noun: str) -> _Gap:
    empty = np.flatnonzero(is_empty)
    first = ", ".join(map(str, images.indices[empty[:4]]))
    message = (
        f"There are no detections for {period.empty_count} of every {period.length} {noun}s "
        f"(indices {first} and so on). The output of one GPU may be missing, or these {noun}s "
        "were skipped."
    )
    return _Gap(message, empty)
