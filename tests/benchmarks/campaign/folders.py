"""Cases on class folders: logits of shape (images, classes), saved as an array or as CSV."""

import csv
from dataclasses import dataclass

import numpy as np

from ilsvrc_core import open_devkit
from tests.benchmarks.campaign import codes, folder_worlds, id_damage, models
from tests.benchmarks.campaign.cases import Case, Damage, combined
from tests.benchmarks.campaign.folder_worlds import natural_key


def _order(names, key=None):
    return np.array(sorted(range(len(names)), key=lambda at: (key or str)(names[at])))


def _relabelled(logits, mapping):
    """Move each class's logit to its new column. Merged classes keep the higher logit."""
    moved = np.full_like(logits, logits.min() - 1)
    np.maximum.at(moved.T, mapping, logits.T)
    return moved


def _rows_by(order):
    return lambda logits, world, dice: logits[order(world, dice)]


def _columns_by(key):
    return lambda logits, world, _: logits[:, _order(world.classes, key)]


def _mapped_twice(logits, world, _):
    return _relabelled(logits, _order(world.classes, natural_key))


def _gpu_order(world, dice):
    orders = id_damage.gpu_orders(world.image_count, dice)
    return dice.pick("order", {n: e for n, e in orders.items() if len(e) == world.image_count})


def _unfilled(logits, world, dice):
    return np.where(id_damage.lost(np.arange(len(logits)), world, dice)[:, None], 0, logits)


def _listing_order(world, dice):
    """Go through the folders in the arbitrary order of `os.listdir`."""
    return np.argsort(dice.random.permutation(world.class_count)[world.labels], kind="stable")


_NATURAL = Damage("classes in natural order", _columns_by(natural_key), codes.CLASSES)
_BY_PATH = Damage("rows sorted by whole path", _rows_by(lambda w, _: _order(w.paths)), codes.IMAGES)
_BY_NAME = Damage("rows sorted by base name", _rows_by(lambda w, _: _order(w.files)), codes.IMAGES)
_ANY_FORM = [
    *id_damage.damages(_relabelled, lambda logits, order: logits[order]),
    Damage("ids mapped twice", _mapped_twice, codes.CLASSES, is_novel=True),
    Damage("classes sorted without case", _columns_by(str.lower), codes.CLASSES, is_novel=True),
]
# Whole folders in another order cannot be told from classes in another order.
_EITHER = (*codes.IMAGES, *codes.CLASSES)
_WITHOUT_NAMES = [
    *_ANY_FORM,
    _NATURAL,
    _BY_PATH,
    _BY_NAME,
    Damage("rows in the GPUs' order", _rows_by(_gpu_order), codes.IMAGES),
    Damage("rows reversed", lambda logits, *_: logits[::-1], codes.IMAGES),
    Damage("placeholders", _unfilled, codes.PLACEHOLDERS),
    Damage("folders in listing order", _rows_by(_listing_order), _EITHER, is_novel=True),
    combined(_ANY_FORM, {each.name: each.apply for each in (_NATURAL, _BY_PATH, _BY_NAME)}),
]
_FORMS = {
    "logits.npy": (0.6, _WITHOUT_NAMES),
    "CSV of class names": (0.15, _ANY_FORM),
    "CSV of probabilities": (0.15, _ANY_FORM),
    "CSV of class numbers": (0.1, [*_ANY_FORM, _NATURAL]),
}


@dataclass
class FolderCase(Case):
    form: str = ""

    def open_dataset(self, folder):
        return open_devkit(self.world.write(folder))

    def write(self, output, stem):
        if self.form == "logits.npy":
            np.save(path := stem.with_suffix(".npy"), output)
            return path
        classes, best = self.world.classes, output.argmax(axis=1)[:, None]
        odds = np.exp(output.astype(float))
        header, cells = {
            "CSV of class names": (["prediction"], np.array(classes)[best]),
            "CSV of class numbers": (["prediction"], best),
            "CSV of probabilities": (classes, odds / odds.sum(axis=1, keepdims=True)),
        }[self.form]
        rows = [[name, *row] for name, row in zip(self.world.paths, cells.tolist(), strict=True)]
        with (path := stem.with_suffix(".csv")).open("w", newline="") as file:
            csv.writer(file).writerows([["image", *header], *rows])
        return path

    def own_scores(self, output):
        return {"top1_error": float((output.argmax(axis=1) != self.world.labels).mean())}

    @property
    def chance(self):
        shares = np.bincount(self.world.labels) / self.world.image_count
        return float(shares[self.output.argmax(axis=1)].mean())


class Folders:
    def __init__(self, *_):
        pass

    def draw(self, random, *, is_damaged):
        world = folder_worlds.generated(random)
        form = str(random.choice(list(_FORMS), p=[share for share, _ in _FORMS.values()]))
        if form == "CSV of class numbers" and world.classes[0].isdigit():
            form = "CSV of class names"
        world.name += f", {form}"
        model = models.choose(models.LOGIT_MODELS, random, is_damaged=is_damaged)
        logits = models.logits(world, model, random)
        case = FolderCase("cls", world, model, logits, _FORMS[form][1], form)
        if model != models.RANDOM and 1 - case.own_scores(logits)["top1_error"] < case.chance + 0.1:
            return self.draw(random, is_damaged=is_damaged)
        return case
