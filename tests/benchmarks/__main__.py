"""python -m tests.benchmarks [NAME ...]. See docs/performance.md."""

import compileall
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import ilsvrc_core
from ilsvrc_core.support.process import tune_process

BENCHMARKS = {
    **dict.fromkeys(("peers", "slow_peers", "coco", "commands", "insights"), "evaluator"),
    **dict.fromkeys(("kaggle", "relations", "scale", "awkward"), "evaluator"),
    "label_files": "label_files",
    "matrix": "matrix",
    "batches": "batches",
    **dict.fromkeys(("mot", "mot_playback"), "tracking"),
    "significance": "significance",
    **dict.fromkeys(("xml", "masks", "neighbours"), "parts"),
    **dict.fromkeys(("logits", "arrays"), "model_output"),
    **dict.fromkeys(("fluidity", "crowds", "playback"), "window"),
}


def run_one(name):
    # Tune this process as the programs tune theirs, but keep those settings from the peers.
    environment = dict(os.environ)
    tune_process()
    benchmark = getattr(import_module(f"tests.benchmarks.{BENCHMARKS[name]}"), name)
    os.environ.clear()
    os.environ.update(environment)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ILSVRC_INSPECTOR_CACHE"] = f"{folder}/cache"
        os.environ["ILSVRC_INSPECTOR_HOME"] = f"{folder}/home"
        print(f"\n{name}", flush=True)
        benchmark(Path(folder))


if __name__ == "__main__":
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(
            f"No benchmark is called {', '.join(unknown)}. Choose from: {' '.join(BENCHMARKS)}"
        )
    # Compile the byte code, as pip did when it installed the peers.
    compileall.compile_dir(Path(ilsvrc_core.__file__).parent, quiet=1)
    if len(names) == 1:
        run_one(names[0])
    else:
        # Run each benchmark in a new process, so that none inherits another's memory.
        for name in names:
            subprocess.run([sys.executable, "-m", "tests.benchmarks", name], check=True)
