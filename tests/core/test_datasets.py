"""What a new dataset format may rely on, shown by a toy format that is unlike ILSVRC's.

It has no marker file, holds only some of its classes, has gaps in its class ids and its image
indices, and uses the same base names in every folder.
"""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.image_list import ImageList, read_image_list
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS, GT_MASKS, Part
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.files.archives import open_entry
from ilsvrc_core.formats import FORMATS, ListedFormat, opening
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import MissingGroundTruthError

CLASS_NAMES = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "owl", "yak"]
ID_OF = dict(zip(CLASS_NAMES, [2, 3, 7, 11, 12, 20, 21, 45, 46, 90], strict=True))
HELD = ["bee", "cat", "eel", "fox", "hen", "owl", "yak"]
NAMES = [f"{animal}/{number}.png" for animal in HELD for number in range(6)]
ANIMALS = [name.partition("/")[0] for name in NAMES]
INDICES = [10 + 3 * position for position in range(len(NAMES))]
CORNERS = [(5 + at % 7, 3 + at % 5, 40 + at % 11, 30 + at % 13) for at in range(len(NAMES))]
CAPTIONS = Part[list[str]]("captions")


class ToyDataset(Dataset):
    """A dataset whose images are in `zoo/<class name>/`, and whose server takes ILSVRC's format."""

    form = ServerFormat.ILSVRC

    def __init__(self, kind, classes, sources, zoo):
        super().__init__(kind, "val", classes, sources)
        self._zoo = zoo

    def _read_images(self, notes):
        names = [f"{folder.name}/{file}" for folder in self._zoo.folders for file in folder.files]
        return replace(ImageList.of(names), indices=np.array(INDICES))

    def _own_readers(self):
        return {
            GT_LABELS: self._read_labels,
            GT_BOXES: self._read_boxes,
            CAPTIONS: self._read_captions,
        }

    def _read_labels(self, notes):
        folders = [name.partition("/")[0] for name in self.images.names]
        return np.array([self.classes.position_of_key[each] for each in folders], np.int32)

    def _read_boxes(self, notes):
        notes.append("The boxes are made up.")
        image = np.arange(len(self.images), dtype=np.int32)
        return Objects.ground_truth(image, self.load(GT_LABELS), Boxes.from_rows(CORNERS))

    def _read_captions(self, notes):
        with notes.continuing_without("it"):
            raise InspectorError("captions.txt is damaged.")
        return list(self.images.keys)


def read_zoo(folder, sources):
    every_class = Classes(CLASS_NAMES, CLASS_NAMES, np.array(list(ID_OF.values())))
    held = [every_class.position_of_key[each.name] for each in (folder / "zoo").folders]
    classes = every_class.subset(np.array(held))
    kinds = LABELLED_IMAGES, DETECTION_IMAGES
    return Contents("Zoo", [ToyDataset(kind, classes, sources, folder / "zoo") for kind in kinds])


ZOO = DatasetFormat("zoo/", read_zoo)


def png_bytes(position):
    """Return a PNG whose width and colour tell which image it is."""
    content = io.BytesIO()
    Image.new("RGB", (60 + position, 50), (position, 0, 0)).save(content, "PNG")
    return content.getvalue()


@pytest.fixture
def zoo(tmp_path, write, monkeypatch):
    monkeypatch.setattr(opening, "FORMATS", [*FORMATS, ListedFormat(f"{__name__}:ZOO", "zoo")])
    for position, name in enumerate(NAMES):
        write(png_bytes(position), f"download/kit/zoo/{name}")
    return tmp_path / "download"


def perfect_detections():
    gt = zip(INDICES, ANIMALS, CORNERS, strict=True)
    return [(at, ID_OF[animal], round(1 - at / 200, 3), *box) for at, animal, box in gt]


def top5_for(animal):
    """Return five class ids, with this animal's first."""
    return [ID_OF[HELD[(HELD.index(animal) + step) % len(HELD)]] for step in range(5)]


def numbers_in(path):
    return [tuple(map(float, line.split())) for line in path.read_text().splitlines()]


def test_a_format_needs_no_marker_file(zoo):
    dataset_root = open_devkit(zoo)
    assert dataset_root.title == "Zoo"
    assert ("Images found: 42 of 42", True) in dataset_root.summaries()[0].facts


def test_classes_may_be_a_subset_with_gaps_in_their_ids(zoo):
    classes = open_devkit(zoo).with_gt(DETECTION_IMAGES).classes
    assert classes.ids.tolist() == [3, 7, 12, 20, 45, 46, 90]
    assert classes.positions(np.array([90, 3, 2, 4, 91])).tolist() == [6, 0, NONE, NONE, NONE]
    assert classes.id_of("Hen") == 45
    assert np.isnan(classes.id_of("ant"))


def test_images_are_found_by_indices_with_gaps_and_by_names_that_repeat(zoo):
    images = open_devkit(zoo).with_gt(DETECTION_IMAGES).images
    assert images.positions(np.array([10, 11, 13, 1])).tolist() == [0, NONE, 1, NONE]
    assert images.find("28") == images.position_of("C:\\data\\zoo\\cat\\0.JPEG") == 6
    assert images.position_of("0.png") == NONE


def test_each_image_has_its_own_file(zoo):
    dataset = open_devkit(zoo).with_gt(DETECTION_IMAGES)
    assert [dataset.image_files.read(at)[0, 0, 0] for at in range(42)] == list(range(42))
    assert dataset.sizes.tolist() == [[60 + at, 50] for at in range(42)]


def test_images_are_found_at_different_depths(zoo, write, monkeypatch):
    names = ["bee/0.png", "cat/0.png", "0.png", "cat/young/0.png", "bee/young/0.png", "lone.png"]
    for position, name in enumerate(names):
        write(png_bytes(position), f"download/kit/zoo/{name}")
    monkeypatch.setattr(ToyDataset, "_read_images", lambda *_: ImageList.of(names))
    image_files = open_devkit(zoo).with_gt(DETECTION_IMAGES).image_files
    assert [image_files.read(at)[0, 0, 0] for at in range(len(names))] == list(range(len(names)))


def test_detections_are_scored_by_the_datasets_own_ids(zoo, write):
    rows = perfect_detections()[:-3]
    evaluation = evaluate(zoo, write(rows), task="det")
    assert evaluation.ready
    scores = {each["id"]: each["score"] for each in evaluation.to_json()["classes"]}
    assert scores == {3: 1, 7: 1, 12: 1, 20: 1, 45: 1, 46: 1, 90: 0.5}


def test_ids_in_the_gaps_are_unknown(zoo, write):
    rows = [*perfect_detections(), (11, 3, 0.5, *CORNERS[0]), (10, ID_OF["dog"], 0.5, *CORNERS[0])]
    evaluation = evaluate(zoo, write(rows), task="det")
    lines = {each.code: list(each.lines) for each in evaluation.findings}
    assert lines == {"index-range": [43], "label-range": [44]}
    assert evaluation.metrics["map"] == 1


def test_fix_turns_names_into_the_datasets_own_ids(zoo, write, ilsvrc, tmp_path):
    rows = perfect_detections()
    named = [(*names, *row[2:]) for *names, row in zip(NAMES, ANIMALS, rows, strict=True)]
    status, said = ilsvrc("fix", zoo, write(named), "--task", "det", "-o", tmp_path / "copy.txt")
    assert status == 0, said
    assert numbers_in(tmp_path / "copy.txt") == rows


def test_predicted_labels_are_scored_and_put_in_list_order(zoo, write, ilsvrc, tmp_path):
    predicted_labels = [top5_for(animal) for animal in ANIMALS]
    predicted_labels[6].reverse()
    named = write([(name, *five) for name, five in zip(NAMES, predicted_labels, strict=True)][::-1])
    status, said = ilsvrc("fix", zoo, named, "--task", "cls", "-o", tmp_path / "copy.txt")
    assert status == 0, said
    assert numbers_in(tmp_path / "copy.txt") == list(map(tuple, predicted_labels))
    evaluation = evaluate(zoo, tmp_path / "copy.txt")
    assert evaluation.ready
    assert evaluation.metrics["top1_error"] == pytest.approx(1 / 42)
    assert evaluation.metrics["top5_error"] == 0


def test_loading_a_part_leaves_the_notes_of_others_alone(zoo):
    dataset = open_devkit(zoo).with_gt(DETECTION_IMAGES)
    assert dataset.notes_on(GT_BOXES) == ["The boxes are made up."]
    assert dataset.load(CAPTIONS)[0] == "bee/0"
    assert dataset.notes_on(CAPTIONS) == ["captions.txt is damaged. Continuing without it."]
    assert dataset.notes_on(GT_BOXES) == ["The boxes are made up."]
    assert dataset.notes_on(GT_LABELS) == []


def test_loading_a_part_leaves_an_earlier_evaluation_alone(zoo, write):
    evaluation = evaluate(zoo, write([top5_for(animal) for animal in ANIMALS]))
    before = evaluation.to_json()
    for part in GT_BOXES, CAPTIONS:
        evaluation.dataset.load(part)
        assert evaluation.dataset.notes_on(part)
    assert evaluation.to_json() == before


def test_a_part_that_the_dataset_lacks_is_named(zoo):
    dataset = open_devkit(zoo).with_gt(DETECTION_IMAGES)
    assert not dataset.has(GT_MASKS)
    with pytest.raises(MissingGroundTruthError, match="has no ground-truth masks"):
        dataset.load(GT_MASKS)


def test_a_list_file_may_repeat_base_names(write):
    images = read_image_list(open_entry(write("a/img1 1\nb/img1 5\n", "val.txt")))
    assert [images.index_of(name) for name in ("val/a/img1.JPEG", "b/img1")] == [1, 5]
