"""Ground-truth boxes, from PASCAL VOC XML files or from an ILSVRC devkit's .mat cache."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.classes import Classes, labels_of_ids
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.files.matlab import read_box_cache
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.voc import read_annotations
from ilsvrc_core.support.arrays import NONE, Flags, Ints, expand_ranges, first_of_runs, starts_of
from ilsvrc_core.support.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError


@dataclass(frozen=True, eq=False)
class Annotations:
    """The contents of a split's PASCAL VOC XML files, which may cover only some of its images."""

    file_index: FileIndex
    covered: Flags
    """(images,): True for each image that has an XML file."""
    sizes: Ints
    """(images, 2): width and height in pixels, or 0 where no file gives them."""
    boxes: Objects
    unknown_wnids: list[str]
    """WNIDs in the files that are not classes of this task. Their boxes have the label NONE."""

    @classmethod
    def of(cls, stored: Arrays, file_index: FileIndex, classes: Classes) -> "Annotations":
        """Look up the classes of what `stored_annotations` returned for `file_index`."""
        wnids, is_video = unpack_texts(stored["wnids"]), file_index.images.is_video
        has_tracks = is_video and bool((stored["tracks"] != NONE).all())
        boxes = Objects.ground_truth(
            image=stored["image"],
            label=classes.positions_of_keys(wnids)[stored["wnid"]],
            boxes=Boxes.from_rows(stored["boxes"]),
            track=stored["tracks"] if has_tracks else None,
            occluded=stored["occluded"] if is_video else None,
        )
        unknown_wnids = [wnid for wnid in wnids if wnid not in classes.position_of_key]
        return cls(file_index, stored["covered"], stored["sizes"], boxes, unknown_wnids)

    def complete_boxes(self) -> Objects:
        """Return the boxes. Raise an error if an image has no XML file or a class is unknown."""
        if not self.covered.all():
            first = self.file_index.images.keys[int(self.covered.argmin())]
            raise MissingGroundTruthError(
                f"XML annotations cover {self.covered.sum():,} of {len(self.covered):,} listed "
                f"images. The first image without an XML file is {first}."
            )
        if self.unknown_wnids:
            first_unknown = self.boxes.image[self.boxes.label == NONE][0]
            file = self.file_index.file(first_unknown)
            raise InspectorError(
                f"{file} names the class {self.unknown_wnids[0]!r}, which this task does not have. "
                "Check that the annotations do not belong to another task."
            )
        return self.boxes


def stored_annotations(file_index: FileIndex) -> Arrays:
    """Read the images' XML files, or load their contents from the cache."""
    count = len(file_index.images)

    def build() -> Arrays:
        images, files = file_index.in_reading_order(np.ones(count, bool))
        read = read_annotations(files)
        sizes = np.zeros((count, 2), np.int32)
        sizes[images] = read["sizes"]
        image = np.repeat(images, read["counts"]).astype(np.int32)
        order = np.argsort(image, kind="stable")
        wnids, wnid = np.unique(read["wnids"], return_inverse=True)
        return {
            name: read[name][order] for name in ("boxes", "tracks", "occluded", "difficult")
        } | {
            "covered": file_index.present,
            "sizes": sizes,
            "image": image[order],
            "wnid": wnid[order].astype(np.int32),
            "wnids": pack_texts(each.decode(errors="replace") for each in wnids),
        }

    return cached("xml", file_index.stamps(), build) if file_index.folders else build()


def load_box_cache(file: Entry, images: ImageList, classes: Classes) -> Objects:
    """Read the ground-truth boxes from an ILSVRC devkit's .mat cache.

    Raise MissingGroundTruthError if the file's image ids differ from the indices of `images`.
    """
    stored = read_box_cache(file)
    ids, counts = stored["ids"], stored["counts"]
    if not np.array_equal(np.sort(ids), np.sort(images.indices)):
        raise MissingGroundTruthError(
            f"{file.name} is out of date: its {len(ids):,} image ids do not match the "
            f"{len(images):,} in the image list."
        )
    labels = labels_of_ids(file, stored["labels"], classes)
    order = np.argsort(images.positions(ids))
    image, rows = expand_ranges(starts_of(counts)[order], counts[order])
    return Objects.ground_truth(
        image=image.astype(np.int32),
        label=labels[rows],
        boxes=Boxes.from_rows(stored["boxes"][rows]),
    )


def labels_of_first_boxes(gt: Objects, image_count: int) -> Ints:
    """Return the class of each image's first box, shape (images,), as the image's label."""
    first = first_of_runs(gt.image)
    if first.sum() < image_count:
        raise MissingGroundTruthError(
            "Some images have no ground-truth label and no ground-truth box."
        )
    return gt.label[first]
