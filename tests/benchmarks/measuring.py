"""Measuring the time and memory of whole processes."""

import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ILSVRC = [sys.executable, "-m", "ilsvrc_core.cli"]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float
    output: str = ""

    def __str__(self):
        return f"{self.seconds:7.2f} s {self.megabytes:6.0f} MB {self.cpu_seconds:7.2f} s CPU"


def _note_peaks(pid, peaks):
    with suppress(OSError, IndexError):
        peaks[pid] = (
            int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        )
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _note_peaks(child, peaks)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command):
    """Measure a command. Its memory is the summed peak RSS of it and its workers (Linux only)."""
    with tempfile.TemporaryFile("w+") as output:
        start, cpu_before, peaks = time.perf_counter(), _cpu_of_children(), {}
        process = subprocess.Popen(list(map(str, command)), stdout=output)
        waiter = threading.Thread(target=process.wait)
        waiter.start()
        while waiter.is_alive():
            _note_peaks(process.pid, peaks)
            waiter.join(0.02)
        seconds = time.perf_counter() - start
        if process.returncode not in (0, 1):
            raise RuntimeError(f"{command} ended with {process.returncode}")
        output.seek(0)
        return Run(seconds, sum(peaks.values()), _cpu_of_children() - cpu_before, output.read())


def in_turn(commands, rounds=5):
    """Run the commands in turn and return their medians, after one round to warm the caches."""
    runs = [{name: run(each) for name, each in commands.items()} for _ in range(rounds + 1)][1:]
    medians = {}
    for name in commands:
        *measurements, outputs = zip(*(each[name] for each in runs), strict=True)
        medians[name] = Run(*map(statistics.median, measurements), outputs[0])
    return medians


def show(runs, against=None):
    for name, each in runs.items():
        base = runs.get(against)
        ratios = (
            f"   {each.seconds / base.seconds:5.2f} of the time, "
            f"{each.megabytes / base.megabytes:5.2f} of the memory, "
            f"{each.cpu_seconds / base.cpu_seconds:5.2f} of the CPU"
            if base
            else ""
        )
        print(f"  {name:<34}{each}{ratios}", flush=True)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
