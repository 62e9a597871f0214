"""Generated MOTChallenge datasets, with the output of a tracker that makes every kind of error."""

import numpy as np
import pytest

from tests.support.teams import put

SIZE = 640, 360
NAMES = ("MOT17-02-SDP", "MOT17-04-SDP")


def sequence(seed, frames=40, people=8, classes=(1,), size=SIZE):
    """Return the rows of gt.txt and of a tracker. Whole numbers and copies make exact ties."""
    random, gt, tracked = np.random.default_rng(seed), [], []
    for person in range(1, people + 1):
        extent = random.integers([20, 50], [50, 110]) * size[0] // 1280 * 2
        start = random.uniform(0, np.subtract(size, extent))
        speed = random.uniform(-1, 1, 2) * [200, 40] / max(frames, 40)
        kind, own_id = classes[person % len(classes)], person
        for frame in range(1, frames + 1):
            box = np.append(start + speed * frame, extent).round()
            if random.random() < 0.97:
                gt.append([frame, person, *box, kind == 1 and person != 5, kind, random.random()])
            own_id += 1000 * (random.random() < 0.04)
            if random.random() < 0.85:
                found = box + random.normal(0, extent[0] / 12, 4).round()
                tracked.append([frame, own_id, *found, round(random.random(), 3), -1, -1, -1])
                if random.random() < 0.05:
                    tracked.append([frame, own_id + 500, *tracked[-1][2:]])
    tracked = random.permutation(np.reshape(tracked, (-1, 10)))
    return np.reshape(gt, (-1, 9)), tracked[tracked[:, 0] != 7]


def text_of(rows):
    return "".join(",".join(f"{value:.10g}" for value in row) + "\n" for row in rows)


def write_sequence(folder, gt, frames, size=SIZE):
    info = f"seqLength={frames}\nimWidth={size[0]}\nimHeight={size[1]}\nframeRate=30\n"
    put(folder / "seqinfo.ini", f"[Sequence]\nname={folder.name}\nimDir=img1\n{info}")
    if gt is not None:
        put(folder / "gt/gt.txt", text_of(gt))


def write_benchmark(folder, names=NAMES, split="train", seed=0, change=None, frames=40, **options):
    """Return the split's folder and the tracker's. `change` rewrites the tracker's rows."""
    for number, name in enumerate(names):
        gt, tracked = sequence([seed, number], frames, **options)
        gt = None if split.startswith("test") else gt
        write_sequence(folder / "MOT" / split / name, gt, frames, options.get("size", SIZE))
        put(folder / "run" / f"{name}.txt", text_of(change(tracked) if change else tracked))
    return folder / "MOT" / split, folder / "run"


def scores_of(evaluation):
    """Return the metrics by sequence, and with the extra ones under TrackEval's "COMBINED_SEQ"."""
    scores = {e["name"]: e | {"hota": e["score"]} for e in evaluation.to_json()["snippets"]}
    extra = {e.key: e.value for group in evaluation.unofficial_metrics for e in group.metric_values}
    return scores | {"COMBINED_SEQ": evaluation.metrics | extra}


def assert_scores(ours, theirs):
    for name, expected in theirs.items():
        keys = expected.keys() if name == "COMBINED_SEQ" else expected.keys() & ours[name].keys()
        assert len(keys) >= 7
        wanted = pytest.approx({key: expected[key] for key in keys}, rel=0, abs=1e-9)
        assert {key: ours[name][key] for key in keys} == wanted, name
