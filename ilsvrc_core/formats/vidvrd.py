"""ImageNet-VidVRD: a JSON file for each video, with its tracks and the relations between them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import RELATION_VIDEOS
from ilsvrc_core.datasets.parts import SIZES, Notes, Part, Readers, rows_of_kept
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources, with_suffixes
from ilsvrc_core.files.lists import GAP, read_records, require_distinct
from ilsvrc_core.files.store import Entry
from ilsvrc_core.predictions.columns import CORNER_NAMES
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Floats, Ints, starts_of
from ilsvrc_core.support.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.errors import (
    BAD_JSON,
    InspectorError,
    LimitError,
    MissingGroundTruthError,
    ParseError,
    reason,
)
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import process_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted

_VIDEO = re.compile(r"ILSVRC\d{4}_\w+_\d{8}")
_FILES_AT_ONCE = 25
_MIN_FILES_FOR_WORKERS = 50

Triplet = tuple[str, str, str]


@dataclass(frozen=True, eq=False)
class Spans(Columns):
    """Relations that each span some frames of one video. `image` is the video's first frame."""

    video: Ints
    subject: Ints
    label: Ints
    """The predicate, as a class position."""
    object: Ints
    begin: Ints
    end: Ints
    """The exclusive end frame, counted from 0 within the video."""


@dataclass(frozen=True, eq=False)
class GroundTruthRelations(Spans):
    """Ground-truth relations sorted by video. `subject` and `object` index Vocabulary.objects."""

    subject_track: Ints
    object_track: Ints


class GroundTruthTracks(NamedTuple):
    """Every object of every video, with a box for each of that video's frames."""

    video: Ints
    """(tracks,): the position of each track's video."""
    category: Ints
    start: Ints
    """(tracks,): the column of `boxes` that has each track's first frame."""
    boxes: Floats
    """(4, boxes): inclusive corners, or NaN in frames where the object is not visible."""


class Vocabulary(NamedTuple):
    """The dataset's object categories. Its predicates are stored separately, as its classes."""

    objects: list[str]
    is_whole: bool
    """True if the names come from name lists or training data, not only from the test videos."""


GT_RELATIONS = Part[GroundTruthRelations]("ground-truth relations", limited=rows_of_kept)
OBJECT_TRACKS = Part[GroundTruthTracks]("ground-truth tracks")
VOCABULARY = Part[Vocabulary]("object names", is_gt=False)
TRAINING_TRIPLETS = Part[set[Triplet]]("training triplets", is_gt=False)


def _annotation_files(folder: Entry) -> list[str]:
    return [name for name in folder.visible_files if name.endswith(".json")]


def _holds_annotations(folder: Entry) -> bool:
    with suppress(InspectorError):
        heads = ((folder / name).read(most=4096) for name in _annotation_files(folder)[:3])
        return any(
            re.search(rb'"(subject/objects|relation_instances|trajectories)"', head)
            for head in heads
        )
    return False


def _holds_videos(top: Entry) -> bool:
    return _holds_annotations(top / "test") or _holds_annotations(top)


def _relations_file(top: Entry) -> Entry | None:
    """Find the single JSON file of ground-truth relations that VidVRD-helper exports, if any."""
    files = [top] if top.is_file else [top / e for e in _annotation_files(top)[:10]]
    for file in (each for each in files if each.name.endswith(".json")):
        with suppress(InspectorError):
            head = file.read(limits.TEXT_BYTES, 1 << 20)
            is_scored = b'"score"' in head or b'"results"' in head
            if b'"triplet"' in head and b'"sub_traj"' in head and not is_scored:
                return file
    return None


def _read_contents(top: Entry, sources: Sources) -> Contents:
    if not _holds_videos(top) and (file := _relations_file(top)):
        version = Version(file.name, partial(RelationDataset, file, sources))
        return Contents("VidVRD ground-truth file", versions=[version])
    folder = top / "test" if _holds_annotations(top / "test") else top
    if folder is top and top.name == "test":
        sources = replace(sources, roots=[top, top.parent / "videos"])
    version = Version("test", partial(RelationDataset, folder, sources))
    return Contents("ImageNet-VidVRD dataset", versions=[version])


def parse_videos(files: Sequence[tuple[str, bytes | dict[str, Any]]]) -> Arrays:
    """Parse (name, annotation) pairs into arrays. Tracks are numbered across all the videos."""
    videos, names, boxes, relations, predicates = [], [], [], [], []
    categories: list[str] = []
    for name, content in files:
        try:
            video = content if isinstance(content, dict) else json.loads(content)
            frames, listed = video["trajectories"], video["subject/objects"]
            count = max(int(video["frame_count"]), len(frames), 1)
            limits.ROWS.enforce(count * max(len(listed), 1), name)
            track_of = {each["tid"]: place for place, each in enumerate(listed)}
            track_boxes = np.full((len(listed), count, 4), np.nan)
            for frame, seen in enumerate(frames):
                for each in seen:
                    track_boxes[track_of[each["tid"]], frame] = [
                        float(each["bbox"][side]) for side in CORNER_NAMES
                    ]
            for each in video["relation_instances"]:
                tracks = (
                    len(categories) + track_of[each[f"{role}_tid"]]
                    for role in ("subject", "object")
                )
                begin, end = int(each["begin_fid"]), int(each["end_fid"])
                if not 0 <= begin < end <= count:
                    raise ValueError(f"a relation lasts from frame {begin} to {end} of {count}")
                relations.append([*tracks, begin, end])
                predicates.append(str(each["predicate"]))
            size = int(video["width"]), int(video["height"])
            videos.append([count, *size, float(video.get("fps") or 0), len(listed)])
            categories += [str(each["category"]) for each in listed]
        except (*BAD_JSON, LimitError) as error:
            fault = (
                f"the key or tid {error} is missing"
                if isinstance(error, KeyError)
                else reason(error)
            )
            raise ParseError(f"{name} is not a valid VidVRD annotation file: {fault}.") from error
        names.append(str(video.get("video_id") or Path(name).stem))
        boxes.append(track_boxes.reshape(-1, 4))
    return {
        "names": pack_texts(names),
        "videos": np.array(videos, np.float64).reshape(-1, 5),
        "categories": pack_texts(categories),
        "boxes": np.concatenate(boxes),
        "relations": np.array(relations, np.int32).reshape(-1, 4),
        "predicates": pack_texts(predicates),
    }


def _as_annotation(name: str, relations: list[Any]) -> dict[str, Any]:
    """Convert relations that include their boxes to the structure of a video's annotation file."""
    frame_count = max((int(each["duration"][1]) for each in relations), default=1)
    limits.ROWS.enforce(frame_count, name)
    tracks: list[tuple[Any, str, dict[int, Any]]] = []

    def track_of(tid: Any, category: str, boxes: dict[int, Any]) -> int:
        """Return a track's position, reusing one with the same id and category if boxes agree."""
        for place, (known_tid, known_category, known) in enumerate(tracks):
            is_same = tid is not None and (known_tid, known_category) == (tid, category)
            if is_same and all(known.get(frame, box) == box for frame, box in boxes.items()):
                known |= boxes
                return place
        tracks.append((tid, category, boxes))
        return len(tracks) - 1

    instances = []
    for each in relations:
        (subject, predicate, object_), (begin, end) = each["triplet"], map(int, each["duration"])
        instance = {"predicate": predicate, "begin_fid": begin, "end_fid": end}
        for role, category in (("subject", subject), ("object", object_)):
            boxes = dict(zip(range(begin, end), each[f"{role[:3]}_traj"], strict=True))
            instance[f"{role}_tid"] = track_of(each.get(f"{role}_tid"), category, boxes)
        instances.append(instance)
    frames: list[list[Any]] = [[] for _ in range(frame_count)]
    for tid, (_, _, boxes) in enumerate(tracks):
        for frame, box in boxes.items():
            frames[frame].append({"tid": tid, "bbox": dict(zip(CORNER_NAMES, box, strict=True))})
    return {
        **{"video_id": name, "frame_count": frame_count, "width": 0, "height": 0},
        "subject/objects": [{"tid": tid, "category": e[1]} for tid, e in enumerate(tracks)],
        "trajectories": frames,
        "relation_instances": instances,
    }


def _read_relations_file(file: Entry) -> Arrays:
    def build() -> Arrays:
        report(f"Reading {file.name}")
        try:
            videos = json.loads(file.read()).items()
            return parse_videos([(name, _as_annotation(name, each)) for name, each in videos])
        except BAD_JSON as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else reason(error)
            raise ParseError(f"{file} is not a valid VidVRD ground-truth file: {fault}.") from error

    return cached("vidvrd", [file.stamp], build)


def _read_videos(folder: Entry, *, with_boxes: bool) -> Arrays:
    files = _annotation_files(folder)

    def build() -> Arrays:
        def batches() -> Iterator[list[tuple[str, bytes]]]:
            for start in range(0, len(files), _FILES_AT_ONCE):
                report(f"Reading the annotations in {folder.name}", start / len(files))
                some = (folder / name for name in files[start : start + _FILES_AT_ONCE])
                yield [(str(each), each.read()) for each in some]

        if len(files) < _MIN_FILES_FOR_WORKERS:
            parts = list(map(parse_videos, batches()))
        else:
            parts = list(
                process_map(parse_videos, batches(), lambda: report("Reading annotations"))
            )
        tracks_before = 0
        for part in parts:
            part["relations"][:, :2] += tracks_before
            tracks_before += int(part["videos"][:, 4].sum())
        keys = [key for key in parts[0] if with_boxes or key != "boxes"]
        return {key: np.concatenate([part[key] for part in parts]) for key in keys}

    return cached("vidvrd", [folder.store.stamp(folder.path, files), bytes([with_boxes])], build)


def _triplets_in(arrays: Arrays) -> list[Triplet]:
    categories, tracks = unpack_texts(arrays["categories"]), arrays["relations"][:, :2].tolist()
    pairs = zip(tracks, unpack_texts(arrays["predicates"]), strict=True)
    return [
        (categories[first], predicate, categories[second]) for (first, second), predicate in pairs
    ]


class RelationDataset(Dataset):
    """VidVRD data, sorted by video. `place` is a folder of annotations or a relations file."""

    form = ServerFormat.VIDVRD

    def __init__(self, place: Entry, sources: Sources) -> None:
        arrays = (
            _read_relations_file(place) if place.is_file else _read_videos(place, with_boxes=True)
        )
        self._arrays, self.knows_video_lengths = arrays, not place.is_file
        self._names, self._triplets = unpack_texts(arrays["names"]), _triplets_in(arrays)
        require_distinct(place, self._names)
        self._training = self._read_training(place.parent / "train", sources)
        known = [*self._triplets, *(self._training or ())]
        objects, predicates = (self._read_name_list(e, sources) for e in ("objects", "predicates"))
        self._vocabulary = Vocabulary(
            sorted(
                {
                    *objects,
                    *unpack_texts(arrays["categories"]),
                    *(n for s, _, o in known for n in (s, o)),
                }
            ),
            is_whole=self._training is not None or bool(objects and predicates),
        )
        predicates = sorted({*predicates, *(each for _, each, _ in known)}) or ["(none)"]
        classes = Classes(predicates, predicates, np.arange(1, len(predicates) + 1))
        super().__init__(RELATION_VIDEOS, "val", classes, sources)
        # The files' order need not be that of the ids in them.
        self._video = np.argsort(np.argsort(self._names)).astype(np.int32)
        self.frame_rates = dict(zip(self._names, arrays["videos"][:, 3].tolist(), strict=True))

    @staticmethod
    def _read_name_list(what: str, sources: Sources) -> list[str]:
        file = sources.find(rf"{what}\.txt")
        return [name for (name,) in read_records(file, r"([A-Za-z]\S*)", "dog")] if file else []

    @staticmethod
    def _read_training(folder: Entry, sources: Sources) -> set[Triplet] | None:
        if file := sources.find(r"train_triplets\.txt"):
            pattern = GAP.join([r"([A-Za-z][\w/-]*)"] * 3) + rf"(?:{GAP}\d+)?"
            return {(a, b, c) for a, b, c in read_records(file, pattern, "dog chase frisbee 12")}
        folders = [
            folder,
            *(e for top in sources.data for e in (top, top / "train") if e.name == "train"),
        ]
        found = next(filter(_holds_annotations, folders), None)
        return set(_triplets_in(_read_videos(found, with_boxes=False))) if found else None

    @property
    def identity(self) -> Sequence[str]:
        """A constant, because the classes (predicates) depend on which name lists are available."""
        return [self.kind.key]

    @property
    def is_subset(self) -> bool:
        return len(self._names) < 200

    @property
    def share_of_full_set(self) -> str:
        return f"{len(self._names):,} of 200 videos"

    def _own_readers(self) -> Readers:
        return {
            GT_RELATIONS: self._read_relations,
            OBJECT_TRACKS: self._read_tracks,
            VOCABULARY: lambda _: self._vocabulary,
            TRAINING_TRIPLETS: self._read_training_triplets,
            SIZES: self._read_listed_sizes,
        }

    def _read_training_triplets(self, notes: Notes) -> set[Triplet]:
        if self._training is None:
            raise MissingGroundTruthError(
                "The training triplets were not found. Add the dataset's train/ folder or "
                "train_triplets.txt as extra data."
            )
        subjects = {subject for subject, _, _ in self._triplets}
        if any(predicate in subjects for _, predicate, _ in self._training):
            raise MissingGroundTruthError(
                "The training triplets must be in this order: subject, predicate, object."
            )
        return self._training

    @lazy
    def _video_table(self) -> Ints:
        """(videos, 5): frame count, width, height, frame rate and track count, sorted by name."""
        return self._arrays["videos"][np.argsort(self._video)].astype(np.int64)

    def _read_images(self, notes: Notes) -> ImageList:
        videos = zip(sorted(self._names), self._video_table[:, 0].tolist(), strict=True)
        keys = [f"{name}/{frame:06d}" for name, count in videos for frame in range(count)]
        return ImageList.of_frames(keys)

    def _read_listed_sizes(self, notes: Notes) -> Ints:
        return np.repeat(self._video_table[:, 1:3], self._video_table[:, 0], axis=0).astype(
            np.int32
        )

    def _read_tracks(self, notes: Notes) -> GroundTruthTracks:
        frames, track_counts = self._arrays["videos"][:, [0, 4]].T.astype(np.int64)
        lengths = np.repeat(frames, track_counts)
        category = np.searchsorted(
            self._vocabulary.objects, unpack_texts(self._arrays["categories"])
        )
        boxes = np.ascontiguousarray(self._arrays["boxes"].T)
        return GroundTruthTracks(
            np.repeat(self._video, track_counts), category, starts_of(lengths), boxes
        )

    def _read_relations(self, notes: Notes) -> GroundTruthRelations:
        tracks, (first, second, begin, end) = self.load(OBJECT_TRACKS), self._arrays["relations"].T
        label = self.classes.positions_of_keys(predicate for _, predicate, _ in self._triplets)
        video, frames = tracks.video[first], self._video_table[:, 0]
        relations = GroundTruthRelations(
            starts_of(frames)[video],
            video,
            tracks.category[first],
            label,
            tracks.category[second],
            begin,
            end,
            first,
            second,
        )
        return relations.take(np.argsort(video, kind="stable"))

    def _files(self, *suffixes: str) -> FileIndex:
        # VidVRD's videos come from both ILSVRC splits, so folders of every split are searched.
        wanted = set(self._names)

        def enter(name: str) -> bool:
            is_other_video = _VIDEO.fullmatch(name) and name not in wanted
            return not is_other_video and name not in ("Annotations", "DET", "CLS-LOC")

        folders = (
            e for top in (*self.sources.roots, *self.sources.data) for e in top.walk(enter, 7)
        )
        return FileIndex(self.images, with_suffixes(((e, e.files) for e in folders), suffixes))

    def gt_sources(self) -> list[Fact]:
        relations = counted(len(self._triplets), "ground-truth relation")
        training = "Training triplets for zero-shot metrics"
        return [
            (f"{relations} in {counted(len(self._names), 'video')}", True),
            availability(self._training is not None, training, "No training triplets"),
        ]


FORMAT = DatasetFormat(
    "ImageNet-VidVRD (test/*.json)",
    _read_contents,
    lambda top: _holds_videos(top) or bool(_relations_file(top)),
    reads_training=True,
)
