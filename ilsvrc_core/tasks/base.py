"""The base class of tasks. Everything that differs between tasks is one of its methods."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Flag, auto
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from ilsvrc_core.analysis.insights.metric_wording import MetricWording
from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import Part
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.split_names import are_test_names
from ilsvrc_core.diagnosis.convention import Family
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.formats.output import CopyRequest, Draft, OutputFormat
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.tasks.benchmark import Benchmark
from ilsvrc_core.validation.catalogue import FindingKind, add_to_catalogue
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions, Written

if TYPE_CHECKING:
    from ilsvrc_core.analysis.error_analysis import Analysis
    from ilsvrc_core.analysis.protocol_gap import ProtocolGap

Rows = TypeVar("Rows", bound=Columns)
Scored = TypeVar("Scored", bound=Result)


@dataclass(frozen=True)
class Metric:
    """The description of one metric that a task reports, such as mAP or the top-5 error."""

    key: str
    """The metric's key in JSON."""
    title: str
    pattern: str = ".3f"
    """The format specification with which the metric's value is shown."""
    examples: Query | None = None
    """The query for the examples that the metric counts, if it is a simple count."""
    accuracy_title: str = ""
    """For an error rate, the title of 1 minus its value. Other metrics have none."""
    is_minor: bool = False
    """Whether the metric is left out where space is short."""
    stands_in: bool = False
    """Whether the metric serves as the score where the official metric cannot be computed."""

    @property
    def is_error(self) -> bool:
        """Whether the metric is an error rate, of which a lower value is better."""
        return bool(self.accuracy_title)

    @property
    def wording(self) -> MetricWording:
        """The wording of this metric's changes."""
        return MetricWording(self.title, self.pattern, self.is_error)


class Correctable(Flag):
    """Which parts of a task's ground truth a reviewer can correct."""

    NOTHING = 0
    IMAGE_LABELS = auto()
    BOXES = auto()
    """A box can be relabelled, redrawn, added or removed."""


class InferredSplit(NamedTuple):
    """The split that a file's image names, image indices or length point to."""

    is_test: bool
    rules_out_other: bool = True
    """False if the file could be for the other split too."""


class Validated(NamedTuple, Generic[Rows]):
    """The rows that can be scored, with the findings from reading and validating the file."""

    rows: Rows
    findings: Findings


class Task(ABC, Generic[Written, Rows, Scored]):
    """A kind of problem, such as detection, set up for one benchmark.

    It reads `Written` rows, validates them into `Rows`, and scores those as `Scored`. The methods
    come in the order in which the workflows call them.
    """

    parts: Sequence[Part[Any]]
    """The kinds of ground truth that the task loads. A dataset without the first lacks the task."""
    metrics: Sequence[Metric]
    """The metrics that the task reports, with the headline first."""
    finding_kinds: Mapping[str, FindingKind] = MappingProxyType({})
    """The kinds of finding that only this task has, by code."""
    conventions: Mapping[str, Family] = MappingProxyType({})
    """The conventions that a user may state with `--assume`, by code."""
    correctable = Correctable.NOTHING
    protocol_names: Sequence[str] = ()
    """The protocols among which the user may choose. With any, the IoU can be chosen too."""
    max_detections: int | None = None
    """The user's own limit on detections, if one was given."""
    unofficial_rules = ""
    """How the chosen rules differ from the official ones, such as "the COCO protocol"."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.name, self.title, self.kind = benchmark.name, benchmark.title, benchmark.kind
        self.protocol_name, self.won_by_classes = benchmark.protocol, benchmark.won_by_classes
        self.official_protocol = benchmark.protocol
        add_to_catalogue(self.finding_kinds)

    # Choosing

    def with_protocol(self, name: str | None, max_detections: int | None) -> Self:
        """Return the task set to score by another protocol or limit, or raise InspectorError."""
        if name not in (None, self.protocol_name) or max_detections is not None:
            raise InspectorError(
                f"These predictions are read as {self.title.lower()}, which has fixed scoring "
                "rules. A protocol or a limit on detections applies only to object detection."
            )
        return self

    def wins_tie(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
        """Return whether to choose this task if several fit and the ground truth favours none."""
        return False

    def likeliest_first(
        self, predictions: PredictionColumns, splits: Sequence[Dataset]
    ) -> list[Dataset]:
        """Sort the splits by how well the predictions' names fit them, if that can be told."""
        return list(splits)

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot, val: Dataset
    ) -> InferredSplit:
        """Tell whether the predictions are for `val` or the test split, by their image names."""
        test = dataset_root.without_gt(self.kind)
        return InferredSplit(are_test_names(predictions.leading_names(), val, test))

    def might_be_test(
        self, written: Written, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        """Tell whether rows that disagree with the ground truth of `val` are meant for `test`."""
        return SplitHint.NO

    # Checking

    @abstractmethod
    def read(self, predictions: PredictionColumns, dataset: Dataset) -> ParsedPredictions[Written]:
        """Turn columns into this task's rows, and report the rows that cannot be read."""

    @abstractmethod
    def validate(self, written: Written, dataset: Dataset, findings: Findings) -> Rows:
        """Return the rows that can be scored, with ids looked up. Add faults to `findings`."""

    def validated(
        self, parsed: ParsedPredictions[Written], dataset: Dataset, rows: Written | None = None
    ) -> Validated[Rows]:
        """Validate the rows of a parsed file, or else `rows`: a converted copy of the file's."""
        findings = parsed.findings.copy()
        written = parsed.written if rows is None else rows
        valid: Any = self.validate(written, dataset, findings)
        if files := parsed.origin.files:
            # Rows that were joined from many files get back their own files' line numbers.
            valid = replace(valid, line=files.line[valid.line - 1])
        return Validated(valid, findings)

    def infer_conventions(self, written: Written, dataset: Dataset) -> Evidence:
        """Find how the rows differ from the official format, such as by giving x y w h."""
        return Evidence(unverified=("the conventions",))

    @abstractmethod
    def locate(self, finding: Finding, written: Written, dataset: Dataset) -> Finding:
        """Add the lines or files, and the images, of every row in `written` to the finding."""

    # Scoring

    def metrics_of(self, result: Scored) -> Sequence[Metric]:
        """Return the task's metrics, with the one that headlines this result first."""
        return self.metrics

    def overview(self, result: Scored) -> list[tuple[Metric, float]]:
        """Return the metrics to show at a glance, or [] if the task's own serve for that."""
        return []

    @abstractmethod
    def score(self, rows: Rows, dataset: Dataset) -> Scored:
        """Score validated rows. Without ground truth the result can only be drawn."""

    def check_columns(self, predictions: PredictionColumns, result: Scored) -> list[Finding]:
        """Check the inferred roles of a table's columns by its score. May raise InspectorError."""
        return []

    def limited(self, rows: Rows, kept: Flags) -> Rows:
        """Return the validated rows of the images that `kept`, of shape (images,), flags."""
        return rows.where(kept[rows.image])

    @abstractmethod
    def analyse(self, result: Scored) -> "Analysis":
        """Give each failure of a result its error type, and the gain from fixing each type."""

    def unofficial_metrics(self, result: Scored) -> list[UnofficialMetric]:
        """Compute the other metrics that papers quote, for `score --extra`."""
        return []

    def protocol_gap(self, result: Scored, against: str | None) -> "ProtocolGap":
        """Explain the gap to another protocol's score. Only a task with `protocol_names` can."""
        raise InspectorError(
            f"These predictions are read as {self.title.lower()}, which has one set of scoring "
            "rules. Protocols can be compared only for object detection."
        )

    # Writing

    @abstractmethod
    def output_formats(self, written: Written, dataset: Dataset) -> list[OutputFormat[Rows]]:
        """List the formats in which the predictions can be saved, with the default first."""

    def clipped(self, rows: Rows, dataset: Dataset) -> Rows:
        """Return validated rows with any boxes clipped to their images."""
        return rows

    def draft(self, rows: Rows, dataset: Dataset, request: CopyRequest[Rows]) -> Draft[Rows]:
        """Plan the rows of a corrected copy. By default they are the validated rows, unchanged."""
        return Draft(rows, rows)


AnyTask = Task[Any, Any, Any]
"""A task as shared code sees it: rows and results only pass from one of its methods to the next."""
