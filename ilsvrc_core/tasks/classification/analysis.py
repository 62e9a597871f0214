"""Error analysis for classification and localization."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact, Slice, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice
from ilsvrc_core.analysis.oracle import Oracle
from ilsvrc_core.analysis.outcome_table import (
    COST,
    ERROR_TYPE,
    KINSHIP,
    OutcomeTable,
    Query,
    confusion_facets,
)
from ilsvrc_core.data.boxes import is_inverted
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.hierarchy import Hierarchy
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS, HIERARCHY, Notes
from ilsvrc_core.support.arrays import NONE, Floats, Ints, in_any
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.classification.matches import FIRST, LATER, ORDINALS, WRONG, LabelMatches
from ilsvrc_core.tasks.classification.oracle import AccuracyOracle
from ilsvrc_core.tasks.classification.result import ClassificationResult
from ilsvrc_core.tasks.classification.scoring import ABSENT, label_hits
from ilsvrc_core.validation.boxes import INVERTED_REMEDY, INVERTED_TITLE

NEAR_SHARE = 0.05
"""Two classes are near if a common WordNet ancestor covers at most this fraction of all classes."""

_SMALL_FAMILY = 4
"""Classes under an ancestor with at most this many classes are near, even in a small dataset."""

_RANK_ERROR_TYPES = (
    *(
        ErrorType(f"ranked-{each}", f"Ranked {each}", f"The ground-truth class is ranked {each}.")
        for each in ORDINALS[1:]
    ),
    ErrorType(
        "not-guessed", "Not predicted", "The ground-truth class is not among the predicted labels."
    ),
)
_CLASSIFICATION, _LOCALIZATION, _INVERTED, _RANKED_LOWER = range(4)
_BOX_ERROR_TYPES = (
    ErrorType(
        "wrong-label", "Classification",
        "The ground-truth class is not among the predicted labels.",
        plural="images with wrong labels",
        remedy="Improve the classifier, since no box can make up for a wrong label.",
    ),
    ErrorType(
        "poor-box", "Localization", "The class is correct, but the IoU of its box is too low.",
        plural="loose boxes", remedy="Raise the weight of the box loss, or the input resolution.",
    ),
    ErrorType(
        "inverted-box", INVERTED_TITLE,
        "The class is correct, but its box has xmax < xmin or ymax < ymin.",
        plural="inverted boxes", remedy=INVERTED_REMEDY,
    ),
    ErrorType(
        "found-late", "Ranked lower",
        "A prediction other than the first is correct. This affects only the top-1 error.",
    ),
)  # fmt: skip
_NEAR, _FAR = range(2)
_KINSHIP_ERROR_TYPES = (
    ErrorType(
        "near-confusion",
        "Near confusion",
        "The top-1 prediction is closely related to the ground-truth class in WordNet.",
        plural="confusions of related classes",
        remedy="Train at a higher resolution, or fine-tune on the most confused classes.",
    ),
    ErrorType(
        "far-confusion",
        "Far confusion",
        "The top-1 prediction is not closely related to the ground-truth class in WordNet.",
    ),
)


def analyse_classification(result: ClassificationResult) -> Analysis:
    """Give each image its error type, its confusion, and its slices by box size and box count."""
    dataset, matches = result.dataset, result.matches
    gt_label, class_count = dataset.load(GT_LABELS), len(dataset.classes)
    error_types = _BOX_ERROR_TYPES if matches.localization else _RANK_ERROR_TYPES
    error_type = (
        _box_error_types(matches, gt_label) if matches.localization else _rank_error_types(matches)
    )

    facets = {ERROR_TYPE: Facet.of_categories("Error type", error_types, error_type)}
    top1, nothing = matches.top1, class_count
    facets |= confusion_facets(
        dataset.classes.names,
        gt=np.where(matches.is_scored, gt_label, NONE),
        predicted=np.where(top1 == NONE, nothing, top1),
    )
    if hierarchy := dataset.load(HIERARCHY):
        kinship = _kinship(matches, gt_label, hierarchy, class_count)
        facets[KINSHIP] = Facet.of_categories("Kinship", _KINSHIP_ERROR_TYPES, kinship)
    hints, slices = Notes(dataset.notes_on(HIERARCHY)), []
    with hints.continuing_without("slices"), suppress(MissingGroundTruthError):
        slices = _slices(dataset)
    outcome_table = result.outcome_table.extended(
        facets | slice_facets(slices), {COST: _costs(matches)}
    )

    oracle = AccuracyOracle(result)
    impacts = _impacts(outcome_table, ERROR_TYPE, error_types, oracle)
    if hierarchy and not matches.localization:
        impacts += _impacts(outcome_table, KINSHIP, _KINSHIP_ERROR_TYPES, oracle)
    hint = " ".join(hints)
    if not hierarchy and dataset.has(GT_BOXES):
        hint += " To tell near from far confusions, add the 2012 or 2014 devkit as data."
    return Analysis(
        outcome_table,
        impacts,
        gain_title=f"Top-{result.top_k} gain" if matches.localization else "Top-1 gain",
        gain_pattern="+.2%",
        slices=slices,
        oracle=oracle,
        hierarchy=hierarchy,
        hint=hint.strip(),
    )


def _rank_error_types(matches: LabelMatches) -> Ints:
    """Return (images,) indices into _RANK_ERROR_TYPES. NONE if top-1 correct or not scored."""
    return np.where(matches.is_scored & (matches.outcome != FIRST), matches.label_rank - 1, NONE)


def _box_error_types(matches: LabelMatches, gt_label: Ints) -> Ints:
    """Return (images,) indices into _BOX_ERROR_TYPES. NONE if top-1 correct or not scored."""
    assert matches.ranked_labels.boxes is not None
    hits = label_hits(matches.ranked_labels, gt_label)
    has_box_in_order = in_any(hits & ~is_inverted(matches.ranked_labels.boxes))
    # The first condition that holds gives the error type.
    conditions = {
        _RANKED_LOWER: matches.outcome == LATER,
        NONE: matches.outcome != WRONG,
        _CLASSIFICATION: matches.label_rank == ABSENT,
        _INVERTED: ~matches.by_image(has_box_in_order, False),
    }
    return np.select(list(conditions.values()), list(conditions), default=_LOCALIZATION)


def _kinship(matches: LabelMatches, gt_label: Ints, hierarchy: Hierarchy, class_count: int) -> Ints:
    """Return (images,): _NEAR or _FAR where the top-1 prediction is a wrong class, else NONE."""
    are_near = np.zeros((class_count, class_count), bool)
    for members in hierarchy.members:
        if len(members) <= max(NEAR_SHARE * class_count, _SMALL_FAMILY):
            are_near[np.ix_(list(members), list(members))] = True
    top1 = matches.top1
    confused = np.flatnonzero(matches.is_scored & (top1 != gt_label) & (top1 != NONE))
    kinship = np.full(len(top1), NONE)
    kinship[confused] = np.where(are_near[gt_label[confused], top1[confused]], _NEAR, _FAR)
    return kinship


def _slices(dataset: Dataset) -> list[Slice]:
    """Slice the images by the size of their largest ground-truth box and by their box count."""
    gt, images = dataset.load(GT_BOXES), np.arange(len(dataset.images))
    largest = np.full(len(images), np.nan)
    np.fmax.at(largest, gt.image, gt.boxes.area)
    remedy = "Check their labels, since more than one may fit such an image."
    return [size_slice(largest), crowd_slice(gt.image, dataset, images, remedy)]


def _costs(matches: LabelMatches) -> Floats:
    """Return (images,) costs that serve to sort errors, which all lower the score equally.

    A wrong image costs more than a top-5 correct one. Within an outcome, the cost grows with the
    rank of the ground-truth class.
    """
    severity = np.where(matches.is_scored, matches.outcome + matches.label_rank / 10, 0)
    return severity / max(int(matches.is_scored.sum()), 1)


def _impacts(
    outcome_table: OutcomeTable, facet: str, error_types: Sequence[ErrorType], oracle: Oracle
) -> list[ErrorImpact]:
    """Return how much accuracy would rise if each error type were fixed: its fraction of images.

    `facet` is the key of the column of `outcome_table` that holds indices into `error_types`.
    """
    examples = [Query().where(facet, code) for code in range(len(error_types))]
    return [
        ErrorImpact(error_type, each, *oracle.table_gains(outcome_table.select(each)))
        for error_type, each in zip(error_types, examples, strict=True)
    ]
