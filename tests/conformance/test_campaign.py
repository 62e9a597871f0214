"""A quick sample of the campaign of damaged and valid files."""

import pytest

from tests.benchmarks.campaign import trials

# These kinds of damage may be undetectable on the test split, whose ground truth is secret.
NEED_GT = ("class numbering", "image numbering", "lines in another order", "images mixed up")
NEED_GT += ("masks flipped or rotated", "no convention: boxes", "no convention: classes shuffled")


@pytest.fixture(scope="module")
def campaign(data, tmp_path_factory):
    return trials.Campaign(data, tmp_path_factory.mktemp("campaign"), with_full_kits=False)


def test_no_damaged_file_is_ready_without_warning_and_no_copy_is_wrong(campaign):
    done = [campaign.damaged(seed) for seed in range(70)]
    assert [each for each in done if each.outcome == trials.WRONG_COPY] == []
    visible = [each for each in done if each.split == "val" or each.damage not in NEED_GT]
    # For a detector of a few classes, lost rows look the same as rows that it never predicted.
    visible = [each for each in visible if each.model not in ("one-class", "few classes")]
    assert [each for each in visible if each.outcome == trials.READY] == []
    assert sum(each.outcome == trials.REPAIRED for each in done) > 20


def test_no_valid_file_is_refused(campaign):
    done = [campaign.valid(seed) for seed in range(70)]
    assert [each for each in done if each.outcome not in (trials.READY, trials.WARNED)] == []


@pytest.mark.parametrize("split", ["val", "test"])
def test_orders_of_the_five_numbers_are_restored(campaign, split):
    outcomes = {campaign.reordered(order, split).outcome for order in range(1, 120, 13)}
    assert outcomes == {trials.REPAIRED}
