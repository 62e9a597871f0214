"""One split of MOTChallenge or DanceTrack."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, Fact, ServerFormat
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.datasets.parts import GT_BOXES, HIERARCHY, Notes, Readers
from ilsvrc_core.datasets.sources import ANY, Sources, with_suffixes
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.mot_rows import FRAME, MotFile, read_mot_file
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.mot.ground_truth import (
    GT_MOT,
    MOT15,
    MOT17,
    MOT20,
    are_mot17_labels,
    has_classes,
    joined_ground_truth,
    require_mot17_classes,
    require_readable,
    scored_and_distractors,
)
from ilsvrc_core.formats.mot.rows import FIRST_PIXEL, MotObjects
from ilsvrc_core.formats.mot.sequence_folder import SEQINFO, SequenceFolder, SequenceInfo, read_info
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE, Floats, Ints, in_any, renumber
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.wording import counted, listed

_MOST_FRAMES = 2_000_000
_FRAMES = limits.Limit(_MOST_FRAMES, "2 million frames")
_DETECTOR = re.compile(r"-(DPM|FRCNN|SDP)$")


class _FrameFiles(FileIndex):
    """Finds frames as `<sequence>/img1/000001.jpg` or `<sequence>/1.jpg`, with any padding."""

    skipped: Ints
    """(videos,): the number of image files that come before each video's first frame."""

    def _positions(self, folder: Entry, files: list[str]) -> Ints:
        videos = self.images.videos
        assert videos is not None
        video = max(videos.find(folder.name), videos.find(folder.parent.name))
        frame = np.array(list(map(_frame_number, files))) - self.skipped[video]
        is_frame = (frame >= 1) & (frame <= videos.lengths[video]) & (video != NONE)
        return np.where(is_frame, videos.starts[video] + frame - 1, NONE)


def _frame_number(file: str) -> int:
    stem = file.rpartition(".")[0]
    return int(stem) if stem.isdecimal() and len(stem) < 12 and is_image_file(file) else 0


class MotDataset(Dataset):
    """Videos whose people are to be tracked. A frame's key is `<sequence>/<frame from 1>`."""

    form = ServerFormat.MOT
    has_inclusive_corners = False
    first_pixel = FIRST_PIXEL

    def __init__(self, split: str, sequences: Sequence[SequenceFolder], sources: Sources) -> None:
        by_name = {each.name: each for each in sequences}
        if twin := next((each for each in sequences if by_name[each.name] is not each), None):
            raise InspectorError(
                f"{twin.folder} and {by_name[twin.name].folder} have the same name. Open the "
                "folder of one of their splits."
            )
        self.sequence_names = sorted(by_name)
        self._sequences = [by_name[name] for name in self.sequence_names]
        self.is_dancetrack = self.sequence_names[0].startswith("dancetrack")
        names = ["person" if self.is_dancetrack else "pedestrian"]
        super().__init__(MOT_SEQUENCES, split, Classes(names, names, np.array([1])), sources)
        self.gt_name = next((each.gt.name for each in sequences if each.gt), "")
        self.has_public_gt = bool(self.gt_name)
        self._last_predicted: Mapping[str, int] = {}

    @lazy
    def protocol(self) -> str:
        """The rules that the sequences' names and the columns of their ground truth call for."""
        if self.has_public_gt and (self.own_labels or not self._has_classes):
            return MOT15
        names = (e.name + info.name for e, info in zip(self._sequences, self._infos, strict=True))
        return MOT20 if all(MOT20 in each.lower() for each in names) else MOT17

    @lazy
    def own_labels(self) -> list[str]:
        """The classes that a labels.txt names, if they are not MOT17's."""
        lists = (each.read_labels() for each in self._sequences)
        return next((each for each in lists if not are_mot17_labels(each)), [])

    @lazy
    def _has_classes(self) -> bool:
        return any(has_classes(file) for file, _ in self._gt_files)

    def require_classes_for(self, protocol: str) -> None:
        """Raise InspectorError unless the ground truth has the classes that a protocol needs."""
        if protocol == MOT15 or not self.has_public_gt:
            return
        if not self._has_classes:
            raise InspectorError(f"The ground truth has no classes, which {protocol} needs.")
        for file, entry in self._gt_files:
            require_mot17_classes(file, entry)

    @lazy
    def independent_units(self) -> Ints:
        # MOT17 has each video three times, once for each public detector.
        return renumber(np.array([_DETECTOR.sub("", each) for each in self.sequence_names]))

    def frames_past_the_end(self, name: str, frames: Floats) -> Floats:
        """Return those of `frames` that lie after the last box of a sequence of unknown length."""
        video = self.sequence_names.index(name)
        if self._whole_lengths[video]:
            return frames[:0]
        # A larger number is a fault in the row, and would exceed the limit on frames.
        is_possible = (frames < _MOST_FRAMES // len(self._sequences)) & (frames == np.floor(frames))
        return frames[is_possible & (frames > self.last_gt_frames[video])]

    def extended_to(self, last_frames: Mapping[str, int]) -> "MotDataset":
        """Return a copy in which sequences of unknown length reach these frames, by name."""
        extended = fresh_copy(self)
        extended._last_predicted, extended._loaded = last_frames, {}
        extended.knows_video_lengths = False
        extended._gt_files = self._gt_files
        return extended

    @lazy
    def last_gt_frames(self) -> Ints:
        """(videos,): the last frame that has a ground-truth box, or 0."""
        if not self.has_public_gt:
            return np.zeros(len(self._sequences), np.int64)
        last = [file.values[:, FRAME].max(initial=0) for file, _ in self._gt_files]
        return np.minimum(last, _MOST_FRAMES + 1).astype(np.int64)

    @lazy
    def _whole_lengths(self) -> list[int]:
        """Each video's length by its seqinfo.ini or else its last image, or 0 without either."""
        return [
            info.length or max(map(_frame_number, (e.folder / info.image_folder).files), default=0)
            for e, info in zip(self._sequences, self._infos, strict=True)
        ]

    @lazy
    def _infos(self) -> list[SequenceInfo]:
        return [read_info(each.folder) for each in self._sequences]

    @lazy
    def _gt_files(self) -> list[tuple[MotFile, Entry]]:
        if lacking := [each.name for each in self._sequences if not each.gt]:
            raise InspectorError(
                f"The {self.split} split has ground truth, but no gt/{self.gt_name} for "
                f"{listed(lacking)}."
            )
        entries = [each.gt for each in self._sequences if each.gt]
        try:
            files = list(zip(thread_map(read_mot_file, entries), entries, strict=True))
        except InspectorError as error:
            # An UnreadableError would be taken for a fault of the predictions.
            raise InspectorError(str(error)) from error
        for file, entry in files:
            require_readable(file, entry)
        return files

    def _length(self, video: int) -> int:
        sequence, length = self._sequences[video], self._whole_lengths[video]
        if length and sequence.half:
            # This is where ByteTrack's convert_mot17_to_coco.py divides a video.
            first_half = length // 2 + 1
            length = first_half if sequence.half == "train" else length - first_half
        elif self._infos[video].length:
            return length
        last_predicted = self._last_predicted.get(sequence.name, 0)
        if not (length := max(length, int(self.last_gt_frames[video]), last_predicted)):
            raise InspectorError(
                f"{sequence.folder} has no {SEQINFO}, images or boxes to give its length."
            )
        return length

    def _read_images(self, notes: Notes) -> ImageList:
        lengths = list(map(self._length, range(len(self._sequences))))
        _FRAMES.enforce(sum(lengths), f"The {self.split} split")
        pairs = zip(self.sequence_names, lengths, strict=True)
        return ImageList.of_frames([f"{e}/{n + 1:06d}" for e, count in pairs for n in range(count)])

    def _own_readers(self) -> Readers:
        return {GT_MOT: self._read_gt, GT_BOXES: self._read_scored, HIERARCHY: lambda _: None}

    def _read_gt(self, notes: Notes) -> MotObjects:
        assert self.images.videos is not None
        return joined_ground_truth(self._gt_files, self.images.videos, self.protocol, notes)

    def _read_scored(self, notes: Notes) -> Objects:
        gt = self._load(GT_MOT).value
        return gt.where(scored_and_distractors(gt, self.protocol)[0])

    def _read_sizes(self, notes: Notes) -> Ints:
        assert self.images.videos is not None
        sizes = np.array([(e.width, e.height) for e in self._infos], np.int32)
        sizes = sizes[self.images.videos.of_image]
        if sizes.all() or not self.image_files.files.folders:
            return sizes
        return np.where(sizes > 0, sizes, self.image_files.sizes(in_any(sizes == 0)))

    @lazy
    def image_files(self) -> ImageFiles:
        pairs = list(zip(self._sequences, self._infos, strict=True))
        own = [sequence.folder / info.image_folder for sequence, info in pairs]
        added = Sources((), self.sources.data).folders(ANY, ANY)
        folders = with_suffixes([*added, *((e, e.files) for e in own)], self.image_suffixes)
        rates = {sequence.name: info.frame_rate for sequence, info in pairs}
        files = _FrameFiles(self.images, folders)
        # The second half numbers its frames from 1 again, but the image files keep their names.
        files.skipped = np.array(
            [
                max(self._whole_lengths[at] - self._length(at), 0) if each.half == "val" else 0
                for at, each in enumerate(self._sequences)
            ]
        )
        return ImageFiles(files, {}, rates)

    def gt_sources(self) -> list[Fact]:
        sequences = counted(len(self._sequences), "sequence")
        return [(f"Ground-truth tracks of {sequences}, for {self.protocol.upper()}'s rules", True)]
