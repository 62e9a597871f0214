"""Watching identity switches in the real window, for MOTChallenge's tracks and ILSVRC's."""

import cv2
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton

from app.widgets.finding_lines import FindingLines
from app.widgets.images import rgb_pixels
from ilsvrc_core.demo import CASES
from ilsvrc_core.drawing.palette import Tone, rgba
from tests.support import mot
from tests.support.teams import put
from tests.support.trackeval_reference import reference_scores


def pixels_of(tone, rgb, tolerance=12):
    return (np.abs(rgb.astype(int) - rgba(tone.value)[:3]).max(axis=2) <= tolerance).sum()


def drawn(widget):
    return rgb_pixels(widget.grab().toImage())


@pytest.fixture(params=["MOTChallenge", "ILSVRC"])
def opened(request, launch, tmp_path, demo, ilsvrc):
    """The window on the list of switches that Scores opens, and how many there should be."""
    if request.param == "ILSVRC":
        (case,) = [each for each in CASES if each.name == "track"]
        files = demo / case.dataset_root, demo / case.prediction_paths[0]
        count = ilsvrc("score", *files, "--extra", "--json")[1]["extra"]["switches"]
    else:
        files = mot.write_benchmark(tmp_path)
        count = reference_scores(*files)["COMBINED_SEQ"]["switches"]
    user = launch(*files)
    user.workspace.set_min_confidence(-np.inf)
    cards = user.go("Scores").findChildren(QAbstractButton)
    name = f"Identity switches: {count:.0f}"
    user.click(next(e for e in cards if e.accessibleName() == name and e.isVisible()))
    return user, count


def test_the_count_opens_each_switch_with_the_frames_before_and_after(opened):
    user, count = opened
    examples = user.page.examples
    events = [examples.gallery.tiles.tile(at).event for at in range(examples.gallery.count)]
    assert len(set(events)) == count > 1 and all(each.is_switch for each in events)
    assert [e.frames for e in events] == sorted((e.frames for e in events), reverse=True)

    user.press(examples.gallery, "N")
    before, after = examples.pair.canvases
    assert [e.frame.scene.image for e in (before, after)] == [
        events[1].image_before,
        events[1].image,
    ]
    assert examples.pair.titles[1].text().endswith(f"id {events[1].track}")
    assert pixels_of(Tone.SWITCH, drawn(after)) > 100

    user.press(examples.gallery, "Return")
    viewer = user.page.viewer
    assert (viewer.selected_mark.outcome, viewer.selected_mark.event) == (
        "Identity switch",
        events[1],
    )
    assert pixels_of(Tone.SWITCH, drawn(viewer.player.view)) > 20
    user.press(viewer.canvas, "N", Qt.KeyboardModifier.ShiftModifier)
    assert viewer.selected_mark.event == events[0]


def test_watch_loops_the_seconds_around_the_worst_switch(opened, qtbot):
    user, _ = opened
    event = user.page.examples.gallery.tiles.tile(0).event
    user.page.examples.watch.click()
    viewer, seen = user.page.viewer, []
    viewer.shown.connect(lambda: seen.append(viewer.frame.scene.image))
    qtbot.waitUntil(
        lambda: viewer.player.is_playing and seen[2:] != sorted(seen[2:]), timeout=30_000
    )
    assert {event.image_before, event.image} <= set(viewer.player.range_images)
    assert viewer.selected_mark is None or event.involves(viewer.selected_mark)
    player = viewer.player
    (first, last), player_length = player.view.span, len(player.view.timeline.images)
    if (first, last) != (0, player_length - 1):
        player.pause()
        player.seek(0 if first else player_length - 1)
        user.settle()
        assert (player.view.span, player.loop.isChecked()) == (None, False)


def test_a_clip_keeps_the_highlight_and_has_a_legend(opened, answer_dialogs, tmp_path):
    user, _ = opened
    path = answer_dialogs(tmp_path / "clip.mp4")
    user.click(user.page.examples.clip)
    video, frames = cv2.VideoCapture(str(path)), []
    while (read := video.read())[0]:
        frames.append(read[1][..., ::-1])
    assert len(frames) > 20
    assert all(pixels_of(Tone.MISSED, each[-30:], 40) > 30 for each in frames)
    assert sum(pixels_of(Tone.SWITCH, each[:-92], 30) > 300 for each in frames) >= 10


def test_one_key_visits_every_event_of_a_video(launch, tmp_path):
    files = mot.write_benchmark(tmp_path, mot.NAMES[:1], people=3)
    theirs = reference_scores(*files)["COMBINED_SEQ"]
    user = launch(*files)
    viewer, seen = user.go("Inspect").viewer, []
    viewer.player.seek(0)
    user.settle()
    for _ in range(int(theirs["switches"] + theirs["fragmentations"]) + 1):
        user.press(viewer.canvas, "N")
        seen.append(viewer.selected_mark.event)
    assert len(set(seen)) == len(seen) - 1 and seen[-1] == seen[-2]
    assert viewer.clip.isVisible()


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_dropped_dataset_and_tracker_fill_every_page(launch, tmp_path, split):
    folder, run = mot.write_benchmark(tmp_path, split=split)
    put(run / f"{mot.NAMES[1]}.txt", "\n" + (run / f"{mot.NAMES[1]}.txt").read_text())
    user = launch()
    user.drop(run, folder.parent)
    assert user.window.header.score.text().startswith("HOTA") == (split == "train")
    model = user.go("Check").findChild(FindingLines).model()
    assert [model.index(0, column).data() for column in (0, 1)] == ["1", f"{mot.NAMES[1]}.txt"]
    for page in ("Scores", "Inspect", "Failures"):
        user.go(page)
    gallery = user.page.examples.gallery
    user.press(gallery, "N")
    user.press(gallery, "3")
    assert len(user.page.context.notes.all) == 1
    if split == "train":
        user.go("Compare")
        user.drop(mot.write_benchmark(tmp_path / "b", change=lambda rows: rows[::2])[1])
        assert user.go("Compare").comparison.ranks == [1, 2]
