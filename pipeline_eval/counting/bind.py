"""Bind the columns that a gate names to an engine's tables. The SQL of a feature is loaded only if the gate has it."""

from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

from pipeline_eval.counting.bind_models import BoundModels, bind_models
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.clusters import BUCKETS, CLUSTER
from pipeline_eval.counts.design import PREDICTED
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.slices import ByBins, ByPeriod, Slice
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.query.scan import Field, ModelFields, Scan
from pipeline_eval.query.table import REPEATS, Column
from pipeline_eval.query.window import DAY, bucket_seconds, period_name

_LARGEST = "1e150"  # Its square is still a finite float.


class _Times(NamedTuple):
    """The time of a row, and the conditions on it that a Scan has under the same names."""

    time: str | None = None
    window: Sequence[str] = ()
    immature: str | None = None
    preview: str | None = None
    outside: str | None = None


class ColumnBinder:
    """Writes the SQL that reads each of a request's columns."""

    def __init__(self, tables: Tables) -> None:
        self.tables, self.source, self.truth = tables, tables.source, tables.truth
        self.engine, self.request, self.dialect = tables.engine, tables.request, tables.dialect

    def scan(self) -> Scan:
        request = self.request
        times = self._window()
        actual, actual_flags, models = self._models()
        cluster = self._cluster()
        parts = dict.fromkeys(part for grouping in request.groupings for part in grouping)
        slices = {part: self._slice(part, f"slice_{at}", models[CANDIDATE], cluster) for at, part in enumerate(parts)}
        count = self._count()
        costs = [self._cost(column, f"cost_{at}") for at, column in enumerate(request.cost_columns)]
        weight, no_weight = self._weight()
        row_id = self._id()
        scan = Scan(
            dialect=self.dialect,
            source=self.source.widened(),
            **times._asdict(),
            cluster=cluster,
            actual=actual,
            models=models,
            slices=slices,
            count=count,
            costs=costs,
            weight=weight,
            id=row_id,
            faults=self.tables.faults,
            no_weight=no_weight,
            actual_flags=actual_flags,
            column_names=self.tables.column_names,
        )
        if not request.key:
            return scan
        from pipeline_eval.counting.bind_truth import with_keys

        return with_keys(scan, self.tables)

    def _models(self) -> BoundModels:
        if not self.request.multilabel:
            return bind_models(self.tables)
        from pipeline_eval.counting.bind_label_sets import bind_label_sets

        return bind_label_sets(self.tables)

    def _cluster(self) -> Field | None:
        if not self.request.design.cluster:
            return None
        from pipeline_eval.counting.bind_cluster import cluster_hash

        return cluster_hash(self.tables, self.request.design.cluster)

    def _count(self) -> Field | None:
        if self.source.table.preaggregated:
            return self.tables.field("count", self.source.ref(Column(REPEATS, "number")))
        if not self.request.count:
            return None
        ref = self.tables.find(self.request.count)
        n = self.tables.number(ref).sql
        not_whole = f"CASE WHEN {n} BETWEEN 0 AND 9e15 THEN {n} - FLOOR({n}) ELSE 1 END <> 0"
        self.tables.fault(
            not_whole, ref, "holds {}. A count is a whole number from 0 to 9e15, never negative or missing."
        )
        return self.tables.field("count", ref, n)

    def _cost(self, column: str, name: str) -> Field:
        ref = self.tables.find(column)
        cost = self.tables.number(ref).sql
        return self.tables.field(name, ref, f"CASE WHEN {cost} BETWEEN 0 AND {_LARGEST} THEN {cost} END")

    def _weight(self) -> tuple[Field | None, str | None]:
        """The weight, and the condition for lacking one. That is a fault only in a row that is evaluated."""
        if not self.request.weight:
            return None, None
        ref = self.tables.find(self.request.weight)
        weight = self.tables.number_or_null(self.tables.number(ref))
        unusable = f"{weight} NOT BETWEEN 0 AND {_LARGEST}"
        self.tables.fault(unusable, ref, "holds {}. A weight is a finite number, never negative.")
        return self.tables.field("weight", ref, f"COALESCE({weight}, 1)"), f"{weight} IS NULL"

    def _id(self) -> Field | None:
        if not self.request.id:
            return None
        ref = self.tables.find(self.request.id)
        sortable = ref.column.kind in ("number", "float", "text", "unknown")
        return self.tables.field("id", ref, None if sortable else self.dialect.cast(ref.sql, "TEXT"))

    def _slice(self, part: Slice, name: str, model: ModelFields, cluster: Field | None) -> Field:
        if part == CLUSTER and cluster:
            return cluster._replace(name=name, sql=self.dialect.modulo.format(cluster.sql, BUCKETS))
        if part == PREDICTED:
            return _predicted_class(model)._replace(name=name)
        ref = self.tables.find(part.column)
        if isinstance(part, ByBins):
            from pipeline_eval.counting.bind_bins import bind_bins

            return bind_bins(self.tables, part, name, ref)
        if not isinstance(part, ByPeriod):
            return self.tables.field(name, ref)
        time = self.tables.time(ref)
        zone = self.request.window.zone if time.kind == "instant" else UTC
        span, sql = DAY, self.dialect.day.format(time.sql)
        if time.kind == "instant":
            span = bucket_seconds(zone)
            sql = f"FLOOR({self.dialect.cast(self.dialect.epoch.format(time.sql), 'DOUBLE')} / {span})"
        return self.tables.field(name, ref, sql)._replace(
            decode=lambda n: None if n is None else period_name(float(n) * span, zone, part.period)
        )

    def _window(self) -> _Times:
        window = self.request.window
        if window.column is None:
            return _Times()
        ref = self.source.require(window.column)
        if not (window.bounded or self.request.keeps_one_per_key):
            return _Times()
        time = self.tables.time(ref)
        cure = "so they cannot be placed in time. Fill them in, or leave them out with `where`."
        self.tables.fault(f"{time.sql} IS NULL", ref, f"is missing in some rows, {cure}")
        limits = [(">=", window.start), ("<", window.end)]
        inside = [f"{time.sql} {op} {self.tables.moment(at, time, round_up=True)}" for op, at in limits if at]
        mature = self.tables.moment(window.mature_until, time, round_up=False) if window.mature_until else None
        newer = f"{time.sql} > {mature}" if mature else None
        if not (window.preview_from and window.as_of):
            return _Times(time.sql, inside, newer)
        first, last = (self.tables.moment(at, time, round_up=True) for at in (window.preview_from, window.as_of))
        later = " OR ".join(filter(None, [f"NOT {inside[-1]}" if window.end else None, newer]))
        preview = f"{time.sql} >= {first} AND {time.sql} < {last} AND ({later})"
        return _Times(time.sql, inside, newer, preview, f"NOT ({' AND '.join(inside)})" if inside else None)


def _predicted_class(model: ModelFields) -> Field:
    """A model's prediction as a slice, which is read straight from the tables and whose values are text."""
    field = model.prediction
    return field._replace(sql=model.by_cutoff or field.sql, decode=lambda value: canonical_text(field.decode(value)))
