"""Reads a command line into a gate's keys and the command's options, with all its mistakes."""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NoReturn

from pipeline_eval.cli.key_flags import KEY_FLAGS
from pipeline_eval.cli.parsers import COMMANDS, parser_of, top_parser
from pipeline_eval.errors import GateError, nearest
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.paths import is_gate_file, resembles_url

_TAKE_MANY = ("check", "validate", "status")


class Arguments(NamedTuple):
    """A command line, sorted into the gate's keys, the command's options and the mistakes in it."""

    command: str
    target: str | None
    keys: dict[str, Any]  # The gate's keys that flags give.
    options: dict[str, Any]  # The command's own flags.
    mistakes: list[str]  # Reported with the gate's own, so that the outputs say `error` too.
    displaced: list[dict[str, str]]  # Each output that a repeat of its flag has displaced.
    targets: list[str]  # `target`, and for a command that takes many, the others.


def parse(argv: Sequence[str]) -> Arguments:
    command = argv[0] if argv else ""
    if command not in COMMANDS:
        _without_command(argv)
    mistakes = []
    parser = parser_of(command)
    words = _with_dashed_values(argv[1:], parser.with_values)
    try:
        found, unknown = parser.parse_known_args(words)
    except GateError as error:  # A flag lacks its value. The other flags still say where to write that.
        mistakes.append(str(error))
        found, unknown = parser_of(command, lenient=True).parse_known_args(words)
    others = []
    if command in _TAKE_MANY and (command != "check" or is_gate_file(found.target)):
        others = [word for word in unknown if is_gate_file(word) or (command == "status" and word[:1] != "-")]
        unknown = [word for word in unknown if word not in others]
    if stray := [word.partition("=")[0] for word in unknown if word.startswith("--")]:
        mistakes += [f"There is no flag {flag}. {nearest(flag, parser.flags)}" for flag in stray]
    elif unknown:
        cure = "Quote a glob or a rule, so that the shell leaves it whole."
        mistakes.append(f"{_shown(unknown[0])} is one argument too many. {cure}")

    options, displaced = vars(found), []
    for name, flag in parser.singles.items():
        *earlier, options[name] = options[name] or [None]
        if earlier:
            mistakes.append(f"{flag} takes one value, and is given {len(earlier) + 1} times. Keep one.")
        if name in FILE_FORMATS:
            displaced += [{name: path} for path in earlier if path and path != "-"]
    target = options.pop("target", None)
    if not target and is_gate_file((options.get("counts") or [None])[-1]):  # --counts a.json gate.yaml
        target = options["counts"].pop()
    if target and options.get("source") and not is_gate_file(target):
        mistakes.append("The argument and --source both name a source. Give one.")
    if "" in (options.get("counts") or ()):
        mistakes.append("--counts has an empty value. Give the path of a stored result.")
    keys = {}
    for name, key_flag in KEY_FLAGS.items():
        try:
            if (given := options.pop(name, None)) is not None:
                keys[name] = key_flag.read(given)
        except GateError as error:
            mistakes.append(str(error))
    if isinstance(keys.get("truth"), str):
        keys["truth_source"] = keys.pop("truth")
    mistakes += _take_addresses(options, keys)
    return Arguments(command, target, keys, options, mistakes, displaced, [target, *others] if target else [])


def _take_addresses(options: dict[str, Any], keys: dict[str, Any]) -> list[str]:
    """Turn --to and --from into the key `email`, and give their mistakes."""
    to, sender = options.pop("to", None), options.pop("from", None)
    if to is None:
        return ["--from needs --to."] if sender is not None else []
    if "email" in keys:
        return ["--to and --email both name recipients. Give one."]
    recipients = [address.strip() for address in to.split(",")]
    keys["email"] = {"to": recipients, "from": sender or recipients[0]}
    return []


def _with_dashed_values(words: Sequence[str], flags: Collection[str]) -> list[str]:
    """With each value such as -100,-1 joined to its flag, since argparse would take it for another flag."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in flags and re.match("-[^-]", word) and word != "-h":
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _shown(argument: str) -> str:
    return "<a URL>" if resembles_url(argument) else repr(argument)


def _without_command(argv: Sequence[str]) -> NoReturn:
    top_parser().parse_known_args(argv[:1])
    if not argv:
        raise GateError(f"Give a command: {', '.join(COMMANDS)}. See `pipeline-eval --help`.")
    raise GateError(f"There is no command {_shown(argv[0])}. {nearest(argv[0], COMMANDS)} See `pipeline-eval --help`.")
