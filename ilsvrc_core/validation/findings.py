"""What is wrong with a submission, and where."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Flags, Ints
from ilsvrc_core.support.wording import counted, listed, when
from ilsvrc_core.validation.catalogue import CATALOGUE, Effect, Severity

PLACES_IN_JSON = 100
MODEL_OUTPUT = "model-output"


def _nothing() -> Ints:
    return np.empty(0, np.int32)


class Candidate(NamedTuple):
    """A reading that might explain a finding, for the user to pick."""

    assume: tuple[str, ...]
    """Its conventions, as `--assume` takes them."""
    meaning: str

    @property
    def options(self) -> str:
        """As they are typed on the command line."""
        return " ".join(f"--assume {name}" for name in self.assume)


@dataclass(frozen=True, eq=False)
class Finding:
    """One kind of fault in a submission, with all the places where it occurs."""

    code: str
    """Its key in the catalogue."""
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
    """It comes of a convention that another finding names."""
    candidates: tuple[Candidate, ...] = ()
    """The readings that might explain it."""
    place_noun: str = "line"
    """What `lines` counts."""

    @property
    def severity(self) -> Severity:
        """An error forbids the upload, and a warning does not."""
        return CATALOGUE[self.code].severity

    @property
    def effect(self) -> Effect:
        """What it means for the score and for a repair."""
        return CATALOGUE[self.code].effect

    @property
    def title(self) -> str:
        """A few words that name its kind."""
        return CATALOGUE[self.code].title

    @property
    def remedy(self) -> str:
        """What to do about it, as a sentence."""
        if self.is_symptom:
            return "This comes of the convention named above, and goes when the file is converted."
        return CATALOGUE[self.code].remedy

    def places(self, most: int = 8) -> str:
        """The first lines or files, in words."""
        if self.files:
            return listed(self.files, most=most // 2)
        if not len(self.lines):
            return ""
        numbers = ", ".join(map(str, self.lines[:most]))
        more = when(len(self.lines) > most, f" and {len(self.lines) - most:,} more")
        return f"{self.place_noun.capitalize()}{'s' * (len(self.lines) > 1)} {numbers}{more}"

    def to_json(self) -> dict[str, Any]:
        """As the commands print it, with the first hundred places."""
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
    """The findings of one submission, whose rows are lines, records, or whatever its source has."""

    def __init__(self, place_noun: str, found: Iterable[Finding] = ()) -> None:
        super().__init__(found)
        self.place_noun = place_noun

    def copy(self) -> "Findings":
        """Another list, to which findings may be added without changing this one."""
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
        """`message` begins where "3 lines" ends, with `(one|many)` for the word that follows."""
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


_WEIGHTIEST_FIRST = (
    Effect.BLOCKS,
    Effect.CONVERTS,
    Effect.UNCOVERS,
    Effect.SKIPS,
    Effect.NONE,
    Effect.CLIPS,
    Effect.FORMAT,
)


def by_weight(findings: Iterable[Finding]) -> list[Finding]:
    """Errors before warnings, and causes before symptoms; then by harm, and by count."""
    return sorted(
        findings,
        key=lambda each: (
            each.severity != "error",
            each.is_symptom or CATALOGUE[each.code].is_slight,
            # That a file is model output explains all that can be mended in it.
            0.5 if each.code == MODEL_OUTPUT else _WEIGHTIEST_FIRST.index(each.effect),
            -each.count,
        ),
    )


def with_model_output_as_one(
    findings: Sequence[Finding], *, keep_apart: Finding | None = None
) -> list[Finding]:
    """Several errors of form are one fact to a person: the file was not saved for a server."""
    form = [
        each
        for each in findings
        if each.effect is Effect.FORMAT and each.severity == "error" and each is not keep_apart
    ]
    container = next((each for each in form if each.code == MODEL_OUTPUT), None)
    if len(form) < 2 and not container:
        return list(findings)
    message = "This is model output, and not yet an upload file."
    if not container:
        message += f" It differs in this: {'; '.join(each.title for each in form)}."
    # Its lines are shown whole, since no one field is at fault.
    longest = max(form, key=lambda each: len(each.lines))
    as_one = replace(
        longest, code=MODEL_OUTPUT, message=message, columns=_nothing(), is_symptom=False
    )
    return [as_one, *(each for each in findings if each not in form)]


def file_finding(code: str, message: str, files: Sequence[str], images: Any = ()) -> list[Finding]:
    """No finding, or one whose message has the number of files in place of {files}."""
    if not files:
        return []
    said = message.replace("{files}", counted(len(files), "file"), 1)
    return [Finding(code, said, len(files), files=files, images=np.array(images, np.int32))]
