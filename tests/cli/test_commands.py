import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SPAM = [EXAMPLES / "spam" / "predictions.csv", "--actual", "label", "--predicted", "guess", "--positive", "spam"]


@pytest.mark.parametrize(("example", "code"), [("spam", 1), ("animals", 0)])
def test_the_examples(command, folder, example, code):
    shutil.copytree(EXAMPLES / example, folder / example, ignore=shutil.ignore_patterns("out"))
    assert command("check", f"{example}/gate.yaml").code == code
    assert (folder / example / "out" / "report.html").stat().st_size


@pytest.mark.parametrize(
    ("flags", "code", "verdict"),
    [
        (["--rule", "fnr <= 25%"], 0, "pass"),
        (["--rule", "fnr <= 5%"], 1, "fail"),
        ([], 2, "error"),
        (["--rule", "fnr <= 25%", "--posative", "spam"], 2, "error"),
        (["--rule", "fnr <= 25%", "--weight"], 2, "error"),
        (["--rule", "fnr <= 25%", "second.csv"], 2, "error"),
        (["--rule", "fn(phishing) == 0"], 3, "inconclusive"),
        (["--rule", "fnr <= 25%", "--html", "r.json/under-a-file.html"], 4, "pass"),
    ],
)
def test_exit_codes_and_the_result_file_agree(command, folder, flags, code, verdict):
    assert command("check", *SPAM, *flags, "--json", "r.json").code == code
    assert json.loads((folder / "r.json").read_text())["verdict"] == verdict


def test_an_output_on_standard_output_moves_the_summary(command):
    done = command("report", *SPAM, "--json", "-")
    assert (done.code, json.loads(done.out)["verdict"]) == (0, None)
    assert "FN 40" in done.err


def test_without_standard_error_the_summary_stays_out_of_the_output(command, monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)  # As Python sets it after 2>&-.
    done = command("check", *SPAM, "--rule", "fnr <= 25%", "--json", "-")
    assert (done.code, json.loads(done.out)["verdict"]) == (0, "pass")


def test_a_reader_that_leaves_after_the_first_write_has_had_the_whole_summary(command, monkeypatch):
    taken = []

    def write(text):
        if taken:
            raise BrokenPipeError
        taken.append(text)

    monkeypatch.setattr(sys.stdout, "write", write)
    assert command("check", *SPAM, "--rule", "fnr <= 25%").code == 0
    assert taken[0].endswith("rows evaluated\n")


def test_the_printed_sql_gives_the_counts(command):
    done = command("sql", *SPAM)
    assert sorted(duckdb.connect().execute(done.out).fetchall()) == [
        ("ham", "ham", 810), ("ham", "spam", 20), ("spam", "ham", 40), ("spam", "spam", 130),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ([], "Give a command"),
        (["chek"], "Did you mean 'check'"),
        (["check", "gate.yaml"], "No such file"),
        (["check", "--rules", "x"], "'--rule'"),
    ],
)
def test_wrong_usage(command, args, says):
    done = command(*args)
    assert (done.code, says in done.err) == (2, True)


@pytest.mark.parametrize("args", [["--help"], ["check", "--help"]])
def test_help_has_examples(command, args):
    done = command(*args)
    assert (done.code, '--rule "fnr <= 5%"' in done.out) == (0, True)


def on_a_terminal(*args, **environment):
    ours, theirs = pty.openpty()
    variables = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {
        "TERM": "xterm",
        **environment,
    }
    subprocess.run([sys.executable, *args], stdout=theirs, stderr=theirs, env=variables, check=False)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536).decode()


def test_colour_only_on_a_terminal_that_wants_it(command):
    args = ["check", *SPAM, "--rule", "fnr <= 5%"]
    assert "\x1b[1;31mFAIL" in on_a_terminal("-m", "pipeline_eval", *args)
    assert "\x1b" not in on_a_terminal("-m", "pipeline_eval", *args, NO_COLOR="1") + command(*args).text


def test_a_long_run_shows_progress_on_a_terminal():
    script = (
        "import sys, time\nfrom pipeline_eval.cli.console import progress\nwith progress(sys.stderr): time.sleep(2)"
    )
    assert "counting" in on_a_terminal("-c", script)


@pytest.mark.parametrize("cases", ["gate", "files", "windows", "evidence"])
def test_acceptance_cases(shared, cases):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    runner = [sys.executable, shared / "cases" / "run", shared / "cases" / f"{cases}.toml"]
    done = subprocess.run(runner, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("repeat", [["--predicted=label"], ["--where=1 = 1", "--where=2 = 2"], ["--json=first.json"]])
def test_a_flag_of_one_value_is_not_repeated(command, folder, repeat):
    (folder / "first.json").write_text('{"verdict": "pass"}')
    done = command("check", *SPAM, "--rule", "fnr <= 25%", *repeat, "--json", "r.json")
    assert (done.code, "takes one value, and is given 2 times" in done.err) == (2, True)
    for name in ["r.json", "first.json"] if "--json=first.json" in repeat else ["r.json"]:
        assert json.loads((folder / name).read_text())["verdict"] == "error"


def test_nor_is_a_commands_own_flag(command):
    done = command("sql", *SPAM, "--dialect=trino", "--dialect=spark")
    assert (done.code, "--dialect takes one value" in done.err) == (2, True)


@pytest.mark.parametrize("history", ["runs.db", "sqlite:///runs.db", "gate.yaml"])
def test_a_history_file_that_is_not_there_is_an_error(command, folder, history):
    (folder / "gate.yaml").write_text("history: runs.db")
    done = command("history", history)
    assert (done.code, "There is no history file runs.db" in done.err) == (2, True)
    assert not (folder / "runs.db").exists()
