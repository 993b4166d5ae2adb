"""Commands and flags. The flags of the gate's keys come from the keys' own definitions."""

import argparse
import csv
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from pipeline_eval.config.keys import GATE, SOURCE_OPTIONS, TRUTH_OPTIONS
from pipeline_eval.config.scalars import SWITCH
from pipeline_eval.config.shapes import Scalar
from pipeline_eval.errors import EXIT_CODES, EXIT_UNDELIVERED, GateError, nearest
from pipeline_eval.outputs.formats import FILE_FORMATS
from pipeline_eval.paths import is_gate_file, resembles_url
from pipeline_eval.version import VERSION

COMMANDS = {
    "check": "judge a gate file or a source by its rules, and exit with the verdict",
    "report": "show the figures alone: needs no rule, judges nothing",
    "init": "write a commented gate file from the data",
    "sql": "print the query that would be sent",
    "history": "list past runs",
    "schema": "print the gate file's JSON Schema, for editors",
}
_TARGETS = {
    "init": ("SOURCE", "a file, folder, glob or URL"),
    "history": ("GATE_FILE|HISTORY", "a .yaml file; or a SQLite file or URL, for the runs of all gates"),
}
_COUNTS = ("--counts", "use these stored results, added up, instead of the source (repeats)", "PATH")
# Each command's own flags. One without a metavar takes no value.
_COMMAND_FLAGS: dict[str, list[tuple[str, str, str | None]]] = {
    "check": [_COUNTS, ("--accept", "make this run the baseline, if it passes or lacks only a baseline", None)],
    "report": [_COUNTS],
    "init": [("--output", "the gate file to write, or - for standard output; default: gate.yaml", "PATH")],
    "sql": [("--dialect", "write it for this engine, without connecting", "NAME")],
    "history": [("--limit", "how many runs to list; default: 20", "N"), ("--run", "print this run's result", "ID")],
}
_VERDICTS = "    ".join(f"{code} {verdict}" for verdict, code in EXIT_CODES.items())
_EPILOG = f"""examples:
  pipeline-eval init preds.parquet
  pipeline-eval check gate.yaml
  pipeline-eval check preds.csv --actual label --predicted guess --positive spam --rule "fnr <= 5%"
  pipeline-eval check 'exports/*.parquet' --actual y --score p --rule "recall >= 80% by region" --html report.html
  pipeline-eval report preds.csv --actual label --predicted guess --slice region
  pipeline-eval sql gate.yaml --dialect snowflake
  pipeline-eval history gate.yaml

exit codes:
  {_VERDICTS}    {EXIT_UNDELIVERED} passed, but an output was not delivered"""
_KEYS = {**GATE.keys, **SOURCE_OPTIONS, **TRUTH_OPTIONS}
_SINGLE = {name: key.shape.metavar for name, key in _KEYS.items() if isinstance(key.shape, Scalar)}
_SINGLE |= {"source": "PATH", "champion": "COLUMN", "scores": "COLUMNS", "cutoff": "NUMBER"}
_LISTS = ("classes", "missing", "abstain")
_REPEATED = {"rules": ("--rule", "RULE"), "slices": ("--slice", "SLICE"), "vars": ("--var", "NAME=VALUE")}


class Arguments(NamedTuple):
    """A command line, sorted into the gate's keys, the command's options and the mistakes in it."""

    command: str
    target: str | None
    keys: dict[str, Any]  # The gate's keys that flags give.
    options: dict[str, Any]  # The command's own flags.
    mistakes: list[str]  # Reported with the gate's own, so that the outputs say `error` too.
    displaced: list[dict[str, str]]  # Each output that a repeat of its flag has displaced.


class _Parser(argparse.ArgumentParser):
    """A parser that raises GateError in place of exiting. A `lenient` one lets a flag lack its value."""

    def __init__(self, prog: str, description: str, *, lenient: bool = False) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, None, description, _EPILOG, formatter_class=formatter, allow_abbrev=False)
        self._lenient, self.flags = lenient, ["--help"]
        self.singles: dict[str, str] = {}  # The flags that take one value, by the name that holds it.

    def flag(self, name: str, about: str, **options: Any) -> None:
        if self._lenient and "metavar" in options:
            options["nargs"] = "*" if "nargs" in options else "?"
        self.flags.append(name)
        self.add_argument(name, help=about.replace("%", "%%"), **options)

    def single(self, name: str, about: str, metavar: str) -> None:
        """A flag that takes one value. All that it is given are kept, so that a repeat shows."""
        self.singles[name.removeprefix("--").replace("-", "_")] = name
        self.flag(name, about, metavar=metavar, action="append")

    def error(self, message: str) -> NoReturn:
        raise GateError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _parser(command: str, *, lenient: bool = False) -> _Parser:
    parser = _Parser(f"pipeline-eval {command}", COMMANDS[command], lenient=lenient)
    if command == "schema":
        return parser
    target, about = _TARGETS.get(command, ("GATE_FILE|SOURCE", "a .yaml file; or a file, folder, glob or URL"))
    parser.usage = f"%(prog)s {target} [flags]"
    parser.add_argument("target", nargs="?", metavar=target, help=about)
    for flag, about, value in _COMMAND_FLAGS[command]:
        if value is None:
            parser.flag(flag, about, action="store_true")
        elif flag == "--counts":
            parser.flag(flag, about, metavar=value, action="extend", nargs="+")
        else:
            parser.single(flag, about, value)
    for name, key in _KEYS.items():
        if command == "history" and name not in ("name", "history"):
            continue
        if name in _REPEATED:
            flag, metavar = _REPEATED[name]
            about = f"{key.about} (repeats, and adds to the file's)"
            parser.flag(flag, about, dest=name, metavar=metavar, action="append")
        elif name in _LISTS:
            parser.flag(f"--{name}", key.about, metavar="A,B", action="append")
        elif key.shape is SWITCH:
            parser.flag(f"--{name}", key.about, action="store_const", const=True)
        elif name in _SINGLE:
            about = key.about + (", or - for standard output" if name in FILE_FORMATS else "")
            parser.single(f"--{name.replace('_', '-')}", about, _SINGLE[name])
    return parser


def parse(argv: Sequence[str]) -> Arguments:
    command = argv[0] if argv else ""
    if command not in COMMANDS:
        _without_command(argv)
    mistakes = []
    parser = _parser(command)
    try:
        found, unknown = parser.parse_known_args(argv[1:])
    except GateError as error:  # A flag lacks its value. The other flags still say where to write that.
        mistakes.append(str(error))
        found, unknown = _parser(command, lenient=True).parse_known_args(argv[1:])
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
    keys = {name: value for name in _KEYS if (value := options.pop(name, None)) is not None}
    for name in keys.keys() & {*_LISTS, *_REPEATED}:
        keys[name] = [value for value in keys[name] if value is not None]
    for name in keys.keys() & set(_LISTS):
        keys[name] = [label for text in keys[name] for row in csv.reader(text.splitlines()) for label in row]
    if "vars" in keys:
        mistakes += [f"--var takes NAME=VALUE, not {_shown(text)}." for text in keys["vars"] if "=" not in text]
        keys["vars"] = dict(text.split("=", 1) for text in keys["vars"] if "=" in text)
    for name in keys.keys() & {"scores", "cutoff"}:
        keys[name] = _one_or_each(keys[name])
    return Arguments(command, target, keys, options, mistakes, displaced)


def _one_or_each(text: str) -> str | list[str] | dict[str, str]:
    """One value, a list as A,B, or one for each label as LABEL=A,LABEL=B."""
    items = [item for row in csv.reader(text.splitlines()) for item in row]
    if items and all("=" in item for item in items):
        return dict(item.rsplit("=", 1) for item in items)
    return items if len(items) > 1 else text


def _shown(argument: str) -> str:
    return "<a URL>" if resembles_url(argument) else repr(argument)


def _without_command(argv: Sequence[str]) -> NoReturn:
    listing = "\n".join(f"  {name:8} {about}" for name, about in COMMANDS.items())
    parser = _Parser("pipeline-eval", f"Say whether a classifier is good enough.\n\ncommands:\n{listing}")
    parser.usage = "%(prog)s COMMAND GATE_FILE|SOURCE [flags]"
    parser.add_argument("--version", action="version", version=f"pipeline-eval {VERSION}")
    parser.parse_known_args(argv[:1])
    if not argv:
        raise GateError(f"Give a command: {', '.join(COMMANDS)}. See `pipeline-eval --help`.")
    raise GateError(f"There is no command {_shown(argv[0])}. {nearest(argv[0], COMMANDS)} See `pipeline-eval --help`.")
