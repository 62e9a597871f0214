"""The command line's grammar. It imports nothing heavy, so that `--help` is instant."""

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
"""Those of `add_shared_options` that are keywords of `evaluate`, and hold for every submission."""
_TABLE_FORMATS = ("csv", "markdown", "latex")


class _TaskNames:
    """The choices of --task. Only an option that is given, or its help, loads the tasks."""

    def __iter__(self) -> Iterator[str]:
        from ilsvrc_core.benchmarks import BENCHMARKS

        return (benchmark.name for benchmark in BENCHMARKS)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def _share(text: str) -> float:
    """From 0.9, 90 or 90%."""
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if 0 < (share := number / 100 if number > 1 or text.endswith("%") else number) <= 1:
            return share
    raise ArgumentTypeError(f"{text!r} is no share such as 0.9 or 90%")


def _only(text: str) -> Path | str:
    from ilsvrc_core.workflows.subset import COVERED

    return text if text == COVERED else Path(text)


def columns_of_each(options: Namespace) -> list[str]:
    """What `--columns` says of each submission. Raises InspectorError if it cannot be dealt out."""
    given, count = options.columns, len(options.prediction_paths)
    if len(given) <= 1 or count == 1:
        return [",".join(given)] * count
    if len(given) != count:
        raise InspectorError(
            f"--columns is given {len(given)} times for {count} submissions. Give it once for all, "
            'or once for each, with --columns "" for one that needs none.'
        )
    return list(given)


def add_shared_options(parser: ArgumentParser) -> None:
    """Add the options that the window takes too."""
    parser.add_argument(
        "--task",
        choices=_TaskNames(),
        metavar="TASK",
        help="one of %(choices)s, when the content does not settle it",
    )
    parser.add_argument(
        "--split", metavar="NAME", help="any split that the dataset has (default: inferred)"
    )
    parser.add_argument(
        "--truth", metavar="NAME", help="which annotation file or split folder, if several fit"
    )
    parser.add_argument(
        "--protocol", metavar="NAME",
        help="score boxes by the rules of ilsvrc or coco (default: the dataset's own)",
    )  # fmt: skip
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
        help="state a convention by its finding's code, such as sorted-wnid; repeatable",
    )  # fmt: skip
    parser.add_argument(
        "--as-written", action="store_true", help="score the rows as they are, converting nothing"
    )
    parser.add_argument(
        "--columns", action="append", default=[], metavar="ROLE=NAME,...",
        help="what a table's columns hold: image, label (predicted), score, truth or ignore; "
        "NAME may be a number from 1; once for all submissions, or once for each",
    )  # fmt: skip
    parser.add_argument(
        "--names", type=Path, metavar="FILE", help="the images of an array's rows, one a line"
    )
    parser.add_argument(
        "--scores", type=Path, metavar="FILE", help="the scores that belong to an array of labels"
    )
    parser.add_argument(
        "--only", type=_only, metavar="FILE|covered",
        help="score only the listed images or snippets, or those that have rows; never official",
    )  # fmt: skip
    parser.add_argument(
        "--slices",
        type=Path,
        metavar="FILE",
        help="a CSV of your own attributes of images, to score by",
    )
    _add_data(parser)


def _add_data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, action="append", default=[], metavar="PATH",
        help="a folder, tar or zip of images or XML kept apart from the devkit; repeatable",
    )  # fmt: skip


def build_parser() -> ArgumentParser:
    """The parser of the `ilsvrc` command."""
    parser = ArgumentParser(
        prog="ilsvrc",
        description="Validate, score and inspect submissions to the ImageNet challenges.",
        epilog="Exit status: 0 ready to upload, 1 the submission has errors, 2 could not run.",
    )
    parser.add_argument("--version", action="version", version=f"ILSVRC Inspector {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        sub = commands.add_parser(
            name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
        )
        sub.add_argument("--json", action="store_true", help="print JSON alone")
        return sub

    def on_predictions(name: str, purpose: str, count: int | str = 1) -> ArgumentParser:
        sub = command(name, purpose)
        sub.add_argument(
            "dataset_root",
            type=Path,
            metavar="DEVKIT",
            help="a data set's folder, archive or COCO annotation file",
        )
        sub.add_argument("prediction_paths", type=Path, nargs=count, metavar="SUBMISSION")
        add_shared_options(sub)
        if name in ("check", "fix"):
            sub.add_argument(
                "--like", type=Path, metavar="VAL_SUBMISSION",
                help="carry over what is proven on a validation file from the same code",
            )  # fmt: skip
        if name in ("score", "failures", "compare", "threshold", "suspects", "corrections"):
            sub.add_argument("--all", action="store_true", help="print long tables whole")
            sub.add_argument(
                "--format", choices=_TABLE_FORMATS, help="print only the tables, whole"
            )
        if name in ("report", "corrections"):
            sub.add_argument(
                "--notes", type=Path, metavar="FILE", help="review notes other than your own"
            )
        if name in ("fix", "failures", "report"):
            sub.add_argument("--force", action="store_true", help="replace existing files")
        return sub

    on_predictions("check", "say whether a submission is fit to upload")

    score = on_predictions("score", "give the official score")
    score.add_argument("--extra", action="store_true", help="add the metrics that papers quote")

    fix = on_predictions("fix", "write a corrected copy in the official form")
    fix.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    fix.add_argument(
        "--to",
        metavar="FORM",
        help="convert to another of the task's forms, such as kaggle or vid2015",
    )
    fix.add_argument("--drop-bad-rows", action="store_true", help="leave out what cannot be read")
    fix.add_argument(
        "--fill-missing", action="store_true", help="give unanswered images a placeholder guess"
    )

    fix.add_argument(
        "--convert-warnings",
        action="store_true",
        help="also undo conventions that are only warnings, and clip boxes to their images",
    )

    failures = on_predictions("failures", "give the causes of failure, and export examples")
    failures.add_argument("--class", dest="label", metavar="CLASS", help="a name, WNID or id")
    failures.add_argument("--cause", help="such as poor-box")
    failures.add_argument("--outcome", help="such as false or missed; by default, every failure")
    failures.add_argument(
        "--where", action="append", default=[], metavar="FACET=VALUE",
        help="such as size=small or predicted=dog; repeatable",
    )  # fmt: skip
    failures.add_argument("--min-confidence", type=float, default=float("-inf"), metavar="X")
    failures.add_argument("--sort", choices=("cost", "confidence", "iou"), default="cost")
    failures.add_argument(
        "--limit",
        type=_count,
        metavar="N",
        help="export the first N (default: all rows, 100 pictures)",
    )
    failures.add_argument("--csv", type=Path, metavar="FILE", help="export the selection as CSV")
    failures.add_argument("--pictures", type=Path, metavar="FOLDER", help="export it as overlays")

    compare = on_predictions(
        "compare", "compare entries, and say whether differences are real", "+"
    )
    compare.add_argument(
        "--seed",
        type=_count,
        default=0,
        help="of the groups that the jackknife leaves out (default: 0)",
    )

    compare.add_argument(
        "--baseline", metavar="ENTRY", help="what gains are over (default: the best)"
    )

    threshold = on_predictions(
        "threshold", "choose a confidence threshold; by default for the best F1"
    )
    goal = threshold.add_mutually_exclusive_group()
    goal.add_argument("--precision", type=_share, metavar="P", help="for at least this precision")
    goal.add_argument("--recall", type=_share, metavar="R", help="for at least this recall")
    goal.add_argument("--at", type=float, metavar="X", help="give the figures of this threshold")

    suspects = on_predictions(
        "suspects", "list likely errors in the truth, where entries agree against it", "+"
    )
    suspects.add_argument("--limit", type=_count, metavar="N", help="only the first N")

    on_predictions("corrections", "list your corrections to the truth, and score with them")

    report = on_predictions("report", "write a self-contained HTML report", "+")
    report.add_argument("-o", "--output", type=Path, required=True, metavar="REPORT.html")

    info = command("info", "say what a devkit holds and lacks")
    info.add_argument("dataset_root", type=Path, metavar="DEVKIT")
    _add_data(info)

    command("demo", "generate the demo, and print where it is")
    return parser
