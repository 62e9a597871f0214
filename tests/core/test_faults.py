"""Size limits, and faults of the environment: changed files, full disks and cancellation."""

import errno
import gzip
import os
import shutil
import struct
import subprocess
import sys
import threading
import zipfile
import zlib

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from tests.support import kits

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")


def run_capped(*arguments, limit="DATA", most=1500 << 20):
    script = (
        f"import resource, sys; resource.setrlimit(resource.RLIMIT_{limit}, ({most}, {most}));"
        "from ilsvrc_core.cli.main import main; sys.exit(main())"
    )
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=120
    )


def too_many_rows(path):
    path.write_bytes(gzip.compress(b"1\n" * 1_000_000) * 101)


def too_much_text(path):
    with path.open("wb") as file:
        file.truncate((8 << 30) + 1)


def too_long_a_line(path):
    path.write_bytes(b"1 2 3\n" + b"1 " * 600_000 + b"\n")


def too_many_members(path):
    count = 10_000_001
    record = b"PK\x06\x06" + struct.pack("<QHHIIQQQQ", 44, 45, 45, 0, 0, count, count, 0, 0)
    path.write_bytes(b"PK\x03\x04" + record + b"PK\x06\x07" + bytes(16) + b"PK\x05\x06" + bytes(18))


@on_linux
@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (too_many_rows, "100 million rows"),
        (too_much_text, "8 GB"),
        (too_long_a_line, "1 MB per line"),
        (too_many_members, "10 million archive"),
    ],
)
def test_oversized_predictions_are_refused_by_name_in_little_memory(kit, tmp_path, make, limit):
    make(tmp_path / "huge")
    done = run_capped("check", kit.root, tmp_path / "huge")
    assert (done.returncode, limit in done.stderr) == (2, True), done.stderr


def test_oversized_image(tmp_path):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    root = kits.write_parsing_kit(tmp_path / "kit", {"a": np.ones((2, 2), np.uint8)})
    with zipfile.ZipFile(tmp_path / "masks.zip", "w") as archive:
        header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 10_001, 10_000, 8, 0, 0, 0, 0))
        archive.writestr("a.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InspectorError, match="100 megapixels"):
        evaluate(root, tmp_path / "masks.zip")


def test_oversized_xml(tmp_path, write):
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": []}, 1)
    (root / "Annotations/DET/val/image_1.xml").write_bytes(b" " * (17 << 20))
    with pytest.raises(InspectorError, match="16 MB per XML file"):
        evaluate(root, write(["1 1 0.5 1 1 9 9"]))


@on_linux
def test_crowded_image_fits_in_little_memory(tmp_path, write):
    root = kits.write_task(
        tmp_path / "kit", "det", {"image_1": [(1, n % 9, 0, 90, 90) for n in range(2000)]}, 1
    )
    done = run_capped(
        "score",
        root,
        write([(1, 1, n / 30_000, 0, 0, 90, 90) for n in range(30_000)]),
        most=900 << 20,
    )
    assert "mAP        1.000000" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("disturb", "reason"),
    [
        (lambda path: path.write_text("1"), "changed while"),
        (lambda path: path.unlink(), "does not exist"),
    ],
)
def test_predictions_that_change_or_vanish_while_read(kit, write, disturb, reason):
    path, done = write(kit.rows("det") * 400), []

    def progress(stage, _):
        if stage == "Reading submission.txt" and not done:
            done.append(disturb(path))

    with pytest.raises(InspectorError, match=reason):
        evaluate(kit.root, path, progress=progress)


def test_read_only_devkit_is_left_exactly_as_it_was(demo, tmp_path, ilsvrc):
    root = shutil.copytree(demo / "ILSVRC", tmp_path / "kit")
    paths = [root, *root.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = [path.stat().st_mtime_ns for path in paths]
    assert (
        ilsvrc("report", root, demo / "submissions/loc.txt", "-o", tmp_path / "report.html")[0] == 0
    )
    assert [path.stat().st_mtime_ns for path in paths] == before
    for path in paths:
        path.chmod(0o755)


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"", lambda old: old[:200], lambda old: old[:300] + bytes(99) + old[399:]],
)
def test_damaged_cache_is_rebuilt(kit, write, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(tmp_path / "cache"))
    path = write(kit.rows("det"))
    expected = evaluate(kit.root, path).classes
    stored = list((tmp_path / "cache").iterdir())
    for each in stored:
        each.write_bytes(damage(each.read_bytes()))
    assert stored
    assert evaluate(kit.root, path).classes == expected


def test_unwritable_cache_is_done_without(kit, write, monkeypatch):
    path = write(kit.rows("det"))
    expected = evaluate(kit.root, path).classes
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(path / "below-a-file"))
    assert evaluate(kit.root, path).classes == expected


@on_linux
@pytest.mark.parametrize("command", ["fix", "report"])
def test_full_disk_leaves_the_old_file_and_no_debris(kit, write, command):
    path, old = write(kit.rows("det")), write("precious", "out/old.txt")
    done = run_capped(command, kit.root, path, "-o", old, "--force", limit="FSIZE", most=2000)
    assert (done.returncode, os.strerror(errno.EFBIG) in done.stderr) == (2, True), done.stderr
    assert ([*old.parent.iterdir()], old.read_text()) == ([old], "precious")


def test_two_instances_share_a_cold_cache(kit, write, tmp_path, monkeypatch):
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(tmp_path / "cache"))
    command = [
        sys.executable,
        "-m",
        "ilsvrc_core.cli",
        "score",
        kit.root,
        write(kit.rows("det")),
        "--json",
    ]
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (each.communicate()[0] for each in both)
    assert ([each.returncode for each in both], first) == ([0, 0], second)


@pytest.mark.parametrize(
    "stage",
    [
        "Reading submission.txt",
        "Reading ILSVRC2015_det_validation_ground_truth.mat",
        "Matching boxes",
    ],
)
def test_cancelling_leaves_no_worker(kit, write, tmp_path, monkeypatch, stage):
    root = kits.write_task(tmp_path / "kit", "det", kit.gt["det"], 60)
    kits.write_box_cache(root, "det", kit.gt["det"])
    threads, calls, workers, popen = threading.active_count(), [], [], subprocess.Popen

    def start(*arguments, **options):
        workers.append(popen(*arguments, **options))
        return workers[-1]

    monkeypatch.setattr(subprocess, "Popen", start)

    def progress(now, _):
        calls.append(now)
        if calls.count(stage) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(root, write(kit.rows("det") * 100), progress=progress)
    running = [worker for worker in workers if worker.returncode is None]
    assert (threading.active_count(), running) == (threads, [])
