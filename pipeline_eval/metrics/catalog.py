"""All metrics, by their names."""

import re
from functools import cache

from pipeline_eval.metrics.label_metrics import LABEL_METRICS, average, f_score
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.metrics.score_metrics import SCORE_METRICS

_AVERAGES = ("macro", "weighted")

METRICS = {metric.name: metric for metric in [*LABEL_METRICS, *SCORE_METRICS]}
METRICS |= {
    f"{how}_{name}": average(how, METRICS[name])
    for how in _AVERAGES
    for name in ("precision", "recall", "f1", "jaccard")
}
ALIASES = {alias: metric.name for metric in METRICS.values() for alias in metric.aliases.split()}


def find_metric(name: str) -> Metric | None:
    return METRICS.get(ALIASES.get(name, name)) or _derived(name)


@cache
def _derived(name: str) -> Metric | None:
    """Any F-score, such as f0.5, or an average that is spelled in another way, such as macro_sensitivity."""
    if re.fullmatch(r"f[0-9]{1,3}(\.[0-9]{1,3})?", name) and float(name[1:]) > 0:
        return f_score(f"{float(name[1:]):g}")
    how, _, rest = name.partition("_")
    member = find_metric(rest) if how in _AVERAGES else None
    if member and re.fullmatch(r"precision|recall|jaccard|f[0-9.]+", member.name):
        return average(how, member)
    return None
