"""What a task consists of. Everything that differs between tasks is one of its methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, IntEnum, auto
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset, Split
from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.parts import Part
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.split_names import split_of_names
from ilsvrc_core.diagnosis.convention import Family
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.formats.output import CopyRequest, Draft, OutputForm
from ilsvrc_core.predictions.columns import Origin, PredictionColumns
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.validation.catalogue import CATALOGUE, FindingKind
from ilsvrc_core.validation.findings import Finding, Findings

Rows = TypeVar("Rows", bound=Columns)
Scored = TypeVar("Scored", bound=Result)


@dataclass(frozen=True)
class Metric:
    """One of a task's official figures."""

    key: str
    """As in JSON."""
    title: str
    pattern: str = ".3f"
    """A format specification."""
    examples: Query | None = None
    """What it counts."""
    is_error: bool = False
    """Lower is better."""
    is_minor: bool = False
    """One of many, which gives way where space is short."""
    stands_in: bool = False
    """It is the task's score where the official figure cannot be had."""


class Fit(IntEnum):
    """How well a submission's columns suit a task. Among the best, the truth decides."""

    IMPOSSIBLE = 0
    """The task cannot even read it."""
    UNLIKELY = 1
    ON_REQUEST = 2
    """It is another task's, but may be scored as this one on purpose."""
    POSSIBLE = 3
    LIKELY = 4


class Correctable(Flag):
    """What reviewers can correct of a task's truth, so that it is scored again."""

    NOTHING = 0
    IMAGE_LABELS = auto()
    BOXES = auto()
    """Their classes and corners, and whether they are there at all."""


class InferredSplit(NamedTuple):
    """The split that a submission's names, indices or length point to."""

    split: Split
    rules_out_other: bool = True


@dataclass(frozen=True, eq=False)
class ParsedPredictions(Generic[Rows]):
    """A submission as one task reads it."""

    written: Rows
    """The readable rows, with the source's own indices and ids."""
    findings: Findings
    origin: Origin
    fields: list[int] = field(default_factory=list)
    """The field of a line that each column of a finding stands for."""
    notes: list[str] = field(default_factory=list)
    lacks_names: bool = False
    """An array of fewer rows than images was taken in list order, for want of their names."""


class Validated(NamedTuple, Generic[Rows]):
    """The rows that can be scored, and what reading and validating them has found."""

    rows: Rows
    findings: Findings


class Task(ABC, Generic[Rows, Scored]):
    """A challenge's task, whose submissions have `Rows` and score as `Scored`.

    The methods come in the order in which the workflows call them.
    """

    name: str
    """As `--task` takes it."""
    title: str
    kind: Kind
    parts: Sequence[Part[Any]]
    """What it loads of a data set. The first is the truth without which a kit lacks this task."""
    metrics: Sequence[Metric]
    """The official figure comes first."""
    finding_kinds: Mapping[str, FindingKind] = MappingProxyType({})
    """By code, those that the catalogue lacks."""
    conventions: Mapping[str, Family] = MappingProxyType({})
    """What a user may assume of a submission, by code."""
    own_content: tuple[type, ...] = ()
    """The types that its `open_own` puts into a submission."""
    correctable = Correctable.NOTHING
    won_by_classes = False
    """The challenge ranks entries by the classes that they win, not by the mean."""

    def __init__(self) -> None:
        CATALOGUE.update(self.finding_kinds)

    # Choosing

    def open_own(self, source: AnyPredictions) -> PredictionColumns | None:
        """A path or an object as a submission, if it has a format that only this task has.

        What does not fit into columns goes into `PredictionColumns.own_content`.
        """
        return None

    def arrange(
        self,
        table: RawTable,
        dataset_root: DatasetRoot,
        stated: Mapping[int, Role],
        names: Sequence[str],
        fits_best: Callable[[], bool],
    ) -> PredictionColumns | None:
        """A table as this task's submission, if the task tells columns apart by their content.

        `stated` has the user's roles by position, and `names` any images that are given apart.
        `fits_best` says whether the table, read by its header alone, suits no other task as well.
        """
        return None

    @abstractmethod
    def fit(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
        """Judge by the bulk of the rows: one stray row must not change the answer."""

    def wins_tie(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
        """Whether to choose this task where others fit as well, and the truth bears out none."""
        return False

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot
    ) -> InferredSplit:
        """For a kit that has a validation split of this kind. By default, names tell it."""
        return InferredSplit(split_of_names(predictions.leading_names(), self.kind, dataset_root))

    def might_be_test(
        self, written: Rows, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        """Whether rows that the validation truth does not bear out are meant for the test split."""
        return SplitHint.NO

    # Checking

    @abstractmethod
    def read(self, predictions: PredictionColumns, dataset: Dataset) -> ParsedPredictions[Rows]:
        """Turn columns into written rows, and report those that cannot be read."""

    @abstractmethod
    def validate(self, written: Rows, dataset: Dataset, findings: Findings) -> Rows:
        """The rows that can be scored, with positions for ids. Faults are added to `findings`."""

    def validated(
        self, parsed: ParsedPredictions[Rows], dataset: Dataset, rows: Rows | None = None
    ) -> Validated[Rows]:
        """Validate a reading's written rows, or else `rows`, which are a conversion of them."""
        findings = parsed.findings.copy()
        written = parsed.written if rows is None else rows
        return Validated(self.validate(written, dataset, findings), findings)

    def infer_conventions(self, written: Rows, dataset: Dataset) -> Evidence:
        """Which conventions the rows follow, by the truth or by their own signs."""
        return Evidence(unverified=("the conventions",))

    @abstractmethod
    def locate(self, finding: Finding, written: Rows, dataset: Dataset) -> Finding:
        """A finding about all of these rows, with their lines or files and their images."""

    # Scoring

    def metrics_of(self, result: Scored) -> Sequence[Metric]:
        """Its metrics, with the one first that headlines this result."""
        return self.metrics

    @abstractmethod
    def score(self, rows: Rows, dataset: Dataset) -> Scored:
        """The result of validated rows. Without truth it has no metrics, but can be drawn."""

    def check_columns(self, predictions: PredictionColumns, result: Scored) -> list[Finding]:
        """What the result shows about the roles that `arrange` gave. May raise InspectorError."""
        return []

    def limited(self, rows: Rows, kept: Flags) -> Rows:
        """The validated rows of the images that `kept` flags."""
        return rows.where(kept[rows.image])

    @abstractmethod
    def analyse(self, result: Scored) -> Analysis:
        """The causes of a result's failures."""

    def unofficial_metrics(self, result: Scored) -> list[UnofficialMetric]:
        """The other figures that papers quote."""
        return []

    # Writing

    @abstractmethod
    def output_forms(self, written: Rows, dataset: Dataset) -> list[OutputForm[Rows]]:
        """What these rows can be saved as. The first is the default."""

    def clipped(self, rows: Rows, dataset: Dataset) -> Rows:
        """Validated rows with their boxes within their images. A task that has boxes gives this."""
        return rows

    def draft(self, rows: Rows, dataset: Dataset, request: CopyRequest[Rows]) -> Draft[Rows]:
        """What a copy of validated rows holds. By default, those rows as they are."""
        return Draft(rows, rows)


AnyTask = Task[Any, Any]
"""A task as shared code sees it: rows and results only pass from one of its methods to the next."""
