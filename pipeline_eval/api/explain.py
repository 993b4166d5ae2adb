"""Adds to an evaluation why it did not pass. Nothing here can change a verdict: what fails leaves a note."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.causes import unexpected
from pipeline_eval.errors import PipelineEvalError, listed
from pipeline_eval.explain.aims import Aim, aims_of, unmet
from pipeline_eval.formatting import plural
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import Request
from pipeline_eval.result.causes import WrongRows
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import Check

_NO_ROWS = "Stored results hold no rows."


def explained(found: Evaluation, settings: Settings, evidence: Evidence, request: Request | None) -> Evaluation:
    """The evaluation with its segments, shifts and wrong rows. `request` is None if the source was not read."""
    checks, explainer = unmet(found.checks), _Explainer(found, settings, evidence, request)
    has_groupings = bool(explainer.groupings)
    if found.run.predicts and (checks or not settings.rules) and (has_groupings or settings.explain):
        explainer.attempt("No cause was searched for", lambda: explainer.add_causes(checks))
    if "errors" in settings.delivery.files:
        explainer.add_wrong_rows(checks)
    return explainer.found


class _Explainer:
    """Adds one thing after another to `found`."""

    def __init__(self, found: Evaluation, settings: Settings, evidence: Evidence, request: Request | None) -> None:
        self.found, self._settings, self._evidence, self._request = found, settings, evidence, request
        self.groupings = list(filter(None, settings.counting.groupings))

    def attempt(self, failure: str, step: Callable[[], None]) -> str | None:
        """Take a step. If it fails, add a note with the cause, and give that note."""
        try:
            step()
        except Exception as error:
            self._note(note := f"{failure}. {self._cause(error)}")
            return note
        return None

    def add_causes(self, checks: Sequence[Check]) -> None:
        if aims := aims_of(checks, self._settings.rules, self._evidence):
            self._add_segments(aims)
            self.attempt("The change since an earlier run is not shown", lambda: self._add_shifts(aims))

    def add_wrong_rows(self, checks: Sequence[Check]) -> None:
        from pipeline_eval.explain.wrong_rows import wrong_rows

        settings = self._settings
        if self._request is None or not self.found.run.predicts or not self._evidence.whole.rows:
            why = _NO_ROWS if self._request is None else "No row has both a label and a prediction."
            self._note(f"`errors` was not written. {why}")
            return
        try:
            wrong = wrong_rows(
                self._request, self._evidence, checks, settings.rules, settings.max_errors, self.found.run.id
            )
        except Exception as error:
            wrong = WrongRows(problem=self._cause(error))
        matrix = self._evidence.whole.matrix(of="rows")
        if len(wrong.rows) == settings.max_errors < (errors := matrix.total - matrix.correct):
            self._note(f"`errors` has {plural(len(wrong.rows), 'row')} of {errors:,}. For more, raise `max_errors`.")
        self.found = replace(self.found, wrong_rows=wrong)

    def _add_segments(self, aims: Sequence[Aim]) -> None:
        """Where the columns cannot be searched, the slices still are."""
        from pipeline_eval.explain.segments import in_slices

        problem = None
        if self._settings.explain:
            problem = self.attempt("The columns of `explain` were not searched", lambda: self._search_columns(aims))
        if self.found.search is None:
            segments, search = in_slices(aims, self._evidence, self.groupings, self._settings.counting)
            self.found = replace(self.found, segments=segments, search=search._replace(problem=problem))

    def _search_columns(self, aims: Sequence[Aim]) -> None:
        from pipeline_eval.explain.source import in_columns

        if self._request is None:
            raise PipelineEvalError(_NO_ROWS)
        named = None if list(map(column_key, self._settings.explain)) == ["all"] else self._settings.explain
        segments, search = in_columns(aims, self._evidence, self.groupings, self._request, named)
        self.found = replace(self.found, segments=segments, search=search)
        for name, why in search.left_out.items() if named else ():
            self._note(f"The search left out {listed([name])}: {why}{'' if why.endswith('?') else '.'}")

    def _add_shifts(self, aims: Sequence[Aim]) -> None:
        from pipeline_eval.api.earlier import earlier_run
        from pipeline_eval.explain.shifts import shifts

        if self.groupings and (earlier := earlier_run(self._settings, self.found.run)):
            found = shifts([aim.term for aim in aims], self._evidence, earlier, self.groupings)
            self.found = replace(self.found, shifts=list(found))

    def _note(self, note: str) -> None:
        self.found = replace(self.found, notes=[*self.found.notes, note])

    def _cause(self, error: Exception) -> str:
        return self._settings.delivery.hide(str(error) if isinstance(error, PipelineEvalError) else unexpected(error))
