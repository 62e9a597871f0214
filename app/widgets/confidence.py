"""The controls for the confidence and IoU thresholds, which all pages share."""

import math

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from app.widgets.basics import button, column, configured, holding, label, row
from app.widgets.inputs import Slider
from app.workspace import Workspace
from ilsvrc_core.api import DEFAULT_IOU, THRESHOLD_PATTERN, when

_STEPS = 200
_ABOUT_IOU = "Decides which detections count as true positives here. It changes no metric."


class ThresholdControls(QWidget):
    """Sets the workspace's thresholds. The slider's left end means no confidence threshold."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._low, self._high = 0.0, 1.0
        self.slider = Slider("Confidence threshold", 0, _STEPS, 0)
        configured(self.slider, singleStep=2, pageStep=10, minimumWidth=60)
        self.value = configured(QLineEdit(), placeholderText="any", fixedWidth=84)
        self.value.setAccessibleName("Confidence threshold value")
        self.value.editingFinished.connect(self._apply_typed)
        self.best = button(
            "Best F1", lambda: workspace.set_min_confidence(workspace.opening_confidence), "row"
        )
        self.iou = configured(QDoubleSpinBox(), decimals=3, minimum=0.001, maximum=1.0)
        configured(self.iou, singleStep=0.05, keyboardTracking=False, fixedWidth=84)
        configured(self.iou, accessibleName="IoU threshold", toolTip=_ABOUT_IOU)
        self.iou.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        heading = row(label("Confidence", "heading"), None, self.best, self.value, spacing=2)
        self._for_confidence = holding(column(heading, self.slider, spacing=2))
        self._for_iou = holding(row(label("IoU for a match", "heading"), None, self.iou))
        self.setLayout(column(self._for_confidence, self._for_iou, spacing=4))
        self.slider.valueChanged.connect(self._slide)
        self.iou.valueChanged.connect(
            lambda iou: workspace.change(iou=None if iou == DEFAULT_IOU else iou)
        )
        workspace.confidence_changed.connect(self.refresh)
        workspace.changed.connect(self.refresh)
        self.refresh()

    def step(self, direction: int) -> None:
        """Raise (1) or lower (-1) the confidence threshold a little, if there are confidences."""
        if self._for_confidence.isVisibleTo(self):
            self.slider.setValue(self.slider.value() + direction * self.slider.pageStep())

    def refresh(self) -> None:
        """Show the current thresholds, and hide those that the run does not have."""
        run, threshold = self._workspace.run, self._workspace.min_confidence
        span, best = run.confidence_range if run else None, self._workspace.opening_confidence
        self._for_confidence.setVisible(span is not None)
        self._for_iou.setVisible(bool(run and run.protocols))
        self.best.setVisible(best not in (threshold, -math.inf))
        self._low, self._high = span or (0.0, 1.0)
        # Halve the values, since the difference of two huge confidences may overflow.
        share = (threshold / 2 - self._low / 2) / (self._high / 2 - self._low / 2 or 1)
        with QSignalBlocker(self.slider), QSignalBlocker(self.iou):
            self.slider.setValue(round(_STEPS * min(max(share, 0), 1)))
            self.iou.setValue(run.evaluation.result.iou if run and run.protocols else DEFAULT_IOU)
        self.value.setText(when(threshold > -math.inf, f"{threshold:{THRESHOLD_PATTERN}}"))
        self.value.setCursorPosition(0)

    def _apply_typed(self) -> None:
        text = self.value.text().strip("≥> ").replace(",", ".")
        # The displayed value is rounded, so it must not replace the exact threshold unless edited.
        if self.value.isModified():
            try:
                threshold = float(text or "-inf")
            except ValueError:
                threshold = math.nan
            if threshold < math.inf:
                self._workspace.set_min_confidence(threshold)
                self._workspace.said.emit(
                    when(
                        threshold > self._high,
                        f"No prediction has a confidence above {self._high:.6g}",
                    )
                )
            else:
                self._workspace.said.emit("Enter the confidence threshold as a number, such as 0.5")
            self.refresh()

    def _slide(self, step: int) -> None:
        share = step / _STEPS
        threshold = float(f"{self._low * (1 - share) + self._high * share:.6g}")
        self._workspace.set_min_confidence(threshold if step else -math.inf)
