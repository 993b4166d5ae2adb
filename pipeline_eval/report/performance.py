"""The sections on how the model does over all rows: its metrics, its errors and their costs."""

from heapq import nlargest
from operator import itemgetter

from pipeline_eval.formatting import amount, figure
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.term import Term
from pipeline_eval.report.elements import Capacity, Section, TableCell
from pipeline_eval.report.lookup import (
    has_predictions,
    headline_metrics,
    size_heading,
    term_of,
    value_of,
)
from pipeline_eval.report.meanings import meaning, title
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import class_name, clipped, key, number, percent, rounded, showing
from pipeline_eval.result.model import Estimate, Evaluation
from pipeline_eval.rules.rule import slice_name


def headline(result: Evaluation) -> list[tuple[Term, float]]:
    of_all_classes = () if result.positive in result.classes else ("balanced_accuracy", "macro_f1", "mcc")
    return headline_metrics(result, of_all_classes)


def tiles(result: Evaluation) -> list[TableCell]:
    """Each has the metric as its tag and its meaning as its note."""
    return [
        TableCell(number(term.metric, value), _meaning(term, result), tag=metric_title(term, result))
        for term, value in headline(result)
    ]


def metric_title(term: Term, result: Evaluation) -> str:
    return title(term, with_class=term.classes != (result.positive,))


def _meaning(term: Term, result: Evaluation) -> str:
    return meaning(term, next(iter(term.classes), result.positive))


def _share(share: float) -> TableCell:
    return TableCell(percent(share), bar=round(100 * share))


def confusions(result: Evaluation, capacity: Capacity) -> Section | None:
    if len(result.classes) <= 2 or not result.confusions:
        return None
    head = ["Actual", "Predicted", size_heading(result), "Of actual"]
    rows: list[Row] = [
        [clipped(error.actual), clipped(error.predicted), amount(error.amount), _share(error.rate)]
        for error in result.confusions[: capacity.rows]
    ]
    left_out = showing(len(rows), result.matrix.kinds_of_error, "kinds of error")
    tables = [table(head, rows, capacity, left_out, labels=2)]
    return Section("Most confused", "The commonest errors, and their share of the actual class.", tables=tables)


def examples(result: Evaluation, capacity: Capacity) -> Section:
    """Ids from the slices of the broken checks or, if those have none, from all rows."""
    broken = [(slice_name(each.slice), e) for each in result.diagnoses for e in each.confusions if e.examples]
    sliced = any(where for where, _ in broken)
    errors = broken if sliced else [*broken, *(("", error) for error in result.confusions if error.examples)]
    ids = {}
    for where, error in errors:
        kind = f"{class_name(error.actual)} predicted as {class_name(error.predicted)}"
        ids[f"{clipped(where, 120)}: {kind}" if where else kind] = error.examples
    facts = [(kind, ", ".join(clipped(each, 100) for each in ids[kind])) for kind in list(ids)[: capacity.rows]]
    about = f"Ids of a few rows to look at (column “{clipped(result.run.id_column or 'id')}”)."
    about += " They are from the broken checks." if sliced else " They are from any slice." if result.slices else ""
    return Section("Example errors", about, facts=facts, left_out=showing(len(facts), len(ids), "kinds of error"))


def costs(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (total := value_of(result.metrics, "total_cost")):
        return None
    priced = [(error, error.cost) for error in result.confusions if error.cost]
    head = ["Actual", "Predicted", "Cost", "Of total", size_heading(result)]
    rows: list[Row] = [
        [clipped(error.actual), clipped(error.predicted), rounded(cost), _share(cost / total), amount(error.amount)]
        for error, cost in nlargest(capacity.rows, priced, itemgetter(1))
    ]
    mean = number(METRICS["cost"], value_of(result.metrics, "cost"))
    texts = [f"Errors cost {amount(total)} in all, or {mean} per row."]
    tables = [table(head, rows, capacity, showing(len(rows), len(priced), "kinds of error"), labels=2)] if rows else []
    return Section("Costs", "What the errors cost, at the gate’s prices.", texts=texts, tables=tables)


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
    about = "By the names that rules use, with 95% intervals."
    return Section("More metrics", about, tables=tables, side_by_side=True, folded=True)


def _explained(estimate: Estimate, result: Evaluation) -> Row:
    note = _meaning(term_of(estimate), result)
    if estimate.reason:
        note += f"; undefined, as {estimate.reason}"
    elif estimate.tolerance:
        note += f"; exact to within {figure(estimate.tolerance, percent=False)}"
    return [TableCell(clipped(str(estimate.term)), note), estimate_cell(estimate)]
