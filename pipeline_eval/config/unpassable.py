"""Finds the rules that no data could pass. A run calls them inconclusive, and `validate` calls them mistakes."""

from collections.abc import Iterator

from pipeline_eval.config.raw_settings import RawSettings
from pipeline_eval.counts.values import label_key
from pipeline_eval.errors import nearest
from pipeline_eval.rules.rule import EVERY


def unpassable(raw: RawSettings) -> Iterator[tuple[str, str]]:
    """Each with the key, or the text of the rule, to point at."""
    given = raw.values.keys()
    for rule in raw.rules:
        if rule.bound.reference == "champion" and "champion" not in given:
            yield rule.text, f"The rule {rule.text!r} needs `champion`, the live model's predictions."
        if rule.bound.reference == "baseline" and not given & {"baseline", "history"}:
            yield rule.text, f"The rule {rule.text!r} needs `history` or `baseline`, which keep the run that it means."
        for label in rule.classes:
            if label is not EVERY and (lack := _lack(raw, label)):
                yield rule.text, f"The rule {rule.text!r} {lack}"
    if raw.get("positive") and (lack := _lack(raw, raw.get("positive"))):
        yield "positive", f"`positive` {lack}"


def _lack(raw: RawSettings, label: str) -> str | None:
    classes = raw.get("classes")
    if not classes or (raw.get("rename") is None and "rename" in raw.values):  # An unread `rename` may settle it.
        return None
    renamed = {label_key(old): new for old, new in raw.get("rename", {}).items()}
    if {label_key(label), label_key(renamed.get(label_key(label), label))} & set(map(label_key, classes)):
        return None
    return f"names {label!r}, which is not among `classes`. {nearest(label, classes)}"
