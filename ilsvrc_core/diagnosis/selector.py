"""The one test of fit, which decides between hypotheses about how a file was written.

A reading is one way to interpret the rows, such as "x y w h, in a 640 x 640 letterbox". A
`Hypothesis` fits a reading. Each kind of data supplies a measure, which gives a reading's
`Agreement` with the ground truth for each independent image or video. These are called units.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.diagnosis.parameters import (
    CLEAR_LEAD,
    FEW_ROWS,
    FOLDS,
    GAIN_PER_DIGIT,
    GAIN_PER_DIGIT_WITHOUT_GT,
    LEAST_SKILL,
    LIKELY,
    MOSTLY,
    SCORE_TOLERANCE,
    STRAY_SHARE,
    USUAL,
)
from ilsvrc_core.diagnosis.statistics import minus_log_p, paired_minus_log_p, scrambled
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, ratio
from ilsvrc_core.support.lazy import lazy

Reading = TypeVar("Reading")

_NATS_PER_DIGIT = math.log(10)


@dataclass(frozen=True, eq=False)
class Agreement:
    """How well one reading of a file agrees with the ground truth."""

    values: Floats
    """(units,): from 0 to 1 for each image or video, or NaN where there is nothing to compare."""
    chance: float
    """The mean value that the same predictions would get on other images."""
    invalid_share: float = 0.0
    """The share of the rows that are impossible in this reading, such as unknown class ids."""
    trials_per_unit: float = 1.0
    """How many independent chances of a lucky hit a unit has. A crowded image has several."""

    @classmethod
    def of_rows(
        cls,
        values: Array,
        unit: Ints,
        unit_count: int,
        chance: float,
        invalid_share: float = 0.0,
        trials_per_unit: float = 1.0,
    ) -> "Agreement":
        """Average `values`, (rows,), over each row's `unit`, a number below `unit_count`."""
        totals, counts = (np.bincount(unit, each, unit_count) for each in (values, None))
        return cls(ratio(totals, counts), chance, invalid_share, trials_per_unit)

    @lazy
    def count(self) -> int:
        """The number of units that were compared."""
        return int(np.count_nonzero(~np.isnan(self.values)))

    @lazy
    def filled(self) -> Floats:
        """The values, with 0 for the units that were not compared."""
        return np.where(np.isnan(self.values), 0, self.values)

    @lazy
    def total(self) -> float:
        """The sum of the values."""
        return float(self.filled.sum())

    @lazy
    def excess(self) -> Floats:
        """How far each value exceeds chance, with 0 for the units that were not compared."""
        return np.where(np.isnan(self.values), 0, self.values - self.chance)

    @property
    def mean(self) -> float:
        """The mean value of the units that were compared, or 0 if there are none."""
        return self.total / max(self.count, 1)

    @property
    def is_invalid(self) -> bool:
        """Whether too many rows are impossible for them to be strays."""
        return self.invalid_share > STRAY_SHARE

    def exceeds(self, rate: float) -> float:
        """Return -log p that the agreement is this high, if its expected mean is only `rate`."""
        return self.trials_per_unit * minus_log_p(self.total, self.count, rate)

    @property
    def over_chance(self) -> float:
        """-log p that the agreement is this high by chance."""
        return self.exceeds(self.chance)

    def beats_chance(self, cost: float = 0.0) -> bool:
        """Whether the agreement is too high for luck, for a reading of this cost."""
        if self.mean >= MOSTLY:
            return self.over_chance >= CLEAR_LEAD * max(cost, USUAL)
        return self.over_chance >= evidence_needed(cost)

    @property
    def is_at_chance(self) -> bool:
        """Whether there are enough units to rule out that the model has any real skill."""
        skilled = self.chance + LEAST_SKILL * (1 - self.chance)
        evidence = minus_log_p(self.count - self.total, self.count, 1 - skilled)
        is_enough = self.trials_per_unit * self.count >= FEW_ROWS
        return is_enough and self.trials_per_unit * evidence >= CLEAR_LEAD


@dataclass(frozen=True, eq=False)
class Hypothesis(Generic[Reading]):
    """A way in which a file may have been written, which may have parameters to fit."""

    fit: Callable[[Flags], Reading]
    """Returns the reading that best fits the training units, which are flagged as (units,)."""
    cost: float
    """The complexity, in decimal digits. The file as written costs 0."""
    has_parameters: bool = True


def fixed(reading: Reading, cost: float = 0.0) -> Hypothesis[Reading]:
    """Return the hypothesis that `reading`, which has nothing to fit, is the right one."""
    return Hypothesis(lambda _: reading, cost, has_parameters=False)


class Tested(NamedTuple, Generic[Reading]):
    """A reading that was fitted on all units, with its agreement on held-out units."""

    reading: Reading
    agreement: Agreement
    cost: float


class Rival(NamedTuple, Generic[Reading]):
    """A flexible reading that fits held-out units better than the accepted one."""

    reading: Reading
    agreement: Agreement
    lead: float

    @property
    def is_proven(self) -> bool:
        """Whether the lead is enough to overrule the file as written, and not only to warn."""
        return self.lead >= LIKELY


class Answer(Enum):
    """Whether one reading fits the ground truth, several do, or none does."""

    ACCEPTED = "accepted"
    AMBIGUOUS = "ambiguous"
    NONE = "none"


class Selection(NamedTuple, Generic[Reading]):
    """The result of testing hypotheses."""

    answer: Answer
    best: Tested[Reading]
    """The leading reading. It is the default one, unless another is clearly better."""
    close: list[Tested[Reading]]
    """The other readings that `best` does not clearly beat, and that would score differently."""
    default: Tested[Reading]
    ranked: list[Tested[Reading]]
    """All readings, from the likeliest."""
    suspected: Tested[Reading] | None
    """A reading with a clear lead over a prescribed default, but too small a one to overrule it."""


@dataclass(frozen=True, eq=False)
class Selector(Generic[Reading]):
    """Tests hypotheses by one measure of agreement."""

    measure: Callable[[Reading], Agreement]
    """Applies a reading to a sample of the rows, and compares them with the ground truth."""
    unit_count: int
    has_gt: bool = True
    """False if the measure is a heuristic, in which a small difference proves nothing."""

    def select(
        self,
        default: Reading,
        hypotheses: Iterable[Hypothesis[Reading]],
        *,
        is_prescribed: bool = True,
    ) -> Selection[Reading]:
        """Choose between the `default` reading and `hypotheses`.

        If a format prescribes the default, it stands unless it is invalid or clearly beaten.
        Otherwise it is only the cheapest of the hypotheses.
        """
        first = self.test(fixed(default))
        tested = [first, *map(self.test, hypotheses)]
        top = max(tested, key=lambda each: each.agreement.excess.sum())
        ranked = sorted(tested, key=lambda each: self.lead(top, each))
        best = ranked[0]
        if is_prescribed and self.lead(best, first) < LIKELY:
            best = first
        close = [
            each
            for each in ranked
            if not (is_prescribed and best is first)
            and each is not best
            and round(self.lead(best, each) - CLEAR_LEAD, 9) < 0
            and (not self.has_gt or _would_score_differently(best.agreement, each.agreement))
        ]
        answer = Answer.AMBIGUOUS if close else Answer.ACCEPTED
        if not best.agreement.beats_chance(best.cost):
            answer = Answer.NONE
        is_suspected = (
            self.lead(ranked[0], best) >= CLEAR_LEAD and ranked[0].agreement.beats_chance()
        )
        return Selection(answer, best, close, first, ranked, ranked[0] if is_suspected else None)

    def winning_rival(
        self, accepted: Reading, rivals: Iterable[Hypothesis[Reading]]
    ) -> Rival[Reading] | None:
        """Return the likeliest flexible rival with a clear lead over the `accepted` reading."""
        champion, winners = self.test(fixed(accepted)), []
        for rival in rivals:
            tested = self.test(replace(rival, has_parameters=False))
            # A rival that cannot win on the units that it was fitted to needs no held-out test.
            if rival.has_parameters and self.lead(tested, champion) >= CLEAR_LEAD:
                tested = self.test(rival)
            if self.lead(tested, champion) >= CLEAR_LEAD and tested.agreement.beats_chance():
                winners.append(tested)
        if not winners:
            return None
        top = max(winners, key=lambda each: each.agreement.excess.sum())
        best = min(winners, key=lambda each: self.lead(top, each))
        return Rival(best.reading, best.agreement, max(self.lead(e, champion) for e in winners))

    def test(self, hypothesis: Hypothesis[Reading]) -> Tested[Reading]:
        """Fit a hypothesis, and measure each unit under a fit to which it did not contribute."""
        reading = hypothesis.fit(np.ones(self.unit_count, bool))
        agreement = self.measure(reading)
        if hypothesis.has_parameters:
            values = agreement.values.copy()
            for is_held_out in (self._fold == each for each in range(FOLDS)):
                fitted = hypothesis.fit(~is_held_out)
                values[is_held_out] = self.measure(fitted).values[is_held_out]
            agreement = replace(agreement, values=values)
        return Tested(reading, agreement, hypothesis.cost)

    def lead(self, one: Tested[Reading], other: Tested[Reading]) -> float:
        """Return the log odds that `one` is right and not `other`, from their fit and cost."""
        evidence = self._evidence(one, other) - self._evidence(other, one)
        return evidence + _penalty(other) - _penalty(one)

    def _evidence(self, one: Tested[Reading], other: Tested[Reading]) -> float:
        """Return -log p that `one` agrees this much better than `other` by luck."""
        ours, theirs = one.agreement, other.agreement
        if self.has_gt:
            least_gain = GAIN_PER_DIGIT * max(one.cost - other.cost, 0)
        else:
            least_gain = GAIN_PER_DIGIT_WITHOUT_GT * max(one.cost - other.cost, USUAL)
        # A reading can also gain by turning predictions into those that are often right by chance.
        gains = ours.excess - theirs.excess
        if min(gains.sum(), ours.total) <= least_gain * ours.total:
            return 0.0
        # A few hits prove little as a count of wins, but much where hits are rare by chance.
        by_luck = ours.exceeds(max(ours.chance, theirs.total / ours.count))
        # If one reading only repairs failures of the other, the rest of the units say nothing.
        changes = ours.filled - theirs.filled
        if self.has_gt and -changes[changes < 0].sum() <= STRAY_SHARE * changes.sum():
            fails = theirs.filled < MOSTLY * ours.mean
            there = replace(ours, values=ours.values[fails])
            luck = max(ours.chance, theirs.filled[fails].sum() / max(there.count, 1))
            by_luck = max(by_luck, there.exceeds(luck))
        return max(by_luck, paired_minus_log_p(gains))

    @lazy
    def _fold(self) -> Ints:
        return scrambled(self.unit_count) % FOLDS


def evidence_needed(cost: float) -> float:
    """Return the -log p that proves a hypothesis of this cost."""
    return LIKELY + cost * _NATS_PER_DIGIT


def _penalty(tested: Tested[Reading]) -> float:
    """Return the evidence that counts against a reading before it is compared with anything."""
    # A reading in which most rows are impossible needs no ground truth to be overruled.
    invalidity = min(tested.agreement.invalid_share / MOSTLY, 1)
    return tested.cost * _NATS_PER_DIGIT + 2 * LIKELY * invalidity


def _would_score_differently(one: Agreement, other: Agreement) -> bool:
    difference = np.abs(one.filled - other.filled).sum()
    return bool(difference > SCORE_TOLERANCE * max(one.count, other.count))
