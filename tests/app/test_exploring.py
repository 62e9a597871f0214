"""From a number to exactly the examples that it counts."""

import pytest
from PySide6.QtWidgets import QApplication


@pytest.fixture
def user(launch, kit, write):
    return launch(
        kit.root, write(kit.rows("det", 0.6), "a.txt"), write(kit.rows("det", 0.9, 1), "b.txt")
    )


def column_of(view, title):
    return [column.title for column in view.shown.columns].index(title)


def test_three_clicks_from_a_class_to_an_object_and_back(user, qtbot):
    view = user.go("Scores").tables[0]
    view.grid.sortByColumn(
        column_of(view, "False positives"),
        view.grid.horizontalHeader().sortIndicatorOrder().DescendingOrder,
    )
    name, count = (
        view.shown.rows[0][1],
        int(user.click_cell(view.grid, 0, column_of(view, "False positives"))),
    )
    page = user.page
    assert (user.page_name, page.examples.gallery.count, user.chips) == (
        "Failures",
        count,
        [f"Class: {name}", "Outcome: False positive"],
    )

    place = max(
        range(len(page.error_types.table.rows) - 1),
        key=lambda row: page.error_types.table.rows[row][1],
    )
    error_type, error_count = page.error_types.table.rows[place][:2]
    user.click(
        page.error_types,
        page.error_types.row_rect(place).topLeft() + page.error_types.row_rect(0).center() / 4,
    )
    assert page.examples.gallery.count == error_count > 0
    user.click(page.examples.gallery.viewport(), page.examples.gallery.tile_rect(0).center())
    reason = page.examples.reason.text().splitlines()[1]
    user.press(page.examples.gallery, "Return")
    (mark,) = [
        each for each in user.page.objects.marks if each.mark_id == user.page.viewer.look.selected
    ]
    assert (mark.name, mark.outcome, mark.reason) == (name, error_type, reason)

    for expected in (error_count, count):
        user.click(user.window.header.back)
        assert page.examples.gallery.count == expected
    user.click(user.window.header.forward)
    assert page.examples.gallery.count == error_count


def test_a_class_row_shows_its_curve_and_holds_on_the_next_pages(user, kit):
    page = user.go("Scores")
    page.tables[0].search.setText("BB27")
    assert user.click_cell(page.tables[0].grid, 0, 1) == "thing bb27"
    assert (user.page_name, page.curve_title.text().partition(": ")[2]) == ("Scores", "thing bb27")
    user.go("Failures")
    assert user.chips == ["Class: thing bb27"]
    user.go("Inspect")
    assert user.chips == ["Class: thing bb27"]
    assert "thing bb27" in [mark.name for mark in user.page.objects.marks]


def test_metric_cards_matrix_pairs_and_slices_agree_with_the_gallery(user):
    card = user.go("Scores").metric_values.itemAt(4).widget()
    user.click(card)
    page, gallery = user.page, user.page.examples.gallery
    assert card.accessibleName() == f"Missed: {len(page.examples.items)}"
    user.click(page.selection.chips[0])
    page.tabs.setCurrentIndex(2)
    user.settle()
    assert int(user.click_cell(page.pairs.grid, 0, 2)) == gallery.count
    confusion = user.workspace.analysis.confusion
    label = max(page.matrix.classes[:-1], key=lambda each: confusion[each, -1])
    user.click(page.matrix, page.matrix.cell_rect(label, 60).center())
    assert gallery.count == confusion[label, 60] > 0
    page.tabs.setCurrentIndex(3)
    user.settle()
    view = page.slices[0]
    assert sum(view.shown.cells("selected")) == gallery.count
    row = max(range(3), key=view.shown.cells("selected").__getitem__)
    assert int(user.click_cell(view.grid, row, column_of(view, "Selected"))) == gallery.count > 0


def test_gallery_order_and_export(user, tmp_path, answer_dialogs):
    examples = user.go("Failures").examples
    user.trigger(examples.more.menu(), "Most confident first")
    confidences = user.workspace.analysis.outcome_table.measures["confidence"][
        examples.items[:50]
    ].tolist()
    assert confidences == sorted(confidences, reverse=True)
    answer_dialogs(tmp_path / "examples.csv")
    user.trigger(examples.export, "CSV")
    assert len((tmp_path / "examples.csv").read_text().splitlines()) == len(examples.items) + 1


def test_wordnet_tree(launch, demo):
    user = launch(demo / "ILSVRC", demo / "submissions/cls-baseline.txt")
    page = user.go("Failures")
    page.tabs.setCurrentWidget(page.tree)
    user.settle()

    def confusions():
        return sum(row[1] for row in page.error_types.table.rows if row[0].endswith(" confusion"))

    assert confusions() == 27
    index = page.tree.indexFromItem(page.tree.topLevelItem(0).child(0), 2)
    user.click(page.tree.viewport(), page.tree.visualRect(index).center())
    assert int(index.data()) == page.examples.gallery.count > 0
    assert 0 < confusions() <= page.examples.gallery.count < 27


def test_curve_follows_the_confidence_slider(user):
    page = user.go("Scores")
    assert user.filters.isVisible()
    page.tables[0].select(int(user.workspace.evaluation.result.ranked.positives.argmax()))
    user.settle()
    everything = page.curve.operating_point[0]
    user.filters.thresholds.slider.setValue(100)
    assert 0 < page.curve.operating_point[0] < everything
    user.click(page.curve, page.curve.point(0.1, 0.5))
    assert user.filters.thresholds.slider.value() > 100


def test_other_metrics_and_copying_a_table(user):
    page = user.go("Scores")
    page.tabs.setCurrentWidget(page.unofficial_metrics)
    user.settle()
    assert "not official" in page.unofficial_metrics.title.text()
    user.trigger(page.unofficial_metrics.export.menu(), "Copy as LaTeX")
    assert "COCO AP50 & 0." in QApplication.clipboard().text()


def test_compare(user, tmp_path, answer_dialogs):
    page = user.go("Compare")
    assert page.first.currentText() == "a.txt"
    user.choose(page.first, "b.txt")
    assert "a.txt is worse than b.txt, and the difference is significant" in page.words.text()
    user.choose(page.first, "a.txt")
    user.choose(page.second, "b.txt")
    assert "b.txt is better than a.txt, and the difference is significant" in page.words.text()
    for toggle, outcomes in zip(
        page.changes.values(), (["Missed", "Found"], ["Found", "Missed"]), strict=True
    ):
        user.click(toggle)
        assert toggle.text().endswith(f" {page.gallery.count}")
        assert [caption.text().partition(".")[0] for caption in page.pair.captions] == outcomes
    first, second = page.pair.canvases
    user.press(first, "Plus")
    assert second.viewport.zoom > 1
    page.tabs.setCurrentWidget(page.classes)
    assert (
        int(user.click_cell(page.classes.grid, 0, column_of(page.classes, "Fixed")))
        == page.gallery.count
    )
    answer_dialogs(tmp_path / "report.html")
    user.menu("File", "Export report")
    assert "Comparison" in (tmp_path / "report.html").read_text("utf-8")
    user.act(page.remove)
    assert page.invitation.isVisible()
