import json
import stat
import sys
from pathlib import Path

import pytest

DATA = "a,p\n1,1\n0,0\n"
GATE = ["--actual=a", "--predicted=p", "--rule=accuracy >= 90%"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs links and file modes")


@pytest.fixture(autouse=True)
def data(folder):
    for name in ("p.csv", "p[1].csv", "t/p.csv", "bare/000000_0"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(DATA)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def verdict(name):
    return json.loads(Path(name).read_text())["verdict"]


@pytest.mark.parametrize(
    "args",
    [
        "p.csv --json p.csv",
        "p.csv --html t/../p.csv",
        "p[1].csv --json p[1].csv",
        "*.csv --json p.csv",
        "**/*.csv --json t/p.csv",
        "t --json t/p.csv",
        "t --json t/result.json",
        "t/* --html t/report.html",
        "bare --format csv --json bare/000000_0",
        "p.csv --json p.csv --no-such-flag",
        "p.csv --baseline t/p.csv --json t/p.csv",
        "p.csv --history t/p.csv --json t/p.csv",
        "p.csv --counts t/p.csv --json t/p.csv",
    ],
)
def test_an_output_that_is_an_input_is_refused(command, args):
    before = files()
    done = command("check", *args.split(), *GATE)
    assert (done.code, files()) == (2, before)
    assert "which the gate reads" in done.err or "--no-such-flag" in args


@pytest.mark.parametrize(
    "keys",
    [
        "source: p.csv\njson: gate.yaml",
        "source: {query: SELECT * FROM 'p.csv'}\njson: p.csv",
        "source: {url: 'sqlite:///p.csv', table: t}\njson: p.csv",
        "source: t\ntruth: {source: p.csv, key: [id]}\njson: p.csv",
        "source: p.csv\njson: p.csv\nrules: [",
    ],
)
def test_so_is_one_in_a_gate_file(command, keys):
    Path("gate.yaml").write_text(keys)
    before = files()
    assert (command("check", "gate.yaml", *GATE).code, files()) == (2, before)


def test_so_is_a_history_that_is_yet_to_be_made(command):
    Path("t/gate.yaml").write_text("source: p.csv\nhistory: sqlite:///runs\njson: runs")
    done = command("check", "t/gate.yaml", *GATE)
    assert done.code == 2 and "which the gate reads" in done.err


@posix
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_so_is_a_link_to_an_input(command, link):
    link(Path("out.json"), "p.csv")
    assert (command("check", "p.csv", *GATE, "--json=out.json").code, Path("p.csv").read_text()) == (2, DATA)


@posix
def test_so_is_a_file_that_a_folder_links_to(command):
    Path("t/linked.csv").symlink_to("../p.csv")
    assert (command("check", "t", *GATE, "--json=p.csv").code, Path("p.csv").read_text()) == (2, DATA)


def test_two_outputs_need_two_places(command):
    assert "Give each its own place" in command("check", "p.csv", *GATE, "--json=out", "--html=./out").err


def test_a_report_may_lie_beside_the_data(command):
    assert [command("check", "t", *GATE, "--html=t/report.html").code for _ in range(2)] == [0, 0]


def test_an_error_replaces_an_earlier_pass(command):
    assert (command("check", "p.csv", *GATE, "--json=new/out.json").code, verdict("new/out.json")) == (0, "pass")
    assert (command("check", "gone.csv", *GATE, "--json=new/out.json").code, verdict("new/out.json")) == (2, "error")
    assert [path.name for path in Path("new").iterdir()] == ["out.json"]


@posix
def test_a_link_and_a_mode_are_kept(command):
    Path("real.json").touch(0o600)
    Path("out.json").symlink_to("real.json")
    command("check", "p.csv", *GATE, "--json=out.json")
    assert (verdict("real.json"), stat.S_IMODE(Path("real.json").stat().st_mode)) == ("pass", 0o600)


@pytest.mark.parametrize("path", ["t", "p.csv/out.html", "x" * 300])
def test_one_output_that_fails_does_not_stop_the_others(command, path):
    done = command("check", "p.csv", *GATE, "--html", path, "--json=out.json")
    assert (done.code, verdict("out.json")) == (4, "pass")
    assert "`html` could not be written" in done.err


@pytest.mark.parametrize(
    "args",
    [
        "--json gate.yaml",
        "--html p.csv",
        "--json rows.json",
        "--json p.csv t/p.csv",
        "gate.yaml --json runs.db",
    ],
)
def test_an_input_that_is_given_as_an_output_by_mistake_is_kept(command, args):
    Path("gate.yaml").write_text("source: p.csv\nhistory: sqlite:///other.db")
    Path("rows.json").write_text('[{"a": 1, "p": 1}]')
    command("check", "p.csv", *GATE, "--history=runs.db")
    before = files()
    done = command("check", *args.split(), *GATE)
    assert (done.code, before.items() <= files().items()) == (2, True)
    assert "looks like an input" in done.err


def test_an_earlier_output_is_replaced_whatever_its_name(command):
    outputs = ["--json=out.jsonl", "--markdown=out.txt"]
    assert [command("check", "p.csv", *GATE, *outputs).code for _ in range(2)] == [0, 0]
    assert (command("check", *GATE, "--json=out.jsonl").code, verdict("out.jsonl")) == (2, "error")


@pytest.mark.parametrize("key", ["html", "junit", "baseline"])
@pytest.mark.parametrize(
    "url", ["s3://bob:S3cr3tPW@reports/a", "s3:/reports/a", "https://bob:S3cr3tPW@127.0.0.1/a", "file:///a"]
)
def test_a_url_is_no_folder(command, key, url):
    before = files()
    done = command("check", "p.csv", *GATE, f"--{key}", url, "--json=out.json")
    assert (done.code, verdict("out.json"), files().keys() - before.keys()) == (2, "error", {Path("out.json")})
    assert f"`{key}` must be a local path" in done.err
    assert "S3cr3tPW" not in done.text


@posix
@pytest.mark.parametrize("path", ["out//a.html", "out/2026-03-01T06:00-m@v2.html", "day_key=1/a.html", "./s3:/a.html"])
def test_an_odd_path_is_no_url(command, path):
    assert (command("check", "p.csv", *GATE, "--html", path).code, Path(path).is_file()) == (0, True)


def test_a_source_that_is_refused_leaves_no_earlier_pass(command):
    Path("out.json").write_text('{"verdict": "pass"}')
    assert (command("check", "--url=nosuch", *GATE, "--json=out.json").code, verdict("out.json")) == (2, "error")
