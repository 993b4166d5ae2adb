"""Puts a result's segments and shifts into sentences, for the terminal and the layouts alike."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pipeline_eval.errors import listed
from pipeline_eval.formatting import figure, plural
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.meanings import title
from pipeline_eval.report.words import clipped, joined, moment, percent
from pipeline_eval.result.causes import Segment, Shift
from pipeline_eval.result.diagnoses import errors_that_count, rests_on_predictions
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import slice_name

_NO_CHANGE = 5e-5  # A change that would be shown as 0 points.
_MOST_COLUMNS = 12
_TELLING = ("noise", "unmatched", "predictions", "model", "traffic")  # Causes, from the one that says least.
_ERRORS = {(True, False): "misses", (False, True): "false alarms"}  # By whether each of the two counts.


def _term(found: Segment | Shift) -> Term:
    assert found.term, "Every segment and shift of a run has its term."
    return found.term


def metric_title(found: Segment | Shift, result: Evaluation) -> str:
    return title(_term(found), with_class=result.multilabel or _term(found).classes != (result.positive,))


def segments_in_order(result: Evaluation) -> list[Segment]:
    """Those of a metric whose check fails the gate come first. Otherwise the strongest stays first."""
    failed = {check.metric for check in result.checks if check.status == "fail" and check.severity == "block"}
    return sorted(result.segments, key=lambda segment: segment.metric not in failed)


def segment_title(segment: Segment, result: Evaluation) -> str:
    """Commas keep a condition's own `or` apart from the next condition."""
    conditions = ", and ".join(clipped(str(condition), 120) for condition in segment.where)
    return f"Where {conditions}" if _is_first(segment, result) else f"Among the remaining rows, where {conditions}"


def _is_first(segment: Segment, result: Evaluation) -> bool:
    return segment is next(each for each in result.segments if each.metric == segment.metric)


def segment_text(segment: Segment, result: Evaluation) -> str:
    """Such as `Miss rate is 60% here, against 4% elsewhere. It has 75% of all misses (120 in 200 rows).`"""
    text = (
        f"{metric_title(segment, result)} is {percent(segment.value)} here, against {percent(segment.rest)} elsewhere."
    )
    text += f" It has {percent(segment.error_share)} of all {_errors_of(segment)}"
    text += f"{', by weight' if result.weighted else ''} ({segment.errors:,} in {plural(segment.rows, 'row')})."
    return text if _is_first(segment, result) else f"{text} The rows of this metric’s groups above are left out."


def _errors_of(segment: Segment) -> str:
    """The name for the rows that count against a segment's metric. They need not be wrong predictions."""
    term, is_high = _term(segment), segment.value > segment.rest
    if term.metric.view or term.metric.scope == "pair" or term.metric.better != ("lower" if is_high else "higher"):
        return f"rows that {'raise' if is_high else 'lower'} this figure"
    return _ERRORS.get(errors_that_count(term), "errors") if term.metric.scope == "class" else "errors"


def search_texts(result: Evaluation) -> Iterator[str]:
    """What was searched, and what was not."""
    if not (search := result.search):
        return
    if result.segments:
        yield f"The search covered {_some(search.columns, 'and')}."
    elif search.columns:
        metrics, columns = _some(search.metrics, "or"), _some(search.columns, "or")
        yield f"No group of rows by {columns} has a worse {metrics} than the rest, beyond noise."
    elif not search.problem:
        yield "There was no column to search, so no group of rows is named."
    by_reason = sorted(search.left_out, key=search.left_out.__getitem__)
    for why, names in groupby(by_reason, search.left_out.__getitem__):
        yield f"Not searched: {listed(names, 6)} ({why})."


def _some(names: Sequence[str], word: str) -> str:
    shown = [clipped(name, 40) for name in names[:_MOST_COLUMNS]]
    return joined([*shown, f"{len(names) - len(shown):,} more"] if len(names) > len(shown) else shown, word)


def telling_shifts(result: Evaluation) -> list[Shift]:
    """For each metric that moved, the split that says most: by traffic if one is, else by the slice that moved most.

    Where some metrics got worse, those that got better are left out.
    """

    def weight(shift: Shift) -> tuple[int, float]:
        then, now = shift.values
        size = abs((now or 0) - (then or 0)) if shift.cause == "model" else abs(shift.mix)
        return _TELLING.index(shift.cause), size

    moved = [shift for shift in result.shifts if max(abs(shift.mix), abs(shift.within)) >= _NO_CHANGE]
    not_better = [shift for shift in moved if _direction(shift, shift.change) != "better"]
    metrics = dict.fromkeys(shift.metric for shift in not_better or moved)
    return [max((shift for shift in moved if shift.metric == metric), key=weight) for metric in metrics]


def _direction(shift: Shift, change: float) -> str:
    """`better` or `worse`. Empty for a metric that has no better side."""
    if not (better := _term(shift).metric.better):
        return ""
    return "better" if (change > 0) == (better == "higher") else "worse"


def has_cause(shift: Shift) -> bool:
    """Whether its two parts can be read as the traffic's and the model's."""
    return shift.cause in ("traffic", "model")


def points(change: float) -> str:
    """A change in a proportion, such as `+10 points`."""
    if abs(change) < _NO_CHANGE:
        return "0 points"
    size = figure(abs(change), percent=True).removesuffix("%")
    return f"{'+' if change > 0 else '−'}{size} {'point' if size == '1' else 'points'}"


def shift_title(shift: Shift, result: Evaluation) -> str:
    run = "the baseline" if shift.since == "baseline" else "the last passing run"
    before, now = percent(shift.before), percent(max(round(shift.before + shift.change, 12), 0))
    moved = f"has stayed at {now}" if before == now else f"went from {before} to {now}"
    return f"{metric_title(shift, result)} {moved} since {run} ({moment(shift.at, zone=False)})"


def shift_text(shift: Shift) -> str:
    """The cause and the slice that adds most to it, or why the counts name no cause."""
    where, by = clipped(slice_name(shift.slice), 120), clipped(" and ".join(shift.by))
    share_then, share_now = map(percent, shift.shares)
    then, now = ("no value" if value is None else percent(value) for value in shift.values)
    figures = f"stayed at {now}" if then == now else f"went from {then} to {now}"
    shares = f"{where} went from {share_then} to {share_now} of the rows that this figure counts"
    match shift.cause:
        case "noise":
            return "Over all rows, this change is within noise, so no cause is named."
        case "unmatched":
            return (
                f"The cause is not known: {shares}. If its rows had another name in the other run, the model may have"
                f" changed, and not the traffic. Its own figure {figures}."
            )
        case "predictions":
            return (
                f"The cause is not known: {shares}. The predictions choose those rows, so either the traffic or the"
                f" model may have changed. Its own figure {figures}."
            )
        case "traffic":
            return f"Mostly the traffic changed: {shares}. Its own figure {figures}."
    direction = _direction(shift, shift.within)
    change = f"the model does {direction}" if direction else "the figure changed"
    text = f"Mostly {change} within the same {by}. For {where} it {figures}."
    is_doubtful = not direction or rests_on_predictions(_term(shift))
    return f"{text} This figure also moves with how common the class is." if is_doubtful else text
