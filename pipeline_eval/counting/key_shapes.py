"""Show quickly that no two keys of a clean table nearly match, which spares the search in `sql/near_keys.sql`.

A shape is a pattern within which `sql/loose_key.sql` keeps all keys apart: their letters have one case, and they have
no spaces, no second spelling of a number or a UUID, and leading zeros only where all are equally long.
"""

import re

from pipeline_eval.engines.base import Engine
from pipeline_eval.query.scan import Scan, render

_FIXED_LENGTHS = range(5, 65)  # A shorter key may be a number such as 1e10.


def have_one_spelling(engine: Engine, scan: Scan) -> bool:
    """Whether each text column of the key has one shape in both tables. If not, keys may or may not be near."""
    if not engine.dialect.matches:
        return False
    source, truth = render("from", scan=scan, joined=False), f"FROM {scan.whole_truth}"
    columns = [pair for pair in zip(scan.key, scan.truth_key, strict=True) if pair[0].bare_text]
    return all(_have_one_shape(engine, [(ours.value, source), (theirs.value, truth)]) for ours, theirs in columns)


def shapes_of(key: str) -> list[str]:
    """The shapes that a key has."""
    shapes = ["0|[1-9][0-9]*(-[0-9]*){0,3}"]
    prefix = re.findall("^[A-Za-z]+", key)  # It may mix cases, as long as every key starts with it.
    for letters in ("a-z", "A-Z"):
        plain, marked = f"[0-9{letters}]", f"[0-9{letters}_.:/#@+]"
        # With four dashes, a name might be taken for a UUID.
        shapes += [f"{start}{marked}*(-{marked}*){{0,3}}" for start in (f"[{letters}]", *prefix)]
        shapes.append("-".join(f"{plain}{{{length}}}" for length in (8, 4, 4, 4, 12)))
        shapes += [f"{plain}{{{len(key)}}}"] if len(key) in _FIXED_LENGTHS else []
    return [shape for shape in shapes if re.fullmatch(shape, key)]


def _have_one_shape(engine: Engine, sides: list[tuple[str, str]]) -> bool:
    """Each side is a key's value and the FROM clause of its rows."""

    def first_key(condition: str) -> str | None:
        queries = (render("first_key", value=value, rows=rows, condition=condition) for value, rows in sides)
        return next((key for query in queries for (key,) in engine.fetch_all(query)), None)

    shapes = shapes_of(first_key("pe_key IS NOT NULL") or "")
    while shapes:
        matches = engine.dialect.matches.format("pe_key", engine.dialect.literal(shapes.pop(0)))
        if (other := first_key(f"NOT {matches}")) is None:
            return True
        shapes = [shape for shape in shapes if re.fullmatch(shape, other)]
    return False
