"""The errors and exit codes, and helpers for messages that name a cause and its cure and show no secret."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

EXIT_CODES = {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}  # By verdict.
EXIT_UNDELIVERED = 4  # In place of 0, when an output was not delivered.
INTERRUPTED = "The run was interrupted before it finished."
OUT_OF_MEMORY = "The run ran out of memory. Give it more, or use fewer slices."
# The name of an option or a variable that holds a secret.
SECRET_NAME = r"(?i:[\w-]{0,40}(?:pass|pwd|secret|token|key|credential|signature|sig(?![a-z]))[\w-]{0,40})"


class PipelineEvalError(Exception):
    """Anything that the command reports as `error`."""

    statement = ""  # The SQL that failed, if any did. It may hold secrets.
    result: Any = None  # The `Result` or the `Digest` that the run delivered, if it got as far as one.


class GateError(PipelineEvalError):
    """A mistake in the gate file, a rule, a flag or a keyword."""


class DataError(PipelineEvalError):
    """The data is broken, ambiguous or past a limit."""

    in_judged_rows = False  # True where it is known that the rows of a preview have no part in it.


class MissingColumn(DataError):
    """The data has no column of a name, or none that a pattern matches."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


class SourceError(PipelineEvalError):
    """The source could not be opened or queried."""

    refusal = ""  # The engine's own words, if it refused a statement.


class ConnectionLost(SourceError):
    """The source could not be reached, or went away. Trying again later may work."""


class DeliveryError(PipelineEvalError):
    """A file, an email or a history row could not be delivered."""


class VerdictError(PipelineEvalError):
    """The gate ran and did not pass, or an output was not delivered."""

    def __init__(self, message: str = "", result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    shown = [repr(name if len(name) <= 60 else name[:60] + "…") for name in map(str, names)]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    """The first few lines, and then one that says how many more there are."""
    return [*lines[:most], f"… and {len(lines) - most:,} more"] if len(lines) > most else list(lines)


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the valid name closest to a wrong one, or else lists some."""
    from difflib import get_close_matches

    by_fold = {option.casefold(): option for option in valid}
    if close := get_close_matches(name.casefold()[:200], by_fold, n=1):
        return f"Did you mean {by_fold[close[0]]!r}?"
    return f"Choose from {listed(by_fold.values(), 12)}." if by_fold else "There is none to choose from."


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """The text without the given secrets, or anything written like a password or a token."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    not_a_variable = r"(?!\$\{\w+\})"
    if "@" not in text and "=" not in text:
        return text
    text = re.sub(rf"((?::/|//)[^\s:/@]*:){not_a_variable}\S*@", r"\1***@", text)
    # Options follow a URL, a quote or another option. Elsewhere, `a.key=b.key` is SQL and `date_key=1` a folder.
    before_an_option = r"""(?:[?&;'"]|(?<==)[^\s=,]* +)"""
    return re.sub(rf"""({before_an_option}{SECRET_NAME}=){not_a_variable}[^\s&;'"]+""", r"\1***", text)
