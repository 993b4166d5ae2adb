"""Validates a gate's settings, and works out what they ask an engine to count."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any

from pipeline_eval.config.delivery import delivery_settings
from pipeline_eval.config.mistakes import refuse_mistakes
from pipeline_eval.config.model_mistakes import may_abstain
from pipeline_eval.config.needs import score_keys, view_request
from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.design import PREDICTED, Design
from pipeline_eval.counts.labels import EXCLUDE, LabelPolicy
from pipeline_eval.counts.model import Counts
from pipeline_eval.counts.slices import ByPeriod, ByValue, Grouping, Slice, slice_key
from pipeline_eval.counts.values import column_key
from pipeline_eval.errors import DataError
from pipeline_eval.metrics.evidence import Costs, Evidence
from pipeline_eval.outputs.settings import DeliverySettings
from pipeline_eval.outputs.wrong_rows import DEFAULT_MOST
from pipeline_eval.query.request import DEFAULT_CUTOFF, LINE, Model, Request, Sender, Source, Truth
from pipeline_eval.query.window import Timing, Window
from pipeline_eval.rules.rule import Rule

LABEL_KEYS = ("classes", "missing", "rename", "no_actual")


@dataclass(frozen=True, eq=False, repr=False)
class Settings:
    """A valid gate: what to count, how to read the labels, which rules to judge, and where the result goes."""

    counting: Request  # Without its window, which `request` works out.
    timing: Timing
    costs: Costs
    rules: tuple[Rule, ...]
    required: Mapping[Slice, tuple[str, ...]]
    delivery: DeliverySettings
    may_abstain: bool
    explain: tuple[str, ...] = ()
    max_errors: int = DEFAULT_MOST

    @property
    def labels(self) -> LabelPolicy:
        return self.counting.labels

    def request(self, now: datetime) -> Request:
        """Rows are also counted by the window's days, to tell whether they cover it."""
        window, request = self.timing.resolve(now), self.counting.with_design_counted()
        part = self.coverage_slice(window)
        by_day = request.design._replace(cluster=None).groupings((part,)) if part else []
        return replace(request, window=window, groupings=tuple(dict.fromkeys([*request.groupings, *by_day])))

    def coverage_slice(self, window: Window) -> ByPeriod | None:
        """The days of a window with both ends, or the months of a long one. A single day has rows or has none."""
        start, end = window.start, window.end or window.mature_until
        if not (self.timing.time and start and end and end - start > timedelta(hours=25)):
            return None
        part = ByPeriod(self.timing.time, "day" if end - start <= timedelta(days=366) else "month")
        counted = (known for by in self.counting.groupings for known in by if slice_key(known) == slice_key(part))
        return part._replace(column=next(counted, part).column)

    def evidence(self, counts: Counts) -> Evidence:
        """The counts under this gate's label keys, which decide whose weights are needed."""
        evidence = Evidence(counts, self.labels, self.costs, self.counting.design, may_abstain=self.may_abstain)
        if rows := evidence.without_weight():
            raise DataError(
                f"The column {self.counting.weight!r} is missing in {rows:,} of the evaluated rows. A weight is a"
                " finite number, never negative or missing. Give each of those rows one, or leave them out."
            )
        return evidence

    def fingerprint(self) -> dict[str, Any]:
        """The keys that decide what is counted, as JSON values."""
        request, model, champion = self.counting, self.counting.model, self.counting.champion
        values = {
            "actual": request.actual,
            "predicted": model.predicted,
            "score": model.score,
            "scores": model.scores,
            "cutoff": _cutoff(model),
            "champion": _described(champion) if champion else None,
            "missing_scores": sorted(request.missing_scores or ()) or None,
            "extract": request.extract,
            "multilabel": request.multilabel or None,
            "separator": request.separator,
            # Two-class views are counted with their labels already read.
            **{key: getattr(self.labels, key) or None for key in LABEL_KEYS if request.by_class},
            "truth": request.truth and list(request.truth.key),
            "truth.key": _renamed(request.truth.key) if request.truth else None,
            "truth.time": request.truth and request.truth.time,
            "source.query": request.source.query,
            "truth.query": request.truth and request.truth.source.query,
            "truth.match": "loose" if request.truth and request.truth.match == "loose" else None,
            "repeats": f"{request.repeats} of each {', '.join(request.key)}" if request.keeps_one_per_key else None,
            "missing_ids": sorted(request.missing_ids or ()) or None,
            "where": request.where,
            "vars": {name: str(value) for name, value in request.vars.items()} or None,
            "time": self.timing.time,
            "matures_after": str(self.timing.matures_after) if self.timing.matures_after else None,
            "timezone": str(self.timing.timezone),
            "weight": request.weight,
            "count": request.count,
            "cluster": request.design.cluster,
            "sampled_by": sorted(map(str, request.design.strata)) or None,
            "costs": list(request.cost_columns) or None,
        }
        return {key: list(v) if isinstance(v, tuple) else v for key, v in values.items() if v is not None}


def _renamed(key: Mapping[str, str]) -> list[str] | None:
    return [theirs for ours, theirs in key.items() if ours != theirs] or None


def _cutoff(model: Model) -> Any:
    """The one in force, if the model's predictions come from any."""
    return DEFAULT_CUTOFF if model.by_cutoff and model.cutoff is None else model.cutoff


def _described(model: Model) -> str:
    columns = str(model.scores) if isinstance(model.scores, Mapping) else ", ".join(model.columns)
    return columns if _cutoff(model) is None else f"{columns} >= {_cutoff(model)!r}"


def validate(raw: RawSettings, *, judging: bool | None = None, reading: bool = True) -> Settings:
    """The settings for a run that does or does not judge rules and read its source. Raises all mistakes at once.

    By default the run judges if the gate has rules.
    """
    raw, judging = raw.with_matrix_columns(), bool(raw.rules) if judging is None else judging
    delivery = delivery_settings(raw)
    refuse_mistakes(raw, delivery, judging=judging, reading=reading)
    spelling: dict[Slice, Slice] = {}  # One spelling for each slice, so that it is counted once.

    def canonical(part: Slice) -> Slice:
        return spelling.setdefault(slice_key(part), part)

    rules = tuple(rule._replace(by=tuple(map(canonical, rule.by))) for rule in raw.rules)
    required = {canonical(part): values for part, values in raw.get("required_slices", {}).items()}
    singles = [(canonical(part),) for part in (*raw.get("slices", ()), *required)]
    # Each combination is counted once too: in the order that first names it, at the place of its last mention.
    groupings: dict[frozenset[Slice], Grouping] = {frozenset(): ()}
    for by in filter(None, (*singles, *(rule.by for rule in rules))):
        groupings[frozenset(by)] = groupings.pop(frozenset(by), by)
    strata = (PREDICTED if _means_prediction(part) else canonical(part) for part in raw.get("sampled_by", ()))
    design = Design(raw.get("cluster"), tuple(dict.fromkeys(strata)))
    rules = rules if judging else ()
    counted = [rule._replace(by=groupings[frozenset(rule.by)]) for rule in rules]
    return Settings(
        counting=replace(
            _request(raw, tuple(groupings.values()), counted),
            design=design,
            sender=Sender(delivery.name, delivery.hide),
        ),
        timing=Timing(**raw.given(*(field.name for field in fields(Timing)))),
        costs=raw.get("costs", {}),
        rules=rules,
        required=required,
        delivery=delivery,
        may_abstain=may_abstain(raw),
        **raw.given("explain", "max_errors"),
    )


def _means_prediction(part: Slice) -> bool:
    return part == ByValue("predicted")


def declared_rules(raw: RawSettings) -> Sequence[Rule]:
    """The rules of a gate whose other keys may be yet to come. If it has none, this raises and says why."""
    return raw.rules or validate(raw, judging=True, reading=False).rules


def _request(raw: RawSettings, groupings: tuple[Grouping, ...], rules: list[Rule]) -> Request:
    get, models, source = raw.get, raw.models, raw.get("source") or Source()
    source, truth = _paired(source, _truth(get("truth"), source))
    previews = get("preview") and models[0].score
    named = {rule.metric.name for rule in rules}
    independent = get("repeats") != "all" and any(rule.confidence for rule in rules)
    return Request(
        **raw.given("where", "vars", "count", "weight", "id", "repeats", "missing_ids"),
        **raw.given("extract", "separator", "missing_scores"),
        labels=LabelPolicy(
            **raw.given(*(field.name for field in fields(LabelPolicy))),
            labels_have_columns="*" in get("actual") or any(m.scores or "*" in (m.predicted or "") for m in models),
        ),
        source=replace(source, counts_copies=get("repeats") == "all"),
        actual=get("actual"),
        models=models,
        truth=truth,
        cost_columns=tuple(sorted({price for price in get("costs", {}).values() if isinstance(price, str)})),
        needs_repeated_ids=bool(get("id")) and (independent or ("repeated_keys" in named and not get("truth"))),
        needs_near_keys=get("no_actual", EXCLUDE) != EXCLUDE,
        needs_unmatched_truth="unmatched_truth" in named,
        groupings=groupings,
        score_keys=score_keys(
            [at for at, model in enumerate(models) if model.score], [] if models[0].scores else rules
        ),
        views=view_request(models, rules, multilabel=get("multilabel", False)),
        cutoff_groupings=tuple(
            dict.fromkeys(rule.by for rule in rules if previews or (models[0].by_cutoff and rule.depends_on_cutoff))
        ),
        timeout=raw.timeout,
    )


def _paired(source: Source, truth: Truth | None) -> tuple[Source, Truth | None]:
    """Only the rows of local files have a position, which the key LINE can stand for."""
    if truth is None or set(map(column_key, (*truth.key, *truth.key.values()))) != {LINE}:
        return source, truth
    if not all(side.path and not side.is_lake for side in (source, truth.source)):
        return source, truth
    return replace(source, paired=True), truth._replace(source=replace(truth.source, paired=True))


def _truth(truth: Truth | None, source: Source) -> Truth | None:
    """A truth's table or query is on the source's connection, unless it has its own."""
    if truth is None or any(getattr(truth.source, key) is not None for key in ("url", "connection", "path", "frame")):
        return truth
    return truth._replace(source=replace(truth.source, url=source.url, connection=source.connection))
