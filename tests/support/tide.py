"""TIDE's error types as hotcoco gives them, and ours in the same structure."""

import hotcoco
import pytest


def tide_by_hotcoco(gt, results, iou_type):
    """Return the count and the AP gain of each error type, in the order of our error types."""
    reference = hotcoco.COCO(str(gt))
    run = hotcoco.COCOeval(reference, reference.loadRes(str(results)), iou_type)
    run.evaluate()
    tide = run.tide_errors()
    types = "Loc", "Cls", "Both", "Dupe", "Bkg", "Miss"
    return [(tide["counts"][e], pytest.approx(tide["delta_ap"][e], abs=1e-9)) for e in types]


def counts_and_gains(answer):
    error_types = [
        each for each in answer["causes"] if each["cause"] not in ("inverted-box", "empty-mask")
    ]
    return [(each["count"], each["gain"]) for each in error_types]
