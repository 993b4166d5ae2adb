from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.keys import GATE, SOURCE
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.config.settings import validate
from pipeline_eval.errors import GateError
from pipeline_eval.rules.parse import parse_rule

GATE_FILE = """\
name: Zürich
source: p.csv
actual: a
predicted: p
classes: [no, 01, 1.10, null]
rules:
  - accuracy >= 90%
"""


def load(data):
    Path("gate.yaml").write_bytes(data.encode() if isinstance(data, str) else data)
    return RawSettings.load(Path("gate.yaml"))


def mistakes(data):
    with pytest.raises(GateError) as caught:
        validate(load(data), judging=True)
    return str(caught.value)


@pytest.mark.parametrize(
    "data",
    [
        GATE_FILE,
        GATE_FILE.encode("utf-8-sig"),
        GATE_FILE.encode("utf-16"),
        GATE_FILE.encode("cp1252"),
        GATE_FILE.replace("\n", "\r\n"),
        GATE_FILE.replace("\n", "\r"),
        GATE_FILE.replace("\n", "  # note\n\n"),
        GATE_FILE.replace(": ", ":\xa0").replace("  - ", "\xa0\xa0-\xa0"),
        f"---\n{GATE_FILE}...\n",
        GATE_FILE.replace("Zürich", "!!python/name:os.system Zürich"),
    ],
    ids=range(10),
)
def test_a_gate_file_as_people_save_it(folder, data):
    raw = load(data)
    validate(raw, judging=True)
    assert (delivery_settings(raw).name, list(raw.get("classes"))) == ("Zürich", ["no", "01", "1.10", "null"])


def test_keys_can_be_merged_from_an_anchor(folder):
    raw = load(GATE_FILE + "  - &soft {rule: mcc >= 0.5, severity: warn}\n  - {<<: *soft, rule: kappa >= 0.5}\n")
    rule = raw.get("rules")[2]
    assert (rule.text, rule.severity) == ("kappa >= 0.5", "warn")


def test_the_environment_is_read_as_text(folder, monkeypatch):
    monkeypatch.setenv("CITY", "x\nactual: ${CITY}")
    raw = load(GATE_FILE + "where: ${CITY} $${CITY}\n")
    assert (raw.get("where"), raw.get("actual")) == ("x\nactual: ${CITY} ${CITY}", "a")


LAUGHS = "x0: &x0 [a, a, a, a, a]\n" + "".join(f"x{n + 1}: &x{n + 1} [{f'*x{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("actual: b\n", "line 8: The key 'actual' is repeated"),
        ("where: ${NO_SUCH_NAME}\n", "line 8: The environment variable NO_SUCH_NAME is not set"),
        ("\t- mcc >= 0.5\n", "line 8: This is not valid YAML"),
        ("---\nrules: [mcc >= 0.5]\n", "not valid YAML"),
        ('html: "out\\0.html"\n', "Line 8 has an escape that is no character"),
        ('html: "C:\\UFFFFFFFF"\n', "not valid YAML"),
        ("#" * 1_000_000, "larger than 1,000,000 bytes"),
        ("slices: " + "[" * 100_000, "more than 20 levels"),
        ("slices: &loop [*loop]\n", "aliases expanded"),
        (LAUGHS, "aliases expanded"),
        (f"where: &long {'x' * 50_000}\nslices: [{'*long, ' * 300}]\n", "aliases expanded"),
    ],
    ids=lambda value: ascii(value[:25]),
)
def test_mistakes_and_bounds(folder, more, message):
    assert message in mistakes(GATE_FILE + more)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_broken_file_still_names_its_outputs(folder, end):
    assert delivery_settings(load("json: out.json\nrules: [\nhtml: out.html\n".replace("\n", end))).files == {
        "html": Path("out.html"),
        "json": Path("out.json"),
    }


def mostly(*words):
    return st.integers(0, 9).flatmap(lambda n: st.sampled_from(words) if n < 9 else st.text(max_size=4))


NUMBERS = ["0", "1", "5%", "0.5", "-1", "1pp", "1e999", "1e-999", "nan", "inf", "1/0", "٣", "²", "9" * 5000, ".", "1,5"]
RULES = st.tuples(
    mostly("fnr", "f0", "f2", "f1e9", "macro_f0.5", "rows", "rate", "count", "recall", "recall_at_fpr", "roc_auc"),
    mostly("", "", "", "(a)", "(*)", "(* -> *)", '("a -> b")', '("', "()", "(1%)", "(0)", "(a -> )", '("\\")'),
    mostly("<=", ">", "==", "=", "≥"),
    mostly(*NUMBERS, "champion", "0.8 * max", "0 * min", "overall -", "baseline +"),
    mostly("", "", "", *NUMBERS),
    mostly("", "", "by a", "by day(a), a", "by", "by day(", 'by "a,b"', "by ,"),
).map(" ".join)
WORDS = mostly(
    *NUMBERS,
    *["", "~", "~nobody/x", "a", "a -> b", "7d", "9999999999d", "0d", "2026-02-30", "0001-01-01", "9999-12-31"],
    *["2026-03-01T00:00+99:00", "UTC", "../x", "Europe", "utf-8", "hex", "x://[", "a@b", "${", "*x", "&x", "true"],
)
KEYS = st.sampled_from([*GATE.keys, *SOURCE.keys, "rule", "waive", "until", "slice", "key", "to", "from", "<<"])
VALUES = st.recursive(
    WORDS | RULES,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS | WORDS, inner, max_size=3).map(
            lambda keys: "{" + ", ".join(f"{key}: {value}" for key, value in keys.items()) + "}"
        )
    ),
    max_leaves=5,
)
VALID = {"source": "p.csv", "actual": "a", "predicted": "p", "time": "t", "rules": "[mcc >= 0.5]"}
NEAR_VALID = st.dictionaries(KEYS, VALUES, max_size=2).map(
    lambda keys: "".join(f"{key}: {value}\n" for key, value in (VALID | keys).items())
)


@settings(max_examples=500)
@given(RULES | st.text())
def test_any_text_is_a_rule_or_a_gate_error(text):
    with suppress(GateError):
        assert parse_rule(text).text


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.one_of(NEAR_VALID, st.text() | st.binary()))
@example("? [a]\n: b\n")
def test_any_file_is_a_gate_or_a_gate_error(folder, data):
    raw = load(data)
    assert delivery_settings(raw).name
    with suppress(GateError):
        validate(raw, judging=True)
        assert not raw.mistakes
