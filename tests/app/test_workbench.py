"""Following a question, reviewing by key, and choosing a threshold or a run."""

import csv
import gc
import threading
import time
import weakref

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

from ilsvrc_core import evaluate
from ilsvrc_core.demo import CASES
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.request import Request
from ilsvrc_core.workflows.review import Notebook

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def user(launch, demo):
    return launch(demo / "ILSVRC", demo / "submissions/det.txt", "--page", "failures")


def stored(user):
    return Notebook().notes(user.workspace.evaluation.dataset)


def answer_class(name):
    def type_it():
        if (dialog := QApplication.activeModalWidget()) is None:
            QTimer.singleShot(5, type_it)
            return
        dialog.search.setText(name)
        dialog.search.returnPressed.emit()

    QTimer.singleShot(0, type_it)


def test_chips_hold_across_pages_and_can_be_removed(user):
    user.filter("Error type", "Localization")
    user.filter("Object size", "Medium")
    count, chips = len(user.page.examples.items), user.chips
    assert chips[:2] == ["Error type: Localization", "Object size: Medium"]
    assert user.go("Inspect").summary.text().startswith(f"{count} objects in")
    user.go("Scores")
    assert user.chips == chips
    user.click(user.page.selection.chips[1])
    assert len(user.go("Failures").examples.items) > count


def test_an_example_opens_in_its_queue(user):
    user.filter("Error type", "Localization")
    gallery = user.page.examples.gallery
    gallery.choose(1)
    user.press(gallery, "Return")
    page = user.page
    user.press(page.viewer.canvas, "Right")
    tile = gallery.tiles.tile(2)
    assert page.leave_queue.text().startswith(f"Example 3 of {gallery.count}")
    assert (page.viewer.image, page.viewer.look.selected) == (tile.image, tile.mark_id)
    user.click(user.window.header.back)
    assert gallery.current == 2


def test_tags_go_to_every_selected_tile_and_can_be_undone(user):
    gallery = user.page.examples.gallery
    user.click(gallery.viewport(), gallery.tile_rect(0).center())
    for _ in range(2):
        user.press(gallery, "Right", SHIFT)
    user.press(gallery, "2")
    assert ([each.tag for each in stored(user)], gallery.selected) == (["ambiguous"] * 3, {3})
    user.press(gallery, "3")
    user.press(gallery, "Z", CONTROL)
    assert [each.tag for each in stored(user)] == ["ambiguous"] * 3
    cell = QAccessible.queryAccessibleInterface(gallery).child(0)
    texts = [
        cell.parent().child(e).text(QAccessible.Text.Name)
        for e in range(cell.parent().childCount())
    ]
    assert sum("Ambiguous" in text and "ILSVRC" in text for text in texts) >= 3
    user.press(gallery, "Z", CONTROL)
    assert stored(user) == []


def test_corrections_stand_beside_the_official_score(user, tmp_path, answer_dialogs):
    header, official = user.window.header, user.window.header.score.text()
    user.filter("Error type", "Classification")
    gallery = user.page.examples.gallery
    user.press(gallery, "A", CONTROL)
    user.press(gallery, "A")
    gain = user.workspace.analysis.error_types[1].gain
    assert header.score.text() == official
    assert header.corrected.text().endswith(f"with {gallery.count} corrections")
    assert float(header.corrected.text().split()[0]) > float(official.split()[1]) + gain / 2

    saved = answer_dialogs(tmp_path / "corrections.csv")
    user.menu("Review", "Export corrections")
    rows = list(csv.DictReader(saved.read_text().splitlines()))
    assert [(e["change"], e["old_class"] != e["class"]) for e in rows] == [
        ("change", True)
    ] * gallery.count
    report = answer_dialogs(tmp_path / "report.html")
    user.menu("File", "Export report")
    notes = report.read_text("utf-8").partition("Review notes")[2].partition("</section>")[0]
    assert notes.count("data:image/jpeg") == gallery.count


def test_a_box_is_drawn_and_another_relabelled(user, qtbot):
    page = user.go("Inspect")
    canvas = page.viewer.canvas
    user.press(canvas, "B")
    start, end = (canvas.target.center().toPoint() + QPoint(e, e) for e in (-40, 40))
    qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    qtbot.mouseMove(canvas, end)
    answer_class("fox")
    qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=end)
    user.settle()
    (note,) = stored(user)
    xmin, _, xmax, _ = note.correction.box
    assert (xmin + xmax) / 2 == pytest.approx(page.viewer.frame.size.width() / 2, abs=2)
    lowered = user.window.context.notes.corrected.metrics["map"]
    assert lowered < user.workspace.evaluation.metrics["map"]

    gt = next(e for e in page.objects.marks if e.outcome == "Found" and e.name != "rabbit")
    page.viewer.select(gt.mark_id)
    answer_class("rabbit")
    user.press(canvas, "R")
    assert stored(user)[1].correction.box == gt.box
    assert user.window.context.notes.corrected.metrics["map"] < lowered


def test_suspects_are_a_queue(launch, demo):
    files = [demo / f"submissions/{name}.txt" for name in ("det", "det")]
    user = launch(demo / "ILSVRC", *files, "--page", "failures")
    page = user.page
    page.tabs.setCurrentIndex(page.tabs.count() - 2)
    user.settle()
    assert page.examples.count.text().endswith("suspects")
    page.examples.gallery.choose(0)
    user.press(page.examples.gallery, "Return")
    assert user.page.viewer.selected_mark.outcome in (
        "Classification",
        "Localization",
        "Background",
        "Both",
    )


def test_a_threshold_is_found_typed_and_clicked(user, qtbot):
    page = user.go("Scores")
    page.tabs.setCurrentWidget(page.threshold)
    user.choose(page.threshold.goal, "Precision of")
    sweep = user.workspace.evaluation.thresholds.overall
    assert user.workspace.min_confidence == sweep.for_precision(0.9).confidence
    assert (
        f"Precision {sweep.for_precision(0.9).precision:.1%}" in page.threshold.metric_values.text()
    )
    user.filters.thresholds.value.selectAll()
    qtbot.keyClicks(user.filters.thresholds.value, "0.25")
    user.press(user.filters.thresholds.value, "Return")
    assert (user.workspace.min_confidence, user.chips) == (0.25, ["Confidence: ≥ 0.25"])
    slider = user.filters.thresholds.slider
    user.click(slider, QPoint(slider.width() * 3 // 4, 8))
    assert user.workspace.min_confidence == pytest.approx(0.75, abs=0.04)


def test_the_report_key_works_in_a_search_field(user, tmp_path, answer_dialogs):
    saved = answer_dialogs(tmp_path / "report.html")
    user.press(user.go("Scores").tables[0].search, "E", CONTROL)
    assert saved.exists()


def test_the_grid_takes_the_whole_width(user):
    gallery = user.page.examples.gallery
    user.press(gallery, "G")
    assert gallery.width() > 0.95 * user.window.width()
    small = gallery.tile_rect(0).width()
    user.page.examples.size_slider.setValue(400)
    assert gallery.tile_rect(0).width() > 2 * small


def test_a_folder_of_runs_is_ranked_without_keeping_its_rows(
    launch, kit, write, tmp_path, monkeypatch
):
    for epoch, skill in ((1, 0.3), (2, 0.6), (3, 0.9), (10, 0.9), (11, 0.5)):
        write(kit.rows("det", skill), f"run/epoch_{epoch}.txt")
    (tmp_path / "run/epoch_0.txt").write_bytes(b"\0\1\2")
    read = []

    def watched(*arguments, **options):
        evaluation = evaluate(*arguments, **options)
        read.append(weakref.ref(evaluation.result))
        return evaluation

    monkeypatch.setattr("ilsvrc_core.workflows.open_runs.evaluate", watched)
    user = launch(kit.root)
    user.drop(tmp_path / "run")
    page, table = user.page, user.page.runs.shown
    assert table.cells("entry") == [f"epoch_{e}.txt" for e in (3, 10, 2, 11, 1, 0)]
    assert table.cells("tied") == ["best", "yes", "no", "no", "no", ""]
    assert "epoch_0.txt" in table.cells("verdict")[-1]
    assert page.runs.grid.horizontalScrollBar().maximum() == 0
    user.click(page.plot, QPoint(round(page.plot.x_of(2)), 40))
    assert page.words.text().startswith("epoch_2.txt is worse than epoch_3.txt")
    gc.collect()
    assert sum(each() is not None for each in read) == 3


def test_own_slices_are_filters_and_a_table(launch, demo, tmp_path):
    keys = evaluate(demo / "ILSVRC", demo / "submissions/cls.txt").dataset.images.keys
    table = tmp_path / "light.csv"
    table.write_text(
        "image,light\n"
        + "".join(f"{k},{'<b>night' if n < 7 else 'day'}\n" for n, k in enumerate(keys))
    )
    user = launch(
        demo / "ILSVRC", demo / "submissions/cls.txt", "--slices", table, "--page", "scores"
    )
    page = user.page
    page.tabs.setCurrentWidget(page.slices)
    user.settle()
    assert page.slices.shown.cells("images") == [7, len(keys) - 7]
    user.click_cell(page.slices.grid, 0, 0)
    assert (user.go("Inspect").strip.count, user.chips) == (7, ["light: <b>night"])


def test_a_lost_shard_is_drawn_on_the_check_page(launch, kit, write):
    rows = [row for row in kit.rows("det") if not 100 < row[0] <= 200]
    user = launch(kit.root, write(rows), "--split", "test", "--page", "check")
    chart = user.page.profile.along
    gap = round(150 / len(user.workspace.evaluation.dataset.images) * len(chart.values))
    screenshot = chart.grab().toImage()
    lost, kept = (
        screenshot.pixelColor(
            round((e + 0.5) / len(chart.values) * chart.width()), chart.height() - 22
        )
        for e in (gap, 3)
    )
    assert (lost.red() > lost.blue(), kept.red() > kept.blue()) == (True, False)
    assert "Line: Validation ground truth" in user.page.profile.key.text()


def test_scores_and_inspect_single_out_an_error_type(user):
    user.filter("Error type", "Localization")
    user.filter("Outcome", "False positive")
    count = len(user.page.examples.items)
    cards = user.go("Scores").findChildren(QPushButton)
    assert f"Selected: {count}" in [each.accessibleName() for each in cards]
    page = user.go("Inspect")
    first = page.objects.marks[0]
    assert first.mark_id in page.viewer.canvas.look.highlighted_ids
    assert (first.outcome, first.overlap < first.threshold) == ("Localization", True)


def test_a_selection_does_not_widen_the_window(launch, demo):
    (case,) = (each for each in CASES if each.name == "coco-box")
    user = launch(demo / case.dataset_root, demo / case.prediction_paths[0], "--page", "failures")
    user.filter("Error type", "Localization")
    user.filter("Object size", "Medium")
    user.workspace.set_min_confidence(0.123456)
    user.go("Scores")
    assert user.window.minimumSizeHint().width() <= 1280


def test_suspects_obey_a_slice(user):
    page = user.page
    page.tabs.setCurrentIndex(page.tabs.count() - 2)
    user.settle()
    everything, by_size = len(page.examples.items), []
    for size in ("Small", "Medium", "Large"):
        user.filter("Object size", size)
        by_size.append(len(page.examples.items))
        user.filter("Object size", size)
    assert max(by_size) < everything == sum(by_size)


def test_a_track_stays_selected_from_frame_to_frame(launch, demo):
    (case,) = (each for each in CASES if each.name == "track")
    user = launch(demo / case.dataset_root, demo / case.prediction_paths[0], "--page", "inspect")
    viewer = user.page.viewer
    before = next(each for each in viewer.frame.scene.marks if each.is_gt)
    viewer.select(before.mark_id)
    user.press(viewer.canvas, "Period")
    after = viewer.selected_mark
    assert (after.is_gt, after.track) == (True, before.track)
    assert after.mark_id != before.mark_id


def test_a_smaller_dataset_replaces_one_whose_last_image_is_on_show(user, demo):
    page = user.go("Inspect")
    page.viewer.show_image(last := len(user.workspace.evaluation.dataset.images) - 1)
    user.settle()
    user.workspace.open(Request(demo / "ADEChallengeData2016", (demo / "submissions/parsing.zip",)))
    user.settle()
    assert len(user.workspace.evaluation.dataset.images) <= last
    assert page.viewer.frame.masks is not None


def test_tags_go_to_the_selected_thumbnails_by_key_and_by_button(user):
    page = user.go("Inspect")
    for place, modifier in ((0, Qt.KeyboardModifier.NoModifier), (1, CONTROL), (1, CONTROL)):
        page.strip.choose(place, modifier)
        user.settle()
    first = user.workspace.evaluation.dataset.images.keys[page.strip.tiles.tile(0).image]
    user.press(page.strip, "2")
    assert [each.subject.image for each in stored(user)] == [first]

    page.strip.choose(3)
    page.strip.choose(5, SHIFT)
    user.settle()
    user.click(page.review.tags["model error"])
    assert sum(each.tag == "model error" for each in stored(user)) == 3
    user.menu("Review", "Undo tag or correction")
    assert [each.tag for each in stored(user)] == ["ambiguous"]


def test_a_comparison_that_was_cancelled_starts_again(launch, demo, qtbot, tmp_path, monkeypatch):
    whole, half = demo / "submissions/det.txt", tmp_path / "half.txt"
    half.write_text("".join(whole.read_text().splitlines(keepends=True)[::2]))
    user = launch(demo / "ILSVRC", whole, half)
    page = user.go("Compare")

    def until_cancelled(_):
        while True:
            report("Reading")
            time.sleep(0.01)

    with monkeypatch.context() as patch:
        patch.setattr(user.workspace.runs, "evaluation", until_cancelled)
        page.first.setCurrentIndex(1)
        page.second.setCurrentIndex(0)
        page.second.activated.emit(0)
        qtbot.waitUntil(lambda: page.difference is not None)
        user.workspace.jobs.cancel()
        user.settle()
    assert page.words.text().startswith("Cancelled")
    assert user.go("Compare").gallery.count > 0


def test_long_work_goes_on_while_the_gui_thread_is_away(user):
    is_done = threading.Event()

    def work():
        for _ in range(20):
            report("Counting")
            time.sleep(0.005)
        is_done.set()

    user.workspace.jobs.lane(shows_progress=True).submit(work, lambda _: None)
    assert is_done.wait(30)
    user.settle()


def test_a_file_that_is_dropped_again_is_counted_at_the_usual_iou(launch):
    user = launch("--demo", "--task", "coco-box", "--iou", "0.75")
    assert user.workspace.evaluation.result.iou == 0.75
    user.drop(user.workspace.evaluation.path)
    assert user.workspace.evaluation.result.iou == 0.5


def test_help_lists_the_keys(user):
    user.menu("Help", "Keyboard shortcuts")
    dialog = QApplication.activeModalWidget()
    assert "Play or pause" in [each.text() for each in dialog.findChildren(QLabel)]
    dialog.close()
