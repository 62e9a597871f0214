"""The demo's classes: their ids in each dataset, how they are drawn and where they are placed."""

from collections.abc import Callable
from dataclasses import dataclass

from ilsvrc_core.demo import animals, vehicles
from ilsvrc_core.demo.pen import Pen


@dataclass(frozen=True)
class Kind:
    """One class of the demo's objects, and how to draw and place it."""

    wnid: str
    draw: Callable[[Pen, str, float], None]
    colours: tuple[str, ...]
    habitat: str
    """Where the object is placed: "land", "road", "water" or "sky"."""
    size: float
    """The side of the object's square, as a percentage of the image height."""
    look_alike: str
    """The class that the simulated models predict in place of this one."""
    parsing_class: str | None
    """The object's class in segmentation masks, or None if it is unlabelled there."""


_PAINTS = "#e8504f", "#2f8fdd", "#f6b332", "#1fae9b", "#8d68d6", "#f27d42"
_FOXES = "#ee7b30", "#e0642c"
_DOGS = "#d49550", "#b9733f", "#e3b671"
_CATS = "#8d93a8", "#f0a14e", "#5c5870"
_BIRDS = "#3d7fd9", "#d9483f", "#7d5f56"
_RABBITS = "#c9a789", "#e6dfda", "#a79c9f"

KINDS = {
    "airplane": Kind("n02691156", vehicles.airplane, _PAINTS, "sky", 40, "bird", "airplane"),
    "balloon": Kind("n02782093", vehicles.balloon, _PAINTS, "sky", 29, "watercraft", None),
    "bicycle": Kind("n02834778", vehicles.bicycle, _PAINTS, "road", 21, "car", "bicycle"),
    "bird": Kind("n01503061", animals.bird, _BIRDS, "sky", 15, "airplane", "animal"),
    "bus": Kind("n02924116", vehicles.bus, _PAINTS, "road", 56, "car", "bus"),
    "car": Kind("n02958343", vehicles.car, _PAINTS, "road", 35, "bus", "car"),
    "dog": Kind("n02084071", animals.dog, _DOGS, "land", 29, "fox", "animal"),
    "domestic_cat": Kind("n02121808", animals.cat, _CATS, "land", 24, "rabbit", "animal"),
    "fox": Kind("n02118333", animals.fox, _FOXES, "land", 30, "dog", "animal"),
    "rabbit": Kind("n02324045", animals.rabbit, _RABBITS, "land", 17, "domestic_cat", "animal"),
    "sheep": Kind("n02411705", animals.sheep, ("#fbf5ea", "#efe3d0"), "land", 30, "dog", "animal"),
    "watercraft": Kind("n04530566", vehicles.sailboat, _PAINTS, "water", 29, "balloon", "boat"),
}

# As in the real devkit, each task numbers the classes differently, and none by sorted WNID.
DET_CLASSES = list(KINDS)
VID_CLASSES = ["bird", "bus", "car", "dog", "fox", "watercraft"]
CLSLOC_CLASSES = [
    *("fox", "dog", "domestic_cat", "sheep", "rabbit", "airplane"),
    *("balloon", "watercraft", "bicycle", "car", "bus", "bird"),
]

ANCESTORS = {
    "canine": ("n02083346", ("fox", "dog")),
    "carnivore": ("n02075296", ("canine", "domestic_cat")),
    "mammal": ("n01861778", ("carnivore", "sheep", "rabbit")),
    "animal": ("n00015388", ("mammal", "bird")),
    "aircraft": ("n02686568", ("airplane", "balloon")),
    "craft": ("n03125870", ("aircraft", "watercraft")),
    "motor vehicle": ("n03791235", ("car", "bus")),
    "wheeled vehicle": ("n04576211", ("motor vehicle", "bicycle")),
    "vehicle": ("n04524313", ("craft", "wheeled vehicle")),
    "entity": ("n00001740", ("animal", "vehicle")),
}
"""The WNID and children of each inner node of the hierarchy. Children precede their parents."""

_PARSING_CLASSES = (
    *("sky", "tree", "road", "grass", "mountain", "car", "water", "house", "fence", "sand"),
    *("skyscraper", "hill", "boat", "bus", "tower", "airplane", "animal", "bicycle"),
)
PARSING_IDS = {name: number for number, name in enumerate(_PARSING_CLASSES, 1)}
