"""Make a world, plant a weakness in its model, and judge the insights. Tests can use this too.

world = make_world(tmp_path, "coco", "small", seed=1)
planted = plant(world, "edge", cost=0.05)
assert planted.rank(insights(world, planted.path)) == 1
assert planted.rank(changes(world, world.predictions(), planted.path)) == 1
assert not any(map(is_slice_finding, insights(world, world.predictions())))
"""

import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.cli.main import CANNOT_RUN, main
from tests.benchmarks.insights.box_worlds import Boxes, Tracks, Videos, VocBoxes
from tests.benchmarks.insights.worlds import FewClasses, ManyClasses, Masks

TASKS = {"cls-few": FewClasses, "cls-many": ManyClasses, "coco": Boxes, "voc": VocBoxes}
TASKS |= {"masks": Masks, "vid": Videos, "mot": Tracks}
SIZES = "small", "medium", "large"
LEAST_COST = 0.02
_NOT_SLICES = {"cause", "outcome", "probability"}


def make_world(folder, task, size="small", seed=0):
    """Write a dataset. The world has `dataset`, `options`, `predictions()` and `WEAKNESSES`."""
    world = TASKS[task](Path(folder), TASKS[task].SIZES[SIZES.index(size)], seed)
    world.root = open_devkit(world.dataset)
    return world


def expected_select(world, weakness):
    """Return the `select` of the insight that names a weakness."""
    victim, rival = world.classes[world.victim], world.classes[world.rival]
    is_classifier = isinstance(world, FewClasses)
    return {
        "class": {"class": victim},
        "confused-pair": {"true": victim, "predicted": rival},
        "night": {"weather": "night"},
        "false-at-night": {"weather": "night"},
        "class-at-night": {"class": victim, "weather": "night"},
        "dark": {"brightness": "dark"},
        "blurred": {"blur": "blurred"},
        "small": {"size": "small"},
        "tall": {"shape": "tall"},
        "wide": {"shape": "wide"},
        "edge": {"edge": "touching"},
        "crowded": {"crowd": "10-or-more"},
        "fast": {"motion": "fast"},
        "occluded": {"occlusion": "occluded"},
        "loose-boxes": {"cause": "poor-box"},
        "offset": {"cause": "poor-box"},
        "duplicates": {"cause": "duplicate"},
        "background": {"cause": "background"},
        "boundary": {"cause": "boundary"},
        "identity-switches": {"cause": "identity-switch"},
        "wrong-labels": {"probability": "bin-15"} if is_classifier else {"cause": "wrong-class"},
    }[weakness]


class Planted(NamedTuple):
    weakness: str
    path: Path
    cost: float
    """How much worse the headline metric is than that of `world.predictions()`."""
    select: dict

    def is_named_by(self, insight):
        """Whether the insight has the weakness's slice, neither wider nor narrower."""
        select = insight["select"]
        return (
            self.select.items() <= select.items()
            and select.keys() - self.select.keys() <= _NOT_SLICES
            and (self.weakness != "offset" or "offset" in insight["text"].lower())
        )

    def rank(self, found):
        """Return the place, from 1, of the first insight that names the weakness, or None."""
        return next((at for at, each in enumerate(found, 1) if self.is_named_by(each)), None)


def headline(world, path):
    """Return the headline metric, negated if it is an error rate."""
    options = {key: value for key, value in world.options.items() if key != "slices"}
    evaluation = evaluate(world.root, path, **options)
    # A box offset can be an error in the verdict. The file is then still scored as written.
    assert not evaluation.converted and not evaluation.provisional, evaluation
    metric, value = evaluation.metric_values[0]
    return -value if metric.key.endswith("error") else value


def plant(world, weakness, cost=0.05):
    """Write run 0 with a weakness of about this cost. Return None if it cannot cost LEAST_COST."""
    assert weakness in world.WEAKNESSES
    if not hasattr(world, "base_score"):
        world.base_score = headline(world, world.predictions())
    low, high, strength = (0.0, 0.0), None, 0.5
    for _ in range(6):
        path = world.predictions(0, weakness, strength)
        real = world.base_score - headline(world, path)
        is_close = real >= LEAST_COST and abs(real - cost) < 0.2 * cost
        if is_close or (strength == 1 and real < cost):
            break
        low, high = ((strength, real), high) if real < cost else (low, (strength, real))
        if high:
            share = (cost - low[1]) / (high[1] - low[1])
            strength = low[0] + (high[0] - low[0]) * min(max(share, 0.15), 0.85)
        else:
            strength = min(1, strength * cost / max(real, 1e-6))
    select = expected_select(world, weakness)
    return Planted(weakness, path, real, select) if real >= LEAST_COST else None


def insights(world, path):
    """Return the insights on one file, as dicts like those in JSON."""
    found = evaluate(world.dataset, path, **world.options).insights
    return [{key: getattr(e, key) for key in ("text", "gain", "count", "select")} for e in found]


def command_options(world):
    return [f"--{key}={value}" for key, value in world.options.items()]


def changes(world, baseline, other):
    """Return the insights that `ilsvrc compare` gives on the change from `baseline` to `other`."""
    with redirect_stdout(io.StringIO()) as printed:
        paths = map(str, (world.dataset, baseline, other))
        status = main(["compare", *paths, *command_options(world), "--json"])
    assert status != CANNOT_RUN, printed.getvalue()
    return json.loads(printed.getvalue())["differences"][0]["insights"]


def is_slice_finding(insight):
    return bool(insight["select"].keys() - _NOT_SLICES)
