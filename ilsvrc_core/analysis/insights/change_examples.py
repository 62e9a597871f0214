"""The examples of one part of a change: the objects and predictions in which the runs differ."""

import numpy as np

from ilsvrc_core.analysis.facets import Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.insights.change_parts import WORSE, Part
from ilsvrc_core.analysis.insights.change_table import ChangeTable, Kind
from ilsvrc_core.analysis.insights.insight import Examples
from ilsvrc_core.analysis.insights.run_errors import RunErrors
from ilsvrc_core.analysis.outcome_table import CLASS, OUTCOME, OutcomeTable
from ilsvrc_core.data.boxes import corners_of
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Ints, first_of_runs, renumber

FIXED, BROKEN = range(2)
CHANGES = (Outcome("fixed", "Fixed", Tone.CORRECT), Outcome("broken", "Broken", Tone.WRONG))
_LOOSER = (Outcome("fixed", "Tighter", Tone.CORRECT), Outcome("broken", "Looser", Tone.WRONG))
_RANKED = (
    Outcome("fixed", "Ranked higher", Tone.CORRECT),
    Outcome("broken", "Ranked lower", Tone.WRONG),
)
_VISIBLE_IOU = 0.01
NOTICEABLE = 0.01
"""An object's score, from 0 to 1, must change by this much to be an example."""
_LEAST_OUTRANKED = 0.02
"""A false positive that outranks a smaller share of the matches is no example."""


def is_of_fit(part: Part, old: RunErrors, new: RunErrors) -> bool:
    """Return whether a part is a change in how well the matches fit their objects."""
    # A run that only misses the hardest objects would otherwise seem to have tighter boxes.
    in_both = old.is_found & new.is_found
    fall = old.observed.mean_iou(in_both) - new.observed.mean_iou(in_both)
    return part.error_type == new.loose_type != NONE and part.direction * fall >= _VISIBLE_IOU


def examples_of(part: Part, table: ChangeTable, old: RunErrors, new: RunErrors) -> Examples:
    """Return the objects that changed in the part's direction, and then the extra predictions."""
    worse = new if part.direction == WORSE else old
    scored, items = worse.observed.objects, worse.items
    objects, rows = _changed_objects(part, table, len(scored)), _extra_items(part, table)
    label = np.append(worse.observed.groupings[CLASS].codes[objects], items.label[rows])
    corners = np.vstack([corners_of(scored.boxes, objects), items.boxes[rows]])
    is_loose = is_of_fit(part, old, new) or part.kinds == {Kind.FIT}
    outcomes = _LOOSER if is_loose and scored.boxes else CHANGES
    outcomes = _RANKED if part.kinds == {Kind.RANK} else outcomes
    outcome = np.full(len(label), BROKEN if part.direction == WORSE else FIXED)
    examples = OutcomeTable(
        noun="image" if worse.is_of_images else worse.noun,
        is_of_images=worse.is_of_images,
        spans_frames=worse.spans_frames,
        image=np.append(scored.image[objects], items.image[rows]),
        # The two runs' scenes number their marks differently.
        mark_id=np.full(len(label), NONE),
        facets={
            CLASS: Facet.of_names("Class", worse.observed.dataset.classes.names, label),
            OUTCOME: outcome_facet(outcomes, outcome),
        },
        boxes=lambda which: corners[which],
    )
    return Examples(examples, np.arange(len(label)))


def _changed_objects(part: Part, table: ChangeTable, count: int) -> Ints:
    """Return the objects whose entries add up to a noticeable change, the largest first."""
    rows = np.flatnonzero(part.entries & (table.objects != NONE))
    if (table.kind[rows] != Kind.RANK).any():
        rows = rows[table.kind[rows] != Kind.RANK]
    size, loss = (
        part.direction * np.bincount(table.objects[rows], each[rows], count)
        for each in (table.size, table.loss)
    )
    changed = np.flatnonzero((size >= NOTICEABLE) & (loss > 0))
    return changed[np.argsort(-size[changed], kind="stable")]


def _extra_items(part: Part, table: ChangeTable) -> Ints:
    """Return the rows of the worse run's items beyond the other's, by image, class and type."""
    rows = np.flatnonzero(part.entries & (table.objects == NONE))
    rows = rows[np.abs(table.size[rows]) >= _LEAST_OUTRANKED]
    size = part.direction * table.size[rows]
    kind = pair_keys(table.label[rows] + 1, table.error_type[rows], 128)
    group = renumber(pair_keys(table.image[rows], kind, int(kind.max(initial=0)) + 1))
    extra = np.bincount(group, np.sign(size))
    order = np.lexsort((-size, group))
    place = np.arange(len(order))
    place -= np.maximum.accumulate(place * first_of_runs(group[order]))
    kept = order[place < extra[group[order]]]
    return table.row[rows[kept[np.argsort(-size[kept], kind="stable")]]]
