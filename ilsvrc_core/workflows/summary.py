"""An evaluation in words, for the terminal, the window, the report and Python's prompt."""

from html import escape

from ilsvrc_core.datasets.parts import GroundTruthFault
from ilsvrc_core.support.decisions import Basis, Decision
from ilsvrc_core.support.wording import counted, format_value, listed, uncapitalised, when
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.workflows.assessment import Assessment
from ilsvrc_core.workflows.interpretation import interpretation_of

_INCOMPLETE = ("low-coverage", "some-placeholders")


class Summary:
    """Puts the results for one file of predictions into words."""

    def __init__(self, results: Assessment) -> None:
        self._results = results

    @property
    def verdict(self) -> str:
        """A few words on whether the file can be uploaded, such as "Ready, with warnings"."""
        results, has_server = self._results, self._results.dataset.has_server
        if results.ready and any(each.code == "chance-score" for each in results.findings):
            return "Ready, but scores at chance"
        if results.ready:
            plain = "Ready to upload" if has_server else "Ready"
            return "Ready, with warnings" if results.findings else plain
        if results.is_valid_model_output and has_server:
            return "Do not upload: model output"
        errors = sum(each.severity == "error" for each in results.findings_for_people)
        return f"{'Do not upload' if has_server else 'Not ready'}: {counted(errors, 'error')}"

    @property
    def verdict_state(self) -> str:
        """The verdict's colour in style sheets: "error", "warning" or "ready"."""
        results = self._results
        return "error" if not results.ready else "warning" if results.findings else "ready"

    @property
    def badge(self) -> tuple[str, str]:
        """The verdict and its state, for a place that is not about uploading.

        Someone who analyses logits needs no red warning that they are not a submission.
        """
        if self._results.is_valid_model_output and not self._results.ready:
            return "Model output", "neutral"
        return self.verdict, self.verdict_state

    @property
    def headline_metric(self) -> str:
        """The main metric and its value, such as "mAP 0.590". Always show `caveat` with it."""
        if not (values := self._results.metric_values):
            return "No score"
        metric, value = values[0]
        return f"{metric.title} {format_value(value, metric.pattern)}"

    @property
    def caveat(self) -> str:
        """A few words on why the metrics are not the official ones, or "" if they are."""
        results = self._results
        if not results.metric_values:
            return ""
        other_rules = "not official" if results.dataset.has_server else "other rules"
        caveats = (
            when(results.task_definition.unofficial_rules, other_rules),
            self.caveat_under_any_rules,
        )
        return ", ".join(filter(None, caveats))

    @property
    def caveat_under_any_rules(self) -> str:
        """The part of `caveat` that is about the predictions and the images, not the protocol."""
        results = self._results
        caveats = (
            when(results.converted, "converted"),
            f"on {results.only.size}" if results.only else "",
            "provisional" if results.provisional else when(results.result.missing_gt, "partial"),
        )
        return ", ".join(filter(None, caveats))

    @property
    def headline(self) -> str:
        """The main metric and its value, with any caveat in brackets."""
        return self.headline_metric + when(self.caveat, f" ({self.caveat})")

    @property
    def conversion_note(self) -> str:
        """Sentences on the conventions that were undone before scoring, or "" without any."""
        results = self._results
        if results.conversion is None:
            return ""
        lead = (
            "The scores are of converted predictions." if results.converted else "Shown as written."
        )
        return " ".join([lead, *(each.statement for each in results.conventions)])

    @property
    def rules_note(self) -> str:
        """A sentence on how the chosen protocol differs from the official one, or "" if not."""
        rules = self._results.task_definition.unofficial_rules
        score = "official" if self._results.dataset.has_server else "dataset's own"
        return when(rules, f"This is not the {score} score, since it uses {rules}.")

    @property
    def notes(self) -> list[str]:
        """Sentences on what affects the score without being a fault of the predictions."""
        results = self._results
        of_gt = results.dataset.notes_on(*results.task_definition.parts)
        return [
            *when(results.result.missing_gt, [results.result.missing_gt]),
            *(self._notes_on_scope() if results.metrics else ()),
            *results.result.notes(),
            *(each for each in of_gt if not isinstance(each, GroundTruthFault)),
            *results.parsed.notes,
            *results.attributes.notes,
        ]

    def _notes_on_scope(self) -> list[str]:
        results, notes = self._results, when(self.rules_note, [self.rules_note])
        if results.only:
            notes.append(f"Only {results.only.size} are scored, so this is not an official score.")
        if results.dataset.is_subset:
            share = results.dataset.share_of_full_set
            notes.append(f"This is not the full validation set: it has {share}.")
        unscored = [each["name"] for each in results.classes if each["score"] is None]
        if unscored and not results.provisional and not results.only:
            classes = counted(len(unscored), "class has", "classes have")
            notes.append(
                f"{classes} no ground truth here, and so no score: {listed(unscored, most=4)}."
            )
        return notes

    @property
    def assurance(self) -> tuple[list[str], list[str]]:
        """The phrases of `verified` and `unverified` in JSON."""
        results, evidence = self._results, self._results.diagnosis.evidence
        is_whole = all(finding.code not in _INCOMPLETE for finding in results.findings)
        checked = "the format, ranges and completeness" if is_whole else "the format and ranges"
        verified = when(results.ready, [checked])
        # The evidence is about the converted rows, and so verifies nothing of the file itself.
        if results.conventions or any(each.effect is Effect.BLOCKS for each in results.findings):
            return verified, list(evidence.unverified)
        if results.like and not evidence.ambiguities:
            return [*verified, f"the conventions, if it was written like {results.like.name}"], []
        return [*verified, *evidence.verified], list(evidence.unverified)

    @property
    def open_decisions(self) -> list[Decision]:
        """The decisions that were inferred or assumed, which the user may want to check."""
        decisions = interpretation_of(self._results)
        return [each for each in decisions if each.basis in (Basis.EVIDENCE, Basis.ASSUMED)]

    @property
    def measurements(self) -> list[str]:
        """A sentence on what the diagnosis measured, and one on what it could not check."""
        results, evidence = self._results, self._results.diagnosis.evidence
        # The evidence is about the converted rows, which may not be those that are shown.
        measured = when(results.converted or not results.conventions, evidence.verified)
        facts = ("Measured", measured), ("Could not be checked", self.assurance[1])
        return [f"{lead}: {'; '.join(phrases)}." for lead, phrases in facts if phrases]

    def as_text(self) -> str:
        """Return the verdict, the metrics, the findings and the notes, one on each line."""
        heading, values, sentences = self._parts()
        width = max((len(title) for title, _ in values), default=0)
        rows = [f"  {title:<{width}}  {value}" for title, value in values]
        return "\n".join([heading, *rows, *sentences])

    def as_html(self) -> str:
        """Return the verdict, a table of the metrics, and the findings and notes as HTML."""
        heading, values, sentences = self._parts()
        rows = "".join(f"<tr><th>{escape(t)}</th><td>{escape(v)}</td></tr>" for t, v in values)
        items = "".join(f"<li>{escape(each)}</li>" for each in sentences)
        return f"<p><b>{escape(heading)}</b></p><table>{rows}</table><ul>{items}</ul>"

    def _parts(self) -> tuple[str, list[tuple[str, str]], list[str]]:
        """Return a heading, each metric's title and value, and the findings and notes."""
        results, caveat = self._results, when(self.caveat, f" ({self.caveat})")
        task = uncapitalised(results.task_definition.title)
        heading = f"{self.verdict} ({results.origin.name}: {task}, {results.split} split)"
        values = [(e.title, format_value(v, e.pattern) + caveat) for e, v in results.metric_values]
        counts = results.result.in_counts()
        read = "; ".join(f"{e.what}: {e.choice} ({e.basis})" for e in self.open_decisions)
        sentences = [
            when(counts, f"{counts}."),
            self.conversion_note,
            *(f"{e.severity} [{e.code}]: {e.message}" for e in results.findings_for_people),
            when(read, f"How this was read: {read}."),
            *self.notes,
        ]
        return heading, values, list(filter(None, sentences))
