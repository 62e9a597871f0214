"""The pixels of Inspect, the player, saved videos and thumbnails."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from app import theme
from app.widgets.images import rgb_pixels
from ilsvrc_core.drawing.palette import Tone, mask_colours, track_colour
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.video import Video
from tests.support import drawing
from tests.support.drawing import FALSE, FOUND, FOUND_AS, MISSED, Drawing

SIZES = [(400, 300), (300, 300), (640, 300)]
GT_TRACK, FALSE_TRACK = track_colour(0, is_gt=True), track_colour(1, is_gt=False)
WHOLE = 0, 0, *drawing.SIZE


def grabbed(widget):
    return Drawing(rgb_pixels(widget.grab().toImage()))


def image_in(view):
    """The part of a drawing that the image's backdrop fills."""
    is_backdrop = np.abs(view.pixels - drawing.BACKDROP).max(axis=2) < 25
    rows, columns = (np.flatnonzero(is_backdrop.sum(axis=axis) > 10) for axis in (1, 0))
    inside = view.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Drawing(inside, is_lossy=view.is_lossy)


def has_notice(view):
    top = view.pixels[: len(view.pixels) // 8 + 12]
    return (np.abs(top - drawing.rgb(theme.DARK.warning)).max(axis=2) < 50).sum() > 15


def on_screen(canvas, x, y):
    target, (width, height) = canvas.target, drawing.SIZE
    return target.topLeft() + QPointF(x / width * target.width(), y / height * target.height())


def assert_shows_tracks(drawn, frame):
    assert drawn.outline(Tone.MISSED, drawing.gt_track_box(frame)) == "solid"
    assert drawn.outline(Tone.WRONG, drawing.false_track_box(frame)) == "dashed"
    start = drawing.gt_track_box(frame)[0]
    assert drawn.stroke(GT_TRACK, (65, 99.5, start - 5, 99.5)) > 0.9
    assert 0.3 < drawn.stroke(FALSE_TRACK, (65, 239.5, start - 5, 239.5)) < 0.9
    assert drawn.stroke(GT_TRACK, (start + 50, 99.5, start + 70, 99.5)) == 0


@pytest.mark.parametrize("size", SIZES)
def test_boxes_lie_on_an_image_that_keeps_its_shape(inspect, tmp_path, size):
    user = inspect(*drawing.det_case(tmp_path, size))
    viewer = user.page.viewer
    user.press(viewer.canvas, "L")
    drawn = image_in(grabbed(viewer.canvas))
    assert drawn.aspect == pytest.approx(size[0] / size[1], rel=0.01)
    assert drawn.outline(Tone.CORRECT, FOUND) == drawn.outline(Tone.MISSED, MISSED) == "solid"
    assert drawn.outline(Tone.CORRECT, FOUND_AS) == drawn.outline(Tone.WRONG, FALSE) == "dashed"
    assert has_notice(grabbed(viewer.canvas)) == (size != drawing.SIZE)
    user.click(viewer.canvas, on_screen(viewer.canvas, FALSE[2] - 3, FALSE[3] - 3))
    assert [m.box for m in viewer.frame.scene.marks if m.mark_id == viewer.look.selected] == [FALSE]


def test_labels_lie_below_the_ground_truth_and_above_predictions(inspect, tmp_path):
    user = inspect(*drawing.det_case(tmp_path))
    canvas, below_missed, above_false = (
        user.page.viewer.canvas,
        (242, 163, 272, 170),
        (242, 209, 272, 217),
    )
    drawn = image_in(grabbed(canvas))
    # A ground-truth label has dark letters on its colour, and a prediction has the reverse.
    assert 0.3 < drawn.share(Tone.MISSED, below_missed) < 0.95
    assert 0.03 < drawn.share(Tone.WRONG, above_false) < 0.5
    user.press(canvas, "L")
    drawn = image_in(grabbed(canvas))
    assert drawn.share(Tone.MISSED, below_missed) == drawn.share(Tone.WRONG, above_false) == 0


def test_ranking_lists_the_ground_truth_and_then_the_predicted_labels(inspect, tmp_path):
    view = grabbed(inspect(*drawing.cls_case(tmp_path), "--task", "cls").page.viewer.canvas)
    card = Drawing(view.pixels[-79:-16, 10:130], (1, 3))
    for line, colour in enumerate(("#ffffff", Tone.WRONG, Tone.CORRECT)):
        is_drawn = [card.share(colour, (0, each, 1, each + 1)) > 0.02 for each in range(3)]
        assert is_drawn == [each == line for each in range(3)]


@pytest.mark.parametrize("size", SIZES[:2])
def test_masks_colour_and_name_the_pixels_of_their_classes(inspect, tmp_path, size):
    user = inspect(*drawing.parsing_case(tmp_path, size))
    viewer, canvas = user.page.viewer, user.page.viewer.canvas
    assert canvas.target.width() / canvas.target.height() == pytest.approx(size[0] / size[1])
    gt_colour, wrong_colour = (
        drawing.blended(mask_colours()[value], viewer.look.opacity)
        for value in (drawing.GT_VALUE, drawing.WRONG_VALUE)
    )
    for view, in_the_box in (("Prediction", wrong_colour), ("Ground truth", gt_colour)):
        user.choose(viewer.bar.masks, view)
        drawn = Drawing(rgb_pixels(canvas.grab(canvas.target.toRect()).toImage()))
        assert min(drawn.share(in_the_box, MISSED), drawn.share(gt_colour, FALSE)) > 0.9
    assert has_notice(grabbed(canvas)) == (size != drawing.SIZE)
    canvas.hover(on_screen(canvas, MISSED[2] - 2, MISSED[3] - 2))
    assert viewer.note.text() == "Ground truth: stuff 1  ·  Predicted: stuff 3"


@pytest.mark.parametrize("size", SIZES[:2])
def test_player_and_saved_video_draw_each_frames_boxes_and_trails(
    inspect, tmp_path, answer_dialogs, size
):
    user = inspect(*drawing.track_case(tmp_path, size))
    viewer, timeline = user.page.viewer, user.page.viewer.player.view
    user.press(viewer.canvas, "L")
    answer_dialogs(tmp_path / "saved.webm")
    user.trigger(viewer.save.menu(), "video")
    video = Video(on_disk(tmp_path / "saved.webm"))
    for frame in (4, 8):
        user.click(timeline, QPointF(timeline.x_of(frame + 0.5), 10))
        for view in (grabbed(viewer.canvas), Drawing(video.frame(frame), is_lossy=True)):
            assert image_in(view).aspect == pytest.approx(size[0] / size[1], rel=0.02)
            assert_shows_tracks(image_in(view), frame)
            assert has_notice(view) == (size != drawing.SIZE)


def test_a_saved_video_does_not_squash_a_frame_of_another_shape(inspect, tmp_path, answer_dialogs):
    root, predictions = drawing.track_case(tmp_path)
    drawing.put_image(root / "Data/VID/val/clip_1/000005.JPEG", (300, 300))
    user = inspect(root, predictions)
    answer_dialogs(tmp_path / "saved.webm")
    user.trigger(user.page.viewer.save.menu(), "video")
    video = Video(on_disk(tmp_path / "saved.webm"))
    aspects = [image_in(Drawing(video.frame(frame))).aspect for frame in (4, 5)]
    assert aspects == pytest.approx([4 / 3, 1], rel=0.02)


@pytest.mark.parametrize("size", SIZES)
def test_gallery_draws_the_box_on_a_thumbnail_that_keeps_its_shape(inspect, tmp_path, size):
    user = inspect(*drawing.det_case(tmp_path, size))
    examples = user.go("Failures").examples
    user.act(examples.whole)
    gallery = examples.gallery
    (place,) = [each for each in range(gallery.count) if gallery.tiles.tile(each).box == MISSED]
    tile = Drawing(rgb_pixels(gallery.viewport().grab(gallery.tile_rect(place).toRect()).toImage()))
    is_outline = tile.matching(Tone.MISSED, WHOLE)[25:-40]
    rows, columns = (np.ptp(np.flatnonzero(is_outline.any(axis=axis))) for axis in (1, 0))
    # The box is 120 by 100 in the annotation, and is stretched as the overlay is.
    assert columns / rows == pytest.approx(1.2 * (size[0] / size[1]) / (4 / 3), rel=0.1)
    is_tagged = (tile.pixels[-68:-56, 8:80].max(axis=2) < 70).mean() > 0.4
    assert is_tagged == (size != drawing.SIZE)
