"""Predictions in Parquet and safetensors files."""

import json
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from ilsvrc_core import evaluate
from ilsvrc_core.demo import CASES
from scripts.installers.pruning import EXCLUDED_MODULES
from tests.support.label_tables import NAMES, Model, save

M = Model.of()


@pytest.fixture
def labels(tmp_path):
    return save(tmp_path / "labels.csv", {"file": M.files, "label": NAMES[M.gt]})


def raw_tensor(path, dtype, shape, data, header_length=128):
    header = {"logits": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}
    text = json.dumps(header).encode().ljust(header_length)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def test_both_count_as_runs(tmp_path, labels, ilsvrc):
    runs = tmp_path / "runs"
    save(runs / "a.parquet", {"file": M.files, "logits": list(M.logits)})
    indexed = pd.DataFrame({"pred": pd.Categorical(NAMES[M.top1])}, index=M.files)
    save(runs / "b.parquet", indexed[::-1], index=True)
    save_file({"logits": M.logits, "labels": M.gt}, runs / "c.safetensors")
    entries = ilsvrc("compare", labels, runs, "--json")[1]["entries"]
    assert [each["metrics"]["top1_error"] for each in entries] == pytest.approx([M.error()] * 3)
    assert evaluate(runs / "c.safetensors").metrics["top1_error"] == pytest.approx(M.error())


# A header of 640 bytes makes the file begin like a pickle.
@pytest.mark.parametrize("header_length", [128, 640])
def test_bfloat16(tmp_path, labels, header_length):
    upper = (M.logits.view(np.uint32) >> 16).astype("<u2")
    path = raw_tensor(tmp_path / "a.safetensors", "BF16", [90, 3], upper.tobytes(), header_length)
    rounded = M._replace(logits=(upper.astype(np.uint32) << 16).view(np.float32))
    assert evaluate(labels, path).metrics["top1_error"] == pytest.approx(rounded.error())


def test_detections_in_parquet(tmp_path, demo):
    (case,) = [each for each in CASES if each.name == "det"]
    dataset, text = demo / case.dataset_root, demo / case.prediction_paths[0]
    names = ["image_id", "label", "score", "xmin", "ymin", "xmax", "ymax"]
    table = save(tmp_path / "det.parquet", pd.read_csv(text, sep=" ", names=names))
    assert evaluate(dataset, table).metrics == pytest.approx(evaluate(dataset, text).metrics)


def test_damaged_files_are_named(tmp_path, labels, ilsvrc):
    save_file({"logits": M.logits}, tensors := tmp_path / "a.safetensors")
    for path in (tensors, save(tmp_path / "a.parquet", {"pred": M.top1})):
        path.write_bytes(path.read_bytes()[:-20])
        status, text = ilsvrc("check", labels, path)
        assert status == 1 and "damaged or truncated" in text
    raw_tensor(tensors, "F8_E4M3", [90, 3], bytes(270))
    assert "Save it as float32" in ilsvrc("check", labels, tensors)[1]


def test_they_need_no_module_that_the_bundle_leaves_out(tmp_path, labels):
    save_file({"logits": M.logits}, tensors := tmp_path / "a.safetensors")
    table = save(tmp_path / "a.parquet", {"file": M.files, "logits": list(M.logits)})
    script = f"""
import sys

class Bundle:
    def find_spec(self, name, *_):
        if name in {EXCLUDED_MODULES}:
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Bundle())
from ilsvrc_core.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
    subprocess.run([sys.executable, "-c", script, "compare", labels, table, tensors], check=True)
