"""Checks several gates in one go. Those on a database server are counted a few at a time, and delivered in turn."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from importlib import import_module

from pipeline_eval.api.connections import Connections, can_run_beside_others
from pipeline_eval.api.evaluate import count_source
from pipeline_eval.api.run import Assessment, assess, new_run, run_gate
from pipeline_eval.api.status import lines_of_results
from pipeline_eval.config.fleet import Fleet
from pipeline_eval.outputs.digest import Digest
from pipeline_eval.outputs.result import Result
from pipeline_eval.result.digest import Overview, gravest_first

_GRACE = 5.0  # Seconds that the queries of an interrupted command get to stop.
# Two threads that import one package at once may each get half of it.
_IMPORTED_FIRST = ("numpy", "sqlalchemy", "sqlglot", "pipeline_eval.counting.run")


def check_fleet(
    fleet: Fleet, *, accept: bool = False, jobs: int, ready: Callable[[], None] = lambda: None
) -> tuple[Digest, BaseException | None]:
    """The digest, and any interrupt to raise from Python. A gate's error is in its result, and stops no other gate.

    The fleet must have been cleared. `ready` is called once an interrupt would be delivered as an `error`.
    """
    checking, interrupt = _Checking(fleet, accept), None
    try:
        ready()
        checking.run(jobs)
    except BaseException as cause:
        interrupt = cause
        checking.give_up(cause)
    results = [result for _, result in sorted(checking.results.items())]
    lines = gravest_first(lines_of_results(results, [outputs.settings for outputs in fleet.outputs]))
    overview = Overview(lines, new_run(datetime.now(UTC)), "" if lines else "There is no gate to check.")
    return fleet.digest.deliver(overview, results), interrupt


class _Checking:
    """The gates of one command, by their position, and the results that they have so far."""

    def __init__(self, fleet: Fleet, accept: bool) -> None:
        self._gates, self._outputs, self._accept = fleet.gates, fleet.outputs, accept
        self._connections = Connections()
        self.results: dict[int, Result] = {}

    def run(self, jobs: int) -> None:
        """Only this thread gets an interrupt, so it counts the gates that no server could be told to stop."""
        remote = [at for at, raw in enumerate(self._gates) if can_run_beside_others(raw.get("source"))]
        with self._in_background(remote, jobs) as futures:
            for at in sorted(set(range(len(self._gates))) - set(remote)):
                self._finish(at, partial(self._assess, at))
            for future in as_completed(futures):
                self._finish(futures[future], future.result)

    def give_up(self, cause: BaseException) -> None:
        """Deliver an `error` for each gate that has no result."""

        def interrupted() -> Assessment:
            raise cause

        for at in sorted(set(range(len(self._gates))) - self.results.keys()):
            self._deliver(at, interrupted)

    @contextmanager
    def _in_background(self, positions: Sequence[int], jobs: int) -> Iterator[dict[Future[Assessment], int]]:
        for module in _IMPORTED_FIRST if positions else ():
            import_module(module)
        workers, futures = ThreadPoolExecutor(jobs), {}
        try:
            for at in positions:
                futures[workers.submit(self._assess, at)] = at
            yield futures
        finally:
            workers.shutdown(wait=False, cancel_futures=True)
            running, deadline = [future for future in futures if not future.cancelled()], time.monotonic() + _GRACE
            self._connections.close()
            while wait(running, 0.2).not_done and time.monotonic() < deadline:
                self._connections.close()  # A gate may have sent its next statement since.

    def _assess(self, at: int) -> Assessment:
        self._outputs[at].refuse_clashes()
        count = partial(count_source, engine_for=self._connections.engine_for)
        return assess(self._gates[at], judging=True, accept=self._accept, count=count)

    def _finish(self, at: int, assessment: Callable[[], Assessment]) -> None:
        if (error := self._deliver(at, assessment)) and not isinstance(error, Exception):
            raise error

    def _deliver(self, at: int, assessment: Callable[[], Assessment]) -> BaseException | None:
        self.results[at], error = run_gate(
            self._gates[at], judging=True, accept=self._accept, outputs=self._outputs[at], assessment=assessment
        )
        return error
