"""The error types of a tracker's boxes."""

from ilsvrc_core.analysis.facets import ErrorType

DUPLICATE, LOCALIZATION, BACKGROUND, NOT_FOUND = range(4)
ERROR_TYPES = (
    ErrorType(
        "duplicate", "Duplicate", "The box fits an object that another track has matched.",
        plural="duplicate boxes", remedy="Merge or drop tracks that overlap in the same frames.",
    ),
    ErrorType(
        "poor-box", "Localization", "The box overlaps an object, but the IoU is too low.",
        plural="loose boxes",
        remedy="Improve the detector's boxes, and check any smoothing or interpolation of tracks.",
    ),
    ErrorType(
        "background", "Background", "The box overlaps no object that must be found.",
        plural="boxes on the background",
        remedy="Ask for more confident detections to start a track, and drop very short tracks.",
    ),
    ErrorType(
        "missed", "Missed", "No false positive comes close to this object.",
        plural="missed objects",
        remedy="Continue tracks with less confident detections, and interpolate short gaps.",
    ),
)  # fmt: skip
