"""Explains the difference between two runs in words."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.insights.box_offset import LOCALIZATION, OFFSET_REMEDY
from ilsvrc_core.analysis.insights.change_examples import examples_of, is_of_fit
from ilsvrc_core.analysis.insights.change_parts import WORSE, Part, added_offset, parts_of_change
from ilsvrc_core.analysis.insights.change_table import ChangeTable, Kind
from ilsvrc_core.analysis.insights.insight import LEAST_GAIN, MOST_INSIGHTS, Insight, Insights
from ilsvrc_core.analysis.insights.metric_wording import MetricWording
from ilsvrc_core.analysis.insights.observations import Observations
from ilsvrc_core.analysis.insights.run_errors import RunErrors
from ilsvrc_core.analysis.insights.weak_slices import NEVER_FOUND
from ilsvrc_core.analysis.outcome_table import CLASS, EVERYTHING, GT_CLASS, PREDICTED
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import capitalised, counted, format_rates, listed, when

_WHAT_CHANGED = "Look for what changed for them in the training data, augmentation or resizing."
_CLASSES_CHANGED = "Check whether the class ids, or the training labels of these classes, changed."
_LEAST_REST = 0.1
"""The part of the change that nothing explains is mentioned from this share of it."""


class _Words(NamedTuple):
    name: str
    """The part in a sentence, such as "looser boxes"."""
    evidence: str
    next_step: str
    select: dict[str, str]


def explain_change(
    old: RunErrors, new: RunErrors, gain: float, headline: MetricWording, *, is_real: bool
) -> Insights:
    """Return the parts of `gain`, by which the new run is better. `is_real` is its significance."""
    table = ChangeTable.between(old, new)
    parts = parts_of_change(old, new, table, -gain, is_real=is_real)
    rest = -gain - sum(each.loss for each in parts)
    is_ranked = any(each.kinds == {Kind.RANK} for each in parts)
    if is_real and not is_ranked and (ranking := _ranking_part(old, new, table, rest, -gain)):
        parts = sorted([*parts, ranking], key=lambda each: -abs(each.loss))
    insights, names = [], []
    for part in parts[:MOST_INSIGHTS]:
        examples = examples_of(part, table, old, new)
        words = _in_words(part, old, new, len(examples.items))
        is_confusion = bool(part.where.codes(GT_CLASS))
        names.append(words.name)
        insights.append(
            Insight(
                words.name if is_confusion else capitalised(words.name),
                words.evidence,
                f"{headline.moved(-part.loss)} because of this.",
                when(part.direction == WORSE, words.next_step),
                -part.loss,
                headline.figure(-part.loss),
                len(examples.items),
                words.select,
                EVERYTHING,
                lambda examples=examples: examples,  # type: ignore[misc]
            )
        )
    note = when(
        any(each.kinds != {Kind.RANK} for each in parts) and new.confidence is not None,
        "Rates and counts are at each run's best-F1 threshold. "
        "The changes in the score count all predictions.",
    )
    return Insights(insights, _lead(gain, insights, names, headline, is_real=is_real), note)


def _ranking_part(
    old: RunErrors, new: RunErrors, table: ChangeTable, rest: float, loss: float
) -> Part | None:
    """Return the part of a change in how the matches rank, if nothing else explains much of it."""
    if new.confidence is None or old.quality is None or new.quality is None:
        return None
    in_both = old.is_found & new.is_found
    by_rank = float(new.observed.objects.weight @ ((old.quality - new.quality) * in_both))
    if rest * loss <= 0 or rest * by_rank <= 0 or min(abs(rest), abs(by_rank)) < abs(loss) / 3:
        return None
    part = np.sign(rest) * min(abs(rest), abs(by_rank))
    return Part(int(np.sign(rest)), EVERYTHING, NONE, table.kind == Kind.RANK, {Kind.RANK}, part)


def _lead(
    gain: float,
    insights: list[Insight],
    names: list[str],
    headline: MetricWording,
    *,
    is_real: bool,
) -> str:
    """Return a sentence such as "AP fell by 0.120: 0.090 from looser boxes and 0.030 from ..."."""
    if not insights:
        return when(is_real, "The change is spread out: no class, slice or error type stands out.")
    with_it, against = (
        [
            f"{headline.number(abs(each.gain))} from {name}"
            for each, name in zip(insights, names, strict=True)
            if ((each.gain > 0) == (gain > 0)) == is_same_way
        ]
        for is_same_way in (True, False)
    )
    rest = gain - sum(each.gain for each in insights)
    if abs(rest) >= max(_LEAST_REST * abs(gain), 2 * LEAST_GAIN):
        other = f"{headline.number(abs(rest))} from other changes"
        (with_it if (rest > 0) == (gain > 0) else against).append(other)
    if len(with_it) == len(insights) == 1 and not against:
        return f"{headline.moved(gain)}, because of {names[0]}."
    offset = f" That is despite {listed(against)}."
    return f"{headline.moved(gain)}{when(with_it, ': ' + listed(with_it))}.{when(against, offset)}"


def _in_words(part: Part, old: RunErrors, new: RunErrors, count: int) -> _Words:
    is_worse = part.direction == WORSE
    if part.kinds == {Kind.RANK}:
        return _Words(
            f"a {'worse' if is_worse else 'better'} ranking by confidence",
            f"{'more' if is_worse else 'fewer'} false positives rank above the true positives.",
            "Check how the confidence is computed and saved.",
            {"outcome": "correct"},
        )
    better, worse = (old, new) if is_worse else (new, old)
    if part.error_type == NONE:
        # Only the run in which the slice was found is sure to have its facets.
        groupings = worse.observed.groupings
        facts = (_fact(e, part, old.observed, new.observed) for e in sorted(part.kinds))
        is_confusion = bool(part.where.codes(GT_CLASS))
        is_lost = not is_confusion and not new.observed.success_rate(groupings.contains(part.where))
        return _Words(
            groupings.name(part.where),
            f"{'; '.join(facts)}.",
            _CLASSES_CHANGED if is_confusion else NEVER_FOUND if is_lost else _WHAT_CHANGED,
            groupings.select(part.where),
        )
    error_type = new.error_types[part.error_type]
    name = f"{'more' if is_worse else 'fewer'} {error_type.plural}"
    cases = counted(count, "region" if new.quality is None else "case")
    evidence = f"run B is {'worse' if is_worse else 'better'} than run A in {cases}."
    before, after = (each.type_counts[part.error_type] for each in (old, new))
    if part.direction * (after - before) > 0:
        evidence = f"run B has {after:,}, against {before:,} in run A."
    if is_of_fit(part, old, new):
        name = f"{'looser' if is_worse else 'tighter'} {new.observed.shapes}"
        evidence = f"{_fact(Kind.FIT, part, old.observed, new.observed)}."
    select = {"cause": error_type.key}
    if error_type.key == LOCALIZATION and (offset := added_offset(better, worse)):
        name = "a systematic box offset" if is_worse else "the end of a systematic box offset"
        whose = "run B's" if is_worse else "run A's"
        evidence = f"{whose} boxes are typically {offset.in_words}, and {evidence}"
        return _Words(name, evidence, OFFSET_REMEDY, select)
    return _Words(name, evidence, error_type.remedy, select)


def _fact(kind: Kind, part: Part, old: Observations, new: Observations) -> str:
    """Return the numbers by which a slice or a confusion changed."""
    groupings, where = (new if part.direction == WORSE else old).groupings, part.where
    if gt := where.codes(GT_CLASS):
        of_class, (predicted,) = groupings[CLASS].codes == gt[0], where.codes(PREDICTED)
        before, after = format_rates(
            *(
                e.confusions.as_class(predicted, len(of_class))[of_class].sum()
                / e.amount[of_class].sum()
                for e in (old, new)
            )
        )
        return f"this happens to {after} of the class, against {before} in run A"
    if kind == Kind.ITEM:
        before, after = (
            f"{groupings.contains_predictions(where, e.false_image, e.false_label).sum():,}"
            for e in (old, new)
        )
        return f"{after} false positives explain no missed object, against {before} in run A"
    inside = groupings.contains(where)
    if kind == Kind.FIT:
        before, after = (f"{e.mean_iou(inside):.2f}" for e in (old, new))
        return f"the matches have a mean IoU of {after}, against {before} in run A"
    rates = format_rates(
        *(e.success_rate(which) for which in (inside, ~inside) for e in (old, new))
    )
    return (
        f"{rates[1]} are {new.success}, against {rates[0]} in run A, while the others went "
        f"from {rates[2]} to {rates[3]}"
    )
