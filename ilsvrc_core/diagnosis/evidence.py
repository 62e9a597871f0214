"""What the truth, or the values themselves, say about how a file is written."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import Enum

from ilsvrc_core.diagnosis.convention import Aspect, Chain, as_candidate
from ilsvrc_core.validation.findings import Finding

ENOUGH_TO_TELL_CHANCE = 30
"""With fewer independent rows, a weak model cannot be told from a random one."""


class SplitHint(Enum):
    """Whether a file that the validation truth does not bear out is meant for the test split."""

    NO = "no"
    PERHAPS = "perhaps"
    YES = "yes"


@dataclass(frozen=True)
class Evidence:
    """The outcome of one test of fit, or, added up, of several."""

    conventions: Chain = ()
    """Those that the evidence proves."""
    ambiguities: tuple[Finding, ...] = ()
    """What looks wrong, and no proven convention explains."""
    settled: frozenset[Aspect] = frozenset()
    """The aspects that are proven to be as `conventions` says, or else official."""
    verified: tuple[str, ...] = ()
    """What was tested and passed, once the conventions are undone."""
    unverified: tuple[str, ...] = ()
    agrees_with_gt: bool = False
    """So read, the rows agree with the truth far more often than chance would have it."""
    is_at_chance: bool = False
    """There are enough rows to tell, and they agree with the truth under no reading."""

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.conventions + other.conventions,
            self.ambiguities + other.ambiguities,
            self.settled | other.settled,
            self.verified + other.verified,
            self.unverified + other.unverified,
            self.agrees_with_gt or other.agrees_with_gt,
            self.is_at_chance or other.is_at_chance,
        )

    @property
    def codes(self) -> set[str]:
        """Those of its conventions and doubts."""
        return {each.code for each in self.conventions} | {each.code for each in self.ambiguities}

    @property
    def errors(self) -> list[Finding]:
        """The doubts that forbid an upload."""
        return [each for each in self.ambiguities if each.severity == "error"]

    def without(self, codes: Collection[str]) -> "Evidence":
        """The same evidence, less the conventions and doubts that have these codes."""
        return replace(
            self,
            conventions=tuple(each for each in self.conventions if each.code not in codes),
            ambiguities=tuple(each for each in self.ambiguities if each.code not in codes),
            settled=self.settled - {e.aspect for e in self.conventions if e.code in codes},
        )


def ambiguity(code: str, message: str, count: int, readings: Iterable[Chain] = ()) -> Evidence:
    """Evidence that only says what is seen in `count` rows, and which readings might explain it."""
    candidates = tuple(dict.fromkeys(map(as_candidate, readings)))
    return Evidence(ambiguities=(Finding(code, message, count, candidates=candidates),))


def at_chance(what: str, count: int) -> Evidence:
    """The evidence of rows that agree with the truth under no reading. `what` is a plural."""
    message = (
        f"The {what} agree with the truth no more often than random ones would, under any "
        "convention that is known."
    )
    unverified = ("the conventions: too little is right under any that is known",)
    return ambiguity("chance-score", message, count) + Evidence(
        unverified=unverified, is_at_chance=True
    )
