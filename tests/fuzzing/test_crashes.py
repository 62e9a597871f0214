from pathlib import Path

import pytest

from tests.fuzzing.readers import Readers

CRASHES = sorted((Path(__file__).parent / "crashes").iterdir())


@pytest.mark.parametrize("crash", CRASHES, ids=lambda path: path.name)
def test_input_that_once_crashed_now_gets_a_result_or_a_message(tmp_path, crash):
    assert Readers(tmp_path).feed(crash.read_bytes()) in ("result", "message")
