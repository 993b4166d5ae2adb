"""One run is never taken for another: as a baseline, in a trend, or under `--counts`."""

import json
import random
import shutil
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path

import pytest

import pipeline_eval as pe
from pipeline_eval.result.overlap import EARLIEST, LATEST, CountedRun, overlapping
from tests.fixtures.make import FOLDER

ROWS = "v,a,p,t,id\nmodel-seven,1,1,2026-03-01,1\nmodel-eight,1,0,2026-03-01,2\n"
KEYS = {"actual": "a", "predicted": "p", "rules": "fnr <= 5%"}
QUERY = "select * from 'p.csv' where v = :v"


@pytest.fixture(autouse=True)
def data(folder):
    Path("p.csv").write_text(ROWS)


def unnamed_gate(folder):
    Path(folder).mkdir(parents=True)
    Path(folder, "p.csv").write_text(ROWS)
    text = "source: p.csv\nactual: a\npredicted: p\nhistory: ../runs.db\nrules: [recall >= baseline]\n"
    Path(folder, "gate.yaml").write_text(text)
    return f"{folder}/gate.yaml"


def test_two_gates_without_a_name_share_no_baseline():
    churn, fraud = unnamed_gate("gates/churn"), unnamed_gate("gates/fraud")
    accepted = pe.check(churn, accept=True)
    with pytest.raises(pe.GateError, match="Give each gate its own `name`"):
        pe.check(fraud, accept=True)
    shutil.move("gates", "moved")
    assert pe.check("moved/churn/gate.yaml").run.baseline == accepted.run.id
    assert pe.check("moved/fraud/gate.yaml", name="gate").verdict == "pass"


def test_a_pass_of_one_version_does_not_supersede_the_failure_of_another(command):
    keys = KEYS | {"history": "runs.db", "time": "t", "start": "2026-03-01", "end": "2026-03-02", "where": "v = :v"}
    results = [pe.check("p.csv", **keys, vars={"v": v}) for v in ("model-eight", "model-seven", "model-seven")]
    lines = command("history", "runs.db").out.splitlines()[1:]
    assert ["superseded" in line for line in lines] == [False, True, False]
    assert [result.trends[0].change for result in results] == [None] * 3


def test_stored_counts_are_of_the_gates_query():
    source, keys = {"query": QUERY}, KEYS | {"vars": {"v": "model-seven"}}
    pe.check(source, **keys, json="r.json")
    assert pe.check(source, **keys, counts="r.json").passed and pe.check(**keys, counts="r.json").passed
    for other in ({"query": QUERY.replace("=", "<>")}, "p.csv"):
        with pytest.raises(pe.DataError, match=r"`source\.query`"):
            pe.check(other, **keys, counts="r.json")


def test_a_result_of_format_1_is_known_by_the_query_that_it_sent():
    stored, keys = FOLDER / "queries" / "result-1.json", KEYS | {"vars": {"v": "model-seven"}}
    truth = {"source": {"query": "select id, a from 'p.csv'"}, "key": "id"}
    assert pe.check({"query": QUERY}, truth=truth, **keys, counts=stored).passed
    with pytest.raises(pe.DataError, match=r"`source\.query`"):
        pe.check({"query": QUERY.replace("=", "<>")}, truth=truth, **keys, counts=stored)
    with pytest.raises(pe.DataError, match=r"`truth\.query`"):
        pe.check({"query": QUERY}, truth=truth | {"source": "p.csv"}, **keys, counts=stored)


def test_a_hidden_value_still_tells_two_runs_apart(monkeypatch):
    Path("gate.yaml").write_text('source: p.csv\nwhere: v = :v\nvars: {v: "${MODEL_KEY}"}\n')
    monkeypatch.setenv("MODEL_KEY", "model-seven")
    pe.check("gate.yaml", **KEYS, json="r.json")
    assert "model-seven" not in Path("r.json").read_text()
    assert pe.check("gate.yaml", **KEYS, counts="r.json").passed
    monkeypatch.setenv("MODEL_KEY", "model-eight")
    with pytest.raises(pe.DataError, match="another hidden value"):
        pe.check("gate.yaml", **KEYS, counts="r.json")


def test_stored_counts_do_not_stand_in_for_a_look_that_was_not_taken():
    keys = KEYS | {"id": "id", "rules": "accuracy >= 1%"}
    pe.check("p.csv", **keys, json="r.json")
    assert "did not look for repeated ids" in pe.check(**keys, confidence="90%", counts="r.json").reason
    truth = {"source": {"id": ["01", "2"], "a": [1, 1]}, "key": "id"}
    pe.check("p.csv", **keys, truth=truth, json="r.json")
    with pytest.raises(pe.DataError, match="did not look for keys that miss each other"):
        pe.check(**keys, truth=truth, no_actual=0, counts="r.json")


def test_runs_that_each_kept_one_row_of_a_key_do_not_add_up():
    keys = KEYS | {"id": "id", "time": "t", "repeats": "latest"}
    for day in (1, 2):
        pe.check("p.csv", **keys, start=f"2026-03-0{day}", end=f"2026-03-0{day + 1}", json=f"{day}.json")
    assert pe.check(**keys, counts="1.json").rows.evaluated == 2
    with pytest.raises(pe.DataError, match="their sum could hold several"):
        pe.check(**keys, counts=["1.json", "2.json"])


def test_overlaps_are_those_that_comparing_every_pair_finds():
    def overlap(one, other):
        short, long = sorted((one.source, other.source), key=len)
        compared = min(one.start, other.start) > EARLIEST or long[-len(short) :] == short
        windowed = any((run.start, run.end) != (EARLIEST, LATEST) for run in (one, other))
        return compared and windowed and one.start < other.end and other.start < one.end

    draw, days = random.Random(0), [datetime(2026, 3, 1, tzinfo=UTC) + timedelta(day) for day in range(12)]
    for _ in range(2000):
        runs = []
        for at in range(draw.randint(2, 4)):
            first, source = draw.randrange(10), draw.choice([("p",), ("x", "p"), ("y", "p"), ("q",)])
            start, end = draw.choice([days[first]] * 2 + [EARLIEST]), draw.choice([*days[first + 1 :][:2], LATEST])
            runs.append(CountedRun("", str(at), source, start, end, ""))
        assert any(overlapping(runs)) == any(overlap(*pair) for pair in combinations(runs, 2)), runs


def test_a_result_of_format_1_took_no_look_at_keys_or_ids():
    stored, keys = FOLDER / "queries" / "result-1.json", KEYS | {"vars": {"v": "model-seven"}}
    truth = {"source": {"query": "select id, a from 'p.csv'"}, "key": "id"}
    reason = pe.check(truth=truth, **keys, id="id", confidence="90%", counts=stored).reason
    assert "did not look for repeated ids" in reason
    assert pe.check(truth=truth, **keys, no_actual=0, counts=stored).passed  # Every row joined.
    result = json.loads(stored.read_text())
    result["counts"]["cells"][0]["rows"].append([[], [None, "0", None], [1, 1, 1]])
    Path("r.json").write_text(json.dumps(result))
    with pytest.raises(pe.DataError, match="did not look for keys that miss each other"):
        pe.check(truth=truth, **keys, no_actual=0, counts="r.json")
    assert pe.check(truth=truth | {"match": "exact"}, **keys, no_actual=0, counts="r.json").passed


def test_stored_counts_of_another_source_are_not_accepted():
    shutil.copy("p.csv", "other.csv")
    keys = KEYS | {"rules": "rows >= 1", "baseline": "base.json"}
    pe.check("other.csv", **keys, json="r.json")
    with pytest.raises(pe.DataError, match=r"cannot be accepted as the baseline of p\.csv"):
        pe.check("p.csv", **keys, counts="r.json", accept=True)
    assert not Path("base.json").exists()
    assert pe.check("other.csv", **keys, counts="r.json", accept=True).passed and Path("base.json").exists()


def test_a_run_on_other_labels_is_no_baseline():
    data = {"a": [1, 1], "draft": [1, 1], "p": [1, 0]}
    keys = KEYS | {"rules": "recall >= baseline", "baseline": "base.json"}
    pe.check(data, **keys | {"actual": "draft"}, accept=True)
    result = pe.check(data, **keys, accept=True)
    assert result.verdict == "inconclusive" and "not this gate's `actual`" in result.checks[0].reason
    assert pe.check(data, **keys | {"actual": "A"}).passed
