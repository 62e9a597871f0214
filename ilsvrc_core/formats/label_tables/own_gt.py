"""Find the ground-truth column of a table of predictions, without a dataset to compare it with."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.formats.label_tables.columns import Field, image_field, named_label_fields
from ilsvrc_core.formats.label_tables.model_classes import score_matrix
from ilsvrc_core.predictions.question import question
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role, column_title
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_LATER_RANK = re.compile(r"top[\W_]?([2-9]|k)|second|runner", re.IGNORECASE)


class NoGroundTruthError(InspectorError):
    """Predictions were given without a dataset, and have no ground truth of their own."""


def without_gt(name: str) -> NoGroundTruthError:
    """Return the error for the predictions `name`, which cannot be opened by themselves."""
    return NoGroundTruthError(
        f"No ground-truth column was found in {name}. Give a dataset and then the predictions. "
        "If a table does have such a column, name it with --columns truth=NAME."
    )


def _not_labels(table: RawTable, at: int) -> str:
    return (
        f"In {table.source.name}, {column_title(table, at)} cannot be the ground truth, which "
        "needs a class name or a whole number in each row. Regression is not supported. If values "
        "such as 0.5 are classes, give them names such as grade_0.5."
    )


def gt_field(table: RawTable, fields: Sequence[Field], stated: Mapping[int, Role]) -> Field:
    """Return the ground-truth column. `stated` has the roles from `--columns`.

    Raise UnclearColumnsError if a column may be it, and NoGroundTruthError if none can be.
    """
    for at in (at for at, role in stated.items() if role is Role.GT):
        if found := [each for each in fields if each.at == at and each.could_be_labels]:
            return found[0]
        raise InspectorError(_not_labels(table, at))
    free = [each for each in fields if each.at not in stated]
    image = image_field(free)
    candidates = [each for each in free if each is not image and each.could_be_labels]
    named = named_label_fields(candidates)
    predicted = [e for e in fields if stated.get(e.at) is Role.LABEL] or [
        e for e in candidates if e.hint is Hint.PREDICTION and not _LATER_RANK.search(e.name)
    ]
    is_one = bool(named) and all(each.says_the_same_as(named[0]) for each in named)
    if is_one and (
        named[0].hint is Hint.GROUND_TRUTH or _differs(named[0], predicted, table, stated)
    ):
        return named[0]
    # A column called "label" may as well hold the predictions, and any other name says nothing.
    unnamed = [each for each in candidates if each.hint is Hint.NOTHING]
    pairs = [(e, p) for e in unnamed[:20] for p in (*predicted, *unnamed[:20]) if p is not e]
    alike = [gt for gt, other in pairs if gt.agreement_with(other) > 0.3]
    has_more = any(hint_of(e) in (Hint.PREDICTION, Hint.SCORE) for e in table.names)
    has_more = has_more or len(candidates) > 1 or any(each.has_fractions for each in fields)
    if not (suspects := (named if has_more else []) or alike):
        for each in (e for e in free if e.hint is Hint.GROUND_TRUTH and e.has_fractions):
            raise NoGroundTruthError(
                f"{_not_labels(table, each.at)} If that column holds predictions, give a dataset "
                "first."
            )
        raise without_gt(table.source.name)
    roles = {image.at: Role.IMAGE} if image else {}
    others = predicted or [each for each in (*suspects, *alike) if each is not suspects[0]]
    roles |= {each.at: Role.LABEL for each in others[:1]}
    roles |= {e.at: Role.SCORE for e in fields if e.has_fractions and not others}
    titles = listed(list(dict.fromkeys(column_title(table, e.at) for e in suspects)), "or")
    reason = f"There is no dataset, and it is not clear whether {titles} is the ground truth."
    raise question(table, reason, {**roles, **stated, suspects[0].at: Role.GT})


def _differs(
    label: Field, predicted: Sequence[Field], table: RawTable, stated: Mapping[int, Role]
) -> bool:
    """Whether a column named like "label" is not the top-1 prediction, and so is ground truth."""
    if any(role is Role.LABEL for role in stated.values()):
        return True
    if predicted:
        is_of_classes = predicted[0].is_numeric != label.is_numeric or (
            len(predicted[0].values & label.values) > len(predicted[0].values) / 2
        )
        return is_of_classes and not any(map(label.says_the_same_as, predicted))
    if (scores := score_matrix(table, label)) is None:
        return False
    # Rounding can tie two scores, and then either may have been the top-1 prediction.
    is_clear = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    rows = np.flatnonzero(is_clear & np.array(list(map(bool, label.labels))))
    pairs = set(
        zip(scores.argmax(axis=1)[rows].tolist(), np.array(label.labels)[rows], strict=True)
    )
    return len(pairs) > min(len(dict(pairs)), len({each for _, each in pairs}))
