"""The error types of a tracker's boxes."""

from ilsvrc_core.analysis.facets import ErrorType

DUPLICATE, LOCALIZATION, BACKGROUND, NOT_FOUND = range(4)
ERROR_TYPES = (
    ErrorType("duplicate", "Duplicate", "The box fits an object that another track has matched."),
    ErrorType("poor-box", "Localization", "The box overlaps an object, but the IoU is too low."),
    ErrorType("background", "Background", "The box overlaps no object that must be found."),
    ErrorType("missed", "Missed", "No false positive comes close to this object."),
)
