"""Charts that compare predictions with a valid file or the ground truth, without scoring them."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from app import theme
from app.widgets.basics import Elided, column, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.api import SIDE_EDGES, Floats, Profile, when

_EMPTY_COLOUR = QColor(229, 72, 77, 190)


class BarsChart(QWidget):
    """Bars for the predictions, a line for the reference, and red for images without rows."""

    def __init__(self, name: str) -> None:
        super().__init__(accessibleName=name, minimumHeight=70)
        self.values: Floats = np.zeros(0)
        self.reference: Floats | None = None
        self.empty_shares: Floats | None = None
        self.ticks: Sequence[str] = ()

    def show_values(
        self,
        values: Floats,
        reference: Floats | None,
        ticks: Sequence[str],
        empty_shares: Floats | None = None,
    ) -> None:
        """Show `values` (bins,) as bars, and `reference` as a line on the same scale.

        `ticks` are spread evenly along the x axis. `empty_shares` (bins,) gives the heights of the
        red bars, from 0 to 1.
        """
        self.values, self.reference = values, reference
        self.ticks, self.empty_shares = ticks, empty_shares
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
                if self.empty_shares is not None:
                    painter.fillRect(
                        QRectF(left, plot.top(), width, plot.height() * self.empty_shares[place]),
                        _EMPTY_COLOUR,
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
    """Charts of the open run's rows per image, class frequencies, box sizes and confidences."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._workspace, self._lane = workspace, workspace.jobs.lane()
        self._is_stale = True
        self.key = label("", "quiet", wrap=True)
        names = "Rows per image", "Class frequencies", "Box sizes", "Confidences"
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
        workspace.changed.connect(self._invalidate)

    def _invalidate(self) -> None:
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
        profile, reference = profiles
        mean = float(profile.rows_along.mean())
        line_key = f" Line: {reference.name}." if reference else ""
        self.key.setText(
            f"Bars: {profile.name}.{line_key} Red: the share of images that have no rows."
        )
        reference_mean = reference and float(reference.rows_along.mean())
        titles = (
            f"Rows per image, in list order: {mean:.3g} on average"
            + when(
                reference_mean,
                f". The line averages {reference_mean or 0:.3g} and is scaled to match",
            ),
            "Class frequencies (square root)",
            "Box sizes (√area, pixels)",
            "Confidences",
        )
        for heading, title in zip(self._titles, titles, strict=True):
            heading.setText(title)
        scaled = (
            reference.rows_along * mean / reference_mean if reference and reference_mean else None
        )
        ticks = ["1", f"{profile.image_count // 2:,}", f"{profile.image_count:,}"]
        self.along.show_values(profile.rows_along, scaled, ticks, profile.empty_along)

        order = np.argsort(-(reference or profile).class_shares, kind="stable")
        # Use square roots, since one class may have a quarter of all rows and flatten the rest.
        reference_shares = np.sqrt(reference.class_shares[order]) if reference else None
        self.classes.show_values(
            np.sqrt(profile.class_shares[order]), reference_shares, ["most common", "rarest"]
        )
        self._panes[2].setVisible(profile.sides is not None)
        if profile.sides is not None:
            ticks = [f"{each:.0f}" for each in SIDE_EDGES[::6]]
            self.sides.show_values(profile.sides, reference and reference.sides, ticks)
        self._panes[3].setVisible(profile.confidences is not None)
        if profile.confidences is not None:
            is_alike = reference and np.allclose(
                reference.confidence_range, profile.confidence_range, 0.2
            )
            ticks = [f"{each:.3g}" for each in profile.confidence_range]
            self.confidences.show_values(
                profile.confidences,
                reference.confidences if reference and is_alike else None,
                ticks,
            )
