"""A corrected copy of a predictions file as it is shown before saving, beside the original."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilsvrc_core.analysis.outcome_table import EVERYTHING
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.formats.output import OutputFormat, RepairOption
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import format_value
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import Repair, plan_repair


@dataclass(frozen=True, eq=False)
class RepairPreview:
    """What a corrected copy would change. The copy is planned on first use, which is slow."""

    evaluation: Evaluation
    output_format: OutputFormat[Any]
    options: Collection[RepairOption] = ()

    @property
    def file_name(self) -> str:
        """The name to suggest for the copy, such as "det-corrected.txt"."""
        stem = self.evaluation.path.name.removesuffix(".gz").rsplit(".", 1)[0]
        is_for_upload = self.evaluation.is_model_output and self.evaluation.dataset.has_server
        ending = "upload" if is_for_upload else "corrected"
        name = self.output_format.stem.format(stem) or f"{stem}-{ending}"
        return name + self.output_format.suffix

    @lazy
    def repair(self) -> Repair:
        """The planned copy, which can be saved."""
        return plan_repair(self.evaluation, self.output_format.name, self.options)

    @lazy
    def results(self) -> list[Result]:
        """The results of the file as written and of the copy, with outcomes at the same IoU."""
        written, copy = self.evaluation.written.result, self.repair.result
        return [written, copy if np.isnan(written.iou) else copy.at_iou(written.iou)]

    @property
    def score_changes(self) -> list[str]:
        """A text such as "mAP: 0.012 → 0.534" for each score that the file and its copy share."""
        before, after = (each.comparable_scores() for each in self.results)
        pairs = ((old, new) for old in before for new in after if old.key == new.key)
        return [
            f"{new.title}: {format_value(old.value, old.pattern)} → "
            f"{format_value(new.value, new.pattern)}"
            for old, new in pairs
        ]

    @lazy
    def lines(self) -> Table:
        """A table of the first lines that change, as written and as corrected."""
        columns = [
            Column("line", "Line", ","),
            Column("written", "As written"),
            Column("corrected", "Corrected"),
        ]
        rows = self.repair.changed_lines()
        return Table("the_first_changed_lines", "The first changed lines", columns, rows)

    @lazy
    def images(self) -> Ints:
        """The indices of the images that the copy covers, with the most improved first."""
        covered = self.repair.result.covered()
        if self.evaluation.metrics:
            before, after = (each.failure_amounts(EVERYTHING) for each in self.results)
            covered = covered[np.argsort((after - before)[covered], kind="stable")]
        return covered[self.evaluation.dataset.image_files.first(covered)]

    def prepared(self) -> "RepairPreview":
        """Compute the slow parts now, so that showing them does not wait, and return self."""
        _ = self.images, self.lines
        return self
