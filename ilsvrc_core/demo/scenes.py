"""Places objects in landscapes, and measures their ground-truth boxes from the drawn pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import pi, sin
from random import Random
from typing import NamedTuple

from PIL import Image, ImageOps

from ilsvrc_core.demo import backdrops
from ilsvrc_core.demo.backdrops import LIGHTS, SETTINGS, Light, Setting, paint_backdrop
from ilsvrc_core.demo.catalogue import KINDS, PARSING_IDS
from ilsvrc_core.demo.pen import Pen, glow

Box = tuple[int, int, int, int]
Size = tuple[int, int]
SCENE_SIZE = 640, 480
FRAME_SIZE = 640, 360
FRAMES = 48
_OPEN_SKIES = [backdrops.MEADOW, backdrops.COAST]
_TALL = "balloon", "bird", "rabbit", "watercraft"


class GroundTruth(NamedTuple):
    """An object's class name and ground-truth box, in inclusive pixel corners."""

    kind: str
    box: Box
    occluded: bool


ImageAnnotation = tuple[Size, list[GroundTruth]]
"""An image's (width, height) and its objects."""


@dataclass(frozen=True)
class Actor:
    """An object to be drawn: its class name, place and pose."""

    kind: str
    x: float
    """The x of the object's centre, as a fraction of the image width."""
    y: float
    """The y of the object's lower edge, as a percentage of the image height."""
    zoom: float = 1
    colour: int = 0
    heading: float = 1
    """Negative if the object faces left. In a video, the fraction of the width that it crosses."""
    swing: float = 0.6


@dataclass(frozen=True)
class Scene:
    """A generated image with its objects and, for semantic segmentation, its mask in `labels`."""

    image: Image.Image
    objects: list[GroundTruth]
    owners: Image.Image
    """The instance mask: each pixel is its object's number, counted from 1, or 0 for background."""
    labels: Image.Image | None = None

    @property
    def annotation(self) -> ImageAnnotation:
        """The ground truth without any pixels, from which predictions are simulated."""
        return self.image.size, self.objects


_SHOWPIECE = (
    Actor("balloon", 0.15, 38, 1.05),
    Actor("airplane", 0.72, 25, 1, 0, -1),
    Actor("watercraft", 0.47, 63, 0.95, 5),
    Actor("bus", 0.8, 78, 0.8, 2, -1),
    Actor("car", 0.17, 83, 0.95),
    Actor("fox", 0.48, 97, 0.95),
)
VIDEOS = (
    (backdrops.LANE, backdrops.DAY, (
        Actor("bus", 0.62, 73, 1.1, 2, -0.12),
        Actor("car", 0.14, 82, 1.1, 0, 0.72),
        Actor("bird", 0.85, 26, 1.2, 1, -0.6),
    )),
    (backdrops.LAKE, backdrops.SUNSET, (
        Actor("watercraft", 0.25, 66, 1.3, 0, 0.03),
        Actor("watercraft", 0.8, 72, 1.5, 1, -0.1),
        Actor("fox", 0.3, 96, 1.1, 0, 0.3),
    )),
    (backdrops.MEADOW, backdrops.MORNING, (
        Actor("fox", 0.4, 78, 1.1, 1, 0.45),
        Actor("dog", 0.14, 94, 1.5, 0, 0.2),
        Actor("bird", 0.2, 28, 1.2, 0, 0.4),
    )),
    (backdrops.TOWN, backdrops.DAWN, (
        Actor("bus", 0.78, 73, 1.1, 3, -0.05),
        Actor("car", 0.13, 82, 1.1, 1, 0.3),
        Actor("dog", 0.86, 98, 1, 1, -0.14),
    )),
)  # fmt: skip


def showpiece() -> Scene:
    """Draw the first detection image, whose objects have fixed positions."""
    backdrop, _ = paint_backdrop(SCENE_SIZE, backdrops.VALLEY, backdrops.DAY, Random(4), False)
    return _stage(backdrop, None, backdrops.DAY, _SHOWPIECE)


def portrait(kind: str, rng: Random) -> Scene:
    """Draw an image with one large object of the given class."""
    size = rng.choice(((500, 375), (500, 375), (500, 333), (400, 400)))
    habitat = KINDS[kind].habitat
    setting = rng.choice([s for s in SETTINGS if habitat in s.footing] or _OPEN_SKIES)
    flight = 58 if kind == "balloon" else 42
    y = flight if habitat == "sky" else setting.footing[habitat][1] - 1
    side = rng.uniform(44, 56) if kind in _TALL else rng.uniform(54, 76)
    actor = _random_actor(kind, rng.uniform(0.42, 0.58), y, side / KINDS[kind].size, rng)
    light = rng.choice((*LIGHTS, backdrops.DAY, backdrops.DAWN, backdrops.MORNING))
    return _stage(*paint_backdrop(size, setting, light, rng, False), light, [actor])


def crowds(counts: Sequence[int], rng: Random, labelled: bool = False) -> Iterator[Scene]:
    """Draw an image for each object count in `counts`, using all classes about equally often.

    With `labelled`, each scene also has a segmentation mask.
    """
    uses = dict.fromkeys(KINDS, 0)
    for number, count in enumerate(counts):
        setting, light = SETTINGS[number % len(SETTINGS)], LIGHTS[number % len(LIGHTS)]
        fitting = [name for name in KINDS if KINDS[name].habitat in ("sky", *setting.footing)]
        actors: list[Actor] = []
        for _ in range(count * 30):
            kind = min(fitting, key=lambda name: uses[name] + rng.uniform(0, 5))
            actor = _place(kind, setting, rng)
            if len(actors) < count and _has_room(actor, actors, light):
                actors.append(actor)
                uses[kind] += 1
        yield _stage(*paint_backdrop(SCENE_SIZE, setting, light, rng, labelled), light, actors)


def film(
    setting: Setting, light: Light, cast: Sequence[Actor], rng: Random, labelled: bool = False
) -> Iterator[Scene]:
    """Draw the frames of a video. Every frame lists its objects in the order of `cast`.

    With `labelled`, each frame also has a segmentation mask.
    """
    backdrop, labels = paint_backdrop(FRAME_SIZE, setting, light, rng, labelled)
    for frame in range(FRAMES):
        actors = [_advance(actor, frame) for actor in cast]
        yield _stage(backdrop.copy(), labels and labels.copy(), light, actors)


def _advance(actor: Actor, frame: int) -> Actor:
    habitat = KINDS[actor.kind].habitat
    return replace(
        actor,
        x=actor.x + actor.heading * frame / FRAMES,
        y=actor.y + (4 * sin(frame / 7) if habitat == "sky" else 0),
        swing=round(sin(frame * pi / 6), 2) if habitat in ("sky", "land") else 0,
    )


def _random_actor(kind: str, x: float, y: float, zoom: float, rng: Random) -> Actor:
    colour = rng.randrange(len(KINDS[kind].colours))
    return Actor(kind, x, y, zoom, colour, rng.choice((-1, 1)), rng.uniform(0.3, 0.9))


def _place(kind: str, setting: Setting, rng: Random) -> Actor:
    habitat = KINDS[kind].habitat
    if habitat == "sky":
        y, zoom = rng.uniform(14, 36), rng.uniform(0.35, 1.25)
    else:
        y = rng.uniform(*setting.footing[habitat])
        zoom = (y - 40) / (52 if habitat == "land" else 35) * rng.uniform(0.75, 1.15)
    return _random_actor(kind, rng.uniform(0.08, 0.92), y, zoom, rng)


def _has_room(actor: Actor, others: list[Actor], light: Light) -> bool:
    def extent(one: Actor) -> Box:
        # A small sprite gives the shape, so that rejected candidates are not drawn at full size.
        shape = _sprite(one.kind, 0, 50, False, 0.6, light)
        scale = KINDS[one.kind].size * one.zoom * SCENE_SIZE[1] / 100 / 50
        return _box(one, (round(shape.width * scale), round(shape.height * scale)), SCENE_SIZE)

    box = extent(actor)
    inside = min(box[0], box[1], SCENE_SIZE[0] - box[2]) > 8
    return inside and all(
        max(_covered(box, other), _covered(other, box)) < 0.12 for other in map(extent, others)
    )


def _covered(box: Box, other: Box) -> float:
    width = min(box[2], other[2]) - max(box[0], other[0])
    height = min(box[3], other[3]) - max(box[1], other[1])
    return max(width, 0) * max(height, 0) / ((box[2] - box[0]) * (box[3] - box[1]))


def _box(actor: Actor, sprite: Size, image_size: Size) -> Box:
    left, bottom = (
        round(actor.x * image_size[0] - sprite[0] / 2),
        round(actor.y * image_size[1] / 100),
    )
    return left, bottom - sprite[1], left + sprite[0] - 1, bottom - 1


@lru_cache(maxsize=96)
def _sprite(
    kind: str, colour: int, side: int, left: bool, swing: float, light: Light
) -> Image.Image:
    oversampling = 2 if side > 240 else 3
    pen = Pen(Image.new("RGBA", (side * oversampling,) * 2), side * oversampling / 100)
    # Objects are tinted less than the landscape, so that they stand out.
    pen.tint = light.tint, light.tint_share * 0.35
    KINDS[kind].draw(pen, KINDS[kind].colours[colour], swing)
    sprite = pen.image.crop(pen.image.getbbox()).reduce(oversampling)
    return ImageOps.mirror(sprite) if left else sprite


def _stage(
    image: Image.Image, labels: Image.Image | None, light: Light, actors: Sequence[Actor]
) -> Scene:
    boxes: dict[Actor, Box] = {}
    owners = Image.new("L", image.size)
    for actor in sorted(actors, key=lambda one: one.y):
        kind = KINDS[actor.kind]
        side = round(kind.size * actor.zoom * image.height / 100)
        sprite = _sprite(actor.kind, actor.colour, side, actor.heading < 0, actor.swing, light)
        left, top, _, bottom = boxes[actor] = _box(actor, sprite.size, image.size)
        if kind.habitat == "water":
            reflection = ImageOps.flip(sprite).resize((sprite.width, sprite.height // 7))
            faint = reflection.getchannel("A").point(lambda alpha: alpha // 4)
            image.paste(reflection, (left, bottom), faint)
        elif kind.habitat != "sky":
            centre = left + sprite.width / 2, bottom
            glow(image, "#1d2340", centre, (sprite.width * 0.68, side * 0.06), 0.4)
        image.paste(sprite, (left, top), sprite)
        solid = sprite.getchannel("A").point(lambda alpha: 255 * (alpha > 127))
        owners.paste(actors.index(actor) + 1, (left, top), solid)
        if labels:
            labels.paste(PARSING_IDS.get(kind.parsing_class or "", 0), (left, top), solid)
    objects = []
    for actor in actors:
        box = boxes[actor]
        hidden = any(other.y > actor.y and _covered(box, boxes[other]) > 0.1 for other in actors)
        objects.append(GroundTruth(actor.kind, clip(box, image.size), hidden))
    return Scene(image, objects, owners, labels)


def clip(corners: Sequence[float], size: Size) -> Box:
    """Round and clip corners to a box that is inside the image and at least 4 pixels a side."""
    left, top = (min(max(round(corners[i]), 0), size[i] - 4) for i in (0, 1))
    right, bottom = (min(round(corners[i + 2]), size[i] - 1) for i in (0, 1))
    return left, top, max(right, left + 3), max(bottom, top + 3)
