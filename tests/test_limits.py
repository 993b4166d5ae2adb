"""Input at the edges: very many values, and text that looks like code."""

import csv
import json
import re
from email import message_from_bytes, policy
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from markdown_it import MarkdownIt

import pipeline_eval as pe
from pipeline_eval.counts.model import MOST_CELLS, MOST_CLASSES, MOST_SLICES


def save(name, columns, rows):
    duckdb.connect().execute(f"COPY (SELECT {columns} FROM RANGE({rows}) AS t(i)) TO '{name}'")
    return name


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("ids", ["i", "i // 3", "IF(i < 150000, 0, i)"], ids=["unique", "repeated", "late"])
@pytest.mark.parametrize("role", [{"actual": "ref"}, {"predicted": "ref"}, {"slices": ["ref"]}], ids=str)
def test_ids_as_labels_or_slices_are_refused_by_name(folder, suffix, ids, role):
    name = save(f"p.{suffix}", f"i % 2 AS a, 1 AS p, {ids} AS ref", 3 * MOST_SLICES + 30)
    with pytest.raises(pe.PipelineEvalError, match="The column 'ref' has more than"):
        pe.report(name, **{"actual": "a", "predicted": "p"} | role)


def test_ten_thousand_classes(folder):
    name = save("p.parquet", "i % 10000 AS a, IF(i < 30000, i, i + 1) % 10000 AS p", 40_000)
    result = pe.check(name, actual="a", predicted="p", rules=["recall(*) == 75%"])
    assert (result.verdict, len(result.checks), result.metrics["accuracy"].value) == ("pass", 10_000, 0.75)


def test_the_most_slices(folder):
    name = save("p.parquet", "1 AS a, IF(i = 7, 0, 1) AS p, i AS store", MOST_SLICES)
    checks = pe.check(name, actual="a", predicted="p", rules=["fn == 0 by store"]).checks
    assert (len(checks), [check.slice for check in checks if check.status == "fail"]) == (MOST_SLICES, [{"store": "7"}])


def test_the_docs_state_the_limits():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    for name, most in {"Classes": MOST_CLASSES, "Slices": MOST_SLICES, "Cells": MOST_CELLS}.items():
        assert re.search(rf"\| {name}[^|]*\| {most:,} \|", page)


HOSTILE = [
    "'); DROP TABLE t; --",
    '" OR ""="',
    "<script>alert(1)</script><img src=x onerror=alert(1)>",
    "</td></style>]]>&amp;<!--",
    "{{ 6 * 111 }}{% raw %}{0}{files}%s",
    "\x1b[2J\x1b]0;title\x07\x9b\u202ex",
    "x\r\nBcc: thief@example.com\n::error::x",
    "[link](javascript:alert(1)) ![x](x) | `x` **x**",
    "back\\",
]
OUTPUTS = ["html", "json", "junit", "markdown", "eml"]


class Markup(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def assert_inert(page):
    markup = Markup(page)
    for _, attributes in markup.tags:
        assert "onerror" not in attributes and attributes.get("src") != "x"
        assert not attributes.get("href", "").startswith("javascript")
    shown = re.sub("[0-9a-f]{32}", "", markup.text)  # The run's random id may hold any digits.
    assert "<script>alert(1)" not in page and "666" not in re.findall(r"[\d.,]+", shown)
    return markup.text


def outputs_of(command, gate):
    """Runs a gate, checks that nothing in its outputs acts as code, and returns the result and the page's text."""
    Path("gate.yaml").write_text(json.dumps(gate | {kind: f"out.{kind}" for kind in OUTPUTS}))
    done = command("check", "gate.yaml")
    texts = {kind: Path(f"out.{kind}").read_text(encoding="utf-8") for kind in OUTPUTS}
    assert not re.search("[\x1b\x07\x9b\u202e]|^::error", done.text + texts["markdown"], re.MULTILINE)
    assert ElementTree.fromstring(texts["junit"].encode()).find(".//script") is None
    assert_inert(MarkdownIt().enable("table").render(texts["markdown"]))
    mail = message_from_bytes(Path("out.eml").read_bytes(), policy=policy.default)
    assert "Bcc" not in mail
    assert_inert(mail.get_body(["html"]).get_content())
    return json.loads(texts["json"]), assert_inert(texts["html"])


def write(name, rows):
    if name.endswith("csv"):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    elif name.endswith("jsonl"):
        Path(name).write_text("\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:]))
    else:
        pq.write_table(pa.table({column: values for column, *values in zip(*rows, strict=True)}), name)
    return name


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_stays_text(command, suffix, text):
    a, p, s, w = (f"{role} {text}" for role in "apsw")
    rows = [
        (a, p, s, w),
        (text, "ok", text, "1"),
        (text, text, text, "1"),
        ("ok", "ok", text, "1"),
        ("ok", "ok", "x", "1"),
    ]
    gate = {
        "name": text, "source": write(f"p.{suffix}", rows), "actual": a, "predicted": p, "weight": w, "id": s,
        "where": '"{}" = :value'.format(s.replace('"', '""')), "vars": {"value": text},
        "required_slices": {s: [text]}, "rules": ["recall(*) >= 90%"],
    }  # fmt: skip
    result, page = outputs_of(command, gate)
    assert result["verdict"] == "fail", result["reason"]
    assert {(cell["actual"], cell["predicted"]) for cell in result["matrix"]} == {
        (text, "ok"),
        (text, text),
        ("ok", "ok"),
    }
    assert result["rows"]["total"] == 3
    assert text in page or not text.isprintable()


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_text_stays_text_in_an_error(command, text):
    gate = {"source": write("p.csv", [("a", "s"), ("1", text)]), "actual": "a", "score": "s", "rules": ["fn == 0"]}
    result, _ = outputs_of(command, gate)
    assert "cannot be read as a number" in result["reason"]
