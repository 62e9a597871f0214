"""Scoring only some of the images or snippets, as of a run that is half done."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.predictions.companions import Names, read_names
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted

COVERED = "covered"
"""As `only`: the images or snippets that the submission has rows for."""


@dataclass(frozen=True, eq=False)
class Subset:
    """Some of a list's images."""

    images: ImageList
    kept: Flags
    """(images,)."""

    @classmethod
    def covering(cls, images: ImageList, covered: Ints) -> "Subset":
        """The images at these positions. Of video, their whole snippets."""
        if videos := images.videos:
            return cls(images, np.isin(videos.of_image, videos.of_image[covered]))
        return cls(images, np.bincount(covered, minlength=len(images)) > 0)

    @classmethod
    def listed(cls, images: ImageList, source: Names) -> "Subset":
        """The images or snippets with these names, or the images with these indices."""
        names, kept = read_names(source), np.zeros(len(images), bool)
        if not names:
            raise InspectorError("The list of the only images to score is empty.")
        for name in names:
            if not len(own := images.named(name)):
                raise InspectorError(
                    f"Only listed images can be scored, and {name[:80]!r} is none."
                )
            kept[own] = True
        return cls(images, kept)

    @property
    def is_everything(self) -> bool:
        """Whether no image is left out."""
        return bool(self.kept.all())

    @property
    def size(self) -> str:
        """Such as "23 of 555 snippets"."""
        if videos := self.images.videos:
            kept_frames = np.bincount(videos.of_image, self.kept)
            if ((kept_frames == 0) | (kept_frames == videos.lengths)).all():
                whole = counted(len(videos.names), "snippet")
                return f"{np.count_nonzero(kept_frames):,} of {whole}"
        noun = "frame" if videos else "image"
        return f"{np.count_nonzero(self.kept):,} of {counted(len(self.kept), noun)}"
