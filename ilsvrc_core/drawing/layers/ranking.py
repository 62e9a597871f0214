"""A classifier's predicted labels, listed in a corner of the image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.drawing.labels import LABEL_HEIGHT, fixed_label, label_width, one_line
from ilsvrc_core.drawing.palette import INK, SHADE, WHITE, Colour, rgba
from ilsvrc_core.drawing.scene import Layer, Mark
from ilsvrc_core.drawing.shapes import Font, Rect, Shape, TextLine, TextPanel
from ilsvrc_core.drawing.view import View

_FONT = Font(13, is_bold=True)
_LINE_HEIGHT = 21
_MARGIN = 10
_PADDING_X, _PADDING_Y = 12, 6


@dataclass(frozen=True)
class RankingLayer(Layer):
    """Lists the ground-truth label, then the predicted labels by rank, coloured by outcome."""

    gt: Mark | None
    ranked_labels: Sequence[Mark]

    def shapes(self, view: View) -> Iterator[Shape]:
        options, rows = view.options, []
        if self.gt and options.gt:
            rows.append((one_line(f"Ground truth: {self.gt.name}"), WHITE))
        if options.predictions:
            rows += [(one_line(mark.caption), rgba(mark.tone.value)) for mark in self.ranked_labels]
        if options.is_export:
            yield from _stacked_labels(view, rows)
        elif rows and options.labels:
            yield corner_card(view, rows)


def corner_card(view: View, rows: Sequence[tuple[str, Colour]]) -> TextPanel:
    """Return a dark panel at the bottom left of the view, with a line for each (text, colour)."""
    visible = view.transform.visible
    widest = max(view.text_width(text, _FONT) for text, _ in rows)
    width = min(widest + 2 * _PADDING_X, visible.width - 2 * _MARGIN)
    height = len(rows) * _LINE_HEIGHT + 2 * _PADDING_Y
    card = Rect.at(visible.left + _MARGIN, visible.bottom - _MARGIN - height, width, height)
    lines = []
    for row, (text, colour) in enumerate(rows):
        top = card.top + _PADDING_Y + row * _LINE_HEIGHT
        area = Rect(card.left + _PADDING_X, top, card.right - 2, top + _LINE_HEIGHT)
        lines.append(TextLine(area, text, colour))
    return TextPanel(card, SHADE, 8, _FONT, lines)


def _stacked_labels(view: View, rows: Sequence[tuple[str, Colour]]) -> Iterator[TextPanel]:
    """A filled label for each row, at the top right."""
    visible = view.transform.visible
    for row, (text, colour) in enumerate(rows):
        left = max(visible.right - label_width(view, text), visible.left)
        yield fixed_label(view, left, visible.top + 4 + row * (LABEL_HEIGHT + 2), text, colour, INK)
