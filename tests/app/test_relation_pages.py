import numpy as np
from PySide6.QtCore import QPoint

from app.widgets.images import rgb_pixels
from tests.support.drawing import rgb


def test_a_lane_selects_its_relation_which_stays_selected_while_playing(inspect):
    user = inspect("--demo", "--task", "relation")
    viewer, objects = user.page.viewer, user.page.objects
    user.click(viewer.player.lanes)
    timeline, overview = viewer.player.view, rgb_pixels(viewer.canvas.grab().toImage())
    lanes = timeline.timeline.lanes
    assert lanes[0].error_frames > 0 == lanes[-1].error_frames
    place = next(at for at, each in enumerate(lanes) if not each.is_gt)

    user.click(timeline, QPoint(30, 22 + 8 + 13 * place + 5))
    mark = viewer.selected_mark
    assert (mark.mark_id, timeline.current_lane) == (lanes[place].mark_id, place)
    assert "vIoU" in objects.reason.text()
    drawn = rgb_pixels(viewer.canvas.grab().toImage())
    own_colour = [
        (np.abs(e - np.array(rgb(mark.tone))).max(axis=2) < 12).sum() for e in (drawn, overview)
    ]
    assert own_colour[0] > max(own_colour[1], 500)

    user.press(viewer.canvas, "Right")
    assert viewer.selected_mark.mark_id == mark.mark_id
    user.click_cell(objects.grid, len(objects.marks) - 1, 0)
    assert timeline.current_lane in timeline.lanes_in_view
    assert lanes[timeline.current_lane].has(objects.marks[-1])
