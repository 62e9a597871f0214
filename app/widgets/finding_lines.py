"""The lines of a file that a finding refers to, read as they scroll into view."""

from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from app import theme
from app.jobs import Lane
from app.widgets.basics import Action
from app.widgets.tables import LEFT, Grid, Index, Role, TableModel
from ilsvrc_core.api import NONE, Evaluation, Finding, InspectorError

_PAGE = 100
_TEXT = 1


class _LineModel(TableModel):
    def __init__(self, lane: Lane) -> None:
        super().__init__()
        self.lane = lane
        self.shown: tuple[Evaluation, Finding] | None = None
        self.texts: dict[int, str] = {}
        self.arrived: Action = lambda: None

    def image(self, row: int) -> int:
        images = self.shown[1].images if self.shown else ()
        return int(images[row]) if 0 <= row < len(images) else NONE

    def cell(self, row: int, column: int, role: int) -> Any:
        if self.shown is None or role not in (Role.DisplayRole, Role.UserRole):
            return None
        evaluation, finding = self.shown
        if role == Role.UserRole:
            return self._span(row) if column == _TEXT else None
        if column == _TEXT:
            return finding.files[row] if finding.files else self._text(row)
        if column == 0:
            return f"{finding.lines[row] if len(finding.lines) else row + 1:,}"
        return "" if self.image(row) == NONE else evaluation.dataset.images.title(self.image(row))

    def _text(self, row: int) -> str:
        assert self.shown is not None
        reader, lines = self.shown[0].parsed.origin.lines, self.shown[1].lines
        if reader and lines[row] not in self.texts and self.lane.progress is None:
            page = lines[max(row - _PAGE // 2, 0) : row + _PAGE].tolist()

            def keep(texts: dict[int, str]) -> None:
                self.texts = dict.fromkeys(page, "") | texts
                self.arrived()

            def failed(error: InspectorError) -> None:
                keep(dict.fromkeys(page, str(error)))

            self.lane.submit(lambda: reader.read(page), keep, failed)
        return self.texts.get(int(lines[row]), "").replace("\t", " ")

    def _span(self, row: int) -> list[int] | None:
        assert self.shown is not None
        parsed, finding = self.shown[0].parsed, self.shown[1]
        if not len(finding.columns) or parsed.origin.lines is None:
            return None
        spans = parsed.origin.lines.dialect.spans(self._text(row))
        column = int(finding.columns[row])
        first = parsed.fields[column] if column < len(parsed.fields) else len(spans)
        marked = spans[first : first + finding.column_span]
        return [marked[0][0], marked[-1][1]] if marked else None


class _Marker(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = ""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        colours = theme.colours()
        text = index.data() or ""
        area = QRectF(option.rect).adjusted(8, 0, -4, 0)
        start, end = index.data(Role.UserRole) or (len(text), len(text))
        measure = painter.fontMetrics().horizontalAdvance
        painter.save()
        painter.setClipRect(area.adjusted(-4, 0, 0, 0))
        # Shift a long line to the left until its invalid field is visible.
        area.setLeft(area.left() - max(measure(text[:end]) + 8 - area.width(), 0) * (start < end))
        for part, is_bad in ((text[:start], False), (text[start:end], True), (text[end:], False)):
            if is_bad and part:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colours.error_soft))
                painter.drawRoundedRect(
                    QRectF(area.left() - 2, area.top() + 3, measure(part) + 4, area.height() - 6),
                    4,
                    4,
                )
            painter.setPen(QColor(colours.error if is_bad else colours.text))
            painter.drawText(area, LEFT, part)
            area.setLeft(area.left() + measure(part))
        painter.restore()


class FindingLines(Grid):
    """A table of one finding's lines or files, with the invalid field highlighted."""

    def __init__(self, lane: Lane) -> None:
        model = _LineModel(lane)
        super().__init__("Lines of the finding", model)
        self._model = model
        self.setItemDelegateForColumn(_TEXT, _Marker(self))
        model.arrived = self.viewport().update

    @property
    def current_image(self) -> int:
        """The dataset index of the selected row's image, or NONE."""
        return self._model.image(self.currentIndex().row())

    @property
    def current_line(self) -> int:
        """The selected row's 1-based line number, or 0 if the finding has no lines."""
        lines = self._model.shown[1].lines if self._model.shown else ()
        return int(lines[self.currentIndex().row()]) if len(lines) else 0

    def show_finding(self, shown: tuple[Evaluation, Finding] | None) -> None:
        """List the lines or files of an evaluation's finding. None empties the table."""
        self._model.lane.cancel()
        self._model.shown, self._model.texts = shown, {}
        files, lines, images = (
            (shown[1].files, shown[1].lines, shown[1].images) if shown else ((), (), ())
        )
        place = shown[1].place_noun if shown else ""
        titles = [
            place.capitalize() if len(lines) else "",
            "Name" if files else "As written",
            "Image",
        ]
        self._model.reshape(titles, [True, False, False], len(files) or len(lines))
        self.setColumnHidden(2, not len(images))
        title = shown[0].dataset.images.title(-1) if shown else ""
        self.set_widths(84, 0, self.fontMetrics().horizontalAdvance(title) + 44)
        self.setCurrentIndex(self._model.index(0, _TEXT))
