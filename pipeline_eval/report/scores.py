"""The sections on a model's scores: the curves of one score or of each class's, and the cutoff."""

from collections.abc import Iterator, Sequence

from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.report.charts import Point, square, unit, with_others
from pipeline_eval.report.elements import Capacity, Chart, Dot, Section
from pipeline_eval.report.lookup import class_noun, lowest, value_of
from pipeline_eval.report.tables import Row, estimate_cell, table
from pipeline_eval.report.words import class_name, clipped, key, number, showing
from pipeline_eval.result.model import Curves, Evaluation

_AREAS = ("roc_auc", "average_precision")


def section(result: Evaluation, capacity: Capacity) -> Section | None:
    if not (result.curves and result.curves.roc):
        return _of_each_class(result, capacity)
    return _of_one_score(result, result.curves) if capacity.full else None


def _shown(result: Evaluation, name: str, label: str | None = None) -> str:
    return number(METRICS[name], value_of(result.metrics, key(name, label)))


def _of_one_score(result: Evaluation, curves: Curves) -> Section:
    """Only a single cutoff is marked. Labels from another column, or a band, are no point on the curves."""
    in_use = result.cutoff.cutoff if result.cutoff else None
    label = "" if in_use is None else f"cutoff {in_use:.6g}"

    def at_cutoff(*rates: str) -> list[Dot]:
        x, y = (value_of(result.metrics, key(rate, result.positive)) for rate in rates)
        return [] if in_use is None or x is None or y is None else [Dot(*unit(x, y), label=label)]

    prevalence = _prevalence(result, result.positive)
    about = "What each cutoff would give" + ("." if in_use is None else "; the ring marks the one in use.")
    about += " The rows that were not answered count here too." if result.rows.abstained else ""
    charts = [
        _roc(f"Area {_shown(result, 'roc_auc')}", curves.roc, at_cutoff("fpr", "recall")),
        _precision(
            f"Average {_shown(result, 'average_precision')}",
            curves.precision_recall,
            at_cutoff("recall", "precision"),
            prevalence,
        ),
    ]
    if curves.calibration:
        marks = [Dot(round(100 * in_use, 1), 100, label=label)] if in_use is not None and 0 <= in_use <= 1 else []
        name = class_name(result.positive or "positive")
        charts.append(_calibration(result, curves, "Score", f"Share that is {name}", marks))
        about += " Calibration shows whether a score of 80% comes true 80% of the time."
    return Section("Scores", about, charts=charts)


def _prevalence(result: Evaluation, label: str | None) -> float | None:
    """The precision of chance. The result has it only for answered rows, so it is unknown if some are not."""
    return None if result.rows.abstained else value_of(result.metrics, key("prevalence", label))


def _roc(about: str, points: Sequence[Point], dots: Sequence[Dot] = ()) -> Chart:
    return square("ROC curve", f"{about}; dashed is chance", "False alarm rate", "Recall", points, dots)


def _precision(about: str, points: Sequence[Point], dots: Sequence[Dot], chance: float | None) -> Chart:
    about, guide = (about, []) if chance is None else (f"{about}; dashed is chance", [(0, chance), (1, chance)])
    return square("Precision and recall", about, "Recall", "Precision", points, dots, guide)


def _calibration(result: Evaluation, curves: Curves, x: str, y: str, marks: Sequence[Dot] = ()) -> Chart:
    points = [(tenth.score, tenth.observed) for tenth in curves.calibration]
    dots = [*(Dot(*unit(*point)) for point in points), *marks]
    return square("Calibration", f"Mean gap {_shown(result, 'ece')}; dashed is ideal", x, y, points, dots)


def _of_each_class(result: Evaluation, capacity: Capacity) -> Section:
    noun, nouns = class_noun(result)
    scored = [label for label in result.classes if all(key(name, label) in result.metrics for name in _AREAS)]
    rows: list[Row] = [
        [clipped(label), *(estimate_cell(result.metrics[key(name, label)]) for name in _AREAS)]
        for label in lowest(result, "roc_auc", scored, capacity.rows)
    ]
    head = [noun.capitalize(), *(METRICS[name].title for name in _AREAS)]
    which = "with the lowest ROC AUC" if len(scored) == len(result.classes) else "worst among the ones that rules name"
    left_out = showing(len(rows), len(result.classes), f"{nouns}: those {which}")
    about = f"How well each {noun}’s score sets it apart from the rest, the worst first; 1 is perfect." if rows else ""
    charts = list(_class_charts(result, capacity)) if capacity.full else []
    if capacity.full and result.curves and result.curves.calibration:
        charts.append(_calibration(result, result.curves, "Highest score", "Share that is right"))
        about += " Calibration shows whether a row’s highest score, if it is 80%, is right 80% of the time."
    tables = [table(head, rows, capacity, left_out)] if rows else []
    return Section("Scores", about.strip(), charts=charts, tables=tables)


def _class_charts(result: Evaluation, capacity: Capacity) -> Iterator[Chart]:
    """In each, the class with the lowest area stands out from the next lowest."""
    curves = result.class_curves
    for name in _AREAS if curves else ():
        worst, *others = lowest(result, name, curves, capacity.classes)
        about = f"{'Area' if name == 'roc_auc' else 'Average'} {_shown(result, name, worst)} for {class_name(worst)}"
        if others:
            which = "" if len(curves) == len(result.classes) else f" of {len(curves)}"
            about += (
                f", the lowest{which}; grey is {'the rest' if len(others) == len(curves) - 1 else 'the next lowest'}"
            )
        if name == "roc_auc":
            yield with_others(_roc(about, curves[worst].roc), [curves[label].roc for label in others])
        else:
            chart = _precision(about, curves[worst].precision_recall, (), _prevalence(result, worst))
            yield with_others(chart, [curves[label].precision_recall for label in others])


def cutoff(result: Evaluation) -> Section | None:
    name, settings = class_name(result.positive or "positive"), result.run.settings
    if "score" in settings and isinstance(band := settings.get("cutoff"), list) and result.verdict != "error":
        low, high = band
        text = f"A score of {high:.12g} or more counts as {name}, and one under {low:.12g} does not."
        return Section("Cutoff", "Where the model answers.", texts=[f"{text} In between, the model abstains."])
    if not (advice := result.cutoff) or not advice.text:
        return None
    return Section("Cutoff", f"A score of {advice.cutoff:.12g} or more now counts as {name}.", texts=[advice.text])
