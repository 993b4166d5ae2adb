"""Labels such as `hate|spam`, which stand for several classes at once."""

import re
from collections.abc import Collection

from pipeline_eval.counts.values import canonical_text, label_key, loose_label_key

_LIST = re.compile(r"[\[({](.*)[\])}]", re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"""\s*[|;,]\s*|(?<=['"])\s+(?=['"])""")  # NumPy prints a list without commas.
_PROSE_OR_NUMBER = re.compile(r", |[0-9],[0-9]")


def joined_labels(labels: Collection[str]) -> list[str]:
    """Those of some labels that join others of them."""
    items = {label: _items(label) for label in labels}
    alone = {each[0] for each in items.values() if len(each) == 1}
    return sorted(label for label, each in items.items() if len(each) > 1 and _joins(label, each, alone))


def _items(label: str) -> list[str]:
    listed = _LIST.fullmatch(label)
    items = (canonical_text(item.strip("'\"")) for item in _BETWEEN_ITEMS.split(listed[1] if listed else label))
    return [loose_label_key(label_key(item)) for item in items if item]


def _joins(label: str, items: list[str], alone: set[str]) -> bool:
    """One known item is enough, since a rare tag may never stand alone. In `crane, bird` or `1,5`, all must be."""
    if _LIST.fullmatch(label) and label[1] in "'\"":
        return True
    known = [item in alone for item in items]
    return all(known) if _PROSE_OR_NUMBER.search(label) else any(known)
