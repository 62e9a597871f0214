"""A request's submissions, each read when it is wanted. All of this is for off the GUI thread."""

import hashlib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from app.request import Request
from ilsvrc_core.cli.arguments import SHARED_OPTIONS
from ilsvrc_core.datasets.devkit import Devkit
from ilsvrc_core.formats.archives import on_disk
from ilsvrc_core.model.ledger import Ledger
from ilsvrc_core.model.score_sheets import score_sheets
from ilsvrc_core.model.sheet import Sheet
from ilsvrc_core.support.errors import AmbiguousError, InspectorError, UnclearColumnsError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.entries import BadEntry, keep_of_each, with_strangers_as_bad, without_bad
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import Advice, repair_advice
from ilsvrc_core.workflows.standing import Standing
from ilsvrc_core.workflows.suspects import Objections, find_suspects, with_slices

Kept = TypeVar("Kept")
Stamps = dict[Path, bytes]
"""For each file or folder, a digest that changes whenever anything in it does."""


@dataclass(frozen=True, eq=False)
class OpenEntry:
    """An evaluation with what the pages need of it at once, so that none has to wait."""

    evaluation: Evaluation
    sheets: list[Sheet]
    notes: list[str]
    assurance: tuple[list[str], list[str]]
    advice: Advice | None
    confidence_range: tuple[float, float] | None
    has_all_pictures: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> "OpenEntry":
        """Do the counting."""
        report("Counting outcomes")
        result = evaluation.result
        _ = evaluation.coverage, evaluation.verdict
        return cls(
            evaluation,
            score_sheets(result),
            evaluation.notes,
            evaluation.assurance,
            repair_advice(evaluation),
            result.ledger.confidence_range,
            bool(evaluation.dataset.pictures.present.all()),
        )


class Entries:
    """An entry's rows stay only while a page shows them. What is kept of the others is small."""

    def __init__(self, devkit: Devkit, request: Request, before: "Entries | None") -> None:
        if request.scores and len(request.submissions) > 1:
            raise InspectorError("Scores that are kept apart belong to one entry alone.")
        self.devkit, self.request, self.paths = devkit, request, request.submissions
        self.names = distinct_names(self.paths)
        self.stamps = take_stamps([*self.paths, *request.companions])
        """Taken before any file is read."""
        self._evaluations: MutableMapping[Path, Evaluation] = WeakValueDictionary()
        self._standings: dict[Path, Standing] = {}
        self._objections: dict[Path, Objections] = {}
        self._inherited: list[Evaluation] = []
        if before and before.devkit is devkit:
            self._inherit(before)

    def _inherit(self, before: "Entries") -> None:
        """Take over what another IoU, conversion or list of entries does not change."""
        request = self.request
        old = replace(before.request, submissions=request.submissions, columns=request.columns)
        unchanged = {
            path
            for path, stamp in self.stamps.items()
            if before.stamps.get(path) == stamp
            and before.request.columns_of(path) == request.columns_of(path)
        }
        is_read_alike = replace(old, as_written=request.as_written, iou=request.iou) == request
        # Only a fresh reading knows a task's own IoU.
        drops_iou = old.iou and not request.iou
        if drops_iou or not is_read_alike or not unchanged.issuperset(request.companions):
            return
        for path, evaluation in list(before._evaluations.items()):
            if path in unchanged:
                shown = evaluation
                if old != request:
                    shown = replace(evaluation, shows_as_written=request.as_written)
                    shown = (
                        shown.at_iou(request.iou) if request.iou and shown.result.ious else shown
                    )
                self._evaluations[path] = shown
                self._inherited.append(shown)
        if old == request:
            self._standings = {k: v for k, v in dict(before._standings).items() if k in unchanged}
            self._objections = {k: v for k, v in dict(before._objections).items() if k in unchanged}

    def evaluation(self, path: Path) -> Evaluation:
        """An entry's verdict and score: the one in use, if there is any, or else read afresh."""
        if (evaluation := self._evaluations.get(path)) is None:
            options = {key: getattr(self.request, key) for key in SHARED_OPTIONS}
            options |= {"like": self.request.like, "columns": self.request.columns_of(path)}
            try:
                evaluation = evaluate(self.devkit, path, **options)
            except UnclearColumnsError as error:
                error.path = path
                raise
            self._evaluations[path] = evaluation
        return evaluation

    def open_first_good(self, wanted: int) -> tuple[int, OpenEntry, InspectorError | None]:
        """The wanted entry, or another with the error that it had. It raises if none opens."""
        errors: list[InspectorError] = []
        for place in dict.fromkeys([wanted, *range(len(self.paths))]):
            try:
                entry = OpenEntry.of(self.evaluation(self.paths[place]))
            except InspectorError as error:
                errors.append(error)
                if isinstance(error, AmbiguousError | UnclearColumnsError):
                    raise
            else:
                self._inherited = []
                return place, entry, next(iter(errors), None)
        raise errors[0]

    def comparison(self) -> Comparison:
        """Of all the entries."""
        return Comparison(self._of_each(self._standings, Standing.of))

    def suspects(self, lead: int) -> tuple[Ledger, int]:
        """Those that one entry puts forward, and how many entries had a say."""
        kept = self._of_each(self._objections, Objections.of)
        if isinstance(own := kept[lead], BadEntry):
            raise own.error
        good, _ = without_bad(with_strangers_as_bad(kept, own))
        suspects = find_suspects(good, good.index(own))
        return with_slices(suspects, self.evaluation(self.paths[lead]).analysis), len(good)

    def _of_each(
        self, known: dict[Path, Kept], keep: Callable[[Evaluation], Kept]
    ) -> list[Kept | BadEntry]:
        def of_one(path: Path) -> Kept:
            if path not in known:
                known[path] = keep(self.evaluation(path))
            return known[path]

        return keep_of_each(self.paths, of_one)


def take_stamps(paths: Sequence[Path]) -> Stamps:
    """The state of these files and folders now."""
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> bytes:
    """A digest of the name, size and times of a file, or of every file that a folder holds."""
    top, digest = on_disk(path), hashlib.sha256()
    files = [top]
    with suppress(InspectorError):
        if folders := [folder for folder in top.walk(bool) if folder.files]:
            files = [folder / name for folder in folders for name in folder.files]
    for file in files:
        report("Looking for changed files")
        # A file that is gone, or a broken link, must not hide changes to the others.
        with suppress(InspectorError):
            digest.update(file.stamp)
    return digest.digest()
