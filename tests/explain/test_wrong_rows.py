"""The file that `errors` writes."""

import csv
import json
from datetime import date
from decimal import Decimal
from uuid import UUID

import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.explain.export import WRITERS
from pipeline_eval.result.causes import WrongRows

KEYS = {"actual": "a", "predicted": "p", "rules": "fnr <= 50% by r"}
ROWS = {"k": list(range(8)), "a": [1, 1, 1, 0, 0, 1, None, 1], "p": [0, 1, 1, 1, 1, 0, 1, 0], "r": list("xxxxyyyy")}
READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "jsonl": pl.read_ndjson}


@pytest.mark.parametrize("kind", READERS)
def test_the_errors_that_broke_a_rule_come_first_and_each_run_replaces_the_file(kind, tmp_path):
    keys = KEYS | {"errors": (path := tmp_path / f"wrong.{kind}"), "id": "k", "no_actual": "exclude"}
    assert not pe.check(ROWS, **keys).notes
    assert READERS[kind](path)["k"].to_list() == [5, 7, 4, 0, 3]
    result = pe.check(ROWS, **keys, max_errors=1)
    assert READERS[kind](path).select("k", "r").rows() == [(5, "y")] and "1 row of 5" in result.notes[0]
    assert "wrong_rows" not in result.to_dict()
    with pytest.raises(pe.DataError):
        pe.check(ROWS, **keys | {"actual": "absent"})
    assert not path.exists()


def test_a_perfect_model_leaves_only_the_header_and_stored_counts_leave_no_file(tmp_path):
    keys = KEYS | {"errors": (path := tmp_path / "wrong.csv")}
    pe.check({"a": [1], "p": [1], "r": ["x"]}, **keys, json=tmp_path / "r.json")
    assert path.read_text() == '"a","p","r","actual_class","predicted_class","pipeline_eval_run"\n'
    result = pe.check(counts=tmp_path / "r.json", **keys)
    assert (result.exit_code, path.exists()) == (0, False) and "`errors` was not written" in result.notes[0]


def test_rows_have_their_truth_and_the_classes_that_the_gate_read(tmp_path):
    truth = {"source": {"k": [1, 2], "a": ["chargeback", "fraud"], "by": ["desk", "bank"]}, "key": "k"}
    keys = {"truth": truth, "rename": {"chargeback": "fraud"}, "no_actual": "ok", "positive": "fraud"}
    rows, path = {"k": [1, 2, 3, 4], "s": [0.1, 0.9, 0.8, 0.2]}, tmp_path / "wrong.jsonl"
    result = pe.check(rows, actual="a", score="s", **keys, rules="fnr <= 5%", errors=path)
    assert [list(json.loads(line).values()) for line in path.read_text().splitlines()] == [
        [1, 0.1, "chargeback", "desk", "fraud", "ok", result.run.id],
        [3, 0.8, None, None, "ok", "fraud", result.run.id],
    ]


@pytest.mark.parametrize("name", ["data/p.csv", "data/new.csv", "truth.csv"])
def test_no_input_is_overwritten(name, tmp_path):
    (tmp_path / "data").mkdir()
    files = {tmp_path / "data" / "p.csv": "k,p,r\n1,0,x\n", tmp_path / "truth.csv": "k,a\n1,1\n"}
    for path, text in files.items():
        path.write_text(text)
    with pytest.raises(pe.GateError, match="which the gate reads"):
        pe.check(
            tmp_path / "data", **KEYS, truth={"source": tmp_path / "truth.csv", "key": "k"}, errors=tmp_path / name
        )
    assert {path: path.read_text() for path in tmp_path.rglob("*.csv")} == files


def test_a_source_that_is_taken_for_the_flags_value_is_kept(tmp_path):
    (path := tmp_path / "p.csv").write_text("a,p\n1,0\n")
    with pytest.raises(pe.GateError, match="looks like an input"):
        pe.check(**KEYS, errors=path)
    assert path.exists()


@pytest.mark.parametrize("keys", [{"errors": "wrong.xlsx"}, {"max_errors": 0}, {"max_errors": 10**7}])
def test_mistakes(keys):
    with pytest.raises(pe.GateError, match=f"`{next(iter(keys))}` must"):
        pe.check(ROWS, **KEYS, **keys)


def test_text_stays_text_in_a_spreadsheet():
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r1", "＝1"]
    plain = ["-5", "a;=1", 'say "=1"', -2.5]
    written = WRITERS[".csv"](WrongRows(["=name"], [(value,) for value in formulas + plain])).decode()
    cells = [cell for (cell,) in csv.reader(written.splitlines(keepends=True), delimiter=";")]
    assert cells == [*(f"'{text}" for text in ["=name", *formulas]), *map(str, plain)]


@pytest.mark.parametrize("kind", READERS)
def test_values_of_any_type(kind):
    rows = [(1, {"x": [1.5]}, UUID(int=1), Decimal("1.10"), date(2026, 3, 1), {}), ("b", None, None, None, None, {})]
    found = READERS[kind](WRITERS[f".{kind}"](WrongRows(list("uvwxyz"), rows)))
    assert (
        list(map(str, found["u"])) == ["1", "b"] and float(found["x"][0]) == 1.1 and str(found["y"][0]) == "2026-03-01"
    )


@pytest.mark.parametrize("kind", READERS)
def test_only_an_earlier_runs_wrong_rows_are_replaced(kind, tmp_path):
    (path := tmp_path / f"keep.{kind}").write_bytes(data := WRITERS[f".{kind}"](WrongRows(["actual_class"], [(1,)])))
    with pytest.raises(pe.GateError, match="looks like an input"):
        pe.check(ROWS, **KEYS, errors=path)
    assert path.read_bytes() == data


def test_a_gate_whose_source_has_a_mistake_leaves_no_earlier_wrong_rows(tmp_path):
    (gate := tmp_path / "gate.yaml").write_text("source: ${NEVER_SET}\nactual: a\npredicted: p\nerrors: wrong.csv")
    pe.check(ROWS, **KEYS, errors=tmp_path / "wrong.csv")
    with pytest.raises(pe.GateError, match="NEVER_SET"):
        pe.check(gate, rules="fnr <= 5%")
    assert not (tmp_path / "wrong.csv").exists()


@pytest.mark.parametrize("key", ["errors", "json"])
@pytest.mark.parametrize("table", ["'{}'", '"{}"', "/* don't */ '{}'", "read_csv(:ids)"])
def test_no_output_goes_where_the_gates_sql_reads(key, table, tmp_path):
    pattern = str(tmp_path / "ids*.csv")
    keys = {"where": f"k IN (SELECT k FROM {table.format(pattern)})", "vars": {"ids": pattern} if ":" in table else {}}
    with pytest.raises(pe.GateError, match="which the gate reads"):
        pe.check(ROWS, **KEYS, **keys, **{key: tmp_path / "ids2.csv"})


@pytest.mark.parametrize(("most", "misses"), [(3, 3), (5, 5), (7, 5)])
def test_from_parquet_the_errors_that_broke_a_rule_come_first_even_if_they_lie_last(most, misses, tmp_path):
    pl.DataFrame({"a": [0] * 20 + [1] * 5, "p": [1] * 20 + [0] * 5}).write_parquet(source := tmp_path / "p.parquet")
    pe.check(source, **KEYS | {"rules": "fnr <= 50%"}, errors=(path := tmp_path / "wrong.csv"), max_errors=most)
    assert pl.read_csv(path)["a"].to_list() == [1] * misses + [0] * (most - misses)
