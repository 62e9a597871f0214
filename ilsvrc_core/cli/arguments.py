"""The command line's argument parser. It imports nothing heavy, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.version import __version__

SHARED_OPTIONS = (
    "task",
    "split",
    "truth",
    "protocol",
    "iou",
    "max_detections",
    "assume",
    "as_written",
    "names",
    "scores",
    "only",
    "slices",
)
"""The options that are passed to `evaluate` as keywords, the same for every predictions file."""
_TABLE_FORMATS = ("csv", "markdown", "latex")


class _TaskNames:
    """The choices of --task. The tasks are loaded only to check the option or to show its help."""

    def __iter__(self) -> Iterator[str]:
        from ilsvrc_core.benchmarks import task_titles

        return iter(task_titles())


class _ProtocolNames:
    """The names in the help of --protocol. The protocols are loaded only to show that help."""

    def __str__(self) -> str:
        from ilsvrc_core.metrics.protocols import PROTOCOLS

        return ", ".join(PROTOCOLS)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _share(text: str) -> float:
    """Parse a fraction above 0 and at most 1, written as 0.9, 90 or 90%."""
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if 0 < (share := number / 100 if number > 1 or text.endswith("%") else number) <= 1:
            return share
    raise ArgumentTypeError(f"{text!r} is not a fraction such as 0.9 or 90%")


def _only(text: str) -> Path | str:
    from ilsvrc_core.workflows.subset import COVERED

    return text if text == COVERED else Path(text)


def columns_of_each(options: Namespace) -> list[str]:
    """Return the `--columns` value for each predictions file.

    Raises InspectorError unless the option is given once for all files, or once for each.
    """
    given, count = options.columns, len(options.prediction_paths)
    if len(given) <= 1 or count == 1:
        return [",".join(given)] * count
    if len(given) != count:
        raise InspectorError(
            f"--columns is given {len(given)} times for {count} files. Give it once for all, "
            'or once for each, with --columns "" for one that needs none.'
        )
    return list(given)


def add_shared_options(parser: ArgumentParser) -> None:
    """Add the options that both `ilsvrc` and `ilsvrc-inspector` take."""
    parser.add_argument(
        "--task",
        choices=_TaskNames(),
        metavar="TASK",
        help="one of %(choices)s, if it cannot be inferred from the predictions",
    )
    parser.add_argument(
        "--split", metavar="NAME", help="any split that the dataset has (default: inferred)"
    )
    parser.add_argument(
        "--truth",
        metavar="NAME",
        help="the annotation file or split folder to use as ground truth, if several fit",
    )
    # These are not `choices`, since a task with fixed rules also accepts the name of its own.
    # argparse fills in a help text from the attributes of its action.
    vars(parser.add_argument("--protocol", metavar="NAME")).update(
        help="the rules that score boxes: %(protocols)s (default: the dataset's own)"
        "; for MOTChallenge's tracks mot15, mot17 or mot20",
        protocols=_ProtocolNames(),
    )
    parser.add_argument(
        "--iou", type=float, metavar="X",
        help="the IoU at which outcomes are counted; it changes no metric (default: 0.5)",
    )  # fmt: skip
    parser.add_argument(
        "--max-detections", type=_count, metavar="N",
        help="COCO's limit on the detections of a class in an image (default: 100)",
    )  # fmt: skip
    parser.add_argument(
        "--assume", action="append", default=[], metavar="CODE",
        help="state a convention, such as sorted-wnid or image-order=paths; repeatable",
    )  # fmt: skip
    parser.add_argument(
        "--as-written", action="store_true", help="score the predictions without converting them"
    )
    parser.add_argument(
        "--columns", action="append", default=[], metavar="ROLE=NAME,...",
        help="the roles of a table's columns: image, label (predicted), score, truth or ignore; "
        "NAME may be a column number from 1; give it once for all files, or once for each",
    )  # fmt: skip
    parser.add_argument(
        "--names",
        type=Path,
        metavar="FILE",
        help="the image name for each row of an array, one per line",
    )
    parser.add_argument(
        "--scores", type=Path, metavar="FILE", help="the scores that belong to an array of labels"
    )
    parser.add_argument(
        "--only", type=_only, metavar="FILE|covered",
        help="score only the listed images or videos, or those with predictions; not official",
    )  # fmt: skip
    parser.add_argument(
        "--slices",
        type=Path,
        metavar="FILE",
        help="a CSV of your own image attributes, by which to slice the scores",
    )
    _add_dataset_options(parser)


def _add_data_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, action="append", default=[], metavar="PATH",
        help="a folder, tar or zip of images or XML stored outside the dataset; repeatable",
    )  # fmt: skip


def _add_dataset_options(parser: ArgumentParser) -> None:
    _add_data_option(parser)
    parser.add_argument(
        "--classes", type=Path, metavar="FILE",
        help="for masks, the classes: a name on each line, perhaps with its value and colour",
    )  # fmt: skip
    parser.add_argument(
        "--ignore", metavar="VALUE",
        help="for masks, a ground-truth value or class that is not scored, or none (default: 255)",
    )  # fmt: skip


def _add_export_options(parser: ArgumentParser) -> None:
    parser.add_argument("dataset_root", type=Path, metavar="DATASET")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT",
        help="a new folder, or a .json or .csv file for the annotations alone; "
        "without it, the changes are only previewed",
    )  # fmt: skip
    parser.add_argument(
        "--notes", type=Path, metavar="FILE", help="a file of review notes instead of your own"
    )
    parser.add_argument(
        "--to", choices=("coco", "yolo", "voc", "folders", "csv"),
        help="convert to this format (default: the dataset's own)",
    )  # fmt: skip
    parser.add_argument("--split", metavar="NAME", help="copy only this split (default: all)")
    parser.add_argument("--truth", metavar="NAME", help="the annotation file or column to copy")
    parser.add_argument(
        "--task", choices=_TaskNames(), metavar="TASK", help="the task to copy from a devkit"
    )
    parser.add_argument("--only", type=Path, metavar="FILE", help="copy only the listed images")
    _add_data_option(parser)
    parser.add_argument("--force", action="store_true", help="replace an earlier copy")
    parser.add_argument("--all", action="store_true", help="print all rows of long tables")


def build_parser() -> ArgumentParser:
    """Build the parser of the `ilsvrc` command."""
    parser = ArgumentParser(
        prog="ilsvrc",
        description="Validate, score and analyse computer-vision predictions.",
        epilog="Exit status: 0 ready to upload, 1 the predictions have errors, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"ILSVRC Inspector {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        sub = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        sub.add_argument("--json", action="store_true", help="print only JSON")
        return sub

    def on_predictions(name: str, purpose: str, count: int | str = 1) -> ArgumentParser:
        sub = command(name, purpose)
        sub.add_argument(
            "dataset_root",
            type=Path,
            metavar="DATASET",
            help="the dataset's folder, archive, data.yaml, label table or COCO annotation file; "
            "leave it out if the predictions are a table with a ground-truth column",
        )
        # With an optional count, argparse would refuse an option between the two paths.
        sub.add_argument(
            "prediction_paths", type=Path, nargs=count, default=[], metavar="PREDICTIONS"
        ).required = False
        add_shared_options(sub)
        if name in ("check", "fix"):
            sub.add_argument(
                "--like", type=Path, metavar="VAL_PREDICTIONS",
                help="use the conventions proven on validation predictions from the same code",
            )  # fmt: skip
        if name in ("score", "failures", "compare", "threshold", "suspects", "corrections"):
            sub.add_argument("--all", action="store_true", help="print all rows of long tables")
            sub.add_argument(
                "--format", choices=_TABLE_FORMATS, help="print only the tables, with all rows"
            )
        if name in ("report", "corrections"):
            sub.add_argument(
                "--notes",
                type=Path,
                metavar="FILE",
                help="a file of review notes to use instead of your own",
            )
        if name in ("fix", "failures", "report"):
            sub.add_argument("--force", action="store_true", help="replace existing files")
        return sub

    on_predictions("check", "check whether predictions are valid and ready to upload")

    score = on_predictions("score", "compute the official score")
    score.add_argument(
        "--extra", action="store_true", help="add other metrics that papers often report"
    )
    score.add_argument(
        "--against",
        metavar="PROTOCOL",
        help="say why this protocol gives boxes another score (default with --extra: coco)",
    )

    fix = on_predictions("fix", "write a corrected copy in the official format")
    fix.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    fix.add_argument(
        "--to",
        metavar="FORMAT",
        help="convert to another of the task's formats, such as kaggle or vid2015",
    )
    fix.add_argument(
        "--drop-bad-rows", action="store_true", help="leave out rows that are not valid"
    )
    fix.add_argument(
        "--fill-missing",
        action="store_true",
        help="add a placeholder for each image without a prediction",
    )

    fix.add_argument(
        "--convert-warnings",
        action="store_true",
        help="also undo conventions that are only warnings, and clip boxes to their images",
    )

    failures = on_predictions(
        "failures", "say what to fix first, count failures, and export examples"
    )
    failures.add_argument("--class", dest="label", metavar="CLASS", help="a class name, WNID or id")
    failures.add_argument("--cause", help="an error type's key, such as poor-box (localization)")
    failures.add_argument(
        "--outcome",
        help="an outcome, such as false (false positive) or missed, or several with commas "
        "(default: every failure)",
    )
    failures.add_argument(
        "--where", action="append", default=[], metavar="FACET=VALUE",
        help="a filter, such as size=small or predicted=dog; repeatable",
    )  # fmt: skip
    failures.add_argument("--min-confidence", type=float, default=float("-inf"), metavar="X")
    failures.add_argument(
        "--measure-images", action="store_true",
        help="measure brightness, contrast, blur and resolution even on over 5,000 images",
    )  # fmt: skip
    failures.add_argument("--sort", choices=("cost", "confidence", "iou"), default="cost")
    failures.add_argument(
        "--limit",
        type=_count,
        metavar="N",
        help="export the first N (default: all rows, 100 images)",
    )
    failures.add_argument("--csv", type=Path, metavar="FILE", help="export the selection as CSV")
    failures.add_argument(
        "--pictures",
        type=Path,
        metavar="FOLDER",
        help="export the selection as images with overlays",
    )

    compare = on_predictions(
        "compare", "compare runs, and test whether their differences are significant", "+"
    )
    compare.add_argument(
        "--seed",
        type=_count,
        default=0,
        help="the random seed for the jackknife's groups (default: 0)",
    )

    compare.add_argument(
        "--baseline",
        metavar="RUN",
        help="the run against which gains are measured (default: the first of two, or the best)",
    )

    threshold = on_predictions(
        "threshold", "choose a confidence threshold; by default for the best F1"
    )
    goal = threshold.add_mutually_exclusive_group()
    goal.add_argument("--precision", type=_share, metavar="P", help="reach at least this precision")
    goal.add_argument("--recall", type=_share, metavar="R", help="reach at least this recall")
    goal.add_argument("--at", type=float, metavar="X", help="show the metrics at this threshold")

    suspects = on_predictions(
        "suspects", "list likely errors in the ground truth, which most runs contradict", "+"
    )
    suspects.add_argument("--limit", type=_count, metavar="N", help="list only the first N")

    on_predictions("corrections", "list your corrections to the ground truth, and score with them")

    report = on_predictions("report", "write a self-contained HTML report", "+")
    report.add_argument("-o", "--output", type=Path, required=True, metavar="REPORT.html")

    _add_export_options(command("export", "write a copy of a dataset with your corrections"))

    info = command("info", "show what a dataset contains and what is missing")
    info.add_argument("dataset_root", type=Path, metavar="DATASET")
    _add_dataset_options(info)

    command("demo", "generate the demo, and print where it is")
    return parser
