"""The `compare` function of programs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ilsvrc_core.analysis.insights.insight import Insights
from ilsvrc_core.formats.opening import AnyPath, as_data_paths, open_devkit
from ilsvrc_core.library.evaluate import inputs_of
from ilsvrc_core.library.evaluation import Evaluation
from ilsvrc_core.library.options import Options
from ilsvrc_core.library.reporting import differences_html, write_report
from ilsvrc_core.library.rows import Rows
from ilsvrc_core.library.showing import show
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import watching
from ilsvrc_core.workflows import comparison
from ilsvrc_core.workflows.ownership import owner_of
from ilsvrc_core.workflows.run_summary import RunSummary
from ilsvrc_core.workflows.runs import FailedRun

if TYPE_CHECKING:
    from subprocess import Popen

Runs = Sequence[Any] | Mapping[str, Any]


def compare(
    ground_truth: Any, runs: Runs | None = None, **options: Unpack[Options]
) -> "Comparison":
    """Rank runs, test their differences, and explain them, as `ilsvrc compare` does.

    Args:
        ground_truth: As for `evaluate`. Without `runs`, this is the runs' `Evaluation`s instead.
        runs: Each run's predictions, as a list or by name. The first of two is the baseline.
        **options: The keywords of `evaluate`, for every run.

    Example:
        >>> old, new = (demo / f"submissions/{e}.json" for e in ("coco-box-baseline", "coco-box"))
        >>> compare(demo / "coco", [old, new]).to_json()["best"]
        1
    """
    given = ground_truth if runs is None else runs
    if not isinstance(given, list | tuple | Mapping) or len(given) < 2:
        raise InspectorError("Give at least two runs, as a list or as a mapping from their names.")
    items = list(given.values() if isinstance(given, Mapping) else given)
    if runs is None:
        if options or not all(isinstance(each, Evaluation) for each in items):
            raise InspectorError("Give the ground truth and the runs, or only their evaluations.")
        evaluations = items
    else:
        evaluations = _evaluated(ground_truth, items, dict(options))
    paths = [e.origin.path or Path(f"run {at}") for at, e in enumerate(evaluations, 1)]
    if isinstance(given, Mapping) or len(set(paths)) < len(paths):
        names = given if isinstance(given, Mapping) else range(1, len(paths) + 1)
        paths = [Path(f"run {e}" if isinstance(e, int) else str(e)) for e in names]
    with watching(options.get("progress")):
        return Comparison(dict(zip(paths, evaluations, strict=True)))


def _evaluated(gt: Any, runs: Sequence[Any], options: dict[str, Any]) -> list[Evaluation]:
    if isinstance(gt, str | os.PathLike):
        about = {key: options.get(key) for key in ("classes", "ignore", "progress")}
        gt = open_devkit(gt, as_data_paths(options.get("data", ())), **about)
    return list(map(Evaluation.of, inputs_of(gt, runs, options)))


def _gt_digest(run: Evaluation) -> tuple[str, bytes]:
    """Return what tells ground truths in memory apart, even if their images share names."""
    # The listing has labels and boxes, but not masks.
    return owner_of(run.dataset).listing, run.result.gt_scores().label.tobytes()


class Comparison:
    """Several runs, ranked, with the reasons for their differences.

    Example:
        >>> comparison = compare([0, 1, 1, 0], {"old": [0, 0, 0, 0], "new": [0, 1, 1, 1]})
        >>> comparison.table()["entry"].tolist()
        ['new', 'old']
    """

    def __init__(self, runs: Mapping[Path, Evaluation]) -> None:
        self._runs = runs
        self.evaluations = list(runs.values())
        """Each run's evaluation, in the order given."""
        summaries = [RunSummary.of(each).named(path) for path, each in runs.items()]
        if len({tuple(each.dataset.classes.keys) for each in self.evaluations}) > 1:
            raise InspectorError("The runs have different classes. Give each the same `classes`.")
        if len({_gt_digest(e) for e in self.evaluations if e.inputs.memory}) > 1:
            raise InspectorError(
                "The runs have different ground truth. Give each the same images in one order."
            )
        self._whole = comparison.Comparison(summaries)
        for each in self._whole.runs:
            if isinstance(each, FailedRun):
                raise each.error
        self._baseline = self._whole.default_baseline

    @property
    def insights(self) -> Insights:
        """What changed from the first run to the last, the largest part first.

        Example:
            >>> gt = [0, 1, 2] * 40
            >>> compare(gt, [gt, [0, 1, 1] * 40]).insights[0].select
            {'true': '2', 'predicted': '1'}
        """
        return self._whole.difference(0, len(self._runs) - 1).insights

    def table(self) -> Rows:
        """Return the runs, best first, with their gains over the first of two, or else the best.

        Example:
            >>> compare([0, 1], [[0, 0], [0, 1]]).table()["rank"].tolist()
            [1, 2]
        """
        return Rows._of_table(self._whole.table(self._baseline))

    def to_json(self) -> dict[str, Any]:
        """Return what `ilsvrc compare --json` prints.

        Example:
            >>> len(compare([0, 1], [[0, 0], [0, 1]]).to_json()["entries"])
            2
        """
        return self._whole.to_json(self._baseline)

    def report(self, path: AnyPath, *, force: bool = False) -> Path:
        """Write the HTML report, and return its path. `force` replaces an existing file.

        Example:
            >>> compare([0, 1], [[0, 0], [0, 1]]).report(folder / "runs.html").exists()
            True
        """
        return write_report(self._runs, Path(path), force=force)

    def show(self) -> "Popen[bytes]":
        """Open the window on the runs, and return its process without waiting for it.

        Example:
            >>> window = compare([0, 1], [[0, 0], [0, 1]]).show()
            >>> window.terminate()
        """
        for each in self.evaluations:
            each.require_drawable()
        return show(dict(zip(distinct_names(list(self._runs)), self.evaluations, strict=True)))

    def __repr__(self) -> str:
        parts = (
            f"From {each.old_name} to {each.new_name}\n{each.insights!r}\n{each.words}"
            for each in self._whole.differences_from(self._baseline)
        )
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        """Return what Jupyter shows."""
        whole, baseline = self._whole, self._baseline
        others = (each for each in whole.order if each != baseline)
        shown = [(whole.difference(baseline, each), self.evaluations[each]) for each in others]
        return differences_html(shown, self.table()._repr_html_())
