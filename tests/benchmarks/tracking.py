"""Scoring MOTChallenge against TrackEval, and playing a crowd."""

import json
import shutil
import sys
import time

from PIL import Image

from tests.benchmarks.inputs import DATA, DEVKIT
from tests.benchmarks.measuring import ILSVRC, in_turn, show
from tests.support import mot as generated
from tests.support import trackeval_reference

_FULL_HD = 1920, 1080


def _against_trackeval(title, split, run, rounds, benchmark="MOT17"):
    print(f"  {title}")
    commands = {
        "ilsvrc score": [*ILSVRC, "score", split, run, "--json"],
        "TrackEval": [sys.executable, trackeval_reference.__file__, split, run, benchmark],
    }
    runs = in_turn(commands, rounds)
    ours, theirs = (json.loads(each.output.splitlines()[-1]) for each in runs.values())
    assert all(abs(value - theirs[key]) < 1e-9 for key, value in ours["metrics"].items())
    show(runs, "TrackEval")


def mot(folder):
    split, run = DATA / "mot/MOT17/train", DATA / "mot/MPNTrack"
    _against_trackeval("MPNTrack on 3 sequences of MOT17", split, run, rounds=9)
    (folder / "copies").mkdir()
    for number in range(10):
        for sequence in split.iterdir():
            name = f"{sequence.name}-{number}"
            shutil.copytree(sequence, folder / "train" / name)
            shutil.copy(run / f"{sequence.name}.txt", folder / f"copies/{name}.txt")
    _against_trackeval("ten copies of each", folder / "train", folder / "copies", rounds=3)
    crowd = _crowd(folder, frames=1000)
    _against_trackeval("150 people in 1,000 frames", *crowd, rounds=3, benchmark="MOT20")


def _crowd(folder, frames):
    return generated.write_benchmark(folder, ["MOT20-05"], frames=frames, people=150, size=_FULL_HD)


def mot_playback(folder):
    from app.navigation import PageName
    from tests.benchmarks.window import new_window, settle, visit, wait

    split, run = _crowd(folder, frames=300)
    (images := split / "MOT20-05/img1").mkdir()
    photos = sorted(DEVKIT.glob("Data/VID/*/*00007010/*.JPEG"))[:30]
    for frame, photo in enumerate(photos):
        Image.open(photo).resize(_FULL_HD).save(folder / f"{frame}.jpg", quality=90)
    for frame in range(300):
        (images / f"{frame + 1:06d}.jpg").symlink_to(folder / f"{frame % len(photos)}.jpg")
    window = new_window(split, run)
    viewer, shown = visit(window, PageName.INSPECT).viewer, []
    viewer.shown.connect(lambda: (viewer.canvas.repaint(), shown.append(time.perf_counter())))
    for speed in ("1×", "2×"):
        viewer.show_image(0)
        settle(window)
        next(e for e in viewer.player.speeds.actions() if e.text() == f"Speed {speed}").trigger()
        shown.clear()
        viewer.player.toggle()
        wait(4000)
        viewer.player.pause()
        print(
            f"  1920 x 1080 JPEG with {len(viewer.frame.scene.marks)} boxes at {speed}: "
            f"{(len(shown) - 1) / (shown[-1] - shown[0]):.1f} frames a second"
        )
    window.close()
