"""The sections on how the model does over all rows: its metrics, classes, errors and costs, and its champion."""

from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter

from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.elements import Capacity, ReportTable, Section, TableCell
from pipeline_eval.report.lookup import (
    class_noun,
    findings,
    has_predictions,
    headline_metrics,
    lowest,
    term_of,
    value_of,
)
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import UNDEFINED, class_name, clipped, key, number, percent, rounded, showing
from pipeline_eval.report.worst_checks import rank
from pipeline_eval.result.model import Comparison, Estimate, Evaluation
from pipeline_eval.rules.rule import EVERY


def _size_heading(result: Evaluation) -> str:
    return "Weight" if result.weighted else "Rows"


def _headline(result: Evaluation) -> list[tuple[Term, float]]:
    of_all_classes = () if result.positive in result.classes else ("balanced_accuracy", "macro_f1", "mcc")
    return headline_metrics(result, of_all_classes)


def tiles(result: Evaluation) -> list[TableCell]:
    """Each has the metric as its tag and its meaning as its note."""
    return [
        TableCell(number(term.metric, value), _meaning(term, result), tag=_title(term, result))
        for term, value in _headline(result)
    ]


def _title(term: Term, result: Evaluation) -> str:
    return title(term, with_class=term.classes != (result.positive,))


def _meaning(term: Term, result: Evaluation) -> str:
    return meaning(term, next(iter(term.classes), result.positive))


def classes(result: Evaluation, capacity: Capacity) -> Section | None:
    def row(label: str) -> Row:
        support, recall, *others = (result.metrics[key(n, label)] for n in ("support", "recall", "precision", "f1"))
        return [clipped(label), estimate_cell(support), estimate_cell(recall, full_bar=1), *map(estimate_cell, others)]

    if not has_predictions(result):
        return None
    noun, nouns = class_noun(result)
    worst_first = result.multilabel or len(result.classes) > capacity.rows
    shown = lowest(result, "f1", result.classes, capacity.rows) if worst_first else result.classes
    head = [noun.capitalize(), _size_heading(result), "Recall", "Precision", "F1"]
    left_out = showing(len(shown), len(result.classes), f"{nouns}: those with the lowest F1")
    about = "A row may have several labels, so each is judged by itself, the worst first. " if result.multilabel else ""
    about += f"Recall is how much of a {noun} was found, and precision how often predicting it was right."
    about += " F1 blends the two." if capacity.full else ""
    tables = [table(head, map(row, shown), capacity, left_out)]
    return Section(nouns.capitalize(), f"{about} Ranges are 95% intervals.", tables=tables)


def _share(share: float) -> TableCell:
    return TableCell(percent(share), bar=round(100 * share))


def confusions(result: Evaluation, capacity: Capacity) -> Section | None:
    if len(result.classes) <= 2 or not result.confusions:
        return None
    head = ["Actual", "Predicted", _size_heading(result), "Of actual"]
    rows: list[Row] = [
        [clipped(error.actual), clipped(error.predicted), amount(error.amount), _share(error.rate)]
        for error in result.confusions[: capacity.rows]
    ]
    left_out = showing(len(rows), sum(cell.actual != cell.predicted for cell in result.matrix), "kinds of error")
    tables = [table(head, rows, capacity, left_out, labels=2)]
    return Section("Most confused", "The commonest errors, and their share of the actual class.", tables=tables)


def examples(result: Evaluation, capacity: Capacity) -> Section:
    errors, facts = [error for error in result.confusions if error.examples], []
    for error in errors[: capacity.rows]:
        ids = ", ".join(clipped(example, 100) for example in error.examples)
        facts.append((f"{class_name(error.actual)} predicted as {class_name(error.predicted)}", ids))
    left_out = showing(len(facts), len(errors), "kinds of error")
    return Section("Example errors", "Ids of a few rows to look at.", facts=facts, left_out=left_out)


def costs(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (total := value_of(result.metrics, "total_cost")):
        return None
    priced = [(error, error.cost) for error in result.confusions if error.cost]
    head = ["Actual", "Predicted", "Cost", "Of total", _size_heading(result)]
    rows: list[Row] = [
        [clipped(error.actual), clipped(error.predicted), rounded(cost), _share(cost / total), amount(error.amount)]
        for error, cost in nlargest(capacity.rows, priced, itemgetter(1))
    ]
    mean = number(METRICS["cost"], value_of(result.metrics, "cost"))
    texts = [f"Errors cost {amount(total)} in all, or {mean} per row."]
    tables = [table(head, rows, capacity, showing(len(rows), len(priced), "kinds of error"), labels=2)] if rows else []
    return Section("Costs", "What the errors cost, at the gate’s prices.", texts=texts, tables=tables)


def champion(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (other := result.champion) or not (has_predictions(result) or result.curves):
        return None
    tables = [_both_models(result, other, capacity), _changes_by_class(other, capacity)]
    about = f"This model beside the live one, on the {plural(other.rows, 'row')} that both predicted."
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
    headline = [str(term) for term, _ in _headline(result)]
    theirs = {name for name, each in other.metrics.items() if not (each.reason and term_of(each).metric.on_scores)}
    known = theirs & result.metrics.keys()
    names = [name for name in dict.fromkeys([*single, *headline, *of_each]) if name in known]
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
    label = TableCell(_title(term, result), clipped(name) if term.classes == (result.positive,) else "")
    return [label, _short(term.metric, theirs), _short(term.metric, ours), _change(term.metric, ours, theirs)]


def _short(metric: Metric, value: float | None) -> str:
    return rounded(value) if value and value >= 1000 else number(metric, value)


def _change(metric: Metric, ours: float | None, theirs: float | None) -> TableCell | str:
    if ours is None or theirs is None:
        return UNDEFINED
    if ours == theirs:
        return "same"
    text = ("+" if ours > theirs else "−") + _short(metric, abs(ours - theirs)).replace("%", " pp")
    if not metric.better:
        return text
    improved = (ours > theirs) == (metric.better == "higher")
    return TableCell(text, "better", "pass") if improved else TableCell(text, "worse", "fail")


def metrics(result: Evaluation, capacity: Capacity) -> Section | None:
    """The metrics over all rows, with the rates of the positive class or else the averages over classes."""
    if not (capacity.full and (has_predictions(result) or result.curves)):
        return None
    one_class_matters = result.positive in result.classes and not result.multilabel
    needless = ("rows", "macro_", "weighted_") if one_class_matters else ("rows",)
    rates = [key(name, result.positive) for name in ("precision", "recall", "specificity", "npv", "fnr", "fpr", "f1")]
    overall = [name for name, estimate in result.metrics.items() if not term_of(estimate).classes]
    names = [name for name in (*rates, *overall) if name in result.metrics and not name.startswith(needless)]
    rows = [_explained(result.metrics[name], result) for name in names]
    half = (len(rows) + 1) // 2
    tables = [table(["Metric", "Value"], part, capacity) for part in (rows[:half], rows[half:]) if part]
    return Section("More metrics", "By the names that rules use, with 95% intervals.", tables=tables, side_by_side=True)


def _explained(estimate: Estimate, result: Evaluation) -> Row:
    note = _meaning(term_of(estimate), result)
    if estimate.reason:
        note += f"; undefined, as {estimate.reason}"
    elif estimate.tolerance:
        note += f"; exact to within {figure(estimate.tolerance, percent=False)}"
    return [TableCell(clipped(str(estimate.term)), note), estimate_cell(estimate)]
