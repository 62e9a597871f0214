"""The control for the confidence threshold, which all pages share."""

import math

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QLineEdit, QWidget

from app.widgets.basics import button, configured, label, row
from app.widgets.inputs import Slider
from app.widgets.scoring_dialog import ask_scoring_options
from app.workspace import Workspace
from ilsvrc_core.api import THRESHOLD_PATTERN, when

_STEPS = 200


class ConfidenceSlider(QWidget):
    """Sets the workspace's confidence threshold. The slider's left end means no threshold."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._low, self._high = 0.0, 1.0
        self.slider = Slider("Confidence threshold", 0, _STEPS, 0)
        configured(self.slider, singleStep=2, pageStep=10, minimumWidth=60)
        self.value = configured(QLineEdit(), placeholderText="any", fixedWidth=84)
        self.value.setAccessibleName("Confidence threshold value")
        self.value.editingFinished.connect(self._apply_typed)
        self.iou = button("", lambda: ask_scoring_options(self.window(), workspace))
        self.iou.setAccessibleName("Scoring options")
        self.iou.setToolTip("Choose the IoU threshold, the protocol and the limit on detections")
        self.setLayout(row(label("Confidence", "quiet"), (self.slider, 1), self.value, self.iou))
        self.slider.valueChanged.connect(self._slide)
        workspace.confidence_changed.connect(self.refresh)

    def refresh(self) -> None:
        """Show the current threshold and the run's confidence range, or hide if it has none."""
        run, threshold = self._workspace.run, self._workspace.min_confidence
        span = run.confidence_range if run else None
        self.setVisible(span is not None)
        self.iou.setVisible(bool(run and run.protocols))
        self.iou.setText(f"IoU {run.evaluation.result.iou:g}…" if run else "")
        self._low, self._high = span or (0.0, 1.0)
        # Halve the values, since the difference of two huge confidences may overflow.
        share = (threshold / 2 - self._low / 2) / (self._high / 2 - self._low / 2 or 1)
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(_STEPS * min(max(share, 0), 1)))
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
