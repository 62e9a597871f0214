import re
from pathlib import Path

from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.validation.catalogue import CATALOGUE

ROOT = Path(__file__).parents[2]


def test_every_finding_is_documented_with_its_severity_and_remedy():
    rows = re.findall(
        r"^\| `([\w-]+)` \| (\w+) \| .+ \| (.+) \|$",
        (ROOT / "docs/findings.md").read_text("utf-8"),
        re.MULTILINE,
    )
    for benchmark in BENCHMARKS:
        benchmark.load_task()
    assert set(rows) == {(code, kind.severity, kind.remedy) for code, kind in CATALOGUE.items()}


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    ]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []
