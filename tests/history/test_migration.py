"""A history that release 0.1.0 wrote, in a file and on servers."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Barrier

import pytest
import sqlalchemy as sa

import pipeline_eval as pe
from pipeline_eval.history.tables import METADATA
from tests.fixtures.make import FOLDER, check
from tests.history.runs import Database, opened, run_of, writer
from tests.servers import PASSWORD

pytestmark = pytest.mark.xdist_group("history")


@pytest.fixture
def old(db):
    """The database, with the five runs of the stored history of format 1."""
    shutil.copy(FOLDER / "history-1.db", "runs.db")
    if not db.url.startswith("sqlite"):
        with Database("sqlite:///runs.db").engine.connect() as file, db.engine.begin() as server:
            for table in map(METADATA.tables.get, sa.inspect(file).get_table_names()):
                table.create(server)
                server.execute(table.insert(), file.execute(table.select()).mappings().all())
    return db


def formats(db):
    return [version for (version,) in db("SELECT version FROM pipeline_eval_format ORDER BY 1")]


def test_reading_changes_nothing(old):
    before = Path("runs.db").read_bytes()
    with opened(old.url, writing=False) as history:
        (state,) = history.states()
        assert history.last_passing("fraud") == history.runs("fraud", 1)[0].id
    # Its last run is of a window that was long past. The error before it does not say which window it was to judge.
    assert (state.name, state.verdict, state.owner, state.passed_over) == ("fraud", "error", None, True)
    assert formats(old) == [1] and Path("runs.db").read_bytes() == before


def test_a_new_run_upgrades_it_and_loses_nothing(old):
    tables = METADATA.tables.keys() & sa.inspect(old.engine).get_table_names()
    before = {table: set(old(f"SELECT * FROM {table}")) for table in tables}
    result = check(4, history=old.url, owner="risk", end=datetime.now(UTC))
    assert (result.exit_code, result.checks[1].reference, formats(old)) == (0, 0.8, [1, 2])
    assert all(rows < set(old(f"SELECT * FROM {table}")) for table, rows in before.items())
    with opened(old.url) as history:
        assert [(state.run, state.owner) for state in history.states()] == [(result.run.id, "risk")]


@pytest.mark.parametrize(("day", "untold"), [(4, set()), (2, {"a"})])
def test_its_state_is_what_recipients_know(old, day, untold):
    old("DELETE FROM pipeline_eval_runs WHERE verdict = 'error'")
    with opened(old.url) as history:
        (state,) = history.states()
        assert (state.verdict, state.until.day, [rule.severity for rule in state.broken]) == ("pass", 4, ["warn"])
        run = check(day, history=old.url, dry_run=True)
        today = run.run._replace(end=datetime.now(UTC).isoformat())
        assert history.untold(replace(run, run=today), ["a"]) == untold


def test_threads_upgrade_it_at_once(old):
    runs, all_ready = [run_of("pass", 1, name=f"gate {n}") for n in range(8)], Barrier(8)

    def write(run):
        with opened(old.url) as history:
            all_ready.wait()
            history.append(run)
            history.record_told(run, ["a"])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, runs))
    assert ([old.count(table) for table in ("runs", "audit", "told")], formats(old)) == ([13, 8, 8], [1, 2])


def test_processes_finish_an_upgrade_that_was_killed(old):
    killed, *writers = writer("CREATE TABLE"), writer(), writer(), writer()
    killed.communicate()
    assert killed.returncode < 0 and formats(old) == [1]
    assert [process.stdout.readline() for process in writers] == ["ready\n"] * 3
    for process in writers:
        process.stdin.close()
    assert [(process.stderr.read(), process.wait()) for process in writers] == [("", 0)] * 3
    assert ([old.count(table) for table in ("runs", "audit")], formats(old)) == ([8, 3], [1, 2])


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_an_account_that_may_only_read_or_add_rows_goes_on(old):
    old(f"CREATE ROLE adder LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO adder")
    url = sa.make_url(old.url).set(username="adder").render_as_string(hide_password=False)
    with opened(url, writing=False) as history:
        assert [state.verdict for state in history.states()] == ["error"]
    old("GRANT INSERT ON ALL TABLES IN SCHEMA public TO adder")
    result = check(4, history=url)
    assert (result.exit_code, old.count("runs"), formats(old)) == (0, 6, [1])
    with opened(url) as history, pytest.raises(pe.DataError, match="an account that may create tables"):
        history.record_told(result, ["a"])
