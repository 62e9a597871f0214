import csv
import hashlib
import html
import re

from ilsvrc_core import evaluate
from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.exports.tables import as_csv, as_latex, as_markdown
from ilsvrc_core.workflows.review import Note, Notebook, Subject
from tests.support import kits

TABLE = Table(
    "classes",
    "Classes",
    [Column("name", "Class"), Column("score", "AP", ".2f")],
    [["<script>", -1 / 3], ["=1+1", float("nan")], ["a|b_c & 5% \\", 1.0]],
)


def test_csv_keeps_text_inert_and_numbers_whole():
    assert list(csv.reader(as_csv(TABLE).splitlines()))[1:3] == [
        ["<script>", str(-1 / 3)],
        ["'=1+1", ""],
    ]


def test_markdown_escapes():
    assert as_markdown(TABLE).splitlines()[2::2] == [
        "| &lt;script&gt; | -0.33 |",
        r"| a\|b\_c &amp; 5% \\ | 1.00 |",
    ]


def test_latex_escapes():
    assert r"a\textbar{}b\_c \& 5\% \textbackslash{} & 1.00 \\" in as_latex(TABLE)


def test_report_leads_with_the_overview_and_counts_at_the_best_f1(tmp_path, demo, ilsvrc):
    files = demo / "ILSVRC", demo / "submissions/det.txt"
    assert ilsvrc("report", *files, "-o", tmp_path / "report.html")[0] == 0
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    overview, _, rest = page.partition("All metrics")
    evaluation = evaluate(*files)
    assert f"<b>{evaluation.metrics['map']:.3f}</b>" in overview
    assert "95% interval 0." in overview
    assert re.findall("<h4>(.*)</h4>", overview) == [each.title for each in evaluation.insights]
    assert overview.count("<img") > len(evaluation.insights) > 0
    for later in ("SHA-256", "How this was read"):
        assert (later in overview, later in rest) == (False, True)
    best = evaluation.thresholds.overall.best_f1()
    assert f"at confidence ≥ {best.confidence:.3g}, which gives the best F1" in rest
    assert f"{best.false} false positives" in rest
    assert "not those of the whole file" in rest


def test_report_of_two_runs_leads_with_the_change_from_the_first(tmp_path, demo, ilsvrc):
    runs = demo / "submissions/det-baseline.txt", demo / "submissions/det.txt"
    assert ilsvrc("report", demo / "ILSVRC", *runs, "-o", tmp_path / "report.html")[0] == 0
    before_tables = (tmp_path / "report.html").read_text("utf-8").partition("<table")[0]
    for expected in ("from det-baseline.txt (A) to det.txt (B)", '"lead">mAP rose', "<h4>", "<img"):
        assert expected in before_tables


def test_report_is_self_contained_and_keeps_text_as_text(tmp_path, write, ilsvrc):
    root = kits.write_task(
        tmp_path / "kit", "det", {"image_1": [(1, 0, 0, 50, 50), (1, 70, 70, 99, 99)]}, 1
    )
    kits.put(root / "devkit/data/map_det.txt", [f"{kits.wnid(1)} 1 <script>alert(1)</script>"])
    first, second = (
        write(["1 1 0.9 0 0 50 50"], "<b>.txt"),
        write(["1 1 0.9 9 0 0 50"], "second.txt"),
    )
    Notebook().save(
        Note(Subject.of(evaluate(root, first).dataset, 0), "ambiguous", "<img src=x> =cmd")
    )
    assert ilsvrc("report", root, first, second, "-o", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    digest = hashlib.sha256(first.read_bytes()).hexdigest()
    for expected in (
        digest,
        "&lt;script&gt;",
        "&lt;img src=x&gt;",
        "&lt;b&gt;.txt",
        "Inverted boxes",
        "Comparison",
        "Worst failures",
        "<svg",
        "0.500",
    ):
        assert expected in page
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
