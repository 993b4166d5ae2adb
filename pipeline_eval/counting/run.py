"""Count a request, in the same steps on every engine. Only this module decides to count again."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from pipeline_eval.counting import validate
from pipeline_eval.counting.bind import ColumnBinder
from pipeline_eval.counting.decode import Answer
from pipeline_eval.counting.first_rows import cardinalities
from pipeline_eval.counting.key_check import KeyCheck
from pipeline_eval.counting.lookups import Lookups
from pipeline_eval.counting.refine import refinements
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counting.views import ViewScan, with_views
from pipeline_eval.counts.model import MOST_CLASSES, Counts
from pipeline_eval.counts.values import canonical_text, column_key
from pipeline_eval.engines.base import Engine, SessionOptions, SourceRepaired
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.columns import STATE
from pipeline_eval.query.counting import counting_query
from pipeline_eval.query.plan import Cardinalities, first_plan
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import FIRST_FAULT

T = TypeVar("T")

FEW_ROWS = MOST_CLASSES  # So few that any plan will do, within every limit.
_MOST_REFINEMENTS = 6


def gate_session(engine: Engine, request: Request) -> AbstractContextManager[Engine]:
    """The session in which a request is counted."""
    options = SessionOptions(request.sources, request.where, request.sql_values, request.window.zone, request.timeout)
    return engine.session(options._replace(sender=request.sender))


def start_over_after_repair(read: Callable[[], T]) -> T:
    """Call a function that reads a source, and again whenever the engine has repaired a file. Each is repaired once."""
    while True:
        with suppress(SourceRepaired):
            return read()


class CountRun:
    """Counts one request within its session. Most runs send one counting query; `count` has each reason for another."""

    def __init__(self, engine: Engine, request: Request, *, look: bool = True, preaggregate: bool = False) -> None:
        """Bind the columns and choose a plan.

        Without `look`, no query is sent. With `preaggregate`, the engine may already read all the rows.
        """
        self.engine, self.request = engine, request
        self._sent = ""
        self._views_sent: list[str] = []
        start_over_after_repair(lambda: self._bind_and_plan(look=look, preaggregate=preaggregate))

    def _bind_and_plan(self, *, look: bool, preaggregate: bool) -> None:
        engine, request = self.engine, self.request
        tables = Tables(engine, request, preaggregate=preaggregate)
        table = tables.source.table
        # The names in the header of a text file, while it is still read without a search for repeats of that header.
        self._header = {column_key(column.name) for column in table.columns if table.delimited and not tables.only_rows}
        self.scan = ColumnBinder(tables).scan()
        by_column = table.by_column or table.rows is not None  # As a frame in memory is.
        self._by_column = by_column and not tables.truth and not tables.source.is_looked_into
        if width := sum(len(model.scores) + len(model.flags) for model in self.scan.models):
            engine.make_room(width + len(self.scan.actual_flags))
        self._lookups = Lookups(engine)
        self._keys = KeyCheck(engine, request, self.scan, self._lookups)
        self._lookups.expect(self._keys.queries)
        seen = Cardinalities(complete=True)
        if look and (table.rows or math.inf) > FEW_ROWS:
            seen = cardinalities(engine, request, self.scan, self._lookups)
        self.plan = first_plan(request, seen)

    @property
    def statements(self) -> list[str]:
        """What `count` sent last, or would send."""
        counting = self._sent or counting_query(self.scan, self.plan).sql
        return [*self.engine.setup, *self._lookups.statements(self._keys.queries), counting, *self._views_sent]

    def count(self, read_labels: Callable[[Counts], Evidence]) -> Evidence:
        """Count until the answer can be used, and give it with its labels read."""
        validate.refuse_self_comparison(self.request, self.scan)
        return start_over_after_repair(lambda: self._count(read_labels))

    def _count(self, read_labels: Callable[[Counts], Evidence]) -> Evidence:
        refinements_left = _MOST_REFINEMENTS
        while True:
            self._keys.before_counting()
            query = counting_query(self.scan, self.plan)
            self._sent, answer = query.sql, Answer(self.scan, query)
            if not answer.collect(self.engine.fetch(query.sql), self.plan.limit):
                self.plan = self.plan.coarser() or validate.refuse_too_many_cells(query.columns)
            elif self._header and self._may_hold_non_rows(answer):
                self._header, self.scan = set(), ColumnBinder(Tables(self.engine, self.request, only_rows=True)).scan()
                self._keys = KeyCheck(self.engine, self.request, self.scan, self._lookups)
            elif self._keys.is_outdated(answer.rows_read()):
                self.scan = self._keys.guarded_scan()
            elif cleared := validate.without_false_alarms(self.engine, self.scan, _faults(answer)):
                self.scan = cleared
            else:
                evidence = read_labels(self._counts(answer))
                if not refinements_left or not (finer := refinements(evidence, self.engine.dialect)):
                    validate.refuse_unscored_champion(self.scan, evidence)
                    views = self._views(evidence, answer)
                    return read_labels(with_views(evidence, views)) if views else evidence
                refinements_left -= 1
                self.plan = replace(self.plan, refinements=(*self.plan.refinements, *finer))

    def _views(self, evidence: Evidence, answer: Answer) -> Counts | None:
        """Count the two-class views that the request needs, as coarsely as it takes."""
        if not (self.request.views.names and evidence.rows_in_views()):
            return None
        views = ViewScan(self.request, self.scan, evidence, answer, by_column=self._by_column)
        plan = views.plan() if views.names else None
        while plan:
            queries = [counting_query(scan, plan) for scan in views.scans]
            self._views_sent, found = [query.sql for query in queries], Answer(views.scans[0], queries[0])
            if found.collect(chain.from_iterable(map(self.engine.fetch, self._views_sent)), plan.limit):
                counts = found.counts(plan.groupings, ())
                validate.refuse_odd_views(counts, evidence)
                return counts
            plan = plan.coarser() or validate.refuse_too_many_cells(queries[0].columns)
        return None

    def _counts(self, answer: Answer) -> Counts:
        if faults := _faults(answer):
            validate.refuse_fault(self.engine, self.scan, min(faults))
        counts = answer.counts(self.plan.groupings, self.request.cost_columns)
        validate.refuse_odd_counts(self.request, counts)
        keys = self._keys.after_counting(answer.rows_read())
        return replace(counts, keys=keys._replace(blank_labels=answer.joined_without_label()))

    def _may_hold_non_rows(self, answer: Answer) -> bool:
        """Whether some group may be empty lines or a repeated header. Only then is it worth reading every column."""
        for actual, prediction in answer.distinct(self.scan.actual, self.scan.models[0].prediction):
            if canonical_text(actual) is None and canonical_text(prediction) is None:
                return True
            if isinstance(actual, str) and column_key(actual).strip('"') == column_key(self.scan.actual.column):
                return True
            if isinstance(prediction, str) and column_key(prediction).strip('"') in self._header:
                return True
        return bool(_faults(answer))


def _faults(answer: Answer) -> list[int]:
    return [state for state in answer.distinct(STATE) if state >= FIRST_FAULT]
