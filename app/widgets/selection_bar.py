"""The button that opens the filter panel, and a removable chip for each filter that applies."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from app import theme
from app.context import Context
from app.panels import Panel
from app.widgets.basics import Action, button, clear, configured, native_keys, row, tooltip
from ilsvrc_core.api import THRESHOLD_PATTERN, when

_LONGEST_CHIP = 230


class SelectionBar(QWidget):
    """Shows the selection that Scores, Inspect and Failures share, even if the panel is closed."""

    def __init__(self, context: Context, most_chips: int = 3) -> None:
        super().__init__()
        self._most_chips = most_chips
        self._workspace, self._navigator = context.workspace, context.navigator
        self._panels = context.panels
        self.toggle = context.panels.switch(Panel.FILTER, button("Filter"))
        self.toggle.setIcon(theme.icon("filter"))
        self.toggle.setToolTip(native_keys("Choose classes, errors and thresholds (Ctrl+L)"))
        self.chips: list[QPushButton] = []
        self._chip_row = row(spacing=4)
        self.setLayout(row(self.toggle, self._chip_row, spacing=6))
        for signal in (
            self._navigator.moved,
            self._workspace.analysed,
            self._workspace.confidence_changed,
            self._panels.changed,
        ):
            signal.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        outcome_table, selection = self._workspace.outcome_table, self._navigator.selection
        if outcome_table is None or not self.isVisible():
            return
        removals: list[tuple[str, str, Action]] = [
            (
                outcome_table.facets[key].title,
                outcome_table.describe_values(key, codes),
                partial(self._navigator.select, selection.without(key)),
            )
            for key, codes in selection.terms
            if key in outcome_table.facets
        ]
        if (threshold := self._workspace.min_confidence) > -math.inf:
            is_best = threshold == self._workspace.opening_confidence
            value = f"{threshold:.3g} (best F1)" if is_best else f"{threshold:{THRESHOLD_PATTERN}}"
            remove = partial(self._workspace.set_min_confidence, -math.inf)
            removals.append(("Confidence", f"≥ {value}", remove))
        clear(self._chip_row)
        # An open panel shows the selection itself, and leaves less room.
        most = self._most_chips - 2 * self._panels.is_open(Panel.FILTER)
        values = [each[1] for each in removals]
        # "Missed" is an outcome, and an error type too.
        self.chips = [
            self._chip(*each, is_tight=len(values) > 1 == values.count(each[1]))
            for each in removals
        ]
        for chip in self.chips[:-most]:
            chip.hide()
        self.toggle.setText(f"Filter{when(len(removals) > most, f' ({len(removals)})')}")

    def _chip(self, title: str, values: str, remove: Action, *, is_tight: bool) -> QPushButton:
        text = f"{title}: {values}"
        # A number means nothing without its facet.
        short = values if is_tight and not values[:1].isdigit() else text
        short = self.fontMetrics().elidedText(short, Qt.TextElideMode.ElideRight, _LONGEST_CHIP)
        chip = button(f"{short.replace('&', '&&')}  ×", remove, "chip")
        configured(
            chip, accessibleName=f"Remove {text}", toolTip=tooltip(f"{text}. Click to remove.")
        )
        chip.setMinimumWidth(48)
        self._chip_row.addWidget(chip)
        return chip
