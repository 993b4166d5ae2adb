"""The section on each class or label, with the failing ones first where there are many."""

from collections.abc import Container

from pipeline_eval.formatting import amount
from pipeline_eval.report.elements import Capacity, ReportTable, Section, TableCell
from pipeline_eval.report.lookup import class_noun, failing_classes, has_predictions, lowest, size_heading, term_of
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import clipped, key, number, showing
from pipeline_eval.result.model import Evaluation

_MOST_LISTED = 2000
_FIGURES = ("support", "recall", "precision", "f1")


def section(result: Evaluation, capacity: Capacity) -> Section | None:
    def row(label: str) -> Row:
        support, recall, precision, f1 = (result.metrics[key(name, label)] for name in _FIGURES)
        rates = estimate_cell(recall, full_bar=1), estimate_cell(precision), number(term_of(f1).metric, f1.value)
        return [marked(label), estimate_cell(support), *rates]

    def marked(label: str) -> TableCell:
        return TableCell(clipped(label), "✕ broken", "fail") if label in failing else TableCell(clipped(label))

    if not has_predictions(result):
        return None
    (noun, nouns), failing = class_noun(result), dict.fromkeys(failing_classes(result))
    is_cut = len(result.classes) > capacity.rows
    worst_first = list(dict.fromkeys([*failing, *lowest(result, "f1", result.classes, _MOST_LISTED)]))
    shown = worst_first[: capacity.rows] if result.multilabel or is_cut else result.classes
    head = [noun.capitalize(), size_heading(result), "Recall", "Precision", "F1"]
    which = "those that break a rule, then the lowest F1" if failing else "those with the lowest F1"
    tables = [table(head, map(row, shown), capacity, showing(len(shown), len(result.classes), f"{nouns}: {which}"))]
    if is_cut and capacity.full:
        tables.append(_every_class(result, worst_first[:_MOST_LISTED], failing, capacity))
    about = "A row may have several labels, so each is judged by itself, the worst first. " if result.multilabel else ""
    about += f"Recall is how much of a {noun} was found, and precision how often predicting it was right."
    about += " F1 blends the two." if capacity.full else ""
    return Section(nouns.capitalize(), f"{about} Ranges are 95% intervals.", tables=tables)


def _every_class(result: Evaluation, labels: list[str], failing: Container[str], capacity: Capacity) -> ReportTable:
    """A folded list, in which a reader can look up any class."""

    def row(label: str) -> Row:
        estimates = (result.metrics[key(name, label)] for name in _FIGURES[:3])
        cells = [("✕ " if label in failing else "") + clipped(label)]
        cells += [number(term_of(estimate).metric, estimate.value) for estimate in estimates]
        errors = result.matrix.commonest_errors(label, 1)
        mistaken = "".join(f"{clipped(error.predicted)} ({amount(error.count)})" for error in errors)
        return cells if result.multilabel else [*cells, mistaken]

    noun, nouns = class_noun(result)
    head = [noun.capitalize(), size_heading(result), "Recall", "Precision"]
    head += [] if result.multilabel else [f"Most mistaken for ({size_heading(result).lower()})"]
    left_out = showing(len(labels), len(result.classes), f"{nouns}; --json has them all")
    folded = f"{'The worst' if left_out else 'All'} {len(labels):,} {nouns}"
    return table(head, map(row, labels), capacity, left_out, folded=folded)
