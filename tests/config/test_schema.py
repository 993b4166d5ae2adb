"""The JSON Schema agrees with the loader."""

import json
import re
from pathlib import Path

import pytest
import yaml
from jsonschema.validators import validator_for

from pipeline_eval.config.keys import GATE
from pipeline_eval.config.raw_settings import RawSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def validator(command):
    schema = json.loads(command("schema").out)
    (kind := validator_for(schema, default=None)).check_schema(schema)
    return kind(schema)


def complaints(validator, text):
    """As in an editor, which reads a date as text."""
    document = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return [error.message for error in validator.iter_errors(document)]


def test_it_has_the_loaders_keys_and_describes_each(validator):
    described = {name: key["description"] for name, key in validator.schema["properties"].items()}
    assert described == {name: key.about for name, key in GATE.keys.items()}


def test_it_accepts_the_examples(validator):
    texts = [path.read_text() for path in (ROOT / "examples").glob("**/*gate*.y*ml")]
    gates = [text for text in texts if re.search("(?m)^actual:", text)]
    assert len(gates) >= 2
    assert [complaints(validator, text) for text in gates] == [[]] * len(gates)


def test_it_accepts_the_designs_gate(validator, shared):
    (text,) = re.findall("```yaml\n(.*?)```", (shared / "design.md").read_text(), re.DOTALL)
    assert complaints(validator, text) == []


GOOD = [
    "source: {path: p, format: '${WORD}'}",
    "missing: [NA, null]",
    "source: exports/*.parquet",
    "source: {path: p.txt, format: csv, decimal: ',', storage: {aws_region: x}}",
    "source: {path: '${WORD}'}",
    "positive: 1",
    "classes: [no, 01, 1.5]",
    "missing: ['', NA]",
    "champion: live",
    "champion: {score: live, cutoff: 0.4}",
    "cutoff: ${NUMBER}",
    "start: 2026-03-01",
    "timeout: 90",
    "vars: {a: 1, b: true, c: x}",
    "rules: fnr <= 5%",
    "rules: [{rule: fnr <= 5%, confidence: 0.9, min_support: 3, severity: warn}]",
    "rules: [{rule: fnr <= 5%, waive: [{until: 2027-01-01, owner: a, reason: b}]}]",
    "email: {to: a@example.com, from: b@example.com, when: not_pass}",
]
BAD = [
    "rule: fnr <= 5%",
    "actual: [a, b]",
    "actual:",
    "source: {tabel: t}",
    "source: {path: p, format: word}",
    "source: {connection: x}",
    "truth: {source: t.csv}",
    "rename: [a, b]",
    "slices: [[a]]",
    "rules: [{severity: warn}]",
    "rules: [{rule: fnr <= 5%, severity: fatal}]",
    "rules: [{rule: fnr <= 5%, min_support: 1.5}]",
    "rules: [{rule: fnr <= 5%, waive: {owner: a, reason: b}}]",
    "email: {to: a@example.com}",
]


@pytest.mark.parametrize("text", GOOD + BAD)
def test_it_agrees_with_the_loader(validator, monkeypatch, text):
    monkeypatch.setenv("WORD", "csv")
    monkeypatch.setenv("NUMBER", "0.4")
    Path("gate.yaml").write_text(text)
    assert bool(RawSettings.load(Path("gate.yaml")).mistakes) == bool(complaints(validator, text)) == (text in BAD)
