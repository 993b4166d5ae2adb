"""A small gate, and runs of it at any time."""

import os
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import sqlalchemy as sa

import pipeline_eval as pe
from pipeline_eval.history.connect import open_history
from pipeline_eval.history.location import HistoryLocation
from pipeline_eval.result.model import Evaluation

GATE = "name: daily\nsource: p.csv\nactual: y\npredicted: p\nhistory: {}\nrules:\n  - fnr <= 20%\n"


class Database:
    def __init__(self, url):
        self.url, self.engine = url, sa.create_engine(url, poolclass=sa.NullPool)

    def __call__(self, sql):
        with self.engine.begin() as connection:
            answer = connection.exec_driver_sql(sql)
            return [tuple(row) for row in answer] if answer.returns_rows else None

    def count(self, table):
        return self(f"SELECT COUNT(*) FROM pipeline_eval_{table}")[0][0]


def write_days(missed):
    """Ten positives and a negative for each day of March, of which so many are missed."""
    rows = [
        f"{y},{p},2026-03-{day:02}"
        for day, n in missed.items()
        for y, p in [(1, 0)] * n + [(1, 1)] * (10 - n) + [(0, 0)]
    ]
    Path("p.csv").write_text("\n".join(["y,p,at", *rows]) + "\n")


def check_day(day, **keys):
    return pe.check("gate.yaml", time="at", start=f"2026-03-{day:02}", end=f"2026-03-{day + 1:02}", **keys)


def opened(url, connect_args={}, writing=True):  # noqa: B006
    return open_history(HistoryLocation.of_url(url, Path(), connect_args), str, writing=writing)


def march(day, hour=0):
    return datetime(2026, 3, 1, tzinfo=UTC) + timedelta(days=day - 1, hours=hour)


@cache
def judged(eu, us, rules=("fnr <= 20% by region", "fnr <= 50%")):
    """An evaluation of ten positives in each region, of which so many are missed."""
    predicted = [int(row >= missed) for missed in (eu, us) for row in range(10)]
    data = {"y": [1] * 20, "p": predicted, "region": ["EU"] * 10 + ["US"] * 10}
    return pe.check(data, actual="y", predicted="p", positive=1, rules=list(rules))


def run_of(found, day, started=None, name="daily", **fields):
    """A run of one day of March, by default at 06:00 on the next. `found` is a verdict or an evaluation.

    Without a day, it has no window.
    """
    if isinstance(found, str):
        error = Evaluation(name, "error", "It broke.", judged(0, 0).run)
        found = {"pass": judged(0, 0), "fail": judged(3, 0), "error": error}[found]
    fields |= {"id": os.urandom(16).hex(), "started": (started or march(day + 1, 6)).isoformat()}
    if day is not None and found.verdict != "error":
        fields = {"start": march(day).isoformat(), "end": march(day + 1).isoformat()} | fields
    return replace(found, name=name, run=found.run._replace(**fields))


WRITER = """
import os, signal, sys
from sqlalchemy import Engine, event
import pipeline_eval.history.connect
from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.outputs.deliver import Outputs
from pipeline_eval.api.run import assess
from pipeline_eval import Gate

@event.listens_for(Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if sys.argv[1:] and statement.strip().startswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

raw = Gate.load("gate.yaml").raw
evaluation, _ = assess(raw, judging=True)
print("ready", flush=True)
sys.stdin.read()
sys.exit("".join(Outputs(delivery_settings(raw)).deliver(evaluation, accepted=True).undelivered) or 0)
"""


def writer(*killed_after):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", WRITER, *killed_after], text=True, **pipes)
