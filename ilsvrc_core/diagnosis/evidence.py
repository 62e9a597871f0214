"""Evidence about a file's conventions, from the ground truth or from the file's own values."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import Enum

from ilsvrc_core.diagnosis.convention import Aspect, Chain, as_candidate
from ilsvrc_core.validation.findings import Finding


class SplitHint(Enum):
    """Whether a file that does not fit the validation ground truth is meant for the test split."""

    NO = "no"
    PERHAPS = "perhaps"
    YES = "yes"


@dataclass(frozen=True)
class Evidence:
    """The result of testing which conventions a file follows. `+` combines several results."""

    conventions: Chain = ()
    """The conventions that the file is proven to follow."""
    ambiguities: tuple[Finding, ...] = ()
    """Findings about what looks wrong and is not explained by a proven convention."""
    settled: frozenset[Aspect] = frozenset()
    """The aspects whose format is proven: the one in `conventions`, or else the official one."""
    verified: tuple[str, ...] = ()
    """Phrases that say what was measured on the converted rows, to print after "Measured: "."""
    unverified: tuple[str, ...] = ()
    agrees_with_gt: bool = False
    """Whether the converted rows agree with the ground truth far more often than by chance."""
    is_at_chance: bool = False
    """Whether there are enough rows to judge, and no interpretation fits the ground truth."""
    caveats: tuple[tuple[str, str], ...] = ()
    """The name of each offered convention that is incomplete, and a sentence on what it lacks."""

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.conventions + other.conventions,
            self.ambiguities + other.ambiguities,
            self.settled | other.settled,
            self.verified + other.verified,
            self.unverified + other.unverified,
            self.agrees_with_gt or other.agrees_with_gt,
            self.is_at_chance or other.is_at_chance,
            self.caveats + other.caveats,
        )

    @property
    def codes(self) -> set[str]:
        """The finding codes of the conventions and the ambiguities."""
        return {each.code for each in self.conventions} | {each.code for each in self.ambiguities}

    @property
    def errors(self) -> list[Finding]:
        """The ambiguities that are errors, and so prevent an upload."""
        return [each for each in self.ambiguities if each.severity == "error"]

    def without(self, codes: Collection[str]) -> "Evidence":
        """Return a copy without the conventions and ambiguities whose code is in `codes`."""
        return replace(
            self,
            conventions=tuple(each for each in self.conventions if each.code not in codes),
            ambiguities=tuple(each for each in self.ambiguities if each.code not in codes),
            settled=self.settled - {e.aspect for e in self.conventions if e.code in codes},
        )


def ambiguity(code: str, message: str, count: int, chains: Iterable[Chain] = ()) -> Evidence:
    """Return evidence of one finding about `count` rows, which no proven convention explains.

    Each of `chains` is a sequence of conventions that may explain it, for the user to choose.
    """
    candidates = tuple(dict.fromkeys(map(as_candidate, chains)))
    return Evidence(ambiguities=(Finding(code, message, count, candidates=candidates),))


def at_chance(what: str, count: int) -> Evidence:
    """Return evidence that `count` rows are no better than chance. `what` is a plural noun."""
    message = (
        f"The {what} agree with the ground truth no more often than random ones would, under "
        "every known convention."
    )
    unverified = ("the conventions, because too few predictions fit under any of them",)
    return ambiguity("chance-score", message, count) + Evidence(
        unverified=unverified, is_at_chance=True
    )
