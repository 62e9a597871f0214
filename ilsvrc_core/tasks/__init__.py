"""The challenge's tasks. A new one is a module here and a place in TASKS."""

from ilsvrc_core.tasks.classification import CLS
from ilsvrc_core.tasks.detection import DET
from ilsvrc_core.tasks.localization import LOC
from ilsvrc_core.tasks.parsing import PARSING
from ilsvrc_core.tasks.tracking import TRACK
from ilsvrc_core.tasks.video import VID

__all__ = ["CLS", "DET", "LOC", "PARSING", "TASKS", "TRACK", "VID"]

TASKS = (CLS, LOC, DET, VID, TRACK, PARSING)
