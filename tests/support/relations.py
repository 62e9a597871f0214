"""Generated VidVRD data, and a simple reference implementation of its scoring rules."""

import numpy as np

from tests.support.coco import save_json

OBJECTS, PREDICATES = ["dog", "ball"], ["chase", "left", "watch"]


def generate(root, seed=0, videos=4, noise=2.0, frames=24):
    """Write a dataset, and return each video's ground-truth and predicted relations as records."""
    random, gt, results = np.random.default_rng(seed), {}, {}
    for number in range(videos):
        name, kinds = f"ILSVRC2015_train_{number:08d}", random.choice(OBJECTS, 3).tolist()
        corner = random.integers(20, 300, (3, 1, 2)) + np.cumsum(
            random.integers(0, 5, (3, frames, 2)), axis=1
        )
        tracks = np.concatenate([corner, corner + random.integers(30, 90, (3, 1, 2))], axis=2)

        def record(first, second, predicate, begin, end, tracks=tracks, kinds=kinds):
            return {
                "triplet": [kinds[first], predicate, kinds[second]],
                "duration": [begin, end],
                "sub_traj": tracks[first, begin:end].tolist(),
                "obj_traj": tracks[second, begin:end].tolist(),
            }

        def any_relation():
            begin, end = np.sort(
                random.choice(np.arange(0, frames + 1, 6), 2, replace=False)
            ).tolist()
            return [*random.permutation(3)[:2].tolist(), str(random.choice(PREDICATES)), begin, end]

        relations = [any_relation() for _ in range(random.integers(number > 0, 9))]
        gt[name] = [record(*each) for each in relations]
        results[name] = [
            record(*each, tracks + random.integers(-noise, noise + 1, (3, 1, 4)))
            | {"score": round(random.random(), 1)}
            for each in [*relations[1:], *relations[::3], *(any_relation() for _ in range(8))]
        ]
        keys = "subject_tid", "object_tid", "predicate", "begin_fid", "end_fid"
        annotation = {
            "video_id": name,
            "frame_count": frames,
            "fps": 25,
            "width": 640,
            "height": 480,
        } | {
            "subject/objects": [{"tid": 2 * tid, "category": e} for tid, e in enumerate(kinds)],
            "trajectories": [
                [
                    {
                        "tid": 2 * tid,
                        "bbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)),
                    }
                    for tid, box in enumerate(frame)
                ]
                for frame in tracks.swapaxes(0, 1).tolist()
            ],
            "relation_instances": [
                dict(zip(keys, [2 * a, 2 * b, *rest], strict=True)) for a, b, *rest in relations
            ],
        }
        save_json(root / f"test/{name}.json", annotation)
    return gt, results


def _area(box):
    return (box[2] - box[0] + 1) * (box[3] - box[1] + 1)


def _viou(row, relation, key):
    shared = 0
    for frame in set(range(*row["duration"])) & set(range(*relation["duration"])):
        a, b = (each[key][frame - each["duration"][0]] for each in (row, relation))
        shared += max(min(a[2], b[2]) - max(a[0], b[0]) + 1, 0) * max(
            min(a[3], b[3]) - max(a[1], b[1]) + 1, 0
        )
    return shared / (sum(map(_area, row[key] + relation[key])) - shared)


def plain_scores(gt, results):
    """Return the six official metrics and each video's AP."""
    precisions, hits_by_video, tags = {}, [], []
    for name, relations in gt.items():
        if not relations:
            continue
        rows, free, hits = (
            sorted(results.get(name, []), key=lambda e: -e["score"]),
            list(relations),
            [],
        )
        for row in rows:
            fits = [
                min(_viou(row, e, "sub_traj"), _viou(row, e, "obj_traj"))
                * (e["triplet"] == row["triplet"])
                for e in free
            ]
            hits.append(max(fits, default=0) >= 0.5)
            if hits[-1]:
                del free[fits.index(max(fits))]
        curve = [sum(hits[: rank + 1]) / (rank + 1) for rank in range(len(hits))]
        precisions[name] = sum(max(curve[rank:]) for rank, hit in enumerate(hits) if hit) / len(
            relations
        )
        hits_by_video.append(hits)
        gt_triplets = {tuple(each["triplet"]) for each in relations}
        tags.append(
            [each in gt_triplets for each in dict.fromkeys(tuple(row["triplet"]) for row in rows)]
        )
    count = sum(map(len, gt.values()))
    return {
        "map": np.mean(list(precisions.values())),
        **{f"recall_{k}": sum(sum(hits[:k]) for hits in hits_by_video) / count for k in (50, 100)},
        **{
            f"precision_{k}": np.mean([np.mean(e[:k]) if e else 0 for e in tags])
            for k in (1, 5, 10)
        },
    }, precisions


def respelled(results, change):
    """Return the results with each record updated by `change(record)`."""
    return {name: [each | change(each) for each in rows] for name, rows in results.items()}


def with_boxes(change):
    return lambda row: {key: [change(*box) for box in row[key]] for key in ("sub_traj", "obj_traj")}
