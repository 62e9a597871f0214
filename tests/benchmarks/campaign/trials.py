"""Trials: a model writes a file, which may be damaged. A trial depends only on its seed."""

import shutil
import traceback
from contextlib import contextmanager

import numpy as np

from tests.benchmarks.campaign import judging
from tests.benchmarks.campaign.cases import Dice
from tests.benchmarks.campaign.coco import Coco
from tests.benchmarks.campaign.folders import Folders
from tests.benchmarks.campaign.ilsvrc import Ilsvrc
from tests.benchmarks.campaign.ilsvrc_damage import five_numbers_reordered

FAMILIES = {"ilsvrc": Ilsvrc, "coco": Coco, "folders": Folders}
_NOVEL_SHARE = 0.55
_ATTEMPTS = 25


def family_of(seed):
    return list(FAMILIES)[seed % len(FAMILIES)]


def _is_same(output, other):
    if isinstance(output, list):
        return len(output) == len(other) and all(map(np.array_equal, output, other))
    return output.shape == other.shape and np.allclose(output, other, rtol=0, atol=1e-4)


def _suitable(case):
    return [each for each in case.damages if case.world.split == "val" or not each.needs_gt]


class Campaign:
    def __init__(self, data, folder, *, keeps_files=False):
        self._folder, self._keeps_files = folder, keeps_files
        self._families = {name: family(data, folder) for name, family in FAMILIES.items()}

    def valid(self, seed):
        random = np.random.default_rng([0, seed])
        case = self._families[family_of(seed)].draw(random, is_damaged=False)
        trial = judging.Trial.of(seed, family_of(seed), case)
        with self._running(trial, f"valid-{seed}") as folder:
            judging.judge_valid(trial, case, folder)
        return trial

    def damaged(self, seed):
        random = np.random.default_rng([1, seed])
        family, is_novel = self._families[family_of(seed)], random.random() < _NOVEL_SHARE
        while True:
            case = family.draw(random, is_damaged=True)
            kinds = [each for each in _suitable(case) if each.is_novel == is_novel]
            if not kinds:
                continue
            # Combinations have many forms, so they are drawn more often.
            weights = np.array([len(kinds) / 6 if each.needs_gt else 1 for each in kinds])
            damage = kinds[random.choice(len(kinds), p=weights / weights.sum())]
            # Some damage changes only some datasets, such as those with portrait images.
            for _ in range(_ATTEMPTS):
                if damage in _suitable(case):
                    output = damage.apply(case.output, case.world, dice := Dice(random))
                    if len(output) and not _is_same(output, case.output):
                        return self._judged(seed, family_of(seed), case, damage, dice, output)
                case = family.draw(random, is_damaged=True)

    def reordered(self, order, split):
        """Run a trial with the confidence and corners in another order, from 1 to 119."""
        dice, damage = Dice(np.random.default_rng([2, order])), five_numbers_reordered(order)
        case = self._families["ilsvrc"].strong_detector(split, dice.random)
        output = damage.apply(case.output, case.world, dice)
        return self._judged(order, "ilsvrc", case, damage, dice, output)

    def _judged(self, seed, family, case, damage, dice, output):
        trial = judging.Trial.of(seed, family, case)
        trial.damage, trial.is_novel = damage.name, damage.is_novel
        trial.parameters = ", ".join(dice.notes)
        with self._running(trial, f"damaged-{seed}") as folder:
            judging.judge_damaged(trial, case, output, (*damage.codes, *dice.codes), folder)
        return trial

    @contextmanager
    def _running(self, trial, name):
        """Give the trial a folder, and record an exception as its outcome."""
        (folder := self._folder / name).mkdir(parents=True, exist_ok=True)
        try:
            yield folder
        except Exception as error:
            trial.outcome, trial.findings = judging.CRASHED, [repr(error)]
            trial.messages.append(traceback.format_exc())
        finally:
            if not self._keeps_files:
                shutil.rmtree(folder)
