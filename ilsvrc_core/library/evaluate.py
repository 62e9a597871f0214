"""The `evaluate` function of programs, which also takes ground truth in memory."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.library.evaluation import Evaluation
from ilsvrc_core.library.options import Inputs, Options, check_keywords


def evaluate(devkit: Any, submission: Any = None, **options: Unpack[Options]) -> Evaluation:
    """Validate and score predictions against their ground truth.

    Args:
        devkit: The ground truth. It is a dataset's folder, archive or annotation file, or what
            `open_devkit` returned. In memory it is an array of labels, an array of masks, a COCO
            dictionary, or a list with a mapping of `boxes` and `labels` for each image. Without
            `submission`, it is a file or data frame of predictions with a ground-truth column.
        submission: The predictions: a path, or model output in memory.
        **options: Any of the keywords below.

    Keyword Args:
        task: The task's name, such as "det". By default it is inferred from the predictions.
        split: The name of any split that the dataset has. By default it is inferred.
        data: Folders or archives of images or annotations that are kept apart from the dataset.
        like: Validation predictions from the same code, whose proven conventions carry over.
        assume: Conventions by their finding codes, such as "sorted-wnid" or "letterbox=640".
            For class folders, also orders such as "image-order=paths" or "class-order=natural".
            For two classes, also "score-class=NAME" and "positive-class=NAME".
        columns: The roles of a table's columns, such as "image=path,label=result".
        names: The images that an array's rows belong to. With ground truth in memory, the name
            or path of each of its images.
        scores: The confidences that belong to an array of labels.
        only: The images or videos to score, or "covered" for those that have predictions.
        as_written: Score a file that has errors without undoing its conventions.
        truth: The name of the annotation file, split folder or column, if the dataset has several.
        protocol: The rules that score boxes, such as "coco". The default is the dataset's own.
        iou: The IoU at which outcomes and error types are counted. It changes no metric.
        max_detections: COCO's limit on the detections of a class in an image, in place of 100.
        slices: A CSV of the user's own attributes of images, by which to slice the scores.
        classes: For a folder of segmentation masks, a file that lists the classes. For ground
            truth in memory, also a list of their names, or a mapping from ids to names.
        ignore: For segmentation masks, or labels in memory, the value that is not scored.
        progress: Called with the stage and the fraction that is done. It may raise to cancel.

    Raises:
        InspectorError: The work cannot be done. The message names the input and the reason.

    Example:
        >>> evaluate(demo / "coco", demo / "submissions/coco-box.json").ready
        True
        >>> evaluate([0, 1, 2, 2], [0, 1, 2, 1]).metrics["top1_error"]
        0.25
    """
    if submission is None and not isinstance(devkit, DatasetRoot):
        check_keywords(options)
        return Evaluation.of(Inputs(None, devkit, options))
    return Evaluation.of(inputs_of(devkit, [submission], options)[0])


def inputs_of(gt: Any, runs: Sequence[Any], options: Mapping[str, Any]) -> list[Inputs]:
    """Return the inputs of each run. Ground truth in memory becomes one dataset for all."""
    check_keywords(options)
    if isinstance(gt, str | os.PathLike | DatasetRoot):
        return [Inputs(gt, each, options) for each in runs]
    from ilsvrc_core.library.memory.batches import Batches

    batches = Batches.of(gt, runs, options.get("names"), options.get("task"))
    dataset_root, joined, left = batches.opened(options)
    return [Inputs(dataset_root, each, left, batches.kind) for each in joined]
