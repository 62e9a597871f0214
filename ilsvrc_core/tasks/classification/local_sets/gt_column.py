"""What a table's own ground-truth column shows about its row order and its class numbering."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import GroundTruthColumn
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.local_sets.numberings import Numbering
from ilsvrc_core.tasks.classification.local_sets.row_orders import NO_GT, RowOrder


def fit_gt_column(
    gt_column: GroundTruthColumn,
    orders: Sequence[RowOrder],
    usual: Sequence[Numbering],
    dataset: Dataset,
) -> tuple[RowOrder | None, Numbering | None]:
    """Return the row order and the numbering under which the column equals the ground truth.

    `usual` are the common numberings, which are tried first. Each result is None if the column
    does not decide it.
    """
    title, column = gt_column
    values = column.translated(dataset.classes.id_of, column.values.astype(np.float64))
    learned: list[tuple[RowOrder, Numbering | None]] = []
    for order in orders:
        gt_ids = order.gt_ids(dataset)
        is_placed = (gt_ids != NO_GT) & np.isfinite(values)
        numbers, ids = values[is_placed], gt_ids[is_placed]
        if column.words:
            learned += when(np.array_equal(numbers, ids), [(order, None)])
        elif fitting := [each for each in usual if np.array_equal(each.of(numbers), ids)]:
            return order, fitting[0] if len(fitting) < len(usual) else None
        elif id_of_number := _one_number_for_each_class(numbers, ids, len(dataset.classes)):
            learned.append((order, Numbering("", f"as in {title}", np.array(id_of_number))))
    # Equally large folders in another order look like another class numbering, so take the first.
    return learned[0] if learned else (None, None)


def _one_number_for_each_class(numbers: Array, ids: Ints, class_count: int) -> list[int]:
    """Return each number's class id if `numbers` enumerate all classes from 0 or 1, else []."""
    distinct, partners = np.unique([numbers, ids], axis=1)
    counts_classes = len(distinct) == class_count and distinct[0] in (0, 1)
    if not counts_classes or (np.diff(distinct) != 1).any() or len(set(partners)) < class_count:
        return []
    return [NONE] * int(distinct[0]) + partners.astype(int).tolist()
