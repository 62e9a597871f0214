"""Adds the predictions' conventions, and any ambiguities about them, to their evaluation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.diagnosis.convention import Aspect, convert_all
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.diagnosis.search import Diagnosis, Sibling, diagnose
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import format_value, when
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import Finding, with_symptoms_folded
from ilsvrc_core.workflows.assessment import Scoring, errors_first
from ilsvrc_core.workflows.evaluation import Evaluation

_SHARE_LEFT_OF_A_SYMPTOM = 0.2


def diagnosed(
    evaluation: Evaluation, evidence: Evidence, assume: Sequence[str], like: Evaluation | None
) -> Evaluation:
    """Return the evaluation with a finding for each convention and each ambiguity.

    `evidence` is the result of the task's `infer_conventions` on the predictions as written.
    `assume` names the conventions that the user stated. `like` is the evaluation of validation
    predictions from the same code, whose proven conventions carry over.
    """
    task, dataset = evaluation.task_definition, evaluation.dataset
    written = evaluation.parsed.written
    sibling = None if like is None else _as_sibling(like, evaluation)
    diagnosis = diagnose(
        written, dataset, evidence, task.infer_conventions, task.conventions, assume, sibling
    )
    evaluation = replace(evaluation, diagnosis=diagnosis, like=like.origin if like else None)
    if diagnosis.conventions:
        evaluation, proof = _converted(evaluation)
        # The score of a conversion that leaves an error is not the model's score.
        named = _convention_findings(evaluation, when(diagnosis.is_explained, proof))
    else:
        named = []
    unexplained = [_with_cost_of_mapping(each, evaluation) for each in diagnosis.findings]
    findings = with_symptoms_folded(errors_first(named + unexplained + evaluation.findings))
    evaluation = replace(evaluation, findings=findings)
    if evaluation.ready or not evaluation.conventions or not diagnosis.is_explained:
        return replace(evaluation, conversion=None)
    return evaluation


def _with_cost_of_mapping(finding: Finding, evaluation: Evaluation) -> Finding:
    """Add to a finding that offers a fitted class mapping the score that the mapping would give."""
    task, dataset = evaluation.task_definition, evaluation.dataset
    names = [name for each in finding.candidates for name in each.assume]
    code, _, value = names[0].partition("=") if len(names) == 1 else ("", "", "")
    if code != "class-mapping" or evaluation.diagnosis.lacking:
        return finding
    rows = convert_all(
        evaluation.diagnosis.converted, [task.conventions[code].build(value)], dataset
    )
    mapped = Scoring.of(task.validated(evaluation.parsed, dataset, rows), task, dataset)
    unmapped = evaluation.conversion or evaluation.written
    cost = _proof(unmapped.result, mapped.result, "with it", "without the mapping")
    return replace(finding, message=f"{finding.message} {cost}".strip())


def _as_sibling(like: Evaluation, evaluation: Evaluation) -> Sibling:
    """Return what the `like` file proves about conventions, or raise if it cannot be used."""
    like.require_score()
    unusable = f"{like.path} cannot be used to verify another file."
    if like.task != evaluation.task:
        raise InspectorError(f"{unusable} It is for the {like.task} task, not {evaluation.task}.")
    diagnosis = like.diagnosis
    if not diagnosis.evidence.agrees_with_gt:
        raise InspectorError(f"{unusable} Too few of its predictions are correct.")
    if problems := [*diagnosis.disagreements, *diagnosis.evidence.errors]:
        raise InspectorError(f"{unusable} {problems[0].message}")
    # A heuristic is ignored if it also fires on the validation file, whose ground truth refutes it.
    heuristics = Evidence()
    if not diagnosis.lacking:
        heuristics = like.task_definition.infer_conventions(
            diagnosis.converted, like.dataset.without_gt()
        )
    return Sibling(like.path.name, like.conventions, diagnosis.evidence.settled, heuristics)


def _converted(evaluation: Evaluation) -> tuple[Evaluation, str]:
    """Validate and score the converted rows. Also return a sentence on how the score improves."""
    task, dataset, parsed = evaluation.task_definition, evaluation.dataset, evaluation.parsed
    diagnosis, proof = evaluation.diagnosis, ""
    converted = task.validated(parsed, dataset, diagnosis.converted)
    conversion = None
    if not diagnosis.lacking:
        conversion = Scoring.of(converted, task, dataset)
        proof = _proof(evaluation.written.result, conversion.result, "after conversion")
    if diagnosis.required != diagnosis.conventions:
        rows = convert_all(parsed.written, diagnosis.required, dataset)
        converted = task.validated(parsed, dataset, rows)
        if conversion and not proof:
            conversion = Scoring.of(converted, task, dataset)
    if not proof:
        # A convention that may be intended gets a warning only if undoing it improves the score.
        diagnosis = replace(diagnosis, conventions=diagnosis.required)
    findings = _with_symptoms_marked(evaluation.findings, converted.findings, diagnosis)
    return replace(
        evaluation,
        findings=findings,
        diagnosis=diagnosis,
        repairable=converted,
        conversion=conversion,
    ), proof


def _convention_findings(evaluation: Evaluation, proof: str) -> list[Finding]:
    """Return a finding for each convention that has none. `proof` says how the score improves."""
    diagnosis, parsed = evaluation.diagnosis, evaluation.parsed
    reported, findings = {finding.code for finding in evaluation.findings}, []
    is_by_gt = diagnosis.evidence.agrees_with_gt
    basis = f"This was inferred from the {'ground truth' if is_by_gt else 'predicted values'}."
    for convention in diagnosis.conventions:
        source = diagnosis.sources.get(convention.code, "")
        # Say what is missing for an exact conversion only with the conventions that may need it.
        can_lack = convention.aspect in (Aspect.IMAGE, Aspect.SCALE) or source
        grounds = " ".join(filter(None, (source, proof, when(can_lack, diagnosis.lacking))))
        if convention.code not in reported:
            message = f"{convention.statement} {grounds or basis}"
            noun = parsed.findings.place_noun
            finding = Finding(convention.code, message, len(parsed.written), place_noun=noun)
            findings.append(
                evaluation.task_definition.locate(finding, parsed.written, evaluation.dataset)
            )
    return findings


def _with_symptoms_marked(
    findings: list[Finding], remaining: list[Finding], diagnosis: Diagnosis[Any]
) -> list[Finding]:
    """Mark as symptoms the findings that conversion nearly removes, so they are not fixed alone.

    `remaining` are the findings of the converted rows. Findings that the file is broken or
    incomplete are taken from `remaining`, and only if the conversion is exact.
    """
    convention_codes = {each.code for each in diagnosis.conventions}
    is_exact = not diagnosis.lacking
    left = {each.code: each.count for each in remaining}

    def is_judged_after_conversion(finding: Finding) -> bool:
        return finding.effect is Effect.BLOCKS or finding.code == "low-coverage"

    def is_symptom(finding: Finding) -> bool:
        is_all_but_gone = left.get(finding.code, 0) < _SHARE_LEFT_OF_A_SYMPTOM * finding.count
        return is_all_but_gone and finding.code not in convention_codes

    marked = [
        replace(each, is_symptom=is_symptom(each))
        for each in findings
        if not is_judged_after_conversion(each)
    ]
    return marked + [each for each in remaining if is_judged_after_conversion(each) and is_exact]


def _proof(before: Result, after: Result, how: str, first: str = "as written") -> str:
    """Return a sentence on the score that rises most, or "". `first` and `how` name the two."""
    pairs = [
        (old, new)
        for old, new in zip(before.comparable_scores(), after.comparable_scores(), strict=True)
        if not new.value <= old.value
    ]
    if not pairs:
        return ""
    old, new = max(pairs, key=lambda pair: pair[1].value - pair[0].value)
    if math.isnan(old.value):
        return f"{new.title} is {format_value(new.value, new.pattern)} {how}."
    with_five_decimals = ".5%" if new.pattern.endswith("%") else ".5f"
    pattern = new.pattern if new.value - old.value > 0.002 else with_five_decimals
    written, converted = (format_value(each.value, pattern) for each in (old, new))
    return f"{new.title} is {written} {first}, and {converted} {how}."
