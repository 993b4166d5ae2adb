"""The command in a process of its own, with the machine failing around it."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are staged with Linux's means")
GATE = ["--actual=a", "--predicted=p", "--rule=accuracy >= 90%"]
EARLIER = '{"verdict": "pass"}'
# Without these capabilities, root is bound by file modes as anyone is.
BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (
    sys.platform == "linux" and not os.getuid()
)


@pytest.fixture(autouse=True)
def earlier_pass(folder, monkeypatch):
    for name in ("out", "tmp"):
        Path(name).mkdir()
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    Path("p.csv").write_text("a,p\n1,1\n0,0\n")
    Path("out/result.json").write_text(EARLIER)


def start(*args, under=(), **streams):
    command = [*under, sys.executable, "-m", "pipeline_eval", "check", *args, *GATE]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    # A test runner in the background passes on an ignored SIGINT.
    return subprocess.Popen(
        command, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **streams
    )


def finish(process):
    with process:
        try:
            process.wait(60)
        finally:
            process.kill()
        errors = process.stderr.read()
    assert "Traceback" not in errors
    return process.returncode, errors


def left(folder="out"):
    return {path.name: path.read_text() for path in Path(folder).iterdir()}


def scratch():
    return list(Path("tmp").glob("pipeline-eval-*"))


@pytest.mark.parametrize(("mode", "content"), [(0o644, ""), (0o444, EARLIER)])
def test_an_unwritable_folder(mode, content):
    Path("out/result.json").chmod(mode)
    Path("out").chmod(0o555)
    code, errors = finish(start("p.csv", "--json=out/result.json", under=BOUND_BY_MODES))
    assert (code, left()) == (4, {"result.json": content})
    assert "out/result.json: Permission denied" in errors
    assert ("from an earlier run" in errors) == bool(content)


@pytest.mark.parametrize(
    ("source", "closed"), [("t", "t/2"), ("t/*/p.csv", "t/2"), ("t/**/*.csv", "t/2"), ("t", "t/2/p.csv")]
)
def test_an_unreadable_part_is_never_skipped(source, closed):
    for part in ("t/1", "t/2"):
        Path(part).mkdir(parents=True)
        Path(part, "p.csv").write_text("a,p\n1,1\n")
    Path(closed).chmod(0)
    code, errors = finish(start(source, under=BOUND_BY_MODES))
    Path(closed).chmod(0o700)
    assert code == 2
    assert f"{closed} could not be read: Permission denied" in errors


def test_a_disk_that_fills_up_within_an_output():
    code, errors = finish(start("p.csv", "--json=out/result.json", under=["prlimit", "--fsize=200"]))
    assert (code, left()) == (4, {})
    assert "`json` could not be written" in errors


def test_a_disk_that_fills_up_within_a_working_copy():
    Path("p.csv.gz").write_bytes(gzip.compress(b"a,p\n" + b"1,1\n" * 100_000))
    code, errors = finish(start("p.csv.gz", "--json=out/result.json", under=["prlimit", "--fsize=100000"]))
    assert (code, json.loads(left()["result.json"])["verdict"], scratch()) == (2, "error", [])
    assert "set TMPDIR" in errors


def test_a_full_device():
    code, errors = finish(start("p.csv", "--json=/dev/full"))
    assert code == 4
    assert "No space left on device" in errors


@pytest.mark.parametrize(("args", "expected"), [([], 4), (["--json=-"], 4), (["--rule=rows > 5"], 1)])
def test_a_closed_pipe(args, expected):
    reader, writer = os.pipe()
    os.close(reader)
    code, errors = finish(start("p.csv", *args, stdout=writer))
    os.close(writer)
    assert code == expected
    assert "Broken pipe" in errors


ENDLESS = "--query=SELECT 1 AS a, MAX(HASH(range)) % 2 AS p FROM RANGE(1000000000000000)"


@pytest.mark.parametrize("source", ["-", ENDLESS], ids=["reading", "counting"])
@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_pass(source, number):
    process = start(source, "--json=out/result.json", stdin=subprocess.PIPE)
    while not scratch() and process.poll() is None:
        time.sleep(0.02)
    time.sleep(0.5)
    process.send_signal(getattr(signal, number))
    code, errors = finish(process)
    if number == "SIGKILL":
        assert (code, left()) == (-9, {})
    else:
        assert (code, json.loads(left()["result.json"])["verdict"], scratch()) == (2, "error", [])
        assert "interrupted" in errors


CRASHES = {
    "exit_0": "import ctypes; ctypes.CDLL(None).exit(0)",
    "exit_1": "import ctypes; ctypes.CDLL(None).exit(1)",
    "system_exit": "raise SystemExit(0)",
    "import_error": "raise ImportError('no such library')",
    "memory_error": "raise MemoryError",
}


def in_place_of(library, code, monkeypatch):
    """The command imports this code when it asks for the library."""
    Path("libraries").mkdir()
    Path(f"libraries/{library}.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", "libraries")


@pytest.mark.parametrize("library", ["jinja2", "duckdb"])
@pytest.mark.parametrize("crash", CRASHES)
def test_a_library_that_crashes_is_an_error(library, crash, monkeypatch):
    in_place_of(library, CRASHES[crash], monkeypatch)
    code, _ = finish(start("p.csv", "--json=out/result.json"))
    assert code == 2
    assert all(json.loads(text)["verdict"] == "error" for text in left().values())


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM"])
def test_a_signal_before_the_outputs_are_known_leaves_no_pass(number):
    os.mkfifo("gate.yaml")
    process = start("gate.yaml")
    with Path("gate.yaml").open("w") as gate:  # This waits until the command reads it.
        process.send_signal(getattr(signal, number))
        gate.write("source: p.csv\njson: out/result.json\n")
    code, errors = finish(process)
    assert (code, json.loads(left()["result.json"])["verdict"]) == (2, "error")
    assert "interrupted" in errors


@pytest.mark.parametrize("library", ["jinja2", "orjson", "duckdb"])
def test_a_kill_within_the_imports_leaves_no_pass(library, monkeypatch):
    in_place_of(library, "import os; os.kill(os.getpid(), 9)", monkeypatch)
    assert (finish(start("p.csv", "--json=out/result.json"))[0], left()) == (-9, {})


@pytest.mark.parametrize(("megabytes", "expected"), [(60, 2), (1000, 3)])
def test_a_limit_on_addresses(megabytes, expected):
    """The gate is inconclusive, and its bounds need NumPy and SciPy."""
    flags = ["--rule=macro_f1 >= 0.9", "--confidence=95%", "--json=out/result.json"]
    code, _ = finish(start("p.csv", *flags, under=["prlimit", f"--as={megabytes << 20}"]))
    assert code == expected
    assert EARLIER not in left().values()
