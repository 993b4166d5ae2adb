"""The bounds of a term by the method that its metric declares: alone, or of its difference from the champion's."""

import math
from collections.abc import Callable

from pipeline_eval.counts.model import CANDIDATE, CHAMPION
from pipeline_eval.counts.tally import effective_size
from pipeline_eval.counts.views import TOP_SCORE
from pipeline_eval.metrics.bounds.clusters import clusters_of
from pipeline_eval.metrics.bounds.costs import cost_tails
from pipeline_eval.metrics.bounds.effects import tails_of_rows
from pipeline_eval.metrics.bounds.influence import normal_interval, score_tails
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, Interval, Tail, wilson
from pipeline_eval.metrics.bounds.proportions import binary_cells, effective_counts, exact_bounds, tango_bounds
from pipeline_eval.metrics.bounds.resample import MOST_CELLS, CellWeights, cell_tails
from pipeline_eval.metrics.bounds.strata import stratified_tails, with_heaviest_row
from pipeline_eval.metrics.metric import Averaged, Converted, Influence
from pipeline_eval.metrics.scores import Scores
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term

# One-sided bounds as a function of alpha and, if it is given, of how many times as many rows there would be.
Bounds = Callable[..., Interval]
_LIGHTEST, _HEAVIEST = 1e-50, 1e50


def _weighable(counts: SliceCounts) -> bool:
    """Whether floats can hold the powers of the weights. A variance that underflows would make any sample look sure."""
    tallies = counts.cells.values() if counts.context.weighted else ()
    return all(_LIGHTEST <= tally.square / tally.weight <= _HEAVIEST for tally in tallies if tally.weight)


def displayed(term: Term, counts: SliceCounts, value: float, alpha: float = DISPLAYED) -> Interval | None:
    """The two-sided interval of a defined term, by default at 95%, where it has a closed form."""
    counts = term.rows_in(counts)
    match term.metric.bounds:
        case "exact":
            interval = wilson(*effective_counts(term, counts), alpha)
        case Converted(proportion, convert):
            interval = Interval(*map(convert, wilson(*effective_counts(Term(proportion, term.args), counts), alpha)))
        case Influence(shown=True) as method if _weighable(counts) and (scores := counts.scores(CANDIDATE)):
            interval = normal_interval(method, scores, value, alpha)
        case _:
            return None
    if not (counts.context.clustered or counts.context.sample):
        return interval
    found = _for_design(term, counts, value, None, lambda: lambda *_: interval)
    return found(alpha, 1) if found else None


def bounds(term: Term, counts: SliceCounts, value: float) -> Bounds | None:
    """Bounds of a defined term, or None if the counts cannot give them."""
    if not _weighable(counts := term.rows_in(counts)):
        return None
    if isinstance(term.metric.bounds, Averaged):
        return _averaged(term, counts, None)

    def exact() -> Bounds | None:
        if isinstance(method := term.metric.bounds, Converted):
            return _converted(exact_bounds(Term(method.proportion, term.args), counts), method.convert)
        return exact_bounds(term, counts) if method == "exact" else None

    return _for_design(term, counts, value, None, exact)


def paired_bounds(term: Term, counts: SliceCounts, difference: float, factor: float, *, lead: bool) -> Bounds | None:
    """Bounds of the term less `factor` times the champion's, or None if the counts cannot give them.

    `lead` says that they must show the model to be ahead by a margin.
    """
    if not _weighable(counts := term.rows_in(counts)):
        return None
    if isinstance(term.metric.bounds, Averaged):
        return _averaged(term, counts, factor, lead=lead)

    def tango() -> Bounds | None:
        found = tango_bounds(term, counts, lead=lead) if term.metric.bounds == "exact" and factor == 1 else None
        return found and _with_unseen(found, difference, _ends(term, factor), _rows_behind(term, counts))

    return _for_design(term, counts, difference, factor, tango)


def _ends(term: Term, factor: float | None) -> Interval:
    """The range of a term, or of it less `factor` times the champion's."""
    low, high = term.metric.low, term.metric.high
    return Interval(low, high) if factor is None else Interval(low - factor * high, high - factor * low)


def _converted(found: Bounds, convert: Callable[[float], float]) -> Bounds:
    return lambda alpha, times=1: Interval(*map(convert, found(alpha, times)))


def _for_design(
    term: Term, counts: SliceCounts, value: float, factor: float | None, closed_form: Callable[[], Bounds | None]
) -> Bounds | None:
    """Bounds that allow for `sampled_by` and `cluster`, if the gate has them.

    `closed_form` gives the bounds of independent rows, where the metric has a formula for those. Else its tails do.
    """
    context = counts.context
    is_sampled = context.sample and term.metric.scope != "covered"  # Coverage is known of every row.
    if is_sampled and "strata" not in counts.parts:
        return None
    ends = _ends(term, factor)
    tails: tuple[Tail, Tail] | None = None
    if is_sampled and term.binary(counts):
        tails = stratified_tails(term, counts, factor)
        found = [_around(value, tails, ends)]
    else:
        if not (of_rows := closed_form()):
            tails = _tails(term, counts, value, factor)
            of_rows = _around(value, tails, ends)
            of_rows = of_rows and _with_unseen(of_rows, value, ends, _rows_behind(term, counts))
        if not (of_rows and (is_sampled or context.clustered)):
            return of_rows
        found = [of_rows]
        if term.binary(counts):
            tails = tails_of_rows(term, counts, factor)
        elif (tails := tails or _tails(term, counts, value, factor)) and is_sampled:
            tails = with_heaviest_row(tails, counts)
            found.append(_around(value, tails, ends))
    if context.clustered:
        if not (tails and (clusters := clusters_of(term, counts, factor))):
            return None
        of_clusters = _around(value, clusters.tails(tails), ends)
        found.append(
            of_clusters and _with_unseen(of_clusters, value, ends, clusters.number if _is_share_like(term) else None)
        )
    return _widest(found)


def _widest(several: list[Bounds | None]) -> Bounds | None:
    known = list(filter(None, several))

    def widest(alpha: float, times: float = 1) -> Interval:
        lows, highs = zip(*(each(alpha, times) for each in known), strict=True)
        return Interval(float(min(lows)), float(max(highs)))

    return widest if len(known) == len(several) else None


def _averaged(term: Term, counts: SliceCounts, factor: float | None, *, lead: bool = False) -> Bounds | None:
    """The average of each class's bounds. One whose value is undefined could have any."""
    members: list[tuple[Bounds | None, float]] = []
    for member, weight in term.members(counts):
        ours = member.value(counts).number
        theirs = 0 if factor is None else member.value(counts, CHAMPION).number
        if ours is None or theirs is None:
            members.append((lambda *_: Interval(-(factor or 0), 1), weight))
        elif factor is None:
            members.append((bounds(member, counts, float(ours)), weight))
        else:
            members.append((paired_bounds(member, counts, float(ours - factor * theirs), factor, lead=lead), weight))
    known, total = [(each, weight) for each, weight in members if each], sum(weight for _, weight in members)

    def average(alpha: float, times: float = 1) -> Interval:
        ends = [(each(alpha, times), weight / total) for each, weight in known]
        return Interval(sum(end.low * share for end, share in ends), sum(end.high * share for end, share in ends))

    return average if len(known) == len(members) else None


def _around(value: float, tails: tuple[Tail, Tail] | None, ends: Interval) -> Bounds | None:
    if tails is None or not math.isfinite(sum(map(sum, tails))):
        return None
    return lambda alpha, times=1: Interval(
        max(value - tails[0].distance(alpha, times), ends.low), min(value + tails[1].distance(alpha, times), ends.high)
    )


def _with_unseen(found: Bounds, value: float, ends: Interval, rows: float | None) -> Bounds:
    """Approximate bounds, widened for the share of a population that so few rows may all have missed.

    That share could lie at either end of the range. For a proportion without errors, this is the exact bound.
    """
    if not rows:
        return found

    def widened(alpha: float, times: float = 1) -> Interval:
        low, high = found(alpha, times)
        unseen = -math.expm1(math.log(alpha) / (rows * times))
        return Interval(min(low, value - unseen * (value - ends.low)), max(high, value + unseen * (ends.high - value)))

    return widened


def _is_share_like(term: Term) -> bool:
    """Not so a cost or a loss, whose range has no end, nor an F-score, which an error moves by less than its share."""
    metric = term.metric
    return metric.kind == "proportion" or not (metric.scope == "class" or math.isinf(metric.high))


def _rows_behind(term: Term, counts: SliceCounts) -> float | None:
    """The effective number of rows, for a proportion those in the larger of the two models' denominators."""
    if term.metric.kind == "proportion":
        sums = [
            (term.ratio(counts, model)[1], term.ratio(counts, model, "square")[1]) for model in (CANDIDATE, CHAMPION)
        ]
        return max(effective_size(weight, square) for weight, square in sums)
    return effective_size(counts.matrix().total, counts.matrix(of="square").total) if _is_share_like(term) else None


def _added_tails(term: Term, ours: Scores | None, theirs: Scores | None, factor: float) -> tuple[Tail, Tail] | None:
    """The tails of a difference, as wide as any dependence between the two models could make them."""
    if not (ours and theirs):
        return None
    pairs = zip(score_tails(term, ours, [(ours, 1)]), score_tails(term, theirs, [(theirs, -factor)]), strict=True)
    low, high = (
        Tail((a.variance**0.5 + b.variance**0.5) ** 2, a.third + b.third, a.adverse + b.adverse, a.bias + b.bias)
        for a, b in pairs
    )
    return low, high


def _tails(term: Term, counts: SliceCounts, value: float, factor: float | None) -> tuple[Tail, Tail] | None:
    if term.metric.bounds == "costs":
        return cost_tails(counts, value, factor or 0)
    if isinstance(term.metric.bounds, Influence):
        ours = counts.scores(CANDIDATE)
        if factor is None:
            return score_tails(term, ours, [(ours, 1)]) if ours else None
        if counts.context.view == TOP_SCORE:  # The models' rows come true apart, so their errors are added up.
            return _added_tails(term, ours, counts.scores(CHAMPION), factor)
        pair, theirs = counts.scores(CANDIDATE, CHAMPION), counts.scores(CHAMPION)
        return score_tails(term, pair, [(ours, 1), (theirs, -factor)]) if ours and theirs and pair else None
    cells: CellWeights
    if term.metric.scope == "matrix":
        cells = {(cell.actual, *cell.predictions): (tally.weight, tally.square) for cell, tally in counts.cells.items()}
    else:
        cells = binary_cells(term, counts, paired=factor is not None)
    return cell_tails(term.metric, cells, value, factor, counts.context.steps) if len(cells) <= MOST_CELLS else None
