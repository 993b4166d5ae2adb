"""Count a request on an engine: the same steps for every one."""

import math
from dataclasses import replace
from operator import itemgetter

from pipeline_eval.counting.bind import ColumnBinder
from pipeline_eval.counting.decode import Groups, collect, gather, refuse_too_many, rows_read
from pipeline_eval.counting.key_check import KeyCheck
from pipeline_eval.counts.model import MOST_CELLS, MOST_CLASSES, MOST_SLICES, ROWS, Counts, Lens
from pipeline_eval.counts.values import canonical_text, column_key
from pipeline_eval.engines.base import Engine
from pipeline_eval.errors import DataError, listed
from pipeline_eval.query.counting import CountingQuery, counting_query
from pipeline_eval.query.plan import Cardinalities, Plan, Refinement, first_plan
from pipeline_eval.query.request import Model
from pipeline_eval.query.scan import FIRST_FAULT, Scan, render

_GLIMPSE_ROWS = 120_000  # More than the most slices, and than the most scores that are kept exactly.
_FEW_ROWS = MOST_CLASSES  # So few that any plan will do, within every limit.
_FURTHER = 25
_EXACT_ROWS = 2**53


class CountRun:
    def __init__(self, engine: Engine, *, look: bool = True, condense: bool = False) -> None:
        """Bind the columns and choose a plan. Without `look`, no query is sent. With `condense`, all may be read."""
        self.engine, self.request = engine, engine.request
        self._thorough = False
        self._sent: CountingQuery | None = None
        binder = ColumnBinder(engine, condense=condense)
        self._header = {
            column_key(column.name) for column in binder.source.table.columns if binder.source.table.delimited
        }
        self.scan: Scan = binder.scan()
        self._keys = KeyCheck(engine, self.scan)
        small = (binder.source.table.rows or math.inf) <= _FEW_ROWS
        glimpse = self._glimpse(_GLIMPSE_ROWS) if look and not small else Cardinalities({}, {}, complete=True)
        self.plan: Plan = first_plan(self.request, glimpse)

    @property
    def statements(self) -> list[str]:
        """What `count` sent last, or would send."""
        query = self._sent or counting_query(self.scan, self.plan)
        return [*self.engine.setup, *self._keys.statements, query.sql]

    def count(self, *zooms: Refinement) -> Counts:
        """The counts. Zooms make the scores finer than they were the last time."""
        self.plan = replace(self.plan, zooms=self.plan.zooms + zooms)
        while True:
            self._keys.before_counting()
            query = self._sent = counting_query(self.scan, self.plan)
            groups = collect(self.engine.fetch(query.sql), self.scan, query, self.plan.limit)
            if groups is None:
                self.plan = self.plan.coarser() or self._refuse_size(query)
            elif self._header and not self._thorough and self._may_hold_filler(groups, query):
                self._thorough, self.scan = True, ColumnBinder(self.engine, thorough=True).scan()
                self._keys = KeyCheck(self.engine, self.scan)
            elif self._keys.is_outdated(rows_read(groups, query)):
                self.scan = self._keys.guarded_scan()
            else:
                break
        self._refuse_faults(groups, query)
        counts = gather(groups, self.scan, self.plan, query, self.request.cost_columns)
        self._refuse_odd_scores(counts)
        if sum(tally[ROWS] for tally in counts.whole.values()) >= _EXACT_ROWS:
            raise DataError(
                f"The column {self.request.count!r} adds up to more than 9e15 rows, the most that a gate takes."
            )
        return replace(counts, keys=self._keys.after_counting(rows_read(groups, query)))

    def _glimpse(self, most: int) -> Cardinalities:
        scan = self.scan
        several = len(Plan(self.request.groupings, (), joint=False).layers) > 1
        if not (self.engine.glimpses_freely or scan.cutoffs or several):
            return Cardinalities({}, {})
        telling = {"actual", "predicted", "champion", *scan.cutoffs, *scan.slices.values()}
        fields = {role: field for role, field in scan.fields.items() if role in telling and not field.from_truth}
        rows, *found = self.engine.one(render("glimpse", scan=scan, fields=fields, rows=most, joined=False))
        distinct = dict(zip(fields, found, strict=True))
        for role in fields.keys() - scan.cutoffs.keys():
            refuse_too_many(role, fields[role], distinct[role] - 1)  # One may be a blank.
        # Ids that each occur a few times show only further on.
        crowded = any(distinct.get(role, 0) * _FURTHER > MOST_SLICES for role in scan.slices.values())
        if crowded and rows == most == _GLIMPSE_ROWS and self.engine.glimpses_freely:
            return self._glimpse(most * _FURTHER)
        return Cardinalities(
            {part: distinct.get(role, 1) for part, role in scan.slices.items()},
            {"score": distinct.get("score", 0), "champion": distinct.get("champion_score", 0)},
            complete=rows < most,
        )

    def _may_hold_filler(self, groups: Groups, query: CountingQuery) -> bool:
        """Whether some group may be empty rows or a repeated header. Only then is it worth reading every column."""
        for actual, prediction in {key[:2] for key in groups}:
            if canonical_text(actual) is None and canonical_text(prediction) is None:
                return True
            if isinstance(prediction, str) and column_key(prediction).strip('"') in self._header:
                return True
        return bool(self._faults(groups, query))

    def _faults(self, groups: Groups, query: CountingQuery) -> list[int]:
        states = set(map(itemgetter(query.keys.index("state")), groups)) if "state" in query.keys else set()
        return sorted(state for state in states if state >= FIRST_FAULT)

    def _refuse_faults(self, groups: Groups, query: CountingQuery) -> None:
        for state in self._faults(groups, query):
            fault = self.scan.faults[state - FIRST_FAULT]
            # If the row has gone meanwhile, there is no value to show.
            found = self.engine.fetch(render("fault", scan=self.scan, fault=fault, state=state))
            value = next((row[0] for batch in list(found) for row in batch), None)
            raise DataError(fault.message.replace("{}", "an empty value" if value is None else listed([value])))

    def _refuse_odd_scores(self, counts: Counts) -> None:
        models: dict[Lens, Model | None] = {"score": self.request.model, "champion": self.request.champion}
        for lens, model in models.items():
            groups = counts.bands.get(((), lens), {}).get((), {}).values()
            if model is None or not groups:
                continue
            low, high = min(min(bands)[0] for bands in groups), max(max(map(itemgetter(1), bands)) for bands in groups)
            if math.isinf(low) or math.isinf(high):
                raise DataError(
                    f"The column {model.column!r} holds an infinite score. Scores must be finite or missing."
                )
            if low >= 0 and high <= 1 and not 0 <= model.threshold <= 1:
                raise DataError(
                    f"The scores in {model.column!r} lie in 0..1, so at the cutoff {model.threshold:g} every row gets"
                    " the same prediction. Give a cutoff in 0..1."
                )
            if model.cutoff is None and (low < 0 or high > 1):
                raise DataError(
                    f"The scores in {model.column!r} run from {low:g} to {high:g}, so they are no probabilities and the"
                    " default cutoff of 0.5 does not apply. Give `cutoff`."
                )

    def _refuse_size(self, query: CountingQuery) -> Plan:
        columns = [field.column for role, field in self.scan.fields.items() if role in query.keys]
        raise DataError(
            f"The columns {listed(columns)} combine into more than {MOST_CELLS:,} cells, the most that a gate takes."
            " Use fewer or coarser slices."
        )
