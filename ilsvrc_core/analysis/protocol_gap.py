"""The gap between the scores of two protocols, split into its causes and put into words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.metrics.protocols import COCO, Protocol
from ilsvrc_core.metrics.rule_changes import IOU_THRESHOLDS, Rule
from ilsvrc_core.support.wording import finite_or_none, uncapitalised, when

NEGLIGIBLE = 1e-12
"""A smaller change in AP is only the rounding of floats."""


class ProtocolScore(NamedTuple):
    """The predictions' AP under one protocol, as the mean over the classes."""

    protocol: Protocol
    title: str
    """The protocol's title, with the user's own limit on detections if there is one."""
    ap: float
    """The protocol's headline metric, which is the mean over all its IoU thresholds."""
    ap50: float

    @property
    def ap50_95(self) -> float:
        """AP over the IoU thresholds 0.5:0.95, or NaN if the protocol has only one."""
        return self.ap if len(self.protocol.iou_thresholds) > 1 else math.nan

    def to_json(self) -> dict[str, Any]:
        """Return the protocol's name and limit, and its two scores."""
        return {
            "protocol": self.protocol.name,
            "max_detections": self.protocol.max_detections,
            "ap50": finite_or_none(self.ap50),
            "ap50_95": finite_or_none(self.ap50_95),
        }


class Cause(NamedTuple):
    """A rule in which two protocols differ, and how much AP changes with that rule alone."""

    rule: Rule
    change: float


@dataclass(frozen=True, eq=False, repr=False)
class ProtocolGap:
    """Why the same predictions score differently under two protocols.

    The changes of the `causes` add up to `difference`.
    """

    in_use: ProtocolScore
    against: ProtocolScore
    causes: Sequence[Cause]
    """The rules that change the score, with the largest change first."""
    scores: Sequence[ProtocolScore]
    """The scores under every protocol that can score these predictions."""
    caveat: str = ""
    """A few words on why none of these scores is final, such as "provisional"."""
    notes: Sequence[str] = ()

    @property
    def difference(self) -> float:
        """The headline metric of `against`, minus that of the protocol in use."""
        return self.against.ap - self.in_use.ap

    @property
    def question(self) -> str:
        """The question that `answer` answers."""
        is_coco = self.against.protocol.name == COCO.name
        return f"Why does my mAP differ from {'pycocotools' if is_coco else self.against.title}?"

    @property
    def answer(self) -> str:
        """One sentence with both scores and the main cause of their difference."""
        ours, theirs = self.in_use, self.against
        if math.isnan(self.difference):
            return "The scores cannot be compared, since no object has to be found."
        others = [each for each in self.causes if each.rule is not IOU_THRESHOLDS]
        rest = sum(each.change for each in others)
        digits = _digits([self.difference, rest, *(each.change for each in others[:1])])
        lead = f"These predictions{self._caveat} score {ours.ap:.{digits}f} under "
        if not self.causes:
            both = when(ours.title != theirs.title, f" and under {theirs.title} alike")
            return f"{lead}{ours.title}{both}."
        lead += f"{ours.title} and {theirs.ap:.{digits}f} under {theirs.title}"
        if len(others) == len(self.causes):
            return f"{lead}, and the difference of {_attribution(others, digits)}."
        single, averaged = sorted((ours, theirs), key=lambda e: len(e.protocol.iou_thresholds))
        iou = single.protocol.iou_thresholds[0]
        like_for_like = f"at IoU {iou:g}, {averaged.title} gives {averaged.ap50:.{digits}f}"
        if not others:
            return f"{lead} only because of the IoU thresholds: {like_for_like} too."
        return (
            f"{lead}, but {self.difference - rest:+.{digits}f} of the difference is only the IoU "
            f"thresholds: {like_for_like}, and the remaining {_attribution(others, digits)}."
        )

    @property
    def _caveat(self) -> str:
        return when(self.caveat, f" ({self.caveat})")

    def explanation(self, rule: Rule) -> str:
        """Return two sentences on what each of the two protocols does about a rule."""
        pair = self.in_use, self.against
        return " ".join(f"{each.title} {rule.describe(each.protocol)}." for each in pair)

    @property
    def cause_table(self) -> Table:
        """A row for each cause, with its change in AP and its explanation."""
        pattern = f"+.{_digits(each.change for each in self.causes)}f"
        columns = [
            Column("cause", "Cause"),
            Column("change", "Change", pattern),
            Column("explanation", "Explanation"),
        ]
        rows = [[rule.title, change, self.explanation(rule)] for rule, change in self.causes]
        title = f"From {self.in_use.title} to {self.against.title}{self._caveat}"
        return Table("protocol_gap", title, columns, rows)

    @property
    def score_table(self) -> Table:
        """A row for each of `scores`."""
        columns = [
            Column("protocol", "Protocol"),
            Column("ap50", "AP at 0.5", ".4f"),
            Column("ap50_95", "AP at 0.5:0.95", ".4f"),
        ]
        rows = [
            [each.title + when(each is self.in_use, " (in use)"), each.ap50, each.ap50_95]
            for each in self.scores
        ]
        return Table("protocols", f"Under every protocol{self._caveat}", columns, rows)

    def to_json(self) -> dict[str, Any]:
        """Return what `ilsvrc score --extra --json` adds: `protocols` and `protocol_gap`."""
        causes = [
            {"cause": rule.key, "change": change, "explanation": self.explanation(rule)}
            for rule, change in self.causes
        ]
        return {
            "protocols": [each.to_json() for each in self.scores],
            "protocol_gap": {
                "protocol": self.in_use.protocol.name,
                "score": finite_or_none(self.in_use.ap),
                "against": self.against.protocol.name,
                "against_score": finite_or_none(self.against.ap),
                "difference": finite_or_none(self.difference),
                "causes": causes,
                "text": " ".join([self.answer, *self.notes]),
            },
        }

    def __repr__(self) -> str:
        table = self.cause_table
        rows = map(table.texts, range(len(table.rows)))
        causes = (f"  {change}  {title}: {explanation}" for title, change, explanation in rows)
        return "\n".join([self.answer, *causes, *self.notes])


def _attribution(causes: Sequence[Cause], digits: int) -> str:
    """Return words such as "+0.0023 comes from the interpolation". The largest cause is first."""
    total, (rule, change) = sum(each.change for each in causes), causes[0]
    source = f"the {uncapitalised(rule.title)}"
    if len(causes) == 1:
        return f"{total:+.{digits}f} comes from {source}"
    return (
        f"{total:+.{digits}f} has {len(causes)} causes, of which the largest is {source} "
        f"({change:+.{digits}f})"
    )


def _digits(changes: Iterable[float]) -> int:
    """Return the decimals, at least 4, with which no real change is shown as zero."""
    smallest = min((abs(each) for each in changes if abs(each) >= NEGLIGIBLE), default=1)
    return max(4, math.ceil(-math.log10(smallest)))
