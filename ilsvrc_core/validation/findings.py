"""Findings: what is wrong with a file of predictions, and where."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.predictions.columns import JoinedFiles
from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.validation.catalogue import CATALOGUE, SYMPTOMS, Effect, Severity

PLACES_IN_JSON = 100
MODEL_OUTPUT = "model-output"
_LONGEST_NAME = 40


def _nothing() -> Ints:
    return np.empty(0, np.int32)


class Candidate(NamedTuple):
    """An interpretation of the file that might explain a finding, which the user can choose."""

    assume: tuple[str, ...]
    """The names of the interpretation's conventions, as `--assume` takes them."""
    meaning: str

    @property
    def options(self) -> str:
        """The `--assume` options that select this interpretation on the command line."""
        # A fitted parameter is used if none is given, so a long one need not be typed.
        names = (e if len(e) <= _LONGEST_NAME else e.partition("=")[0] for e in self.assume)
        return " ".join(f"--assume {name}" for name in names)


@dataclass(frozen=True, eq=False)
class Finding:
    """One kind of problem in a file of predictions, with all the places where it occurs."""

    code: str
    """The finding code, such as "y-before-x": a key of `CATALOGUE`."""
    message: str
    count: int = 1
    lines: Ints = field(default_factory=_nothing)
    files: Sequence[str] = ()
    images: Ints = field(default_factory=_nothing)
    """The image of each line or file, or NONE. Empty where none is known."""
    columns: Ints = field(default_factory=_nothing)
    """The first bad column of each line. Empty where the whole line is meant."""
    column_span: int = 1
    is_symptom: bool = False
    """Whether it is caused by a convention that another finding reports."""
    candidates: tuple[Candidate, ...] = ()
    """The interpretations of the file that might explain the finding."""
    place_noun: str = "line"
    """What the numbers in `lines` refer to, such as "line" or "record"."""

    @property
    def severity(self) -> Severity:
        """Either "error", which means that the file must not be uploaded, or "warning"."""
        return CATALOGUE[self.code].severity

    @property
    def effect(self) -> Effect:
        """What the finding means for the score and for `ilsvrc fix`."""
        return CATALOGUE[self.code].effect

    @property
    def makes_provisional(self) -> bool:
        """Whether the score is provisional, although no rows or images were left out."""
        return CATALOGUE[self.code].makes_provisional

    @property
    def title(self) -> str:
        """A short name for this kind of finding."""
        return CATALOGUE[self.code].title

    @property
    def remedy(self) -> str:
        """A sentence that tells the user what to do about the finding."""
        if self.is_symptom:
            return "This is caused by the convention reported above. Converting the file fixes it."
        return CATALOGUE[self.code].remedy

    def places(self, most: int = 8) -> str:
        """Return the first few affected lines or files in words, such as "Lines 3, 7"."""
        if self.files and len(self.lines):
            shown = zip(self.files[: most // 2], self.lines, strict=False)
            more = when(len(self.files) > most // 2, f"; and {len(self.files) - most // 2:,} more")
            return "; ".join(f"{name}, line {line}" for name, line in shown) + more
        if self.files:
            return listed(self.files, most=most // 2)
        if not len(self.lines):
            return ""
        numbers = ", ".join(map(str, self.lines[:most]))
        more = when(len(self.lines) > most, f" and {len(self.lines) - most:,} more")
        return f"{self.place_noun.capitalize()}{'s' * (len(self.lines) > 1)} {numbers}{more}"

    def in_files(self, files: JoinedFiles | None) -> "Finding":
        """Return the finding with each line's own file and number, if many files were joined."""
        if files is None or self.files or not len(self.lines):
            return self
        names = np.array(files.names, object)[files.file[self.lines - 1]]
        return replace(self, files=names.tolist(), lines=files.line[self.lines - 1])

    def to_json(self) -> dict[str, Any]:
        """Return the finding as the commands print it in JSON, with its first 100 places."""
        return {
            "code": self.code,
            "severity": self.severity,
            "count": int(self.count),
            "lines": self.lines[:PLACES_IN_JSON].tolist(),
            **({"files": list(self.files[:PLACES_IN_JSON])} if self.files else {}),
            "message": self.message,
            "remedy": self.remedy,
            **({"candidates": [e._asdict() for e in self.candidates]} if self.candidates else {}),
        }


class Findings(list[Finding]):
    """The findings of one predictions file. `place_noun` names its rows, such as "line"."""

    def __init__(self, place_noun: str, found: Iterable[Finding] = ()) -> None:
        super().__init__(found)
        self.place_noun = place_noun

    def copy(self) -> "Findings":
        """Return a copy, to which findings can be added without changing this list."""
        return Findings(self.place_noun, self)


@dataclass(frozen=True, eq=False)
class RowFlagger:
    """Turns flags over rows into findings. `line` and `image` are (rows,)."""

    findings: Findings
    line: Ints
    image: Ints | None = None

    def flag(
        self, code: str, flags: Flags, message: str, column: int | Ints | None = None, span: int = 1
    ) -> None:
        """Add a finding for the rows where `flags`, of shape (rows,), is true, if there are any.

        `message` continues a sentence that starts with a count, such as "3 lines". Its first word
        gives both verb forms, as in "(has|have)". `column` is the first bad column, for all rows or
        for each, and `span` is the number of bad columns.
        """
        rows = np.flatnonzero(flags)
        if not len(rows):
            return
        verb, _, rest = message.partition(" ")
        verb = verb.strip("()").split("|")[0 if len(rows) == 1 else -1]
        columns = _nothing() if column is None else np.broadcast_to(column, flags.shape)[rows]
        self.findings.append(
            Finding(
                code,
                f"{counted(len(rows), self.findings.place_noun)} {verb} {rest}",
                len(rows),
                self.line[rows],
                images=_nothing() if self.image is None else self.image[rows],
                columns=columns.astype(np.int8),
                column_span=span,
                place_noun=self.findings.place_noun,
            )
        )


_MOST_SERIOUS_FIRST = (
    Effect.BLOCKS,
    Effect.CONVERTS,
    Effect.MISSES_IMAGES,
    Effect.SKIPS,
    Effect.NONE,
    Effect.CLIPS,
    Effect.FORMAT,
)


def most_serious_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings: errors first, symptoms and minor findings last, then by effect and count."""
    return sorted(
        findings,
        key=lambda each: (
            each.severity != "error",
            each.is_symptom or CATALOGUE[each.code].is_slight,
            # Being raw model output explains all the fixable findings, so it comes before them.
            0.5 if each.code == MODEL_OUTPUT else _MOST_SERIOUS_FIRST.index(each.effect),
            -each.count,
        ),
    )


def with_symptoms_folded(findings: Sequence[Finding]) -> list[Finding]:
    """Leave out the findings that an error among them causes, so that one fault is one finding.

    Class ids that count from 0, for example, also put some ids out of range.
    """
    errors = [each for each in findings if each.severity == "error" and not each.is_symptom]
    has_convention = any(each.effect is Effect.CONVERTS for each in errors)
    caused = {code for each in errors for code in SYMPTOMS.get(each.code, ())}
    return [e for e in findings if e.code not in caused and not (e.is_symptom and has_convention)]


def with_model_output_as_one(
    findings: Sequence[Finding], *, keep_apart: Finding | None = None
) -> list[Finding]:
    """Merge the format errors, except `keep_apart`, into one `model-output` finding.

    To a user they are one fact: the file was not saved for an evaluation server. A single format
    error of another kind is left as it is.
    """
    format_errors = [
        each
        for each in findings
        if each.effect is Effect.FORMAT and each.severity == "error" and each is not keep_apart
    ]
    container = next((each for each in format_errors if each.code == MODEL_OUTPUT), None)
    if len(format_errors) < 2 and not container:
        return list(findings)
    message = "This file is model output that is not yet in the submission format."
    if not container:
        message += f" Differences: {'; '.join(each.title for each in format_errors)}."
    # Its lines are shown whole, because the error is not in any single field.
    longest = max(format_errors, key=lambda each: len(each.lines))
    as_one = replace(
        longest, code=MODEL_OUTPUT, message=message, columns=_nothing(), is_symptom=False
    )
    return [as_one, *(each for each in findings if each not in format_errors)]


def file_finding(code: str, message: str, files: Sequence[str], images: Any = ()) -> list[Finding]:
    """Return a list with one finding about `files`, or an empty list if there are none.

    "{files}" in `message` is replaced by their count, such as "3 files".
    """
    if not files:
        return []
    text = message.replace("{files}", counted(len(files), "file"), 1)
    return [Finding(code, text, len(files), files=files, images=np.array(images, np.int32))]
