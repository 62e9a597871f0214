"""Slices by properties of whole images: the user's attributes, and what is measured from pixels."""

from collections.abc import Sequence

from ilsvrc_core.analysis.error_analysis import Slice
from ilsvrc_core.analysis.facets import Facet, Group
from ilsvrc_core.datasets.attributes import Attribute

_IN_BRIGHTNESS = "Augment training with changes of brightness, or add such images."
_IN_CONTRAST = "Augment training with changes of contrast, or add such images."
_IN_SCALE = "Check how such images are resized, and augment training with changes of scale."
_MEASURED_GROUPS = {
    "brightness": (
        Group("dark", "Dark", before="dark", remedy=_IN_BRIGHTNESS),
        Group("normal", "Normal"),
        Group("bright", "Bright", before="bright", remedy=_IN_BRIGHTNESS),
    ),
    "contrast": (
        Group("low", "Low", after="of low contrast", remedy=_IN_CONTRAST),
        Group("normal", "Normal"),
        Group("high", "High", after="of high contrast", remedy=_IN_CONTRAST),
    ),
    "blur": (
        Group("blurred", "Blurred", before="blurred", remedy="Augment training with blur."),
        Group("sharp", "Sharp"),
    ),
    "resolution": (
        Group("low", "Low", after="of low resolution", remedy=_IN_SCALE),
        Group("medium", "Medium"),
        Group("high", "High", after="of high resolution", remedy=_IN_SCALE),
    ),
}
MEASURED = tuple(_MEASURED_GROUPS)
"""The keys of the slices that need the images to be measured."""


def attribute_slice(attribute: Attribute) -> Slice:
    """Slice by one of the user's attributes. The facet has a code for each image."""
    name = attribute.name
    groups = [Group(each, each, after=f"where {name} is {each}") for each in attribute.values]
    return _image_slice(attribute.key, "value", name, groups, attribute)


def measured_slice(attribute: Attribute) -> Slice:
    """Slice by an attribute from `measure_images`. The facet has a code for each image."""
    key = attribute.name
    made = _image_slice(key, key, key.capitalize(), _MEASURED_GROUPS[key], attribute)
    return made._replace(is_minor=True)


def _image_slice(
    key: str, column_key: str, title: str, groups: Sequence[Group], attribute: Attribute
) -> Slice:
    facet = Facet.of_categories(title, groups, attribute.codes)
    return Slice(key, column_key, facet, groups, is_of_images=True, image_codes=attribute.codes)
