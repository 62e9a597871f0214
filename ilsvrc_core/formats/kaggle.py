"""Kaggle's ImageNet Object Localization Challenge."""

from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.annotations import labels_of_first_boxes
from ilsvrc_core.datasets.classes import Classes, imagenet, read_wnid_words
from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.image_list import ImageList, read_image_list
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS, KAGGLE_ORDER, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.lists import GAP, NAME, read_records, require_distinct
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.ilsvrc import devkit as ilsvrc
from ilsvrc_core.support.arrays import NONE, expand_ranges, starts_of
from ilsvrc_core.support.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy

_MAPPING = "LOC_synset_mapping.txt"
_OBJECTS = r"((?a:n\d{8}(?: +-?\d+(?:\.\d*)?){4} *)+)"


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    if _MAPPING not in folder.files and _MAPPING in folder.parent.files:
        folder = folder.parent
    if _MAPPING in folder.files:
        words = read_wnid_words(folder / _MAPPING)
    else:
        words = dict(zip(imagenet().keys, imagenet().synonyms, strict=True))
    wnids, names = list(words), list(words.values())
    # Kaggle's files lack the ILSVRC class ids, but a devkit in the extra data has them.
    official = ilsvrc.classes_among(sources)
    if official and set(official.keys) != set(wnids):
        official = None
    classes = official or Classes.from_synonyms(names, wnids)
    datasets = [KaggleDataset(split, classes, sources, folder, wnids) for split in SPLITS]
    for dataset in datasets:
        dataset.has_official_ids = official is not None
    return Contents("Kaggle localization dataset", datasets)


def _parse_solution(file: Entry) -> Arrays:
    """Parse LOC_val_solution.csv into sorted image names, object counts, WNIDs and boxes."""
    example = "ILSVRC2012_val_00048981,n03995372 85 1 499 272"
    records = sorted(read_records(file, NAME + GAP + _OBJECTS, example), key=itemgetter(0))
    names, objects = ([each[field] for each in records] for field in (0, 1))
    require_distinct(file, names)
    # Without the n of its WNID, an object is five numbers.
    numbers = np.fromstring(" ".join(objects).replace("n", " "), sep=" ").reshape(-1, 5).T
    wnids, which = np.unique(numbers[0], return_inverse=True)
    return {
        "names": pack_texts(names),
        "counts": np.array([each.count("n") for each in objects]),
        "wnids": pack_texts(f"n{each:08.0f}" for each in wnids),
        "wnid": which.astype(np.int32),
        "sides": numbers[1:],
    }


class KaggleDataset(Dataset):
    """A split of Kaggle's dataset. `wnids` are in the order of its LOC_synset_mapping.txt."""

    form = ServerFormat.KAGGLE

    def __init__(
        self, split: str, classes: Classes, sources: Sources, folder: Entry, wnids: Sequence[str]
    ) -> None:
        super().__init__(LABELLED_IMAGES, split, classes, sources, 50_000 if split == "val" else 0)
        self._solution = folder / "LOC_val_solution.csv"
        self._sample = folder / "LOC_sample_submission.csv"
        self._wnids = wnids

    def _own_readers(self) -> Readers:
        return {
            GT_BOXES: self._read_boxes,
            GT_LABELS: lambda _: labels_of_first_boxes(self.load(GT_BOXES), len(self.images)),
            KAGGLE_ORDER: lambda _: self.classes.positions_of_keys(self._wnids),
        }

    def _read_solution(self) -> Arrays:
        return cached("kaggle", [self._solution.stamp], lambda: _parse_solution(self._solution))

    @lazy
    def _solution_images(self) -> list[str]:
        return unpack_texts(self._read_solution()["names"])

    def _read_images(self, notes: Notes) -> ImageList:
        if file := self.sources.find(rf"ImageSets/CLS-LOC/{self.split}\.txt", kind_key="CLS-LOC"):
            return read_image_list(file)
        if self.split == "val" and self._solution.is_file:
            return ImageList.of(self._solution_images)
        if self.split == "test" and self._sample.is_file:
            records = read_records(self._sample, f"{NAME}(?:{GAP}.*)?", "ILSVRC2012_test_00000001,")
            return ImageList.of(sorted({name for (name,) in records}))
        return ilsvrc.standard_list(self.split)

    def _read_boxes(self, notes: Notes) -> Objects:
        if not self._solution.is_file:
            return self.annotations.complete_boxes()
        solution, rows = self._read_solution(), np.arange(len(self.images))
        counts, wnids = solution["counts"], unpack_texts(solution["wnids"])
        if self.images.keys != self._solution_images:
            row_of = {name: row for row, name in enumerate(self._solution_images)}
            try:
                rows = np.array([row_of[key] for key in self.images.keys])
            except KeyError as key:
                raise MissingGroundTruthError(f"{self._solution} has no row for {key}.") from None
        image, places = expand_ranges(starts_of(counts)[rows], counts[rows])
        labels = self.classes.positions_of_keys(wnids)
        if NONE in labels:
            unknown = wnids[labels.tolist().index(NONE)]
            raise InspectorError(f"{self._solution} names the unknown class {unknown!r}.")
        label = labels[solution["wnid"][places]]
        return Objects.ground_truth(
            image.astype(np.int32), label, Boxes(*solution["sides"]).take(places)
        )

    def gt_sources(self) -> list[Fact]:
        has_gt = self._solution.is_file or self.annotation_files.present.all()
        return [availability(has_gt, "Ground-truth labels and boxes", f"No {self._solution.name}")]


def _is_kaggle_tree(folder: Entry) -> bool:
    has_images = bool((folder / "Data" / "CLS-LOC").folders)
    has_gt = bool((folder / "Annotations" / "CLS-LOC" / "val").files)
    return has_gt or (has_images and _MAPPING in folder.parent.files)


FORMAT = DatasetFormat("Kaggle ImageNet (LOC_synset_mapping.txt)", _read_contents)
TREE_FORMAT = DatasetFormat(
    "Kaggle's ILSVRC folder (Annotations/CLS-LOC)", _read_contents, _is_kaggle_tree
)
"""The ILSVRC/ folder of Kaggle's download, which does not contain the class list itself."""
