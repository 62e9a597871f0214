import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.datasets.classes import imagenet
from tests.support import kits, reference
from tests.support.findings import compared


@pytest.fixture
def runs(kit, write):
    return lambda task, *skills: [
        evaluate(kit.root, write(kit.rows(task, skill, seed), f"{seed}.txt"))
        for seed, skill in enumerate(skills)
    ]


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
def test_large_difference_is_significant_and_none_is_not(runs, task):
    weak, strong = runs(task, 0.4, 0.9)
    comparison = compared([weak, strong, strong])
    better, same = comparison.difference(0, 1), comparison.difference(1, 2)
    assert "1.txt (2) is better than 0.txt, and the difference is significant" in better.words
    assert better.overall.low <= better.overall.value <= better.overall.high
    assert (same.overall[:3], len(same.changes)) == ((0, 0, 0), 0)
    assert "could be due to chance" in same.words
    assert comparison.ranks == [3, 1, 1]


def test_the_jackknife_is_seeded(runs):
    pair = runs("det", 0.7, 0.7)
    first, again, other = (compared(pair, seed).difference(0, 1).overall for seed in (0, 0, 1))
    assert first == again != other


def test_a_resample_is_the_score_of_the_images_drawn(kit, write):
    rows, gt = kit.rows("det", 0.6), list(kit.gt["det"].values())
    drawn = np.sort(np.random.default_rng(0).integers(300, size=300)).tolist()
    copies = [
        [place, *row[1:]]
        for place, image in enumerate(drawn, 1)
        for row in rows
        if row[0] == image + 1
    ]
    blacklist = {(place, 1) for place, image in enumerate(drawn, 1) if image == 1}
    expected = reference.detection_scores([gt[image] for image in drawn], copies, 60, blacklist)
    _, scores = evaluate(kit.root, write(rows)).result.resampled(
        np.bincount(drawn, minlength=300)[:, None]
    )
    assert scores[:, 0] == pytest.approx(np.array(expected, float), nan_ok=True)


def test_classes_won_decide_and_a_tie_gives_the_class_to_each(tmp_path, write, ilsvrc):
    gt = {f"image_{n}": [(label, 0, 0, 50, 50) for label in (1, 2, 3, 4)] for n in range(4)}
    root = kits.write_task(tmp_path / "kit", "det", gt, 4)

    def run_that_finds(name, *counts):
        return write(
            [
                (n + 1, label, 0.5 + n / 10, 0, 0, 50, 50)
                for label, count in enumerate(counts, 1)
                for n in range(count)
            ],
            name,
        )

    _, answer = ilsvrc(
        "compare", root, run_that_finds("a", 4, 1, 1, 2), run_that_finds("b", 0, 2, 2, 2), "--json"
    )
    assert [(e["metrics"]["map"], e["classes_won"], e["rank"]) for e in answer["entries"]] == [
        (0.5, 2, 2),
        (0.375, 3, 1),
    ]
    assert (answer["differences"][0]["fixed"], answer["differences"][0]["broken"]) == (2, 4)


def test_different_tasks_are_refused(kit, write):
    with pytest.raises(InspectorError, match=r"loc\.txt is for the loc task"):
        compared(
            [evaluate(kit.root, write(kit.rows(task), f"{task}.txt")) for task in ("cls", "loc")]
        )


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["run1/out/pred.txt", "run2/out/pred.txt"], ["run1/out/pred.txt", "run2/out/pred.txt"]),
        (
            ["a/x/p.txt", "b/x/p.txt", "a/y/p.txt", "a/q"],
            ["a/x/p.txt", "b/x/p.txt", "y/p.txt", "q"],
        ),
        (["a/p.txt", "a/p.txt"], ["p.txt (1)", "p.txt (2)"]),
        (["a/p.txt", "b/p.txt", "b/../a/p.txt"], ["a/p.txt (1)", "b/p.txt", "a/p.txt (3)"]),
        (["p", "p", "p (2)"], ["p (1)", "p (2) (2)", "p (2) (3)"]),
    ],
)
def test_no_two_runs_share_a_name(tmp_path, write, ilsvrc, paths, names):
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": [(1, 0, 0, 50, 50)]}, 1)
    files = [write([(1, 1, 0.9, 0, 0, 50, 50)], path) for path in paths]
    _, table = ilsvrc("compare", root, *files, "--format", "csv")
    assert [line.split(",")[0] for line in table.splitlines()[1 : len(names) + 1]] == names
    _, answer = ilsvrc("compare", root, *files, "--json")
    assert f"between {names[1]} and {names[0]} could" in answer["differences"][0]["message"]
    _, printed = ilsvrc("report", root, *files, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    for name in names:
        assert f"  {name}: " in printed
        assert f"<h2>{name} <span" in page


def test_a_refusal_tells_files_of_the_same_name_apart(kit, write, ilsvrc):
    files = [write(kit.rows(task), f"{task}/out/pred.txt") for task in ("cls", "loc")]
    _, answer = ilsvrc("compare", kit.root, *files, "--json")
    assert (
        answer["error"] == "loc/out/pred.txt is for the loc task, but cls/out/pred.txt is for cls."
    )


def test_a_change_is_explained_alike_when_many_runs_are_read_again(kit, write, ilsvrc):
    paths = [write(kit.rows("det", 0.9 - 0.15 * n), f"run{n}.txt") for n in range(5)]
    _, printed = ilsvrc("compare", kit.root, *paths)
    # With --json, every run is analysed when it is first read.
    _, document = ilsvrc("compare", kit.root, *paths, "--json")
    insights = [e["text"] for each in document["differences"][:3] for e in each["insights"]]
    assert insights and all(each in printed for each in insights)


def test_masked_scores_are_not_ranked_against_labels_of_all_imagenet(tmp_path, ilsvrc):
    images = [f"{number}.jpg" for number in range(40)]
    rows = (f"{name},{imagenet().keys[at % 2]}" for at, name in enumerate(images))
    (tmp_path / "labels.csv").write_text("\n".join(["image,label", *rows]))
    # One model, which prefers a class outside the dataset for every other pair of images.
    logits = np.random.default_rng(0).random((40, 1000))
    logits[np.arange(40), np.arange(40) % 2] = 5
    logits[np.arange(40) % 4 < 2, 700] = 9
    np.savez(tmp_path / "scores.npz", images=images, logits=logits)
    np.savez(tmp_path / "top1.npz", images=images, pred=np.take(imagenet().keys, logits.argmax(1)))
    paths = (tmp_path / name for name in ("labels.csv", "top1.npz", "scores.npz"))
    _, printed = ilsvrc("compare", *paths)
    assert "top1.npz chose among all 1,000 ImageNet classes" in printed
    assert "significant." not in printed
