"""The Check page, which shows whether the predictions are valid and ready to upload."""

from dataclasses import replace

import numpy as np
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from app import theme
from app.context import Context
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.pages.repair import RepairDialog
from app.widgets.assumptions import Candidates
from app.widgets.basics import (
    button,
    column,
    configured,
    holding,
    label,
    row,
    say,
    scrolling,
    set_state,
    split,
)
from app.widgets.decisions import Decisions
from app.widgets.finding_lines import FindingLines
from app.widgets.profile_charts import ProfileCharts
from app.widgets.table_view import export_tool
from app.wording import with_control_names
from ilsvrc_core.api import MODEL_OUTPUT, NONE, Column, Table

_MOST_FINDINGS_IN_VIEW = 6.5


class CheckPage(Page):
    """Shows the verdict, the list of findings, and the file's lines for the selected finding."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._finding_lane = self.workspace.jobs.lane()
        self._can_write = False
        self.verdict, self.shortfall = label("", "pill"), label("", "quiet", wrap=True)
        self.facts = label("", "quiet", wrap=True)
        self.like = button("Check with a validation file…", self._ask_like)
        self.repair = button("Corrected copy…", self._preview)
        self.decisions = Decisions(self.workspace)
        self.candidates = Candidates(self.workspace)
        self.export = export_tool(context.files, self._table)
        self.findings = configured(QListWidget(), accessibleName="Findings")
        self.title, self.code = label("", "title"), label("", "quiet")
        self.message, self.remedy = label(wrap=True), label("", "quiet", wrap=True)
        self.preview = button("Corrected copy…", self._preview, "primary")
        self.upload = button("Write the upload file…", self._write_upload_file, "primary")
        self.to_image = button("Show the image", self._show_image)
        self.lines = FindingLines(self.workspace.jobs.lane())
        self.dialog = RepairDialog(self, context)

        summary = holding(
            column(
                row(self.verdict, None, self.export),
                self.shortfall,
                row(self.repair, self.like, None, spacing=8),
                margin=14,
            ),
            "card",
        )
        heading = label("How this was read", "heading")
        reading = holding(column(heading, self.decisions, self.facts, margin=14), "card")
        left = scrolling(column(summary, self.findings, reading, None))
        detail = column(
            row(self.title, self.code, None),
            self.message,
            self.remedy,
            self.candidates,
            row(self.upload, self.preview, self.to_image, None),
            margin=14,
        )
        self.profile = ProfileCharts(self.workspace)
        right = column(holding(detail, "card"), (self.lines, 100), (self.profile, 200), None)
        self.setLayout(
            column(
                split("check", (left, 500), (right, 750), growing=1),
                margin=MARGIN,
            )
        )
        self.first_focus = self.findings
        self.findings.currentRowChanged.connect(self._show_finding)
        self.lines.doubleClicked.connect(self._show_image)
        self.lines.entered_cell.connect(self._show_image)
        self.lines.selectionModel().currentRowChanged.connect(
            lambda: self.to_image.setEnabled(self.lines.current_image != NONE)
        )

    def forget(self) -> None:
        self._finding_lane.cancel()
        self.dialog.reject()
        self.findings.clear()
        self.lines.show_finding(None)

    def refresh(self) -> None:
        if (run := self.workspace.run) is None:
            return
        evaluation, shortfall = run.evaluation, ""
        self.verdict.setText(evaluation.summary.verdict)
        set_state(self.verdict, evaluation.summary.verdict_state)
        if run.advice and run.advice.shortfall:
            outcome = (
                "A corrected copy would still not be ready"
                if run.advice.can_write
                else "No corrected copy can be written"
            )
            shortfall = f"{outcome}. {run.advice.shortfall}"
        say(self.shortfall, with_control_names(shortfall))
        say(
            self.facts,
            with_control_names("\n".join([*evaluation.summary.measurements, *run.notes])),
        )
        self.decisions.show_all(run)
        self.like.setVisible(not evaluation.dataset.has_public_gt)
        self._can_write = run.can_write_copy
        self.export.setVisible(bool(evaluation.findings))
        self.findings.setVisible(bool(evaluation.findings))
        self.repair.setText("Convert…" if evaluation.ready else "Corrected copy…")
        for finding in evaluation.findings_for_people:
            item = QListWidgetItem(
                theme.icon(finding.severity),
                f"{finding.title}\n{finding.severity.capitalize()} · {finding.count:,}",
            )
            self.findings.addItem(item)
        # The list is as high as its items, so that the decisions below it stay in view.
        shown = min(self.findings.count(), _MOST_FINDINGS_IN_VIEW)
        height = shown * self.findings.sizeHintForRow(0) + 2 * self.findings.frameWidth()
        self.findings.setFixedHeight(int(height))
        self.findings.setCurrentRow(0)
        self._show_finding(0)

    def _table(self) -> Table:
        evaluation = self.workspace.evaluation
        columns = [
            Column("severity", "Severity"),
            Column("code", "Code"),
            Column("count", "Count", ","),
            Column("cause", "Message"),
            Column("where", "Where"),
            Column("remedy", "Remedy"),
        ]
        rows = [
            [each.severity, each.code, each.count, each.message, each.places(), each.remedy]
            for each in (evaluation.findings if evaluation else ())
        ]
        return Table("findings", "Findings", columns, rows)

    def _show_finding(self, index: int) -> None:
        evaluation = self.workspace.evaluation
        finding = (
            evaluation.findings_for_people[index]
            if evaluation and 0 <= index < len(evaluation.findings_for_people)
            else None
        )
        self.title.setText(finding.title if finding else "Nothing to report")
        self.code.setText(finding.code if finding else "")
        self.message.setText(
            with_control_names(finding.message)
            if finding
            else "The checks found no problems in these predictions."
        )
        say(self.remedy, f"Remedy: {with_control_names(finding.remedy)}" if finding else "")
        self.candidates.show_all(finding)
        is_fixable = finding is not None and finding.effect.is_fixable
        can_write = is_fixable and self._can_write
        is_output = finding is not None and finding.code == MODEL_OUTPUT
        self.upload.setVisible(can_write and is_output)
        self.preview.setVisible(can_write and not is_output)
        # One button for the copy is enough.
        self.repair.setVisible(self._can_write and (is_output or not can_write))
        self.to_image.setVisible(finding is not None and len(finding.images) > 0)
        self.lines.show_finding((evaluation, finding) if evaluation and finding else None)
        has_lines = self.lines.model().rowCount() > 0
        self.lines.setVisible(has_lines)
        # The charts are all that can be checked of a test file, and may explain a finding.
        is_unscored = evaluation is not None and not evaluation.metrics
        self.profile.setVisible(is_unscored or (finding is not None and not has_lines))

    def _show_image(self) -> None:
        evaluation = self.workspace.evaluation
        image = self.lines.current_image
        line = self.lines.current_line
        if evaluation is None or image == NONE:
            return
        outcome_table = evaluation.result.outcome_table

        def find_object() -> int:
            items = np.flatnonzero(outcome_table.line == (line or NONE))
            return int(outcome_table.mark_id[items[0]]) if len(items) else NONE

        self._finding_lane.submit(
            find_object,
            lambda mark_id: self.navigator.go(Place(PageName.INSPECT, None, image, mark_id)),
        )

    def _preview(self) -> None:
        if run := self.workspace.run:
            self.dialog.preview(run)

    def _write_upload_file(self) -> None:
        """Save the submission, with a preview only if the user has an option to choose.

        One such option is whether to fill in missing images.
        """
        if (run := self.workspace.run) is None:
            return
        if run.advice is None or run.advice.options:
            self._preview()
        else:
            self.dialog.save_without_preview(run)

    def _ask_like(self) -> None:
        if paths := self.context.files.ask_files(
            "Choose validation predictions that were written by the same code"
        ):
            self.workspace.open(replace(self.workspace.request, like=paths[0]))
