"""What a trial is made of: random draws, a kind of damage, and a model's valid output."""

from collections.abc import Callable
from dataclasses import dataclass


class Dice:
    """A random generator that notes the parameters it draws, so that they can be printed."""

    def __init__(self, random):
        self.random, self.notes = random, []
        self.codes = []
        """Further finding codes that describe the damage, given the parameters that were drawn."""

    def _noted(self, name, value):
        self.notes.append(f"{name}={value}")
        return value

    def pick(self, name, options):
        """Return one of a list's items, or one of a dict's values."""
        key = self._noted(name, list(options)[self.random.integers(len(options))])
        return options[key] if isinstance(options, dict) else key

    def integer(self, name, low, high):
        """Return an integer from `low` to `high`, both included."""
        return self._noted(name, int(self.random.integers(low, high + 1)))

    def uniform(self, name, low, high):
        return self._noted(name, round(self.random.uniform(low, high), 3))

    def signed(self, name, low, high):
        """Return a number of either sign, whose magnitude is from `low` to `high`."""
        sign = int(self.random.choice([-1, 1]))
        return self._noted(name, sign * round(self.random.uniform(low, high), 3))


@dataclass(frozen=True)
class Damage:
    name: str
    apply: Callable
    """Takes the valid output, the world and the dice, and returns the damaged output."""
    codes: tuple
    """The findings that describe this damage."""
    is_novel: bool = False
    """Whether no convention covers it."""
    needs_gt: bool = False
    """Whether it is drawn only on splits with ground truth."""


def combined(novel, known):
    """Return damage that applies one of `novel` and then one of the conventions in `known`.

    Without ground truth, undoing only the convention is the best that can be done.
    """

    def apply(output, world, dice):
        first = dice.pick("first", {each.name: each for each in novel})
        dice.codes += first.codes
        output = first.apply(output, world, dice)
        return dice.pick("then", known)(output, world, dice)

    return Damage("combined with a convention", apply, ("unexplained",), True, needs_gt=True)


@dataclass
class Case:
    """A model's valid output. Each family of datasets says how to write and compare it."""

    task: str
    world: object
    model: str
    output: object
    damages: list

    def open_dataset(self, folder):
        """Return the opened dataset. A generated one is written into `folder`."""
        raise NotImplementedError

    def write(self, output, stem):
        """Write an output to `stem` plus a suffix, and return the path."""
        raise NotImplementedError

    def is_restored(self, copy, *, with_labels=True):
        """Whether the evaluated copy holds the valid output. Used without ground truth."""
        raise NotImplementedError

    def own_scores(self, output):
        """Return the metrics of an output as written, if the product need not compute them."""

    @property
    def chance(self):
        """The accuracy or AP of predictions that are unrelated to their images."""
        return 0.0
