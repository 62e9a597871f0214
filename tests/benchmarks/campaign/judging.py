"""Runs the product on a trial's files, and decides the outcome."""

import re
from dataclasses import dataclass, field

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.benchmarks.campaign import codes

TOLERANCE = 0.005
"""How far a copy's score or a converted score may be from that of the undamaged file."""
HARMFUL_LOSS = 0.02

REPAIRED, DESCRIBED, HARMLESS = "repaired", "described", "harmless"
MISDESCRIBED, UNDETECTED = "misdescribed", "undetected"
WRONG_SCORE, WRONG_COPY, CRASHED = "wrong score", "wrong copy", "crashed"
CLEAN, WARNED, ASKED, REFUSED, MISREAD = "clean", "warned", "asked", "refused", "misread"


@dataclass
class Trial:
    seed: int
    family: str
    task: str
    split: str
    world: str
    model: str
    damage: str = ""
    parameters: str = ""
    is_novel: bool = False
    outcome: str = ""
    loss: float | None = None
    """How much worse the damaged file scores as written. None without ground truth."""
    scores: dict = field(default_factory=dict)
    """The metrics of the "undamaged" file, and those "as written", "shown" and of the "copy"."""
    findings: list = field(default_factory=list)
    messages: list = field(default_factory=list)

    @classmethod
    def of(cls, seed, family, case):
        return cls(seed, family, case.task, case.world.split, case.world.name, case.model)

    @property
    def is_harmful(self):
        return self.loss is not None and self.loss > HARMFUL_LOSS


def _evaluated(dataset, path, **options):
    """Return the evaluation and None, or None and the question that was asked."""
    try:
        return evaluate(dataset, path, **options), None
    except InspectorError as question:
        return None, str(question)


def _notable(evaluation):
    return [each for each in evaluation.findings if not codes.is_among(each.code, codes.ROUTINE)]


def _record(trial, dataset, path, evaluation, question):
    trial.messages += [f"dataset: {dataset.path}", f"file: {path}"]
    if question:
        trial.findings, trial.messages = [f"question: {question}"], [*trial.messages, question]
        return
    if not _is_same_task(evaluation, trial):
        trial.findings.append(f"(read as {evaluation.task} {evaluation.split})")
    trial.findings += dict.fromkeys(each.code for each in _notable(evaluation))
    trial.messages += [f"{e.severity} [{e.code}] {e.message}" for e in evaluation.findings]
    trial.messages += [f"convention: {each.name}" for each in evaluation.conventions]
    trial.messages += [f"note: {each}" for each in evaluation.notes]


def _is_same_task(evaluation, trial):
    return (evaluation.task, evaluation.split) == (trial.task, trial.split)


def _like(wanted, metrics):
    return {key: metrics.get(key) for key in wanted}


def _is_close(wanted, metrics):
    return all(
        metrics.get(key) is not None and abs(metrics[key] - value) <= TOLERANCE
        for key, value in wanted.items()
    )


def _qualities(scores):
    """Return the scores with errors turned into accuracies. A missing score counts as 0."""
    return [0 if v is None else 1 - v if "error" in key else v for key, v in scores.items()]


def judge_valid(trial, case, folder):
    dataset, path = case.open_dataset(folder), case.write(case.output, folder / "undamaged")
    evaluation, question = _evaluated(dataset, path)
    _record(trial, dataset, path, evaluation, question)
    if question:
        trial.outcome = ASKED
        return
    if wanted := case.own_scores(case.output) or {}:
        trial.scores = {"undamaged": wanted, "shown": _like(wanted, evaluation.metrics)}
    if not evaluation.ready:
        trial.outcome = REFUSED
    elif not _is_same_task(evaluation, trial) or not _is_close(wanted, evaluation.metrics):
        trial.outcome = MISREAD
    else:
        trial.outcome = WARNED if _notable(evaluation) else CLEAN


def judge_damaged(trial, case, output, describing, folder):
    """Set the trial's outcome. `describing` are the finding codes that describe the damage."""
    dataset, path = case.open_dataset(folder), case.write(output, folder / "damaged")
    stated = {"task": trial.task, "split": trial.split}
    undamaged, _ = _evaluated(dataset, case.write(case.output, folder / "undamaged"), **stated)
    evaluation, question = _evaluated(dataset, path)
    _record(trial, dataset, path, evaluation, question)
    if trial.split == "val":
        is_read = evaluation and _is_same_task(evaluation, trial)
        as_stated = evaluation if is_read else _evaluated(dataset, path, **stated)[0]
        _measure_loss(trial, case, output, undamaged, as_stated)
    if evaluation and (outcome := _conversion_outcome(trial, case, evaluation, folder)):
        trial.outcome = outcome
        return
    said = _new_codes(evaluation, undamaged) if evaluation else set()
    fitting = {each for each in said if codes.is_among(each, describing)}
    if not _is_at_chance(trial, case):
        fitting.discard(codes.CHANCE)
    # On class folders, a known order that is misread must at least stop the file being ready.
    if trial.family == "folders" and not trial.is_novel and evaluation and evaluation.ready:
        said = fitting = {each for each in fitting if codes.is_among(each, codes.PLACEHOLDERS)}
    if fitting or (question and codes.is_about(question, describing)):
        trial.outcome = DESCRIBED
    elif trial.split == "val" and not trial.is_harmful:
        trial.outcome = HARMLESS
    else:
        trial.outcome = MISDESCRIBED if said or question else UNDETECTED


def _measure_loss(trial, case, output, undamaged, damaged):
    if wanted := case.own_scores(case.output):
        written = case.own_scores(output)
    else:
        keys = [undamaged.metric_values[0][0].key, *["top1_error"] * (trial.task == "cls")]
        wanted = {key: undamaged.as_written[key] for key in keys}
        written = _like(wanted, damaged.as_written if damaged else {})
    trial.scores = {"undamaged": wanted, "as written": written}
    trial.loss = max(a - b for a, b in zip(_qualities(wanted), _qualities(written), strict=True))


def _is_at_chance(trial, case):
    """Whether, as written, under a fifth of the model's lead over chance is left."""
    if not trial.scores:
        return False
    undamaged, written = (_qualities(trial.scores[e])[0] for e in ("undamaged", "as written"))
    return abs(written - case.chance) < (undamaged - case.chance) / 5


def _new_codes(evaluation, undamaged):
    """Return the codes of the findings that the undamaged file does not get too."""

    def said(each):
        return {(f.code, re.sub(r"[\d,.]", "", f.message)) for f in _notable(each)}

    return {code for code, _ in said(evaluation) - (said(undamaged) if undamaged else set())}


def _copy_of(evaluation, folder):
    """Return the evaluation of what `fix` writes for a file with errors, or None."""
    if evaluation.ready or (repair := plan_repair(evaluation)).obstacle:
        return None
    copy = repair.save(folder / f"copy{repair.form.suffix}", force=True)
    # A copy that converts nothing and keeps its errors is no repair, whether right or wrong.
    return copy if copy.ready or evaluation.conventions else None


def _conversion_outcome(trial, case, evaluation, folder):
    """Judge the copy and the score that is shown. Return None if neither settles the outcome."""
    copy = _copy_of(evaluation, folder)
    if copy and not _is_same_task(copy, trial):
        return WRONG_COPY
    if trial.split == "test":
        return copy and _outcome_without_gt(case, evaluation, copy)
    wanted = trial.scores["undamaged"]
    trial.scores["shown"] = _like(wanted, evaluation.metrics)
    if copy:
        trial.scores["copy"] = _like(wanted, copy.metrics)
        if not _is_close(wanted, copy.metrics):
            return WRONG_COPY
    is_right = _is_close(wanted, evaluation.metrics)
    if evaluation.converted and evaluation.metrics:
        return REPAIRED if is_right else WRONG_SCORE
    is_read_rightly = is_right and evaluation.ready and trial.is_harmful
    return REPAIRED if copy or is_read_rightly else None


def _outcome_without_gt(case, evaluation, copy):
    if case.is_restored(copy):
        return REPAIRED
    # If only a class order is wrong, and the verdict says it is unverified, it is undetected.
    is_blind = "the class order" in copy.to_json()["unverified"]
    relabels = any(codes.is_among(each.code, codes.CLASSES) for each in evaluation.findings)
    if is_blind and not relabels and case.is_restored(copy, with_labels=False):
        return UNDETECTED
    return WRONG_COPY
