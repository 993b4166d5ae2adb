"""JUnit and Markdown, read back by parsers, and outputs that fail."""

from dataclasses import replace
from html import unescape
from xml.etree.ElementTree import fromstring

import pytest

import pipeline_eval as pe
from pipeline_eval.report import page
from pipeline_eval.report.junit import to_junit
from pipeline_eval.report.page import to_markdown


def outcomes(result):
    return {test.get("name"): test[0].tag for test in fromstring(to_junit(result).encode()).iter("testcase")}


def rendered(result):
    return (
        pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(result))
    )


def test_junit_is_red_exactly_when_the_gate_stops_the_pipeline(any_result):
    [suite] = fromstring(to_junit(any_result).encode())
    found = {tag: len(suite.findall(f"testcase/{tag}")) for tag in ("failure", "error", "skipped")}
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors", "skipped")] == [len(suite), *found.values()]
    assert bool(found["failure"] + found["error"]) == bool(any_result.exit_code)
    assert len({test.get("name") for test in suite}) == len(suite)


def test_junit_has_a_test_for_each_check(case):
    assert outcomes(case("fraud")) == {
        "verdict": "failure",
        "recall >= 85%": "failure",
        "precision >= 75%": "skipped",
        "roc_auc >= champion": "system-out",
        "fnr <= 25% by region: fnr(fraud) for region = APAC": "skipped",
        "fnr <= 25% by region: fnr(fraud) for region = EU": "system-out",
        "fnr <= 25% by region: fnr(fraud) for region = US": "system-out",
    }


def test_junit_has_the_notes():
    result = pe.check({"a": ["Spam", "Ham"], "p": ["spam", "ham"]}, actual="a", predicted="p", rules=["rows >= 1"])
    [note] = result.notes
    assert note in fromstring(to_junit(result).encode()).find(".//testcase[@name='verdict']/system-out").text


def test_junit_sums_up_the_checks_past_a_thousand(case):
    found = outcomes(case("sliced"))
    assert (len(found), found["accuracy >= 75% by shop: the other checks"]) == (1002, "failure")


def test_markdown_has_the_verdict_the_cause_and_the_matrix(case):
    html = rendered(case("spam"))
    assert html.startswith("<h2>✕ FAIL: spam-filter failed its gate</h2>")
    assert "Miss rate is 23.5%, above the maximum of 5%</strong><br>40 of 170 spam missed." in html
    assert ">40 (FN · Type II)</td>" in html


def test_markdown_fits_a_comment_and_its_tables_are_whole(any_result):
    assert len(to_markdown(any_result)) < 65_536
    assert "|" not in rendered(any_result).replace("a|b", "")


def test_labels_stay_text_in_markdown(case):
    html = rendered(case("hostile"))
    assert not any(tag in html for tag in ("<script", "<img", "<em>", "<a ", "<code>", "@all"))
    assert "a|b *c* [d](e) `f`" in unescape(html)


@pytest.mark.parametrize("line", ["# x", "- x", "1. x", "12) x", "===", "> x", "    x", "~~~", "___", "<!--", "a\\"])
def test_a_line_of_an_error_stays_a_paragraph_in_markdown(case, line):
    assert f"<p>{line.strip()}</p>" in unescape(rendered(replace(case("error"), reason=line)))


@pytest.mark.parametrize(("rule", "code"), [("accuracy >= 50%", 4), ("accuracy >= 90%", 1)])
def test_an_output_that_cannot_be_rendered_loses_no_other(command, folder, monkeypatch, rule, code):
    monkeypatch.setattr(page, "to_html", lambda _: 1 / 0)
    (folder / "p.csv").write_text("a,p\n1,1\n0,1\n")
    outputs = [part for kind in ("json", "html", "junit", "markdown") for part in (f"--{kind}", f"out/{kind}")]
    ran = command("check", "p.csv", "--actual", "a", "--predicted", "p", "--rule", rule, *outputs)
    assert ran.code == code
    assert "`html` could not be written" in ran.err
    assert {path.name for path in (folder / "out").iterdir()} == {"json", "junit", "markdown"}
