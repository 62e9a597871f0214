"""Measures the verdicts on damaged and valid files, and prints the tables of docs/findings.md."""

import argparse
import json
import os
import tempfile
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path

from tests.benchmarks.campaign import report, trials
from tests.benchmarks.inputs import DATA


def _arguments():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.campaign", description=__doc__)
    add = parser.add_argument
    add("first_seed", type=int, nargs="?", default=0)
    add("--damaged", type=int, default=1500, metavar="N", help="the number of damaged files")
    add("--valid", type=int, default=900, metavar="N", help="the number of valid files")
    add("--only", choices=trials.FAMILIES, help="use only the seeds of one family of datasets")
    add("--seed-only", type=int, nargs="+", metavar="S", help="replay these seeds in full")
    add("--keep", type=Path, metavar="FOLDER", help="leave the datasets and files in this folder")
    add("--outcomes", type=Path, metavar="FILE.json", help="save the outcome of every trial")
    return parser.parse_args()


def _seeds(arguments, number):
    seeds = (
        s for s in count(arguments.first_seed) if arguments.only in (None, trials.family_of(s))
    )
    return arguments.seed_only if arguments.seed_only and number else islice(seeds, number)


def _save(path, done):
    """Write one trial per line, without the messages, so that two runs can be compared by diff."""
    records = ({k: v for k, v in asdict(each).items() if k != "messages"} for each in done)
    path.write_text("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n")


def main():
    arguments = _arguments()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["ILSVRC_INSPECTOR_CACHE"] = f"{temporary}/cache"
        folder = arguments.keep or Path(temporary)
        campaign = trials.Campaign(DATA, folder, keeps_files=bool(arguments.keep))
        damaged = [campaign.damaged(seed) for seed in _seeds(arguments, arguments.damaged)]
        valid = [campaign.valid(seed) for seed in _seeds(arguments, arguments.valid)]
    if arguments.outcomes:
        _save(arguments.outcomes, [*damaged, *valid])
    if arguments.seed_only:
        for trial in [*damaged, *valid]:
            print(report.line(trial), *trial.messages, sep="\n    ")
    else:
        report.print_report(damaged, valid)


if __name__ == "__main__":
    main()
