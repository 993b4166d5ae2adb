"""The manual's links lead somewhere, and its references are complete. integrations/test_manual.py runs its examples."""

import re

import pytest

import pipeline_eval as pe
from docs.tables import PLACE, all_tables, with_tables
from pipeline_eval.config.keys import GATE, SOURCE, TRUTH
from pipeline_eval.metrics.catalog import ALIASES, METRICS
from pipeline_eval.report.message import compose
from tests.manual import PAGES, ROOT, steady


def named_in(*pages):
    return set(re.findall(r"`([\w.]+)[`(:]", " ".join(PAGES[f"docs/{page}"] for page in pages)))


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]


def test_the_generated_tables_are_current():
    tables = all_tables()
    assert [page for page, text in PAGES.items() if with_tables(text, tables) != text] == [], "Run `make docs`."


def test_each_generated_table_is_shown_once():
    assert sorted(name for text in PAGES.values() for name in PLACE.findall(text)) == sorted(all_tables())


def test_a_table_that_was_edited_by_hand_is_put_right():
    page = PAGES["docs/gate-file.md"]
    edited = page.replace("| `timeout` |", "| `time_out` |")
    assert edited != page == with_tables(edited, all_tables())


def test_every_metric_key_and_field_is_documented():
    assert {*METRICS, *ALIASES} <= named_in("metrics.md")
    assert {*GATE.keys, *SOURCE.keys, *TRUTH.keys} - {"frame", "connection"} <= named_in("gate-file.md")
    result = pe.check({"a": [1], "p": [1]}, actual="a", predicted="p", rules="fn == 0").to_dict()
    assert {*result, *result["rows"], *result["checks"][0]} <= named_in("result.md")


def test_the_subject_that_is_shown_is_the_real_one(folder):
    result = pe.check(ROOT / "examples" / "spam" / "gate.yaml", html="report.html", json="result.json")
    assert steady(compose(result)["Subject"]) in steady(PAGES["docs/email.md"])
