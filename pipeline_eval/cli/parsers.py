"""The commands, their own flags and their help, as a parser for each."""

import argparse
from typing import Any, NoReturn

from pipeline_eval.cli.key_flags import KEY_FLAGS
from pipeline_eval.config.dry_run import MESSAGE_KEYS
from pipeline_eval.errors import EXIT_CODES, EXIT_UNDELIVERED, GateError
from pipeline_eval.outputs.formats import DIGEST_FILES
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


class _Parser(argparse.ArgumentParser):
    """A parser that raises GateError in place of exiting. A `lenient` one lets a flag lack its value."""

    def __init__(self, prog: str, description: str, *, lenient: bool = False) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog, None, description, _EPILOG, formatter_class=formatter, allow_abbrev=False, add_help=False
        )
        self._lenient, self.flags = lenient, ["--help"]
        self.group = self.add_argument_group("flags")  # Unlike a parser, it makes no formatter for each flag.
        self.group.add_argument("-h", "--help", action="help", help="show this help and exit")
        self.with_values: set[str] = set()  # The flags that are no switches.
        self.singles: dict[str, str] = {}  # The flags that take one value, by the name that holds it.

    def flag(self, name: str, about: str, **options: Any) -> None:
        if self._lenient and "metavar" in options:
            options["nargs"] = "*" if "nargs" in options else "?"
        self.flags.append(name)
        self.with_values |= {name} if "metavar" in options else set()
        self.group.add_argument(name, help=about.replace("%", "%%"), **options)

    def single(self, name: str, about: str, metavar: str) -> None:
        """A flag that takes one value. All that it is given are kept, so that a repeat shows."""
        self.singles[name.removeprefix("--").replace("-", "_")] = name
        self.flag(name, about, metavar=metavar, action="append")

    def error(self, message: str) -> NoReturn:
        raise GateError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parser_of(command: str, *, lenient: bool = False) -> _Parser:
    parser = _Parser(f"pipeline-eval {command}", COMMANDS[command], lenient=lenient)
    if command == "schema":
        return parser
    target, about = _TARGETS.get(command, ("GATE_FILE|SOURCE", "a .yaml file; or a file, folder, glob or URL"))
    parser.usage = f"%(prog)s {target} [flags]"
    parser.add_argument("target", nargs="?", metavar=target, help=about)
    parser.flags.append("--verbose")
    parser.group.add_argument(
        "-v", "--verbose", action="store_true", help="log each statement and delivery, with its time"
    )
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


def top_parser() -> _Parser:
    """For a command line without a command."""
    listing = "\n".join(f"  {name:8} {about}" for name, about in COMMANDS.items())
    parser = _Parser("pipeline-eval", f"Say whether a classifier is good enough.\n\ncommands:\n{listing}")
    parser.usage = "%(prog)s COMMAND GATE_FILE|SOURCE [flags]"
    parser.group.add_argument("--version", action="version", version=f"pipeline-eval {VERSION}")
    return parser
