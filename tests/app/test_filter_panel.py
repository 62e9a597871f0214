"""One panel filters Scores, Inspect and Failures, and its counts are those of the examples."""

import pytest

from ilsvrc_core.analysis.result import FEWEST_TELLING


@pytest.fixture
def user(launch, demo):
    return launch(demo / "ILSVRC", demo / "submissions/det-baseline.txt", "--page", "failures")


@pytest.mark.parametrize("group", ["Outcome", "Error type", "Class", "Object size"])
def test_each_count_is_that_of_the_examples_it_opens(user, group):
    counts = {title: row.text(1) for title, row in user.filter_rows(group).items() if row.text(1)}
    assert len(counts) > 1
    for title, count in counts.items():
        user.filter(group, title)
        assert len(user.page.examples.items) == int(count) > 0
        user.filter(group, title)
        assert not user.window.navigator.selection.terms


def test_two_classes_add_up_and_hold_on_every_page(user, ilsvrc, demo):
    (first, one), (second, other), *_ = user.filter_rows("Class").items()
    expected = int(one.text(1)) + int(other.text(1))
    user.filter("Class", first)
    user.filter("Class", second)
    assert len(user.page.examples.items) == expected
    for name in ("Scores", "Inspect"):
        user.go(name)
        checked = {k for k, row in user.filter_rows("Class").items() if row.checkState(0).value}
        assert checked == {first, second}
    user.click(user.filters.clear)
    assert not user.window.navigator.selection.terms


def test_two_error_types_add_up(user):
    (first, one), (second, other), *_ = user.filter_rows("Error type").items()
    expected = int(one.text(1)) + int(other.text(1))
    user.filter("Error type", first)
    user.filter("Error type", second)
    assert len(user.page.examples.items) == expected


def test_the_search_does_not_match_inside_a_word(user, qtbot):
    qtbot.keyClicks(user.filters.search, "ization")
    user.press(user.filters.search, "Return")
    assert not user.window.navigator.selection.terms


def test_the_keyboard_finds_and_chooses_a_class(user, qtbot):
    qtbot.keyClicks(user.filters.search, "BALLO")
    user.press(user.filters.search, "Return")
    assert user.chips[0] == "Class: balloon"
    tree = user.filters.tree
    tree.setCurrentItem(user.filter_rows("Class")["balloon"])
    user.press(tree, "Space")
    assert not user.window.navigator.selection.terms and tree.hasFocus()


def test_scores_opens_on_all_classes_and_counts_their_objects(user):
    page = user.go("Scores")
    assert page.curve_title.text().endswith("all classes") and len(page.curve.curve.recall) > 50
    table = page.tables[0].shown
    gt_counts = user.workspace.evaluation.result.ranked.positives
    assert table.cells("size") == [gt_counts[each - 1] for each in table.cells("id")]


def test_classes_with_few_objects_come_last(launch, data):
    root = data / "coco/tiny-val2017"
    page = launch(root, root / "detr-resnet-50-bbox.json", "--page", "scores").page
    has_few = [each < FEWEST_TELLING for each in page.tables[0].shown.cells("size")]
    assert has_few == sorted(has_few) and not has_few[0] and has_few[-1]


def test_the_matrix_has_the_commonest_confusion_and_the_background(user):
    page = user.page
    assert 0 not in page.error_types.table.cells("amount")
    page.tabs.setCurrentIndex(2)
    user.settle()
    names, pair = (
        [*user.workspace.result.dataset.classes.names, "background"],
        page.pairs.shown.rows[0],
    )
    gt, predicted = map(names.index, pair[:2])
    assert names[page.matrix.classes[-1]] == "background"
    cell = page.matrix.cell_rect(gt, predicted)
    assert cell.height() > 20
    user.click(page.matrix, cell.center())
    assert len(page.examples.items) == pair[2]


def test_review_controls_appear_with_a_review_key_and_undo_goes_back(user):
    examples, gallery = user.page.examples, user.page.examples.gallery
    assert not examples.review.isVisible()
    gallery.choose(2)
    user.press(gallery, "1")
    user.press(gallery, "2")
    assert (examples.review.isVisible(), gallery.current) == (True, 4)
    for current in (3, 2):
        user.click(examples.review.undo)
        assert (gallery.current, gallery.selected) == (current, {current})
    assert not user.page.context.notes.all
