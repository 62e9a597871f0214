"""Files as people save them give the clean file's score."""

import gzip
import json

import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, lines_of
from tests.support.kits import wnid


def each_line(change):
    return lambda text: "".join(
        f"{change(place, line)}\n" for place, line in enumerate(text.splitlines())
    )


def headed(text):
    names = [f"column{chr(97 + place)}" for place in range(len(text.partition("\n")[0].split()))]
    return " ".join(names) + "\n" + text


def from_pandas(text):
    header = ",".join(map(str, range(len(text.partition("\n")[0].split()))))
    return f",{header}\n" + each_line(lambda place, line: f"{place} {line}")(text).replace(" ", ",")


ACCEPTED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": each_line(lambda _, line: f"  {line.replace(' ', '   ')} "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no final newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
}
REFUSED = {
    "bom": (lambda text: "\ufeff" + text, {"byte-order-mark"}),
    "commas": (lambda text: text.replace(" ", ", "), {"separator"}),
    "german excel": (lambda text: text.replace(" ", ";").replace(".", ","), {"separator"}),
    "quoted": (each_line(lambda _, line: ",".join(f'"{f}"' for f in line.split())), {"separator"}),
    "python lists": (each_line(lambda _, line: f"[{line.replace(' ', ', ')}]"), {"separator"}),
    "header": (headed, {"header"}),
    "title": (lambda text: "Results of run 3\n\n" + headed(text), {"header"}),
    "comments": (lambda text: "# by model 7\n" + text.replace("\n", " # ok\n", 1), {"comment"}),
    "savetxt": (
        each_line(lambda _, line: " ".join(f"{float(f):.18e}" for f in line.split())),
        {"decimal-id"},
    ),
    "pandas": (from_pandas, {"header", "separator", "index-column"}),
}
TASKS = ["cls", "loc", "det", "vid", "track"]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("file_format", ACCEPTED)
def test_formats_that_need_no_finding(kit, write, task, file_format):
    clean = write(kit.rows(task))
    saved = evaluate(kit.root, write(ACCEPTED[file_format](clean.read_text()), "saved.txt"))
    assert (saved.findings, saved.metrics) == ([], evaluate(kit.root, clean).metrics)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("file_format", REFUSED)
def test_formats_that_the_server_refuses_and_fix_repairs(kit, write, tmp_path, task, file_format):
    clean, (save, expected) = write(kit.rows(task)), REFUSED[file_format]
    metrics = evaluate(kit.root, clean).metrics
    saved = evaluate(kit.root, write(save(clean.read_text()), "saved.csv"))
    assert (codes(saved), saved.metrics, saved.provisional) == (expected, metrics, False)
    copy = plan_repair(saved).save(tmp_path / "copy.txt")
    assert (copy.findings, copy.metrics) == ([], metrics)


def test_table_keyed_by_name_in_any_order(kit, write):
    rows = kit.rows("cls")
    keyed = [
        f"val/{name}.JPEG,{row[0]},0.75" for name, row in zip(kit.gt["clsloc"], rows, strict=True)
    ]
    saved = evaluate(kit.root, write(["file,label,probability", *reversed(keyed)], "keyed.csv"))
    assert saved.metrics == evaluate(kit.root, write([row[:1] for row in rows])).metrics
    assert codes(saved) == {"header", "separator", "image-names", "extra-column"}


@pytest.mark.parametrize("spell", [wnid, lambda label: f"thing_{chr(97 + label % 26) * 2}{label}"])
def test_images_and_classes_by_name(kit, write, spell):
    rows, names = kit.rows("det"), list(kit.gt["det"])
    saved = evaluate(
        kit.root, write([[names[row[0] - 1], spell(row[1]), *row[2:]] for row in rows], "named.txt")
    )
    assert (codes(saved), saved.metrics) == (
        {"image-names", "class-names"},
        evaluate(kit.root, write(rows)).metrics,
    )


def test_unknown_and_repeated_names(kit, write):
    keyed = [f"{name} {wnid(objects[0][0])}" for name, objects in kit.gt["clsloc"].items()]
    keyed[3], keyed[4], keyed[5] = (
        "other_00001 n00000001",
        keyed[0],
        f"{keyed[5].split()[0]} n99999999",
    )
    evaluation = evaluate(kit.root, write(keyed))
    assert (lines_of(evaluation, "unknown-image"), lines_of(evaluation, "repeated-image")) == (
        [4],
        [5],
    )
    assert 6 in lines_of(evaluation, "unknown-class")


def test_coco_results(kit, write, tmp_path):
    rows = kit.rows("det")
    records = [
        {
            "image_id": image,
            "category_id": label,
            "score": score,
            "bbox": [a, b, round(c - a, 2), round(d - b, 2)],
            "attributes": {"bbox": {"score": 1}, "occluded": False},
        }
        for image, label, score, a, b, c, d in rows
    ]
    saved = evaluate(kit.root, write(json.dumps(records), "results.json"))
    assert codes(saved) == {"coco-json"}
    plan_repair(saved).save(tmp_path / "copy.txt")
    assert [
        list(map(float, line.split())) for line in (tmp_path / "copy.txt").read_text().splitlines()
    ] == rows


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "is empty"),
        (b"\n \n", "only blank lines"),
        (bytes(range(256)) * 9, "binary"),
        ("1 2 0.5 1 1 9 9\n".encode("utf-16"), "not UTF-8"),
        ("caf\xe9 1 2\n".encode("latin-1"), "not UTF-8"),
        (gzip.compress(b"1 2 0.5 1 1 9 9\n" * 999, mtime=0)[:-20], "damaged or truncated"),
        (b"PK\x03\x04 and no more", "damaged or truncated"),
        (b'[{"image_id": 1, "category_id": 1}]', "no 'bbox'"),
        (b'[{"image_id": 1}]', "not clear which column holds the predictions"),
        (b'[{"image_id": 1, "bbox"', "not COCO results"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_readable_predictions_is_named_with_the_reason(kit, write, content, reason):
    with pytest.raises(InspectorError, match=f"odd.txt.*{reason}"):
        evaluate(kit.root, write(content, "odd.txt"))


def test_header_says_which_columns_to_read(kit, write):
    rows = kit.rows("det")
    lines = [f"{s},{a},{c},{b},{d},,{label},{i},seen by eye" for i, label, s, a, b, c, d in rows]
    header = "Score,x_min,x_max,y_min,y_max,,Class ID,image_id,notes"
    saved = evaluate(kit.root, write([header, *lines], "moved.csv"))
    assert codes(saved) == {"header", "separator", "extra-column"}
    assert saved.metrics == evaluate(kit.root, write(rows)).metrics


def test_column_of_ground_truth_labels_is_not_taken_for_predictions(kit, write):
    rows = kit.rows("cls")
    pairs = zip(kit.gt["clsloc"].items(), rows, strict=True)
    lines = [f"{objects[0][0]},{name},{row[0]}" for (name, objects), row in pairs]
    saved = evaluate(kit.root, write(["label,file,prediction", *lines], "both.csv"))
    assert saved.metrics == evaluate(kit.root, write([row[:1] for row in rows])).metrics


def test_empty_cell_does_not_move_later_labels_up(kit, write):
    lines = [",".join(map(str, row)) for row in kit.rows("cls")]
    lines[7], lines[8] = "5,,6,7,8", "5,6,,,"
    assert lines_of(evaluate(kit.root, write(lines)), "not-a-number") == [8]
