"""The video player, tested with a video whose frames show their own number."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt

from app.widgets.images import rgb_pixels
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.video import Video, write_video
from tests.support import kits

FRAMES = 100


def numbered(number):
    """Eight stripes, white for the bits that are set."""
    bits = np.uint8([255 * (number >> bit & 1) for bit in range(8)])
    return np.broadcast_to(np.repeat(bits, 40)[None, :, None], (180, 320, 3)).copy()


def number_on(pixels):
    height, width, _ = pixels.shape
    return sum(
        int(pixels[height - 9, int((bit + 0.5) * width / 8), 0] > 127) << bit for bit in range(8)
    )


@pytest.fixture(params=["mp4", "jpeg"])
def user(request, inspect, tmp_path, write):
    gt = {f"clip_1/{frame:06d}": [(1, frame, 20, frame + 60, 80, 0)] for frame in range(FRAMES)}
    root = kits.write_task(tmp_path / "kit", "vid", gt, 1, sizes=dict.fromkeys(gt, (320, 180)))
    folder = root / ("Data/VID/snippets/val" if request.param == "mp4" else "Data/VID/val/clip_1")
    folder.mkdir(parents=True)
    if request.param == "mp4":
        write_video(folder / "clip_1.mp4", map(numbered, range(FRAMES)), 25)
    else:
        for frame in range(FRAMES):
            Image.fromarray(numbered(frame)).save(folder / f"{frame:06d}.JPEG")
    return inspect(
        root,
        write(
            [
                (n + 1, 1, 3, 0.9 - n / 1000, n, 20, n + 60, 80)
                for n in range(FRAMES)
                if n not in (40, 41, 70)
            ]
        ),
    )


def shown(viewer):
    """Return the number in the frame that is shown, and check that the overlay has the same."""
    number = number_on(rgb_pixels(viewer.frame.qimage))
    assert {mark.box[0] for mark in viewer.frame.scene.marks} == {number}
    assert f"clip_1, frame {number} (index {number + 1})" == viewer.title.text()
    return number


def test_overlay_is_that_of_the_frame_shown_after_any_seek(user):
    viewer, timeline = user.page.viewer, user.page.viewer.player.view
    for frame in (77, 3, 99, 12, 13, 60, 59, 0):
        user.click(timeline, QPointF(timeline.x_of(frame + 0.5), 10))
        assert shown(viewer) == frame
    user.press(viewer.canvas, "Right")
    assert shown(viewer) == 1


def test_timeline_marks_errors_and_a_key_finds_them(user):
    viewer = user.page.viewer
    assert [lane.title for lane in viewer.player.view.timeline.lanes] == [
        "GT thing bb1 #0",
        "Predicted thing bb1 #3",
    ]
    for modifier, frame in (
        (Qt.KeyboardModifier.NoModifier, 40),
        (Qt.KeyboardModifier.NoModifier, 70),
        (Qt.KeyboardModifier.ShiftModifier, 40),
    ):
        user.press(viewer.canvas, "E", modifier)
        assert shown(viewer) == frame


def test_playing_stops_at_the_end_unless_it_loops(user, qtbot):
    viewer, seen = user.page.viewer, []
    viewer.shown.connect(lambda: seen.append(shown(viewer)))
    user.trigger(viewer.player.more.menu(), "4×")
    qtbot.keyClick(viewer.canvas, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: seen[-1:] == [FRAMES - 1], timeout=30_000)
    assert (seen, viewer.player.is_playing) == (sorted(seen), False)
    user.act(viewer.player.loop)
    seen.clear()
    qtbot.keyClick(viewer.canvas, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: seen != sorted(seen), timeout=30_000)
    assert viewer.player.is_playing


def test_saving_a_view_and_a_range(user, tmp_path, answer_dialogs):
    viewer, timeline = user.page.viewer, user.page.viewer.player.view
    for frame, key in ((20, "I"), (29, "O")):
        user.click(timeline, QPointF(timeline.x_of(frame + 0.5), 10))
        user.press(viewer.canvas, key)
    answer_dialogs(tmp_path / "rangé.webm")
    user.trigger(viewer.save.menu(), "video")
    video = Video(on_disk(tmp_path / "rangé.webm"))
    assert [number_on(video.frame(frame)) for frame in range(10)] == list(range(20, 30))
    answer_dialogs(tmp_path / "view.png")
    user.trigger(viewer.save.menu(), "PNG")
    with Image.open(tmp_path / "view.png") as screenshot:
        assert screenshot.size == (viewer.canvas.width(), viewer.canvas.height())


def test_real_videos_whole_partial_and_mp4(inspect, data):
    user = inspect(data / "ILSVRC", data / "submissions/vid-model.txt")
    for name, has_image in (
        ("00007010/000100", True),
        ("00005001/000100", False),
        ("00013002/000400", True),
    ):
        user.page.jump.setText(f"ILSVRC2015_val_{name}")
        user.press(user.page.jump, "Return")
        frame = user.page.viewer.frame
        assert (frame.qimage is not None, bool(frame.problem), bool(frame.scene.marks)) == (
            has_image,
            not has_image,
            True,
        )


def test_a_video_plays_and_saves_at_its_own_rate(user, tmp_path, answer_dialogs):
    viewer = user.page.viewer
    wanted = 25 if list(tmp_path.rglob("clip_1.mp4")) else 30
    assert viewer.player.frame_rate == wanted
    saved = answer_dialogs(tmp_path / "saved.webm")
    viewer.save_range()
    user.settle()
    assert Video(on_disk(saved)).rate == wanted
