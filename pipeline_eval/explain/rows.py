"""The rows that a gate has judged, as SQL, with further columns and with their labels read as the gate read them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from pipeline_eval.counting.bind import ColumnBinder
from pipeline_eval.counting.run import gate_session
from pipeline_eval.counting.tables import Tables
from pipeline_eval.counts.model import ABSTAINED, CANDIDATE
from pipeline_eval.counts.slices import SliceValues
from pipeline_eval.counts.views import ANSWERED, WITHIN
from pipeline_eval.engines.base import ColumnRequest, Engine
from pipeline_eval.engines.connect import connect
from pipeline_eval.errors import DataError, SourceError
from pipeline_eval.explain.aims import IS_CLASS, IS_PREDICTED, IS_WRONG, OUTCOMES, Aim
from pipeline_eval.explain.search import CHANGED
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.sample import Sample
from pipeline_eval.metrics.term import Term
from pipeline_eval.query.dialects import Dialect, double
from pipeline_eval.query.expressions import first_where, numbers, one_by_one, raw_literal
from pipeline_eval.query.paths import roots
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import NO_WEIGHT, USABLE, Field, render

MOST_AT_ONCE = 16  # Of the columns that one query reads. Each takes megabytes.


class _WideTables(Tables):
    """A request's tables, opened for some more columns, or for all."""

    def __init__(self, engine: Engine, request: Request, columns: Sequence[str] | None) -> None:
        self._more = columns
        super().__init__(engine, request, only_rows=True)

    def _needs(self, required: list[str], optional: list[str]) -> ColumnRequest:
        needs = super()._needs(required, optional)
        more = [name for column in self._more or () for name in (column, *roots(column))]
        return needs._replace(optional=[*needs.optional, *more], everything=needs.everything or self._more is None)


class _Labels(NamedTuple):
    """The actual or the predicted labels."""

    sql: str
    raw: Mapping[Any, list[Any]]  # By class, the engine's values that stand for it. Rows with others are not judged.


@contextmanager
def reopened(request: Request) -> Iterator[Engine]:
    """A session of its own, so that nothing which is read in it can have a bearing on the verdict."""
    for source in request.sources:
        file = source.folder / (source.path or "")
        if source.path == "-" or (source.path and file.exists() and not (file.is_file() or file.is_dir())):
            raise SourceError("A pipe can be read only once. Save its rows in a file first.")
    with closing(connect(*request.sources)) as engine, gate_session(engine, request):
        yield engine


class JudgedRows:
    """Writes queries on the judged rows. `columns` are those that it may read beyond the gate's own; None is all."""

    def __init__(self, engine: Engine, request: Request, evidence: Evidence, columns: Sequence[str] | None) -> None:
        self.engine, self.dialect, self.request, self.evidence = engine, engine.dialect, request, evidence
        self.tables = _WideTables(engine, request, columns)
        for name in columns or ():  # Following a path may add to what the scan must select.
            with suppress(DataError):
                self.tables.find(name)
        self.scan = replace(ColumnBinder(self.tables).scan(), faults=())  # The count has found none.
        self._flags: dict[str, str] = {}  # Under `multilabel`, those that outcomes need to have read.
        model = self.scan.models[CANDIDATE]
        self._prediction = model.prediction.sql if model.by_cutoff else f"pe_{model.prediction.name}"
        if sample := evidence.context.sample:
            self.scan = replace(self.scan, weight=self._weighted_up(sample))

    def select(self, read: Mapping[str, str], derived: Mapping[str, str], condition: str = "1 = 1") -> str:
        """A query with some values that are read from the tables, others derived from those, and a row's amounts."""
        scan = self.scan
        fields = filter(None, (scan.actual, *scan.models[CANDIDATE].fields, scan.count, scan.weight))
        read = {**{f"pe_{field.name}": field.sql for field in fields}, **self._flags, **read}
        return render("judged", scan=scan, read=read, derived=derived, states=(USABLE, NO_WEIGHT), condition=condition)

    def with_outcome(self, aim: Aim, read: Mapping[str, str], derived: Mapping[str, str] = {}) -> str:
        """Like `select`, with `pe_outcome`, and only for rows that have a label and that the model has answered."""
        actual, predicted = self.labels
        answered = self._among(predicted, lambda name: name != ABSTAINED or aim.term.metric.view == ANSWERED)
        judged = f"{self._among(actual, lambda _: True)} AND {answered}"
        return self.select(read, {**derived, "pe_outcome": self.outcome(aim)}, judged)

    def outcome(self, aim: Aim) -> str:
        """A row's outcome, as a value for `select` to derive."""
        term, (actual, predicted) = aim.term, self.labels
        in_all_classes = term.metric.scope == "right"
        if in_all_classes and (len(self.positions) != 2 or term.metric.view in (ANSWERED, WITHIN)):
            return self._outcome_in_all_classes(term)
        names = list(self.positions)[-1:] if in_all_classes else term.args  # Of two classes, either stands for both.
        label, guess = names[0], names[-1]
        if self.request.multilabel and not in_all_classes:
            has, gets = (f"pe_{side}_{self.positions[label]}" for side in ("has", "gets"))
            self._flags |= {has: self.scan.actual_flags[label], gets: self.scan.models[CANDIDATE].flags[label]}
            is_class, is_predicted = f"{has} = 1", f"{gets} = 1"
        else:
            is_class = self._among(actual, lambda name: name == label)
            is_predicted = self._among(predicted, lambda name: name == guess)
        of_class = _if(is_predicted, IS_CLASS + IS_PREDICTED, IS_CLASS + IS_WRONG)
        return _if(is_class, of_class, _if(is_predicted, IS_PREDICTED + IS_WRONG))

    def _outcome_in_all_classes(self, term: Term) -> str:
        actual, predicted = self.labels
        if term.metric.view == ANSWERED:
            wrong = self._among(predicted, lambda name: name == ABSTAINED)
        else:
            steps = term.levels[0] if term.metric.view == WITHIN else 0
            wrong = f"ABS({self.position(actual)} - {self.position(predicted)}) > {steps}"
        is_class, is_predicted = (self._among(side, lambda name: self.positions[name] % 2 == 1) for side in self.labels)
        return f"{_if(is_class, IS_CLASS)} + {_if(is_predicted, IS_PREDICTED)} + {_if(wrong, IS_WRONG)}"

    def spellings(self, field: Field) -> dict[Any, list[Any]]:
        """For each value of one of the scan's slices, the engine's own."""
        found, rows = defaultdict(list), self.select({"pe_value": field.sql}, {})
        for (value,) in self.engine.fetch_all(render("combinations", rows=rows, keys=["pe_value"], scan=self.scan)):
            found[field.decode(value)].append(value)
        return found

    def _weighted_up(self, sample: Sample) -> Field:
        """A row's weight under `sampled_by`: its own, times the rows that a label in its stratum stands for."""
        fields = [self.scan.slices[part] for part in self.request.design.strata]
        spelled = [(field.sql, self.spellings(field)) for field in fields]

        def is_in(stratum: SliceValues) -> str:
            pairs = zip(spelled, stratum, strict=True)
            return " AND ".join(among(self.dialect, sql, raw[value]) for (sql, raw), value in pairs)

        factor = first_where([(is_in(stratum), double(sample.factor(stratum))) for stratum in sample.positions])
        return Field("weight", f"{self.scan.weight.sql} * {factor}" if self.scan.weight else factor)

    def one_by_one(self, values: Sequence[str], kind: str) -> str:
        """Each of some values in a row of its own, in a query that joins as many `numbers`."""
        return one_by_one(self.dialect, values, kind, "pe_numbers.pe_number")

    def numbers(self, count: int) -> str:
        return "" if self.dialect.unnest or count == 1 else f"CROSS JOIN ({numbers(count, 'pe_number')}) AS pe_numbers"

    @cached_property
    def positions(self) -> dict[Any, int]:
        """A number for each class, in their order, and for whatever else a label can be."""
        names = dict.fromkeys([*self.evidence.context.steps, *(name for side in self.labels for name in side.raw)])
        return {name: at for at, name in enumerate(names)}

    def position(self, labels: _Labels) -> str:
        return position_among(self.dialect, labels.sql, [labels.raw.get(name, []) for name in self.positions])

    @cached_property
    def labels(self) -> tuple[_Labels, _Labels]:
        scan, labels = self.scan, self.evidence.labels
        rows = self.select({}, {"pe_guess": self._prediction})
        pairs = self.engine.fetch_all(render("combinations", rows=rows, keys=["pe_actual", "pe_guess"], scan=scan))
        if not pairs:
            raise SourceError(CHANGED)

        def spelled(at: int, sql: str, decode: Callable[[Any], Any], classes: Mapping[Any, Any], fill: Any) -> _Labels:
            raw: dict[Any, list[Any]] = {}
            for value in sorted({pair[at] for pair in pairs}, key=repr):
                if name := classes.get(decode(value)) or fill:
                    raw.setdefault(name, []).append(value)
            return _Labels(sql, raw)

        prediction = scan.models[CANDIDATE].prediction
        return (
            spelled(0, "pe_actual", scan.actual.decode, labels.actual, labels.no_actual),
            spelled(1, self._prediction, prediction.decode, labels.predictions[CANDIDATE], labels.no_prediction),
        )

    def _among(self, labels: _Labels, wanted: Callable[[Any], bool]) -> str:
        return among(
            self.dialect, labels.sql, [each for name, raw in labels.raw.items() if wanted(name) for each in raw]
        )


def outcomes(aim: Aim, *errors: bool, of: str = "pe_outcome") -> str:
    """The condition that a row is in an aim's denominator, and is an error or is none."""
    chosen = [outcome for outcome in OUTCOMES if aim.is_error(outcome) in errors]
    return "1 = 1" if len(chosen) == len(OUTCOMES) else _one_of(of, chosen)


def _one_of(sql: str, numbers: Sequence[int]) -> str:
    """The condition that a whole number is one of some rising ones. Runs are ranges, since a long IN becomes a join."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    return f"({' OR '.join(f'{sql} BETWEEN {run[0]} AND {run[-1]}' for run in runs) or '1 = 0'})"


def among(dialect: Dialect, sql: str, values: Sequence[Any]) -> str:
    """The condition that an expression has one of some values that its engine gave. It may be NULL for false."""
    known = [raw_literal(dialect, value) for value in values if value is not None and value == value]
    tests = [f"{sql} IN ({', '.join(known)})"] if known else []
    tests += [f"{sql} IS NULL"] if None in values else []
    tests += [dialect.is_nan.format(sql)] if dialect.is_nan and any(value != value for value in values) else []
    return f"({' OR '.join(tests) or '1 = 0'})"


def position_among(dialect: Dialect, sql: str, groups: Sequence[Sequence[Any]]) -> str:
    """The position of the group that has an expression's value, else NULL."""
    if not dialect.lookup:
        return first_where([(among(dialect, sql, values), at) for at, values in enumerate(groups) if values])
    pairs = [(value, str(at)) for at, values in enumerate(groups) for value in values]
    keys = [
        "NULL" if value is None else "'NaN'" if value != value else raw_literal(dialect, value) for value, _ in pairs
    ]
    return dialect.lookup.format(sql, ", ".join(keys), ", ".join(at for _, at in pairs))


def _if(condition: str, then: object, otherwise: object = 0) -> str:
    return f"CASE WHEN {condition} THEN {then} ELSE {otherwise} END"
