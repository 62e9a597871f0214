"""Checking that the detections cover the whole image list, and that no shard is missing."""

from contextlib import suppress

import numpy as np

from ilsvrc_core.data.objects import Objects, PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.diagnosis.gaps import Gap, empty_block, find_gap, find_gap_in_videos
from ilsvrc_core.diagnosis.parameters import (
    CLEAR_LEAD,
    COLLAPSE,
    LEAST_SKILL,
    LIKELY,
    MOSTLY,
    POOL_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.statistics import group_means, minus_log_p, spread_sample
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Flags, Ints, positions_among, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.validation.findings import Finding


def check_coverage(rows: PlacedBoxes, dataset: Dataset) -> list[Finding]:
    """Return a finding if a part of the image list has no detections, beyond the file's own rate.

    A lost shard, such as one GPU's output, is an error on a test split. Where the ground truth is
    public it is a warning, since people often evaluate a subset.
    """
    images = dataset.images
    covered = _flags(rows.image, len(images))
    if covered.all() or not covered.any():
        return []
    is_predicted = _flags(rows.label[spread_sample(len(rows), POOL_ROWS)], len(dataset.classes))
    # A model that predicts most classes knows them all. The others may be in the lost part.
    is_predicted |= share(is_predicted) > MOSTLY
    if (gt := _objects_of(is_predicted, dataset)) is None:
        expected = np.ones(len(images), bool)
        is_grouped = share(covered) < MOSTLY and _may_be_grouped(is_predicted, dataset)
    else:
        expected, is_grouped = _flags(gt.image, len(images)), False
    if images.videos:
        gap = find_gap_in_videos(covered, expected, images.videos, with_blocks=not is_grouped)
    else:
        gap = find_gap(covered, expected, with_blocks=not is_grouped)
    lost: Ints
    if gap:
        message, lost = _describe(gap, covered, images), np.flatnonzero(gap.is_lost)
    elif gt is not None and (message := _describe_subset(rows, gt, dataset)):
        lost = np.flatnonzero(~covered)
    else:
        return []
    videos = images.videos if dataset.has_public_gt else None
    if videos and len(empty := np.flatnonzero(np.bincount(videos.of_image, covered) == 0)):
        names, lost = [videos.names[each] for each in empty], videos.starts[empty]
        of_videos = f"{len(empty):,} of {counted(len(videos.names), 'video')}"
        message = f"There are no detections in {of_videos}. {message}" if gap else message
    else:
        names = [images.keys[image] for image in lost.tolist()]
    code = "low-coverage" if dataset.has_public_gt else "lost-shard"
    return [Finding(code, message, len(names), files=names, images=lost)]


def _flags(positions: Ints, count: int) -> Flags:
    flags = np.zeros(count, bool)
    flags[positions] = True
    return flags


def _objects_of(is_predicted: Flags, dataset: Dataset | None) -> Objects | None:
    """Return the ground-truth objects of the flagged classes, or None without ground truth."""
    with suppress(InspectorError):
        if dataset:
            gt = dataset.load(GT_BOXES)
            return gt.where(is_predicted[gt.label])
    return None


def _may_be_grouped(is_predicted: Flags, dataset: Dataset) -> bool:
    """Whether the predicted classes may be absent from a long block of a list without ground truth.

    Lists are often grouped by class or by source. The validation list shows whether this one is.
    """
    if is_predicted.all():
        return False
    gt = _objects_of(is_predicted, dataset.validation)
    if gt is None or dataset.validation is None or dataset.images.is_video:
        return True
    has_objects = _flags(gt.image, len(dataset.validation.images))
    return not len(gt) or bool(empty_block(has_objects, needed=CLEAR_LEAD))


def _describe(gap: Gap, covered: Flags, images: ImageList) -> str:
    lost = np.flatnonzero(gap.is_lost)
    if gap.period:
        first = ", ".join(map(str, images.indices[lost[:4]]))
        return (
            f"There are no detections for {gap.lost_per_period} of every {gap.period} {gap.noun}s "
            f"(indices {first} and so on). The output of one GPU may be missing, or these "
            f"{gap.noun}s were skipped."
        )
    hint = "Inference may not have finished." if gap.is_lost[-1] else "A shard may be missing."
    return (
        f"There are no detections for {counted(len(lost), gap.noun)} in a row (indices "
        f"{images.indices[lost[0]]:,} to {images.indices[lost[-1]]:,}), although "
        f"{share(covered[~gap.is_lost]):.0%} of the other {gap.noun}s have detections. {hint}"
    )


def _describe_subset(rows: PlacedBoxes, gt: Objects, dataset: Dataset) -> str:
    """Describe the covered images or videos if the model ran only on those, or else return ""."""
    videos, class_count = dataset.images.videos, len(dataset.classes)
    unit_of = videos.of_image if videos else np.arange(len(dataset.images))
    gt_unit = unit_of[gt.image]
    row_counts = np.bincount(unit_of, np.bincount(rows.image, minlength=len(unit_of)))
    gt_counts = np.bincount(gt_unit, minlength=len(row_counts))
    units = np.flatnonzero(gt_counts)
    is_empty = row_counts[units] == 0
    if is_empty.all() or minus_log_p(is_empty.sum(), len(units), STRAY_SHARE) < LIKELY:
        return ""
    if share((row_counts <= COLLAPSE * gt_counts)[units[~is_empty]]) <= MOSTLY:
        seen = "has several times more detections than objects"
    else:
        # A model that finds only small or only large objects leaves the other images empty.
        by_size = np.argsort(group_means(np.log1p(np.abs(gt.boxes.area)), gt_unit)[units])
        best = ~min(np.array_split(is_empty[by_size], COLLAPSE), key=share)
        is_selective = minus_log_p(best.sum(), len(best), share(~is_empty)) >= CLEAR_LEAD
        if share(is_empty) <= MOSTLY or (is_selective and share(best) >= MOSTLY):
            return ""
        keys = pair_keys(gt_unit, gt.label, class_count)[row_counts[gt_unit] > 0]
        keys, wanted = np.unique(keys, return_counts=True)
        place = positions_among(keys, pair_keys(unit_of[rows.image], rows.label, class_count))
        found = np.minimum(np.bincount(place[place != NONE], minlength=len(keys)), wanted)
        # One hit is what makes a sparse model cover an image, so only the further ones count.
        with_hits = len(np.unique(keys[found > 0] // class_count))
        hits, trials = found.sum() - with_hits, wanted.sum() - with_hits
        if hits < MOSTLY * trials or minus_log_p(hits, trials, LEAST_SKILL) < LIKELY:
            return ""
        seen = "predicts most of the objects"
    noun = "video" if videos else "image"
    return (
        f"Only {np.count_nonzero(row_counts):,} of {counted(len(row_counts), noun)} have a "
        f"detection, although the model {seen} in those. It may have run on a subset."
    )
