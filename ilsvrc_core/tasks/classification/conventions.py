"""The conventions that a classification or localization file may follow."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import KAGGLE_ORDER
from ilsvrc_core.diagnosis.boxes import BOX_FAMILIES
from ilsvrc_core.diagnosis.class_mapping import class_mappings
from ilsvrc_core.diagnosis.class_orders import CLASS_ORDERS, ClassOrder, as_listed
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family, families_of
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.tasks.classification.line_order import LINE_ORDER_FAMILIES
from ilsvrc_core.tasks.classification.reading import renumbered
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels


def _numbers_in_file(rows: RankedLabels, dataset: Dataset) -> Array:
    if rows.has_kaggle_numbers:
        return renumbered(rows.label, np.argsort(dataset.load(KAGGLE_ORDER)))
    return rows.label


def _ilsvrc_order(dataset: Dataset) -> Ints | None:
    return as_listed(dataset) if dataset.has_official_ids else None


def _best_first(rows: RankedLabels, _: Dataset) -> RankedLabels:
    places = np.arange(TOP_K)
    return rows.reordered(np.where(rows.given, rows.count[:, None] - 1 - places, places))


WORST_FIRST = Convention(
    "worst-first",
    Aspect.LABEL_RANKING,
    "The labels are ordered from worst to best, as argsort returns them.",
    _best_first,
)

_ILSVRC_IDS = ClassOrder(
    "ilsvrc-ids",
    "The class numbers are ILSVRC ids, but Kaggle expects line numbers of LOC_synset_mapping.txt.",
    1,
    _ilsvrc_order,
).convention(_numbers_in_file)
_LABEL_CONVENTIONS = tuple(order.convention(_numbers_in_file) for order in CLASS_ORDERS)


def label_conventions(rows: RankedLabels) -> tuple[Convention, ...]:
    """Return the conventions for the other class numberings that these rows could use."""
    return (_ILSVRC_IDS, *_LABEL_CONVENTIONS) if rows.has_kaggle_numbers else _LABEL_CONVENTIONS


CLASSIFICATION_FAMILIES: dict[str, Family] = {
    **LINE_ORDER_FAMILIES,
    "class-mapping": class_mappings(),
    **families_of(*_LABEL_CONVENTIONS, WORST_FIRST),
}
LOCALIZATION_FAMILIES = CLASSIFICATION_FAMILIES | BOX_FAMILIES | families_of(_ILSVRC_IDS)
