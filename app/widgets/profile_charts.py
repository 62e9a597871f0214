"""A file's rows beside a sound file's, or the truth's: what can be seen without any score."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from app import theme
from app.widgets.basics import Elided, column, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.analysis.profile import SIDE_EDGES, Profile
from ilsvrc_core.support.arrays import Floats
from ilsvrc_core.support.wording import when

_LACKING = QColor(229, 72, 77, 190)


class BarsChart(QWidget):
    """Bars for the file, a line for what it is set beside, and red where images lack rows."""

    def __init__(self, name: str) -> None:
        super().__init__(accessibleName=name, minimumHeight=70)
        self.values: Floats = np.zeros(0)
        self.reference: Floats | None = None
        self.lacking: Floats | None = None
        self.ticks: Sequence[str] = ()

    def show_values(
        self,
        values: Floats,
        reference: Floats | None,
        ticks: Sequence[str],
        lacking: Floats | None = None,
    ) -> None:
        """`ticks` are spread from end to end, and `lacking` is in shares of the height."""
        self.values, self.reference, self.ticks, self.lacking = values, reference, ticks, lacking
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, plot = theme.colours(), QRectF(self.rect()).adjusted(1, 2, -1, -18)
        reference = np.zeros(0) if self.reference is None else self.reference
        top = max(self.values.max(initial=0), reference.max(initial=0)) or 1
        width = plot.width() / max(len(self.values), 1)
        with QPainter(self) as painter:
            for place, value in enumerate(self.values.tolist()):
                left, height = plot.left() + place * width, plot.height() * value / top
                gap = 1 if width > 6 else 0
                painter.fillRect(
                    QRectF(left, plot.bottom() - height, width - gap, height),
                    QColor(colours.accent),
                )
                if self.lacking is not None:
                    painter.fillRect(
                        QRectF(left, plot.top(), width, plot.height() * self.lacking[place]),
                        _LACKING,
                    )
            painter.setPen(QColor(colours.strong_border))
            painter.drawLine(plot.bottomLeft(), plot.bottomRight())
            painter.setFont(theme.font(11))
            painter.setPen(QColor(colours.quiet))
            for place, text in enumerate(self.ticks):
                room = plot.width() - painter.fontMetrics().horizontalAdvance(text)
                painter.drawText(
                    QPointF(plot.left() + room * place / (len(self.ticks) - 1), self.height() - 4),
                    text,
                )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.text), 1.4))
            step = plot.width() / max(len(reference), 1)
            painter.drawPolyline(
                [
                    QPointF(
                        plot.left() + (place + 0.5) * step,
                        plot.bottom() - plot.height() * value / top,
                    )
                    for place, value in enumerate(reference.tolist())
                ]
            )


class ProfileCharts(QFrame):
    """Rows along the list, class shares, box sizes and confidences of the open entry."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._workspace, self._lane = workspace, workspace.jobs.lane()
        self._is_stale = True
        self.key = label("", "quiet", wrap=True)
        names = "Rows along the list", "Class shares", "Box sizes", "Confidences"
        self.along, self.classes, self.sides, self.confidences = charts = list(
            map(BarsChart, names)
        )
        self._titles = [Elided("heading") for _ in names]
        self._panes = [
            holding(column(title, (e, 1), spacing=2))
            for title, e in zip(self._titles, charts, strict=True)
        ]
        lower = row(*((each, 1) for each in self._panes[1:]), spacing=16)
        self.setLayout(column((self._panes[0], 1), (lower, 1), self.key, margin=14))
        workspace.changed.connect(self._forget)

    def _forget(self) -> None:
        self._lane.cancel()
        self._is_stale = True
        self._show(None)
        if self.isVisible():
            self._load()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        if self._is_stale and (evaluation := self._workspace.evaluation):
            self._is_stale = False
            self._lane.submit(lambda: evaluation.profiles, self._show)

    def _show(self, profiles: tuple[Profile, Profile | None] | None) -> None:
        for pane in self._panes:
            pane.setVisible(profiles is not None)
        self.key.clear()
        if profiles is None:
            return
        own, other = profiles
        mean, beside = float(own.rows_along.mean()), when(other, f" Line: {other and other.name}.")
        self.key.setText(f"Bars: {own.name}.{beside} Red: the share of images without any row.")
        theirs = other and float(other.rows_along.mean())
        titles = (
            f"Rows per image along the list: {mean:.3g} on average"
            + when(theirs, f". The line has {theirs or 0:.3g}, and is scaled to match"),
            "Class shares, by square root",
            "Box sides, in pixels",
            "Confidences",
        )
        for heading, title in zip(self._titles, titles, strict=True):
            heading.setText(title)
        scaled = other.rows_along * mean / theirs if other and theirs else None
        ticks = ["1", f"{own.image_count // 2:,}", f"{own.image_count:,}"]
        self.along.show_values(own.rows_along, scaled, ticks, own.empty_along)

        order = np.argsort(-(other or own).class_shares, kind="stable")
        # One class may hold a quarter of all rows, and would flatten the rest.
        other_shares = np.sqrt(other.class_shares[order]) if other else None
        self.classes.show_values(
            np.sqrt(own.class_shares[order]), other_shares, ["commonest", "rarest"]
        )
        self._panes[2].setVisible(own.sides is not None)
        if own.sides is not None:
            ticks = [f"{each:.0f}" for each in SIDE_EDGES[::6]]
            self.sides.show_values(own.sides, other and other.sides, ticks)
        self._panes[3].setVisible(own.confidences is not None)
        if own.confidences is not None:
            is_alike = other and np.allclose(other.confidence_range, own.confidence_range, 0.2)
            ticks = [f"{each:.3g}" for each in own.confidence_range]
            self.confidences.show_values(
                own.confidences, other.confidences if other and is_alike else None, ticks
            )
