"""Settling how a file is to be read: by its own evidence, by --assume, and by --like.

A task supplies `infer_conventions`, its test of fit. A conversion is accepted only if the
converted rows pass that same test, so a repair has to explain the file and not merely
improve its score.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import (
    Aspect,
    Chain,
    Convention,
    Family,
    Rows,
    as_candidate,
    convert_all,
    in_order,
    lacking_for,
)
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.validation.findings import Candidate, Finding

InferConventions = Callable[[Any, Dataset], Evidence]

# These stay warnings on a copy, and object only to a convention of the aspect that they are about.
_WARNINGS_ABOUT = {
    "suspect-class-order": Aspect.LABEL,
    "first-guess-not-best": Aspect.LABEL_RANKING,
}


class Sibling(NamedTuple):
    """What the truth has proven of a validation file from the same code, as given by --like."""

    name: str
    conventions: Chain
    settled: frozenset[Aspect]
    heuristics: Evidence
    """What its converted rows would show without truth. They are sound, so any doubt is false."""


@dataclass(frozen=True, eq=False)
class Diagnosis(Generic[Rows]):
    """How a file is to be read, and on what grounds."""

    converted: Rows
    """The written rows, with the conventions undone."""
    evidence: Evidence
    """About the converted rows."""
    conventions: Chain = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """For the code of each convention that the file's own evidence does not prove: who says so."""
    lacking: str = ""
    """What an exact conversion needs and does not have. `converted` is then approximate."""
    disagreements: tuple[Finding, ...] = ()
    """Evidence that conflicts, or a conversion that does not explain the file."""

    @property
    def required(self) -> Chain:
        """The conventions, less those that are only warnings and that nobody has stated."""
        return tuple(e for e in self.conventions if not e.is_optional or e.code in self.sources)

    @property
    def findings(self) -> list[Finding]:
        """All that is in doubt. The conventions themselves are reported apart."""
        return [*self.disagreements, *self.evidence.ambiguities]


def diagnose(
    written: Rows,
    dataset: Dataset,
    own: Evidence,
    infer_conventions: InferConventions,
    families: Mapping[str, Family],
    assume: Sequence[str] = (),
    like: Sibling | None = None,
) -> Diagnosis[Rows]:
    """Combine `own`, the evidence from the written rows, with what the user has stated."""
    false_alarms = like.heuristics.codes if like else set()
    own = own.without(false_alarms)
    disagreements: list[Finding] = []

    def contradicted(stated: Chain) -> list[Convention]:
        return [each for each in stated if _contradicts(own, each, written, dataset)]

    def attempt(assumed: Chain, carried: Chain) -> Diagnosis[Rows]:
        by_aspect = {each.aspect: each for each in (*own.conventions, *carried, *assumed)}
        chain = in_order(by_aspect.values())
        if not chain:
            return Diagnosis(written, own)
        sources = {each.code: f"{like.name} shows it." for each in carried if like}
        sources |= {each.code: "That is assumed, as you asked." for each in assumed}
        converted = convert_all(written, chain, dataset)
        if lacking := lacking_for(written, chain, dataset):
            rest = replace(own, conventions=(), ambiguities=(), verified=())
            return Diagnosis(converted, rest, chain, sources, lacking)
        after = infer_conventions(converted, dataset).without(false_alarms)
        is_picked = all(each in assumed or each.is_optional for each in chain)
        return Diagnosis(
            converted, after, chain, sources, "", _unexplained(chain, after, is_picked=is_picked)
        )

    assumed = _resolved(assume, families, own)
    if refuted := contradicted(assumed):
        disagreements += [_refutation(each, own) for each in refuted]
        assumed = tuple(each for each in assumed if each not in refuted)
    diagnosis = None
    if like:
        taken = {each.aspect for each in assumed}
        names = [e.name for e in like.conventions if e.carries_over and e.aspect not in taken]
        carried = _resolved(names, families, own)
        # What is official in the validation file cannot be otherwise in this one.
        official = like.settled - taken - {each.aspect for each in like.conventions}
        differing = [e for e in own.conventions if e.aspect in official and e.carries_over]
        if not differing and not contradicted(carried):
            diagnosis = attempt(assumed, carried)
        if diagnosis is None or _looks_different(diagnosis, like):
            disagreements.append(_conflict(like, carried, own))
            diagnosis = None
    diagnosis = diagnosis or attempt(assumed, ())
    return replace(diagnosis, disagreements=(*disagreements, *diagnosis.disagreements))


def _looks_different(diagnosis: Diagnosis[Rows], like: Sibling) -> bool:
    """Whether rows that were converted like their sibling still show signs that it does not."""
    after = diagnosis.evidence
    is_rescaled = any(each.aspect is Aspect.SCALE for each in diagnosis.conventions)
    misses_the_edges = (
        Aspect.SCALE in like.heuristics.settled - after.settled and not diagnosis.lacking
    )
    is_in_doubt = bool(after.conventions) or any(each.candidates for each in after.errors)
    return is_in_doubt or (is_rescaled and misses_the_edges)


def _resolved(names: Iterable[str], families: Mapping[str, Family], own: Evidence) -> Chain:
    """The conventions that these names state. A bare code takes the parameter that was fitted."""
    suggested = [name for e in own.ambiguities for each in e.candidates for name in each.assume]
    chain: dict[Aspect, Convention] = {}
    for name in names:
        code, _, value = (part.strip() for part in name.partition("="))
        if code not in families:
            known = listed(sorted(families), "or", most=len(families))
            raise InspectorError(f"{code!r} cannot be assumed of this file. It can be {known}.")
        proven = [e for e in own.conventions if e.code == code and value in ("", e.value)]
        fitted = {each.partition("=")[2] for each in suggested if each.partition("=")[0] == code}
        if not value and len(fitted) == 1:
            (value,) = fitted
        try:
            convention = proven[0] if proven else families[code](value)
        except ValueError as example:
            raise InspectorError(f"Write the assumption {name!r} like {example}.") from None
        other = chain.setdefault(convention.aspect, convention)
        if other.name != convention.name:
            raise InspectorError(f"{other.name} and {convention.name} cannot both be assumed.")
    return in_order(chain.values())


def _contradicts(own: Evidence, stated: Convention, written: Rows, dataset: Dataset) -> bool:
    """Whether the file's own evidence proves a reading that gives other rows."""
    if stated.aspect not in own.settled or stated in own.conventions:
        return False
    rest = [each for each in own.conventions if each.aspect is not stated.aspect]
    proven, claimed = (
        convert_all(written, chain, dataset) for chain in (own.conventions, [*rest, stated])
    )
    return not _are_alike(proven, claimed)


def _are_alike(first: Any, second: Any) -> bool:
    """Whether two conversions of the same rows agree, up to the precision of a fitted scale."""
    for column in fields(first):
        ours, theirs = getattr(first, column.name), getattr(second, column.name)
        if ours is theirs or isinstance(ours, bool | str):
            continue
        if np.shape(ours) != np.shape(theirs):
            return False
        if isinstance(ours, Boxes):
            if not np.allclose(ours, theirs, rtol=0.02, atol=1):
                return False
        elif not np.array_equal(ours, theirs):
            return False
    return True


def _refutation(assumed: Convention, own: Evidence) -> Finding:
    witness = "The truth refutes" if own.agrees_with_gt else "The file's own values refute"
    instead = [each.statement for each in own.conventions if each.aspect is assumed.aspect]
    shown = instead[0] if instead else "In this respect the file is right as it is."
    return Finding("assumption-refuted", f"{witness} the assumption {assumed.name}. {shown}")


def _conflict(like: Sibling, carried: Chain, own: Evidence) -> Finding:
    theirs = as_candidate(carried).meaning or "It follows the official conventions."
    seen = [each.statement for each in own.conventions] + [each.message for each in own.errors]
    ours = " ".join(seen) or "It looks right as it is."
    message = f"The two files are not written alike. {like.name}: {theirs} This file: {ours}"
    return Finding("like-conflict", message)


def _unexplained(chain: Chain, after: Evidence, *, is_picked: bool) -> tuple[Finding, ...]:
    """An objection, unless the converted rows pass the test of fit.

    Once the user has picked the reading, what is merely odd no longer stands in its way. An error
    among the doubts needs no objection, since it stops the repair by itself.
    """
    aspects = {each.aspect for each in chain}
    after = after.without({code for code, about in _WARNINGS_ABOUT.items() if about not in aspects})
    if Aspect.IMAGE in aspects and (
        collapse := [e for e in after.ambiguities if e.code == "accuracy-collapse"]
    ):
        # An order that restores only some of the lines is wrong, whoever has picked it.
        return (Finding("unexplained", f"That order fits only a part. {collapse[0].message}"),)
    further = tuple(e for e in after.conventions if not e.is_optional or e.aspect in aspects)
    if after.errors or not (further or (after.ambiguities and not is_picked)):
        return ()
    ours = as_candidate(chain)
    if further:
        seen = as_candidate(further).meaning
        is_free = aspects.isdisjoint(each.aspect for each in further)
        candidates = [as_candidate(chain + further)] if is_free else []
    else:
        seen = " ".join(each.message for each in after.ambiguities)
        candidates = [ours] + [
            Candidate(ours.assume + other.assume, f"{ours.meaning} {other.meaning}")
            for each in after.ambiguities
            for other in each.candidates
        ]
    message = f"Converted, the file still does not look right. {seen}"
    return (Finding("unexplained", message, candidates=tuple(candidates)),)
