"""Text labels for boxes and regions, placed so that they do not overlap."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ilsvrc_core.drawing.palette import Colour
from ilsvrc_core.drawing.shapes import Font, Rect, TextLine, TextPanel
from ilsvrc_core.drawing.view import View

LABEL_HEIGHT = 17

_FONT = Font(11, is_bold=True)
_PADDING = 5


class Label(NamedTuple):
    """A text drawn at the first free position around `anchor`, or omitted if none is free."""

    text: str
    fill: Colour
    ink: Colour
    anchor: Rect
    """The area that is labelled, in output pixels. For a point, use a rectangle of size zero."""
    prefers_bottom: bool = False
    """Whether positions at the bottom of the anchor are tried before those at the top."""
    is_required: bool = False
    """Whether the label is placed first, and is drawn even if no position is free."""


def one_line(text: str) -> str:
    """Collapse each run of white space to one space, since class names may contain line breaks."""
    return " ".join(text.split())


def label_width(view: View, text: str) -> float:
    """The width in pixels of a label with this text, padding included."""
    return view.text_width(one_line(text), _FONT) + 2 * _PADDING


def centred_anchor(view: View, text: str, x: float, y: float) -> Rect:
    """Return an anchor that centres a label horizontally on a point, given in output pixels."""
    half = label_width(view, text) / 2
    return Rect(x - half, y, x + half, y + 1)


def fixed_label(
    view: View, left: float, top: float, text: str, fill: Colour, ink: Colour
) -> TextPanel:
    """Return a panel that looks like a label, but is fixed at the given top left corner."""
    return _panel(Rect.at(left, top, label_width(view, text), LABEL_HEIGHT), text, fill, ink)


def place_labels(view: View, labels: Iterable[Label], taken: Sequence[Rect]) -> list[TextPanel]:
    """Place labels in order, required ones first, avoiding each other and the `taken` areas."""
    taken, panels = list(taken), []
    for label in sorted(labels, key=lambda each: not each.is_required):
        if (area := _choose_place(view, label, taken)) is not None:
            taken.append(area)
            panels.append(_panel(area, label.text, label.fill, label.ink))
    return panels


def _choose_place(view: View, label: Label, taken: Sequence[Rect]) -> Rect | None:
    if not label.anchor.overlaps(view.transform.visible):
        return None
    for area in _places(view, label):
        if not any(map(area.overlaps, taken)):
            return area
    return next(_places(view, label), None) if label.is_required else None


def _places(view: View, label: Label) -> Iterator[Rect]:
    """Yield the visible candidate positions for a label, best first."""
    visible, width = view.transform.visible, label_width(view, label.text)
    box = label.anchor.clamped(visible)
    above, inside_top = box.top - LABEL_HEIGHT - 1, box.top + 2
    below, inside_bottom = box.bottom + 1, box.bottom - LABEL_HEIGHT - 2
    if not label.prefers_bottom:
        tops = [above, inside_top, inside_bottom, below]
    elif view.options.is_export:
        tops = [inside_bottom, below, inside_top, above]
    else:
        tops = [below, inside_bottom, inside_top, above]
    for top in (*tops, above - LABEL_HEIGHT - 1):
        if visible.top <= top <= visible.bottom - LABEL_HEIGHT:
            for left in (box.left - 1, box.right - width + 1):
                left_in_view = max(min(left, visible.right - width), visible.left)
                yield Rect.at(left_in_view, top, width, LABEL_HEIGHT)


def _panel(area: Rect, text: str, fill: Colour, ink: Colour) -> TextPanel:
    inner = Rect(area.left + _PADDING, area.top, area.right - _PADDING, area.bottom)
    return TextPanel(area, fill, 3, _FONT, [TextLine(inner, one_line(text), ink)])
