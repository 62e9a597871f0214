"""A dialog for choosing one class from a long list."""

from functools import partial

from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QWidget

from app.widgets.basics import button, column, configured, row, shortcut
from ilsvrc_core.api import NONE, Classes, when


class ClassDialog(QDialog):
    """A search field above the list of classes. Enter chooses the highlighted class."""

    def __init__(self, parent: QWidget, title: str, classes: Classes, first: int) -> None:
        super().__init__(parent)
        configured(self, windowTitle=title, minimumWidth=360)
        self._names = [name.replace("_", " ").casefold() for name in classes.names]
        self._texts = [
            name + when(key != name, f"  ({key})")
            for name, key in zip(classes.names, classes.keys, strict=True)
        ]
        self.labels: list[int] = []
        self.search = configured(
            QLineEdit(), placeholderText="Type part of a name", accessibleName=title
        )
        self.list = configured(QListWidget(), accessibleName="Classes", uniformItemSizes=True)
        buttons = row(None, button("Cancel", self.reject), button("Choose", self.accept, "primary"))
        self.setLayout(column(self.search, self.list, buttons, margin=14))
        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self.accept)
        self.list.itemActivated.connect(self.accept)
        for key, step in (("Up", -1), ("Down", 1)):
            shortcut(self.search, key, partial(self._step, step))
        self._filter("")
        self.list.setCurrentRow(first)

    def _step(self, by: int) -> None:
        self.list.setCurrentRow(min(max(self.list.currentRow() + by, 0), len(self.labels) - 1))

    def _filter(self, typed: str) -> None:
        typed = typed.strip().replace("_", " ").casefold()
        fitting = (
            at for at, text in enumerate(self._texts) if typed in text.replace("_", " ").casefold()
        )
        self.labels = sorted(
            fitting,
            key=lambda at: (self._names[at] != typed, not self._names[at].startswith(typed)),
        )
        self.list.clear()
        self.list.addItems([self._texts[each] for each in self.labels])
        self.list.setCurrentRow(0)


def ask_class(parent: QWidget, title: str, classes: Classes, first: int) -> int:
    """Ask for a class, with class `first` highlighted. Return its index, or NONE if cancelled."""
    dialog = ClassDialog(parent, title, classes, first)
    # In the middle of the window it would cover the image that is being labelled.
    dialog.adjustSize()
    dialog.move(parent.mapToGlobal(parent.rect().bottomRight()) - dialog.rect().bottomRight())
    is_chosen = dialog.exec() and dialog.list.currentRow() >= 0
    label = dialog.labels[dialog.list.currentRow()] if is_chosen else NONE
    dialog.deleteLater()
    return label
