"""A subset of the images or videos to score, such as those that an unfinished run covers."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.predictions.companions import Names, read_names
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted

COVERED = "covered"
"""The value of `only` that selects the images or videos that have predictions."""


@dataclass(frozen=True, eq=False)
class Subset:
    """A subset of an image list."""

    images: ImageList
    kept: Flags
    """(images,): whether each image is in the subset."""

    @classmethod
    def covering(cls, images: ImageList, covered: Ints) -> "Subset":
        """Select the images at the positions `covered`, or for frames their whole videos."""
        if videos := images.videos:
            return cls(images, np.isin(videos.of_image, videos.of_image[covered]))
        return cls(images, np.bincount(covered, minlength=len(images)) > 0)

    @classmethod
    def listed(cls, images: ImageList, source: Names) -> "Subset":
        """Select the images or videos that `source`, a list or file, gives by name or index."""
        names, kept = read_names(source), np.zeros(len(images), bool)
        if not names:
            raise InspectorError("The list of images to score is empty.")
        for name in names:
            if not len(positions := images.named(name)):
                raise InspectorError(
                    f"The list of images to score has {name[:80]!r}, which is not in the dataset."
                )
            kept[positions] = True
        return cls(images, kept)

    @property
    def is_everything(self) -> bool:
        """Whether no image is left out."""
        return bool(self.kept.all())

    @property
    def size(self) -> str:
        """The size in words, such as "23 of 555 videos"."""
        if videos := self.images.videos:
            kept_frames = np.bincount(videos.of_image, self.kept)
            if ((kept_frames == 0) | (kept_frames == videos.lengths)).all():
                whole = counted(len(videos.names), "video")
                return f"{np.count_nonzero(kept_frames):,} of {whole}"
        noun = "frame" if videos else "image"
        return f"{np.count_nonzero(self.kept):,} of {counted(len(self.kept), noun)}"
