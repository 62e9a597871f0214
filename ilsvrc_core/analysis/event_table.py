"""The table that lists identity switches and fragmentations."""

from ilsvrc_core.analysis.outcome_table import COST, OUTCOME, VIDEO, OutcomeTable
from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.drawing.scene import IdentityEvent
from ilsvrc_core.support.arrays import Ints

EVENT_COLUMNS = (
    Column("frame", "Frame", "d"),
    Column("gt_track", "Object", "d"),
    Column("track_before", "Id before", "d"),
    Column("track", "Id after", "d"),
    Column("frame_before", "Last matched", "d"),
)
"""Each key is a field of `IdentityEvent`."""


def event_cells(event: IdentityEvent) -> list[int]:
    """Return an event's value in each of EVENT_COLUMNS."""
    return [getattr(event, each.key) for each in EVENT_COLUMNS]


def event_table(outcome_table: OutcomeTable, items: Ints) -> Table:
    """Return a row for each event among `items`, worst first. The table must have costs."""
    columns = [Column("event", "Event"), Column("video", "Video"), *EVENT_COLUMNS]
    facets, rows = outcome_table.facets, []
    for item in outcome_table.ordered(items[outcome_table.is_event[items]], COST).tolist():
        if event := outcome_table.event(item):
            key = facets[OUTCOME].keys[facets[OUTCOME].codes[item]]
            rows.append([key, facets[VIDEO].value(item), *event_cells(event), event.frames])
    title = "Identity switches and fragmentations, worst first"
    return Table("events", title, [*columns, Column("frames", "Cost in frames", "d")], rows)
