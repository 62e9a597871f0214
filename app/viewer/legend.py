"""The legend of the strokes and colours on a frame."""

from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from app import theme
from app.viewer.qt_shapes import pen_for
from app.widgets.tables import LEFT
from ilsvrc_core.api import OUTCOME, OutcomeTable, Stroke, Tone, rgba, when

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
        short |= {Tone.SWITCH: "switch", Tone.FRAGMENT: "fragment"}
        self._short_titles = {tone: short.get(tone) or e for tone, e in self.titles.items()}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setFont(theme.font(12))
            measure = painter.fontMetrics().horizontalAdvance
            strokes = measure("ground truth prediction") + 70

            def width(titles: dict[Tone, str]) -> int:
                return sum(measure(each) + 27 for each in titles.values())

            fits = width(self.titles) + strokes <= self.width()
            titles = self.titles if fits else self._short_titles
            with_strokes = width(titles) + strokes <= self.width()
            paint_legend(painter, titles, QColor(theme.colours().quiet), with_strokes=with_strokes)


def legend_titles(tones: set[Tone], outcome_table: OutcomeTable | None) -> dict[Tone, str]:
    """Return the words for some outcome colours, in the legend's order."""
    titles = dict(_LEGEND)
    # A classifier's outcomes describe whole images, not the boxes that the legend explains.
    if outcome_table is not None and not outcome_table.is_of_images:
        outcome = outcome_table.facets[OUTCOME]
        titles.update(zip(outcome.tones, map(str.lower, outcome.values), strict=True))
    return {tone: title for tone, title in titles.items() if tone in tones}


def paint_legend(
    painter: QPainter, titles: dict[Tone, str], ink: QColor, *, with_strokes: bool = True
) -> None:
    """Paint the legend as one line, 18 pixels high, from the painter's origin."""
    left = 0
    painter.setFont(theme.font(12))
    strokes = when(with_strokes, [(True, "ground truth"), (False, "prediction")])
    for key, text in (*strokes, *titles.items()):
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
