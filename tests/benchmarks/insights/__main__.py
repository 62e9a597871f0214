"""Plants weaknesses in simulated models, and measures how often the insights name them."""

import argparse
import os
import tempfile
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.parallel import CORES
from tests.benchmarks.insights import planting

_UNIFORM_RUNS = 3
_WEAKNESSES = sorted({name for each in planting.TASKS.values() for name in each.WEAKNESSES})
_LEGEND = """
weakness, regression  The planted weakness is among the first three insights. The target is 95%.
first                 It is the first insight.
gain/cost             Its stated gain over its true cost: median (10th to 90th percentile). The
                      gain of an error type also includes the errors that the base model has.
uniform               A model with uniform errors gets a slice finding. The target is at most 5%.
equal                 Two independent and equally good runs get any insight.
dropped               Trials in which the weakness could not cost 0.02."""


class Trial(NamedTuple):
    task: str
    size: str
    seed: int
    weakness: str
    kind: str
    """One of weakness, regression, uniform, equal and dropped."""
    insights: tuple = ()
    planted: planting.Planted | None = None

    @property
    def rank(self):
        return self.planted.rank(self.insights) or np.inf

    @property
    def failed(self):
        if self.kind == "uniform":
            return any(map(planting.is_slice_finding, self.insights))
        return self.rank > 3 if self.planted else bool(self.insights)

    @property
    def gain_ratio(self):
        sign = -1 if self.kind == "regression" else 1
        return sign * self.insights[self.rank - 1]["gain"] / self.planted.cost

    def __str__(self):
        cost = f", cost {self.planted.cost:.3f}, {self.planted.select}" if self.planted else ""
        lines = [f"    {e['gain']:+.3f} {dict(e['select'])} {e['text']}" for e in self.insights]
        name = f"{self.task}:{self.size}:{self.seed}:{self.weakness}"
        return "\n".join([f"{'MISS' if self.failed else 'ok'} {self.kind} {name}{cost}", *lines])


def _trials(world, key, weaknesses, retrained):
    """Yield the trials of one world. Each depends only on `key` and its weakness."""
    runs = [world.predictions(run) for run in range(_UNIFORM_RUNS)]
    for at, path in enumerate(runs if "none" in weaknesses else []):
        yield Trial(*key, "none", "uniform", planting.insights(world, path))
        yield Trial(*key, "none", "equal", planting.changes(world, runs[at - 1], path))
    for weakness in (each for each in world.WEAKNESSES if each in weaknesses):
        random = np.random.default_rng(zlib.crc32(repr((*key, weakness)).encode()))
        # Costs are log-uniform, so that many are near the least that must be found.
        planted = planting.plant(world, weakness, 0.022 * (0.1 / 0.022) ** random.random())
        if not planted:
            yield Trial(*key, weakness, "dropped")
            continue
        yield Trial(*key, weakness, "weakness", planting.insights(world, planted.path), planted)
        # Wrong labels in the ground truth are the same for both runs, and so are no regression.
        if weakness != "wrong-labels":
            found = planting.changes(world, runs[retrained], planted.path)
            yield Trial(*key, weakness, "regression", found, planted)


def _run_world(arguments, key):
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["ILSVRC_INSPECTOR_CACHE"] = f"{temporary}/cache"
        folder = arguments.keep / "-".join(map(str, key)) if arguments.replay else temporary
        try:
            world = planting.make_world(folder, *key)
            if arguments.replay:
                print("Dataset and options:", world.dataset, *planting.command_options(world))
            return list(_trials(world, key, arguments.weakness, int(arguments.retrained)))
        except Exception as error:
            error.add_note(f"The world is {':'.join(map(str, key))}.")
            raise


def _share(flags):
    return f"{np.mean(flags):.0%} of {len(flags)}" if flags else "-"


def _row(trials):
    kinds, cells = defaultdict(list), []
    for each in trials:
        kinds[each.kind].append(each)
    for own in kinds["weakness"], kinds["regression"]:
        ratios = [each.gain_ratio for each in own if not each.failed]
        spread = np.percentile(ratios, [50, 10, 90]) if ratios else None
        cells.append(_share([not each.failed for each in own]))
        cells.append(f"{np.mean([each.rank == 1 for each in own]):.0%}" if own else "-")
        cells.append("{:.2f} ({:.2f} to {:.2f})".format(*spread) if ratios else "-")
    cells += [_share([each.failed for each in kinds[kind]]) for kind in ("uniform", "equal")]
    return [*cells, len(kinds["dropped"])]


def _print_report(trials):
    line = "{:<18}{:>13}{:>6}{:>22}{:>13}{:>6}{:>22}{:>12}{:>12}{:>8}".format
    titles = [t for kind in ("weakness", "regression") for t in (kind, "first", "gain/cost")]
    print(line("", *titles, "uniform", "equal", "dropped"))
    for field in "task", "size", "weakness":
        for value in sorted({getattr(each, field) for each in trials}):
            print(line(value, *_row(each for each in trials if getattr(each, field) == value)))
        print()
    print(line("all", *_row(trials)))
    if costs := [each.planted.cost for each in trials if each.kind == "weakness"]:
        least, median, most = np.percentile(costs, [0, 50, 100])
        print(f"\nThe true costs are from {least:.3f} to {most:.3f}, with the median {median:.3f}.")
    print(_LEGEND)


def _arguments():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.insights", description=__doc__)
    add, weaknesses = parser.add_argument, [*_WEAKNESSES, "none"]
    add("--seed", type=int, default=0, help="the first seed")
    add("--trials", type=int, default=1, help="the number of datasets of each task and size")
    add("--task", nargs="+", choices=planting.TASKS, default=list(planting.TASKS))
    add("--size", nargs="+", choices=planting.SIZES, default=planting.SIZES)
    add("--weakness", nargs="+", choices=weaknesses, default=weaknesses, help="none is uniform")
    add("--retrained", action="store_true", help="compare with an independent base run")
    add("--jobs", type=int, default=CORES, help="the number of processes")
    add("--verbose", action="store_true", help="list each miss, with its insights")
    add("--replay", metavar="TASK:SIZE:SEED:WEAKNESS", help="run one trial, and keep its files")
    add("--keep", type=Path, metavar="FOLDER", help="the folder for the files of --replay")
    return parser.parse_args()


def main():
    arguments = _arguments()
    if arguments.replay:
        task, size, seed, *arguments.weakness = arguments.replay.split(":")
        arguments.keep = arguments.keep or Path(tempfile.mkdtemp(prefix="insights-"))
        print(*_run_world(arguments, (task, size, int(seed))), sep="\n")
        return
    seeds = range(arguments.seed, arguments.seed + arguments.trials)
    # The large datasets go first, so that the processes finish together.
    keys = [(t, s, n) for s, t, n in product(arguments.size[::-1], arguments.task, seeds)]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        trials = [t for own in pool.map(partial(_run_world, arguments), keys) for t in own]
    if arguments.verbose:
        print(*(each for each in trials if each.failed), "", sep="\n")
    _print_report(trials)


if __name__ == "__main__":
    main()
