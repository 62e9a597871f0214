"""The conventions that a file of detections or tracks may follow."""

import numpy as np

from ilsvrc_core.data.objects import PlacedBoxes, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import DET_CLASSES
from ilsvrc_core.diagnosis.box_layouts import CONFIDENCE_FAMILIES
from ilsvrc_core.diagnosis.boxes import BOX_FAMILIES
from ilsvrc_core.diagnosis.class_mapping import class_mappings
from ilsvrc_core.diagnosis.class_orders import CLASS_ORDERS, ClassOrder, as_listed
from ilsvrc_core.diagnosis.convention import (
    Chain,
    Convention,
    Family,
    convert_all,
    families_of,
)
from ilsvrc_core.diagnosis.parameters import POOL_ROWS
from ilsvrc_core.diagnosis.statistics import spread_runs
from ilsvrc_core.formats.coco.ids import positions_by_coco_id
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.tasks.detection import image_numbering as numbering
from ilsvrc_core.tasks.detection.id_columns import ID_COLUMNS

_LARGEST_USUAL_ID = 1_000_000


def _by_detection_id(dataset: Dataset) -> Ints | None:
    other, position_of = dataset.load(DET_CLASSES), dataset.classes.position_of_key.get
    return np.array([position_of(key, NONE) for key in other.keys]) if other else None


_DET_IDS = ClassOrder("det-ids", "The class ids are those of DET, not of VID.", 1, _by_detection_id)


_COCO_IDS = ClassOrder(
    "coco-ids",
    "The class ids are COCO's own, from 1 to 90, but the dataset numbers its 80 classes without "
    "gaps.",
    1,
    lambda dataset: positions_by_coco_id(len(dataset.classes)),
).convention()

LABEL_CONVENTIONS = (*(order.convention() for order in (*CLASS_ORDERS, _DET_IDS)), _COCO_IDS)


_POSITIONS_AS_IDS = tuple(
    ClassOrder(
        code,
        f"Classes are numbered by their position in the class list, from {first}, and not by id.",
        first,
        as_listed,
    ).convention()
    for first, code in enumerate(("class-positions", "class-positions-from-one"))
)


def _shifted_ids(code: str, step: int) -> Convention:
    def positions(dataset: Dataset) -> Ints:
        return dataset.classes.positions(np.arange(dataset.classes.ids[-1] + 2) + step)

    statement = f"Each class number is the class id {'minus' if step > 0 else 'plus'} 1."
    return ClassOrder(code, statement, 0, positions).convention()


_FOR_IDS_WITH_GAPS = (
    *_POSITIONS_AS_IDS,
    _shifted_ids("ids-from-zero", 1),
    _shifted_ids("ids-from-one", -1),
)
_BY_ID = (*_FOR_IDS_WITH_GAPS[2:], _COCO_IDS)


def label_conventions(dataset: Dataset) -> tuple[Convention, ...]:
    """Return the other class numberings that predictions for this dataset could use."""
    ids = dataset.classes.ids
    is_consecutive = ids[0] <= 1 and ids[-1] - ids[0] < len(ids)
    if ids[-1] > _LARGEST_USUAL_ID:
        return LABEL_CONVENTIONS
    if dataset.images.has_own_ids or not is_consecutive:
        return _BY_ID if is_consecutive else _FOR_IDS_WITH_GAPS
    return LABEL_CONVENTIONS


DETECTION_FAMILIES: dict[str, Family] = {
    "label-column": ID_COLUMNS,
    "class-mapping": class_mappings(),
    **CONFIDENCE_FAMILIES,
    **BOX_FAMILIES,
    **families_of(numbering.INDEX_FROM_ZERO, *LABEL_CONVENTIONS),
}
RECORD_FAMILIES: dict[str, Family] = {
    "class-mapping": class_mappings(),
    **BOX_FAMILIES,
    **families_of(
        *_FOR_IDS_WITH_GAPS,
        _COCO_IDS,
        numbering.INDEX_FROM_ZERO,
        numbering.NAME_NUMBERS,
        numbering.IMAGE_POSITIONS,
    ),
}
"""The conventions of formats such as COCO's, whose images and classes have ids of their own."""
VIDEO_FAMILIES: dict[str, Family] = {
    **DETECTION_FAMILIES,
    "frames-shifted": Family(
        numbering.frames_shifted, "-1", ", with the number to add to each index"
    ),
    **families_of(numbering.FRAMES_PER_VIDEO, numbering.INDEX_PER_VIDEO),
}


def pool_of(written: WrittenBoxes) -> WrittenBoxes:
    """Return a sample of rows from all over the file, large enough for inferring conventions."""
    return written.take(spread_runs(len(written), POOL_ROWS))


def placed_under(written: WrittenBoxes, conventions: Chain, dataset: Dataset) -> PlacedBoxes:
    """Undo the conventions, and replace the ids by positions in the dataset's lists, or NONE."""
    return convert_all(written, conventions, dataset).placed(dataset.images, dataset.classes)
