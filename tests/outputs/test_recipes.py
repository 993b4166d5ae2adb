"""The recipe "Adding an output" in docs/architecture.md. Keys are made on import, so each run has its own process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.manual import blocks

FUNCTION, ENTRY = (block.text for block in blocks("docs/architecture.md") if "to_badge" in block.text)
DECLARED = f"""
import sys
from pipeline_eval.outputs.formats import FILE_FORMATS, FileFormat, text_from

{ENTRY}
from pipeline_eval.cli import main

sys.exit(main(sys.argv[1:]))
"""
GATE = "source: p.csv\nactual: a\npredicted: p\nrules: [accuracy >= 90%]\n"


@pytest.fixture(autouse=True)
def files(folder):
    Path("badges.py").write_text(FUNCTION)
    Path("p.csv").write_text("a,p\n1,1\n0,0\n")
    Path("gate.yaml").write_text(GATE)


def run(*args):
    return subprocess.run([sys.executable, "-c", DECLARED, *args], capture_output=True, text=True)


def test_a_new_file_is_a_flag_and_is_in_the_schema():
    assert run("check", "gate.yaml", "--badge", "-").stdout == "gate: pass"
    assert json.loads(run("schema").stdout)["properties"]["badge"]["description"] == "write the verdict alone here"


def test_it_is_a_key_and_gets_the_error_of_a_gate_file_that_is_not_yaml():
    Path("gate.yaml").write_text(GATE + "badge: out/badge\n")
    assert (run("check", "gate.yaml").returncode, Path("out/badge").read_text()) == (0, "gate: pass")
    Path("gate.yaml").write_text(GATE + "badge: out/badge\nslices: [\n")
    assert (run("check", "gate.yaml").returncode, Path("out/badge").read_text()) == (2, "gate: error")


def test_it_never_overwrites_an_input():
    assert "which the gate reads" in run("check", "gate.yaml", "--badge", "p.csv").stderr
    assert Path("p.csv").read_text().startswith("a,p")
