"""The controls that set how a frame is drawn."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSlider, QWidget

from app.widgets.basics import add_control, add_toggle, combo, holding, label, menu_button, row
from app.widgets.inputs import Slider
from ilsvrc_core.api import MaskView, ViewOptions, when


class ViewBar(QWidget):
    """A menu of what to draw and, for masks, the choice of view."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.show_menu = menu_button("Show")
        menu = self.show_menu.menu()
        self.gt, self.predictions, self.labels, self.outlines = (
            add_toggle(menu, text, self._announce, checked=True)
            for text in ("Ground truth\tT", "Predictions\tP", "Labels\tL", "Outlines")
        )
        self.masks = combo("Mask view", self._announce, [each.value for each in MaskView])
        self.opacity, self.wipe = self._slider("Opacity", 60), self._slider("Wipe", 50)
        self._for_masks: list[QAction] = [self.outlines, add_control(menu, "Opacity", self.opacity)]
        self._for_wipe = holding(row(label("Wipe", "quiet"), self.wipe))
        self.setLayout(row(self._for_wipe, self.masks, self.show_menu, spacing=6))
        self.show_controls(for_boxes=True, for_masks=False, has_predictions=True)

    def _slider(self, name: str, start: int) -> QSlider:
        slider = Slider(name, 0, 100, start)
        slider.valueChanged.connect(self._announce)
        return slider

    @property
    def _mask_view(self) -> MaskView:
        return list(MaskView)[self.masks.currentIndex()]

    def _announce(self) -> None:
        self._follow_state()
        self.changed.emit()

    def _follow_state(self) -> None:
        self._for_wipe.setVisible(self._mask_view is MaskView.WIPE and not self.masks.isHidden())
        # A key may have hidden something, and the closed menu would not show it.
        toggles = self.gt, self.predictions, self.labels
        hidden = sum(each.isVisible() and not each.isChecked() for each in toggles)
        self.show_menu.setText("Show" + when(hidden, f" ({hidden} off)"))

    def show_controls(self, *, for_boxes: bool, for_masks: bool, has_predictions: bool) -> None:
        """Show only the controls that apply to a frame."""
        self.gt.setVisible(for_boxes and has_predictions)
        self.predictions.setVisible(for_boxes and has_predictions)
        self.masks.setVisible(for_masks and has_predictions)
        for each in self._for_masks:
            each.setVisible(for_masks)
        self._follow_state()

    def applied_to(self, look: ViewOptions) -> ViewOptions:
        """Return a copy of the view options with the controls' current values applied."""
        return replace(
            look,
            gt=self.gt.isChecked() or not self.gt.isVisible(),
            predictions=self.predictions.isChecked() or not self.predictions.isVisible(),
            labels=self.labels.isChecked(),
            masks=MaskView.MARKED if self.masks.isHidden() else self._mask_view,
            opacity=self.opacity.value() / 100,
            outlines=self.outlines.isChecked(),
            wipe=self.wipe.value() / 100,
        )
