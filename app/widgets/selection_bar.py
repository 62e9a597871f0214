"""The filter bar that the Scores, Inspect and Failures pages share."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from app.context import Context
from app.widgets.basics import (
    Action,
    button,
    clear,
    combo,
    configured,
    menu_button,
    refill,
    row,
    searchable,
    tooltip,
)
from ilsvrc_core.api import CLASS, EVERYTHING, NONE, OUTCOME, THRESHOLD_PATTERN, Query

_LONGEST_CHIP = 210


def _best_f1(threshold: float) -> str:
    return f"≥ {threshold:.3g} (best F1)"


class SelectionBar(QWidget):
    """A class drop-down, a menu of other filters, and a removable chip for each active filter."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._navigator = context.workspace, context.navigator
        self.classes = searchable(combo("Choose a class", self._choose_class, letters=9))
        self.filters = menu_button("Filter")
        self.chips: list[QPushButton] = []
        self._chip_row = row(spacing=4)
        self._names: Sequence[str] = ()
        self.setLayout(row(self.classes, self.filters, self._chip_row, spacing=6))
        self.filters.menu().aboutToShow.connect(self._fill_menu)
        for signal in (
            self._navigator.moved,
            self._workspace.analysed,
            self._workspace.confidence_changed,
        ):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        outcome_table = self._workspace.outcome_table
        selection = self._navigator.selection
        min_confidence = self._workspace.min_confidence
        if outcome_table is None or not self.isVisible():
            return
        if self._names is not outcome_table.facets[CLASS].values:
            self._names = outcome_table.facets[CLASS].values
            refill(self.classes, self._names, NONE)
            if field := self.classes.lineEdit():
                field.setPlaceholderText(f"{outcome_table.facets[CLASS].title}…")
            self.classes.view().setMinimumWidth(240)
        removals: list[tuple[str, str, Action]] = [
            (
                outcome_table.facets[key].title,
                outcome_table.describe_values(key, codes),
                partial(self._navigator.select, selection.without(key)),
            )
            for key, codes in selection.terms
            if key in outcome_table.facets
        ]
        if min_confidence > -math.inf:
            is_best = min_confidence == self._workspace.opening_confidence
            removals.append(
                (
                    "Confidence",
                    _best_f1(min_confidence)
                    if is_best
                    else f"≥ {min_confidence:{THRESHOLD_PATTERN}}",
                    partial(self._workspace.set_min_confidence, -math.inf),
                )
            )
        clear(self._chip_row)
        self.chips = [self._chip(*each, is_tight=len(removals) > 2) for each in removals]

    def _chip(self, title: str, values: str, remove: Action, *, is_tight: bool) -> QPushButton:
        text = f"{title}: {values}"
        short = values if is_tight else text
        short = self.fontMetrics().elidedText(short, Qt.TextElideMode.ElideRight, _LONGEST_CHIP)
        chip = button(f"{short.replace('&', '&&')}  ×", remove, "chip")
        configured(
            chip, accessibleName=f"Remove {text}", toolTip=tooltip(f"{text}. Click to remove.")
        )
        chip.setMinimumWidth(48)
        self._chip_row.addWidget(chip)
        return chip

    def _choose_class(self) -> None:
        label = self.classes.currentIndex()
        self.classes.setCurrentIndex(NONE)
        if label != NONE:
            # Release the focus, or the review keys would type into the drop-down.
            self.classes.clearFocus()
            self._navigator.select(self._navigator.selection.where(CLASS, label))

    def _fill_menu(self) -> None:
        menu = self.filters.menu()
        outcome_table = self._workspace.outcome_table
        analysis = self._workspace.analysis
        for each in menu.findChildren(QMenu):
            each.deleteLater()
        menu.clear()
        if outcome_table is None:
            return
        selection, outcome = self._navigator.selection, outcome_table.facets[OUTCOME]

        def offer(title: str, choices: Iterable[tuple[str, Query]]) -> None:
            submenu = menu.addMenu(title.replace("&", "&&"))
            for text, wanted in choices:
                submenu.addAction(text.replace("&", "&&"), partial(self._navigator.select, wanted))

        codes = outcome_table.possible_outcomes
        offer("Outcome", ((outcome.values[e], selection.scope.where(OUTCOME, e)) for e in codes))
        if analysis:
            offer(
                "Error type",
                ((e.error_type.title, selection.scope & e.examples) for e in analysis.error_types),
            )
            for key, _, facet, *_ in analysis.slices:
                values = enumerate(facet.values)
                offer(facet.title, ((text, selection.where(key, code)) for code, text in values))
        menu.addSeparator()
        if (best := self._workspace.opening_confidence) > -math.inf:
            restore = partial(self._workspace.set_min_confidence, best)
            menu.addAction(f"Confidence {_best_f1(best)}", restore)
        menu.addAction("Clear all", self._clear)

    def _clear(self) -> None:
        self._workspace.set_min_confidence(-math.inf)
        self._navigator.select(EVERYTHING)
