"""COCO results read from a file must be what Python's own JSON parser finds in it."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilsvrc_core.files.json_lists import batches_of_list
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.opening import open_saved
from ilsvrc_core.support.errors import UnreadableError
from tests.support.coco import generate

STYLES = [{}, {"separators": (",", ":")}, {"indent": 2}, {"sort_keys": True, "indent": "\t"}]
EXTRAS = [
    {},
    {"file_name": "a.exr", "done": True, "keypoints": []},
    {"file_name": 'C:\\"a, b".jpg', "note": None},
    {"file_name": "caf\u00e9 007.png"},
]


def content(predictions):
    masks = predictions.instances.masks
    columns = [each.values.astype(float) for each in predictions.columns]
    return columns, predictions.width, masks and [(e["size"], e["counts"]) for e in masks.rles()]


def assert_read_as_python_reads(path, text):
    path.write_text(text)
    try:
        records = json.loads(text)
    except ValueError:
        with pytest.raises(UnreadableError):
            open_saved(path, None)
    else:
        np.testing.assert_equal(content(open_saved(path, None)), content(open_saved(records, None)))


@pytest.fixture(scope="module")
def records():
    return generate(0, 4, per_image=5)[1]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("extra", EXTRAS)
def test_any_layout_and_further_keys(tmp_path, records, style, extra):
    assert any("\\" in each["segmentation"]["counts"] for each in records)
    text = json.dumps([extra | each for each in records], **style)
    assert_read_as_python_reads(tmp_path / "results.json", text)


@pytest.mark.parametrize(
    "number",
    [
        *["1e-05", "-0.5", "-0", "0", "1E+3", "1e999", "0.10000000000000000555", "NaN", "null"],
        *[
            "007",
            "-01",
            "+1",
            ".5",
            "-.5",
            "1.",
            "1.e5",
            "1e",
            "inf",
            "nan",
            "0x10",
            "1_0",
            "",
            "-",
        ],
    ],
)
@pytest.mark.parametrize("row", [0, 3])
def test_a_number_is_one_only_if_json_says_so(tmp_path, records, number, row):
    marked = [each | {"score": "?"} if at == row else each for at, each in enumerate(records)]
    text = json.dumps(marked).replace('"?"', number)
    assert_read_as_python_reads(tmp_path / "results.json", text)


def test_whole_batches_of_irregular_records_need_no_python_objects(tmp_path):
    records = [{"score": row, "tags": [row] * (row % 3)} for row in range(60_000)]
    (tmp_path / "results.json").write_text(json.dumps(records))
    batches = list(batches_of_list(TextFile(tmp_path / "results.json")))
    parts = [each.columns(pa.struct([("score", pa.float64())])) for each in batches]
    assert len(batches) > 2
    assert pa.concat_arrays(parts).field("score").to_pylist() == list(range(60_000))


@settings(max_examples=400)
@given(st.data(), st.sampled_from(STYLES), st.sampled_from('\\",:[]{} \t\n.-+e019x'))
def test_one_changed_character(tmp_path_factory, records, data, style, character):
    text = json.dumps(records[:8], **style)
    # The file must still begin and end as a list of records does.
    at = data.draw(st.integers(len(text) // 8, len(text) * 6 // 8))
    text = (
        text[:at]
        + data.draw(st.sampled_from([character, "", character + text[at]]))
        + text[at + 1 :]
    )
    assert_read_as_python_reads(tmp_path_factory.getbasetemp() / "changed.json", text)
