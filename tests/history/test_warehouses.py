"""The history on the warehouses' stand-ins. None of them is the real service."""

import json
import random
from base64 import b64encode
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

import pipeline_eval as pe
from pipeline_eval.history.tables import CHECKS, MATRIX, PART_BYTES, RESULTS
from pipeline_eval.history.warehouses import WAREHOUSES, inserts
from tests.history.runs import GATE, judged, march, opened, run_of

GROUPS = {"snowflake": "snowflake", "bigquery": "bigquery", "redshift": "postgres", "databricks": "spark"}
AWKWARD = "it's 100%% %s %(a)s :b ? ${spark.app.name} \\n \\' \\u0041 🐈 \"é\"; --"


PLACES = [pytest.param(name, marks=pytest.mark.xdist_group(group)) for name, group in GROUPS.items()]
without_spark = pytest.mark.parametrize("place", PLACES[:-1], indirect=True)  # Each statement takes it a second.


@pytest.fixture(params=PLACES)
def place(request, folder):
    return request.getfixturevalue(request.param)


@contextmanager
def statements(stop_before=None):
    """The statements that are sent. The run ends before one that names `stop_before`, and can take nothing back."""
    sent = []

    def note(connection, cursor, statement, *_):
        if stop_before and statement.startswith("INSERT") and stop_before in statement:
            connection.connection.commit()
            raise KeyboardInterrupt
        sent.append(statement.split()[0])

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        yield sent
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)


def test_runs_are_kept_in_few_statements_and_come_back_whole(place):
    draw = random.Random(1)
    data = {"y": [AWKWARD, "b"] * 4000, "s": [draw.random() for _ in range(8000)], "g": [AWKWARD] * 8000}
    rules = ["roc_auc >= baseline - 0.01", {"rule": "recall >= 90% by g", "severity": "warn"}]
    keys = {"actual": "y", "score": "s", "positive": "b", "rules": rules, "name": AWKWARD, "owner": AWKWARD * 10}
    first = pe.check(data, history=place, accept=True, **keys)
    with statements() as sent:
        second = pe.check(data, history=place, **keys)
    assert (first.undelivered, second.exit_code, second.run.baseline) == ((), 0, first.run.id)
    assert [point.value for point in second.trends[1].points] == [first.checks[1].value] * 2
    assert sent.count("INSERT") == 7 and len(sent) <= 25
    with opened(**place) as history:
        stored = history.result(first.run.id[:8])
        (state,) = history.states([AWKWARD])
        (past,) = history.check_pasts(second, second.checks[1:])
        assert history.untold(second, ["a"]) == {"a"}
        assert [run.accepted for run in history.runs(AWKWARD, 5)] == [False, True]
    assert json.loads(stored)["counts"] == json.loads(json.dumps(first.to_dict()))["counts"]
    assert (state.name, state.owner, state.trend) == (AWKWARD, AWKWARD * 10, ["inconclusive", "pass"])
    assert (state.broken[0].reason, past.broken_runs) == (second.checks[1].reason, 2)
    assert state.started.isoformat() == second.run.started


@without_spark
def test_states_and_recipients(place):
    with opened(**place) as history:
        history.append_many([run_of("pass", 1, march(9)), passed := run_of("pass", 2, march(9))])
        history.append(run_of("fail", 3))
        history.append(today := run_of(judged(6, 6), 4))
        assert history.untold(today, ["a", "b"]) == {"a", "b"}
        history.record_told(today, ["a"])
        assert history.untold(today, ["a", "b"]) == {"b"}
        assert history.last_passing("daily") == passed.run.id
        (state,) = history.states(["daily"])
    assert (state.trend, state.since, state.as_of) == (["pass", "pass", "fail", "fail"], march(4, 6), march(5, 6))


@without_spark
def test_a_killed_run_is_not_read_as_a_run(place):
    killed = run_of("pass", 2, name="killed")
    with opened(**place) as history:
        history.append(run_of("fail", 1, name="killed"))
    with pytest.raises(KeyboardInterrupt), opened(**place) as history, statements("pipeline_eval_runs") as sent:
        history.append(killed, accepted=True)
    assert sent.count("INSERT") == 6
    with opened(**place) as history:
        assert [state.verdict for state in history.states(["killed"])] == ["fail"]
        assert (history.accepted("killed"), history.last_passing("killed")) == (None, None)
        assert history.results([killed.run.id]) == {}
        assert len(history.append(run_of("pass", 3, name="killed"))[0].points) == 2


@pytest.mark.parametrize("warehouse", WAREHOUSES)
def test_no_statement_is_larger_than_a_warehouse_takes(warehouse):
    check = dict.fromkeys(CHECKS.columns.keys())
    for table, row, count in [
        (RESULTS, {"run_id": "a", "seq": 0, "gzip": bytes(PART_BYTES)}, 40),
        (MATRIX, {"run_id": "a", "seq": 0, "actual": "'é" * 2000, "predicted": "", "amount": 0.1}, 200),
        (CHECKS, check, 2600),
    ]:
        compiled = [statement.compile() for statement in inserts(warehouse, table, [row] * count)]
        assert sum(str(each).count("), (") + 1 for each in compiled) == count and 1 < len(compiled) < 10
        if WAREHOUSES[warehouse]:
            assert all(len(str(each).encode()) < 1_000_000 and not each.params for each in compiled)
        assert all(len(each.params) <= 32_767 for each in compiled)


def test_a_part_of_a_result_fits_redshift():
    assert len(b64encode(bytes(PART_BYTES))) <= 65_535


@pytest.mark.parametrize(
    ("history", "said"),
    [
        ("clickhouse://gate:dummy-pw@127.0.0.1/x", "cannot be kept on clickhouse"),
        ("sc://127.0.0.1", "cannot be kept on spark"),
        ("bigquery://dummy", "needs a dataset"),
        ("{url: 'databricks://token:dummy-pw@127.0.0.1?http_path=/sql&schema=s'}", "catalog="),
        ("{connect_args: {password: dummy-pw}}", "needs `url`"),
    ],
)
def test_a_place_that_keeps_no_run_is_refused_before_data_is_read(command, history, said):
    Path("gate.yaml").write_text(GATE.format(history))
    run = command("check", "gate.yaml")
    assert run.code == 2 and said in run.err and "p.csv" not in run.err and "dummy-pw" not in run.text
