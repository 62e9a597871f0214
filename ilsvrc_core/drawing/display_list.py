"""Converts a scene into the list of shapes that Qt or Pillow draws."""

from ilsvrc_core.drawing.close_up import area_of_interest
from ilsvrc_core.drawing.labels import Label, place_labels
from ilsvrc_core.drawing.notice import Notice, notice_panel
from ilsvrc_core.drawing.scene import Scene
from ilsvrc_core.drawing.shapes import Rect, Shape, TextPanel
from ilsvrc_core.drawing.view import View


def build_display_list(scene: Scene, view: View, notice: Notice | None = None) -> list[Shape]:
    """Return every shape to draw over a scene's image, from back to front.

    Text comes last, so that no line or mask covers it. The layers' text panels have fixed
    positions. The notice avoids those panels, and labels avoid the panels, the notice, the
    selected object and each other.
    """
    shapes: list[Shape] = []
    panels: list[TextPanel] = []
    labels: list[Label] = []
    for layer in scene.layers:
        for item in layer.shapes(view):
            if isinstance(item, Label):
                labels.append(item)
            elif isinstance(item, TextPanel):
                panels.append(item)
            else:
                shapes.append(item)
    if view.options.is_tile:
        return shapes
    if notice is not None and notice.text:
        panels.append(notice_panel(view, notice, [panel.area for panel in panels]))
    taken = [panel.area for panel in panels]
    area = area_of_interest(scene, scene.mark(view.options.selected))
    if area and not view.options.is_export:
        taken.append(clear := view.transform.box(area))
        labels = [_outside(clear, each) if each.anchor.overlaps(clear) else each for each in labels]
    return [*shapes, *place_labels(view, labels, taken), *panels]


def _outside(area: Rect, label: Label) -> Label:
    """Return a label that is placed above or below `area`, and not only its own box."""
    top, bottom = min(label.anchor.top, area.top), max(label.anchor.bottom, area.bottom)
    return label._replace(anchor=label.anchor._replace(top=top, bottom=bottom))
