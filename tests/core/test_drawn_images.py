"""The pixels of exported images and of the images in the report."""

import pytest

from ilsvrc_core.drawing.palette import Tone, mask_colours, track_colour
from tests.support import drawing, kits
from tests.support.drawing import FALSE, FOUND, FOUND_AS, MISSED

TOP_LEFT = 0, 0, 100, 6


@pytest.fixture(params=["export", "report"])
def draw(request, ilsvrc, tmp_path):
    """A function that returns the drawn image of a case's costliest failure."""

    def draw(files, task):
        if request.param == "export":
            ilsvrc("failures", *files, "--task", task, "--pictures", tmp_path / "exported")
            return drawing.saved_images(tmp_path / "exported")[0]
        ilsvrc("report", *files, "--task", task, "-o", tmp_path / "report.html")
        return drawing.report_images(tmp_path / "report.html")[0]

    return draw


@pytest.mark.parametrize("size", [(400, 300), (200, 150), (300, 300), (640, 300)])
def test_boxes_lie_on_an_image_that_keeps_its_shape(draw, tmp_path, size):
    image = draw(drawing.det_case(tmp_path, size), "det")
    assert image.aspect == pytest.approx(size[0] / size[1], abs=0.01)
    assert image.outline(Tone.CORRECT, FOUND) == "solid"
    assert image.outline(Tone.MISSED, MISSED) == "solid"
    assert image.outline(Tone.WRONG, FALSE) == "dashed"
    assert image.share(drawing.BACKDROP, (260, 80, 340, 120)) == 1


def test_labels_lie_above_predictions_and_inside_the_ground_truth(draw, tmp_path):
    image = draw(drawing.det_case(tmp_path), "det")
    for tone, area in ((Tone.WRONG, (242, 212, 272, 218)), (Tone.MISSED, (242, 152, 272, 158))):
        # The rest is the lettering.
        assert 0.3 < image.share(tone, area) < 0.95


def test_trails_lead_through_the_earlier_centres(draw, tmp_path):
    image = draw(drawing.track_case(tmp_path), "track")
    assert image.outline(Tone.MISSED, drawing.gt_track_box(4)) == "solid"
    for colour, y in (
        (track_colour(0, is_gt=True), 99.5),
        (track_colour(1, is_gt=False), 239.5),
    ):
        assert image.stroke(colour, (65, y, 135, y)) > 0.9
        assert image.stroke(colour, (230, y, 300, y)) == 0


def test_ranking_lists_the_ground_truth_and_then_the_predicted_labels(draw, tmp_path):
    image = draw(drawing.cls_case(tmp_path), "cls")
    corner = image.pixels[:, -60:]
    for line, colour in enumerate(("#ffffff", Tone.WRONG, Tone.CORRECT)):
        chip = drawing.Drawing(corner[4 + 19 * line : 21 + 19 * line], (1, 1), is_lossy=True)
        assert 0.3 < chip.share(colour, (0, 0, 1, 1)) < 0.95


@pytest.mark.parametrize("size", [(400, 300), (300, 300)])
def test_wrong_pixels_have_the_predicted_colour(draw, tmp_path, size):
    image = draw(drawing.parsing_case(tmp_path, size), "parsing")
    colour = drawing.blended(mask_colours()[drawing.WRONG_VALUE], 0.75)
    assert image.aspect == pytest.approx(size[0] / size[1], abs=0.01)
    assert image.share(colour, MISSED) > 0.95
    assert image.share(colour, FOUND) == image.share(colour, FALSE) == 0


@pytest.mark.parametrize(
    ("size", "is_announced"),
    [((400, 300), False), ((133, 100), False), ((300, 400), True), ((400, 296), True)],
)
def test_only_another_shape_is_announced(draw, tmp_path, size, is_announced):
    image = draw(drawing.det_case(tmp_path, size), "det")
    assert (image.share(Tone.IGNORED, TOP_LEFT) > 0.3) == is_announced


def test_report_gives_both_sizes_in_words(tmp_path, ilsvrc):
    ilsvrc("report", *drawing.det_case(tmp_path, (300, 400)), "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (
        "The annotation (400 × 300) and the image (300 × 400) have different aspect ratios" in page
    )


def test_exported_images_are_drawn_under_the_confidence_threshold(tmp_path, ilsvrc):
    files, folder = drawing.det_case(tmp_path), tmp_path / "exported"
    ilsvrc("failures", *files, "--min-confidence", 0.5, "--pictures", folder)
    outlines = [
        (each.outline(Tone.MISSED, FOUND), each.outline(Tone.CORRECT, FOUND_AS))
        for each in drawing.saved_images(folder)
    ]
    assert outlines == [("solid", "absent")] * 3


def test_labels_of_boxes_in_one_place_do_not_overlap(draw, tmp_path):
    root, predictions = drawing.det_case(tmp_path)
    kits.put(predictions, [f"1 1 0.{9 - each} 100 200 299 279" for each in range(3)])
    image = draw((root, predictions), "det")
    # One is above the box at its left, one above at its right, and one inside at its left.
    for area in ((102, 192, 120, 198), (280, 192, 298, 198), (102, 203, 120, 209)):
        assert 0.3 < image.share(Tone.WRONG, area) < 0.95
