import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.review import Note, Notebook, Subject, dataset_key

VERSION_1 = Path(__file__).parents[1] / "fixtures/notes-version-1.json"
VERSION_2 = VERSION_1.with_name("notes-version-2.json")


@pytest.fixture
def dataset(kit, write):
    return evaluate(kit.root, write(kit.rows("det"))).dataset


def migrated(old):
    def with_new_keys(note):
        corrected = note["modified"] if note.get("correction") else None
        return {
            "correction": None,
            "corrected": corrected,
            "fingerprint": None,
            "not_for": [],
        } | note

    return old | {"version": 3, "notes": list(map(with_new_keys, old["notes"]))}


def test_version_1_opens_whole(dataset):
    notebook = Notebook()
    assert notebook.merge_from(VERSION_1) == 2
    old = json.loads(VERSION_1.read_text("utf-8"))
    assert json.loads(notebook.path.read_text()) == migrated(old)
    # Stored notes are found by this key, so its recipe is part of the format.
    assert dataset_key(dataset) == "DET/val/995693ecf1c7"


def test_version_2_opens_whole():
    notebook = Notebook()
    assert notebook.merge_from(VERSION_2) == 3
    assert json.loads(notebook.path.read_text()) == migrated(
        json.loads(VERSION_2.read_text("utf-8"))
    )


def test_version_3_opens_whole():
    notebook, file = Notebook(), VERSION_1.with_name("notes-version-3.json")
    assert notebook.merge_from(file) == 3
    assert json.loads(notebook.path.read_text()) == json.loads(file.read_text("utf-8"))


def test_note_survives_a_re_export(kit, write, dataset):
    rows = kit.rows("det")
    again = [[*row[:2], row[2] / 2, *(round(side) for side in row[3:])] for row in reversed(rows)]
    before, after = (
        [
            Subject.of(dataset, rows[0][0] - 1, mark)
            for mark in evaluate(kit.root, write(each)).result.scene(rows[0][0] - 1).marks
        ]
        for each in (rows, again)
    )
    assert [[bool(old.likeness(new)) for new in after].count(True) for old in before] == [1] * len(
        before
    )


def test_two_windows_lose_nothing(dataset):
    def annotate(first):
        for image in range(first, first + 15):
            Notebook().save(Note(Subject.of(dataset, image), "ambiguous"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(annotate, (0, 100)))
    assert len(Notebook().notes(dataset)) == 30


def test_merging_keeps_both_authors_the_newer_edit_and_deletions(dataset, tmp_path):
    ours, theirs, subject = Notebook(), Notebook(tmp_path / "theirs.json"), Subject.of(dataset, 0)
    kept, gone = Note(subject, text="old"), Note(Subject.of(dataset, 1), text="gone")
    ours.save(kept, gone)
    ours.export(dataset, tmp_path / "sent.json")
    theirs.merge_from(tmp_path / "sent.json")
    theirs.save(Note(subject, text="theirs", author="teammate"))
    ours.save(kept.edited(text="new"), gone.edited(text=""))
    assert (ours.merge_from(theirs.path), ours.merge_from(theirs.path)) == (1, 0)
    assert [note.text for note in ours.notes(dataset)] == ["new", "theirs"]


@pytest.mark.parametrize(
    "content",
    ['{"format": "ilsvrc-insp', '{"format": "ilsvrc-inspector-notes", "version": 4}', "[]"],
)
def test_file_that_cannot_be_read_is_never_overwritten(dataset, home, content):
    (home / "notes.json").write_text(content)
    with pytest.raises(InspectorError, match=r"notes\.json"):
        Notebook().save(Note(Subject.of(dataset, 0), "ambiguous"))
    assert (home / "notes.json").read_text() == content
