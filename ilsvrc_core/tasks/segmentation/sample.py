"""The few predicted masks that are decoded again to test their geometry."""

import numpy as np

from ilsvrc_core.diagnosis.convention import Chain, Convention
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.segmentation.conventions import ADJUSTMENTS, MASKS_RESIZED
from ilsvrc_core.tasks.segmentation.rows import Adjustment, Masks, unadjusted

SAMPLE_MASKS = 16
"""The masks that are decoded for diagnosis. Each has many parts, so few are needed."""


class MaskSample:
    """A sample of the `written` masks. If some have the wrong size, it has only those."""

    def __init__(self, written: Masks) -> None:
        rows = np.flatnonzero(written.has_wrong_size == written.has_wrong_size.any())
        self.written, self._rows = written, rows[spread_sample(len(rows), SAMPLE_MASKS)]
        self.image, self.size = written.image[self._rows], written.size[self._rows]

    @lazy
    def _masks(self) -> list[Array]:
        return [self.written.stored(row) for row in self._rows]

    def adjusted(self, adjust: Adjustment) -> list[Array]:
        """Return each mask, (height, width), after `adjust`."""
        return list(map(adjust, self._masks, map(tuple, self.size)))

    def _shapes(self, adjust: Adjustment) -> Array:
        return np.array([mask.shape[::-1] for mask in self.adjusted(adjust)])

    def keeps_aspect_after(self, adjust: Adjustment) -> bool:
        """Whether each adjusted mask has its image's aspect ratio, up to one pixel of rounding."""
        lowest, highest = ((self._shapes(adjust) + each) / self.size for each in (-1, 1))
        return bool((lowest.max(axis=1) <= highest.min(axis=1)).all())

    @lazy
    def keeps_aspect(self) -> bool:
        """Whether the masks as written have the aspect ratio of their images."""
        return self.keeps_aspect_after(unadjusted)

    def geometry(self, adjustment: Convention | None) -> Chain:
        """Return `adjustment`, a key of `ADJUSTMENTS`, with the resizing that it still needs."""
        if adjustment is None:
            return when(self.written.has_wrong_size.any(), (MASKS_RESIZED,))
        # The masks outside the sample are checked again after the conversion.
        needs_resizing = (self._shapes(ADJUSTMENTS[adjustment]) != self.size).any()
        return (adjustment, *when(needs_resizing, (MASKS_RESIZED,)))
