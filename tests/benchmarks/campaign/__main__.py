"""python -m tests.benchmarks.campaign [FIRST_SEED]. It prints the tables of docs/findings.md."""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.campaign import trials
from tests.benchmarks.inputs import DATA

DAMAGED, VALID = 1200, 1000


def table(first_column, done, row_of, outcomes):
    counts = Counter((row_of(trial), trial.outcome) for trial in done)
    print(f"\n| {first_column} | Files | {' | '.join(map(str.capitalize, outcomes))} |")
    print("|---" + "|---:" * (len(outcomes) + 1) + "|")
    for row in sorted({row for row, _ in counts}):
        cells = [counts[row, outcome] for outcome in outcomes]
        print(f"| {row} | {sum(cells)} | {' | '.join(map(str, cells))} |")
    totals = Counter(trial.outcome for trial in done)
    print(f"| **all** | {len(done)} | {' | '.join(str(totals[each]) for each in outcomes)} |")


def main(first_seed):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ILSVRC_INSPECTOR_CACHE"] = f"{folder}/cache"
        campaign = trials.Campaign(DATA, Path(folder), with_full_kits=True)
        damaged = [campaign.damaged(first_seed + seed) for seed in range(DAMAGED)]
        damaged += [
            campaign.reordered(order, s) for order in range(1, 120) for s in ("val", "test")
        ]
        valid = [campaign.valid(first_seed + seed) for seed in range(VALID)]
    outcomes = [trials.REPAIRED, trials.REFUSED, trials.ASKED, trials.WARNED, trials.READY]
    for split in ("val", "test"):
        own = [trial for trial in damaged if trial.split == split]
        table(f"Damage, {split} split", own, lambda t: t.damage, [*outcomes, trials.WRONG_COPY])
    table("Valid predictions", valid, lambda trial: trial.model, outcomes[:0:-1])
    print("\nThe trials that miss the goal:")
    for trial in damaged:
        if trial.outcome in (trials.READY, trials.WRONG_COPY):
            print(trial)
    for trial in valid:
        if trial.outcome in (trials.REFUSED, trials.ASKED):
            print(trial)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
