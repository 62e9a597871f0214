"""Error analysis of segmentation masks: errors along boundaries, and errors inside regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice
from ilsvrc_core.analysis.outcome_table import ERROR_TYPE, query
from ilsvrc_core.metrics.pixels import BOUNDARY_PIXELS
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.tasks.segmentation.oracle import PixelOracle
from ilsvrc_core.tasks.segmentation.reading import recounted
from ilsvrc_core.tasks.segmentation.result import SegmentationResult
from ilsvrc_core.tasks.segmentation.rows import PixelCounts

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
    """Split the wrong pixels into boundary and interior errors."""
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
    masks, dataset = result.masks, result.dataset
    near = masks.boundary_counts
    if near is None and len(masks) and not masks.are_only_counts:
        near = recounted(masks, masks.adjust, dataset, with_boundaries=True).boundary_counts
    if near is None:
        return masks.counts.take(slice(0))
    return near.where((near.gt != NONE) & (dataset.classes.ids[near.gt] != near.predicted))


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
