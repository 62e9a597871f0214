"""Writing masks as a flat zip of greyscale PNGs, which is what evaluation servers accept."""

import zipfile
from pathlib import Path

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.images import encode_mask, is_grey_png
from ilsvrc_core.files.masks import WHITE, by_runs
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.masks import StoredMask
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.segmentation.rows import Masks


def _write_masks(masks: Masks, dataset: Dataset, path: Path) -> None:
    table = np.arange(len(masks.table))
    if masks.numbering and masks.unscored and masks.numbering.id_of_value:
        # With the dataset's own ids, the copy would be scored on the unscored classes too.
        table[list(masks.numbering.id_of_value.values())] = list(masks.numbering.id_of_value)
    if dataset.classes.ids[-1] > WHITE:
        table = table.astype(np.uint16)
    else:
        table = table.clip(max=WHITE).astype(np.uint8)

    def png_of(row: int) -> bytes:
        source = masks.file[row]
        may_copy = masks.are_as_saved and isinstance(source, StoredMask)
        stored = source.file.read() if may_copy else b""
        if is_grey_png(stored, masks.size_of(row)):
            return stored
        return encode_mask(by_runs(masks.pixels(row), table.take))

    image_files = thread_map(png_of, range(len(masks)))
    with zipfile.ZipFile(path, "w") as archive:
        for row, image_data in enumerate(image_files):
            report("Packing masks", row / len(masks))
            archive.writestr(f"{dataset.images.keys[masks.image[row]]}.png", image_data)


MASKS = OutputFormat("zip", "a flat zip of greyscale PNGs", ".zip", _write_masks)
