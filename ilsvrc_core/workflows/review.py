"""Review notes. docs/review-notes.md describes the file, which later releases must still open."""

import getpass
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import SAME_BOX
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.output import write_text
from ilsvrc_core.workflows.ownership import Fingerprint, Ownership, owner_of

FORMAT = "ilsvrc-inspector-notes"
VERSION = 3
TAGS = ("label error", "ambiguous", "model error")
"""The tags that a note can have. They are stored in files, so they must not change."""


def user_folder() -> Path:
    """Where notes and settings are kept: ILSVRC_INSPECTOR_HOME, or the platform's folder."""
    chosen = os.environ.get("ILSVRC_INSPECTOR_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("ilsvrc-inspector", False)


def dataset_key(dataset: Dataset) -> str:
    """The kind, split and classes of a dataset, as notes store them. Many datasets may share it."""
    return owner_of(dataset).key


@dataclass(frozen=True)
class Subject:
    """The image, label or box that a note is about.

    It refers to no file or line, so it stays valid when the predictions are exported again.
    """

    dataset: str
    image: str
    side: str = "image"
    """One of "image", "truth", "prediction", or "added" for a box that the reviewer drew."""
    label: str = ""
    box: Corners | None = None
    seen_in: Dataset | None = field(default=None, compare=False, repr=False)
    """The open dataset that contains the image. This field is not stored."""

    @classmethod
    def of(cls, dataset: Dataset, image: int, mark: Mark | None = None) -> "Subject":
        """Return the subject for a mark in an image's scene, or for the whole image."""
        whole = cls(dataset_key(dataset), dataset.images.keys[image], seen_in=dataset)
        if mark is None:
            return whole
        label = dataset.classes.keys[mark.label] if mark.label >= 0 else ""
        return replace(
            whole, side="truth" if mark.is_gt else "prediction", label=label, box=mark.box
        )

    @property
    def gt_box(self) -> Corners | None:
        """The box if the subject is a ground-truth box, otherwise None."""
        return self.box if self.side == "truth" else None

    def mark_in(self, scene: Scene, dataset: Dataset) -> int:
        """Return the `mark_id` of the scene's mark that best matches this subject, or NONE."""
        likeness = {
            e.mark_id: self.likeness(Subject.of(dataset, scene.image, e)) for e in scene.marks
        }
        return max(filter(likeness.get, likeness), key=likeness.__getitem__, default=NONE)

    def likeness(self, other: "Subject") -> float:
        """Return 1 for the same subject, the IoU if only the box differs slightly, else 0."""
        if self.image != other.image or replace(self, box=other.box) != other:
            return 0.0
        if self.box == other.box or not self.box or not other.box:
            return float(self.box == other.box)
        overlap = float(iou(Boxes.from_rows(self.box), Boxes.from_rows(other.box))[0])
        return overlap if overlap >= SAME_BOX else 0.0


def current_author() -> str:
    """The user's login name, or "unknown"."""
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):
        return "unknown"


@dataclass(frozen=True)
class Correction:
    """The label and box that the ground truth should have for a note's subject."""

    label: str
    """The key of the correct class, or "" for a ground-truth box that should be removed."""
    box: Corners | None = None


@dataclass(frozen=True)
class Note:
    """One person's tag, text and correction. Its `id` stays through edits and merges."""

    subject: Subject
    tag: str = ""
    text: str = ""
    author: str = field(default_factory=current_author)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    modified: str = "1970-01-01T00:00:00+00:00"
    correction: Correction | None = None
    corrected: str | None = None
    """When the correction was made, in ISO 8601. None means the same time as `modified`."""
    fingerprint: Fingerprint | None = None
    """The fingerprint of the subject's image. Notes of versions 1 and 2 have none."""
    not_for: tuple[str, ...] = ()
    """The `Owner.mark` digests of images that the user has said this note is not about."""

    @property
    def is_deleted(self) -> bool:
        """Whether the note was emptied. It stays in the file, so that no merge restores it."""
        return not self.tag and not self.text and not self.correction

    def is_at(self, box: Corners) -> bool:
        """Whether the note is about this box, or corrects a box that overlaps it (IoU >= 0.5)."""
        if self.correction is None:
            return self.subject.likeness(replace(self.subject, box=box)) > 0
        boxes = Boxes.from_rows(list(filter(None, (self.subject.box, self.correction.box))))
        return bool((iou(boxes, Boxes.from_rows(box)) >= 0.5).any())

    def edited(self, **changes: Any) -> "Note":
        """Return a changed copy with a later `modified` time, even if the clock has gone back."""
        time = max(datetime.now(UTC), self.time + timedelta(microseconds=1))
        corrected = time if "correction" in changes else self.correction_time
        changes = {"corrected": corrected.isoformat(), **changes}
        return replace(self, modified=time.isoformat(), **changes)

    @property
    def time(self) -> datetime:
        """When the note was last changed, in UTC."""
        return _in_utc(self.modified)

    @property
    def correction_time(self) -> datetime:
        """When the correction was made, in UTC. Editing the note's text or tag keeps it."""
        return _in_utc(self.corrected or self.modified)


class Found(NamedTuple):
    """The notes that concern one dataset, with subjects that use that dataset's image keys."""

    own: list[Note]
    unassigned: list[Note]
    """Notes that may have been made on other images with the same names."""
    declined: list[Note]
    """Notes that the user has said were made on another dataset."""


class Notebook:
    """A file of notes. Each change is merged in under a lock, so windows can share it.

    Without a path, the user's default file is used. A file that the user names is assumed to be for
    the open dataset, so notes of unknown ownership in it count as that dataset's own.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or user_folder() / "notes.json"
        self._is_default = path is None

    def find(self, dataset: Dataset) -> Found:
        """Return the notes that may concern a dataset, including deleted ones."""
        owner, found = owner_of(dataset), Found([], [], [])
        for note in self._stored():
            about = note.subject
            ownership, image = owner.ownership_of(about.dataset, about.image, note.fingerprint)
            if ownership is Ownership.FOREIGN:
                continue
            if ownership is Ownership.OWN:
                kept = found.own
            elif owner.mark(image) in note.not_for:
                kept = found.declined
            else:
                kept = found.unassigned if self._is_default else found.own
            key = dataset.images.keys[image]
            subject = replace(about, dataset=owner.key, image=key, seen_in=dataset)
            kept.append(replace(note, subject=subject))
        return found

    def notes(self, dataset: Dataset) -> list[Note]:
        """The notes that were made on a dataset's images, without the deleted ones."""
        return [note for note in self.find(dataset).own if not note.is_deleted]

    def of_other_images(self, datasets: Iterable[Dataset]) -> list[Note]:
        """The notes that concern none of the datasets, if the user named this file for them."""
        if self._is_default:
            return []
        found = {note.id for each in datasets for notes in self.find(each) for note in notes}
        return [note for note in self._stored() if note.id not in found]

    def save(self, *notes: Note) -> None:
        """Store new or `edited` notes, each with the fingerprint of its image."""
        self._merge([each if each.fingerprint else _with_fingerprint(each) for each in notes])

    def settle(self, dataset: Dataset, *, are_own: bool) -> list[Note]:
        """Store the user's answer to whether the unassigned notes were made on this dataset.

        If no notes are unassigned, the answer applies to those that were declined before. Returns
        the notes as they were before the answer, to pass to `unsettle`.
        """
        found, position = self.find(dataset), dataset.images.position_of_key
        unassigned = {each.id: each for each in found.unassigned or found.declined}
        earlier = [each for each in self._stored() if each.id in unassigned]
        if are_own:
            # A stored fingerprint is replaced only by a later version of the note.
            adopted = (e.edited() if e.fingerprint else e for e in unassigned.values())
            self._merge(list(map(_with_fingerprint, adopted)))
        else:
            owner, declined = owner_of(dataset), []
            for note in earlier:
                image = position[unassigned[note.id].subject.image]
                declined.append(replace(note, not_for=(owner.mark(image),)))
            self._merge(declined)
        return earlier

    def unsettle(self, earlier: Sequence[Note]) -> None:
        """Undo `settle`, given the notes that it returned. Later edits to them are kept."""
        with self._locked("written"):
            notes = {note.id: note for note in read_notes(self.path)}
            for each in earlier:
                notes[each.id] = replace(
                    notes.get(each.id, each),
                    subject=each.subject,
                    fingerprint=each.fingerprint,
                    not_for=each.not_for,
                )
            _write(self.path, notes.values())

    def merge_from(self, path: Path) -> int:
        """Merge in another file's notes, and return how many were new or newer."""
        return self._merge(read_notes(path))

    def export(self, dataset: Dataset, path: Path) -> None:
        """Write a dataset's notes for teammates to merge, with the deleted ones."""
        _write(path, self.find(dataset).own)

    def _stored(self) -> list[Note]:
        if not self._is_default:
            return read_notes(self.path) if self.path.exists() else []
        # Windows cannot replace a file while another window has it open, even just for `exists`.
        if not self.path.parent.is_dir() or self.path not in self.path.parent.iterdir():
            return []
        with self._locked("read"):
            return read_notes(self.path)

    @contextmanager
    def _locked(self, verb: str) -> Iterator[None]:
        """Lock the notes file. `verb`, "read" or "written", goes into the message of an error."""
        from filelock import FileLock

        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock", timeout=10):
                yield
        except OSError as error:
            raise InspectorError(f"{self.path} could not be {verb}: {reason(error)}.") from error

    def _merge(self, incoming: Sequence[Note]) -> int:
        with self._locked("written"):
            stored = read_notes(self.path) if self.path.exists() else []
            notes = {note.id: note for note in stored}
            newer = [e for e in incoming if e.id not in notes or e.time > notes[e.id].time]
            for note in incoming:
                notes[note.id] = _merged(notes.get(note.id, note), note)
            _write(self.path, notes.values())
        return len(newer)


def _with_fingerprint(note: Note) -> Note:
    if (dataset := note.subject.seen_in) is None:
        return note
    image = dataset.images.position_of_key[note.subject.image]
    return replace(note, fingerprint=owner_of(dataset).fingerprint(image))


def _merged(stored: Note, incoming: Note) -> Note:
    """Return the later of two versions of a note, with the ownership information of both."""
    earlier, later = sorted((incoming, stored), key=lambda each: each.time)
    fingerprinted = later if later.fingerprint or not earlier.fingerprint else earlier
    not_for = tuple(dict.fromkeys((*stored.not_for, *incoming.not_for)))
    return replace(
        later, subject=fingerprinted.subject, fingerprint=fingerprinted.fingerprint, not_for=not_for
    )


def read_notes(path: Path) -> list[Note]:
    """Every note in a file. Raises InspectorError if it is damaged, or from a newer release."""
    try:
        stored = json.loads(path.read_text("utf-8-sig"))
        if stored["format"] != FORMAT:
            raise ValueError("it is another kind of file")
        if stored["version"] > VERSION:
            raise InspectorError(f"{path} was written by a newer release. Update ILSVRC Inspector.")
        return [_note(record) for record in stored["notes"]]
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InspectorError(f"{path} is damaged, or is not a file of review notes.") from error
    except KeyError as error:
        raise InspectorError(f"{path} is not a file of review notes: it lacks {error}.") from error
    except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InspectorError(f"{path} cannot be read as review notes: {reason(error)}.") from error


def _note(record: dict[str, Any]) -> Note:
    about = record["subject"]
    dataset, image, side, label = (str(about[key]) for key in ("dataset", "image", "side", "label"))
    subject = Subject(dataset, image, side, label, _box(about["box"]))
    tag, text, author, id_ = (str(record[key]) for key in ("tag", "text", "author", "id"))
    modified = _in_utc(str(record["modified"])).isoformat()
    # Version 1 has no corrections.
    stored = record.get("correction")
    correction = Correction(str(stored["label"]), _box(stored["box"])) if stored else None
    # Versions 1 and 2 have none of the rest.
    fingerprint = None
    if known := record.get("fingerprint"):
        path, file, listing = (str(known[key]) for key in ("path", "file", "listing"))
        fingerprint = Fingerprint(path, file, tuple(map(str, known["boxes"])), listing)
    corrected = _in_utc(record.get("corrected") or modified).isoformat()
    not_for = tuple(map(str, record.get("not_for", ())))
    return Note(
        subject, tag, text, author, id_, modified, correction, corrected, fingerprint, not_for
    )


def _in_utc(iso_time: str) -> datetime:
    return datetime.fromisoformat(iso_time).astimezone(UTC)


def _box(stored: Any) -> Corners | None:
    if stored is None:
        return None
    xmin, ymin, xmax, ymax = map(float, stored)
    return xmin, ymin, xmax, ymax


def _record(note: Note) -> dict[str, Any]:
    subject = {key: value for key, value in vars(note.subject).items() if key != "seen_in"}
    return vars(note) | {
        "subject": subject,
        "correction": note.correction and asdict(note.correction),
        "corrected": note.correction_time.isoformat() if note.correction else None,
        "fingerprint": note.fingerprint and note.fingerprint._asdict(),
    }


def _write(path: Path, notes: Iterable[Note]) -> None:
    stored = {"format": FORMAT, "version": VERSION, "notes": list(map(_record, notes))}
    write_text(path, json.dumps(stored, indent=1) + "\n")


def class_name(key: str, dataset: Dataset) -> str:
    """Return the name of the class with this key, or "" if the dataset has no such class."""
    position = dataset.classes.position_of_key.get(key)
    return "" if position is None else dataset.classes.names[position]


def describe_correction(note: Note, dataset: Dataset) -> str:
    """Describe a note's correction in a few words, or return "" if it has none."""
    about, correction = note.subject, note.correction
    if correction is None:
        return ""
    name = class_name(correction.label, dataset) or correction.label
    if not correction.label:
        return f"No {class_name(about.label, dataset) or about.label} here"
    if about.side != "truth" and correction.box:
        return f"Added {name}"
    has_new_box = correction.box and correction.box != about.box
    return f"Redrawn {name}" if has_new_box else f"New label: {name}"


def _describe_subject(subject: Subject, dataset: Dataset) -> str:
    side = "ground truth" if subject.side == "truth" else subject.side
    return f"{side} {class_name(subject.label, dataset)}".strip()


def note_table(notes: Iterable[Note], dataset: Dataset) -> Table:
    """Return a table with a row for each note, in the order given."""
    rows = [
        [
            note.subject.image,
            _describe_subject(note.subject, dataset),
            note.tag,
            describe_correction(note, dataset),
            note.text,
            note.author,
        ]
        for note in notes
    ]
    columns = [
        Column("image", "Image"),
        Column("about", "About"),
        Column("tag", "Tag"),
        Column("correction", "Correction"),
        Column("note", "Note"),
        Column("author", "Author"),
    ]
    return Table("review_notes", "Review notes", columns, rows)
