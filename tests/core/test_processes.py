"""The core as a guest in other programs, and the command as a process among pipes and signals."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.files.voc import FILES_WORTH_PROCESSES
from tests.support import kits

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and signals")

COMMAND = "import sys; from ilsvrc_core.cli.main import main; sys.exit(main())"


@pytest.fixture(scope="module")
def needs_workers(tmp_path_factory):
    """A dataset with a .mat file and many XML files, and perfect predictions."""
    folder = tmp_path_factory.mktemp("workers")
    gt = {f"val_{n}": [(1, 10, 10, 60, 60)] for n in range(FILES_WORTH_PROCESSES)}
    root = kits.write_task(folder / "kit", "det", gt, 1)
    kits.write_box_cache(root, "det", gt)
    rows = (f"{n} 1 {n / len(gt)} 10 10 60 60" for n in range(1, len(gt) + 1))
    return root, kits.put(folder / "det.txt", rows)


@pytest.fixture
def python(tmp_path):
    """Runs a script with a cold cache, and gives the finished process."""

    def run(script, *arguments, **streams):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        environment = os.environ | {
            "ILSVRC_INSPECTOR_CACHE": str(tmp_path / "cold"),
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [sys.executable, path, *arguments]
        return subprocess.run(command, text=True, env=environment, timeout=120, **streams)

    return run


def test_evaluate_works_in_a_daemon_process(python, needs_workers):
    script = """
        import multiprocessing, sys, ilsvrc_core

        def score(paths):
            return ilsvrc_core.evaluate(*paths).metrics["map"]

        if __name__ == "__main__":
            with multiprocessing.Pool(1) as pool:
                print(pool.map(score, [sys.argv[1:]]))
    """
    done = python(script, *needs_workers)
    assert (done.stdout, done.stderr) == ("[1.0]\n", "")


def test_two_threads_of_an_unguarded_script_change_no_global_state(python, needs_workers):
    script = """
        import multiprocessing, os, signal, sys, threading, ilsvrc_core
        from concurrent.futures import ThreadPoolExecutor

        def state():
            method = multiprocessing.get_start_method(allow_none=True)
            return method, signal.getsignal(signal.SIGTERM), dict(os.environ), sys.stdout

        # Looking at every call also catches a change that is soon undone.
        mains, before = {sys.modules["__main__"]}, state()
        threading.setprofile(lambda *_: mains.add(sys.modules["__main__"]))
        with ThreadPoolExecutor(2) as pool:
            scored = list(pool.map(lambda _: ilsvrc_core.evaluate(*sys.argv[1:]), range(2)))
        print([each.metrics["map"] for each in scored], len(mains), state() == before)
    """
    done = python(script, *needs_workers)
    assert (done.stdout, done.stderr) == ("[1.0, 1.0] 1 True\n", "")


@pytest.mark.parametrize("is_frozen", [False, True])
def test_evaluate_works_where_no_worker_can_start(needs_workers, tmp_path, monkeypatch, is_frozen):
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "trainer"))
    monkeypatch.setattr(sys, "frozen", is_frozen, raising=False)
    assert evaluate(*needs_workers).metrics["map"] == 1


def test_worker_that_dies_is_explained(needs_workers, tmp_path, monkeypatch):
    # A stand-in for the SciPy that some damaged files crash.
    kits.put(tmp_path / "scipy/__init__.py", ["import os", "os._exit(1)"])
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("ILSVRC_INSPECTOR_CACHE", str(tmp_path))
    evaluation = evaluate(*needs_workers)
    assert any("The process that was reading the file stopped" in note for note in evaluation.notes)


@pytest.mark.parametrize("options", [[], ["--json"], ["--format", "csv"]])
@pytest.mark.parametrize(("stray_rows", "status"), [([], 0), (["1 1 nan 1 1 2 2"], 1)])
def test_status_is_the_verdicts_when_the_reader_leaves(
    python, kit, write, options, stray_rows, status
):
    reader, writer = os.pipe()
    os.close(reader)
    path = write(kit.rows("det") + stray_rows)
    done = python(COMMAND, "score", kit.root, path, *options, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, "")


@on_linux
@pytest.mark.parametrize("option", ["--all", "--json", "--help"])
def test_full_output_is_a_failure_to_run(python, kit, write, option):
    with Path("/dev/full").open("w") as full:
        done = python(COMMAND, "score", kit.root, write(kit.rows("det")), option, stdout=full)
    assert done.returncode == 2
    assert done.stderr == "ilsvrc: The output could not be written: No space left on device.\n"


@on_linux
@pytest.mark.parametrize("closed", [1, 2])
def test_closed_stream_changes_no_status(python, kit, write, closed):
    path = write(kit.rows("det"))
    done = python(COMMAND, "score", kit.root, path, preexec_fn=lambda: os.close(closed))
    assert (done.returncode, done.stderr) == (0, "")


@on_linux
def test_error_that_cannot_be_printed_keeps_its_status(python, kit, tmp_path):
    with Path("/dev/full").open("w") as full:
        assert python(COMMAND, "score", kit.root, tmp_path / "absent", stderr=full).returncode == 2


def signalled_at(event, detail, number):
    """The command, which sends itself a signal when Python audits `event` about `detail`."""
    return f"""
        import os, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sent = []

        def send(event, details):
            if event == {event!r} and {detail!r} in str(details[0]) and not sent:
                sent.append(True)
                os.kill(os.getpid(), {int(number)})

        sys.addaudithook(send)
        {COMMAND}
    """


@on_linux
@pytest.mark.parametrize("module", ["argparse", "numpy", "pyarrow", "rich"])
def test_ctrl_c_while_loading_is_quiet(python, kit, write, module):
    script = signalled_at("import", module, signal.SIGINT)
    done = python(script, "score", kit.root, write(kit.rows("det")))
    assert (done.returncode in (130, -signal.SIGINT), done.stderr) == (True, "")


@on_linux
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_signal_while_saving_leaves_no_draft(python, kit, write, tmp_path, name):
    number, out = getattr(signal, name), tmp_path / "out"
    out.mkdir()
    script = signalled_at("os.rename", ".copy.", number)
    done = python(script, "fix", kit.root, write(kit.rows("det")), "-o", out / "copy.txt")
    assert (done.returncode, done.stderr, list(out.iterdir())) == (128 + number, "", [])


def is_running(process):
    try:
        return "State:\tZ" not in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return False


@on_linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_no_worker_outlives_the_command(python, needs_workers, tmp_path, name):
    script = f"""
        import os, pathlib, signal, sys
        from ilsvrc_core.cli.main import main
        from ilsvrc_core.support.progress import watching

        def stop_amid_xml(stage, fraction):
            if "XML" in stage and fraction:
                for thread in pathlib.Path("/proc/self/task").iterdir():
                    os.write(1, (thread / "children").read_bytes())
                os.kill(os.getpid(), signal.{name})

        with watching(stop_amid_xml):
            sys.exit(main())
    """
    # Files, since a surviving worker would hold a pipe open.
    with (tmp_path / "workers").open("w") as listing, (tmp_path / "errors").open("w") as errors:
        python(script, "score", *needs_workers, stdout=listing, stderr=errors)
    workers = (tmp_path / "workers").read_text().split()
    patience = time.monotonic() + 20
    while any(map(is_running, workers)) and time.monotonic() < patience:
        time.sleep(0.05)
    survivors = list(filter(is_running, workers))
    for survivor in survivors:
        os.kill(int(survivor), signal.SIGKILL)
    assert (bool(workers), survivors, (tmp_path / "errors").read_text()) == (True, [], "")
