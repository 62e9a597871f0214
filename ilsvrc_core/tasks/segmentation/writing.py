"""Writing masks in the format that the evaluation server accepts."""

import zipfile
from pathlib import Path

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.images import encode_mask, is_grey_png
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.masks import StoredMask
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.segmentation.rows import Masks


def _write_masks(masks: Masks, dataset: Dataset, path: Path) -> None:
    def png_of(row: int) -> bytes:
        source = masks.file[row]
        may_copy = masks.are_as_saved and isinstance(source, StoredMask)
        stored = source.file.read() if may_copy else b""
        return stored if is_grey_png(stored, masks.size_of(row)) else encode_mask(masks.pixels(row))

    image_files = thread_map(png_of, range(len(masks)))
    with zipfile.ZipFile(path, "w") as archive:
        for row, image_data in enumerate(image_files):
            report("Packing masks", row / len(masks))
            archive.writestr(f"{dataset.images.keys[masks.image[row]]}.png", image_data)


MASKS = OutputFormat("zip", "a flat zip of 8-bit PNGs", ".zip", _write_masks)
