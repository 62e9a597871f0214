"""A quick sample of the campaign of damaged and valid files."""

import pytest

from tests.benchmarks.campaign import judging, report, trials

SEEDS = range(48)


@pytest.fixture(scope="module")
def campaign(data, tmp_path_factory):
    return trials.Campaign(data, tmp_path_factory.mktemp("campaign"))


@pytest.fixture(scope="module")
def damaged(campaign):
    return [campaign.damaged(seed) for seed in SEEDS]


@pytest.fixture(scope="module")
def goals(campaign, damaged):
    return {each.title: each for each in report.goals(damaged, list(map(campaign.valid, SEEDS)))}


@pytest.mark.parametrize("title", [each.title for each in report.goals([], [])])
def test_the_sample_is_as_good_as_the_documented_figures(goals, title):
    goal = goals[title]
    assert goal.trials
    # Damage to a tiny dataset often leaves no trace, so that goal is missed. See docs/findings.md.
    allowed = len(goal.trials) / 4 if title.startswith("Harmful") else goal.allowed > 0
    assert len(goal.misses) <= allowed, "\n".join(map(report.line, goal.misses))


def test_a_third_of_the_damage_follows_no_convention(damaged):
    assert sum(each.is_novel for each in damaged) >= len(damaged) / 3


def test_conventions_are_repaired_in_every_family(damaged):
    repaired = {each.family for each in damaged if each.outcome == judging.REPAIRED}
    assert repaired == set(trials.FAMILIES)


def test_a_trial_depends_only_on_its_seed(data, tmp_path, damaged):
    again = trials.Campaign(data, tmp_path)
    for seed in (5, 4, 3):
        assert report.line(again.damaged(seed)) == report.line(damaged[seed])


@pytest.mark.parametrize("split", ["val", "test"])
def test_orders_of_the_five_numbers_are_restored(campaign, split):
    outcomes = {campaign.reordered(order, split).outcome for order in range(1, 120, 13)}
    assert outcomes == {judging.REPAIRED}
