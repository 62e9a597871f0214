from pathlib import Path

import pytest

from tests.fuzzing.readers import Readers

CRASHES = sorted((Path(__file__).parent / "crashes").iterdir())


@pytest.mark.parametrize("crash", CRASHES, ids=lambda path: path.name)
def test_input_that_once_crashed_gets_a_result_or_a_message(tmp_path, crash):
    assert Readers(tmp_path).feed(crash.read_bytes()) in ("result", "message")


def test_the_seeds_of_the_scenarios_are_valid(tmp_path):
    readers = Readers(tmp_path)
    seeds = [each for each in readers.seeds() if each[0] >= 9]
    assert [readers.feed(each) for each in seeds] == ["result"] * len(readers.scenarios)
