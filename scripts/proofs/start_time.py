"""Usage: python -m scripts.proofs.start_time PROGRAM

Times PROGRAM from its launch until the X server shows its window.
"""

import statistics
import subprocess
import sys
import time

from scripts.proofs.programs import require

_RUNS = 9
_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.02


def _is_shown() -> bool:
    # xdotool's own --sync looks only twice a second.
    search = ["xdotool", "search", "--onlyvisible", "--name", "ILSVRC Inspector"]
    return subprocess.run(search, capture_output=True).returncode == 0


def _wait_until(*, shown: bool) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while _is_shown() != shown:
        require(time.monotonic() < deadline, f"the window did not {'open' if shown else 'close'}")
        time.sleep(_POLL_SECONDS)


def _seconds_to_window(program: str) -> float:
    _wait_until(shown=False)
    start = time.perf_counter()
    with subprocess.Popen([program]) as process:
        try:
            _wait_until(shown=True)
            return time.perf_counter() - start
        finally:
            process.terminate()


def main(program: str) -> None:
    _seconds_to_window(program)
    times = [_seconds_to_window(program) for _ in range(_RUNS)]
    print(
        f"The window is up after {statistics.median(times):.2f} s "
        f"(median of {_RUNS}, from {min(times):.2f} to {max(times):.2f})"
    )


if __name__ == "__main__":
    main(sys.argv[1])
