"""Cityscapes' classes, as labels.py in cityscapesScripts defines them."""

from typing import NamedTuple


class Label(NamedTuple):
    """A scored class. Its position in LABELS is its trainId."""

    name: str
    label_id: int
    category: str
    colour: tuple[int, int, int]


LABELS = (
    Label("road", 7, "flat", (128, 64, 128)),
    Label("sidewalk", 8, "flat", (244, 35, 232)),
    Label("building", 11, "construction", (70, 70, 70)),
    Label("wall", 12, "construction", (102, 102, 156)),
    Label("fence", 13, "construction", (190, 153, 153)),
    Label("pole", 17, "object", (153, 153, 153)),
    Label("traffic light", 19, "object", (250, 170, 30)),
    Label("traffic sign", 20, "object", (220, 220, 0)),
    Label("vegetation", 21, "nature", (107, 142, 35)),
    Label("terrain", 22, "nature", (152, 251, 152)),
    Label("sky", 23, "sky", (70, 130, 180)),
    Label("person", 24, "human", (220, 20, 60)),
    Label("rider", 25, "human", (255, 0, 0)),
    Label("car", 26, "vehicle", (0, 0, 142)),
    Label("truck", 27, "vehicle", (0, 0, 70)),
    Label("bus", 28, "vehicle", (0, 60, 100)),
    Label("train", 31, "vehicle", (0, 80, 100)),
    Label("motorcycle", 32, "vehicle", (0, 0, 230)),
    Label("bicycle", 33, "vehicle", (119, 11, 32)),
)
LABEL_IDS = tuple(each.label_id for each in LABELS)
"""The labelId of each trainId."""
UNSCORED_LABEL_IDS = tuple(sorted(set(range(LABEL_IDS[-1])) - set(LABEL_IDS)))
UNSCORED_COLOURS = (
    *((0, 0, 0), (111, 74, 0), (81, 0, 81), (250, 170, 160), (230, 150, 140), (180, 165, 180)),
    *((150, 100, 100), (150, 120, 90), (0, 0, 90), (0, 0, 110)),
)
