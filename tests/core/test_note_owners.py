"""A note belongs to the image that it was made on."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.workflows.review import Correction, Note, Notebook, Subject, dataset_key
from tests.support import coco
from tests.support.projects import project, write_version_2

VERSION_3 = Path(__file__).parents[1] / "fixtures/notes-version-3.json"


def annotate(files, image=0, **fields):
    subject = Subject.of(evaluate(*files).dataset, image)
    note = Note(subject).edited(**({"text": "private to A"} | fields))
    Notebook().save(note)
    return note


def texts_on(*files, **options):
    return [note.text for note in Notebook().notes(evaluate(*files, **options).dataset)]


def test_another_project_with_the_same_names_sees_nothing(tmp_path, home, ilsvrc):
    ours, theirs = project(tmp_path / "a", 0), project(tmp_path / "b", 1)
    annotate(ours, correction=Correction("dog"))
    for named in ((), ("--notes", home / "notes.json")):
        for files, is_ours in ((ours, True), (theirs, False)):
            corrected = ilsvrc("corrections", *files, *named, "--json")[1]["corrected"]
            assert (corrected and corrected["metrics"]["top1_error"]) == (0 if is_ours else None)
            ilsvrc("report", *files, *named, "-o", tmp_path / "report.html", "--force")
            assert ("private to A" in (tmp_path / "report.html").read_text("utf-8")) == is_ours
    Notebook().export(evaluate(*theirs).dataset, tmp_path / "sent.json")
    assert json.loads((tmp_path / "sent.json").read_text())["notes"] == []


def test_splits_do_not_share_notes(tmp_path):
    val, test = project(tmp_path / "set/val", 0), project(tmp_path / "set/test", 1)
    annotate(val)
    assert texts_on(tmp_path / "set", val[1], truth="val") == ["private to A"]
    assert texts_on(tmp_path / "set", test[1], truth="test") == []


def test_notes_follow_a_dataset_that_is_moved_packed_or_given_a_class(tmp_path):
    root, predictions = files = project(tmp_path / "a", 0)
    annotate(files)
    moved = shutil.move(root, tmp_path / "elsewhere")
    packed = shutil.make_archive(tmp_path / "packed", "zip", moved)
    assert texts_on(moved, predictions) == texts_on(packed, predictions) == ["private to A"]
    project(Path(moved), 2, ["ant"])
    assert texts_on(moved, predictions) == ["private to A"]


def test_coco_annotations_without_images_are_identified_by_their_boxes(tmp_path):
    def files(name, seed, **changes):
        gt, results = coco.generate(seed, 10)
        return coco.save_json(tmp_path / f"{name}.json", gt | changes), results

    annotate(files("ours", 0))
    classes = [*coco.generate()[0]["categories"], {"id": 99, "name": "new"}]
    assert texts_on(*files("grown", 0, categories=classes)) == ["private to A"]
    assert texts_on(*files("theirs", 1)) == []
    objects = coco.generate(0, 10)[0]["annotations"]
    moved = [e | {"bbox": [1, 1, 9, 9]} if e["image_id"] == 7 else e for e in objects]
    assert texts_on(*files("corrected", 0, annotations=moved)) == ["private to A"]
    renamed = [each | {"name": f"other {each['id']}"} for each in classes[:-1]]
    assert texts_on(*files("other", 0, categories=renamed)) == []


def test_a_note_follows_its_image_into_another_class(tmp_path):
    root, predictions = project(tmp_path / "a", 0)
    (root / "cat/img_0.png").rename(root / "cat/alone.png")
    annotate((root, predictions))
    (root / "cat/alone.png").rename(root / "dog/alone.png")
    assert texts_on(root, predictions) == ["private to A"]


def test_an_old_note_of_unknown_origin_counts_only_in_a_file_that_is_named(tmp_path, home, ilsvrc):
    files = project(tmp_path / "a", 0)
    stored = write_version_2(home / "notes.json", files)
    assert ilsvrc("corrections", *files, "--json")[1]["corrected"] is None
    assert "Left out: 1 note" in ilsvrc("corrections", *files)[1]
    assert "Left out: 1 note" in ilsvrc("corrections", *files, "--format", "csv")[1]
    assert "Left out: 1 note" in ilsvrc("corrections", *files, "--json")[1]["notes"][-1]
    project(files[0], 2, ["ant"])
    answer = ilsvrc("corrections", files[0], tmp_path / "a.csv", "--notes", stored, "--json")[1]
    assert [each["image"] for each in answer["corrected"]["corrections"]] == ["cat/img_0"]


def test_an_old_note_on_a_challenges_image_stays_attached(kit, write, home):
    files = kit.root, write(kit.rows("det"))
    dataset = evaluate(*files).dataset
    old = json.loads(VERSION_3.with_name("notes-version-1.json").read_text("utf-8"))
    old["notes"][0]["subject"] |= {"dataset": dataset_key(dataset), "image": dataset.images.keys[0]}
    (home / "notes.json").write_text(json.dumps(old))
    assert texts_on(*files) == [old["notes"][0]["text"]]


@pytest.mark.parametrize("edited", [0, 1])
def test_editing_a_text_does_not_change_which_correction_wins(tmp_path, ilsvrc, edited):
    files = project(tmp_path / "a", 0, ("cat", "dog", "fox"))
    notes = [annotate(files, author=name, correction=Correction(name)) for name in ("dog", "fox")]
    Notebook().save(notes[edited].edited(text="on second thoughts"))
    (correction,) = ilsvrc("corrections", *files, "--json")[1]["corrected"]["corrections"]
    assert correction["class"] == "fox"


def test_the_stored_digests_keep_their_recipes(tmp_path):
    """Notes are found by these, so they are part of the format."""
    for name, content in (("cat/a.jpg", b"meow"), ("dog/b.jpg", b""), ("dog/c.jpg", b"woof")):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    Notebook().merge_from(VERSION_3)
    assert hashlib.sha256(b"meow").hexdigest()[:16] in VERSION_3.read_text("utf-8")
    assert texts_on(tmp_path, {"pred": [0, 1, 1]}) == ["by its file", "by the listing"]
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40.5]}
    gt = {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 1}],
        "annotations": [box],
    }
    assert texts_on(coco.save_json(tmp_path / "gt.json", gt), [box | {"score": 1}]) == [
        "by its box"
    ]
