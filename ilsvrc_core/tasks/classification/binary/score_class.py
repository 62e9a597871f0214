"""Deciding which of two classes a binary classifier's one score belongs to."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import TABLE_LAYOUT
from ilsvrc_core.diagnosis.parameters import USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selector, fixed
from ilsvrc_core.metrics.classification import shares_outscored
from ilsvrc_core.predictions.columns import BinaryScore
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.decisions import CLASS_ORDER, Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.classification.local_sets.numberings import numberings
from ilsvrc_core.validation.findings import Finding, Findings

SCORE_CLASS = "score-class"
"""The code by which `--assume` states the class of the score."""
CLASS_MAPPING = "class-mapping"

_POSITIVE_NAMES = ("yes", "true", "pos", "positive")


def auc_agreement(score: Floats, gt: Ints, positive: int) -> Agreement:
    """Return an agreement whose mean is the ROC AUC of (rows,) scores for the class `positive`.

    Unlike accuracy, this does not depend on the sizes of the classes or on a threshold. The units
    are the images of the smaller class, whose number limits the evidence. `gt` has class positions.
    """
    own, others = (score[(gt == each) & ~np.isnan(score)] for each in (positive, 1 - positive))
    is_own_smaller = (len(own), positive) < (len(others), 1 - positive)
    shares = shares_outscored(own, others) if is_own_smaller else 1 - shares_outscored(others, own)
    return Agreement(shares, 0.5)


def class_alternatives(code: str, classes: Classes, prefix: str = "") -> tuple[Alternative, ...]:
    """Return the values of `--assume` that give `code` each of the classes."""
    return tuple(Alternative(f"{code}={e}", prefix + e, group=code) for e in classes.names)


def stated_class(code: str, stated: Mapping[str, str], classes: Classes) -> int | None:
    """Return the position of the class that `--assume` gives for `code`, or None."""
    if code not in stated:
        return None
    for spellings in (classes.names, classes.keys):
        if stated[code] in spellings:
            return list(spellings).index(stated[code])
    names = listed([each.name for each in class_alternatives(code, classes)], "or")
    raise InspectorError(f"The dataset has no class called {stated[code]!r}. Choose {names}.")


def swaps_classes(stated: Mapping[str, str], classes: Classes) -> bool:
    """Return whether `--assume class-mapping` exchanges the two classes."""
    first, second = classes.ids.tolist()
    pairs = set(stated.get(CLASS_MAPPING, "").replace(" ", "").split(","))
    return pairs == {f"{first}:{second}", f"{second}:{first}"}


def stated_score_class(stated: Mapping[str, str], dataset: Dataset) -> int | None:
    """Return the position of the score's class, in whichever way the user stated it, or None."""
    classes = dataset.classes
    if (position := stated_class(SCORE_CLASS, stated, classes)) is not None:
        return position
    if swaps_classes(stated, classes):
        return 0
    known = numberings(dataset, are_columns=True)
    orders = (each for each in known if each.name == stated.get(CLASS_ORDER))
    return next((int(classes.positions(each.ids)[1]) for each in orders), None)


def _customary_class(score: BinaryScore, classes: Classes) -> int | None:
    """Return the position of a class such as 1 or "yes", which a score is for by custom."""
    if all(map(str.isdecimal, classes.keys)):
        lower, higher = sorted(range(2), key=lambda at: int(classes.keys[at]))
        # A name such as prob_0 may refer to the lower class, or to a network's only output.
        return None if score.title.endswith(("0", classes.keys[lower])) else higher
    return next((at for at, e in enumerate(classes.keys) if e.lower() in _POSITIVE_NAMES), None)


class ScoreClass(NamedTuple):
    """The class that a score is for, and why."""

    position: int
    basis: Basis

    def decision(self, score: BinaryScore, classes: Classes) -> Decision:
        """Describe the choice, and the ways to state another."""
        prefix = f"{score.title} is the score of class "
        alternatives = class_alternatives(SCORE_CLASS, classes, prefix)
        choice = alternatives[self.position].title
        return Decision(Topic.CLASSES, choice, self.basis, alternatives=alternatives)


def choose_score_class(
    score: BinaryScore, gt: Ints, given: ScoreClass | None, dataset: Dataset, findings: Findings
) -> ScoreClass:
    """Return the class of a score, by ROC AUC. Raise AmbiguousError if that does not tell.

    `gt` has each row's ground-truth class position, or NONE. `given` is what the user stated, which
    holds unless the ground truth refutes it.
    """
    classes = dataset.classes
    default = given.position if given else _customary_class(score, classes)
    first = 1 if default is None else default
    selector = Selector[int](lambda at: auc_agreement(score.values, gt, at), len(gt))
    # Loaders sort class folders, so the second is likelier. A table's labels have no such order.
    is_sorted = default is None and not dataset.has(TABLE_LAYOUT)
    other = fixed(1 - first, USUAL * is_sorted)
    answer, best, close, *_ = selector.select(first, [other], is_prescribed=default is not None)
    is_unopposed = is_sorted and best.reading == first and not close
    if default is None and answer is not Answer.ACCEPTED and not is_unopposed:
        names, titles, *_ = zip(*class_alternatives(SCORE_CLASS, classes), strict=True)
        reason = (
            f"The values of {score.title} could be the scores of {listed(titles, 'or')}, and the "
            "ground truth does not show which."
        )
        raise AmbiguousError(reason, "assume", names, titles)
    if default is None or best.reading == default:
        basis = Basis.EVIDENCE if answer is Answer.ACCEPTED else Basis.ASSUMED
        return given or ScoreClass(best.reading, basis)
    measured = (
        f"The ROC AUC of {score.title} is {1 - best.agreement.mean:.3f} as the score of class "
        f"{classes.names[default]}, and {best.agreement.mean:.3f} as the score of class "
        f"{classes.names[best.reading]}. It is read as the latter."
    )
    if given:
        message = f"The ground truth contradicts the class that was assumed. {measured}"
        findings.append(Finding("assumption-refuted", message))
    else:
        findings.append(Finding("score-of-negative-class", measured))
    return ScoreClass(best.reading, Basis.EVIDENCE)
