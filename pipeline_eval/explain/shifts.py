"""Split a metric's change since an earlier run into a change in the traffic and a change within its slices."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pipeline_eval.counts.slices import ByPeriod, Grouping, SliceValues
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, newcombe
from pipeline_eval.metrics.bounds.methods import displayed
from pipeline_eval.metrics.evidence import Evidence
from pipeline_eval.metrics.slice_counts import SliceCounts
from pipeline_eval.metrics.term import Term
from pipeline_eval.result.causes import Shift, ShiftCause
from pipeline_eval.result.diagnoses import rests_on_predictions
from pipeline_eval.result.model import Run


class Earlier(NamedTuple):
    """The run that changes are measured from, with its labels read as this gate reads them."""

    evidence: Evidence
    run: Run
    since: Literal["baseline", "last_pass"]


class _Share(NamedTuple):
    """One slice in one run."""

    share: float = 0  # Of the metric's denominator.
    value: float | None = None


_Shares = dict[SliceValues, _Share]


def shifts(terms: Sequence[Term], now: Evidence, earlier: Earlier, groupings: Sequence[Grouping]) -> Iterator[Shift]:
    """For each proportion and each grouping that both runs counted. Periods are left out, since they do not recur."""
    for term in terms:
        for grouping in groupings:
            if not any(isinstance(part, ByPeriod) for part in grouping):
                before, after = (_shares(term, run, grouping) for run in (earlier.evidence, now))
                if before and after:
                    yield _shift(term, grouping, before, after, earlier, now)


def _shares(term: Term, run: Evidence, grouping: Grouping) -> _Shares:
    ratios = {values: term.ratio(counts) for values, counts in run.slices(grouping).items()}
    total = sum(whole for _, whole in ratios.values())
    return {values: _Share(whole / total, part / whole) for values, (part, whole) in ratios.items() if whole}


def _shift(term: Term, by: Grouping, before: _Shares, after: _Shares, earlier: Earlier, today: Evidence) -> Shift:
    """Kitagawa's symmetric decomposition. A slice that only one run has counts as `mix`."""
    was, now = (sum(share * (value or 0) for share, value in run.values()) for run in (before, after))
    pairs = {values: (before.get(values, _Share()), after.get(values, _Share())) for values in before | after}
    mix, within = {}, {}
    for values, (old, new) in pairs.items():
        known = [value for value in (old.value, new.value) if value is not None]
        # The changes of the shares add up to 0, so the overall value drops out of the sum. It tells which slice counts.
        mix[values] = (new.share - old.share) * (known[0] + known[-1] - was - now) / 2
        within[values] = (known[-1] - known[0]) * (old.share + new.share) / 2
    cause, main = _largest_part(term, mix, within, unmatched=before.keys() ^ after.keys())
    # A small slice can break without moving the whole. Its test allows for the number of slices.
    is_real = _differs(term, earlier.evidence.whole, today.whole, DISPLAYED) or (
        cause == "model"
        and main in before.keys() & after.keys()
        and _differs(term, earlier.evidence.slices(by)[main], today.slices(by)[main], DISPLAYED / len(pairs))
    )
    old, new = pairs[main]
    return Shift(
        metric=str(term),
        by=list(map(str, by)),
        change=now - was,
        mix=sum(mix.values()),
        within=sum(within.values()),
        before=was,
        since=earlier.since,
        run=earlier.run.id,
        at=earlier.run.start or earlier.run.started,
        slice=dict(zip(map(str, by), main, strict=True)),
        shares=(old.share, new.share),
        values=(old.value, new.value),
        cause=cause if is_real else "noise",
        term=term,
    )


def _largest_part(
    term: Term, mix: dict[SliceValues, float], within: dict[SliceValues, float], unmatched: set[SliceValues]
) -> tuple[ShiftCause, SliceValues]:
    """What most of a change comes from, and the slice that adds most to that."""

    def size(part: dict[SliceValues, float]) -> float:
        return abs(sum(part.values()))

    cause: ShiftCause
    of_one_run = {values: change for values, change in mix.items() if values in unmatched}
    of_both = {values: change for values, change in mix.items() if values not in unmatched}
    if size(within) >= size(mix):
        cause, part = "model", within
    elif size(of_one_run) > size(of_both):
        cause, part = "unmatched", of_one_run
    else:
        cause, part = "predictions" if rests_on_predictions(term) else "traffic", of_both
    return cause, (max if sum(part.values()) >= 0 else min)(part, key=part.__getitem__)


def _differs(term: Term, before: SliceCounts, after: SliceCounts, alpha: float) -> bool:
    """Whether a proportion has changed beyond noise. Its intervals allow for weights, clusters and a sample."""
    old, new = (float(term.value(counts).number or 0) for counts in (before, after))
    around_old, around_new = displayed(term, before, old, alpha), displayed(term, after, new, alpha)
    if not (around_old and around_new):
        return False
    low, high = newcombe(new, around_new, old, around_old)
    return low > 0 or high < 0
