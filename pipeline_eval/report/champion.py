"""The section that sets the model beside its champion."""

from collections.abc import Iterator
from heapq import nlargest

from pipeline_eval.formatting import plural
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.report.elements import Capacity, ReportTable, Section, TableCell
from pipeline_eval.report.lookup import (
    findings,
    has_predictions,
    term_of,
    value_of,
)
from pipeline_eval.report.performance import headline, metric_title
from pipeline_eval.report.tables import Row, table
from pipeline_eval.report.words import UNDEFINED, clipped, number, rounded, showing
from pipeline_eval.report.worst_checks import rank
from pipeline_eval.result.model import Comparison, Evaluation
from pipeline_eval.rules.rule import EVERY


def section(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (other := result.champion) or not (has_predictions(result) or result.curves):
        return None
    tables = [_both_models(result, other, capacity), _changes_by_class(other, capacity)]
    about = f"This model beside the live one, on the {plural(other.rows, 'row')} that both predicted."
    about += " A change is called better or worse only if it is beyond noise, at 95% confidence."
    texts = [*findings(result, "champion"), *_caveats(result, other)]
    return Section("Champion", about, texts=texts, tables=[each for each in tables if each.rows])


def _caveats(result: Evaluation, other: Comparison) -> Iterator[str]:
    if other.changes is None:
        yield "One of the models has neither probabilities nor a cutoff, so only their scores are compared."
    elif result.multilabel:
        yield "A row is right only if all its labels are."
    elif result.rows.abstained or value_of(other.metrics, "abstain_rate"):
        yield "Predicted labels are compared on the rows that both models answered, and abstain rates on the rest too."


def _both_models(result: Evaluation, other: Comparison, capacity: Capacity) -> ReportTable:
    """First the metrics that rules name, then the headline, then those of rules on every class, the worst first."""
    whole = [check for check in result.checks if not check.slice]
    single = [check.metric for check in whole if EVERY not in check.rule_args]
    of_each = [check.metric for check in sorted(whole, key=rank) if EVERY in check.rule_args]
    main = [str(term) for term, _ in headline(result)]
    theirs = {name for name, each in other.metrics.items() if not (each.reason and term_of(each).metric.on_scores)}
    known = theirs & result.metrics.keys()
    names = [name for name in dict.fromkeys([*single, *main, *of_each]) if name in known]
    rows = [_compared(name, result, other) for name in names[: capacity.rows]]
    head = ["Metric", "Champion", "This model", "Change"]
    return table(head, rows, capacity, showing(len(rows), len(names), "metrics"))


def _changes_by_class(other: Comparison, capacity: Capacity) -> ReportTable:
    worst = nlargest(capacity.rows, other.by_class.items(), lambda item: item[1].broke - item[1].fixed)
    return table(
        ["Actual class", TableCell("Fixed", "by this model"), TableCell("Broken", "by this model")],
        [[clipped(label), f"{changes.fixed:,}", f"{changes.broke:,}"] for label, changes in worst],
        capacity,
        showing(len(worst), len(other.by_class), "classes: those that lost most"),
        title="Rows that only one model gets right",
    )


def _compared(name: str, result: Evaluation, other: Comparison) -> Row:
    term = term_of(result.metrics[name])
    ours, theirs = value_of(other.model_metrics or result.metrics, name), value_of(other.metrics, name)
    label = metric_title(term, result)
    change = _change(term.metric, ours, theirs, beyond_noise=other.beyond_noise.get(name))
    return [label, _short(term.metric, theirs), _short(term.metric, ours), change]


def _short(metric: Metric, value: float | None) -> str:
    return rounded(value) if value and value >= 1000 else number(metric, value)


def _change(metric: Metric, ours: float | None, theirs: float | None, *, beyond_noise: bool | None) -> TableCell | str:
    """It is coloured only if a test shows it to be more than noise."""
    if ours is None or theirs is None:
        return UNDEFINED
    if ours == theirs:
        return "same"
    text = ("+" if ours > theirs else "−") + _short(metric, abs(ours - theirs)).replace("%", " points")
    if not metric.better:
        return text
    if not beyond_noise:
        return TableCell(text, "not tested" if beyond_noise is None else "within noise", "plain")
    improved = (ours > theirs) == (metric.better == "higher")
    return TableCell(text, "better", "pass") if improved else TableCell(text, "worse", "fail")
