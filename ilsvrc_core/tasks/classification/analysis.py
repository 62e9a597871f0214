"""Why classification and localization fail."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact, Slice, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice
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
from ilsvrc_core.support.arrays import NONE, Floats, Ints, in_any, ratio
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.tasks.classification.matches import FIRST, LATER, ORDINALS, WRONG, LabelMatches
from ilsvrc_core.tasks.classification.result import ClassificationResult
from ilsvrc_core.tasks.classification.scoring import ABSENT, label_hits
from ilsvrc_core.validation.boxes import INVERTED_TITLE

NEAR_SHARE = 0.05
"""Two classes are near if an ancestor of both covers at most this share of all classes."""

_SMALL_FAMILY = 4
"""An ancestor of so few classes makes them near, however few classes there are in all."""

_RANK_ERROR_TYPES = (
    *(
        ErrorType(f"ranked-{each}", f"Ranked {each}", f"The true class is the {each} guess.")
        for each in ORDINALS[1:]
    ),
    ErrorType("not-guessed", "Not guessed", "The true class is not among the guesses."),
)
_WRONG_LABEL, _POOR_BOX, _INVERTED, _FOUND_LATE = range(4)
_BOX_ERROR_TYPES = (
    ErrorType("wrong-label", "Wrong label", "The true class is not among the guesses."),
    ErrorType(
        "poor-box", "Poor box", "The true class was guessed, but its box overlaps too little."
    ),
    ErrorType(
        "inverted-box",
        INVERTED_TITLE,
        "The true class was guessed, but its second corner lies before its first.",
    ),
    ErrorType(
        "found-late", "Found late", "A later guess is right, which costs only the top-1 figure."
    ),
)
_NEAR, _FAR = range(2)
_KINSHIP_ERROR_TYPES = (
    ErrorType(
        "near-confusion",
        "Near confusion",
        "The first guess is a close relative of the truth in WordNet.",
    ),
    ErrorType(
        "far-confusion", "Far confusion", "The first guess is unrelated to the truth in WordNet."
    ),
)


def analyse_classification(result: ClassificationResult) -> Analysis:
    """Give each failed image of a cls or loc result its cause, confusion and slices."""
    dataset, matches = result.dataset, result.matches
    gt_label, class_count = dataset.load(GT_LABELS), len(dataset.classes)
    error_types = _BOX_ERROR_TYPES if matches.localization else _RANK_ERROR_TYPES
    error_type = (
        _box_error_types(matches, gt_label) if matches.localization else _rank_error_types(matches)
    )

    facets = {ERROR_TYPE: Facet.of_categories("Cause", error_types, error_type)}
    guess, nothing = matches.top1, class_count
    facets |= confusion_facets(
        dataset.classes.names,
        true=np.where(matches.is_scored, gt_label, NONE),
        predicted=np.where(guess == NONE, nothing, guess),
    )
    if hierarchy := dataset.load(HIERARCHY):
        kinship = _kinship(matches, gt_label, hierarchy, class_count)
        facets[KINSHIP] = Facet.of_categories("Kinship", _KINSHIP_ERROR_TYPES, kinship)
    hints, slices = Notes(dataset.notes_on(HIERARCHY)), []
    with hints.doing_without("slices"), suppress(MissingGroundTruthError):
        slices = _slices(dataset)
    outcome_table = result.outcome_table.extended(
        facets | slice_facets(slices), {COST: _costs(matches)}
    )

    class_sizes = np.bincount(gt_label[matches.is_scored], minlength=class_count)
    impacts = _impacts(outcome_table, ERROR_TYPE, error_types, class_sizes)
    if matches.localization and result.top_k > 1:
        # The gain is in the top-5 figure, for which these images are right already.
        late = impacts[_FOUND_LATE]
        impacts[_FOUND_LATE] = replace(late, gain=0.0, class_gains=late.class_gains * 0)
    elif hierarchy and not matches.localization:
        impacts += _impacts(outcome_table, KINSHIP, _KINSHIP_ERROR_TYPES, class_sizes)
    hint = " ".join(hints)
    if not hierarchy and dataset.has(GT_BOXES):
        hint += " Near and far confusions need the 2012 or 2014 devkit among the data."
    return Analysis(
        outcome_table,
        impacts,
        gain_title=f"Top-{result.top_k} gain" if matches.localization else "Top-1 gain",
        gain_pattern="+.2%",
        slices=slices,
        hierarchy=hierarchy,
        hint=hint.strip(),
    )


def _rank_error_types(matches: LabelMatches) -> Ints:
    """(images,): positions in _RANK_CAUSES, which starts at the second guess; or NONE."""
    return np.where(matches.is_scored & (matches.outcome != FIRST), matches.label_rank - 1, NONE)


def _box_error_types(matches: LabelMatches, gt_label: Ints) -> Ints:
    """(images,): positions in _BOX_CAUSES, or NONE."""
    assert matches.ranked_labels.boxes is not None
    hits = label_hits(matches.ranked_labels, gt_label)
    has_box_in_order = in_any(hits & ~is_inverted(matches.ranked_labels.boxes))
    # The first condition that holds gives the cause.
    conditions = {
        _FOUND_LATE: matches.outcome == LATER,
        NONE: matches.outcome != WRONG,
        _WRONG_LABEL: matches.label_rank == ABSENT,
        _INVERTED: ~matches.by_image(has_box_in_order, False),
    }
    return np.select(list(conditions.values()), list(conditions), default=_POOR_BOX)


def _kinship(matches: LabelMatches, gt_label: Ints, hierarchy: Hierarchy, class_count: int) -> Ints:
    """(images,): _NEAR or _FAR where the first guess is another class, else NONE."""
    are_near = np.zeros((class_count, class_count), bool)
    for members in hierarchy.members:
        if len(members) <= max(NEAR_SHARE * class_count, _SMALL_FAMILY):
            are_near[np.ix_(list(members), list(members))] = True
    guess = matches.top1
    confused = np.flatnonzero(matches.is_scored & (guess != gt_label) & (guess != NONE))
    kinship = np.full(len(guess), NONE)
    kinship[confused] = np.where(are_near[gt_label[confused], guess[confused]], _NEAR, _FAR)
    return kinship


def _slices(dataset: Dataset) -> list[Slice]:
    """The images by the size of their largest true box, and by how many they have."""
    gt, images = dataset.load(GT_BOXES), np.arange(len(dataset.images))
    largest = np.full(len(images), np.nan)
    np.fmax.at(largest, gt.image, gt.boxes.area)
    return [size_slice(largest), crowd_slice(gt.image, dataset, images)]


def _costs(matches: LabelMatches) -> Floats:
    """(images,): an order for failures, which all cost the score the same.

    Wrong ranks above late, and then the further the true class was from the top, the worse.
    """
    severity = np.where(matches.is_scored, matches.outcome + matches.label_rank / 10, 0)
    return severity / max(int(matches.is_scored.sum()), 1)


def _impacts(
    outcome_table: OutcomeTable, facet: str, error_types: tuple[ErrorType, ...], class_sizes: Ints
) -> list[ErrorImpact]:
    """The causes that are a facet's values. Each one's gain is its share of the scored images."""
    impacts = []
    for code, error_type in enumerate(error_types):
        examples = Query().where(facet, code)
        counts = outcome_table.amounts_by_class(examples)[:-1]
        gain = float(ratio(counts.sum(), class_sizes.sum()))
        impacts.append(ErrorImpact(error_type, examples, gain, ratio(counts, class_sizes)))
    return impacts
