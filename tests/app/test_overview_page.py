"""The window opens on the overview, at the best F1, and each insight opens its own examples."""

import math
import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from app.__main__ import open_window, parse_arguments
from app.demo import demo_request
from app.navigation import PageName
from ilsvrc_core.api import CASES, Evaluation, Insights, report
from tests.app.conftest import Driver
from tests.benchmarks.insights.planting import make_world


@pytest.fixture
def files(demo):
    return demo / "ILSVRC", demo / "submissions/det.txt"


def shown_cards(page):
    return [card for card in page.cards if card.isVisible()]


def test_a_valid_file_opens_on_the_headline_and_its_insights(launch, files):
    user = launch(*files)
    page = user.page
    assert user.page_name == "Overview"
    assert f"{page.metric_title.text()} {page.headline.text()}" == user.window.header.score.text()
    low, _, high = page.interval.text().removeprefix("95% interval ").partition(",")[0].split()
    assert float(low) < float(page.headline.text()) < float(high)
    titles = [each.title for each in user.workspace.evaluation.insights]
    assert [card.title.text() for card in shown_cards(page)] == titles != []


def test_the_other_pages_keep_their_keys(launch, files):
    user = launch(*files)
    names = "Start", "Check", "Scores", "Inspect", "Failures", "Compare", "Overview"
    for number, name in enumerate(names, 1):
        user.press(user.window, number, Qt.KeyboardModifier.ControlModifier)
        assert user.page_name == name


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_insight_opens_as_many_examples_as_it_says(launch, case):
    user = launch()
    user.workspace.open(demo_request(case))
    user.settle()
    page = user.go("Overview")
    assert user.window.header.sizeHint().width() <= 1280
    assert page.area.horizontalScrollBar().maximum() == 0
    for card in shown_cards(page):
        user.click(card)
        assert user.page_name == "Failures"
        assert card.examples.text().startswith(f"{len(user.page.examples.items):,} example")
        assert set(user.page.examples.items) == set(card.insight.examples().items)
        user.go("Overview")


def test_enter_opens_an_insight_whatever_was_chosen_before(launch, files):
    user = launch(*files)
    failures = user.go("Failures")
    user.click(failures.selection.chips[0])
    user.filter("Outcome", "True positive")
    failures.tabs.setCurrentIndex(failures.tabs.indexOf(failures.notes) - 1)
    card = user.go("Overview").cards[0]
    user.press(card.examples, "Return")
    assert failures.examples.isVisible()
    assert user.workspace.min_confidence == card.insight.min_confidence
    assert set(failures.examples.items) == set(card.insight.examples().items)


def test_a_thumbnail_opens_its_example_with_the_others_as_the_queue(launch, files):
    user = launch(*files)
    row = user.page.rows[0]
    images = [each.tile.image for each in row.buttons if each.tile]
    assert len(set(images)) == len(images) > 1
    user.click(row.buttons[1])
    assert user.page_name == "Inspect"
    assert user.page.viewer.image == images[1]
    assert user.page.viewer.look.selected == row.buttons[1].tile.mark_id
    assert user.page.leave_queue.text().startswith(
        f"Example {row.places[1] + 1} of {len(row.tiles)}"
    )


def test_insights_do_not_wait_for_measurements_which_can_be_cancelled(qtbot, tmp_path, monkeypatch):
    world = make_world(tmp_path, "coco")
    files = world.dataset, world.predictions()
    may_finish, measure = threading.Event(), Evaluation.measure_images

    def measure_slowly(evaluation):
        while not may_finish.wait(0.01):
            report("Measuring images")
        return measure(evaluation)

    monkeypatch.setattr(Evaluation, "measure_images", measure_slowly)
    window = open_window(parse_arguments(list(map(str, files))))
    qtbot.addWidget(window)
    qtbot.waitUntil(
        lambda: window.workspace.jobs.progress == ("Measuring images", None), timeout=60_000
    )
    page = window.page(window.navigator.place.page)
    assert shown_cards(page)
    assert page.status.text().startswith("Measuring")
    window.workspace.jobs.cancel()
    user = Driver(qtbot, window)
    assert shown_cards(page)
    assert "not measured" in page.status.text()

    may_finish.set()
    user.go("Overview")
    assert page.status.text() == ""
    user.go("Failures")
    user.filter("Brightness", user.workspace.outcome_table.facets["brightness"].values[0])
    # The new analysis starts without measurements, which must not break the selection.
    user.workspace.change(iou=0.75)
    user.settle()
    assert user.page.examples.count.text()


def test_a_cancelled_search_starts_again(launch, files):
    user = launch(*files, "--page", "scores")
    user.window.header.pages[PageName.OVERVIEW].click()
    user.workspace.jobs.cancel()
    user.settle()
    assert "cancelled" in user.page.status.text()
    assert not shown_cards(user.page)
    assert shown_cards(user.go("Overview"))


def test_without_insights_the_page_says_so(launch, files, monkeypatch):
    monkeypatch.setattr(Evaluation, "find_insights", lambda _: Insights(lead="Nothing stands out."))
    page = launch(*files).page
    assert (page.lead.text(), shown_cards(page)) == ("Nothing stands out.", [])


def test_class_names_stay_plain_text(launch, files, monkeypatch):
    find = Evaluation.find_insights
    monkeypatch.setattr(
        Evaluation, "find_insights", lambda run: Insights([replace(find(run)[0], title="<b>&")])
    )
    page = launch(*files).page
    assert page.cards[0].title.text() == "<b>&"
    assert {each.textFormat() for each in page.findChildren(QLabel)} == {Qt.TextFormat.PlainText}


def test_without_image_files_or_ground_truth(launch, kit, write):
    user = launch(kit.root, write(kit.rows("det", 0.6)))
    assert user.page.status.text().startswith("No image files were found")
    user = launch(kit.root, write(kit.rows("det", 0.6)), "--split", "test", "--page", "overview")
    assert user.page.headline.text() == "No score"
    assert user.page.lead.text().startswith("Insights need ground truth.")
    user.click(user.page.inspect)
    assert user.page_name == "Inspect"


def test_the_best_f1_is_a_chip_that_can_be_removed_and_restored(launch, files):
    user = launch(*files, "--page", "failures")
    page, score = user.page, user.window.header.score.text()
    best = user.workspace.evaluation.thresholds.overall.best_f1().confidence
    chip, count = f"Confidence: ≥ {best:.3g} (best F1)", page.examples.count.text()
    assert user.chips == [chip]
    assert f"confidence ≥ {best:.3g}" in page.gain.text()
    user.click(page.selection.chips[0])
    assert (user.chips, "≥" in page.gain.text()) == ([], False)
    assert page.examples.count.text() != count
    assert user.window.header.score.text() == score
    user.click(user.filters.thresholds.best)
    assert (user.chips, page.examples.count.text()) == ([chip], count)


@pytest.mark.parametrize("chosen", [None, -math.inf, 0.25])
def test_only_a_chosen_threshold_survives_another_iou(launch, files, demo, chosen):
    user = launch(*files, demo / "submissions/det-baseline.txt")
    workspace, first = user.workspace, user.workspace.min_confidence
    if chosen is not None:
        workspace.set_min_confidence(chosen)
    workspace.change(iou=0.9)
    user.settle()
    assert workspace.evaluation.opening_confidence != first
    assert workspace.min_confidence == (chosen or workspace.evaluation.opening_confidence)
    user.choose(user.window.header.runs, "det-baseline.txt")
    assert workspace.min_confidence == workspace.evaluation.opening_confidence


def test_compare_explains_the_change_from_the_first_run(launch, files, demo):
    user = launch(files[0], demo / "submissions/det-baseline.txt", files[1], "--page", "compare")
    page = user.page
    assert page.first.currentText() == "det-baseline.txt"
    assert page.lead.text().startswith("mAP rose by")
    card = shown_cards(page)[-1]
    user.click(card)
    outcome_table, items = card.insight.examples()
    assert sorted(page.gallery.tiles.images) == sorted(outcome_table.image[items])
    assert card.examples.text() == f"{len(items)} examples  ›"
    runs = user.workspace.runs
    for title, canvas, path in zip(page.pair.titles, page.pair.canvases, runs.paths, strict=True):
        assert f"≥ {runs.evaluation(path).opening_confidence:.3g}" in title.text()
        assert canvas.frame.scene.image == page.gallery.tiles.images[0]
