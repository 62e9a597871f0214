"""Writing a corrected copy of a submission."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.checks.catalogue import Effect
from ilsvrc_core.checks.conventions import convert_all, lacking_for
from ilsvrc_core.checks.findings import Finding
from ilsvrc_core.checks.writing import OutputForm, with_placeholders, without_unknown_guesses
from ilsvrc_core.columns import Guesses
from ilsvrc_core.errors import InspectorError
from ilsvrc_core.evaluation import Evaluation, evaluate
from ilsvrc_core.lazy import lazy
from ilsvrc_core.output import check_target, whole_file
from ilsvrc_core.results.base import Result
from ilsvrc_core.wording import counted, listed

_PREVIEW_ROWS = 200


class RepairRefusedError(InspectorError):
    """No correct copy can be written, or not without leave."""


@dataclass(frozen=True, eq=False)
class Repair:
    evaluation: Evaluation
    form: OutputForm
    rows: Any
    changes: list[str]
    bad_rows: list[Finding]
    """What the copy would leave out."""
    unanswered: int
    """Images that `fill_missing` would give a placeholder."""
    obstacle: str

    @lazy
    def result(self) -> Result:
        return self.evaluation.rules.score(self.rows, self.evaluation.dataset)

    def changed_lines(self) -> list[tuple[int, str, str]]:
        """The first lines that differ: the number, the text before and the text after."""
        reader, dataset = self.evaluation.reading.lines, self.evaluation.dataset
        if reader is None or self.form.lines is None:
            return []
        shown = self.rows.take(
            np.argsort(self.rows.line[: 100 * _PREVIEW_ROWS], kind="stable")[:_PREVIEW_ROWS]
        )
        after = dict(
            zip(shown.line.tolist(), self.form.lines(shown, dataset).to_pylist(), strict=True)
        )
        gone = [int(line) for finding in self.bad_rows for line in finding.lines[:20]]
        before = reader.read({*after, *gone} - {0})
        return [
            (line, before.get(line, ""), after.get(line, "(dropped)"))
            for line in sorted({*after, *gone} - {0})
            if before.get(line, "").strip() != after.get(line)
        ]

    def save(self, path: Path, *, force: bool = False) -> Evaluation:
        """Write the copy, and validate it."""
        source = self.evaluation
        if self.obstacle:
            raise RepairRefusedError(self.obstacle)
        inputs = [source.path, *source.devkit.inputs, *filter(None, [source.like])]
        check_target(path, force=force, inputs=inputs)
        with whole_file(path) as draft:
            self.form.write(self.rows, source.dataset, draft)
        task = "vid" if self.form.name.startswith("vid") else source.task
        return evaluate(source.devkit, path, task=task, split=source.split)


def output_forms(evaluation: Evaluation) -> list[OutputForm]:
    return evaluation.rules.forms(evaluation.reading.written, evaluation.dataset)


def plan_repair(
    evaluation: Evaluation,
    form_name: str | None = None,
    *,
    drop_bad_rows: bool = False,
    fill_missing: bool = False,
) -> Repair:
    dataset, written, forms = (
        evaluation.dataset,
        evaluation.reading.written,
        output_forms(evaluation),
    )
    form = next((each for each in forms if form_name in (None, each.name)), None)
    if form is None:
        raise InspectorError(
            f"This file can be written as {listed([each.name for each in forms], 'or')}, not "
            f"{form_name}."
        )
    findings = list(evaluation.reading.findings)
    rows = evaluation.rules.validate(
        convert_all(written, evaluation.conventions, dataset), dataset, findings
    )
    bad_rows = [each for each in findings if each.effect is Effect.SKIPS]
    changes = [f"Converted: {each.statement}" for each in evaluation.conventions]
    changes += [f"Mended: {each.title}." for each in findings if each.effect is Effect.FORM]
    changes += [f"Dropped: {each.message}" for each in bad_rows]

    obstacles = [
        each.message
        for each in evaluation.findings
        if each.code in ("wrong-task", "wrong-split", "lines-shifted")
    ]
    obstacles.append(lacking_for(written, evaluation.conventions, dataset))
    if not dataset.has_official_ids and not evaluation.conventions:
        obstacles += [each.message for each in findings if each.code == "class-numbers"]
    if bad_rows and not drop_bad_rows:
        obstacles.append(
            f"{' '.join(each.message for each in bad_rows)} Mend them, or use --drop-bad-rows."
        )

    unanswered = 0
    if isinstance(rows, Guesses):
        rows = without_unknown_guesses(rows)
        if form.in_list_order:
            rows = rows.where(rows.count > 0)
        missing = np.setdiff1d(np.arange(len(dataset.images)), rows.image)
        unanswered = len(missing)
        if not fill_missing:
            # In list order, a gap would put every later line out of step.
            reach = rows.answers if rows.in_order else rows.image.max(initial=0)
            missing = missing[(missing < reach) & form.in_list_order]
            if len(missing) and not rows.in_order:
                obstacles.append(
                    f"{counted(len(missing), 'image')} in the midst of the list would have no "
                    "line. Answer them, or use --fill-missing."
                )
        if len(missing):
            changes.append(f"Filled: {counted(len(missing), 'image')} got a placeholder guess.")
            rows = with_placeholders(rows, missing, dataset)
        if form.in_list_order:
            rows = rows.take(np.argsort(rows.image, kind="stable"))
    if not len(rows):
        obstacles.append("No row can be read, so there is nothing to write.")
    changes.append(f"Written in {form.title}.")
    return Repair(
        evaluation, form, rows, changes, bad_rows, unanswered, next(filter(None, obstacles), "")
    )
