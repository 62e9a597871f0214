"""The classification metrics that papers report besides the top-1 and top-5 errors."""

import json
from functools import partial

import numpy as np

from ilsvrc_core.analysis.table import THRESHOLD_PATTERN
from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric, dataset_statistics
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, GT_LABELS, HIERARCHY
from ilsvrc_core.files.lists import read_text
from ilsvrc_core.metrics.calibration import BIN_COUNT
from ilsvrc_core.metrics.classification import Roc
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.support.arrays import NONE, take_or
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.tasks.classification.result import ClassificationResult
from ilsvrc_core.tasks.classification.scoring import top_k_error
from ilsvrc_core.tasks.classification.thresholds import positive_probability, written_threshold


def unofficial_classification_metrics(result: ClassificationResult) -> list[UnofficialMetric]:
    """Return class averages, ROC AUC, ECE, ILSVRC's other errors and dataset statistics."""
    metrics = _class_averages(result)
    if len(result.dataset.classes) == 2:
        metrics.append(_roc(result))
    metrics.append(_calibration(result))
    if result.dataset.has(GT_BOXES):
        metrics += [_without_blacklist(result), _reassessed(result), _hierarchical(result)]
    return [*metrics, _statistics(result.dataset)]


def overview_of_few_classes(result: ClassificationResult) -> list[MetricValue]:
    """Return accuracy, macro F1 and any ROC AUC, which stand in for top-1 and top-5 error."""
    accuracy = MetricValue("accuracy", "Accuracy", 1 - result.metrics["top1_error"], ".3%")
    others = [
        _class_averages(result)[0],
        *([_roc(result)] if len(result.dataset.classes) == 2 else []),
    ]
    return [accuracy, *(value for each in others for value in each.metric_values[:1])]


def _class_averages(result: ClassificationResult) -> list[UnofficialMetric]:
    assert result.top1_metrics is not None
    averages = {
        MetricValue("macro_f1", "Macro F1", result.top1_metrics.macro_f1): (
            "The mean F1 of the top-1 predictions, over the classes that occur or are predicted."
        ),
        MetricValue(
            "balanced_accuracy", "Balanced accuracy", result.top1_metrics.balanced_accuracy, ".3%"
        ): "The mean top-1 recall of the classes that have ground truth.",
    }
    return [
        UnofficialMetric(key=value.key, title=value.title, why=why, metric_values=[value])
        for value, why in averages.items()
    ]


def _roc(result: ClassificationResult) -> UnofficialMetric:
    metric = partial(UnofficialMetric, key="roc_auc", title="ROC AUC")
    if (probability := positive_probability(result.matches)) is None:
        return metric(why="Needs a probability or logit for every image.")
    scored, positive = ~np.isnan(probability), result.matches.ranked_labels.positive
    is_positive = np.asarray(result.matches.gt_label)[scored] == positive
    if is_positive.all() or not is_positive.any():
        return metric(why="Needs images of both classes.")
    roc = Roc.of(is_positive, probability[scored])
    why = (
        f"The positive class is {result.dataset.classes.names[positive]}. The threshold is on its "
        "probability, and gives the largest sum of sensitivity and specificity on these images."
    )
    if written := written_threshold(result.matches, roc.threshold):
        why += f" {written.sentence}"
    values = [
        MetricValue("roc_auc", "ROC AUC", roc.auc, ".4f"),
        MetricValue("roc_threshold", "Threshold by Youden's J", roc.threshold, THRESHOLD_PATTERN),
        MetricValue("roc_sensitivity", "Sensitivity there", roc.sensitivity, ".1%"),
        MetricValue("roc_specificity", "Specificity there", roc.specificity, ".1%"),
    ]
    return metric(why=why, metric_values=values)


def _calibration(result: ClassificationResult) -> UnofficialMetric:
    title = "Expected calibration error"
    metric = partial(UnofficialMetric, key="ECE", title=title)
    if (reliability := result.reliability()) is None:
        return metric(
            why="Needs the probabilities of the predicted labels, or a score for every class."
        )
    why = f"The gap between top-1 probability and top-1 accuracy, averaged over {BIN_COUNT} bins."
    return metric(
        why=why, metric_values=[MetricValue("ece", title, reliability.expected_error, ".2%")]
    )


def _statistics(dataset: Dataset) -> UnofficialMetric:
    try:
        gt = dataset.load(GT_BOXES)
    except InspectorError:
        labels = dataset.load(GT_LABELS)
        return dataset_statistics(np.arange(len(labels)), labels, dataset, "Labels")
    return dataset_statistics(gt.image, gt.label, dataset)


def _without_blacklist(result: ClassificationResult) -> UnofficialMetric:
    metric = partial(
        UnofficialMetric,
        key="Error without blacklisted images",
        title="Error without blacklisted images",
    )
    blacklisted = result.dataset.load(BLACKLIST).image
    if not len(blacklisted):
        return metric(why="Needs a devkit with a blacklist: 2013 or later.")
    rank = np.delete(result.matches.label_rank, blacklisted)
    metric_values = [
        MetricValue(
            f"top{k}_error_without_blacklist",
            f"Top-{k} error without blacklist",
            top_k_error(rank, k),
            ".3%",
        )
        for k in (1, 5)
    ]
    why = "Some leaderboards leave these images out of classification too."
    return metric(why=why, metric_values=metric_values)


def _reassessed(result: ClassificationResult) -> UnofficialMetric:
    dataset, title = result.dataset, "ReaL accuracy"
    metric = partial(UnofficialMetric, key="ReaL accuracy", title=title)
    if not (file := dataset.sources.find(r"real\.json")):
        return metric(why="Needs the reassessed labels: add real.json as data.")
    # real.json numbers the classes in the order of their sorted WNIDs.
    sorted_position = np.argsort(dataset.classes.sorted_by_key)
    top1 = take_or(sorted_position, result.matches.top1, NONE).tolist()
    try:
        lists = json.loads(read_text(file))
        if len(lists) != len(top1):
            return metric(
                why=f"{file.name} has {len(lists):,} images, but the dataset has {len(top1):,}."
            )
        hits = [top1[image] in lists[image] for image in result.covered().tolist() if lists[image]]
    except (InspectorError, ValueError, TypeError, KeyError, RecursionError) as error:
        return metric(why=f"{file} is not a list of label lists: {reason(error)}.")
    why = (
        "The top-1 prediction is correct if it is any of the image's reassessed labels. Images "
        "without such labels are left out."
    )
    accuracy = mean_of_scored(np.array(hits, float))
    return metric(why=why, metric_values=[MetricValue("real_accuracy", title, accuracy, ".3%")])


def _hierarchical(result: ClassificationResult) -> UnofficialMetric:
    title, ranked_labels = "Hierarchical error", result.matches.ranked_labels
    metric = partial(UnofficialMetric, key="Hierarchical error", title=title)
    if (hierarchy := result.dataset.load(HIERARCHY)) is None:
        return metric(why="Needs the WordNet hierarchy: add the 2012 or 2014 devkit as data.")
    gt_label = result.dataset.load(GT_LABELS)[ranked_labels.image]
    heights = hierarchy.distance[gt_label[:, None], ranked_labels.label]
    least = np.where(ranked_labels.label == NONE, hierarchy.distance.max(), heights).min(axis=1)
    why = (
        "A wrong label costs the height of its lowest common ancestor with the ground-truth "
        "class, instead of 1."
    )
    error = mean_of_scored(least.astype(float))
    return metric(why=why, metric_values=[MetricValue("hierarchical_error", title, error)])
