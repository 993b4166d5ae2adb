"""Adds to an evaluation why it did not pass. Nothing here can change a verdict: what fails leaves a note."""

from collections.abc import Callable
from dataclasses import replace

from pipeline_eval.api.earlier import earlier_run
from pipeline_eval.config.settings import Settings
from pipeline_eval.counts.values import column_key
from pipeline_eval.engines.causes import unexpected
from pipeline_eval.errors import PipelineEvalError
from pipeline_eval.explain.aims import Aim, aims_of, unmet
from pipeline_eval.explain.shifts import shifts
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.query.request import Request
from pipeline_eval.result.model import Evaluation

_NO_ROWS = "Stored results hold no rows."


def explained(found: Evaluation, settings: Settings, evidence: Evidence, request: Request | None) -> Evaluation:
    """The evaluation with its segments, shifts and wrong rows. `request` is None if the source was not read."""
    checks = unmet(found.checks)
    aims = aims_of(checks, settings.rules, evidence) if found.run.predicts and (checks or not settings.rules) else []
    explainer = _Explainer(found, settings, evidence, request, aims)
    if aims and (explainer.groupings or settings.explain):
        explainer.search()
    if aims and explainer.groupings:
        explainer.attempt("The change since an earlier run could not be split", explainer.add_shifts)
    return explainer.found


class _Explainer:
    """Adds one thing after another to `found`."""

    def __init__(
        self, found: Evaluation, settings: Settings, evidence: Evidence, request: Request | None, aims: list[Aim]
    ) -> None:
        self.found, self._settings, self._evidence, self._request, self._aims = found, settings, evidence, request, aims
        self.groupings = list(filter(None, settings.counting.groupings))

    def attempt(self, failure: str, step: Callable[[], None]) -> str | None:
        """Take a step. If it fails, add a note with the cause, and give that note."""
        try:
            step()
        except Exception as error:
            cause = str(error) if isinstance(error, PipelineEvalError) else unexpected(error)
            note = self._settings.delivery.hide(f"{failure}. {cause}")
            self.found = replace(self.found, notes=[*self.found.notes, note])
            return note
        return None

    def search(self) -> None:
        problem = None
        if self._settings.explain:
            problem = self.attempt("The columns of `explain` were not searched", self._search_columns)
        if problem or not self._settings.explain:
            self.attempt("The slices were not searched", self._search_slices)
        if self.found.search:
            self.found = replace(self.found, search=self.found.search._replace(problem=problem))

    def _search_columns(self) -> None:
        from pipeline_eval.explain.segments import in_columns

        if self._request is None:
            raise PipelineEvalError(_NO_ROWS)
        named = self._settings.explain
        columns = None if list(map(column_key, named)) == ["all"] else named
        segments, search = in_columns(self._aims, self._evidence, self.groupings, self._request, columns)
        skipped = [(name, why) for name, why in search.left_out.items() if columns and name in columns]
        notes = [f"`explain` left out {name!r}: {why}{'' if why.endswith('?') else '.'}" for name, why in skipped]
        self.found = replace(self.found, segments=segments, search=search, notes=[*self.found.notes, *notes])

    def _search_slices(self) -> None:
        from pipeline_eval.explain.segments import in_slices

        segments, search = in_slices(self._aims, self._evidence, self.groupings)
        self.found = replace(self.found, segments=segments, search=search)

    def add_shifts(self) -> None:
        if earlier := earlier_run(self._settings, self.found.run):
            terms = [aim.term for aim in self._aims]
            self.found = replace(self.found, shifts=list(shifts(terms, self._evidence, earlier, self.groupings)))
