"""Benchmarks of the window at full scale. Use a display or Xvfb, so that painting counts."""

import gc
import json
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from app.__main__ import open_window, parse_arguments, start_application
from app.navigation import PageName, Place
from ilsvrc_core.analysis.outcome_table import Query, query
from ilsvrc_core.files.video import write_video
from ilsvrc_core.workflows.request import Request
from tests.benchmarks.inputs import (
    DATA,
    DEVKIT,
    dataset,
    detections,
    write_instance_masks,
    write_rows,
)
from tests.benchmarks.measuring import timed

_AS_THE_PROGRAM_STARTS = """
import pathlib, sys
from ilsvrc_core.support.process import tune_process
tune_process(is_long_lived=True)
from tests.benchmarks import window
getattr(window, sys.argv[1])(*map(pathlib.Path, sys.argv[2:]))
"""


def wait(milliseconds):
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def settle(window, quiet_for=30):
    quiet = 0
    while quiet < quiet_for:
        wait(2)
        quiet = quiet + 2 if window.workspace.jobs.is_idle else 0


@contextmanager
def beating(window):
    """Yield a list that, on exit, holds the longest gap in ms of a timer on the GUI thread."""
    beats, timer = [time.perf_counter()], QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    yield (longest := [])
    settle(window, 400)
    timer.stop()
    longest.append(1000 * max(b - a for a, b in pairwise(beats)))


@contextmanager
def stalls(title, window):
    with beating(window) as longest:
        yield
    print(
        f"  {title:<34}longest stall {longest[0]:4.0f} ms, {resident_megabytes():5.0f} MB, "
        f"peak {resident_megabytes('VmHWM'):5.0f} MB",
        flush=True,
    )


def resident_megabytes(field="VmRSS"):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def in_own_process(work, *paths, stdout=None):
    """Run `work` in a new process, so that generating its inputs does not add to its memory."""
    command = [sys.executable, "-c", _AS_THE_PROGRAM_STARTS, work.__name__, *paths]
    return subprocess.run(command, check=True, stdout=stdout).stdout


def new_window(*arguments):
    QApplication.instance() or start_application()
    window = open_window(parse_arguments(list(map(str, arguments))))
    window.resize(1280, 720)
    settle(window)
    gc.freeze()
    return window


def visit(window, page, wanted=None):
    window.navigator.go(Place(page, wanted))
    settle(window)
    return window.page(page)


def fluidity(folder):
    path, photos = (
        write_rows(folder / "det.txt", detections(2_000_000)),
        sorted((DEVKIT / "Data/DET/val").iterdir()),
    )
    (folder / "photos").mkdir()
    for place, key in enumerate(dataset().images.keys):
        (folder / f"photos/{key}.JPEG").symlink_to(photos[place % len(photos)])
    in_own_process(explore, path, folder / "photos")


def explore(path, photos):
    window, request = new_window(), Request(DEVKIT, (path,), (photos,))
    with stalls("loading and analysing", window):
        window.workspace.open(request)
    with stalls("first visit to each page", window):
        for page in PageName:
            visit(window, page)
    with stalls("filtering", window):
        inspect = visit(window, PageName.INSPECT)
        inspect.selection.toggle.click()
        for wanted in (query(label=123), query(label=123, outcome=1), query(error_type=0), Query()):
            visit(window, PageName.INSPECT, wanted)
            inspect.orders.actions()[1].trigger()
            settle(window)
    with stalls("sorting", window):
        table = visit(window, PageName.SCORES).tables[0].grid
        for column in range(6):
            table.sortByColumn(column, Qt.SortOrder.DescendingOrder)
            settle(window)
        examples = visit(window, PageName.FAILURES, Query()).examples
        for choice in range(4):
            examples.orders.actions()[choice].trigger()
            settle(window)
    _scrolling_the_grid(window)
    _stepping(window)
    _cancelling_and_reopening(window)
    window.close()


def _scrolling_the_grid(window):
    examples = visit(window, PageName.FAILURES, Query()).examples
    with stalls(f"scrolling {examples.gallery.count:,} tiles", window):
        examples.wide.click()
        bar = examples.gallery.verticalScrollBar()
        for step in range(300):
            bar.setValue(bar.value() + (bar.maximum() // 150 if step % 2 else 60))
            wait(8)


def crowds(folder):
    gt, run = write_instance_masks(folder)
    photos = {each.name: each for each in (DATA / "coco/tiny-val2017").rglob("*.jpg")}
    (folder / "images").mkdir()
    for image in json.loads(gt.read_text())["images"]:
        if photo := photos.get(image["coco_url"].rpartition("/")[2]):
            (folder / "images" / image["file_name"]).symlink_to(photo)
    in_own_process(explore_masks, gt, run)
    paths = [write_rows(folder / f"epoch{e}.txt", detections(500_000, e)) for e in range(30)]
    in_own_process(rank_runs, *paths)


def explore_masks(gt, run):
    window = new_window()
    with stalls("500,000 instance masks: loading", window):
        window.workspace.open(Request(gt, (run,)))
    _scrolling_the_grid(window)
    with stalls("stepping through 100 images", window):
        viewer = visit(window, PageName.INSPECT, Query()).viewer
        for _ in range(100):
            viewer.step(1)
            settle(window, 4)
    window.close()


def rank_runs(*paths):
    window = new_window()
    with stalls("30 runs of 500,000 rows", window):
        seconds = timed(lambda: (window.workspace.open(Request(DEVKIT, paths)), settle(window)))
    assert len(window.page(PageName.COMPARE).comparison.scored) == len(paths)
    print(f"  ranked in {seconds:.1f} s")
    window.close()


def tour(root, run):
    """Print the seconds from opening the predictions to each result, and then to fill each page."""
    window, cells = new_window(), {}
    # The pages are built in the window's first second.
    wait(1000)

    def time_until_idle(name, act):
        cells[name] = f"{timed(lambda: (act(), settle(window, 6))):.1f}"

    with beating(window) as longest:
        start = time.perf_counter()
        window.workspace.open(Request(root, (run, run)))
        # The window can be used from the first score on. Images are measured last.
        for name, is_ready in (
            ("Score", lambda: window.workspace.evaluation),
            ("Insights", lambda: window.page(PageName.OVERVIEW).insights is not None),
        ):
            while not is_ready():
                assert time.perf_counter() - start < 600
                wait(5)
            cells[name] = f"{time.perf_counter() - start:.1f}"
        settle(window, 6)
        cells["Idle"] = f"{time.perf_counter() - start:.1f}"
        for page in list(PageName)[2:]:
            time_until_idle(page.value, partial(window.navigator.go, Place(page)))
    cells |= {"Stall, ms": f"{longest[0]:.0f}", "Peak MB": f"{resident_megabytes('VmHWM'):,.0f}"}
    print(json.dumps(cells))
    window.close()


def _stepping(window):
    viewer, seconds, memory = visit(window, PageName.INSPECT, Query()).viewer, [], []
    for step in range(1400):
        start, loop = time.perf_counter(), QEventLoop()
        viewer.shown.connect(loop.quit)
        viewer.step(1)
        loop.exec()
        viewer.canvas.repaint()
        seconds.append(time.perf_counter() - start)
        viewer.shown.disconnect(loop.quit)
        settle(window, 4)
        memory += [resident_megabytes()] * (step in (399, 1399))
    percentiles = statistics.quantiles(seconds, n=100)
    print(
        f"  next image, painted: median {percentiles[49] * 1000:.0f} ms, 95% within "
        f"{percentiles[94] * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms"
    )
    print(f"  memory after 400 images {memory[0]:.0f} MB, after 1,000 more {memory[1]:.0f} MB")


def _cancelling_and_reopening(window):
    delays, memory = [], []
    for after in range(50, 2600, 250):
        window.workspace.reload()
        wait(after)
        start = time.perf_counter()
        window.workspace.jobs.cancel()
        settle(window, 2)
        delays.append(time.perf_counter() - start)
    print(
        f"  cancel, until every worker has stopped: worst of {len(delays)}: "
        f"{max(delays) * 1000:.0f} ms"
    )
    for _ in range(22):
        window.workspace.reload()
        settle(window, 400)
        memory.append(resident_megabytes())
    print(f"  memory after 2 reopenings {memory[1]:.0f} MB, after 20 more {memory[-1]:.0f} MB")


def playback(folder):
    window = new_window(DEVKIT, DATA / "submissions/vid-model.txt")
    val = window.workspace.evaluation.dataset
    first = val.images.find("ILSVRC2015_val_00007010/000000")
    frames = [val.image_files.read(first + number) for number in range(144)]
    (folder / "videos").mkdir()
    # The same frames become an mp4, which is the only source of another video's images.
    write_video(folder / "videos/ILSVRC2015_val_00007011.mp4", frames, 30)
    window.workspace.give("data", [folder / "videos"])
    settle(window)
    viewer, shown = visit(window, PageName.INSPECT).viewer, []
    viewer.shown.connect(lambda: (viewer.canvas.repaint(), shown.append(time.perf_counter())))
    for title, video in (("JPEG", "00007010"), ("mp4", "00007011")):
        for speed in ("1×", "4×"):
            viewer.show_image(val.images.find(f"ILSVRC2015_val_{video}/000000"))
            settle(window)
            next(
                e for e in viewer.player.speeds.actions() if e.text() == f"Speed {speed}"
            ).trigger()
            shown.clear()
            viewer.player.toggle()
            wait(3000 if speed == "1×" else 900)
            viewer.player.pause()
            size = f"{viewer.frame.qimage.width()} x {viewer.frame.qimage.height()}"
            print(
                f"  {size} {title} at {speed}: {(len(shown) - 1) / (shown[-1] - shown[0]):.1f} "
                "frames a second"
            )
    window.close()
