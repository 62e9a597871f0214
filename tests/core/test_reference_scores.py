"""What `score --extra` prints for generated videos, against other evaluators and plain loops."""

from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from trackeval import metrics

from tests.support import kits, reference
from tests.support.trackeval_reference import KEYS

CLASSES, VIDEOS, FRAMES = 3, 2, 14
VIDEO_OF = [video for video in range(VIDEOS) for _ in range(FRAMES)]
COCO_KEYS = ["ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"]
COCO_KEYS += ["ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"]


def scene(seed, spacing):
    """Objects of all sizes and speeds, `spacing` pixels apart, and a tracker that loses some."""
    random = np.random.default_rng(seed)
    gt, tracked = [[] for _ in VIDEO_OF], []
    for video, track in np.ndindex(VIDEOS, 6):
        label, side = 1 + (track + video) % CLASSES, [20, 60, 120][track % 3] + track
        speed = side * [0, 0.02, 0.1][track // 2]
        # Eleven frames, since no count of them is exactly 80% or 20%.
        first, own_id, presence = random.integers(4), track, random.uniform(0.1, 1.3)
        for frame in range(first, first + 11):
            x = round(20 + spacing * track + speed * frame)
            box, index = np.array([x, 20, x + side, 20 + side]), video * FRAMES + frame + 1
            gt[index - 1].append((label, *box.tolist(), track))
            own_id += 10 * (random.random() < 0.1)
            if random.random() < presence:
                found = (box + random.normal(0, side / 12, 4)).round().astype(int).tolist()
                tracked.append((index, label, own_id, round(random.random(), 6), *found))
    for track in range(500, 520):
        x, index = int(random.integers(300)), int(random.integers(len(gt))) + 1
        top = 200 if spacing > 100 else 20
        tracked.append(
            (index, 1 + track % CLASSES, track, round(random.random(), 6), x, top, x + 60, top + 60)
        )
    return gt, tracked


@pytest.fixture
def scored(tmp_path, write, ilsvrc):
    def score(task, seed, spacing=15):
        gt, tracked = scene(seed, spacing)
        names = [f"video_{video}/{at % FRAMES:06d}" for at, video in enumerate(VIDEO_OF)]
        sizes = dict.fromkeys(names, (4000, 400))
        named = dict(zip(names, gt, strict=True))
        root = kits.write_task(tmp_path / "kit", "vid", named, CLASSES, sizes=sizes)
        rows = [(*row[:2], *row[3:]) for row in tracked]
        file = write(tracked if task == "track" else rows)
        options = ["--task", task, "--as-written", "--extra", "--json"]
        answer = ilsvrc("score", root, file, *options)[1]
        metric_values = answer["metrics"] | answer["extra"]
        return SimpleNamespace(gt=gt, tracked=tracked, rows=rows, metric_values=metric_values)

    return score


def assert_has(metric_values, expected):
    assert {key: metric_values[key] for key in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_video_detection_against_plain_loops(scored, seed):
    run = scored("vid", seed)
    given = run.gt, run.rows, CLASSES
    official, half = reference.detection_scores(*given), {"needed": lambda box: 0.5}
    expected = {
        "map": np.mean(official),
        "median_ap": np.median(official),
        "plain_map": np.mean(reference.detection_scores(*given, **half)),
        "map_11_point": np.mean(
            reference.detection_scores(*given, **half, ap=reference.eleven_point_ap)
        ),
        "best_f1": reference.best_f1(*given),
        "objects": sum(map(len, run.gt)),
        "classes_per_image": np.mean([len({each[0] for each in frame}) for frame in run.gt]),
    }
    for speed in ("slow", "medium", "fast"):
        expected[f"map_{speed}"] = reference.map_at_speed(run.gt, VIDEO_OF, *given[1:], speed)
    assert_has(run.metric_values, expected)


@pytest.mark.parametrize("seed", range(5))
def test_cocos_metrics_of_a_devkits_boxes_against_pycocotools(scored, seed):
    def record(index, label, xmin, ymin, xmax, ymax):
        width, height = xmax - xmin + 1, ymax - ymin + 1
        box = {"bbox": [xmin, ymin, width, height], "area": width * height, "iscrowd": 0}
        return {"image_id": index, "category_id": label, **box}

    run, gt = scored("vid", seed), COCO()
    objects = [record(at, *each[:5]) for at, frame in enumerate(run.gt, 1) for each in frame]
    gt.dataset = {
        "info": {},
        "images": [{"id": at + 1} for at in range(len(run.gt))],
        "categories": [{"id": at + 1} for at in range(CLASSES)],
        "annotations": [each | {"id": at} for at, each in enumerate(objects, 1)],
    }
    gt.createIndex()
    results = [record(*row[:2], *row[3:]) | {"score": row[2]} for row in run.rows]
    theirs = COCOeval(gt, gt.loadRes(results), "bbox")
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    assert_has(
        run.metric_values, {f"coco_{k}": v for k, v in zip(COCO_KEYS, theirs.stats, strict=True)}
    )


def trackeval_scores(metric_type, run):
    """Each video and class is a sequence of its own."""
    metric, sequences = metric_type({"PRINT_CONFIG": False}), {}
    for video, label in np.ndindex(VIDEOS, CLASSES):
        indices = range(video * FRAMES + 1, (video + 1) * FRAMES + 1)
        gt = [[(e[5], e[1:5]) for e in run.gt[at - 1] if e[0] == label + 1] for at in indices]
        found = [[(e[2], e[4:]) for e in run.tracked if e[:2] == (at, label + 1)] for at in indices]
        data = {"num_timesteps": FRAMES}
        for side, frames in (("gt", gt), ("tracker", found)):
            ids = sorted({track for frame in frames for track, _ in frame})
            data[f"{side}_ids"] = [np.array([ids.index(e) for e, _ in f], int) for f in frames]
            data |= {f"num_{side}_ids": len(ids), f"num_{side}_dets": sum(map(len, frames))}
        data["similarity_scores"] = [
            np.reshape([reference.iou(a, b) for _, a in t for _, b in f], (len(t), len(f))) * 1.0
            for t, f in zip(gt, found, strict=True)
        ]
        sequences[video, label] = metric.eval_sequence(data)
    return metric.combine_sequences(sequences)


@pytest.mark.parametrize("spacing", [2, 400])
@pytest.mark.parametrize("seed", range(5))
def test_hota_clear_and_idf1_against_trackeval(scored, seed, spacing):
    run = scored("track", seed, spacing=spacing)
    for name, keys in KEYS.items():
        theirs = trackeval_scores(getattr(metrics, name), run)
        assert_has(run.metric_values, {ours: np.mean(theirs[key]) for ours, key in keys.items()})
    assert run.metric_values["switches"] > 0
