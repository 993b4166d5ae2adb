"""Read a rule, and refuse one that is ambiguous or whose outcome is known without data."""

import math
import re
from fractions import Fraction
from typing import Any

from pipeline_eval.counts.slices import Grouping, parse_slice, slice_key
from pipeline_eval.counts.values import canonical_text
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.metrics.catalog import ALIASES, METRICS, find_metric
from pipeline_eval.metrics.metric import Metric
from pipeline_eval.rules.rule import EVERY, Limit, Rule

REFERENCES = ("overall", "min", "max", "champion", "baseline")
_LONGEST = 2000
_QUOTED = r""""(?:[^"]|"")*+"|'(?:[^']|'')*+'"""
_BINS = rf"(?i:bins)\s*\((?:{_QUOTED}|[^()]|\([^()]*\))*+\)"
_NUMBER = r"(?:[0-9]{1,20}(?:_[0-9]{3}){0,6}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?"
_RULE = re.compile(
    rf"""(?P<name>[\w.]+)\s*(?:\((?P<args>(?:{_QUOTED}|[^()])*+)\))?\s*(?P<op>[<>=!≤≥]+)\s*"""
    r"(?P<bound>.*?)(?:\s+by\b(?P<by>.*))?",
    re.DOTALL | re.IGNORECASE,
)
_BOUND = re.compile(
    rf"(?:(?:(?P<factor>{_NUMBER}%?)\*)?(?P<reference>[a-z]+)(?=[+-]|$))?(?P<offset>[+-]?{_NUMBER})?(?P<unit>%|pp)?"
)


def parse_rule(text: str) -> Rule:
    text = text.strip()
    try:
        if len(text) > _LONGEST:
            raise GateError(f"It is longer than {_LONGEST:,} characters.")
        return _parse(text)
    except GateError as error:
        raise GateError(f"The rule {text[:120]!r} cannot be used. {error}") from None


def _parse(text: str) -> Rule:
    found = _RULE.fullmatch(text)
    if not found:
        raise GateError(
            "Write METRIC OP BOUND [by SLICE], such as `fnr <= 5% by region`. Quote a label that holds brackets, and a"
            " rule with a comma when it is in a [list]."
        )
    metric = find_metric(found["name"].lower())
    if metric is None:
        raise GateError(f"There is no metric {found['name']!r}. {nearest(found['name'], [*METRICS, *ALIASES])}")
    op = {"≤": "<=", "≥": ">="}.get(found["op"], found["op"])
    if op not in ("<", "<=", ">", ">=", "=="):
        meant = {"=": "==", "=<": "<=", "=>": ">="}.get(op)
        raise GateError(f"{op} is no operator. " + (f"Did you mean {meant}?" if meant else "Use <, <=, >, >= or ==."))
    bound, unit = _bound(found["bound"], metric)
    percent = unit is not None or (metric.kind == "proportion" and bool(bound.reference))
    rule = Rule(text, metric, _arguments(found["args"], metric), op, bound, _slices(found["by"]), percent)
    rule = rule._replace(metric_name=found["name"].lower())
    if metric.scope == "keys" and (rule.by or bound.reference == "champion"):
        raise GateError(f"{metric.name} is one figure for the whole run, so it has no slices and no champion.")
    # Whether the model has a score for each class is not known here, and over all classes a range may be wider.
    widest = metric if rule.classes else metric.over_classes or metric
    _refuse_idle(rule._replace(metric=widest))
    return rule


def why_idle(rule: Rule) -> str:
    """Why a rule would have one outcome whatever the data, if its metric is of one score or one class."""
    try:
        _refuse_idle(rule)
    except GateError as error:
        return f"The rule {rule.text[:120]!r} cannot be used. {error}"
    return ""


def _refuse_idle(rule: Rule) -> None:
    (_refuse_idle_reference if rule.bound.reference else _refuse_idle_limit)(rule)


def _split(text: str, mark: str) -> list[str]:
    """The pieces between marks that are outside quotes and outside `bins(…)`."""
    cuts = [m.span() for m in re.finditer(rf"(?<!\w)(?:{_QUOTED}|{_BINS})|{mark}", text, re.DOTALL) if m[0] == mark]
    return [
        text[start:end].strip() for (_, start), (end, _) in zip([(0, 0), *cuts], [*cuts, (len(text), 0)], strict=True)
    ]


def parse_label(text: str) -> str | None:
    if text == "*":
        return EVERY
    if re.fullmatch(_QUOTED, text, re.DOTALL):
        text = text[1:-1].replace(text[0] * 2, text[0])
    if (label := canonical_text(text)) is None:
        raise GateError("A class name is missing.")
    return label


def parse_pair(text: str) -> tuple[str | None, str | None]:
    """An error such as `cat -> dog`."""
    pieces = _split(text, "->")
    if len(pieces) != 2:
        raise GateError("Write an error as ACTUAL -> PREDICTED, such as `cat -> dog`.")
    return parse_label(pieces[0]), parse_label(pieces[1])


def _arguments(text: str | None, metric: Metric) -> tuple[Any, ...]:
    text = (text or "").strip()
    if metric.scope == "pair":
        return parse_pair(text)
    levels: tuple[Any, ...] = ()
    if metric.level:
        *before, last = _split(text, ",")
        text, levels = ",".join(before), (_level(last, metric),)
    if text and metric.scope not in ("class", "scores"):
        raise GateError(f"{metric.name} is about all classes, so it takes none.")
    if len(_split(text, "->")) > 1:
        raise GateError(f"{metric.name} takes one class. Quote a label that holds ->, or use rate({text}).")
    return (parse_label(text), *levels) if text else levels


def _level(text: str, metric: Metric) -> Fraction | int:
    name = metric.name
    if metric.level != "share" and re.fullmatch("[1-9][0-9]{0,14}", text):
        return int(text)
    is_share = re.fullmatch(rf"{_NUMBER}\s*%?", text) and 0 <= _amount(text) <= 1 and text != "1"
    if is_share and (metric.level == "share" or (metric.level == "budget" and _amount(text))):
        return _amount(text)
    wanted = {
        "share": f"a level from 0% to 100%, such as {name}(1%)",
        "whole": f"a whole number from 1, such as {name}(2)",
        "budget": f"a share of the rows or a number of them, such as {name}(1%) or {name}(500)",
    }
    raise GateError(f"{name} needs {wanted[metric.level]}.")


def _amount(text: str) -> Fraction:
    return Fraction(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)


def _bound(text: str, metric: Metric) -> tuple[Limit, str | None]:
    found = _BOUND.fullmatch(re.sub(r"\s*([-+*%]|pp)\s*", r"\1", text.lower()))
    if not found or not (found["offset"] or (found["reference"] and not found["unit"])):
        raise GateError(
            f"{text!r} is no bound. Write a number such as 0.05 or 5%, or a reference such as `champion - 1pp`."
        )
    reference, unit, number = found["reference"], found["unit"], found["offset"] or "0"
    if reference and reference not in REFERENCES:
        raise GateError(f"There is no reference {reference!r}. {nearest(reference, REFERENCES)}")
    offset = Fraction(number) / (100 if unit else 1)
    if reference and unit == "%":
        points = (
            "" if metric.high == math.inf else f"`{reference} {number[0]} {number[1:]}pp` for percentage points, or "
        )
        raise GateError(
            f"A percentage is ambiguous here. Write {points}`{float(1 + offset):g} * {reference}` for a share of it."
        )
    if unit == "pp" and not reference:
        raise GateError(f"pp is for a distance from a reference. Did you mean {number}%?")
    if metric.high == math.inf and (unit or (metric.scope != "costs" and metric.kind == "count" and 0 < offset < 1)):
        rate = f" Did you mean {metric.as_share}?" if metric.as_share else ""
        raise GateError(f"{metric.name} is an amount, not a share.{rate}")
    if not (factor := _amount(found["factor"] or "1")):
        raise GateError("A factor must be above 0.")
    return Limit(offset, reference, factor), unit


def _slices(text: str | None) -> Grouping:
    if text is None:
        return ()
    parts = tuple(map(parse_slice, _split(text, ",")))
    if not all(part.column for part in parts) or len({slice_key(part) for part in parts}) < len(parts):
        raise GateError("After `by`, name each column once, with commas between them.")
    return parts


def _always(op: str, low: float, high: float) -> str | None:
    """The outcome, if it is the same wherever value - limit lies between low and high."""
    passes = {"<": high < 0, "<=": high <= 0, ">": low > 0, ">=": low >= 0, "==": low == high == 0}[op]
    fails = {"<": low >= 0, "<=": low > 0, ">": high <= 0, ">=": high < 0, "==": low > 0 or high < 0}[op]
    return "It cannot fail" if passes else "It cannot pass" if fails else None


def _refuse_idle_limit(rule: Rule) -> None:
    metric, limit = rule.metric, float(rule.bound.offset)
    if known := _always(rule.op, metric.low - limit, metric.high - limit):
        span = "is never negative" if metric.high == math.inf else f"lies between {metric.low} and {metric.high}"
        meant = f" Did you mean {limit:g}%?" if 1 <= limit < 100 and not rule.percent else ""
        raise GateError(f"{known}: {metric.name} {span}.{meant}")


def _refuse_idle_reference(rule: Rule) -> None:
    metric, (offset, reference, factor) = rule.metric, rule.bound
    if reference in ("overall", "min", "max") and not rule.by:
        raise GateError(f"`{reference}` compares slices, so the rule needs `by`.")
    if reference == "champion" and not metric.uses_predictions:
        raise GateError(f"{metric.name} is the same for both models, which are judged on the same rows.")
    if abs(offset) >= metric.high:
        raise GateError(f"{metric.name} is at most {metric.high}. Did you mean {abs(float(offset)):g}pp?")
    # No slice is under the minimum, over the maximum, or holds more rows than the whole.
    never_under = reference == "min" and (factor == 1 or (factor < 1 and metric.low == 0))
    highest = reference == "max" or (reference == "overall" and metric.kind == "count")
    never_over = highest and (factor == 1 or (factor > 1 and metric.low == 0))
    low, high = -float(offset) if never_under else -math.inf, -float(offset) if never_over else math.inf
    if known := _always(rule.op, low, high):
        meant = f" Did you mean `{'max' if reference == 'min' else 'min'}`?" if reference != "overall" else ""
        raise GateError(f"{known}: no slice is {'under' if never_under else 'over'} `{reference}`.{meant}")
