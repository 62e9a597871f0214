"""Choosing a row order and a class numbering, by how many top-1 predictions they make correct."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_mapping import chance_accuracy
from ilsvrc_core.diagnosis.parameters import CLEAR_LEAD, LIKELY, MOSTLY, RARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Hypothesis, Selector, Tested, fixed
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints, best_of_groups, renumber, share
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.classification.local_sets.numberings import Numbering
from ilsvrc_core.tasks.classification.local_sets.row_orders import RowOrder


class LabelReading(NamedTuple):
    """A row order and a class numbering, with the classes that they give each row."""

    order: RowOrder
    numbering: Numbering
    gt: Ints
    """(rows,): the position of the ground-truth class, or NONE."""
    top1: Ints
    """(rows,): the position of the top-1 class, or NONE."""
    invalid_share: float = 0.0
    """The share of all predicted labels that are no class."""


TestedLabels = Tested[LabelReading]


@dataclass(frozen=True, eq=False)
class LabelSelector:
    """Tests row orders and class numberings on the labels of one file."""

    numbers: Array
    """(rows, labels): the class numbers as written, with NaN where there is none."""
    dataset: Dataset
    may_count_from_one: bool

    def select(
        self,
        orders: Sequence[RowOrder],
        numberings: Sequence[Numbering],
        *,
        is_prescribed: bool = False,
    ) -> list[TestedLabels]:
        """Return the best reading, and then any that score differently and are not ruled out.

        The first order and the first numbering are the default. If that `is_prescribed`, it stands
        unless it is clearly beaten.
        """
        (default, _), *others = self._readings(orders, numberings)
        hypotheses = [fixed(*each) for each in others]
        answer, best, close, first, ranked, _ = self._selector.select(
            default, hypotheses, is_prescribed=is_prescribed
        )
        simplest = min(ranked, key=lambda each: (each.agreement.is_invalid, each.cost))
        if answer is Answer.NONE:
            # No choice matters if every reading fails, and the diagnosis then reports the file.
            if best.agreement.is_invalid or best.agreement.is_at_chance:
                return [first if simplest.agreement.is_invalid else simplest]
            # A rare order is no reason to ask, unless something speaks for it beyond luck.
            usual = [each for each in orders if each.cost <= USUAL or each is orders[0]]
            is_luck = all(each.agreement.over_chance < 2 * CLEAR_LEAD for each in ranked)
            if is_luck and len(usual) < len(orders):
                return self.select(usual, numberings, is_prescribed=is_prescribed)
            close = [*close, *([] if best is first else [simplest])]
        if (close or best is not first) and self._is_any_mapping_better(best, default):
            return [first]
        return [best, *close]

    def refutes(self, best: TestedLabels, stated: TestedLabels) -> bool:
        """Whether `best` fits so much better than a `stated` reading that this must be wrong."""
        is_real = best.agreement.over_chance >= LIKELY
        return is_real and self._selector.lead(best, stated) >= LIKELY

    def _readings(
        self, orders: Sequence[RowOrder], numberings: Sequence[Numbering]
    ) -> list[tuple[LabelReading, float]]:
        """Return each combination of an order and a numbering, with its cost."""
        classes, is_number = self.dataset.classes, ~np.isnan(self.numbers)
        variants = [(each, 0, USUAL * bool(at)) for at, each in enumerate(numberings)]
        if self.may_count_from_one:
            # The diagnosis reports this mistake. Without it, a wrong reading could lead by luck.
            variants.append((numberings[0], 1, USUAL))
        labels = []
        for numbering, first, cost in variants:
            ids = numbering.of(self.numbers - first)
            invalid_share = share(~classes.are_known(ids[is_number]))
            labels.append((numbering, classes.positions(ids[:, 0]), invalid_share, cost))
        images = [
            (each, classes.positions(each.gt_ids(self.dataset)), each.cost * bool(at))
            for at, each in enumerate(orders)
        ]
        found: dict[tuple[bytes, bytes, float], tuple[LabelReading, float]] = {}
        for (order, gt, order_cost), (numbering, top1, invalid, cost) in product(images, labels):
            reading = LabelReading(order, numbering, gt, top1, invalid)
            found.setdefault((gt.tobytes(), top1.tobytes(), invalid), (reading, order_cost + cost))
        return list(found.values())

    def _is_any_mapping_better(self, best: TestedLabels, default: LabelReading) -> bool:
        """Whether the model is good under an unknown numbering, which `best` fits only in part.

        Any numbering gets a few whole classes right by luck, which looks like strong evidence.
        """
        if best.agreement.mean >= MOSTLY:
            return False
        number = renumber(np.nan_to_num(self.numbers[:, 0], nan=NONE))

        def fit(is_training: Flags) -> LabelReading:
            pairs = np.stack([number, default.gt])[:, is_training]
            (said, meant), counts = np.unique(pairs, axis=1, return_counts=True)
            commonest, mapping = best_of_groups(said, counts), np.full(number.max() + 1, NONE)
            mapping[said[commonest]] = meant[commonest]
            return default._replace(top1=mapping[number], invalid_share=0.0)

        rival = self._selector.winning_rival(best.reading, [Hypothesis(fit, RARE)])
        return rival is not None and rival.agreement.mean >= MOSTLY

    @lazy
    def _selector(self) -> Selector[LabelReading]:
        return Selector(self._measure, len(self.numbers))

    def _measure(self, reading: LabelReading) -> Agreement:
        """Return whether each row's top-1 prediction is correct."""
        top1, gt, chance = reading.top1, reading.gt, chance_accuracy(reading.top1, reading.gt)
        return Agreement(((top1 == gt) & (gt != NONE)) * 1.0, chance, reading.invalid_share)
