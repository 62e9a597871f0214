"""Tiny datasets with plain images, on which every stroke of an overlay has a known position."""

import base64
import io
import re

import numpy as np
from PIL import Image

from tests.support import kits

SIZE = 400, 300
BACKDROP = 0, 0, 110
FOUND, FOUND_AS = (40, 60, 139, 159), (28, 48, 151, 171)
MISSED = 240, 60, 359, 159
FALSE = 240, 220, 359, 279
FRAMES = 10
GT_VALUE, WRONG_VALUE = 1, 3


def rgb(colour):
    """Return [red, green, blue] for a Tone, a hex string or three numbers."""
    colour = getattr(colour, "value", colour)
    return list(bytes.fromhex(colour[1:])) if isinstance(colour, str) else list(map(int, colour))


def _hue(colour):
    return rgb(colour) - np.dot(rgb(colour), [0.299, 0.587, 0.114])


class Drawing:
    """(height, width, 3) pixels that show a whole frame, addressed in the annotation's pixels."""

    def __init__(self, pixels, size=SIZE, *, is_lossy=False):
        self.pixels, self.is_lossy = np.asarray(pixels).astype(int), is_lossy
        self.scale = np.divide(self.pixels.shape[1::-1], size)

    @property
    def aspect(self):
        return self.pixels.shape[1] / self.pixels.shape[0]

    def matching(self, colour, area, margin=0):
        """Flag the pixels of an area that are close to a colour, allowing for lossy compression."""
        edges = np.multiply(area, np.tile(self.scale, 2)) + np.array([-1, -1, 1, 1]) * margin
        left, top, right, bottom = np.maximum(edges.round().astype(int), 0)
        # JPEG and mp4 keep hue at half resolution, so a thin line takes on half of the backdrop's.
        washed = rgb(colour) + (_hue(BACKDROP) - _hue(colour)) / 2 * self.is_lossy
        pixels = self.pixels[top:bottom, left:right, None]
        return (np.linalg.norm(pixels - [rgb(colour), washed], axis=3) < 62).any(axis=2)

    def share(self, colour, area):
        return self.matching(colour, area).mean()

    def stroke(self, colour, line):
        """Return the share of a horizontal or vertical line (x1, y1, x2, y2) in a colour."""
        return self.matching(colour, line, 3).any(axis=int(line[0] == line[2])).mean()

    def outline(self, colour, box):
        """Whether all four sides of a box are "solid", "dashed" or "absent" in a colour."""
        left, top, right, bottom = np.add(box, [0, 0, 1, 1])
        # Labels lie on the left of the horizontal sides, and at the ends of the vertical ones.
        x, y, end = (left + right) / 2 + 10, top + 10, bottom - 20
        sides = (x, top, right, top), (x, bottom, right, bottom)
        sides += (left, y, left, end), (right, y, right, end)
        shares = [self.stroke(colour, side) for side in sides]
        if min(shares) > 0.9:
            return "solid"
        if min(shares) > 0.25 and np.mean(shares) < 0.8:
            return "dashed"
        return "absent" if max(shares) == 0 else f"partly drawn: {np.round(shares, 2)}"


def _decoded(content):
    return Drawing(Image.open(io.BytesIO(content)), is_lossy=True)


def saved_images(folder):
    return [_decoded(path.read_bytes()) for path in sorted(folder.iterdir())]


def report_images(path):
    """Return the report's whole images, without the close-ups of its insights."""
    page = re.sub(r'(?s)<div class="examples">.*?</div>', "", path.read_text("utf-8"))
    found = re.findall(r"data:image/jpeg;base64,([^\"]+)", page)
    return [_decoded(base64.b64decode(each)) for each in found]


def put_image(path, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, BACKDROP).save(path, "PNG")


def _case(folder, word, gt, rows, image_size):
    root = kits.write_task(folder / "kit", word, gt, 5, sizes=dict.fromkeys(gt, SIZE))
    for name in gt:
        put_image(root / f"Data/{kits.FOLDERS[word]}/val/{name}.JPEG", image_size)
    return root, kits.put(folder / "entry.txt", (" ".join(map(str, row)) for row in rows))


def det_case(folder, image_size=SIZE):
    """Write a devkit and predictions with a true positive, a missed box and a false positive."""
    gt = {"image_1": [(1, *FOUND), (2, *MISSED)]}
    rows = [(1, 1, 0.4, *FOUND_AS), (1, 1, 0.9, *FALSE)]
    return _case(folder, "det", gt, rows, image_size)


def gt_track_box(frame):
    return 20 + 30 * frame, 60, 99 + 30 * frame, 139


def false_track_box(frame):
    return 20 + 30 * frame, 200, 99 + 30 * frame, 279


def track_case(folder, image_size=SIZE):
    """Write missed track 0 and false-positive track 1. Both move 30 pixels a frame."""
    gt = {f"clip_1/{n:06d}": [(1, *gt_track_box(n), 0)] for n in range(FRAMES)}
    rows = [(n + 1, 1, 1, 0.9, *false_track_box(n)) for n in range(FRAMES)]
    return _case(folder, "vid", gt, rows, image_size)


def cls_case(folder):
    """Write one image whose top-1 prediction is wrong and whose second label is correct."""
    return _case(folder, "clsloc", {"image_1": [(1, *FOUND)]}, [(2, 1)], SIZE)


def parsing_case(folder, image_size=SIZE):
    """Write a ground-truth mask of one class, and a prediction with another class in `MISSED`."""
    gt = np.full(SIZE[::-1], GT_VALUE, np.uint8)
    predicted, (left, top, right, bottom) = gt.copy(), MISSED
    predicted[top : bottom + 1, left : right + 1] = WRONG_VALUE
    root = kits.write_parsing_kit(folder / "kit", {"a": gt})
    put_image(root / "images/validation/a.jpg", image_size)
    return root, kits.write_masks(folder / "entry.zip", {"a": predicted})


def blended(colour, opacity):
    return opacity * np.array(rgb(colour)) + (1 - opacity) * np.array(BACKDROP)
