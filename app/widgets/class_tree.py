"""The WordNet hierarchy of the classes, with the number of failures under each node."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from app import theme
from app.widgets.basics import configured
from app.widgets.tables import RIGHT
from ilsvrc_core.api import CLASS, OUTCOME, Analysis, Query, format_value, ratio

_LEVELS_OPEN = 4
_NODE = Qt.ItemDataRole.UserRole
_NAME, _IMAGES, _FAILURES, _SHARE = range(4)
_NUMBERS = _IMAGES, _FAILURES, _SHARE


class ClassTree(QTreeWidget):
    """WordNet nodes with their image and failure counts. `linked` emits a clicked cell's query."""

    linked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        configured(self, accessibleName="WordNet tree", uniformRowHeights=True, indentation=16)
        self.setHeaderLabels(["WordNet", "Images", "Failures", "Share"])
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        for column in _NUMBERS:
            self.setColumnWidth(column, 72)
            self.headerItem().setTextAlignment(column, RIGHT)
        self._analysis: Analysis | None = None
        self._failures = Query()
        self.itemExpanded.connect(self._add_children)
        self.itemClicked.connect(self._open)
        self.itemActivated.connect(self._open)

    def set_analysis(self, analysis: Analysis | None, failures: Query) -> None:
        """Show an analysis's class hierarchy, if any. `failures` selects the failing outcomes."""
        before, self._analysis, self._failures = self._analysis, analysis, failures
        # A click on a node does not change the counts, and must not collapse the tree.
        if analysis and before and np.array_equal(analysis.outcome_counts, before.outcome_counts):
            return
        self.clear()
        if analysis and analysis.hierarchy:
            self._add(self.invisibleRootItem(), analysis.hierarchy.roots)
            # The top levels of WordNet are abstract, so expand the branch with the most failures.
            item = self.topLevelItem(0)
            for _ in range(_LEVELS_OPEN):
                if item:
                    item.setExpanded(True)
                    item = item.child(0)

    def _add(self, parent: QTreeWidgetItem, nodes: list[int]) -> None:
        if self._analysis is None or (hierarchy := self._analysis.hierarchy) is None:
            return
        counts, failing = self._analysis.outcome_counts, list(self._failures.codes(OUTCOME))
        rows = []
        for node in nodes:
            # Skip nodes that have a single child, since they add no information.
            while len(hierarchy.children[node]) == 1 and node >= hierarchy.class_count:
                node = hierarchy.children[node][0]
            below = counts[list(hierarchy.members[node])]
            rows.append((below[:, failing].sum(), below.sum(), node))
        for failures, total, node in sorted(rows, reverse=True):
            share = format_value(float(ratio(failures, total)), ".1%")
            item = QTreeWidgetItem(
                parent, [hierarchy.names[node], f"{total:,}", f"{failures:,}", share]
            )
            item.setData(_NAME, _NODE, node)
            for column in _NUMBERS:
                item.setTextAlignment(column, RIGHT)
                colour = theme.colours().quiet if column == _SHARE else theme.colours().link
                item.setForeground(column, QColor(colour))
            if hierarchy.children[node]:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)

    def _add_children(self, item: QTreeWidgetItem) -> None:
        if self._analysis and self._analysis.hierarchy and not item.childCount():
            self._add(item, self._analysis.hierarchy.children[item.data(_NAME, _NODE)])

    def _open(self, item: QTreeWidgetItem, column: int) -> None:
        if self._analysis and self._analysis.hierarchy:
            members = sorted(self._analysis.hierarchy.members[item.data(_NAME, _NODE)])
            every_outcome = Query().where(OUTCOME, self._analysis.outcome_table.possible_outcomes)
            wanted = every_outcome if column == _IMAGES else self._failures
            self.linked.emit(wanted.where(CLASS, members))
