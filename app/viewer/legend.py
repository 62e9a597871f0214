"""The controls that set how a frame is drawn, and the legend."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QWidget

from app import theme
from app.viewer.qt_shapes import pen_for
from app.widgets.basics import button, check, combo, holding, label, row
from app.widgets.confidence import ConfidenceSlider
from app.widgets.inputs import Slider
from app.widgets.tables import LEFT
from app.workspace import Workspace
from ilsvrc_core.api import OUTCOME, MaskView, OutcomeTable, Stroke, Tone, ViewOptions, rgba

_LEGEND = {
    Tone.CORRECT: "correct",
    Tone.NEARLY: "top-5 only",
    Tone.WRONG: "wrong",
    Tone.MISSED: "missed",
    Tone.SWITCH: "identity switch",
    Tone.FRAGMENT: "fragmentation",
    Tone.IGNORED: "ignored",
    Tone.UNSCORED: "not scored",
}
"""The legend's order, and its words for the colours that the task's outcomes do not name."""


class ViewBar(QWidget):
    """The row of controls above the canvas: one set for boxes, and one for masks."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        emit = self.changed.emit
        self.gt, self.predictions, self.labels = toggles = [
            button(text, emit, checkable=True) for text in ("Ground truth", "Predictions", "Labels")
        ]
        for toggle, key in zip(toggles, "TPL", strict=True):
            toggle.setChecked(True)
            toggle.setToolTip(f"Show or hide the {toggle.text().lower()} ({key})")
        self.confidence = ConfidenceSlider(workspace)
        self.masks = combo("Mask view", emit, [each.value for each in MaskView])
        self.opacity, self.wipe = (
            self._slider(name, start) for name, start in (("Opacity", 60), ("Wipe", 50))
        )
        self.outlines = check("Outlines", emit, checked=True)
        self.names = check("Names", emit, checked=True)
        self._for_wipe = holding(row(label("Wipe", "quiet"), self.wipe))
        self._for_boxes = holding(row(*toggles, (self.confidence, 1000), None, spacing=4))
        self._for_masks = holding(
            row(
                self.masks,
                label("Opacity", "quiet"),
                self.opacity,
                self.outlines,
                self.names,
                self._for_wipe,
            )
        )
        self.confidence.setContentsMargins(8, 0, 0, 0)
        self.setLayout(row(self._for_boxes, self._for_masks))
        self.masks.currentIndexChanged.connect(self._show_wipe)
        self._show_wipe()
        self.show_controls(for_boxes=True, for_masks=False)

    def _slider(self, name: str, start: int) -> QSlider:
        slider = Slider(name, 0, 100, start)
        slider.valueChanged.connect(lambda: self.changed.emit())
        return slider

    @property
    def _mask_view(self) -> MaskView:
        return list(MaskView)[self.masks.currentIndex()]

    def _show_wipe(self) -> None:
        self._for_wipe.setVisible(self._mask_view is MaskView.WIPE)
        for each in (self.outlines, self.names):
            each.setVisible(self._mask_view is not MaskView.WIPE)

    def show_controls(self, *, for_boxes: bool, for_masks: bool) -> None:
        """Show or hide the controls for boxes and the controls for masks."""
        self._for_boxes.setVisible(for_boxes)
        self._for_masks.setVisible(for_masks)

    def applied_to(self, look: ViewOptions) -> ViewOptions:
        """Return a copy of the view options with the controls' current values applied."""
        return replace(
            look,
            gt=self.gt.isChecked(),
            predictions=self.predictions.isChecked(),
            labels=(self.names if self._for_boxes.isHidden() else self.labels).isChecked(),
            masks=self._mask_view,
            opacity=self.opacity.value() / 100,
            outlines=self.outlines.isChecked(),
            wipe=self.wipe.value() / 100,
        )


class Legend(QWidget):
    """A line that explains solid and dashed strokes, and the colours of outcomes."""

    def __init__(self) -> None:
        super().__init__(accessibleName="Legend: ground truth is solid, predictions are dashed")
        self.setFixedHeight(18)
        self.titles: dict[Tone, str] = {}
        self._short_titles: dict[Tone, str] = {}

    def set_tones(self, tones: set[Tone], outcome_table: OutcomeTable | None) -> None:
        """Set the outcome colours to explain, named as in the outcome table where possible."""
        self.titles = legend_titles(tones, outcome_table)
        outcomes = outcome_table.facets[OUTCOME].outcomes if outcome_table is not None else ()
        short = {each.tone: each.short_title for each in outcomes if not each.is_event}
        self._short_titles = {tone: short.get(tone) or e for tone, e in self.titles.items()}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(theme.font(12))
            words = "    ".join(["ground truth", "prediction", *self.titles.values()])
            needed = painter.fontMetrics().horizontalAdvance(words) + 15 * len(self.titles) + 46
            titles = self.titles if needed <= self.width() else self._short_titles
            paint_legend(painter, titles, QColor(theme.colours().quiet))


def legend_titles(tones: set[Tone], outcome_table: OutcomeTable | None) -> dict[Tone, str]:
    """Return the words for some outcome colours, in the legend's order."""
    titles = dict(_LEGEND)
    # A classifier's outcomes describe whole images, not the boxes that the legend explains.
    if outcome_table is not None and not outcome_table.is_of_images:
        outcome = outcome_table.facets[OUTCOME]
        titles.update(zip(outcome.tones, map(str.lower, outcome.values), strict=True))
    return {tone: title for tone, title in titles.items() if tone in tones}


def paint_legend(painter: QPainter, titles: dict[Tone, str], ink: QColor) -> None:
    """Paint the legend as one line, 18 pixels high, from the painter's origin."""
    left = 0
    painter.setFont(theme.font(12))
    for key, text in ((True, "ground truth"), (False, "prediction"), *titles.items()):
        if isinstance(key, Tone):
            painter.fillRect(left, 4, 10, 10, QColor(key.value))
            left += 15
        else:
            painter.setPen(pen_for(Stroke(rgba(ink.name()), is_dashed=not key)))
            painter.drawLine(left, 9, left + 18, 9)
            left += 23
        painter.setPen(ink)
        painter.drawText(left, 0, 200, 18, LEFT, text)
        left += painter.fontMetrics().horizontalAdvance(text) + 12
