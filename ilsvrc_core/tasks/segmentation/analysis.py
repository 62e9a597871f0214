"""Error analysis of segmentation masks: errors along boundaries, and errors inside regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice
from ilsvrc_core.analysis.outcome_table import ERROR_TYPE, query
from ilsvrc_core.metrics.pixels import count_pairs
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.segmentation.oracle import PixelOracle
from ilsvrc_core.tasks.segmentation.result import SegmentationResult
from ilsvrc_core.tasks.segmentation.rows import PixelCounts

BOUNDARY_PIXELS = 4

_BOUNDARY, _INTERIOR = range(2)
_ERROR_TYPES = (
    ErrorType(
        "boundary",
        "Boundary",
        f"Wrong pixels within {BOUNDARY_PIXELS} pixels of a ground-truth class boundary.",
        plural="wrong pixels at boundaries",
        remedy="Predict at a higher resolution, or add a loss on the boundaries.",
    ),
    ErrorType(
        "interior",
        "Interior",
        "Wrong pixels further inside a ground-truth region.",
        plural="wrong pixels inside regions",
        remedy="Look at the most confused classes, and give the model larger crops for context.",
    ),
)
_WRONG = ErrorType("wrong", "Wrong", "Wrong pixels, wherever they lie.")


def analyse_segmentation(result: SegmentationResult, gain_title: str) -> Analysis:
    """Split the wrong pixels into boundary and interior errors. This reads every mask again."""
    ids = result.dataset.classes.ids
    counts, error_type = _split_by_error_type(result.masks.counts, _boundary_errors(result), ids)
    error_types: Sequence[ErrorType] = _ERROR_TYPES
    if result.masks.are_only_counts:
        error_types, error_type = [_WRONG], error_type.clip(max=0)
    oracle = PixelOracle(result, counts)
    impacts = [
        ErrorImpact(each, query(error_type=e), *oracle.table_gains(np.flatnonzero(error_type == e)))
        for e, each in enumerate(error_types)
    ]

    # All the pixels of one ground-truth class in one image count as an object.
    labelled = result.areas.labelled
    area = np.where(counts.gt != NONE, labelled[counts.image, counts.gt], np.nan)
    image_of_object, _ = np.nonzero(labelled)
    slices = [size_slice(area), crowd_slice(image_of_object, result.dataset, counts.image, "")]
    facets = {
        ERROR_TYPE: Facet.of_categories("Error type", error_types, error_type),
        **slice_facets(slices),
    }
    return Analysis(
        result.outcome_table_of(counts).extended(facets),
        impacts,
        gain_title=gain_title,
        slices=slices,
        oracle=oracle,
    )


def _boundary_errors(result: SegmentationResult) -> PixelCounts:
    """Count the wrong pixels within `BOUNDARY_PIXELS` of a ground-truth class boundary."""
    import cv2

    masks, ids = result.masks, result.dataset.classes.ids
    kernel = np.ones((2 * BOUNDARY_PIXELS + 1,) * 2, np.uint8)

    def count_in_mask(row: int) -> Array:
        """Return (4, pairs): image, ground-truth class, predicted value and pixel count."""
        gt, predicted = result.gt_mask(masks.image[row]), masks.pixels(row)
        assert gt is not None
        is_near_boundary = cv2.morphologyEx(gt.astype(np.uint8), cv2.MORPH_GRADIENT, kernel) > 0
        near = is_near_boundary & (gt != NONE)
        gt_class, value, pixels = count_pairs(gt[near], predicted[near])
        image = np.full(len(pixels), masks.image[row])
        return np.array([image, gt_class, value, pixels])[:, ids[gt_class] != value]

    parts = [np.empty((4, 0), np.int64)]
    for part in thread_map(count_in_mask, range(0 if masks.are_only_counts else len(masks))):
        parts.append(part)
        report("Finding boundary errors", len(parts) / (len(masks) + 1))
    return PixelCounts(*np.concatenate(parts, axis=1))


def _split_by_error_type(
    whole: PixelCounts, boundary: PixelCounts, ids: Ints
) -> tuple[PixelCounts, Ints]:
    """Split the counts of all pixels, `whole`, into the errors near a `boundary` and the rest.

    Also return the error type of each new row, or NONE if its pixels are not wrong. `ids` are the
    class ids.
    """
    # Both are sorted by image and then by pair of values.
    row_in_whole = np.searchsorted(whole.keys(), boundary.keys())
    remaining = whole.pixels.copy()
    remaining[row_in_whole] -= boundary.pixels
    rest = replace(whole, pixels=remaining).where(remaining > 0)
    is_wrong = (ids[rest.gt] != rest.predicted) & (rest.gt != NONE)
    counts = PixelCounts(
        image=np.append(boundary.image, rest.image),
        gt=np.append(boundary.gt, rest.gt),
        predicted=np.append(boundary.predicted, rest.predicted),
        pixels=np.append(boundary.pixels, rest.pixels),
    )
    error_type = np.append(np.full(len(boundary), _BOUNDARY), np.where(is_wrong, _INTERIOR, NONE))
    return counts, error_type
