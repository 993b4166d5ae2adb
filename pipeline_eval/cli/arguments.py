"""The commands, their own flags, and the parsing of a command line."""

import argparse
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, NoReturn

from pipeline_eval.cli.key_flags import KEY_FLAGS
from pipeline_eval.config.dry_run import MESSAGE_KEYS
from pipeline_eval.errors import EXIT_CODES, EXIT_UNDELIVERED, GateError, nearest
from pipeline_eval.outputs.formats import DIGEST_FILES, FILE_FORMATS
from pipeline_eval.paths import is_gate_file, resembles_url
from pipeline_eval.version import VERSION

COMMANDS = {
    "check": "judge a source, or one or more gate files, by their rules, and exit with the verdict",
    "report": "show the figures alone: needs no rule, judges nothing",
    "init": "write a commented gate file from the data",
    "validate": "find the mistakes in gate files, without data, connection or environment",
    "status": "show each gate's latest state in a history, and exit with the worst",
    "backfill": "fill the history with a run for each day from --start to --end",
    "sql": "print the query that would be sent",
    "history": "list past runs",
    "schema": "print the gate file's JSON Schema, for editors",
}
_TARGETS = {
    "check": ("GATE_FILE...|SOURCE", ".yaml files; or a file, folder, glob or URL"),
    "validate": ("GATE_FILE...", ".yaml files"),
    "status": ("GATE_FILE...|HISTORY", ".yaml files; or a SQLite file or URL, for all its gates"),
    "init": ("SOURCE", "a file, folder, glob or URL"),
    "history": ("GATE_FILE|HISTORY", "a .yaml file; or a SQLite file or URL, for the runs of all gates"),
}
_COUNTS = ("--counts", "use these stored results, added up, instead of the source (repeats)", "PATH")
_DRY_RUN = ("--dry-run", "write only the files that flags name: no email, notification, history or baseline", None)
_MAIL = [
    ("--to", "mail the report or the digest to these addresses", "A,B"),
    ("--from", "the sender, with --to; default: the first recipient", "ADDRESS"),
]
_TAKE_MANY = ("check", "validate", "status")
# The keys that a command has flags for, if it is not all of them.
_ONLY_KEYS = {"history": ("name", "history"), "status": ("name", "history", *DIGEST_FILES, *MESSAGE_KEYS)}
# Each command's own flags. One without a metavar takes no value.
_COMMAND_FLAGS: dict[str, list[tuple[str, str, str | None]]] = {
    "check": [
        _COUNTS,
        ("--accept", "make this run the baseline, if it passes or lacks only a baseline", None),
        _DRY_RUN,
        ("--jobs", "how many gates may query their databases at once; default: 4", "N"),
        *_MAIL,
    ],
    "report": [_COUNTS, _DRY_RUN],
    "validate": [],
    "status": [
        ("--stale-after", "a gate whose latest result is older than this is stale, such as 26h", "SPAN"),
        *_MAIL,
    ],
    "backfill": [("--step", "the days in each run, such as 7d; default: 1d", "SPAN"), _DRY_RUN],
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
  pipeline-eval check gates/*.yaml --html digest.html
  pipeline-eval status runs.db --stale-after 26h
  pipeline-eval backfill gate.yaml --start 2026-01-01 --end 2026-03-01

Every key of the gate file is a flag. One that holds keys takes them in braces, as the file does:
  --rule '{{rule: fnr <= 5% by region, min_support: 30}}'

exit codes:
  {_VERDICTS}    {EXIT_UNDELIVERED} passed, but an output was not delivered"""


class Arguments(NamedTuple):
    """A command line, sorted into the gate's keys, the command's options and the mistakes in it."""

    command: str
    target: str | None
    keys: dict[str, Any]  # The gate's keys that flags give.
    options: dict[str, Any]  # The command's own flags.
    mistakes: list[str]  # Reported with the gate's own, so that the outputs say `error` too.
    displaced: list[dict[str, str]]  # Each output that a repeat of its flag has displaced.
    targets: list[str]  # `target`, and for a command that takes many, the others.


class _Parser(argparse.ArgumentParser):
    """A parser that raises GateError in place of exiting. A `lenient` one lets a flag lack its value."""

    def __init__(self, prog: str, description: str, *, lenient: bool = False) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, None, description, _EPILOG, formatter_class=formatter, allow_abbrev=False)
        self._lenient, self.flags = lenient, ["--help"]
        self._group = self.add_argument_group("flags")  # Unlike a parser, it makes no formatter for each flag.
        self.with_values: set[str] = set()  # The flags that are no switches.
        self.singles: dict[str, str] = {}  # The flags that take one value, by the name that holds it.

    def flag(self, name: str, about: str, **options: Any) -> None:
        if self._lenient and "metavar" in options:
            options["nargs"] = "*" if "nargs" in options else "?"
        self.flags.append(name)
        self.with_values |= {name} if "metavar" in options else set()
        self._group.add_argument(name, help=about.replace("%", "%%"), **options)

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
    parser.flags.append("--verbose")
    parser.add_argument("-v", "--verbose", action="store_true", help="log each statement and delivery, with its time")
    for flag, about, value in _COMMAND_FLAGS[command]:
        if value is None:
            parser.flag(flag, about, action="store_true")
        elif flag == "--counts":
            parser.flag(flag, about, metavar=value, action="extend", nargs="+")
        else:
            parser.single(flag, about, value)
    for name, key_flag in KEY_FLAGS.items():
        if name not in _ONLY_KEYS.get(command, KEY_FLAGS):
            continue
        if key_flag.metavar is None:
            parser.flag(key_flag.flag, key_flag.about, dest=name, action="store_const", const=True)
        elif key_flag.repeats:
            parser.flag(key_flag.flag, key_flag.about, dest=name, metavar=key_flag.metavar, action="append")
        else:
            parser.single(key_flag.flag, key_flag.about, key_flag.metavar)
    return parser


def parse(argv: Sequence[str]) -> Arguments:
    command = argv[0] if argv else ""
    if command not in COMMANDS:
        _without_command(argv)
    mistakes = []
    parser = _parser(command)
    words = _with_dashed_values(argv[1:], parser.with_values)
    try:
        found, unknown = parser.parse_known_args(words)
    except GateError as error:  # A flag lacks its value. The other flags still say where to write that.
        mistakes.append(str(error))
        found, unknown = _parser(command, lenient=True).parse_known_args(words)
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
    listing = "\n".join(f"  {name:8} {about}" for name, about in COMMANDS.items())
    parser = _Parser("pipeline-eval", f"Say whether a classifier is good enough.\n\ncommands:\n{listing}")
    parser.usage = "%(prog)s COMMAND GATE_FILE|SOURCE [flags]"
    parser.add_argument("--version", action="version", version=f"pipeline-eval {VERSION}")
    parser.parse_known_args(argv[:1])
    if not argv:
        raise GateError(f"Give a command: {', '.join(COMMANDS)}. See `pipeline-eval --help`.")
    raise GateError(f"There is no command {_shown(argv[0])}. {nearest(argv[0], COMMANDS)} See `pipeline-eval --help`.")
