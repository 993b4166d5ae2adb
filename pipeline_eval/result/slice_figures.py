"""The figures of each slice, led by the metric that the gate's rules care about."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

from pipeline_eval.counts.slices import Grouping, slice_key
from pipeline_eval.counts.tally import effective_size
from pipeline_eval.metrics.alike import once_for_alike
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, newcombe, wilson
from pipeline_eval.metrics.bounds.methods import displayed
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.metric import Converted, Ratio
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.estimates import estimate
from pipeline_eval.result.model import SliceFigures
from pipeline_eval.result.summaries import changes_in
from pipeline_eval.rules.rule import EVERY, Check, Rule
from pipeline_eval.rules.worst import worst_broken

_ERROR_RATE = Term(METRICS["error_rate"])
T = TypeVar("T")


def slice_figures(
    evidence: Evidence, groupings: Iterable[Grouping], rules: Sequence[Rule], checks: Sequence[Check]
) -> Iterator[SliceFigures]:
    positive = evidence.labels.positive
    has_rates = positive in evidence.labels.classes and not evidence.context.multilabel
    rates = [Term(METRICS[name], (positive,)) for name in ("fnr", "fpr", "precision") if has_rates]
    if not (groupings := list(filter(None, groupings))):
        return
    judged = list(_judged_terms(rules, checks))
    for grouping in groupings:
        yield from _figures(evidence, grouping, _lead(judged, grouping, evidence), rates)


def _figures(evidence: Evidence, grouping: Grouping, lead: Term, rates: Sequence[Term]) -> Iterator[SliceFigures]:
    """Those of one grouping's slices, with the metric that leads and some more."""
    slices, columns = evidence.slices(grouping), list(map(str, grouping))

    @cache
    def shares(term: Term) -> list[Ratio | None]:
        return list(map(term.share, slices.values()))

    def of_each_slice(figure: Callable[[Term, SliceCounts], T], term: Term) -> list[T]:
        return once_for_alike(partial(figure, term), slices.values(), shares(term))

    if not slices:
        return
    tested = _as_share(lead) or _ERROR_RATE
    is_worse = partial(_is_worse_than_rest, whole=_errors(tested, evidence.whole), alpha=DISPLAYED / len(slices))
    error_share = partial(_error_share, of_all=_errors(_ERROR_RATE, evidence.whole).wrong)
    metrics = {str(term): of_each_slice(estimate, term) for term in dict.fromkeys([lead, _ERROR_RATE, *rates])}
    ordered_by, worse_by = str(lead), str(lead if _as_share(lead) else _ERROR_RATE)
    for (values, counts), share, worse, estimates in zip(
        slices.items(),
        of_each_slice(error_share, _ERROR_RATE),
        of_each_slice(is_worse, tested),
        zip(*metrics.values(), strict=True),
        strict=True,
    ):
        where, named = dict(zip(columns, values, strict=True)), dict(zip(metrics, estimates, strict=True))
        changes = changes_in(counts.paired()) if evidence.has_champion else None
        yield SliceFigures(where, counts.rows, share, worse, named, changes, ordered_by, worse_by, grouping)


def _judged_terms(rules: Sequence[Rule], checks: Sequence[Check]) -> Iterator[tuple[Term, Grouping, bool]]:
    """Terms that rules judge, each with its rule's grouping and whether it is broken. The worst come first."""
    one_of_each = {check.position: check for check in checks if EVERY not in check.rule_args}
    for some, broken in (worst_broken(checks), True), (one_of_each.values(), False):
        for check in some:
            if check.term and check.position is not None and check.value is not None and check.term.metric.better:
                term, share = check.term, check.term.metric.as_share
                yield Term(METRICS[share], term.args) if share else term, rules[check.position].by, broken


def _lead(judged: Sequence[tuple[Term, Grouping, bool]], grouping: Grouping, evidence: Evidence) -> Term:
    """The term that orders a grouping's slices: a broken one first, and one of its own rules before another's."""
    parts, slices = set(map(slice_key, grouping)), evidence.slices(grouping).values()

    def is_own(by: Grouping) -> bool:
        return set(map(slice_key, by)) == parts

    for term, by, _ in sorted(judged, key=lambda each: (not each[2], not is_own(each[1]))):
        suits = (is_own(by) and term.metric.scope != "keys") or _as_share(term)
        if suits and any(term.value(counts).number is not None for counts in slices):
            return term
    return _ERROR_RATE


def _as_share(term: Term) -> Term | None:
    """The proportion that rises and falls with a term, if there is one. Only such are tested against the rest."""
    if isinstance(term.metric.bounds, Converted):
        return Term(term.metric.bounds.proportion, term.args)
    return term if term.metric.bounds == "exact" else None


class _Errors(NamedTuple):
    """A proportion's denominator as a weight and as a squared weight, and the weight that counts against the model."""

    weight: float
    square: float
    wrong: float


def _errors(term: Term, counts: SliceCounts) -> _Errors:
    events, weight = term.ratio(counts)
    square = term.ratio(counts, of="square")[1] if counts.context.weighted else weight
    return _Errors(weight, square, events if term.metric.better == "lower" else max(weight - events, 0))


def _error_share(term: Term, counts: SliceCounts, of_all: float) -> float | None:
    return _errors(term, counts).wrong / of_all if of_all else None


def _is_worse_than_rest(term: Term, counts: SliceCounts, whole: _Errors, alpha: float) -> bool:
    part = _errors(term, counts)
    others = whole.weight - part.weight
    if part.wrong * others <= (whole.wrong - part.wrong) * part.weight:
        return False
    size, size_of_rest = effective_size(part.weight, part.square), effective_size(others, whole.square - part.square)
    if size < 1 or size_of_rest < 1:
        return False
    rate, rate_of_rest = part.wrong / part.weight, min(max((whole.wrong - part.wrong) / others, 0), 1)
    # Wilson's lower bound is too bold for a few errors, so one of them is not counted.
    around = wilson(max(rate * size - 1, 0), size, alpha)
    if newcombe(rate, around, rate_of_rest, wilson(rate_of_rest * size_of_rest, size_of_rest, alpha)).low <= 0:
        return False
    # Only the slice's own interval allows for clusters and for a sample.
    counts_errors = term.metric.better == "lower"
    if not (own := displayed(term, counts, rate if counts_errors else 1 - rate, alpha)):
        return False
    low, high = own
    return bool((low if counts_errors else 1 - high) > rate_of_rest)
