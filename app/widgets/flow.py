"""A layout that fills a row from the left, and then starts another."""

from PySide6.QtCore import QRect, QSize
from PySide6.QtWidgets import QLayout, QLayoutItem


class Flow(QLayout):
    """Gives each widget its preferred width, and the height of the tallest."""

    def __init__(self, spacing: int) -> None:
        super().__init__()
        self.setSpacing(spacing)
        self.setContentsMargins(0, 0, 0, 0)
        self._items: list[QLayoutItem] = []

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)
        self.invalidate()

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((each.bottom() + 1 for each in self._places(width)), default=0)

    def sizeHint(self) -> QSize:
        return QSize(0, max((each.sizeHint().height() for each in self._items), default=0))

    def setGeometry(self, area: QRect) -> None:
        super().setGeometry(area)
        for item, place in zip(self._items, self._places(area.width()), strict=True):
            item.setGeometry(place.translated(area.topLeft()))

    def _places(self, width: int) -> list[QRect]:
        height, left, top, places = self.sizeHint().height(), 0, 0, []
        for item in self._items:
            wanted = item.sizeHint().width()
            if left and left + wanted > width:
                left, top = 0, top + height + self.spacing()
            places.append(QRect(left, top, wanted, height))
            left += 0 if item.isEmpty() else wanted + self.spacing()
        return places
