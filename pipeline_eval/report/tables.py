"""The sections that are tables of a model's figures."""

from collections.abc import Sequence
from heapq import nlargest, nsmallest
from operator import itemgetter

from pipeline_eval.formatting import amount, figure, plural
from pipeline_eval.report.parts import Figure, FigureTable, Room, Section
from pipeline_eval.report.words import (
    UNDEFINED,
    about,
    class_name,
    clipped,
    estimated,
    key,
    metric_of,
    more,
    number,
    percent,
    short_amount,
    title_of,
)
from pipeline_eval.result.model import Confusion, Evaluation

_PAIR = [Figure("Actual"), Figure("Predicted")]


def _size(result: Evaluation) -> Figure:
    return Figure("Weight" if result.weighted else "Rows")


def _headline(result: Evaluation) -> list[str]:
    """The names of the metrics that describe this model best."""
    if result.positive in result.classes:
        own = [key(name, result.positive) for name in ("precision", "recall", "f1")]
    else:
        own = ["balanced_accuracy", "macro_f1", "mcc"]
    names = ["accuracy", *own, "roc_auc", "total_cost"]
    return [name for name in names if name in result.metrics and result.metrics[name].value is not None]


def tiles(result: Evaluation) -> list[Figure]:
    """Each has the metric as its tag and its meaning as its note."""
    return [
        Figure(number(name, result.metrics[name].value), _meaning(name, result), tag=title_of(name))
        for name in _headline(result)
    ]


def _meaning(name: str, result: Evaluation) -> str:
    return about(name, result.positive if "(" in name else None)


def classes(result: Evaluation, room: Room) -> Section:
    def value(metric: str, label: str) -> float:
        found = result.metrics[key(metric, label)].value
        return 2 if found is None else found

    labels = result.classes if result.matrix else ()
    shown = labels if len(labels) <= room.rows else nsmallest(room.rows, labels, lambda label: value("f1", label))
    head = [Figure("Class"), _size(result), Figure("Recall"), Figure("Precision"), Figure("F1")]
    rows = [
        [
            Figure(clipped(label)),
            *(
                estimated(name, result.metrics[key(name, label)], bar=name == "recall")
                for name in ("support", "recall", "precision", "f1")
            ),
        ]
        for label in shown
    ]
    table = FigureTable("", head, rows, more(len(labels), len(shown), "classes: those with the lowest F1"))
    return Section(
        "Classes",
        "Recall is how much of a class was found, and precision how often predicting it was right."
        f"{' F1 blends the two.' * room.whole} Ranges are 95% intervals.",
        tables=narrowed(table, 4, room),
    )


def narrowed(table: FigureTable, columns: int, room: Room) -> list[FigureTable]:
    """The table, if it has rows. Where space is short, only its first columns."""
    kept = slice(None if room.whole else columns)
    return [table._replace(head=table.head[kept], rows=[row[kept] for row in table.rows])] if table.rows else []


def _pair(error: Confusion) -> list[Figure]:
    return [Figure(clipped(error.actual)), Figure(clipped(error.predicted))]


def _share(share: float) -> Figure:
    return Figure(percent(share), bar=round(100 * share))


def confusions(result: Evaluation, room: Room) -> Section:
    errors = result.confusions[: room.rows] if len(result.classes) > 2 else ()
    kinds = sum(cell.actual != cell.predicted for cell in result.matrix)
    head = [*_PAIR, _size(result), Figure("Of actual")]
    rows = [[*_pair(error), Figure(amount(error.amount)), _share(error.rate)] for error in errors]
    table = FigureTable("", head, rows, more(kinds, len(rows), "kinds of error"), labels=2)
    return Section(
        "Most confused", "The commonest errors, and their share of the actual class.", tables=narrowed(table, 4, room)
    )


def examples(result: Evaluation, room: Room) -> Section:
    errors = [error for error in result.confusions if error.examples]
    facts = [
        (f"{class_name(error.actual)} predicted as {class_name(error.predicted)}", _ids(error.examples))
        for error in errors[: room.rows]
    ]
    left_out = more(len(errors), len(facts), "kinds of error")
    return Section("Example errors", "Ids of a few rows to look at.", facts=facts, left_out=left_out)


def _ids(ids: Sequence[str]) -> str:
    return ", ".join(clipped(own, 100) for own in ids)


def costs(result: Evaluation, room: Room) -> Section:
    priced = [(error, error.cost) for error in result.confusions if error.cost]
    total, mean = (own.value if (own := result.metrics.get(name)) else None for name in ("total_cost", "cost"))
    if not total:
        return Section("Costs")
    rows = [
        [*_pair(error), Figure(short_amount(cost)), _share(cost / total), Figure(amount(error.amount))]
        for error, cost in nlargest(room.rows, priced, itemgetter(1))
    ]
    head = [*_PAIR, Figure("Cost"), Figure("Of total"), _size(result)]
    return Section(
        "Costs",
        "What the errors cost, at the gate’s prices.",
        texts=[f"Errors cost {amount(total)} in all, or {number('cost', mean)} per row."],
        tables=narrowed(FigureTable("", head, rows, more(len(priced), len(rows), "kinds of error"), labels=2), 4, room),
    )


def champion(result: Evaluation, room: Room) -> Section:
    if not (other := result.champion) or not result.matrix:
        return Section("Champion")
    judged = [check.metric for check in result.checks if not check.slice and check.metric in other.metrics]
    names = [name for name in dict.fromkeys([*_headline(result), *judged]) if name in result.metrics][: room.rows]
    model, rows = other.model_metrics or result.metrics, []
    for name in names:
        ours, theirs = (metrics[name].value if name in metrics else None for metrics in (model, other.metrics))
        label = Figure(title_of(name), clipped(name) if "(" in name else "")
        rows.append([label, Figure(_short(name, theirs)), Figure(_short(name, ours)), _change(name, ours, theirs)])
    changed = nlargest(room.rows, other.by_class.items(), lambda item: item[1].broke - item[1].fixed)
    by_class = FigureTable(
        "Rows that only one model gets right",
        [Figure("Actual class"), Figure("Fixed", "by this model"), Figure("Broken", "by this model")],
        [[Figure(clipped(label)), Figure(f"{own.fixed:,}"), Figure(f"{own.broke:,}")] for label, own in changed],
        more(len(other.by_class), len(changed), "classes: those that lost most"),
    )
    return Section(
        "Champion",
        f"This model beside the live one, on the {plural(other.rows, 'row')} that both predicted.",
        texts=[finding.text for finding in result.findings if finding.kind == "champion"],
        tables=[
            FigureTable("", [Figure("Metric"), Figure("Champion"), Figure("This model"), Figure("Change")], rows),
            by_class,
        ],
    )


def _short(name: str, value: float | None) -> str:
    return short_amount(value) if value and value >= 1000 else number(name, value)


def _change(name: str, ours: float | None, theirs: float | None) -> Figure:
    if ours is None or theirs is None or not (metric := metric_of(name)):
        return Figure(UNDEFINED)
    if ours == theirs:
        return Figure("same")
    text = "+−"[ours < theirs] + _short(name, abs(ours - theirs)).replace("%", " pp")
    if not metric.better:
        return Figure(text)
    return (
        Figure(text, "better", "pass")
        if (ours > theirs) == (metric.better == "higher")
        else Figure(text, "worse", "fail")
    )


def cutoff(result: Evaluation) -> Section:
    if not (advice := result.cutoff) or not advice.text:
        return Section("Cutoff")
    name = class_name(result.positive or "positive")
    return Section("Cutoff", f"A score of {advice.cutoff:.12g} or more now counts as {name}.", texts=[advice.text])


def metrics(result: Evaluation, room: Room) -> Section:
    """The whole-matrix metrics, with the rates of the positive class or else the averages over classes."""
    rates = ("precision", "recall", "specificity", "npv", "fnr", "fpr", "f1") * (result.positive in result.classes)
    needless = ("rows", "macro_", "weighted_") if rates else ("rows",)
    whole = [name for name in result.metrics if "(" not in name and not name.startswith(needless)]
    rows = []
    for name in [*(key(name, result.positive) for name in rates), *whole] if room.whole and result.matrix else ():
        if not (own := result.metrics.get(name)):
            continue
        meaning = _meaning(name, result)
        if own.reason:
            meaning += f"; undefined, as {own.reason}"
        elif own.tolerance:
            meaning += f"; exact to within {figure(own.tolerance, percent=False)}"
        rows.append([Figure(clipped(name), meaning), estimated(name, own)])
    half = (len(rows) + 1) // 2
    tables = [FigureTable("", [Figure("Metric"), Figure("Value")], part) for part in (rows[:half], rows[half:]) if part]
    return Section("More metrics", "By the names that rules use, with 95% intervals.", tables=tables, abreast=True)
