"""An evaluation in a few lines, for Python's prompt and for Jupyter."""

from html import escape
from typing import TYPE_CHECKING

from ilsvrc_core.support.wording import format_value, when

if TYPE_CHECKING:
    from ilsvrc_core.workflows.evaluation import Evaluation


def _parts(evaluation: "Evaluation") -> tuple[str, list[tuple[str, str]], list[str]]:
    """A heading, each figure's title and value, and the sentences below them."""
    task, caveat = evaluation.task_definition.title.lower(), evaluation.caveat
    heading = f"{evaluation.verdict} ({evaluation.origin.name}: {task}, {evaluation.split} split)"
    metric_values = [
        (metric.title, format_value(value, metric.pattern) + when(caveat, f" ({caveat})"))
        for metric, value in evaluation.metric_values
    ]
    counts = evaluation.result.in_counts()
    sentences = [
        when(counts, f"{counts}."),
        evaluation.conversion_note,
        *(f"{e.severity} [{e.code}]: {e.message}" for e in evaluation.findings_for_people),
        *evaluation.notes,
    ]
    return heading, metric_values, list(filter(None, sentences))


def as_text(evaluation: "Evaluation") -> str:
    """The verdict, the figures, the findings and the notes, one a line."""
    heading, metric_values, sentences = _parts(evaluation)
    width = max((len(title) for title, _ in metric_values), default=0)
    rows = [f"  {title:<{width}}  {value}" for title, value in metric_values]
    return "\n".join([heading, *rows, *sentences])


def as_html(evaluation: "Evaluation") -> str:
    """The same, with the figures in a table."""
    heading, metric_values, sentences = _parts(evaluation)
    rows = "".join(f"<tr><th>{escape(t)}</th><td>{escape(v)}</td></tr>" for t, v in metric_values)
    items = "".join(f"<li>{escape(each)}</li>" for each in sentences)
    return f"<p><b>{escape(heading)}</b></p><table>{rows}</table><ul>{items}</ul>"
