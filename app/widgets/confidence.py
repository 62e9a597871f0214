"""The confidence cut, which every page shares."""

import math

from PySide6.QtWidgets import QLineEdit, QWidget

from app.widgets.basics import combo, configured, label, refill, row
from app.widgets.inputs import Slider
from app.workspace import Workspace
from ilsvrc_core.analysis.table import THRESHOLD_PATTERN
from ilsvrc_core.support.wording import when

_STEPS = 200


class ConfidenceSlider(QWidget):
    """Sets the workspace's confidence cut. Its left end is no cut at all."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._low, self._high = 0.0, 1.0
        self.slider = Slider("Lowest confidence shown", 0, _STEPS, 0)
        configured(self.slider, singleStep=2, pageStep=10, minimumWidth=60)
        self.value = configured(QLineEdit(), placeholderText="any", fixedWidth=84)
        self.value.setAccessibleName("Lowest confidence, typed")
        self.value.editingFinished.connect(self._take_typed)
        self.iou = combo("IoU of a match", self._choose_iou)
        self.iou.setToolTip("The overlap at which outcomes and causes are counted")
        self.setLayout(row(label("Confidence", "quiet"), (self.slider, 1), self.value, self.iou))
        self.slider.valueChanged.connect(self._slide)
        workspace.confidence_changed.connect(self.refresh)

    def refresh(self) -> None:
        """Follow the cut and the open entry's range; hide if it has no confidences."""
        run, cut = self._workspace.run, self._workspace.min_confidence
        span = run.confidence_range if run else None
        self.setVisible(span is not None)
        ious = run.evaluation.result.ious if run else ()
        self.iou.setVisible(bool(ious))
        if run and ious:
            refill(self.iou, [f"IoU {e:g}" for e in ious], ious.index(run.evaluation.result.iou))
        self._low, self._high = span or (0.0, 1.0)
        # Halves, since the span of two huge confidences may overflow.
        share = (cut / 2 - self._low / 2) / (self._high / 2 - self._low / 2 or 1)
        self.slider.blockSignals(True)
        self.slider.setValue(round(_STEPS * min(max(share, 0), 1)))
        self.slider.blockSignals(False)
        self.value.setText(when(cut > -math.inf, f"{cut:{THRESHOLD_PATTERN}}"))
        self.value.setCursorPosition(0)

    def _take_typed(self) -> None:
        text = self.value.text().strip("≥> ").replace(",", ".")
        # What is shown is rounded, and must not replace the exact cut.
        if self.value.isModified():
            try:
                cut = float(text or "-inf")
            except ValueError:
                cut = math.nan
            if cut < math.inf:
                self._workspace.set_min_confidence(cut)
                self._workspace.said.emit(
                    when(cut > self._high, f"No confidence is above {self._high:.6g}")
                )
            else:
                self._workspace.said.emit("A confidence is a number such as 0.5")
            self.refresh()

    def _choose_iou(self) -> None:
        if evaluation := self._workspace.evaluation:
            self._workspace.change(iou=evaluation.result.ious[self.iou.currentIndex()])

    def _slide(self, step: int) -> None:
        share = step / _STEPS
        cut = float(f"{self._low * (1 - share) + self._high * share:.6g}")
        self._workspace.set_min_confidence(cut if step else -math.inf)
