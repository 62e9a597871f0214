"""Up to five labels an image."""

from functools import partial

from ilsvrc_core.analysis.extras import guess_extras
from ilsvrc_core.analysis.guesses import analyse_guesses
from ilsvrc_core.checks.diagnosis import diagnose_guesses
from ilsvrc_core.checks.guess_rows import read_guess_rows
from ilsvrc_core.checks.guess_rules import validate_guesses
from ilsvrc_core.checks.writing import GUESSES
from ilsvrc_core.devkits.dataset import Form, Kind
from ilsvrc_core.metrics.guesses import ABSENT
from ilsvrc_core.results.guesses import GuessResult
from ilsvrc_core.results.ledger import query
from ilsvrc_core.tasks.task import Metric, Task

CLS = Task(
    name="cls",
    title="Classification",
    kind=Kind.LABELLED,
    metrics=(
        Metric("top5_error", "Top-5 error", ".3%", query(rank=ABSENT), is_error=True),
        Metric("top1_error", "Top-1 error", ".3%", query(rank=range(1, ABSENT + 1)), is_error=True),
    ),
    read=partial(read_guess_rows, with_boxes=False),
    validate=validate_guesses,
    diagnose=diagnose_guesses,
    score=GuessResult,
    analyse=analyse_guesses,
    extras=guess_extras,
    # Kaggle has no form for labels alone.
    forms=lambda _, dataset: [GUESSES[Form.TINY if dataset.form is Form.KAGGLE else dataset.form]],
)
