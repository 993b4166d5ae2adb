"""Read a name such as response.choices[0].label as a column and the steps that lead into it."""

import re
from collections.abc import Iterator

Step = str | int  # A field or a key, or else a position from 0.

_STEP = r"""\.([^.\[\]]+)|\[\s*(?:(-?[0-9]{1,9})|"([^"]*)"|'([^']*)')\s*\]"""


def readings(name: str) -> Iterator[tuple[str, list[Step]]]:
    """Each way to read a name as a column and some steps. A column's name may hold dots, so the longest comes first."""
    name = name.strip()
    for at in range(len(name) - 1, 0, -1):
        if name[at] in ".[" and re.fullmatch(f"(?:{_STEP})+", name[at:]):
            steps = re.finditer(_STEP, name[at:])
            yield name[:at], [int(step[2]) if step[2] else step[step.lastindex or 0] for step in steps]


def roots(name: str) -> list[str]:
    """The columns that a name may be a path into."""
    return [column for column, _ in readings(name)]


def spelled(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return f".{step}" if re.fullmatch(r"[^.\[\]]+", step) else f'["{step}"]'
