"""The metrics of rows that have several labels. One-class metrics, such as `recall(spam)`, need no declaration here."""

from pipeline_eval.metrics.matrix import Binary, Matrix
from pipeline_eval.metrics.metric import Averaged, Better, Metric, Ratio, Resampled


def _pooled(m: Matrix) -> Binary:
    """The four counts over every label of every row. A cell says how many labels a row has, found and predicted."""
    tp = fn = fp = 0
    for (labels, _), (found, predicted), amount in m.entries():
        found = min(found, labels)  # Resampling adds cells that pair any two rows.
        tp, fn, fp = tp + amount * found, fn + amount * (labels - found), fp + amount * (predicted - found)
    return Binary(tp, fn, fp, m.total * len(m.steps) - tp - fn - fp)


def _emptiest_and_fullest(m: Matrix) -> list[tuple[int, int]]:
    most = max(1, *(size for _, size in (*m.actual, *m.predicted)))
    return [(0, 0), (most, most)]


def _of_all_labels(name: str, better: Better, member: Metric, about: str) -> Metric:
    def formula(m: Matrix) -> Ratio:
        return member.formula(_pooled(m))

    bounds = Resampled(extremes=_emptiest_and_fullest)
    undefined = "no row has a label, or none is predicted"
    return Metric(name, "matrix", "index", better, formula, about, "", undefined, bounds, multilabel=True)


def label_average(how: str, member: Metric) -> Metric:
    """The `micro`, `macro` or `weighted` average of a one-class metric over all labels."""
    name, title = f"{how}_{member.name}", f"{how.capitalize()} {member.name.replace('f1', 'F1')}"
    if how == "micro":
        about = f"{member.name} over every label of every row"
        return _of_all_labels(name, member.better, member, about)._replace(long_name=title)
    about = f"{member.name} averaged over the labels, " + ("equally" if how == "macro" else "by their actual rows")
    bounds = Averaged(member, weighted=how == "weighted")
    return Metric(name, "average", "index", member.better, member.formula, about, bounds=bounds)._replace(
        long_name=title, multilabel=True
    )


_WRONG = Metric("wrong", "class", "proportion", "lower", lambda c: (c.fn + c.fp, sum(c)), "")

MULTILABEL_METRICS = [
    Metric(
        "exact_match", "right", "proportion", "higher", lambda c: (c.tp, c.tp + c.fn),
        "the share of rows whose labels are all right", "{n} of {d} rows all right", bounds="exact", multilabel=True,
    ),
    _of_all_labels("hamming_loss", "lower", _WRONG, "the share of all labels of all rows that is wrong"),
]  # fmt: skip
