"""Writes a result as JUnit XML, with a test for the verdict and a test for each check."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pipeline_eval.report.lookup import cautions
from pipeline_eval.report.worst_checks import WorstChecks, counts_in_words, kind_of
from pipeline_eval.result.model import Evaluation
from pipeline_eval.text import visible

_MOST_CHECKS = 1000  # Of each rule.
# Only what stops the pipeline turns a build red.
_ELEMENTS = {"pass": None, "fail": "failure", "inconclusive": "error", "error": "error"}


def to_junit(result: Evaluation) -> str:
    name = visible(result.name)
    said = [*result.reason.splitlines(), *cautions(result), *result.notes]
    cases: list[tuple[str, str, list[str]]] = [("verdict", result.verdict or "report", said)]
    for worst, counts in WorstChecks(result.checks, _MOST_CHECKS).rules:
        rule, shown = worst[0].rule, worst[:_MOST_CHECKS]
        for check in shown:
            title = f"{rule}: {check.title}" if check.slice or counts.total() > 1 else rule
            cases.append((title, kind_of(check), [check.reason]))
        if rest := counts - Counter(map(kind_of, shown)):
            waivers = dict.fromkeys(check.waiver for check in worst[_MOST_CHECKS:] if check.waiver)
            cases.append((f"{rule}: the other checks", next(iter(rest)), [counts_in_words(rest), *waivers]))

    tags = Counter(_ELEMENTS.get(kind, "skipped") for _, kind, _ in cases)
    totals = {"tests": len(cases), "failures": tags["failure"], "errors": tags["error"], "skipped": tags["skipped"]}
    root = Element("testsuites", {"name": "pipeline-eval", **{key: str(n) for key, n in totals.items()}})
    suite = SubElement(root, "testsuite", root.attrib | {"name": name, "timestamp": result.run.started[:19]})
    for title, kind, lines in cases:
        case = SubElement(suite, "testcase", classname=name, name=visible(title))
        text = "\n".join(map(visible, lines))
        if tag := _ELEMENTS.get(kind, "skipped"):
            SubElement(case, tag, message=f"{kind}: {text}").text = text
        else:
            SubElement(case, "system-out").text = text
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
