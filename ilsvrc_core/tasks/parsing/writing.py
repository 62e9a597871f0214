"""Masks in the form that the server takes."""

import zipfile
from pathlib import Path

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.images import encode_mask
from ilsvrc_core.model.copies import OutputForm
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.parsing.rows import Masks


def _write_masks(masks: Masks, dataset: Dataset, path: Path) -> None:
    pictures = thread_map(lambda row: encode_mask(masks.pixels(row)), range(len(masks)))
    with zipfile.ZipFile(path, "w") as archive:
        for row, picture in enumerate(pictures):
            report("Packing masks", row / len(masks))
            archive.writestr(f"{dataset.images.keys[masks.image[row]]}.png", picture)


MASKS = OutputForm("zip", "a flat zip of 8-bit PNGs", ".zip", _write_masks)
