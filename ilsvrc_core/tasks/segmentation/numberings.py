"""The ways in which a model may number the classes of a dataset that has no server."""

from collections.abc import Iterable, Sequence

from ilsvrc_core.datasets.cityscapes import LABEL_IDS, UNSCORED_LABEL_IDS
from ilsvrc_core.datasets.mask_coding import MaskCoding
from ilsvrc_core.files.masks import WHITE
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.segmentation.rows import Numbering

CLASS_IDS = Numbering("class-ids", "the dataset's class ids")
BINARY, TRAIN_IDS, REDUCED = "binary-255", "train-ids", "reduce-zero-label"
POSITIONS = "class-positions"
NAMES = (
    CLASS_IDS.name,
    BINARY,
    TRAIN_IDS,
    "label-ids",
    REDUCED,
    "masks-from-one",
    POSITIONS,
)
"""The name of every numbering, whether or not a dataset can have it."""


def numberings_of(coding: MaskCoding) -> list[Numbering]:
    """Return the numberings that a dataset's classes allow, beginning with its own ids."""
    ids: list[int] = coding.classes.ids.tolist()
    seen = [each for each in ids if each not in coding.unseen_ids]
    # Without a class list, a model may know classes after the last one in the ground truth.
    possible = [*ids, *when(not coding.is_listed, list(range(ids[-1] + 1, WHITE - 1)))]
    found = [CLASS_IDS]

    def offer(
        name: str, title: str, pairs: Iterable[tuple[int, int]], known: Sequence[int] = ids
    ) -> None:
        """`pairs` has each value with its class id. An id that is not `known` is left out."""
        table = {value: id_ for value, id_ in pairs if id_ in known or id_ in coding.ignored}
        unscored = tuple(
            at for at, id_ in enumerate(ids) if id_ in seen and id_ not in table.values()
        )
        if coding.ignored:
            table.setdefault(WHITE, coding.ignored[-1])
        # With a single class left, every model would be perfect.
        if len(ids) - len(unscored) > 1:
            found.append(Numbering(name, title, table, unscored))

    if len(ids) == 2:
        offer(BINARY, "0 and 255, for background and foreground", zip((0, WHITE), ids, strict=True))
    if len(LABEL_IDS) < ids[-1] <= LABEL_IDS[-1]:
        offer(TRAIN_IDS, "Cityscapes' trainIds, 0 to 18", enumerate(LABEL_IDS))
    if len(ids) > 2 and ids[-1] < len(LABEL_IDS) and WHITE in coding.ignored:
        void = ((each, WHITE) for each in UNSCORED_LABEL_IDS)
        pairs = ((label_id, train_id) for train_id, label_id in enumerate(LABEL_IDS))
        offer("label-ids", "Cityscapes' labelIds, 7 to 33", [*pairs, *void])
    if ids[0] <= 1 and 1 in ids:
        title = "one less than the class ids, with 0 ignored (reduce_zero_label)"
        offer(REDUCED, title, ((each - 1, each) for each in possible if each), possible)
    if ids[0] == 0 and 1 in ids:
        title = "one more than the class ids, as saved after reduce_zero_label"
        offer("masks-from-one", title, ((each + 1, each) for each in possible), possible)
    if seen and seen[-1] >= len(seen):
        offer(POSITIONS, "positions in the list of classes, from 0", enumerate(seen))
    return found
