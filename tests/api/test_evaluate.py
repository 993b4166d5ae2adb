"""What a run says of `explain`, and when a fault makes it count again."""

from datetime import date

import polars as pl
import pytest

import pipeline_eval as pe
from pipeline_eval.counting.run import CountRun

ROWS = pl.DataFrame({"a": [1, 0], "p": [1, 0], "country": ["DE", "FR"], "user": [{"os": "x"}, {"os": "y"}]})
KEYS = {"actual": "a", "predicted": "p"}
TIMES = {"time": "t", "matures_after": "30d", "as_of": "2026-04-01", "preview": "7d"}


@pytest.mark.parametrize("source", [ROWS, ROWS.lazy(), "rows.parquet"], ids=["frame", "lazy", "file"])
def test_a_misspelt_explain_column_gets_a_note_while_the_gate_passes(folder, source):
    ROWS.write_parquet("rows.parquet")
    result = pe.check(source, **KEYS, rules="fn == 0", explain=["contry", "Country", "user.os"])
    assert result.passed
    assert result.notes == ["`explain` names 'contry', but there is no such column. Did you mean 'country'?"]
    assert not pe.check(source, **KEYS, rules="fn == 0", explain="all").notes


def test_a_misspelt_explain_column_gets_one_note_when_the_gate_fails():
    result = pe.check(ROWS.with_columns(p=0), **KEYS, rules="fnr <= 5%", explain=["contry"])
    assert sum("'contry'" in note for note in result.notes) == 1


@pytest.mark.parametrize(
    ("keys", "cause"), [({"weight": "w"}, "holds '-1.0'. A weight is"), ({"classes": ["0", "2"]}, "`classes`")]
)
def test_a_fault_in_the_judged_rows_is_not_counted_again_without_the_preview(monkeypatch, keys, cause):
    counted, count = [], CountRun.count
    monkeypatch.setattr(CountRun, "count", lambda run, read: counted.append(run) or count(run, read))
    rows = ROWS.with_columns(t=date(2026, 1, 1), w=-1.0)
    with pytest.raises(pe.DataError, match=cause):
        pe.report(rows, **KEYS, **TIMES, **keys)
    assert len(counted) == 1
