"""python -m tests.fuzzing [libFuzzer options]. Needs atheris. Crashes are kept in crashes/."""

import hashlib
import os
import sys
import tempfile
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ilsvrc_core"]):
    from tests.fuzzing.readers import Readers

folder = Path(tempfile.mkdtemp())
os.environ["ILSVRC_INSPECTOR_CACHE"] = str(folder / "cache")
readers, seen = Readers(folder), set()


def feed(content):
    """Feed one input, and save it if it is the first to crash at its line of the source."""
    try:
        readers.feed(content)
    except Exception as error:
        ours = [f for f in traceback.extract_tb(error.__traceback__) if "ilsvrc_core" in f.filename]
        place = f"{ours[-1].filename}:{ours[-1].lineno}" if ours else "?"
        if place not in seen:
            seen.add(place)
            name = hashlib.sha256(content).hexdigest()[:8]
            (Path(__file__).parent / "crashes" / name).write_bytes(content)
            print(f"CRASH {name} {place} {error!r}"[:300], flush=True)


(folder / "corpus").mkdir()
for number, seed in enumerate(readers.seeds()):
    (folder / f"corpus/{number}").write_bytes(seed)
atheris.Setup([*sys.argv, str(folder / "corpus")], feed)
atheris.Fuzz()
