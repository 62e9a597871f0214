"""The zip for the evaluation servers of MOTChallenge and DanceTrack."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.lines import blocks_of_lines, joined_fields, numbers_as_text
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.rows import MotObjects
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.support.wording import when


def folder_in_zip(dataset: Dataset) -> str:
    """Return the folder in which the dataset's server looks for the files, or "" for the top."""
    return when(isinstance(dataset, MotDataset) and dataset.is_dancetrack, "tracker")


def _write_zip(rows: MotObjects, dataset: Dataset, path: Path) -> None:
    videos = dataset.images.videos
    assert videos is not None
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for video in rows.videos_with_file:
            own = rows.where(videos.of_image[rows.image] == video)
            name = f"{folder_in_zip(dataset)}/{videos.names[video]}.txt".lstrip("/")
            archive.writestr(name, _text(own, int(videos.starts[video])))


def _text(rows: MotObjects, first_image: int) -> bytes:
    """Return the file of one video, whose first frame has the position `first_image`."""

    def lines_of(part: slice) -> Any:
        assert rows.track is not None
        confidence = np.nan_to_num(rows.confidence[part], nan=1)
        columns = rows.image[part] - first_image + 1, rows.track[part], *rows.box[part].T
        return joined_fields(*map(numbers_as_text, (*columns, confidence)), "-1,-1,-1\n", by=",")

    blocks = blocks_of_lines(lines_of, len(rows), "", "Writing the copy")
    return b"".join(each for each in blocks if isinstance(each, memoryview))


ZIP_FORMAT = OutputFormat("zip", "a zip with a text file for each sequence", ".zip", _write_zip)
