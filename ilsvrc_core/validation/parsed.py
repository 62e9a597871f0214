"""Predictions that a task has read from their file, before they are validated."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ilsvrc_core.predictions.columns import Origin
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.decisions import Decision
from ilsvrc_core.validation.findings import Findings

Written = TypeVar("Written", bound=Columns)


@dataclass(frozen=True, eq=False)
class ParsedPredictions(Generic[Written]):
    """The readable rows of a file of predictions, with the findings from reading it."""

    written: Written
    """The rows as the file gives them, with its own image and class ids."""
    findings: Findings
    origin: Origin
    fields: list[int] = field(default_factory=list)
    """For each column that a finding can point at, its field in a line of the file, from 0."""
    notes: list[str] = field(default_factory=list)
    lacks_names: bool = False
    """True if an array with fewer rows than images had no names, and was taken in list order."""
    decisions: list[Decision] = field(default_factory=list)
    """How the file was read before its diagnosis. Of two on one topic, the later one holds."""
    has_column_roles: bool = False
    """Whether the file is a classifier's table, each of whose columns can be given a role."""
    applied_codes: tuple[str, ...] = ()
    """The `--assume` codes that the reader applies itself, so that they are not conventions."""
    is_masked: bool = False
    """Whether the scores of ImageNet's other classes were dropped before the rest were ranked."""
    has_unmasked_labels: bool = False
    """Whether some predicted labels are ImageNet classes that the dataset does not have."""
