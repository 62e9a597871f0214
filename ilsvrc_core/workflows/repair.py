"""Plans and writes a corrected copy of a predictions file."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.benchmarks import benchmark_named
from ilsvrc_core.diagnosis.convention import Aspect, convert_all
from ilsvrc_core.formats.output import CopyRequest, Draft, Obstacle, OutputFormat, RepairOption
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.output import check_target, whole_file
from ilsvrc_core.support.wording import listed, uncapitalised, when
from ilsvrc_core.tasks.base import AnyTask
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation

_PREVIEW_ROWS = 200
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz")


class RepairRefusedError(InspectorError):
    """No correct copy can be written, or not without an option."""


@dataclass(frozen=True, eq=False)
class Repair:
    """A corrected copy that is planned, and can be previewed before it is saved."""

    evaluation: Evaluation
    task_definition: AnyTask
    """The task of the copy, which differs from the original's if the output format requires it."""
    form: OutputFormat[Any]
    draft: Draft[Any]
    changes: list[str]
    """Sentences that describe each change."""
    bad_rows: list[Finding]
    """The findings about invalid rows, which the copy would leave out."""
    offers: list[RepairOption]
    """The repair options that would change the copy."""
    obstacle: Obstacle | None
    """Why the copy cannot be saved, or None if it can."""
    remaining_errors: list[Finding]
    """The errors that the copy would still have."""

    @lazy
    def result(self) -> Result:
        """The score of the copy's real predictions, without any placeholders."""
        return self.task_definition.score(self.draft.answers, self.evaluation.dataset)

    def changed_lines(self) -> list[tuple[int, str, str]]:
        """Return the first lines that change, as (line number, text before, text after)."""
        reader = self.evaluation.origin.lines
        if reader is None:
            return []
        after = self.form.preview(self.draft.rows, self.evaluation.dataset, _PREVIEW_ROWS)
        dropped = [int(line) for finding in self.bad_rows for line in finding.lines[:20]]
        # A placeholder comes from no line, and has the number 0.
        numbers = sorted({*after, *dropped} - {0})
        before = reader.read(numbers)
        return [
            (line, before.get(line, ""), after.get(line, "(dropped)"))
            for line in numbers
            if before.get(line, "").strip() != after.get(line)
        ]

    def save(self, path: Path, *, force: bool = False) -> Evaluation:
        """Write the copy, and return its evaluation. `force` allows replacing an existing file.

        Raises RepairRefusedError if the plan has an `obstacle`.
        """
        source = self.evaluation
        if self.obstacle:
            reason, option = self.obstacle
            remedy = f" Fix that, or use --{option.value}." if option else ""
            raise RepairRefusedError(f"No copy was written. {reason}{remedy}")
        if path.suffix in _ARCHIVE_SUFFIXES and path.suffix != self.form.suffix:
            raise InspectorError(
                f"The copy is a {self.form.suffix} file, so it cannot be saved as {path}. "
                f"Use a name that ends in {self.form.suffix}."
            )
        originals = [each.path for each in (source.origin, source.like) if each and each.path]
        originals += source.origin.companions
        check_target(path, force=force, inputs=[*originals, *source.dataset_root.inputs(path)])
        with whole_file(path) as unfinished:
            self.form.write(self.draft.rows, source.dataset, unfinished)
        task = self.task_definition
        copy = evaluate(
            source.dataset_root,
            path,
            task=task.name,
            split=source.split,
            assume=self.form.assume(source.dataset),
            protocol=task.protocol_name,
            max_detections=task.max_detections,
        )
        return replace(copy, like=source.like)


def output_formats(evaluation: Evaluation) -> list[OutputFormat[Any]]:
    """Return the formats in which a copy can be saved. The first is the default."""
    return evaluation.task_definition.output_formats(evaluation.parsed.written, evaluation.dataset)


def plan_repair(
    evaluation: Evaluation,
    format_name: str | None = None,
    options: Collection[RepairOption] = (),
    *,
    only_for_advice: bool = False,
) -> Repair:
    """Plan a corrected copy, without writing it.

    `format_name` is one of `output_formats`, by default the first. `options` are the changes that
    the user allows, such as dropping invalid rows. `only_for_advice` skips the clipping of boxes,
    which copies them all and changes no advice.
    """
    form, dataset = _format_named(format_name, evaluation), evaluation.dataset
    task = evaluation.task_definition
    if form.task not in (None, task.name):
        task = benchmark_named(form.task).load_task()
    diagnosis = evaluation.diagnosis
    converts_warnings = RepairOption.CONVERT_WARNINGS in options
    conventions = diagnosis.conventions if converts_warnings else diagnosis.required
    rows, findings = evaluation.repairable
    if task is not evaluation.task_definition or conventions != diagnosis.required:
        converted = convert_all(evaluation.parsed.written, conventions, dataset)
        rows, findings = task.validated(evaluation.parsed, dataset, form.for_that_task(converted))
    outside = [each for each in findings if each.effect is Effect.CLIPS]
    if outside and converts_warnings and not only_for_advice:
        rows = task.clipped(rows, dataset)
    is_image_order_proven = Aspect.IMAGE in diagnosis.evidence.settled
    draft = task.draft(rows, dataset, CopyRequest(form, options, is_image_order_proven))

    bad_rows = [each for each in findings if each.effect is Effect.SKIPS]
    drops = RepairOption.DROP_BAD_ROWS in options
    fixed = [
        each.title
        for each in findings
        if each.effect is Effect.FORMAT and each.code not in form.leaves
    ]
    changes = [
        *(
            f"Converted to the official convention. In the original file: {each.statement}"
            for each in conventions
        ),
        *when(fixed, [f"Fixed: {'; '.join(fixed)}."]),
        *(f"Dropped: {each.message}" for each in bad_rows if drops),
        *when(outside and converts_warnings, ["Clipped: boxes now end at their images' edges."]),
        *draft.changes,
        f"Written in {form.title}.",
        *when(
            task is not evaluation.task_definition,
            [f"The copy is for {task.title.lower()}, and has only what that task needs."],
        ),
    ]
    offers = [
        *when(bad_rows, [RepairOption.DROP_BAD_ROWS]),
        *when(
            outside or diagnosis.required != diagnosis.conventions, [RepairOption.CONVERT_WARNINGS]
        ),
        *draft.offers,
    ]
    obstacles = _obstacles(evaluation)
    if bad_rows and not drops:
        reason = " ".join(each.message for each in bad_rows)
        obstacles.append(Obstacle(reason, RepairOption.DROP_BAD_ROWS))
    if not len(draft.answers):
        obstacles.append(Obstacle("No row can be read, so there is nothing to write."))
    # Report first an obstacle that no option can overcome.
    obstacle = min(
        [*obstacles, *draft.obstacles], key=lambda e: e.overcome_by is not None, default=None
    )
    remaining_errors = [e for e in findings if e.severity == "error" and e.effect is Effect.NONE]
    if len(draft.rows) < len(dataset.images) or len(draft.answers) < len(dataset.images) / 2:
        remaining_errors += [each for each in findings if each.effect is Effect.MISSES_IMAGES]
    return Repair(
        evaluation, task, form, draft, changes, bad_rows, offers, obstacle, remaining_errors
    )


def _format_named(name: str | None, evaluation: Evaluation) -> OutputFormat[Any]:
    formats = output_formats(evaluation)
    for each in formats:
        if name in (None, each.name):
            return each
    names = listed([each.name for each in formats], "or")
    raise InspectorError(f"This file can be written as {names}, not {name}.")


class Advice(NamedTuple):
    """What a repair can do for a file, so that nothing is offered that would be refused."""

    can_write: bool
    options: list[RepairOption]
    """The options that are needed to make the copy ready to upload."""
    shortfall: str
    """Why no copy can be written, or why it would not be ready."""


def repair_advice(evaluation: Evaluation) -> Advice | None:
    """Return what a repair can do, or None if no finding is of a kind that it can fix."""
    if any(each.candidates for each in evaluation.findings if each.severity == "error"):
        return Advice(False, [], "The convention must be stated first.")
    if not any(each.effect.is_fixable for each in evaluation.findings):
        return None
    if blocking := [each.title for each in evaluation.findings if each.effect is Effect.BLOCKS]:
        return Advice(False, [], f"This must be solved first: {uncapitalised(blocking[0])}.")
    repair = plan_repair(evaluation, options=list(RepairOption), only_for_advice=True)
    if repair.obstacle:
        return Advice(False, [], repair.obstacle.reason)
    needed = list(repair.offers)
    is_only_clipping = evaluation.diagnosis.required == evaluation.diagnosis.conventions
    if is_only_clipping and not evaluation.ready and RepairOption.CONVERT_WARNINGS in needed:
        needed.remove(RepairOption.CONVERT_WARNINGS)
    return Advice(
        True, needed, repair.remaining_errors[0].message if repair.remaining_errors else ""
    )


def _obstacles(evaluation: Evaluation) -> list[Obstacle]:
    """Return the obstacles to a repair that no option can overcome."""
    blocking = [each for each in evaluation.findings if each.effect is Effect.BLOCKS]
    reasons = [
        each.message
        + ("".join(f"\n  {c.options}: {c.meaning}" for c in each.candidates) or f" {each.remedy}")
        for each in blocking
    ]
    if numbers := evaluation.unproven_numbers:
        reasons.append(f"{numbers.message} That order cannot be checked. State it with --assume.")
    return [Obstacle(reason) for reason in (*reasons, evaluation.diagnosis.lacking) if reason]
