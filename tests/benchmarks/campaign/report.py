"""The standard that the campaign measures, and its report in Markdown."""

from collections import Counter
from typing import NamedTuple

from tests.benchmarks.campaign import judging, models
from tests.benchmarks.campaign.judging import CLEAN, CRASHED, DESCRIBED, REPAIRED

_WRONG = (judging.WRONG_SCORE, judging.WRONG_COPY)
_DAMAGED = (REPAIRED, DESCRIBED, judging.HARMLESS, judging.MISDESCRIBED, judging.UNDETECTED)
_DAMAGED += (*_WRONG, CRASHED)
_VALID = (CLEAN, judging.WARNED, judging.ASKED, judging.REFUSED, judging.MISREAD, CRASHED)


class Goal(NamedTuple):
    """At most the share `allowed` of `trials` may be `misses`."""

    title: str
    trials: list
    misses: list
    allowed: float

    @property
    def is_met(self):
        return len(self.misses) <= self.allowed * len(self.trials)


def goals(damaged, valid):
    def goal(title, trials, is_miss, allowed):
        return Goal(title, trials, [each for each in trials if is_miss(each.outcome)], allowed)

    val, test = ([each for each in damaged if each.split == split] for split in ("val", "test"))
    harmful = [each for each in val if each.is_harmful]
    complete = [each for each in valid if each.model not in (models.RANDOM, models.PARTIAL)]
    return [
        goal("Wrong copies and converted scores, with ground truth", val, _WRONG.__contains__, 0),
        goal(
            "Harmful damage that is neither repaired nor described",
            harmful,
            lambda outcome: outcome not in (REPAIRED, DESCRIBED),
            0.02,
        ),
        goal("False alarms on valid files", complete, CLEAN.__ne__, 0.02),
        goal("Wrong copies, without ground truth", test, _WRONG.__contains__, 0),
        goal("Crashes", [*damaged, *valid], CRASHED.__eq__, 0),
    ]


def _print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |")


def _print_table(title, trials, row_of, outcomes):
    if not trials:
        return
    totals = Counter(each.outcome for each in trials)
    counts = Counter((row_of(each), each.outcome) for each in trials)
    outcomes = [each for each in outcomes if totals[each]]
    print()
    _print_row(title, "Files", *map(str.capitalize, outcomes))
    print("|---" + "|---:" * (len(outcomes) + 1) + "|")
    for row in sorted({row for row, _ in counts}):
        cells = [counts[row, outcome] for outcome in outcomes]
        _print_row(row, sum(cells), *cells)
    _print_row("**all**", len(trials), *(totals[each] for each in outcomes))


def _kind(trial):
    return f"no convention: {trial.damage}" if trial.is_novel else trial.damage


def _share(count, total):
    return f"{count} of {total} ({count / total:.1%})" if total else "none"


def line(trial):
    """Describe a trial in one line. Two scores are the top-5 and the top-1 error."""
    scores = [
        f"{name} {'/'.join('none' if v is None else f'{v:.3f}' for v in metrics.values())}"
        for name, metrics in trial.scores.items()
    ]
    parts = [
        f"{trial.seed} {trial.outcome.upper()}",
        f"{trial.family} {trial.task} {trial.split} ({trial.world})",
        trial.model,
        f"{trial.damage or 'valid'} {trial.parameters and f'({trial.parameters})'}".strip(),
        ", ".join(scores),
        " ".join(" ".join(trial.findings).split()) or "no findings",
    ]
    return "; ".join(filter(None, parts))


def print_report(damaged, valid):
    families = sorted({each.family for each in [*damaged, *valid]})
    for family in families:
        own = [each for each in damaged if each.family == family]
        val, test = ([each for each in own if each.split == split] for split in ("val", "test"))
        _print_table(f"{family}: damage, with ground truth", val, _kind, _DAMAGED)
        _print_table(
            f"{family}: damage, without ground truth",
            test,
            lambda trial: "no convention" if trial.is_novel else trial.damage,
            _DAMAGED,
        )
    _print_table("Valid predictions", valid, lambda each: f"{each.family}: {each.model}", _VALID)
    print()
    _print_row("Standard", *families, "All", "Allowed", "Met")
    print("|---" + "|---:" * (len(families) + 3) + "|")
    standard = goals(damaged, valid)
    for goal in standard:
        misses, totals = (Counter(t.family for t in each) for each in (goal.misses, goal.trials))
        cells = [_share(misses[each], totals[each]) for each in families]
        overall = _share(len(goal.misses), len(goal.trials))
        _print_row(goal.title, *cells, overall, f"{goal.allowed:.0%}", ("no", "yes")[goal.is_met])
    novel = _share(sum(each.is_novel for each in damaged), len(damaged))
    print(f"\nDamage that no convention covers: {novel}. At least a third is required.")
    print("\nThe trials that miss the standard:\n")
    for each in dict.fromkeys(line(trial) for goal in standard for trial in goal.misses):
        print(f"- {each}")
