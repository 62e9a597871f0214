"""Converts a scene into the list of shapes that Qt or Pillow draws."""

from ilsvrc_core.drawing.labels import Label, place_labels
from ilsvrc_core.drawing.notice import Notice, notice_panel
from ilsvrc_core.drawing.scene import Scene
from ilsvrc_core.drawing.shapes import Shape, TextPanel
from ilsvrc_core.drawing.view import View


def build_display_list(scene: Scene, view: View, notice: Notice | None = None) -> list[Shape]:
    """Return every shape to draw over a scene's image, from back to front.

    Text comes last, so that no line or mask covers it. The layers' text panels have fixed
    positions. The notice avoids those panels, and labels avoid the panels, the notice and each
    other.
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
    return [*shapes, *place_labels(view, labels, [panel.area for panel in panels]), *panels]
