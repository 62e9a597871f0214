"""Every page counts and draws with the same confidence threshold."""

import pytest
from PySide6.QtCore import Qt

from tests.support import kits

HALF_WAY = 100


def slide(user, step=HALF_WAY):
    slider = user.filters.thresholds.slider
    assert slider.isVisible()
    slider.setValue(step)
    user.settle()


def thumbnail_misses(strip):
    """Return the total of the counts such as "3 missed" in the thumbnails' captions."""
    facts = [
        fact
        for place in range(strip.count)
        for fact in strip.tiles.tile(place).subtitle.rpartition(" · ")[2].split(", ")
    ]
    return sum(int(fact.split()[0]) for fact in facts if fact.endswith("missed"))


def cards(page):
    widgets = (page.metric_values.itemAt(n).widget() for n in range(page.metric_values.count()))
    return {card.accessibleName(): card for card in widgets}


def test_missed_filter_thumbnails_and_images_agree(inspect, demo):
    user = inspect(demo / "ILSVRC", demo / "submissions/det.txt")
    page = user.page
    without_threshold = thumbnail_misses(page.strip)
    slide(user, 150)
    missed = thumbnail_misses(page.strip)
    user.filter("Outcome", "Missed")
    drawn = []
    for _ in range(page.strip.count):
        drawn.append(sum(mark.outcome == "Missed" for mark in page.objects.marks))
        user.press(page.viewer.canvas, "PageDown")
    assert page.summary.text() == f"{missed} objects in {len(drawn)} images"
    assert sum(drawn) == missed > without_threshold
    assert min(drawn) > 0


@pytest.mark.parametrize("task", ["det", "vid", "track"])
def test_scores_failures_and_inspect_count_the_same_misses(launch, kit, write, ilsvrc, task):
    files = kit.root, write(kit.rows(task, 0.6))
    missed = ilsvrc("failures", *files, "--min-confidence", 0.5, "--json")[1]["counts"]["missed"]
    user = launch(*files)
    user.go("Inspect")
    scores, headline = user.go("Scores"), user.window.header.score.text()
    slide(user)
    assert user.window.minimumSizeHint().width() <= 1280
    table = scores.tables[0].shown
    column = [each.title for each in table.columns].index("Missed")
    assert sum(row[column] for row in table.rows) == missed

    title = "Tracks: missed" if task == "track" else "Missed"
    user.click(cards(scores)[f"{title} at ≥ 0.5: {missed}"])
    failures = user.page
    events = "Identity switch", "Fragmentation"
    *false_positives, missed_row = (
        e for e in failures.error_types.table.rows if e[0] not in events
    )
    assert (
        len(failures.examples.items)
        == missed_row[1] + sum(row[3] for row in false_positives)
        == missed
    )
    page = user.go("Inspect")
    assert page.summary.text().startswith(f"{missed} ")
    # A video's thumbnail counts the one frame that it shows.
    assert thumbnail_misses(page.strip) == missed or task == "vid"
    assert user.window.header.score.text() == headline


def test_a_box_that_only_the_threshold_misses_opens_as_missed(launch, tmp_path, write):
    box = 10, 10, 109, 109
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": [(1, *box)]}, 1)
    user = launch(root, write([(1, 1, 0.3, *box)]))
    page = user.go("Failures")
    gallery = page.examples.gallery
    assert gallery.count == 0
    slide(user)
    user.press(gallery, "Home")
    assert (
        "only by a detection of confidence 0.30, which is below the confidence threshold"
        in page.examples.reason.text()
    )
    user.press(gallery, "Return")
    (mark,) = user.page.objects.marks
    assert (mark.outcome, mark.mark_id) == ("Missed", user.page.viewer.look.selected)
    user.filter("Outcome", "Missed")
    assert user.page.summary.text() == "1 object in 1 image"
    slide(user, 0)
    assert (user.page.strip.count, user.go("Failures").examples.gallery.count) == (0, 0)


def test_class_table_keeps_its_order_and_class_as_the_threshold_moves(launch, kit, write):
    user = launch(kit.root, write(kit.rows("det", 0.6)))
    page = user.go("Scores")
    view = page.tables[0]
    view.grid.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    view.select(7)
    user.settle()
    before = [row[:2] for row in view.shown.rows], page.curve_title.text()
    slide(user)
    assert ([row[:2] for row in view.shown.rows], page.curve_title.text()) == before
    assert view.shown.rows[view.grid.currentIndex().row()][0] == 8


def test_predictions_without_ground_truth_follow_the_threshold(launch, kit, write):
    rows = kit.rows("det")
    user = launch(kit.root, write(rows), "--split", "test")
    page = user.go("Failures")
    slide(user)
    assert page.examples.gallery.count == sum(row[2] >= 0.5 for row in rows)
