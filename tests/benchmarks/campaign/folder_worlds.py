"""Small generated datasets of class folders."""

import io
import re
from dataclasses import dataclass

import numpy as np
from PIL import Image

_WORDS = "apple banana cherry fig grape kiwi lemon mango melon olive orange papaya peach pear plum"
_WORDS += " quince tomato walnut bean carrot leek onion pepper potato radish date lime nut pea yam"


@dataclass
class FolderWorld:
    """Classes and images are in the order of torchvision's ImageFolder."""

    name: str
    classes: list
    labels: np.ndarray
    files: list
    """Each image's base name."""
    split = "val"
    is_video = False

    def __post_init__(self):
        self.image_count, self.class_count = len(self.labels), len(self.classes)
        pairs = zip(self.labels, self.files, strict=True)
        self.paths = [f"{self.classes[label]}/{file}" for label, file in pairs]

    def write(self, folder):
        root = folder / "val"
        for name in self.classes:
            (root / name).mkdir(parents=True, exist_ok=True)
        Image.new("L", (2, 2)).save(content := io.BytesIO(), "PNG")
        for path in self.paths:
            (root / path).write_bytes(content.getvalue())
        return root


def natural_key(name):
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _class_names(count, random):
    words = random.permutation(_WORDS.split())[:count].tolist()
    varieties = [
        f"{word.title()}{variety}"
        for word in words
        for variety in ["", " Red", " Golden"][: random.integers(1, 4)]
    ]
    styles = {
        "words": words,
        "mixed case": [each.title() if random.random() < 0.5 else each for each in words],
        "names with spaces": varieties[:count],
        "numbers from 0": [str(at) for at in range(count)],
        "numbers from 1": [str(at + 1) for at in range(count)],
        "numbered names": [f"class_{at + 1}" for at in range(count)],
    }
    style = str(random.choice(list(styles)))
    return style, sorted(styles[style])


def generated(random):
    class_count = int(2 * 15.5 ** random.random())
    image_count = max(int(20 * 30 ** random.random()), 2 * class_count)
    style, classes = _class_names(class_count, random)
    shares = random.dirichlet(np.full(class_count, random.choice([2, 1000])))
    counts = 1 + random.multinomial(image_count - class_count, shares)
    labels = np.repeat(np.arange(class_count), counts)
    numbers = {
        "unique": random.permutation(image_count),
        "repeated": np.concatenate([np.arange(count) for count in counts]),
    }[naming := str(random.choice(["unique", "unique", "repeated"]))]
    width = random.choice([1, 4])
    images = sorted(zip(labels, (f"img_{each:0{width}}.png" for each in numbers), strict=True))
    name = f"{image_count} images, {class_count} classes, {style}, {naming} file names"
    return FolderWorld(name, classes, labels, [file for _, file in images])
