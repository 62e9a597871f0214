"""python trackeval_reference.py GT_FOLDER TRACKER_FOLDER [BENCHMARK]: score with TrackEval."""

import contextlib
import io
import json
import sys
from pathlib import Path

import numpy as np
import trackeval

KEYS = {
    "HOTA": {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "loca": "LocA"},
    "CLEAR": {
        "mota": "MOTA",
        "motp": "MOTP",
        "switches": "IDSW",
        "fragmentations": "Frag",
        "false_positives": "CLR_FP",
        "misses": "CLR_FN",
        "mostly_tracked": "MT",
        "partly_tracked": "PT",
        "mostly_lost": "ML",
    },
    "Identity": {"idf1": "IDF1"},
}


def reference_scores(gt_folder, tracker_folder, benchmark="MOT17"):
    """Return TrackEval's metrics under our keys, by sequence and under "COMBINED_SEQ"."""
    quiet = {"PRINT_CONFIG": False}
    off = "PRINT_RESULTS", "TIME_PROGRESS", "OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES"
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(gt_folder),
            "TRACKERS_FOLDER": str(tracker_folder.parent),
            "TRACKERS_TO_EVAL": [tracker_folder.name],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "BENCHMARK": benchmark,
            "SEQ_INFO": dict.fromkeys(sorted(each.name for each in gt_folder.iterdir())),
            **quiet,
        }
    )
    evaluator = trackeval.Evaluator(dict.fromkeys(off, False) | quiet | {"LOG_ON_ERROR": None})
    metrics = [getattr(trackeval.metrics, name)(dict(quiet)) for name in KEYS]
    with contextlib.redirect_stdout(io.StringIO()):
        results, _ = evaluator.evaluate([dataset], metrics)
    return {
        sequence: {
            ours: float(np.mean(scores["pedestrian"][group][theirs]))
            for group, keys in KEYS.items()
            for ours, theirs in keys.items()
        }
        for sequence, scores in results["MotChallenge2DBox"][tracker_folder.name].items()
    }


if __name__ == "__main__":
    scores = reference_scores(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
    print(json.dumps(scores["COMBINED_SEQ"]))
