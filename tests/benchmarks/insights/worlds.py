"""Generated datasets of labels and masks, each with a model whose errors are uniform.

A run makes the same random draws whatever is planted in it. So a planted file differs from its
base only by the weakness, and the cost grows steadily with the strength, which is from 0 to 1.
"""

import io
import zlib

import cv2
import numpy as np
from PIL import Image

from tests.support import kits, label_tables, mask_folders

_ANIMALS = "ant bee cat cow dog eel fox goat hen jay koi mole owl pig sheep yak"


class World:
    """A dataset in `folder`. `options` are the keywords with which `evaluate` scores it."""

    SIZES = (200, 1000, 5000)
    """The numbers of images or frames in a small, a medium and a large dataset."""
    IMAGE_SIZE = 128, 96
    CLASS_COUNTS = 4, 8, 16
    WEAKNESSES = "class", "confused-pair", "night", "class-at-night", "dark", "blurred"

    def __init__(self, folder, image_count, seed):
        self.folder, self.image_count, self.seed = folder, image_count, seed
        self.random = random = np.random.default_rng([seed, image_count, self._number()])
        count = random.choice(self.CLASS_COUNTS)
        self.classes = _ANIMALS.split()[:count] if count <= 16 else _many_names(count)
        shares = random.permutation(np.arange(1, count + 1) ** -0.8)
        self.shares = shares / shares.sum()
        self.error_scale = random.uniform(0.6, 1.5)
        self.names = [f"image_{at:05d}" for at in range(image_count)]
        self.is_night = self._some(image_count, 0.15, 0.45)
        self.is_dark = self._some(image_count, 0.1, 0.3)
        self.is_blurred = self._some(image_count, 0.1, 0.3)
        self.options = {"slices": folder / "slices.csv"}
        self.dataset = self._generate()
        self._write_slices(self.names, self.is_night)

    def predictions(self, run=0, weakness=None, strength=0.0):
        """Write a run's predictions, and return their path. Runs are independent."""
        random = np.random.default_rng([self.seed, self.image_count, self._number(), run + 1])
        return self._predict(random, self.folder / (weakness or f"run-{run}"), weakness, strength)

    def _number(self):
        return zlib.crc32(type(self).__name__.encode())

    def _some(self, count, least, most):
        return self.random.permutation(count) < max(count * self.random.uniform(least, most), 1)

    def _labels(self, shape):
        return self.random.choice(len(self.classes), shape, p=self.shares)

    def _other_labels(self, random, labels):
        """Draw wrong labels by class frequency, so that rare classes lose no more precision."""
        keys = np.log(self.shares) + random.gumbel(size=(*labels.shape, len(self.classes)))
        np.put_along_axis(keys, labels[..., None], -np.inf, -1)
        return keys.argmax(-1)

    def _choose_classes(self, labels, least):
        """Choose the class that a weakness affects, and the class that it is confused with."""
        counts = np.bincount(labels.ravel(), minlength=len(self.classes))
        self.victim = self.random.choice(np.flatnonzero(counts >= min(least, counts.max())))
        self.rival = self.random.choice(np.setdiff1d(np.flatnonzero(counts), self.victim))

    def _groups(self, image, label):
        """Return which objects each weakness affects."""
        is_victim, is_night = label == self.victim, self.is_night[image]
        return {
            "class": is_victim,
            "confused-pair": is_victim,
            "night": is_night,
            "class-at-night": is_victim & is_night,
            "dark": self.is_dark[image],
            "blurred": self.is_blurred[image],
        }

    def _write_slices(self, names, is_night):
        """Write the weather, and a camera that never matters."""
        weather = np.where(is_night, "night", self.random.choice(["sun", "rain"], len(names)))
        camera = self.random.choice(["front", "rear", "left", "right"], len(names))
        rows = map(",".join, zip(names, weather, camera, strict=True))
        kits.put(self.options["slices"], ["image,weather,camera", *rows])

    def _write_images(self, paths):
        """Write JPEGs. A few drawings are used many times, since encoding is slow."""
        (width, height), encoded = self.IMAGE_SIZE, {}
        for at, path in enumerate(paths):
            key = at % 16, self.is_dark[at], self.is_blurred[at]
            if key not in encoded:
                cells = np.random.default_rng(key[0]).integers(10, 240, (6, 8, 1), np.uint8)
                pixels = cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST)
                pixels = cv2.GaussianBlur(pixels, (0, 0), max(width / 100, 3)) if key[2] else pixels
                content = io.BytesIO()
                Image.fromarray(pixels // 5 if key[1] else pixels).save(content, "JPEG", quality=90)
                encoded[key] = content.getvalue()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encoded[key])


def _many_names(count):
    return sorted(f"{a}_{b}" for a in _ANIMALS.split() for b in _ANIMALS.split())[:count]


class FewClasses(World):
    """Class folders, and a calibrated classifier whose wrong labels are equally likely."""

    CLASS_COUNTS = 3, 5, 10
    WEAKNESSES = *World.WEAKNESSES, "wrong-labels"

    def _generate(self):
        self.label = self._labels(self.image_count)
        self.label[: len(self.classes)] = np.arange(len(self.classes))
        # No smaller class can cost 0.02 of the accuracy.
        self._choose_classes(self.label, 0.04 * self.image_count)
        return self._write_dataset(self.folder / "dataset")

    def _write_dataset(self, root):
        pairs = zip(self.label, self.names, strict=True)
        self.files = [f"{self.classes[label]}/{name}.jpg" for label, name in pairs]
        self._write_images(root / "val" / each for each in self.files)
        self.names = self.files
        return root

    def _predict(self, random, path, weakness, strength):
        count, rows = len(self.classes), np.arange(self.image_count)
        confidence = 1 - 0.6 * random.beta(0.6 * self.error_scale, 1.6, len(rows))
        wrong = (self.label + random.integers(1, count, len(rows))) % count
        is_correct = random.random(len(rows)) < confidence
        top = np.where(is_correct, self.label, wrong)
        groups = self._groups(rows, self.label) | {"wrong-labels": random.random(len(rows)) < 0.2}
        is_hit = groups.get(weakness, False) & (random.random(len(rows)) < strength)
        top[is_hit] = self.rival if weakness == "confused-pair" else wrong[is_hit]
        # A wrong label in the ground truth looks like an error of which the model is sure.
        sure = random.uniform(0.95, 0.999, len(rows))
        usual = random.choice(confidence[~is_correct], len(rows))
        confidence[is_hit] = (sure if weakness == "wrong-labels" else usual)[is_hit]
        rest = random.exponential(size=(len(rows), count)) + 0.01
        rest[rows, self.label] *= 1 + count / 3
        rest[rows, top] = 0
        rest *= ((1 - confidence) / rest.sum(1))[:, None]
        rest = np.minimum(rest, 0.95 * confidence[:, None])
        rest[rows, top] = confidence
        probabilities = (rest / rest.sum(1, keepdims=True)).astype(np.float32)
        columns = {"image": self.files} | dict(zip(self.classes, probabilities.T, strict=True))
        return label_tables.save(path.with_suffix(".parquet"), columns)


class ManyClasses(FewClasses):
    """The same classifier, with the ground truth in a label table."""

    CLASS_COUNTS = 30, 100

    def _write_dataset(self, root):
        self.names = self.files = [f"{name}.jpg" for name in self.names]
        self._write_images(root / "images" / each for each in self.files)
        labels = np.array(self.classes)[self.label]
        return label_tables.save(root / "val.csv", {"image": self.files, "label": labels})


class Masks(World):
    """Masks of a few regions each. The model mislabels some regions and displaces the borders."""

    SIZES = 50, 200, 600
    WEAKNESSES = *World.WEAKNESSES, "boundary"
    _REGIONS = 8

    def _generate(self):
        root, (width, height) = self.folder / "dataset", self.IMAGE_SIZE
        self.label = self._labels((self.image_count, self._REGIONS))
        self._choose_classes(self.label, 10)
        y, x = np.ogrid[:height, :width]
        centres = self.random.integers(0, self.IMAGE_SIZE, (*self.label.shape, 2))[..., None, None]
        self.regions = [((x - e[:, 0]) ** 2 + (y - e[:, 1]) ** 2).argmin(0) for e in centres]
        kits.put(root / "classes.txt", self.classes)
        self._write_images(root / "images" / f"{name}.jpg" for name in self.names)
        self._write_masks(root / "masks", self.label, np.zeros((self.image_count, 2), int))
        return root

    def _predict(self, random, path, weakness, strength):
        shape, image = self.label.shape, np.arange(self.image_count)[:, None]
        wrong = self._other_labels(random, self.label)
        label = np.where(random.random(shape) < 0.08 * self.error_scale, wrong, self.label)
        is_hit = self._groups(image, self.label).get(weakness, False)
        is_hit = is_hit & (random.random(shape) < strength)
        label[is_hit] = self.rival if weakness == "confused-pair" else wrong[is_hit]
        reach = 1.2 + 3.2 * strength * (weakness == "boundary")
        shifts = (random.uniform(-1, 1, (self.image_count, 2)) * reach).round().astype(int)
        return self._write_masks(path, label, shifts)

    def _write_masks(self, folder, label, shifts):
        masks = {}
        for name, own, regions, shift in zip(self.names, label, self.regions, shifts, strict=True):
            pairs = zip(regions.shape, shift, strict=True)
            rows, columns = (np.clip(np.arange(side) + by, 0, side - 1) for side, by in pairs)
            masks[name] = own.astype(np.uint8)[regions[rows][:, columns]]
        return mask_folders.save(folder, "{}.png", masks)
