"""Deciding a file's conventions from its own evidence, from --assume and from --like.

Each task supplies `infer_conventions`, which tests how well rows fit. A conversion is accepted only
if the converted rows pass that same test, so a repair has to explain the file and not merely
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
from ilsvrc_core.diagnosis.parameters import WIDEST_ERROR
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.validation.findings import Candidate, Finding

InferConventions = Callable[[Any, Dataset], Evidence]

# These findings stay warnings on a converted copy. Each blocks only a convention of its aspect.
_WARNINGS_ABOUT = {
    "suspect-class-order": Aspect.LABEL,
    "first-guess-not-best": Aspect.LABEL_RANKING,
}


class Sibling(NamedTuple):
    """What ground truth has proven about the --like file, a validation file from the same code."""

    name: str
    conventions: Chain
    settled: frozenset[Aspect]
    heuristics: Evidence
    """What heuristics report on the converted rows. The rows are valid, so all are false alarms."""


@dataclass(frozen=True, eq=False)
class Diagnosis(Generic[Rows]):
    """The conventions that a file is found to follow, with the evidence and the converted rows."""

    converted: Rows
    """The written rows, with the conventions undone."""
    evidence: Evidence
    """The evidence about the converted rows."""
    conventions: Chain = ()
    sources: Mapping[str, str] = field(default_factory=dict)
    """A sentence that names the source of each convention from --assume or --like, by code."""
    lacking: str = ""
    """A sentence on what is missing for an exact conversion. If set, `converted` is approximate."""
    disagreements: tuple[Finding, ...] = ()
    """Findings about conflicting evidence, or about a conversion that does not explain the file."""

    @property
    def required(self) -> Chain:
        """The conventions that must be undone: all except optional ones that were not stated."""
        return tuple(e for e in self.conventions if not e.is_optional or e.code in self.sources)

    @property
    def is_explained(self) -> bool:
        """Whether the conventions explain the whole file, so that its converted score is right."""
        is_refuted = any(each.code == "unexplained" for each in self.disagreements)
        return not is_refuted and not self.evidence.errors

    @property
    def findings(self) -> list[Finding]:
        """The disagreements and ambiguities. The conventions are reported separately."""
        return [*self.disagreements, *self.evidence.ambiguities]


def diagnose(
    written: Rows,
    dataset: Dataset,
    file_evidence: Evidence,
    infer_conventions: InferConventions,
    families: Mapping[str, Family],
    assume: Sequence[str] = (),
    like: Sibling | None = None,
) -> Diagnosis[Rows]:
    """Decide a file's conventions from the evidence of its rows and from what the user stated.

    `file_evidence` is the result of `infer_conventions` on `written`. `families` holds the
    conventions that `assume` can name, by finding code.
    """
    false_alarms = like.heuristics.codes if like else set()
    file_evidence = file_evidence.without(false_alarms)
    disagreements: list[Finding] = []

    def contradicted(stated: Chain) -> list[Convention]:
        return [each for each in stated if _contradicts(file_evidence, each, written, dataset)]

    def attempt(assumed: Chain, carried: Chain) -> Diagnosis[Rows]:
        by_aspect = {each.aspect: each for each in (*file_evidence.conventions, *carried, *assumed)}
        chain = in_order(by_aspect.values())
        if not chain:
            return Diagnosis(written, file_evidence)
        sources = {each.code: f"This is taken from {like.name}." for each in carried if like}
        sources |= {each.code: "This is assumed, as you asked." for each in assumed}
        converted = convert_all(written, chain, dataset)
        if lacking := lacking_for(written, chain, dataset):
            rest = replace(file_evidence, conventions=(), ambiguities=(), verified=())
            return Diagnosis(converted, rest, chain, sources, lacking)
        after = infer_conventions(converted, dataset).without(false_alarms)
        is_picked = all(each in assumed or each.is_optional for each in chain)
        return Diagnosis(
            converted, after, chain, sources, "", _unexplained(chain, after, is_picked=is_picked)
        )

    assumed = _resolved(assume, families, file_evidence)
    if refuted := contradicted(assumed):
        disagreements += [_refutation(each, file_evidence) for each in refuted]
        assumed = tuple(each for each in assumed if each not in refuted)
    diagnosis = None
    if like:
        taken = {each.aspect for each in assumed}
        names = [e.name for e in like.conventions if e.carries_over and e.aspect not in taken]
        carried = _resolved(names, families, file_evidence)
        # An aspect that is official in the validation file must be official in this file too.
        official = like.settled - taken - {each.aspect for each in like.conventions}
        differing = [
            e for e in file_evidence.conventions if e.aspect in official and e.carries_over
        ]
        if not differing and not contradicted(carried):
            diagnosis = attempt(assumed, carried)
        if diagnosis is None or _looks_different(diagnosis, like):
            disagreements.append(_conflict(like, carried, file_evidence))
            diagnosis = None
    diagnosis = diagnosis or attempt(assumed, ())
    numbering = next((each for each in assumed if each.aspect is Aspect.LABEL), None)
    if numbering and "class-order-unknown" in diagnosis.evidence.codes:
        # The mapping that was fitted after this conversion is not one of the file's own numbers.
        message = f"The ground truth contradicts the assumption {numbering.code}."
        disagreements.append(Finding("assumption-refuted", message))
        diagnosis = attempt(tuple(each for each in assumed if each is not numbering), ())
    elif numbering and (caveat := _what_is_unmapped(numbering, file_evidence)):
        disagreements.append(Finding("incomplete-mapping", caveat))
    return replace(diagnosis, disagreements=(*disagreements, *diagnosis.disagreements))


def _what_is_unmapped(stated: Convention, file_evidence: Evidence) -> str:
    """Return a sentence on the classes that a stated mapping leaves wrong, or an empty string."""
    for name in _suggested_names(file_evidence):
        code, _, pairs = name.partition("=")
        sources = {each.partition(":")[0] for each in stated.value.split(",")}
        left = [each for each in pairs.split(",") if each.partition(":")[0] not in sources]
        if code == stated.code == "class-mapping" and left:
            return f"The stated mapping lacks {listed(left)}, which the ground truth also shows."
    return dict(file_evidence.caveats).get(stated.name, "")


def _suggested_names(evidence: Evidence) -> list[str]:
    return [name for e in evidence.ambiguities for each in e.candidates for name in each.assume]


def _looks_different(diagnosis: Diagnosis[Rows], like: Sibling) -> bool:
    """Whether rows that were converted like the --like file still appear to differ from it."""
    after = diagnosis.evidence
    is_rescaled = any(each.aspect is Aspect.SCALE for each in diagnosis.conventions)
    misses_the_edges = (
        Aspect.SCALE in like.heuristics.settled - after.settled and not diagnosis.lacking
    )
    is_ambiguous = bool(after.conventions) or any(each.candidates for each in after.errors)
    return is_ambiguous or (is_rescaled and misses_the_edges)


def _resolved(
    names: Iterable[str], families: Mapping[str, Family], file_evidence: Evidence
) -> Chain:
    """Parse `--assume` names into conventions. A name without a parameter takes the fitted one."""
    suggested = _suggested_names(file_evidence)
    chain: dict[Aspect, Convention] = {}
    for name in names:
        code, _, value = (part.strip() for part in name.partition("="))
        if code not in families:
            known = listed(sorted(families), "or", most=len(families))
            raise InspectorError(
                f"{code!r} is not a convention that these predictions can have. Choose {known}."
            )
        proven = [e for e in file_evidence.conventions if e.code == code and value in ("", e.value)]
        fitted = {each.partition("=")[2] for each in suggested if each.partition("=")[0] == code}
        if not value and len(fitted) == 1:
            (value,) = fitted
        try:
            convention = proven[0] if proven else families[code].build(value)
        except ValueError:
            raise InspectorError(
                f"The assumption {name!r} is not valid. Write it like {families[code].usage}."
            ) from None
        other = chain.setdefault(convention.aspect, convention)
        if other.name != convention.name:
            raise InspectorError(f"{other.name} and {convention.name} cannot both be assumed.")
    return in_order(chain.values())


def _contradicts(
    file_evidence: Evidence, stated: Convention, written: Rows, dataset: Dataset
) -> bool:
    """Whether the file's evidence proves a conversion that gives other rows than `stated` does."""
    if stated.aspect not in file_evidence.settled or stated in file_evidence.conventions:
        return False
    rest = [each for each in file_evidence.conventions if each.aspect is not stated.aspect]
    proven, as_stated = (
        convert_all(written, chain, dataset)
        for chain in (file_evidence.conventions, [*rest, stated])
    )
    return not _are_alike(proven, as_stated)


def _are_alike(first: Any, second: Any) -> bool:
    """Whether two conversions of the same rows agree, up to the precision of a fitted scale."""
    for column in fields(first):
        left, right = getattr(first, column.name), getattr(second, column.name)
        if left is right or isinstance(left, bool | str):
            continue
        if np.shape(left) != np.shape(right):
            return False
        if isinstance(left, Boxes):
            if not np.allclose(left, right, rtol=WIDEST_ERROR, atol=1):
                return False
        elif not np.array_equal(left, right):
            return False
    return True


def _refutation(assumed: Convention, file_evidence: Evidence) -> Finding:
    witness = (
        "The ground truth contradicts"
        if file_evidence.agrees_with_gt
        else "The file's own values contradict"
    )
    instead = [
        each.statement for each in file_evidence.conventions if each.aspect is assumed.aspect
    ]
    shown = instead[0] if instead else "In this respect, the file is correct as written."
    return Finding("assumption-refuted", f"{witness} the assumption {assumed.name}. {shown}")


def _conflict(like: Sibling, carried: Chain, file_evidence: Evidence) -> Finding:
    in_like = as_candidate(carried).meaning or "It follows the official conventions."
    seen = [each.statement for each in file_evidence.conventions] + [
        each.message for each in file_evidence.errors
    ]
    in_file = " ".join(seen) or "It looks correct as written."
    message = (
        f"The two files follow different conventions. {like.name}: {in_like} This file: {in_file}"
    )
    return Finding("like-conflict", message)


def _unexplained(chain: Chain, after: Evidence, *, is_picked: bool) -> tuple[Finding, ...]:
    """Return an "unexplained" finding if the evidence `after` conversion still shows problems.

    If the user chose the interpretation (`is_picked`), mere warnings do not block it. An ambiguity
    that is an error needs no further finding, because it stops the repair by itself.
    """
    aspects = {each.aspect for each in chain}
    harmless = {code for code, about in _WARNINGS_ABOUT.items() if about not in aspects}
    # What the ground truth shows about the classes is more than a heuristic's doubt.
    after = after.without(harmless - set(when(after.agrees_with_gt, ["suspect-class-order"])))
    if Aspect.IMAGE in aspects and (
        collapse := [e for e in after.ambiguities if e.code == "accuracy-collapse"]
    ):
        # An image order that restores only some of the lines is wrong, even if the user chose it.
        return (
            Finding(
                "unexplained", f"That image order fits only part of the file. {collapse[0].message}"
            ),
        )
    further = tuple(e for e in after.conventions if not e.is_optional or e.aspect in aspects)
    if after.errors or not (further or (after.ambiguities and not is_picked)):
        return ()
    applied = as_candidate(chain)
    if further:
        seen = as_candidate(further).meaning
        is_free = aspects.isdisjoint(each.aspect for each in further)
        candidates = [as_candidate(chain + further)] if is_free else []
    else:
        seen = " ".join(each.message for each in after.ambiguities)
        candidates = [applied] + [
            Candidate(applied.assume + other.assume, f"{applied.meaning} {other.meaning}")
            for each in after.ambiguities
            for other in each.candidates
        ]
    message = f"The file still looks wrong after conversion. {seen}"
    return (Finding("unexplained", message, candidates=tuple(candidates)),)
