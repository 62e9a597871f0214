"""The folder of one MOTChallenge video: its ground-truth file and its seqinfo.ini."""

import configparser
import re
from typing import NamedTuple

from ilsvrc_core.files.lists import read_text
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError

SEQINFO = "seqinfo.ini"

_LARGEST_SIDE = 100_000


class SequenceFolder(NamedTuple):
    """The folder of one video, and its ground truth if that is public."""

    folder: Entry
    gt: Entry | None

    @property
    def name(self) -> str:
        """The sequence's name, which a tracker's file for it has too."""
        return self.folder.name or "sequence"

    @property
    def half(self) -> str:
        """Which of ByteTrack's halves the ground truth is: "train", "val" or none."""
        found = self.gt and re.search(r"(train|val)_half", self.gt.name)
        return found[1] if found else ""

    def read_labels(self) -> list[str]:
        """Read the names of the classes from 1, which CVAT writes beside the ground truth."""
        if self.gt is None or not (file := self.gt.parent / "labels.txt").is_file:
            return []
        return list(filter(None, map(str.strip, read_text(file).splitlines())))


class SequenceInfo(NamedTuple):
    """What a seqinfo.ini says. A number is 0 where it is not given."""

    length: int = 0
    width: int = 0
    height: int = 0
    frame_rate: float = 0
    image_folder: str = "img1"
    name: str = ""


def read_info(folder: Entry) -> SequenceInfo:
    """Read a folder's seqinfo.ini, if it has one."""
    if SEQINFO not in folder.files:
        return SequenceInfo()
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_file((folder / SEQINFO).read().decode("utf-8-sig").splitlines())
        info = parser["Sequence"]
        length = int(info["seqLength"])
        width, height = (int(info.get(each, "0")) for each in ("imWidth", "imHeight"))
        if length < 1 or not 0 <= min(width, height) <= max(width, height) <= _LARGEST_SIDE:
            raise ValueError(length)
        rate = float(info.get("frameRate", "0"))
        names = info.get("imDir", "img1"), info.get("name", "")
        return SequenceInfo(length, width, height, rate, *names)
    except (configparser.Error, KeyError, ValueError) as error:
        raise InspectorError(
            f"{folder / SEQINFO} cannot be read. It must be UTF-8 text with a section [Sequence], "
            "in which seqLength and any imWidth, imHeight and frameRate are positive numbers."
        ) from error
