"""The one panel that narrows what Scores, Inspect and Failures show."""

import re
from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QFrame, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem

from app import theme
from app.context import Context
from app.navigation import PageName
from app.widgets.basics import button, column, configured, label, row, shortcut, tooltip
from app.widgets.confidence import ThresholdControls
from app.widgets.tables import RIGHT
from ilsvrc_core.api import (
    EVERYTHING,
    Choice,
    ChoiceGroup,
    Query,
    Result,
    filter_choices,
)

_WIDTH, _ROOM_IN_A_ROW = 246, 142
_MILLISECONDS_AFTER_SLIDER = 120
_USUALLY_LISTED, _MOST_LISTED = 7, 300
"""Longer groups end with a row that lists more. The search finds the rest."""


class FilterPanel(QFrame):
    """The confidence and IoU thresholds, and every facet's values with their counts."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        configured(self, objectName="filter", fixedWidth=_WIDTH, visible=False)
        self._workspace, self._navigator = workspace, navigator = (
            context.workspace,
            context.navigator,
        )
        self._lane = workspace.jobs.lane()
        self._counted: object = None
        self._groups: Sequence[ChoiceGroup] = ()
        self._choices: dict[tuple[int, int], Choice] = {}
        """The choice in each row of the tree, by the row of its group and its own row."""
        self._lengthened: set[str] = set()
        self._is_expanded: dict[str, bool] = {}

        self.thresholds = ThresholdControls(workspace)
        self.search = configured(QLineEdit(), placeholderText="Find a class or slice")
        configured(self.search, clearButtonEnabled=True, accessibleName="Find a class or slice")
        self.search.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.unit = label("", "quiet")
        self.clear = button("Clear", lambda: navigator.select(EVERYTHING), "row")
        self.tree = configured(QTreeWidget(), accessibleName="Filters", objectName="filters")
        configured(self.tree, columnCount=2, headerHidden=True, indentation=12, wordWrap=True)
        self.tree.setExpandsOnDoubleClick(False)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.setLayout(
            column(
                self.thresholds,
                self.search,
                row(self.unit, None, self.clear),
                (self.tree, 1),
                spacing=6,
                margin=10,
            )
        )
        self.tree.itemClicked.connect(self._activate)
        shortcut(self.tree, "Space Return Enter", self._activate_by_key)
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._choose_first_found)
        workspace.changed.connect(self._forget)
        for signal in (navigator.moved, workspace.analysed):
            signal.connect(self._count)
        # Counting at a threshold analyses the errors anew, which is too slow for a slider's steps.
        after_slider = QTimer(self, singleShot=True, interval=_MILLISECONDS_AFTER_SLIDER)
        after_slider.timeout.connect(self._count)
        workspace.confidence_changed.connect(after_slider.start)

    def showEvent(self, event: QShowEvent) -> None:
        self._count()

    def _forget(self) -> None:
        self._lane.cancel()
        self._counted, self._groups = None, ()
        self._fill()
        self._count()

    def _count(self) -> None:
        workspace, selection = self._workspace, self._navigator.selection
        result, analysis, threshold = workspace.result, workspace.analysis, workspace.min_confidence
        if result is None or not self.isVisible():
            return
        only_failures = self._navigator.place.page is PageName.FAILURES and bool(result.metrics)
        if (wanted := (selection, threshold, only_failures, analysis)) == self._counted:
            return
        self._counted = wanted
        self.clear.setVisible(bool(selection.terms))

        def work() -> list[ChoiceGroup]:
            above = analysis and analysis.above(threshold)
            table = (above or result.above(threshold)).outcome_table
            if not table.can_select(selection):
                return []
            return filter_choices(
                table, above, selection, result.selected if only_failures else _all
            )

        def show(groups: list[ChoiceGroup]) -> None:
            self._groups = groups
            self.unit.setText(_what_is_counted(result, selection, only_failures))
            self._fill()

        self._lane.submit(work, show)

    def _fill(self) -> None:
        tree = self.tree
        current, scrolled = _path_of(tree.currentItem()), tree.verticalScrollBar().value()
        tree.clear()
        self._choices = {}
        for group in self._groups:
            if found := self._found_in(group):
                self._add_group(group, found, current)
        tree.doItemsLayout()
        tree.verticalScrollBar().setValue(scrolled)

    def _found_in(self, group: ChoiceGroup) -> list[Choice]:
        """Return the choices that have a word with the typed start, an exact match first."""
        typed = self.search.text().strip().casefold()
        starts_word = re.compile(rf"(?<![^\W_]){re.escape(typed)}").search
        found = (e for e in group.choices if starts_word(f"{group.title} {e.title}".casefold()))
        return sorted(found, key=lambda each: each.title.casefold() != typed)

    def _add_group(self, group: ChoiceGroup, found: list[Choice], current: tuple[str, ...]) -> None:
        place, heading = self.tree.topLevelItemCount(), QTreeWidgetItem(self.tree, [group.title])
        heading.setFont(0, theme.font(bold=True))
        most = _MOST_LISTED if group.title in self._lengthened else _USUALLY_LISTED
        most += len(found) == most + 1
        selection = self._navigator.selection
        listed = [each for at, each in enumerate(found) if at < most or each.is_in(selection)]
        metrics, wraps = self.tree.fontMetrics(), Qt.TextFlag.TextWordWrap
        most_counted = max(each.amount for counted in self._groups for each in counted.choices)
        width = _ROOM_IN_A_ROW - metrics.horizontalAdvance(f"{most_counted:,}")
        room = QRect(0, 0, width, metrics.height())
        for at, choice in enumerate(listed):
            item = QTreeWidgetItem(heading, [choice.title, f"{choice.amount:,}"])
            # The whole row toggles, so the box must not do so by itself.
            item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
            item.setCheckState(0, Qt.CheckState(2 * choice.is_in(selection)))
            item.setToolTip(0, tooltip(choice.title))
            item.setTextAlignment(1, RIGHT)
            # A tree wraps its texts, but does not make their rows higher.
            if (needed := metrics.boundingRect(room, wraps, choice.title).height()) > room.height():
                item.setSizeHint(0, QSize(room.width(), needed + 6))
            item.setForeground(1, QColor(theme.colours().quiet))
            self._choices[place, at] = choice
        if rest := len(found) - len(listed):
            more = QTreeWidgetItem(heading, [f"{rest:,} more…"])
            more.setForeground(0, QColor(theme.colours().link))
        is_needed = bool(self.search.text()) or any(each.is_in(selection) for each in listed)
        heading.setExpanded(is_needed or self._is_expanded.get(group.title, not group.is_minor))
        for each in (heading, *map(heading.child, range(heading.childCount()))):
            if each and _path_of(each) == current:
                self.tree.setCurrentItem(each)

    def _activate(self, item: QTreeWidgetItem) -> None:
        if (heading := item.parent()) is None:
            self._is_expanded[item.text(0)] = not item.isExpanded()
            item.setExpanded(not item.isExpanded())
            return
        place = self.tree.indexOfTopLevelItem(heading), heading.indexOfChild(item)
        if choice := self._choices.get(place):
            self._navigator.select(choice.toggled(self._navigator.selection))
        elif heading.text(0) in self._lengthened:
            self.search.setFocus()
        else:
            self._lengthened.add(heading.text(0))
            self._fill()

    def _activate_by_key(self) -> None:
        if item := self.tree.currentItem():
            self._activate(item)
            # A page takes the focus when its selection changes.
            self.tree.setFocus()

    def _choose_first_found(self) -> None:
        typed = self.search.text().strip().casefold()
        # "car" must find car before carrot.
        found = sorted(self._choices.values(), key=lambda each: each.title.casefold() != typed)
        if typed and found:
            self.search.clear()
            self.search.clearFocus()
            if not found[0].is_in(selection := self._navigator.selection):
                self._navigator.select(found[0].toggled(selection))


def _all(selection: Query) -> Query:
    return selection


def _what_is_counted(result: Result, selection: Query, only_failures: bool) -> str:
    unit = result.outcome_table.unit
    if only_failures and selection == selection.scope:
        return "Counts of wrong pixels" if unit == "pixel" else "Counts of failures"
    return f"Counts of {unit}s"


def _path_of(item: QTreeWidgetItem | None) -> tuple[str, ...]:
    return (*_path_of(item.parent()), item.text(0)) if item else ()
