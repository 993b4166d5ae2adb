"""Add runs to a history, and read them back."""

import gzip
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, select, true

from pipeline_eval.errors import DataError
from pipeline_eval.history import told
from pipeline_eval.history.database import Database
from pipeline_eval.history.earlier import CheckPast, check_pasts, local, place_of, rule_points
from pipeline_eval.history.placing import placed
from pipeline_eval.history.rows import TableRow, detail_rows, key_of, run_row
from pipeline_eval.history.states import GateState, gate_states
from pipeline_eval.history.tables import RESULTS, RUNS, among
from pipeline_eval.history.timeline import BACKFILL, Occasion
from pipeline_eval.history.trends import trends
from pipeline_eval.result.adding import other_setting
from pipeline_eval.result.model import Evaluation, Run, Trend
from pipeline_eval.result.provenance import source_digests
from pipeline_eval.result.stored import parse_stored
from pipeline_eval.rules.rule import Check

_PLAIN = Occasion()


class PastRun(NamedTuple):
    """A run as `pipeline-eval history` lists it. Its times are in the zone of its gate."""

    id: str
    gate: str
    started: datetime
    verdict: str
    reason: str
    start: datetime | None
    end: datetime | None
    rows: int
    accepted: bool
    superseded: bool


class History:
    """An open history database, to which runs are added and from which they are read back."""

    def __init__(self, connection: Connection, label: str) -> None:
        self._database, self.label = Database(connection, label), label

    def append(self, evaluation: Evaluation, occasion: Occasion = _PLAIN, *, accepted: bool = False) -> list[Trend]:
        """Add a run, wholly or not at all, and give the trends that lead up to it."""
        self._database.upgrade()
        run = run_row(evaluation, accepted=accepted)
        pasts_of = partial(self.check_pasts, evaluation)
        found = trends(evaluation.checks, place_of(run), rule_points(self._database, run), pasts_of)
        self._add([evaluation], [run], occasion)
        return found

    def append_many(self, evaluations: Iterable[Evaluation], occasion: Occasion = _PLAIN) -> None:
        """Add the runs of a backfill, all or none, in about as many statements as one run takes."""
        self._database.upgrade()
        evaluations = list(evaluations)
        runs = [run_row(evaluation, accepted=False) for evaluation in evaluations]
        self._add(evaluations, runs, occasion._replace(kind=BACKFILL))

    def states(self, gates: Collection[str] | None = None) -> list[GateState]:
        """The latest state of the named gates, or of all, by name. A gate without a run has none."""
        return gate_states(self._database, gates)

    def check_pasts(self, evaluation: Evaluation, checks: Sequence[Check]) -> list[CheckPast]:
        """For a few of a run's checks, their own values in earlier runs, and since when each is broken."""
        return check_pasts(self._database, run_row(evaluation, accepted=False), checks)

    def untold(self, evaluation: Evaluation, recipients: Collection[str], occasion: Occasion = _PLAIN) -> set[str]:
        """The recipients for whom this run is a change. Each is any text that stands for one, such as a digest.

        Ask before sending, with the history open for writing. The run itself may have been added or not.
        """
        self._database.upgrade()
        return told.untold(self._database, evaluation, placed(self._database, evaluation, occasion), recipients)

    def record_told(self, evaluation: Evaluation, recipients: Collection[str]) -> None:
        """Note that this run's message reached these recipients. The others stay `untold` at the next run."""
        self._database.upgrade()
        told.record_told(self._database, evaluation, recipients)

    def runs(self, gate: str | None, most: int) -> list[PastRun]:
        """The latest runs of one gate or of all, newest first."""
        query = select(RUNS).order_by(RUNS.c.started_at.desc()).limit(most)
        rows = self._database.read(query if gate is None else query.where(RUNS.c.gate_key == key_of(gate)))
        # A later run is in the list too, and comes first.
        latest = {row["window_key"]: row["run_id"] for row in reversed(rows)}
        return [
            PastRun(
                id=row["run_id"],
                gate=row["gate"],
                started=local(row, "started_at"),
                verdict=row["verdict"],
                reason=row["reason"],
                start=local(row, "window_start"),
                end=local(row, "window_end"),
                rows=row["rows_evaluated"],
                accepted=row["accepted"],
                superseded=latest[row["window_key"]] != row["run_id"],
            )
            for row in rows
        ]

    def accepted(self, gate: str) -> str | None:
        """The id of the gate's last accepted run."""
        query = select(RUNS.c.run_id).where(RUNS.c.gate_key == key_of(gate), RUNS.c.accepted == true())
        rows = self._database.read(query.order_by(RUNS.c.started_at.desc()).limit(1))
        return rows[0]["run_id"] if rows else None

    def last_passing(self, gate: str, until: datetime | None = None) -> str | None:
        """The id of the gate's passing run with the newest data, among those whose data ends by `until`."""
        query = select(RUNS.c.run_id).where(RUNS.c.gate_key == key_of(gate), RUNS.c.verdict == "pass")
        if until:
            query = query.where(RUNS.c.data_until <= until)
        rows = self._database.read(query.order_by(RUNS.c.data_until.desc(), RUNS.c.started_at.desc()).limit(1))
        return rows[0]["run_id"] if rows else None

    def result(self, run: str) -> bytes:
        """What --json wrote, or would have, for the run whose id starts like this."""
        ids = self._database.read(select(RUNS.c.run_id).where(RUNS.c.run_id.between(run, run.ljust(32, "f"))).limit(2))
        if len(ids) != 1:
            many = "more than one run" if ids else "no run"
            raise DataError(f"The history {self.label} has {many} whose id starts with {run!r}.")
        return self.results([whole := ids[0]["run_id"]])[whole]

    def results(self, ids: Collection[str]) -> dict[str, bytes]:
        """The results of those of these runs that the history has."""
        query = select(RESULTS).join(RUNS, RUNS.c.run_id == RESULTS.c.run_id).where(among(RUNS.c.run_id, ids))
        parts: dict[str, dict[int, bytes]] = {}  # By number, since a warehouse's driver may have sent one twice.
        for row in self._database.read(query.order_by(RESULTS.c.seq)):
            parts.setdefault(row["run_id"], {})[row["seq"]] = row["gzip"]
        return {run: gzip.decompress(b"".join(pieces.values())) for run, pieces in parts.items()}

    def _add(self, evaluations: Sequence[Evaluation], runs: Sequence[TableRow], occasion: Occasion) -> None:
        self._inherit_keys(evaluations, runs)
        places = [(evaluation, placed(self._database, evaluation, occasion)) for evaluation in evaluations]
        details = chain.from_iterable(detail_rows(*place, occasion.gate_file) for place in places)
        self._database.write(chain(details, ((RUNS, run) for run in runs)))

    def _inherit_keys(self, evaluations: Sequence[Evaluation], runs: Sequence[TableRow]) -> None:
        """Release 0.1.0 keyed a run by its gate and window alone. A rerun takes that key to supersede it."""
        if not self._database.began_in_format_1:
            return
        keys = [key_of(run["gate"], str(run["window_start"]), str(run["data_until"])) for run in runs]
        query = select(*RUNS.c["window_key", "run_id"]).where(among(RUNS.c.window_key, keys))
        last = {row["window_key"]: row["run_id"] for row in self._database.read(query.order_by(RUNS.c.started_at))}
        for key, run, evaluation in zip(keys, runs, evaluations, strict=True):
            if key in last and self._counted_alike(last[key], evaluation.run):
                run["window_key"] = key

    def _counted_alike(self, stored_id: str, run: Run) -> bool:
        with suppress(DataError):  # A run that cannot be read is not known to be the same.
            stored = parse_stored(self.result(stored_id), self.label)
            same_source = source_digests(stored.run) == source_digests(run)
            return same_source and stored.run.origin in (None, run.origin) and not other_setting(stored, run)
        return False
