"""The challenge's tasks. A new one is a folder here and a line in TASKS."""

from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.base import AnyTask
from ilsvrc_core.tasks.classification import task as _classification
from ilsvrc_core.tasks.coco import task as _coco
from ilsvrc_core.tasks.detection import task as _detection
from ilsvrc_core.tasks.relations import task as _relations
from ilsvrc_core.tasks.segmentation import task as _parsing
from ilsvrc_core.tasks.tracking import task as _tracking

TASKS: list[AnyTask] = [
    _classification.Classification(),
    _classification.Localization(),
    _detection.Detection(),
    _detection.VideoDetection(),
    _tracking.Tracking(),
    _parsing.SceneParsing(),
    _coco.CocoBoxes(),
    _coco.CocoMasks(),
    _relations.VideoRelations(),
]


def task_named(name: str) -> AnyTask:
    """The task that `--task` calls so. Any other name raises InspectorError."""
    for task in TASKS:
        if task.name == name:
            return task
    raise InspectorError(f"The task is one of {listed([each.name for each in TASKS], 'or', 99)}.")
