"""Labels and lines in other orders, Kaggle's numbers, --assume and --like."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.repair import plan_repair
from tests.support import kits
from tests.support.findings import codes, finding
from tests.support.kits import put, wnid

BY_WNID = sorted(range(1, 401), key=wnid)
LINES = np.arange(600)


def saved(copy):
    return np.loadtxt(copy.path, ndmin=2).tolist()


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("rank-order=4", LINES.reshape(-1, 4).T.ravel()),
        ("rank-order=7", np.concatenate([LINES[gpu::7] for gpu in range(7)])),
        ("rank-order=16", (np.arange(608) % 600).reshape(-1, 16).T.ravel()),
        ("rank-order=2,32", np.lexsort((LINES, LINES % 2, LINES // 64))),
        ("interleaved-order=3", LINES.reshape(3, -1).T.ravel()),
        ("text-order=1", np.argsort((LINES + 1).astype(str))),
        ("reversed-order", LINES[::-1]),
    ],
)
def test_order_of_lines_is_restored(kit, write, copy_of, name, order):
    rows = kit.rows("cls")
    evaluation = evaluate(kit.root, write([[BY_WNID.index(n) for n in rows[at]] for at in order]))
    assert [each.name for each in evaluation.conventions] == [name, "sorted-wnid"]
    assert saved(copy_of(evaluation)) == rows


def test_names_in_text_order(write, copy_of, tmp_path):
    put(tmp_path / "tiny/wnids.txt", map(wnid, range(1, 41)))
    gt = {f"val_{n}.JPEG": wnid(n * 7 % 40 + 1) for n in range(200)}
    put(tmp_path / "tiny/val/val_annotations.txt", map("\t".join, gt.items()))
    evaluation = evaluate(tmp_path / "tiny", write([gt[name] for name in sorted(gt)]))
    assert copy_of(evaluation).metrics["top1_error"] == 0


def test_numbered_folders_sorted_as_text(kit, write, copy_of):
    rows, folders = kit.rows("cls"), sorted(range(400), key=str)
    evaluation = evaluate(
        kit.root, write([[folders.index(BY_WNID.index(n)) for n in row] for row in rows])
    )
    assert "sorted-wnid-then-text" in codes(evaluation)
    assert saved(copy_of(evaluation)) == rows


def test_classes_in_an_order_that_nobody_has_named(box_kit, write):
    rows = box_kit.rows("val")
    rows[:, 1] = np.random.default_rng(0).permutation(60)[rows[:, 1].astype(int) - 1] + 1
    evaluation = evaluate(box_kit.open(), write(rows))
    assert (codes(evaluation), evaluation.conventions) == ({"class-order-unknown"}, ())


@pytest.mark.parametrize(("count", "scale"), [(5, 1), (8, 1), (5, 30)])
def test_labels_are_ranked_by_their_probabilities(kit, write, copy_of, count, scale):
    random, rows, lines = np.random.default_rng(0), kit.rows("cls"), []
    for row in rows:
        labels, order = np.array([*row, 1, 2, 3]), random.permutation(count)
        scores = scale * np.sort(random.uniform(0.01, 0.99, count))[::-1]
        lines.append([*labels[order], *scores[order]])
    evaluation = evaluate(kit.root, write(lines))
    assert "unranked-guesses" in codes(evaluation)
    assert saved(copy_of(evaluation)) == rows


def test_exact_case_tells_two_names_apart(write, tmp_path):
    root = kits.write_task(
        tmp_path / "kit", "clsloc", {f"image_{n}": [(n, 0, 0, 9, 9)] for n in (1, 2, 3)}, 3
    )
    names = enumerate(["Cardigan", "cardigan", "sock"], 1)
    put(root / "devkit/data/map_clsloc.txt", (f"{wnid(n)} {n} {name}" for n, name in names))
    assert evaluate(root, write(["Cardigan", "cardigan", "SOCK"])).metrics["top1_error"] == 0
    assert "ambiguous-class" in codes(evaluate(root, write(["CARDIGAN", "cardigan", "sock"])))


@pytest.fixture
def miniplaces(tmp_path):
    put(tmp_path / "mini/data/categories.txt", (f"/p/place_{n} {n}" for n in range(50)))
    put(tmp_path / "mini/data/val.txt", (f"val/{n:08d}.jpg {n % 50}" for n in range(1, 201)))
    put(tmp_path / "mini/data/test.txt", (f"test/{n:08d}.jpg" for n in range(1, 201)))
    return tmp_path / "mini"


def test_ten_labels_are_too_many_and_no_boxes(miniplaces, write, copy_of):
    rows = [[f"test/{n:08d}.jpg", *((n + 3 * k) % 50 for k in range(10))] for n in range(1, 201)]
    evaluation = evaluate(miniplaces, write(rows))
    assert (evaluation.task, codes(evaluation)) == ("cls", {"too-many-guesses"})
    assert copy_of(evaluation).path.read_text().startswith("test/00000001.jpg 1 4 7 10 13\n")


def test_names_that_fit_both_splits_go_by_the_ground_truth_or_the_user(miniplaces, write, copy_of):
    right = [[f"{n:08d}.jpg", *((n + k) % 50 for k in range(5))] for n in range(1, 201)]
    assert evaluate(miniplaces, write(right)).split == "val"
    random = np.random.default_rng(0)
    path = write([[row[0], *random.permutation(50)[:5]] for row in right])
    with pytest.raises(InspectorError, match="--split val or --split test"):
        evaluate(miniplaces, path)
    assert copy_of(evaluate(miniplaces, path, split="test")).path.read_text().startswith("test/")


@pytest.fixture
def kaggle(kit, tmp_path):
    put(tmp_path / "kaggle/LOC_synset_mapping.txt", (f"{wnid(n)} thing {n}" for n in BY_WNID))
    solution = (
        f"{name},{wnid(own[0][0])} {' '.join(map(str, own[0][1:]))}"
        for name, own in kit.gt["clsloc"].items()
    )
    put(tmp_path / "kaggle/LOC_val_solution.csv", ["ImageId,PredictionString", *solution])
    return tmp_path / "kaggle"


def kaggle_lines(kit, spell=lambda label: BY_WNID.index(label) + 1):
    lines = ["ImageId,PredictionString"]
    for name, row in zip(kit.gt["clsloc"], kit.rows("loc"), strict=True):
        fields = (f"{value:g}" if at % 5 else str(spell(value)) for at, value in enumerate(row))
        lines.append(f"{name},{' '.join(fields)}")
    return lines


@pytest.mark.parametrize("template", ["{1},{0}", "{0},{1},{2}", "{3},{0},{2},{1}"])
def test_kaggle_columns_are_found_by_name(kit, kaggle, write, copy_of, template):
    header, *rows = (line.split(",") for line in kaggle_lines(kit))
    lines = [template.format(*header, "remark", "")]
    lines += [template.format(*row, '"7, or so"', number) for number, row in enumerate(rows)]
    found, clean = (
        evaluate(kaggle, write(lines, "predictions.csv")),
        write(kaggle_lines(kit), "clean.csv"),
    )
    assert (found.task, codes(found)) == ("loc", {"extra-column"})
    assert found.metrics == evaluate(kaggle, clean).metrics
    assert copy_of(found).path.read_text() == clean.read_text()


def test_kaggle_numbers_are_lines_of_its_class_list(kit, kaggle, write, copy_of):
    path, expected = (
        write(kaggle_lines(kit), "predictions.csv"),
        evaluate(kit.root, write(kit.rows("loc"))),
    )
    for data in ([], [kit.root / "devkit"]):
        evaluation = evaluate(kaggle, path, data=data)
        assert (evaluation.findings, evaluation.metrics["top5_error"]) == (
            [],
            expected.metrics["top5_error"],
        )
    beside_ilsvrc = evaluate(kit.root, path)
    assert (beside_ilsvrc.ready, beside_ilsvrc.metrics) == (True, expected.metrics)
    assert saved(copy_of(beside_ilsvrc)) == kit.rows("loc")
    assert copy_of(expected, "kaggle").path.read_text() == path.read_text()


@pytest.mark.parametrize(
    ("spell", "code"),
    [(wnid, "kaggle-wnids"), (int, "ilsvrc-ids"), (BY_WNID.index, "sorted-wnid")],
)
def test_other_classes_in_a_kaggle_file_become_its_numbers(
    kit, kaggle, write, copy_of, spell, code
):
    evaluation = evaluate(
        kaggle, write(kaggle_lines(kit, spell), "predictions.csv"), data=[kit.root / "devkit"]
    )
    assert (finding(evaluation, code).severity == "warning", evaluation.ready) == (
        spell is wnid,
    ) * 2
    assert copy_of(evaluation).path.read_text().splitlines() == kaggle_lines(kit)


def test_kaggle_takes_only_boxes_and_no_empty_file(kit, kaggle, write):
    lines = kaggle_lines(kit)
    labels_only = evaluate(kaggle, write([line.split()[0] for line in lines], "labels.csv"))
    assert "only labels with boxes" in plan_repair(labels_only).obstacle.reason
    emptied = lines[:61] + [line.split(",")[0] + "," for line in lines[61:]]
    assert codes(evaluate(kaggle, write(emptied, "empty.csv"))) == {"placeholders"}
    commas = [lines[0], *(line.replace(" ", ",") for line in lines[1:])]
    assert codes(evaluate(kaggle, write(commas, "commas.csv"))) == {"separator"}


def related_labels():
    """Return test predictions whose five labels are close in WNID order, as a real model's are."""
    random = np.random.default_rng(0)
    steps = np.where(
        random.random((1200, 5)) < 0.4, np.arange(5), random.integers(20, 380, (1200, 5))
    )
    return np.array(BY_WNID)[
        (random.integers(400, size=(1200, 1)) + steps * (np.arange(5) > 0)) % 400
    ]


def test_assume_picks_among_the_candidates(kit, write, ilsvrc, tmp_path):
    labels = related_labels()[:, :1]
    path, copy = write([[BY_WNID.index(label)] for (label,) in labels]), tmp_path / "copy.txt"
    status, answer = ilsvrc("check", kit.root, path, "--json")
    assert (status, answer["findings"][0]["candidates"][0]["assume"]) == (1, ["sorted-wnid"])
    status, printed = ilsvrc("fix", kit.root, path, "-o", copy, "--drop-bad-rows")
    assert (status, copy.exists(), "--assume sorted-wnid" in printed) == (1, False, True)
    assert ilsvrc("fix", kit.root, path, "-o", copy, "--assume", "sorted-wnid")[0] == 0
    assert np.array_equal(np.loadtxt(copy, ndmin=2), labels)


def test_assumption_that_the_ground_truth_refutes_is_an_error(kit, write, ilsvrc):
    path = write([[BY_WNID.index(label) + 1 for label in row] for row in kit.rows("cls")])
    for assumed, refuted in (("sorted-wnid", True), ("sorted-wnid-from-one", False)):
        status, answer = ilsvrc("score", kit.root, path, "--assume", assumed, "--json")
        found = {each["code"] for each in answer["findings"]}
        assert (status, "assumption-refuted" in found) == (1, refuted)
    assert ilsvrc("check", kit.root, path, "--assume", "nonsense")[0] == 2


def test_like_never_overrules_the_files_own_evidence(kit, write):
    def pytorch(rows, first):
        return [[BY_WNID.index(label) + first for label in row] for row in rows]

    good_val, shifted_val = (
        write(kit.rows("cls"), "good"),
        write(pytorch(kit.rows("cls"), 1), "plus1"),
    )
    pairs = [(pytorch(related_labels()[:, :1], 0), good_val), (related_labels(), shifted_val)]
    for rows, like in pairs:
        evaluation = evaluate(kit.root, write(rows), like=like)
        assert (evaluation.conventions, finding(evaluation, "like-conflict").severity) == (
            (),
            "warning",
        )
        assert plan_repair(evaluation, options=list(RepairOption)).obstacle


def test_results_of_gpus_that_were_padded_and_truncated(kit, write, copy_of):
    rows, order = kit.rows("cls"), (np.arange(602) % 600).reshape(-1, 7).T.ravel()[:600]
    evaluation = evaluate(kit.root, write([rows[at] for at in order]))
    assert [each.name for each in evaluation.conventions] == ["rank-order=7,cut"]
    copy = copy_of(evaluation, None, list(RepairOption))
    restored = [list(map(int, line.split())) for line in copy.path.read_text().splitlines()]
    assert sum(new != old for new, old in zip(restored, rows, strict=True)) == 1


def test_next_class_as_the_usual_wrong_label_is_not_another_order(kit, write):
    labels = [objects[0][0] for objects in kit.gt["clsloc"].values()]
    evaluation = evaluate(kit.root, write([[label % 400 + 1, label] for label in labels]))
    assert "class-order-unknown" not in codes(evaluation)
    assert (evaluation.ready, evaluation.metrics["top5_error"]) == (True, 0)


def test_labels_in_no_order_are_a_warning(kit, write):
    shuffled = np.random.default_rng(0).permuted(kit.rows("cls", 1), axis=1)
    assert codes(evaluate(kit.root, write(shuffled)), "warning") == {"first-guess-not-best"}


def test_ground_truth_refutes_worst_first(kit, write):
    evaluation = evaluate(kit.root, write(kit.rows("cls")), assume="worst-first")
    assert codes(evaluation) == {"assumption-refuted"}
