"""Writes the manual's tables of keys, metrics and commands from their definitions in the code. `make docs` runs it.

A page asks for a table with a line such as `<!-- generated: keys time -->`. The table follows that line.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pipeline_eval.cli.arguments import COMMANDS
from pipeline_eval.config.keys import KEYS_BY_TOPIC, gate_schema
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.metric import Metric

Schema = dict[str, Any]
PLACE = re.compile(r"(?m)^<!-- generated: (.*) -->\n(?:\|.*\n)*")
LEVELS = {"": "", "share": "(LEVEL)", "whole": "(N)", "budget": "(BUDGET)"}


def all_tables() -> dict[str, str]:
    """Each table, by the name under which a page asks for it."""
    gate, tables = gate_schema(), {}
    for topic, names in KEYS_BY_TOPIC.items():
        tables[f"keys {topic}"] = key_table(gate, names)
    tables |= inner_key_tables(gate)
    for topic in dict.fromkeys(map(topic_of, METRICS.values())):
        tables[f"metrics {topic}"] = metric_table([m for m in METRICS.values() if topic_of(m) == topic])
    tables["commands"] = table(["Command", "What it does"], [[f"`{n}`", sentence(a)] for n, a in COMMANDS.items()])
    return tables


def inner_key_tables(mapping: Schema) -> dict[str, str]:
    """A table for each key that holds keys of its own, at any depth."""
    tables = {}
    for name, key in mapping["properties"].items():
        if inner := form_with("properties", key):
            tables |= {f"keys within {name}": key_table(inner, inner["properties"]), **inner_key_tables(inner)}
    return tables


def form_with(field: str, schema: Schema) -> Schema | None:
    """Of the forms that a value may take, the first whose schema has this field."""
    if field in schema:
        return schema
    return next(filter(None, (form_with(field, form) for form in schema.get("anyOf", ()))), None)


def key_table(mapping: Schema, names: Iterable[str]) -> str:
    rows = []
    for name in names:
        key = mapping["properties"][name]
        about, _, default = key["description"].partition("; default: ")
        parts = [about]
        if choices := form_with("enum", key):
            *others, last = (f"`{choice}`" for choice in choices["enum"])
            parts.append(f"give {', '.join(others)} or {last}")
        if default:
            parts.append(f"the default is {default}")
        required = " (required)" if name in mapping["required"] else ""
        rows.append([f"`{name}`{required}", " ".join(map(sentence, parts))])
    return table(["Key", "Meaning"], rows)


def topic_of(metric: Metric) -> str:
    if metric.multilabel:
        return "multilabel"
    if metric.needs:
        return f"with {metric.needs}"
    if metric.name.startswith(("macro_", "weighted_")):
        return "averages"
    return metric.scope if metric.scope in ("class", "pair", "scores", "keys") else "matrix"


def metric_table(metrics: Sequence[Metric]) -> str:
    rows = []
    for metric in metrics:
        takes = "(A -> B)" if metric.scope == "pair" else LEVELS[metric.level]
        aliases = ", ".join(f"`{alias}`" for alias in metric.aliases.split())
        rows.append([f"`{metric.name}{takes}`", sentence(metric.about), aliases])
    width = 3 if any(metric.aliases for metric in metrics) else 2
    return table(["Metric", "Meaning", "Other names"][:width], [row[:width] for row in rows])


def sentence(text: str) -> str:
    text = re.sub(r"^\w+_\w+", r"`\g<0>`", text)  # A name such as roc_auc takes no capital.
    return f"{text[0].upper()}{text[1:]}."


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def with_tables(page: str, tables: dict[str, str]) -> str:
    return PLACE.sub(lambda place: f"<!-- generated: {place[1]} -->\n{tables[place[1]]}", page)


if __name__ == "__main__":
    current = all_tables()
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(with_tables(path.read_text(encoding="utf-8"), current), encoding="utf-8")
