"""Uses a COCO annotation file to translate the ids in COCO results for an ILSVRC dataset."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.kinds import COCO_IMAGES
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.predictions.columns import Column, PredictionColumns, Words
from ilsvrc_core.support.arrays import NONE, Ints, positions_among, share
from ilsvrc_core.support.cache import unpack_texts


def with_ids_looked_up(
    predictions: PredictionColumns, dataset_root: DatasetRoot
) -> tuple[PredictionColumns, str]:
    """Replace the image and category ids in COCO results with names from an annotation file.

    The file is looked for in the dataset's `data` paths. Returns the predictions and a note that
    names the file. If nothing was looked up, the predictions are unchanged and the note is empty.
    """
    if (
        predictions.instances is None
        or predictions.words_in(0)
        or dataset_root.any_split(COCO_IMAGES)
    ):
        return predictions, ""
    from ilsvrc_core.files.coco_annotations import read_objects
    from ilsvrc_core.formats.coco.dataset import annotation_files

    sources = dataset_root.datasets[0].sources
    keys = {file: read_objects(file) for top in sources.data for file in annotation_files(top)}
    if not keys:
        return predictions, ""
    file = max(keys, key=lambda e: np.isin(predictions.sampled(0), keys[e]["image_ids"]).sum())
    key, columns = keys[file], list(predictions.columns)
    columns[0] = _ids_as_names(columns[0], key["image_ids"], unpack_texts(key["file_names"]))
    names = unpack_texts(key["class_names"])
    is_known = any(
        share(np.isfinite(list(map(each.classes.id_of, names)))) > 0.5
        for each in dataset_root.datasets
    )
    # If the file has the dataset's own ids, keep the numbers, so that conventions can be found.
    is_same = any(
        list(map(each.classes.id_of, names)) == key["class_ids"].tolist()
        for each in dataset_root.datasets
    )
    is_known &= not is_same
    if is_known and not predictions.words_in(1):
        columns[1] = _ids_as_names(columns[1], key["class_ids"], names)
    what = "Image and category ids" if is_known else "Image ids"
    saved = replace(predictions.saved, has_ids_looked_up=True)
    note = f"{what} are looked up in {file.name}."
    return replace(predictions, columns=columns, saved=saved), note


def _ids_as_names(column: Column, ids: Ints, names: list[str]) -> Column:
    """Replace each id in a column with its name. `ids` and `names` are in the same order."""
    distinct, which = np.unique(column.values, return_inverse=True)
    texts = [
        f"id {value:.15g}" if position == NONE else names[position]
        for value, position in zip(distinct, positions_among(ids, distinct), strict=True)
    ]
    words = Words(np.arange(len(which)), texts_as_arrow(texts).take(as_arrow(which)))
    return replace(column, values=np.full(len(which), np.nan), words=words)
