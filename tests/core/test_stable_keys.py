"""Titles are for people: rewording them changes neither JSON nor what options accept."""

import pytest

from ilsvrc_core.analysis.facets import Category, Facet
from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.analysis.table import Column, Table
from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric
from ilsvrc_core.demo import CASES

VALID_CASES = {case.name: case for case in CASES if case.name != "faulty"}
REWORDED = "Reworded"


@pytest.fixture
def reword_titles(monkeypatch):
    def reword():
        # A property outranks an instance's own value, so this reaches module constants too.
        title = property(lambda _: REWORDED, lambda _, given: None)
        for kind in (Category, Facet, Column, Table, ImageScore, MetricValue, UnofficialMetric):
            monkeypatch.setattr(kind, "title", title, raising=False)

    return reword


@pytest.mark.parametrize("name", VALID_CASES)
def test_json_is_unchanged_when_titles_change(demo, ilsvrc, reword_titles, name):
    dataset_root = demo / VALID_CASES[name].dataset_root
    first, second = (demo / each for each in VALID_CASES[name].prediction_paths)

    def documents():
        _, failures = ilsvrc("failures", dataset_root, first, "--json")
        # A slice's row has its title as a value, under a key that must stay.
        for rows in failures["slices"].values():
            for row in rows:
                row.update({key: "" for key, value in row.items() if isinstance(value, str)})
        _, compared = ilsvrc("compare", dataset_root, first, second, "--json")
        for insight in (*failures["insights"], *compared["differences"][0]["insights"]):
            del insight["text"]
        return failures, ilsvrc("score", dataset_root, first, "--extra", "--json"), compared

    before = documents()
    reword_titles()
    assert documents() == before
    assert f"{REWORDED},{REWORDED}" in ilsvrc("failures", dataset_root, first, "--format", "csv")[1]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("det", "--cause poor-box --sort iou"),
        ("det", "--outcome missed --where predicted=nothing"),
        ("det", "--where size=large --where crowd=4-to-9"),
        ("cls", "--outcome right-in-five --where rank=second"),
        ("vid", "--where occlusion=clear --where motion=medium"),
        ("parsing", "--cause boundary --outcome wrong"),
    ],
)
def test_options_select_the_same_when_titles_change(demo, ilsvrc, reword_titles, name, options):
    case = VALID_CASES[name]
    command = (
        "failures",
        demo / case.dataset_root,
        demo / case.prediction_paths[0],
        *options.split(),
        "--json",
    )
    before = ilsvrc(*command)[1]["selected"]
    reword_titles()
    assert ilsvrc(*command)[1]["selected"] == before > 0
