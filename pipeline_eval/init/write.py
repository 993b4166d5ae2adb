"""Writes a gate file's text. Whatever the data calls its columns and labels, they read back as that same text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from pipeline_eval.config.keys import GATE
from pipeline_eval.init.columns import Guess
from pipeline_eval.text import visible

_HEAD = """\
# Written by `pipeline-eval init`. Look over each line marked "guess", then run `pipeline-eval check` on this file."""
_RULES = "rules:  # These limits leave room for noise in today's figures. Replace them with what you need."
_OFFERS = {
    "time": "with `window: 7d`, judge only the latest 7 whole days",
    "count": "if each row stands for this many rows",
    "weight": "if these are sampling weights",
    "history": "keep every run, for trends and `baseline`",
    "email": "the server comes from PIPELINE_EVAL_SMTP_URL",
}
_COMMENTS_AT = 32


class Variable(str):
    """The name of an environment variable that stands in for a secret."""


def gate_text(keys: Mapping[str, Any], offers: Mapping[str, Any]) -> str:
    """The keys in their usual order, with a comment on each Guess, and then the offers, commented out."""
    lines = [line for key in GATE.keys if key in keys for line in _lines(key, keys[key])]
    offered = [
        _commented(f"# {key}: {_flow(offers[key])}", why)
        for key, why in _OFFERS.items()
        if key in offers and key not in keys
    ]
    return "\n".join([_HEAD, *lines, "", *offered]).rstrip() + "\n"


def _lines(key: str, value: Any) -> Iterator[str]:
    if key == "rules":
        yield _RULES if isinstance(value[0], Guess) else "rules:"
        yield from (_line("  -", rule) for rule in value)
    elif key == "source" and isinstance(value, dict):
        yield "source:"
        yield from (_line(f"  {name}:", part) for name, part in value.items())
    else:
        yield _line(f"{key}:", value)


def _line(start: str, value: Any) -> str:
    if isinstance(value, Guess):
        return _commented(f"{start} {_flow(value.value)}", f"guess: {value.why}")
    if isinstance(value, Variable):
        return _commented(f"{start} {_flow(value)}", "it holds a secret, so it comes from the environment")
    return f"{start} {_flow(value)}"


def _commented(line: str, comment: str) -> str:
    return f"{line.ljust(_COMMENTS_AT - 2)}  # {visible(comment)}"


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(part)}" for key, part in value.items()) + "}"
    if isinstance(value, Variable):
        return f"${{{value}}}"
    if isinstance(value, bool):
        return str(value).lower()
    return _text(value) if isinstance(value, str) else repr(value)


def _text(text: str) -> str:
    """Plain where every YAML reader takes it for this text, else quoted."""
    if re.fullmatch(r"([^\W\d]|\.*/)[\w ./*@<>=%()-]*(?<! )", text) and yaml.safe_load(text) == text:
        return text
    text = re.sub(r"\$\{\w+(:-(\$\{\w+\}|[^{}])*)?\}", r"$\g<0>", text.replace("\\", "\\\\").replace('"', '\\"'))
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text) + '"'
