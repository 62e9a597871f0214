import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES
from tests.support import kits
from tests.support.findings import codes, lines_of
from tests.support.kits import put, wnid


@pytest.fixture
def det_kit(kit, tmp_path):
    return kits.write_task(
        tmp_path / "kit/ILSVRC", "det", kit.gt["det"], 60, [f"2 {wnid(1)}"], kit.sizes
    )


@pytest.fixture
def rows(kit, write):
    return write(kit.rows("det"))


@pytest.fixture
def expected(kit, rows):
    return evaluate(kit.root, rows).classes


@pytest.mark.parametrize("part", ["..", ".", "devkit", "devkit/data"])
def test_any_of_a_datasets_folders_opens_it(det_kit, rows, expected, part):
    assert evaluate(det_kit / part, rows).classes == expected


@pytest.mark.parametrize("archive_format", ["tar", "gztar", "zip"])
def test_archive_is_read_in_place(det_kit, rows, expected, tmp_path, archive_format):
    archive = shutil.make_archive(tmp_path / "download", archive_format, det_kit.parent)
    shutil.rmtree(det_kit)
    assert evaluate(archive, rows).classes == expected


def test_cache_and_xml_agree_and_a_stale_cache_is_not_used(kit, det_kit, rows, expected, tmp_path):
    kits.write_box_cache(det_kit, "det", dict(list(kit.gt["det"].items())[:-1]))
    assert evaluate(det_kit, rows).classes == expected
    shutil.rmtree(det_kit / "Annotations")
    stale = evaluate(det_kit, rows)
    assert (stale.metrics, "is out of date" in stale.notes[0]) == ({}, True)
    kits.write_box_cache(det_kit, "det", kit.gt["det"])
    assert evaluate(det_kit, rows).classes == expected


def test_partial_ground_truth_is_never_scored(det_kit, rows, ilsvrc):
    next((det_kit / "Annotations/DET/val").glob("*007.xml")).unlink()
    assert ilsvrc("check", det_kit, rows)[0] == 0
    status, printed = ilsvrc("score", det_kit, rows)
    assert (status, "299 of 300" in printed, "mAP" in printed) == (2, True, False)


def test_edited_xml_is_read_again(det_kit, rows, expected):
    assert evaluate(det_kit, rows).classes == expected
    put(
        det_kit / "Annotations/DET/val/ILSVRC2012_val_00000001.xml",
        [kits.annotation([(9, 1, 1, 9, 9)])],
    )
    assert evaluate(det_kit, rows).classes != expected


def test_each_tasks_xml_is_told_apart_among_the_data(kit, det_kit, rows, expected, tmp_path):
    shutil.move(det_kit / "Annotations/DET/val", tmp_path / "ILSVRC2013_DET_bbox_val")
    shutil.copytree(kit.root / "Annotations/CLS-LOC/val", tmp_path / "val")
    assert (
        evaluate(
            det_kit, rows, data=[tmp_path / "ILSVRC2013_DET_bbox_val", tmp_path / "val"]
        ).classes
        == expected
    )
    with pytest.raises(InspectorError, match="annotations do not belong to another task"):
        evaluate(det_kit, rows, data=[tmp_path / "val"])


def test_many_xml_files_are_parsed_by_workers(tmp_path, write):
    gt = {f"clip_{n // 100}/{n % 100:06d}": [(1, n % 50, 0, 90, 90, 0)] for n in range(3100)}
    root = kits.write_task(tmp_path / "kit", "vid", gt, 1)
    rows = [(n + 1, 1, 0, 0.5, n % 50, 0, 90, 90) for n in range(3100)]
    assert evaluate(root, write(rows)).metrics["map"] == 1


def test_images_of_every_kind_from_a_tar(det_kit, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    with tarfile.open(tmp_path / "images.tar", "w") as archive:
        for number, (mode, image_format) in enumerate(
            [("L", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG")], 1
        ):
            path = tmp_path / f"ILSVRC2012_val_{number:08d}.JPEG"
            Image.new("RGB", (40, 20), "white").convert(mode).save(path, image_format, exif=exif)
            archive.add(path, path.name)
    image_files = (
        open_devkit(det_kit, [tmp_path / "images.tar"]).with_gt(DETECTION_IMAGES).image_files
    )
    assert image_files.present.sum() == 3
    for image in range(3):
        assert np.array_equal(image_files.read(image), np.full((20, 40, 3), 255))


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        (
            "Annotations/DET/val/ILSVRC2012_val_00000002.xml",
            "<annotation><obj",
            "not a valid annotation",
        ),
        (
            "Annotations/DET/val/ILSVRC2012_val_00000002.xml",
            "<annotation><object/></annotation>",
            "no <xmin>",
        ),
        (
            "Annotations/DET/val/ILSVRC2012_val_00000002.xml",
            '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>',
            "entities",
        ),
        ("devkit/data/map_det.txt", "n00000001 1 a\nn00000002 3 b", "lacks id 2"),
        ("devkit/data/ILSVRC2015_det_validation_blacklist.txt", "46 person", "line 1"),
        ("ImageSets/DET/val.txt", "image_1 1\nimage_1 2", "twice"),
        ("ImageSets/DET/val.txt", "", "no line like"),
    ],
)
def test_damage_is_named(det_kit, rows, name, content, reason):
    path = put(det_kit / name, [content])
    with pytest.raises(InspectorError, match=f"{path.name}.*{reason}"):
        evaluate(det_kit, rows)


def test_lists_as_people_save_them(det_kit, rows, expected):
    for path in (det_kit / "ImageSets/DET/val.txt", *(det_kit / "devkit/data").iterdir()):
        path.write_bytes(
            (
                "\ufeffname,value\r\n"
                + path.read_text().replace(" ", ",").replace("\n", ",\r\n\r\n")
            ).encode()
        )
    assert evaluate(det_kit, rows).classes == expected


def test_a_path_that_is_not_one_dataset_is_refused(tmp_path, det_kit):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InspectorError, match=r"No dataset was recognised in .*empty\. "):
        open_devkit(tmp_path / "empty")
    shutil.copytree(det_kit, det_kit.with_name("other"))
    with pytest.raises(InspectorError, match="several datasets"):
        open_devkit(det_kit.parent)
    archive = tmp_path / "partial.tar.gz"
    archive.write_bytes(
        Path(shutil.make_archive(tmp_path / "a", "gztar", det_kit)).read_bytes()[:3000]
    )
    with pytest.raises(InspectorError, match=r"partial.tar.gz is damaged or truncated"):
        open_devkit(archive)


def test_2014_devkit(kit, det_kit, rows, expected, tmp_path):
    data = tmp_path / "old/data"
    put(data / "det_lists/val.txt", (det_kit / "ImageSets/DET/val.txt").read_text().splitlines())
    put(data / "ILSVRC2014_det_validation_blacklist.txt", [f"2 {wnid(1)}"])
    synsets = [(i, wnid(i), each["name"], np.empty(0)) for i, each in enumerate(expected, 1)] + [
        (61, "n99999999", "all", np.arange(1, 61))
    ]
    fields = [(name, object) for name in ("ILSVRC2013_DET_ID", "WNID", "name", "children")]
    savemat(data / "meta_det.mat", {"synsets": np.array(synsets, fields)})
    assert evaluate(data.parent, rows, data=[det_kit / "Annotations"]).classes == expected


def test_info_says_what_is_lacking(det_kit, ilsvrc):
    _, answer = ilsvrc("info", det_kit, "--json")
    assert answer["tasks"][0]["lacks"] == ["Images found: 0 of 300", "No test list"]


@pytest.fixture
def places(tmp_path):
    put(
        tmp_path / "places/categories_places365.txt",
        (f"/a/place_{label} {label}" for label in range(40)),
    )
    put(
        tmp_path / "places/places365_val.txt",
        (f"Places365_val_{n:08d}.jpg {n % 40}" for n in range(200)),
    )
    return tmp_path / "places"


def places_rows(relabel=lambda label: label):
    return [
        [f"Places365_val_{n:08d}.jpg", *(relabel((n + 7 * k) % 40) for k in range(5))]
        for n in reversed(range(200))
    ]


def test_places_is_matched_by_name_and_needs_five_labels(places, write):
    rows = places_rows()
    evaluation = evaluate(places, write(rows))
    assert (evaluation.findings, evaluation.metrics["top1_error"], evaluation.classes[0]["id"]) == (
        [],
        0,
        0,
    )
    rows[3].pop()
    rows[4][0] = rows[4][0].removesuffix(".jpg")
    evaluation = evaluate(places, write(rows))
    assert (lines_of(evaluation, "too-few-guesses"), lines_of(evaluation, "name-form")) == (
        [4],
        [5],
    )


def test_places_conventions(places, write):
    assert "ids-from-one" in codes(evaluate(places, write(places_rows(lambda label: label + 1))))
    assert codes(evaluate(places, write(places_rows(sorted(range(40), key=str).index)))) == {
        "ids-sorted-as-text"
    }


def test_places_test_list_is_implied(places, write):
    evaluation = evaluate(places, write(["Places365_test_00328500.jpg 0 1 2 3 4"]))
    assert (evaluation.split, evaluation.findings[0].count) == ("test", 328_499)


def test_tiny_imagenet_regrouped_into_class_folders(tmp_path, write):
    put(tmp_path / "tiny/wnids.txt", [wnid(1), wnid(2)])
    for number in range(4):
        put(tmp_path / f"tiny/val/{wnid(number % 2 + 1)}/images/val_{number}.JPEG", [])
    evaluation = evaluate(
        tmp_path / "tiny", write([f"val_{number}.JPEG {wnid(1)}" for number in range(4)])
    )
    assert (evaluation.ready, evaluation.metrics["top1_error"]) == (True, 0.5)
    assert evaluation.dataset.image_files.present.all()


def test_damaged_file_stops_the_score_only_if_it_is_needed(kit, det_kit, rows, expected):
    cache = put(det_kit / "devkit/data/ILSVRC2015_det_validation_ground_truth.mat", ["MATLAB 5.0"])
    from_xml = evaluate(det_kit, rows)
    assert (from_xml.classes, f"{cache.name} is damaged" in " ".join(from_xml.notes)) == (
        expected,
        True,
    )
    xml = det_kit / "Annotations/DET/val/ILSVRC2012_val_00000002.xml"
    xml.unlink()
    with pytest.raises(InspectorError, match=f"{cache.name} is damaged"):
        evaluate(det_kit, rows)
    kits.write_box_cache(det_kit, "det", kit.gt["det"])
    put(xml, ["<annotation><obj"])
    from_cache = evaluate(det_kit, rows)
    assert (from_cache.classes, xml.name in " ".join(from_cache.notes)) == (expected, True)


def test_official_xml_folder_wins_over_a_sibling(kit, det_kit, rows, expected):
    for name in kit.gt["det"]:
        put(det_kit / f"Annotations/DET/val_pred/{name}.xml", [kits.annotation([])])
    assert evaluate(det_kit, rows).classes == expected


def test_archive_is_told_by_content_and_may_hold_hard_links(det_kit, rows, expected, tmp_path):
    listing = det_kit / "ImageSets/DET/val.txt"
    (det_kit / "A-copy").hardlink_to(listing)
    archive = Path(shutil.make_archive(tmp_path / "kit", "gztar", det_kit.parent))
    assert evaluate(archive.rename(tmp_path / "kit.tar(1).gz"), rows).classes == expected


def test_ground_truth_labels_go_by_index_not_by_place_in_the_list(kit, write, tmp_path):
    root = kits.write_task(tmp_path / "kit", "clsloc", kit.gt["clsloc"], 400, kit.BLACKLISTED)
    listing, rows = root / "ImageSets/CLS-LOC/val.txt", kit.rows("loc")
    expected = evaluate(root, write(rows)).metrics
    put(listing, listing.read_text().splitlines()[::-1])
    assert evaluate(root, write(rows[::-1])).metrics == expected


def test_loc_without_ground_truth_boxes_has_only_label_errors(kit, write, ilsvrc, tmp_path):
    root = kits.write_task(tmp_path / "kit", "clsloc", kit.gt["clsloc"], 400)
    shutil.rmtree(root / "Annotations")
    status, answer = ilsvrc("score", root, write(kit.rows("loc")), "--json")
    assert (status, answer["ready"], list(answer["metrics"])) == (
        2,
        True,
        ["top1_error", "top5_error"],
    )
