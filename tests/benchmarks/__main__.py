"""python -m tests.benchmarks [NAME ...]. See docs/performance.md."""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import ilsvrc_core
from tests.benchmarks import evaluator, parts, window

BENCHMARKS = {
    each.__name__: each
    for each in (
        *(evaluator.peers, evaluator.slow_peers, evaluator.scale, evaluator.awkward),
        *(parts.xml, parts.masks, parts.bootstrap, parts.neighbours),
        *(window.fluidity, window.playback),
    )
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
        sys.exit(
            f"No benchmark is called {', '.join(unknown)}. Choose from: {' '.join(BENCHMARKS)}"
        )
    # As pip does when it installs, and did for the peers.
    compileall.compile_dir(Path(ilsvrc_core.__file__).parent, quiet=1)
    for name in sys.argv[1:] or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ILSVRC_INSPECTOR_CACHE"] = f"{folder}/cache"
            os.environ["ILSVRC_INSPECTOR_HOME"] = f"{folder}/home"
            print(f"\n{name}", flush=True)
            BENCHMARKS[name](Path(folder))
