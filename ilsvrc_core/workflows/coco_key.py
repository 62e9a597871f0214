"""A COCO annotation file as the key to the ids of results for an ILSVRC kit."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.devkit import Devkit
from ilsvrc_core.datasets.kinds import COCO_IMAGES
from ilsvrc_core.datasets.layouts.coco import annotation_files
from ilsvrc_core.formats.coco_annotations import read_objects
from ilsvrc_core.formats.fields import as_arrow, texts_as_arrow
from ilsvrc_core.submissions.submission import Column, Submission, Words
from ilsvrc_core.support.arrays import NONE, Ints, positions_among, share
from ilsvrc_core.support.cache import unpack_texts


def with_ids_looked_up(submission: Submission, devkit: Devkit) -> tuple[Submission, str]:
    """COCO results with their images and classes by name, if a key among the data has their ids.

    The second value is a sentence that says so, or is empty.
    """
    if submission.instances is None or submission.words_in(0) or devkit.any_split(COCO_IMAGES):
        return submission, ""
    sources = next(iter(devkit.datasets.values())).sources
    keys = {file: read_objects(file) for top in sources.data for file in annotation_files(top)}
    if not keys:
        return submission, ""
    file = max(keys, key=lambda e: np.isin(submission.sampled(0), keys[e]["image_ids"]).sum())
    key, columns = keys[file], list(submission.columns)
    columns[0] = _by_name(columns[0], key["image_ids"], unpack_texts(key["file_names"]))
    names = unpack_texts(key["class_names"])
    is_known = any(
        share(np.isfinite(list(map(each.classes.id_of, names)))) > 0.5
        for each in devkit.datasets.values()
    )
    # Where the key only repeats the devkit's ids, numbers stay, so that their conventions show.
    is_same = any(
        list(map(each.classes.id_of, names)) == key["class_ids"].tolist()
        for each in devkit.datasets.values()
    )
    is_known &= not is_same
    if is_known and not submission.words_in(1):
        columns[1] = _by_name(columns[1], key["class_ids"], names)
    what = "Image and category ids" if is_known else "Image ids"
    saved = replace(submission.saved, has_ids_looked_up=True)
    return replace(
        submission, columns=columns, saved=saved
    ), f"{what} are looked up in {file.name}."


def _by_name(column: Column, ids: Ints, names: list[str]) -> Column:
    distinct, which = np.unique(column.values, return_inverse=True)
    texts = [
        f"id {value:.15g}" if position == NONE else names[position]
        for value, position in zip(distinct, positions_among(ids, distinct), strict=True)
    ]
    words = Words(np.arange(len(which)), texts_as_arrow(texts).take(as_arrow(which)))
    return replace(column, values=np.full(len(which), np.nan), words=words)
