"""YOLO and Pascal VOC datasets in the real window."""

import pytest
from PySide6.QtCore import Qt

from app.widgets.finding_lines import FindingLines
from app.widgets.images import rgb_pixels
from ilsvrc_core.drawing.palette import Tone
from tests.support.drawing import SIZE, Drawing, put_image
from tests.support.teams import Scenes, put, xml_of

SCENES = Scenes.generate()


@pytest.mark.parametrize("layout", ["yolo", "voc", "labelimg"])
def test_a_dropped_dataset_and_run_fill_every_page(launch, tmp_path, layout):
    user = launch()
    user.drop(SCENES.yolo_labels(tmp_path / "run").parent, getattr(SCENES, layout)(tmp_path / "s"))
    header = user.window.header
    assert (header.verdict.text(), user.page_name) == ("Ready", "Overview")
    assert header.score.text().startswith("mAP50-95 " if layout == "yolo" else "mAP ")

    user.go("Failures")
    user.filter("Error type", "Classification")
    gallery, official = user.page.examples.gallery, header.score.text()
    user.press(gallery, "A", Qt.KeyboardModifier.ControlModifier)
    user.press(gallery, "A")
    assert header.corrected.text().endswith(f"with {gallery.count} corrections")
    assert header.score.text() == official


def test_a_difficult_object_is_drawn_as_ignored(launch, tmp_path):
    objects = [("cat", 41, 61, 140, 160), ("cat", 241, 61, 360, 160, "<difficult>1</difficult>")]
    put(tmp_path / "set/a.xml", xml_of(SIZE, objects))
    put_image(tmp_path / "set/a.jpg")
    put(tmp_path / "run/a.txt", "cat 0.9 10 220 60 280")
    canvas = launch(tmp_path / "set", tmp_path / "run").go("Inspect").viewer.canvas
    drawn = Drawing(rgb_pixels(canvas.grab(canvas.target.toRect()).toImage()))
    assert drawn.outline(Tone.MISSED, (40, 60, 139, 159)) == "solid"
    assert drawn.stroke(Tone.IGNORED, (240, 80, 240, 140)) > 0.9


def test_a_finding_lists_each_file_and_line(launch, tmp_path):
    labels = SCENES.yolo_labels(tmp_path)
    put(labels / "img_020.txt", "\n\n1 0.5 0.5")
    user = launch(SCENES.yolo(tmp_path / "set"), labels)
    model = user.go("Check").findChild(FindingLines).model()
    assert [model.index(0, column).data() for column in (0, 1)] == ["3", "img_020.txt"]
