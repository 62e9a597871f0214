"""Writing relations in the JSON format of VidVRD's evaluator, with one record per line."""

import json
from pathlib import Path

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.lines import joined_fields, joined_groups, numbers_as_text, opened_for_text
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.relations.rows import ROLES, Relations, videos_of


def _records(relations: Relations, rows: Ints, dataset: Dataset) -> list[str]:
    """Return the JSON text of each of `rows`, which must belong to one video."""

    def track(role: int) -> list[str]:
        corners = relations.boxes(rows, role, dataset.sizes[relations.image[rows[0]]])
        boxes = joined_fields(*map(numbers_as_text, corners), by=",")
        return joined_groups(boxes, relations.tracks.length[rows, role], "],[").to_pylist()

    def head(row: int) -> str:
        record = {
            "triplet": relations.triplet(relations, row),
            "score": float(relations.confidence[row]),
            "duration": [int(relations.begin[row]), int(relations.end[row])],
        }
        return json.dumps(record)[:-1]

    return [
        f'{head(row)}, "sub_traj": [[{subject}]], "obj_traj": [[{object_}]]}}'
        for row, subject, object_ in zip(rows.tolist(), *map(track, ROLES), strict=True)
    ]


def _write(relations: Relations, dataset: Dataset, path: Path) -> None:
    batches, video = relations.batches(np.arange(len(relations))), NONE
    texts = thread_map(lambda rows: ",\n".join(_records(relations, rows, dataset)), batches)
    with opened_for_text(path) as write:
        other_keys = json.dumps({**relations.other_keys, "version": "VERSION 1.0"})
        write(other_keys[:-1] + ', "results": {\n')
        for done, (rows, text) in enumerate(zip(batches, texts, strict=True)):
            report("Writing the copy", done / len(batches))
            if relations.video[rows[0]] == video:
                write(",\n")
            else:
                video = relations.video[rows[0]]
                write(when(done, "],\n") + json.dumps(videos_of(dataset).names[video]) + ": [\n")
            write(text)
        write("]}}\n")


def _preview(relations: Relations, dataset: Dataset, most: int) -> dict[int, str]:
    rows = np.arange(min(most, len(relations)))
    return {
        int(relations.line[e]): _records(relations, rows[e : e + 1], dataset)[0][:400] for e in rows
    }


RELATION_FORMAT = OutputFormat("vidvrd", "VidVRD's JSON", ".json", _write, _preview)
