"""Writes the demo's VidVRD dataset and predictions, derived from the tracks in its videos."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle, permutations
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.demo.catalogue import KINDS
from ilsvrc_core.demo.models import MODELS, Model, box_near
from ilsvrc_core.demo.prediction_files import FRAME_RATE, prepared, save_video, write_rows
from ilsvrc_core.demo.scenes import FRAME_SIZE, Scene
from ilsvrc_core.predictions.columns import CORNER_NAMES
from ilsvrc_core.support.arrays import Ints

_SPAN = 12
_OPPOSITE = {
    "left": "right",
    "right": "left",
    "above": "beneath",
    "beneath": "above",
    "larger": "taller",
}
_RELATION_KEYS = "subject_tid", "predicate", "object_tid", "begin_fid", "end_fid"
_FAULTS = "predicate", "track", "name", "duration", "reversed", "duplicate", "missed"


def write_relations(folder: Path, videos: Sequence[tuple[str, Sequence[Scene]]]) -> None:
    """Write each video, its VidVRD annotation file, and each model's predicted relations."""
    gt_by_video = {}
    for name, frames in videos:
        save_video(frames, folder / f"vidvrd/videos/{name}.mp4")
        tracks = np.array([[each.box for each in frame.objects] for frame in frames]).swapaxes(0, 1)
        kinds = [each.kind for each in frames[0].objects]
        relations = list(_gt_relations(tracks))
        gt_by_video[name] = kinds, tracks, relations
        annotation = {
            "video_id": name,
            "frame_count": len(frames),
            "fps": FRAME_RATE,
            "width": FRAME_SIZE[0],
            "height": FRAME_SIZE[1],
            "subject/objects": [{"tid": tid, "category": kind} for tid, kind in enumerate(kinds)],
            "trajectories": [
                [
                    {"tid": tid, "bbox": dict(zip(CORNER_NAMES, box, strict=True))}
                    for tid, box in enumerate(frame)
                ]
                for frame in tracks.swapaxes(0, 1).tolist()
            ],
            "relation_instances": [
                dict(zip(_RELATION_KEYS, each, strict=True)) for each in relations
            ],
        }
        prepared(folder / f"vidvrd/test/{name}.json").write_text(json.dumps(annotation))
    seen = [
        (a, predicate, b) for a in KINDS for predicate in _OPPOSITE for b in KINDS if a != "fox"
    ]
    write_rows(folder / "vidvrd/train_triplets.txt", [*seen, ("dog", "taller", "fox")])
    for model in MODELS:
        rng, faults = Random(f"relations{model.suffix}"), cycle(_FAULTS)
        results = {
            name: list(_predictions(model, *video, rng, faults))
            for name, video in gt_by_video.items()
        }
        text = json.dumps({"version": "VERSION 1.0", "results": results})
        (folder / f"submissions/relation{model.suffix}.json").write_text(text)


def _gt_relations(tracks: Ints) -> Iterator[tuple[int, str, int, int, int]]:
    """Yield (subject, predicate, object, begin, end) for each spatial relation between tracks.

    `tracks` has shape (tracks, frames, 4). A relation must hold for whole blocks of `_SPAN` frames.
    """
    for first, second in permutations(range(len(tracks)), 2):
        subject, target = (Boxes(*tracks[each].T) for each in (first, second))
        for predicate, holds in (
            ("left", subject.xmax < target.xmin),
            ("right", subject.xmin > target.xmax),
            ("above", subject.ymax < target.ymin),
            ("beneath", subject.ymin > target.ymax),
            ("larger", subject.area > 2 * target.area),
        ):
            spans = holds.reshape(-1, _SPAN).all(axis=1)
            edges = np.flatnonzero(np.diff(spans, prepend=False, append=False)) * _SPAN
            for begin, end in edges.reshape(-1, 2).tolist():
                yield first, predicate, second, begin, end


def _predictions(
    model: Model,
    kinds: Sequence[str],
    tracks: Ints,
    relations: Sequence[tuple[int, str, int, int, int]],
    rng: Random,
    faults: Iterator[str],
) -> Iterator[dict[str, Any]]:
    for first, predicate, second, begin, end in relations:
        fault = next(faults) if rng.random() < 1.6 * model.error_rate else ""
        first, second = (second, first) if fault == "reversed" else (first, second)
        end = begin + (end - begin) // 3 if fault == "duration" else end
        subject = KINDS[kinds[first]].look_alike if fault == "name" else kinds[first]
        for _ in range({"missed": 0, "duplicate": 2}.get(fault, 1)):
            subject_track, object_track = (
                [box_near(box, FRAME_SIZE, rng, slip) for box in tracks[tid, begin:end].tolist()]
                for tid, slip in ((first, 0.38 * (fault == "track")), (second, 0))
            )
            yield {
                "triplet": [
                    subject,
                    _OPPOSITE[predicate] if fault == "predicate" else predicate,
                    kinds[second],
                ],
                "score": round(rng.uniform(0.3, 0.9) if fault else rng.uniform(0.5, 1), 4),
                "duration": [begin, end],
                "sub_traj": subject_track,
                "obj_traj": object_track,
            }
