import gzip
import shutil
import zipfile

import numpy as np
import pytest

from ilsvrc_core import evaluate


@pytest.fixture(scope="module")
def real(data):
    """ResNet-18's logits with their images' names and ground-truth sorted-WNID indices."""
    index = dict(
        line.split() for line in (data / "variants/caffe/val.txt").read_text().splitlines()
    )
    names = (data / "outputs/resnet18-logits-names.txt").read_text().split()
    wnids = [
        line[:9] for line in (data / "variants/caffe/synset_words.txt").read_text().splitlines()
    ]
    return (
        np.load(data / "outputs/resnet18-logits.npy"),
        names,
        [int(index[e]) for e in names],
        wnids,
    )


def touch(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()


@pytest.mark.parametrize("is_numbered", [False, True])
@pytest.mark.parametrize(
    ("letter", "masked", "plain"), [("r", (35, 36), (30, 36)), ("a", (29, 33), (24, 33))]
)
def test_scores_are_masked_to_the_datasets_classes(
    data, real, tmp_path, letter, masked, plain, is_numbered
):
    logits, names, gt, wnids = real
    subset_wnids = (data / f"variants/imagenet_{letter}_synsets.txt").read_text().split()
    folder = {e: str(wnids.index(e)) if is_numbered else e for e in subset_wnids}
    for name in folder.values():
        (tmp_path / name).mkdir()
    touch(
        tmp_path,
        [
            f"{folder[wnids[t]]}/{n}"
            for n, t in zip(names, gt, strict=True)
            if wnids[t] in subset_wnids
        ],
    )

    def correct_counts(evaluation):
        assert evaluation.ready
        assert len(evaluation.classes) == 200
        count = len(evaluation.dataset.images)
        return tuple(round(count * (1 - evaluation.metrics[f"top{k}_error"])) for k in (1, 5))

    assert correct_counts(evaluate(tmp_path, logits, names=names)) == masked
    top5 = evaluate(tmp_path, np.argsort(-logits)[:, :5], names=names)
    assert correct_counts(top5) == plain
    assert "first mask the scores" in " ".join(top5.notes)


@pytest.mark.parametrize("layout", ["caffe", "folders", "torchvision", "kaggle"])
def test_every_layout_of_imagenet_gives_the_same_score(data, real, tmp_path, layout):
    logits, names, gt, wnids = real
    root = tmp_path
    if layout == "caffe":
        root = data / "variants/caffe"
    elif layout == "kaggle":
        shutil.copytree(data / "kaggle", tmp_path, dirs_exist_ok=True)
        touch(root := tmp_path / "ILSVRC", [f"Data/CLS-LOC/val/{name}" for name in names])
    else:
        touch(root, ["wnids.txt", *(f"val/{wnids[t]}/{n}" for n, t in zip(names, gt, strict=True))])
    if layout == "torchvision":
        (root / "wnids.txt").unlink()
        shutil.make_archive(root / "ILSVRC2012_devkit_t12", "gztar", data, "ILSVRC2012_devkit_t12")
    found = evaluate(root, logits, names=names)
    assert found.dataset.image_files.present.sum() == 163 * (layout != "caffe")
    # The folders hold only the classes of these images, to which the scores are then masked.
    is_kept = np.isin(np.arange(1000), gt) | (layout != "folders")
    wanted = (np.where(is_kept, logits, -np.inf).argmax(axis=1) == gt).mean()
    assert 1 - found.metrics["top1_error"] == pytest.approx(wanted)
    assert layout == "folders" or round(163 * wanted) == 118


def test_real_output_on_caffes_lists_is_ready_and_nothing_speaks_of_uploading(data, ilsvrc):
    status, said = ilsvrc("score", data / "variants/caffe", data / "submissions/ResNet50.csv")
    assert status == 0
    assert "76.130%" in said
    assert "upload" not in said
    assert "server" not in said
    labels, scores = (
        data / f"outputs/densenet121-top5-{each}.npy" for each in ("labels", "scores")
    )
    by_folder = evaluate(data / "variants/caffe", labels, scores=scores)
    assert by_folder.ready
    assert 1 - by_folder.metrics["top5_error"] == pytest.approx(0.90698)


def test_imagenet_v2_goes_by_its_folders_numbers(data, tmp_path):
    paths = (
        gzip.decompress((data / "variants/imagenetv2-matched-frequency.txt.gz").read_bytes())
        .decode()
        .split()
    )
    with zipfile.ZipFile(root := tmp_path / "v2.zip", "w") as archive:
        for path in paths:
            archive.writestr(f"matched-frequency-format-val/{path}", b"")
    for order in (sorted(paths), sorted(paths, key=lambda e: (int(e.split("/")[0]), e))):
        predicted = np.array([int(each.split("/")[0]) for each in order])
        predicted[::4] = (predicted[::4] + 7) % 1000
        found = evaluate(root, np.eye(1000, dtype=np.float16)[predicted])
        assert (found.ready, found.metrics["top1_error"]) == (True, 0.25)
    assert found.classes[2]["name"] == "great white shark"
