"""Write each two-class view of a row as SQL. counts/views.py describes the views.

They are written after the rows have been counted once, since they must know the class that each raw label stands for.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline_eval.counting.decode import Answer
from pipeline_eval.counts.model import CANDIDATE
from pipeline_eval.counts.views import ACTUAL_SCORE, EVERY_CLASS, EVERY_CLASS_IF_FEW, SQUARED_ERROR, TOP_SCORE
from pipeline_eval.errors import DataError
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.dialects import double
from pipeline_eval.query.expressions import LOWEST, first_where, raw_literal, total
from pipeline_eval.query.request import Request
from pipeline_eval.query.scan import Scan

_MOST_FOR_A_REPORT = 100  # Classes whose scores are counted although no rule asks for them.
_MOST_SUM = 1.05  # Of a row's probabilities, which may each be rounded.
_NO_SCORE = "NULL"


class View(NamedTuple):
    """One view as SQL: whether a row is positive, and each model's prediction and score. Each is NULL if unknown."""

    actual: str
    predictions: Sequence[str]
    scores: Sequence[str]


class Views:
    """The views that a request needs, `by_name`. `answer` is that of the first count."""

    def __init__(self, request: Request, scan: Scan, evidence: Evidence, answer: Answer) -> None:
        self._request, self._rows, self._evidence, self._dialect = request, scan, evidence, scan.dialect
        self.read: dict[str, str] = {}  # By name, what they select from the tables.
        self.derived: dict[str, str] = {}  # And what they compute from that.
        self._classes = evidence.labels.classes
        self._scores = [self._by_class(at, model.scores, "score") for at, model in enumerate(scan.models)]
        if request.multilabel:
            self.by_name = dict(self._label_views())
            self.judged = "pe_v_labels IS NOT NULL AND pe_v_pair_0 IS NOT NULL"  # The rows that they hold.
        else:
            self._spellings = self._spelled(answer.distinct(scan.actual))
            self.read |= {"pe_v_label": scan.actual.sql, "pe_v_class": self._position()}
            self.by_name = {name: self._score_view(name) for name in self._names()}
            self.judged = "pe_v_class IS NOT NULL" + self._is_predicted(answer.distinct(scan.models[0].prediction))

    def _names(self) -> list[str]:
        """Those that the request stands for. The view of a class is counted if the model has a score for it."""
        names: list[str] = []
        labels = self._evidence.labels
        for name in self._request.views.names:
            if name == EVERY_CLASS:
                names += self._classes
            elif name == EVERY_CLASS_IF_FEW:
                names += self._classes if len(self._classes) <= _MOST_FOR_A_REPORT else ()
            else:
                names.append(name if name.startswith(" ") else labels.find(name or str(labels.positive)) or "")
        return [name for name in dict.fromkeys(names) if name.startswith(" ") or name in self._scores[CANDIDATE]]

    def _by_class(self, model: int, values: Mapping[str, str], kind: str) -> dict[str, str]:
        """Select some of a model's values, and give the name of each class's."""
        labels, named = self._evidence.labels, {}
        for at, (label, sql) in enumerate(values.items()):
            name = label if self._request.multilabel else labels.predictions[model].get(label) or labels.find(label)
            if name in named:
                raise DataError(f"`scores` has two scores for the class {name!r}. Add them up in a `query`.")
            self.read[f"pe_v_{kind}_{model}_{at}"] = sql
            named[name or f" no class {at}"] = f"pe_v_{kind}_{model}_{at}"
        return named

    def _spelled(self, raw_labels: Collection[Any]) -> dict[str, str]:
        """For each actual class, the list of its raw labels in SQL."""
        decode, classes = self._rows.actual.decode, self._evidence.labels.actual
        literals: dict[str, list[str]] = {}
        for value in raw_labels:
            if name := classes.get(decode(value)):
                literals.setdefault(name, []).append(raw_literal(self._dialect, value))
        return {name: f"({', '.join(sorted(literals[name]))})" for name in self._classes if name in literals}

    def _is_predicted(self, raw_labels: Collection[Any]) -> str:
        """A further condition, if the model that is judged has no prediction for some rows."""
        field, classes = self._rows.models[CANDIDATE].prediction, self._evidence.labels.predictions[CANDIDATE]
        known = sorted(raw_literal(self._dialect, value) for value in raw_labels if classes.get(field.decode(value)))
        if len(known) == len(raw_labels):
            return ""
        self.read["pe_v_prediction"] = field.sql
        return f" AND pe_v_prediction IN ({', '.join(known)})"

    def _position(self) -> str:
        """The position of a row's actual class among the classes."""
        actual, filled, steps = self._rows.actual, self._evidence.labels.no_actual, self._evidence.context.steps
        cases = [(f"{actual.sql} IN {spellings}", steps[name]) for name, spellings in self._spellings.items()]
        return first_where([*cases, ("1 = 1", steps[filled])] if filled else cases)

    def _is_actually(self, name: str) -> str:
        """1 or 0. Where the raw label tells, a scan of this class alone is spared the search for the position."""
        if name in self._spellings and name != self._evidence.labels.no_actual:
            return f"CASE WHEN pe_v_label IN {self._spellings[name]} THEN 1 ELSE 0 END"
        return f"CASE WHEN pe_v_class = {self._evidence.context.steps[name]} THEN 1 ELSE 0 END"

    def _label_views(self) -> Iterator[tuple[str, View]]:
        rows = self._rows
        self.read["pe_v_labels"] = rows.actual.sql
        self.read |= {f"pe_v_pair_{at}": model.prediction.sql for at, model in enumerate(rows.models)}
        actual = self._by_class(len(rows.models), rows.actual_flags, "flag")
        predicted = [self._by_class(at, model.flags, "flag") for at, model in enumerate(rows.models)]
        for at in range(1, len(predicted)):  # Only the champion may lack a prediction in a row that is judged.
            predicted[at] = {k: f"CASE WHEN pe_v_pair_{at} >= 0 THEN {flag} END" for k, flag in predicted[at].items()}
        for label, flag in actual.items():
            scores = [scores.get(label, _NO_SCORE) for scores in self._scores]
            yield label, View(flag, [flags[label] for flags in predicted], scores)

    def _score_view(self, name: str) -> View:
        steps, scored = self._evidence.context.steps, [at if each else None for at, each in enumerate(self._scores)]
        if k := self._request.views.names.get(name):
            predictions = ["NULL" if at is None else self._is_within_top(at, k) for at in scored]
            return View("1", predictions, [_NO_SCORE] * len(scored))
        if name in steps:
            actual = self._is_actually(name)
            scores = [scores.get(name, _NO_SCORE) for scores in self._scores]
        else:
            actual, scores = "1", [_NO_SCORE if at is None else self._probability(name, at) for at in scored]
            if name == TOP_SCORE:
                return View(actual, [self._top_is_right(at, score) for at, score in enumerate(scores)], scores)
        return View(actual, [f"CASE WHEN {score} IS NOT NULL THEN 1 END" for score in scores], scores)

    def _top(self, model: int) -> str:
        self.read[name := f"pe_v_top_{model}"] = self._rows.models[model].top
        return name

    def _of_actual(self, model: int) -> str:
        """The score that a model gives a row's actual class."""
        steps, scores = self._evidence.context.steps, self._scores[model]
        cases = [(f"pe_v_class = {steps[label]}", score) for label, score in scores.items() if label in steps]
        self.derived[name := f"pe_v_own_{model}"] = first_where(cases) if cases else _NO_SCORE
        return name

    def _is_within_top(self, model: int, k: int) -> str:
        """A class that ties with the actual one counts as above it."""
        actual = self._of_actual(model)
        as_high = total([f"CASE WHEN {score} >= {actual} THEN 1 ELSE 0 END" for score in self._scores[model].values()])
        is_within = f"CASE WHEN {actual} IS NOT NULL AND {as_high} <= {k} THEN 1 ELSE 0 END"
        return f"CASE WHEN {self._top(model)} > {LOWEST} THEN {is_within} END"

    def _top_is_right(self, model: int, score: str) -> str:
        if score == _NO_SCORE:
            return "NULL"
        steps, top = self._evidence.context.steps, self._top(model)
        highest = first_where(
            [(f"{each} = {top}", steps.get(label, -1)) for label, each in self._scores[model].items()]
        )
        return f"CASE WHEN {highest} = pe_v_class THEN 1 WHEN {score} IS NOT NULL THEN 0 END"

    def _probability(self, view: str, model: int) -> str:
        """A view's score. It is -1 in a row whose scores are no probabilities, which leaves its metric undefined."""
        scores = [f"COALESCE({score}, 0)" for score in self._scores[model].values()]
        actual, top = self._of_actual(model), self._top(model)
        if view == SQUARED_ERROR:  # As in scikit-learn, the Brier score of two classes is halved.
            squares = total([f"{score} * {score}" for score in scores])
            value = f"ABS({squares} - 2 * {actual} + 1) / {4 if len(scores) == 2 else 2}"
        else:
            value = actual if view == ACTUAL_SCORE else f"CASE WHEN {top} > {LOWEST} THEN {top} END"
        negative = total([f"CASE WHEN {score} < 0 THEN 1 ELSE 0 END" for score in scores])
        return (
            f"CASE WHEN {top} > 1 OR {negative} > 0 OR {total(scores)} > {double(_MOST_SUM)} THEN -1 ELSE {value} END"
        )
