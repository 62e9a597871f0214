"""The panel that reports a problem with an image, such as a missing file."""

from collections.abc import Sequence
from typing import NamedTuple

from ilsvrc_core.drawing.labels import one_line
from ilsvrc_core.drawing.palette import INK, SHADE, WHITE, Colour, Tone, rgba
from ilsvrc_core.drawing.shapes import Font, Rect, TextLine, TextPanel
from ilsvrc_core.drawing.view import View

_FONT = Font(12)
_LINE_HEIGHT = 15
_MARGIN = 8
_PADDING_X, _PADDING_Y = 6, 3


class Notice(NamedTuple):
    """A short message to draw over an image, and its text colour on screen."""

    text: str
    colour: Colour = WHITE


def notice_panel(view: View, notice: Notice, taken: Sequence[Rect]) -> TextPanel:
    """Wrap a notice to the view's width, and place it at the top, below any `taken` area there."""
    visible = view.transform.visible
    texts = _wrap(view, notice.text, visible.width - 2 * (_MARGIN + _PADDING_X))
    widths = [view.text_width(text, _FONT) for text in texts]
    width, height = max(widths) + 2 * _PADDING_X, len(texts) * _LINE_HEIGHT + 2 * _PADDING_Y
    if view.options.is_export:
        left, top, fill, ink = visible.left, visible.top, rgba(Tone.IGNORED.value), INK
    else:
        left, top = visible.left + (visible.width - width) / 2, visible.top + _MARGIN - _PADDING_Y
        fill, ink = SHADE, notice.colour
    area = Rect.at(left, top, width, height)
    for other in sorted(taken, key=lambda each: each.top):
        if area.overlaps(other):
            area = Rect.at(left, other.bottom + 5, width, height)
    lines = []
    for row, (text, text_width) in enumerate(zip(texts, widths, strict=True)):
        corner = left + (width - text_width) / 2, area.top + _PADDING_Y + row * _LINE_HEIGHT
        lines.append(TextLine(Rect.at(*corner, text_width, _LINE_HEIGHT), text, ink))
    return TextPanel(area, fill, 4, _FONT, lines)


def _wrap(view: View, text: str, width: float) -> list[str]:
    """Wrap text to `width` pixels, breaking after a space or path separator where possible."""
    lines, rest = [], one_line(text)
    while len(rest) > 1 and (needed := view.text_width(rest, _FONT)) > width:
        end = max(int(len(rest) * width / needed), 1)
        while end > 1 and view.text_width(rest[:end], _FONT) > width:
            end -= 1
        if (gap := max(rest.rfind(each, 0, end) for each in " /\\")) > 0:
            end = gap + 1
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*lines, rest]
