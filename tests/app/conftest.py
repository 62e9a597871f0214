import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from app.__main__ import open_window, parse_arguments
from app.navigation import PageName


class Driver:
    """Operates the real window as a user would, and waits for its jobs after each action."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.workspace = qtbot, window, window.workspace
        self.settle()

    def settle(self):
        quiet = 0
        while quiet < 2:
            self.qtbot.waitUntil(lambda: self.workspace.jobs.is_idle, timeout=120_000)
            self.qtbot.wait(5)
            quiet = quiet + 1 if self.workspace.jobs.is_idle else 0

    @property
    def page(self):
        return self.window.page(self.window.navigator.place.page)

    @property
    def page_name(self):
        return self.window.navigator.place.page.value

    def go(self, name):
        self.click(self.window.header.pages[PageName(name)])
        return self.page

    def click(self, widget, at=None):
        assert widget.isVisible()
        assert widget.isEnabled()
        at = at.toPoint() if isinstance(at, QPointF) else at
        self.qtbot.mouseClick(
            widget, Qt.MouseButton.LeftButton, pos=at or QPoint(8, widget.height() // 2)
        )
        self.settle()

    def click_cell(self, table, row, column):
        index = table.model().index(row, column)
        table.scrollTo(index)
        self.click(table.viewport(), table.visualRect(index).center())
        return index.data()

    def press(self, widget, key, modifier=Qt.KeyboardModifier.NoModifier):
        # Offscreen, no window manager gives the keys back when a dialog closes.
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)
        widget.setFocus()
        self.qtbot.keyClick(widget, getattr(Qt.Key, f"Key_{key}"), modifier)
        self.settle()

    def choose(self, box, text):
        assert box.findText(text) >= 0
        box.setCurrentIndex(box.findText(text))
        box.activated.emit(box.currentIndex())
        self.settle()

    def trigger(self, menu, text):
        (action,) = [each for each in menu.actions() if text in each.text().replace("&", "")]
        assert action.isVisible()
        action.trigger()
        self.settle()

    @property
    def filters(self):
        """The filter panel, opened if it is closed."""
        if not self.window.filters.isVisible():
            self.click(self.page.selection.toggle)
        return self.window.filters

    def filter_rows(self, title):
        """Return the rows of one group in the filter panel, by their text."""
        (group,) = self.filters.tree.findItems(title, Qt.MatchFlag.MatchExactly)
        group.setExpanded(True)
        return {group.child(at).text(0): group.child(at) for at in range(group.childCount())}

    def filter(self, title, text):
        """Click a row of the filter panel, which is then as open or closed as it was."""
        was_open, panel = self.window.filters.isVisible(), self.filters
        panel.search.setText(f"{title} {text}")
        rows = self.filter_rows(title)
        item = rows.get(text) or next(iter(rows.values()))
        self.click(panel.tree.viewport(), panel.tree.visualItemRect(item).center())
        panel.search.clear()
        if not was_open:
            self.click(self.page.selection.toggle)

    def act(self, action):
        """Choose a menu item."""
        assert action.isVisible()
        action.trigger()
        self.settle()

    @property
    def chips(self):
        return [each.accessibleName().removeprefix("Remove ") for each in self.page.selection.chips]

    def menu(self, title, text):
        # Avoid `QAction.menu`: PySide6 6.8 treats its result as deleted once the action is deleted.
        menus = self.window.menuBar().findChildren(QMenu)
        (menu,) = [each for each in menus if each.title() == f"&{title}"]
        self.trigger(menu, text)

    def drop(self, *paths, onto=None):
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        event_arguments = (
            Qt.DropAction.CopyAction,
            content,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
        try:
            entering = QDragEnterEvent(QPointF(5, 5), *event_arguments)
        except TypeError:  # PySide6 6.8 takes only a QPoint, which later ones deprecate.
            entering = QDragEnterEvent(QPoint(5, 5), *event_arguments)
        QApplication.sendEvent(onto or self.window, entering)
        QApplication.sendEvent(onto or self.window, QDropEvent(QPointF(5, 5), *event_arguments))
        self.settle()


@pytest.fixture
def launch(qtbot):
    windows = []

    def launch(*arguments):
        window = open_window(parse_arguments(list(map(str, arguments))))
        windows.append(window)
        window.activateWindow()
        # A question may have opened over the window.
        qtbot.waitUntil(lambda: window.isActiveWindow() or bool(QApplication.activeModalWidget()))
        return Driver(qtbot, window)

    yield launch
    for window in windows:
        window.close()
        window.deleteLater()
    qtbot.wait(1)
    assert [thread for thread in threading.enumerate() if thread.name == "lane"] == []


@pytest.fixture
def inspect(launch):
    """Like `launch`, but the window opens on the Inspect page."""
    return lambda *arguments: launch(*arguments, "--page", "inspect")


@pytest.fixture
def answer_dialogs(monkeypatch):
    """Return a function that makes every file dialog answer with the given path."""

    def answer(path):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        return path

    return answer
