"""Everything that the window may use of the core.

The core's files can thus move without touching the window. Only `app/__main__.py`, which must
start quickly, imports a few light modules directly. The command line does not import this module,
since it loads only what each command needs. Programs use the names in `ilsvrc_core`.
"""

from ilsvrc_core.analysis.error_analysis import AMOUNT, EXPLAINS, GAIN, MEANING, NAME, Analysis
from ilsvrc_core.analysis.filter_choices import Choice, ChoiceGroup, filter_choices
from ilsvrc_core.analysis.image_slices import MEASURED
from ilsvrc_core.analysis.insights.change_examples import BROKEN, FIXED
from ilsvrc_core.analysis.insights.insight import MOST_INSIGHTS, Insight, Insights
from ilsvrc_core.analysis.mistakes import group_mistakes
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    COST,
    EVERYTHING,
    GT_CLASS,
    IOU,
    OUTCOME,
    PROBABILITY,
    OutcomeTable,
    Query,
    query,
)
from ilsvrc_core.analysis.profile import SIDE_EDGES, Profile
from ilsvrc_core.analysis.protocol_gap import ProtocolGap
from ilsvrc_core.analysis.result import FAILING, Result
from ilsvrc_core.analysis.score_tables import CLASSES, ID
from ilsvrc_core.analysis.table import EMPTY_TABLE, THRESHOLD_PATTERN, Column, Table, is_gap
from ilsvrc_core.analysis.thresholds import Goal
from ilsvrc_core.analysis.unofficial import unofficial_table, unofficial_title
from ilsvrc_core.benchmarks import task_titles
from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_files import USUAL_FRAME_RATE
from ilsvrc_core.datasets.root import DatasetRoot, DatasetSummary
from ilsvrc_core.demo import CASES, DemoCase, demo_folder, is_in_demo
from ilsvrc_core.drawing.close_up import area_of_interest, crop_around, find_mark, with_region
from ilsvrc_core.drawing.display_list import build_display_list
from ilsvrc_core.drawing.layers.corrections import CorrectionLayer
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.notice import Notice
from ilsvrc_core.drawing.palette import BLANK, SHADE, Tone, rgba
from ilsvrc_core.drawing.scene import IdentityEvent, Mark, Scene, Timeline
from ilsvrc_core.drawing.shapes import (
    DASH,
    DASH_GAP,
    Disc,
    Font,
    IndexedPixels,
    Polyline,
    Raster,
    Rect,
    Rectangle,
    Shape,
    Stroke,
    TextPanel,
)
from ilsvrc_core.drawing.view import MaskView, Transform, View, ViewOptions
from ilsvrc_core.exports.datasets.formats import export_formats
from ilsvrc_core.exports.datasets.plan import DatasetExport, plan_export
from ilsvrc_core.exports.datasets.splits import Splits, splits_to_export
from ilsvrc_core.exports.overview import (
    BOX_LEGEND,
    EXAMPLES_PER_INSIGHT,
    describe_gains,
    describe_interval,
    leading_metrics,
    pick_thumbnails,
    with_files_first,
)
from ilsvrc_core.exports.report import save_report
from ilsvrc_core.exports.selection import save_items_csv, save_items_images
from ilsvrc_core.exports.tables import TABLE_FORMATS
from ilsvrc_core.files.video import write_video
from ilsvrc_core.formats.label_tables.own_gt import NoGroundTruthError
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.metrics.calibration import Reliability
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.metrics.thresholds import OperatingPoint
from ilsvrc_core.predictions.roles import ASK, Role
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, best_of_groups, ratio
from ilsvrc_core.support.decisions import Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError, UnclearColumnsError
from ilsvrc_core.support.naming import brief_name, distinct_names, short_names
from ilsvrc_core.support.output import check_outside, check_target, whole_file, write_text
from ilsvrc_core.support.progress import report, watching
from ilsvrc_core.support.resources import manual_folder, resource
from ilsvrc_core.support.wording import capitalised, counted, format_value, listed, when
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.validation.findings import MODEL_OUTPUT, Finding
from ilsvrc_core.version import __version__
from ilsvrc_core.workflows.browsing import ground_truth_of
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.corrections import Corrected
from ilsvrc_core.workflows.difference import Difference
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.nearby import predictions_near
from ilsvrc_core.workflows.neighbours import Distance, Neighbours
from ilsvrc_core.workflows.open_runs import OpenRun, Runs
from ilsvrc_core.workflows.repair_preview import RepairPreview
from ilsvrc_core.workflows.request import PathRole, Request
from ilsvrc_core.workflows.review import (
    TAGS,
    Found,
    Note,
    Notebook,
    Subject,
    dataset_key,
    describe_correction,
    user_folder,
)
from ilsvrc_core.workflows.reviewing import Edits, Review
from ilsvrc_core.workflows.runs import FailedRun
from ilsvrc_core.workflows.subset import COVERED, Subset
from ilsvrc_core.workflows.suspects import can_have_suspects, suspicion_table
from ilsvrc_core.workflows.tables import own_dataset, stands_for_itself
