"""All metrics, by their names."""

import re
from functools import cache

from pipeline_eval.metrics.label_metrics import LABEL_METRICS, average, f_score
from pipeline_eval.metrics.level_metrics import LEVEL_METRICS
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.multilabel_metrics import MULTILABEL_METRICS, label_average
from pipeline_eval.metrics.score_metrics import SCORE_METRICS

METRICS = {metric.name: metric for metric in [*LABEL_METRICS, *SCORE_METRICS, *LEVEL_METRICS, *MULTILABEL_METRICS]}
METRICS |= {
    f"{how}_{name}": average(how, METRICS[name])
    for how in ("macro", "weighted")
    for name in ("precision", "recall", "f1", "jaccard")
}
ALIASES = {alias: metric.name for metric in METRICS.values() for alias in metric.aliases.split()}


def find_metric(name: str, *, multilabel: bool = False) -> Metric | None:
    """Under `multilabel`, an average such as macro_f1 is over labels that share rows, and so is another metric."""
    known = METRICS.get(ALIASES.get(name, name))
    if multilabel:
        return _average(name, multilabel) or (known and _average(known.name, multilabel)) or known or _f_score(name)
    return known or _f_score(name) or _average(name, multilabel)


@cache
def _f_score(name: str) -> Metric | None:
    """Any F-score, such as f0.5."""
    if re.fullmatch(r"f[0-9]{1,3}(\.[0-9]{1,3})?", name) and float(name[1:]) > 0:
        return f_score(f"{float(name[1:]):g}")
    return None


@cache
def _average(name: str, multilabel: bool) -> Metric | None:
    how, _, rest = name.partition("_")
    member = find_metric(rest) if how in ("micro", "macro", "weighted") else None
    if not (member and re.fullmatch(r"precision|recall|jaccard|f[0-9.]+", member.name)):
        return None
    return label_average(how, member) if multilabel or how == "micro" else average(how, member)
