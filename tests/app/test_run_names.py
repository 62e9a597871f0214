"""Runs whose files share a name are told apart throughout the window."""

from PySide6.QtWidgets import QPushButton

NAMES = ["run1/out/pred.txt", "run2/out/pred.txt"]


def items(box):
    return [box.itemText(place) for place in range(box.count())]


def test_runs_with_the_same_file_name_show_their_folders(launch, kit, write, qtbot):
    files = [
        write(kit.rows("det", skill), name) for skill, name in zip((0.4, 0.9), NAMES, strict=True)
    ]
    user = launch(kit.root, *files)
    page = user.go("Compare")
    assert items(user.window.header.runs) == items(page.first) == NAMES
    assert page.words.text().startswith(f"{NAMES[1]} is better than {NAMES[0]}")
    assert user.window.windowTitle().startswith(NAMES[0])
    write(kit.rows("det")[1:], NAMES[1])
    qtbot.waitUntil(user.window.banner.isVisible, timeout=30_000)
    assert user.window.banner.message.text().startswith(f"{NAMES[1]} has changed")


def test_a_file_that_is_given_twice_is_numbered(launch, kit, write):
    path = write(kit.rows("det"), "pred.txt")
    page = launch(kit.root, path, path).go("Compare")
    assert [title.text() for title in page.pair.titles] == ["A: pred.txt (1)", "B: pred.txt (2)"]


def test_recent_files_with_the_same_name_show_their_folders(launch, kit, write):
    first, second = (write(kit.rows("det"), name) for name in NAMES)
    user = launch(kit.root, first)
    user.drop(second)
    titles = {each.text().split("  ·")[0] for each in user.go("Start").findChildren(QPushButton)}
    assert titles >= set(NAMES)
