"""What the history keeps of who ran what, and how it guards the baseline."""

import json
import shutil
from pathlib import Path

import pytest

import pipeline_eval as pe
from tests.fixtures.make import FOLDER, KEYS
from tests.history.runs import check_day, write_days

pytestmark = pytest.mark.xdist_group("history")


def test_a_run_keeps_its_owner_meta_digest_and_durations(db):
    run = pe.check("gate.yaml", owner="risk", meta={"commit": "é\n1"}).run
    ((*kept, meta, total, count),) = db(
        "SELECT run_id, kind, owner, gate_digest, meta, total_seconds, count_seconds FROM pipeline_eval_audit"
    )
    assert (kept, json.loads(meta)) == ([run.id, "own", "risk", run.gate_digest], {"commit": "é\n1"})
    assert {"total": total, "count": count} == run.durations


@pytest.mark.parametrize(
    ("keys", "due"),
    [
        ({"window": "7d", "as_of": "2026-03-05 09:00"}, "2026-03-05 00:00"),
        ({"window": "1d", "as_of": "2026-03-05", "matures_after": "36h", "timezone": "Asia/Tokyo"}, "2026-03-04 03:00"),
        ({"as_of": "2026-04-10", "matures_after": "30d", "timezone": "Europe/Berlin"}, "2026-04-09 22:00"),
        ({"start": "2026-03-01", "end": "2026-03-02"}, "2026-03-02 00:00"),
    ],
)
def test_a_run_is_due_when_its_window_has_matured_even_if_it_errs(db, keys, due):
    pe.check("gate.yaml", time="at", **keys)
    with pytest.raises(pe.PipelineEvalError):
        pe.check("gate.yaml", time="absent", **keys)
    assert [str(at)[:16] for (at,) in db("SELECT due_at FROM pipeline_eval_audit")] == [due] * 2


def edit(path, change):
    result = json.loads(Path(path).read_text())
    change(result)
    Path(path).write_text(json.dumps(result, indent=1, sort_keys=True))


def fewer_misses(result):
    for table in result["counts"]["cells"]:
        for _, (actual, (predicted,)), sums in table["rows"]:
            if actual != predicted:
                sums[:] = [1] * len(sums)


def accept(*paths):
    return pe.check("gate.yaml", time="at", counts=list(paths), accept=True)


def accepted(command):
    return command("history", "gate.yaml").out.count("  accepted")


@pytest.mark.parametrize(
    ("change", "key"),
    [
        (fewer_misses, "counts"),
        (lambda result: result.update(verdict="pass"), "verdict"),
        (lambda result: result["run"]["meta"].update(by="someone"), "run"),
    ],
)
def test_an_edited_result_is_not_accepted(local, command, change, key):
    write_days({1: 5})
    check_day(1, json="day.json")
    edit("day.json", change)
    with pytest.raises(pe.DataError, match=f"day.json differs in `{key}` from the history's copy"):
        accept("day.json")
    assert accepted(command) == 0


def test_a_sum_of_an_edited_result_is_not_accepted(local, command):
    write_days({1: 5, 2: 1})
    check_day(1, json="1.json")
    check_day(2, json="2.json")
    edit("1.json", fewer_misses)
    assert pe.check("gate.yaml", time="at", counts=["1.json", "2.json"], json="sum.json").passed
    with pytest.raises(pe.DataError, match="was added up from counts that differ"):
        accept("sum.json")
    assert accepted(command) == 0


def test_a_true_result_is_accepted_in_any_layout_and_as_a_sum(local, command):
    write_days({1: 1, 2: 3})
    for day in (1, 2):
        check_day(day, json=f"{day}.json", accept=True)
    edit("1.json", lambda _: None)
    pe.check("gate.yaml", time="at", counts=["1.json", "2.json"], json="sum.json")
    results = [accept("1.json"), accept("1.json", "2.json"), accept("sum.json")]
    assert [result.exit_code for result in results] == [0, 0, 0] and accepted(command) == 4
    assert not any("no copy" in note for result in results for note in result.notes)


@pytest.mark.parametrize("run", ["0" * 32, "') OR ('' = '"])
def test_a_result_that_the_history_lacks_is_accepted_with_a_note(local, run):
    check_day(1, json="day.json")
    edit("day.json", lambda result: result["run"].update(id=run))
    result = accept("day.json")
    assert result.exit_code == 0 and any("no copy of 'day.json'" in note for note in result.notes)


def test_a_result_of_format_1_is_held_against_its_copy(folder, command):
    shutil.copy(FOLDER / "history-1.db", "runs.db")
    run = command("history", "runs.db").out.splitlines()[1].split()[0]
    Path("old.json").write_text(command("history", "runs.db", "--run", run).out)
    assert pe.check(counts="old.json", history="runs.db", accept=True, **KEYS).exit_code == 0
    edit("old.json", lambda result: result["rows"].update(total=1))
    with pytest.raises(pe.DataError, match="differs in `rows`"):
        pe.check(counts="old.json", history="runs.db", accept=True, **KEYS)
